//! Runs work: components' tasks into store entries, and graphs of the user's own files in lasting folders. Both are
//! made of actions, which share one job pool.
//!
//! An entry holds the task's installed files in `tree`. A configuration also holds `build`, the files that its
//! commands need, and `plan.json`, the commands. Only `tree`, and the note of the archives that it was made
//! from, are shared with other machines.

mod action;
mod archives;
mod batch;
mod carry_out;
mod fix;
mod fixes;
mod frontend;
mod graph;
mod index;
pub mod launcher;
mod members;
mod mirror;
mod objects;
mod outline;
mod plans;
mod pool;
mod precompiled;
pub mod probe_watch;
mod reuse;
mod run;
mod settings;
mod shared_objects;
mod shortcuts;
mod survey;
mod task;
mod trace;
pub mod upstream;
mod workspace;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::base::{Error, Result, host, parallel, process, tree};
use crate::clang::{BUILD_TOOLS, Compiler};
use crate::source::{Part, Tree, View};
use crate::store::{Key, Record, Store};
pub use action::{Action, Compile, Operation, Rule, output_path};
pub use archives::{Archives, archives_of};
pub use fix::{Edit, Fix};
pub use graph::{Graph, Made};
pub use index::Index;
pub use members::Members;
pub use outline::EMPTY_ARCHIVE;
use pool::Pool;
pub use pool::Priority;
pub use settings::Settings;
pub use task::{
    BuildSystem, CLANG, CONFIGURED, CommonHeaders, Configure, Dependencies, Install, LLVM, Make, Plan, RECIPE, Share,
    Source, TARGET_FLAGS, Task, WORK, Work,
};
use upstream::{configure, make};
pub use workspace::Workspace;

pub const TREE: &str = "tree";
const BUILD: &str = "build";

/// An outcome for each key, which the first thread to ask works out while the others wait.
type Cells<K, V> = Mutex<HashMap<K, Arc<OnceLock<Result<V>>>>>;

pub struct Engine<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    settings: Settings,
    pool: Pool,
    /// Equal work is done once, also when it fails.
    outcomes: Cells<Key, PathBuf>,
    fetches: Cells<Part, ()>,
    /// By the launcher's words and then the compiler's.
    launchers: Cells<Vec<String>, launcher::Checked>,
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

fn configured_among<'d>(dependencies: &'d [(&str, PathBuf)]) -> Result<&'d Path> {
    let found = dependencies.iter().find(|(name, _)| *name == CONFIGURED);
    found.map(|(_, entry)| entry.as_path()).ok_or_else(|| Error::failed("a task has no configuration to compile"))
}

fn shared_cell<K: Eq + std::hash::Hash, V>(cells: &Cells<K, V>, key: K) -> Arc<OnceLock<Result<V>>> {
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
            launchers: Mutex::default(),
            first_failure: OnceLock::new(),
            has_tools: AtomicBool::new(false),
        }
    }

    /// The task's files, built if need be.
    pub fn build(&self, task: &Task) -> Result<PathBuf> {
        self.prepare(task)?;
        let entry = self.entry(task)?;
        if self.settings.pushes {
            self.push_all(task, true)?;
        }
        if !self.settings.checks_pushes_last {
            self.settings.check_pushes(self.store)?;
        }
        Ok(entry.join(TREE))
    }

    /// Pushes the task and its dependencies, even if they were built before pushing was asked for. `is_needed` says
    /// that another machine would have to build the task if the shared store lacked it.
    fn push_all(&self, task: &Task, is_needed: bool) -> Result<()> {
        if task.is_work() {
            // A sysroot can outlive its components.
            let made = is_needed.then(|| self.prepare(task).and_then(|()| self.entry(task))).transpose()?;
            if let Some(entry) = made.or_else(|| self.store.find(task.bucket(), &task.key)) {
                self.settings.push_data(self.store, &task.record, &entry);
            }
        }
        task.dependencies.iter().try_for_each(|(_, dependency)| self.push_all(dependency, is_needed && !task.is_work()))
    }

    /// The task's entry, if this store or the shared one has it.
    pub fn find_or_pull(&self, task: &Task) -> Option<PathBuf> {
        let pull = || task.is_shared().then(|| self.settings.pull_data(self.store, &task.record))?;
        self.store.find(task.bucket(), &task.key).or_else(pull)
    }

    /// Whether the shared store has the task's entry. Nothing is pulled.
    pub fn is_offered(&self, task: &Task) -> bool {
        task.is_shared() && self.settings.offers_data(self.store, &task.record)
    }

    /// Whether building the task reads this part of a source.
    pub fn reads(&self, task: &Task, part: Part) -> bool {
        find(self.store, task).is_none()
            && (task.source.iter().any(|source| source.view.source.unpacked == part)
                || task.dependencies.iter().any(|(_, dependency)| self.reads(dependency, part)))
    }

    /// Pulls what the shared store has. For the rest, reports a missing tool before any source is downloaded.
    pub fn prepare(&self, task: &Task) -> Result<()> {
        if self.find_or_pull(task).is_some() {
            return Ok(());
        }
        task.is_work().then(|| host::check_shell(&format!("building {}", task.record.title()))).transpose()?;
        let tools: &[host::Tool] = match &self.to_configure_again(task).unwrap_or(task).work {
            Work::Configure(configure) => match configure.system {
                BuildSystem::CMake => &[host::CMAKE, host::NINJA, host::PYTHON],
                BuildSystem::Meson => &[host::MESON, host::NINJA],
                BuildSystem::Make(_) => &[host::MAKE],
            },
            Work::Make { .. } => &[host::MAKE],
            _ => &[],
        };
        tools.iter().try_for_each(|tool| tool.find().map(drop))?;
        if task.is_work() && !self.has_tools.load(Ordering::Relaxed) {
            BUILD_TOOLS.iter().try_for_each(|tool| self.compiler.tool(tool).map(drop))?;
            launcher::find(&self.settings.launcher)?;
            self.has_tools.store(true, Ordering::Relaxed);
        }
        task.dependencies.iter().try_for_each(|(_, dependency)| self.prepare(dependency))
    }

    fn entry(&self, task: &Task) -> Result<PathBuf> {
        if let Some(entry) = self.find_or_pull(task) {
            return Ok(entry);
        }
        let entry = self.make_entry(task, &task.record)?;
        if task.is_work() {
            self.settings.push_data(self.store, &task.record, &entry);
        }
        Ok(entry)
    }

    /// Does the task's work on this machine, and stores the result under `record`.
    fn make_entry(&self, task: &Task, record: &Record) -> Result<PathBuf> {
        let make = || {
            let (mut entries, mut unread) = (self.dependencies(task)?, None);
            for (_, entry) in entries.iter_mut().filter(|(name, _)| *name == CONFIGURED) {
                *entry = self.configured(task)?;
            }
            let fill = |entry: &Path| self.fill(task, &entries, entry).map(|found| unread = found);
            let entry = self.store.obtain(task.bucket(), record, fill)?;
            unread.map_or(Ok(()), |unread| self.offer_for_reuse(task, &entries, (record.key(), &entry), &unread))?;
            Ok(entry)
        };
        let outcome = shared_cell(&self.outcomes, record.key()).get_or_init(make).clone();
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

    /// Runs a command in a slot of the pool. A failure may be a kill, so nothing may be concluded from it.
    fn start(&self, priority: Priority, command: &mut Command) -> Result<Output> {
        self.pool.run(priority, || {
            let _token = self.store.token()?;
            self.stop_if_failed()?;
            let Output { status, stdout, stderr } = process::however_it_ends(command)?;
            let [stdout, stderr] = [stdout, stderr].map(|said| process::without_launcher_secrets(command, said));
            Ok(Output { status, stdout, stderr })
        })
    }

    /// If commands had to run, returns the files of the source whose contents made no difference.
    fn fill(&self, task: &Task, dependencies: &[(&str, PathBuf)], entry: &Path) -> Result<Option<BTreeSet<String>>> {
        self.stop_if_failed()?;
        let installed = entry.join(TREE);
        if let Work::Link(folder) = &task.work {
            return Ok(host::symlink(folder, installed).map(|()| None)?);
        }
        fs_err::create_dir(&installed)?;
        if task.is_work()
            && let Some(equal) = self.equal_entry(task, dependencies)?
        {
            tree::link_all(&equal, entry)?;
            return self.record_archives(task, entry, Some(&equal)).map(|()| None);
        }
        let (workspace, mut unread) = (|| Workspace::new(self, task, dependencies), BTreeSet::new());
        match &task.work {
            Work::Link(_) => {}
            Work::Unpack(glibc) => glibc.unpack(self.store, self.settings.offline, &installed)?,
            Work::Merge { files } => {
                dependencies.iter().try_for_each(|(_, layer)| tree::link_all(&layer.join(TREE), &installed))?;
                files.iter().try_for_each(|(name, text)| tree::write(&installed.join(name), text))?;
            }
            Work::Trap(folders) => {
                for folder in folders.iter().map(|folder| installed.join(folder)) {
                    tree::create_parent(&folder)?;
                    host::symlink(tree::name(&folder), &folder)?;
                }
            }
            Work::Configure(configure) => unread = configure::run(&workspace()?, configure, entry)?,
            Work::Compile(share) => {
                let configured = configured_among(dependencies)?;
                let plan = share.of(plans::read(configured)?);
                Workspace::configured(self, task, dependencies, configured)?.carry_out(&plan, &installed)?;
            }
            Work::Make { goals, installs } => {
                let workspace = Workspace::configured(self, task, dependencies, configured_among(dependencies)?)?;
                workspace.carry_out(&make::plan(&workspace, goals, installs)?, &installed)?;
            }
            Work::Outline(share) => {
                let (configured, index) = (configured_among(dependencies)?, task.source.as_ref().and_then(|s| s.index));
                let rest = outline::start(share.of(plans::read_with_archives(configured)?), index, &installed)?;
                if !rest.installs.is_empty() {
                    Workspace::configured(self, task, dependencies, configured)?.carry_out(&rest, &installed)?;
                }
            }
            Work::Run { files, plan } => {
                let workspace = workspace()?;
                files.iter().try_for_each(|(name, text)| tree::write(&workspace.build_dir().join(name), text))?;
                workspace.carry_out(plan, &installed)?;
            }
        }
        task.named.check_unchanged()?;
        self.record_archives(task, entry, None)?;
        tree::seal(entry)?;
        Ok(task.is_work().then_some(unread))
    }
}
