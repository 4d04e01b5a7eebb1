//! Compiles the members of the runtime's archives that a link takes, and no others.
//!
//! Clang runs `hook` in place of the linker, so that the linker's own line and the objects of the same command can be
//! read. `search` finds the members, and lld then reads archives of just those in place of the sysroot's.

mod hook;
mod line;
mod search;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex, PoisonError};

use super::wants::{Want, Wants};
use crate::base::{Result, host, parallel, tree};
use crate::clang::Compiler;
use crate::engine::{self, Engine, Members, Settings, Task};
use crate::machine::inspect::Mapped;
use crate::store::{self, Bucket, Inputs, Key, Record, Store};
pub use hook::script as hook;
use line::Line;
use search::{Member, Shelf};

/// Raise this when the same inputs come to give other members.
const VERSION: u32 = 1;
/// The first release whose lld has `--remap-inputs`.
const OLDEST_LLVM: u32 = 17;

pub struct Demand<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    settings: &'a Settings,
    wants: &'a Wants,
    /// The sysroot's folder of libraries.
    folder: PathBuf,
    /// The name of the sysroot's entry, which every spelling of its path holds.
    sysroot_key: String,
    /// The libraries whose archives are empty in it.
    outlined: Vec<Arc<Task>>,
    /// The file names of the archives of all libraries that have an index, and whether each has inline code.
    archives: BTreeSet<(&'static str, bool)>,
    /// The files that the last choice of members was made for.
    read_files: Mutex<Vec<PathBuf>>,
}

/// An archive's file name, and the entry that holds its chosen members under that name.
type Chosen = (String, Key);

/// Options that map one path to another end the first path at any `=`.
pub fn is_possible(store: &Store, compiler: &Compiler) -> bool {
    compiler.major >= OLDEST_LLVM
        && store.root().to_str().is_some_and(|root| !root.contains('='))
        && host::names_streams()
}

fn entry_name(folder: &Path) -> String {
    let tree = folder.ancestors().find(|folder| folder.ends_with(engine::TREE));
    tree.and_then(Path::parent).map(tree::name).unwrap_or_default()
}

impl<'a> Demand<'a> {
    /// `None` if the link can have the sysroot's archives as they are.
    ///
    /// lld orders symbols by the first member that defines them, even one that it does not take. For members with the
    /// same inline functions, no index can say which that is. So such a library is cut down even if it is whole.
    pub(super) fn new(
        request: &'a super::Request<'a>,
        folder: PathBuf,
        libraries: &[&Arc<Task>],
        outlined: Vec<Arc<Task>>,
    ) -> Option<Self> {
        let indexes = libraries.iter().filter_map(|task| task.index());
        let archives = indexes.flat_map(|index| index.archives.iter().map(|name| (*name, index.has_inline_code)));
        let archives = BTreeSet::from_iter(archives);
        let super::Request { store, compiler, settings, wants, .. } = request;
        (!outlined.is_empty() || archives.iter().any(|(_, has_inline_code)| *has_inline_code)).then(|| Self {
            store,
            compiler,
            settings,
            wants,
            sysroot_key: entry_name(&folder),
            folder,
            outlined,
            archives,
            read_files: Mutex::default(),
        })
    }

    /// Fails if the C library is an outline, and so has no shared library.
    pub fn check_shared_library(&self) -> Result<()> {
        match self.outlined.iter().filter_map(|task| task.index()).any(|index| index.has_shared_library) {
            true => Err(self.wants.add(Want::SharedLibrary)),
            false => Ok(()),
        }
    }

    /// Runs clang, and serves the linker that it starts.
    pub fn run(&self, clang: &mut Command) -> Result<Output> {
        hook::run(clang, &self.compiler.tool("ld.lld")?, |words| self.options_for(words))
    }

    /// Fails if the linker has `taken` a file whose needs were not known, such as one that an object's pragma names.
    pub fn check_taken<'p>(&self, taken: impl Iterator<Item = &'p Path>) -> Result<()> {
        let read = self.read_files.lock().unwrap_or_else(PoisonError::into_inner);
        let names = HashSet::<&Path>::from_iter(read.iter().map(PathBuf::as_path));
        let identity = host::identity_at;
        let others = HashSet::<&Path>::from_iter(taken.filter(|file| !names.contains(file) && !self.is_ours(file)));
        let known = HashSet::<_>::from_iter(read.iter().filter(|_| !others.is_empty()).map(|file| identity(file)));
        let is_code = |file: &Path| Mapped::open(file).is_ok_and(|file| file.is_binary());
        match others.into_iter().any(|file| !known.contains(&identity(file)) && is_code(file)) {
            true => Err(self.wants.add(Want::PlainLink)),
            false => Ok(()),
        }
    }

    /// Whether it is one of the sysroot's archives that have an index.
    fn is_ours(&self, file: &Path) -> bool {
        self.archives.iter().any(|(name, _)| file.ends_with(name)) && file.iter().any(|part| *part == *self.sysroot_key)
    }

    /// What lld needs besides the words that clang gave it.
    fn options_for(&self, words: &[String]) -> Result<Vec<String>> {
        let line = Line::read(words, |file| self.is_ours(file)).ok_or_else(|| self.wants.add(Want::PlainLink))?;
        *self.read_files.lock().unwrap_or_else(PoisonError::into_inner) = line.paths();
        let question = Inputs::default().with("members of", &self.sysroot_key).with("for", line.digest());
        let is_there =
            |chosen: &Vec<Chosen>| chosen.iter().all(|(_, key)| self.store.find(Bucket::Sysroots, key).is_some());
        let chosen = self.store.memo_while(&question.with("version", VERSION), is_there, || self.choose(&line))?;
        let remap = |(name, key): &Chosen| {
            let members = self.store.path(Bucket::Sysroots, key).join(name);
            format!("--remap-inputs=*/{}/*/{name}={}", self.sysroot_key, members.display())
        };
        Ok(chosen.iter().map(remap).collect())
    }

    fn choose(&self, line: &Line) -> Result<Vec<Chosen>> {
        let engine = Engine::new(self.store, self.compiler, self.settings.clone());
        let libraries = self.outlined.iter().map(|task| Members::of(&engine, task)).collect::<Result<Vec<_>>>()?;
        let mut search = line.search().ok_or_else(|| self.wants.add(Want::PlainLink))?;

        // Each archive's name, its shelf, and for an empty one its library and the compile of each member.
        let mut archives = Vec::new();
        for (place, (library, task)) in libraries.iter().zip(&self.outlined).enumerate() {
            let (listed, index) =
                library.archives().zip(task.index()).ok_or_else(|| self.wants.add(Want::WholeLibraries))?;
            let sources = index.sources();
            for (name, compiles) in listed {
                let shelf = search.add(Shelf::unmade(&compiles, &sources, index.has_inline_code));
                archives.push((name, shelf, Some((place, compiles))));
            }
        }
        for (name, has_inline_code) in &self.archives {
            if !archives.iter().any(|(own, ..)| own == name) && self.folder.join(name).is_file() {
                let members = Member::all_of(&self.folder.join(name), *has_inline_code).unwrap_or_default();
                let shelf = search.add(Shelf::of(members));
                archives.extend(has_inline_code.then(|| (name.to_string(), shelf, None)));
            }
        }

        // Each wave compiles all that may define the symbols which are open by then.
        while let Some(wave) = search.next_wave() {
            let of_wave = wave.iter().filter_map(|(shelf, member)| {
                let (place, compiles) = archives.iter().find(|(_, own, _)| own == shelf)?.2.as_ref()?;
                Some((*shelf, *member, *place, *compiles.get(*member)?))
            });
            let (wave, numbered) = (Vec::from_iter(of_wave), Vec::from_iter(libraries.iter().enumerate()));
            let objects = parallel::map(numbered.len(), &numbered, |(own, library)| {
                library.objects(&Vec::from_iter(wave.iter().filter(|one| one.2 == *own).map(|one| one.3)))
            })?;
            for (shelf, member, place, compile) in wave {
                let object = objects.get(place).and_then(|objects| objects.get(&compile.output));
                if !object.is_some_and(|object| search.supply(shelf, member, object)) {
                    return Err(self.wants.add(Want::WholeLibraries));
                }
            }
        }
        let chosen = archives.iter().map(|(name, shelf, unmade)| (name, search.chosen(*shelf), unmade.is_some()));
        let to_replace = chosen.filter(|(_, members, is_empty)| !(*is_empty && members.is_empty()));
        to_replace.map(|(name, members, _)| Ok((name.clone(), self.store_archive(name, &members)?))).collect()
    }

    /// lld needs no table of symbols.
    fn store_archive(&self, name: &str, members: &[&Member]) -> Result<Key> {
        let mut archive = ar::GnuBuilder::new(Vec::new(), members.iter().map(|one| one.name.clone().into()).collect());
        for Member { name, bytes, .. } in members {
            archive.append(&ar::Header::new(name.clone().into(), bytes.len() as u64), &bytes[..])?;
        }
        let bytes = if members.is_empty() { engine::EMPTY_ARCHIVE.into() } else { archive.into_inner()? };
        let inputs = Inputs::default().with("contents", store::digest(&bytes));
        let record = Record { name: format!("part of {name}"), purpose: String::new(), inputs };
        let write =
            |entry: &Path| tree::write(&entry.join(name), &bytes).map_err(Into::into).and_then(|()| tree::seal(entry));
        self.store.obtain(Bucket::Sysroots, &record, write).map(|_| record.key())
    }
}
