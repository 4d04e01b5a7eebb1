//! What Linux does in its own way.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::process::Signal;

/// The options with which QEMU's seccomp filter refuses every new process. A later `-sandbox` can only add to them.
pub const QEMU_SANDBOX: &[&str] = &["-sandbox", "on,spawn=deny"];

/// `QEMU_SANDBOX` sees to it.
pub fn forbid_processes(_: &mut Command) {}

pub fn triple() -> String {
    format!("{}-linux-gnu", std::env::consts::ARCH)
}

pub(super) fn signal_with_parent(command: &mut Command, signal: Signal) {
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(move || Ok(rustix::process::set_parent_process_death_signal(Some(signal))?)) };
}

pub(super) fn processes_and_parents() -> Vec<(u32, u32)> {
    let id_and_parent = |item: std::fs::DirEntry| {
        // A process's name need not be UTF-8.
        let stat = std::fs::read(item.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse::<u32>().ok()?;
        Some((item.file_name().to_str()?.parse::<u32>().ok()?, parent))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(id_and_parent).collect()
}

/// Looks at many files of one folder, without walking the folder's own path for each.
pub struct Folder(OwnedFd);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?))
    }

    /// The time is that of the last write, in whole seconds, which archives and container images keep.
    pub fn size_and_time(&self, file: &str) -> io::Result<(i64, i64)> {
        let found = rustix::fs::statat(&self.0, file, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok((found.st_size, found.st_mtime))
    }

    /// The facts of `host::stamp`, as bytes.
    pub fn stamp(&self, file: &str) -> io::Result<[u8; 32]> {
        let rustix::fs::Stat { st_ino, st_size, st_ctime, st_ctime_nsec, .. } =
            rustix::fs::statat(&self.0, file, AtFlags::empty())?;
        let facts = [st_ino.to_le_bytes(), st_size.to_le_bytes(), st_ctime.to_le_bytes(), st_ctime_nsec.to_le_bytes()];
        Ok(facts.as_flattened().try_into().unwrap_or_default())
    }
}

/// Contents that this user's other processes can open by `path` for as long as the value lives.
pub struct FileInMemory {
    pub path: std::path::PathBuf,
    _file: std::fs::File,
}

impl FileInMemory {
    pub fn new(contents: &[u8]) -> std::io::Result<Self> {
        let mut file = std::fs::File::from(rustix::fs::memfd_create("crosskiln", rustix::fs::MemfdFlags::CLOEXEC)?);
        std::io::Write::write_all(&mut file, contents)?;
        Ok(Self { path: fs_err::canonicalize("/proc/self/fd")?.join(file.as_raw_fd().to_string()), _file: file })
    }
}
