//! Unpacks a source archive, without its top folder.

use std::cell::Cell;
use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use liblzma::stream::MtStreamBuilder;

use crate::error::{Error, Result};
use crate::host;

/// What the parallel xz decoder may use before it drops to fewer threads.
const DECODER_MEMORY: u64 = 300 << 20;
/// The largest dictionary of xz's presets takes 65 MiB.
const MOST_DECODER_MEMORY: u64 = 512 << 20;
/// LLVM has 2 GiB in 170,000 files.
pub const MOST_BYTES: u64 = 8 << 30;
const MOST_ENTRIES: usize = 2_000_000;
/// Long names and extended headers are read into memory.
const MOST_HEADER_BYTES: u64 = 1 << 20;

/// What an archive has said that it holds, so far.
#[derive(Default)]
struct Tally {
    bytes: u64,
    entries: usize,
}

impl Tally {
    fn add(&mut self, bytes: u64) -> Result<()> {
        (self.bytes, self.entries) = (self.bytes.saturating_add(bytes), self.entries + 1);
        if self.bytes <= MOST_BYTES && self.entries <= MOST_ENTRIES {
            return Ok(());
        }
        Err(Error::bad_input(format!("the archive holds more than {} GiB or {MOST_ENTRIES} files", MOST_BYTES >> 30))
            .hint("if it is the right one, unpack it yourself and name the folder"))
    }
}

/// Reads no more than it has been allowed.
struct Rationed<'a>(Box<dyn Read>, &'a Cell<u64>);

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(length as u64);
        self.1.set(left.ok_or_else(|| std::io::Error::other("the archive has a header of more than 1 MiB"))?);
        Ok(length)
    }
}

/// Unpacks the entries below `folders`, or all if there are none.
pub fn unpack(archive: &Path, folders: &[&str], to: &Path) -> Result<()> {
    unpack_some(archive, |path| folders.is_empty() || folders.iter().any(|folder| path.starts_with(folder)), to)
        .map(drop)
}

/// Returns the name of the top folder.
pub fn unpack_some(archive: &Path, is_wanted: impl Fn(&Path) -> bool, to: &Path) -> Result<PathBuf> {
    fs_err::create_dir_all(to)?;
    let to = fs_err::canonicalize(to)?;
    if BufReader::new(fs_err::File::open(archive)?).fill_buf()?.starts_with(b"7z\xbc\xaf") {
        return unpack_7z(archive, is_wanted, &to);
    }
    let mut top_folder = None;
    let (mut tally, ration) = (Tally::default(), Cell::new(MOST_HEADER_BYTES));
    let mut tar = tar::Archive::new(Rationed(decompress(archive)?, &ration));
    tar.set_preserve_mtime(false);
    for entry in tar.entries()? {
        let mut entry = entry?;
        tally.add(entry.size())?;
        ration.set(entry.size() + MOST_HEADER_BYTES);
        let kind = entry.header().entry_type();
        if !(kind.is_file() || kind.is_symlink() || kind.is_hard_link()) {
            continue;
        }
        let path = below_top_folder(&entry.path()?, &mut top_folder)?;
        if !is_wanted(&path) {
            continue;
        }
        let destination = checked_destination(&to, &path)?;
        if let Some(original) = entry.link_name()?.filter(|_| kind.is_hard_link()) {
            let original = checked_destination(&to, &below_top_folder(&original, &mut top_folder)?)?;
            fs_err::hard_link(original, destination)?;
            continue;
        }
        entry.unpack(&destination).map_err(with_cause)?;
        if kind.is_file() {
            host::set_mode(&destination, if entry.header().mode()? & 0o100 == 0 { 0o444 } else { 0o555 })?;
        }
    }
    Ok(top_folder.unwrap_or_default())
}

/// The tar crate names the file, and keeps the reason to itself.
fn with_cause(error: std::io::Error) -> Error {
    let causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
    Error::failed(error.to_string()).details(causes.last().map(|cause| cause.to_string()))
}

fn unpack_7z(archive: &Path, is_wanted: impl Fn(&Path) -> bool, to: &Path) -> Result<PathBuf> {
    let damaged = |error: sevenz_rust2::Error| Error::bad_input(format!("the 7z archive cannot be read: {error}"));
    let mut top_folder = None;
    let mut unpack_one = |name: &str, mut contents: &mut dyn Read| -> Result<()> {
        let path = below_top_folder(Path::new(&name.replace('\\', "/")), &mut top_folder)?;
        // Files share one stream, so those that are left out must be read too.
        match is_wanted(&path) {
            true => std::io::copy(&mut contents, &mut fs_err::File::create(checked_destination(to, &path)?)?)?,
            false => std::io::copy(&mut contents, &mut std::io::sink())?,
        };
        Ok(())
    };
    let mut outcome = Ok(());
    let mut reader = sevenz_rust2::ArchiveReader::open(archive, sevenz_rust2::Password::empty()).map_err(damaged)?;
    let mut tally = Tally::default();
    reader.archive().files.iter().try_for_each(|file| tally.add(file.size()))?;
    let visit = |entry: &sevenz_rust2::ArchiveEntry, contents: &mut dyn Read| {
        if outcome.is_ok() && !entry.is_directory() {
            outcome = unpack_one(entry.name(), contents);
        }
        Ok(outcome.is_ok())
    };
    reader.for_each_entries(visit).map_err(damaged)?;
    outcome.map(|()| top_folder.unwrap_or_default())
}

fn decompress(archive: &Path) -> Result<Box<dyn Read>> {
    let mut file = BufReader::with_capacity(1 << 16, fs_err::File::open(archive)?);
    Ok(match file.fill_buf()? {
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            let threads = std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
            let mut decoder = MtStreamBuilder::new();
            decoder.threads(threads).memlimit_threading(DECODER_MEMORY).memlimit_stop(MOST_DECODER_MEMORY);
            let stream = decoder.decoder().map_err(std::io::Error::from)?;
            Box::new(BufReader::with_capacity(1 << 20, liblzma::bufread::XzDecoder::new_stream(file, stream)))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(file)?),
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        start if start.get(257..262) == Some(b"ustar") => Box::new(file),
        _ => {
            return Err(Error::bad_input(
                "the archive is not a `.tar`, `.tar.gz`, `.tar.xz`, `.tar.zst` or `.7z` file",
            ));
        }
    })
}

fn below_top_folder(path: &Path, top_folder: &mut Option<PathBuf>) -> Result<PathBuf> {
    if !is_contained(path) {
        return Err(Error::bad_input(format!("the archive's `{}` would land outside its folder", path.display())));
    }
    let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    let top = top_folder.get_or_insert_with(|| path.components().take(1).collect());
    path.strip_prefix(top).ok().filter(|rest| !rest.as_os_str().is_empty()).map(Path::to_owned).ok_or_else(|| {
        Error::bad_input(format!("the archive's `{}` is not below a single top folder", path.display()))
            .hint("pack the source's folder itself, as releases do")
    })
}

/// Whether a relative path stays below the folder that it is joined to.
pub fn is_contained(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Where a link in the relative `folder` leads, unless that is above the folder's root.
pub fn joined_within(folder: &Path, link: &Path) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for part in link.components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    Some(path)
}

/// Makes the parent folders, and refuses a path that passes through a link.
pub fn checked_destination(root: &Path, path: &Path) -> Result<PathBuf> {
    let mut folder = root.to_owned();
    for part in path.parent().into_iter().flat_map(Path::components) {
        folder.push(part);
        match std::fs::symlink_metadata(&folder) {
            Ok(meta) if meta.is_dir() => {}
            Ok(_) => return Err(Error::bad_input(format!("the archive's `{}` passes through a link", path.display()))),
            Err(_) => fs_err::create_dir(&folder)?,
        }
    }
    Ok(root.join(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unpack_entries(entries: &[(&str, Option<&str>)], folders: &[&str]) -> (tempfile::TempDir, Result<()>) {
        let dir = tempfile::tempdir().unwrap();
        let mut builder = tar::Builder::new(Vec::new());
        for (path, link) in entries {
            let mut header = tar::Header::new_ustar();
            // The crate's setter refuses the paths that these tests need.
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_size(0);
            header.set_mode(0o644);
            if let Some(link) = link {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_link_name(link).unwrap();
            }
            header.set_cksum();
            builder.append(&header, &[][..]).unwrap();
        }
        fs_err::write(dir.path().join("a.tar"), builder.into_inner().unwrap()).unwrap();
        let result = unpack(&dir.path().join("a.tar"), folders, &dir.path().join("out"));
        (dir, result)
    }

    #[test]
    fn only_the_named_folders_are_unpacked() {
        let (dir, result) = unpack_entries(&[("top/libc/a", None), ("top/libcxx/b", None)], &["libc"]);
        result.unwrap();
        assert_eq!(crate::store::tree::files(&dir.path().join("out")).unwrap(), [Path::new("libc/a")]);
    }

    #[test]
    fn a_file_replaces_a_link_of_its_name_and_is_not_written_through_it() {
        let (dir, result) = unpack_entries(&[("top/a", Some("../escaped")), ("top/a", None)], &[]);
        result.unwrap();
        assert!(dir.path().join("out/a").is_file() && !dir.path().join("escaped").exists());
    }

    #[test]
    fn nothing_lands_outside_the_folder() {
        let through_link = [("top/up", Some("..")), ("top/up/escaped", None)];
        for entries in [&[("top/../escaped", None)][..], &[("/top/escaped", None)], &through_link] {
            let (dir, result) = unpack_entries(entries, &[]);
            assert_eq!(result.unwrap_err().exit_code(), 2);
            assert!(!dir.path().join("escaped").exists());
        }
    }
}
