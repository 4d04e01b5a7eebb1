//! The one way into the user's folders, for trees, installations, exports and `ldc2.conf`.
//!
//! It keeps the digest of each file that it writes, and replaces or removes a file only if it still has that digest.
//! Files are copies, so an edit cannot reach the store.

mod content;
mod draft;
mod lists;
mod overlap;
mod verdict;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::base::tree::{self, LISTS};
use crate::base::{Error, Result, host, quoted_list, report};
use crate::store::{self, Store};
pub use content::Content;
use content::digest_at;
pub use draft::Draft;
use lists::{Lists, Written};
pub use overlap::Inputs;
use verdict::{Verdict, Wanted, is_writable_hard_link};

/// A folder that is being written. Files go into it in named sets, each of which replaces the earlier set of its name.
pub struct Output {
    root: PathBuf,
    lists: Lists,
    /// Other packages install into the same folder, so nothing is removed.
    is_installation: bool,
    /// Digests of files that we wrote elsewhere, and so may replace here.
    also_ours: HashSet<String>,
    /// For each digest, a file of ours that may still have it.
    originals: HashMap<String, PathBuf>,
    /// The digests of the store's files by device and inode, since variants share files by hard link.
    digests: HashMap<(u64, u64), String>,
}

/// For an `--out` folder that cannot be written to.
pub fn unusable(error: std::io::Error) -> Error {
    Error::bad_input(error.to_string()).hint("give `--out` a folder that you can write to")
}

/// People edit linker scripts for one variant, and a read-only mode does not stop root.
fn can_be_shared(path: &Path) -> bool {
    path.extension().is_none_or(|end| end != "ld")
}

impl Output {
    fn new(root: &Path, lists: Lists, is_installation: bool) -> Self {
        let unfinished = BTreeSet::from_iter(lists.unfinished_files().filter_map(Path::parent));
        unfinished.into_iter().for_each(|folder| draft::sweep(&root.join(folder)));
        let ours = lists.files().filter(|(path, written)| !written.was_found && can_be_shared(path));
        let originals = ours.map(|(path, written)| (written.digest.clone(), path.clone())).collect();
        let (also_ours, digests) = Default::default();
        Self { root: root.to_owned(), lists, is_installation, also_ours, originals, digests }
    }

    /// A tree or an export, which holds its own lists.
    pub fn open(root: &Path, inputs: &Inputs) -> Result<Self> {
        inputs.check_tree(root)?;
        Self::open_scratch(root)
    }

    /// As `open`, for a folder that cannot overlap an input.
    pub fn open_scratch(root: &Path) -> Result<Self> {
        Ok(Self::new(root, Lists::open(&root.join(LISTS)).map_err(unusable)?.contained(), false))
    }

    /// A prefix. Its lists are in the store, since packagers ship all that is in the folder.
    pub fn installation(store: &Store, root: &Path, inputs: &Inputs) -> Result<Self> {
        inputs.check_installation(root)?;
        fs_err::create_dir_all(root)
            .map_err(|error| unusable(error).hint("name a prefix that you can write to, or set `DESTDIR`"))?;
        Ok(Self::new(root, Lists::open(&store.installation_folder(&fs_err::canonicalize(root)?)?)?, true))
    }

    /// Counts copies of the files in `other`'s set `list` as ours, so that an installation can still be updated after
    /// the store has lost its lists.
    pub fn recognise(&mut self, other: &Self, list: &str) {
        let files = other.lists.get(list).into_iter().flat_map(|list| list.files.values());
        self.also_ours.extend(files.map(|written| written.digest.clone()));
    }

    /// Whether the set was written whole, and has not been deleted since.
    pub fn has(&self, list: &str) -> bool {
        let exists = |path: &PathBuf| self.root.join(path).symlink_metadata().is_ok();
        self.lists.get(list).is_some_and(|list| !list.key.is_empty() && list.files.keys().any(exists))
    }

    /// `None` unless the folder has this text file.
    pub fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.root.join(name)).ok()
    }

    pub fn lists_file(&self, list: &str, path: &Path) -> bool {
        self.lists.get(list).is_some_and(|list| list.files.contains_key(path))
    }

    /// Removes the sets whose name `is_stale` accepts.
    pub fn remove_sets(&mut self, is_stale: impl Fn(&str) -> bool) -> Result<()> {
        if self.is_installation {
            return Ok(());
        }
        for name in self.lists.names().iter().filter(|name| is_stale(name)) {
            self.remove_files(name, &BTreeMap::new())?;
            self.lists.remove(name)?;
        }
        Ok(())
    }

    /// Removes all that crosskiln wrote into `root`, and then the folder if it is empty.
    pub fn remove_all(root: &Path) -> Result<()> {
        if tree::is_output(root) {
            Self::open_scratch(root)?.remove_sets(|_| true)?;
            fs_err::remove_file(root.join(LISTS).join("lock"))?;
            let _ = [&root.join(LISTS), root].into_iter().try_for_each(std::fs::remove_dir);
        }
        Ok(())
    }

    /// Copies a folder of the store to `folder`, as the set of that name.
    pub fn write_folder(&mut self, folder: &str, key: &str, from: &Path) -> Result<()> {
        self.write_placed(folder, key, from, |file| vec![Path::new(folder).join(file)])
    }

    /// As `write_folder`, with each file in as many `places` as are given for it.
    pub fn write_placed(
        &mut self,
        list: &str,
        key: &str,
        from: &Path,
        places: impl Fn(&Path) -> Vec<PathBuf>,
    ) -> Result<()> {
        if self.is_current(list, key) {
            return Ok(());
        }
        let mut files = Vec::new();
        for file in tree::files(from)? {
            let source = from.join(&file);
            let digest = match self.digests.entry(host::file_identity(&source, &fs_err::metadata(&source)?)) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(unknown) => unknown.insert(store::file_digest(&source)?).clone(),
            };
            for path in places(&file) {
                let (digest, content) = (digest.clone(), Content::File(source.clone()));
                files.push(Wanted { path, digest, content, is_shared: can_be_shared(&file) });
            }
        }
        self.write(list, key, &files)
    }

    /// Copies a folder of the store to the root, with its symbolic links.
    pub fn write_root(&mut self, list: &str, key: &str, from: &Path) -> Result<()> {
        if self.is_current(list, key) {
            return Ok(());
        }
        let files = tree::files_and_links(from)?.into_iter().map(|path| (path.clone(), Content::at(from.join(path))));
        self.write(list, key, &as_copies(files)?)
    }

    pub fn write_files(&mut self, list: &str, files: &BTreeMap<String, String>) -> Result<()> {
        self.write_set(list, files.iter().map(|(path, text)| (path.into(), Content::Text(text))).collect())
    }

    /// Writes one file, as the set of that name.
    pub fn write_file(&mut self, name: &str, text: &str) -> Result<()> {
        self.write_set(name, BTreeMap::from([(name.into(), Content::Text(text))]))
    }

    /// As `write_files`, for copies and links too.
    pub fn write_set(&mut self, list: &str, files: BTreeMap<PathBuf, Content>) -> Result<()> {
        let files = as_copies(files)?;
        let key =
            store::digest_of(&Vec::from_iter(files.iter().map(|file| (file.path.to_string_lossy(), &file.digest))));
        if self.is_current(list, &key) { Ok(()) } else { self.write(list, &key, &files) }
    }

    fn is_current(&self, list: &str, key: &str) -> bool {
        let is_as_written = |(path, written): (&PathBuf, &Written)| {
            let file = self.root.join(path);
            file.symlink_metadata()
                .is_ok_and(|meta| written.looks_untouched(&meta) && !is_writable_hard_link(&file, &meta))
        };
        self.lists.get(list).is_some_and(|list| list.key == key && list.files.iter().all(is_as_written))
    }

    fn write(&mut self, list: &str, key: &str, files: &[Wanted]) -> Result<()> {
        let verdicts = Vec::from_iter(files.iter().map(|file| (file, self.judge(list, file))));
        self.report(&verdicts)?;

        // The files are listed before they are written, so that the next run knows them as ours if this one is killed.
        let mut all = self.lists.get(list).map(|list| list.files.clone()).unwrap_or_default();
        for (file, verdict) in &verdicts {
            if let Verdict::Write { earlier } = verdict {
                all.insert(file.path.clone(), Written::planned(&file.digest, earlier.clone()));
            }
        }
        self.lists.save(list, "", all.clone())?;

        let mut now = BTreeMap::new();
        for (file, verdict) in verdicts {
            let written = match verdict {
                Verdict::AlreadyThere(written) | Verdict::KeepEdit(written) => written,
                _ => self.place(file)?,
            };
            now.insert(file.path.clone(), written);
        }
        if self.is_installation {
            all.append(&mut now);
            return self.lists.save(list, key, all);
        }
        self.remove_files(list, &now)?;
        self.lists.save(list, key, now)
    }

    /// Fails if any file is in the way, and names the edits that stay.
    fn report(&self, verdicts: &[(&Wanted, Verdict)]) -> Result<()> {
        let those = |is_meant: fn(&Verdict) -> bool| {
            let files = verdicts.iter().filter(|(_, verdict)| is_meant(verdict));
            Vec::from_iter(files.map(|(file, _)| self.root.join(&file.path).display().to_string()))
        };
        let refuse = |files: Vec<String>, cause: &str| {
            if files.is_empty() {
                return Ok(());
            }
            let verb = if files.len() == 1 { "is" } else { "are" };
            Err(Error::failed(format!("{} {verb} in the way", quoted_list(files)))
                .detail(cause)
                .hint("move or delete what is there, or write to another folder"))
        };
        let (foreign, changed) = (those(|v| matches!(v, Verdict::Foreign)), those(|v| matches!(v, Verdict::Changed)));
        refuse(foreign, "crosskiln has no record of writing what is there, and never replaces such files")?;
        refuse(changed, "what crosskiln wrote there has been changed, and the change would be lost")?;
        let edited = those(|v| matches!(v, Verdict::KeepEdit(_)));
        if !edited.is_empty() {
            report::note(format!("keeping your {}; delete a file to get crosskiln's again", quoted_list(edited)));
        }
        Ok(())
    }

    fn place(&mut self, file: &Wanted) -> Result<Written> {
        let to = self.root.join(&file.path);
        if !(file.is_shared && self.link_to_equal(file, &to)) {
            file.content.write(&to)?;
            self.originals.extend(file.is_shared.then(|| (file.digest.clone(), file.path.clone())));
        }
        Ok(Written::new(&file.digest, &fs_err::symlink_metadata(&to)?))
    }

    /// Variants have most of their headers in common. A shared file is read-only, since an edit would reach them all.
    fn link_to_equal(&self, file: &Wanted, to: &Path) -> bool {
        let original = self.originals.get(&file.digest).filter(|original| **original != file.path);
        let Some(original) = original.map(|original| self.root.join(original)) else { return false };
        let is_program = file.content.is_program();
        let is_equal = |meta: std::fs::Metadata| {
            host::is_executable(&meta) == is_program && digest_at(&original, &meta).as_ref() == Some(&file.digest)
        };
        let link = || {
            host::set_mode(&original, if is_program { 0o555 } else { 0o444 })?;
            tree::create_parent(to)?;
            tree::remove_if_present(to)?;
            std::fs::hard_link(&original, to)
        };
        original.symlink_metadata().is_ok_and(is_equal) && link().is_ok()
    }

    /// Removes the set's files that `kept` lacks, if they are still as we wrote them.
    fn remove_files(&self, list: &str, kept: &BTreeMap<PathBuf, Written>) -> Result<()> {
        let (mut edited, mut folders) = (Vec::new(), BTreeSet::new());
        for (path, written) in self.lists.get(list).into_iter().flat_map(|list| &list.files) {
            if kept.contains_key(path) || written.was_found || self.lists.records_of(path).any(|(name, _)| name != list)
            {
                continue;
            }
            let file = self.root.join(path);
            match file.symlink_metadata().map(|meta| digest_at(&file, &meta).is_some_and(|now| written.has(&now))) {
                Ok(true) => fs_err::remove_file(&file)?,
                Ok(false) => edited.push(file.display().to_string()),
                Err(_) => {}
            }
            folders.extend(path.ancestors().skip(1).filter(|folder| *folder != Path::new("")));
        }
        // Deepest first, and only the empty ones go.
        folders.iter().rev().for_each(|folder| drop(std::fs::remove_dir(self.root.join(folder))));
        if !edited.is_empty() {
            report::note(format!("keeping your {}, which crosskiln no longer writes", quoted_list(edited)));
        }
        Ok(())
    }
}

fn as_copies<'a>(files: impl IntoIterator<Item = (PathBuf, Content<'a>)>) -> Result<Vec<Wanted<'a>>> {
    let wanted =
        |(path, content): (_, Content<'a>)| Ok(Wanted { path, digest: content.digest()?, content, is_shared: false });
    files.into_iter().map(wanted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_damage_to_a_list_costs_the_user_a_file() {
        let texts = |text: &str| BTreeMap::from(["a", "lib/b"].map(|name| (name.to_owned(), text.to_owned())));
        let root = tempfile::tempdir().unwrap();
        Output::open_scratch(root.path()).unwrap().write_files("set", &texts("ours")).unwrap();
        let list = root.path().join(LISTS).join(format!("{}.json", store::digest_of(&"set")));
        let sound = fs_err::read(&list).unwrap();
        fs_err::write(root.path().join("a"), "mine").unwrap();
        crate::base::mutations::of_text_files(&[sound], 300, |damaged| {
            fs_err::write(&list, damaged).unwrap();
            let mut output = Output::open_scratch(root.path()).unwrap();
            assert!(output.write_files("set", &texts("newer")).is_err());
            output.remove_sets(|_| true).unwrap();
            assert_eq!(fs_err::read(root.path().join("a")).unwrap(), b"mine");
        });
    }
}
