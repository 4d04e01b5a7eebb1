//! Keeps `cache gc` from removing an entry that a process uses.
//!
//! Each entry stands for one byte of one file, which its users lock together and `gc` locks alone. So a build holds a
//! single descriptor, however many entries it uses.

use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;

use crate::base::Result;
use crate::base::host::locks;

const FILE: &str = "in-use";

#[derive(Default)]
pub struct Claims(OnceLock<Option<File>>);

fn byte_of(entry: &Path) -> u32 {
    let digest = blake3::hash(entry.file_name().unwrap_or_default().as_encoded_bytes());
    let [a, b, c, ..] = *digest.as_bytes();
    u32::from_le_bytes([a, b, c, 0])
}

fn open_to_write(root: &Path) -> std::io::Result<File> {
    fs_err::create_dir_all(root)?;
    Ok(fs_err::OpenOptions::new().read(true).append(true).create(true).open(root.join(FILE))?.into_file())
}

impl Claims {
    /// Claims the entry until the process ends. A store that cannot be locked still serves what it holds.
    pub fn add(&self, root: &Path, entry: &Path) {
        if let Some(file) = self.0.get_or_init(|| File::open(root.join(FILE)).or_else(|_| open_to_write(root)).ok()) {
            let _ = locks::share_byte(file, byte_of(entry));
        }
    }

    pub fn keep_through_exec(&self) {
        self.0.get().into_iter().flatten().for_each(locks::keep_through_exec);
    }
}

/// While the result lasts, no process starts to use the entry. None if one does already.
pub fn exclude_users(root: &Path, entry: &Path) -> Result<Option<File>> {
    let file = open_to_write(root)?;
    Ok(locks::try_take_byte(&file, byte_of(entry))?.then_some(file))
}
