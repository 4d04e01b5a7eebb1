//! Putting files into trees. Files in the store are read-only, and entries share them by hard link.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Result, host};

/// The folder in which a tree or an export keeps the lists of its files.
pub const LISTS: &str = ".crosskiln";

/// Whether crosskiln wrote the folder for the user. A walk over the user's files passes over it.
pub fn is_output(folder: &Path) -> bool {
    folder.join(LISTS).is_dir()
}

/// Whether the file can be read, and starts with these bytes.
pub fn starts_with(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == magic
}

/// The last part of a path.
pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The paths in a folder, sorted. None if the folder cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(std::fs::read_dir(folder).into_iter().flatten().flatten().map(|item| item.path()));
    paths.sort();
    paths
}

pub fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs_err::create_dir_all)
}

/// Removes a file or link, if there is one.
pub fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs_err::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

/// Writes a new file, never through a link to an old one.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    create_parent(path)?;
    remove_if_present(path)?;
    fs_err::write(path, contents)
}

pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    copy_atomically(contents, path)
}

/// Whether it is a file that `copy_atomically` is writing, or was when it was killed.
pub fn is_unfinished(path: &Path) -> bool {
    name(path).starts_with(".tmp")
}

pub fn copy_atomically(mut contents: impl Read, path: &Path) -> io::Result<()> {
    create_parent(path)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    io::copy(&mut contents, &mut file)?;
    host::set_mode(file.path(), 0o644)?;
    fs_err::rename(file.path(), path)
}

/// Gives `to` the contents of `from`, by a hard link where the file system allows one.
pub fn link(from: &Path, to: &Path) -> io::Result<()> {
    let resolved;
    let from = if from.is_symlink() {
        resolved = fs_err::canonicalize(from)?;
        &resolved
    } else {
        from
    };
    if std::fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    create_parent(to)?;
    remove_if_present(to)?;
    std::fs::hard_link(from, to).or_else(|_| fs_err::copy(from, to).map(drop))
}

/// Links all files of `from` into `to`, replacing those of the same name.
pub fn link_all(from: &Path, to: &Path) -> Result<()> {
    for file in files(from)? {
        link(&from.join(&file), &to.join(&file))?;
    }
    Ok(())
}

/// As `link_all`, but a symbolic link stays one.
pub fn link_all_with_links(from: &Path, to: &Path) -> Result<()> {
    for path in files_and_links(from)? {
        let (from, to) = (from.join(&path), to.join(&path));
        match std::fs::read_link(&from) {
            Ok(target) => create_parent(&to).and(remove_if_present(&to)).and_then(|()| host::symlink(target, &to))?,
            Err(_) => link(&from, &to)?,
        }
    }
    Ok(())
}

/// A path that a walk of `root` gave, relative to `root`.
pub fn below<'p>(root: &Path, path: &'p Path) -> &'p Path {
    path.strip_prefix(root).unwrap_or(path)
}

/// All below `root` but its folders, relative to it and sorted.
pub fn files_and_links(root: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for item in WalkDir::new(root).min_depth(1).sort_by_file_name() {
        let item = item?;
        if !item.file_type().is_dir() || item.path_is_symlink() {
            found.push(below(root, item.path()).to_owned());
        }
    }
    Ok(found)
}

/// The files below `root`, relative to it and sorted. A link to a file counts as one.
pub fn files(root: &Path) -> Result<Vec<PathBuf>> {
    files_except(root, |_| false)
}

/// As `files`, without the files and folders whose name `skip` accepts.
pub fn files_except(root: &Path, skip: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    for item in walk.filter_entry(|item| !skip(&item.file_name().to_string_lossy())) {
        let item = item?;
        if item.file_type().is_file() || (item.file_type().is_symlink() && item.path().is_file()) {
            found.push(below(root, item.path()).to_owned());
        }
    }
    Ok(found)
}

/// Makes files read-only, so that an editor that follows an `#include` into the store cannot damage it.
pub fn seal(root: &Path) -> Result<()> {
    for file in files(root)? {
        let path = root.join(file);
        let meta = fs_err::symlink_metadata(&path)?;
        // A link may lead out of the tree.
        if meta.is_file() && !meta.permissions().readonly() {
            host::set_mode(&path, if host::is_executable(&meta) { 0o555 } else { 0o444 })?;
        }
    }
    Ok(())
}
