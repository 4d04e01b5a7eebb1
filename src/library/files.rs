//! Finds a library's files by path and by glob.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::manifest::Glob;

pub struct Finder<'a> {
    pub root: &'a Path,
    /// The folders that globs looked in, and the lists that were read.
    pub watched: RefCell<BTreeSet<PathBuf>>,
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

fn matcher(pattern: &str) -> Result<Glob> {
    Glob::of_paths(pattern.trim_start_matches("./"))
}

impl Finder<'_> {
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name).components().collect()
    }

    pub fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.root).unwrap_or(path)
    }

    /// Each file once, in the order of the patterns. One that finds nothing is a mistake.
    pub fn find(&self, patterns: &[String], excluded: &[String]) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for pattern in patterns {
            let found = if self.path(pattern).is_file() { vec![self.path(pattern)] } else { self.matching(pattern)? };
            if found.is_empty() {
                let what = if is_glob(pattern) { "no file matches" } else { "there is no file" };
                return Err(Error::bad_input(format!("{what} `{pattern}`"))
                    .hint(format!("paths are relative to `{}`", self.root.display())));
            }
            files.extend(found);
        }
        let excluded = excluded.iter().map(|pattern| matcher(pattern)).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        files.retain(|file| {
            seen.insert(file.clone()) && !excluded.iter().any(|glob| glob.is_match(self.relative(file)))
        });
        Ok(files)
    }

    fn matching(&self, pattern: &str) -> Result<Vec<PathBuf>> {
        let plain: PathBuf = Path::new(pattern).iter().take_while(|part| !is_glob(&part.to_string_lossy())).collect();
        let (start, rest) = (self.path(&plain), Path::new(pattern).strip_prefix(&plain).unwrap_or(Path::new("")));
        if !start.is_dir() || !is_glob(pattern) {
            return Ok(Vec::new());
        }
        let glob = matcher(&rest.to_string_lossy())?;
        let depth = if pattern.contains("**") { usize::MAX } else { rest.iter().count() };
        // A tree that crosskiln wrote holds copies of headers, and generated files.
        let is_wanted = |item: &walkdir::DirEntry| {
            item.depth() == 0
                || !(item.file_name().to_string_lossy().starts_with('.') || item.path().join(".crosskiln").exists())
        };
        let mut files = Vec::new();
        for item in
            walkdir::WalkDir::new(&start).max_depth(depth).sort_by_file_name().into_iter().filter_entry(is_wanted)
        {
            let path = item?.into_path();
            if path.is_dir() {
                self.watched.borrow_mut().insert(path);
            } else if glob.is_match(path.strip_prefix(&start).unwrap_or(&path)) {
                files.push(path);
            }
        }
        Ok(files)
    }
}
