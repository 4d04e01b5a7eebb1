//! After an edit of a source, saves what can be saved of the work that was done before it.
//!
//! An edit gives new keys to a component and to all that depend on it. But tasks of one lineage differ only in their
//! sources, so a task's entry is a copy of an earlier one if all that it reads has the same contents.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Engine, Task, archives};
use crate::base::Result;
use crate::store::{self, Bucket, Contents, Inputs, Key};

/// The digest of an entry's files, without the note of where they came from.
fn contents_digest(contents: Contents) -> String {
    contents.digest_except(&[archives::ARCHIVES])
}

fn unread_question(task: &Task) -> Inputs {
    Inputs::default().with("sources that configuring does not read", &task.lineage)
}

impl Engine<'_> {
    /// The lineage, and the contents of all that the task reads. `unread` are sources of which only the names count.
    fn essence(&self, task: &Task, dependencies: &[(&str, PathBuf)], unread: &BTreeSet<String>) -> Result<Inputs> {
        let mut essence = Inputs::default().with("made like", &task.lineage).with("unread", store::digest_of(unread));
        for (name, entry) in dependencies {
            essence = essence.with(format!("contents of {name}"), contents_digest(Contents::published(entry)?));
        }
        let Some(view) = task.source.as_ref().map(|source| &source.view) else { return Ok(essence) };
        let tree = (!unread.is_empty()).then(|| self.source(view)).transpose()?;
        let missing = Vec::from_iter(unread.iter().filter(|file| !tree.as_ref().is_some_and(|tree| tree.has(file))));
        Ok(essence.with("source", store::digest_of(&(view.digest_without(unread), missing))))
    }

    /// An entry that this machine made, and that is what the task would make.
    pub(super) fn equal_entry(&self, task: &Task, dependencies: &[(&str, PathBuf)]) -> Result<Option<PathBuf>> {
        let unread =
            self.store.recall(&unread_question(task)).filter(|_| task.has_editable_source()).unwrap_or_default();
        let earlier = self.store.recall::<(Key, String)>(&self.essence(task, dependencies, &unread)?);
        Ok(earlier.and_then(|(key, digest)| {
            let entry = self.store.find(Bucket::Components, &key)?;
            (contents_digest(Contents::published(&entry).ok()?) == digest).then_some(entry)
        }))
    }

    /// Lets `equal_entry` find the task's entry, which has just been published under `key`.
    pub(super) fn offer_for_reuse(
        &self,
        task: &Task,
        dependencies: &[(&str, PathBuf)],
        (key, entry): (Key, &Path),
        unread: &BTreeSet<String>,
    ) -> Result<()> {
        if task.has_editable_source() {
            self.store.remember(&unread_question(task), unread)?;
        }
        let made = (key, contents_digest(Contents::published(entry)?));
        self.store.remember(&self.essence(task, dependencies, unread)?, &made)
    }
}
