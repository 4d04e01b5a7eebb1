//! What each action read and looked for when it last ran. That decides whether it runs again, and says why.
//!
//! A fact is one file's contents, with the files that answer to the names that it includes. Many traces share a fact,
//! so each is checked once.

mod travelling;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::survey::Reads;
use super::{Action, Operation};
use crate::base::{Result, host, tree};
use crate::clang::reads::Mentions;
use crate::store;
pub use travelling::Travelling;

const LOG: &str = "traces.json";
/// Stands for `Setting::movable` in the log.
const MOVABLE: &str = "@MOVABLE@";

/// How a file was reached. The text is the digest of a list of search folders.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Role {
    Named,
    Program,
    Included(String),
    Linked(String),
}

impl Role {
    fn search(&self) -> Option<&String> {
        if let Self::Included(search) | Self::Linked(search) = self { Some(search) } else { None }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Fact {
    file: String,
    role: Role,
    /// Empty for a file that is missing.
    digest: String,
    /// The files on the search path that have its name, or a name that it includes.
    found: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Trace {
    action: String,
    made: String,
    facts: Vec<usize>,
    /// Why the facts may be incomplete, or may differ from what the action read. A doubt makes it run again.
    doubt: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Log {
    /// By output.
    traces: BTreeMap<String, Trace>,
    facts: BTreeMap<usize, Fact>,
    searches: BTreeMap<String, Vec<String>>,
    /// Each file's stamp and digest, so that an untouched file is not read again.
    digests: BTreeMap<String, (String, String)>,
    /// By the digest of a source or header.
    mentions: BTreeMap<String, Mentions>,
}

pub struct Setting {
    /// Where the actions run.
    pub folder: PathBuf,
    /// Where the log lies.
    pub kept_in: PathBuf,
    /// What the outputs depend on besides the actions, such as the compiler's code.
    pub tools: String,
    /// A folder whose path reaches no output, so that only its files count.
    pub movable: Option<String>,
    /// Links in `folder` that lead to the user's files.
    pub aliases: Vec<String>,
    /// The store's root. Files below it never change.
    pub store: PathBuf,
}

pub struct Traces(Mutex<State>);

struct State {
    setting: Setting,
    log: Log,
    /// By output.
    byproducts: HashMap<String, String>,
    /// Each file's stamp when this build first saw it. `None` if it is no file.
    stamps: HashMap<String, Option<String>>,
    ids: HashMap<Fact, usize>,
    /// Above every id in `ids`, which outlasts the facts that a save drops from the log.
    next_id: usize,
    /// The facts as they are now.
    current: HashMap<(String, Role), usize>,
    holds: HashMap<usize, bool>,
    next_save: Instant,
}

impl Traces {
    pub fn open(setting: Setting, actions: &[Action]) -> Self {
        let saved = std::fs::read(setting.kept_in.join(LOG)).unwrap_or_default();
        let log: Log = serde_json::from_slice(&saved).unwrap_or_default();
        let ids = log.facts.iter().map(|(id, fact)| (fact.clone(), *id)).collect();
        let byproducts = actions.iter().filter_map(|a| Some((a.output.clone(), a.byproduct.clone()?))).collect();
        let (stamps, current, holds) = Default::default();
        let (next_id, next_save) = (log.facts.last_key_value().map_or(0, |(last, _)| last + 1), Instant::now());
        Self(Mutex::new(State { setting, log, byproducts, stamps, ids, next_id, current, holds, next_save }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The outputs of actions that are gone, where they lie on a search path. A clean build would not find them.
    pub fn leftovers(&self, actions: &[Action]) -> Vec<String> {
        let (log, outputs) = (&self.state().log, HashSet::<&String>::from_iter(actions.iter().map(|a| &a.output)));
        let is_searched = |file: &&String| log.searches.values().flatten().any(|f| Path::new(file).starts_with(f));
        log.traces.keys().filter(|output| !outputs.contains(output)).filter(is_searched).cloned().collect()
    }

    /// The actions that would run, each with its reason. The reason is empty if only an input is to be remade.
    pub fn outdated<'a>(&self, actions: &'a [Action]) -> Vec<(&'a Action, String)> {
        let (mut state, mut remade, mut found) = (self.state(), HashSet::new(), Vec::new());
        for action in actions {
            if let Some(reason) = state.reason(action).or_else(|| state.reads_any(action, &remade).then(String::new)) {
                remade.insert(action.output.as_str());
                found.push((action, reason));
            }
        }
        found
    }

    pub fn reason(&self, action: &Action) -> Option<String> {
        self.state().reason(action)
    }

    /// Forgets which facts hold, since actions have run and their outputs may be among the facts.
    pub fn look_again(&self) {
        let mut state = self.state();
        (state.current, state.holds) = Default::default();
    }

    /// `reads` is `None` if the action may have read anything.
    pub fn record(&self, action: &Action, reads: Option<Reads>, started: SystemTime) -> Result<()> {
        let mut state = self.state();
        state.record(action, reads, started);
        // Saves often, so that a killed build loses little, but for no more than a twentieth of the time.
        let before = Instant::now();
        if before >= state.next_save {
            state.save()?;
            state.next_save = before + before.elapsed() * 20;
        }
        Ok(())
    }

    /// Saves the log, without what no trace needs any more.
    pub fn save(&self) -> Result<()> {
        let mut state = self.state();
        let Log { traces, facts, searches, digests, mentions } = &mut state.log;
        let needed = HashSet::<usize>::from_iter(traces.values().flat_map(|trace| trace.facts.iter().copied()));
        facts.retain(|id, _| needed.contains(id));
        let names = facts.values().flat_map(|fact| [&fact.file, &fact.digest].into_iter().chain(fact.role.search()));
        let names = HashSet::<&String>::from_iter(names);
        searches.retain(|search, _| names.contains(search));
        mentions.retain(|digest, _| names.contains(digest));
        digests.retain(|file, _| names.contains(file) || !Path::new(file).is_absolute());
        state.save()
    }
}

impl State {
    fn save(&self) -> Result<()> {
        Ok(tree::write_atomically(&self.setting.kept_in.join(LOG), &serde_json::to_vec(&self.log)?)?)
    }

    /// The text, with `MOVABLE` in place of the movable folder.
    fn portable(&self, text: &str) -> String {
        self.setting.movable.as_ref().map_or(text.to_owned(), |folder| text.replace(folder, MOVABLE))
    }

    fn spelt(&self, file: &str) -> String {
        file.replace(MOVABLE, self.setting.movable.as_deref().unwrap_or_default())
    }

    fn path(&self, file: &str) -> PathBuf {
        self.setting.folder.join(self.spelt(file))
    }

    fn stamp_now(&self, file: &str) -> Option<String> {
        Some(self.path(file)).filter(|path| path.is_file()).and_then(|path| host::stamp(&path).ok())
    }

    fn stamp(&mut self, file: &str) -> Option<&String> {
        if !self.stamps.contains_key(file) {
            self.stamps.insert(file.to_owned(), self.stamp_now(file));
        }
        self.stamps.get(file)?.as_ref()
    }

    /// The digest of a file, followed by that of its byproduct. Empty if the file is missing.
    fn digest(&mut self, file: &str) -> String {
        let Some(stamp) = self.stamp(file).cloned() else { return String::new() };
        if self.log.digests.get(file).is_none_or(|(known, _)| *known != stamp) {
            let stamp = if self.is_users(file) { host::settled(&self.path(file), stamp) } else { stamp };
            self.log.digests.insert(file.to_owned(), (stamp, store::file_digest(&self.path(file)).unwrap_or_default()));
        }
        let digest = self.log.digests.get(file).map(|(_, digest)| digest.clone()).unwrap_or_default();
        let byproduct = self.byproducts.get(file).cloned();
        digest + &byproduct.map(|byproduct| self.digest(&byproduct)).unwrap_or_default()
    }

    fn mentions(&mut self, file: &str) -> Mentions {
        let (digest, path) = (self.digest(file), self.path(file));
        self.log.mentions.get(&digest).cloned().unwrap_or_else(|| {
            let text = std::fs::read(path).unwrap_or_default();
            self.log.mentions.entry(store::digest(&text)).or_insert(Mentions::of(&text)).clone()
        })
    }

    /// The files that have one of the names, beside `file` or in a folder of the search.
    fn find(&mut self, names: &[String], file: &str, folders: &[String]) -> BTreeSet<String> {
        let beside = Path::new(file).parent().unwrap_or(Path::new(""));
        let places = folders.iter().map(Path::new).chain([beside]);
        let candidates = places.flat_map(|folder| names.iter().map(|name| folder.join(name).display().to_string()));
        candidates.filter(|candidate| self.stamp(candidate).is_some()).collect()
    }

    /// The id of the fact about a file as it is now.
    fn observe(&mut self, file: &str, role: &Role) -> usize {
        if let Some(id) = self.current.get(&(file.to_owned(), role.clone())) {
            return *id;
        }
        let (mut read, mut found) = (file.to_owned(), BTreeSet::new());
        if let Some(search) = role.search() {
            let folders = self.log.searches.get(search).cloned().unwrap_or_default();
            // The file's own names on the search path cover an `#include` that a macro spells.
            let own = folders.iter().filter_map(|folder| Path::new(file).strip_prefix(folder).ok());
            let mut names = Vec::from_iter(own.map(|name| name.display().to_string()));
            names.extend(match role {
                Role::Linked(_) => names.iter().filter_map(|name| other_kind_of_library(name)).collect(),
                _ => self.mentions(file).names(),
            });
            found = self.find(&names, file, &folders);
        } else if *role == Role::Program {
            read = host::find_program(file).unwrap_or_default().display().to_string();
        }
        let fact = Fact { file: file.to_owned(), role: role.clone(), digest: self.digest(&read), found };
        let id = self.id_of(fact);
        self.current.insert((file.to_owned(), role.clone()), id);
        id
    }

    fn id_of(&mut self, fact: Fact) -> usize {
        let id = *self.ids.entry(fact.clone()).or_insert(self.next_id);
        self.next_id = self.next_id.max(id + 1);
        self.log.facts.entry(id).or_insert(fact);
        id
    }

    /// For an action whose files have just been written.
    fn forget_outputs(&mut self, action: &Action) {
        [&action.output].into_iter().chain(&action.byproduct).for_each(|written| drop(self.stamps.remove(written)));
    }

    /// What has become of a fact, unless it still holds.
    fn change_of(&mut self, id: usize) -> Option<String> {
        if self.holds.get(&id) == Some(&true) {
            return None;
        }
        let Some(before) = self.log.facts.get(&id).cloned() else { return Some("its trace is damaged".into()) };
        let now = self.observe(&before.file, &before.role);
        self.holds.insert(id, now == id);
        let now = self.log.facts.get(&now).filter(|_| now != id)?;
        let other = now.found.symmetric_difference(&before.found).next().filter(|_| now.digest == before.digest);
        Some(match other {
            Some(file) if now.found.contains(file) => format!("`{}` is new", self.spelt(file)),
            Some(file) => format!("`{}` is gone", self.spelt(file)),
            None => format!("`{}` changed", self.spelt(&before.file)),
        })
    }

    fn digest_of_action(&self, action: &Action) -> String {
        let rules =
            if let Operation::Copy(rules) = &action.operation { store::digest_of(rules) } else { String::new() };
        let parts = [vec![action.shell_line(&[]), rules], action.inputs.clone()].concat();
        store::digest(self.portable(&parts.join("\0")) + &self.setting.tools)
    }

    fn reason(&mut self, action: &Action) -> Option<String> {
        // Inputs are stamped before the action runs, so that an edit while it runs is noticed.
        for input in &action.inputs {
            self.stamp(&self.portable(input));
        }
        let made = self.digest(&action.output);
        let Some(trace) = self.log.traces.get(&action.output).filter(|_| !made.is_empty()) else {
            return Some("not built yet".into());
        };
        if trace.action != self.digest_of_action(action) {
            return Some(format!("the command for `{}` changed", action.output));
        }
        let altered = (trace.made != made).then(|| format!("`{}` is not as it was built", action.output));
        let (facts, otherwise) = (trace.facts.clone(), trace.doubt.clone().or(altered));
        facts.into_iter().find_map(|id| self.change_of(id)).or(otherwise)
    }

    fn reads_any(&self, action: &Action, outputs: &HashSet<&str>) -> bool {
        let facts = self.log.traces.get(&action.output).into_iter().flat_map(|trace| &trace.facts);
        let mut files = facts.filter_map(|id| self.log.facts.get(id)).map(|fact| fact.file.as_str());
        !outputs.is_empty() && files.any(|file| outputs.contains(file))
    }

    /// Whether the file can change while a build runs.
    fn is_users(&self, file: &str) -> bool {
        let (Setting { aliases, store, .. }, name) = (&self.setting, Path::new(file));
        (name.is_absolute() && !name.starts_with(store)) || aliases.iter().any(|alias| name.starts_with(alias))
    }

    /// Whether the file may have been another while an action that `started` then read it.
    fn is_unsteady(&self, file: &str, started: SystemTime) -> bool {
        let has_other_stamp = || self.stamps.get(file).is_some_and(|first| *first != self.stamp_now(file));
        self.is_users(file) && (has_other_stamp() || host::may_have_changed_since(&self.path(file), started))
    }

    /// The folders in which the action looked. A name that a macro spells is also sought beside the file that has it.
    fn folders_searched(&mut self, action: &Action, reads: &Reads) -> Vec<String> {
        let mut includers = Vec::from_iter(reads.found.iter().map(|file| self.portable(file)));
        includers.retain(|file| action.lists_reads() && self.mentions(file).includes_macro);
        let beside = includers.iter().filter_map(|file| Some(Path::new(file).parent()?.display().to_string()));
        Vec::from_iter(BTreeSet::from_iter(reads.search.iter().map(|folder| self.portable(folder)).chain(beside)))
    }

    fn record(&mut self, action: &Action, reads: Option<Reads>, started: SystemTime) {
        let output = &action.output;
        self.forget_outputs(action);
        let mut doubt = reads.is_none().then(|| format!("there is no telling what `{output}` is made from"));
        let reads = reads.unwrap_or_default();
        let (folders, Reads { files, programs, found, sought, .. }) = (self.folders_searched(action, &reads), reads);
        let search = store::digest_of(&folders);
        self.log.searches.insert(search.clone(), folders.clone());
        let searched = if action.lists_reads() { Role::Included(search) } else { Role::Linked(search) };

        let named = action.inputs.iter().chain(&files).map(|file| (file, Role::Named));
        let programs = programs.iter().map(|program| (program, Role::Program));
        let read = named.chain(programs).chain(found.iter().map(|file| (file, searched.clone())));
        let mut to_visit = Vec::from_iter(read.map(|(file, role)| (self.portable(file), role)));
        let (mut facts, mut touched) = (BTreeSet::new(), BTreeSet::new());
        while let Some((file, role)) = to_visit.pop() {
            let id = self.observe(&file, &role);
            if !facts.insert(id) || role == Role::Program {
                continue;
            }
            if self.stamp(&file).is_none() {
                doubt = Some(format!("`{}` was read, and cannot be found", self.spelt(&file)));
            }
            // No depfile has what the assembler reads.
            for name in if matches!(role, Role::Included(_)) { self.mentions(&file).assembled } else { Vec::new() } {
                let read = self.find(&[name], &file, &folders);
                if read.is_empty() {
                    doubt = Some(format!("there is no telling what the assembler reads for `{}`", self.spelt(&file)));
                }
                to_visit.extend(read.into_iter().map(|file| (file, searched.clone())));
            }
            touched.extend(self.log.facts.get(&id).into_iter().flat_map(|fact| fact.found.clone()).chain([file]));
        }
        if let Some(file) = touched.iter().find(|file| self.is_unsteady(file, started)) {
            doubt = Some(format!("`{file}` changed while it was read"));
        }
        // The fact about a name in one folder covers that name in all the others.
        for folder in folders.iter().take(1) {
            facts.extend(sought.iter().map(|name| self.observe(&format!("{folder}/{name}"), &searched)));
        }
        let (action, made, facts) = (self.digest_of_action(action), self.digest(output), Vec::from_iter(facts));
        self.log.traces.insert(output.clone(), Trace { action, made, facts, doubt });
    }
}

/// The shared library for a static one, and the reverse, since `-l` takes either.
fn other_kind_of_library(name: &str) -> Option<String> {
    let swap = |(from, to): (&str, &str)| Some(format!("{}{to}", name.strip_suffix(from)?));
    [(".a", ".so"), (".so", ".a")].into_iter().find_map(swap)
}
