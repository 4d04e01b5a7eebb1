//! What Linux and macOS have in common.

pub mod locks;
mod signals;
mod streams;

use std::ffi::OsString;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use fs_err::os::unix::fs::symlink;
pub use signals::*;
pub use streams::*;

pub const NULL_DEVICE: &str = "/dev/null";

/// What tools need in order to start at all. Nothing else reaches a build, so nothing else can change its output.
pub const INHERITED: &[&str] = &["PATH", "HOME", "LD_LIBRARY_PATH", "PYTHONPATH", "PYENV_ROOT"];

pub(super) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// `forbid_processes` has done it by then.
pub fn forbid_processes_of(_: &Child) -> io::Result<()> {
    Ok(())
}

/// Changes whenever the file is replaced or written.
pub fn stamp(path: &Path) -> io::Result<String> {
    let meta = fs_err::metadata(path)?;
    Ok(format!("{}:{}:{}.{}", meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()))
}

/// When the file was last written, renamed or linked.
pub(super) fn change_time(meta: &std::fs::Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(meta.ctime().unsigned_abs(), meta.ctime_nsec() as u32)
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
pub fn file_identity(_: &Path, meta: &std::fs::Metadata) -> (u64, u64) {
    (meta.dev(), meta.ino())
}

pub fn is_pipe(meta: &std::fs::Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&meta.file_type())
}

pub fn has_other_names(_: &Path, meta: &std::fs::Metadata) -> bool {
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

/// A file that one process writes while another reads. It takes no room.
pub fn make_log(path: &Path) -> io::Result<()> {
    let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the name ends in a null, and outlives the call.
    if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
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
pub fn os_string(bytes: &[u8]) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec())
}

/// The code that a shell would report.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}
