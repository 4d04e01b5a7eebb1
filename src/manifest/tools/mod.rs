//! LLVM's own tools, built from source by its CMake and Ninja.
//!
//! The build takes hours, so it runs in a lasting folder of the store, where it goes on after an interruption and
//! where a changed patch rebuilds only what it touches. What it installs becomes a store entry.

mod cmake;
mod cross;
mod mirror;
pub mod ninja;
mod triple;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Manifest;
use super::llvm::Build;
use crate::base::{Error, Result, host, report, tree};
use crate::clang::{BITCODE_TOOLS, BUILD_TOOLS, Compiler};
use crate::engine::{Settings, TREE};
use crate::source::{Project, View};
use crate::store::{self, Bucket, Inputs, Record, Store};
pub use cross::Cross;
pub use triple::Host;

pub const NAME: &str = "LLVM's tools";
/// The folder of an entry that holds the shipped tools, and also those that only the variants' builds need.
const FOR_BUILDS: &str = "for-builds";

pub struct Tools<'a> {
    store: &'a Store,
    manifest: &'a Manifest,
    build: &'a Build,
    settings: &'a Settings,
    /// The installed clang, which compiles the tools.
    pub installed: Compiler,
    /// `None` for this machine's own tools.
    pub cross: Option<Cross>,
    /// LLVM's source, and then each external project's.
    pub views: Vec<View>,
    /// What must stay the same for compiled objects to be reused. Patches and components may change.
    configuration: Inputs,
}

/// A configured build folder, which no other process uses meanwhile.
pub struct BuildFolder<'a> {
    tools: &'a Tools<'a>,
    root: PathBuf,
    _lock: std::fs::File,
}

/// What to do about a manifest's own clang that is not built yet.
#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Build,
    /// For commands that build nothing.
    UseInstalled,
    Refuse,
}

/// The clang that builds the manifest's variants.
pub fn compiler(store: &Store, manifest: &Manifest, settings: &Settings, if_missing: IfMissing) -> Result<Compiler> {
    let Some(tools) = Tools::of(store, manifest, settings)? else { return Compiler::find(store) };
    let entry = if if_missing == IfMissing::Build { Some(tools.obtain()?) } else { tools.find() };
    match entry {
        _ if !manifest.llvm.ships("clang") => Ok(tools.installed),
        Some(entry) => Compiler::in_folder(store, &entry.join(FOR_BUILDS).join("bin")),
        None if if_missing == IfMissing::Refuse => {
            Err(Error::failed("the manifest's own clang is not built yet").hint("run `crosskiln build` first"))
        }
        None => {
            let version = &tools.installed.version;
            report::note(format!(
                "the manifest's own clang is not built yet, so the installed {version} answers for it"
            ));
            Ok(tools.installed)
        }
    }
}

impl<'a> Tools<'a> {
    /// None, if the manifest keeps the installed tools.
    pub fn of(store: &'a Store, manifest: &'a Manifest, settings: &'a Settings) -> Result<Option<Self>> {
        manifest.llvm.build.as_ref().map(|build| Self::new(store, manifest, settings, build, None)).transpose()
    }

    pub fn for_host(store: &'a Store, manifest: &'a Manifest, settings: &'a Settings, host: &Host) -> Result<Self> {
        Self::new(store, manifest, settings, manifest.llvm.for_hosts.as_ref().map_err(Error::clone)?, Some(host))
    }

    fn new(
        store: &'a Store,
        manifest: &'a Manifest,
        settings: &'a Settings,
        build: &'a Build,
        host: Option<&Host>,
    ) -> Result<Self> {
        let installed = Compiler::find(store)?;
        let cross = host.map(|host| Cross::new(store, &installed, host, settings)).transpose()?;
        let (llvm, externals) = manifest.tool_sources(store, &installed, settings.offline)?;
        let views = [llvm].into_iter().chain(externals).map(|source| View::new(store, source, &[]));
        let views = views.collect::<Result<Vec<_>>>()?;
        let back_ends: BTreeSet<String> = build.back_ends.iter().map(|(name, _)| name.to_lowercase()).collect();
        let mut configuration = Inputs::default()
            .with("installed compiler", &installed.identity)
            .with("back ends", Vec::from_iter(back_ends).join(" "))
            .with("external projects", build.externals.join(" "));
        for (name, value) in cmake::variables(build, host) {
            configuration = configuration.with(name, value);
        }
        if let Some(cross) = &cross {
            let runtime = &cross.sysroot(store, &installed)?.key;
            configuration = configuration.with("host", &cross.host).with("host's runtime", runtime);
        }
        Ok(Self { store, manifest, build, settings, installed, cross, views, configuration })
    }

    fn title(&self) -> String {
        self.cross.as_ref().map_or(NAME.into(), |cross| format!("{NAME} for {}", cross.host))
    }

    /// Whether these tools build the variants.
    fn build_variants(&self) -> bool {
        self.cross.is_none() && self.manifest.llvm.ships("clang")
    }

    /// The components that the variants' builds need, and that do not ship.
    fn helpers(&self) -> Vec<&str> {
        let for_gpus = BITCODE_TOOLS.into_iter().filter(|_| !self.manifest.gpu_variants.is_empty());
        let all = ["clang-resource-headers", "llvm-objdump", "llvm-dis"].into_iter().chain(BUILD_TOOLS).chain(for_gpus);
        let components = all.map(|tool| tool.trim_start_matches("ld."));
        components.filter(|name| self.build_variants() && !self.manifest.llvm.ships(name)).collect()
    }

    fn components(&self) -> Vec<&str> {
        Vec::from_iter(self.manifest.llvm.components.iter().map(|(name, _)| name.as_str()).collect::<BTreeSet<_>>())
    }

    pub fn record(&self) -> Record {
        let inputs = self.configuration.clone().with("components", self.components().join(" "));
        let add_source = |inputs: Inputs, view: &View| match view.source.project {
            Project::Llvm => view.add_to(inputs),
            _ => inputs.with(format!("source of {}", view.source.name), view.add_to(Inputs::default()).key()),
        };
        let inputs = self.views.iter().fold(inputs.with("helpers", self.helpers().join(" ")), add_source);
        let purpose = self.cross.as_ref().map(|cross| cross.host.to_string()).unwrap_or_default();
        Record { name: NAME.into(), purpose, inputs }
    }

    fn find(&self) -> Option<PathBuf> {
        self.store.find(Bucket::Components, &self.record().key())
    }

    pub fn is_built(&self) -> bool {
        self.find().is_some()
    }

    /// The files that ship, built if need be.
    pub fn shipped(&self) -> Result<PathBuf> {
        Ok(self.obtain()?.join(TREE))
    }

    /// Gets the sources, tries every patch, and writes the lock file.
    pub fn fetch(&self) -> Result<()> {
        let mut fetched = Vec::new();
        for view in self.views.iter().filter(|view| mirror::own_folder(view).is_none()) {
            fetched.push((view.source.clone(), view.open(self.store, self.settings.offline)?.sha256));
        }
        self.cross
            .iter()
            .try_for_each(|cross| cross.fetch(&cross.runtime(self.store, &self.installed), self.settings))?;
        self.manifest.lock(&fetched)
    }

    fn obtain(&self) -> Result<PathBuf> {
        let record = self.record();
        let entry = match self.find().or_else(|| self.settings.pull_tools(self.store, &record)) {
            Some(entry) => entry,
            None => self.store.obtain(Bucket::Components, &record, |entry| self.build_into(entry))?,
        };
        self.settings.push_tools(self.store, &record, &entry);
        Ok(entry)
    }

    fn build_into(&self, entry: &Path) -> Result<()> {
        let folder = self.configure()?;
        folder.make(&self.title(), &[&["distribution"], &self.helpers()[..]].concat())?;
        let (shipped, for_builds) = (entry.join(TREE), entry.join(FOR_BUILDS));
        folder.install(&["distribution"], &shipped)?;
        if self.build_variants() {
            folder.install(&self.helpers(), &for_builds)?;
            tree::link_all_with_links(&shipped, &for_builds)?;
        }
        tree::seal(entry)
    }

    /// Brings the build folder's sources and configuration up to date.
    pub fn configure(&self) -> Result<BuildFolder<'_>> {
        [host::CMAKE, host::NINJA, host::PYTHON].iter().try_for_each(|tool| tool.find().map(drop))?;
        let places = self.views.iter().map(mirror::identity);
        let key = self.configuration.clone().with("sources", Vec::from_iter(places).join(" ")).key();
        let root = self.store.root().join("work").join(format!("llvm-{key}"));
        if !store::is_plain(&root) {
            return Err(Error::bad_input(format!("LLVM cannot be built in `{}`", self.store.root().display()))
                .detail("its CMake files do not quote the build folder's path")
                .hint("set `CROSSKILN_HOME` to a path of ASCII letters, digits, `.`, `_` and `-`"));
        }
        host::stop_children_on_interrupt();
        self.fetch()?;
        let lock = self.store.lock_work(&root, &self.title())?;
        for view in &self.views {
            mirror::update(self.store, view, &source_folder(&root, &view.source.name), self.settings.offline)?;
        }
        let folder = BuildFolder { tools: self, root, _lock: lock };
        cmake::configure(&folder)?;
        Ok(folder)
    }
}

fn source_folder(root: &Path, name: &str) -> PathBuf {
    root.join("src").join(name)
}

impl BuildFolder<'_> {
    fn build_dir(&self) -> PathBuf {
        self.root.join("build")
    }

    /// Installs components, which are built already, as the folder `to`.
    fn install(&self, components: &[&str], to: &Path) -> Result<()> {
        let staging = self.tools.store.scratch()?;
        let ending = if cmake::has_debug_information(self.tools.build) { "" } else { "-stripped" };
        for component in components {
            let target = format!("install-{component}{ending}");
            self.run("the tools' installation", self.ninja(&[&target]).env("DESTDIR", staging.path()))?;
        }
        let installed = staging.path().join(cmake::PREFIX.trim_start_matches('/'));
        fs_err::create_dir_all(&installed)?;
        Ok(fs_err::rename(installed, to)?)
    }
}
