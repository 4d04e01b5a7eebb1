//! A store entry as one file: a `.tar.zst` of its folder, which holds its record and the digest of each file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::base::{Error, Result, archive, host, tree};
use crate::store::{self, Bucket, Contents, Record, Store};

/// The version of the layout and of the files in it.
pub(super) const FORMAT: &str = "v1";
/// The first bytes of any parcel, which are zstd's.
pub(super) const START: [u8; 4] = 0xfd2f_b528_u32.to_le_bytes();
const TOP: &str = "entry";

pub struct Parcel<'a> {
    pub record: &'a Record,
    pub cargo: Cargo<'a>,
}

#[derive(Clone, Copy)]
pub enum Cargo<'a> {
    /// Files that nothing here runs. Only these names at the top of the entry travel, in either direction.
    Data(&'a [&'a str]),
    /// A whole entry whose programs are run, and so must have this digest, which the user vouches for.
    Programs(&'a str),
}

/// A digest of the names, kinds and contents of the files in the entry's folders. Files at its top only describe it.
pub fn digest_of_files(entry: &Path) -> Result<String> {
    let describe = |path: PathBuf| {
        let file = entry.join(&path);
        let contents = match std::fs::read_link(&file) {
            Ok(target) => format!("link {target:?}"),
            Err(_) => format!("{} {}", host::is_executable(&fs_err::metadata(&file)?), store::file_digest(&file)?),
        };
        Ok((path.into_os_string().into_encoded_bytes(), contents))
    };
    let files = tree::files_and_links(entry)?.into_iter().filter(|path| path.components().count() > 1);
    Ok(store::digest_of(&files.map(describe).collect::<Result<Vec<_>>>()?))
}

impl Parcel<'_> {
    /// The parcel's path in the shared store.
    pub fn name(&self) -> String {
        match self.cargo {
            Cargo::Data(_) => format!("{FORMAT}/{}.tar.zst", self.record.key()),
            Cargo::Programs(digest) => format!("{FORMAT}/{}-{digest}.tar.zst", self.record.key()),
        }
    }

    /// Returns the file, which lies in `scratch`.
    pub fn pack(&self, entry: &Path, scratch: &Path) -> Result<PathBuf> {
        // One damaged machine must not spoil the others' store.
        check_files(entry)?;
        let entry = match self.cargo {
            // A store of its own gives the smaller entry its record and its list of files.
            Cargo::Data(names) => Store::at(scratch).obtain(Bucket::Components, self.record, |smaller| {
                names.iter().try_for_each(|name| link_if_present(&entry.join(name), &smaller.join(name)))
            })?,
            Cargo::Programs(_) => entry.to_owned(),
        };
        let file = scratch.join("parcel");
        write_archive(&entry, &file)?;
        Ok(file)
    }

    pub fn unpack(&self, file: &Path, entry: &Path) -> Result<()> {
        if let Some(link) = archive::unpack_some(file, |_| true, entry)?.links_out.first() {
            return Err(Error::failed(format!("the link `{}` leads out of it", link.display())));
        }
        let is_own_file = |item: std::fs::DirEntry| !item.path().is_symlink();
        if !std::fs::read_dir(entry)?.flatten().all(is_own_file)
            || Record::read(entry).is_none_or(|record| record.key() != self.record.key())
        {
            return Err(Error::failed("it is not the entry that was asked for"));
        }
        // The archive holds no empty folders, so they are made here.
        for folder in Contents::published(entry)?.folders().map(Path::new).filter(|path| archive::is_contained(path)) {
            archive::checked_destination(entry, &folder.join("file"))?;
        }
        check_files(entry)?;
        match self.cargo {
            Cargo::Data(names) => keep_only(names, entry).and_then(|()| check_is_data(entry)),
            Cargo::Programs(digest) if digest_of_files(entry)? == digest => Ok(()),
            Cargo::Programs(digest) => Err(Error::failed(format!("its files do not have the digest {digest}"))),
        }
    }
}

fn link_if_present(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() {
        fs_err::create_dir(to)?;
        tree::link_all(from, to)?;
    } else if from.exists() {
        tree::link(from, to)?;
    }
    Ok(())
}

fn write_archive(entry: &Path, archive: &Path) -> Result<()> {
    let mut tar = tar::Builder::new(zstd::Encoder::new(fs_err::File::create(archive)?, 0)?);
    tar.mode(tar::HeaderMode::Deterministic);
    tar.follow_symlinks(false);
    tar.sparse(false);
    let mut first_names: HashMap<_, PathBuf> = HashMap::new();
    for path in tree::files_and_links(entry)? {
        let (file, name) = (entry.join(&path), Path::new(TOP).join(path));
        let first =
            first_names.entry(host::file_identity(&file, &fs_err::symlink_metadata(&file)?)).or_insert(name.clone());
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

/// A parcel of version 1 may also hold a configuration's commands. The store writes the record and the lists anew.
fn keep_only(names: &[&str], entry: &Path) -> Result<()> {
    for item in fs_err::read_dir(entry)?.collect::<Result<Vec<_>, _>>()? {
        match item.file_type()? {
            _ if names.iter().any(|name| item.file_name() == *name) => {}
            kind if kind.is_dir() => fs_err::remove_dir_all(item.path())?,
            _ => fs_err::remove_file(item.path())?,
        }
    }
    Ok(())
}

/// Clang looks for a linker in the `bin` folders of a sysroot, and a link could give any folder that name.
fn check_is_data(entry: &Path) -> Result<()> {
    for path in tree::files_and_links(entry)? {
        let meta = fs_err::symlink_metadata(entry.join(&path))?;
        if meta.is_symlink() || (host::is_executable(&meta) && path.iter().any(|part| part == "bin")) {
            return Err(Error::failed(format!("`{}` is a program or a link, and not data", path.display())));
        }
    }
    Ok(())
}

fn check_files(entry: &Path) -> Result<()> {
    let (published, now) = (Contents::published(entry)?, Contents::of(entry, &mut Default::default())?);
    published.damage(&now).first().map_or(Ok(()), |(name, damage)| Err(Error::failed(damage.of(name))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Inputs;

    const DATA: Cargo = Cargo::Data(&["tree"]);

    fn record() -> Record {
        Record { name: "thing".into(), purpose: String::new(), inputs: Inputs::default() }
    }

    /// A whole entry as a parcel, and the digest of its files.
    fn archive_with(add: impl FnOnce(&Path) -> std::io::Result<()>) -> (Vec<u8>, String) {
        let home = tempfile::tempdir().unwrap();
        let fill = |entry: &Path| Ok(tree::write(&entry.join("tree/a.h"), "int a;").and_then(|()| add(entry))?);
        let entry = Store::at(home.path()).obtain(Bucket::Components, &record(), fill).unwrap();
        write_archive(&entry, &home.path().join("parcel")).unwrap();
        (fs_err::read(home.path().join("parcel")).unwrap(), digest_of_files(&entry).unwrap())
    }

    /// Each file that arrives, with its contents.
    fn arrival(bytes: &[u8], cargo: Cargo) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let folder = tempfile::tempdir()?;
        let (file, entry) = (folder.path().join("parcel"), folder.path().join("entry"));
        fs_err::write(&file, bytes)?;
        Parcel { record: &record(), cargo }.unpack(&file, &entry)?;
        tree::files(&entry)?.into_iter().map(|path| Ok((path.clone(), fs_err::read(entry.join(path))?))).collect()
    }

    fn add_program(entry: &Path) -> std::io::Result<()> {
        tree::write(&entry.join("tree/bin/ld.lld"), "")?;
        host::set_mode(&entry.join("tree/bin/ld.lld"), 0o555)
    }

    #[test]
    fn data_brings_no_program_and_no_link() {
        let link_to = |target: &'static str| move |entry: &Path| host::symlink(target, entry.join("tree/b.h"));
        for (bytes, _) in
            [archive_with(add_program), archive_with(link_to("a.h")), archive_with(link_to("../../parcel"))]
        {
            assert!(arrival(&bytes, DATA).unwrap_err().summary().contains("link"));
        }
    }

    #[test]
    fn programs_arrive_only_under_their_digest() {
        let ((bytes, digest), (_, other)) = (archive_with(add_program), archive_with(|_| Ok(())));
        assert!(arrival(&bytes, Cargo::Programs(&digest)).unwrap().iter().any(|(path, _)| path.ends_with("ld.lld")));
        assert!(arrival(&bytes, Cargo::Programs(&other)).unwrap_err().summary().contains("digest"));
    }

    #[test]
    fn a_damaged_parcel_is_refused_or_gives_just_its_data() {
        let (packed, _) = archive_with(|entry| tree::write(&entry.join("plan.json"), "{}"));
        let (plain, mut accepted) = (zstd::decode_all(&packed[..]).unwrap(), 0);
        crate::base::mutations::of_binaries(&[packed, plain], 400, |bytes| {
            if let Ok(files) = arrival(bytes, DATA) {
                assert_eq!(files, [("tree/a.h".into(), b"int a;".to_vec())]);
                accepted += 1;
            }
        });
        assert!(accepted > 10);
    }
}
