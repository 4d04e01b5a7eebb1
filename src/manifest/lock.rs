//! `crosskiln.lock`: the exact archive or commit that each source turned out to be.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::document::{self, Document};
use crate::error::{Error, Result};
use crate::store::tree;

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
    /// What the manifest asked for. The entry holds only while it still does.
    pub request: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

impl Lock {
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| path.exists()) else {
            return Ok(Self { format: FORMAT, sources: BTreeMap::new() });
        };
        let document =
            Document { name: path.display().to_string(), text: document::read_text(path)?, is_generated: false };
        let lock: Self =
            Arc::new(document).parse().map_err(|error| error.hint("remove the file to have it written again"))?;
        if lock.format != FORMAT {
            return Err(Error::bad_input(format!("`{}` has format {}", path.display(), lock.format))
                .hint("a later format needs a later crosskiln"));
        }
        Ok(lock)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let text = toml::to_string(self).expect("a lock is plain data");
        Ok(tree::write_atomically(path, format!("{HEADER}{text}").as_bytes())?)
    }
}
