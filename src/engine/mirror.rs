//! A private, writable likeness of a source tree, made of links into the store.
//!
//! A folder starts as one symbolic link, and becomes a real folder of hard links only when something is to be written
//! in it: a patched file, or the objects that a batched compile leaves beside its inputs.

use std::path::{Path, PathBuf};

use super::{Source, fixes};
use crate::base::{Result, host, tree};
use crate::source::Tree;
use crate::source::patch;

/// Large folders that no library is compiled from.
const NEVER_COMPILED: [&str; 6] = ["test", "tests", "testsuite", "docs", "benchmarks", "www"];

pub struct Mirror {
    root: PathBuf,
}

impl Mirror {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn fill(&self, source: &Source, files: &Tree) -> Result<()> {
        if source.view.folders.is_empty() {
            link_children(&files.root, &self.root)?;
        }
        for folder in source.view.folders.iter().filter(|folder| files.root.join(folder).exists()) {
            tree::create_parent(&self.root.join(folder))?;
            link_child(&files.root.join(folder), &self.root.join(folder))?;
        }
        if files.changes.is_empty() && source.fixes.is_empty() {
            return Ok(());
        }
        // From behind a link, `#include "../x.h"` would find the unpatched file.
        open_all(&self.root)?;
        for (path, contents) in &files.changes {
            self.replace(path, contents.as_deref())?;
        }
        source.fixes.iter().try_for_each(|fix| fixes::apply(self, &source.view, fix))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Makes the folder that holds `file` safe to write in.
    pub fn open_folder_of(&self, file: &Path) -> Result<()> {
        let mut folder = self.root.clone();
        for part in file.parent().into_iter().flat_map(Path::components) {
            folder.push(part);
            open(&folder)?;
        }
        Ok(())
    }

    pub fn replace(&self, file: &Path, contents: Option<&[u8]>) -> Result<()> {
        self.open_folder_of(file)?;
        let path = self.root.join(file);
        let is_executable = contents.is_some_and(|contents| patch::is_executable(&path, contents));
        tree::remove_if_present(&path)?;
        if let Some(contents) = contents {
            tree::write(&path, contents)?;
            host::set_mode(&path, if is_executable { 0o755 } else { 0o644 })?;
        }
        Ok(())
    }
}

fn open(folder: &Path) -> Result<()> {
    if folder.is_symlink() && folder.is_dir() {
        let original = fs_err::canonicalize(folder)?;
        fs_err::remove_file(folder)?;
        fs_err::create_dir(folder)?;
        link_children(&original, folder)?;
    }
    Ok(())
}

fn open_all(folder: &Path) -> Result<()> {
    open(folder)?;
    for child in fs_err::read_dir(folder)?.collect::<Result<Vec<_>, _>>()? {
        let is_skipped = NEVER_COMPILED.iter().any(|name| child.file_name() == *name);
        // A link that the source itself holds may lead in a circle.
        let is_sources_own_link = || std::fs::read_link(child.path()).is_ok_and(|original| original.is_symlink());
        if !child.file_type()?.is_file() && child.path().is_dir() && !is_skipped && !is_sources_own_link() {
            open_all(&child.path())?;
        }
    }
    Ok(())
}

fn link_children(from: &Path, to: &Path) -> Result<()> {
    for child in fs_err::read_dir(from)? {
        let child = child?;
        link_child(&child.path(), &to.join(child.file_name()))?;
    }
    Ok(())
}

fn link_child(from: &Path, to: &Path) -> std::io::Result<()> {
    if fs_err::symlink_metadata(from)?.is_file() { tree::link(from, to) } else { host::symlink(from, to) }
}
