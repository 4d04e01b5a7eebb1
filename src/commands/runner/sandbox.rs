//! Keeps firmware from starting commands on the host.
//!
//! Semihosting has a call that hands a line to the host's shell, and QEMU has no switch for just that call. So QEMU may
//! start no process at all.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use crate::base::{Error, host, process};

pub const OPTIONS: &[&str] = host::QEMU_SANDBOX;

/// What QEMU needs for its modules, its temporary files, and a display that `--qemu-arg` asks for.
const INHERITED: [&str; 8] =
    ["QEMU_MODULE_DIR", "TMPDIR", "TZ", "TERM", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"];

/// A system emulator without the rest of our environment, which may hold credentials.
pub fn clean_command(emulator: impl AsRef<OsStr>) -> Command {
    let mut command = process::clean(emulator);
    command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command
}

pub fn unavailable(emulator: &Path, said: &str) -> Error {
    Error::failed(format!("`{}` cannot keep firmware from starting commands on this machine", emulator.display()))
        .detail(format!("it refuses `{}`:", OPTIONS.join(" ")))
        .detail(process::tail(said, 3))
        .hint("put a QEMU that is built with seccomp first on the PATH, as Debian's is")
}
