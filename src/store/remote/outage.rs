//! Lets commands that run side by side learn from the first of them that the shared store hangs.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::base::Error;
use crate::store::{Inputs, Store};

/// A quicker failure is cheap to find out again.
const WORTH_TELLING: Duration = Duration::from_secs(4);
/// A long build that gave up must not keep other commands from a server that is back.
const LIFE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Note {
    written: SystemTime,
    cause: String,
    /// A command that only reads gives up sooner than one that pushes.
    is_from_push: bool,
    next_step: Option<String>,
}

pub struct Outage {
    question: Inputs,
    started: SystemTime,
}

impl Outage {
    pub fn of(place: &str) -> Self {
        Self { question: Inputs::default().with("outage of", place), started: SystemTime::now() }
    }

    /// Tells of a failure that took this long. Commands that start later heed it while the returned lock is held.
    pub fn tell(&self, store: &Store, cause: &Error, took: Duration, is_from_push: bool) -> Option<File> {
        let lock = (took >= WORTH_TELLING).then(|| store.lock_file(&self.question.key().to_string()))?.ok()?;
        lock.lock_shared().ok()?;
        let (written, next_step) = (SystemTime::now(), cause.next_step().map(str::to_owned));
        store
            .remember(&self.question, &Note { written, cause: cause.summary().into(), is_from_push, next_step })
            .ok()?;
        Some(lock)
    }

    /// The failure of a command that has run at the same time as this one.
    pub fn heard(&self, store: &Store, pushes: bool) -> Option<Error> {
        let note = store.recall::<Note>(&self.question).filter(|note| note.is_from_push || !pushes)?;
        let is_teller_running = || matches!(store.try_lock(&self.question.key().to_string()), Ok(None));
        let is_current = note.written.elapsed().is_ok_and(|age| age < LIFE);
        (is_current && (note.written >= self.started || is_teller_running())).then(|| {
            let cause = Error::failed(format!("{}, as another command has just found", note.cause));
            note.next_step.into_iter().fold(cause, Error::hint)
        })
    }
}
