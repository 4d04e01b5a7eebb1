//! How work is run. No setting changes what the work makes.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::TREE;
use super::archives::ARCHIVES;
use crate::base::{Error, Result, host, report};
use crate::store::remote::{Cargo, Parcel, Remote, Visit};
use crate::store::{Record, Store, guest};

/// What a task's entry shares. A configuration's commands and their files stay on the machine that made them.
const DATA: Cargo = Cargo::Data(&[TREE, ARCHIVES]);
const TRUSTED_TOOLS: &str = "CROSSKILN_REMOTE_TOOLS";

#[derive(Clone)]
pub struct Settings {
    pub jobs: usize,
    pub batches: bool,
    /// Whether `cc` builds only the members and headers that its command needs.
    pub is_lazy: bool,
    pub offline: bool,
    /// Whether other tasks go on after one has failed.
    pub keeps_going: bool,
    /// The command that each compile goes through, if any.
    pub launcher: Vec<String>,
    pub remote: Option<Arc<Remote>>,
    pub pushes: bool,
    /// Whether the caller first writes its results and then calls `check_pushes`. Otherwise a build fails with its push.
    pub checks_pushes_last: bool,
    /// The digest of the tools that may come from the shared store.
    pub trusted_tools: Option<String>,
}

fn variable(name: &str) -> Result<Option<String>> {
    let not_text = |_| Error::bad_input(format!("`{name}` is not UTF-8 text")).hint("set it again");
    let value = std::env::var_os(name).unwrap_or_default().into_string().map_err(not_text)?;
    Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty()))
}

fn trusted_tools() -> Result<Option<String>> {
    match variable(TRUSTED_TOOLS)? {
        Some(digest) if digest.len() != 32 || !digest.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            Err(Error::bad_input(format!("`{TRUSTED_TOOLS}` is not 32 hexadecimal digits"))
                .hint("`crosskiln package --kind tools --push` prints the digest"))
        }
        digest => Ok(digest.map(|digest| digest.to_ascii_lowercase())),
    }
}

fn switch(name: &str, default: bool) -> Result<bool> {
    match variable(name)?.map(|value| value.to_lowercase()).as_deref() {
        None => Ok(default),
        Some("1" | "on" | "true" | "yes") => Ok(true),
        Some("0" | "off" | "false" | "no") => Ok(false),
        Some(other) => Err(Error::bad_input(format!("`{name}` is `{other}`")).hint("set it to `on` or `off`")),
    }
}

impl Settings {
    pub fn from_env() -> Result<Self> {
        let jobs = match variable("CROSSKILN_JOBS")? {
            Some(jobs) => jobs.parse::<NonZero<usize>>().map_err(|_| {
                Error::bad_input(format!("`CROSSKILN_JOBS` is `{jobs}`")).hint("set it to a whole number above 0")
            })?,
            None => guest::usual_jobs(),
        };
        let remote = variable("CROSSKILN_REMOTE")?.map(|text| Remote::at(&text).map(Arc::new)).transpose()?;
        let pushes = switch("CROSSKILN_PUSH", false)?;
        if pushes && remote.is_none() {
            return Err(Error::bad_input("there is no shared store to push to")
                .hint("set `CROSSKILN_REMOTE`, or unset `CROSSKILN_PUSH`"));
        }
        Ok(Self {
            jobs: jobs.get(),
            batches: switch("CROSSKILN_BATCH", true)?,
            is_lazy: switch("CROSSKILN_LAZY", true)? && !host::IS_WINDOWS,
            offline: switch("CROSSKILN_OFFLINE", false)?,
            keeps_going: false,
            launcher: shlex::split(&variable("CROSSKILN_LAUNCHER")?.unwrap_or_default())
                .ok_or_else(|| Error::bad_input("a quote in `CROSSKILN_LAUNCHER` is not closed"))?,
            remote,
            pushes,
            checks_pushes_last: false,
            trusted_tools: trusted_tools()?,
        })
    }

    /// The shared store, if there is one that may be used.
    pub(super) fn visit<'a>(&'a self, store: &'a Store) -> Option<Visit<'a>> {
        let remote = self.remote.as_deref().filter(|remote| !self.offline || !remote.needs_network())?;
        Some(Visit { remote, store, pushes: self.pushes })
    }

    pub(super) fn pull_data(&self, store: &Store, record: &Record) -> Option<PathBuf> {
        self.visit(store)?.pull(&Parcel { record, cargo: DATA })
    }

    pub(super) fn offers_data(&self, store: &Store, record: &Record) -> bool {
        self.visit(store).is_some_and(|visit| visit.offers(&Parcel { record, cargo: DATA }))
    }

    pub(super) fn push_data(&self, store: &Store, record: &Record, entry: &Path) {
        if let Some(visit) = self.visit(store).filter(|visit| visit.pushes) {
            visit.push(&Parcel { record, cargo: DATA }, entry);
        }
    }

    /// Pulls tools. This machine will run them, so they must have the digest that the user has named.
    pub fn pull_tools(&self, store: &Store, record: &Record) -> Option<PathBuf> {
        let visit = self.visit(store)?;
        let Some(digest) = &self.trusted_tools else {
            let title = record.title();
            report::note(format!("{title} come from a shared store only by their digest in `{TRUSTED_TOOLS}`"));
            return None;
        };
        visit.pull(&Parcel { record, cargo: Cargo::Programs(digest) })
    }

    pub fn offers_tools(&self, store: &Store, record: &Record) -> bool {
        let offers = |(visit, digest): (Visit, &str)| visit.offers(&Parcel { record, cargo: Cargo::Programs(digest) });
        self.visit(store).zip(self.trusted_tools.as_deref()).is_some_and(offers)
    }

    /// Pushes tools, and prints the digest by which other machines can ask for them.
    pub fn push_tools(&self, store: &Store, record: &Record, entry: &Path) {
        if let Some(visit) = self.visit(store).filter(|visit| visit.pushes)
            && let Some(digest) = visit.push_programs(record, entry)
        {
            report::note(format!("other machines take {} with `{TRUSTED_TOOLS}={digest}`", record.title()));
        }
    }

    /// Fails if pushing was asked for, and the shared store lacks something that was built or used.
    pub fn check_pushes(&self, store: &Store) -> Result<()> {
        match self.visit(store) {
            _ if !self.pushes => Ok(()),
            Some(visit) => visit.check_pushes(),
            None => Err(Error::failed("cannot push to the shared store, since the network is off")
                .hint("leave out `--offline`, or do not ask for a push")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::tree;
    use crate::store::{Bucket, Inputs};

    #[test]
    fn tools_come_from_a_shared_store_only_by_their_digest() {
        let folder = tempfile::tempdir().unwrap();
        let settings = |pushes, trusted_tools| Settings {
            remote: Some(Arc::new(Remote::at(folder.path().join("remote").to_str().unwrap()).unwrap())),
            pushes,
            trusted_tools,
            ..Settings::from_env().unwrap()
        };
        let (ours, theirs) = (Store::at(&folder.path().join("ours")), Store::at(&folder.path().join("theirs")));
        let record = Record { name: "tools".into(), purpose: String::new(), inputs: Inputs::default() };
        let make = |entry: &Path| Ok(tree::write(&entry.join("tree/bin/clang"), "a compiler")?);
        let entry = ours.obtain(Bucket::Components, &record, make).unwrap();
        let pusher = settings(true, None);
        pusher.push_tools(&ours, &record, &entry);
        pusher.check_pushes(&ours).unwrap();

        for digest in [None, Some("0".repeat(32))] {
            assert_eq!(settings(false, digest).pull_tools(&theirs, &record), None);
        }
        let pulled =
            settings(false, crate::store::remote::digest_of_files(&entry).ok()).pull_tools(&theirs, &record).unwrap();
        assert_eq!(fs_err::read(pulled.join("tree/bin/clang")).unwrap(), b"a compiler");
    }
}
