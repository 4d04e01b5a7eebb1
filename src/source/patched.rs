//! What the user's patches make of a view of a source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{LIBCLC, Location, View, local, patch};
use crate::error::Result;
use crate::store::{Bucket, Inputs, Record, Store, tree};

impl View {
    fn edits(&self) -> impl Iterator<Item = &patch::Edit> {
        let is_seen =
            |path: &Path| self.folders.is_empty() || self.folders.iter().any(|folder| path.starts_with(folder));
        self.source.edits.iter().filter(move |edit| is_seen(edit.path()))
    }

    pub fn is_unpatched_pin(&self) -> bool {
        matches!(self.source.location, Location::Pin { .. }) && self.edits().next().is_none()
    }

    /// The patch files that change nothing that is built, such as a vendor's patches to the compiler.
    pub fn unused_patches(&self) -> BTreeSet<&Path> {
        let is_built = |edit: &&patch::Edit| {
            let folders = self.source.project.folders();
            folders.is_empty() || folders.iter().chain(LIBCLC).any(|folder| edit.path().starts_with(folder))
        };
        let used: BTreeSet<&Path> =
            self.source.edits.iter().filter(is_built).map(|edit| edit.patch.as_path()).collect();
        self.source.edits.iter().map(|edit| edit.patch.as_path()).filter(|patch| !used.contains(patch)).collect()
    }

    pub fn add_to(&self, inputs: Inputs) -> Inputs {
        let mut by_file: BTreeMap<&Path, String> = BTreeMap::new();
        for edit in self.edits() {
            *by_file.entry(edit.path()).or_default() += &edit.digest();
        }
        let inputs = inputs.with("source", &self.identity);
        by_file.iter().fold(inputs, |inputs, (file, edits)| inputs.with(format!("patch of {}", file.display()), edits))
    }

    /// `root` holds the unpatched files.
    pub(super) fn changes(&self, root: &Path) -> Result<patch::Changes> {
        let mut changes = patch::Changes::new();
        self.edits().try_for_each(|edit| edit.apply(root, &mut changes))?;
        Ok(changes)
    }

    /// A folder that has the files, with the patches applied. The user's own is used where it lies, if it can be.
    pub fn folder(&self, store: &Store, offline: bool) -> Result<PathBuf> {
        if let (Location::Folder(root), []) = (&self.source.location, &self.source.edits[..]) {
            return Ok(std::path::absolute(root)?);
        }
        let opened = self.open(store, offline)?;
        if opened.changes.is_empty() {
            return Ok(opened.root);
        }
        let record = Record {
            name: format!("patched {}", self.source.project),
            purpose: String::new(),
            inputs: self.add_to(Inputs::default()),
        };
        let entry = store.obtain(Bucket::Sources, &record, |entry| {
            let root = entry.join("tree");
            local::copy(&opened.root, &[], &root)?;
            for (path, contents) in &opened.changes {
                tree::remove_if_present(&root.join(path))?;
                contents.iter().try_for_each(|contents| tree::write(&root.join(path), contents))?;
            }
            tree::seal(&root)
        })?;
        Ok(entry.join("tree"))
    }
}
