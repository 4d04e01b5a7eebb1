//! What goes into a store entry. The same named inputs make the key and explain a rebuild.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(String);

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs(BTreeMap<String, String>);

impl Inputs {
    pub fn with(mut self, name: impl Into<String>, value: impl fmt::Display) -> Self {
        self.0.insert(name.into(), value.to_string());
        self
    }

    pub fn with_all(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn key(&self) -> Key {
        Key(digest_of(&self.0))
    }
}

/// 128 bits of BLAKE3, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_hex()[..32].to_owned()
}

pub fn digest_of(value: &impl Serialize) -> String {
    digest(serde_json::to_vec(value).expect("keys hold only text, lists and maps"))
}

pub fn file_digest(path: &std::path::Path) -> std::io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(fs_err::File::open(path)?)?.finalize().to_hex()[..32].to_owned())
}
