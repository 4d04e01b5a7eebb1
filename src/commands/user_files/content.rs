//! What is to be written at a path, and what is there now.

use std::fs::Metadata;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use super::Draft;
use crate::base::{Result, host, tree};
use crate::store;

pub enum Content<'a> {
    File(PathBuf),
    /// A symbolic link.
    Link(String),
    Text(&'a str),
}

impl Content<'_> {
    /// What is at the path, without following a link.
    pub(super) fn at(path: PathBuf) -> Self {
        std::fs::read_link(&path).map_or(Self::File(path), |to| Self::Link(to.to_string_lossy().into_owned()))
    }

    pub(super) fn digest(&self) -> Result<String> {
        Ok(match self {
            Self::File(from) => store::file_digest(from)?,
            Self::Link(to) => format!("link to {to}"),
            Self::Text(text) => store::digest(text),
        })
    }

    pub(super) fn is_program(&self) -> bool {
        match self {
            Self::File(from) => from.metadata().is_ok_and(|meta| host::is_executable(&meta)),
            Self::Link(_) => false,
            Self::Text(text) => text.starts_with("#!"),
        }
    }

    /// Whether it is a library, an object or a program, all of which have a null near their start.
    pub(super) fn is_binary(&self) -> bool {
        let Self::File(from) = self else { return false };
        let mut start = Vec::new();
        let read = std::fs::File::open(from).and_then(|file| file.take(4096).read_to_end(&mut start));
        read.is_err() || start.contains(&0)
    }

    pub(super) fn write(&self, to: &Path) -> Result<()> {
        tree::create_parent(to)?;
        let new_draft = || Draft::new_in(to.parent().unwrap_or(to));
        let draft = match self {
            Self::Link(neighbour) => {
                return Ok(tree::remove_if_present(to).and_then(|()| host::symlink(neighbour, to))?);
            }
            Self::File(from) => {
                let mut draft = new_draft()?;
                std::io::copy(fs_err::File::open(from)?.file_mut(), draft.file())?;
                draft
            }
            Self::Text(text) => {
                let mut draft = new_draft()?;
                draft.file().write_all(text.as_bytes())?;
                draft
            }
        };
        if self.is_program() {
            draft.make_program()?;
        }
        Ok(draft.finish(to)?)
    }
}

/// The digest of the file or link at `path`. A folder, a pipe or an unreadable file has none.
pub(super) fn digest_at(path: &Path, meta: &Metadata) -> Option<String> {
    (meta.is_file() || meta.is_symlink()).then(|| Content::at(path.to_owned()).digest().ok())?
}
