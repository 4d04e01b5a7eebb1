//! How a variant's test programs are linked and run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::results::{Attempt, Verdict};
use super::timed;
use crate::board::{self, Request};
use crate::engine::Workspace;
use crate::error::{Error, Result};
use crate::manifest::Variant;
use crate::process::{self, words};
use crate::recipe::{Libc, Runtime, Task, WORK, startup};
use crate::store;
use crate::sysroot::Existing;
use crate::sysroot::linux::Linkage;
use crate::{host, runner, sysroot};

pub struct Rig<'a> {
    variant: &'a Variant,
    /// The options of `crosskiln run`.
    run_options: Vec<String>,
    /// The state of QEMU, or of the variant's runner and the files that it names.
    stamps: Vec<String>,
    /// For a Linux variant: how clang uses its runtime, and the folder with its loader.
    linux: Option<(Vec<String>, String)>,
    bare_metal_link: Vec<String>,
}

/// A rig in a workspace.
pub struct Bench<'a> {
    pub variant: &'a Variant,
    pub workspace: &'a Workspace<'a>,
    pub timeout: Duration,
    pub own_program: String,
    /// `run` and its options.
    pub run_args: Vec<String>,
    linux_flags: Option<Vec<String>>,
    bare_metal_link: &'a [String],
}

impl<'a> Rig<'a> {
    /// An error says why the variant's programs cannot run here.
    pub fn new(variant: &'a Variant, runtime: &Runtime, has_cxx: bool) -> Result<Self> {
        startup::check_supported(runtime)?;
        let stated = &variant.stated;
        let mut linux = None;
        let bare_metal_link =
            sysroot::linker::bare_metal_link(runtime, &["-lcrt0-semihost", "-lsemihost", "-lm"], has_cxx);
        if variant.is_linux() {
            let (ours, existing) = (format!("{WORK}/sysroot"), Existing::of(runtime)?);
            let mut flags = sysroot::linux::flags(runtime, &ours, Linkage::Default)?;
            flags.extend(sysroot::linux::needs_unwinder(runtime)?.then(|| "-Wl,-lunwind".to_owned()));
            linux = Some((flags, existing.map_or(ours, |existing| existing.root.to_string_lossy().into_owned())));
        }
        if let Some((program, args)) = stated.runner.split_first() {
            let program = which::which(program).map_err(|_| {
                Error::no_answer(format!("the runner `{program}` is not a program"))
                    .hint("install it, or correct `board.runner`")
            })?;
            let files = args.iter().map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
            let stamps = [program].into_iter().chain(files).map(|file| host::stamp(&file)).collect::<Result<_, _>>()?;
            return Ok(Self {
                variant,
                run_options: vec![format!("--runner={}", process::shell_join(&stated.runner))],
                stamps,
                linux,
                bare_metal_link,
            });
        }
        if variant.libc() == Libc::Bionic {
            return Err(Error::failed("Android's programs need a device; give the variant a `board.runner`"));
        }
        let (code, cpu) = (&variant.target.code, variant.target.cpu());
        let qemu_args = stated.qemu_args.iter().map(|arg| format!("--qemu-arg={arg}"));
        if let Some((_, root)) = &linux {
            // An existing C library may use more than the variant has.
            let cpu = match &stated.options.board.cpu {
                None if !variant.libc().is_existing() => runner::linux::narrowest_cpu(runtime.store, code, cpu)?,
                named => named.clone(),
            };
            let cpu = cpu.map(|cpu| format!("--cpu={cpu}"));
            let emulator = (!runner::linux::is_native(code)).then(|| board::user_emulator(code).find()).transpose()?;
            let stamps = emulator.iter().map(|emulator| host::stamp(emulator)).collect::<Result<_, _>>()?;
            let run_options = [format!("--sysroot={root}")].into_iter().chain(cpu).chain(qemu_args).collect();
            return Ok(Self { variant, run_options, stamps, linux, bare_metal_link });
        }
        let map = startup::memory(runtime);
        let memory: Vec<_> = map
            .boot
            .into_iter()
            .chain([map.flash, map.ram])
            .map(|region| region.start..region.start.saturating_add(region.size))
            .collect();

        let machine = runner::choose_machine(
            runtime.store,
            &Request { code, exact: true, cpu: Some(cpu), memory: &memory },
            &stated.options.board,
        )?;
        let mut run_options = vec![format!("--machine={}", machine.name)];
        run_options.extend((!machine.cpu.is_empty()).then(|| format!("--cpu={}", machine.cpu)));
        run_options.extend(qemu_args);
        Ok(Self {
            variant,
            run_options,
            stamps: vec![host::stamp(&board::emulator(code.arch).find()?)?],
            linux,
            bare_metal_link,
        })
    }

    pub fn identity(&self) -> String {
        store::digest_of(&(&self.run_options, &self.stamps, self.variant.stated.options.linker.to_string()))
    }

    pub fn set_up<'b>(&'b self, workspace: &'b Workspace, timeout: Duration) -> Result<Bench<'b>> {
        let own_program = std::env::current_exe()?.to_string_lossy().into_owned();
        let expand = |words: &[String]| words.iter().map(|word| workspace.expand(word)).collect::<Vec<_>>();
        let run_args = [words(["run"]), expand(&self.run_options)].concat();
        let linux_flags = self.linux.as_ref().map(|(flags, _)| expand(flags));
        Ok(Bench {
            variant: self.variant,
            workspace,
            timeout,
            own_program,
            run_args,
            linux_flags,
            bare_metal_link: &self.bare_metal_link,
        })
    }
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
        let mut flags = self.variant.target.library_flags();
        match &self.linux_flags {
            Some(linux) => flags.extend(
                [words(["--start-no-unused-arguments"]), linux.clone(), words(["--end-no-unused-arguments"])].concat(),
            ),
            None => flags.push(self.workspace.expand(&format!("--sysroot={WORK}/sysroot"))),
        }
        flags
    }

    /// Those that a user of the toolchain gives; on bare metal, for a semihosted program.
    pub fn link_flags(&self) -> Vec<String> {
        if self.linux_flags.is_some() {
            return words(["-pthread", "-lm"]);
        }
        [self.bare_metal_link, &words(["-nostartfiles", "-Wl,-T,picolibcpp.ld", "-Wl,--gc-sections"])].concat()
    }

    /// It keeps the environment, which a runner may need for its licence or its probe.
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
