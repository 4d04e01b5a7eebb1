//! The objects and libraries of a link. A file that cannot be read is the linker's to report.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::trace::Pulled;
use crate::base::Result;
use crate::clang::Compiler;
use crate::machine::inspect::{self, Kind, Mapped, Object};
use crate::machine::verdict::{self, Allowed};
use crate::machine::{Code, Property};
use crate::store::Store;

pub struct Objects<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    /// Files that the link may hold whatever their target.
    allowed: &'a Allowed,
    /// In the order of the command line.
    objects: Vec<Object>,
    /// The files that have been read.
    files: HashSet<PathBuf>,
}

impl<'a> Objects<'a> {
    pub fn read(store: &'a Store, compiler: &'a Compiler, allowed: &'a Allowed, paths: &[PathBuf]) -> Result<Self> {
        let mut objects = Self { store, compiler, allowed, objects: Vec::new(), files: HashSet::new() };
        paths.iter().for_each(|path| objects.add(path));
        objects.read_bitcode(|_, object| object.member.is_none())?;
        Ok(objects)
    }

    /// Reading bitcode takes a tool, so it is done only for the objects that will be judged.
    fn read_bitcode(&mut self, is_wanted: impl Fn(usize, &Object) -> bool) -> Result<()> {
        let is_read = |index, object: &Object| {
            object.kind == Kind::Bitcode && is_wanted(index, object) && !self.allowed.covers(object)
        };
        let wanted = self.objects.iter_mut().enumerate().filter(|(index, object)| is_read(*index, object));
        inspect::read_bitcode(self.store, self.compiler, wanted.map(|(_, object)| object))
    }

    fn add(&mut self, path: &Path) {
        if !self.files.contains(path) {
            let read = Mapped::open(path).and_then(|file| file.objects(&path.display().to_string()));
            self.objects.extend(read.unwrap_or_default());
            self.files.insert(path.to_owned());
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter()
    }

    /// The objects that are in no archive, and so are surely linked.
    pub fn loose(&self) -> impl Iterator<Item = &Object> {
        self.all().filter(|object| object.member.is_none())
    }

    pub fn is_judged(&self, object: &Object) -> bool {
        !self.allowed.covers(object)
    }

    /// The code that says most about what the project was compiled for: its compiled objects, or else those of its
    /// archives, or else its assembly.
    pub fn own_code(&mut self) -> Result<Vec<Code>> {
        let is_compiled = |code: &Code| match code.arch.is_riscv() {
            true => code.setting(Property::Abi).is_some(),
            false => !verdict::is_assembly(code),
        };
        let pick = |objects: &Self, is_member: bool, wants_compiled: bool| -> Vec<Code> {
            let is_own = |object: &&Object| {
                let is_unlinked = matches!(object.kind, Kind::Object | Kind::Bitcode);
                is_unlinked && object.has_code && object.member.is_some() == is_member && objects.is_judged(object)
            };
            let codes = objects.all().filter(is_own).filter_map(Object::code);
            codes.filter(|code| is_compiled(code) == wants_compiled).cloned().collect()
        };
        let mut codes = pick(self, false, true);
        if codes.is_empty() {
            self.read_bitcode(|_, _| true)?;
            codes = pick(self, true, true);
        }
        Ok(if codes.is_empty() { pick(self, false, false) } else { codes })
    }

    /// The objects to judge, of those that the linker took. The output's symbols tell apart the members of an archive
    /// that share a name.
    pub fn pulled(&mut self, pulled: &[Pulled], output: &OutputSymbols) -> Result<Vec<&Object>> {
        pulled.iter().for_each(|one| self.add(&one.file));
        let mut named: HashMap<_, Vec<(usize, &Object)>> = HashMap::new();
        for (index, object) in self.objects.iter().enumerate() {
            named.entry((&*object.file, object.member.as_deref())).or_default().push((index, object));
        }
        let mut times_taken: HashMap<_, usize> = HashMap::new();
        pulled.iter().for_each(|one| *times_taken.entry((one.file.as_path(), one.member.as_deref())).or_default() += 1);
        let mut taken = BTreeSet::new();
        for (name, times) in times_taken {
            let namesakes = named.remove(&name).unwrap_or_default();
            let is_seen = |(_, object): &&(usize, &Object)| namesakes.len() > times && shows_whole(object, output);
            let seen = Vec::from_iter(namesakes.iter().filter(is_seen).copied());
            taken.extend(if seen.len() < times { namesakes } else { seen }.into_iter().map(|(index, _)| index));
        }
        self.read_bitcode(|index, _| taken.contains(&index))?;
        Ok(taken.iter().filter_map(|index| self.objects.get(*index)).filter(|object| self.is_judged(object)).collect())
    }

    /// What a linker that lists nothing may have taken, as far as the output's symbols show. It may have dropped some of
    /// a member's functions, so one symbol that no other object defines is sign enough.
    pub fn guess_pulled(&self, output: &OutputSymbols) -> Vec<Pulled> {
        let mut definers: HashMap<String, usize> = HashMap::new();
        let defined = |object: &Object| object.symbols().map(|symbols| symbols.defined).unwrap_or_default();
        self.all().flat_map(defined).for_each(|name| *definers.entry(name).or_default() += 1);
        let shows = |object: &Object| match &**output {
            Some(names) => defined(object).iter().any(|name| definers.get(name) == Some(&1) && names.contains(name)),
            None => true,
        };
        let taken = self.all().filter(|object| object.member.is_none() || shows_whole(object, output) || shows(object));
        taken.map(Pulled::of).collect()
    }
}

/// The names that a link's output defines, read at their first use. `None` if it is stripped.
pub type OutputSymbols<'a> = LazyCell<Option<HashSet<String>>, &'a dyn Fn() -> Option<HashSet<String>>>;

fn shows_whole(object: &Object, output: &OutputSymbols) -> bool {
    let Some((symbols, names)) = object.symbols().zip(output.as_ref()) else { return false };
    !symbols.defined.is_empty() && symbols.defined.iter().all(|name| names.contains(name))
}
