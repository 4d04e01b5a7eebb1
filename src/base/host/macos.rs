//! What macOS does in its own way.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Resource, Rlimit, Signal, setrlimit};

pub use super::plain::{FileInMemory, Folder};
use crate::base::process;

/// QEMU has a sandbox only on Linux.
pub const QEMU_SANDBOX: &[&str] = &[];

/// The limit counts processes, and not threads.
pub fn forbid_processes(command: &mut Command) {
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(setrlimit(Resource::Nproc, Rlimit { current: Some(1), maximum: Some(1) })?)) };
}

pub fn triple() -> String {
    format!("{}-apple-darwin", std::env::consts::ARCH)
}

/// The kernel has no such service, so a child outlives a parent that is killed outright.
pub(super) fn signal_with_parent(_: &mut Command, _: Signal) {}

pub(super) fn processes_and_parents() -> Vec<(u32, u32)> {
    let listing =
        Command::new("/bin/ps").args(["-axo", "pid=,ppid="]).output().map(|output| process::text(&output.stdout));
    let pair = |line: &str| {
        let (id, parent) = line.trim().split_once(' ')?;
        id.parse().ok().zip(parent.trim().parse().ok())
    };
    listing.unwrap_or_default().lines().filter_map(pair).collect()
}
