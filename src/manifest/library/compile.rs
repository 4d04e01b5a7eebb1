//! The actions that compile one product's sources, each with its own flags.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::features::{FeatureSet, Language, Object};
use super::files::{self, Exclusions};
use super::flags;
use super::products::Builder;
use crate::base::{Error, Result, words};
use crate::engine::{Action, output_path};
use crate::manifest::rules::{Key, Product, Settings};
use crate::runtime::layers;

const CXX: [&str; 5] = ["cpp", "cc", "cxx", "c++", "C"];
pub const SOURCES: [&str; 8] = ["c", "S", "s", "cpp", "cc", "cxx", "c++", "C"];

/// What a product's compiles have in common.
pub struct Compiles<'a> {
    pub product: &'a Product,
    pub settings: &'a Settings<'a>,
    /// Macros, and `-fPIC`.
    pub common: Vec<String>,
    pub search: Vec<PathBuf>,
    /// The output that stands for all its embedded files, if it has any.
    pub embedded: Option<String>,
    pub per_file: PerFile,
    /// What each list of flags adds, so that it is asked once.
    pub added: BTreeMap<Vec<String>, Option<FeatureSet>>,
}

/// The manifest's `per_file` entries, with their patterns expanded.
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

/// Links for the folders that compiles cannot name as they are: clang ends a mapped prefix at `=`, and writes `/` for
/// `\` in its list of headers. The sysroot comes first, since it may lie in the root.
pub fn aliases(variant: &str, root: &Path, sysroot: Option<&str>) -> Vec<(String, String)> {
    let folders = [("sysroot", sysroot.unwrap_or_default().into()), ("source", root.to_string_lossy())].into_iter();
    let odd = folders.filter(|(_, folder)| folder.contains(['=', '\\']));
    odd.map(|(name, folder)| (format!("{variant}/{name}"), folder.into_owned())).collect()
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
        command.extend(compiles.search.iter().map(|folder| format!("-I{}", self.reached(&folder.to_string_lossy()))));
        let output = output_path(&self.output("objects", compiles.product), name, ".o");
        let mut action = Action::compile(&command, &self.reached(&source.to_string_lossy()), &output);
        action.inputs = vec![source.to_string_lossy().into_owned()];
        action.after.extend(compiles.embedded.clone());
        if let Some(set) = &added {
            // A program whose `main` has the features never starts on a core without them.
            let needs_them =
                !compiles.product.is_library && self.added_by(compiles, &of_product)?.as_ref() == Some(set);
            let at_start_up = settings.switch(Key::FeaturesAtStartUp).unwrap_or(needs_them);
            self.steps().isolate(&mut action, (language, name), set, at_start_up)?;
            self.featured.insert(language);
        }
        self.graph.actions.push(action);
        Ok(Object { path: output, added })
    }

    /// The word, with an alias in the place of the folder that it stands for.
    fn reached(&self, word: &str) -> String {
        let with_alias = |(alias, folder): &(String, String)| {
            let (option, rest) =
                word.split_once(folder).filter(|(_, rest)| rest.is_empty() || rest.starts_with('/'))?;
            Some(format!("{option}{alias}{rest}"))
        };
        self.graph.aliases.iter().find_map(with_alias).unwrap_or(word.to_owned())
    }

    /// The words of a compile that come before the manifest's flags.
    fn start_of_command(&self, compiles: &Compiles, language: Language) -> Result<Vec<String>> {
        let driver = self.tools.driver(language == Language::Cxx)?;
        let runtime = words(self.runtime.compile.iter().map(|flag| self.reached(flag)));
        let mut command = [&driver[..], &self.target_flags, &runtime, &compiles.common].concat();
        // So that the bytes do not depend on where the source and the runtime lie. GCC has the option from 8 on.
        if self.tools.is_clang || self.tools.major() >= 8 {
            let map = |folder: &str, name: &str| format!("-ffile-prefix-map={}={name}", self.reached(folder));
            command.push(map(&self.finder.root.to_string_lossy(), "."));
            command.extend(self.runtime.sysroot.iter().map(|root| map(root, "sysroot")));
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
