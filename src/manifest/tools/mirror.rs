//! A source as a lasting build sees it. Ninja goes by files' times, so only those whose contents change are touched.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::{Result, host, tree};
use crate::source::{Location, View, patch};
use crate::store::Store;

/// The user's own folder, if it can be used where it lies.
pub fn own_folder(view: &View) -> Option<&Path> {
    match (&view.source.location, &view.source.edits[..]) {
        (Location::Folder(root), []) => Some(root),
        _ => None,
    }
}

/// Equal for all views that one mirror can become.
pub fn identity(view: &View) -> String {
    own_folder(view).map_or(view.identity.clone(), |root| root.display().to_string())
}

pub fn update(store: &Store, view: &View, mirror: &Path, offline: bool) -> Result<()> {
    if let Some(root) = own_folder(view) {
        tree::create_parent(mirror)?;
        tree::remove_if_present(mirror)?;
        return Ok(host::symlink(root, mirror)?);
    }
    let source = view.open(store, offline)?;
    // The list names each file that was ever patched, and exists only once the mirror is whole.
    let list = PathBuf::from(format!("{}.patched", mirror.display()));
    let mut patched: BTreeSet<PathBuf> = match std::fs::read(&list) {
        Ok(bytes) => serde_json::from_slice(&bytes)?,
        Err(_) => tree::link_all_with_links(&source.root, mirror).map(|()| BTreeSet::new())?,
    };
    patched.extend(source.changes.keys().cloned());
    tree::write_atomically(&list, &serde_json::to_vec(&patched)?)?;
    for path in patched {
        let pristine = source.root.join(&path);
        let wanted = source.changes.get(&path).cloned().unwrap_or_else(|| std::fs::read(&pristine).ok());
        let must_run = wanted.as_ref().is_some_and(|contents| patch::is_executable(&pristine, contents));
        let file = mirror.join(path);
        let can_run = file.metadata().is_ok_and(|meta| meta.is_file() && host::is_executable(&meta));
        if std::fs::read(&file).ok() != wanted || can_run != must_run {
            patch::write(&pristine, &file, wanted.as_deref())?;
        }
    }
    Ok(())
}
