//! The outline of a library: all its files, but with empty archives. A link fills those with what it needs.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::{Action, CONFIGURED, Index, Install, Operation, Plan, Share, Task, Work};
use crate::base::{Result, tree};
use crate::store::Record;

pub const EMPTY_ARCHIVE: &str = "!<arch>\n";

impl Task {
    /// The index, if the task compiles a library whose members can also be compiled one by one.
    pub fn index(&self) -> Option<&'static Index> {
        self.source.as_ref().filter(|_| matches!(self.work, Work::Compile(_)))?.index
    }

    /// The task with an outline in place of each library that `is_outlined` accepts.
    pub fn outlined(self: &Arc<Self>, is_outlined: &impl Fn(&Self) -> bool) -> Arc<Self> {
        let work = match &self.work {
            Work::Compile(share) if is_outlined(self) => return self.outline(*share),
            Work::Merge { files } => Work::Merge { files: files.clone() },
            Work::Run { files, plan } => Work::Run { files: files.clone(), plan: plan.clone() },
            _ => return self.clone(),
        };
        let dependencies =
            Vec::from_iter(self.dependencies.iter().map(|(name, task)| (*name, task.outlined(is_outlined))));
        let inputs = self.record.inputs.clone();
        let inputs = dependencies.iter().fold(inputs, |inputs, (name, task)| inputs.with_dependency(name, &task.key));
        let record = Record { inputs, ..self.record.clone() };
        let (lineage, named, source) = (self.lineage.clone(), self.named.clone(), self.source.clone());
        Arc::new(Self { key: record.key(), lineage, named, record, source, dependencies, work, trap: None })
    }

    fn outline(&self, share: Share) -> Arc<Self> {
        let early = self.dependencies.iter().filter(|(name, _)| !self.is_only_for_compiling(name)).cloned().collect();
        let (name, purpose) = (format!("outline of {}", self.record.name), self.record.purpose.clone());
        let task = Self::new(&name, purpose, Default::default(), self.source.clone(), early, Work::Outline(share));
        Arc::new(Self { named: self.named.clone(), ..task })
    }

    /// Whether the dependency of this name is one that configuring did not have.
    pub(super) fn is_only_for_compiling(&self, name: &str) -> bool {
        let has_it = |configuration: &Self| configuration.dependencies.iter().any(|(own, _)| *own == name);
        name != CONFIGURED && !self.configuration().is_some_and(has_it)
    }
}

/// The members, if the action makes an archive.
pub(super) fn members_of(action: &Action) -> Option<Vec<&str>> {
    match &action.operation {
        Operation::Archive(_) => Some(action.inputs.iter().map(String::as_str).collect()),
        // CMake writes `… && llvm-ar MODE ARCHIVE MEMBERS && …`.
        Operation::Opaque(text) => {
            let command = text.split(" && ").find_map(|command| command.split_once("/llvm-ar "))?.1;
            Some(command.split_whitespace().skip(2).map(|word| word.trim_matches('"')).collect())
        }
        _ => None,
    }
}

/// Writes the empty archives, and returns the part of the plan that makes the other files.
pub(super) fn start(mut plan: Plan, index: Option<&Index>, installed: &Path) -> Result<Plan> {
    let is_empty = |install: &Install| {
        let has_no_members =
            |action: &Action| action.output == install.from && members_of(action).is_some_and(|all| all.is_empty());
        index.is_some_and(|index| index.archives.contains(&tree::name(install.to.as_ref()).as_str()))
            || plan.actions.iter().any(has_no_members)
    };
    let (empty, installs): (Vec<Install>, _) = plan.installs.iter().cloned().partition(is_empty);
    empty.iter().try_for_each(|install| tree::write(&installed.join(&install.to), EMPTY_ARCHIVE))?;

    let mut needed = HashSet::<String>::from_iter(installs.iter().map(|install| install.from.clone()));
    for action in plan.actions.iter().rev() {
        if needed.contains(&action.output) {
            needed.extend(action.mentions().into_iter().map(str::to_owned));
        }
    }
    plan.actions.retain(|action| needed.contains(&action.output));
    Ok(Plan { installs, ..plan })
}
