//! Which files of a folder are its patches.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::MOST_MIB;
use crate::base::{Error, Result, bounded, fixed_regex, quoted_list, tree};

/// quilt's list of the patches to apply.
const SERIES: &str = "series";

/// The folder's `*.patch` and `*.diff` files, sorted by name. Sub-folders are where patches are set aside.
pub fn patches(folder: &Path) -> Result<Vec<PathBuf>> {
    let refusal = |cause: String| {
        Error::bad_input(format!("cannot use the folder of patches `{}`", folder.display())).detail(cause)
    };
    let mut files = Vec::new();
    for item in fs_err::read_dir(folder)? {
        files.extend(Some(item?.path()).filter(|file| !file.is_dir() && !is_litter(&tree::name(file))));
    }
    files.sort();
    let (patches, others): (Vec<PathBuf>, Vec<PathBuf>) = files.into_iter().partition(|file| has_patch_ending(file));
    for file in others.iter().filter(|file| file.is_file()) {
        if looks_like_patch(file)? {
            let cause =
                format!("`{}` looks like a patch, and only `*.patch` and `*.diff` are applied", tree::name(file));
            return Err(refusal(cause).hint("rename it to apply it, or move it into a sub-folder to set it aside"));
        }
    }
    if patches.is_empty() {
        return Err(refusal("it holds no `*.patch` or `*.diff` file".into())
            .hint("sub-folders are not searched; name each in `patches`, or remove this folder from there"));
    }
    let names = Vec::from_iter(patches.iter().map(|file| tree::name(file)));
    if let Some(listed) = series(folder)?.filter(|listed| *listed != names) {
        return Err(refusal(format!("its `{SERIES}` lists {}", quoted_list(listed)))
            .detail(format!("by their names, its patches are {}", quoted_list(names)))
            .hint("name the files one by one in `patches`, in the order that you want"));
    }
    Ok(patches)
}

/// Hidden files, such as the `._*` of macOS, and editors' backups.
fn is_litter(name: &str) -> bool {
    name.starts_with(['.', '#']) || name.ends_with('~')
}

fn has_patch_ending(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("patch") || ending.eq_ignore_ascii_case("diff"))
}

/// By its contents, or by a name such as `fix.patch.gz`.
fn looks_like_patch(file: &Path) -> Result<bool> {
    static HEADER: LazyLock<regex::Regex> =
        LazyLock::new(|| fixed_regex::text(r"(?m)^(diff --git |--- .*\n\+\+\+ |\*\*\* .*\n--- )"));
    Ok(has_patch_ending(&file.with_extension("")) || HEADER.is_match(&bounded::read_lossy(file, "a patch", MOST_MIB)?))
}

/// The entries of the folder's `series` file. `-p1` is dropped, since all patches are applied that way.
fn series(folder: &Path) -> Result<Option<Vec<String>>> {
    let file = folder.join(SERIES);
    if !file.is_file() {
        return Ok(None);
    }
    let text = bounded::read_lossy(&file, "a series of patches", MOST_MIB)?;
    let entry = |line: &str| {
        let words = line.split_whitespace().take_while(|word| !word.starts_with('#')).filter(|word| *word != "-p1");
        Vec::from_iter(words).join(" ").trim_start_matches("./").to_owned()
    };
    Ok(Some(text.lines().map(entry).filter(|entry| !entry.is_empty()).collect()))
}
