//! `crosskiln.lock`: the exact archive or commit that each source turned out to be.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::document::Document;
use crate::base::net::redact::redacted;
use crate::base::{Error, Result, tree};

pub const FILE_NAME: &str = "crosskiln.lock";
const FORMAT: u32 = 1;
const HEADER: &str = "# Written by crosskiln. Remove an entry to have its source looked up again.\n";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    format: u32,
    /// By project. The names are text, so that the entries of a later release survive.
    #[serde(default)]
    pub sources: BTreeMap<String, Entry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// What the manifest asked for. The entry is ignored once the manifest asks for something else.
    pub request: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// `repository` is as the manifest has it, and may be a relative path.
pub fn git_request(repository: &str, rev: &str) -> String {
    format!("{} at {rev}", redacted(repository))
}

impl Lock {
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| path.exists()) else {
            return Ok(Self { format: FORMAT, sources: BTreeMap::new() });
        };
        let document = Arc::new(Document::read(path)?);
        let lock: Self = document.parse().map_err(|error| error.hint("remove the file to have it written again"))?;
        if lock.format != FORMAT {
            return Err(Error::bad_input(format!("`{}` has format {}", path.display(), lock.format))
                .hint("a later format needs a later crosskiln"));
        }
        Ok(lock)
    }

    /// A lock file of version 1 may hold a URL's query in `request`.
    pub fn without_credentials(mut self) -> Self {
        for entry in self.sources.values_mut() {
            entry.request = match entry.request.rsplit_once(" at ").filter(|_| entry.commit.is_some()) {
                Some((repository, rev)) => git_request(repository, rev),
                None => entry.request.split(['?', '#']).next().unwrap_or_default().to_owned(),
            };
        }
        self
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let text = toml::to_string(self).map_err(|error| Error::failed(error.to_string()))?;
        Ok(tree::write_atomically(path, format!("{HEADER}{text}").as_bytes())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_lock_is_refused_or_can_be_written_again() {
        let original = "format = 1\n[sources.llvm]\nrequest = \"https://a.test/r?t=é at main\"\ncommit = \"00\"\n\n\
                        [sources.musl]\nrequest = 'a.tar?t=1'\nsha256 = \"ff\"\n";
        let file = tempfile::NamedTempFile::new().unwrap();
        crate::base::mutations::of_text_files(&[original], 500, |bytes| {
            fs_err::write(file.path(), bytes).unwrap();
            match Lock::read(Some(file.path())).map(Lock::without_credentials) {
                Ok(lock) => {
                    lock.write(file.path()).unwrap();
                    assert!(Lock::read(Some(file.path())).unwrap() == lock);
                }
                Err(error) => assert_eq!(error.exit_code(), 2),
            }
        });
    }
}
