//! `cache verify`: reads every entry, and drops the damaged ones.

use std::collections::HashSet;
use std::path::Path;

use super::contents::{Contents, Damage, Digests};
use super::{Bucket, Record, Store};
use crate::base::{Error, Progress, Result, host, tree};

#[derive(Default)]
pub struct Audit {
    pub sound: usize,
    /// Each dropped entry's title, and what was wrong with it.
    pub dropped: Vec<(String, String)>,
}

impl Store {
    pub fn audit(&self) -> Result<Audit> {
        let entries = Vec::from_iter(Bucket::ALL.iter().flat_map(|bucket| self.children(bucket.name())));
        let progress = Progress::start("verifying", entries.len());
        let (mut digests, mut changed) = (Digests::new(), HashSet::new());
        let mut verdicts = Vec::new();
        for entry in entries {
            self.claims.add(&self.root, &entry);
            progress.advance(1);
            if entry.exists() {
                verdicts.push((check(&entry, &mut digests, &mut changed), entry));
            }
        }
        let mut audit = Audit::default();
        for (verdict, entry) in verdicts {
            match verdict.and_then(|()| check_shared_files(&entry, &changed)) {
                Ok(()) => audit.sound += 1,
                Err(cause) => {
                    let title = Record::read(&entry).map_or(format!("`{}`", entry.display()), |record| record.title());
                    self.discard(&entry)?;
                    audit.dropped.push((title, cause.summary().to_owned()));
                }
            }
        }
        Ok(audit)
    }
}

fn identity(file: &Path) -> Option<(u64, u64)> {
    file.symlink_metadata().ok().map(|meta| host::file_identity(file, &meta))
}

fn check(entry: &Path, digests: &mut Digests, changed: &mut HashSet<(u64, u64)>) -> Result<()> {
    super::damage::check_record(entry)?;
    let (published, now) = (Contents::published(entry)?, Contents::of(entry, digests)?);
    let damage = published.damage(&now);
    let edited = damage.iter().filter(|(_, damage)| *damage == Damage::Changed);
    changed.extend(edited.filter_map(|(name, _)| identity(&entry.join(name))));
    damage.first().map_or(Ok(()), |(name, damage)| Err(Error::failed(damage.of(name))))
}

/// Finds hard links to damaged files. An entry made after the damage lists the damaged contents, and so looks sound.
fn check_shared_files(entry: &Path, changed: &HashSet<(u64, u64)>) -> Result<()> {
    let files = if changed.is_empty() { Vec::new() } else { tree::files_and_links(entry)? };
    let shared = files.iter().find(|file| identity(&entry.join(file)).is_some_and(|file| changed.contains(&file)));
    shared.map_or(Ok(()), |file| Err(Error::failed(Damage::Changed.of(&file.to_string_lossy()))))
}
