//! Runs firmware on one of QEMU's boards, and finds out how it ended.

use std::ffi::OsString;
use std::process::{ExitStatus, Stdio};

use super::console::{self, Console};
use super::debugger::Listener;
use super::image::Image;
use super::monitor::State;
use super::qemu::{Qemu, ending_in};
use super::session::{MOST_RESETS, Session};
use super::watch::{self, End};
use super::{Run, TIMED_OUT, problem, profile_name, sandbox};
use crate::base::{Error, Result, host, process, report};
use crate::machine::{Arch, board};
use crate::store::Store;

/// As in `support/host/arguments.c`.
const ARGUMENT_END: u8 = 0x1f;
const LONGEST_COMMAND_LINE: usize = 16383;
const NO_SOUND: [&str; 2] = ["-audio", "none"];

/// The exit code for a program that never made its exit call.
pub(super) const UNFINISHED: u8 = 125;

pub fn run(store: &Store, image: &Image, run: &Run) -> Result<u8> {
    let Image { code, machine, .. } = image;
    let qemu = Qemu::system(store, code)?;
    qemu.check_sandbox()?;
    let mut command = sandbox::clean_command(&qemu.program);
    command.stdin(Stdio::inherit()).args(sandbox::OPTIONS);
    host::forbid_processes(&mut command);
    let kind = board::machine_kind(&machine.name);
    command.args(["-machine", &machine.name]).args(&machine.args);
    if !machine.cpu.is_empty() {
        command.args(["-cpu", &machine.cpu]);
    }
    // Left to its defaults, QEMU loads modules for graphics and sound, and complains of those that do not work.
    command.args(["-display", "none", "-vga", "none", "-monitor", "none"]);
    if !run.qemu_args.iter().any(|arg| arg.starts_with("-audio")) && qemu.takes(&NO_SOUND)? {
        command.args(NO_SOUND);
    }
    let console = Console::attach(&mut command, image.note.is_none())?;
    let to_console = format!("chardev:{}", console::ID);
    command.args(["-serial", if kind == "none" { "none" } else { &to_console }]);
    let semihosting = format!("enable=on,target=native,chardev={},arg=", console::ID);
    command.arg("-semihosting-config").arg(ending_in(&semihosting, &command_line(image, run)?));
    let with_profile_name = profile_name::copy_with_name(image.file(run))?;
    let file = with_profile_name.as_ref().map_or(image.file(run), |copy| copy.path());
    if board::boots_as_kernel(code, kind, &image.memory) {
        command.arg("-kernel").arg(file);
    } else {
        command.arg("-device").arg(ending_in("loader,cpu-num=0,file=", file.as_os_str().as_encoded_bytes()));
    }
    command.args(&run.qemu_args);
    run.announce(&command);

    // QEMU aborts when a core locks up, which is no fault of QEMU's to debug.
    host::forbid_core_dump(&mut command);
    let listener = run.gdb.as_ref().map(Listener::new).transpose()?;
    let mut session = Session::attach(&mut command, image, run, listener.as_ref().map(|listener| &listener.relay))?;
    listener.iter().try_for_each(|listener| announce(listener, image, run))?;
    let end = watch::watch(&mut command, run.timeout, &mut session)?;
    session.monitor.catch_up();
    listener.iter().filter(|_| matches!(end, End::Exited(_))).for_each(|listener| listener.relay.finish());
    drop(console);

    let state = session.monitor.state.clone();
    let (findings, scene) = session.finish()?;
    let (exit_code, problem) = match (problem::find(image, &findings, &scene), end) {
        (Some(found), _) => found,
        (None, End::Exited(status)) => match why_unfinished(status, &state, code.arch) {
            Some(problem) => (status.code().map_or(host::exit_code(status), |_| UNFINISHED), problem),
            None => return Ok(host::exit_code(status)),
        },
        (None, End::GivenUp) => {
            let problem = unfinished(format!("it reset the board {MOST_RESETS} times"));
            (UNFINISHED, problem.hint("if it is meant to, run it with `--allow-faults`"))
        }
        (None, End::TimedOut) => (TIMED_OUT, run.timed_out().details(scene.backtrace(image))),
        (None, end) => return Ok(run.exit_code(end)),
    };
    report::line(&problem.to_string());
    Ok(exit_code)
}

fn announce(listener: &Listener, image: &Image, run: &Run) -> Result<()> {
    match &image.symbols {
        Some(symbols) if symbols.distance != 0 => {
            let program = process::shell_join([std::path::absolute(&run.program)?.to_string_lossy()]);
            listener.announce(None, &[format!("symbol-file -o {:#x} {program}", symbols.distance)])
        }
        symbols => listener.announce(symbols.as_ref().map(|_| run.program.as_path()), &[]),
    }
}

fn unfinished(cause: impl Into<String>) -> Error {
    Error::failed("the program did not finish").detail(cause)
}

/// `None` if QEMU's exit code is the program's.
fn why_unfinished(status: ExitStatus, state: &State, arch: Arch) -> Option<Error> {
    const HOW_TO_EXIT: &str = "end it with `exit`, or with the semihosting call for that";
    if status.code().is_none() {
        return Some(match host::exit_code(status) {
            host::ABORTED => unfinished("QEMU aborted, as it does when a core locks up"),
            host::FORBIDDEN_CALL => {
                unfinished("QEMU's sandbox ended it, since it tried to start a command on the host")
                    .hint("remove the semihosting call `SYS_SYSTEM`, or the `--qemu-arg` that needs a helper program")
            }
            code => unfinished(format!("QEMU was killed by signal {}", code.saturating_sub(128))),
        });
    }
    Some(match state {
        State::Running => return None,
        State::NotStarted => unfinished("QEMU ended before it started the program")
            .hint("`--verbose` prints QEMU's command, with any `--machine`, `--cpu` and `--qemu-arg`"),
        State::Paused => unfinished("QEMU ended while the program was paused"),
        State::ShutDown(cause) => match cause.as_str() {
            // RISC-V boards have no switch but their test device, to which the program writes its exit code.
            "guest-shutdown" | "guest-panic" if arch.is_riscv() => return None,
            "guest-shutdown" => unfinished("it turned the board off").hint(HOW_TO_EXIT),
            "guest-reset" => unfinished("it reset the board").hint(HOW_TO_EXIT),
            "host-signal" => unfinished("QEMU was ended by a signal"),
            other => unfinished(format!("QEMU shut the board down, for the cause `{other}`")),
        },
    })
}

/// The program's name and arguments, as its start-up code splits them.
fn command_line(image: &Image, run: &Run) -> Result<Vec<u8>> {
    let words = std::iter::once(run.program.as_os_str()).chain(run.args.iter().map(OsString::as_os_str));
    let words: Vec<&[u8]> = words.map(|word| word.as_encoded_bytes()).collect();
    let line = match image.note {
        Some(_) if words.iter().any(|word| word.contains(&ARGUMENT_END)) => {
            return Err(Error::bad_input(
                "an argument holds the control character 0x1f, which cannot reach the program",
            ));
        }
        Some(_) => [words.join(&ARGUMENT_END), vec![ARGUMENT_END]].concat(),
        None => words.join(&b' '),
    };
    if line.len() > LONGEST_COMMAND_LINE {
        return Err(Error::bad_input(format!("the arguments take more than {LONGEST_COMMAND_LINE} bytes"))
            .hint("pass them in a file"));
    }
    Ok(line)
}
