//! What goes into a store entry. The same named inputs make the key and explain a rebuild.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use crate::base::host;

const NEEDS: &str = "needs ";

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

    pub fn with_dependency(self, name: &str, key: &Key) -> Self {
        self.with(format!("{NEEDS}{name}"), key)
    }

    /// The keys of the entries that this one is made from.
    pub fn needs(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(name, _)| name.starts_with(NEEDS)).map(|(_, key)| key.as_str())
    }

    pub fn key(&self) -> Key {
        Key(digest_of(&self.0))
    }

    pub fn changes_from<'a>(&'a self, earlier: &'a Self) -> Vec<Change<'a>> {
        let names: BTreeSet<&String> = self.0.keys().chain(earlier.0.keys()).collect();
        let value = |inputs: &'a Self, name: &String| inputs.0.get(name).map(String::as_str);
        let changes =
            names.into_iter().map(|name| Change { name, before: value(earlier, name), after: value(self, name) });
        changes.filter(|change| change.before != change.after).collect()
    }
}

pub struct Change<'a> {
    pub name: &'a str,
    pub before: Option<&'a str>,
    after: Option<&'a str>,
}

impl fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = match (self.before, self.after) {
            (Some(before), Some(after)) => (before, after),
            (None, _) => return write!(f, "{} was added", self.name),
            (_, None) => return write!(f, "{} was removed", self.name),
        };
        let is_digest =
            |word: &str| word.len() >= 32 && word.trim_matches(['(', ')']).bytes().all(|b| b.is_ascii_hexdigit());
        let only_in = |these: &str, others: &str| {
            let is_shared = |word: &str| others.split_whitespace().any(|other| other == word);
            Vec::from_iter(these.split_whitespace().filter(|word| !is_digest(word) && !is_shared(word))).join(" ")
        };
        match (only_in(before, after).as_str(), only_in(after, before).as_str()) {
            ("", "") => write!(f, "{} changed", self.name),
            ("", new) => write!(f, "{} gained `{new}`", self.name),
            (old, "") => write!(f, "{} lost `{old}`", self.name),
            (old, new) => write!(f, "{} changed from `{old}` to `{new}`", self.name),
        }
    }
}

fn shortened(hash: blake3::Hash) -> String {
    hex::encode(hash.as_bytes().split_at(16).0)
}

/// 128 bits of BLAKE3, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    shortened(blake3::hash(bytes.as_ref()))
}

#[expect(clippy::expect_used, reason = "callers pass only text, numbers, lists and maps, which always have JSON")]
pub fn digest_of(value: &impl Serialize) -> String {
    digest(serde_json::to_vec(value).expect("keys hold only text, lists and maps"))
}

pub fn file_digest(path: &Path) -> io::Result<String> {
    Ok(shortened(blake3::Hasher::new().update_reader(fs_err::File::open(path)?)?.finalize()))
}

pub fn digest_with_mode(path: &Path) -> io::Result<String> {
    Ok(file_digest(path)? + if host::is_executable(&fs_err::metadata(path)?) { "x" } else { "" })
}
