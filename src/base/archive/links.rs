//! Keeps the symbolic links of an unpacked tree from leading out of it.

use std::path::{Component, Path, PathBuf};

use crate::base::{Error, Result, quoted_list, report};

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

pub fn leading_out(root: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for item in walkdir::WalkDir::new(root).min_depth(1).sort_by_file_name() {
        let item = item?;
        let link = item.path().strip_prefix(root).ok().filter(|_| item.path_is_symlink());
        found.extend(link.filter(|link| !stays_inside(root, link)).map(Path::to_owned));
    }
    Ok(found)
}

/// Removes the links that lead out, and returns them.
pub fn confine(root: &Path) -> Result<Vec<PathBuf>> {
    let links = leading_out(root)?;
    links.iter().try_for_each(|link| fs_err::remove_file(root.join(link)))?;
    Ok(links)
}

pub fn warn_of(removed: &[PathBuf]) {
    if !removed.is_empty() {
        let warning = Error::failed(format!("leaving out {}", quoted_list(removed.iter().map(|link| link.display()))))
            .detail("a link in an archive or a repository may not lead outside it")
            .hint("if the build needs what it leads to, unpack the files yourself and name the folder");
        report::warning(&warning);
    }
}
