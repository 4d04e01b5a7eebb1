//! The files of an LDC release that has no pin: its source, and its prebuilt packages.

use std::path::{Path, PathBuf};

use super::download::{self, Candidate, Origin, Place};
use super::links;
use crate::base::net::Address;
use crate::base::{Error, Result, archive, bounded, report, tree};
use crate::store::{Bucket, Inputs, Record, Store};

const UPSTREAM: &str = "https://github.com/ldc-developers/ldc/releases/download";
const NAME_FILE: &str = "name";
const MOST_LIST_MIB: u64 = 1;

pub struct Archive {
    pub url: Address,
    pub sha256: String,
}

pub struct Release<'a> {
    pub store: &'a Store,
    pub version: &'a str,
    /// The user's checksum, in place of the release's list.
    pub sha256: Option<&'a str>,
    pub offline: bool,
}

/// The library folders of a prebuilt package.
pub struct Package {
    pub root: PathBuf,
    /// The name of the package's top folder, such as `ldc2-1.30.0-android-aarch64`.
    pub name: String,
}

impl Release<'_> {
    /// A file or a URL that the user named.
    pub fn named(&self, named: &str) -> Result<Archive> {
        if named.contains("://") {
            return self.listed(Address::new(named)).map_err(|error| error.hint("state its checksum with `--sha256`"));
        }
        let path = fs_err::canonicalize(named)
            .map_err(|_| Error::bad_input(format!("there is no `{}`", Address::new(named))))?;
        let sha256 = self.sha256.map_or_else(|| download::sha256(&path), |stated| Ok(stated.to_ascii_lowercase()))?;
        Ok(Archive { url: Address::of_file(path), sha256 })
    }

    /// From the first origin whose list has the file.
    pub fn published(&self, file: &str) -> Result<Archive> {
        let mut failures = Vec::new();
        for origin in download::origins()? {
            let outcome = match origin {
                Origin::Upstream => self.listed(Address::new(&format!("{UPSTREAM}/v{}/{file}", self.version))),
                Origin::Folder(url) => self.listed(url.join(file)),
                Origin::Debian => Err(Error::failed("the Debian mirror does not have it")),
            };
            match outcome {
                Ok(archive) => return Ok(archive),
                Err(error) => failures.push(error.summary().to_owned()),
            }
        }
        Err(Error::failed(format!("cannot fetch `{file}`")).details(failures))
    }

    /// The archive at `url`, with the user's checksum or else the one in the list beside it.
    fn listed(&self, url: Address) -> Result<Archive> {
        if let Some(stated) = self.sha256 {
            return Ok(Archive { url, sha256: stated.to_ascii_lowercase() });
        }
        let (file, list_url) = (url.file_name(), url.sibling(&format!("ldc2-{}.sha256sums.txt", self.version)));
        let sha256 = self.store.memo(&Inputs::default().with("checksum of", file).with("in", &list_url), || {
            self.check_online(&list_url)?;
            let scratch = self.store.scratch()?;
            let list = download::fetch_url(&list_url, &scratch.path().join("list"))
                .and_then(|list| bounded::read_lossy(&list, "a list of checksums", MOST_LIST_MIB))
                .map_err(|error| Error::failed(format!("{list_url}: {}", error.summary())))?;
            checksum_in(&list, file).ok_or_else(|| Error::failed(format!("{list_url} does not list `{file}`")))
        })?;
        Ok(Archive { url, sha256 })
    }

    fn check_online(&self, url: &Address) -> Result<()> {
        match self.offline && url.local().is_none() {
            true => Err(Error::failed(format!("`{url}` is not in the store, and the network is off"))),
            false => Ok(()),
        }
    }

    pub fn package(&self, archive: &Archive) -> Result<Package> {
        let file = archive.url.file_name();
        let inputs = Inputs::default().with("content", &archive.sha256);
        let record = Record { name: "LDC package".into(), purpose: file.into(), inputs };
        let entry = self.store.obtain(Bucket::Sources, &record, |entry| {
            self.check_online(&archive.url)?;
            let scratch = self.store.scratch()?;
            let candidates = [Candidate { place: Place::Url(archive.url.clone()), sha256: archive.sha256.clone() }];
            let (path, _) = download::first_sound(&format!("`{file}`"), &candidates, scratch.path())?;
            report::status(format!("unpacking `{file}`"));
            let is_library = |path: &Path| path.to_string_lossy().starts_with("lib");
            let unpacked = archive::unpack_some(&path, is_library, &entry.join("tree")).map_err(|error| {
                Error::bad_input(format!("cannot unpack `{file}`")).detail(error.summary()).hint("download it again")
            })?;
            archive::links::warn_of(&unpacked.links_out);
            fs_err::write(entry.join(NAME_FILE), unpacked.top_folder.to_string_lossy().as_bytes())?;
            tree::seal(entry)
        })?;
        let root = links::confined_tree(self.store, &entry)?;
        Ok(Package { root, name: fs_err::read_to_string(entry.join(NAME_FILE))? })
    }
}

/// `list` is as `sha256sum` writes it.
fn checksum_in(list: &str, file: &str) -> Option<String> {
    list.lines().find_map(|line| {
        let (sum, name) = line.trim().split_once(' ')?;
        (download::is_sha256(sum) && name.trim_start_matches([' ', '*']) == file).then(|| sum.to_ascii_lowercase())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_damaged_list_gives_a_checksum_or_nothing() {
        let list = format!("{}  b.7z\r\n{} *a.7z\n", "0".repeat(64), "F".repeat(64));
        assert_eq!(super::checksum_in(&list, "a.7z"), Some("f".repeat(64)));
        crate::base::mutations::of_text(&[list], 2000, |list| {
            assert!(
                super::checksum_in(list, "a.7z").is_none_or(|sum| hex::decode(sum).is_ok_and(|sum| sum.len() == 32))
            );
        });
    }
}
