//! Where a shared store is, and how a file gets there and back. Credentials stay in this file.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use url::Url;

use crate::base::net::http::Request;
use crate::base::net::redact::redacted;
use crate::base::net::transfer::Meter;
use crate::base::net::{Address, percent_decoded};
use crate::base::{Error, Result, tree};

const SIGNATURE_LIFE: Duration = Duration::from_secs(3600);

pub enum Place {
    Folder(PathBuf),
    Http { base: Address, token: Option<String> },
    S3 { bucket: Box<Bucket>, prefix: String, credentials: Option<Credentials> },
}

fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty()))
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
            "s3" => Self::s3(url.host_str().ok_or_else(|| unusable("names no bucket"))?, &percent_decoded(url.path())),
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

    /// The place's name for messages, without credentials.
    pub fn describe(&self) -> String {
        match self {
            Self::Folder(folder) => folder.display().to_string(),
            Self::Http { base, .. } => base.to_string(),
            Self::S3 { bucket, prefix, .. } => format!("s3://{}/{prefix}", bucket.name()),
        }
    }

    /// `None` if the shared store has no such file.
    pub fn get(&self, name: &str) -> Result<Option<Box<dyn Read>>> {
        let request = match self {
            Self::Folder(folder) => {
                return match fs_err::File::open(folder.join(name)) {
                    Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
                    opened => Ok(Some(Box::new(opened?))),
                };
            }
            Self::Http { base, token } => Request::new(&base.join(name), token.as_deref()),
            Self::S3 { bucket, prefix, credentials } => {
                signed(bucket.get_object(credentials.as_ref(), &format!("{prefix}{name}")))
            }
        };
        Ok(request?.get()?.map(|body| Box::new(body) as _))
    }

    pub fn put(&self, name: &str, file: &Path, meter: Meter) -> Result<()> {
        let (size, mut contents) = (fs_err::metadata(file)?.len(), meter.on(fs_err::File::open(file)?));
        let request = match self {
            Self::Folder(folder) => return Ok(tree::copy_atomically(contents, &folder.join(name))?),
            Self::Http { base, token } => Request::new(&base.join(name), token.as_deref()),
            Self::S3 { bucket, prefix, credentials } => {
                signed(bucket.put_object(credentials.as_ref(), &format!("{prefix}{name}")))
            }
        };
        request?.put(size, &mut contents)
    }
}

/// The signature and the session token stand in the query, which `Request` guards.
fn signed<'a>(action: impl S3Action<'a>) -> Result<Request> {
    Request::new(&Address::new(action.sign(SIGNATURE_LIFE).as_str()), None)
}
