//! The rules of Android's loader, as bionic's linker has them at each API level.

mod dependencies;
mod format;
pub mod package;
mod pages;
mod relocations;
mod scope;
mod symbols;
mod system;

use super::{File, Findings, Problem};
use crate::base::Result;
use crate::machine::Arch;
use crate::machine::inspect::Loading;
use scope::{Home, Scope};
pub use system::Stubs;

/// Some rules go by the device, and others by the level that the app says it targets.
#[derive(Debug, Clone, Copy)]
pub struct Levels {
    /// The level of the oldest device that must load the code.
    pub device: u32,
    pub target: u32,
}

/// Where a fault stops the loader.
#[derive(Clone, Copy)]
enum When {
    Always,
    OnDevicesBelow(u32),
    OnDevicesFrom(u32),
    /// Only where both the app's target and the device have this level or a later one.
    InAppsThatTarget(u32),
}

struct Fault {
    when: When,
    cause: String,
    hint: &'static str,
}

impl Fault {
    fn new(when: When, cause: impl Into<String>, hint: &'static str) -> Self {
        Self { when, cause: cause.into(), hint }
    }
}

/// A shared library or a program.
struct Library<'a> {
    file: &'a File,
    arch: Arch,
    loading: Loading,
    /// Its path in the package, or else its name as given.
    path: &'a str,
    /// `None` if it is only there for others to use.
    levels: Option<Levels>,
    /// Whether the installer leaves it where the loader looks.
    is_installed: bool,
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl<'a> Library<'a> {
    /// `None` unless the file is a shared library or a program, for a machine that we know.
    fn read(file: &'a File, path: &'a str) -> Result<Option<Self>> {
        let (Some(loading), Some((_, code))) = (file.bytes.loading(&file.name)?, file.codes().next()) else {
            return Ok(None);
        };
        Ok(Some(Self { file, arch: code.arch, loading, path, levels: None, is_installed: true }))
    }

    fn warn(&self, what: impl Into<String>, cause: impl Into<String>, hint: &str, findings: &mut Findings) {
        findings.warn(&self.file.name, what, cause, hint);
    }
}

/// Checks files that are in no package. Without a `level`, each is held to that of its own note, if it has one.
pub fn check(files: &[File], level: Option<u32>, stubs: Option<&Stubs>, findings: &mut Findings) -> Result<()> {
    let mut libraries = Vec::new();
    for file in files {
        if let Some(library) = Library::read(file, &file.name)? {
            let levels = level.or(library.loading.android_level).map(|level| Levels { device: level, target: level });
            libraries.push(Library { levels, ..library });
        }
    }
    check_scope(&Scope::new(libraries, Home::Unknown, &[], stubs), findings);
    Ok(())
}

fn check_scope(scope: &Scope, findings: &mut Findings) {
    for (index, library) in scope.libraries.iter().enumerate() {
        symbols::check_tls_bounds(scope, library, findings);
        let Some(levels) = library.levels else { continue };
        let mut faults = pages::faults(library);
        // The kernel alone loads a static program.
        let is_static = library.loading.is_program && library.loading.interpreter.is_none();
        if !is_static {
            faults.extend(format::faults(library));
            faults.extend(relocations::faults(library, scope.is_loaded_at_start(index)));
            faults.extend(dependencies::faults(scope, index, levels, findings));
            faults.extend(symbols::faults(scope, index, levels, findings));
        }
        let is_packaged = !matches!(scope.home, Home::Unknown);
        faults.into_iter().for_each(|fault| report(library, fault, levels, is_packaged, findings));
    }
}

/// A package is installed on every later device too, so a rule of later devices refuses it.
fn report(library: &Library, fault: Fault, levels: Levels, is_packaged: bool, findings: &mut Findings) {
    let Fault { when, cause, hint } = fault;
    let mut causes = vec![cause];
    let (is_refused, what) = match when {
        When::OnDevicesBelow(level) if levels.device >= level => return,
        When::OnDevicesFrom(level) if levels.device < level => {
            (is_packaged, format!("on Android from API level {level} on"))
        }
        When::InAppsThatTarget(level) if levels.target < level => {
            (false, format!("in an app that targets API level {level} or later"))
        }
        When::InAppsThatTarget(level) if levels.device < level => {
            causes.push(format!("the app targets level {}", levels.target));
            (true, format!("on Android from API level {level} on"))
        }
        _ => (true, format!("on Android at API level {}", levels.device)),
    };
    let list = if is_refused { &mut findings.problems } else { &mut findings.warnings };
    list.push(Problem::new(&library.file.name, format!("will not load {what}"), causes, hint));
}
