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
use crate::recipe::{Runtime, WORK, startup};
use crate::store;
use crate::{host, runner, sysroot};

pub struct Rig<'a> {
    variant: &'a Variant,
    /// The options of `crosskiln run`.
    run_options: Vec<String>,
    /// The state of QEMU, or of the variant's runner and the files that it names.
    stamps: Vec<String>,
}

/// A rig in a workspace.
pub struct Bench<'a> {
    pub variant: &'a Variant,
    pub workspace: &'a Workspace<'a>,
    pub timeout: Duration,
    /// `crosskiln run` and its options.
    pub run: Vec<String>,
}

impl<'a> Rig<'a> {
    /// An error says why the variant's programs cannot run here.
    pub fn new(variant: &'a Variant, runtime: &Runtime) -> Result<Self> {
        startup::check_supported(runtime)?;
        let stated = &variant.stated;
        if let Some(program) = stated.runner.first() {
            let program =
                which::which(program).map_err(|_| Error::failed(format!("the runner `{program}` is not a program")))?;
            let files =
                stated.runner[1..].iter().map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
            let stamps = [program].into_iter().chain(files).map(|file| host::stamp(&file)).collect::<Result<_, _>>()?;
            return Ok(Self {
                variant,
                run_options: vec![format!("--runner={}", process::shell_join(&stated.runner))],
                stamps,
            });
        }
        let map = startup::memory(runtime);
        let memory: Vec<_> = map
            .boot
            .into_iter()
            .chain([map.flash, map.ram])
            .map(|region| region.start..region.start.saturating_add(region.size))
            .collect();
        let (code, cpu) = (&variant.target.code, Some(variant.target.cpu()));
        let machine = runner::choose_machine(
            runtime.store,
            &Request { code, exact: true, cpu, memory: &memory },
            &stated.options.board,
        )?;
        let mut run_options = vec![format!("--machine={}", machine.name)];
        run_options.extend((!machine.cpu.is_empty()).then(|| format!("--cpu={}", machine.cpu)));
        run_options.extend(stated.qemu_args.iter().map(|arg| format!("--qemu-arg={arg}")));
        Ok(Self { variant, run_options, stamps: vec![host::stamp(&board::emulator(code.arch).find()?)?] })
    }

    pub fn identity(&self) -> String {
        store::digest_of(&(&self.run_options, &self.stamps))
    }

    pub fn set_up<'b>(&'b self, workspace: &'b Workspace, timeout: Duration) -> Result<Bench<'b>> {
        let own_program = std::env::current_exe()?.to_string_lossy().into_owned();
        let run = [words([&own_program, "run"]), self.run_options.clone()].concat();
        Ok(Bench { variant: self.variant, workspace, timeout, run })
    }
}

impl Bench<'_> {
    pub fn sysroot(&self) -> PathBuf {
        self.workspace.root().join("sysroot")
    }

    /// For compiling and linking, exceptions and RTTI aside.
    pub fn target_flags(&self) -> Vec<String> {
        let mut flags = self.variant.target.library_flags();
        flags.push(self.workspace.expand(&format!("--sysroot={WORK}/sysroot")));
        flags
    }

    /// Those that a user of the toolchain gives for a semihosted program.
    pub fn link_flags(&self) -> Vec<String> {
        let board = ["-nostartfiles", "-lcrt0-semihost", "-lsemihost", "-lm", "-Tpicolibcpp.ld", "-Wl,--gc-sections"];
        words(sysroot::LINK_FLAGS.into_iter().chain(board))
    }

    /// It keeps the environment, which a runner may need for its licence or its probe.
    pub fn run_command(&self, folder: &Path, program: &str) -> Command {
        let mut command = Command::new(&self.run[0]);
        command.args(&self.run[1..]).arg(program).current_dir(folder);
        command
    }

    /// Runs `builds`, which must succeed, and then `run`, whose exit code `judge` reads.
    pub fn attempt(&self, builds: Vec<Command>, mut run: Command, judge: impl Fn(u8) -> Verdict) -> Result<Attempt> {
        for mut build in builds {
            let (code, output) = timed::run(&mut build, self.timeout)?;
            if code != Some(0) {
                return Ok(Attempt { verdict: Verdict::Failed, output });
            }
        }
        let (code, output) = timed::run(&mut run, self.timeout)?;
        Ok(Attempt { verdict: code.map_or(Verdict::Failed, judge), output })
    }
}
