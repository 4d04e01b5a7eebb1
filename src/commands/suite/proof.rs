//! The `multilib` suite: the proof that `check` makes, with each problem reported under its variant.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use super::Harness;
use super::results::{Attempt, Verdict};
use crate::base::{Error, Result};
use crate::commands::toolchain::Toolchain;
use crate::manifest::Variant;
use crate::multilib::Selection;
use crate::multilib::check::{Problem, Trial};
use crate::runtime::LibcName;
use crate::store::{self, Inputs, Key};

/// The problems that each C library's proof found. A proof is made when a variant first needs it.
pub struct Proofs(BTreeMap<LibcName, OnceLock<Result<Vec<Problem>>>>);

pub struct Share<'a> {
    toolchain: &'a Toolchain<'a>,
    variant: &'a Variant,
    selection: &'a Selection,
    problems: &'a OnceLock<Result<Vec<Problem>>>,
}

/// An error says why there can be no proof.
pub fn key(toolchain: &Toolchain, variant: &Variant) -> Result<Key> {
    toolchain.clang().check_can_select()?;
    let variants: Vec<_> =
        toolchain.variants_of(variant.libc_name()).into_iter().map(|v| (v.name(), &v.stated.flags, &v.code)).collect();
    let rows: Vec<_> = toolchain.manifest.expectations.iter().map(|row| (&row.flags, &row.variant)).collect();
    let selection = store::digest_of(&(selection_of(toolchain, variant)?.yaml(), variants, rows));
    let inputs = Inputs::default().with("compiler", &toolchain.compiler.identity).with("selection", selection);
    Ok(inputs.with("variant", variant.name()).key())
}

fn selection_of<'a>(toolchain: &'a Toolchain, variant: &Variant) -> Result<&'a Selection> {
    toolchain.selections.get(&variant.libc_name()).ok_or_else(|| not_selected(variant))
}

fn not_selected(variant: &Variant) -> Error {
    Error::failed(format!("clang does not select among the variants of {}", variant.libc_name()))
}

impl Proofs {
    pub fn new(toolchain: &Toolchain) -> Self {
        Self(toolchain.selections.keys().map(|libc| (*libc, OnceLock::new())).collect())
    }

    pub fn of<'a>(&'a self, toolchain: &'a Toolchain, variant: &'a Variant) -> Result<Share<'a>> {
        let problems = self.0.get(&variant.libc_name()).ok_or_else(|| not_selected(variant))?;
        let share = Share { toolchain, variant, selection: selection_of(toolchain, variant)?, problems };
        share.problems();
        Ok(share)
    }
}

impl Share<'_> {
    fn problems(&self) -> &Result<Vec<Problem>> {
        let (toolchain, libc) = (self.toolchain, self.variant.libc_name());
        self.problems.get_or_init(|| {
            let (clang, variants) = (toolchain.clang(), toolchain.variants_of(libc));
            let trial = Trial::new(&clang, &toolchain.manifest, self.selection, &variants)?;
            let mut problems = trial.prove()?.problems;
            problems.extend(trial.unmet_expectations(libc == toolchain.manifest.main_libc)?);
            Ok(problems)
        })
    }
}

impl Harness for Share<'_> {
    fn names(&self) -> Vec<String> {
        vec!["selection".into()]
    }

    fn run(&self, _: &str, _: &Path) -> Result<Attempt> {
        let name = self.variant.name();
        let problems = self.problems().as_ref().map_err(Clone::clone)?.iter();
        let own = problems.filter(|problem| problem.variant.as_ref().is_none_or(|variant| variant == name));
        let output = own.map(|problem| problem.error.to_string()).collect::<Vec<_>>().join("\n");
        let verdict = match self.selection.blind_spots.contains_key(name) {
            _ if !output.is_empty() => Verdict::Failed,
            true => Verdict::Skipped,
            false => Verdict::Passed,
        };
        Ok(Attempt { verdict, output })
    }
}
