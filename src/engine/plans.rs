//! A configuration's commands. Only this machine's own are run, so an entry from a shared store has just the headers.

use std::path::{Path, PathBuf};

use super::{CONFIGURED, Engine, Plan, Task};
use crate::base::{Error, Result};
use crate::store::{Bucket, Record};

const PLAN: &str = "plan.json";

/// The record of a configuration that runs again on this machine, since only its headers could be pulled.
fn local_record(task: &Task) -> Record {
    Record { inputs: task.record.inputs.clone().with("commands", "this machine's"), ..task.record.clone() }
}

impl Engine<'_> {
    /// The commands that upstream's build system gave for a task that compiles.
    pub fn plan(&self, compiled: &Task) -> Result<Plan> {
        read(&self.configured(compiled)?)
    }

    /// The entry with the commands of a task that compiles.
    pub(super) fn configured(&self, compiled: &Task) -> Result<PathBuf> {
        let task = configuration_of(compiled)
            .ok_or_else(|| Error::failed(format!("{} has no configuration", compiled.record.title())))?;
        let record = local_record(task);
        if let Some(entry) = self.store.find(Bucket::Components, &record.key()) {
            return Ok(entry);
        }
        let entry = self.entry(task)?;
        if entry.join(PLAN).exists() { Ok(entry) } else { self.make_entry(task, &record) }
    }

    /// The configuration of a task that compiles, if its headers are here and it must still run for its commands.
    pub(super) fn to_configure_again<'t>(&self, compiled: &'t Task) -> Option<&'t Task> {
        configuration_of(compiled).filter(|task| {
            self.store.find(Bucket::Components, &local_record(task).key()).is_none()
                && self.find_or_pull(task).is_some_and(|entry| !entry.join(PLAN).exists())
        })
    }
}

pub(super) fn write(plan: &Plan, entry: &Path) -> Result<()> {
    Ok(fs_err::write(entry.join(PLAN), serde_json::to_vec(plan)?)?)
}

pub(super) fn read(configured: &Path) -> Result<Plan> {
    Ok(serde_json::from_slice(&fs_err::read(configured.join(PLAN))?)?)
}

fn configuration_of(compiled: &Task) -> Option<&Task> {
    compiled.dependencies.iter().find(|(name, _)| *name == CONFIGURED).map(|(_, task)| &**task)
}
