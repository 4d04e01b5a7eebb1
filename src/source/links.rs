//! Keeps the symbolic links of an unpacked tree from leading out of it.

use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result, quoted_list};
use crate::store::{Bucket, Inputs, Record, Store, tree};
use crate::{host, report};

/// The kernel follows no more in one path.
const MOST_LINKS: usize = 40;

/// Whether `path` stays below `root` at every step. Its text alone cannot tell, since `..` may come after a link.
pub fn stays_inside(root: &Path, path: &Path) -> bool {
    let (mut reached, mut ahead, mut links) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut parts = ahead.components();
        let (part, mut rest) = (parts.next(), parts.as_path().to_owned());
        match part {
            None => return true,
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) if reached.pop() => {}
            Some(Component::Normal(name)) => match std::fs::read_link(root.join(&reached).join(name)) {
                Ok(_) if links == MOST_LINKS => return false,
                Ok(target) => (rest, links) = (target.join(rest), links + 1),
                // A path that is too long for us to look at may still be reached through shorter links.
                Err(error) if error.kind() == std::io::ErrorKind::InvalidFilename => return false,
                Err(_) => reached.push(name),
            },
            Some(_) => return false,
        }
        ahead = rest;
    }
}

fn leading_out(root: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for item in walkdir::WalkDir::new(root).min_depth(1).sort_by_file_name() {
        let item = item?;
        let link = item.path().strip_prefix(root).ok().filter(|_| item.path_is_symlink());
        found.extend(link.filter(|link| !stays_inside(root, link)).map(Path::to_owned));
    }
    Ok(found)
}

/// Removes the links that lead out, and returns them.
pub(super) fn confine(root: &Path) -> Result<Vec<PathBuf>> {
    let links = leading_out(root)?;
    links.iter().try_for_each(|link| fs_err::remove_file(root.join(link)))?;
    Ok(links)
}

pub(super) fn warn_of(removed: &[PathBuf]) {
    if !removed.is_empty() {
        report::warning(
            &Error::failed(format!("leaving out {}", quoted_list(removed.iter().map(|link| link.display()))))
                .detail("a link in an archive or a repository may not lead outside it")
                .hint("if the build needs what it leads to, unpack the files yourself and name the folder"),
        );
    }
}

/// Earlier releases unpacked such links. A tree that cannot be read counts as having them.
pub(super) fn has_ways_out(store: &Store, entry: &Path) -> bool {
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
