//! Turns a key into a finished, immutable directory.
//!
//! An entry is made in a scratch directory and published by rename, under a lock that dies with its process. So an
//! entry that exists was whole, and its users never wait for each other.

mod answers;
mod audit;
mod claims;
mod collect;
mod contents;
mod damage;
pub mod guest;
mod key;
pub mod remote;
mod scratch;
mod usage;
mod work;

use std::collections::HashSet;
use std::fs::TryLockError;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, host, report, tree};
pub use collect::Bounds;
pub use contents::Contents;
pub use key::{Change, Inputs, Key, digest, digest_of, digest_with_mode, file_digest};
pub use scratch::Scratch;

/// The layout's version. Another layout gets another folder, so releases can share a home.
const FORMAT: &str = "v1";
const RECORD: &str = "entry.json";
const INSTALLATIONS: &str = "installations";
/// The folders of small files that can be removed one by one.
const NOTES: [&str; 4] = ["answers", "history", "logs", "results"];
const PREFIX_LINK: &str = "prefix";

#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Bucket {
    Sources,
    Components,
    Sysroots,
}

impl Bucket {
    pub const ALL: [Self; 3] = [Self::Sources, Self::Components, Self::Sysroots];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What an entry says of itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    /// What it is, such as `picolibc`.
    pub name: String,
    /// What it is for, such as a target. Not part of the key.
    pub purpose: String,
    pub inputs: Inputs,
}

impl Record {
    pub fn title(&self) -> String {
        if self.purpose.is_empty() { self.name.clone() } else { format!("{} for {}", self.name, self.purpose) }
    }

    pub fn key(&self) -> Key {
        self.inputs.clone().with("entry", &self.name).key()
    }

    pub fn read(entry: &Path) -> Option<Self> {
        serde_json::from_slice(&fs_err::read(entry.join(RECORD)).ok()?).ok()
    }
}

/// Whether a path needs no quoting anywhere.
pub fn is_plain(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)))
}

/// For work whose key was made from a file that is no longer the same.
pub fn changed_meanwhile(file: &Path) -> Error {
    Error::failed(format!("`{}` changed while the build ran", file.display()))
        .hint("nothing was kept from it; run the command again")
}

pub struct Store {
    root: PathBuf,
    claims: claims::Claims,
    /// The entries that this process has found whole.
    whole: Mutex<HashSet<PathBuf>>,
}

impl Store {
    pub fn from_env() -> Result<Self> {
        let home = match std::env::var_os("CROSSKILN_HOME").filter(|home| !home.is_empty()) {
            Some(home) => std::path::absolute(home)?,
            None => dirs::cache_dir()
                .ok_or_else(|| Error::failed("this user has no cache directory").hint("set `CROSSKILN_HOME`"))?
                .join("crosskiln"),
        };
        Ok(Self::at(&home))
    }

    pub fn at(home: &Path) -> Self {
        Self { root: home.join(FORMAT), claims: Default::default(), whole: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, bucket: Bucket, key: &Key) -> PathBuf {
        self.root.join(bucket.name()).join(key.to_string())
    }

    /// The entry, if it is whole. It then stays for as long as this process runs.
    pub fn find(&self, bucket: Bucket, key: &Key) -> Option<PathBuf> {
        let entry = self.path(bucket, key);
        let whole = || self.whole.lock().unwrap_or_else(PoisonError::into_inner);
        if !whole().contains(&entry) {
            let record = entry.join(RECORD);
            record.exists().then(|| self.claims.add(&self.root, &entry))?;
            // Checked again, since `gc` may have removed the entry before the claim.
            if !record.exists() || self.damage_of(&entry).is_some() {
                return None;
            }
            host::touch(&record);
            whole().insert(entry.clone());
        }
        Some(entry)
    }

    /// Keeps this process's entries from `gc` after it has `exec`ed the program that reads them.
    pub fn keep_through_exec(&self) {
        self.claims.keep_through_exec();
    }

    /// The entry for `record`. If there is none, `make` fills an empty directory that then becomes it.
    pub fn obtain(&self, bucket: Bucket, record: &Record, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let key = record.key();
        if let Some(entry) = self.find(bucket, &key) {
            return Ok(entry);
        }
        let _lock = self.lock(&key, &record.title())?;
        if let Some(entry) = self.find(bucket, &key) {
            return Ok(entry);
        }
        let scratch = self.scratch()?;
        let staging = scratch.path().join("entry");
        fs_err::create_dir(&staging)?;
        make(&staging)?;
        tree::write(&staging.join(RECORD), serde_json::to_vec_pretty(record)?)?;
        let contents = Contents::of(&staging, &mut Default::default())?;
        contents.write(&staging)?;

        let entry = self.folder(bucket.name())?.join(key.to_string());
        self.claims.add(&self.root, &entry);
        if entry.exists() {
            let cause = self.damage_of(&entry).unwrap_or("it could not be read".into());
            report::status(format!("replacing the store's damaged {}: {cause}", record.title()));
            self.discard(&entry)?;
        }
        let stamps = damage::Stamps::of(&staging, &contents);
        if bucket == Bucket::Sources {
            // A source is often kept without the rest of the store, and takes seconds to read again.
            tree::write(&staging.join(contents::STAMPS), serde_json::to_vec(&stamps)?)?;
        }
        self.remember_as_sound(&entry, &stamps)?;
        fs_err::rename(&staging, &entry)?;
        Ok(entry)
    }

    /// Removes a file or a folder, at once as far as other processes can see.
    pub fn discard(&self, path: &Path) -> Result<()> {
        if !path.is_dir() {
            return Ok(tree::remove_if_present(path)?);
        }
        // Making a scratch directory would take space, which a full disk does not have.
        let aside = scratch::leftover_name(&self.folder("tmp")?, path);
        let _ = std::fs::remove_dir_all(&aside);
        match fs_err::rename(path, &aside) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(error.into()),
            _ => drop(std::fs::remove_dir_all(aside)),
        }
        Ok(())
    }

    fn lock_file(&self, name: &str) -> Result<std::fs::File> {
        Ok(fs_err::OpenOptions::new().append(true).create(true).open(self.folder("locks")?.join(name))?.into_file())
    }

    fn try_lock(&self, name: &str) -> Result<Option<std::fs::File>> {
        let file = self.lock_file(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    pub fn lock(&self, name: &impl std::fmt::Display, title: &str) -> Result<std::fs::File> {
        if let Some(file) = self.try_lock(&name.to_string())? {
            return Ok(file);
        }
        report::status(format!("waiting for another process that is making {title}"));
        let file = self.lock_file(&name.to_string())?;
        self.lending(|| Ok(file.lock()?))?;
        Ok(file)
    }

    /// A directory on the store's file system that is removed after use, or after a crash by the next user.
    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::new_in(&self.folder("tmp")?)
    }

    /// Scratch space for upstream's build systems, which split and expand paths.
    pub fn plain_scratch(&self) -> Result<Scratch> {
        let inside = fs_err::canonicalize(self.folder("tmp")?)?;
        if is_plain(&inside) {
            return Scratch::new_in(&inside);
        }
        let outside = fs_err::canonicalize(std::env::temp_dir())?;
        if !is_plain(&outside) {
            return Err(Error::bad_input("upstream's builds cannot work in the store or in the temporary directory")
                .detail(format!("`{}` and `{}` both hold special characters", inside.display(), outside.display()))
                .hint("set `TMPDIR` to a path of ASCII letters, digits, `.`, `_` and `-`"));
        }
        Scratch::new_in(&outside)
    }

    /// Where the lists of what was installed into `prefix` are kept, for as long as `prefix` exists.
    pub fn installation_folder(&self, prefix: &Path) -> Result<PathBuf> {
        let folder = self.folder(&format!("{INSTALLATIONS}/{}", digest(prefix.as_os_str().as_encoded_bytes())))?;
        match host::symlink(prefix, folder.join(PREFIX_LINK)) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error.into()),
            _ => Ok(folder),
        }
    }

    pub fn log_path(&self, record: &Record) -> Result<PathBuf> {
        Ok(self.folder("logs")?.join(format!("{}-{}.log", record.name.replace(' ', "-"), record.key())))
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.root.join(name);
        fs_err::create_dir_all(&folder).map_err(|error| {
            Error::failed(format!("cannot write to the store: {error}"))
                .hint("set `CROSSKILN_HOME` to a directory that you can write to")
        })?;
        Ok(folder)
    }

    /// The paths in a folder of the store, sorted, without files that are still being written.
    fn children(&self, folder: &str) -> Vec<PathBuf> {
        let is_finished = |path: &PathBuf| !tree::name(path).starts_with('.');
        tree::children(&self.root.join(folder)).into_iter().filter(is_finished).collect()
    }

    /// Each entry of a bucket that has its record.
    pub fn entries(&self, bucket: Bucket) -> Vec<(PathBuf, Record)> {
        let with_record = |entry: PathBuf| Record::read(&entry).map(|record| (entry, record));
        self.children(bucket.name()).into_iter().filter_map(with_record).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn record() -> Record {
        Record { name: "thing".into(), purpose: String::new(), inputs: Inputs::default().with("size", 1) }
    }

    #[test]
    fn failed_work_publishes_nothing() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::at(home.path());
        let failed = store.obtain(Bucket::Components, &record(), |dir| {
            fs_err::write(dir.join("half"), "")?;
            Err(Error::failed("stopped"))
        });
        assert!(failed.is_err());
        assert_eq!(store.find(Bucket::Components, &record().key()), None);

        let entry = store.obtain(Bucket::Components, &record(), |_| Ok(())).unwrap();
        assert!(!entry.join("half").exists());
    }

    #[test]
    fn any_file_of_an_entry_that_is_cut_short_or_gone_is_noticed() {
        let home = tempfile::tempdir().unwrap();
        let obtain = || {
            let make = |entry: &Path| Ok(tree::write(&entry.join("tree/a.h"), "int a;")?);
            Store::at(home.path()).obtain(Bucket::Components, &record(), make).unwrap()
        };
        for name in ["tree/a.h", RECORD, contents::CONTENTS] {
            for length in [None, Some(0), Some(3)] {
                let file = obtain().join(name);
                match length {
                    Some(length) => std::fs::File::options().write(true).open(file).unwrap().set_len(length).unwrap(),
                    None => std::fs::remove_file(file).unwrap(),
                }
                assert_eq!(Store::at(home.path()).find(Bucket::Components, &record().key()), None, "{name} {length:?}");
            }
        }
        assert_eq!(fs_err::read(obtain().join("tree/a.h")).unwrap(), b"int a;");
    }

    #[test]
    fn rivals_make_an_entry_once() {
        let home = tempfile::tempdir().unwrap();
        let made = AtomicUsize::new(0);
        let make = |_: &Path| {
            made.fetch_add(1, Ordering::SeqCst);
            Ok(())
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| Store::at(home.path()).obtain(Bucket::Components, &record(), make).unwrap());
            }
        });
        assert_eq!(made.into_inner(), 1);
    }
}
