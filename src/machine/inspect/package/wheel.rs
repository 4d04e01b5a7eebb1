//! A wheel's tags.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{Archive, Entry};
use crate::base::{Result, fixed_regex, process};

static TAG: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex::text(r"(?:^|-)[a-z]+[0-9][a-z0-9.]*-([a-z][a-z0-9_.]*)-([a-z][a-z0-9_.]*)$"));

#[derive(Debug, Default, PartialEq)]
pub struct Tags {
    /// Such as `android_24_arm64_v8a` or `any`.
    pub platforms: BTreeSet<String>,
    /// Such as `cp313` or `abi3`.
    pub python_abis: BTreeSet<String>,
    /// The platforms in the `WHEEL` file, if the file's name has others.
    pub overruled: BTreeSet<String>,
}

pub fn metadata_entry(archive: &Archive) -> Option<&Entry> {
    let is_it = |path: &str| path.strip_suffix(".dist-info/WHEEL").is_some_and(|name| !name.contains('/'));
    archive.entries.iter().find(|entry| is_it(&entry.path))
}

impl Tags {
    pub fn read(path: &Path, archive: &mut Archive) -> Result<Self> {
        let metadata = metadata_entry(archive).map(|entry| entry.path.clone());
        let metadata = metadata.map(|path| archive.read(&path)).transpose()?.flatten().unwrap_or_default();
        Ok(Self::of(&path.file_stem().unwrap_or_default().to_string_lossy(), &process::text(&metadata)))
    }

    /// Installers go by the name, so the `WHEEL` file counts only if the name has lost its tags.
    pub(super) fn of(stem: &str, metadata: &str) -> Self {
        let mut inside = Self::default();
        for (key, value) in metadata.lines().filter_map(|line| line.split_once(':')) {
            if key.eq_ignore_ascii_case("tag") {
                inside.add(value.trim());
            }
        }
        let mut named = Self::default();
        named.add(stem);
        if named.platforms.is_empty() {
            return inside;
        }
        if inside.platforms != named.platforms {
            named.overruled = inside.platforms;
        }
        named
    }

    /// `text` ends in `PYTHON-ABI-PLATFORM`, each a list with dots between.
    fn add(&mut self, text: &str) {
        let is_platform = |tag: &str| tag == "any" || tag == "win32" || tag.contains('_');
        if let Some((_, [abis, platforms])) = TAG.captures(&text.to_lowercase()).map(|parts| parts.extract())
            && platforms.split('.').all(is_platform)
        {
            self.python_abis.extend(abis.split('.').map(str::to_owned));
            self.platforms.extend(platforms.split('.').map(str::to_owned));
        }
    }

    /// The ABI's name and the level, for each of Android's tags.
    pub fn android(&self) -> impl Iterator<Item = (&str, u32)> {
        self.platforms.iter().filter_map(|tag| {
            let (level, abi) = tag.strip_prefix("android_")?.split_once('_')?;
            Some((abi, level.parse().ok()?))
        })
    }
}
