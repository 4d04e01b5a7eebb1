//! Starts a Linux program: natively if the host can, and otherwise under qemu-user.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::debugger::Listener;
use super::qemu::Qemu;
use super::relay::Debugger;
use super::watch::{End, Status, watch};
use super::{Run, needs};
use crate::base::{Error, Result, host, process};
use crate::engine;
use crate::machine::Code;
use crate::machine::board::{self, Request};
use crate::machine::inspect::Program;
use crate::runtime::sysroot;
use crate::store::{Bucket, Store};

pub(super) fn run(store: &Store, program: &Program, run: &Run) -> Result<u8> {
    if run.machine.is_some() {
        return Err(Error::bad_input("a Linux program runs without a machine").hint("leave out `--machine`"));
    }
    if program.is_shared_library() {
        return Err(Error::bad_input(format!("`{}` is a shared library", run.program.display()))
            .hint("run a program that loads it"));
    }
    let root = program.loader.as_ref().map(|loader| loader_root(store, program, loader, run)).transpose()?;
    if let Some(endpoint) = &run.gdb {
        let listener = Listener::new(endpoint)?;
        let relay = &listener.relay;
        let mut command = command(store, program, run, root.clone(), Some(&relay.socket))?;
        let settings = Vec::from_iter(root.map(|root| format!("set sysroot {}", root.display())));
        listener.announce(Some(&run.program), &settings)?;
        let end = watch(&mut command, run.timeout, &mut || {
            if relay.debugger() == Debugger::Gone { Status::Running } else { Status::Held }
        })?;
        relay.finish();
        return Ok(run.exit_code(end));
    }
    // A Linux program gets its signals as on any host, `SIGPIPE` among them, so only the time needs watching.
    let mut command = command(store, program, run, root, None)?;
    host::die_with_parent(&mut command);
    let mut child = command.spawn().map_err(|error| process::cannot_start(&command, &error))?;
    Ok(run.exit_code(process::wait_within(&mut child, run.timeout)?.map_or(End::TimedOut, End::Exited)))
}

/// `root` holds the program's loader, and at `stub` QEMU is to wait for a debugger.
fn command(store: &Store, program: &Program, run: &Run, root: Option<PathBuf>, stub: Option<&Path>) -> Result<Command> {
    let note = program.note.as_ref();
    let named_cpu = run.cpu.clone().or(note.and_then(|note| note.board.cpu.clone()));
    let mut command;
    if is_native(&program.code) && named_cpu.is_none() && run.qemu_args.is_empty() && stub.is_none() {
        let path = std::path::absolute(&run.program)?;
        match root.zip(program.loader.as_ref()).filter(|(root, _)| root != Path::new("/")) {
            Some((root, loader)) => {
                command = Command::new(below(&root, loader));
                command.arg("--library-path").arg(library_path(&root, &program.code)).arg(path);
            }
            None => command = Command::new(path),
        }
    } else {
        command = Command::new(board::user_emulator(&program.code).find()?);
        let exact = match note.filter(|note| note.exact && named_cpu.is_none()) {
            // The program may not use the extension that QEMU lacks.
            Some(note) => narrowest_cpu(store, &needs(program), &note.cpu, true)?,
            None => None,
        };
        command.args(named_cpu.or(exact).iter().flat_map(|cpu| ["-cpu", cpu]));
        command.args(root.iter().flat_map(|root| [Path::new("-L"), root]));
        command.args(stub.iter().flat_map(|stub| [Path::new("-g"), stub]));
        command.args(&run.qemu_args).arg("--").arg(&run.program);
    }
    run.announce(command.args(&run.args));
    Ok(command)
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

fn below(root: &Path, absolute: &str) -> PathBuf {
    root.join(absolute.trim_start_matches('/'))
}

fn library_path(root: &Path, code: &Code) -> std::ffi::OsString {
    let mut path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    for folder in sysroot::library_folders(root, code) {
        path.push(if path.is_empty() { "" } else { ":" });
        path.push(folder);
    }
    path
}

/// The folder that stands for `/`: the named one, that of the program's own C library, or any that has its loader.
fn loader_root(store: &Store, program: &Program, loader: &str, run: &Run) -> Result<PathBuf> {
    let has_loader = |root: &PathBuf| below(root, loader).is_file();
    if let Some(named) = &run.sysroot {
        return Some(std::path::absolute(named)?).filter(has_loader).ok_or_else(|| {
            Error::bad_input(format!("`{}` has no `{loader}`, the program's loader", named.display()))
                .hint("name the sysroot that it was linked against; its links must be relative")
        });
    }
    if loader.starts_with("/system/bin/linker") {
        return Err(Error::failed("the program needs Android's loader, which no NDK has").hint(
            "run it on a device, link it with `-static`, or name a copy of a device's files with `--sysroot DIR`",
        ));
    }
    let own = program.note.as_ref().and_then(|note| note.libc.as_ref());
    let own = own.and_then(|key| [Bucket::Components, Bucket::Sources].into_iter().find_map(|it| store.find(it, key)));
    let tree_of = |entry: PathBuf| entry.join(engine::TREE);
    let others = || store.entries(Bucket::Components).into_iter().map(|(entry, _)| tree_of(entry)).find(has_loader);
    let likely = own.map(tree_of).into_iter().chain(sysroot::installed_roots(&program.code)).find(has_loader);
    likely.or_else(others).ok_or_else(|| {
        Error::failed(format!("cannot find `{loader}`, the program's loader"))
            .hint("name the sysroot that it was linked against with `--sysroot DIR`")
    })
}
