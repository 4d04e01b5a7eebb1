//! The objects of the user's own libraries, in the shared store.
//!
//! What a compile reads is known only after it has run, so no key can stand for these objects. They travel with their
//! traces instead, and whoever pulls them compiles again each one whose trace does not hold there. Archives, links and
//! scripts are always made locally.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::trace::{Traces, Travelling};
use super::{Action, Graph, TREE};
use crate::base::{Result, tree};
use crate::clang::reads;
use crate::machine::inspect::BITCODE_MAGIC;
use crate::store::remote::{Cargo, Parcel, Visit};
use crate::store::{self, Bucket, Inputs, Key, Record, Store};

const TRACES: &str = "traces.json";
const CARGO: Cargo = Cargo::Data(&[TREE, TRACES]);
/// A pull brings all the objects, which is not worth it unless one in this many has to be compiled.
const WORTH_PULLING: usize = 4;
/// After these, or alone, a path only says where to read. In any other word it may reach the object.
const BEFORE_PATHS: [&str; 8] = ["", "-I", "-isystem", "-iquote", "-idirafter", "-include", "@", PREFIX_MAP];
const PREFIX_MAP: &str = "-ffile-prefix-map=";

pub(super) struct SharedObjects<'a> {
    visit: Visit<'a>,
    graph: &'a Graph,
    folder: PathBuf,
    /// The compiler and the runtime, as any machine names them.
    setting: Inputs,
    compiles: Vec<&'a Action>,
}

impl<'a> SharedObjects<'a> {
    /// `None` if the graph has no object that could serve another machine.
    pub fn of(visit: Visit<'a>, graph: &'a Graph) -> Option<Self> {
        let commands = BTreeSet::from_iter(graph.actions.iter().filter_map(|a| Some(&a.as_compile()?.command)));
        // `-march=native` and its kin mean something else on each machine.
        let is_for_this_cpu =
            |command| reads::with_files_of_options(command).iter().any(|word| word.contains("=native"));
        if commands.is_empty() || commands.into_iter().any(|command| is_for_this_cpu(command)) {
            return None;
        }
        let runtime = tree::below(visit.store.root(), Path::new(graph.sysroot.as_deref().unwrap_or_default()));
        let setting =
            Inputs::default().with("compiler", graph.compiler_anywhere.as_ref()?).with("runtime", runtime.display());
        let compiles = graph.actions.iter().filter(|action| action.as_compile().is_some()).collect();
        Some(Self { visit, graph, folder: graph.folder(visit.store), setting, compiles })
    }

    /// The words without the places of the sources and the runtime, if the command keeps those out of its object.
    fn anywhere(&self, words: &[String]) -> Vec<String> {
        let root = self.graph.root.to_string_lossy();
        let is_mapped = words.contains(&format!("{PREFIX_MAP}{root}=."));
        let without_places = |word: &String| {
            let word = self.graph.sysroot.iter().fold(word.clone(), |word, sysroot| word.replace(sysroot, "\0runtime"));
            let is_path = |(before, after): &(&str, &str)| {
                is_mapped && BEFORE_PATHS.contains(before) && (after.is_empty() || after.starts_with(['/', '=']))
            };
            word.split_once(&*root).filter(is_path).map_or(word.clone(), |(before, after)| format!("{before}\0{after}"))
        };
        words.iter().map(without_places).collect()
    }

    /// A compile's name. One whose object holds a path of this machine has a name that only the same paths give.
    fn name(&self, action: &Action, holds_paths: bool) -> String {
        let words = [action.words(true), action.as_compile().map(|c| c.finish.clone()).unwrap_or_default()].concat();
        let places = holds_paths.then_some((&self.graph.root, &self.folder)).map(|places| format!("{places:?}"));
        store::digest_of(&(&self.setting, self.anywhere(&words), places))
    }

    /// Bitcode holds its source's path, though not as bytes that a search would find.
    fn holds_paths(&self, object: &[u8]) -> bool {
        let holds = |folder: &Path| memmem::find(object, folder.as_os_str().as_encoded_bytes()).is_some();
        object.starts_with(BITCODE_MAGIC) || holds(&self.graph.root) || holds(self.visit.store.root())
    }

    /// The label of the last push with the same sources, and that of the last with the same flags.
    fn labels(&self) -> Result<[Key; 2]> {
        let commands =
            BTreeSet::from_iter(self.compiles.iter().filter_map(|action| Some(&action.as_compile()?.command)));
        let commands = BTreeSet::from_iter(commands.into_iter().map(|command| self.anywhere(command)));
        let flags =
            self.setting.clone().with("objects of", &self.graph.title).with("flags", store::digest_of(&commands));
        let sources = self.compiles.iter().map(|action| {
            let digests = action.inputs.iter().filter(|file| Path::new(file).is_absolute());
            Ok((
                &action.output,
                digests.map(|file| store::file_digest(Path::new(file))).collect::<Result<Vec<_>, _>>()?,
            ))
        });
        let sources = store::digest_of(&sources.collect::<Result<Vec<_>>>()?);
        Ok([flags.clone().with("sources", sources).key(), flags.key()])
    }

    /// The compiles that would run, if they are enough to ask the shared store for.
    fn wanted(&self, traces: &Traces) -> Option<Vec<&'a Action>> {
        let wanted = Vec::from_iter(self.compiles.iter().copied().filter(|action| traces.reason(action).is_some()));
        (wanted.len() * WORTH_PULLING >= self.compiles.len()).then_some(wanted)
    }

    /// Whether the shared store has objects from these very sources, and a build would pull them.
    pub fn are_offered(&self, traces: &Traces) -> bool {
        let label = self.wanted(traces).and_then(|_| self.labels().ok());
        let record = label.and_then(|[exact, _]| self.visit.labelled(&self.graph.title, &exact));
        record.is_some_and(|record| self.visit.offers(&Parcel { record: &record, cargo: CARGO }))
    }

    /// Puts the shared store's objects in the place of those that are out of date.
    pub fn pull(&self, traces: &Traces) -> Result<()> {
        let Some(wanted) = self.wanted(traces) else { return Ok(()) };
        let pull = |label: &Key| {
            let record = self.record(self.visit.labelled(&self.graph.title, label)?.inputs);
            self.visit
                .store
                .find(Bucket::Components, &record.key())
                .or_else(|| self.visit.pull(&Parcel { record: &record, cargo: CARGO }))
        };
        let Some(entry) = self.labels()?.iter().find_map(pull) else { return Ok(()) };
        let sent: Travelling =
            serde_json::from_slice(&std::fs::read(entry.join(TRACES)).unwrap_or_default()).unwrap_or_default();
        let is_sent = |action: &&Action| {
            let has_name = |name: &str| [false, true].iter().any(|holds_paths| self.name(action, *holds_paths) == name);
            sent.name_of(&action.output).is_some_and(has_name)
                && files_of(action).all(|file| entry.join(TREE).join(file).is_file())
        };
        let taken = Vec::from_iter(wanted.into_iter().filter(is_sent));
        for file in taken.iter().flat_map(|action| files_of(action)) {
            tree::copy_atomically(fs_err::File::open(entry.join(TREE).join(file))?, &self.folder.join(file))?;
        }
        traces.receive(&self.graph.root, &sent, &taken);
        traces.save()?;
        traces.look_again();
        Ok(())
    }

    fn record(&self, inputs: Inputs) -> Record {
        Record { name: "objects".into(), purpose: self.graph.title.clone(), inputs }
    }

    /// For a graph that has just been built.
    pub fn push(&self, traces: &Traces) -> Result<()> {
        let name = |action: &&'a Action| {
            let contents = files_of(action).map(|file| fs_err::read(self.folder.join(file)));
            let holds_paths = contents.collect::<Result<Vec<_>, _>>()?.iter().any(|bytes| self.holds_paths(bytes));
            Ok((*action, self.name(action, holds_paths)))
        };
        let named = self.compiles.iter().map(name).collect::<Result<Vec<_>>>()?;
        let sent = serde_json::to_vec(&traces.send(&self.graph.root, named.into_iter()))?;
        let (record, scratch) =
            (self.record(Inputs::default().with("traces", store::digest(&sent))), self.visit.store.scratch()?);
        let entry = Store::at(scratch.path()).obtain(Bucket::Components, &record, |entry| {
            for file in self.compiles.iter().flat_map(|action| files_of(action)) {
                tree::link(&self.folder.join(file), &entry.join(TREE).join(file))?;
            }
            Ok(fs_err::write(entry.join(TRACES), &sent)?)
        })?;
        self.visit.push(&Parcel { record: &record, cargo: CARGO }, &entry);
        self.labels()?.iter().for_each(|label| self.visit.label(label, &record));
        Ok(())
    }
}

fn files_of(action: &Action) -> impl Iterator<Item = &String> {
    [&action.output].into_iter().chain(&action.byproduct)
}
