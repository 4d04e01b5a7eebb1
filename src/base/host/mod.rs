//! All that is particular to the host system, which is Linux.

mod folder;
mod install;
pub mod locks;
mod signals;
mod streams;
mod tools;

use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use folder::Folder;
pub use fs_err::os::unix::fs::symlink;
pub use install::{install_hint, llvm_install_command};
pub use signals::{
    die_with_parent, forbid_core_dump, halt_if_interrupted, kill_with_descendants, stop_children_on_interrupt,
    stop_with_parent,
};
pub use std::os::unix::net::{UnixListener as LocalListener, UnixStream as LocalStream};
pub use streams::{
    FileInMemory, StreamModes, await_input, has_colour_terminal, has_lost_reader, listen_at, pass_to_child,
    pass_to_child_as, pass_to_children, prepare_to_reopen_stdout,
};
pub use tools::{
    CMAKE, GIT, MAKE, MESON, NINJA, PKG_CONFIG, PYTHON, QEMU_AARCH64, QEMU_ARM, QEMU_RISCV32, QEMU_RISCV64, Tool, WINE,
    find_program, search_path,
};

pub const IS_WINDOWS: bool = cfg!(windows);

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

/// Changes whenever the file is replaced or written.
pub fn stamp(path: &Path) -> io::Result<String> {
    let meta = fs_err::metadata(path)?;
    Ok(format!("{}:{}:{}.{}", meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()))
}

/// Whether the file may have been written, renamed or linked since `time`. A file system's clock moves in ticks.
pub fn may_have_changed_since(path: &Path, time: SystemTime) -> bool {
    path.metadata().is_ok_and(|meta| {
        let changed = UNIX_EPOCH + Duration::new(meta.ctime().unsigned_abs(), meta.ctime_nsec() as u32);
        let tick = if meta.ctime_nsec() == 0 { Duration::from_secs(2) } else { Duration::from_millis(10) };
        (time - tick..SystemTime::now()).contains(&changed)
    })
}

/// The stamp to remember a digest by. It is empty while another write could still leave the stamp as it is.
pub fn settled(path: &Path, stamp: String) -> String {
    if may_have_changed_since(path, SystemTime::now()) { String::new() } else { stamp }
}

/// Records a use, where the file may be written.
pub fn touch(path: &Path) {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let _ = utimensat(CWD, path, &Timestamps { last_access: now, last_modification: now }, AtFlags::empty());
}

/// In bytes, if the file system tells.
pub fn free_space(path: &Path) -> Option<u64> {
    let system = rustix::fs::statvfs(path).ok().filter(|system| system.f_blocks > 0)?;
    Some(system.f_bavail.saturating_mul(system.f_frsize))
}

/// Equal for all hard links to one file.
pub fn file_identity(meta: &std::fs::Metadata) -> (u64, u64) {
    (meta.dev(), meta.ino())
}

pub fn is_pipe(meta: &std::fs::Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&meta.file_type())
}

pub fn has_other_names(meta: &std::fs::Metadata) -> bool {
    meta.nlink() > 1
}

pub fn is_executable(meta: &std::fs::Metadata) -> bool {
    meta.mode() & 0o100 != 0
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs_err::set_permissions(path, std::fs::Permissions::from_mode(mode))
}

/// Gives a file the mode of another and, where we may, its owner.
pub fn copy_access(from: &std::fs::Metadata, to: &Path) -> io::Result<()> {
    let _ = std::os::unix::fs::chown(to, Some(from.uid()), Some(from.gid()));
    fs_err::set_permissions(to, from.permissions())
}

pub fn make_fifo(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, Mode, mkfifoat};
    Ok(mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?)
}

/// For a process that allocates much: with glibc, it then spends a tenth less time on page faults.
pub fn use_large_pages(command: &mut Command) {
    command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
}

/// A folder that exists, by a path so long that the system refuses any name in it.
pub fn folder_without_room_for_names() -> String {
    "/.".repeat(libc::PATH_MAX as usize / 2 - 1)
}

/// Whether a child can open the streams that it inherits as `/dev/fd/N`.
pub fn names_streams() -> bool {
    Path::new("/dev/fd").is_dir()
}

/// Replaces this process, and returns only on failure.
pub fn exec(command: &mut Command) -> io::Error {
    command.exec()
}

/// The `exit_code` of a process that called `abort`.
pub const ABORTED: u8 = 128 + libc::SIGABRT as u8;

/// The `exit_code` of a process that a seccomp filter ended.
pub const FORBIDDEN_CALL: u8 = 128 + libc::SIGSYS as u8;

/// A file name or an argument, which need not be UTF-8.
pub fn os_str(bytes: &[u8]) -> &std::ffi::OsStr {
    std::os::unix::ffi::OsStrExt::from_bytes(bytes)
}

/// The code that a shell would report.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// The host's own triple.
pub fn triple() -> String {
    format!("{}-linux-gnu", std::env::consts::ARCH)
}
