//! Where a shared store is, and how a file gets there and back. Credentials stay in this file.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use url::Url;

use crate::error::{Error, Result};
use crate::host;
use crate::source::transfer::{self, Meter};
use crate::store::tree;

const SIGNATURE_LIFE: Duration = Duration::from_secs(3600);

pub enum Place {
    Folder(PathBuf),
    Http { base: Url, authorization: Option<String> },
    S3 { bucket: Box<Bucket>, prefix: String, credentials: Option<Credentials> },
}

fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty()))
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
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
            return Ok(Self::Folder(std::path::absolute(text)?));
        }
        let mut url = Url::parse(text).map_err(|error| unusable(&format!("is no URL: {error}")))?;
        match url.scheme() {
            "file" => Ok(Self::Folder(url.to_file_path().map_err(|()| unusable("is a `file` URL with a host"))?)),
            _ if url[url::Position::BeforePath..].contains('@') => Err(unusable("has an `@` after its host")),
            "http" | "https" => {
                let login = format!("{}:{}", decoded(url.username()), decoded(url.password().unwrap_or_default()));
                let basic = (login != ":").then(|| format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(login)));
                let bearer = variable(&["CROSSKILN_REMOTE_TOKEN"]).map(|token| format!("Bearer {token}"));
                let _ = (url.set_username(""), url.set_password(None));
                Ok(Self::Http { base: url, authorization: bearer.or(basic) })
            }
            "s3" => Self::s3(url.host_str().ok_or_else(|| unusable("names no bucket"))?, &decoded(url.path())),
            _ => Err(unusable("has an unknown scheme")),
        }
    }

    fn s3(name: &str, prefix: &str) -> Result<Self> {
        let region = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1".into());
        let (endpoint, style) = match variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]) {
            Some(endpoint) => (format!("{}/", endpoint.trim_end_matches('/')), UrlStyle::Path),
            // The certificate covers no name with a further dot.
            None if name.contains('.') => (format!("https://s3.{region}.amazonaws.com"), UrlStyle::Path),
            None => (format!("https://s3.{region}.amazonaws.com"), UrlStyle::VirtualHost),
        };
        let bucket =
            endpoint.parse().ok().and_then(|endpoint| Bucket::new(endpoint, style, name.to_owned(), region).ok());
        let bucket = bucket.map(Box::new).ok_or_else(|| {
            Error::bad_input("the S3 endpoint is no URL")
                .hint("set `AWS_ENDPOINT_URL` to `https://HOST`, or check `AWS_REGION`")
        })?;
        let keys = variable(&["AWS_ACCESS_KEY_ID"]).zip(variable(&["AWS_SECRET_ACCESS_KEY"]));
        let credentials = keys.map(|(key, secret)| match variable(&["AWS_SESSION_TOKEN"]) {
            Some(token) => Credentials::new_with_token(key, secret, token),
            None => Credentials::new(key, secret),
        });
        let prefix = prefix.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();
        Ok(Self::S3 { bucket, prefix, credentials })
    }

    /// Without credentials.
    pub fn describe(&self) -> String {
        match self {
            Self::Folder(folder) => folder.display().to_string(),
            Self::Http { base, .. } => base[..url::Position::AfterPath].to_owned(),
            Self::S3 { bucket, prefix, .. } => format!("s3://{}/{prefix}", bucket.name()),
        }
    }

    fn authorized<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        match self {
            Self::Http { authorization: Some(value), .. } => request.header("Authorization", value),
            _ => request,
        }
    }

    /// None if it has no such file.
    pub fn get(&self, agent: &ureq::Agent, name: &str) -> Result<Option<Box<dyn Read>>> {
        let url = match self {
            Self::Folder(folder) => {
                return match fs_err::File::open(folder.join(name)) {
                    Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
                    opened => Ok(Some(Box::new(opened?))),
                };
            }
            Self::Http { base, .. } => below(base, name),
            Self::S3 { bucket, prefix, credentials } => {
                bucket.get_object(credentials.as_ref(), &format!("{prefix}{name}")).sign(SIGNATURE_LIFE)
            }
        };
        match self.authorized(agent.get(url.as_str())).call() {
            Err(ureq::Error::StatusCode(404)) => Ok(None),
            answer => Ok(Some(Box::new(answer.map_err(transfer::explain)?.into_body().into_reader()))),
        }
    }

    pub fn put(&self, agent: &ureq::Agent, name: &str, file: &Path, meter: Meter) -> Result<()> {
        let (size, mut contents) = (fs_err::metadata(file)?.len(), meter.on(fs_err::File::open(file)?));
        let url = match self {
            Self::Folder(folder) => return copy_atomically(contents, &folder.join(name)),
            Self::Http { base, .. } => below(base, name),
            Self::S3 { bucket, prefix, credentials } => {
                bucket.put_object(credentials.as_ref(), &format!("{prefix}{name}")).sign(SIGNATURE_LIFE)
            }
        };
        let request = self.authorized(agent.put(url.as_str())).header("Content-Length", size);
        request.send(ureq::SendBody::from_reader(&mut contents)).map(drop).map_err(transfer::explain)
    }
}

fn below(base: &Url, name: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{name}", base.path().trim_end_matches('/')));
    url
}

fn copy_atomically(mut contents: impl Read, to: &Path) -> Result<()> {
    tree::create_parent(to)?;
    let mut part = tempfile::NamedTempFile::new_in(to.parent().unwrap_or(to))?;
    std::io::copy(&mut contents, &mut part)?;
    host::set_mode(part.path(), 0o644)?;
    Ok(fs_err::rename(part.path(), to)?)
}
