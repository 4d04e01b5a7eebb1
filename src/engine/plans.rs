//! A configuration's commands. Only this machine's own are run, so an entry from a shared store has just the headers.

use std::path::{Path, PathBuf};

use super::{Engine, Plan, Task};
use crate::base::{Error, Result};
use crate::store::{Bucket, Record};

pub(super) const PLAN: &str = "plan.json";
/// Where a plan leaves the archives to make: actions and installs that would give the same archives and start files.
pub(super) const LISTING: &str = "listing.json";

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
        let task = compiled
            .configuration()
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
        compiled.configuration().filter(|task| {
            self.store.find(Bucket::Components, &local_record(task).key()).is_none()
                && self.find_or_pull(task).is_some_and(|entry| !entry.join(PLAN).exists())
        })
    }
}

pub(super) fn write(plan: &Plan, listing: Option<&Plan>, entry: &Path) -> Result<()> {
    if let Some(listing) = listing {
        fs_err::write(entry.join(LISTING), serde_json::to_vec(listing)?)?;
    }
    Ok(fs_err::write(entry.join(PLAN), serde_json::to_vec(plan)?)?)
}

/// The plan, with an action for each archive.
pub(super) fn read_with_archives(configured: &Path) -> Result<Plan> {
    let mut plan = read(configured)?;
    if configured.join(LISTING).exists() {
        let listing: Plan = serde_json::from_slice(&fs_err::read(configured.join(LISTING))?)?;
        plan.actions.retain(|action| !action.is_opaque());
        plan.actions.extend(listing.actions);
        plan.installs = listing.installs;
    }
    Ok(plan)
}

pub(super) fn read(configured: &Path) -> Result<Plan> {
    Ok(serde_json::from_slice(&fs_err::read(configured.join(PLAN))?)?)
}
