//! After an edit of a source, saves what can be saved of the work that was done before it.
//!
//! An edit gives new keys to a component and to all that depend on it. But tasks of one lineage differ only in their
//! sources, so a task's entry is a copy of an earlier one if all that it reads has the same contents.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::objects::KeptObjects;
use super::trace::{Setting, Traces};
use super::{Action, Engine, Plan, Task, Work, Workspace, archives, run};
use crate::base::{Progress, Result, report, tree};
use crate::store::{self, Bucket, Contents, Inputs, Key};

/// The digest of an entry's files, without the note of where they came from.
fn contents_digest(contents: Contents) -> String {
    contents.digest_except(&[archives::ARCHIVES])
}

fn unread_question(task: &Task) -> Inputs {
    Inputs::default().with("sources that configuring does not read", &task.lineage)
}

impl Engine<'_> {
    /// The lineage, and the contents of all that the task reads. `unread` are sources of which only the names count.
    fn essence(&self, task: &Task, dependencies: &[(&str, PathBuf)], unread: &BTreeSet<String>) -> Result<Inputs> {
        let mut essence = Inputs::default().with("made like", &task.lineage).with("unread", store::digest_of(unread));
        for (name, entry) in dependencies {
            essence = essence.with(format!("contents of {name}"), contents_digest(Contents::published(entry)?));
        }
        let Some(view) = task.source.as_ref().map(|source| &source.view) else { return Ok(essence) };
        let tree = (!unread.is_empty()).then(|| self.source(view)).transpose()?;
        let missing = Vec::from_iter(unread.iter().filter(|file| !tree.as_ref().is_some_and(|tree| tree.has(file))));
        Ok(essence.with("source", store::digest_of(&(view.digest_without(unread), missing))))
    }

    /// An entry that this machine made, and that is what the task would make.
    pub(super) fn equal_entry(&self, task: &Task, dependencies: &[(&str, PathBuf)]) -> Result<Option<PathBuf>> {
        let unread =
            self.store.recall(&unread_question(task)).filter(|_| task.has_editable_source()).unwrap_or_default();
        let earlier = self.store.recall::<(Key, String)>(&self.essence(task, dependencies, &unread)?);
        Ok(earlier.and_then(|(key, digest)| {
            let entry = self.store.find(Bucket::Components, &key)?;
            (contents_digest(Contents::published(&entry).ok()?) == digest).then_some(entry)
        }))
    }

    /// Lets `equal_entry` find the task's entry, which has just been published under `key`.
    pub(super) fn offer_for_reuse(
        &self,
        task: &Task,
        dependencies: &[(&str, PathBuf)],
        (key, entry): (Key, &Path),
        unread: &BTreeSet<String>,
    ) -> Result<()> {
        if task.has_editable_source() {
            self.store.remember(&unread_question(task), unread)?;
        }
        let made = (key, contents_digest(Contents::published(entry)?));
        self.store.remember(&self.essence(task, dependencies, unread)?, &made)
    }
}

impl Workspace<'_> {
    /// Runs a plan's actions, and installs their results.
    pub(super) fn carry_out(&self, plan: &Plan, installed: &Path) -> Result<()> {
        let (record, all) = (&self.task.record, plan.actions.len());
        let announce = |steps| {
            if matches!(self.task.work, Work::Compile(_) | Work::Make { .. }) {
                let share = if steps < all { format!("{steps} of {all}") } else { all.to_string() };
                report::status(format!("compiling {} ({share} steps)", record.title()));
            }
            Progress::start(&record.name, steps)
        };
        let is_edited = match self.task.work {
            Work::Compile(_) | Work::Make { .. } => self.task.has_editable_source(),
            Work::Run { .. } => self.task.dependencies.iter().any(|(_, task)| task.has_editable_source()),
            _ => false,
        };
        match self.task.index() {
            _ if is_edited => self.run_outdated(plan, announce),
            Some(index) => self.run_unkept(plan, index.has_inline_code, announce),
            None => run::all(self, &plan.actions, None, announce),
        }?;
        self.install(&plan.installs, installed)
    }

    pub(super) fn run_all(&self, actions: &[&Action]) -> Result<()> {
        let actions = Vec::from_iter(actions.iter().copied().cloned());
        run::all(self, &actions, None, |steps| Progress::start(&self.task.record.name, steps))
    }

    /// Starts from the objects that links and other variants have left. With `keeps`, it leaves its own for them: variants
    /// can differ in a part of libc++ alone, while those with the same C compiles share that whole library anyway.
    fn run_unkept(&self, plan: &Plan, keeps: bool, announce: impl FnOnce(usize) -> Progress) -> Result<()> {
        let kept = KeptObjects::of(self.engine, self.task, &self.engine.configured(self.task)?)?;
        let (compiles, others): (Vec<&Action>, _) = plan.actions.iter().partition(|one| one.as_compile().is_some());
        let mut objects = HashMap::new();
        let missing = kept.find(&compiles, &mut objects);
        drop(announce(missing.len() + others.len()));
        match keeps {
            true => objects.extend(kept.obtain(&missing, |ours| self.run_all(ours).map(|()| self.build_dir()))?),
            false => self.run_all(&missing)?,
        }
        objects.iter().try_for_each(|(output, object)| tree::write(&self.build_dir().join(output), object))?;
        self.run_all(&others)
    }

    /// Starts from the objects of the lineage's last build, and keeps the new ones for the next.
    fn run_outdated(&self, plan: &Plan, announce: impl FnOnce(usize) -> Progress) -> Result<()> {
        let (store, record) = (self.engine.store, &self.task.record);
        let (kept, build) = (store.work_folder(&self.task.lineage), self.build_dir());
        let _lock = store.lock_work(&kept, &record.title())?;
        let share = |from: &Path, to: &Path| {
            let outputs = plan.actions.iter().filter(|action| !action.is_opaque()).map(|action| &action.output);
            let mut present = outputs.filter(|output| from.join(output).is_file());
            present.try_for_each(|output| tree::link(&from.join(output), &to.join(output)))
        };
        share(&kept, &build)?;
        let setting = Setting {
            folder: build.clone(),
            kept_in: kept.clone(),
            tools: String::new(),
            movable: Some(self.root_text().to_owned()),
            aliases: Vec::new(),
            store: store.root().to_owned(),
        };
        let outcome = run::all(self, &plan.actions, Some(&Traces::open(setting, &plan.actions)), announce);
        outcome.and(Ok(share(&build, &kept)?))
    }
}
