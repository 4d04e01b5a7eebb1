//! What an entry held when it was published, by which damage is found.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{RECORD, file_digest};
use crate::base::{Result, host, tree};

pub(super) const CONTENTS: &str = "contents.json";
/// What `damage` remembers of a source.
pub(super) const STAMPS: &str = "stamps.json";
/// Entries of version 1 have this file too.
const FOLDERS: &str = "folders.json";

/// The digests of files that have been read, by `host::file_identity`, so that hard links are read once.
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

impl Contents {
    /// What the entry holds now.
    pub fn of(entry: &Path, digests: &mut Digests) -> Result<Self> {
        let mut items = BTreeMap::new();
        for found in WalkDir::new(entry).min_depth(1) {
            let found = found?;
            let name = tree::below(entry, found.path()).to_string_lossy();
            let item = if [RECORD, CONTENTS, STAMPS, FOLDERS].contains(&&*name) {
                continue;
            } else if found.path_is_symlink() {
                Item::Link(fs_err::read_link(found.path())?.to_string_lossy().into_owned())
            } else if found.file_type().is_dir() {
                Item::Folder
            } else {
                let meta = fs_err::metadata(found.path())?;
                let identity = host::file_identity(found.path(), &meta);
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

    /// A digest of all files except those with these names.
    pub fn digest_except(mut self, names: &[&str]) -> String {
        self.0.retain(|own, item| !names.contains(&own.as_str()) && *item != Item::Folder);
        super::digest_of(&self.0)
    }

    /// As `digest_with_mode` gives them, for the files below a folder and by their paths within it.
    pub fn digests_in(self, folder: &str) -> BTreeMap<String, String> {
        let digest = |item| match item {
            Item::File(digest) => Some(digest),
            Item::Program(digest) => Some(digest + "x"),
            Item::Folder | Item::Link(_) => None,
        };
        self.0.into_iter().filter_map(|(name, item)| Some((name.strip_prefix(folder)?.into(), digest(item)?))).collect()
    }

    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, item)| **item == Item::Folder).map(|(name, _)| name.as_str())
    }

    /// All but the folders.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, item)| **item != Item::Folder).map(|(name, _)| name.as_str())
    }

    pub fn write(&self, entry: &Path) -> Result<()> {
        Ok(tree::write(&entry.join(CONTENTS), serde_json::to_vec(self)?)?)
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
