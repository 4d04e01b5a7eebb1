//! Traces for another machine, whose checkout lies elsewhere. That machine checks each of their facts for itself.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Action, Fact, Role, State, Trace, Traces};
use crate::store;

/// Stands for the folder of the sources. No path holds it.
const ROOT: &str = "\0";

#[derive(Default, Serialize, Deserialize)]
pub struct Travelling {
    /// By output. Each `action` is the name that the sender gave to it.
    traces: BTreeMap<String, Trace>,
    facts: Vec<Fact>,
    searches: BTreeMap<String, Vec<String>>,
}

fn moved(path: &str, from: &str, to: &str) -> String {
    let rest = path.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    rest.map_or_else(|| path.to_owned(), |rest| format!("{to}{rest}"))
}

/// Moves facts from one list of search folders to another, and their paths from one root to another.
struct Mover<'a> {
    roots: (&'a str, &'a str),
    from: &'a BTreeMap<String, Vec<String>>,
    to: &'a mut BTreeMap<String, Vec<String>>,
}

impl Mover<'_> {
    fn fact(&mut self, fact: &Fact) -> Option<Fact> {
        let path = |path: &String| moved(path, self.roots.0, self.roots.1);
        let mut role = fact.role.clone();
        if let Role::Included(search) | Role::Linked(search) = &mut role {
            let folders = Vec::from_iter(self.from.get(search)?.iter().map(path));
            *search = store::digest_of(&folders);
            self.to.insert(search.clone(), folders);
        }
        Some(Fact {
            file: path(&fact.file),
            role,
            digest: fact.digest.clone(),
            found: fact.found.iter().map(path).collect(),
        })
    }
}

impl Travelling {
    /// The sender's name for the action that made this output.
    pub fn name_of(&self, output: &str) -> Option<&str> {
        self.traces.get(output).map(|trace| trace.action.as_str())
    }
}

impl Traces {
    /// The traces that are beyond doubt, of these actions under these names.
    pub fn send<'a>(&self, root: &Path, named: impl Iterator<Item = (&'a Action, String)>) -> Travelling {
        let (log, root) = (&self.state().log, root.to_string_lossy());
        let (mut sent, mut places) = (Travelling::default(), HashMap::new());
        let mut mover = Mover { roots: (&root, ROOT), from: &log.searches, to: &mut sent.searches };
        for (action, name) in named {
            let Some(trace) = log.traces.get(&action.output).filter(|trace| trace.doubt.is_none()) else { continue };
            // Facts are numbered in the order in which compiles ended. By name, equal builds send equal bytes.
            let mut facts = Vec::from_iter(trace.facts.iter().map(|id| (log.facts.get(id), *id)));
            facts.sort_by_key(|(fact, _)| fact.map(|fact| (&fact.file, &fact.role)));
            let place = |(fact, id): (Option<&Fact>, usize)| {
                *places.entry(id).or_insert_with(|| {
                    sent.facts.push(mover.fact(fact?)?);
                    Some(sent.facts.len() - 1)
                })
            };
            if let Some(facts) = facts.into_iter().map(place).collect() {
                sent.traces.insert(
                    action.output.clone(),
                    Trace { action: name, made: trace.made.clone(), facts, doubt: None },
                );
            }
        }
        sent
    }

    /// Takes the sender's traces for these actions, whose outputs are now the sender's too.
    pub fn receive(&self, root: &Path, sent: &Travelling, actions: &[&Action]) {
        let (state, root): (&mut State, _) = (&mut self.state(), root.to_string_lossy());
        let mut mover = Mover { roots: (ROOT, &root), from: &sent.searches, to: &mut state.log.searches };
        let facts = Vec::from_iter(sent.facts.iter().map(|fact| mover.fact(fact)));
        let ids = Vec::from_iter(facts.into_iter().map(|fact| Some(state.id_of(fact?))));
        for action in actions {
            state.forget_outputs(action);
            let Some(trace) = sent.traces.get(&action.output) else { continue };
            if let Some(facts) = trace.facts.iter().map(|place| *ids.get(*place)?).collect() {
                let trace =
                    Trace { action: state.digest_of_action(action), made: trace.made.clone(), facts, doubt: None };
                state.log.traces.insert(action.output.clone(), trace);
            }
        }
    }
}
