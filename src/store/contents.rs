//! What an entry held when it was published, by which damage is found.
//!
//! Reading every file would be too slow for each use. But removing a file changes its folder's time, so publishing gives
//! all folders one fixed time, and a use looks at the files only if some folder has another.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{RECORD, file_digest, tree};
use crate::error::Result;
use crate::host;

const CONTENTS: &str = "contents.json";
const FOLDERS: &str = "folders.json";

/// Of files that have been read, by their identity.
pub type Digests = HashMap<(u64, u64), String>;

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Item {
    Folder,
    File(String),
    Program(String),
    Link(String),
}

#[derive(Serialize, Deserialize)]
pub struct Contents(BTreeMap<String, Item>);

fn untouched() -> SystemTime {
    // Not zero, which some file systems take for no time at all.
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)
}

impl Contents {
    /// What the entry holds now.
    pub fn of(entry: &Path, digests: &mut Digests) -> Result<Self> {
        let mut items = BTreeMap::new();
        for found in WalkDir::new(entry).min_depth(1) {
            let found = found?;
            let name = found.path().strip_prefix(entry).expect("the walk stays below its root").to_string_lossy();
            let item = if [RECORD, CONTENTS, FOLDERS].contains(&&*name) {
                continue;
            } else if found.path_is_symlink() {
                Item::Link(fs_err::read_link(found.path())?.to_string_lossy().into_owned())
            } else if found.file_type().is_dir() {
                Item::Folder
            } else {
                let meta = fs_err::metadata(found.path())?;
                let identity = host::file_identity(&meta);
                let digest = digests.get(&identity).cloned().map_or_else(|| file_digest(found.path()), Ok)?;
                digests.insert(identity, digest.clone());
                if host::is_executable(&meta) { Item::Program(digest) } else { Item::File(digest) }
            };
            items.insert(name.into_owned(), item);
        }
        Ok(Self(items))
    }

    pub fn published(entry: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&fs_err::read(entry.join(CONTENTS))?)?)
    }

    /// Entries of the first release have no list.
    pub fn is_listed(entry: &Path) -> bool {
        [CONTENTS, FOLDERS].iter().any(|name| entry.join(name).exists())
    }

    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, item)| **item == Item::Folder).map(|(name, _)| name.as_str())
    }

    /// Comes last, since any later write would change a folder's time.
    pub fn write(&self, entry: &Path) -> Result<()> {
        tree::write(&entry.join(CONTENTS), serde_json::to_vec(self)?)?;
        tree::write(&entry.join(FOLDERS), serde_json::to_vec(&Vec::from_iter(self.folders()))?)?;
        self.stamp_folders(entry);
        Ok(())
    }

    fn stamp_folders(&self, entry: &Path) {
        for folder in self.folders().chain([""]) {
            // Where that is not allowed, each use takes the slower check.
            let _ = std::fs::File::open(entry.join(folder)).and_then(|folder| folder.set_modified(untouched()));
        }
    }

    /// Each path that is not as it should be, and what has become of it.
    pub fn damage<'a>(&'a self, now: &'a Self) -> Vec<(&'a str, Damage)> {
        let altered = self.0.iter().filter_map(|(name, item)| match now.0.get(name) {
            None => Some((name.as_str(), Damage::Missing)),
            Some(found) => (found != item).then_some((name.as_str(), Damage::Changed)),
        });
        let added = now.0.keys().filter(|name| !self.0.contains_key(*name));
        altered.chain(added.map(|name| (name.as_str(), Damage::Added))).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Damage {
    Missing,
    Changed,
    Added,
}

impl Damage {
    pub fn of(self, name: &str) -> String {
        match self {
            Self::Missing => format!("`{name}` is missing"),
            Self::Changed => format!("`{name}` has changed"),
            Self::Added => format!("`{name}` does not belong in it"),
        }
    }
}

/// What is wrong with the entry, if a file in it has been removed or replaced.
pub fn quick_check(entry: &Path) -> Option<String> {
    let folders: Option<Vec<PathBuf>> =
        std::fs::read(entry.join(FOLDERS)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let is_untouched =
        |folder: &Path| entry.join(folder).metadata().and_then(|meta| meta.modified()).is_ok_and(|t| t == untouched());
    if folders.is_some_and(|folders| folders.iter().all(|folder| is_untouched(folder)) && is_untouched(Path::new("")))
        || !Contents::is_listed(entry)
    {
        return None;
    }
    let check = || -> Result<Option<String>> {
        let (published, now) = (Contents::published(entry)?, Contents::of(entry, &mut Digests::new())?);
        // A file manager's or an editor's leftovers are not worth a build.
        let damage = published.damage(&now).into_iter().find(|(_, damage)| *damage != Damage::Added);
        if damage.is_none() {
            published.stamp_folders(entry);
        }
        Ok(damage.map(|(name, damage)| damage.of(name)))
    };
    check().unwrap_or_else(|error| Some(error.summary().to_owned()))
}
