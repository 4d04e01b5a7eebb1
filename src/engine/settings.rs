//! How work is run. None of this changes what it makes.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::remote::Remote;
use crate::store::{Record, Store};

#[derive(Clone)]
pub struct Settings {
    pub jobs: usize,
    pub batches: bool,
    pub offline: bool,
    /// Whether other tasks go on after one has failed.
    pub keeps_going: bool,
    /// The command that each compile goes through, if any.
    pub launcher: Vec<String>,
    pub remote: Option<Arc<Remote>>,
    pub pushes: bool,
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn switch(name: &str, default: bool) -> Result<bool> {
    match variable(name).map(|value| value.to_lowercase()).as_deref() {
        None => Ok(default),
        Some("1" | "on" | "true" | "yes") => Ok(true),
        Some("0" | "off" | "false" | "no") => Ok(false),
        Some(other) => Err(Error::bad_input(format!("`{name}` is `{other}`")).hint("set it to `on` or `off`")),
    }
}

impl Settings {
    pub fn from_env() -> Result<Self> {
        let jobs = match variable("CROSSKILN_JOBS") {
            Some(jobs) => jobs.parse::<NonZero<usize>>().map_err(|_| {
                Error::bad_input(format!("`CROSSKILN_JOBS` is `{jobs}`")).hint("set it to a whole number above 0")
            })?,
            None => std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
        };
        Ok(Self {
            jobs: jobs.get(),
            batches: switch("CROSSKILN_BATCH", true)?,
            offline: switch("CROSSKILN_OFFLINE", false)?,
            keeps_going: false,
            launcher: shlex::split(&variable("CROSSKILN_LAUNCHER").unwrap_or_default())
                .ok_or_else(|| Error::bad_input("a quote in `CROSSKILN_LAUNCHER` is not closed"))?,
            remote: variable("CROSSKILN_REMOTE").map(|text| Remote::at(&text).map(Arc::new)).transpose()?,
            pushes: switch("CROSSKILN_PUSH", false)?,
        })
    }

    fn remote(&self) -> Option<&Remote> {
        self.remote.as_deref().filter(|remote| !self.offline || !remote.needs_network())
    }

    pub fn pull(&self, store: &Store, record: &Record) -> Option<PathBuf> {
        self.remote()?.pull(store, record, self.pushes)
    }

    pub fn push(&self, store: &Store, record: &Record, entry: &Path) {
        if let Some(remote) = self.remote().filter(|_| self.pushes) {
            remote.push(store, record, entry);
        }
    }
}

/// The launcher as a command that works in any folder.
pub fn find_launcher(words: &[String]) -> Result<Vec<String>> {
    let Some((name, args)) = words.split_first() else { return Ok(Vec::new()) };
    let program = which::which(name).map_err(|_| {
        Error::bad_input(format!("there is no launcher `{name}`")).hint("install it, or build without a launcher")
    })?;
    Ok([&[std::path::absolute(program)?.to_string_lossy().into_owned()], args].concat())
}
