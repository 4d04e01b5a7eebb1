//! Sources in a folder of the user's. Builds read a snapshot, so they cannot change it or see it change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::View;
use crate::base::{Error, Result, fixed_regex, tree};
use crate::store::{self, Bucket, Contents, Store};

/// The files of version control, of editors, of Python and of crosskiln itself. They change, and no build reads them.
static NO_SOURCES: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    fixed_regex::bytes(r"(?-u)^(\.(git|hg|svn|#.*|.*\.sw.)|#.*#|.*~|__pycache__|crosskiln\.(toml|lock))$")
});

/// Each file's path and digest.
pub type Listing = BTreeMap<String, String>;

/// Links are followed, also out of the source: the folder is the user's own, and a compiler would follow them.
fn files_below(root: &Path, folder: &Path, store: &Path) -> Result<Vec<PathBuf>> {
    let root = fs_err::canonicalize(root)?;
    let is_wanted = |item: &walkdir::DirEntry| {
        // A library's `build` folder may lie in its source, which would then change with every build.
        let is_our_output = item.file_type().is_dir() && tree::is_output(item.path());
        !is_our_output && !NO_SOURCES.is_match(item.file_name().as_encoded_bytes()) && item.path() != store
    };
    let holds_root = |link: &Path| link.canonicalize().is_ok_and(|to| to != root && root.starts_with(to));
    // A link in a circle, or to nothing, has no files of its own.
    let is_empty_link = |error: &walkdir::Error| {
        let is_refused = error.io_error().is_some_and(|cause| cause.kind() == std::io::ErrorKind::PermissionDenied);
        error.path().is_some_and(Path::is_symlink) && !is_refused
    };
    let mut found = Vec::new();
    let walk = walkdir::WalkDir::new(folder).follow_links(true).min_depth(1).sort_by_file_name();
    for item in walk.into_iter().filter_entry(is_wanted) {
        match item {
            Ok(item) if item.file_type().is_file() => found.push(tree::below(folder, item.path()).to_owned()),
            Ok(item) if item.path_is_symlink() && holds_root(item.path()) => {
                let link = item.path().display();
                return Err(Error::bad_input(format!("cannot take a snapshot of `{}`", root.display()))
                    .detail(format!("the link `{link}` leads to a folder that holds the source itself"))
                    .hint("link to just the folders that the build needs"));
            }
            Err(error) if !is_empty_link(&error) => return Err(error.into()),
            _ => {}
        }
    }
    Ok(found)
}

pub fn files(store: &Store, root: &Path, folders: &[&str]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for folder in if folders.is_empty() { &[""] } else { folders } {
        let path = root.join(folder);
        if path.is_dir() {
            found.extend(files_below(root, &path, store.root())?.into_iter().map(|file| Path::new(folder).join(file)));
        } else if path.is_file() {
            found.push(folder.into());
        }
    }
    if found.is_empty() {
        return Err(Error::bad_input(format!("`{}` holds none of the source's files", root.display()))
            .hint("set `path` to the top folder of the project's source"));
    }
    Ok(found)
}

pub fn listing(store: &Store, root: &Path, folders: &[&str]) -> Result<Listing> {
    store.digests(&format!("{} {folders:?}", root.display()), root, &files(store, root, folders)?)
}

/// The listing of a snapshot's entry.
pub fn listing_of(entry: &Path) -> Listing {
    Contents::published(entry).map(|contents| contents.digests_in("tree/")).unwrap_or_default()
}

impl View {
    /// A snapshot with just the files of the listing. Unchanged files are hard links into the previous snapshot.
    pub(super) fn snapshot(&self, store: &Store, root: &Path) -> Result<PathBuf> {
        let record = self.record(&self.identity, self.folders);
        let question = self.record(&root.to_string_lossy(), self.folders).inputs.with("last snapshot", "");
        store.obtain(Bucket::Sources, &record, |entry| {
            let last = store.recall(&question).and_then(|key| store.find(Bucket::Sources, &key));
            let known = last.as_deref().map(listing_of).unwrap_or_default();
            for file in files(store, root, self.folders)? {
                let (name, to) = (file.to_string_lossy(), entry.join("tree").join(&file));
                let Some(digest) = self.listing.get(&*name) else { continue };
                match last.as_ref().filter(|_| known.get(&*name) == Some(digest)) {
                    Some(last) => tree::link(&last.join("tree").join(&file), &to)?,
                    None => {
                        tree::create_parent(&to)?;
                        fs_err::copy(root.join(&file), &to)?;
                        if store::digest_with_mode(&to)? != *digest {
                            return Err(store::changed_meanwhile(&root.join(&file)));
                        }
                    }
                }
            }
            if tree::files(&entry.join("tree"))?.len() < self.listing.len() {
                return Err(store::changed_meanwhile(root));
            }
            store.remember(&question, &record.key())?;
            tree::seal(entry)
        })
    }

    /// The files that differ from those of an earlier `identity`, if the store still has its snapshot.
    pub fn changes_since(&self, store: &Store, identity: &str) -> Option<Vec<String>> {
        let before = listing_of(&store.find(Bucket::Sources, &self.record(identity, self.folders).key())?);
        let names = BTreeSet::from_iter(before.keys().chain(self.listing.keys()));
        let changed = names.into_iter().filter(|name| before.get(*name) != self.listing.get(*name));
        (!self.listing.is_empty()).then(|| changed.cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::host;

    #[test]
    fn a_snapshot_holds_linked_folders_and_refuses_one_that_holds_the_source() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("source");
        tree::write(&root.join("a.c"), "").unwrap();
        tree::write(&top.path().join("common/b.c"), "").unwrap();
        for (target, link) in [("../common", "common"), (".", "circle"), ("nothing", "dangling")] {
            host::symlink(target, root.join(link)).unwrap();
        }
        assert_eq!(files(&Store::at(top.path()), &root, &[]).unwrap(), ["a.c", "common/b.c"].map(PathBuf::from));
        host::symlink("..", root.join("up")).unwrap();
        assert_eq!(files(&Store::at(top.path()), &root, &[]).unwrap_err().exit_code(), 2);
    }
}
