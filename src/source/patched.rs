//! What the user's patches make of a view of a source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::patch::{self, Edit};
use super::{LIBCLC, Location, OPENMP, Project, Source, TOOLS, View, local};
use crate::base::{Result, host, tree};
use crate::store::{self, Bucket, Inputs, Record, Store};

/// An empty list of folders stands for the whole source.
fn is_within(folders: &[&str], path: &Path) -> bool {
    folders.is_empty() || folders.iter().any(|folder| path.starts_with(folder))
}

fn covers(folders: &[&str], edit: &Edit) -> bool {
    edit.paths().all(|path| is_within(folders, path))
}

impl Project {
    /// The folders that are unpacked together with the edit's files. `None` if no build reads those.
    pub fn folders_around(self, edit: &Edit, builds_tools: bool) -> Option<&'static [&'static str]> {
        let others = [(LIBCLC, true), (OPENMP, true), (TOOLS, builds_tools)].into_iter();
        let others = others.filter(|(_, is_built)| *is_built && self == Self::Llvm).map(|(folders, _)| folders);
        [self.folders()].into_iter().chain(others).find(|folders| covers(folders, edit))
    }

    /// The folders that its libraries are built from, or none for all.
    pub fn built_folders(self) -> Vec<&'static str> {
        let apart = LIBCLC.iter().chain(&["openmp"]).filter(|_| self == Self::Llvm);
        self.folders().iter().chain(apart).copied().collect()
    }
}

impl Source {
    /// This source once for each set of folders that its patches change.
    pub fn patched_parts(&self) -> Vec<Arc<Self>> {
        let mut parts = Vec::from_iter(self.edits.iter().filter_map(|edit| self.project.folders_around(edit, true)));
        parts.sort();
        parts.dedup();
        parts.into_iter().map(|folders| self.part(folders)).collect()
    }

    /// The edits that touch the unpacked folders.
    fn unpacked_edits(&self) -> impl Iterator<Item = &Edit> {
        self.edits.iter().filter(|edit| edit.paths().any(|path| is_within(self.unpacked.1, path)))
    }
}

impl View {
    /// For each patched file of the view, a digest of all that went into it, through renames and copies too.
    fn histories(&self) -> BTreeMap<&Path, String> {
        let mut histories: BTreeMap<&Path, String> = BTreeMap::new();
        for edit in &self.source.edits {
            let earlier = edit.paths().map(|path| (histories.get(path), self.digest_outside(path)));
            let history = store::digest_of(&(Vec::from_iter(earlier), edit.digest()));
            histories.extend(edit.paths().map(|path| (path, history.clone())));
        }
        histories.retain(|path, _| is_within(self.folders, path));
        histories
    }

    /// The digest of a local file that a patch moves or copies into the view. `identity` does not cover such a file.
    fn digest_outside(&self, path: &Path) -> Option<String> {
        let Location::Folder(root) = &self.source.location else { return None };
        let is_carried = !is_within(self.folders, path) && self.source.edits.iter().any(|e| e.origin() == Some(path));
        is_carried.then(|| store::file_digest(&root.join(path)).ok()).flatten()
    }

    pub fn is_unpatched_pin(&self) -> bool {
        matches!(self.source.location, Location::Pin { .. }) && self.histories().is_empty()
    }

    /// Whether the user may change its files: it is a local folder, or has patches.
    pub fn is_editable(&self) -> bool {
        !self.listing.is_empty() || !self.histories().is_empty()
    }

    /// A digest of the patched files, whatever those in `unread` hold.
    pub fn digest_without(&self, unread: &BTreeSet<String>) -> String {
        let patched = self.histories().into_iter().map(|(file, history)| (file.display().to_string(), history));
        let mut files = Vec::from_iter((*self.listing).clone().into_iter().chain(patched));
        files.retain(|(file, _)| !unread.contains(file));
        store::digest_of(&(self.listing.is_empty().then_some(&self.identity), files))
    }

    /// The user's files and folders behind the view, for a build file to watch.
    pub fn own_files(&self) -> BTreeSet<PathBuf> {
        let mut files = BTreeSet::from_iter(self.source.edits.iter().map(|edit| edit.patch.clone()));
        if let Location::Folder(root) = &self.source.location {
            files.extend(self.listing.keys().map(|file| root.join(file)));
        }
        // A new file changes only its folder.
        files.iter().flat_map(|file| file.ancestors().take(2)).map(Path::to_owned).collect()
    }

    pub fn add_to(&self, inputs: Inputs) -> Inputs {
        let add =
            |inputs: Inputs, (file, history): (&Path, _)| inputs.with(format!("patch of {}", file.display()), history);
        self.histories().into_iter().fold(inputs.with("source", &self.identity), add)
    }

    /// `root` holds the unpatched files. The edits outside the view are tried too, so that none fails unseen.
    pub(super) fn changes(&self, root: &Path) -> Result<patch::Changes> {
        let mut changes = patch::Changes::new();
        for edit in self.source.unpacked_edits() {
            match &self.source.location {
                // A local folder's snapshot holds only the view, so other edits read the folder itself.
                Location::Folder(own) if !covers(self.folders, edit) => edit.apply(own, &mut changes)?,
                _ => edit.apply(root, &mut changes)?,
            }
        }
        changes.retain(|path, _| is_within(self.folders, path));
        Ok(changes)
    }

    /// The edits outside the view are no part of its key, so work that is built already would never try them.
    pub fn try_patches_beside(&self, store: &Store) -> Result<()> {
        let are_all_inside = self.source.unpacked_edits().all(|edit| covers(self.folders, edit));
        if are_all_inside { Ok(()) } else { self.try_patches(store).map(drop) }
    }

    /// Checks that the patches apply. Returns false, without a download, if the source is not in the store.
    pub fn try_patches(&self, store: &Store) -> Result<bool> {
        let edits = Vec::from_iter(self.source.unpacked_edits());
        if edits.is_empty() {
            return Ok(true);
        }
        if self.needs_fetching(store) {
            return Ok(false);
        }
        let stamps = |root: &Path| {
            Vec::from_iter(edits.iter().flat_map(|edit| edit.paths()).map(|path| host::stamp(&root.join(path)).ok()))
        };
        let own_files = if let Location::Folder(root) = &self.source.location { stamps(root) } else { Vec::new() };
        let digests = Vec::from_iter(edits.iter().map(|edit| edit.digest()));
        let question = Inputs::default()
            .with("patches apply", store::digest_of(&(digests, own_files)))
            .with("source", format!("{} {}", self.source.name, self.identity));
        store.memo(&question, || self.open(store, true).map(|_| true))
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
        let folders = Inputs::default().with("folders", [self.source.unpacked.1, self.folders].concat().join(" "));
        let record = Record {
            name: format!("patched {}", self.source.project),
            purpose: String::new(),
            inputs: self.add_to(folders.with("project", self.source.project)),
        };
        let entry = store.obtain(Bucket::Sources, &record, |entry| {
            let root = entry.join("tree");
            for file in local::files(store, &opened.root, &[])? {
                tree::create_parent(&root.join(&file))?;
                fs_err::copy(opened.root.join(&file), root.join(&file))?;
            }
            for (path, contents) in &opened.changes {
                patch::write(&opened.root.join(path), &root.join(path), contents.as_deref())?;
            }
            tree::seal(&root)
        })?;
        Ok(entry.join("tree"))
    }
}
