//! Runs a component's plan in its workspace, starting from whatever objects earlier work has left.

use super::objects::KeptObjects;
use super::trace::{Setting, Traces};
use super::{Action, Plan, Work, Workspace, run};
use crate::base::{Progress, Result, report, tree};
use std::collections::HashMap;
use std::path::Path;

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
