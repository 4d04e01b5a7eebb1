//! An `ldc2.conf`, as a file or a folder of them, and the settings that it gives a triple.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::syntax::{self, Setting, Value};
use crate::base::{Error, Result, bounded, fixed_regex, parallel};
use crate::runtime::Ldc;

/// The folder of an export that holds the modules of druntime that were mended for its target.
pub const MENDED_IMPORTS: &str = "druntime-imports";
const APPENDS_FROM: u32 = 41;
const FOLDERS_FROM: u32 = 42;
const MOST_MIB: u64 = 1;
/// Each section costs a call of LDC.
pub(super) const MOST_SECTIONS: usize = 1000;

pub struct Config {
    pub path: PathBuf,
    /// In the order that LDC reads them.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub sections: Vec<Section>,
}

pub struct Section {
    pub name: String,
    pub file: PathBuf,
    pub line: usize,
    settings: Vec<Setting>,
}

#[derive(Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    pub switches: Vec<String>,
    pub post_switches: Vec<String>,
    pub lib_dirs: Vec<String>,
    pub rpath: String,
}

impl Section {
    pub fn place(&self) -> String {
        format!("{}:{}", self.file.display(), self.line)
    }
}

impl Config {
    /// The named configuration, or else the one that LDC reads here.
    pub fn find(ldc: &Ldc, named: Option<&Path>) -> Result<Self> {
        if let Some(named) = named {
            return Self::read(ldc, named);
        }
        let in_force = ldc.config_in_force()?.ok_or_else(|| {
            Error::failed(format!("`{}` finds no `ldc2.conf`", ldc.program.display())).hint("name one with `--conf`")
        })?;
        Self::read(ldc, &in_force)
    }

    pub fn read(ldc: &Ldc, path: &Path) -> Result<Self> {
        let mut paths = vec![path.to_owned()];
        if path.is_dir() {
            if ldc.minor < FOLDERS_FROM {
                let message = format!("`{}` is a folder, which LDC {} cannot read", path.display(), ldc.version);
                return Err(Error::bad_input(message).hint("join its files into one, or use LDC 1.42 or later"));
            }
            let listing = fs_err::read_dir(path).map_err(|error| Error::bad_input(error.to_string()))?;
            paths = listing.flatten().map(|item| item.path()).filter(|file| file.is_file()).collect();
            paths.sort_by_cached_key(|file| natural_order(&file.to_string_lossy()));
        }
        let mut config = Self { path: path.to_owned(), files: Vec::new(), sections: Vec::new() };
        for file in paths {
            let bytes = bounded::read(&file, "an `ldc2.conf`", MOST_MIB)?;
            let settings = syntax::parse(&bytes, ldc.minor >= APPENDS_FROM).map_err(|mistake| {
                Error::bad_input(format!("{}:{}: {}", file.display(), mistake.line, mistake.what))
                    .hint(format!("correct line {}; the file has not been changed", mistake.line))
            })?;
            for Setting { name, line, value, .. } in settings {
                if let Value::Group(settings) = value {
                    config.sections.push(Section { name, file: file.clone(), line, settings });
                }
            }
            config.files.push((file, bytes));
        }
        if config.sections.len() > MOST_SECTIONS {
            let message = format!("`{}` has more sections than the limit of {MOST_SECTIONS}", path.display());
            return Err(Error::bad_input(message));
        }
        Ok(config)
    }

    pub fn applying(&self, ldc: &Ldc, triple: &str) -> Result<Vec<&Section>> {
        let applies = parallel::map(4, &self.sections, |section| ldc.section_applies(&section.name, triple))?;
        Ok(self.sections.iter().zip(applies).filter(|(_, applies)| *applies).map(|(section, _)| section).collect())
    }

    /// What these sections come to, with the placeholders filled in.
    pub fn settings(&self, ldc: &Ldc, sections: &[&Section]) -> Settings {
        let own = std::path::absolute(&self.path).unwrap_or_default();
        let folder = if own.is_dir() { &own } else { own.parent().unwrap_or(&own) };
        let fill = |text: &String| {
            (text.replace("%%ldcbinarypath%%", &ldc.bin().to_string_lossy()))
                .replace("%%ldcconfigpath%%", &folder.to_string_lossy())
                .replace("%%ldcversion%%", &ldc.version)
        };
        let mut result = Settings::default();
        for section in sections {
            let mut settings: Vec<&Setting> = section.settings.iter().collect();
            if ldc.minor < APPENDS_FROM {
                // In older LDCs the first of two equal keys wins.
                settings.reverse();
            }
            for setting in settings {
                let (list, items) = match (setting.name.as_str(), &setting.value) {
                    ("switches", Value::List(items)) => (&mut result.switches, items),
                    ("post-switches", Value::List(items)) => (&mut result.post_switches, items),
                    ("lib-dirs", Value::List(items)) => (&mut result.lib_dirs, items),
                    ("rpath", Value::Text(text)) => {
                        result.rpath = fill(text);
                        continue;
                    }
                    _ => continue,
                };
                list.retain(|_| setting.appends);
                list.extend(items.iter().map(fill));
            }
        }
        result
    }

    /// The host's import folders, which serve every target.
    pub fn imports(&self, ldc: &Ldc) -> Result<Vec<String>> {
        let host = self.settings_for(ldc, &ldc.normalise(None)?)?;
        let mut words = host.switches.iter().chain(&host.post_switches);
        let mut folders = Vec::new();
        while let Some(word) = words.next() {
            folders.extend(match word.strip_prefix("-I") {
                Some("") => words.next().cloned(),
                folder => folder.map(|folder| folder.trim_start_matches('=').to_owned()),
            });
        }
        // A target that was added for the host's own triple has mended modules there.
        folders.retain(|folder| !Path::new(folder).ends_with(MENDED_IMPORTS));
        Ok(folders)
    }

    pub fn settings_for(&self, ldc: &Ldc, triple: &str) -> Result<Settings> {
        Ok(self.settings(ldc, &self.applying(ldc, triple)?))
    }
}

/// `conf-10` comes after `conf-9`.
pub(super) fn natural_order(name: &str) -> String {
    let number = fixed_regex::text("[0-9]+");
    number.replace_all(name, |digits: &regex::Captures| format!("{:0>40}", &digits[0])).into_owned()
}

/// LDC's spelling of the triple that names a section, if the name spells it otherwise. Such a section never applies.
pub fn misspelt(ldc: &Ldc, section: &Section) -> Result<Option<String>> {
    let example = section.name.trim_matches(['^', '$']).replace(".*", "unknown").replace(".+", "unknown");
    let example = example.replace("[0-9]*", "").replace("[0-9]+", "24");
    // A fragment, such as `86-` or `linux`, is no triple.
    let is_triple = example.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        && (example.split('-').filter(|part| !part.is_empty()).count() >= 3 || example.contains("androideabi"));
    if !is_triple || ldc.section_applies(&section.name, &example)? {
        return Ok(None);
    }
    ldc.normalise(Some(&example)).map(Some)
}
