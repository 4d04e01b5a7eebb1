//! A manifest's variants as one toolchain: what to build for them, and the tree that results.

mod destination;
pub mod gpu;
mod inputs;
pub mod layout;
pub mod library;
pub mod plan;
mod shard;
mod sources;

use super::verify;
use crate::base::{Error, Result, parallel, report, tree};
use crate::clang::Compiler;
use crate::engine::{Engine, Settings, Task};
use crate::manifest::library::Planner;
use crate::manifest::rules::Key;
use crate::manifest::tools::Tools;
use crate::manifest::{Glob, Manifest, Variant, suggestion};
use crate::multilib::{Clang, Selection};
use crate::runtime::gpu::{Job, Supplier};
use crate::runtime::{Libc, Runtime, sysroot};
use crate::source::{Project, Sources, View};
use crate::store::Store;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use destination::Destination;
use gpu::GpuVariant;
use sources::sources_of;

/// The name of the tree's list of the tools.
const TOOLS: &str = "tools";
/// The name of the list of the files that belong to no variant.
const LOOSE: &str = "";
const PULLS_AT_ONCE: usize = 4;

pub struct Toolchain<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub settings: Settings,
    pub manifest: Manifest,
    pub variants: Vec<Variant>,
    pub gpu_variants: Vec<GpuVariant>,
    gpu_supplier: Option<Supplier<'a>>,
    gpus_left_out: Vec<(String, Error)>,
    pub selections: BTreeMap<Libc, Selection>,
    /// Whether `build` checks that each library fits its variant.
    pub verifies: bool,
}

/// Whether a file of the tree serves only this machine's builds.
pub fn is_bookkeeping(path: &Path) -> bool {
    path.starts_with(tree::LISTS) || path == Path::new(library::COMPILE_COMMANDS)
}

/// The variants that a command is about.
pub struct Chosen<'a> {
    pub cpus: Vec<&'a Variant>,
    pub gpus: Vec<&'a GpuVariant>,
}

impl<'a> Chosen<'a> {
    /// The variants whose runtimes are built: none, if the manifest's own code has another compiler.
    pub fn with_runtimes(&self, planner: Option<&Planner>) -> &[&'a Variant] {
        if planner.is_none_or(Planner::needs_runtime) { &self.cpus } else { &[] }
    }
}

/// What `build` came to.
pub struct Built {
    pub variants: usize,
    pub failures: Vec<(String, Error)>,
}

impl Built {
    fn has_failed(&self, variant: &str) -> bool {
        self.failures.iter().any(|(name, _)| name == variant)
    }
}

impl<'a> Toolchain<'a> {
    pub fn new(store: &'a Store, compiler: &'a Compiler, settings: Settings, manifest: Manifest) -> Result<Self> {
        manifest.rules.enforce()?;
        let variants = manifest.resolve(store, compiler, settings.jobs)?;
        let (mut gpu_variants, mut gpu_supplier, mut gpus_left_out) = (Vec::new(), None, Vec::new());
        if !manifest.gpu_variants.is_empty() {
            let sources = manifest.sources(store, compiler, [Project::Libclc].into(), settings.offline)?;
            let supplier = Supplier::new(store, compiler, &sources, manifest.gpu, settings.offline)?;
            gpu_variants = gpu::resolve(&supplier, &manifest.gpu_variants, &mut gpus_left_out)?;
            gpu_supplier = Some(supplier);
        }
        if variants.is_empty() && gpu_variants.is_empty() && manifest.llvm.build.is_none() {
            return Err(
                Error::bad_input("the manifest has no variants").hint("add a `[[variant]]` with `name` and `flags`")
            );
        }
        let mut toolchain = Self {
            store,
            compiler,
            settings,
            manifest,
            variants,
            gpu_variants,
            gpu_supplier,
            gpus_left_out,
            selections: BTreeMap::new(),
            verifies: true,
        };
        let clang = toolchain.clang();
        for libc in toolchain
            .variants
            .iter()
            .filter(|variant| variant.is_multilib())
            .map(Variant::libc)
            .collect::<BTreeSet<_>>()
        {
            let variants = toolchain.variants_of(libc);
            let selection = match clang.check_version() {
                Ok(()) => Selection::derive(&clang, &toolchain.manifest, &variants)?,
                Err(too_old) => Selection::none(&variants, too_old.summary()),
            };
            toolchain.selections.insert(libc, selection);
        }
        let selections = &toolchain.selections;
        toolchain.variants.retain(|variant| {
            let is_left_out = |selection: &Selection| selection.left_out.contains(&variant.stated.name);
            !variant.is_multilib() || !selections.get(&variant.libc()).is_some_and(is_left_out)
        });
        Ok(toolchain)
    }

    pub fn clang(&self) -> Clang<'a> {
        Clang { store: self.store, compiler: self.compiler, jobs: self.settings.jobs }
    }

    /// None, for the installed ones.
    pub fn own_tools(&self) -> Result<Option<Tools<'_>>> {
        Tools::of(self.store, &self.manifest, &self.settings)
    }

    /// Those that clang selects among, which are for bare metal.
    pub fn variants_of(&self, libc: Libc) -> Vec<&Variant> {
        self.variants.iter().filter(|variant| variant.libc() == libc && variant.is_multilib()).collect()
    }

    /// The variants that any of the patterns matches, or all if there are none.
    pub fn matching(&self, patterns: &[String]) -> Result<Chosen<'_>> {
        let names = self
            .variants
            .iter()
            .map(Variant::name)
            .chain(self.gpu_variants.iter().map(|variant| variant.stated.name.as_str()));
        let mut globs = Vec::new();
        for pattern in patterns {
            let glob = Glob::of_names(pattern)?;
            if !names.clone().any(|name| glob.is_match(name)) {
                if let Some((_, cause)) = self.gpus_left_out.iter().find(|(name, _)| glob.is_match(name)) {
                    return Err(cause.clone());
                }
                return Err(
                    Error::bad_input(format!("no variant matches `{pattern}`")).hint(suggestion(pattern, names))
                );
            }
            globs.push(glob);
        }
        let matches = |name: &str| globs.is_empty() || globs.iter().any(|glob| glob.is_match(name));
        Ok(Chosen {
            cpus: self.variants.iter().filter(|variant| matches(variant.name())).collect(),
            gpus: self.gpu_variants.iter().filter(|variant| matches(&variant.stated.name)).collect(),
        })
    }

    pub fn sources(&self, variants: &[&Variant]) -> Result<Sources> {
        let projects = variants.iter().flat_map(|variant| variant.libc().projects(variant.target.system)).collect();
        self.manifest.sources(self.store, self.compiler, projects, self.settings.offline)
    }

    pub fn runtime<'r>(&'r self, variant: &'r Variant, sources: &'r Sources) -> Runtime<'r> {
        let (target, options) = (&variant.target, &variant.stated.options);
        Runtime { store: self.store, compiler: self.compiler, sources, target, options }
    }

    /// Each variant's sysroot. Equal work has equal keys, and so is done once.
    fn tasks(&self, variants: &[&Variant], sources: &Sources) -> Result<Vec<Arc<Task>>> {
        let task = |variant: &&Variant| {
            sysroot::task(&self.runtime(variant, sources), variant.parts())
                .map_err(|error| error.detail(format!("for the variant `{}`", variant.name())))
        };
        variants.iter().map(task).collect()
    }

    /// Builds these variants, and adds them to the tree.
    pub fn build(&self, chosen: &Chosen, destination: &Destination) -> Result<Built> {
        let (planner, sources) = (self.planner()?, self.sources(&chosen.cpus)?);
        let graph =
            |planner: &Planner, variant: &Variant| planner.graph(variant, || self.runtime_flags(variant, &sources));
        let graphs = planner
            .iter()
            .flat_map(|planner| chosen.cpus.iter().map(|variant| graph(planner, variant)))
            .collect::<Result<Vec<_>>>()?;
        let variants = chosen.with_runtimes(planner.as_ref());
        if let Err(too_old) = self.clang().check_version()
            && !self.selections.is_empty()
        {
            report::warning(
                &too_old.detail("so the tree gets no `multilib.yaml`, and each variant a `.cfg` of its own"),
            );
        }
        let gpu_jobs = self.gpu_jobs(&chosen.gpus)?;
        let classic = gpu_jobs
            .iter()
            .filter_map(|wanted| if let Job::Classic(classic) = &wanted.job { Some(&classic.graph) } else { None });
        let all_graphs = Vec::from_iter(graphs.iter().chain(classic));
        let inputs = self.inputs(chosen, &self.all_sources(chosen, &sources, planner.as_ref())?, &all_graphs);
        let install_dir = planner.as_ref().and_then(|planner| self.install_dir(planner));
        install_dir.iter().try_for_each(|folder| inputs.check_installation(folder))?;
        let mut output = destination.open(self.store, &inputs)?;
        let tasks = self.tasks(variants, &sources)?;
        let engine = Engine::new(self.store, self.compiler, self.settings.clone());
        let all = Vec::from_iter(tasks.iter().chain(gpu_jobs.iter().filter_map(|wanted| wanted.job.task())));
        parallel::map(PULLS_AT_ONCE, &all, |task| engine.prepare(task))?;
        // What is built already, here or elsewhere, is no reason for a download.
        let is_wanted = |view: &View| {
            !view.needs_fetching(self.store) || all.iter().any(|task| engine.reads(task, view.source.unpacked))
        };
        self.open_sources(&engine, &sources_of(&tasks, is_wanted, self.own_sources(chosen, planner.as_ref())))?;

        let work: Vec<_> = variants.iter().zip(&tasks).collect();
        // One more than the pool has slots, so that a variant configures while others compile.
        let sysroots = parallel::map(self.settings.jobs.saturating_add(1), &work, |(variant, task)| {
            self.unless_fatal(self.build_one(&engine, variant, task))
        })?;
        let libraries = parallel::map(self.settings.jobs.saturating_add(1), &gpu_jobs, |wanted| {
            let check = |products| {
                self.verifies.then(|| self.check_gpu_library(wanted, &products)).transpose().map(|_| products)
            };
            self.unless_fatal(wanted.job.run(&engine).and_then(check))
        })?;
        plan::remember(self, &plan::named_tasks(variants, &tasks, &gpu_jobs))?;

        let mut built = Built { variants: 0, failures: Vec::new() };
        let all_libraries = self.gpu_variants.iter().flat_map(|variant| &variant.libraries).map(gpu::list_name);
        let own = self.variants.iter().filter(|_| planner.is_some()).map(library::list_name);
        // A native build sees none of the manifest's variants, though they are still there.
        if !planner.as_ref().is_some_and(|planner| planner.settings.is_on(Key::Native)) {
            let sets =
                BTreeSet::from_iter(self.variants.iter().map(layout::variant_path).chain(all_libraries).chain(own));
            // Only the sets of variants are named by a path.
            output.remove_sets(|name| name.contains('/') && !sets.contains(name))?;
        }
        let mut finished = Vec::new();
        for (wanted, products) in gpu_jobs.iter().zip(libraries) {
            match products {
                Ok(products) => finished.push((wanted, products)),
                Err(error) => {
                    built.failures.extend(wanted.variants.iter().map(|name| (name.to_string(), error.clone())))
                }
            }
        }
        if !finished.is_empty() {
            gpu::write(&mut output, destination, &finished)?;
        }

        for ((variant, task), sysroot) in work.into_iter().zip(sysroots) {
            match sysroot {
                Ok(sysroot) => {
                    output.write_folder(&layout::variant_path(variant), &task.key.to_string(), &sysroot)?;
                }
                Err(error) => built.failures.push((variant.name().to_owned(), error)),
            }
        }
        let is_present = |variant: &Variant| output.has(&layout::variant_path(variant));
        let mut files = layout::selection_files(self, is_present)?;
        for variant in self.variants.iter().filter(|variant| !variant.is_multilib() && is_present(variant)) {
            files.extend(layout::linux_configs(self, &self.runtime(variant, &sources), variant)?);
        }
        match self.own_tools()?.filter(|_| !destination.is_for_package) {
            Some(tools) => {
                output.write_root(TOOLS, &tools.record().key().to_string(), &tools.shipped()?)?;
                if self.manifest.llvm.ships("clang") {
                    files.extend(layout::default_configs(self, |config| files.contains_key(config))?);
                }
            }
            None => output.remove_sets(|name| name == TOOLS)?,
        }
        if variants.len() == chosen.cpus.len() {
            output.write_files(LOOSE, &files)?;
        }
        for (variant, graph) in chosen.cpus.iter().zip(&graphs) {
            let also_into = install_dir.as_deref().map(|folder| (folder, &inputs));
            if !built.has_failed(variant.name())
                && let Err(error) =
                    self.unless_fatal(self.build_own(&engine, variant, graph, &mut output, also_into))?
            {
                built.failures.push((variant.name().to_owned(), error));
            }
        }
        if !destination.is_installation() {
            self.write_compile_commands(&all_graphs, &mut output)?;
        }
        let names = chosen
            .cpus
            .iter()
            .map(|variant| variant.name())
            .chain(chosen.gpus.iter().map(|gpu| gpu.stated.name.as_str()));
        built.variants = names.filter(|name| !built.has_failed(name)).count();
        Ok(built)
    }

    /// With `--keep-going`, a failure is only that variant's.
    fn unless_fatal<T>(&self, outcome: Result<T>) -> Result<Result<T>> {
        match outcome {
            Err(error) if !self.settings.keeps_going => Err(error),
            outcome => Ok(outcome),
        }
    }

    fn build_one(&self, engine: &Engine, variant: &Variant, task: &Task) -> Result<PathBuf> {
        let sysroot = engine.build(task)?;
        if self.verifies {
            let check = || verify::own_libraries(self.store, self.compiler, &variant.target, &task.key, &sysroot);
            engine.in_slot(check).map_err(|error| error.detail(format!("in the variant `{}`", variant.name())))?;
        }
        Ok(sysroot)
    }

    /// Relative to the tree.
    pub fn path_of(&self, variant: &Variant) -> String {
        layout::variant_path(variant)
    }

    /// The `.cfg` that gives this variant, relative to the tree.
    pub fn config_of(&self, variant: &Variant) -> String {
        layout::config_path(self, variant)
    }
}
