//! Patches. They are applied in memory to a pristine tree, so none is ever applied twice and no checkout changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};

use super::unpack::is_contained;
use crate::error::{Error, Result};
use crate::{process, store};

/// New contents by path. `None` deletes the file.
pub type Changes = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// What one patch file does to one source file.
#[derive(Debug, Clone)]
pub struct Edit {
    pub patch: PathBuf,
    from: Option<PathBuf>,
    to: Option<PathBuf>,
    keeps_original: bool,
    hunks: Vec<u8>,
}

/// The edits of a patch file, or of a folder's `*.patch` and `*.diff` files in the order of their names.
pub fn read(path: &Path) -> Result<Vec<Edit>> {
    if !path.is_dir() {
        return read_file(path);
    }
    let is_patch = |file: &PathBuf| {
        file.extension().is_some_and(|end| end.eq_ignore_ascii_case("patch") || end.eq_ignore_ascii_case("diff"))
    };
    let mut edits = Vec::new();
    for file in store::tree::files(path)?.into_iter().filter(is_patch) {
        edits.extend(read_file(&path.join(file))?);
    }
    Ok(edits)
}

fn read_file(path: &Path) -> Result<Vec<Edit>> {
    let bad = |why: String| {
        Error::bad_input(format!("cannot use the patch `{}`", path.display()))
            .detail(why)
            .hint("make it with `git diff`, `git format-patch` or `diff -ru`, with paths such as `a/file` and `b/file`")
    };
    let text = as_written(&fs_err::read(path).map_err(|error| bad(error.to_string()))?);
    // diffy reads the function's name after a hunk's header, but does not write it back as it was.
    let text = crate::fixed_regex::bytes(r"(?m-u)^(@@ [-+0-9, ]+ @@).*$").replace_all(&text, b"$1");
    let is_git = text.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"diff --git "));
    let options = if is_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };

    let mut edits = Vec::new();
    for file in PatchSet::parse_bytes(&text, options) {
        let file = file.map_err(|error| bad(error.to_string()))?;
        let patch = file.patch().as_text().ok_or_else(|| bad("it changes a binary file".into()))?;
        // `diff -N` writes a new file as a change to one without lines.
        let starts_empty =
            matches!(patch.hunks(), [only] if only.old_range().start() == 0 && only.old_range().is_empty());
        let name = |bytes: &[u8]| Some(PathBuf::from(process::text(bytes)));
        // Git writes renames and copies without `a/` and `b/`.
        let (from, to) = match (file.operation(), &file.operation().strip_prefix(1)) {
            (FileOperation::Rename { from, to } | FileOperation::Copy { from, to }, _) => (name(from), name(to)),
            (_, FileOperation::Modify { modified, .. }) if starts_empty && !is_git => (None, name(modified)),
            (_, FileOperation::Modify { modified, .. }) => (name(modified), name(modified)),
            (_, FileOperation::Create(path)) => (None, name(path)),
            (_, FileOperation::Delete(path)) => (name(path), None),
            _ => unreachable!("stripping a prefix keeps the kind of operation"),
        };
        if let Some(outside) = from.iter().chain(&to).find(|path| !is_contained(path)) {
            return Err(bad(format!("`{}` is outside the source tree", outside.display())));
        }
        let keeps_original = file.operation().is_copy();
        edits.push(Edit { patch: path.to_owned(), from, to, keeps_original, hunks: patch.to_bytes() });
    }
    if edits.is_empty() { Err(bad("it holds no changes".into())) } else { Ok(edits) }
}

/// Undoes what a Windows editor or checkout does to a whole file. A patch of a CRLF file has CRLF only within hunks.
fn as_written(bytes: &[u8]) -> Vec<u8> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let lines = || bytes.split_inclusive(|byte| *byte == b'\n');
    if !lines().any(|line| line.starts_with(b"+++ ") && line.ends_with(b"\r\n")) {
        return bytes.to_owned();
    }
    lines().flat_map(|line| line.strip_suffix(b"\r\n").map_or(line.to_owned(), |line| [line, b"\n"].concat())).collect()
}

fn leads_outside(root: &Path, path: &Path) -> bool {
    let leaves = |link: PathBuf| {
        !link.canonicalize().ok().zip(root.canonicalize().ok()).is_some_and(|(to, root)| to.starts_with(root))
    };
    path.ancestors().map(|part| root.join(part)).filter(|part| part.is_symlink()).any(leaves)
}

impl Edit {
    pub fn path(&self) -> &Path {
        self.to.as_deref().or(self.from.as_deref()).expect("an edit names a file")
    }

    pub fn digest(&self) -> String {
        store::digest_of(&(&self.from, &self.to, self.keeps_original, &self.hunks))
    }

    pub fn apply(&self, root: &Path, changes: &mut Changes) -> Result<()> {
        let does_not_apply = |why: String| {
            Error::bad_input(format!("the patch `{}` does not apply", self.patch.display()))
                .detail(format!("`{}`: {why}", self.path().display()))
                .hint("make the patch again from this source, or remove it if the source has the change already")
        };
        if self.from.iter().chain(&self.to).any(|path| leads_outside(root, path)) {
            return Err(does_not_apply("a link on its path leads out of the source tree".into()));
        }
        let current =
            |path: &PathBuf| changes.get(path).cloned().unwrap_or_else(|| std::fs::read(root.join(path)).ok());
        let before = match &self.from {
            Some(from) => current(from).ok_or_else(|| does_not_apply("the source has no such file".into()))?,
            None if self.to.as_ref().and_then(current).is_some() => {
                return Err(does_not_apply("it is to be created, and exists already".into()));
            }
            None => Vec::new(),
        };
        let hunks = diffy::Patch::from_bytes(&self.hunks).map_err(|error| does_not_apply(error.to_string()))?;
        let after = diffy::apply_bytes(&before, &hunks).map_err(|error| {
            let number: usize = error.to_string().rsplit('#').next().and_then(|n| n.parse().ok()).unwrap_or(1);
            let line = hunks.hunks().get(number - 1).map_or(0, |hunk| hunk.old_range().start());
            does_not_apply(format!("hunk {number}, at line {line}, does not match"))
        })?;
        if !self.keeps_original {
            changes.extend(self.from.clone().map(|from| (from, None)));
        }
        changes.extend(self.to.clone().map(|to| (to, Some(after))));
        Ok(())
    }
}
