//! `multilib.yaml`, as clang reads it.
//!
//! Clang normalises a command line to a set of flags, and `Mappings` add to the set. An entry matches if all its flags
//! are in the set. All entries are in one exclusive group, where the last match wins: two libc++ folders on the search
//! path would break `#include_next`.

use std::collections::{BTreeMap, BTreeSet};

use crate::manifest::CustomFlag;

/// One flag that an entry asks for, and the patterns of clang's flags that imply it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Condition {
    pub flag: String,
    pub implied_by: Vec<String>,
}

impl Condition {
    pub fn new(flag: impl Into<String>, implied_by: impl IntoIterator<Item = String>) -> Self {
        Self { flag: flag.into(), implied_by: implied_by.into_iter().collect() }
    }

    /// One of clang's own flags.
    pub fn flag(flag: impl Into<String>) -> Self {
        Self::new(flag, [])
    }
}

#[derive(Debug, Clone)]
pub enum Outcome {
    Dir(String),
    Error(String),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub outcome: Outcome,
    pub conditions: Vec<Condition>,
}

impl Entry {
    pub fn dir(dir: &str, conditions: Vec<Condition>) -> Self {
        Self { outcome: Outcome::Dir(dir.into()), conditions }
    }

    pub fn error(message: impl Into<String>, conditions: Vec<Condition>) -> Self {
        Self { outcome: Outcome::Error(message.into()), conditions }
    }

    /// The same entry, only for command lines that also meet `conditions`.
    pub fn within(mut self, conditions: &[Condition]) -> Self {
        self.conditions.extend_from_slice(conditions);
        self
    }
}

pub fn render(entries: &[Entry], custom_flags: &[CustomFlag]) -> String {
    let mut lines = vec![
        "# Written by crosskiln. The last entry whose flags are all present wins.".to_owned(),
        "MultilibVersion: '1.0'\n\nGroups:\n- Name: stdlibs\n  Type: Exclusive\n\nVariants:".to_owned(),
    ];
    let mut mappings: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for Entry { outcome, conditions } in entries {
        lines.push(match outcome {
            Outcome::Dir(dir) => format!("- Dir: {dir}"),
            Outcome::Error(message) => format!("- Error: {}", quote(message)),
        });
        let flags = list(conditions.iter().map(|condition| condition.flag.as_str()));
        lines.push(format!("  Flags: {flags}\n  Group: stdlibs"));
        for condition in conditions {
            for pattern in &condition.implied_by {
                mappings.entry(pattern).or_default().insert(&condition.flag);
            }
        }
    }
    lines.extend((!mappings.is_empty()).then(|| "\nMappings:".to_owned()));
    lines.extend(
        mappings.into_iter().map(|(pattern, flags)| format!("- Match: {}\n  Flags: {}", quote(pattern), list(flags))),
    );

    lines.extend((!custom_flags.is_empty()).then(|| "\nFlags:".to_owned()));
    for flag in custom_flags {
        lines.push(format!("- Name: {}\n  Values:", quote(&flag.name)));
        lines.extend(flag.values.iter().map(|value| format!("  - Name: {}", quote(value))));
        lines.push(format!("  Default: {}", quote(&flag.default)));
    }
    lines.join("\n") + "\n"
}

fn list<'a>(flags: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", flags.into_iter().map(quote).collect::<Vec<_>>().join(", "))
}

/// YAML's single quotes need no escapes, and cannot hold what does not print.
fn quote(text: &str) -> String {
    let is_unprintable = |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
    if !text.contains(|c| is_unprintable(c) || c == '\'') {
        return format!("'{text}'");
    }
    // YAML's double quotes take JSON's escapes, but JSON leaves more characters as they are.
    let escape = |c: char| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    serde_json::Value::from(text).to_string().chars().map(escape).collect()
}
