//! The files of an LDC release that has no pin: its source, and its prebuilt packages.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::download::{self, Candidate, Origin, Place, without_credentials};
use super::{is_local, unpack};
use crate::error::{Error, Result};
use crate::store::{Bucket, Inputs, Record, Store, tree};
use crate::{process, report};

const UPSTREAM: &str = "https://github.com/ldc-developers/ldc/releases/download";
const NAME_FILE: &str = "name";

#[derive(Serialize, Deserialize)]
pub struct Archive {
    pub url: String,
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
    /// Of its top folder, such as `ldc2-1.30.0-android-aarch64`.
    pub name: String,
}

impl Release<'_> {
    /// A file or a URL that the user named.
    pub fn named(&self, named: &str) -> Result<Archive> {
        if let Some((folder, file)) = named.rsplit_once('/').filter(|_| named.contains("://")) {
            return self.in_folder(folder, file).map_err(|error| error.hint("state its checksum with `--sha256`"));
        }
        let path = fs_err::canonicalize(named).map_err(|_| Error::bad_input(format!("there is no `{named}`")))?;
        let sha256 = self.sha256.map_or_else(|| download::sha256(&path), |stated| Ok(stated.to_ascii_lowercase()))?;
        Ok(Archive { url: format!("file://{}", path.display()), sha256 })
    }

    /// From the first origin whose list has the file.
    pub fn published(&self, file: &str) -> Result<Archive> {
        let mut failures = Vec::new();
        for origin in download::origins()? {
            let outcome = match origin {
                Origin::Upstream => self.in_folder(&format!("{UPSTREAM}/v{}", self.version), file),
                Origin::Folder(url) => self.in_folder(&url, file),
                Origin::Debian => Err(Error::failed("the Debian mirror does not have it")),
            };
            match outcome {
                Ok(archive) => return Ok(archive),
                Err(error) => failures.push(error.summary().to_owned()),
            }
        }
        Err(Error::failed(format!("cannot fetch `{file}`")).details(failures))
    }

    fn in_folder(&self, folder: &str, file: &str) -> Result<Archive> {
        let url = format!("{folder}/{file}");
        if let Some(stated) = self.sha256 {
            return Ok(Archive { url, sha256: stated.to_ascii_lowercase() });
        }
        let list_url = format!("{folder}/ldc2-{}.sha256sums.txt", self.version);
        let shown = without_credentials(&list_url);
        let sha256 = self.store.memo(&Inputs::default().with("checksum of", file).with("in", &shown), || {
            self.check_online(&list_url)?;
            let scratch = self.store.scratch()?;
            let list =
                download::fetch_url(&list_url, &scratch.path().join("list")).and_then(|list| Ok(fs_err::read(list)?));
            let list = process::text(&list.map_err(|error| Error::failed(format!("{shown}: {}", error.summary())))?);
            let of_file = |line: &str| {
                let (sum, name) = line.trim_start_matches('\u{feff}').trim().split_once(' ')?;
                (name.trim_start_matches([' ', '*']) == file).then(|| sum.to_ascii_lowercase())
            };
            list.lines().find_map(of_file).ok_or_else(|| Error::failed(format!("{shown} does not list `{file}`")))
        })?;
        Ok(Archive { url, sha256 })
    }

    fn check_online(&self, url: &str) -> Result<()> {
        match self.offline && !is_local(url) {
            true => Err(Error::failed(format!(
                "`{}` is not in the store, and the network is off",
                without_credentials(url)
            ))),
            false => Ok(()),
        }
    }

    pub fn package(&self, archive: &Archive) -> Result<Package> {
        let file = archive.url.rsplit('/').next().unwrap_or_default();
        let inputs = Inputs::default().with("content", &archive.sha256);
        let record = Record { name: "LDC package".into(), purpose: file.into(), inputs };
        let entry = self.store.obtain(Bucket::Sources, &record, |entry| {
            self.check_online(&archive.url)?;
            let scratch = self.store.scratch()?;
            let candidates = [Candidate { place: Place::Url(archive.url.clone()), sha256: archive.sha256.clone() }];
            let (path, _) = download::first_sound(&format!("`{file}`"), &candidates, scratch.path())?;
            report::status(format!("unpacking `{file}`"));
            let is_library = |path: &Path| path.to_string_lossy().starts_with("lib");
            let name = unpack::unpack_some(&path, is_library, &entry.join("tree")).map_err(|error| {
                Error::bad_input(format!("cannot unpack `{file}`")).detail(error.summary()).hint("download it again")
            })?;
            fs_err::write(entry.join(NAME_FILE), name.to_string_lossy().as_bytes())?;
            tree::seal(entry)
        })?;
        Ok(Package { root: entry.join("tree"), name: fs_err::read_to_string(entry.join(NAME_FILE))? })
    }
}
