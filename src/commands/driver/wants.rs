//! A command is first tried with the least of the runtime. Where that falls short, it notes what it wants and runs again.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::base::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Want {
    Headers,
    KernelHeaders,
    /// The C library as a shared library.
    SharedLibrary,
    /// An index has missed a symbol.
    WholeLibraries,
    /// Whole libraries, and no choosing among their members: what the link takes cannot be told beforehand.
    PlainLink,
    /// A C library that keeps its state in ordinary variables, since the firmware sets up no thread-locals.
    NoThreadLocals,
    /// The usual C library after all, since the firmware has thread-locals of its own.
    OwnThreadLocals,
}

#[derive(Default)]
pub struct Wants(Mutex<BTreeSet<Want>>);

impl Wants {
    fn all(&self) -> MutexGuard<'_, BTreeSet<Want>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has(&self, want: Want) -> bool {
        self.all().contains(&want)
    }

    /// Returns the error with which to end this try.
    pub fn add(&self, want: Want) -> Error {
        self.all().insert(want);
        Error::failed(format!("the command lacks a part of the runtime ({want:?})")).hint("set `CROSSKILN_LAZY=off`")
    }

    /// Tries until no further want turns up.
    pub fn meet<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        loop {
            let known = self.all().len();
            let outcome = attempt();
            if outcome.is_ok() || self.all().len() == known {
                return outcome;
            }
        }
    }
}
