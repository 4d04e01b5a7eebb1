//! `run`: starts a program under QEMU, on the board and CPU that the program itself calls for.

mod custom;
mod fault;
pub mod linux;
mod machine;
mod qemu;
mod watch;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::board::{self, Choice, Machine, Request};
use crate::error::{Error, Result, quoted_list};
use crate::inspect::Program;
use crate::store::Store;
use crate::target::{Arch, Code, arm};
use crate::{host, process, report};
use fault::{Fault, Kind};
pub use machine::choose as choose_machine;
use watch::Outcome;

/// As in `support/host.c`.
const ARGUMENT_END: char = '\x1f';
const LONGEST_COMMAND_LINE: usize = 16383;
const FAULT_HANDLER: &str = "__crosskiln_fault";
/// As for `timeout`.
const TIMED_OUT: u8 = 124;

pub struct Run {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub timeout: Option<Duration>,
    pub machine: Option<String>,
    pub cpu: Option<String>,
    pub qemu_args: Vec<String>,
    /// Where a Linux program's loader and libraries are.
    pub sysroot: Option<PathBuf>,
    /// A command in place of QEMU.
    pub runner: Option<Vec<String>>,
    pub allows_faults: bool,
    pub is_verbose: bool,
}

/// The program's exit code.
pub fn run(store: &Store, run: &Run) -> Result<u8> {
    if let Some(runner) = &run.runner {
        return run.finish(&mut custom::command(runner, run));
    }
    let program = Program::read(&run.program)?;
    if program.is_for_linux {
        return run.finish(&mut linux::command(store, &program, run)?);
    }
    let code = needs(&program);
    let emulator = board::emulator(code.arch).find()?;
    let machine = machine(store, &program, &code, run)?;

    let folder = tempfile::tempdir()?;
    let log = folder.path().join("exceptions");
    let mut command = Command::new(emulator);
    command.args(["-machine", &machine.name]).args(&machine.args);
    if !machine.cpu.is_empty() {
        command.args(["-cpu", &machine.cpu]);
    }
    command.args(["-display", "none", "-monitor", "none"]);
    add_host_interface(&mut command, &program, &machine, run)?;
    // `-kernel` resets an M-profile core through its vector table. The loader jumps to the entry point.
    if arm::is_m_profile(&code) || (code.arch == Arch::Aarch64 && machine.name != "none") {
        command.arg("-kernel").arg(&run.program);
    } else {
        command.args(["-device", &format!("loader,cpu-num=0,file={}", escape(&run.program.to_string_lossy()))]);
    }
    command.args(&run.qemu_args);
    if run.is_verbose {
        report::status(process::display(&command));
    }
    if !run.allows_faults {
        command.arg("-D").arg(&log);
        match program.address_of(FAULT_HANDLER).filter(|_| code.arch == Arch::Arm) {
            Some(handler) => command.args(["-d", "int,cpu", "-dfilter", &format!("{handler:#x}+1")]),
            None => command.args(["-d", "int"]),
        };
    }

    match watch::watch(&mut command, &log, run.timeout)? {
        Outcome::Exited(code) => Ok(code),
        Outcome::Faulted(fault) => {
            report::line(&describe(&fault, &program, &machine).to_string());
            Ok(128 + fault.kind as u8)
        }
        Outcome::TimedOut => Ok(run.timed_out()),
    }
}

impl Run {
    /// Runs a command that needs no watching but for the time.
    fn finish(&self, command: &mut Command) -> Result<u8> {
        if self.is_verbose {
            report::status(process::display(command));
        }
        host::die_with_parent(command);
        let mut child = command.spawn().map_err(|error| process::cannot_start(command, &error))?;
        Ok(process::wait_within(&mut child, self.timeout)?.map_or_else(|| self.timed_out(), host::exit_code))
    }

    fn timed_out(&self) -> u8 {
        let seconds = self.timeout.unwrap_or_default().as_secs_f64();
        report::line(&Error::failed(format!("the program was still running after {seconds} s")).to_string());
        TIMED_OUT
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
        if crate::target::arm::is_m_profile(&code) {
            code.features.remove("d32");
        }
    }
    code
}

fn machine(store: &Store, program: &Program, code: &Code, run: &Run) -> Result<Machine> {
    let cpu = program.note.as_ref().filter(|note| note.exact).map(|note| note.cpu.as_str());
    // The command line's choice of either replaces the variant's choice of both.
    let named = Choice { machine: run.machine.clone(), cpu: run.cpu.clone() };
    let named = program.note.as_ref().filter(|_| named == Choice::default()).map_or(&named, |note| &note.board);
    let machine = choose_machine(store, &Request { code, exact: cpu.is_some(), cpu, memory: &program.memory }, named)?;
    if *named == Choice::default() {
        say_if_other_cpu(program, &machine);
    }
    Ok(machine)
}

fn say_if_other_cpu(program: &Program, machine: &Machine) {
    let Some(note) = program.note.as_ref().filter(|note| note.exact) else { return };
    let model = machine.cpu.split(',').next().unwrap_or_default();
    // RISC-V's one CPU takes any set of extensions, and `arm1176` is short for `arm1176jzf-s`.
    if !note.code.arch.is_riscv() && !note.cpu.starts_with("generic") && !is_same_core(&note.cpu, model) {
        report::note(format!("QEMU has no `{}` that fits, so this runs on `{model}`, the nearest superset", note.cpu));
    }
    if !machine.spare.is_empty() {
        report::note(format!(
            "QEMU has no CPU with just these extensions, so this one also has {}",
            quoted_list(&machine.spare)
        ));
    }
    if !machine.unemulated.is_empty() {
        let extensions = quoted_list(&machine.unemulated);
        report::note(format!("QEMU's `{model}` lacks {extensions}, which only code that asks for it uses"));
    }
}

fn is_same_core(clang: &str, qemu: &str) -> bool {
    clang == qemu
        || (qemu.starts_with("arm") && clang.starts_with(qemu.trim_end_matches("-r2")))
        || qemu.strip_suffix('f') == Some(clang)
}

/// Arguments and standard streams.
fn add_host_interface(command: &mut Command, program: &Program, machine: &Machine, run: &Run) -> Result<()> {
    let name = run.program.to_string_lossy();
    let words = || std::iter::once(&*name).chain(run.args.iter().map(String::as_str));
    let (line, console) = if program.note.is_some() {
        if words().any(|word| word.contains(ARGUMENT_END)) {
            return Err(Error::bad_input(
                "an argument holds the control character 0x1f, which cannot reach the program",
            ));
        }
        // It reads stdin itself, so the console must not. That is for programs that write to it or to a UART directly.
        let console = "file,id=console,mux=on,path=/dev/stdout,append=on";
        let can_reopen = std::fs::OpenOptions::new().append(true).open("/dev/stdout").is_ok();
        (words().flat_map(|word| [word, "\x1f"]).collect(), if can_reopen { console } else { "null,id=console,mux=on" })
    } else {
        (words().collect::<Vec<_>>().join(" "), "stdio,id=console,mux=on")
    };
    if line.len() > LONGEST_COMMAND_LINE {
        return Err(Error::bad_input(format!("the arguments take more than {LONGEST_COMMAND_LINE} bytes"))
            .hint("pass them in a file"));
    }
    command.args(["-chardev", console, "-serial", if machine.name == "none" { "none" } else { "chardev:console" }]);
    command.args(["-semihosting-config", &format!("enable=on,target=native,chardev=console,arg={}", escape(&line))]);
    Ok(())
}

/// A value within one of QEMU's options.
fn escape(value: &str) -> String {
    value.replace(',', ",,")
}

fn describe(fault: &Fault, program: &Program, machine: &Machine) -> Error {
    let function = fault.pc.and_then(|pc| program.function_at(pc)).map(|name| format!(" in `{name}`"));
    let mut error = Error::failed(format!("CPU fault{}: {}", function.unwrap_or_default(), fault.what));
    if let Some(pc) = fault.pc {
        error = error.detail(format!("the instruction is at {pc:#x}"));
    }
    if let Some(address) = fault.address.filter(|address| Some(*address) != fault.pc) {
        error = error.detail(format!("it tried to reach {address:#x}"));
    }
    let model = machine.cpu.split(',').next().filter(|model| !model.is_empty()).unwrap_or(&machine.name);
    match fault.kind {
        Kind::Instruction => error.hint(format!(
            "if this is no trap, such as `__builtin_trap`, the code was compiled for more than the link's target (run on `{model}`)"
        )),
        _ => error.hint("if the program handles such faults itself, run it with `--allow-faults`"),
    }
}
