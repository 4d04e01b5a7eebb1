//! Chooses between a release that only upstream has and the one that stands in for it.
//!
//! They give different libraries, so the choice comes before any key is made, and not when a download fails.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::download::{self, Place};
use super::{Location, Pin, Source, View};
use crate::base::{Result, report};
use crate::store::{Inputs, Store};

/// How long a choice holds while nothing is fetched for it. It may have been made with the network down.
const UNUSED_LIFE: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
struct Choice {
    is_substitute: bool,
    made: SystemTime,
}

impl Pin {
    /// This release, or its substitute if no origin offers this one. The store remembers the choice.
    pub fn or_substitute(&'static self, store: &Store, offline: bool) -> Result<&'static Self> {
        let Some(substitute) = self.substitute().filter(|_| !self.is_unpacked(store)) else { return Ok(self) };
        let urls =
            Vec::from_iter(download::candidates(self)?.into_iter().filter_map(|candidate| match candidate.place {
                Place::Url(url) => Some(url),
                _ => None,
            }));
        let places = Vec::from_iter(urls.iter().map(ToString::to_string));
        let question = Inputs::default().with("whether there is", self.sha256).with("at", places.join(" "));
        let holds = |choice: &Choice| {
            choice.is_substitute && substitute.is_unpacked(store)
                || choice.made.elapsed().is_ok_and(|age| age < UNUSED_LIFE)
        };
        let choose = || {
            let is_offered = urls.iter().filter(|url| !offline || url.local().is_some()).any(download::is_offered);
            if !is_offered {
                report::note(format!("{}, since no origin offers {}", substitute.is_used(), self.version));
            }
            Ok(Choice { is_substitute: !is_offered, made: SystemTime::now() })
        };
        // What cannot be reached offline says nothing of later commands.
        let choice = store.memo_while(&question.with("offline", offline), holds, choose)?;
        Ok(if choice.is_substitute { substitute } else { self })
    }

    /// This substitute, which a lock file names. The first use with a store says so.
    pub fn as_locked_substitute(&'static self, store: &Store) -> Result<&'static Self> {
        store.memo(&Inputs::default().with("told of the locked substitute", self.sha256), || {
            report::note(format!("{}, as `crosskiln.lock` records", self.is_used()));
            Ok(())
        })?;
        Ok(self)
    }

    fn is_used(&self) -> String {
        format!("the runtimes for this clang are built from the source of LLVM {}", self.version)
    }

    fn is_unpacked(&'static self, store: &Store) -> bool {
        let whole = Source::new(self.project, Location::Pin { pin: self, only: None }, Vec::new());
        [whole.part(super::LIBCLC), whole]
            .into_iter()
            .any(|part| View::new(store, part, &[]).is_ok_and(|view| !view.needs_fetching(store)))
    }
}
