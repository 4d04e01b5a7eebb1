//! Unpacks a source archive, without its top folder, or a binary package.

pub mod links;

use std::cell::Cell;
use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use liblzma::stream::MtStreamBuilder;

use super::{Error, Result, host, tree};
pub use links::stays_inside;

/// What the parallel xz decoder may use before it drops to fewer threads.
const DECODER_MEMORY: u64 = 300 << 20;
/// The largest dictionary of xz's presets takes 65 MiB.
const MOST_DECODER_MEMORY: u64 = 512 << 20;
/// LLVM has 2 GiB in 170,000 files.
pub const MOST_BYTES: u64 = 8 << 30;
const MOST_ENTRIES: usize = 2_000_000;
/// Long names and extended headers are read into memory.
const MOST_HEADER_BYTES: u64 = 1 << 20;

const UNKNOWN_FORMAT: &str = "the archive is not a `.tar`, `.tar.gz`, `.tar.bz2`, `.tar.xz`, `.tar.zst` or `.7z` file";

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

/// A reader that fails once it has read more bytes than the cell allows.
struct Rationed<'a>(Box<dyn Read>, &'a Cell<u64>);

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(length as u64);
        self.1.set(left.ok_or_else(|| std::io::Error::other("the archive has a header of more than 1 MiB"))?);
        Ok(length)
    }
}

pub struct Unpacked {
    pub top_folder: PathBuf,
    /// The links that were left out, since they lead outside the folder.
    pub links_out: Vec<PathBuf>,
}

/// Unpacks the entries below `folders`, or all if there are none.
pub fn unpack(archive: &Path, folders: &[&str], to: &Path) -> Result<()> {
    unpack_all(&[archive.to_owned()], folders, to)
}

/// As `unpack`, for several archives that make one tree.
pub fn unpack_all(archives: &[PathBuf], folders: &[&str], to: &Path) -> Result<()> {
    let is_wanted = |path: &Path| folders.is_empty() || folders.iter().any(|folder| path.starts_with(folder));
    archives.iter().try_for_each(|archive| unpack_with_all_links(archive, is_wanted, to).map(drop))?;
    links::warn_of(&links::confine(&fs_err::canonicalize(to)?)?);
    Ok(())
}

pub fn unpack_some(archive: &Path, is_wanted: impl Fn(&Path) -> bool, to: &Path) -> Result<Unpacked> {
    let top_folder = unpack_with_all_links(archive, is_wanted, to)?;
    Ok(Unpacked { top_folder, links_out: links::confine(&fs_err::canonicalize(to)?)? })
}

/// Returns the top folder. Links can be judged only once all are there, since one can change where another leads.
fn unpack_with_all_links(archive: &Path, is_wanted: impl Fn(&Path) -> bool, to: &Path) -> Result<PathBuf> {
    fs_err::create_dir_all(to)?;
    let to = fs_err::canonicalize(to)?;
    match BufReader::new(fs_err::File::open(archive)?).fill_buf()?.starts_with(b"7z\xbc\xaf") {
        true => unpack_7z(archive, is_wanted, &to),
        false => unpack_tar(archive, None, is_wanted, &to),
    }
}

/// Adds the files of a `.deb` or `.conda` package to the folder. Links that lead outside it are left out.
pub fn unpack_package(package: &Path, is_wanted: impl Fn(&Path) -> bool, to: &Path) -> Result<()> {
    fs_err::create_dir_all(to)?;
    let mut payload = tempfile::NamedTempFile::new_in(to)?;
    let file = BufReader::new(fs_err::File::open(package)?);
    if tree::starts_with(package, b"!<arch>") {
        let mut members = ar::Archive::new(file);
        while let Some(mut member) = members.next_entry().transpose()? {
            if member.header().identifier().starts_with(b"data.tar") {
                std::io::copy(&mut member, &mut payload)?;
            }
        }
    } else {
        let mut members = zip::ZipArchive::new(file).map_err(std::io::Error::from)?;
        let name =
            members.file_names().flatten().find(|name| name.starts_with("pkg-")).unwrap_or_default().into_owned();
        std::io::copy(&mut members.by_name(&name).map_err(std::io::Error::from)?, &mut payload)?;
    }
    unpack_tar(payload.path(), Some(PathBuf::new()), is_wanted, to)?;
    links::confine(to).map(drop)
}

/// Without a `top_folder`, the first entry tells it.
fn unpack_tar(
    archive: &Path,
    mut top_folder: Option<PathBuf>,
    is_wanted: impl Fn(&Path) -> bool,
    to: &Path,
) -> Result<PathBuf> {
    let (mut tally, ration) = (Tally::default(), Cell::new(MOST_HEADER_BYTES));
    let mut tar = tar::Archive::new(Rationed(decompress(archive)?, &ration));
    for entry in tar.entries()? {
        let mut entry = entry?;
        tally.add(entry.size())?;
        ration.set(entry.size() + MOST_HEADER_BYTES);
        let kind = entry.header().entry_type();
        // Old archives mark a folder only by a final slash.
        let is_file =
            (kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse()) && !entry.path_bytes().ends_with(b"/");
        if !(is_file || kind.is_symlink() || kind.is_hard_link()) {
            continue;
        }
        let path = below_top_folder(&entry.path()?, &mut top_folder)?;
        if !is_wanted(&path) {
            continue;
        }
        let destination = checked_destination(to, &path)?;
        // An entry replaces an earlier one of its name, and is never written through it.
        if is_file {
            tree::remove_if_present(&destination)?;
            if std::io::copy(&mut entry, &mut fs_err::File::create_new(&destination)?)? != entry.size() {
                return Err(Error::bad_input(format!("the archive ends within `{}`", path.display())));
            }
            host::set_mode(&destination, if entry.header().mode()? & 0o100 == 0 { 0o444 } else { 0o555 })?;
            continue;
        }
        let target = entry.link_name()?.unwrap_or_default();
        if kind.is_symlink() {
            tree::remove_if_present(&destination)?;
            host::symlink(&target, &destination)?;
            continue;
        }
        let original = checked_destination(to, &below_top_folder(&target, &mut top_folder)?)?;
        if original != destination {
            tree::remove_if_present(&destination)?;
            fs_err::hard_link(original, destination)?;
        }
    }
    Ok(top_folder.unwrap_or_default())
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
        [b'B', b'Z', b'h', ..] => {
            Box::new(BufReader::with_capacity(1 << 20, bzip2::bufread::MultiBzDecoder::new(file)))
        }
        _ => return Err(Error::bad_input(UNKNOWN_FORMAT)),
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
mod tests;
