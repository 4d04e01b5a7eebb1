//! Gets an archive from the first origin that has it with the right checksum.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::debian;
use super::pin::{DebianSource, Pin};
use super::transfer::{self, Pace};
use crate::error::{Error, Result};
use crate::report;

/// There is no way around a download, so only one that has all but stopped is given up.
const PACE: Pace = Pace { bytes: 10_000, period: Duration::from_secs(60) };

#[derive(Debug, Clone)]
pub enum Place {
    Url(String),
    Debian(&'static DebianSource),
}

/// One way to get a source.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub place: Place,
    pub sha256: String,
}

impl Candidate {
    /// Without the user name and password that a URL may hold.
    pub fn describe(&self) -> String {
        match &self.place {
            Place::Url(url) => without_credentials(url),
            Place::Debian(source) => format!("the Debian mirror ({})", source.file),
        }
    }
}

pub fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let host_end = rest.find('/').unwrap_or(rest.len());
    format!("{scheme}://{}", rest[..host_end].rfind('@').map_or(rest, |at| &rest[at + 1..]))
}

pub enum Origin {
    Upstream,
    Debian,
    /// A URL, without a final slash.
    Folder(String),
}

/// In the order of `CROSSKILN_ORIGINS`.
pub fn origins() -> Result<Vec<Origin>> {
    let origins = std::env::var("CROSSKILN_ORIGINS").ok().filter(|origins| !origins.trim().is_empty());
    let parse = |origin: &str| match origin.to_ascii_lowercase().as_str() {
        "upstream" => Ok(Origin::Upstream),
        "debian" => Ok(Origin::Debian),
        lower if ["http://", "https://", "file://"].iter().any(|scheme| lower.starts_with(scheme)) => {
            Ok(Origin::Folder(origin.trim_end_matches('/').to_owned()))
        }
        _ => Err(Error::bad_input(format!("`CROSSKILN_ORIGINS` names the unknown origin `{origin}`"))
            .hint("list `upstream`, `debian` or the URL of a folder of archives, with commas between them")),
    };
    origins
        .as_deref()
        .unwrap_or("upstream,debian")
        .split(',')
        .map(str::trim)
        .filter(|o| !o.is_empty())
        .map(parse)
        .collect()
}

/// Where a pin may come from, in order.
pub fn candidates(pin: &'static Pin) -> Result<Vec<Candidate>> {
    let at = |place, sha256: &str| Candidate { place, sha256: sha256.to_owned() };
    let of_origin = |origin| match origin {
        Origin::Upstream => vec![at(Place::Url(pin.url.into()), pin.sha256)],
        Origin::Debian => vec![at(Place::Debian(&pin.debian), pin.debian.sha256)],
        Origin::Folder(url) => {
            let names =
                [(pin.url.rsplit('/').next().unwrap_or_default(), pin.sha256), (pin.debian.file, pin.debian.sha256)];
            names.map(|(file, sha256)| at(Place::Url(format!("{url}/{file}")), sha256)).into()
        }
    };
    // Without an upstream URL, those that come from it end in no name.
    let is_named =
        |candidate: &Candidate| !matches!(&candidate.place, Place::Url(url) if url.is_empty() || url.ends_with('/'));
    Ok(origins()?.into_iter().flat_map(of_origin).filter(is_named).collect())
}

/// Downloads into `folder`, and returns the archive and the candidate that gave it.
pub fn first_sound<'a>(title: &str, candidates: &'a [Candidate], folder: &Path) -> Result<(PathBuf, &'a Candidate)> {
    let mut failures = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        report::status(format!("fetching {title} from {}", candidate.describe()));
        match get(candidate, folder) {
            Ok(archive) => return Ok((archive, candidate)),
            Err(cause) if cause.is_disk_full() => return Err(cause),
            Err(cause) => {
                let failure = format!("{}: {}", candidate.describe(), cause.summary());
                if index + 1 < candidates.len() {
                    report::status(format!("{failure}; trying the next origin"));
                }
                failures.push(failure);
            }
        }
    }
    let hint = if failures.iter().any(|failure| failure.contains(WRONG_CHECKSUM)) {
        "the download is not the expected archive; use another origin, or correct `sha256` if you stated it"
    } else {
        "check the network and `HTTPS_PROXY`, or add the URL of a folder that holds the archive to `CROSSKILN_ORIGINS`"
    };
    Err(Error::failed(format!("cannot fetch {title}")).details(failures).hint(hint))
}

const WRONG_CHECKSUM: &str = "wrong checksum";

fn get(candidate: &Candidate, folder: &Path) -> Result<PathBuf> {
    let archive = match &candidate.place {
        Place::Url(url) => fetch_url(url, &folder.join("archive"))?,
        Place::Debian(source) => debian::download(source, folder)?,
    };
    let actual = sha256(&archive)?;
    if !actual.eq_ignore_ascii_case(&candidate.sha256) {
        return Err(Error::failed(format!("{WRONG_CHECKSUM}: its SHA-256 is {actual}, not {}", candidate.sha256)));
    }
    Ok(archive)
}

/// The path of the contents: `file`, unless the URL is itself a file's.
pub fn fetch_url(url: &str, file: &Path) -> Result<PathBuf> {
    url.strip_prefix("file://").map_or_else(|| http(url, file), |path| Ok(path.into()))
}

fn http(url: &str, file: &Path) -> Result<PathBuf> {
    let (url, to) = (url.to_owned(), file.to_owned());
    PACE.hold(move |meter| {
        meter.save(transfer::agent().get(url).call().map_err(transfer::explain)?.into_body().into_reader(), &to)
    })?;
    Ok(file.to_owned())
}

pub fn sha256(path: &Path) -> Result<String> {
    let mut file = fs_err::File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hex::encode(hasher.finalize()))
}
