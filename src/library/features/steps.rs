//! The actions that keep featured objects apart from plain ones. They are shell and `awk`, so that exported build files
//! need no crosskiln.
//!
//! After a featured compile, `isolate.sh` renames the object's copies of inline functions, and has clang compile without
//! the features what must stay shared or runs at start-up. What one object cannot settle, it notes. `check.sh` holds the
//! notes against all that is linked together.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{FeatureSet, short_name};
use crate::error::Result;
use crate::library::Tools;
use crate::manifest::Variant;
use crate::process::{shell_join, words};
use crate::recipe::graph::Action;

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

    fn scripts(&self) -> impl Iterator<Item = PathBuf> {
        SCRIPTS.iter().map(|(name, _)| self.script(name).into())
    }

    /// A name for a file about a library or program.
    pub fn file_for(&self, product: &str, ending: &str) -> String {
        self.script(&format!("{product}.{ending}"))
    }

    /// They come before the other steps.
    pub fn write_scripts(&self) -> impl Iterator<Item = Action> {
        SCRIPTS.iter().map(|(name, text)| Action::write(&words(text.lines()), &self.script(name)))
    }

    /// For all C++ that meets featured code. A class can then have several vtables, and without this clang's
    /// `dynamic_cast` to a final class compares their addresses.
    pub fn cxx_flag(&self) -> Option<String> {
        (self.tools.is_clang && self.tools.major() >= 17).then(|| "-fno-assume-unique-vtables".into())
    }

    /// Symbols can be renamed only in machine code. GCC's objects are judged by what each section refers to.
    pub fn featured_flags(&self) -> Vec<String> {
        words(if self.tools.is_clang {
            &["-fno-lto"][..]
        } else {
            &["-fno-lto", "-ffunction-sections", "-fdata-sections"]
        })
    }

    /// Changes a compile so that its output appears only once it is safe. `command` has neither files nor `-c`.
    pub fn isolate(
        &self,
        action: &mut Action,
        command: &[String],
        (language, shown_source): (Language, &Path),
        set: &FeatureSet,
        features_at_start_up: bool,
    ) -> Result<()> {
        let (target, object) = (&self.variant.target, action.output.clone());
        let compiled = format!("{object}.featured.o");
        let source = action.inputs.first().map(|source| source.to_string_lossy().into_owned()).unwrap_or_default();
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
        let compile = ["-c", "-MD", "-MP", "-MF", &action.depfile(), "-MT", &object, "-o", &compiled, &source];
        let isolate = [words([&compiled, &object, &source]), command.to_vec()].concat();
        action.script = format!(
            "{} && {}",
            shell_join([command, &words(compile)].concat()),
            self.run("isolate.sh", &variables, &isolate)
        );
        action.inputs.extend(self.scripts());
        action.byproduct = Some(format!("{object}.notes").into());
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
        let script = self.run("check.sh", &variables, &[&[output.to_owned()], lists].concat());
        Ok(Action::new(script, output, lists.iter().chain(objects).map(PathBuf::from).chain(self.scripts())))
    }

    fn run(&self, script: &str, variables: &[(&str, String)], args: &[String]) -> String {
        let variables = variables.iter().map(|(name, value)| format!("{name}={value}"));
        let command = ["env".to_owned()].into_iter().chain(variables).chain(["sh".into(), self.script(script)]);
        shell_join(command.chain(args.iter().cloned()))
    }
}
