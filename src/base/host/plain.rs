//! Two things that Linux has a quicker way for, done with ordinary files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use tempfile::NamedTempFile;

/// Looks at many files of one folder.
pub struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs_err::metadata(path).map(|_| Self(path.to_owned()))
    }

    /// The time is that of the last write, in whole seconds, which archives keep.
    pub fn size_and_time(&self, file: &str) -> io::Result<(i64, i64)> {
        let meta = std::fs::symlink_metadata(self.0.join(file))?;
        Ok((meta.len() as i64, meta.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64))
    }

    /// A digest of `host::stamp`.
    pub fn stamp(&self, file: &str) -> io::Result<[u8; 32]> {
        Ok(blake3::hash(super::stamp(&self.0.join(file))?.as_bytes()).into())
    }
}

/// Contents that this user's other processes can open by `path` for as long as the value lives.
pub struct FileInMemory {
    pub path: PathBuf,
    _file: NamedTempFile,
}

impl FileInMemory {
    pub fn new(contents: &[u8]) -> io::Result<Self> {
        let mut file = NamedTempFile::new()?;
        file.write_all(contents)?;
        Ok(Self { path: file.path().to_owned(), _file: file })
    }
}
