//! The actions that make one variant's libraries and programs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::compile::{self, Compiles, SOURCES};
use super::features::{Judge, Language, Object, Steps};
use super::files::{self, Finder};
use super::tools::Tools;
use super::{RuntimeFlags, embed};
use crate::base::{Error, Result};
use crate::engine::{Action, Graph, output_path};
use crate::machine::System;
use crate::manifest::Variant;
use crate::manifest::rules::{Key, Product, Scope, Settings};
use crate::runtime::layers;

pub struct Builder<'a> {
    pub scope: &'a Scope<'a>,
    pub tools: &'a Tools,
    pub variant: &'a Variant,
    /// The variant's flags, as this compiler takes them.
    pub target_flags: Vec<String>,
    pub runtime: &'a RuntimeFlags,
    pub finder: Finder<'a>,
    pub graph: Graph,
    pub libraries: BTreeMap<&'a str, Library>,
    pub judge: Judge<'a>,
    /// The languages of the sources that have added features.
    pub featured: BTreeSet<Language>,
    /// A flag for every C++ compile, if some C++ source has added features.
    pub cxx_flag: Option<String>,
    pub names: Names,
}

/// The file behind each output and each installed name, of the graph's first actions and installs.
#[derive(Default)]
pub struct Names {
    outputs: HashMap<String, PathBuf>,
    places: HashMap<String, PathBuf>,
    programs: HashSet<String>,
    actions_seen: usize,
    installs_seen: usize,
}

/// What a library gives to the products that link it.
#[derive(Clone, Default)]
pub struct Library {
    pub(super) archive: Option<String>,
    pub(super) shared: Option<String>,
    pub(super) is_whole: bool,
    pub(super) is_installed: bool,
    pub(super) has_cxx: bool,
    pub(super) include: Vec<PathBuf>,
    pub(super) defines: Vec<String>,
    /// All that it links, also through others, in link order.
    pub(super) links: Vec<String>,
    pub(super) objects: Vec<Object>,
    /// The file that lists its objects, once a check has needed it.
    pub(super) list: Option<String>,
}

impl<'a> Builder<'a> {
    pub(super) fn steps(&self) -> Steps<'a> {
        Steps { tools: self.tools, variant: self.variant }
    }

    pub(super) fn output(&self, kind: &str, product: &Product) -> String {
        format!("{}/{kind}/{}{}", self.variant.name(), if product.is_library { "lib" } else { "" }, product.name)
    }

    /// Adds the embedded files. Returns an output that follows them all, so that each compile need wait for only one.
    pub fn embed(&mut self, product: &Product, settings: &Settings, installs: bool) -> Result<Option<String>> {
        let (folder, mut lines) = (self.output("embedded", product), BTreeMap::new());
        for embed in &settings.embeds {
            for action in embed::actions(embed, self.scope, &self.finder, &folder)? {
                let name = action.output.strip_prefix(&format!("{folder}/")).unwrap_or(&action.output);
                match lines.insert(action.output.clone(), action.shell_line(&[])) {
                    Some(earlier) if earlier == action.shell_line(&[]) => continue,
                    Some(_) => {
                        let error = embed.place.error(format!("two different texts would be embedded as `{name}`"));
                        return Err(error.hint("look at `base`, `suffix` and `name`"));
                    }
                    None => {}
                }
                if installs {
                    self.graph.installs.push(((&action.output).into(), format!("share/{}/{name}", product.name)));
                }
                self.graph.actions.push(action);
            }
        }
        let all = (!lines.is_empty() && !installs).then(|| format!("{folder}.all"));
        let after = Vec::from_iter(lines.into_keys());
        self.graph.actions.extend(all.as_ref().map(|all| Action { after, ..Action::write(&[], all) }));
        Ok(all)
    }

    /// `is_pic` says that some library is shared, so that any may end up in one.
    pub fn add(&mut self, product: &'a Product, settings: &Settings, is_pic: bool) -> Result<()> {
        let mut library = self.inherit(product, settings)?;
        let excluded = self.finder.exclusions(settings.all(Key::Exclude))?;
        let mut sources = self.finder.find(settings.all(Key::Sources), &excluded)?;
        let own_folders = settings.all(Key::Include).iter().map(|folder| self.finder.path(folder));
        let layers = settings.all(Key::Layers);
        let layer_folders = layers.iter().map(|layer| self.finder.path(layer).join("include"));
        library.include.splice(0..0, own_folders.chain(layer_folders));
        dedup(&mut library.include);
        if let Some(missing) = layers.iter().find(|layer| !self.finder.path(layer).is_dir()) {
            return Err(Error::bad_input(format!("there is no layer `{missing}`"))
                .hint(format!("layers are folders, relative to `{}`", self.finder.root.display())));
        }
        if !layers.is_empty() {
            let version = layers::list_version(&self.tools.version);
            self.finder.watched.borrow_mut().extend(layers::watched(self.finder.root, layers, &version));
            let listed = layers::resolve(self.finder.root, layers, &version, &SOURCES)?;
            for listed in listed.iter().filter(|listed| !self.finder.is_excluded(&listed.file, &excluded)) {
                let generated = output_path(&self.output("generated", product), self.finder.relative(&listed.file), "");
                sources.push(listed.source(&generated, &mut self.graph.actions));
            }
        }
        let per_file = self.per_file(settings, &excluded)?;
        sources.extend(per_file.sources.iter().cloned());
        let mains = files::without_aliases(self.finder.find(settings.all(Key::Each), &excluded)?);
        let headers = self.finder.find(if product.is_library { settings.all(Key::Headers) } else { &[] }, &excluded)?;
        self.finder.check_exclusions(&excluded)?;
        if (sources.is_empty() && mains.is_empty()) || (product.is_library && !mains.is_empty()) {
            return Err(Error::bad_input("it has no sources, or is a library with `each`")
                .hint("give it `sources` or `layers`"));
        }
        dedup(&mut sources);
        let is_main = HashSet::<_>::from_iter(&mains);
        sources.retain(|source| !is_main.contains(source));
        let sources = files::without_aliases(sources);

        let embedded = self.embed(product, settings, false)?;
        let embedded_folder = embedded.as_ref().map(|_| PathBuf::from(self.output("embedded", product)));
        let search = Vec::from_iter(embedded_folder.into_iter().chain(library.include.clone()));
        let defines = library.defines.iter().chain(settings.all(Key::Defines)).map(|define| format!("-D{define}"));
        let common: Vec<String> =
            (is_pic && product.is_library).then(|| "-fPIC".into()).into_iter().chain(defines).collect();
        library.has_cxx |= sources.iter().chain(&mains).any(|source| compile::language(source) == Language::Cxx);
        let mut compiles = Compiles { product, settings, common, search, embedded, per_file, added: BTreeMap::new() };
        let mut compile = |source: &PathBuf| self.compile(&mut compiles, source);
        let objects = sources.iter().map(&mut compile).collect::<Result<Vec<_>>>()?;
        let main_objects = mains.iter().map(&mut compile).collect::<Result<Vec<_>>>()?;

        if product.is_library {
            library.objects = objects;
            return self.add_library(product, settings, library, &headers);
        }
        let stem = |main: &PathBuf| main.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut programs: Vec<(String, Vec<Object>)> =
            mains.iter().map(stem).zip(main_objects.into_iter().map(|object| vec![object])).collect();
        programs.extend(programs.is_empty().then(|| (product.name.clone(), Vec::new())));
        for (name, own) in programs {
            let ending = if self.is_for_windows() { ".exe" } else { "" };
            let output = output_path(&format!("{}/bin", self.variant.name()), name.as_ref(), ending);
            if !self.names.programs.insert(output.clone()) {
                let message = format!("there are two programs `{name}`");
                return Err(Error::bad_input(message).hint("rename one, or `exclude` it"));
            }
            let objects = [own, objects.clone()].concat();
            let checked = self.check_features(&library, &objects, &output)?;
            self.link(settings, &library, &paths(&objects), checked, None, &output)?;
            self.graph.installs.extend(library.is_installed.then(|| (output.into(), format!("bin/{name}{ending}"))));
        }
        Ok(())
    }

    pub(super) fn is_for_windows(&self) -> bool {
        self.variant.target.system == System::Windows
    }

    /// What the product gets from the libraries that it links.
    fn inherit(&self, product: &Product, settings: &Settings) -> Result<Library> {
        let mut library = Library {
            is_whole: settings.is_on(Key::WholeArchive),
            is_installed: settings.switch(Key::Install).unwrap_or(true),
            defines: settings.all(Key::PublicDefines).to_vec(),
            ..Library::default()
        };
        for name in settings.all(Key::Link) {
            library.links.push(name.clone());
            if let Some(linked) = self.libraries.get(name.as_str()) {
                library.has_cxx |= linked.has_cxx;
                library.include.extend(linked.include.iter().cloned());
                library.defines.extend(linked.defines.iter().cloned());
                library.links.extend(linked.links.iter().cloned());
            } else if self.scope.rules.library_names.contains(name) {
                return Err(Error::bad_input(format!("it links `{name}`, which is not built before it"))
                    .hint(format!("declare `{name}` above `{}`, and look at its `when`", product.name)));
            }
        }
        // A library must follow the last one that needs it.
        library.links.reverse();
        dedup(&mut library.links);
        library.links.reverse();
        dedup(&mut library.defines);
        Ok(library)
    }

    /// If featured code is among these objects or the libraries that they link, adds the check that must pass before
    /// `output` is made, and returns the check's output.
    pub(super) fn check_features(
        &mut self,
        library: &Library,
        objects: &[Object],
        output: &str,
    ) -> Result<Option<String>> {
        let linked = library.links.iter().filter_map(|name| self.libraries.get(name.as_str()));
        if objects.iter().chain(linked.flat_map(|linked| &linked.objects)).all(|object| object.added.is_none()) {
            return Ok(None);
        }
        let steps = self.steps();
        let (mut lists, mut inputs) = (vec![steps.file_for(output, "objects")], paths(objects));
        self.graph.actions.extend(lists.iter().map(|list| steps.list(objects, list)));
        for name in &library.links {
            let Some(linked) = self.libraries.get_mut(name.as_str()) else { continue };
            inputs.extend(paths(&linked.objects));
            let list = linked.list.get_or_insert_with(|| {
                let list = steps.file_for(&format!("linked/{name}"), "objects");
                self.graph.actions.push(steps.list(&linked.objects, &list));
                list
            });
            lists.push(list.clone());
        }
        let checked = steps.file_for(output, "checked");
        self.graph.actions.push(steps.check(&lists, &inputs, &checked)?);
        Ok(Some(checked))
    }

    /// Where two files would have one name, the second would replace the first. Looks at what was added since the last call.
    pub fn check_clashes(&mut self) -> Result<()> {
        let Names { outputs, places, actions_seen, installs_seen, .. } = &mut self.names;
        let actions = self.graph.actions.iter().skip(std::mem::replace(actions_seen, self.graph.actions.len()));
        let installs = self.graph.installs.iter().skip(std::mem::replace(installs_seen, self.graph.installs.len()));
        let made = actions.filter_map(|action| Some((Path::new(action.inputs.first()?), &action.output)));
        let made_twice = made.filter_map(|(file, name)| Some((outputs.insert(name.clone(), file.into())?, file, name)));
        let installed_twice = installs
            .filter_map(|(file, name)| Some((places.insert(name.clone(), file.clone())?, file.as_path(), name)));
        let differs = |(first, second, _): &(PathBuf, &Path, _)| first != second;
        let Some((first, second, name)) = made_twice.chain(installed_twice.filter(differs)).next() else {
            return Ok(());
        };
        let [first, second] = [&first, second].map(|file| self.finder.relative(file).display());
        Err(Error::bad_input(format!("both `{first}` and `{second}` would become `{name}`"))
            .hint("rename one, or leave it out with `exclude`"))
    }
}

pub(super) fn paths(objects: &[Object]) -> Vec<String> {
    objects.iter().map(|object| object.path.clone()).collect()
}

/// Keeps the first of each.
fn dedup<T: Clone + Eq + std::hash::Hash>(items: &mut Vec<T>) {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
}
