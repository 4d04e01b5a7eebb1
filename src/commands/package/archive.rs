//! Writes an archive whose bytes depend only on its files' paths, contents and whether they are programs.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufWriter, Read, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use liblzma::stream::{Check, MtStreamBuilder};
use tar::EntryType;

use super::{Contents, Item};
use crate::base::{Result, host};
use crate::store;

/// The start of 1980, before which a zip file knows no time.
const TIME: u64 = 315_532_800;
/// With a fixed size, the threads' number does not show in the output.
const XZ_BLOCK: u64 = 24 << 20;
/// Each thread takes about 200 MB.
const MOST_THREADS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    #[value(name = "tar.xz", alias = "xz")]
    #[strum(to_string = "tar.xz")]
    TarXz,
    #[value(name = "tar.zst", alias = "zst")]
    #[strum(to_string = "tar.zst")]
    TarZst,
    Zip,
}

/// `None` is a folder.
type Entries<'a> = BTreeMap<PathBuf, Option<&'a Item>>;

struct Body<'a> {
    reader: Box<dyn Read + 'a>,
    size: u64,
    mode: u32,
}

impl<'a> Body<'a> {
    fn of_text(text: &'a str) -> Self {
        Self { reader: Box::new(text.as_bytes()), size: text.len() as u64, mode: 0o644 }
    }

    fn of_file(path: &Path) -> io::Result<Self> {
        let file = fs_err::File::open(path)?;
        let meta = file.metadata()?;
        let mode = if host::is_executable(&meta) { 0o755 } else { 0o644 };
        Ok(Self { reader: Box::new(file), size: meta.len(), mode })
    }
}

pub fn write(contents: &Contents, top: &Path, format: Format, jobs: usize, to: &Path) -> Result<()> {
    let mut entries = Entries::new();
    for (path, item) in contents {
        let path = top.join(path);
        let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        entries.extend(folders.map(|folder| (folder.to_owned(), None)));
        entries.insert(path, Some(item));
    }
    let (file, threads) = (BufWriter::new(fs_err::File::create(to)?), jobs.min(MOST_THREADS) as u32);
    let mut file = match format {
        Format::TarXz => {
            let mut settings = MtStreamBuilder::new();
            settings.preset(6).check(Check::Crc64).block_size(XZ_BLOCK).threads(threads);
            let stream = settings.encoder().map_err(io::Error::from)?;
            write_tar(&entries, liblzma::write::XzEncoder::new_stream(file, stream))?.finish()?
        }
        Format::TarZst => {
            let mut encoder = zstd::Encoder::new(file, 15)?;
            encoder.multithread(threads)?;
            encoder.include_checksum(true)?;
            write_tar(&entries, encoder)?.finish()?
        }
        Format::Zip => write_zip(&entries, file).map_err(io::Error::from)?,
    };
    Ok(file.flush()?)
}

fn write_tar<W: Write>(entries: &Entries, to: W) -> io::Result<W> {
    let header = |kind, mode, size| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(size);
        header.set_mtime(TIME);
        header.set_uid(0);
        header.set_gid(0);
        header
    };
    let mut tar = tar::Builder::new(to);
    let mut first_with: HashMap<(String, u32), &Path> = HashMap::new();
    for (path, item) in entries {
        let (body, digest) = match item {
            None => {
                tar.append_data(&mut header(EntryType::Directory, 0o755, 0), path.join(""), io::empty())?;
                continue;
            }
            Some(Item::Link(to)) => {
                tar.append_link(&mut header(EntryType::Symlink, 0o777, 0), path, to)?;
                continue;
            }
            Some(Item::File(file)) => (Body::of_file(file)?, store::file_digest(file)?),
            Some(Item::Text(text)) => (Body::of_text(text), store::digest(text)),
        };
        match *first_with.entry((digest, body.mode)).or_insert(path) {
            first if first == path => {
                tar.append_data(&mut header(EntryType::Regular, body.mode, body.size), path, body.reader)?
            }
            first => tar.append_link(&mut header(EntryType::Link, body.mode, 0), path, first)?,
        }
    }
    tar.into_inner()
}

fn write_zip<W: Write + io::Seek>(entries: &Entries, to: W) -> zip::result::ZipResult<W> {
    // If dropped after a failure, the writer would try to finish the archive and print its own complaint.
    let mut zip = ManuallyDrop::new(zip::ZipWriter::new(to));
    let options = zip::write::SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
    for (path, item) in entries {
        let name = path.to_string_lossy();
        let mut body = match item {
            None => {
                zip.add_directory(name, options.unix_permissions(0o755))?;
                continue;
            }
            Some(Item::Link(to)) => {
                zip.add_symlink(name, to.to_string_lossy(), options)?;
                continue;
            }
            Some(Item::File(file)) => Body::of_file(file)?,
            Some(Item::Text(text)) => Body::of_text(text),
        };
        zip.start_file(name, options.unix_permissions(body.mode).large_file(body.size >= 1 << 31))?;
        io::copy(&mut body.reader, &mut *zip)?;
    }
    ManuallyDrop::into_inner(zip).finish()
}
