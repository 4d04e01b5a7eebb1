//! Which archive of a pinned release went into an entry. The key holds only the release, and the SBOM needs the archive.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Engine, Task};
use crate::base::{Result, tree};
use crate::source::View;
use crate::store::Store;

pub(super) const ARCHIVES: &str = "archives.json";

/// For each source whose pin has two archives, the checksums of those that were read. `None` is one that is not known.
pub type Archives = BTreeMap<String, BTreeSet<Option<String>>>;

/// The archives that went into the tasks and their dependencies.
pub fn archives_of<'t>(store: &Store, tasks: impl IntoIterator<Item = &'t Task>) -> Archives {
    let mut all = Archives::new();
    for (name, sums) in tasks.into_iter().flat_map(|task| recorded(store, task)) {
        all.entry(name).or_default().extend(sums);
    }
    all
}

fn read(entry: &Path) -> Option<Archives> {
    serde_json::from_slice(&std::fs::read(entry.join(ARCHIVES)).ok()?).ok()
}

/// The archives that the task's entry names. If the entry is gone, the task's own archive counts as unknown.
fn recorded(store: &Store, task: &Task) -> Archives {
    let stored = store.find(task.bucket(), &task.key).and_then(|entry| read(&entry));
    stored.unwrap_or_else(|| with_dependencies(store, task, BTreeSet::from([None])))
}

fn view_of(task: &Task) -> Option<&View> {
    task.source.as_ref().map(|source| &source.view).filter(|view| view.pin_with_two_archives().is_some())
}

fn with_dependencies(store: &Store, task: &Task, own: BTreeSet<Option<String>>) -> Archives {
    let mut archives = archives_of(store, task.dependencies.iter().map(|(_, dependency)| &**dependency));
    if let Some(view) = view_of(task) {
        archives.entry(view.source.name.clone()).or_default().extend(own);
    }
    archives
}

impl Engine<'_> {
    /// `original` is the entry that this one is a copy of.
    pub(super) fn record_archives(&self, task: &Task, entry: &Path, original: Option<&Path>) -> Result<()> {
        let own = match (view_of(task), original) {
            (Some(view), Some(original)) => read(original).and_then(|mut all| all.remove(&view.source.name)),
            (Some(view), None) => Some([self.source(view)?.sha256].into()),
            (None, _) => None,
        };
        let archives = with_dependencies(self.store, task, own.unwrap_or([None].into()));
        Ok(tree::write(&entry.join(ARCHIVES), serde_json::to_vec(&archives)?)?)
    }
}
