//! `cache gc`: removes what was used longest ago, and nothing that is in use.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::usage::files_below;
use super::{Bucket, INSTALLATIONS, PREFIX_LINK, RECORD, Record, Store, claims, scratch};
use crate::base::{Result, tree};

pub struct Bounds {
    pub bytes: Option<u64>,
    pub age: Option<Duration>,
    /// Only say what would go.
    pub is_dry_run: bool,
}

#[derive(Default)]
pub struct Collected {
    /// The titles of the removed entries and build folders.
    pub removed: Vec<String>,
    pub in_use: usize,
    pub freed: u64,
    pub left: u64,
}

enum Kind {
    Entry(Option<Record>),
    Work,
    /// A log, an answer or the like.
    Note,
}

struct Thing {
    path: PathBuf,
    kind: Kind,
    used: SystemTime,
    files: Vec<(u64, u64)>,
}

fn modified(path: &Path) -> SystemTime {
    path.metadata().and_then(|meta| meta.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
}

impl Store {
    pub fn collect(&self, bounds: &Bounds) -> Result<Collected> {
        if !bounds.is_dry_run {
            scratch::sweep(&self.root.join("tmp"));
            let is_gone = |lists: &PathBuf| matches!(lists.join(PREFIX_LINK).try_exists(), Ok(false));
            self.children(INSTALLATIONS).into_iter().filter(is_gone).try_for_each(|lists| self.discard(&lists))?;
        }
        let mut things = self.things();
        // Each file's size, and its number of names: it takes space until the last is gone.
        let mut files: HashMap<(u64, u64), (u64, usize)> = HashMap::new();
        for thing in &mut things {
            for (identity, size) in files_below(&thing.path) {
                thing.files.push(identity);
                files.entry(identity).or_insert((size, 0)).1 += 1;
            }
        }
        let mut outcome = Collected { left: files.values().map(|(size, _)| size).sum(), ..Collected::default() };
        for thing in things {
            let is_old = bounds.age.is_some_and(|most| thing.used.elapsed().unwrap_or_default() >= most);
            if !is_old && bounds.bytes.is_none_or(|most| outcome.left <= most) {
                break;
            }
            if !self.remove_unless_used(&thing, bounds.is_dry_run)? {
                outcome.in_use += 1;
                continue;
            }
            for file in &thing.files {
                let Some((size, names)) = files.get_mut(file) else { continue };
                *names -= 1;
                if *names == 0 {
                    (outcome.freed, outcome.left) = (outcome.freed + *size, outcome.left - *size);
                }
            }
            outcome.removed.extend(match thing.kind {
                Kind::Entry(record) => Some(record.map_or_else(|| tree::name(&thing.path), |record| record.title())),
                Kind::Work => Some(format!("the build folder {}", tree::name(&thing.path))),
                Kind::Note => None,
            });
        }
        Ok(outcome)
    }

    /// The longest unused first.
    fn things(&self) -> Vec<Thing> {
        let thing = |used, kind, path| Thing { path, kind, used, files: Vec::new() };
        let mut things = Vec::new();
        for path in Bucket::ALL.iter().rev().flat_map(|bucket| self.children(bucket.name())) {
            things.push(thing(modified(&path.join(RECORD)), Kind::Entry(Record::read(&path)), path));
        }
        share_use_with_dependencies(&mut things);
        for path in self.children("work") {
            things.push(thing(modified(&self.root.join("locks").join(tree::name(&path))), Kind::Work, path));
        }
        let notes = super::NOTES.into_iter().flat_map(|folder| self.children(folder));
        things.extend(notes.map(|path| thing(modified(&path), Kind::Note, path)));
        things.sort_by_key(|thing| thing.used);
        things
    }

    fn remove_unless_used(&self, thing: &Thing, is_dry_run: bool) -> Result<bool> {
        let (name, exclude_users) = (tree::name(&thing.path), || claims::exclude_users(&self.root, &thing.path));
        let guard = match (&thing.kind, name.strip_suffix(".log").and_then(|stem| stem.rsplit('-').next())) {
            (Kind::Entry(_), _) => exclude_users()?.map(|claim| vec![claim]),
            (Kind::Work, _) => self.try_lock(&name)?.zip(exclude_users()?).map(|(lock, claim)| vec![lock, claim]),
            (Kind::Note, Some(key)) => self.try_lock(key)?.map(|lock| vec![lock]),
            (Kind::Note, None) => Some(Vec::new()),
        };
        if guard.is_some() && !is_dry_run {
            self.discard(&thing.path)?;
        }
        Ok(guard.is_some())
    }
}

/// A warm `cc` touches only its sysroot, though the components behind it are what is costly to lose.
fn share_use_with_dependencies(entries: &mut [Thing]) {
    let mut needs: HashMap<String, Vec<String>> = HashMap::new();
    for entry in &*entries {
        if let Kind::Entry(Some(record)) = &entry.kind {
            needs.insert(tree::name(&entry.path), record.inputs.needs().map(str::to_owned).collect());
        }
    }
    // The latest use is visited first, so the first time that reaches an entry is the one that it keeps.
    let mut to_visit = Vec::from_iter(entries.iter().map(|entry| (entry.used, tree::name(&entry.path))));
    to_visit.sort();
    let mut last_use: HashMap<String, SystemTime> = HashMap::new();
    while let Some((used, key)) = to_visit.pop() {
        to_visit.extend(needs.remove(&key).into_iter().flatten().map(|needed| (used, needed)));
        last_use.entry(key).or_insert(used);
    }
    for entry in entries {
        entry.used = last_use.get(&tree::name(&entry.path)).copied().unwrap_or(entry.used);
    }
}
