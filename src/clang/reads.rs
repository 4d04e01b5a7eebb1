//! The files that a command line or a source leads a compiler to read.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::args;
use crate::base::{Error, Result, fixed_regex, host, process, tree};
use crate::store::{self, Inputs, Store};

/// The endings of the files that a search for a header or a library can find.
pub const SEARCHED_ENDINGS: [&str; 12] = ["h", "hh", "hpp", "hxx", "inc", "inl", "def", "tcc", "ipp", "a", "so", "ld"];
/// Parts of the options that name a file to write.
const WRITES: [&str; 8] =
    ["-Map", "-MJ", "-implib", "record-file", "-fopt-info", "--why-extract", "-stats", "-serialize-diagnostics"];
/// Parts of the options that add a folder to a search.
const SEARCHES: [&str; 6] = ["-I", "-L", "isystem", "idirafter", "iquote", "include-dir"];
/// A folder in which no relative name is a file.
pub const NOWHERE: &str = "/dev/null";
const MOST_IN_FOLDERS: usize = 500_000;

/// The names that a source gives to the preprocessor and to the assembler, also in code that is left out.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mentions {
    included: Vec<String>,
    /// A name is empty where a macro spells it.
    pub assembled: Vec<String>,
    /// Whether a macro spells the name of an `#include`.
    pub includes_macro: bool,
}

impl Mentions {
    pub fn of(text: &[u8]) -> Self {
        static INCLUDED: LazyLock<Regex> = LazyLock::new(|| {
            fixed_regex::bytes(concat!(
                r#"(?-u)(?:#[ \t]*|__has_)(?:include|include_next|import|embed)\b[ \t(]*(?:["<]([^">\n]+)|([A-Za-z_]))"#,
                r#"|#[ \t]*define[ \t]+\w+[ \t]+["<]([\w./-]+\.[a-z]+)[">]"#
            ))
        });
        static ASSEMBLED: LazyLock<Regex> =
            LazyLock::new(|| fixed_regex::bytes(r#"(?i-u)\.(?:incbin\b|include[ \t]+\\?")[ \t]*\\?"?([^"\\\n]*)"#));
        let names = |pattern: &Regex| {
            let all = pattern.captures_iter(text).filter_map(|groups| groups.get(1).or(groups.get(3)));
            Vec::from_iter(BTreeSet::from_iter(all.map(|name| process::text(name.as_bytes()))))
        };
        let includes_macro = INCLUDED.captures_iter(text).any(|groups| groups.get(2).is_some());
        Self { included: names(&INCLUDED), assembled: names(&ASSEMBLED), includes_macro }
    }

    pub fn names(self) -> Vec<String> {
        [self.included, self.assembled].concat()
    }
}

/// The names of files that the words define macros as, like `a.h` in `-DCONFIG="a.h"`.
pub fn defined_names(words: &[String]) -> Vec<String> {
    let values =
        words.iter().filter_map(|word| word.split_once('=')?.1.strip_prefix(['"', '<'])?.strip_suffix(['"', '>']));
    values.filter(|value| value.contains('.') && !value.starts_with('/')).map(str::to_owned).collect()
}

/// The words, and after them those of each response file and configuration file that they lead to.
pub fn with_files_of_options(words: &[String]) -> Vec<String> {
    let (mut all, mut seen, mut next) = (words.to_vec(), HashSet::new(), 0);
    while let Some(word) = all.get(next) {
        let follows_option = all.get(next.wrapping_sub(1)).is_some_and(|option| option == "--config");
        let named = word.strip_prefix('@').or(word.strip_prefix("--config=")).or(word.split_once(",@").map(|s| s.1));
        let file = named.or(follows_option.then_some(word)).map(PathBuf::from).filter(|file| file.is_file());
        next += 1;
        let Some(file) = file.filter(|file| seen.insert(file.canonicalize().ok())) else { continue };
        let folder = file.parent().unwrap_or(Path::new(""));
        for word in args::words_of_file(&file) {
            let beside = word.strip_prefix('@').map(|name| folder.join(name)).filter(|inner| inner.is_file());
            all.extend(beside.map(|inner| format!("@{}", inner.display())));
            all.push(word.replace("<CFGDIR>", &folder.to_string_lossy()));
        }
    }
    all
}

/// The parts of each word that may be a path, with whether the word belongs to an option that holds one of `marks`.
fn paths_in<'a>(words: &'a [String], marks: &'a [&str]) -> impl Iterator<Item = (bool, &'a str)> {
    let mut is_value = false;
    words.iter().filter(|word| !word.starts_with("-X")).flat_map(move |word| {
        let is_marked = word.starts_with('-')
            && marks.iter().any(|mark| word.split('/').next().is_some_and(|option| option.contains(mark)));
        let follows = std::mem::replace(&mut is_value, is_marked && !word.contains(['=', '/']));
        let belongs = is_marked || (follows && !word.starts_with('-'));
        let starts = word.match_indices(['=', ',', '@']).map(|(place, _)| place + 1).chain(word.find('/')).chain([0]);
        let parts = starts.filter_map(|start| word.get(start..)).chain(word.split([',', ';']));
        // The kernel's files have no steady contents.
        parts.filter(|part| !part.is_empty() && !part.starts_with("/proc/")).map(move |part| (belongs, part))
    })
}

/// The files that the words name, as a whole word or as a part of one. Relative names are in `folder`.
pub fn named_files(folder: &Path, words: &[String]) -> Vec<String> {
    let all = with_files_of_options(words);
    let read = paths_in(&all, &WRITES).filter(|(is_written, part)| !is_written && folder.join(part).is_file());
    Vec::from_iter(BTreeSet::from_iter(read.map(|(_, file)| file.to_owned())))
}

/// The user's files that some flags may bring into a build, for a key that must be known before the build.
#[derive(Clone, Default)]
pub struct Named {
    digests: BTreeMap<String, String>,
    stamps: Vec<(PathBuf, String)>,
}

impl Named {
    /// `folder` is where the compiler will run. Without it, only absolute paths count.
    pub fn by(store: &Store, folder: Option<&Path>, flags: &[String]) -> Result<Self> {
        if !flags.iter().any(|flag| flag.contains('/') || flag.starts_with('@')) {
            return Ok(Self::default());
        }
        let folder = folder.unwrap_or(Path::new(NOWHERE));
        let all = with_files_of_options(flags);
        let search = paths_in(&all, &SEARCHES).filter(|(is_searched, name)| *is_searched && name.starts_with('/'));
        let search = BTreeSet::from_iter(search.map(|(_, name)| PathBuf::from(name)));
        let mut to_visit = Vec::from_iter(named_files(folder, flags).iter().map(|file| folder.join(file)));
        for searched in search.iter().filter(|searched| searched.is_dir()) {
            to_visit.extend(headers_below(store, searched)?);
            to_visit.extend(defined_names(&all).iter().map(|name| searched.join(name)));
        }
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        while let Some(file) = to_visit.pop() {
            if file.is_file() && seen.insert(file.canonicalize().ok()) {
                let question = Inputs::default().with("names in", file.display()).with("stamp", host::stamp(&file)?);
                let names = store.memo(&question, || Ok(Mentions::of(&fs_err::read(&file)?).names()))?;
                let places = search.iter().map(PathBuf::as_path).chain(file.parent());
                to_visit.extend(places.flat_map(|place| names.iter().map(|name| place.join(name))));
                files.push(file);
            }
        }
        let stamps = files.iter().map(|file| Ok((file.clone(), host::stamp(file)?))).collect::<Result<_>>()?;
        Ok(Self { stamps, digests: store.digests(&store::digest_of(&flags), Path::new(""), &files)? })
    }

    pub fn add_to(&self, inputs: Inputs) -> Inputs {
        self.digests.iter().fold(inputs, |inputs, (file, digest)| inputs.with(format!("`{file}`"), digest))
    }

    /// Fails if a file has changed since it entered a key, since the work may have read the new contents.
    pub fn check_unchanged(&self) -> Result<()> {
        match self.stamps.iter().find(|(file, stamp)| host::stamp(file).ok().as_ref() != Some(stamp)) {
            Some((file, _)) => Err(store::changed_meanwhile(file)),
            None => Ok(()),
        }
    }
}

/// A project's own folder may be on the search path, so its sources, logs and outputs do not count.
fn headers_below(store: &Store, folder: &Path) -> Result<Vec<PathBuf>> {
    let is_skipped = |item: &walkdir::DirEntry| {
        let is_hidden = item.file_name().as_encoded_bytes().starts_with(b".");
        is_hidden || (item.file_type().is_dir() && (tree::is_output(item.path()) || item.path() == store.root()))
    };
    let walk = walkdir::WalkDir::new(folder).follow_links(true).min_depth(1).sort_by_file_name().into_iter();
    let all = Vec::from_iter(walk.filter_entry(|item| !is_skipped(item)).flatten().take(MOST_IN_FOLDERS));
    if all.len() == MOST_IN_FOLDERS {
        return Err(Error::bad_input(format!("`{}` holds more than {MOST_IN_FOLDERS} files", folder.display()))
            .hint("have the flags name just the folders with the headers"));
    }
    let is_header = |file: &PathBuf| match file.extension() {
        Some(ending) => SEARCHED_ENDINGS.iter().any(|known| ending == *known),
        // C++'s standard headers have no ending, and start with a comment or a directive.
        None => [b"#", b"/"].iter().any(|start| tree::starts_with(file, *start)),
    };
    let files = all.into_iter().filter(|item| item.file_type().is_file());
    Ok(files.map(|item| item.into_path()).filter(is_header).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_names_files_to_the_preprocessor_and_to_the_assembler() {
        let text = "# include <a/b.h>\n#if __has_include(\"c.h\")\n.include \"d.s\"\nasm(\".incbin \\\"e.bin\\\"\");\n\
                    #define BLOB(name) asm(\".incbin \\\"\" name \"\\\"\")\noptions.include(f);\n";
        assert_eq!(Mentions::of(text.as_bytes()).names(), ["a/b.h", "c.h", "", "d.s", "e.bin"]);
        crate::base::mutations::of_text_files(&[text], 500, |text| {
            assert!(!Mentions::of(text).included.contains(&String::new()));
        });
    }
}
