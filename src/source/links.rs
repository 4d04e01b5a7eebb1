//! Stores of version 1 can hold unpacked sources with links that lead outside. Builds get a copy without them.

use std::path::{Path, PathBuf};

use crate::base::archive::links::{confine, leading_out, warn_of};
use crate::base::{Result, host, tree};
use crate::store::{Bucket, Inputs, Record, Store};

/// Whether a link leads out of the entry's tree. True also if the tree cannot be read.
fn has_ways_out(store: &Store, entry: &Path) -> bool {
    let look = || {
        let root = entry.join("tree");
        let question = Inputs::default().with("links out of", root.display()).with("stamp", host::stamp(&root)?);
        store.memo(&question, || Ok(!leading_out(&root)?.is_empty()))
    };
    look().unwrap_or(true)
}

/// The files of a source's entry, without the links that lead out.
pub(super) fn confined_tree(store: &Store, entry: &Path) -> Result<PathBuf> {
    if !has_ways_out(store, entry) {
        return Ok(entry.join("tree"));
    }
    let inputs = Inputs::default().with("copy of", entry.file_name().unwrap_or_default().display());
    let record = Record { name: "source without links that lead out".into(), purpose: String::new(), inputs };
    let copy = store.obtain(Bucket::Sources, &record, |copy| {
        tree::link_all_with_links(&entry.join("tree"), &copy.join("tree"))?;
        warn_of(&confine(&copy.join("tree"))?);
        Ok(())
    })?;
    Ok(copy.join("tree"))
}
