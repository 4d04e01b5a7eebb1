//! The check of an entry at each use.
//!
//! Reading every file would be too slow. So the store remembers the sizes and times that the files had when they were
//! last known to be right, and reads them again only if one of those has changed.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::contents::{CONTENTS, Contents, Damage, STAMPS};
use super::{Inputs, RECORD, Record, Store, digest};
use crate::base::host::Folder;
use crate::base::{Error, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct Stamps {
    /// The file names, with a null after each. One string is quicker to read than thousands.
    files: String,
    digest: String,
}

impl Stamps {
    pub(super) fn of(entry: &Path, contents: &Contents) -> Self {
        let files: String = contents.files().chain([CONTENTS]).flat_map(|file| [file, "\0"]).collect();
        Self { digest: stamps_digest(entry, &files).unwrap_or_default(), files }
    }
}

fn stamps_digest(entry: &Path, files: &str) -> Option<String> {
    let folder = Folder::open(entry).ok()?;
    // The record's time is that of the entry's last use.
    let mut stamps = Vec::from(folder.size_and_time(RECORD).ok()?.0.to_le_bytes());
    for file in files.split_terminator('\0') {
        let (size, time) = folder.size_and_time(file).ok()?;
        stamps.extend([size.to_le_bytes(), time.to_le_bytes()].as_flattened());
    }
    Some(digest(stamps))
}

fn question(entry: &Path) -> Inputs {
    Inputs::default().with("stamps of", entry.file_name().unwrap_or_default().display())
}

pub(super) fn check_record(entry: &Path) -> Result<()> {
    match Record::read(entry) {
        Some(record) if entry.ends_with(record.key().to_string()) => Ok(()),
        Some(_) => Err(Error::failed("its record has changed")),
        None => Err(Error::failed("its record is missing")),
    }
}

impl Store {
    /// What is wrong with the entry, if a file of it has been removed or changed.
    pub(super) fn damage_of(&self, entry: &Path) -> Option<String> {
        let is_untouched = |known: Stamps| stamps_digest(entry, &known.files) == Some(known.digest);
        let as_published = || serde_json::from_slice(&std::fs::read(entry.join(STAMPS)).ok()?).ok();
        if self.recall(&question(entry)).or_else(as_published).is_some_and(is_untouched) {
            return None;
        }
        self.read_and_check(entry).err().map(|cause| cause.summary().to_owned())
    }

    fn read_and_check(&self, entry: &Path) -> Result<()> {
        check_record(entry)?;
        let published = Contents::published(entry).map_err(|_| Error::failed("its list of files is unreadable"))?;
        // Before the reading, so that a change during it is noticed next time.
        let stamps = Stamps::of(entry, &published);
        let now = Contents::of(entry, &mut Default::default())?;
        // A file manager's or an editor's leftovers are not worth a build.
        match published.damage(&now).into_iter().find(|(_, damage)| *damage != Damage::Added) {
            Some((name, damage)) => Err(Error::failed(damage.of(name))),
            None => self.remember_as_sound(entry, &stamps),
        }
    }

    pub(super) fn remember_as_sound(&self, entry: &Path, stamps: &Stamps) -> Result<()> {
        self.remember(&question(entry), stamps)
    }
}
