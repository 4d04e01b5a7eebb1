//! Finds a library's files by path and by glob.
//!
//! Globs work as a shell's do: each part of the path is matched in turn, links are followed, and a name that starts
//! with a dot is found only by a part that starts with one.

use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::braces;
use crate::base::{Error, Result, tree};
use crate::manifest::Glob;

/// A few links can give a small tree more paths than could ever be walked.
const MOST_FOLDERS: usize = 1_000_000;

pub struct Finder<'a> {
    pub root: &'a Path,
    /// The folders that crosskiln writes and leaves no mark in, with their links resolved.
    pub unmarked: &'a [PathBuf],
    pub listings: &'a Listings,
    /// The folders that globs looked in, and the lists that were read.
    pub watched: RefCell<BTreeSet<PathBuf>>,
}

/// The sorted names in each folder that a glob has looked in. Each program and each variant may look there again.
pub type Listings = Mutex<HashMap<PathBuf, Vec<OsString>>>;

/// One part of a pattern.
enum Part<'p> {
    Name(&'p OsStr),
    Wildcard {
        glob: Glob,
        /// What stands before its first special character.
        start: &'p str,
    },
    /// `**`
    AnyFolders,
}

/// The entries of `exclude`.
#[derive(Default)]
pub struct Exclusions {
    /// As in `sources`, a name that exists is not read as a glob.
    named: HashSet<PathBuf>,
    globs: Vec<Exclusion>,
}

struct Exclusion {
    pattern: String,
    glob: Glob,
    /// Whether it can name a folder, and so all that is in it. `src/*` names only files, as it does in `sources`.
    takes_folders: bool,
    has_matched: Cell<bool>,
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

/// Without `./`, doubled slashes and a last slash.
fn tidy(pattern: &str) -> PathBuf {
    Path::new(pattern).components().filter(|part| *part != Component::CurDir).collect()
}

fn parts(pattern: &Path) -> Result<Vec<Part<'_>>> {
    let part = |name| match OsStr::to_str(name) {
        Some("**") => Ok(Part::AnyFolders),
        Some(text) if is_glob(text) || text.contains('\\') => Ok(Part::Wildcard {
            glob: Glob::of_paths(text)?,
            start: text.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default(),
        }),
        _ => Ok(Part::Name(name)),
    };
    let mut parts = pattern.iter().map(part).collect::<Result<Vec<_>>>()?;
    if matches!(parts.last(), Some(Part::AnyFolders)) {
        parts.push(part("*".as_ref())?);
    }
    Ok(parts)
}

impl Finder<'_> {
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name).components().collect()
    }

    pub fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.root).unwrap_or(path)
    }

    /// Each file once, in the order of the patterns. A pattern that finds nothing is an error.
    pub fn find(&self, patterns: &[String], excluded: &Exclusions) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for pattern in patterns {
            files.extend(self.files_of(pattern, excluded)?);
        }
        let mut seen = HashSet::new();
        files.retain(|file| !self.is_excluded(file, excluded) && seen.insert(file.clone()));
        Ok(files)
    }

    fn files_of(&self, pattern: &str, excluded: &Exclusions) -> Result<BTreeSet<PathBuf>> {
        if self.path(pattern).is_file() {
            return Ok([self.path(pattern)].into());
        }
        let mut files = BTreeSet::new();
        for choice in braces::expand(pattern)? {
            let found = self.matching(&choice, excluded)?;
            // `*.{c,cpp}` may find only one kind, but a file or folder that is named outright must be there.
            let named: PathBuf = tidy(&choice).iter().take_while(|part| !is_glob(&part.to_string_lossy())).collect();
            if found.is_empty() && !(is_glob(&choice) && self.path(named).is_dir()) {
                return Err(self.nothing_found(&choice));
            }
            files.extend(found.into_iter().filter(|path| !path.is_dir()));
        }
        if files.is_empty() { Err(self.nothing_found(pattern)) } else { Ok(files) }
    }

    fn nothing_found(&self, pattern: &str) -> Error {
        if self.path(pattern).is_dir() {
            let example = tidy(pattern).join("*.c");
            return Error::bad_input(format!("`{pattern}` is a folder"))
                .hint(format!("name its files, as in `{}`", example.display()));
        }
        let what = if is_glob(pattern) { "no file matches" } else { "there is no file" };
        Error::bad_input(format!("{what} `{pattern}`")).hint(format!("paths are relative to `{}`", self.root.display()))
    }

    /// The files that a pattern without braces matches.
    fn matching(&self, pattern: &str, excluded: &Exclusions) -> Result<Vec<PathBuf>> {
        let pattern = tidy(pattern);
        let parts = parts(&pattern)?;
        let (mut found, mut folders_read) = (Vec::new(), 0);
        // Each path with the parts that are left, and the real folders that `**` went through to reach it.
        let mut waiting = vec![(self.root.to_owned(), &parts[..], Vec::<PathBuf>::new())];
        while let Some((path, parts, mut trail)) = waiting.pop() {
            let Some((part, rest)) = parts.split_first() else {
                found.extend((path.is_file() || (path.is_symlink() && !path.exists())).then_some(path));
                continue;
            };
            if let Part::Name(name) = part {
                waiting.push((path.join(name), rest, trail));
                continue;
            }
            if !path.is_dir() {
                continue;
            }
            folders_read += 1;
            if folders_read > MOST_FOLDERS {
                return Err(Error::bad_input(format!("`{}` leads through too many folders", pattern.display()))
                    .hint("start it further down, or look at the links below it"));
            }
            self.watched.borrow_mut().insert(path.clone());
            let children = self.children(&path, part)?;
            if !rest.is_empty() {
                children.iter().try_for_each(|child| self.check_link(child, excluded))?;
            }
            if let Part::Wildcard { .. } = part {
                waiting.extend(children.into_iter().map(|child| (child, rest, trail.clone())));
                continue;
            }
            trail.push(fs_err::canonicalize(&path)?);
            let leads_back = |link: &PathBuf| {
                link.is_symlink() && link.canonicalize().is_ok_and(|to| trail.iter().any(|seen| seen.starts_with(&to)))
            };
            let folders = children.into_iter().filter(|child| child.is_dir() && !leads_back(child));
            waiting.extend(folders.map(|folder| (folder, parts, trail.clone())));
            waiting.push((path, rest, trail));
        }
        Ok(found)
    }

    /// What a wildcard finds in a folder.
    fn children(&self, folder: &Path, part: &Part) -> Result<Vec<PathBuf>> {
        let is_match = |name: &OsStr| {
            let is_hidden = name.as_encoded_bytes().starts_with(b".");
            match part {
                Part::Wildcard { glob, start } => glob.is_match(name) && (start.starts_with('.') || !is_hidden),
                _ => !is_hidden,
            }
        };
        // A folder that crosskiln wrote holds copies of headers, and generated files.
        let is_ours = |path: &PathBuf| {
            path.is_dir() && (tree::is_output(path) || path.canonicalize().is_ok_and(|to| self.unmarked.contains(&to)))
        };
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        let names = match listings.entry(folder.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let names = fs_err::read_dir(folder)?.map(|item| Ok(item?.file_name()));
                unknown.insert(Vec::from_iter(names.collect::<Result<BTreeSet<_>>>()?))
            }
        };
        let start = if let Part::Wildcard { start, .. } = part { start.as_bytes() } else { &[] };
        let from_start = names.iter().skip(names.partition_point(|name| name.as_encoded_bytes() < start));
        let candidates = from_start.take_while(|name| name.as_encoded_bytes().starts_with(start));
        let paths = candidates.filter(|name| is_match(name)).map(|name| folder.join(name));
        Ok(paths.filter(|path| !is_ours(path)).collect())
    }

    /// A broken link that is named like a folder may stand for sources, such as a submodule's that is not checked out.
    fn check_link(&self, path: &Path, excluded: &Exclusions) -> Result<()> {
        if path.extension().is_some() || !path.is_symlink() || path.exists() || self.is_excluded(path, excluded) {
            return Ok(());
        }
        Err(Error::bad_input(format!("the link `{}` leads nowhere", self.relative(path).display()))
            .hint("correct it, or name it in `exclude`"))
    }

    pub fn exclusions(&self, patterns: &[String]) -> Result<Exclusions> {
        let exclusion = |pattern: &String| {
            let tidied = tidy(pattern).to_string_lossy().into_owned();
            let ends_in_wildcard = tidied.rsplit('/').next().is_some_and(|last| last.contains(['*', '?']));
            Ok(Exclusion {
                pattern: pattern.clone(),
                glob: Glob::of_paths(&tidied)?,
                takes_folders: pattern.ends_with('/') || !ends_in_wildcard,
                has_matched: false.into(),
            })
        };
        let (named, globs): (Vec<_>, Vec<_>) = patterns.iter().partition(|pattern| self.path(pattern).exists());
        let named = named.into_iter().map(|name| tidy(name)).collect();
        Ok(Exclusions { named, globs: globs.into_iter().map(exclusion).collect::<Result<_>>()? })
    }

    pub fn is_excluded(&self, file: &Path, excluded: &Exclusions) -> bool {
        let mut is_excluded =
            file.ancestors().chain(self.relative(file).ancestors()).any(|name| excluded.named.contains(name));
        for Exclusion { pattern, glob, takes_folders, has_matched } in &excluded.globs {
            let name = if Path::new(pattern).is_absolute() { file } else { self.relative(file) };
            if glob.is_match(name) || (*takes_folders && name.ancestors().any(|folder| glob.is_match(folder))) {
                has_matched.set(true);
                is_excluded = true;
            }
        }
        is_excluded
    }

    /// A pattern need not match one of this product's files, since rules choose those. It must match some file, or
    /// what it was meant for would be built.
    pub fn check_exclusions(&self, excluded: &Exclusions) -> Result<()> {
        for Exclusion { pattern, takes_folders, .. } in excluded.globs.iter().filter(|one| !one.has_matched.get()) {
            let mut exists = false;
            for choice in braces::expand(pattern)? {
                let below = takes_folders.then(|| format!("{choice}/**"));
                for glob in [choice].into_iter().chain(below) {
                    exists = exists || !self.matching(&glob, excluded)?.is_empty();
                }
            }
            if !exists {
                return Err(Error::bad_input(format!("no file matches `{pattern}` in `exclude`")).hint(format!(
                    "correct or remove it; paths are relative to `{}`, and only `**/` goes into folders",
                    self.root.display()
                )));
            }
        }
        Ok(())
    }
}

fn real(file: &Path) -> Option<PathBuf> {
    Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?))
}

/// Without links to folders, or `..`.
pub fn real_path(file: &Path) -> PathBuf {
    real(file).filter(|_| file.is_absolute()).unwrap_or_else(|| file.to_owned())
}

/// Keeps one path to each file that links to folders, or `..`, have given several.
pub fn without_aliases(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut taken: HashSet<PathBuf> = files.iter().filter(|file| real(file).as_ref() == Some(file)).cloned().collect();
    // A generated source has a relative path, and does not exist yet.
    files.retain(|file| real(file).is_none_or(|real| file.is_relative() || real == *file || taken.insert(real)));
    files
}
