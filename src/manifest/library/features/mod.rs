//! Code that is built with more features than its variant, to be chosen at run time.
//!
//! A linker keeps one copy of each inline function, so plain code could end up in a copy that its core cannot run. This
//! file asks which flags add features, and `steps` keeps the objects that they make apart from the rest.

mod steps;

use std::collections::BTreeSet;

use super::Tools;
use crate::base::Result;
use crate::clang::{Arg, Compiler, args};
use crate::machine::{Flags, Level, Misfit, Target};
use crate::manifest::Variant;
use crate::store::{self, Inputs, Store};
pub use steps::{Language, Object, Steps};

/// These options tie code to vectors of one length, though LLVM does not count them as features.
const VECTOR_LENGTHS: [&str; 2] = ["-mvscale-min", "-mvscale-max"];

/// What some flags need of a core, beyond what the variant does.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FeatureSet {
    /// Objects share their copies of inline functions only if their sets have the same name.
    name: String,
    features: BTreeSet<String>,
}

pub struct Judge<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub tools: &'a Tools,
    pub variant: &'a Variant,
}

impl Judge<'_> {
    /// `None` if the flags add nothing.
    pub fn added_by(&self, flags: &[String]) -> Result<Option<FeatureSet>> {
        let is_about_language = |arg: &Arg| arg.flag().is_some_and(|flag| flag.starts_with("-f"));
        let mut candidates = args::parse(&Flags::of_words(&args::expand_response_files(flags)?).code);
        candidates.retain(|arg| !is_about_language(arg));
        if candidates.is_empty() {
            return Ok(None);
        }
        let mut features = BTreeSet::new();
        if !self.tools.is_own && self.resolve_if_valid(&candidates)?.is_none() {
            // Clang does not know all of another compiler's flags. That compiler's macros show which of those matter.
            for arg in std::mem::take(&mut candidates) {
                candidates.push(arg.clone());
                if self.resolve_if_valid(&candidates)?.is_none() {
                    candidates.pop();
                    let own = self.tools.target_flags(&self.variant.stated.flags, &self.variant.target);
                    let changes_macros = self.tools.macros(&own)? != self.tools.macros(&[own, arg.words()].concat())?;
                    features.extend(changes_macros.then(|| store::digest_of(&arg.words())));
                }
            }
        }
        let plain = &self.variant.target;
        let featured = Target::resolve(self.store, self.compiler, &self.with_variant(&candidates))?;
        for misfit in featured.code.misfits(&plain.code, Level::Links) {
            if let Misfit::Features(added) = misfit {
                features.extend(added);
            }
        }
        for option in VECTOR_LENGTHS {
            let length = featured.option(option).filter(|length| Some(*length) != plain.option(option));
            features.extend(length.map(|length| format!("{option}={length}")));
        }
        let all = Vec::from_iter(featured.backend_features()).join(" ");
        let key = Inputs::default().with("added", store::digest_of(&features)).with("target", featured.triple());
        let key = key.with("features", all).with("cpu", featured.cpu());
        Ok((!features.is_empty()).then(|| FeatureSet { name: short_name(&key.key().to_string()), features }))
    }

    fn with_variant(&self, args: &[Arg]) -> Flags {
        Flags::of_words(&self.variant.stated.flags).with(&Vec::from_iter(args.iter().flat_map(Arg::words)))
    }

    fn resolve_if_valid(&self, args: &[Arg]) -> Result<Option<Target>> {
        Target::resolve_if_valid(self.store, self.compiler, &self.with_variant(args))
    }
}

/// Demanglers take a suffix of a word and a number, as in `_Z3addv.isa.123`.
fn short_name(text: &str) -> String {
    let digest = store::digest(text);
    let digits = digest.chars().filter_map(|digit| digit.to_digit(16)).take(12);
    format!("isa.{}", digits.fold(0, |number, digit| number << 4 | u64::from(digit)))
}
