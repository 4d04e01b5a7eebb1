//! The text of druntime's modules that declare the C library.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::{Result, process, tree};
use crate::source::Tree;

const FOLDERS: [&str; 3] = ["core/stdc", "core/sys/posix", "core/sys/linux"];

/// Each module's text, by its path in an import folder, such as `core/stdc/time.d`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Modules(pub BTreeMap<String, String>);

impl Modules {
    /// Whether `folder` is the import folder of druntime.
    pub fn are_in(folder: &Path) -> bool {
        folder.join("core/stdc/config.d").is_file()
    }

    pub fn read(imports: &Path) -> Result<Self> {
        let mut modules = Self::default();
        for folder in FOLDERS.map(Path::new).into_iter().filter(|folder| imports.join(folder).is_dir()) {
            for file in tree::files(&imports.join(folder))?.into_iter().map(|file| folder.join(file)) {
                modules.put(&file, Some(&fs_err::read(imports.join(&file))?));
            }
        }
        Ok(modules)
    }

    /// As `read`, with the source's patches applied. `imports` is relative to the source's root.
    pub fn read_patched(source: &Tree, imports: &str) -> Result<Self> {
        let mut modules = Self::read(&source.root.join(imports))?;
        for (path, contents) in &source.changes {
            path.strip_prefix(imports).into_iter().for_each(|file| modules.put(file, contents.as_deref()));
        }
        Ok(modules)
    }

    fn put(&mut self, file: &Path, contents: Option<&[u8]>) {
        if FOLDERS.iter().any(|folder| file.starts_with(folder)) && file.extension().is_some_and(|end| end == "d") {
            let file = file.to_string_lossy().into_owned();
            match contents {
                Some(contents) => self.0.insert(file, process::text(contents)),
                None => self.0.remove(&file),
            };
        }
    }

    /// The modules that `others` lacks, or has with another text.
    pub fn differing_from(&self, others: &Self) -> Self {
        let differing = self.0.iter().filter(|(file, text)| others.0.get(*file) != Some(text));
        Self(differing.map(|(file, text)| (file.clone(), text.clone())).collect())
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        Ok(self.0.iter().try_for_each(|(file, text)| tree::write(&folder.join(file), text))?)
    }
}

/// The header that a module stands for: `sys/stat.h` for `core/sys/posix/sys/stat.d`.
pub(super) fn header_of(file: &str) -> Option<PathBuf> {
    let name = ["core/sys/posix/stdc"].iter().chain(&FOLDERS).find_map(|folder| file.strip_prefix(folder))?;
    // A name that is a keyword of D ends in `_`.
    Some(format!("{}.h", name.trim_start_matches('/').strip_suffix(".d")?.trim_end_matches('_')).into())
}
