//! `run`: starts a program under QEMU, on the board and CPU that the program itself calls for, or under Wine.

mod backtrace;
mod console;
mod cpu;
mod custom;
mod debugger;
mod fault;
mod fault_log;
mod firmware;
mod image;
pub mod linux;
mod machine;
mod monitor;
mod problem;
mod profile_name;
mod qemu;
mod relay;
mod sandbox;
mod session;
mod stack_guard;
mod stub;
mod watch;
mod windows;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::base::{Error, Result, host, process, report};
use crate::machine::inspect::Program;
use crate::machine::{Arch, Code, arm};
use crate::store::Store;
pub use debugger::Endpoint;
use image::{Flat, Image};
pub use machine::choose as choose_machine;
pub use qemu::check_sandbox;
use watch::{End, Status};

/// The exit code that the `timeout` command uses.
const TIMED_OUT: u8 = 124;
/// As a shell reports a program that wrote to a closed pipe.
const READER_GONE: u8 = 141;

/// Whether `run`'s exit code says that the program was stopped from outside, and so neither passed nor failed by itself.
pub fn was_stopped(exit_code: u8) -> bool {
    const KILLED: u8 = 128 + 9;
    [TIMED_OUT, firmware::UNFINISHED, READER_GONE, KILLED].contains(&exit_code)
}

pub struct Run {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub timeout: Option<Duration>,
    pub machine: Option<String>,
    pub cpu: Option<String>,
    /// What a flat image is for.
    pub arch: Option<Arch>,
    /// Where a raw image or position-independent firmware goes.
    pub load_address: Option<u64>,
    pub qemu_args: Vec<String>,
    /// Where a Linux program's loader and libraries are.
    pub sysroot: Option<PathBuf>,
    /// Further folders with its shared libraries.
    pub library_path: Vec<PathBuf>,
    /// Whether `program` is a command of the host's, which starts the target's programs.
    pub is_host_command: bool,
    /// A command in place of QEMU.
    pub runner: Option<Vec<String>>,
    /// Where to wait for a debugger.
    pub gdb: Option<Endpoint>,
    pub allows_faults: bool,
    pub checks_stack: bool,
    pub is_verbose: bool,
}

/// The program's exit code.
pub fn run(store: &Store, run: &Run) -> Result<u8> {
    if let Some(runner) = &run.runner {
        let mut command = custom::command(runner, run)?;
        run.announce(&command);
        return Ok(run.exit_code(watch::watch(&mut command, run.timeout, &mut || Status::Running)?));
    }
    if run.is_host_command {
        host::check_shell("`run --host`")?;
        return linux::host_command::run(store, run);
    }
    if let Some(program) = windows::program(run)? {
        return windows::run(store, &program, run);
    }
    if let Some(flat) = Flat::read(run)? {
        return firmware::run(store, &flat.into_image(store, run)?, run);
    }
    let program = Program::read(&run.program)?;
    if let Some(arch) = run.arch.filter(|arch| *arch != program.code.arch) {
        let fact = format!("`{}` is for {}, not for {arch}", run.program.display(), program.code.arch);
        return Err(Error::bad_input(fact).hint("leave out `--arch`, which only a flat image needs"));
    }
    let is_firmware_by_options = run.machine.is_some() || run.load_address.is_some();
    let seems_for_linux = || !is_firmware_by_options && (run.sysroot.is_some() || program.looks_like_linux());
    if !program.is_for_linux.unwrap_or_else(seems_for_linux) {
        return firmware::run(store, &Image::of_program(store, &program, run)?, run);
    }
    if run.load_address.is_some() {
        return Err(Error::bad_input("a Linux program is placed by its loader").hint("leave out `--load-address`"));
    }
    if !host::IS_LINUX {
        return Err(Error::failed(format!(
            "`{}` is for Linux, and QEMU runs such a program only there",
            run.program.display()
        ))
        .hint("run it in a virtual machine, as with `--runner`"));
    }
    linux::run(store, &program, run)
}

impl Run {
    fn announce(&self, command: &Command) {
        if self.is_verbose {
            report::status(process::display(command));
        }
    }

    /// A process gets its signals as on any host, `SIGPIPE` among them, so only the time needs watching.
    fn wait_for(&self, command: &mut Command) -> Result<u8> {
        host::die_with_parent(command);
        let mut child = command.spawn().map_err(|error| process::cannot_start(command, &error))?;
        Ok(self.exit_code(process::wait_within(&mut child, self.timeout)?.map_or(End::TimedOut, End::Exited)))
    }

    fn timed_out(&self) -> Error {
        Error::failed(format!(
            "the program was still running after {} s",
            self.timeout.unwrap_or_default().as_secs_f64()
        ))
    }

    fn exit_code(&self, end: End) -> u8 {
        match end {
            End::Exited(status) => host::exit_code(status),
            End::ReaderGone => READER_GONE,
            End::TimedOut | End::GivenUp => {
                report::line(&self.timed_out().to_string());
                TIMED_OUT
            }
        }
    }
}

/// The note and the attributes together: in a toolchain, the note covers only the runtime.
fn needs(program: &Program) -> Code {
    let Some(note) = program.note.as_ref().filter(|note| note.code.arch == program.code.arch) else {
        return program.code.clone();
    };
    let mut code = note.code.clone();
    // Arm's attributes are the first object's, which for an exact note is our own.
    if !note.exact || code.arch.is_riscv() {
        code.features.extend(program.code.features.iter().cloned());
        // GNU ld merges all objects' attributes, and the unwinder's assembly names registers that no Cortex-M has.
        if arm::is_m_profile(&code) {
            code.features.remove("d32");
        }
    }
    code
}
