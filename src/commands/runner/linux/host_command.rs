//! `run --host`: a command of the host, such as a test's script, that starts the target's programs by itself.
//!
//! A preloaded library sends each such start back to `run`, as `binfmt_misc` would if we had root.

use std::process::Command;

use super::preload::{self, SHIM};
use crate::base::{Result, host, report, shell_join, tree, words};
use crate::commands::runner::Run;
use crate::store::Store;

const SHIM_SOURCE: &str = include_str!("support/shim.c");
/// Names the script that the shim starts in a program's place.
const STARTER: &str = "CROSSKILN_STARTER";

pub fn run(store: &Store, run: &Run) -> Result<u8> {
    let scratch = store.plain_scratch()?;
    // The shell, which has the shim, starts the command. So the command may be a program of the target's too.
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "exec \"$@\"", "sh"]).arg(&run.program).args(&run.args);
    let flags = [format!("--target={}", host::triple()), format!("-DSTARTER=\"{STARTER}=\"")];
    match preload::build(store, SHIM_SOURCE, &flags, &scratch.path().join(SHIM)) {
        Ok(()) => {
            let starter = scratch.path().join("starter");
            tree::write(&starter, starter_script(run)?)?;
            host::set_mode(&starter, 0o755)?;
            command.env(STARTER, starter).env(preload::VARIABLE, preload::list(None, Some(scratch.path().join(SHIM))));
        }
        // Many scripts need no help, as they know of the emulator.
        Err(error) => report::warning(&error.detail("so the command cannot start the target's programs by itself")),
    }
    run.announce(&command);
    run.wait_for(&mut command)
}

/// The target's loader cannot load the shim.
pub fn withhold_shim(command: &mut Command) {
    if std::env::var_os(preload::VARIABLE).is_some() {
        command.env(preload::VARIABLE, preload::list(None, None)).env_remove(STARTER);
    }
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
