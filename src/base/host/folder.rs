//! Looks at many files of one folder, without walking the folder's own path for each.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags};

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
    pub fn stamp(&self, file: &str) -> io::Result<[[u8; 8]; 4]> {
        let rustix::fs::Stat { st_ino, st_size, st_ctime, st_ctime_nsec, .. } =
            rustix::fs::statat(&self.0, file, AtFlags::empty())?;
        Ok([st_ino.to_le_bytes(), st_size.to_le_bytes(), st_ctime.to_le_bytes(), st_ctime_nsec.to_le_bytes()])
    }
}
