//! Work folders, in which the objects of a build are kept and brought up to date file by file.

use super::Store;
use super::key::Key;
use crate::base::{Result, host, tree};
use std::path::{Path, PathBuf};

impl Store {
    /// Where the objects of one build are kept, to be brought up to date file by file.
    pub fn work_folder(&self, key: &Key) -> PathBuf {
        self.root.join("work").join(key.to_string())
    }

    /// Replaces a work folder by a new one with the same files, which processes that still run in the old cannot reach.
    pub fn renew(&self, folder: &Path) -> Result<()> {
        let scratch = self.scratch()?;
        let renewed = scratch.path().join("renewed");
        // Those processes may remove files meanwhile, and whatever is lost here is made again.
        let _ = tree::link_all_with_links(folder, &renewed);
        fs_err::create_dir_all(&renewed)?;
        self.discard(folder)?;
        Ok(fs_err::rename(renewed, folder)?)
    }

    /// Makes a work folder, and keeps others out of it.
    pub fn lock_work(&self, folder: &Path, title: &str) -> Result<std::fs::File> {
        self.enter_work(folder, self.lock(&tree::name(folder), title)?)
    }

    /// Keeps `cache gc` from a work folder that several processes use at once.
    pub fn share_work(&self, folder: &Path) {
        self.claims.add(&self.root, folder);
        self.note_use_of_work(folder);
    }

    /// `cache gc` takes the time of a work folder's lock for that of its last use.
    pub fn note_use_of_work(&self, folder: &Path) {
        host::touch(&self.root.join("locks").join(tree::name(folder)));
    }

    /// As `lock_work`. `None` if another holds the folder.
    pub fn try_lock_work(&self, folder: &Path) -> Result<Option<std::fs::File>> {
        self.try_lock(&tree::name(folder))?.map(|lock| self.enter_work(folder, lock)).transpose()
    }

    fn enter_work(&self, folder: &Path, lock: std::fs::File) -> Result<std::fs::File> {
        self.note_use_of_work(folder);
        fs_err::create_dir_all(folder)?;
        Ok(lock)
    }
}
