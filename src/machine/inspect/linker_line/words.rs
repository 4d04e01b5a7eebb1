//! Splits a linker's command line into options and inputs.
//!
//! A linker takes a long option with one dash or two and its value after `=` or in the next word, and has response
//! files of its own.

use super::super::Script;
use crate::clang::{Arg, args};
use std::path::Path;

/// Long options whose value may be the next word.
#[rustfmt::skip]
const LONG_WITH_VALUE: &[&str] = &[
    "Map", "Tbss", "Tdata", "Ttext", "Ttext-segment", "auxiliary", "dT", "default-script", "defsym", "dependency-file",
    "dynamic-linker", "dynamic-list", "entry", "error-limit", "exclude-libs", "export-dynamic-symbol",
    "export-dynamic-symbol-list", "filter", "fini", "format", "hash-style", "image-base", "in-implib", "init",
    "just-symbols", "library", "library-path", "mllvm", "oformat", "orphan-handling", "out-implib", "output", "plugin",
    "plugin-opt", "remap-inputs-file", "require-defined", "retain-symbols-file", "rpath", "rpath-link", "script",
    "section-start", "soname", "sort-section", "symbol-ordering-file", "sysroot", "trace-symbol", "undefined",
    "undefined-glob", "unresolved-symbols", "version-script", "wrap",
];

/// Letters whose value follows at once or in the next word.
const SHORT_WITH_VALUE: &str = "FILORTbefhlmouyz";

/// Long options without a value that start like one of those letters.
#[rustfmt::skip]
const LONG_WITHOUT_VALUE: &[&str] = &[
    "eh-frame-hdr", "emit-relocs", "enable-new-dtags", "end-group", "end-lib", "error-unresolved-symbols", "execute-only",
    "export-dynamic", "fat-lto-objects", "fatal-warnings", "fortran-common", "help", "omagic",
];
/// The starts of further long options that are no letter with its value.
const LONG_FAMILIES: [&str; 2] = ["lto-", "fix-cortex-"];

/// An option under its name without dashes, or an input.
pub(super) struct Word<'a> {
    pub name: &'a str,
    pub value: &'a str,
    /// How many of the line's words it takes.
    length: usize,
}

impl<'a> Word<'a> {
    pub const INPUT: &'static str = "";

    pub(super) fn first_of(words: &'a [String]) -> Option<Self> {
        let word = words.first()?.as_str();
        let Some(option) = word.strip_prefix("--").or(word.strip_prefix('-')).filter(|option| !option.is_empty())
        else {
            return Some(Self { name: Self::INPUT, value: word, length: 1 });
        };
        let with_next =
            |name| Self { name, value: words.get(1).map_or("", String::as_str), length: words.len().min(2) };
        let (name, value) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        let letter = option.split_at_checked(1).filter(|(letter, _)| SHORT_WITH_VALUE.contains(letter));
        let is_long = LONG_WITHOUT_VALUE.contains(&name) || LONG_FAMILIES.iter().any(|start| name.starts_with(start));
        let letter = letter.filter(|_| !word.starts_with("--") && !is_long);
        Some(match (value, letter) {
            (Some(value), _) if LONG_WITH_VALUE.contains(&name) => Self { name, value, length: 1 },
            (None, _) if LONG_WITH_VALUE.contains(&name) => with_next(name),
            (_, Some((name, ""))) => with_next(name),
            (_, Some((name, value))) => Self { name, value, length: 1 },
            (value, None) => Self { name, value: value.unwrap_or_default(), length: 1 },
        })
    }

    pub(super) fn fixes_addresses(&self) -> bool {
        match self.name {
            "no-pie" | "section-start" | "e" | "entry" => true,
            // These leave the program's headers unloaded, and start-up code reads them.
            "N" | "n" | "omagic" | "nmagic" => true,
            // Start-up code can write only to data, and knows only ELF's own formats of relocations.
            "z" => ["notext", "textoff"].contains(&self.value),
            "pack-dyn-relocs" => self.value.starts_with("android"),
            _ => false,
        }
    }

    pub(super) fn needs_all_members(&self) -> bool {
        #[rustfmt::skip]
        const OPTIONS: [&str; 6] =
            ["undefined-glob", "fortran-common", "fat-lto-objects", "print-archive-stats", "remap-inputs-file", "reproduce"];
        // The translated copy of a script names the same symbols as the script.
        let remaps_to_script = || self.value.split_once('=').is_some_and(|(_, to)| Script::is_one(Path::new(to)));
        OPTIONS.contains(&self.name) || (self.name == "remap-inputs" && !remaps_to_script())
    }

    pub(super) fn symbols(&self) -> Vec<String> {
        match self.name {
            "wrap" => vec![self.value.into(), format!("__wrap_{}", self.value)],
            "u" | "undefined" | "require-defined" | "e" | "entry" | "defsym" | "init" | "fini" | "y"
            | "trace-symbol" => vec![self.value.into()],
            _ => Vec::new(),
        }
    }

    pub(super) fn hides_symbols(&self) -> bool {
        ["s", "strip-all", "x", "discard-all", "retain-symbols-file", "oformat"].contains(&self.name)
    }
}

/// Each option or input, with the words that spell it.
pub(super) fn split(mut words: &[String]) -> impl Iterator<Item = (Word<'_>, &[String])> {
    std::iter::from_fn(move || {
        let word = Word::first_of(words)?;
        let spelling;
        (spelling, words) = words.split_at(word.length);
        Some((word, spelling))
    })
}

/// What an option of clang's hands to the linker, if it is one of those that only do that.
pub fn passed_to_linker(arg: &Arg) -> Option<Vec<String>> {
    match arg {
        Arg::Flag(flag) if flag.starts_with("-Wl,") => Some(flag.split(',').skip(1).map(str::to_owned).collect()),
        Arg::Flag(flag) if ["-l", "-L", "-T"].iter().any(|start| flag.starts_with(start)) => Some(arg.words()),
        Arg::Flag(flag) if flag == "-s" || flag == "-r" || flag == "-t" => Some(arg.words()),
        Arg::Flag(flag) => flag.strip_prefix("--for-linker=").map(|word| vec![word.to_owned()]),
        Arg::Pair(option, value) if option == "-Xlinker" || option == "--for-linker" => Some(vec![value.clone()]),
        Arg::Pair(option, _) if ["-T", "-e", "-z"].contains(&option.as_str()) => Some(arg.words()),
        _ => None,
    }
}

/// Replaces each of the linker's `@FILE`s by its words. A pipe, or a file that cannot be read, is left to the linker.
pub fn expand(words: impl IntoIterator<Item = String>) -> Vec<String> {
    let expand_one = |word: String| {
        let is_file = word.strip_prefix('@').is_some_and(|path| Path::new(path).is_file());
        let expanded = is_file.then(|| args::expand_response_files(std::slice::from_ref(&word)).ok());
        expanded.flatten().unwrap_or(vec![word])
    };
    words.into_iter().flat_map(expand_one).collect()
}

/// The same words for a further link, whose only output is an ELF file with all its symbols.
pub fn keeping_symbols(words: &[String]) -> Vec<String> {
    let is_kept =
        |(word, _): &(Word, _)| !word.hides_symbols() && !["dependency-file", "M", "print-map"].contains(&word.name);
    split(words).filter(is_kept).flat_map(|(_, spelling)| spelling.to_vec()).collect()
}
