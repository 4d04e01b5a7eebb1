//! The user's own libraries and programs: for each variant, a graph of the work that makes them.

mod braces;
pub mod check;
mod compile;
mod embed;
mod features;
mod files;
mod flags;
mod link;
mod logic;
mod pkg_config;
mod products;
mod samples;
mod search;
mod tools;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use minijinja::Value;

use super::rules::{self, Key, Product, Scope, Settings};
use super::{Manifest, Stated, Variant, read_text};
use crate::base::{Error, Result, shell_join, words};
use crate::clang::Compiler;
use crate::engine::Graph;
use crate::machine::{Target, USUAL_TLS_MODEL};
use crate::runtime::{Link, Linkage, Runtime, Wish};
use crate::source::{Project, Source, View};
use crate::store::Store;
use features::{Judge, Language};
use files::{Finder, Listings};
use products::Builder;
pub use tools::Tools;

/// What all variants' graphs are made from.
pub struct Planner<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    manifest: &'a Manifest,
    pub settings: Settings<'a>,
    pub tools: Tools,
    root: PathBuf,
    /// `[sources.library]`, if `root` comes from it.
    pub source: Option<std::sync::Arc<Source>>,
    data: BTreeMap<String, Value>,
    unmarked: Vec<PathBuf>,
    listings: Listings,
}

/// How our clang uses a variant's runtime.
#[derive(Default)]
pub struct RuntimeFlags {
    sysroot: Option<String>,
    compile: Vec<String>,
    shared_library: Link,
    program: Link,
    program_with_script: Link,
    dynamic_program: Link,
}

impl RuntimeFlags {
    pub fn of(runtime: &Runtime, variant: &Variant, sysroot: &Path) -> Result<Self> {
        let (root, wish) = (sysroot.to_string_lossy().into_owned(), variant.wish());
        let program = runtime.link(&root, &Wish { has_board: true, ..wish })?;
        let tls_model = variant.target.added_flags.iter().filter(|flag| *flag == USUAL_TLS_MODEL);
        Ok(Self {
            compile: words(program.compile.iter().chain(tls_model)),
            shared_library: runtime.link(&root, &Wish { linkage: Linkage::Static, is_shared: true, ..wish })?,
            program_with_script: runtime.link(&root, &wish)?,
            dynamic_program: runtime.link(&root, &Wish { linkage: Linkage::Dynamic, ..wish })?,
            program,
            sysroot: Some(root),
        })
    }
}

/// The value of `target` in conditions.
fn target_facts(target: &Target) -> Value {
    let code = &target.code;
    let features: BTreeSet<&str> = code.features.iter().map(String::as_str).chain(target.backend_features()).collect();
    Value::from_pairs::<_, _, Value>([
        ("triple", target.triple().into()),
        ("arch", code.arch.name().into()),
        ("bits", if code.arch.is_64_bit() { 64 } else { 32 }.into()),
        ("system", target.platform().name.into()),
        ("cpu", target.cpu().into()),
        ("big_endian", code.big_endian.into()),
        ("features", features.into_iter().collect()),
    ])
}

impl<'a> Planner<'a> {
    /// `None` if the manifest has no library and no program. A named source is fetched now, since it holds the files.
    pub fn new(
        store: &'a Store,
        compiler: &'a Compiler,
        manifest: &'a Manifest,
        offline: bool,
    ) -> Result<Option<Self>> {
        let rules = &manifest.rules;
        if rules.products.is_empty() {
            return Ok(None);
        }
        if let (Some(product), []) = (rules.products.first(), &manifest.variants[..]) {
            let message = format!("there is no variant to build `{}` for", product.name);
            return Err(product.place.error(message).hint("add a `[[variant]]` for a CPU, or use `--native`"));
        }
        let settings = rules.scope(&rules.chosen)?.early_settings()?;
        let tools = Tools::of(compiler, &settings)?;
        let source = match settings.last(Key::Root) {
            Some(_) => None,
            None => manifest
                .sources(store, compiler, [Project::Library.into()].into(), offline)?
                .of_manifest
                .remove(&Project::Library.into()),
        };
        let root = match &source {
            Some(source) => View::new(store, source.clone(), &[])?.folder(store, offline)?,
            None => rules.folder.join(settings.last(Key::Root).unwrap_or_default()),
        };
        let root = fs_err::canonicalize(root)
            .map_err(|error| Error::bad_input(error.to_string()).hint("set `root` to the library's folder"))?;
        let read = |(name, path): (&String, &String)| {
            let parsed = serde_json::from_str(&read_text(&root.join(path))?);
            Ok((name.clone(), parsed.map_err(|error| Error::bad_input(format!("`{path}` is not JSON: {error}")))?))
        };
        let data = rules.data.iter().map(read).collect::<Result<_>>()?;
        let (unmarked, listings) = Default::default();
        let planner = Self { store, compiler, manifest, settings, tools, root, source, data, unmarked, listings };
        Ok(Some(Self { unmarked: planner.unmarked_folders(), ..planner }))
    }

    /// Whether the variants' runtimes are used.
    pub fn needs_runtime(&self) -> bool {
        self.tools.is_own && !self.settings.is_on(Key::EmbedOnly)
    }

    /// The store, and what `install_dir` gets. Either may lie below the root.
    fn unmarked_folders(&self) -> Vec<PathBuf> {
        let install_dir = self.settings.last(Key::InstallDir).map(|folder| self.manifest.rules.folder.join(folder));
        // In the root itself those folders are more likely the user's own, which must not be passed over in silence.
        let install_dir = install_dir.filter(|folder| folder.canonicalize().is_ok_and(|real| real != self.root));
        let of_variants = self.manifest.variants.iter().map(|variant| variant.name.as_str());
        let names = Vec::from_iter(["bin", "include", "lib", "share"].into_iter().chain(of_variants));
        let installed = install_dir.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        installed.chain([self.store.root().to_owned()]).filter_map(|folder| folder.canonicalize().ok()).collect()
    }

    /// Gives conditions the names that have a value only once the target is known.
    fn add_facts(&self, scope: &mut Scope, variant: &Stated, flags: Vec<String>, target: &Target) {
        self.data.iter().for_each(|(name, value)| scope.set(name, value.clone()));
        scope.set(rules::VARIANT, variant.name.as_str().into());
        scope.set(rules::TARGET, target_facts(target));
        scope.set(rules::COMPILER, self.tools.facts());
        scope.set(rules::HAS_LIBRARY, self.tools.library_finder(flags, variant.options.sysroot.clone()));
    }

    /// Also enforces the constraints that need a target. Installs are relative to the folder with `lib` and `include`.
    pub fn graph(&self, variant: &Variant, runtime: impl FnOnce() -> Result<RuntimeFlags>) -> Result<Graph> {
        let Self { store, compiler, manifest, tools, .. } = self;
        let (rules, Variant { stated, target, .. }) = (&manifest.rules, variant);
        let in_variant = |error: Error| error.detail(format!("in the variant `{}`", variant.name()));
        let mut target_flags = words([stated.options.optimize.flag()]);
        target_flags.extend(stated.options.debug.then(|| "-g".into()));
        let foreign_sysroot = stated.options.sysroot.iter().filter(|_| !tools.is_own);
        target_flags.extend(foreign_sysroot.map(|root| format!("--sysroot={}", root.display())));
        target_flags.extend(tools.target_flags(&stated.flags, target));
        let mut scope = rules.scope(&rules.chosen)?;
        self.add_facts(&mut scope, stated, target_flags.clone(), target);
        scope.enforce(true).map_err(in_variant)?;
        flags::check_target(self.settings.all(Key::Target), &stated.flags, target).map_err(in_variant)?;
        tools.check_target(store, compiler, &target_flags, target).map_err(in_variant)?;

        let mut products = Vec::new();
        for product in &rules.products {
            if scope.applies(&product.own)? {
                products.push((product, scope.settings(rules.of(product), |key| !key.is_early())?));
            }
        }
        let is_pic = target.platform().has_shared_libraries
            && products.iter().any(|(product, settings)| product.is_library && settings.is_on(Key::Shared));
        let runtime = if self.needs_runtime() { runtime().map_err(in_variant)? } else { RuntimeFlags::default() };
        let stated_flags = shell_join(&stated.flags);
        let graph = Graph {
            title: format!("{} for {}", manifest.name, variant.name()),
            identity: format!("{:?} {} {} {stated_flags}", manifest.path, variant.name(), tools.identity),
            tools: tools.identity.clone(),
            compiler_anywhere: Some(tools.identity_anywhere.clone()),
            launcher: tools.launcher.clone(),
            root: self.root.clone(),
            sysroot: runtime.sysroot.clone(),
            aliases: compile::aliases(variant.name(), &self.root, runtime.sysroot.as_deref()),
            watched: rules.data.values().map(|path| self.root.join(path)).collect(),
            ..Graph::default()
        };
        let build = |cxx_flag: Option<String>| -> Result<Builder> {
            let mut builder = Builder {
                scope: &scope,
                tools,
                variant,
                target_flags: target_flags.clone(),
                runtime: &runtime,
                finder: Finder {
                    root: &self.root,
                    unmarked: &self.unmarked,
                    listings: &self.listings,
                    watched: Default::default(),
                },
                graph: graph.clone(),
                libraries: BTreeMap::new(),
                judge: Judge { store, compiler, tools, variant },
                featured: BTreeSet::new(),
                cxx_flag,
                names: Default::default(),
            };
            for (product, settings) in &products {
                self.add_product(&mut builder, product, settings, is_pic)?;
            }
            Ok(builder)
        };
        let mut builder = build(None)?;
        // Featured C++ in the last product changes the flags of the first.
        if let Some(flag) = builder.steps().cxx_flag().filter(|_| builder.featured.contains(&Language::Cxx)) {
            builder = build(Some(flag))?;
        }
        if !builder.featured.is_empty() {
            let scripts = Vec::from_iter(builder.steps().write_scripts());
            builder.graph.actions.splice(0..0, scripts);
        }
        builder.graph.watched.extend(builder.finder.watched.take());
        Ok(builder.graph)
    }

    fn add_product<'b>(
        &self,
        builder: &mut Builder<'b>,
        product: &'b Product,
        settings: &Settings,
        is_pic: bool,
    ) -> Result<()> {
        let (variant, scope) = (builder.variant, builder.scope);
        let added = match self.settings.is_on(Key::EmbedOnly) {
            true => builder.embed(product, settings, true).map(drop),
            false => {
                flags::check_product(self.store, self.compiler, scope, settings, &variant.stated.flags, &variant.target)
                    .and_then(|()| builder.add(product, settings, is_pic))
            }
        };
        added.and_then(|()| builder.check_clashes()).map_err(|error| {
            let message = format!("`{}` cannot be built for `{}`", product.name, variant.name());
            product.place.error(message).detail(error.render("cause"))
        })
    }
}
