//! Checks the names that become a toolchain's folders and files: of variants, and of C libraries.

use std::collections::HashMap;
use std::sync::Arc;

use super::document::Document;
use super::schema::{At, File};
use super::{NONE, Stated, is_plain_word};
use crate::base::{Error, Result};
use crate::runtime::LibcName;
use crate::source::Project;

/// The top folders of a toolchain that are crosskiln's or the tools'.
const TAKEN_FOLDERS: [&str; 7] = ["bin", "include", "lib", "libexec", "licenses", "share", "sysroots"];

pub fn check(document: &Arc<Document>, name: &At<String>) -> Result<()> {
    if !is_plain_word(name) {
        let hint = "start with a letter or digit, and use only those, `_`, `-`, `.` and `+`";
        return Err(document.error(name, format!("`{name}` cannot name a variant's folder")).hint(hint));
    }
    // A variant may get a `bin/<name>.cfg`, as each C library does.
    let is_libc = name.parse().is_ok_and(|libc: LibcName| libc.edition.is_none() && libc.is_for_bare_metal());
    if is_libc || name.eq_ignore_ascii_case(NONE) {
        return Err(document.error(name, format!("the name `{name}` is reserved")).hint("choose another"));
    }
    Ok(())
}

/// With just two levels, no variant's folder can lie within another's.
pub fn checked_dir(document: &Arc<Document>, dir: &At<String>) -> Result<String> {
    let is_free = |top: &str| !TAKEN_FOLDERS.iter().any(|taken| taken.eq_ignore_ascii_case(top));
    match dir.trim().trim_end_matches('/').split_once('/') {
        Some((top, own)) if is_plain_word(top) && is_plain_word(own) && is_free(top) => Ok(format!("{top}/{own}")),
        _ => Err(document
            .error(dir, format!("`{dir}` cannot be a variant's folder"))
            .hint("give two plain names that the toolchain does not use, such as `aarch64-unknown-linux-musl/a53`")),
    }
}

/// `--libc` must have the effect that it names.
pub fn check_libcs(asked: &[LibcName], variants: &[Stated]) -> Result<()> {
    for (index, libc) in asked.iter().enumerate() {
        if asked.iter().take(index).any(|earlier| earlier == libc) {
            return Err(Error::bad_input(format!("`--libc` names {libc} twice")).hint("name each C library once"));
        }
        if !variants.iter().any(|variant| variant.options.libc_name() == *libc && !variant.is_for_gpu()) {
            return Err(Error::bad_input(format!("`--libc` names {libc}, and no variant gets it"))
                .hint("a variant gets those that suit its triple, unless it or `[defaults]` has a `libc` of its own"));
        }
    }
    Ok(())
}

/// Without a source of its own, a further picolibc would be the first one again.
pub fn check_editions<'a>(variants: impl Iterator<Item = &'a Stated>, file: &File) -> Result<()> {
    let mut libcs = variants.map(|variant| variant.options.libc_name());
    match libcs.find(|libc| libc.edition.is_some() && !file.sources.contains_key(&libc.source(Project::Picolibc))) {
        Some(libc) => Err(Error::bad_input(format!("the C library `{libc}` has no source"))
            .hint(format!("give the manifest a table `[sources.\"{libc}\"]`, such as with `version = \"1.8.12\"`"))),
        None => Ok(()),
    }
}

/// Names must differ in more than letter case, since toolchains are unpacked on file systems that ignore case.
pub fn check_unique(variants: &[Stated]) -> Result<()> {
    let mut seen = HashMap::new();
    for edition in variants.iter().filter_map(|variant| variant.options.libc_name().edition) {
        seen.insert(edition.to_string(), format!("a C library `{edition}`"));
    }
    for variant in variants {
        let in_multilib = format!("{}/{}", variant.options.libc_name(), variant.folder);
        for name in [variant.name.clone(), variant.dir.clone().unwrap_or(in_multilib)] {
            if let Some(first) = seen.insert(name.to_lowercase(), format!("a variant `{}`", variant.name)) {
                let place = variant.dir.iter().filter(|dir| **dir == name).map(|dir| format!(" in `{dir}`"));
                let hint = "rename one; an axis adds suffixes such as `_noexceptions`, which count too";
                let message = format!("there is already {first}{}", String::from_iter(place));
                return Err(variant.place.error(message).hint(hint));
            }
        }
    }
    Ok(())
}
