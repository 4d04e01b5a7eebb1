//! Refuses an output folder that overlaps what the command reads.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::base::{Error, Result, tree};
use crate::engine::Graph;
use crate::source::{Location, Project, Source};
use crate::store::Store;

/// The folders of a prefix that an installation writes into.
const INSTALLED: [&str; 5] = ["bin", "include", "lib", "share", "sysroots"];

/// What a command reads of the user's.
#[derive(Default)]
pub struct Inputs {
    store: PathBuf,
    /// The manifest, patches, sources and headers.
    own: BTreeSet<PathBuf>,
    /// Sysroots and include folders. An installation may add to these.
    searched: BTreeSet<PathBuf>,
    /// Sources that are read with all that is in them.
    whole: BTreeSet<PathBuf>,
}

/// The absolute path without links, though its end may not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    if let Ok(existing) = path.canonicalize() {
        return existing;
    }
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            name => resolved.push(name),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}

impl Inputs {
    pub fn new(store: &Store) -> Self {
        Self { store: resolved(store.root()), ..Self::default() }
    }

    pub fn add_file(&mut self, file: &Path) {
        self.own.insert(file.to_owned());
    }

    pub fn add_sysroot(&mut self, root: &Path) {
        self.searched.insert(root.to_owned());
    }

    pub fn add_source(&mut self, source: &Source) {
        self.own.extend(source.edits.iter().map(|edit| edit.patch.clone()));
        let Location::Folder(root) = &source.location else { return };
        self.own.insert(root.clone());
        // Graphs list each file that they read of a library or a classic tree, so a build folder may lie inside those.
        let is_classic_tree = source.project == Project::Libclc && !root.join("CMakeLists.txt").exists();
        match source.unpacked.1 {
            _ if source.project == Project::Library || is_classic_tree => {}
            [] => self.whole.extend([root.clone()]),
            folders => self.whole.extend(folders.iter().map(|folder| root.join(folder))),
        }
    }

    pub fn add_graph(&mut self, graph: &Graph) {
        // A graph's own outputs have relative paths.
        let users = |path: &str| Some(PathBuf::from(path)).filter(|path| path.is_absolute());
        for action in &graph.actions {
            let folders = action.as_compile().map(|_| action.search_folders()).unwrap_or_default();
            self.searched.extend(action.inputs.iter().chain(&folders).filter_map(|path| users(path)));
            self.own.extend(action.inputs.first().filter(|_| action.lists_reads()).and_then(|source| users(source)));
        }
        self.own.extend(graph.installs.iter().filter_map(|(from, _)| users(&from.to_string_lossy())));
    }

    /// Forgets the inputs below `folder`, which the command writes itself.
    pub fn except(mut self, folder: &Path) -> Self {
        self.searched.retain(|path| !path.starts_with(folder));
        self
    }

    /// For a folder that is crosskiln's to fill and to clear. Globs pass over such a folder.
    pub fn check_tree(&self, out: &Path) -> Result<()> {
        // Snapshots skip output folders too, so one may lie in a source unless it would hide that source's files.
        let is_free = tree::is_output(out) || !out.read_dir().is_ok_and(|mut items| items.next().is_some());
        self.check_outside(out, self.whole.iter().filter(|_| !is_free))?;
        self.check_holds_none(out, self.own.iter().chain(&self.searched))
    }

    /// For a prefix, such as `/usr` or the home folder, which holds much else.
    pub fn check_installation(&self, prefix: &Path) -> Result<()> {
        self.check_not_within(prefix)?;
        INSTALLED.iter().try_for_each(|folder| self.check_holds_none(&prefix.join(folder), self.own.iter()))
    }

    /// For a folder that only gets a few files.
    pub fn check_not_within(&self, out: &Path) -> Result<()> {
        self.check_outside(out, self.whole.iter())
    }

    fn check_outside<'a>(&self, out: &Path, mut sources: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        let real = resolved(out);
        if real.starts_with(&self.store) {
            return Err(overlap(out, format!("it lies in the store, `{}`", self.store.display())));
        }
        match sources.find(|source| real.starts_with(resolved(source))) {
            Some(source) => Err(overlap(out, format!("it lies in the source `{}`", resolved(source).display()))),
            None => Ok(()),
        }
    }

    fn check_holds_none<'a>(&self, out: &Path, inputs: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        let Ok(real) = out.canonicalize() else { return Ok(()) };
        let mut existing = inputs.filter_map(|input| input.canonicalize().ok());
        match existing.find(|input| input.starts_with(&real) && !input.starts_with(&self.store)) {
            Some(input) => Err(overlap(out, format!("the build reads `{}`", input.display()))),
            None => Ok(()),
        }
    }
}

fn overlap(out: &Path, cause: String) -> Error {
    Error::bad_input(format!("the output folder `{}` overlaps an input", out.display()))
        .detail(cause)
        .hint("give the output a folder of its own")
}
