//! Applies a pin's security patches to its freshly unpacked tree.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::download::{self, Origin};
use super::{Pin, debian, patch};
use crate::base::net::Address;
use crate::base::{Error, Result, archive, host, quoted_list, report, tree};

pub fn apply(pin: &Pin, root: &Path, scratch: &Path, offline: bool) -> Result<()> {
    if pin.security.patches.is_empty() {
        return Ok(());
    }
    report::status(format!("fetching the security patches of {}", pin.project));
    let is_allowed = |origin: &Origin| !offline || matches!(origin, Origin::Folder(url) if url.local().is_some());
    let mut failures = Vec::new();
    for origin in download::origins()?.into_iter().filter(is_allowed) {
        let folder = tempfile::tempdir_in(scratch)?;
        match fetch(pin, &origin, folder.path()).and_then(|files| checked_changes(pin, root, &files)) {
            Ok(changes) => {
                return changes.iter().try_for_each(|(path, contents)| {
                    tree::write(&root.join(path), contents.as_deref().unwrap_or_default())?;
                    Ok(host::set_mode(&root.join(path), 0o444)?)
                });
            }
            Err(error) => failures.push(error.summary().to_owned()),
        }
    }
    let names = pin.security.patches.iter().map(|(name, _)| name);
    Err(Error::failed(format!("cannot get the security patches of {} {}", pin.project, pin.version))
        .details(failures)
        .hint(format!("add to `CROSSKILN_ORIGINS` the URL of a folder that holds {}", quoted_list(names))))
}

/// Whether the tree has the pin's security patches.
pub fn is_applied(pin: &Pin, root: &Path) -> bool {
    let holds = |(path, sha256): &(&str, &str)| download::sha256(&root.join(path)).is_ok_and(|sum| sum == *sha256);
    pin.security.results.iter().all(holds)
}

fn fetch(pin: &Pin, origin: &Origin, folder: &Path) -> Result<Vec<PathBuf>> {
    if let (Origin::Debian, Some(source)) = (origin, &pin.debian) {
        archive::unpack(&debian::download_changes(source, folder)?, &["patches"], folder)?;
    }
    let fetch_one = |(name, url): &(&str, &str)| match origin {
        Origin::Upstream => download::fetch_url(&Address::new(url), &folder.join(name)),
        Origin::Debian => Ok(folder.join("patches").join(name)),
        Origin::Folder(url) => download::fetch_url(&url.join(name), &folder.join(name)),
    };
    pin.security.patches.iter().map(fetch_one).collect()
}

/// Only the pinned files change, and only to the pinned contents.
fn checked_changes(pin: &Pin, root: &Path, files: &[PathBuf]) -> Result<patch::Changes> {
    let mut changes = patch::Changes::new();
    for file in files {
        patch::read(file)?.iter().try_for_each(|edit| edit.apply(root, &mut changes))?;
    }
    let sha256 = |bytes: &Vec<u8>| hex::encode(Sha256::digest(bytes));
    let results = changes.iter().map(|(path, contents)| (path.clone(), contents.as_ref().map(sha256)));
    if !results.eq(pin.security.results.iter().map(|(path, sha256)| (path.into(), Some((*sha256).to_owned())))) {
        return Err(Error::failed("the patched files have the wrong checksums"));
    }
    Ok(changes)
}
