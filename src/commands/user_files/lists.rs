//! The lists of what crosskiln wrote into a folder. Each is about one set of files, which is written as a whole.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::base::{Result, report, tree};
use crate::store;

const FORMAT: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct List {
    format: u32,
    /// The set's name. For a variant's runtime, that is the runtime's folder.
    #[serde(rename = "folder")]
    name: String,
    /// Identifies the set's contents. Empty until the whole set is written.
    pub key: String,
    pub files: BTreeMap<PathBuf, Written>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Written {
    pub digest: String,
    pub size: u64,
    pub modified: Option<SystemTime>,
    /// The digest of the file that this one is about to replace, which stays if the run is killed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<String>,
    /// The file was there already, with just the contents that were to be written. It is never removed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_found: bool,
}

impl Written {
    pub fn new(digest: &str, meta: &Metadata) -> Self {
        Self { digest: digest.to_owned(), size: meta.len(), modified: meta.modified().ok(), ..Self::default() }
    }

    pub fn planned(digest: &str, earlier: Option<String>) -> Self {
        Self { digest: digest.to_owned(), earlier, ..Self::default() }
    }

    pub fn has(&self, digest: &str) -> bool {
        self.digest == digest || self.earlier.as_deref() == Some(digest)
    }

    /// Good enough to leave a file alone. To replace or remove one, its contents are read.
    pub fn looks_untouched(&self, meta: &Metadata) -> bool {
        meta.len() == self.size && meta.modified().ok() == self.modified
    }
}

/// All lists of one folder. No other crosskiln writes there while this lasts.
pub struct Lists {
    folder: PathBuf,
    by_name: BTreeMap<String, List>,
    /// Made at its first use, since a run that changes nothing has none.
    owners: OnceLock<Owners>,
    _lock: std::fs::File,
}

/// The names of the sets that list a path, or once did.
type Owners = HashMap<PathBuf, BTreeSet<String>>;

impl List {
    fn add_to(&self, owners: &mut Owners) {
        self.files.keys().for_each(|path| _ = owners.entry(path.clone()).or_default().insert(self.name.clone()));
    }
}

impl Lists {
    /// `folder` holds the lists themselves.
    pub fn open(folder: &Path) -> std::io::Result<Self> {
        fs_err::create_dir_all(folder)?;
        let lock = fs_err::OpenOptions::new().append(true).create(true).open(folder.join("lock"))?.into_file();
        if lock.try_lock().is_err() {
            report::status("waiting for another process that is writing to the same folder");
            lock.lock()?;
        }
        let mut by_name = BTreeMap::new();
        for item in fs_err::read_dir(folder)? {
            let file = item?.path();
            if tree::is_unfinished(&file) {
                tree::remove_if_present(&file)?;
            }
            // What an unreadable list names is no longer known to be ours, and so is left alone.
            if file.extension().is_some_and(|end| end == "json")
                && let Some(list) = parse(&fs_err::read(file)?)
            {
                by_name.insert(list.name.clone(), list);
            }
        }
        Ok(Self { folder: folder.to_owned(), by_name, owners: OnceLock::new(), _lock: lock })
    }

    /// Forgets paths that lead out of the tree, since a list may have come from elsewhere.
    pub fn contained(mut self) -> Self {
        for list in self.by_name.values_mut() {
            list.files.retain(|path, _| crate::base::archive::is_contained(path));
        }
        self
    }

    pub fn get(&self, name: &str) -> Option<&List> {
        self.by_name.get(name)
    }

    pub fn names(&self) -> Vec<String> {
        self.by_name.keys().cloned().collect()
    }

    pub fn files(&self) -> impl Iterator<Item = (&PathBuf, &Written)> {
        self.by_name.values().flat_map(|list| &list.files)
    }

    /// The files of the sets that a killed run was writing.
    pub fn unfinished_files(&self) -> impl Iterator<Item = &Path> {
        self.by_name
            .values()
            .filter(|list| list.key.is_empty())
            .flat_map(|list| list.files.keys())
            .map(PathBuf::as_path)
    }

    /// What each list says of the file, with the list's name. A file can move from one set to another.
    pub fn records_of<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a str, &'a Written)> {
        let index = || {
            let mut owners = Owners::new();
            self.by_name.values().for_each(|list| list.add_to(&mut owners));
            owners
        };
        let names = self.owners.get_or_init(index).get(path).into_iter().flatten();
        names.filter_map(move |name| Some((name.as_str(), self.by_name.get(name)?.files.get(path)?)))
    }

    pub fn save(&mut self, name: &str, key: &str, files: BTreeMap<PathBuf, Written>) -> Result<()> {
        let list = List { format: FORMAT, name: name.to_owned(), key: key.to_owned(), files };
        tree::write_atomically(&self.file_of(name), &serde_json::to_vec(&list)?)?;
        self.owners.get_mut().into_iter().for_each(|owners| list.add_to(owners));
        self.by_name.insert(name.to_owned(), list);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.by_name.remove(name);
        Ok(tree::remove_if_present(&self.file_of(name))?)
    }

    fn file_of(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{}.json", store::digest_of(&name)))
    }
}

fn parse(bytes: &[u8]) -> Option<List> {
    serde_json::from_slice::<List>(bytes).ok().filter(|list| list.format == FORMAT)
}
