//! Gets an archive from the first origin that has it with the right checksum.

use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::pin::{DebianSource, Pin};
use super::{conda, debian};
use crate::base::net::fault::{CHECK_NETWORK, Fault};
use crate::base::net::http::Request;
use crate::base::net::retry::Patience;
use crate::base::net::transfer::Transfer;
use crate::base::net::{Address, gauge, redact};
use crate::base::{Error, Result, report};

#[derive(Debug, Clone)]
pub enum Place {
    Url(Address),
    Debian(&'static DebianSource),
    /// A binary package, by its path below `pool/main/c`.
    DebianPackage(&'static str),
    CondaForge(&'static str),
}

/// One way to get a source.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub place: Place,
    pub sha256: String,
}

impl Candidate {
    pub fn is_local(&self) -> bool {
        matches!(&self.place, Place::Url(url) if url.local().is_some())
    }

    pub fn describe(&self) -> String {
        match &self.place {
            Place::Url(url) => url.to_string(),
            Place::Debian(source) => format!("the Debian mirror ({})", source.file),
            Place::DebianPackage(file) => format!("the Debian mirror ({file})"),
            Place::CondaForge(file) => format!("conda-forge ({file})"),
        }
    }
}

pub enum Origin {
    Upstream,
    Debian,
    Folder(Address),
}

/// In the order of `CROSSKILN_ORIGINS`.
pub fn origins() -> Result<Vec<Origin>> {
    let list = std::env::var_os("CROSSKILN_ORIGINS").unwrap_or_default();
    parse_origins(Some(list.to_string_lossy().trim()).filter(|list| !list.is_empty()).unwrap_or("upstream,debian"))
}

fn parse_origins(list: &str) -> Result<Vec<Origin>> {
    let mut origins = Vec::new();
    for origin in list.split(',').map(str::trim).filter(|origin| !origin.is_empty()) {
        origins.push(match origin.to_ascii_lowercase().as_str() {
            "upstream" => Origin::Upstream,
            "debian" => Origin::Debian,
            lower if ["http://", "https://", "file://"].iter().any(|scheme| lower.starts_with(scheme)) => {
                Origin::Folder(Address::new(origin))
            }
            // The item is not shown: after a URL with credentials, it may be the rest of a password with a comma.
            _ if origins.iter().any(|earlier| matches!(earlier, Origin::Folder(url) if url.has_credentials())) => {
                let number = origins.len() + 1;
                return Err(Error::bad_input(format!("item {number} of `CROSSKILN_ORIGINS` is no origin"))
                    .hint("list `upstream`, `debian` or URLs, and write a comma within a URL as `%2C`"));
            }
            _ => {
                let shown = redact::redacted(origin);
                return Err(Error::bad_input(format!("`CROSSKILN_ORIGINS` names the unknown origin `{shown}`"))
                    .hint("list `upstream`, `debian` or the URL of a folder of archives, with commas between them"));
            }
        });
    }
    Ok(origins)
}

/// Where a pin may come from, in order.
pub fn candidates(pin: &'static Pin) -> Result<Vec<Candidate>> {
    let at = |place, sha256: &str| Candidate { place, sha256: sha256.to_owned() };
    let upstream = (!pin.url.is_empty()).then(|| Address::new(pin.url));
    let of_origin = |origin| match origin {
        Origin::Upstream => Vec::from_iter(upstream.clone().map(|url| at(Place::Url(url), pin.sha256))),
        Origin::Debian => Vec::from_iter(pin.debian.iter().map(|debian| at(Place::Debian(debian), debian.sha256))),
        Origin::Folder(folder) => {
            let names = upstream.iter().map(|url| (url.file_name(), pin.sha256));
            let names = names.chain(pin.debian.iter().map(|debian| (debian.file, debian.sha256)));
            names.map(|(file, sha256)| at(Place::Url(folder.join(file)), sha256)).collect()
        }
    };
    Ok(origins()?.into_iter().flat_map(of_origin).collect())
}

/// Downloads into `folder`, and returns the archive and the candidate that gave it.
pub fn first_sound<'a>(title: &str, candidates: &'a [Candidate], folder: &Path) -> Result<(PathBuf, &'a Candidate)> {
    let (mut failures, mut next_step) = (Vec::new(), None);
    for (index, candidate) in candidates.iter().enumerate() {
        report::status(format!("fetching {title} from {}", candidate.describe()));
        let is_last = index + 1 == candidates.len();
        let patience = if is_last { Patience::INSISTENT } else { Patience::LONG };
        match get(Transfer { title, patience }, candidate, folder) {
            Ok(archive) => return Ok((archive, candidate)),
            Err(cause) if cause.is_of_disk() && !candidate.is_local() => {
                return Err(Error::failed(format!("cannot save {title} on this machine")).because(&cause));
            }
            Err(cause) => {
                let failure = format!("{}: {}", candidate.describe(), cause.summary());
                if !is_last {
                    report::status(format!("{failure}; trying the next origin"));
                }
                failures.push(failure);
                next_step = next_step.or(cause.next_step().map(str::to_owned));
            }
        }
    }
    let hint = if failures.iter().any(|failure| failure.contains(WRONG_CHECKSUM)) {
        "the download is not the expected archive; use another origin, or correct `sha256` if you stated it".into()
    } else {
        let next_step = next_step.as_deref().unwrap_or(CHECK_NETWORK);
        format!("{next_step}, or add the URL of a folder that holds the archive to `CROSSKILN_ORIGINS`")
    };
    Err(Error::failed(format!("cannot fetch {title}")).details(failures).hint(hint))
}

pub fn not_in_store(title: &str) -> Error {
    Error::failed(format!("{title} is not in the store, and the network is off"))
        .hint("run `crosskiln fetch` first, or leave out `--offline`")
}

const WRONG_CHECKSUM: &str = "wrong checksum";

fn get(transfer: Transfer, candidate: &Candidate, folder: &Path) -> Result<PathBuf> {
    let (title, file) = (transfer.title, folder.join("archive"));
    let archive = match &candidate.place {
        Place::Url(url) => fetch(transfer, url, &file)?,
        Place::Debian(source) => gauge::of_folder(title, folder, || debian::download(source, folder))?,
        Place::DebianPackage(name) => gauge::of_folder(title, folder, || debian::download_package(name, &file))?,
        Place::CondaForge(name) => fetch(transfer, &conda::noarch_folder()?.join(name), &file)?,
    };
    let actual = sha256(&archive)?;
    if !actual.eq_ignore_ascii_case(&candidate.sha256) {
        return Err(Error::failed(format!("{WRONG_CHECKSUM}: its SHA-256 is {actual}, not {}", candidate.sha256)));
    }
    Ok(archive)
}

/// Whether the file is there, without a download.
pub fn is_offered(url: &Address) -> bool {
    let transfer = Transfer { title: url.file_name(), patience: Patience::LONG };
    match url.local() {
        Some(path) => path.is_file(),
        None => transfer.start_of(&|| Request::new(url, None), 1).is_ok_and(|start| start.is_some()),
    }
}

/// The path of the contents: `file`, unless the URL is itself a file's.
pub fn fetch_url(url: &Address, file: &Path) -> Result<PathBuf> {
    fetch(Transfer { title: &url.to_string(), patience: Patience::LONG }, url, file)
}

fn fetch(transfer: Transfer, url: &Address, file: &Path) -> Result<PathBuf> {
    if let Some(path) = url.local() {
        // Fail here, and not through `fs_err`, so that no error names the path: it may be a mistyped URL.
        std::fs::metadata(path)?;
        return Ok(path.to_owned());
    }
    match transfer.download(&|| Request::new(url, None), file)? {
        true => Ok(file.to_owned()),
        false => Err(Fault::of_status(404, None).into()),
    }
}

pub fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn sha256(path: &Path) -> Result<String> {
    let mut file = fs_err::File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(buffer.split_at(length).0);
    }
    Ok(hex::encode(hasher.finalize()))
}
