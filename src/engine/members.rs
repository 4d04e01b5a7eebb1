//! Compiles single members of a library's archives.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::objects::KeptObjects;
use super::{Action, CONFIGURED, Engine, Plan, TREE, Task, Work, Workspace, outline, plans};
use crate::base::{Error, Result, host, report, tree};

/// What clang says of a header that it looked for in a trap.
const TRAPPED: &str = "cannot open file";

pub struct Members<'a> {
    engine: &'a Engine<'a>,
    task: &'a Task,
    configured: PathBuf,
    plan: Plan,
    kept: KeptObjects<'a>,
    workspace: OnceLock<Result<Workspace<'a>>>,
    /// The dependencies that the workspace has only the traps of.
    trapped: Mutex<Vec<(&'static str, &'a Task)>>,
}

/// An archive's file name, and the compile of each of its members in their order.
pub type Archive<'a> = (String, Vec<&'a Action>);

impl<'a> Members<'a> {
    /// `task` would compile the whole library.
    pub fn of(engine: &'a Engine<'a>, task: &'a Task) -> Result<Self> {
        let configured = engine.configured(task)?;
        let mut plan = plans::read_with_archives(&configured)?;
        if let Work::Compile(share) = task.work {
            plan = share.of(plan);
        }
        let kept = KeptObjects::of(engine, task, &configured)?;
        Ok(Self { engine, task, configured, plan, kept, workspace: OnceLock::new(), trapped: Mutex::default() })
    }

    /// The archives that the library's outline has left empty. `None` if a member is not the result of one compile.
    pub fn archives(&self) -> Option<Vec<Archive<'_>>> {
        let index = self.task.index()?;
        let by_output = HashMap::<&str, &Action>::from_iter(self.plan.actions.iter().map(|one| (&*one.output, one)));
        let compile = |member| by_output.get(member).copied().filter(|action| action.as_compile().is_some());
        let named = self.plan.installs.iter().map(|install| (tree::name(install.to.as_ref()), install));
        let archives = named.filter(|(name, _)| index.archives.contains(&name.as_str())).map(|(name, install)| {
            let members = outline::members_of(by_output.get(install.from.as_str())?)?;
            Some((name, members.into_iter().map(compile).collect::<Option<_>>()?))
        });
        archives.collect()
    }

    /// The objects of these compiles, by their outputs.
    pub fn objects(&self, actions: &[&Action]) -> Result<HashMap<String, Vec<u8>>> {
        let mut actions = actions.to_vec();
        actions.sort_by_key(|action| &action.output);
        actions.dedup_by_key(|action| &action.output);
        self.kept.obtain(&actions, |missing| self.compile(missing))
    }

    fn compile(&self, actions: &[&Action]) -> Result<PathBuf> {
        let workspace = self.workspace()?;
        let outcome = workspace.run_all(actions);
        let is_trapped = outcome.as_ref().is_err_and(|error| error.to_string().contains(TRAPPED));
        let mut trapped = self.trapped.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_trapped || trapped.is_empty() {
            return outcome.map(|()| workspace.build_dir());
        }
        for (name, dependency) in trapped.drain(..) {
            let (files, place) = (self.engine.build(dependency)?, workspace.root().join(name));
            fs_err::remove_file(&place)?;
            host::symlink(files, place)?;
        }
        let is_left = |action: &&Action| !workspace.build_dir().join(&action.output).exists();
        workspace.run_all(&Vec::from_iter(actions.iter().copied().filter(is_left))).map(|()| workspace.build_dir())
    }

    pub fn workspace(&self) -> Result<&Workspace<'a>> {
        self.workspace.get_or_init(|| self.new_workspace()).as_ref().map_err(Error::clone)
    }

    fn new_workspace(&self) -> Result<Workspace<'a>> {
        let Self { engine, task, .. } = *self;
        report::status(format!("compiling what the link needs of {}", task.record.title()));
        let entry_of = |files: PathBuf| files.parent().map(Path::to_owned).unwrap_or_default();
        let mut dependencies = Vec::new();
        for (name, dependency) in &task.dependencies {
            let files = match &dependency.trap {
                _ if *name == CONFIGURED => self.configured.join(TREE),
                Some(trap) if super::find(engine.store, dependency).is_none() => {
                    self.trapped.lock().unwrap_or_else(PoisonError::into_inner).push((name, dependency));
                    engine.build(trap)?
                }
                // Such a library is for linking a shared one.
                None if task.is_only_for_compiling(name) => continue,
                _ => engine.build(dependency)?,
            };
            dependencies.push((*name, entry_of(files)));
        }
        Workspace::configured(engine, task, &dependencies, &self.configured)
    }
}
