//! The actions that compile one product's sources, each with its own flags.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::features::{FeatureSet, Language, Object};
use super::files::{self, Exclusions};
use super::flags;
use super::products::Builder;
use crate::error::{Error, Result};
use crate::layers;
use crate::manifest::rules::{Key, Product, Settings};
use crate::process::{shell_join, words};
use crate::recipe::graph::{Action, output_path};

const CXX: [&str; 5] = ["cpp", "cc", "cxx", "c++", "C"];
pub const SOURCES: [&str; 8] = ["c", "S", "s", "cpp", "cc", "cxx", "c++", "C"];

/// What a product's compiles have in common.
pub struct Compiles<'a> {
    pub product: &'a Product,
    pub settings: &'a Settings<'a>,
    /// Macros, and `-fPIC`.
    pub common: Vec<String>,
    pub search: Vec<PathBuf>,
    pub embedded: Vec<PathBuf>,
    pub per_file: PerFile,
    /// What each list of flags adds, so that it is asked once.
    pub added: BTreeMap<Vec<String>, Option<FeatureSet>>,
}

/// What `per_file` comes to.
#[derive(Default)]
pub struct PerFile {
    pub sources: Vec<PathBuf>,
    /// By real path, since two patterns can reach one file in different ways.
    flags: HashMap<PathBuf, Vec<String>>,
}

pub fn language(source: &Path) -> Language {
    match source {
        _ if layers::has_ending(source, &CXX) => Language::Cxx,
        _ if layers::has_ending(source, &["S", "s"]) => Language::Assembly,
        _ => Language::C,
    }
}

impl Builder<'_> {
    pub(super) fn per_file(&self, settings: &Settings, excluded: &Exclusions) -> Result<PerFile> {
        let mut all = PerFile::default();
        for entry in &settings.per_file {
            let mut own = self.scope.expand(&entry.flags)?;
            own.extend(self.scope.expand(&entry.defines)?.iter().map(|define| format!("-D{define}")));
            for source in files::without_aliases(self.finder.find(&self.scope.expand(&entry.sources)?, excluded)?) {
                all.flags.entry(files::real_path(&source)).or_default().extend(own.iter().cloned());
                all.sources.push(source);
            }
        }
        Ok(all)
    }

    pub(super) fn compile(&mut self, compiles: &mut Compiles, source: &Path) -> Result<Object> {
        let (name, language, settings) = (self.finder.relative(source), language(source), compiles.settings);
        if !layers::has_ending(source, &SOURCES) {
            return Err(Error::bad_input(format!("`{}` is not C, C++ or assembly", name.display()))
                .hint("headers go in `headers`; `exclude` leaves files out"));
        }
        if language == Language::Cxx && !self.variant.stated.cxx && self.tools.is_own {
            return Err(Error::bad_input(format!("`{}` is C++, and the variant has `cxx = false`", name.display()))
                .hint("give it C++, or give the source a condition"));
        }
        let of_product = match language {
            Language::Assembly => [settings.all(Key::Flags), &words(["-x", "assembler-with-cpp"])].concat(),
            _ => flags::for_language(settings, language == Language::Cxx),
        };
        let of_file = compiles.per_file.flags.get(&files::real_path(source)).cloned().unwrap_or_default();
        let own = [&of_product[..], &of_file].concat();
        let added = self.added_by(compiles, &own)?;

        let mut command = [self.start_of_command(compiles, language)?, own].concat();
        command.extend(added.iter().flat_map(|_| self.steps().featured_flags()));
        let output = output_path(&self.output("objects", compiles.product), name, ".o");
        let mut action = Action::compile(&[&command[..], &words(["-c"])].concat(), &compiles.search, source, &output);
        if let Some(set) = &added {
            // A program whose `main` has the features never starts on a core without them.
            let needs_them =
                !compiles.product.is_library && self.added_by(compiles, &of_product)?.as_ref() == Some(set);
            let at_start_up = settings.switch(Key::FeaturesAtStartUp).unwrap_or(needs_them);
            command.extend(compiles.search.iter().map(|folder| format!("-I{}", folder.display())));
            self.steps().isolate(&mut action, &command, (language, name), set, at_start_up)?;
            self.featured.insert(language);
        }
        if !self.tools.launcher.is_empty() {
            action.script = format!("{} {}", shell_join(&self.tools.launcher), action.script);
        }
        action.compile.iter_mut().for_each(|compile| compile.after.clone_from(&compiles.embedded));
        self.graph.actions.push(action);
        Ok(Object { path: output, added })
    }

    /// Up to the manifest's flags.
    fn start_of_command(&self, compiles: &Compiles, language: Language) -> Result<Vec<String>> {
        let driver = self.tools.driver(language == Language::Cxx)?;
        let mut command = [&driver[..], &self.target_flags, &self.runtime.compile, &compiles.common].concat();
        // So that the bytes do not depend on where the source lies. GCC has it from 8 on.
        if self.tools.is_clang || self.tools.major() >= 8 {
            command.push(format!("-ffile-prefix-map={}=.", self.finder.root.display()));
        }
        command.extend(self.tools.is_clang.then(|| "-ffile-compilation-dir=.".into()));
        command.extend(self.cxx_flag.iter().filter(|_| language == Language::Cxx).cloned());
        Ok(command)
    }

    fn added_by(&self, compiles: &mut Compiles, flags: &[String]) -> Result<Option<FeatureSet>> {
        if let Some(known) = compiles.added.get(flags) {
            return Ok(known.clone());
        }
        let added = self.judge.added_by(flags)?;
        compiles.added.insert(flags.to_vec(), added.clone());
        Ok(added)
    }
}
