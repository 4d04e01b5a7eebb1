//! A store entry as one file: a `.tar.zst` of its folder, which holds its record and the digest of each file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::store::{Contents, Key, Record, tree};
use crate::{host, source};

const TOP: &str = "entry";

pub fn pack(entry: &Path, parcel: &Path) -> Result<()> {
    // One damaged machine must not spoil the others' store.
    check_files(entry)?;
    let mut tar = tar::Builder::new(zstd::Encoder::new(fs_err::File::create(parcel)?, 0)?);
    tar.mode(tar::HeaderMode::Deterministic);
    tar.follow_symlinks(false);
    tar.sparse(false);
    let mut first_names: HashMap<_, PathBuf> = HashMap::new();
    for path in tree::files_and_links(entry)? {
        let (file, name) = (entry.join(&path), Path::new(TOP).join(path));
        let first = first_names.entry(host::file_identity(&fs_err::symlink_metadata(&file)?)).or_insert(name.clone());
        if *first == name {
            tar.append_path_with_name(file, name)?;
        } else {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(tar::EntryType::Link);
            header.set_size(0);
            tar.append_link(&mut header, name, first)?;
        }
    }
    tar.into_inner()?.finish()?;
    Ok(())
}

pub fn unpack(parcel: &Path, key: &Key, entry: &Path) -> Result<()> {
    source::unpack(parcel, &[], entry)?;
    let is_own_file = |item: std::fs::DirEntry| !item.path().is_symlink();
    if !std::fs::read_dir(entry)?.flatten().all(is_own_file)
        || Record::read(entry).is_none_or(|record| record.key() != *key)
    {
        return Err(Error::failed("it is not the entry that was asked for"));
    }
    // The archive holds no empty ones.
    for folder in Contents::published(entry)?.folders().map(Path::new).filter(|folder| source::is_contained(folder)) {
        source::checked_destination(entry, &folder.join("file"))?;
    }
    check_files(entry)
}

fn check_files(entry: &Path) -> Result<()> {
    let (published, now) = (Contents::published(entry)?, Contents::of(entry, &mut Default::default())?);
    published.damage(&now).first().map_or(Ok(()), |(name, damage)| Err(Error::failed(damage.of(name))))
}
