//! Gets the sources that a toolchain is built from, tries their patches, and writes the lock file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Chosen, Toolchain, plan};
use crate::base::{Result, parallel, prose_list, report};
use crate::engine::{Engine, Task};
use crate::manifest::library::Planner;
use crate::manifest::tools::Tools;
use crate::runtime::gpu::Supplier;
use crate::runtime::recipe::glibc;
use crate::source::{self, Location, Project, Source, View};

/// The sources that the tasks read and `is_wanted` accepts, and those of `more`, each once.
pub(super) fn sources_of(
    tasks: &[Arc<Task>],
    is_wanted: impl Fn(&View) -> bool,
    more: Vec<Arc<Source>>,
) -> Vec<Arc<Source>> {
    let views: BTreeMap<_, &View> = plan::views(tasks).map(|view| (view.source.unpacked, view)).collect();
    let used = views.into_values().filter(|view| is_wanted(view)).map(|view| view.source.clone());
    // A folder is used where it lies, and needs no snapshot.
    let more = more.into_iter().filter(|source| !matches!(source.location, Location::Folder(_)));
    BTreeMap::from_iter(used.chain(more).map(|source| (source.unpacked, source))).into_values().collect()
}

impl Toolchain<'_> {
    /// Gets the sources, tries every patch, and writes the lock file.
    pub fn fetch(&self, chosen: &Chosen) -> Result<()> {
        self.own_tools()?.iter().try_for_each(Tools::fetch)?;
        for host in &self.manifest.llvm.hosts {
            Tools::for_host(self.store, &self.manifest, &self.settings, host)?.fetch()?;
        }
        let planner = self.planner()?;
        let (variants, sources) = (chosen.with_runtimes(planner.as_ref()), self.sources(&chosen.cpus)?);
        for variant in variants {
            glibc::task(&self.runtime(variant, &sources))?.map(|task| self.engine().build(&task)).transpose()?;
        }
        let tasks = self.tasks(variants, &sources)?;
        self.open(&self.engine(), &tasks, self.own_sources(chosen, planner.as_ref()))
    }

    /// The sources of the GPU libraries and of the manifest's own code.
    pub(super) fn own_sources(&self, chosen: &Chosen, planner: Option<&Planner>) -> Vec<Arc<Source>> {
        let for_gpus = self.gpu_supplier.iter().filter(|_| !chosen.gpus.is_empty()).map(Supplier::source);
        for_gpus.chain(planner.and_then(|planner| planner.source.as_ref())).cloned().collect()
    }

    /// Each source of these variants' libraries, with the folders that one of them is built from.
    pub fn shipped_sources(&self, chosen: &Chosen) -> Result<Vec<(Arc<Source>, &'static [&'static str])>> {
        let tasks = self.tasks(&chosen.cpus, &self.sources(&chosen.cpus)?)?;
        let own = self.own_sources(chosen, self.planner()?.as_ref());
        let own = own.into_iter().map(|source| (source.clone(), source.unpacked.1));
        Ok(plan::views(&tasks).map(|view| (view.source.clone(), view.folders)).chain(own).collect())
    }

    /// Reads the patches, and tries those whose source needs no download.
    pub fn try_patches(&self) -> Result<()> {
        if !self.manifest.has_patches() {
            return Ok(());
        }
        let of_variants = self.sources(&self.matching(&[])?.cpus)?.of_manifest.into_values();
        let of_gpus = self.gpu_supplier.iter().map(|supplier| supplier.source().clone());
        let tools = self.own_tools()?;
        let of_tools = tools.iter().flat_map(|tools| &tools.views).map(|view| view.source.clone());
        let parts = of_variants.chain(of_gpus).chain(of_tools).flat_map(|source| source.patched_parts());
        let mut untried = BTreeSet::new();
        for part in BTreeMap::from_iter(parts.map(|part| ((part.name.clone(), part.unpacked), part))).into_values() {
            let whole = View::new(self.store, part, &[])?;
            if !whole.try_patches(self.store)? {
                untried.insert(whole.title());
            }
        }
        if !untried.is_empty() {
            report::note(format!("the patches of {} are not tried until `fetch` or `build`", prose_list(untried)));
        }
        Ok(())
    }

    /// The patched parts of LLVM that none of the manifest's variants is built from, so that no build tries them.
    fn idle_parts(&self) -> Result<Vec<Arc<Source>>> {
        if !self.manifest.has_patches() {
            return Ok(Vec::new());
        }
        let gpus_read_llvm = self.gpu_supplier.iter().any(|supplier| supplier.source().project == Project::Llvm);
        let is_idle = |part: &Arc<Source>| match part.unpacked.1 {
            source::TOOLS => false,
            source::LIBCLC => !gpus_read_llvm,
            source::OPENMP => !self.variants.iter().any(|variant| variant.stated.options.openmp),
            _ => self.variants.is_empty(),
        };
        let llvm = self.sources(&[])?.stated(Project::Llvm).cloned();
        Ok(llvm.iter().flat_map(|llvm| llvm.patched_parts()).filter(is_idle).collect())
    }

    /// Gets the sources of these tasks, and `more`, and writes the lock file.
    pub fn open(&self, engine: &Engine, tasks: &[Arc<Task>], more: Vec<Arc<Source>>) -> Result<()> {
        self.open_sources(engine, &sources_of(tasks, |_| true, more))
    }

    pub(super) fn open_sources(&self, engine: &Engine, sources: &[Arc<Source>]) -> Result<()> {
        let sources = [sources, &self.idle_parts()?].concat();
        let fetched = parallel::map(sources.len(), &sources, |source| {
            let whole = View::new(self.store, source.clone(), &[])?;
            Ok((source.clone(), engine.source(&whole)?.sha256))
        })?;
        self.manifest.lock(&fetched)
    }
}
