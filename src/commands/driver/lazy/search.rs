//! Finds the members that lld takes, while most of them are not compiled yet.
//!
//! For a reference, lld takes the first member on its line that defines the symbol, wherever the reference stands.
//! The order of the later archives is not tracked: each gives its own first definition, which may be too many.
//!
//! A member that is not taken still counts. It fixes the place of its symbols in the output's tables. So for each symbol
//! that a taken file has at all, its first definition is shown to the linker too.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use crate::base::tree;
use crate::engine::{Action, Index};
use crate::machine::inspect::{LinkSymbols, Mapped};

#[derive(Clone, Default)]
pub struct Member {
    pub name: String,
    /// Empty unless the member may go into a new archive.
    pub bytes: Vec<u8>,
    /// `None` until it is compiled.
    pub symbols: Option<LinkSymbols>,
    pub is_taken: bool,
    pub is_shown: bool,
}

/// Members in the linker's order.
#[derive(Default)]
pub struct Shelf {
    members: Vec<Member>,
    /// The members that may define a symbol: by its name, or by its key if the shelf is unmade.
    candidates: HashMap<String, Vec<usize>>,
    /// The members that the index was not made from, which may define anything.
    unknown: Vec<usize>,
    is_unmade: bool,
    /// Whether members are shown for symbols that take none.
    shows_more: bool,
}

/// A symbol, and whether its definition is taken.
type Question = (String, bool);

pub struct Search {
    /// The first has all inputs that come before the runtime's archives.
    shelves: Vec<Shelf>,
    open: Vec<Question>,
    asked: HashSet<Question>,
    /// The questions that wait for a compile.
    waiting: Vec<Question>,
}

impl Member {
    /// An archive's members, or a file as its own one member. `None` if there is bitcode. Damage is the linker's to report.
    pub fn all_of(file: &Path, keeps_bytes: bool) -> Option<Vec<Self>> {
        let mut members = Vec::new();
        let add = |name: &str, data: &[u8]| {
            let bytes = if keeps_bytes { data.to_vec() } else { Vec::new() };
            members.push(Self { name: name.into(), bytes, symbols: LinkSymbols::of(data), ..Self::default() });
        };
        let _ = Mapped::open(file).and_then(|file| file.visit_members(add));
        members.iter().all(|member| member.symbols.is_some()).then_some(members)
    }

    fn questions(&self) -> impl Iterator<Item = Question> {
        self.symbols.iter().flat_map(|symbols| {
            let others = symbols.defined.iter().chain(&symbols.mentioned).map(|name| (name.clone(), false));
            symbols.needed.iter().map(|name| (name.clone(), true)).chain(others)
        })
    }
}

impl Shelf {
    pub fn of(members: Vec<Member>) -> Self {
        let mut candidates = HashMap::new();
        for (place, member) in members.iter().enumerate() {
            for name in member.symbols.iter().flat_map(|symbols| &symbols.defined) {
                candidates.entry(name.clone()).or_insert_with(|| vec![place]);
            }
        }
        Self { members, candidates, ..Self::default() }
    }

    /// An archive of what these compiles would make. `sources` is its index.
    pub fn unmade(compiles: &[&Action], sources: &HashMap<&str, &str>, has_inline_code: bool) -> Self {
        let mut shelf = Self { is_unmade: true, shows_more: !has_inline_code, ..Self::default() };
        for (place, compile) in compiles.iter().enumerate() {
            shelf.members.push(Member { name: tree::name(compile.output.as_ref()), ..Member::default() });
            match compile.inputs.first().and_then(|source| sources.get(Index::source_name(source))) {
                Some(keys) => {
                    keys.split(' ').for_each(|key| shelf.candidates.entry(key.into()).or_default().push(place))
                }
                None => shelf.unknown.push(place),
            }
        }
        shelf
    }

    /// The first member that defines the symbol, or else the members that must be compiled to tell.
    fn first_definition(&self, symbol: &str, key: impl FnOnce() -> String) -> Result<Option<usize>, Vec<usize>> {
        let listed = if self.is_unmade { self.candidates.get(&key()) } else { self.candidates.get(symbol) };
        let mut unmade = Vec::new();
        for place in BTreeSet::from_iter(listed.into_iter().flatten().chain(&self.unknown).copied()) {
            match self.members.get(place).and_then(|member| member.symbols.as_ref()) {
                None => unmade.push(place),
                Some(symbols) if !symbols.defined.contains(symbol) => {}
                Some(_) if unmade.is_empty() => return Ok(Some(place)),
                Some(_) => break,
            }
        }
        if unmade.is_empty() { Ok(None) } else { Err(unmade) }
    }
}

impl Search {
    pub fn new(early: Shelf, needed: impl Iterator<Item = String>) -> Self {
        let open = needed.map(|name| (name, true)).collect();
        let mut search = Self { shelves: Vec::new(), open, asked: HashSet::new(), waiting: Vec::new() };
        search.add(early);
        search
    }

    /// Returns the shelf's number.
    pub fn add(&mut self, shelf: Shelf) -> usize {
        self.open.extend(shelf.members.iter().filter(|member| member.is_taken).flat_map(Member::questions));
        self.shelves.push(shelf);
        self.shelves.len() - 1
    }

    /// The numbers of the shelves and members to compile next. `None` once all that the link takes is known.
    pub fn next_wave(&mut self) -> Option<BTreeSet<(usize, usize)>> {
        let mut wave = BTreeSet::new();
        for question in std::mem::take(&mut self.waiting) {
            self.ask(question, &mut wave);
        }
        while let Some(question) = self.open.pop() {
            if self.asked.insert(question.clone()) {
                self.ask(question, &mut wave);
            }
        }
        (!wave.is_empty()).then_some(wave)
    }

    fn ask(&mut self, (symbol, is_needed): Question, wave: &mut BTreeSet<(usize, usize)>) {
        let (key, mut must_wait) = (std::cell::LazyCell::new(|| Index::key(&symbol)), false);
        for (number, shelf) in self.shelves.iter_mut().enumerate() {
            if !(is_needed || number == 0 || shelf.shows_more) {
                continue;
            }
            match shelf.first_definition(&symbol, || key.clone()) {
                Ok(place) => {
                    let Some(member) = place.and_then(|place| shelf.members.get_mut(place)) else { continue };
                    member.is_shown = true;
                    if is_needed && !std::mem::replace(&mut member.is_taken, true) {
                        self.open.extend(member.questions());
                    }
                    if number == 0 {
                        return;
                    }
                }
                Err(unmade) => {
                    wave.extend(unmade.into_iter().map(|place| (number, place)));
                    must_wait = true;
                }
            }
        }
        self.waiting.extend(must_wait.then(|| (symbol.clone(), is_needed)));
    }

    /// Gives a member its object. Returns false if that shows the index to be wrong.
    pub fn supply(&mut self, shelf: usize, place: usize, object: &[u8]) -> bool {
        let (Some(shelf), Some(symbols)) = (self.shelves.get_mut(shelf), LinkSymbols::of(object)) else { return false };
        let is_listed = |name: &String| shelf.candidates.get(&Index::key(name)).is_some_and(|all| all.contains(&place));
        let mut counted = symbols.defined.iter().filter(|name| shelf.shows_more || !symbols.weak.contains(*name));
        let is_foreseen = shelf.unknown.contains(&place) || counted.all(is_listed);
        let Some(member) = shelf.members.get_mut(place) else { return false };
        (member.bytes, member.symbols) = (object.to_vec(), Some(symbols));
        is_foreseen
    }

    /// The members of a shelf that the linker must see, in their order.
    pub fn chosen(&self, shelf: usize) -> Vec<&Member> {
        self.shelves.get(shelf).iter().flat_map(|shelf| &shelf.members).filter(|member| member.is_shown).collect()
    }
}
