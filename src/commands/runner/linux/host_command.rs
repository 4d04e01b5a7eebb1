//! `run --host`: a command of the host, such as a test's script, that starts the target's programs by itself.
//!
//! A preloaded library sends each such start back to `run`, as `binfmt_misc` would if we had root.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::base::{Result, host, process, report, shell_join, tree, words};
use crate::clang::Compiler;
use crate::commands::runner::Run;
use crate::store::Store;

const SHIM: &str = "crosskiln-shim.so";
const SHIM_SOURCE: &str = include_str!("support/shim.c");
/// Names the script that the shim starts in a program's place.
const STARTER: &str = "CROSSKILN_STARTER";
const PRELOAD: &str = "LD_PRELOAD";

pub fn run(store: &Store, run: &Run) -> Result<u8> {
    let scratch = store.plain_scratch()?;
    // The shell, which has the shim, starts the command. So the command may be a program of the target's too.
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "exec \"$@\"", "sh"]).arg(&run.program).args(&run.args);
    match build_shim(store, scratch.path()) {
        Ok(()) => {
            let starter = scratch.path().join("starter");
            tree::write(&starter, starter_script(run)?)?;
            host::set_mode(&starter, 0o755)?;
            let preloaded = Vec::from_iter(others_preloaded().into_iter().chain([scratch.path().join(SHIM).into()]));
            command.env(STARTER, starter).env(PRELOAD, preloaded.join(":".as_ref()));
        }
        // Many scripts need no help, as they know of the emulator.
        Err(error) => report::warning(&error.detail("so the command cannot start the target's programs by itself")),
    }
    run.announce(&command);
    super::wait_for(&mut command, run)
}

/// The target's loader cannot load the shim.
pub fn withhold_shim(command: &mut Command) {
    if std::env::var_os(PRELOAD).is_some() {
        command.env(PRELOAD, others_preloaded().join(":".as_ref())).env_remove(STARTER);
    }
}

fn others_preloaded() -> Vec<OsString> {
    let all = std::env::var_os(PRELOAD).unwrap_or_default();
    let is_others = |library: &Path| !library.ends_with(SHIM) && library != Path::new("");
    std::env::split_paths(&all).filter(|library| is_others(library)).map(OsString::from).collect()
}

fn build_shim(store: &Store, folder: &Path) -> Result<()> {
    tree::write(&folder.join("shim.c"), SHIM_SOURCE)?;
    let mut clang = Compiler::find(store)?.command();
    clang.current_dir(folder).arg(format!("--target={}", host::triple())).arg(format!("-DSTARTER=\"{STARTER}=\""));
    clang.args(["-O1", "-ffreestanding", "-fPIC", "-shared", "-nostdlib", "-fuse-ld=lld", "shim.c", "-o", SHIM]);
    process::stdout(&mut clang).map(drop)
}

fn starter_script(run: &Run) -> Result<String> {
    let mut line = words([&*std::env::current_exe()?.to_string_lossy(), "run"]);
    let folders = run.sysroot.iter().map(|root| ("sysroot", root));
    for (option, folder) in folders.chain(run.library_path.iter().map(|folder| ("library-path", folder))) {
        line.push(format!("--{option}={}", std::path::absolute(folder)?.display()));
    }
    line.extend(run.machine.iter().map(|machine| format!("--machine={machine}")));
    line.extend(run.cpu.iter().map(|cpu| format!("--cpu={cpu}")));
    line.extend(run.qemu_args.iter().map(|arg| format!("--qemu-arg={arg}")));
    // `run` drops a `--` after the program, so the program's own needs another.
    let start = format!("unset {STARTER}\nprogram=$1\nshift");
    Ok(format!("#!/bin/sh\n{start}\nexec {} -- \"$program\" -- \"$@\"\n", shell_join(line)))
}
