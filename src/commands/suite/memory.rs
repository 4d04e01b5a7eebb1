//! Remembered results, by the key of all that went into them.
//!
//! A file has a line of JSON for the list of tests, and one for each result, written as soon as it is known. So an
//! interrupted run goes on where it stopped, and a line that was cut short is only a result to get again.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::results::{Attempt, Case, Verdict};
use crate::base::{Result, tree};
use crate::manifest::failures::ExpectedFailure;
use crate::store::{Key, Store};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Tests(Vec<String>),
    Result(String, Verdict),
}

pub struct Memory {
    path: PathBuf,
    pub names: Option<Vec<String>>,
    verdicts: HashMap<String, Verdict>,
}

impl Memory {
    pub fn open(store: &Store, key: &Key) -> Self {
        let mut memory =
            Self { path: store.root().join("results").join(key.to_string()), names: None, verdicts: HashMap::new() };
        for line in std::fs::read(&memory.path).unwrap_or_default().split(|byte| *byte == b'\n') {
            match serde_json::from_slice(line) {
                Ok(Line::Tests(names)) => memory.names = Some(names),
                Ok(Line::Result(name, verdict)) => drop(memory.verdicts.insert(name, verdict)),
                Err(_) => {}
            }
        }
        memory
    }

    pub fn add_names(&self, names: &[String]) -> Result<()> {
        if self.names.as_deref() == Some(names) { Ok(()) } else { self.append(&Line::Tests(names.to_vec())) }
    }

    /// A test's remembered result, unless that is a problem, which must be shown by a new run.
    pub fn recall(&self, name: &str, expected: &[&ExpectedFailure]) -> Option<Case> {
        let attempt = Attempt { verdict: *self.verdicts.get(name)?, output: String::new() };
        Some(Case::judge(name, attempt, expected)).filter(|case| !case.status.is_problem())
    }

    /// Failures are recorded too, so that one outdates an earlier pass.
    pub fn add_result(&self, name: &str, verdict: Verdict) -> Result<()> {
        let is_known = self.verdicts.get(name) == Some(&verdict);
        if is_known { Ok(()) } else { self.append(&Line::Result(name.into(), verdict)) }
    }

    fn append(&self, line: &Line) -> Result<()> {
        tree::create_parent(&self.path)?;
        let mut file = fs_err::OpenOptions::new().create(true).append(true).open(&self.path)?;
        Ok(file.write_all(format!("\n{}", serde_json::to_string(line)?).as_bytes())?)
    }
}
