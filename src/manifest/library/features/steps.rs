//! The actions that keep featured objects apart from plain ones. They are shell and `awk`, so that exported build files
//! need no crosskiln.
//!
//! After a featured compile, `isolate.sh` renames the object's copies of inline functions, and has clang compile without
//! the features what must stay shared or runs at start-up. What one object cannot settle, it notes. `check.sh` holds the
//! notes against all that is linked together.

use std::collections::BTreeMap;
use std::path::Path;

use super::{FeatureSet, short_name};
use crate::base::{Result, words};
use crate::engine::{Action, Compile, Operation};
use crate::manifest::Variant;
use crate::manifest::library::Tools;

const SCRIPTS: [(&str, &str); 11] = [
    ("isolate.sh", include_str!("isolate.sh")),
    ("ir.awk", include_str!("ir.awk")),
    ("inline.awk", include_str!("inline.awk")),
    ("externs.awk", include_str!("externs.awk")),
    ("visible.awk", include_str!("visible.awk")),
    ("plain.awk", include_str!("plain.awk")),
    ("elf.awk", include_str!("elf.awk")),
    ("gcc_probe.awk", include_str!("gcc_probe.awk")),
    ("rename.awk", include_str!("rename.awk")),
    ("check.sh", include_str!("check.sh")),
    ("check.awk", include_str!("check.awk")),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    C,
    Cxx,
    Assembly,
}

#[derive(Clone)]
pub struct Object {
    pub path: String,
    /// `None` for plain code.
    pub added: Option<FeatureSet>,
}

pub struct Steps<'a> {
    pub tools: &'a Tools,
    pub variant: &'a Variant,
}

impl Steps<'_> {
    fn script(&self, name: &str) -> String {
        format!("{}/features/{name}", self.variant.name())
    }

    fn scripts(&self) -> impl Iterator<Item = String> {
        SCRIPTS.iter().map(|(name, _)| self.script(name))
    }

    /// A name for a file about a library or program.
    pub fn file_for(&self, product: &str, ending: &str) -> String {
        self.script(&format!("{product}.{ending}"))
    }

    /// The actions that write the scripts. They must come before the other steps.
    pub fn write_scripts(&self) -> impl Iterator<Item = Action> {
        SCRIPTS.iter().map(|(name, text)| Action::write(&words(text.lines()), &self.script(name)))
    }

    /// The flag for all C++ linked with featured code. A class can then have several vtables, and by default clang's
    /// `dynamic_cast` to a final class compares their addresses.
    pub fn cxx_flag(&self) -> Option<String> {
        (self.tools.is_clang && self.tools.major() >= 17).then(|| "-fno-assume-unique-vtables".into())
    }

    /// Symbols can be renamed only in machine code. GCC's objects are judged by what each section refers to.
    pub fn featured_flags(&self) -> Vec<String> {
        let for_gcc = ["-ffunction-sections", "-fdata-sections"].into_iter().filter(|_| !self.tools.is_clang);
        words(["-fno-lto"].into_iter().chain(for_gcc))
    }

    /// Changes a compile so that its output appears only once it is safe.
    pub fn isolate(
        &self,
        action: &mut Action,
        (language, shown_source): (Language, &Path),
        set: &FeatureSet,
        features_at_start_up: bool,
    ) -> Result<()> {
        let (target, object) = (&self.variant.target, action.output.clone());
        let enabled = target.backend_features().map(|feature| format!("+{feature}"));
        let features = Vec::from_iter(enabled.chain(target.disabled_features().map(|feature| format!("-{feature}"))));
        let asked = match language {
            Language::Assembly => "nobody",
            _ if self.tools.is_clang => "clang",
            _ => "gcc",
        };
        let variables = [
            ("ASK", asked.to_owned()),
            ("LANGUAGE_OF_SOURCE", if language == Language::C { "c" } else { "other" }.into()),
            ("SHOWN_SOURCE", shown_source.display().to_string()),
            ("SUFFIX", format!(".{}", set.name)),
            ("OWN_SUFFIX", format!(".{}", short_name(&format!("{} {object}", set.name)))),
            ("PLAIN_CPU", target.cpu().into()),
            ("PLAIN_FEATURES", features.join(",")),
            ("FEATURES_AT_START_UP", if features_at_start_up { "yes" } else { "" }.into()),
            ("READELF", self.tools.binary_tool("readelf")?),
            ("NM", self.tools.binary_tool("nm")?),
            ("OBJCOPY", self.tools.binary_tool("objcopy")?),
            ("DEMANGLE", self.tools.demangler()),
        ];
        let compiled = action.unfinished();
        if let Operation::Compile(Compile { command, source, finish }) = &mut action.operation {
            *finish =
                self.run("isolate.sh", &variables, &[&words([&compiled, &object, source]), &command[..]].concat());
        }
        action.inputs.extend(self.scripts());
        action.byproduct = Some(format!("{object}.notes"));
        Ok(())
    }

    /// Writes what `check` needs to know of some objects.
    pub fn list(&self, objects: &[Object], output: &str) -> Action {
        let mut by_set: BTreeMap<_, Vec<String>> = BTreeMap::new();
        objects.iter().for_each(|object| by_set.entry(&object.added).or_default().push(object.path.clone()));
        let lines = by_set.into_iter().flat_map(|(set, paths)| {
            let heading = set.as_ref().map(|set| format!("set {} {}", set.name, words(&set.features).join(" ")));
            [heading.unwrap_or("set plain".into())].into_iter().chain(paths)
        });
        Action::write(&Vec::from_iter(lines), output)
    }

    pub fn check(&self, lists: &[String], objects: &[String], output: &str) -> Result<Action> {
        let variables = [("NM", self.tools.binary_tool("nm")?), ("DEMANGLE", self.tools.demangler())];
        let command = self.run("check.sh", &variables, &[&[output.to_owned()], lists].concat());
        Ok(Action::run(command, output).reading(lists.iter().chain(objects)).reading(self.scripts()))
    }

    fn run(&self, script: &str, variables: &[(&str, String)], args: &[String]) -> Vec<String> {
        let variables = variables.iter().map(|(name, value)| format!("{name}={value}"));
        let command = ["env".to_owned()].into_iter().chain(variables).chain(["sh".into(), self.script(script)]);
        command.chain(args.iter().cloned()).collect()
    }
}
