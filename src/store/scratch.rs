//! Scratch directories. Each is locked while in use, so that one left by a dead process can be told from a live one.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use crate::base::Result;
use crate::base::host::locks;

const PREFIX: &str = "crosskiln-work-";
/// A directory is locked just after it is made, so a young one may not be locked yet.
const GRACE: Duration = Duration::from_secs(60);

pub struct Scratch {
    dir: TempDir,
    _lock: File,
}

impl Scratch {
    pub(super) fn new_in(parent: &Path) -> Result<Self> {
        sweep(parent);
        let dir = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        Ok(Self { _lock: locks::hold_folder(dir.path())?, dir })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }
}

/// A name under which a later sweep removes the folder, should this process die first.
pub(super) fn leftover_name(parent: &Path, folder: &Path) -> PathBuf {
    parent.join(format!("{PREFIX}{}-{}", std::process::id(), folder.file_name().unwrap_or_default().display()))
}

pub(super) fn sweep(parent: &Path) {
    for item in std::fs::read_dir(parent).into_iter().flatten().flatten() {
        let age = || item.metadata().ok()?.modified().ok()?.elapsed().ok();
        if item.file_name().to_string_lossy().starts_with(PREFIX)
            && age().is_some_and(|age| age > GRACE)
            && locks::is_folder_free(&item.path())
        {
            // Another user's leftovers are not ours to remove.
            let _ = std::fs::remove_dir_all(item.path());
        }
    }
}
