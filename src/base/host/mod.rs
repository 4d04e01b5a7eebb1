//! All that is particular to the machine that crosskiln runs on. Each system has a file, which gives the same names.

mod install;
#[cfg(not(target_os = "linux"))]
mod plain;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod tools;
#[cfg(unix)]
mod unix;

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use install::{install_hint, llvm_install_command};
pub use system::*;
pub use tools::*;
#[cfg(unix)]
pub use unix::*;

use super::{Error, Result};

pub const IS_LINUX: bool = cfg!(target_os = "linux");
pub const IS_WINDOWS: bool = cfg!(windows);

/// Fails on Windows. `what` is the work that would run upstream's scripts, or write some.
pub fn check_shell(what: &str) -> Result<()> {
    match IS_WINDOWS {
        true => Err(Error::failed(format!("{what} takes a POSIX shell and symbolic links, which Windows lacks"))
            .hint("run it under WSL; there, `package --host x86_64-windows-gnu` makes a toolchain for Windows itself")),
        false => Ok(()),
    }
}

/// The variables through which clang and the linker would find the host's headers and libraries.
#[rustfmt::skip]
pub const SEARCH_PATHS: [&str; 8] = [
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH", "OBJCPLUS_INCLUDE_PATH", "LIBRARY_PATH",
    "COMPILER_PATH", "LD_RUN_PATH",
];

/// Whether the folder holds the host's own headers or libraries. Cross libraries have folders below `/usr/lib` too.
pub fn is_system_folder(folder: &Path) -> bool {
    if !folder.is_absolute() {
        return false;
    }
    let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let below = ["/usr/local", "/usr", "/"].iter().find_map(|prefix| real.strip_prefix(prefix).ok()).unwrap_or(&real);
    let mut parts = below.iter().map(|part| part.to_string_lossy());
    match (parts.next().as_deref(), parts.next().as_deref()) {
        (Some("include"), Some(name)) => name == triple() || !(name.contains("-linux-") || name == "newlib"),
        (Some("include" | "lib"), None) | (Some("lib" | "share"), Some("pkgconfig")) | (Some("lib64"), _) => true,
        (Some("lib"), Some(name)) => name == triple(),
        _ => false,
    }
}

/// Whether the file may have been written, renamed or linked since `time`. A file system's clock moves in ticks.
pub fn may_have_changed_since(path: &Path, time: SystemTime) -> bool {
    path.metadata().is_ok_and(|meta| {
        let changed = change_time(&meta);
        let is_coarse = changed.duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos() == 0;
        let tick = if is_coarse { Duration::from_secs(2) } else { Duration::from_millis(10) };
        (time - tick..SystemTime::now()).contains(&changed)
    })
}

/// The stamp to remember a digest by. It is empty while another write could still leave the stamp as it is.
pub fn settled(path: &Path, stamp: String) -> String {
    if may_have_changed_since(path, SystemTime::now()) { String::new() } else { stamp }
}

/// As `file_identity`, for the file that the path leads to.
pub fn identity_at(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|meta| file_identity(path, &meta))
}

/// For a process that allocates much: with glibc, it then spends a tenth less time on page faults.
pub fn use_large_pages(command: &mut Command) {
    command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
}

/// Whether clang would colour what it writes to our stderr.
pub fn has_colour_terminal() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "dumb");
    io::IsTerminal::is_terminal(&io::stderr()) && is_set("TERM") && !is_set("NO_COLOR")
}
