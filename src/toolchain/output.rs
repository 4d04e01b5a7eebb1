//! Writes the `--out` tree. It replaces and removes only files that it wrote, and keeps a list of those.
//!
//! Files are copies, so an edit cannot reach the store. Equal files within the tree are hard links to each other.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::host;
use crate::store::{self, tree};

pub const LISTS: &str = ".crosskiln";
const FORMAT: u32 = 1;
/// The list for files that belong to no variant.
pub const LOOSE: &str = "";
/// After a variant's folder, it names the list of the manifest's own files in it.
pub const OWN: &str = "/own";

pub struct Output {
    root: PathBuf,
    /// By the folder that they are about.
    lists: BTreeMap<String, List>,
    /// A file of the tree for each content.
    originals: HashMap<String, (PathBuf, Written)>,
    /// Of the store's files, which variants share by hard link.
    digests: HashMap<(u64, u64), String>,
    /// An installation has none, and keeps no lists.
    lock: Option<std::fs::File>,
}

#[derive(Default, Serialize, Deserialize)]
struct List {
    format: u32,
    folder: String,
    /// What was written. Empty until it is whole.
    key: String,
    files: BTreeMap<PathBuf, Written>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Written {
    digest: String,
    size: u64,
    modified: Option<SystemTime>,
}

pub enum Content<'a> {
    File(PathBuf),
    /// A symbolic link.
    Link(String),
    Text(&'a str),
}

impl Written {
    fn is_intact(&self, path: &Path) -> bool {
        std::fs::symlink_metadata(path)
            .is_ok_and(|meta| meta.len() == self.size && meta.modified().ok() == self.modified)
    }
}

fn with_digests<'a>(
    files: impl IntoIterator<Item = (PathBuf, Content<'a>)>,
) -> Result<Vec<(PathBuf, String, Content<'a>)>> {
    let with_digest = |(path, content): (PathBuf, _)| {
        let digest = match &content {
            Content::File(from) => store::file_digest(from)?,
            Content::Link(to) => format!("link to {to}"),
            Content::Text(text) => store::digest(text),
        };
        Ok((path, digest, content))
    };
    files.into_iter().map(with_digest).collect()
}

fn unusable(error: std::io::Error) -> Error {
    Error::bad_input(error.to_string()).hint("give `--out` a folder that you can write to")
}

impl Output {
    fn new(root: &Path, lock: Option<std::fs::File>) -> Self {
        Self { root: root.to_owned(), lists: BTreeMap::new(), originals: HashMap::new(), digests: HashMap::new(), lock }
    }

    /// As `make install`, it replaces what is there and leaves no record.
    pub fn installation(root: &Path) -> Result<Self> {
        fs_err::create_dir_all(root).map_err(|error| unusable(error).hint("or set `DESTDIR`"))?;
        Ok(Self::new(root, None))
    }

    fn save(&self, list: &List) -> Result<()> {
        if self.lock.is_some() {
            tree::write_atomically(&self.list_path(&list.folder), &serde_json::to_vec(list)?)?;
        }
        Ok(())
    }

    pub fn open(root: &Path) -> Result<Self> {
        fs_err::create_dir_all(root.join(LISTS)).map_err(unusable)?;
        let lock = fs_err::File::create(root.join(LISTS).join("lock")).map_err(unusable)?.into_file();
        lock.lock()?;
        let mut output = Self::new(root, Some(lock));
        for file in
            tree::files(&root.join(LISTS))?.iter().filter(|file| file.extension().is_some_and(|end| end == "json"))
        {
            let list = serde_json::from_slice::<List>(&fs_err::read(root.join(LISTS).join(file))?).ok();
            // What an unreadable list names is no longer known to be ours, and so is left alone.
            let Some(mut list) = list.filter(|list| list.format == FORMAT) else { continue };
            list.files.retain(|path, _| crate::source::is_contained(path));
            output.originals.extend(
                list.files.iter().map(|(path, written)| (written.digest.clone(), (path.clone(), written.clone()))),
            );
            output.lists.insert(list.folder.clone(), list);
        }
        Ok(output)
    }

    fn list_path(&self, folder: &str) -> PathBuf {
        self.root.join(LISTS).join(format!("{}.json", store::digest_of(&folder)))
    }

    pub fn has_folder(&self, folder: &str) -> bool {
        self.lists.get(folder).is_some_and(|list| !list.key.is_empty())
    }

    /// Removes what was written for variants that the manifest no longer has. Only their lists are named by a path.
    pub fn keep_only(&mut self, folders: &BTreeSet<String>) -> Result<()> {
        let stale: Vec<String> =
            self.lists.keys().filter(|folder| folder.contains('/') && !folders.contains(*folder)).cloned().collect();
        stale.iter().try_for_each(|folder| self.remove_list(folder))
    }

    pub fn remove_list(&mut self, name: &str) -> Result<()> {
        let list = self.lists.remove(name).unwrap_or_default();
        list.files.iter().try_for_each(|(path, written)| self.remove(path, written))?;
        Ok(tree::remove_if_present(&self.list_path(name))?)
    }

    /// Removes all that crosskiln wrote into `root`, and then the folder if it is empty.
    pub fn remove_all(root: &Path) -> Result<()> {
        if root.join(LISTS).is_dir() {
            let mut output = Self::open(root)?;
            let names: Vec<String> = output.lists.keys().cloned().collect();
            names.iter().try_for_each(|name| output.remove_list(name))?;
            fs_err::remove_dir_all(root.join(LISTS))?;
            let _ = std::fs::remove_dir(root);
        }
        Ok(())
    }

    /// A file that the user has edited is no longer just ours.
    fn remove(&self, path: &Path, written: &Written) -> Result<()> {
        if written.modified.is_none() || written.is_intact(&self.root.join(path)) {
            tree::remove_if_present(&self.root.join(path))?;
        }
        // Only empty folders go.
        let folders = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
        let _ = folders.map(|folder| self.root.join(folder)).try_for_each(std::fs::remove_dir);
        Ok(())
    }

    fn is_current(&self, folder: &str, key: &str) -> bool {
        let is_intact = |(path, written): (&PathBuf, &Written)| written.is_intact(&self.root.join(path));
        self.lists.get(folder).is_some_and(|list| list.key == key && list.files.iter().all(is_intact))
    }

    pub fn write_folder(&mut self, folder: &str, key: &str, from: &Path) -> Result<()> {
        self.write_part(folder, key, from, |_| true)
    }

    /// As `write_folder`, with only some of the files.
    pub fn write_part(
        &mut self,
        folder: &str,
        key: &str,
        from: &Path,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        if self.is_current(folder, key) {
            return Ok(());
        }
        let mut files = Vec::new();
        for file in tree::files(from)?.into_iter().filter(|file| is_wanted(file)) {
            let source = from.join(&file);
            let identity = host::file_identity(&fs_err::metadata(&source)?);
            let digest = match self.digests.entry(identity) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(unknown) => unknown.insert(store::file_digest(&source)?).clone(),
            };
            files.push((Path::new(folder).join(file), digest, Content::File(source)));
        }
        self.write(folder, key, files)
    }

    /// Writes a tree with its symbolic links, as the set `list`.
    pub fn write_root(&mut self, list: &str, key: &str, from: &Path) -> Result<()> {
        if self.is_current(list, key) {
            return Ok(());
        }
        let content = |file: PathBuf| {
            std::fs::read_link(&file).map_or(Content::File(file), |to| Content::Link(to.to_string_lossy().into_owned()))
        };
        let files = tree::files_and_links(from)?.into_iter().map(|path| (path.clone(), content(from.join(path))));
        self.write(list, key, with_digests(files)?)
    }

    /// `list` names the set, whose earlier files these replace.
    pub fn write_files(&mut self, list: &str, files: &BTreeMap<String, String>) -> Result<()> {
        self.write_set(list, files.iter().map(|(path, text)| (path.into(), Content::Text(text))).collect())
    }

    /// As `write_files`, for copies and links too.
    pub fn write_set(&mut self, list: &str, files: BTreeMap<PathBuf, Content>) -> Result<()> {
        let files = with_digests(files)?;
        if let Some(runtime) = list.strip_suffix(OWN).and_then(|folder| self.lists.get(folder))
            && let Some((path, ..)) = files.iter().find(|(path, ..)| runtime.files.contains_key(path))
        {
            return Err(Error::bad_input(format!("the runtime has a `{}` too", path.display()))
                .hint("rename your header or library, or put the header into a folder"));
        }
        let key = store::digest_of(
            &files.iter().map(|(path, digest, _)| (path.to_string_lossy(), digest)).collect::<Vec<_>>(),
        );
        if self.is_current(list, &key) { Ok(()) } else { self.write(list, &key, files) }
    }

    fn write(&mut self, folder: &str, key: &str, files: Vec<(PathBuf, String, Content)>) -> Result<()> {
        let old = self.lists.remove(folder).unwrap_or_default().files;
        for (path, digest, _) in files.iter().filter(|(path, ..)| !old.contains_key(path) && self.lock.is_some()) {
            let path = self.root.join(path);
            if path.symlink_metadata().is_ok() && store::file_digest(&path).ok().as_ref() != Some(digest) {
                return Err(Error::failed(format!(
                    "`{}` is in the way, and crosskiln did not write it",
                    path.display()
                ))
                .hint("move it, or give `--out` another folder"));
            }
        }
        // Claimed first, so that the next run knows them as ours if this one is killed.
        let mut list = List { format: FORMAT, folder: folder.to_owned(), key: String::new(), files: old.clone() };
        list.files.extend(files.iter().map(|(path, ..)| (path.clone(), Written::default())));
        self.save(&list)?;

        list.files.clear();
        for (path, digest, content) in files {
            let written = match old.get(&path) {
                Some(written) if written.digest == digest && written.is_intact(&self.root.join(&path)) => {
                    written.clone()
                }
                _ => self.place(&path, digest, &content)?,
            };
            list.files.insert(path, written);
        }
        old.iter()
            .filter(|(path, _)| !list.files.contains_key(*path))
            .try_for_each(|(path, written)| self.remove(path, written))?;
        key.clone_into(&mut list.key);
        self.save(&list)?;
        self.lists.insert(folder.to_owned(), list);
        Ok(())
    }

    fn place(&mut self, path: &Path, digest: String, content: &Content) -> Result<Written> {
        let to = self.root.join(path);
        tree::remove_if_present(&to)?;
        // A system's folders may lie on several file systems.
        let original = self.originals.get(&digest).filter(|(original, written)| {
            path.is_relative() && original.is_relative() && written.is_intact(&self.root.join(original))
        });
        match (original, content) {
            (_, Content::Link(neighbour)) => tree::create_parent(&to).and_then(|()| host::symlink(neighbour, &to))?,
            (Some((original, _)), _) => tree::link(&self.root.join(original), &to)?,
            (None, Content::File(from)) => {
                tree::create_parent(&to)?;
                std::io::copy(&mut fs_err::File::open(from)?, &mut fs_err::File::create(&to)?)?;
            }
            (None, Content::Text(text)) => tree::write(&to, text)?,
        }
        let is_program = match content {
            Content::File(from) => host::is_executable(&fs_err::metadata(from)?),
            Content::Text(text) => text.starts_with("#!"),
            Content::Link(_) => false,
        };
        if is_program {
            host::set_mode(&to, 0o755)?;
        }
        let meta = fs_err::symlink_metadata(&to)?;
        let written = Written { digest: digest.clone(), size: meta.len(), modified: meta.modified().ok() };
        self.originals.insert(digest, (path.to_owned(), written.clone()));
        Ok(written)
    }
}
