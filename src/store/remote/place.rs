//! Where a shared store is, and how a file gets there and back.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use ureq::http::Method;
use url::Url;

use super::s3::S3;
use crate::base::net::fault::Fault;
use crate::base::net::http::Request;
use crate::base::net::redact::redacted;
use crate::base::net::transfer::{self, Payload, Transfer};
use crate::base::net::{Address, percent_decoded, variable};
use crate::base::{Error, Result, tree};

pub enum Place {
    Folder(PathBuf),
    Http { base: Address, token: Option<String> },
    S3(Box<S3>),
}

impl Place {
    pub fn parse(text: &str) -> Result<Self> {
        // The text is not repeated, since there is no telling which part of a bad URL is the password.
        let unusable = |why: &str| {
            Error::bad_input(format!("`CROSSKILN_REMOTE` {why}")).hint(
                "name a folder, `https://HOST/PATH` or `s3://BUCKET/PREFIX`; percent-encode a password's punctuation",
            )
        };
        if !text.contains("://") {
            if redacted(text) != text && !Path::new(text).is_dir() {
                return Err(unusable("is no folder, and looks like a mistyped URL"));
            }
            return Ok(Self::Folder(std::path::absolute(text)?));
        }
        let url = Url::parse(text).map_err(|error| unusable(&format!("is no URL: {error}")))?;
        match url.scheme() {
            "file" => Ok(Self::Folder(url.to_file_path().map_err(|()| unusable("is a `file` URL with a host"))?)),
            _ if url[url::Position::BeforePath..].contains('@') => Err(unusable("has an `@` after its host")),
            "http" | "https" => {
                Ok(Self::Http { base: Address::new(url.as_str()), token: variable(&["CROSSKILN_REMOTE_TOKEN"]) })
            }
            "s3" => {
                let bucket = url.host_str().ok_or_else(|| unusable("names no bucket"))?;
                Ok(Self::S3(Box::new(S3::new(bucket, &percent_decoded(url.path())))))
            }
            _ => Err(unusable("has an unknown scheme")),
        }
    }

    /// The place's name for messages, without credentials.
    pub fn describe(&self) -> String {
        match self {
            Self::Folder(folder) => folder.display().to_string(),
            Self::Http { base, .. } => base.to_string(),
            Self::S3(s3) => s3.describe(),
        }
    }

    /// Fails for a folder that is not there. A server's paths need not exist before they are used.
    pub fn check_exists(&self, transfer: Transfer) -> Result<()> {
        let Self::Folder(folder) = self else { return Ok(()) };
        let folder = folder.clone();
        transfer
            .once(move |_| if folder.is_dir() { Ok(()) } else { Err(Error::failed("there is no such folder").into()) })
    }

    /// False if the shared store has no such file.
    pub fn download(&self, transfer: Transfer, name: &str, to: &Path) -> Result<bool> {
        match self {
            Self::Folder(folder) => {
                let (from, to) = (folder.join(name), to.to_owned());
                transfer.once(move |meter| {
                    let Some(file) = open(&from)? else { return Ok(false) };
                    let size = file.metadata().map_err(of_folder)?.len();
                    transfer::save(meter.on(file, 0, size), &to, 0, of_folder).map(|_| true)
                })
            }
            Self::Http { base, token } => transfer.download(&|| Request::new(&base.join(name), token.as_deref()), to),
            Self::S3(s3) => transfer.download(&|| s3.request_to_read(name), to),
        }
    }

    /// Up to `count` bytes from the start of a file, or none if the shared store has no such file.
    pub fn start_of(&self, transfer: Transfer, name: &str, count: u64) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Folder(folder) => {
                let (from, mut bytes) = (folder.join(name), Vec::new());
                transfer.once(move |_| {
                    let read = open(&from)?.map(|file| file.take(count).read_to_end(&mut bytes));
                    Ok(read.transpose().map_err(of_folder)?.map(|_| bytes))
                })
            }
            Self::Http { base, token } => {
                transfer.start_of(&|| Request::new(&base.join(name), token.as_deref()), count)
            }
            Self::S3(s3) => transfer.start_of(&|| s3.request_to_read(name), count),
        }
    }

    pub fn upload(&self, transfer: Transfer, name: &str, file: &Path) -> Result<()> {
        let size = fs_err::metadata(file)?.len();
        match self {
            Self::Folder(folder) => {
                let (contents, to) = (fs_err::File::open(file)?, folder.join(name));
                transfer.once(move |meter| tree::copy_atomically(meter.on(contents, 0, size), &to).map_err(of_folder))
            }
            Self::Http { base, token } => {
                let ask = || Request::new(&base.join(name), token.as_deref());
                transfer.send(&ask, Method::PUT, Payload::File(file.to_owned(), 0..size)).map(drop)
            }
            Self::S3(s3) => s3.upload(transfer, name, file, size),
        }
    }
}

fn open(file: &Path) -> Result<Option<fs_err::File>, Fault> {
    match fs_err::File::open(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some).map_err(of_folder),
    }
}

/// The system's words for a full disk would be taken for this machine's own.
fn of_folder(error: io::Error) -> Fault {
    Fault::from(match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            Error::failed("its disk is full").hint("free some space there; any of its files may be removed")
        }
        _ => Error::failed(error.to_string()).hint("check `CROSSKILN_REMOTE`, and that you may use that folder"),
    })
}
