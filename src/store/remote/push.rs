//! Uploads. Each is read back, since an answer's status cannot tell what a reader gets: a login page also has 200.

use std::path::Path;

use super::{Cargo, Found, MOST_LABEL_BYTES, Parcel, Remote, Visit, digest_of_files, label_name};
use crate::base::net::retry::Patience;
use crate::base::net::transfer::Transfer;
use crate::base::{Error, Result, report};
use crate::store::{Key, Record};

const ABSENT_FILE: &str = "v1/absent";

impl Remote {
    /// Whether this run has pushed any parcel, or found one in the shared store.
    pub fn holds_any(&self) -> bool {
        self.has().values().any(|has| *has)
    }
}

impl Visit<'_> {
    /// Uploads a component, unless the shared store has a sound copy.
    pub fn push(&self, parcel: &Parcel, entry: &Path) {
        let (known, title) = (self.remote.has().insert(parcel.name(), true), parcel.record.title());
        if known == Some(true) {
            return;
        }
        let is_served = |transfer: Transfer| Ok(matches!(self.download(transfer, parcel, None)?, Found::Sound));
        self.unless_refused(|| {
            if self.reading(&title, |transfer| Ok(known.is_none() && is_served(transfer)?))? {
                return Ok(());
            }
            let scratch = self.store.scratch()?;
            match parcel.pack(entry, scratch.path()) {
                Ok(file) => self.upload(&title, &parcel.name(), &file, is_served)?,
                Err(cause) if cause.is_of_disk() => return Err(cause),
                // The other entries can still go.
                Err(cause) => {
                    let unfit = Error::failed(format!("cannot push {title}")).detail(cause.summary());
                    self.remote.unfit_entry.get_or_init(|| unfit.hint("run `crosskiln cache verify`"));
                    return Ok(());
                }
            }
            report::status(format!("pushed {title}"));
            Ok(())
        });
    }

    /// Makes the label hold this record.
    pub fn label(&self, label: &Key, record: &Record) {
        self.unless_refused(|| {
            let (name, title, text) = (label_name(label), record.title(), serde_json::to_vec(record)?);
            let is_served = |transfer: Transfer| {
                Ok(self.remote.place.start_of(transfer, &name, MOST_LABEL_BYTES)?.as_ref() == Some(&text))
            };
            if self.reading(&title, is_served)? {
                return Ok(());
            }
            let scratch = self.store.scratch()?;
            fs_err::write(scratch.path().join("label"), &text)?;
            self.upload(&title, &name, &scratch.path().join("label"), is_served)
        });
    }

    fn unless_refused(&self, push: impl FnOnce() -> Result<()>) {
        if self.remote.refusal.get().is_none()
            && let Err(cause) = push()
        {
            self.remote.refusal.get_or_init(|| self.remote.cannot("push to", &cause));
        }
    }

    fn upload(&self, title: &str, name: &str, file: &Path, is_served: impl Fn(Transfer) -> Result<bool>) -> Result<()> {
        let transfer = Transfer { title, patience: Patience::INSISTENT };
        self.remote.place.upload(transfer, name, file)?;
        if is_served(transfer)? {
            return Ok(());
        }
        Err(Error::failed(format!("it accepted {title}, but does not give it back")))
    }

    /// Pushes an entry of programs. Returns their digest the first time that the shared store is known to have them.
    pub fn push_programs(&self, record: &Record, entry: &Path) -> Option<String> {
        if self.remote.has().insert(record.key().to_string(), true).is_some() {
            return None;
        }
        let digest = digest_of_files(entry).map_err(|unreadable| self.remote.unfit_entry.set(unreadable)).ok()?;
        self.push(&Parcel { record, cargo: Cargo::Programs(&digest) }, entry);
        self.check_pushes().ok().map(|()| digest)
    }

    /// Fails if the shared store lacks anything that `push` was given or, with nothing to push, if it does not answer.
    pub fn check_pushes(&self) -> Result<()> {
        let remote = self.remote;
        if remote.has().is_empty() {
            let ask = |transfer: Transfer| remote.place.start_of(transfer, ABSENT_FILE, 1).map(drop);
            self.unless_refused(|| self.reading("the shared store", ask));
        }
        remote.refusal.get().or(remote.unfit_entry.get()).cloned().map_or(Ok(()), Err)
    }
}
