//! The store that machines share. Whatever goes wrong with it costs a warning, and the work is then done here.

mod parcel;
mod place;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::report;
use crate::source::transfer::{self, Pace};
use crate::store::{Bucket, Contents, Key, Record, Store};
use place::Place;

/// The version of the layout and of the files in it.
const FORMAT: &str = "v1";
/// Below this, building is faster.
const PACE: Pace = Pace { bytes: 500_000, period: Duration::from_secs(10) };

pub struct Remote {
    place: Arc<Place>,
    agent: OnceLock<ureq::Agent>,
    is_given_up: AtomicBool,
    refuses_pushes: AtomicBool,
    /// Whether it has a sound copy, for each entry that has been asked about.
    has: Mutex<HashMap<Key, bool>>,
}

fn file_name(key: &Key) -> String {
    format!("{FORMAT}/{key}.tar.zst")
}

impl Remote {
    pub fn at(text: &str) -> Result<Self> {
        Ok(Self {
            place: Arc::new(Place::parse(text)?),
            agent: OnceLock::new(),
            is_given_up: AtomicBool::new(false),
            refuses_pushes: AtomicBool::new(false),
            has: Mutex::default(),
        })
    }

    pub fn needs_network(&self) -> bool {
        !matches!(*self.place, Place::Folder(_))
    }

    fn has(&self) -> MutexGuard<'_, HashMap<Key, bool>> {
        self.has.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connection(&self) -> (Arc<Place>, ureq::Agent) {
        (self.place.clone(), self.agent.get_or_init(transfer::agent).clone())
    }

    fn warn_once(&self, flag: &AtomicBool, action: &str, cause: &Error) {
        if !flag.swap(true, Ordering::Relaxed) {
            let warning = Error::failed(format!("cannot {action} the shared store `{}`", self.place.describe()));
            report::warning(
                &warning
                    .detail(cause.summary())
                    .hint("this run does without; check `CROSSKILN_REMOTE` and its credentials"),
            );
        }
    }

    /// Brings a component into the store. With `pushes`, a folder need not exist yet.
    pub fn pull(&self, store: &Store, record: &Record, pushes: bool) -> Option<PathBuf> {
        let key = record.key();
        if let Place::Folder(folder) = &*self.place
            && !pushes
            && !folder.is_dir()
        {
            self.warn_once(&self.is_given_up, "read", &Error::failed("there is no such folder"));
        }
        let is_hopeless = || self.is_given_up.load(Ordering::Relaxed) || self.has().get(&key) == Some(&false);
        if is_hopeless() {
            return None;
        }
        let fill = |entry: &Path| {
            let is_sound = !is_hopeless() && self.download(store, record, entry);
            self.has().insert(key.clone(), is_sound);
            if is_sound { Ok(()) } else { Err(Error::failed("not in the shared store")) }
        };
        store.obtain(Bucket::Components, record, fill).ok()
    }

    fn download(&self, store: &Store, record: &Record, entry: &Path) -> bool {
        // If the store cannot be written, the build will say so.
        let Ok(scratch) = store.scratch() else { return false };
        let ((place, agent), name) = (self.connection(), file_name(&record.key()));
        let file = scratch.path().join("parcel");
        let to = file.clone();
        match PACE.hold(move |meter| place.get(&agent, &name)?.map(|body| meter.save(body, &to)).transpose()) {
            Ok(Some(())) => {}
            Ok(None) => return false,
            Err(cause) => {
                self.warn_once(&self.is_given_up, "read", &cause);
                return false;
            }
        }
        let unpacked = parcel::unpack(&file, &record.key(), entry);
        match &unpacked {
            Ok(()) => report::status(format!("pulled {}", record.title())),
            Err(cause) => report::warning(
                &Error::failed(format!("the shared store's {} is damaged", record.title()))
                    .detail(cause.summary())
                    .hint("it is built here instead; a build with `--push` replaces it"),
            ),
        }
        unpacked.is_ok()
    }

    /// Gives it a component, unless it has that one.
    pub fn push(&self, store: &Store, record: &Record, entry: &Path) {
        let known = self.has().insert(record.key(), true);
        if known == Some(true)
            || [&self.is_given_up, &self.refuses_pushes].iter().any(|flag| flag.load(Ordering::Relaxed))
        {
            return;
        }
        let upload = || -> Result<()> {
            let ((place, agent), name) = (self.connection(), file_name(&record.key()));
            if known.is_none() && PACE.hold(move |_| Ok(place.get(&agent, &name)?.is_some()))? {
                return Ok(());
            }
            // Nothing says what an entry of the first release should hold.
            if !Contents::is_listed(entry) {
                report::note(format!("{} is too old to be checked, and is not pushed", record.title()));
                return Ok(());
            }
            let scratch = store.scratch()?;
            let ((place, agent), name) = (self.connection(), file_name(&record.key()));
            let file = scratch.path().join("parcel");
            parcel::pack(entry, &file).map_err(|cause| {
                Error::failed(format!("{}: {}; run `crosskiln cache verify`", record.title(), cause.summary()))
            })?;
            PACE.hold(move |meter| place.put(&agent, &name, &file, meter))?;
            report::status(format!("pushed {}", record.title()));
            Ok(())
        };
        upload().unwrap_or_else(|cause| self.warn_once(&self.refuses_pushes, "push to", &cause));
    }
}
