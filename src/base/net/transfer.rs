//! Moves files over a connection that may be busy, cut or stalled.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ureq::http::{HeaderName, Method, Response, header};

use super::fault::{self, Fault, Outlook};
use super::gauge::Gauge;
use super::http::{Request, header_of};
use super::pace::{self, Meter};
use super::retry::Patience;
use crate::base::archive::MOST_BYTES;
use crate::base::{Error, Result, process, tree};

/// A cut connection that brought less than this counts as a failed attempt, so that the attempts come to an end.
const LEAST_GAIN: u64 = 1000;
const MOST_REPLY_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    /// What is moved, for progress lines.
    pub title: &'a str,
    pub patience: Patience,
}

/// Makes the request anew for each attempt, since a signature or a token can run out.
pub type Ask<'a> = &'a dyn Fn() -> Result<Request>;

#[derive(Clone)]
pub enum Payload {
    Text(String),
    /// Some bytes of a file.
    File(PathBuf, Range<u64>),
}

pub struct Reply {
    pub etag: Option<String>,
    pub text: String,
}

/// A download's file, and what the server said of the version that it holds the start of.
struct Partial {
    file: PathBuf,
    version: Mutex<Option<String>>,
}

impl Transfer<'_> {
    /// One attempt that needs no HTTP, such as a copy from a mounted folder.
    pub fn once<T: Send + 'static>(&self, job: impl FnOnce(&Meter) -> Result<T, Fault> + Send + 'static) -> Result<T> {
        Ok(pace::hold(&self.patience, &mut Gauge::new(self.title), job)?)
    }

    /// False if the server has no such file. After a cut it asks only for the rest.
    pub fn download(&self, ask: Ask, file: &Path) -> Result<bool> {
        tree::remove_if_present(file)?;
        let partial = Arc::new(Partial { file: file.to_owned(), version: Mutex::default() });
        let (mut gauge, mut furthest) = (Gauge::new(self.title), 0);
        self.patience.retrying(self.title, |answer_time| {
            let (request, shared) = (ask()?, partial.clone());
            let outcome =
                pace::hold(&self.patience, &mut gauge, move |meter| shared.extend(request, answer_time, meter));
            outcome.map_err(|fault| {
                let gain = partial.length().saturating_sub(furthest);
                furthest += gain;
                let least = if fault.outlook == Outlook::Silent { self.patience.least_bytes } else { LEAST_GAIN };
                Fault { has_gained: gain >= least, ..fault }
            })
        })
    }

    /// Up to `count` bytes from the start of a file, or none if the server has no such file.
    pub fn start_of(&self, ask: Ask, count: u64) -> Result<Option<Vec<u8>>> {
        self.each_attempt(ask, move |request, answer_time, _| {
            let answer = request.get(&[(header::RANGE, format!("bytes=0-{}", count - 1))], answer_time)?;
            match answer.status().as_u16() {
                200 | 206 => read_some(answer, count).map(Some),
                416 => Ok(Some(Vec::new())),
                _ => absence(answer).map(|()| None),
            }
        })
    }

    pub fn send(&self, ask: Ask, method: Method, payload: Payload) -> Result<Reply> {
        self.each_attempt(ask, move |request, _, meter| {
            let answer = match &payload {
                Payload::Text(text) => request.send(&method, text.len() as u64, &mut text.as_bytes())?,
                Payload::File(path, range) => {
                    let mut file = fs_err::File::open(path).map_err(Fault::of_local_file)?;
                    let total = file.metadata().map_err(Fault::of_local_file)?.len();
                    file.seek(SeekFrom::Start(range.start)).map_err(Fault::of_local_file)?;
                    let size = range.end - range.start;
                    request.send(&method, size, &mut meter.on(file.take(size), range.start, total))?
                }
            };
            let etag = header_of(&answer, header::ETAG);
            let text = process::text(&read_some(answer, MOST_REPLY_BYTES)?);
            // S3 sends 200 before it starts a long job, and so reports that job's failure in the body.
            match super::xml_field(&text, "Error") {
                Some(_) => Err(Fault::of_status(500, None)),
                None => Ok(Reply { etag, text }),
            }
        })
    }

    fn each_attempt<T: Send + 'static>(
        &self,
        ask: Ask,
        attempt: impl Fn(Request, Duration, &Meter) -> Result<T, Fault> + Clone + Send + 'static,
    ) -> Result<T> {
        let mut gauge = Gauge::new(self.title);
        self.patience.retrying(self.title, |answer_time| {
            let (request, attempt) = (ask()?, attempt.clone());
            pace::hold(&self.patience, &mut gauge, move |meter| attempt(request, answer_time, meter))
        })
    }
}

fn read_some(answer: Response<ureq::Body>, most: u64) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    answer.into_body().into_reader().take(most).read_to_end(&mut bytes).map_err(cut)?;
    Ok(bytes)
}

fn cut(error: io::Error) -> Fault {
    Fault::cut(&error.kind().to_string())
}

/// Succeeds if the answer says that there is no such file.
fn absence(answer: Response<ureq::Body>) -> Result<(), Fault> {
    if answer.status() != 404 {
        return Err(Fault::of_answer(answer));
    }
    match fault::error_code(answer.into_body()).as_deref() {
        code @ Some("NoSuchBucket") => Err(Fault::of_status(404, code)),
        _ => Ok(()),
    }
}

impl Partial {
    fn length(&self) -> u64 {
        self.file.metadata().map_or(0, |meta| meta.len())
    }

    fn extend(&self, request: Request, answer_time: Duration, meter: &Meter) -> Result<bool, Fault> {
        let version = || self.version.lock().unwrap_or_else(PoisonError::into_inner);
        let (length, mut headers) = (self.length(), Vec::<(HeaderName, String)>::new());
        if length > 0 {
            headers.push((header::RANGE, format!("bytes={length}-")));
            headers.extend(version().clone().map(|version| (header::IF_RANGE, version)));
        }
        let answer = request.get(&headers, answer_time)?;
        // An attempt that was given up while it waited must not touch the file.
        meter.on(io::empty(), 0, 0).read(&mut []).map_err(cut)?;
        let remove = || tree::remove_if_present(&self.file).map_err(Fault::of_local_file);
        let (start, total) = match (answer.status().as_u16(), content_range(&answer)) {
            (200, _) => remove().map(|()| (0, answer.body().content_length()))?,
            (206, Some((start, total))) if start <= length && is_version(&answer, &version()) => (start, total),
            (206 | 416, _) => return remove().and(Err(Fault::cut("the server cannot give the rest"))),
            _ => return absence(answer).map(|()| false),
        };
        if total.is_some_and(|total| total > MOST_BYTES) {
            return Err(too_large());
        }
        *version() = version_of(&answer);
        let body = meter.on(answer.into_body().into_reader(), start, total.unwrap_or(0));
        let end = save(body, &self.file, start, cut)?;
        if total.is_some_and(|total| end < total) { Err(Fault::cut("the server sent only a part")) } else { Ok(true) }
    }
}

/// Only a strong entity tag or a date may stand in `If-Range`.
fn version_of<B>(answer: &Response<B>) -> Option<String> {
    let tag = header_of(answer, header::ETAG).filter(|tag| !tag.starts_with("W/"));
    tag.or_else(|| header_of(answer, header::LAST_MODIFIED))
}

/// S3 and others send a range whatever `If-Range` says.
fn is_version<B>(answer: &Response<B>, wanted: &Option<String>) -> bool {
    wanted.is_none() || version_of(answer).is_none_or(|version| Some(version) == *wanted)
}

/// The first byte's place and the whole size, from `bytes 5-9/10`.
fn content_range<B>(answer: &Response<B>) -> Option<(u64, Option<u64>)> {
    let text = header_of(answer, header::CONTENT_RANGE)?;
    let (range, total) = text.trim_start_matches("bytes").split_once('/')?;
    Some((range.split_once('-')?.0.trim().parse().ok()?, total.trim().parse().ok()))
}

fn too_large() -> Fault {
    Error::failed(format!("it is larger than {} GiB", MOST_BYTES >> 30)).hint("check the address").into()
}

/// Writes from `start` on, and returns where the writing ended. `blame` is for a failure of the reader.
pub fn save(mut reader: impl Read, file: &Path, start: u64, blame: fn(io::Error) -> Fault) -> Result<u64, Fault> {
    let opened = fs_err::OpenOptions::new().write(true).create(true).truncate(false).open(file);
    let mut file = opened.map_err(Fault::of_local_file)?;
    let (mut end, mut buffer) = (file.seek(SeekFrom::Start(start)).map_err(Fault::of_local_file)?, vec![0; 1 << 16]);
    while let length @ 1.. = reader.read(&mut buffer).map_err(blame)? {
        file.write_all(buffer.split_at(length).0).map_err(Fault::of_local_file)?;
        end += length as u64;
        if end > MOST_BYTES {
            return Err(too_large());
        }
    }
    Ok(end)
}
