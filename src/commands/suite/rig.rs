//! How a variant's test programs are linked and run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::results::{Attempt, Verdict};
use super::timed;
use crate::base::{Error, Result, host, process, words};
use crate::commands::runner;
use crate::engine::{Task, WORK, Workspace};
use crate::machine::board::{self, Request};
use crate::machine::{Property, arm};
use crate::manifest::Variant;
use crate::runtime::platform::Runs;
use crate::runtime::recipe::{startup, threads};
use crate::runtime::sysroot::Existing;
use crate::runtime::{Link, Linker, Options, Runtime, Wish};
use crate::store;

const LINKER_PATH: &str = "--ld-path=";

pub struct Rig<'a> {
    variant: &'a Variant,
    /// The options of `crosskiln run`.
    run_options: Vec<String>,
    /// The state of QEMU, or of the variant's runner and the files that it names.
    stamps: Vec<String>,
    link: Link,
    threads: Threads,
}

/// What the tests of C++ threads run on.
#[derive(Clone, Copy, PartialEq)]
pub enum Threads {
    /// The operating system's, or none, as libc++ was configured.
    AsConfigured,
    /// `support/scheduler.c`.
    OnOurScheduler,
    /// libc++ has them, but that scheduler does not know the board's timer.
    Unavailable,
}

/// A rig in a workspace.
pub struct Bench<'a> {
    pub variant: &'a Variant,
    pub workspace: &'a Workspace<'a>,
    pub timeout: Duration,
    pub own_program: String,
    /// `run` and its options.
    pub run_args: Vec<String>,
    pub threads: Threads,
    link: &'a Link,
}

impl<'a> Rig<'a> {
    /// `eld` is the toolchain's own, if it has one. An error says why the variant's programs cannot run here.
    pub fn new(variant: &'a Variant, runtime: &Runtime, has_cxx: bool, eld: Option<&Path>) -> Result<Self> {
        startup::check_supported(runtime)?;
        let options = &Options { linker: runtime.options.script_linker(), ..runtime.options.clone() };
        let runtime = &Runtime { options, ..*runtime };
        let stated = &variant.stated;
        let (ours, platform) = (format!("{WORK}/sysroot"), variant.target.platform());
        let wish = Wish { has_cxx, has_board: true, unwinds: variant.parts().unwinder, ..Wish::default() };
        let mut link = runtime.link(&ours, &wish)?;
        let eld = eld.filter(|_| options.linker == Linker::Eld);
        link.options.extend(eld.map(|program| format!("{LINKER_PATH}{}", program.display())));
        let threads = if threads::are_from_rtos(runtime) { Threads::Unavailable } else { Threads::AsConfigured };
        if let Some((program, args)) = stated.runner.split_first() {
            let program = which::which(program).map_err(|_| {
                Error::no_answer(format!("the runner `{program}` is not a program"))
                    .hint("install it, or correct `board.runner`")
            })?;
            let files = args.iter().map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
            let stamps = [program].into_iter().chain(files).map(|file| host::stamp(&file)).collect::<Result<_, _>>()?;
            let run_options = vec![format!("--runner={}", process::shell_join(&stated.runner))];
            return Ok(Self { variant, run_options, stamps, link, threads });
        }
        if platform.runs == Runs::OnDevice {
            return Err(Error::failed("Android's programs need a device; give the variant a `board.runner`"));
        }
        if platform.runs == Runs::UnderWine {
            let stamps = vec![host::stamp(&host::WINE.find()?)?];
            return Ok(Self { variant, run_options: Vec::new(), stamps, link, threads });
        }
        let (code, cpu) = (&variant.target.code, variant.target.cpu());
        let qemu_args = stated.qemu_args.iter().map(|arg| format!("--qemu-arg={arg}"));
        if platform.runs == Runs::AsProcess {
            let root = Existing::of(runtime)?.map_or(ours, |existing| existing.root.to_string_lossy().into_owned());
            // An existing C library may use instructions that the variant lacks.
            let cpu = match &stated.options.board.cpu {
                // Only for RISC-V does QEMU say exactly which extensions it has.
                None if !variant.libc().is_prebuilt() => {
                    runner::linux::narrowest_cpu(runtime.store, code, cpu, !code.arch.is_riscv())?
                }
                named => named.clone(),
            };
            let cpu = cpu.map(|cpu| format!("--cpu={cpu}"));
            let emulator = (!runner::linux::is_native(code)).then(|| board::user_emulator(code).find()).transpose()?;
            let stamps = emulator.iter().map(|emulator| host::stamp(emulator)).collect::<Result<_, _>>()?;
            let run_options = [format!("--sysroot={root}")].into_iter().chain(cpu).chain(qemu_args).collect();
            return Ok(Self { variant, run_options, stamps, link, threads });
        }
        let map = startup::memory(runtime);
        let regions = map.boot.into_iter().chain([map.flash, map.ram]);
        let memory = Vec::from_iter(regions.map(|region| region.start..region.start.saturating_add(region.size)));
        let request = Request { code, exact: true, cpu: Some(cpu), memory: &memory };
        let machine = runner::choose_machine(runtime.store, &request, &stated.options.board)?;
        let mut run_options = vec![format!("--machine={}", machine.name)];
        run_options.extend((!machine.cpu.is_empty()).then(|| format!("--cpu={}", machine.cpu)));
        run_options.extend(qemu_args);
        let has_timer = if code.arch.is_riscv() { machine.name.starts_with("virt") } else { arm::is_m_profile(code) };
        // The scheduler's tasks have no shadow stacks.
        let can_schedule = threads == Threads::Unavailable && has_timer && !code.is_on(Property::ShadowCallStack);
        let threads = if can_schedule { Threads::OnOurScheduler } else { threads };
        Ok(Self {
            variant,
            run_options,
            stamps: vec![host::stamp(&board::emulator(code.arch).find()?)?],
            link,
            threads,
        })
    }

    pub fn identity(&self) -> String {
        store::digest_of(&(&self.run_options, &self.stamps, &self.link.options))
    }

    pub fn set_up<'b>(&'b self, workspace: &'b Workspace, timeout: Duration) -> Result<Bench<'b>> {
        let own_program = std::env::current_exe()?.to_string_lossy().into_owned();
        let run_args = [words(["run"]), words(self.run_options.iter().map(|word| workspace.expand(word)))].concat();
        Ok(Bench {
            variant: self.variant,
            workspace,
            timeout,
            own_program,
            run_args,
            threads: self.threads,
            link: &self.link,
        })
    }
}

pub fn is_under_qemu_user(Variant { target, stated, .. }: &Variant) -> bool {
    target.platform().runs == Runs::AsProcess && stated.runner.is_empty() && !runner::linux::is_native(&target.code)
}

impl Bench<'_> {
    pub fn dependency(&self, name: &str) -> Result<&Task> {
        let found = self.workspace.task.dependencies.iter().find(|(own, _)| *own == name);
        found.map(|(_, task)| &**task).ok_or_else(|| self.workspace.error(format!("the variant has no {name}")))
    }

    pub fn sysroot(&self) -> PathBuf {
        self.workspace.root().join("sysroot")
    }

    /// For compiling and linking, exceptions and RTTI aside.
    pub fn target_flags(&self) -> Vec<String> {
        let ours = self.link.compile.iter().chain(&self.link.options).map(|word| self.workspace.expand(word));
        let quiet = [words(["--start-no-unused-arguments"]), ours.collect(), words(["--end-no-unused-arguments"])];
        [self.variant.target.library_flags(), quiet.concat()].concat()
    }

    /// The options that choose eld, for a link line that upstream wrote for lld.
    pub fn eld_flags(&self) -> Vec<String> {
        let is_about_linker = |flag: &&String| flag.starts_with("-fuse-ld=") || flag.starts_with(LINKER_PATH);
        let uses_eld = self.variant.stated.options.script_linker() == Linker::Eld;
        self.link.options.iter().filter(is_about_linker).filter(|_| uses_eld).cloned().collect()
    }

    /// The rest of the link, to follow a test's own files.
    pub fn link_flags(&self) -> Vec<String> {
        let rest = Link { compile: Vec::new(), options: Vec::new(), ..self.link.clone() };
        let own = if self.variant.target.system.has_os() { &["-pthread", "-lm"][..] } else { &["-Wl,--gc-sections"] };
        words([rest.before(), rest.after(), words(own)].concat().iter().map(|word| self.workspace.expand(word)))
    }

    /// The command keeps the environment, which a runner may need for its licence or its probe.
    pub fn run_command(&self, folder: &Path, program: &str) -> Command {
        let mut command = Command::new(&self.own_program);
        command.args(&self.run_args).arg(program).current_dir(folder);
        command
    }

    /// Runs `builds`, which must succeed, and then `run`, whose exit code `judge` reads.
    pub fn attempt(&self, builds: Vec<Command>, mut run: Command, judge: impl Fn(u8) -> Verdict) -> Result<Attempt> {
        for mut build in builds {
            match timed::run(&mut build, self.timeout)? {
                (Some(0), _) => {}
                (Some(code), output) if process::unnatural_end(code).is_none() => {
                    return Ok(Attempt::new(Verdict::Failed, &output));
                }
                (_, output) => return Ok(Attempt { verdict: Verdict::CutOff, output }),
            }
        }
        let (code, output) = timed::run(&mut run, self.timeout)?;
        Ok(Attempt::new(code.map_or(Verdict::CutOff, judge), &output))
    }
}
