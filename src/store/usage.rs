//! What the store's disk space is spent on.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::Path;

use serde::Serialize;
use walkdir::WalkDir;

use super::{Bucket, Store};
use crate::base::host;

#[derive(Serialize)]
pub struct Usage {
    pub kind: &'static str,
    pub name: String,
    /// The target, for an entry that has one.
    pub target: String,
    pub bytes: u64,
}

/// The identity and size of each readable plain file at or below `path`.
pub(super) fn files_below(path: &Path) -> impl Iterator<Item = ((u64, u64), u64)> + use<> {
    WalkDir::new(path).into_iter().flatten().filter_map(|item| {
        let meta = item.path().symlink_metadata().ok().filter(Metadata::is_file)?;
        Some((host::file_identity(item.path(), &meta), meta.len()))
    })
}

impl Store {
    /// A row for each entry. A file that several entries share counts for the first.
    pub fn usage(&self) -> Vec<Usage> {
        let mut seen = HashSet::new();
        let mut size = |path: &Path| -> u64 {
            files_below(path).filter(|(identity, _)| seen.insert(*identity)).map(|(_, size)| size).sum()
        };
        let mut rows = Vec::new();
        for bucket in Bucket::ALL {
            for (path, record) in self.entries(bucket) {
                rows.push(Usage { kind: bucket.name(), name: record.name, target: record.purpose, bytes: size(&path) });
            }
        }
        for name in super::NOTES.into_iter().chain(["tmp", "work"]) {
            let bytes = size(&self.root.join(name));
            if bytes > 0 {
                rows.push(Usage { kind: "other", name: name.into(), target: String::new(), bytes });
            }
        }
        rows
    }
}
