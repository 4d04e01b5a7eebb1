//! What the checks have found.

use super::{File, image};
use crate::base::{Error, Result};
use crate::machine::Code;
use crate::machine::inspect::{Content, Kind, Script};
use crate::machine::verdict::Verdict;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub struct Problem {
    /// The objects that have this problem, all of one file.
    pub objects: Vec<String>,
    pub what: String,
    pub causes: Vec<String>,
    pub hint: String,
}

#[derive(Clone)]
pub struct Unchecked {
    pub file: String,
    pub what: String,
    pub why: &'static str,
}

#[derive(Clone, Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    /// Warnings do not change the verdict.
    pub warnings: Vec<Problem>,
    pub unchecked: Vec<Unchecked>,
    /// Libraries and symbols that are no fault, by who supplies them.
    pub supplied_elsewhere: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Findings {
    pub fn append(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.warnings.extend(other.warnings);
        self.unchecked.extend(other.unchecked);
        for (supplier, names) in other.supplied_elsewhere {
            self.supplied_elsewhere.entry(supplier).or_default().extend(names);
        }
    }

    pub(super) fn leave_to(&mut self, supplier: &'static str, name: &str) {
        self.supplied_elsewhere.entry(supplier).or_default().insert(name.into());
    }

    /// Adds one problem for each distinct set of causes among a file's objects.
    pub(super) fn add(&mut self, what: &str, hint: &str, found: impl IntoIterator<Item = (String, Vec<String>)>) {
        let mut by_causes: BTreeMap<Vec<String>, Vec<String>> = BTreeMap::new();
        for (object, causes) in found.into_iter().filter(|(_, causes)| !causes.is_empty()) {
            by_causes.entry(causes).or_default().push(object);
        }
        for (causes, objects) in by_causes {
            self.problems.push(Problem { objects, what: what.into(), causes, hint: hint.into() });
        }
    }

    pub(super) fn add_verdicts(&mut self, verdicts: &[Verdict], target: &Code) {
        let hint_for = |verdict: &Verdict| match verdict.telling_flags(target) {
            Some((own, wanted)) => format!("build it again with `{wanted}`, or give the target `{own}`"),
            None => "build it again with the target's flags".into(),
        };
        let mut by_hint: BTreeMap<String, Vec<(String, Vec<String>)>> = BTreeMap::new();
        for verdict in verdicts {
            by_hint.entry(hint_for(verdict)).or_default().push((verdict.object.name.clone(), verdict.misfit_causes()));
        }
        for (hint, found) in by_hint {
            self.add("does not fit this target", &hint, found);
        }
        let hint = "build it again with the target's flags, unless it checks for the extension before it uses it";
        let found = verdicts.iter().map(|verdict| (verdict.object.name.clone(), verdict.stray_causes()));
        self.add("has instructions that this target lacks", hint, found);
    }

    /// `script` is the program's linker script, as far as it is known.
    pub(super) fn add_image(&mut self, file: &File, script: &Script) -> Result<()> {
        let Some(program) = file.objects.first().filter(|object| object.kind == Kind::Program) else { return Ok(()) };
        self.problems.extend(image::check(program, script)?);
        if image::lacks_symbols(program)? {
            self.skip(&file.name, "the start-up code", "that takes symbols");
        }
        Ok(())
    }

    pub(super) fn refuse(&mut self, file: &str, what: impl Into<String>, cause: impl Into<String>, hint: &str) {
        self.problems.push(Problem::new(file, what, vec![cause.into()], hint));
    }

    pub(super) fn warn(&mut self, file: &str, what: impl Into<String>, cause: impl Into<String>, hint: &str) {
        self.warnings.push(Problem::new(file, what, vec![cause.into()], hint));
    }

    pub(super) fn skip(&mut self, file: &str, what: &str, why: &'static str) {
        self.unchecked.push(Unchecked { file: file.into(), what: what.into(), why });
    }

    pub(super) fn skip_bitcode(&mut self, file: &File) {
        if file.objects.iter().any(|object| matches!(object.content, Content::Bitcode)) {
            self.skip(&file.name, "bitcode", "it names no target");
        }
    }
}

impl Problem {
    pub(super) fn new(object: &str, what: impl Into<String>, causes: Vec<String>, hint: &str) -> Self {
        Self { objects: vec![object.into()], what: what.into(), causes, hint: hint.into() }
    }

    pub(super) fn headline(&self) -> String {
        let others = match self.objects.len().saturating_sub(1) {
            0 => String::new(),
            count => format!(", like {count} more of the archive,"),
        };
        format!("`{}`{others} {}", self.objects.first().map_or("", String::as_str), self.what)
    }

    pub fn to_error(&self) -> Error {
        Error::failed(self.headline()).details(&self.causes).hint(&self.hint)
    }
}
