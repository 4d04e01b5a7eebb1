//! Applies built-in fixes to a mirror. One that edits nothing is an error, unless the source no longer needs it.

use std::path::{Path, PathBuf};

use regex::bytes::Regex;

use super::mirror::Mirror;
use super::{Edit, Fix};
use crate::base::{Error, Result, tree};
use crate::source::View;

/// A file in the source, with the name of a fix on each line.
const SKIP_LIST: &str = "crosskiln-skipped-fixes.txt";
/// The files that are searched for a fix's `sign`. Manuals and change logs would also name faults that are long gone.
const CODE_ENDINGS: [&str; 10] = ["c", "h", "S", "cpp", "d", "build", "options", "txt", "cmake", "in"];

pub fn apply(mirror: &Mirror, view: &View, fix: &Fix) -> Result<()> {
    let root = mirror.root();
    // If the view shows only some folders of a source, each folder has its own list.
    let part =
        view.folders.iter().find(|folder| fix.paths.first().is_some_and(|path| Path::new(path).starts_with(folder)));
    let skip_list = Path::new(part.unwrap_or(&"")).join(SKIP_LIST);
    let is_listed = |list: String| list.lines().any(|line| line.trim() == fix.name);
    let can_be_skipped = !matches!(fix.edit, Edit::Overwrite { .. });
    if can_be_skipped && std::fs::read_to_string(root.join(&skip_list)).is_ok_and(is_listed) {
        return Ok(());
    }
    let place = fix.paths.iter().find(|path| root.join(path).exists());
    let files = files_at(root, place.map_or("", String::as_str))?;
    if place.map_or(Ok(false), |place| edit(mirror, place, &files, &fix.edit))? {
        return Ok(());
    }

    let mut error = Error::bad_input(format!("the built-in fix `{}` does not apply to {}", fix.name, view.title()));
    error = error.detail(match (place, &fix.edit) {
        (Some(place), Edit::Replace { pattern, .. }) => format!("nothing in `{place}` matches `{pattern}`"),
        _ => format!("the source has no `{}`", fix.paths.join("` or `")),
    });
    if let Some(sign) = fix.sign {
        let pattern = regex(sign);
        let is_code =
            |file: &&PathBuf| file.extension().is_some_and(|end| CODE_ENDINGS.iter().any(|code| end == *code));
        let has_sign = |file: &&PathBuf| std::fs::read(root.join(file)).is_ok_and(|text| pattern.is_match(&text));
        let Some(file) = files.iter().filter(is_code).find(has_sign) else { return Ok(()) };
        error = error.detail(format!("the source may still need it, since `{}` matches `{sign}`", file.display()));
    }
    let skip = format!("add the line `{}` to `{}` in it", fix.name, skip_list.display());
    let or_skip =
        if can_be_skipped { format!("; or, if yours is right without the fix, {skip}") } else { String::new() };
    Err(error.hint(format!("use the pinned source{or_skip}")))
}

/// The file itself, or those of a folder, relative to `root`.
fn files_at(root: &Path, path: &str) -> Result<Vec<PathBuf>> {
    if root.join(path).is_file() {
        return Ok(vec![path.into()]);
    }
    Ok(tree::files(&root.join(path))?.iter().map(|file| Path::new(path).join(file)).collect())
}

/// Returns whether there was anything to edit.
fn edit(mirror: &Mirror, place: &str, files: &[PathBuf], edit: &Edit) -> Result<bool> {
    let read = |file: &Path| fs_err::read(mirror.root().join(file));
    match edit {
        Edit::Wrap { before, after } => {
            for file in files {
                mirror.replace(file, Some(&[before.as_bytes(), &read(file)?, after.as_bytes()].concat()))?;
            }
            Ok(!files.is_empty())
        }
        Edit::Overwrite { text } => mirror.replace(Path::new(place), Some(text.as_bytes())).map(|()| true),
        Edit::Add { file, text } => {
            let file = Path::new(place).join(file);
            if !files.contains(&file) {
                mirror.replace(&file, Some(text.as_bytes()))?;
            }
            Ok(true)
        }
        Edit::AddAll { files } => {
            for (file, text) in files {
                mirror.replace(&Path::new(place).join(file), Some(text.as_bytes()))?;
            }
            Ok(true)
        }
        Edit::Replace { pattern, with } => {
            let (pattern, mut has_matched) = (regex(pattern), false);
            for file in files {
                let original = read(file)?;
                if pattern.is_match(&original) {
                    has_matched = true;
                    mirror.replace(file, Some(&pattern.replace_all(&original, with.as_bytes())))?;
                }
            }
            Ok(has_matched)
        }
    }
}

/// Over bytes, since not every source file is UTF-8.
#[expect(clippy::expect_used, reason = "the patterns stand in our recipes")]
fn regex(pattern: &str) -> Regex {
    regex::bytes::RegexBuilder::new(pattern).unicode(false).build().expect("recipes hold valid patterns")
}
