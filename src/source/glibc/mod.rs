//! Pinned builds of glibc, with the kernel's headers, as distributions made them.

mod layout;
mod pins;

use std::path::Path;

use serde::Serialize;

use super::download::{self, Candidate, Origin, Place};
use crate::base::{Error, Result, archive, report};
use crate::store::Store;

#[derive(Debug, PartialEq, Serialize)]
pub struct Glibc {
    /// Debian's name for the architecture and its ABI.
    pub multiarch: &'static str,
    /// The number after `2.`.
    pub minor: u32,
    pub registry: Registry,
    /// Each file and its SHA-256. Debian's are paths below `pool/main/c`.
    pub packages: &'static [(&'static str, &'static str)],
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
pub enum Registry {
    #[strum(to_string = "conda-forge")]
    CondaForge,
    Debian,
}

impl Glibc {
    /// From the oldest to the newest.
    pub fn all_for(multiarch: &str) -> impl DoubleEndedIterator<Item = &'static Self> {
        pins::PINS.iter().filter(move |pin| pin.multiarch == multiarch)
    }

    pub fn version(&self) -> String {
        format!("2.{}", self.minor)
    }

    fn title(&self) -> String {
        format!("glibc {} for {}", self.version(), self.multiarch)
    }

    /// Downloads the packages, and makes a sysroot of them in `to`.
    pub fn unpack(&self, store: &Store, offline: bool, to: &Path) -> Result<()> {
        let scratch = store.scratch()?;
        let unpacked = scratch.path().join("unpacked");
        for (file, sha256) in self.packages {
            let candidates = self.candidates(file, sha256, offline)?;
            let (package, _) = download::first_sound(&self.title(), &candidates, scratch.path())
                .map_err(|error| error.hint(self.other_ways()))?;
            archive::unpack_package(&package, layout::is_wanted, &unpacked)?;
        }
        report::status(format!("unpacking {}", self.title()));
        layout::arrange(self, &unpacked, to)
    }

    fn candidates(&self, file: &'static str, sha256: &str, offline: bool) -> Result<Vec<Candidate>> {
        let mut places = Vec::new();
        for origin in download::origins()? {
            let place = match (origin, self.registry) {
                (Origin::Folder(folder), _) => Place::Url(folder.join(file.rsplit('/').next().unwrap_or(file))),
                (Origin::Debian, Registry::Debian) => Place::DebianPackage(file),
                (Origin::Upstream, Registry::Debian) => continue,
                // Neither Debian nor glibc's makers have these builds.
                _ if places.iter().any(|place| matches!(place, Place::CondaForge(_))) => continue,
                (Origin::Upstream | Origin::Debian, Registry::CondaForge) => Place::CondaForge(file),
            };
            places.push(place);
        }
        places.retain(|place| !offline || matches!(place, Place::Url(url) if url.local().is_some()));
        match (places.is_empty(), offline) {
            (true, true) => Err(download::not_in_store(&self.title())),
            (true, false) => {
                Err(Error::failed(format!("no allowed origin has {}", self.title())).hint(self.other_ways()))
            }
            _ => Ok(places.into_iter().map(|place| Candidate { place, sha256: sha256.into() }).collect()),
        }
    }

    fn other_ways(&self) -> String {
        let (needs, folder) = match self.registry {
            Registry::CondaForge => ("the network, and micromamba, mamba or conda", "conda-forge's `noarch` folder"),
            Registry::Debian => ("the origin `debian`, and a Debian mirror in APT", "a folder with the packages"),
        };
        format!(
            "this takes {needs}; or add the URL of {folder} to `CROSSKILN_ORIGINS`, or name a sysroot of your own with \
             `--kiln-sysroot=DIR`"
        )
    }
}
