//! The stages of `build`: plan, check the destination, fetch, compile, and write the tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::header_guard;
use super::sources::sources_of;
use super::{Chosen, Destination, Toolchain, gpu, layout, library, plan};
use crate::base::{Error, Result, parallel, process, report};
use crate::commands::driver::names_chip;
use crate::commands::user_files::{Inputs, Output};
use crate::commands::verify;
use crate::engine::{Engine, Graph, Task};
use crate::machine::Flags;
use crate::manifest::Variant;
use crate::manifest::library::Planner;
use crate::manifest::rules::Key;
use crate::runtime::gpu::{Job, Products};
use crate::runtime::recipe::glibc;
use crate::runtime::sysroot::Existing;
use crate::source::{Sources, View};

/// The name of the tree's list of the tools.
const TOOLS: &str = "tools";
/// The name of the list of the files that belong to no variant.
const LOOSE: &str = "";
const PULLS_AT_ONCE: usize = 4;

/// How many variants were built, and why the others were not.
pub struct Built {
    pub variants: usize,
    pub failures: Vec<(String, Error)>,
}

impl Toolchain<'_> {
    /// Builds these variants, and adds them to the tree.
    pub fn build(&self, chosen: &Chosen, destination: &Destination) -> Result<Built> {
        let mut build = Build::plan(self, chosen, destination)?;
        let inputs = build.inputs()?;
        let mut output = destination.open(self.store, &inputs)?;

        let (tasks, engine) = (self.tasks(build.runtimes, &build.sources)?, self.engine());
        build.fetch(&engine, &tasks)?;
        let sysroots = build.make_sysroots(&engine, &tasks)?;
        let gpu_libraries = build.make_gpu_libraries(&engine)?;
        plan::remember(self, &plan::named_tasks(build.runtimes, &tasks, &build.gpu_jobs))?;

        build.remove_stale_sets(&mut output)?;
        build.write_gpu_libraries(&gpu_libraries, &mut output)?;
        build.write_sysroots(&tasks, sysroots, &mut output)?;
        build.write_tools_and_configs(&mut output)?;
        build.add_own_code(&engine, &inputs, &mut output)?;
        if !destination.is_installation() {
            self.write_compile_commands(&build.all_graphs(), None, &mut output)?;
        }
        let variants = chosen.names().filter(|name| !build.has_failed(name)).count();
        Ok(Built { variants, failures: build.failures })
    }
}

struct Build<'a> {
    toolchain: &'a Toolchain<'a>,
    chosen: &'a Chosen<'a>,
    destination: &'a Destination,
    planner: Option<Planner<'a>>,
    sources: Sources,
    /// The variants that get a runtime.
    runtimes: &'a [&'a Variant],
    /// One for each chosen CPU variant, if the manifest has code of its own.
    graphs: Vec<Graph>,
    gpu_jobs: Vec<gpu::Wanted<'a>>,
    /// Scripts that run the installed tools, by their paths in the tree.
    wrappers: BTreeMap<String, String>,
    failures: Vec<(String, Error)>,
}

impl<'a> Build<'a> {
    fn plan(toolchain: &'a Toolchain, chosen: &'a Chosen, destination: &'a Destination) -> Result<Self> {
        let (planner, sources) = (toolchain.planner()?, toolchain.sources(&chosen.cpus)?);
        let mut graphs = Vec::new();
        if let Some(planner) = &planner {
            for variant in &chosen.cpus {
                graphs.push(planner.graph(variant, || toolchain.runtime_flags(variant, &sources))?);
            }
        }
        if !toolchain.selections.is_empty()
            && let Some(inability) = toolchain.clang().inability_to_select()?
        {
            if toolchain.manifest.llvm.has_wrappers {
                return Err(inability.detail("so the `bin/clang` that `wrappers` asks for would find no library"));
            }
            let effect = "so the toolchain gets no `multilib.yaml`, and each variant a `.cfg` of its own";
            report::warning(&inability.detail(effect));
        }
        let (runtimes, gpu_jobs) = (chosen.with_runtimes(planner.as_ref()), toolchain.gpu_jobs(&chosen.gpus)?);
        let has_wrappers = toolchain.manifest.llvm.has_wrappers && !destination.is_for_package;
        let wrappers = if has_wrappers { layout::wrappers::scripts(toolchain)? } else { BTreeMap::new() };
        let failures = Vec::new();
        Ok(Self { toolchain, chosen, destination, planner, sources, runtimes, graphs, gpu_jobs, wrappers, failures })
    }

    fn all_graphs(&self) -> Vec<&Graph> {
        let classic = self.gpu_jobs.iter().filter_map(|wanted| match &wanted.job {
            Job::Classic(classic) => Some(&classic.graph),
            Job::Upstream(_) => None,
        });
        self.graphs.iter().chain(classic).collect()
    }

    fn install_dir(&self) -> Option<PathBuf> {
        let folder =
            self.planner.as_ref()?.settings.last(Key::InstallDir).filter(|_| !self.destination.is_for_package)?;
        Some(self.toolchain.manifest.rules.folder.join(folder))
    }

    /// The user's files that the build reads. It is an error if `install_dir` overlaps them.
    fn inputs(&self) -> Result<Inputs> {
        let sources = self.toolchain.all_sources(self.chosen, &self.sources, self.planner.as_ref())?;
        let inputs = self.toolchain.inputs(self.chosen, &sources, &self.all_graphs());
        if let Some(folder) = self.install_dir() {
            inputs.check_installation(&folder)?;
            let mut own_folders = self.chosen.cpus.iter().map(|variant| self.toolchain.folder_in(&folder, variant));
            own_folders.try_for_each(|own| self.destination.check_apart_from(&own))?;
        }
        Ok(inputs)
    }

    /// Pulls what was built elsewhere, and gets the sources of the rest.
    fn fetch(&self, engine: &Engine, tasks: &[Arc<Task>]) -> Result<()> {
        let all = Vec::from_iter(tasks.iter().chain(self.gpu_jobs.iter().filter_map(|wanted| wanted.job.task())));
        parallel::map(PULLS_AT_ONCE, &all, |task| engine.prepare(task))?;
        // What is built already, here or elsewhere, is no reason for a download.
        let is_wanted = |view: &View| {
            !view.needs_fetching(self.toolchain.store)
                || all.iter().any(|task| engine.reads(task, view.source.unpacked))
        };
        let own = self.toolchain.own_sources(self.chosen, self.planner.as_ref());
        self.toolchain.open_sources(engine, &sources_of(tasks, is_wanted, own))
    }

    fn make_sysroots(&self, engine: &Engine, tasks: &[Arc<Task>]) -> Result<Vec<Result<PathBuf>>> {
        self.make_each(&Vec::from_iter(self.runtimes.iter().zip(tasks)), |(variant, task)| {
            let runtime = self.toolchain.runtime(variant, &self.sources);
            let prebuilt = glibc::task(&runtime)?.map(|task| engine.build(&task)).transpose()?;
            if let Some(library) = prebuilt.and_then(|root| Existing::at(root, &variant.target.code)) {
                library.check_fit(&runtime, &variant.target, !names_chip(&Flags::of_words(&variant.stated.flags)))?;
            }
            let sysroot = engine.build(task)?;
            if self.toolchain.verifies {
                let check = || verify::own_libraries(&runtime, &task.key, &sysroot);
                engine.in_slot(check).map_err(|error| error.detail(format!("in the variant `{}`", variant.name())))?;
            }
            Ok(sysroot)
        })
    }

    fn make_gpu_libraries(&self, engine: &Engine) -> Result<Vec<Result<Products>>> {
        self.make_each(&self.gpu_jobs, |wanted| {
            let products = wanted.job.run(engine)?;
            if self.toolchain.verifies {
                self.toolchain.check_gpu_library(wanted, &products)?;
            }
            Ok(products)
        })
    }

    fn make_each<T: Sync, U: Send>(&self, all: &[T], make: impl Fn(&T) -> Result<U> + Sync) -> Result<Vec<Result<U>>> {
        // One more than the pool has slots, so that a variant configures while others compile.
        parallel::map(self.toolchain.settings.jobs.saturating_add(1), all, |one| self.unless_fatal(make(one)))
    }

    /// With `--keep-going`, a failure is only that variant's.
    fn unless_fatal<T>(&self, outcome: Result<T>) -> Result<Result<T>> {
        if self.toolchain.settings.keeps_going { Ok(outcome) } else { outcome.map(Ok) }
    }

    fn has_failed(&self, variant: &str) -> bool {
        self.failures.iter().any(|(name, _)| name == variant)
    }

    /// Removes the files of variants that the manifest no longer has.
    fn remove_stale_sets(&self, output: &mut Output) -> Result<()> {
        // A native build sees none of the manifest's variants, though they are still there.
        if self.planner.as_ref().is_some_and(|planner| planner.settings.is_on(Key::Native)) {
            return Ok(());
        }
        let Toolchain { variants, gpu_variants, .. } = self.toolchain;
        let mut sets = BTreeSet::from_iter(variants.iter().map(layout::variant_path));
        sets.extend(variants.iter().map(layout::guard_list));
        sets.extend(gpu_variants.iter().flat_map(|variant| &variant.libraries).map(gpu::list_name));
        sets.extend(variants.iter().filter(|_| self.planner.is_some()).map(library::list_name));
        // Only the sets of variants are named by a path.
        output.remove_sets(|name| name.contains('/') && !sets.contains(name))
    }

    fn write_gpu_libraries(&mut self, libraries: &[Result<Products>], output: &mut Output) -> Result<()> {
        let mut finished = Vec::new();
        for (wanted, products) in self.gpu_jobs.iter().zip(libraries) {
            match products {
                Ok(products) => finished.push((wanted, products)),
                Err(error) => self.failures.extend(wanted.variants.iter().map(|&name| (name.into(), error.clone()))),
            }
        }
        if finished.is_empty() { Ok(()) } else { gpu::write(output, self.destination, &finished) }
    }

    fn write_sysroots(&mut self, tasks: &[Arc<Task>], built: Vec<Result<PathBuf>>, output: &mut Output) -> Result<()> {
        for ((variant, task), sysroot) in self.runtimes.iter().zip(tasks).zip(built) {
            match sysroot {
                Ok(sysroot) => write_sysroot(self.toolchain, variant, task, &sysroot, output)?,
                Err(error) => self.failures.push((variant.name().to_owned(), error)),
            }
        }
        Ok(())
    }

    /// The `.cfg` files cover every variant that the tree has, also those of earlier builds.
    fn write_tools_and_configs(&self, output: &mut Output) -> Result<()> {
        let toolchain = self.toolchain;
        let is_present = |variant: &Variant| output.has(&layout::variant_path(variant));
        let is_unguarded = |variant: &&Variant| variant.is_multilib() && !output.has(&layout::guard_list(variant));
        for variant in toolchain.variants.iter().filter(|variant| is_present(variant)).filter(is_unguarded) {
            let fact = format!("nothing checks that a compile suits the variant `{}`", variant.name());
            let cause = "an earlier crosskiln wrote it into this folder";
            report::warning(&Error::failed(fact).detail(cause).hint("build that variant again"));
        }
        let mut files = layout::selection_files(toolchain, is_present)?;
        files.extend(layout::module_manifests(toolchain, |path| output.read(path)));
        for variant in toolchain.variants.iter().filter(|variant| !variant.is_multilib() && is_present(variant)) {
            files.extend(layout::linux::configs(toolchain, &toolchain.runtime(variant, &self.sources), variant)?);
        }
        if self.write_tools(output)? && toolchain.manifest.llvm.ships("clang") {
            files.extend(layout::default_configs(toolchain, |config| files.contains_key(config))?);
        }
        if self.runtimes.len() == self.chosen.cpus.len() { output.write_files(LOOSE, &files) } else { Ok(()) }
    }

    /// Whether the tree has any.
    fn write_tools(&self, output: &mut Output) -> Result<bool> {
        match self.toolchain.own_tools()?.filter(|_| !self.destination.is_for_package) {
            Some(tools) => output.write_root(TOOLS, &tools.record().key().to_string(), &tools.shipped()?)?,
            None if !self.wrappers.is_empty() => output.write_files(TOOLS, &self.wrappers)?,
            None => return output.remove_sets(|name| name == TOOLS).map(|()| false),
        }
        Ok(true)
    }

    /// Builds the manifest's own libraries and programs for each variant that has not failed.
    fn add_own_code(&mut self, engine: &Engine, inputs: &Inputs, output: &mut Output) -> Result<()> {
        let install_dir = self.install_dir();
        let also_into = install_dir.as_deref().map(|folder| (folder, inputs));
        for (variant, graph) in self.chosen.cpus.iter().zip(&self.graphs) {
            if !self.has_failed(variant.name()) {
                let outcome = self.unless_fatal(self.toolchain.build_own(engine, variant, graph, output, also_into))?;
                self.failures.extend(outcome.err().map(|error| (variant.name().to_owned(), error)));
            }
        }
        Ok(())
    }
}

fn write_sysroot(
    toolchain: &Toolchain,
    variant: &Variant,
    task: &Task,
    sysroot: &Path,
    output: &mut Output,
) -> Result<()> {
    let folder = layout::variant_path(variant);
    if !variant.is_multilib() {
        let places = |file: &Path| layout::linux::places(toolchain, variant, file);
        return output.write_placed(&folder, &task.key.to_string(), sysroot, places);
    }
    let header = Path::new(header_guard::common_header(variant.libc()));
    let key = format!("{} without {}", task.key, header.display());
    let place = |file: &Path| Vec::from_iter((file != header).then(|| Path::new(&folder).join(file)));
    output.write_placed(&folder, &key, sysroot, place)?;
    let text = process::text(&fs_err::read(sysroot.join(header))?);
    output.write_file(&layout::guard_list(variant), &header_guard::with_checks(&text))
}
