//! Patches. They are applied in memory to a pristine tree, so none is ever applied twice and no checkout changes.
//!
//! Every hunk applies, or there is an error. Patch readers commonly skip what they do not understand, which is why
//! this one is our own.

mod folder;
mod header;
mod hunk;
mod parse;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::{Error, Result, bounded, host, tree};
use crate::store;
use header::{Header, Mode, Operation};
use hunk::Hunk;

const MOST_MIB: u64 = 256;

/// New contents by path. `None` deletes the file.
pub type Changes = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// What one patch file does to one source file.
#[derive(Debug, Clone)]
pub struct Edit {
    pub patch: PathBuf,
    header: Header,
    hunks: Arc<[Hunk]>,
    digest: String,
}

/// The edits of a patch file, or of a folder's own patches in the order of their names.
pub fn read(path: &Path) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for file in if path.is_dir() { folder::patches(path)? } else { vec![path.to_owned()] } {
        edits.extend(parse::edits(&file, &bounded::read(&file, "a patch", MOST_MIB)?)?);
    }
    Ok(edits)
}

/// Whether a patched file is a program: if the file at `pristine` is one, or if it has become a script.
pub fn is_executable(pristine: &Path, contents: &[u8]) -> bool {
    is_script(contents) || pristine.metadata().is_ok_and(|meta| host::is_executable(&meta))
}

/// Puts a patched file in place, or deletes it.
pub fn write(pristine: &Path, file: &Path, contents: Option<&[u8]>) -> Result<()> {
    let Some(contents) = contents else { return Ok(tree::remove_if_present(file)?) };
    tree::write(file, contents)?;
    Ok(host::set_mode(file, if is_executable(pristine, contents) { 0o755 } else { 0o644 })?)
}

fn is_script(contents: &[u8]) -> bool {
    contents.starts_with(b"#!")
}

impl Edit {
    fn new(patch: &Path, header: Header, hunks: Vec<Hunk>) -> Self {
        let digest = store::digest_of(&(&header, Vec::from_iter(hunks.iter().map(Hunk::digest))));
        Self { patch: patch.to_owned(), header, hunks: hunks.into(), digest }
    }

    /// The file that it makes, changes or deletes.
    pub fn path(&self) -> &Path {
        &self.header.path
    }

    /// The file that it renames or copies.
    pub fn origin(&self) -> Option<&Path> {
        match &self.header.operation {
            Operation::RenameFrom(origin) | Operation::CopyFrom(origin) => Some(origin),
            Operation::Create | Operation::Modify | Operation::Delete => None,
        }
    }

    /// Each file that it reads or writes.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.origin().into_iter().chain([self.path()])
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn apply(&self, root: &Path, changes: &mut Changes) -> Result<()> {
        let (path, operation) = (self.path(), &self.header.operation);
        if let Some(linked) = self.paths().find(|path| path.ancestors().any(|part| is_link(root, part))) {
            let error = self.error(linked, "a link lies on its path");
            return Err(error.hint("patch the file under its real path, which must be inside the source"));
        }
        let is_new = matches!(operation, Operation::Create | Operation::RenameFrom(_) | Operation::CopyFrom(_));
        let existing = self.current(root, changes, path)?;
        if is_new && existing.as_ref().is_some_and(|contents| !contents.is_empty()) {
            return Err(self.error(path, "it is to be created, and exists already"));
        }
        let before = match (operation, self.origin()) {
            (Operation::Create, _) => Vec::new(),
            (_, Some(origin)) => self.current(root, changes, origin)?.ok_or_else(|| self.missing(origin))?,
            (_, None) => existing.ok_or_else(|| self.missing(path))?,
        };
        let after = hunk::apply(&self.hunks, &before).map_err(|cause| self.error(path, &cause))?;
        match operation {
            Operation::Delete if !after.is_empty() => {
                return Err(self.error(path, "it is to be deleted, and holds lines that the patch does not"));
            }
            Operation::Modify if after == before => self.check_change_of_mode(&after)?,
            Operation::RenameFrom(origin) => drop(changes.insert(origin.clone(), None)),
            _ => {}
        }
        changes.insert(path.to_owned(), (*operation != Operation::Delete).then_some(after));
        Ok(())
    }

    /// What the file holds after the earlier edits.
    fn current(&self, root: &Path, changes: &Changes, path: &Path) -> Result<Option<Vec<u8>>> {
        if let Some(contents) = changes.get(path) {
            return Ok(contents.clone());
        }
        let file = root.join(path);
        if path.ancestors().skip(1).any(|folder| matches!(changes.get(folder), Some(Some(_))))
            || (file.exists() && !file.is_file())
        {
            return Err(self.error(path, "it cannot be a file, since it or a folder above it is something else"));
        }
        match fs_err::read(file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| self.error(path, &error.to_string())),
        }
    }

    /// An edit that leaves the contents as they were must make a script executable, or it has no effect.
    fn check_change_of_mode(&self, contents: &[u8]) -> Result<()> {
        match self.header.new_mode {
            Some(Mode::Executable) if is_script(contents) => Ok(()),
            Some(_) => Err(self
                .error(self.path(), "only its mode is to change, and a patch can only make a `#!` script executable")
                .hint("remove that part of the patch; `git -c core.fileMode=false diff` leaves it out")),
            None => Err(self.error(self.path(), "the patch leaves it as it is")),
        }
    }

    fn missing(&self, path: &Path) -> Error {
        self.error(path, "the source has no such file")
            .hint("make the patch in the source's top folder, so that its paths are `a/` and then the path from there")
    }

    fn error(&self, path: &Path, cause: &str) -> Error {
        Error::bad_input(format!("the patch `{}` does not apply", self.patch.display()))
            .detail(format!("`{}`: {cause}", path.display()))
            .hint("make the patch again from this source, or remove it if the source has the change already")
    }
}

fn is_link(root: &Path, path: &Path) -> bool {
    !path.as_os_str().is_empty() && root.join(path).is_symlink()
}
