//! What the linker's line asks of the runtime's archives.

use std::path::{Path, PathBuf};

use super::search::{Member, Search, Shelf};
use crate::base::host;
use crate::machine::inspect::linker_line::{self, LinkerLine};
use crate::machine::inspect::{Mapped, Script, symbol_names};
use crate::store;

/// The entry point that lld assumes, and symbols that it defines itself if any member has their name.
#[rustfmt::skip]
const LINKERS_OWN: [&str; 11] = [
    "_start", "__dso_handle", "__ehdr_start", "__executable_start", "__bss_start", "end", "_end", "etext", "_etext",
    "edata", "_edata",
];

struct Input {
    path: PathBuf,
    /// Whether the linker takes all of it: it is no archive, or is under `--whole-archive`.
    is_taken: bool,
    /// Whether it surely comes before all of the runtime's archives.
    is_early: bool,
    /// The symbols of a single object. A library is read only if the line is a new one.
    object: Option<Vec<Member>>,
}

pub struct Line {
    inputs: Vec<Input>,
    /// The words in which options and scripts may name symbols.
    words: Vec<String>,
}

impl Line {
    /// `None` if the link may take any member. `is_ours` tells the runtime's archives.
    pub fn read(words: &[String], is_ours: impl Fn(&Path) -> bool) -> Option<Self> {
        let line = LinkerLine::read(&linker_line::expand(words.iter().cloned()));
        let script = line.script(None);
        let of_scripts = line.files_of(&script, true).into_iter().map(|file| (file, false));
        // A script may name the runtime's archives, and its place among the inputs is not tracked.
        let mut is_early = script.inputs.is_empty() || line.named_scripts().next().is_none();
        let (own, mut inputs) = (line.own_files(), Vec::new());
        let own_count = own.len();
        for (place, (path, is_whole)) in own.into_iter().chain(of_scripts).enumerate() {
            is_early &= place < own_count;
            if is_ours(&path) || Script::is_one(&path) {
                (!is_whole).then_some(())?;
                is_early = false;
            } else if let Ok(file) = Mapped::open(&path) {
                let object = if file.is_archive() || file.is_shared_library() {
                    None
                } else {
                    Some(Member::all_of(&path, false)?)
                };
                inputs.push(Input { is_taken: is_whole || !file.is_archive(), is_early, path, object });
            }
        }
        (!line.needs_all_members).then(|| Self { inputs, words: line.words_with_symbols(script) })
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.inputs.iter().map(|input| input.path.clone()).collect()
    }

    /// Equal for lines that take the same members.
    pub fn digest(&self) -> String {
        let of_input = |Input { path, is_taken, is_early, object }: &Input| {
            let identity = match object {
                Some(members) => store::digest_of(&Vec::from_iter(members.iter().map(|member| &member.symbols))),
                None => {
                    let stamp = host::settled(path, host::stamp(path).unwrap_or_default());
                    if stamp.is_empty() { store::file_digest(path).unwrap_or_default() } else { stamp }
                }
            };
            (identity, *is_taken, *is_early)
        };
        store::digest_of(&(Vec::from_iter(self.inputs.iter().map(of_input)), &self.words))
    }

    /// A search that has these inputs, and lacks the runtime's archives. `None` if a library holds bitcode.
    pub fn search(&self) -> Option<Search> {
        let (mut early, mut late) = (Vec::new(), Vec::new());
        for Input { path, is_taken, is_early, object } in &self.inputs {
            let members = object.clone().or_else(|| Member::all_of(path, false))?;
            let members = members.into_iter().map(|member| Member { is_taken: *is_taken, ..member });
            if *is_early { early.extend(members) } else { late.push(Shelf::of(members.collect())) }
        }
        let named = self.words.iter().flat_map(|word| symbol_names(word)).chain(LINKERS_OWN);
        let mut search = Search::new(Shelf::of(early), named.map(String::from));
        for shelf in late {
            search.add(shelf);
        }
        Some(search)
    }
}
