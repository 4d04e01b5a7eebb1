//! The variables that build systems read, each checked against the target.

use std::path::{Path, PathBuf};

use super::Finding;
use crate::base::net::redact::masked;
use crate::base::{Error, Result};
use crate::clang::{Arg, Compiler, args};
use crate::commands::driver::Wanted;
use crate::machine::{Flags, Level, Target};
use crate::runtime::sysroot::{self, Existing};
use crate::store::Store;

#[derive(Clone, Copy)]
enum Role {
    /// A compiler, with the variable that holds its flags.
    Compiler(&'static str),
    /// A tool, with the arguments that make it read the object `probe.o`.
    Tool(&'static [&'static str]),
    Flags,
    HeaderPath,
    LibraryPath,
    PackagePath,
}

const VARIABLES: [(&str, Role); 25] = [
    ("CC", Role::Compiler("CFLAGS")),
    ("CXX", Role::Compiler("CXXFLAGS")),
    ("CCLD", Role::Compiler("LDFLAGS")),
    ("LDSHARED", Role::Compiler("LDFLAGS")),
    ("LDCXXSHARED", Role::Compiler("LDFLAGS")),
    ("LD", Role::Tool(&["-r", "probe.o", "-o", "linked.o"])),
    ("AR", Role::Tool(&["rcs", "probe.a", "probe.o"])),
    ("NM", Role::Tool(&["probe.o"])),
    ("OBJCOPY", Role::Tool(&["probe.o", "copy.o"])),
    ("STRIP", Role::Tool(&["-g", "probe.o", "-o", "stripped.o"])),
    ("CPPFLAGS", Role::Flags),
    ("CFLAGS", Role::Flags),
    ("CXXFLAGS", Role::Flags),
    ("ASFLAGS", Role::Flags),
    ("LDFLAGS", Role::Flags),
    ("LDLIBS", Role::Flags),
    ("LIBS", Role::Flags),
    ("CPATH", Role::HeaderPath),
    ("C_INCLUDE_PATH", Role::HeaderPath),
    ("CPLUS_INCLUDE_PATH", Role::HeaderPath),
    ("LIBRARY_PATH", Role::LibraryPath),
    ("LD_RUN_PATH", Role::LibraryPath),
    ("PKG_CONFIG_PATH", Role::PackagePath),
    ("PKG_CONFIG_LIBDIR", Role::PackagePath),
    ("TARGET_PKG_CONFIG_PATH", Role::PackagePath),
];

/// The target that the environment is held against.
pub struct Patient<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub wanted: &'a Wanted,
    pub existing: Option<&'a Existing>,
    /// Where compilers and tools are tried out.
    pub folder: &'a Path,
}

pub fn examine(
    store: &Store,
    compiler: &Compiler,
    wanted: &Wanted,
    existing: Option<&Existing>,
) -> Result<Vec<Finding>> {
    let folder = tempfile::tempdir()?;
    let patient = Patient { store, compiler, wanted, existing, folder: folder.path() };
    patient.write_probe()?;
    let finding = |(name, role): (&str, Role)| {
        let value = std::env::var_os(name)?.to_string_lossy().into_owned();
        if value.trim().is_empty() {
            return None;
        }
        let outcome = match patient.conflicts(role, &value) {
            causes if causes.is_empty() => Ok(masked(&value)),
            causes => Err(Error::failed(format!("`{name}` does not suit `{}`", wanted.target.label()))
                .details(causes.iter().map(|cause| masked(cause)))
                .hint(fix(name, role))),
        };
        Some(Finding { subject: name.into(), outcome, is_optional: false })
    };
    Ok(VARIABLES.into_iter().filter_map(finding).chain(super::ldc::examine(Some(&patient))).collect())
}

fn fix(name: &str, role: Role) -> String {
    match role {
        Role::Compiler(_) | Role::Tool(_) => {
            format!("set `{name}` to the tool that `crosskiln export env --out DIR -- FLAGS` writes, or unset it")
        }
        Role::Flags => format!("take that out of `{name}`"),
        _ => format!("unset `{name}`, or leave only the target's folders in it"),
    }
}

impl Patient<'_> {
    fn conflicts(&self, role: Role, value: &str) -> Vec<String> {
        let folders = || {
            std::env::split_paths(value).map(|folder| if folder == Path::new("") { PathBuf::from(".") } else { folder })
        };
        match (role, shlex::split(value)) {
            (Role::HeaderPath, _) => folders().filter_map(|folder| self.header_conflict(&folder)).collect(),
            (Role::LibraryPath, _) => folders().filter_map(|folder| self.library_conflict(&folder)).collect(),
            (Role::PackagePath, _) => folders().filter_map(|folder| self.package_conflict(&folder)).collect(),
            (_, None) => vec!["a quote in it is not closed".into()],
            (Role::Compiler(flags), Some(command)) => self.compiler_conflicts(&command, flags),
            (Role::Tool(args), Some(command)) => self.tool_conflicts(&command, args),
            (Role::Flags, Some(words)) => self.flag_conflicts(&words),
        }
    }

    pub fn flag_conflicts(&self, words: &[String]) -> Vec<String> {
        let args = args::parse(words);
        let mut causes = self.path_conflicts(&args);
        let added = Flags::of(&args).code;
        if added.is_empty() {
            return causes;
        }
        let shown = added.join(" ");
        match Target::resolve(self.store, self.compiler, &Flags::of_words(&[&self.wanted.flags, words].concat())) {
            Ok(changed) => {
                let misfits = changed.code.misfits(&self.wanted.target.code, Level::Links);
                causes.extend(misfits.iter().map(|misfit| format!("with `{shown}`, code does not fit: {misfit}")));
                if changed.system != self.wanted.target.system {
                    causes.push(format!("with `{shown}`, code is for {}", changed.system));
                }
            }
            Err(error) => causes.push(format!("clang refuses `{shown}` for this target: {}", error.summary())),
        }
        causes
    }

    pub fn path_conflicts(&self, args: &[Arg]) -> Vec<String> {
        let in_folder = |(option, folder): (&str, &str)| match option {
            "-L" => self.library_conflict(Path::new(folder)),
            _ => self.header_conflict(Path::new(folder)),
        };
        let of_word = |arg: &Arg| match arg {
            Arg::Input(file) => self.file_conflict(Path::new(file)),
            Arg::Flag(flag) => {
                let root = Path::new(flag.strip_prefix("--sysroot=")?);
                self.library_conflict(sysroot::library_folders(root, &self.wanted.target.code).first()?)
            }
            Arg::Pair(..) => None,
        };
        args::search_folders(args).filter_map(in_folder).chain(args.iter().filter_map(of_word)).collect()
    }
}
