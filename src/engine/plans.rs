//! Runs a configuration's commands only if this machine wrote them. A shared store gives just its headers, and an entry
//! that an earlier release pulled may hold anyone's commands.

use std::path::{Path, PathBuf};

use super::Engine;
use crate::error::{Error, Result};
use crate::recipe::{CONFIGURED, Plan, Task};
use crate::remote::digest_of_files;
use crate::store::{self, Bucket, Inputs, Record};

const PLAN: &str = "plan.json";

/// The store remembers this beside the entry and not in it, where a shared store could have put it.
fn configured_here(task: &Task, entry: &Path) -> Result<Inputs> {
    let plan = store::file_digest(&entry.join(PLAN))?;
    Ok(Inputs::default().with("configured here", &task.key).with("plan", plan).with("files", digest_of_files(entry)?))
}

/// For a configuration that is made a second time. No release pulls an entry of this key.
fn local_record(task: &Task) -> Record {
    Record { inputs: task.record.inputs.clone().with("commands", "this machine's"), ..task.record.clone() }
}

impl Engine<'_> {
    /// The commands that upstream's build system gave for a task that compiles.
    pub fn plan(&self, compiled: &Task) -> Result<Plan> {
        read(&self.configured(compiled)?)
    }

    pub(super) fn write_plan(&self, task: &Task, plan: &Plan, entry: &Path) -> Result<()> {
        fs_err::write(entry.join(PLAN), serde_json::to_vec(plan)?)?;
        self.store.memo(&configured_here(task, entry)?, || Ok(()))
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
        if self.is_own(task, &entry) { Ok(entry) } else { self.make_entry(task, &record) }
    }

    /// The configuration of a task that compiles, if its headers are here and it must still run for its commands.
    pub(super) fn to_configure_again<'t>(&self, compiled: &'t Task) -> Option<&'t Task> {
        configuration_of(compiled).filter(|task| {
            self.store.find(Bucket::Components, &local_record(task).key()).is_none()
                && self.find_or_pull(task).is_some_and(|entry| !self.is_own(task, &entry))
        })
    }

    fn is_own(&self, task: &Task, entry: &Path) -> bool {
        let unknown = || Err::<(), _>(Error::failed("it was not configured here"));
        configured_here(task, entry).and_then(|question| self.store.memo(&question, unknown)).is_ok()
    }
}

pub(super) fn read(configured: &Path) -> Result<Plan> {
    Ok(serde_json::from_slice(&fs_err::read(configured.join(PLAN))?)?)
}

fn configuration_of(compiled: &Task) -> Option<&Task> {
    compiled.dependencies.iter().find(|(name, _)| *name == CONFIGURED).map(|(_, task)| &**task)
}
