//! The store that machines share. A read that goes wrong costs a warning, and the work is then done here. A push that
//! goes wrong is kept for `check_pushes`.

mod outage;
mod parcel;
mod place;
mod push;
mod s3;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Instant;

use super::{Bucket, Key, Record, Store};
use crate::base::net::retry::Patience;
use crate::base::net::transfer::Transfer;
use crate::base::{Error, Result, report};
use outage::Outage;
pub use parcel::{Cargo, Parcel, digest_of_files};
use place::Place;

const CHECK_SETTINGS: &str = "check `CROSSKILN_REMOTE` and its credentials";
const MOST_LABEL_BYTES: u64 = 1 << 16;

pub struct Remote {
    place: Place,
    outage: Outage,
    /// Why the shared store is not read for the rest of the run, and the lock that tells other commands of it.
    given_up: OnceLock<(Error, Option<std::fs::File>)>,
    warned: Once,
    /// Why nothing more is pushed.
    refusal: OnceLock<Error>,
    /// The first entry of this machine's that was not fit to be pushed.
    unfit_entry: OnceLock<Error>,
    /// Whether the shared store has a sound copy, for each parcel that has been asked about.
    has: Mutex<HashMap<String, bool>>,
}

/// A shared store, as one command uses it.
#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub remote: &'a Remote,
    pub store: &'a Store,
    /// A command that pushes cannot do without the shared store, and may be the one that makes its folder.
    pub pushes: bool,
}

enum Found {
    Sound,
    Nothing,
    Damaged(Error),
}

impl Remote {
    pub fn at(text: &str) -> Result<Self> {
        let (place, (given_up, refusal, unfit_entry, has)) = (Place::parse(text)?, Default::default());
        Ok(Self {
            outage: Outage::of(&place.describe()),
            place,
            given_up,
            warned: Once::new(),
            refusal,
            unfit_entry,
            has,
        })
    }

    pub fn needs_network(&self) -> bool {
        !matches!(self.place, Place::Folder(_))
    }

    fn has(&self) -> MutexGuard<'_, HashMap<String, bool>> {
        self.has.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn cannot(&self, action: &str, cause: &Error) -> Error {
        let fact = match cause.is_of_disk() {
            true => format!("this machine cannot keep the files that it needs to {action} the shared store"),
            false => format!("cannot {action} the shared store `{}`", self.place.describe()),
        };
        Error::failed(fact).hint(CHECK_SETTINGS).because(cause)
    }
}

/// A label is a small file that the next push may change. It names a parcel whose key a reader cannot work out.
fn label_name(label: &Key) -> String {
    format!("{}/{label}.json", parcel::FORMAT)
}

impl Visit<'_> {
    /// Runs `read` unless this command, or one beside it, has given up on the shared store.
    fn reading<T>(&self, title: &str, read: impl FnOnce(Transfer) -> Result<T>) -> Result<T> {
        let Remote { place, outage, given_up, .. } = self.remote;
        given_up.get().map_or(Ok(()), |(cause, _)| Err(cause.clone()))?;
        let transfer = Transfer { title, patience: if self.pushes { Patience::LONG } else { Patience::SHORT } };
        let started = Instant::now();
        let attempt = || {
            outage.heard(self.store, self.pushes).map_or(Ok(()), Err)?;
            (!self.pushes).then(|| place.check_exists(transfer)).transpose()?;
            read(transfer)
        };
        attempt().inspect_err(|cause| {
            let told =
                (!cause.is_of_disk()).then(|| outage.tell(self.store, cause, started.elapsed(), self.pushes)).flatten();
            let _ = given_up.set((cause.clone(), told));
        })
    }

    /// As `reading`, for work that can be done here instead. The first failure costs a warning.
    fn reading_if_possible<T>(&self, title: &str, read: impl FnOnce(Transfer) -> Result<T>) -> Option<T> {
        let warn = |cause: &Error| {
            let warning = self.remote.cannot("read", cause);
            let hint = format!("this run does without; {}", warning.next_step().unwrap_or_default());
            report::warning(&warning.hint(hint));
        };
        self.reading(title, read).inspect_err(|cause| self.remote.warned.call_once(|| warn(cause))).ok()
    }

    /// Whether a pull is likely to succeed. Only the start of the parcel is read.
    pub fn offers(&self, parcel: &Parcel) -> bool {
        let read =
            |transfer: Transfer| self.remote.place.start_of(transfer, &parcel.name(), parcel::START.len() as u64);
        self.reading_if_possible(&parcel.record.title(), read).flatten().is_some_and(|start| start == parcel::START)
    }

    /// The record that a label holds.
    pub fn labelled(&self, title: &str, label: &Key) -> Option<Record> {
        let read = |transfer: Transfer| self.remote.place.start_of(transfer, &label_name(label), MOST_LABEL_BYTES);
        serde_json::from_slice(&self.reading_if_possible(title, read)??).ok()
    }

    /// Brings a component into the store.
    pub fn pull(&self, parcel: &Parcel) -> Option<PathBuf> {
        let remote = self.remote;
        let is_hopeless = || remote.given_up.get().is_some() || remote.has().get(&parcel.name()) == Some(&false);
        if is_hopeless() {
            return None;
        }
        let fill = |entry: &Path| {
            let is_sound = !is_hopeless() && self.fill(parcel, entry);
            remote.has().insert(parcel.name(), is_sound);
            if is_sound { Ok(()) } else { Err(Error::failed("not in the shared store")) }
        };
        self.store.obtain(Bucket::Components, parcel.record, fill).ok()
    }

    fn fill(&self, parcel: &Parcel, entry: &Path) -> bool {
        let title = parcel.record.title();
        let found = self.reading_if_possible(&title, |transfer| self.download(transfer, parcel, Some(entry)));
        match &found {
            Some(Found::Sound) => report::status(format!("pulled {title}")),
            Some(Found::Damaged(cause)) => report::warning(
                &Error::failed(format!("the shared store's {title} is damaged"))
                    .detail(cause.summary())
                    .hint("it is built here instead; a build with `--push` replaces it"),
            ),
            Some(Found::Nothing) | None => {}
        }
        matches!(found, Some(Found::Sound))
    }

    /// Without an `entry` to fill, the parcel is only checked.
    fn download(&self, transfer: Transfer, parcel: &Parcel, entry: Option<&Path>) -> Result<Found> {
        let scratch = self.store.scratch()?;
        let (file, aside) = (scratch.path().join("download"), scratch.path().join("entry"));
        if !self.remote.place.download(transfer, &parcel.name(), &file)? {
            return Ok(Found::Nothing);
        }
        match parcel.unpack(&file, entry.unwrap_or(&aside)) {
            Ok(()) => Ok(Found::Sound),
            Err(cause) if cause.is_of_disk() => Err(cause),
            Err(cause) => Ok(Found::Damaged(cause)),
        }
    }
}
