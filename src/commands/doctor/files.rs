//! Whether the headers, libraries and pkg-config files in a folder are the target's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::environment::Patient;
use crate::base::{fixed_regex, host, process, tree};
use crate::clang::args;
use crate::machine::inspect::{Content, Mapped};
use crate::machine::{Level, Misfit};

/// A folder with one of these would hide the C library's own.
const STANDARD_HEADERS: [&str; 8] =
    ["stdio.h", "stdlib.h", "string.h", "stdint.h", "stddef.h", "errno.h", "math.h", "features.h"];
/// Enough to tell what a folder is for.
const MOST_FILES: usize = 200;

fn files(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    tree::children(folder).into_iter().filter(|file| is_wanted(&tree::name(file))).take(MOST_FILES).collect()
}

impl Patient<'_> {
    fn is_in_sysroot(&self, folder: &Path) -> bool {
        self.existing.is_some_and(|existing| existing.holds(folder))
    }

    fn host_conflict(&self, folder: &Path) -> Option<String> {
        (host::is_system_folder(folder) && !self.is_in_sysroot(folder))
            .then(|| format!("`{}` is a folder of the host", folder.display()))
    }

    pub fn header_conflict(&self, folder: &Path) -> Option<String> {
        // Headers do not say what they are for, but the libraries beside them may.
        let beside = folder.join("../lib");
        let has_fitting_libc =
            || beside.join("libc.a").is_file() && self.file_conflict(&beside.join("libc.a")).is_none();
        let hiding = STANDARD_HEADERS.iter().find(|name| folder.join(name).is_file());
        let hiding = hiding.filter(|_| !self.is_in_sysroot(folder) && !has_fitting_libc());
        let hides = |name| format!("`{}` has a `{name}` that would hide the target's", folder.display());
        self.host_conflict(folder).or(hiding.map(hides)).or_else(|| {
            let cause = self.library_conflict(&beside.canonicalize().ok().filter(|_| folder.ends_with("include"))?)?;
            Some(format!("`{}` belongs with libraries that do not fit: {cause}", folder.display()))
        })
    }

    pub fn library_conflict(&self, folder: &Path) -> Option<String> {
        let is_library =
            |name: &str| [".a", ".o", ".so"].iter().any(|end| name.ends_with(end)) || name.contains(".so.");
        self.host_conflict(folder)
            .or_else(|| files(folder, is_library).iter().find_map(|file| self.file_conflict(file)))
    }

    pub fn file_conflict(&self, file: &Path) -> Option<String> {
        let objects = Mapped::open(file).ok()?.objects(&file.to_string_lossy()).ok()?;
        objects
            .iter()
            .find_map(|object| Some(format!("`{}` does not fit: {}", object.name, self.misfit(&object.content)?)))
    }

    pub fn misfit(&self, content: &Content) -> Option<String> {
        let target = &self.wanted.target.code;
        match content {
            Content::Code(code) => code.misfits(target, Level::Links).first().map(Misfit::to_string),
            Content::Foreign(machine) => Some(format!("it is for {machine}, and the target is {}", target.arch)),
            Content::Bitcode => None,
        }
    }

    pub fn package_conflict(&self, folder: &Path) -> Option<String> {
        let of_package = |file: &PathBuf| {
            let flags = package_flags(&process::text(Mapped::open(file).ok()?.bytes()));
            let cause = self.path_conflicts(&args::parse(&flags)).into_iter().next()?;
            Some(format!("`{}` is not for the target: {cause}", file.display()))
        };
        // The paths in a sysroot's files are relative to it.
        let packages =
            if self.is_in_sysroot(folder) { Vec::new() } else { files(folder, |name| name.ends_with(".pc")) };
        self.host_conflict(folder).or_else(|| packages.iter().find_map(of_package))
    }
}

/// The `Cflags` and `Libs` of a pkg-config file, with its variables filled in.
fn package_flags(text: &str) -> Vec<String> {
    const LONGEST_VALUE: usize = 4096;
    const MOST_LINES: usize = 1000;
    let reference = fixed_regex::text(r"\$\{([^{}]*)\}");
    let (mut variables, mut flags) = (HashMap::<&str, String>::new(), Vec::new());
    for line in text.lines().take(MOST_LINES) {
        let Some((name, value)) = line.split_once([':', '=']) else { continue };
        let fill = |found: &regex::Captures| {
            let (whole, [variable]) = found.extract();
            variables.get(variable).map_or(whole, String::as_str).to_owned()
        };
        let cut = |text: &str| -> String { text.chars().take(LONGEST_VALUE).collect() };
        let value = cut(&reference.replace_all(&cut(value.trim()), fill));
        match name.trim() {
            variable if line.as_bytes().get(name.len()) == Some(&b'=') => drop(variables.insert(variable, value)),
            "Cflags" | "CFlags" | "Libs" => flags.extend(shlex::split(&value).unwrap_or_default()),
            _ => {}
        }
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_packages_never_panic() {
        let text = "prefix=/usr\nlib = ${prefix}/lib\nName: a\nLibs: -L${lib} '-la b'\nCflags: -I${other}\n";
        assert_eq!(package_flags(text), ["-L/usr/lib", "-la b", "-I${other}"]);
        crate::base::mutations::of_text(&[text], 300, |text| drop(package_flags(text)));
    }
}
