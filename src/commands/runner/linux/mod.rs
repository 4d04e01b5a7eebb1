//! Starts a Linux program: natively if the host can, and otherwise under qemu-user.

pub(super) mod host_command;
mod libraries;
mod old_loader;
mod preload;
mod sanitized;

use std::path::Path;
use std::process::Command;

use super::debugger::Listener;
use super::qemu::Qemu;
use super::relay::Debugger;
use super::watch::{Status, watch};
use super::{Run, needs};
use crate::base::{Error, Result};
use crate::machine::Code;
use crate::machine::board::{self, Request};
use crate::machine::inspect::Program;
use crate::store::Store;
use libraries::Libraries;
use old_loader::Mend;
use sanitized::{Sanitizer, View};

pub(super) fn run(store: &Store, program: &Program, run: &Run) -> Result<u8> {
    if run.machine.is_some() {
        return Err(Error::bad_input("a Linux program runs without a machine").hint("leave out `--machine`"));
    }
    if program.is_shared_library() {
        return Err(Error::bad_input(format!("`{}` is a shared library", run.program.display()))
            .hint("run a program that loads it"));
    }
    let libraries = Libraries::of(store, program, run)?;
    let listener = run.gdb.as_ref().map(Listener::new).transpose()?;
    let stub = listener.as_ref().map(|listener| listener.relay.socket.as_path());
    let named_cpu = run.cpu.clone().or(program.note.as_ref().and_then(|note| note.board.cpu.clone()));
    let is_emulated = !is_native(&program.code) || named_cpu.is_some() || !run.qemu_args.is_empty() || stub.is_some();
    let (path, sanitizer) = (std::path::absolute(&run.program)?, Sanitizer::of(&run.program));
    let mend_for = |loader: &Option<_>| match libraries.root.as_ref().filter(|_| loader.is_some()) {
        Some(root) => Mend::of(store, program, &path, root),
        None => Ok(Mend::default()),
    };
    let (mut command, loader, mend);
    if is_emulated {
        let qemu = board::user_emulator(&program.code).find()?;
        let needs_space =
            sanitizer.map_or(Ok(false), |sanitizer| sanitizer.check_emulation(program.code.arch, &qemu))?;
        loader = libraries.loader(program).filter(|_| needs_space);
        (command, mend) = (Command::new(qemu), mend_for(&loader)?);
        mend.add_to_qemu(&mut command);
        command.args(emulated_cpu(store, program, named_cpu)?.iter().flat_map(|cpu| ["-cpu", cpu]));
        command.args(libraries.root.iter().flat_map(|root| [Path::new("-L"), root]));
        command.args(stub.iter().flat_map(|stub| [Path::new("-g"), stub]));
        command.args(loader.iter().flat_map(|_| sanitized::SPACE_FOR_THREADS)).args(&run.qemu_args);
        command.arg("--").args(&loader).args(mend.padding).arg(if loader.is_some() { &path } else { &run.program });
        libraries.add_to_environment(&mut command);
    } else {
        loader = libraries.native_loader(program);
        mend = mend_for(&loader)?;
        command = libraries.native_command(program, &path, mend.padding);
    }
    host_command::withhold_shim(command.args(&run.args));
    if !is_emulated {
        mend.add_to_native(&mut command);
    }
    let view = View { program: path, loader, root: libraries.root.clone().filter(|_| is_emulated), is_emulated };
    let _symbolizer = sanitizer.map(|sanitizer| sanitizer.prepare(store, &view, &mut command)).transpose()?;
    run.announce(&command);
    let Some(listener) = &listener else { return run.wait_for(&mut command) };

    let relay = &listener.relay;
    let settings = Vec::from_iter(libraries.root.iter().map(|root| format!("set sysroot {}", root.display())));
    listener.announce(Some(&run.program), &settings)?;
    let end = watch(&mut command, run.timeout, &mut || {
        if relay.debugger() == Debugger::Gone { Status::Running } else { Status::Held }
    })?;
    relay.finish();
    Ok(run.exit_code(end))
}

fn emulated_cpu(store: &Store, program: &Program, named: Option<String>) -> Result<Option<String>> {
    match program.note.as_ref().filter(|note| note.exact && named.is_none()) {
        // The program may not use the extension that QEMU lacks.
        Some(note) => narrowest_cpu(store, &needs(program), &note.cpu, true),
        None => Ok(named),
    }
}

pub fn is_native(code: &Code) -> bool {
    code.arch_name() == std::env::consts::ARCH
}

/// The CPU with the fewest extensions to spare that qemu-user takes. `None` means its default, the most capable.
/// If none has all the extensions, `or_default` takes that one; without it, this is an error.
pub fn narrowest_cpu(store: &Store, code: &Code, cpu: &str, or_default: bool) -> Result<Option<String>> {
    if code.arch.is_x86() || is_native(code) {
        return Ok(None);
    }
    let mut code = code.clone();
    // LLVM makes 64-bit atomics with Armv6K's `ldrexd` for any Armv6.
    code.features.extend(code.has("armv6").then(|| "armv6k".to_owned()));
    let request = Request { code: &code, exact: true, cpu: Some(cpu), memory: &[] };
    match Qemu::user(store, &code).and_then(|qemu| board::choose(&request, &qemu)) {
        Err(error) if error.is_no_answer() || !or_default => Err(error),
        chosen => Ok(chosen.ok().map(|machine| machine.cpu)),
    }
}
