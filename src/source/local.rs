//! Sources in a folder of the user's. Builds read a snapshot, so they cannot change it or see it change.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::host;
use crate::store::{self, Inputs, Store, tree};

/// Links are followed, also out of the source: the folder is the user's own, and a compiler would follow them.
fn files_below(root: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    let root = fs_err::canonicalize(root)?;
    let is_wanted = |item: &walkdir::DirEntry| {
        // A library's `build` folder may lie in its source, which would then change with every build.
        let is_our_output = item.file_type().is_dir() && tree::is_output(item.path());
        !is_our_output && ![".git", ".hg", ".svn", "__pycache__"].iter().any(|name| item.file_name() == *name)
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
            Ok(item) if item.file_type().is_file() => {
                found.extend(item.path().strip_prefix(folder).map(Path::to_owned))
            }
            Ok(item) if item.path_is_symlink() && holds_root(item.path()) => {
                return Err(Error::bad_input(format!("cannot take a snapshot of `{}`", root.display()))
                    .detail(format!(
                        "the link `{}` leads to a folder that holds the source itself",
                        item.path().display()
                    ))
                    .hint("link to just the folders that the build needs"));
            }
            Err(error) if !is_empty_link(&error) => return Err(error.into()),
            _ => {}
        }
    }
    Ok(found)
}

fn files(root: &Path, folders: &[&str]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for folder in if folders.is_empty() { &[""] } else { folders } {
        let path = root.join(folder);
        if path.is_dir() {
            found.extend(files_below(root, &path)?.into_iter().map(|file| Path::new(folder).join(file)));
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

/// A digest of the files' names and contents. They are read again only when a stamp has changed.
pub fn digest(store: &Store, root: &Path, folders: &[&str]) -> Result<String> {
    let files = files(root, folders)?;
    let stamps = files.iter().map(|file| host::stamp(&root.join(file))).collect::<Result<Vec<_>, _>>()?;
    let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    store.memo(&Inputs::default().with("local files", store::digest_of(&(&names, stamps))), || {
        let describe = |file: &PathBuf| {
            let path = root.join(file);
            Ok((store::file_digest(&path)?, host::is_executable(&fs_err::metadata(&path)?)))
        };
        Ok(store::digest_of(&(&names, files.iter().map(describe).collect::<Result<Vec<_>>>()?)))
    })
}

pub fn copy(root: &Path, folders: &[&str], to: &Path) -> Result<()> {
    for file in files(root, folders)? {
        tree::create_parent(&to.join(&file))?;
        fs_err::copy(root.join(&file), to.join(&file))?;
    }
    tree::seal(to)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_holds_linked_folders_and_refuses_one_that_holds_the_source() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("source");
        tree::write(&root.join("a.c"), "").unwrap();
        tree::write(&top.path().join("common/b.c"), "").unwrap();
        for (target, link) in [("../common", "common"), (".", "circle"), ("nothing", "dangling")] {
            host::symlink(target, root.join(link)).unwrap();
        }
        assert_eq!(files(&root, &[]).unwrap(), ["a.c", "common/b.c"].map(PathBuf::from));
        host::symlink("..", root.join("up")).unwrap();
        assert_eq!(files(&root, &[]).unwrap_err().exit_code(), 2);
    }
}
