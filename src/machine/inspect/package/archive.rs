//! A zip, read with limits. No name in it ever becomes a path on this machine.

use std::collections::HashSet;
use std::io::{BufReader, Read, Write};
use std::path::Path;

use zip::{CompressionMethod, ZipArchive};

use crate::base::{Error, Result};
use crate::machine::inspect::{Mapped, name_of};

const MOST_UNPACKED_GIB: u64 = 4;
const MOST_METADATA_MIB: u64 = 16;
/// Enough for any magic number.
const START: u64 = 8;
const DIRECTORY_ENTRY_MAGIC: &[u8] = b"PK\x01\x02";

pub struct Archive {
    pub name: String,
    /// The files, without the folders.
    pub entries: Vec<Entry>,
    zip: ZipArchive<BufReader<fs_err::File>>,
    unpacked: u64,
}

#[derive(Clone)]
pub struct Entry {
    pub path: String,
    /// For messages, as in `app.apk(lib/x86/liba.so)`.
    pub name: String,
    /// Where its bytes lie in the zip, unless they are compressed.
    pub stored_at: Option<u64>,
    /// Its first bytes.
    pub start: Vec<u8>,
    index: usize,
    size: u64,
}

fn damaged(name: &str, cause: impl ToString) -> Error {
    Error::bad_input(format!("`{name}` is not a zip, or is damaged or cut short"))
        .detail(cause.to_string())
        .hint("download or build it again")
}

fn refused(name: &str, what: String, cause: &str) -> Error {
    Error::bad_input(format!("`{name}` {what}")).detail(cause).hint("pack it again with the usual tools")
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = fs_err::File::open(path).map_err(|error| Error::bad_input(error.to_string()))?;
        let mut zip = ZipArchive::new(BufReader::new(file)).map_err(|error| damaged(&name, error))?;
        if let Some(twice) = repeated_name(Mapped::open(path)?.bytes(), zip.central_directory_start()) {
            let what = format!("has two files named `{}`", twice.escape_debug());
            return Err(refused(&name, what, "installers refuse that, or differ in which one they take"));
        }
        let mut entries = Vec::new();
        for index in 0..zip.len() {
            entries.extend(read_entry(&mut zip, index, &name)?);
        }
        Ok(Self { name, entries, zip, unpacked: 0 })
    }

    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.path == path)
    }

    /// The bytes of a small file, if it is there.
    pub fn read(&mut self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(entry) = self.entry(path).cloned() else { return Ok(None) };
        if entry.size > MOST_METADATA_MIB << 20 {
            let what = format!("has a `{path}` of {} bytes", entry.size);
            return Err(refused(&self.name, what, &format!("the limit for metadata is {MOST_METADATA_MIB} MiB")));
        }
        let mut bytes = Vec::new();
        self.copy(&entry, &mut bytes)?;
        Ok(Some(bytes))
    }

    pub fn unpack(&mut self, entry: &Entry, to: &Path) -> Result<()> {
        self.unpacked = self.unpacked.saturating_add(entry.size);
        if self.unpacked > MOST_UNPACKED_GIB << 30 {
            let fact = format!("`{}` has more than the limit of {MOST_UNPACKED_GIB} GiB of native code", self.name);
            return Err(Error::bad_input(fact)
                .detail(format!("`{}` alone unpacks to {} bytes", entry.path, entry.size))
                .hint("if that is meant, unpack it and name its libraries"));
        }
        self.copy(entry, &mut fs_err::File::create(to)?)
    }

    /// Stops at the size that the zip states. Failures to read and to write get different messages.
    fn copy(&mut self, entry: &Entry, to: &mut impl Write) -> Result<()> {
        let unreadable = |cause: &dyn std::fmt::Display| damaged(&self.name, format!("`{}`: {cause}", entry.path));
        let mut file = self.zip.by_index(entry.index).map_err(|error| unreadable(&error))?;
        let (mut buffer, mut left) = (vec![0; 1 << 16], entry.size);
        loop {
            let count = file.read(&mut buffer).map_err(|error| unreadable(&error))?;
            left = match (left.checked_sub(count as u64), count) {
                (Some(0), 0) => return Ok(()),
                (Some(left), 1..) => left,
                _ => return Err(unreadable(&"its size is not the one that the zip states")),
            };
            to.write_all(buffer.get(..count).unwrap_or_default())?;
        }
    }
}

fn read_entry(zip: &mut ZipArchive<BufReader<fs_err::File>>, index: usize, name: &str) -> Result<Option<Entry>> {
    let raw = zip.by_index_raw(index).map_err(|error| damaged(name, error))?;
    let path = name_of(raw.name_raw()).replace(char::is_control, "?");
    if path.starts_with('/') || path.split(['/', '\\']).any(|part| part == "..") {
        return Err(refused(name, format!("has a file named `{path}`"), "that leads out of the package"));
    }
    if path.ends_with('/') {
        return Ok(None);
    }
    let (is_stored, size) = (raw.compression() == CompressionMethod::Stored, raw.size());
    if raw.encrypted() || !(is_stored || raw.compression() == CompressionMethod::Deflated) {
        let how = if raw.encrypted() { "encrypted" } else { "compressed by another method than Deflate" };
        return Err(refused(name, format!("has `{path}` {how}"), "only stored and deflated files can be read"));
    }
    let stored_at = raw.data_start().filter(|_| is_stored);
    drop(raw);
    let unreadable = |cause: &dyn std::fmt::Display| damaged(name, format!("`{path}`: {cause}"));
    let mut start = Vec::new();
    let file = zip.by_index(index).map_err(|error| unreadable(&error))?;
    file.take(START).read_to_end(&mut start).map_err(|error| unreadable(&error))?;
    Ok(Some(Entry { name: format!("{name}({path})"), path, stored_at, start, index, size }))
}

/// The `zip` crate keeps only the last file of each name, so this walks the central directory itself.
fn repeated_name(data: &[u8], directory_start: u64) -> Option<String> {
    const FIXED_PART: usize = 46;
    let (mut rest, mut seen) = (data.get(directory_start.try_into().ok()?..)?, HashSet::new());
    while rest.starts_with(DIRECTORY_ENTRY_MAGIC) {
        let length = |at: usize| Some(usize::from(u16::from_le_bytes(*rest.get(at..)?.first_chunk()?)));
        let (name, extra, comment) = (length(28)?, length(30)?, length(32)?);
        let path = rest.get(FIXED_PART..FIXED_PART + name)?;
        if !seen.insert(path) && !path.ends_with(b"/") {
            return Some(name_of(path));
        }
        rest = rest.get(FIXED_PART + name + extra + comment..)?;
    }
    None
}
