//! Which archive of a pinned release went into an entry. The key holds only the release, and the SBOM needs the archive.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Engine;
use crate::error::Result;
use crate::recipe::Task;
use crate::source::View;
use crate::store::{Store, tree};

pub(super) const ARCHIVES: &str = "archives.json";

/// For each source whose pin has two archives, the checksums of those that were read. `None` is one that is not known.
pub type Archives = BTreeMap<String, BTreeSet<Option<String>>>;

/// Of the task and all that it depends on.
pub fn archives_of<'t>(store: &Store, tasks: impl IntoIterator<Item = &'t Task>) -> Archives {
    let mut all = Archives::new();
    for (name, sums) in
        tasks.into_iter().flat_map(|task| recorded(store, task).unwrap_or_else(|| inferred(store, task)))
    {
        all.entry(name).or_default().extend(sums);
    }
    all
}

fn recorded(store: &Store, task: &Task) -> Option<Archives> {
    serde_json::from_slice(&std::fs::read(store.find(task.bucket(), &task.key)?.join(ARCHIVES)).ok()?).ok()
}

/// Earlier releases kept no record. But what left its log here was built from an archive that was unpacked here.
fn inferred(store: &Store, task: &Task) -> Archives {
    let is_built_here = store.log_path(&task.record).is_ok_and(|log| log.exists());
    let own = |view: &View| view.only_unpacked_archive(store).filter(|_| is_built_here).map(str::to_owned);
    with_dependencies(store, task, view_of(task).map(|view| (view, own(view))))
}

fn view_of(task: &Task) -> Option<&View> {
    task.source.as_ref().map(|source| &source.view).filter(|view| view.pin_with_two_archives().is_some())
}

fn with_dependencies(store: &Store, task: &Task, own: Option<(&View, Option<String>)>) -> Archives {
    let mut archives = archives_of(store, task.dependencies.iter().map(|(_, dependency)| &**dependency));
    if let Some((view, sha256)) = own {
        archives.entry(view.source.name.clone()).or_default().insert(sha256);
    }
    archives
}

impl Engine<'_> {
    pub(super) fn record_archives(&self, task: &Task, entry: &Path) -> Result<()> {
        let own = view_of(task).map(|view| self.source(view).map(|files| (view, files.sha256))).transpose()?;
        Ok(tree::write(&entry.join(ARCHIVES), serde_json::to_vec(&with_dependencies(self.store, task, own))?)?)
    }
}
