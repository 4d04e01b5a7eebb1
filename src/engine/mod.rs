//! Turns tasks into store entries: one job pool, batched compiles, progress and logs.
//!
//! An entry holds the task's installed files in `tree`. A configuration also holds `build`, the files that its
//! commands need, and `plan.json`, the commands.

mod batch;
mod cmake;
mod configure;
mod fixes;
mod frontend;
pub mod graph;
mod make;
pub mod meson;
mod mirror;
pub mod ninja;
mod pool;
mod precompiled;
mod settings;
mod steps;
mod workspace;

use std::collections::HashMap;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::compiler::{BUILD_TOOLS, Compiler};
use crate::error::{Error, Result};
use crate::recipe::{BuildSystem, CONFIGURED, Plan, Task, Work};
use crate::source::{Part, Tree, View};
use crate::store::{Key, Store, tree};
use crate::{host, parallel, report};
use pool::Pool;
pub use pool::Priority;
pub use settings::{Settings, find_launcher};
pub use workspace::Workspace;

pub const TREE: &str = "tree";
const BUILD: &str = "build";
const PLAN: &str = "plan.json";

pub struct Engine<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    settings: Settings,
    pool: Pool,
    /// Equal work is done once, also when it fails.
    outcomes: Mutex<HashMap<Key, Arc<OnceLock<Result<PathBuf>>>>>,
    fetches: Mutex<HashMap<Part, Arc<OnceLock<Result<()>>>>>,
    /// The failure that stops all other work.
    first_failure: OnceLock<Error>,
    has_tools: AtomicBool,
}

/// The task's files, if the store has them.
pub fn find(store: &Store, task: &Task) -> Option<PathBuf> {
    store.find(task.bucket(), &task.key).map(|entry| entry.join(TREE))
}

/// Where the task's files are, or will be.
pub fn place(store: &Store, task: &Task) -> PathBuf {
    store.path(task.bucket(), &task.key).join(TREE)
}

fn shared_cell<K: Eq + std::hash::Hash, V>(cells: &Mutex<HashMap<K, Arc<OnceLock<V>>>>, key: K) -> Arc<OnceLock<V>> {
    cells.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone()
}

impl<'a> Engine<'a> {
    pub fn new(store: &'a Store, compiler: &'a Compiler, settings: Settings) -> Self {
        host::stop_children_on_interrupt();
        Self {
            store,
            compiler,
            pool: Pool::new(settings.jobs),
            settings,
            outcomes: Mutex::default(),
            fetches: Mutex::default(),
            first_failure: OnceLock::new(),
            has_tools: AtomicBool::new(false),
        }
    }

    /// The task's files, built if need be.
    pub fn build(&self, task: &Task) -> Result<PathBuf> {
        self.prepare(task)?;
        let entry = self.entry(task)?;
        if self.settings.pushes {
            self.push_all(task);
        }
        Ok(entry.join(TREE))
    }

    /// Also what was built before pushing was asked for.
    fn push_all(&self, task: &Task) {
        if let Some(entry) = self.store.find(task.bucket(), &task.key).filter(|_| task.is_work()) {
            self.settings.push(self.store, &task.record, &entry);
        }
        task.dependencies.iter().for_each(|(_, dependency)| self.push_all(dependency));
    }

    fn find_or_pull(&self, task: &Task) -> Option<PathBuf> {
        let pull = || task.is_work().then(|| self.settings.pull(self.store, &task.record))?;
        self.store.find(task.bucket(), &task.key).or_else(pull)
    }

    /// Whether building the task reads this part of a source.
    pub fn reads(&self, task: &Task, part: Part) -> bool {
        find(self.store, task).is_none()
            && (task.source.iter().any(|source| source.view.source.unpacked == part)
                || task.dependencies.iter().any(|(_, dependency)| self.reads(dependency, part)))
    }

    /// Pulls what the shared store has. For the rest, it finds a missing tool before any source is downloaded.
    pub fn prepare(&self, task: &Task) -> Result<()> {
        if self.find_or_pull(task).is_some() {
            return Ok(());
        }
        let tools: &[host::Tool] = match &task.work {
            Work::Configure(configure) => match configure.system {
                BuildSystem::CMake => &[host::CMAKE, host::NINJA, host::PYTHON],
                BuildSystem::Meson => &[host::MESON, host::NINJA],
                BuildSystem::Make(_) => &[host::MAKE],
            },
            _ => &[],
        };
        tools.iter().try_for_each(|tool| tool.find().map(drop))?;
        if task.is_work() && !self.has_tools.load(Ordering::Relaxed) {
            BUILD_TOOLS.iter().try_for_each(|tool| self.compiler.tool(tool).map(drop))?;
            find_launcher(&self.settings.launcher)?;
            self.has_tools.store(true, Ordering::Relaxed);
        }
        task.dependencies.iter().try_for_each(|(_, dependency)| self.prepare(dependency))
    }

    fn entry(&self, task: &Task) -> Result<PathBuf> {
        if let Some(entry) = self.find_or_pull(task) {
            return Ok(entry);
        }
        let make = || {
            let entries = self.dependencies(task)?;
            let entry = self.store.obtain(task.bucket(), &task.record, |entry| self.perform(task, &entries, entry))?;
            if task.is_work() {
                self.settings.push(self.store, &task.record, &entry);
            }
            Ok(entry)
        };
        let outcome = shared_cell(&self.outcomes, task.key.clone()).get_or_init(make).clone();
        match outcome {
            Err(error) if !self.settings.keeps_going => Err(self.first_failure.get_or_init(|| error).clone()),
            outcome => outcome,
        }
    }

    fn dependencies(&self, task: &Task) -> Result<Vec<(&'static str, PathBuf)>> {
        parallel::map(task.dependencies.len(), &task.dependencies, |(name, task)| Ok((*name, self.entry(task)?)))
    }

    /// A workspace with the task's source and dependencies, for work whose result is no store entry.
    pub fn workspace<'w>(&'w self, task: &'w Task) -> Result<Workspace<'w>> {
        self.prepare(task)?;
        Workspace::new(self, task, &self.dependencies(task)?)
    }

    fn configured(&self, compiled: &Task) -> Result<PathBuf> {
        self.entry(&compiled.dependencies.iter().find(|(name, _)| *name == CONFIGURED).expect("`compiled` adds it").1)
    }

    /// The commands that upstream's build system gave for a task that compiles.
    pub fn plan(&self, compiled: &Task) -> Result<Plan> {
        Ok(serde_json::from_slice(&fs_err::read(self.configured(compiled)?.join(PLAN))?)?)
    }

    /// Runs `job` in a slot of the pool.
    pub fn in_slot<T>(&self, job: impl FnOnce() -> T) -> T {
        self.pool.run(Priority::Compile, job)
    }

    /// A view's files, fetched if need be.
    pub fn source(&self, view: &View) -> Result<Tree> {
        let open = || view.open(self.store, self.settings.offline);
        if view.needs_fetching(self.store) {
            shared_cell(&self.fetches, view.source.unpacked).get_or_init(|| open().map(drop)).clone()?;
        }
        open()
    }

    fn stop_if_failed(&self) -> Result<()> {
        self.first_failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    fn perform(&self, task: &Task, dependencies: &[(&str, PathBuf)], entry: &Path) -> Result<()> {
        self.stop_if_failed()?;
        let installed = entry.join(TREE);
        if let Work::Link(folder) = &task.work {
            return Ok(host::symlink(folder, installed)?);
        }
        fs_err::create_dir(&installed)?;
        let workspace = || Workspace::new(self, task, dependencies);
        match &task.work {
            Work::Merge { files } => {
                for (_, layer) in dependencies {
                    tree::link_all(&layer.join(TREE), &installed)?;
                }
                files.iter().try_for_each(|(name, text)| tree::write(&installed.join(name), text))?;
            }
            Work::Link(_) => {}
            Work::Configure(configure) => {
                let workspace = workspace()?;
                let plan = configure::run(&workspace, configure, &installed, &entry.join(BUILD))?;
                fs_err::write(entry.join(PLAN), serde_json::to_vec(&plan)?)?;
            }
            Work::Compile(share) => {
                let (configured, plan) = (self.configured(task)?, share.of(self.plan(task)?));
                let workspace = workspace()?;
                tree::link_all(&configured.join(BUILD), &workspace.build_dir())?;
                report::status(format!("compiling {} ({} steps)", task.record.title(), plan.steps.len()));
                steps::run(&workspace, &plan, &installed)?;
            }
            Work::Run { files, plan } => {
                let workspace = workspace()?;
                files.iter().try_for_each(|(name, text)| tree::write(&workspace.build_dir().join(name), text))?;
                steps::run(&workspace, plan, &installed)?;
            }
        }
        tree::seal(entry)
    }
}
