//! A shared store in an S3 bucket.

mod credentials;
mod profile;
mod roles;

use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use ureq::http::Method;

use crate::base::net::http::Request;
use crate::base::net::retry::Patience;
use crate::base::net::transfer::{Payload, Transfer};
use crate::base::net::{Address, xml_field};
use crate::base::{Error, Result};
use credentials::Keys;
use profile::Profile;

const SIGNATURE_LIFE: Duration = Duration::from_secs(3600);
/// A larger file goes in parts: S3 takes at most 5 GB at once, and a cut connection then loses only one part.
const PART_BYTES: u64 = 16 << 20;

pub struct S3 {
    name: String,
    /// Empty, or with a final slash.
    prefix: String,
    /// Both are found at the first request, so a command that makes none reads no file and starts no program for them.
    site: OnceLock<Result<(Bucket, Profile)>>,
    keys: Mutex<Option<Result<Option<Keys>>>>,
}

impl S3 {
    pub fn new(name: &str, prefix: &str) -> Self {
        let prefix = prefix.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();
        Self { name: name.into(), prefix, site: OnceLock::new(), keys: Mutex::default() }
    }

    pub fn describe(&self) -> String {
        format!("s3://{}/{}", self.name, self.prefix)
    }

    fn site(&self) -> Result<&(Bucket, Profile)> {
        let find = || Profile::read().and_then(|profile| Ok((bucket(&self.name, &profile)?, profile)));
        self.site.get_or_init(find).as_ref().map_err(Error::clone)
    }

    /// The signature and the session token stand in the query, which `Request` guards.
    fn signed(&self, name: &str, sign: impl Fn(&Bucket, Option<&Credentials>, &str) -> url::Url) -> Result<Request> {
        let (bucket, profile) = self.site()?;
        let mut known = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        known.take_if(|keys| matches!(keys, Ok(Some(keys)) if keys.are_stale()));
        let keys = known.get_or_insert_with(|| credentials::find(profile)).as_ref().map_err(Error::clone)?;
        let url = sign(bucket, keys.as_ref().map(|keys| &keys.credentials), &format!("{}{name}", self.prefix));
        Request::new(&Address::new(url.as_str()), None)
    }

    pub fn request_to_read(&self, name: &str) -> Result<Request> {
        self.signed(name, |bucket, keys, object| bucket.get_object(keys, object).sign(SIGNATURE_LIFE))
    }

    pub fn upload(&self, transfer: Transfer, name: &str, file: &Path, size: u64) -> Result<()> {
        if size <= PART_BYTES {
            let ask = || self.signed(name, |bucket, keys, object| bucket.put_object(keys, object).sign(SIGNATURE_LIFE));
            return transfer.send(&ask, Method::PUT, Payload::File(file.to_owned(), 0..size)).map(drop);
        }
        let begin = |bucket: &Bucket, keys: Option<&Credentials>, object: &str| {
            bucket.create_multipart_upload(keys, object).sign(SIGNATURE_LIFE)
        };
        let begun = transfer.send(&|| self.signed(name, begin), Method::POST, Payload::Text(String::new()))?;
        let id = xml_field(&begun.text, "UploadId").ok_or_else(lacks_parts)?;
        self.upload_parts(transfer, name, &id, file, size).inspect_err(|_| {
            // The parts would cost storage for ever. The push has failed whether or not they can be removed.
            let abort = |bucket: &Bucket, keys: Option<&Credentials>, object: &str| {
                bucket.abort_multipart_upload(keys, object, &id).sign(SIGNATURE_LIFE)
            };
            let transfer = Transfer { patience: Patience::SHORT, ..transfer };
            let _ = transfer.send(&|| self.signed(name, abort), Method::DELETE, Payload::Text(String::new()));
        })
    }

    fn upload_parts(&self, transfer: Transfer, name: &str, id: &str, file: &Path, size: u64) -> Result<()> {
        let mut tags = Vec::new();
        for (number, start) in (1..=u16::MAX).zip((0..size).step_by(PART_BYTES as usize)) {
            let sign = |bucket: &Bucket, keys: Option<&Credentials>, object: &str| {
                bucket.upload_part(keys, object, number, id).sign(SIGNATURE_LIFE)
            };
            let part = Payload::File(file.to_owned(), start..size.min(start + PART_BYTES));
            tags.push(transfer.send(&|| self.signed(name, sign), Method::PUT, part)?.etag.ok_or_else(lacks_parts)?);
        }
        let tags = || tags.iter().map(String::as_str);
        let finish = |bucket: &Bucket, keys: Option<&Credentials>, object: &str| {
            bucket.complete_multipart_upload(keys, object, id, tags()).sign(SIGNATURE_LIFE)
        };
        let list = self.site()?.0.complete_multipart_upload(None, name, id, tags()).body();
        transfer.send(&|| self.signed(name, finish), Method::POST, Payload::Text(list)).map(drop)
    }
}

fn lacks_parts() -> Error {
    Error::failed("the server does not take an upload in parts as S3 does").hint("check the S3 endpoint")
}

fn bucket(name: &str, profile: &Profile) -> Result<Bucket> {
    let stated = profile.endpoint("s3");
    let is_virtual = match profile.addressing_style().as_deref() {
        Some("virtual") => true,
        Some("path") => false,
        // Amazon's certificate covers no name with a further dot.
        _ => stated.is_none() && !name.contains('.'),
    };
    let endpoint = format!("{}/", stated.unwrap_or_else(|| profile.amazons_endpoint("s3")).trim_end_matches('/'));
    let style = if is_virtual { UrlStyle::VirtualHost } else { UrlStyle::Path };
    let bucket = endpoint.parse().ok().and_then(|url| Bucket::new(url, style, name.to_owned(), profile.region()).ok());
    bucket.ok_or_else(|| {
        Error::bad_input("the S3 endpoint is no URL")
            .hint("set `AWS_ENDPOINT_URL` or the profile's `endpoint_url` to `https://HOST`, or check the region")
    })
}
