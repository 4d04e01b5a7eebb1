//! The store that machines share. A read that goes wrong costs a warning, and the work is then done here. A push that
//! goes wrong is kept for `check_pushes`.

mod parcel;
mod place;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use super::{Bucket, Record, Store};
use crate::base::net::transfer::Pace;
use crate::base::{Error, Result, report};
pub use parcel::{Cargo, Parcel, digest_of_files};
use place::Place;

/// With a slower transfer, building here is faster.
const PACE: Pace = Pace { bytes: 500_000, period: Duration::from_secs(10) };
const ABSENT_FILE: &str = "v1/absent";
const CHECK_SETTINGS: &str = "check `CROSSKILN_REMOTE` and its credentials";

pub struct Remote {
    place: Arc<Place>,
    /// Why the shared store is not read for the rest of the run.
    given_up: OnceLock<Error>,
    /// Why nothing more is pushed.
    refusal: OnceLock<Error>,
    /// The first entry of this machine's that was not fit to be pushed.
    unfit_entry: OnceLock<Error>,
    /// Whether the shared store has a sound copy, for each parcel that has been asked about.
    has: Mutex<HashMap<String, bool>>,
}

enum Found {
    Sound,
    Nothing,
    Damaged(Error),
}

impl Remote {
    pub fn at(text: &str) -> Result<Self> {
        let (given_up, refusal, unfit_entry, has) = Default::default();
        Ok(Self { place: Arc::new(Place::parse(text)?), given_up, refusal, unfit_entry, has })
    }

    pub fn needs_network(&self) -> bool {
        !matches!(*self.place, Place::Folder(_))
    }

    fn has(&self) -> MutexGuard<'_, HashMap<String, bool>> {
        self.has.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn cannot(&self, action: &str, cause: &str) -> Error {
        Error::failed(format!("cannot {action} the shared store `{}`", self.place.describe())).detail(cause)
    }

    fn give_up(&self, cause: Error) {
        let warning = self.cannot("read", cause.summary()).hint(format!("this run does without; {CHECK_SETTINGS}"));
        if self.given_up.set(cause).is_ok() {
            report::warning(&warning);
        }
    }

    /// Brings a component into the store. With `pushes`, a folder need not exist yet.
    pub fn pull(&self, store: &Store, parcel: &Parcel, pushes: bool) -> Option<PathBuf> {
        if let Place::Folder(folder) = &*self.place
            && !pushes
            && !folder.is_dir()
        {
            self.give_up(Error::failed("there is no such folder"));
        }
        let is_hopeless = || self.given_up.get().is_some() || self.has().get(&parcel.name()) == Some(&false);
        if is_hopeless() {
            return None;
        }
        let fill = |entry: &Path| {
            let is_sound = !is_hopeless() && self.fill(store, parcel, entry);
            self.has().insert(parcel.name(), is_sound);
            if is_sound { Ok(()) } else { Err(Error::failed("not in the shared store")) }
        };
        store.obtain(Bucket::Components, parcel.record, fill).ok()
    }

    fn fill(&self, store: &Store, parcel: &Parcel, entry: &Path) -> bool {
        // If the store cannot be written, the build will say so.
        let Ok(scratch) = store.scratch() else { return false };
        let title = parcel.record.title();
        let found = self.download(parcel, scratch.path(), entry);
        match &found {
            Ok(Found::Sound) => report::status(format!("pulled {title}")),
            Ok(Found::Nothing) => {}
            Ok(Found::Damaged(cause)) => report::warning(
                &Error::failed(format!("the shared store's {title} is damaged"))
                    .detail(cause.summary())
                    .hint("it is built here instead; a build with `--push` replaces it"),
            ),
            Err(cause) => self.give_up(cause.clone()),
        }
        matches!(found, Ok(Found::Sound))
    }

    fn download(&self, parcel: &Parcel, scratch: &Path, entry: &Path) -> Result<Found> {
        let (place, name, file) = (self.place.clone(), parcel.name(), scratch.join("download"));
        let to = file.clone();
        Ok(match PACE.hold(move |meter| place.get(&name)?.map(|body| meter.save(body, &to)).transpose())? {
            Some(()) => parcel.unpack(&file, entry).map_or_else(Found::Damaged, |()| Found::Sound),
            None => Found::Nothing,
        })
    }

    /// Whether a reader would get the parcel. An answer's status cannot tell, since a login page also has 200.
    fn serves(&self, store: &Store, parcel: &Parcel) -> Result<bool> {
        let scratch = store.scratch()?;
        Ok(matches!(self.download(parcel, scratch.path(), &scratch.path().join("entry"))?, Found::Sound))
    }

    /// Uploads a component, unless the shared store has it already.
    pub fn push(&self, store: &Store, parcel: &Parcel, entry: &Path) {
        let known = self.has().insert(parcel.name(), true);
        if known == Some(true) || self.refusal.get().is_some() {
            return;
        }
        let upload = || -> Result<()> {
            self.given_up.get().cloned().map_or(Ok(()), Err)?;
            if known.is_none() && self.serves(store, parcel)? {
                return Ok(());
            }
            let (scratch, title) = (store.scratch()?, parcel.record.title());
            let file = match parcel.pack(entry, scratch.path()) {
                Ok(file) => file,
                // The other entries can still go.
                Err(cause) => {
                    let unfit = Error::failed(format!("cannot push {title}")).detail(cause.summary());
                    self.unfit_entry.get_or_init(|| unfit.hint("run `crosskiln cache verify`"));
                    return Ok(());
                }
            };
            let (place, name) = (self.place.clone(), parcel.name());
            PACE.hold(move |meter| place.put(&name, &file, meter))?;
            if !self.serves(store, parcel)? {
                return Err(Error::failed(format!("it accepted {title}, but does not give it back")));
            }
            report::status(format!("pushed {title}"));
            Ok(())
        };
        if let Err(cause) = upload() {
            self.refusal.get_or_init(|| self.cannot("push to", cause.summary()).hint(CHECK_SETTINGS));
        }
    }

    /// Pushes an entry of programs. Returns their digest the first time that the shared store is known to have them.
    pub fn push_programs(&self, store: &Store, record: &Record, entry: &Path) -> Option<String> {
        if self.has().insert(record.key().to_string(), true).is_some() {
            return None;
        }
        let digest = digest_of_files(entry).map_err(|unreadable| self.unfit_entry.set(unreadable)).ok()?;
        self.push(store, &Parcel { record, cargo: Cargo::Programs(&digest) }, entry);
        self.check_pushes().ok().map(|()| digest)
    }

    /// Whether this run has pushed any parcel, or found one in the shared store.
    pub fn holds_any(&self) -> bool {
        self.has().values().any(|has| *has)
    }

    /// Fails if the shared store lacks anything that `push` was given or, with nothing to push, if it does not answer.
    pub fn check_pushes(&self) -> Result<()> {
        if self.has().is_empty() {
            let place = self.place.clone();
            PACE.hold(move |_| place.get(ABSENT_FILE).map(drop))
                .map_err(|cause| self.cannot("push to", cause.summary()).hint(CHECK_SETTINGS))?;
        }
        self.refusal.get().or(self.unfit_entry.get()).cloned().map_or(Ok(()), Err)
    }
}
