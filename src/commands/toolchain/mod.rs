//! A manifest's variants as one toolchain: what to build for them, and the tree that results.

mod build;
mod destination;
pub mod gpu;
mod inputs;
pub mod layout;
pub mod library;
pub mod linux;
pub mod plan;
mod shard;
mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use crate::base::{Error, Result, tree};
use crate::clang::Compiler;
use crate::engine::{Engine, Settings, Task};
use crate::manifest::library::Planner;
use crate::manifest::tools::Tools;
use crate::manifest::{Glob, Manifest, Variant, suggestion};
use crate::multilib::{Clang, Selection};
use crate::runtime::gpu::Supplier;
use crate::runtime::{LibcName, Runtime, sysroot};
use crate::source::{Project, Sources};
use crate::store::Store;
pub use destination::Destination;
use gpu::GpuVariant;

pub struct Toolchain<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub settings: Settings,
    pub manifest: Manifest,
    pub variants: Vec<Variant>,
    pub gpu_variants: Vec<GpuVariant>,
    gpu_supplier: Option<Supplier<'a>>,
    gpus_left_out: Vec<(String, Error)>,
    pub selections: BTreeMap<LibcName, Selection>,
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

    fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.cpus.iter().map(|variant| variant.name()).chain(self.gpus.iter().map(|gpu| gpu.stated.name.as_str()))
    }
}

impl<'a> Toolchain<'a> {
    pub fn new(store: &'a Store, compiler: &'a Compiler, settings: Settings, manifest: Manifest) -> Result<Self> {
        manifest.rules.enforce()?;
        let variants = manifest.resolve(store, compiler, settings.jobs)?;
        let (mut gpu_variants, mut gpu_supplier, mut gpus_left_out) = (Vec::new(), None, Vec::new());
        if !manifest.gpu_variants.is_empty() {
            let sources = manifest.sources(store, compiler, [Project::Libclc.into()].into(), settings.offline)?;
            let supplier = Supplier::new(store, compiler, &sources, manifest.gpu, settings.offline)?;
            gpu_variants = gpu::resolve(&supplier, &manifest.gpu_variants, &mut gpus_left_out)?;
            gpu_supplier = Some(supplier);
        }
        if variants.is_empty() && gpu_variants.is_empty() && manifest.llvm.any_build().is_none() {
            let hint = "add a `[[variant]]` with `name` and `flags`";
            return Err(Error::bad_input("the manifest has no variants").hint(hint));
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
        let multilibs = toolchain.variants.iter().filter(|variant| variant.is_multilib());
        for libc in BTreeSet::from_iter(multilibs.map(Variant::libc_name)) {
            let variants = toolchain.variants_of(libc);
            let selection = match clang.inability_to_select()? {
                None => Selection::derive(&clang, &toolchain.manifest, &variants)?,
                Some(inability) => Selection::none(&variants, inability.summary()),
            };
            toolchain.selections.insert(libc, selection);
        }
        Ok(toolchain)
    }

    pub fn clang(&self) -> Clang<'a> {
        Clang { store: self.store, compiler: self.compiler, jobs: self.settings.jobs }
    }

    fn engine(&self) -> Engine<'a> {
        Engine::new(self.store, self.compiler, self.settings.clone())
    }

    /// The tools that the manifest builds from source. `None` if it uses the installed ones.
    pub fn own_tools(&self) -> Result<Option<Tools<'_>>> {
        Tools::of(self.store, &self.manifest, &self.settings)
    }

    /// The C library's bare-metal variants, among which clang selects.
    pub fn variants_of(&self, libc: LibcName) -> Vec<&Variant> {
        self.variants.iter().filter(|variant| variant.libc_name() == libc && variant.is_multilib()).collect()
    }

    /// The variants that any of the patterns matches, or all if there are none.
    pub fn matching(&self, patterns: &[String]) -> Result<Chosen<'_>> {
        let all = Chosen { cpus: self.variants.iter().collect(), gpus: self.gpu_variants.iter().collect() };
        let mut globs = Vec::new();
        for pattern in patterns {
            let glob = Glob::of_names(pattern)?;
            if !all.names().any(|name| glob.is_match(name)) {
                if let Some((_, cause)) = self.gpus_left_out.iter().find(|(name, _)| glob.is_match(name)) {
                    return Err(cause.clone());
                }
                let hint = suggestion(pattern, all.names());
                return Err(Error::bad_input(format!("no variant matches `{pattern}`")).hint(hint));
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
        let projects = variants.iter().flat_map(|variant| variant.libc_name().sources(variant.target.system)).collect();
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

    /// The variant's folder, relative to the tree.
    pub fn path_of(&self, variant: &Variant) -> String {
        layout::variant_path(variant)
    }

    /// The `.cfg` that gives this variant, relative to the tree.
    pub fn config_of(&self, variant: &Variant) -> String {
        layout::config_path(self, variant)
    }
}
