//! Decides whether a file may be written, from the contents of what is in its place.

use std::fs::Metadata;
use std::path::Path;
use std::path::PathBuf;

use super::content::digest_at;
use super::lists::Written;
use super::{Content, Output};
use crate::base::host;

/// A file that is to be in the folder.
pub struct Wanted<'a> {
    pub path: PathBuf,
    pub digest: String,
    pub content: Content<'a>,
    /// Whether it may be a hard link to an equal file of the tree.
    pub is_shared: bool,
}

pub enum Verdict {
    /// Nothing is there, or a file of ours with the digest `earlier`.
    Write {
        earlier: Option<String>,
    },
    AlreadyThere(Written),
    /// The user has changed our text, and we have nothing newer.
    KeepEdit(Written),
    /// The user has changed our file, and their version cannot stay.
    Changed,
    Foreign,
}

/// An edit of such a file would change other variants too.
pub fn is_writable_hard_link(file: &Path, meta: &Metadata) -> bool {
    host::has_other_names(file, meta) && !meta.permissions().readonly()
}

impl Output {
    pub(super) fn judge(&self, list: &str, wanted: &Wanted) -> Verdict {
        let file = self.root.join(&wanted.path);
        let Ok(meta) = file.symlink_metadata() else { return Verdict::Write { earlier: None } };
        let listed = self.lists.get(list).and_then(|list| list.files.get(&wanted.path));
        let unchanged = listed.filter(|written| written.digest == wanted.digest);
        let needs_copy = wanted.is_shared && is_writable_hard_link(&file, &meta);
        if let Some(written) = unchanged.filter(|written| written.looks_untouched(&meta) && !needs_copy) {
            return Verdict::AlreadyThere(written.clone());
        }

        let records = Vec::from_iter(self.lists.records_of(&wanted.path).map(|(_, written)| written));
        let Some(now) = digest_at(&file, &meta) else { return Verdict::Foreign };
        if now == wanted.digest {
            let was_found = !records.iter().any(|written| written.has(&now) && !written.was_found);
            // Some archives and caches lose the modes.
            let lacks_mode = wanted.content.is_program() && !host::is_executable(&meta);
            if !lacks_mode && (was_found || !is_writable_hard_link(&file, &meta)) {
                return Verdict::AlreadyThere(Written { was_found, ..Written::new(&now, &meta) });
            }
            return Verdict::Write { earlier: None };
        }
        // A crash can leave a new file empty, and an empty file holds nothing to lose.
        let is_emptied = meta.len() == 0 && !records.is_empty();
        if is_emptied || records.iter().any(|written| written.has(&now)) || self.also_ours.contains(&now) {
            return Verdict::Write { earlier: Some(now) };
        }
        match unchanged {
            // A tree that is reported as ready must have our libraries, and an installation all of our files.
            Some(written) if !self.is_installation && !wanted.content.is_binary() => Verdict::KeepEdit(written.clone()),
            _ if records.is_empty() => Verdict::Foreign,
            _ => Verdict::Changed,
        }
    }
}
