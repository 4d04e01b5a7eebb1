//! Globs that users write. `globset`'s own matcher panics on one that is too large, so all go through here.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use crate::base::{Error, Result};

/// `globset` recurses once for each level of braces.
const MOST_NESTING: usize = 32;
const CHARACTERS_SHOWN: usize = 80;

pub struct Glob(GlobSet);

impl Glob {
    /// For the names of variants and tests, in which `*` also matches `/`.
    pub fn of_names(pattern: &str) -> Result<Self> {
        Self::new(pattern, false)
    }

    /// For paths, in which only `**` matches `/`.
    pub fn of_paths(pattern: &str) -> Result<Self> {
        Self::new(pattern, true)
    }

    fn new(pattern: &str, stops_at_slash: bool) -> Result<Self> {
        let unusable = |cause: &str| {
            let mut shown: String = pattern.chars().take(CHARACTERS_SHOWN).collect();
            shown.extend((shown.len() < pattern.len()).then_some("..."));
            Error::bad_input(format!("cannot use the glob `{shown}`: {cause}"))
        };
        let too_large = || unusable("it is too large").hint("split it into several");
        if nesting(pattern) > MOST_NESTING {
            return Err(too_large());
        }
        let glob = GlobBuilder::new(pattern).literal_separator(stops_at_slash).build().map_err(|error| {
            unusable(&error.kind().to_string()).hint("put a `\\` before a bracket or a brace that is part of a name")
        })?;
        GlobSet::new([glob]).map(Self).map_err(|_| too_large())
    }

    /// Whether it is written as a glob must be. It may still be too large.
    pub fn is_well_formed(pattern: &str) -> bool {
        nesting(pattern) > MOST_NESTING || globset::Glob::new(pattern).is_ok()
    }

    pub fn is_match(&self, name: impl AsRef<Path>) -> bool {
        self.0.is_match(name)
    }
}

/// How deep its braces go.
fn nesting(pattern: &str) -> usize {
    let (mut characters, mut depth, mut deepest) = (pattern.chars(), 0_usize, 0);
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '[' => {
                // The first member of a class may be `]`.
                if matches!(characters.next(), Some('!' | '^')) {
                    characters.next();
                }
                characters.find(|member| *member == ']');
            }
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_that_is_too_long_or_too_deep_is_an_error() {
        let names = (0..12_000).map(|number| format!("std/containers/sequences/vector{number}/push_back.pass.cpp"));
        let long = format!("{{{}}}", Vec::from_iter(names).join(","));
        let deep = ["{a,", r"{\},", "{[]}],"].map(|level| level.repeat(100_000) + &"}".repeat(100_000));
        for pattern in deep.into_iter().chain([long]) {
            assert!(Glob::of_names(&pattern).is_err_and(|error| error.summary().ends_with("...`: it is too large")));
        }
    }

    #[test]
    fn a_star_crosses_folders_only_in_names() {
        assert!(Glob::of_names("*.c").unwrap().is_match("a/b.c"));
        assert!(!Glob::of_paths("*.c").unwrap().is_match("a/b.c"));
    }
}
