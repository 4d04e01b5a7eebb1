//! A file that gets its name only when it is whole, so that a killed run leaves the old one or the new.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::base::{host, tree};

const PREFIX: &str = ".crosskiln-";
const RANDOM_LETTERS: usize = 6;

pub struct Draft(NamedTempFile);

/// Removes the drafts that a killed run left in the folder. No other run may be writing there.
pub fn sweep(folder: &Path) {
    let is_draft =
        |file: &PathBuf| tree::name(file).strip_prefix(PREFIX).is_some_and(|rest| rest.len() == RANDOM_LETTERS);
    tree::children(folder).into_iter().filter(is_draft).for_each(|file| drop(std::fs::remove_file(file)));
}

impl Draft {
    /// `folder` must be on the file system of the finished file.
    pub fn new_in(folder: &Path) -> io::Result<Self> {
        // A temporary file would be private, and this one gets the mode that the umask gives.
        let create = |path: &Path| std::fs::File::create_new(path);
        let draft = tempfile::Builder::new().prefix(PREFIX).rand_bytes(RANDOM_LETTERS).make_in(folder, create);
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
