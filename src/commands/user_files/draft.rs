//! A file that gets its name only when it is whole, so that a killed run leaves the old one or the new.

use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::base::host;

pub struct Draft(NamedTempFile);

impl Draft {
    /// `folder` must be on the file system of the finished file.
    pub fn new_in(folder: &Path) -> io::Result<Self> {
        // A temporary file would be private, and this one gets the mode that the umask gives.
        let create = |path: &Path| std::fs::File::create_new(path);
        let draft = tempfile::Builder::new().prefix(".crosskiln-").make_in(folder, create);
        let with_folder =
            |error: io::Error| io::Error::new(error.kind(), format!("cannot write in `{}`: {error}", folder.display()));
        draft.map(Self).map_err(with_folder)
    }

    pub fn file(&mut self) -> &mut std::fs::File {
        self.0.as_file_mut()
    }

    pub fn make_program(&self) -> io::Result<()> {
        host::set_mode(self.0.path(), 0o755)
    }

    pub fn finish(self, path: &Path) -> io::Result<()> {
        fs_err::rename(self.0.path(), path)
    }

    /// For a file that is mostly the user's. It keeps its mode and owner, and a crash cannot empty it.
    pub fn finish_in_place_of(self, path: &Path) -> io::Result<()> {
        if let Ok(original) = std::fs::metadata(path) {
            host::copy_access(&original, self.0.path())?;
        }
        self.0.as_file().sync_all()?;
        self.finish(path)
    }
}
