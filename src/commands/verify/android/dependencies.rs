//! Whether the loader finds each library that a file needs, and may give it to an app.

use object::elf;

use super::When::{Always, InAppsThatTarget, OnDevicesBelow, OnDevicesFrom};
use super::scope::{self, APP, Home, RUNPATH, SONAME_ONLY, Scope, Source};
use super::system::{self, SHARED_CXX};
use super::{Fault, Levels, Library, file_name};
use crate::base::quoted_list;
use crate::commands::verify::Findings;

const PUBLIC_ONLY: u32 = 24;
const SYMBOL_VERSIONS: u32 = 23;
const GIVE_A_SONAME: &str = "link that library with `-Wl,-soname,NAME`, and link against it again";

pub fn faults(scope: &Scope, index: usize, levels: Levels, findings: &mut Findings) -> Vec<Fault> {
    let Some(library) = scope.libraries.get(index) else { return Vec::new() };
    let mut faults = Vec::from_iter(of_paths(library));
    for (name, source) in scope.needs(index) {
        faults.extend(match *source {
            Source::Found(_) => None,
            Source::Hidden(other) => of_hidden(scope, index, name, other, levels, findings),
            Source::System => of_public(name, levels),
            Source::Host(host) => {
                findings.leave_to(host, name);
                of_hosted(scope, library, name, host, findings)
            }
            Source::Missing => Some(of_missing(scope.home, name)),
        });
    }
    faults.extend(library.loading.versioned_libraries.iter().filter_map(|name| of_versions(scope, index, name)));
    faults
}

/// Only a 32-bit loader drops the folders, and only for old apps. A path of the device's own is there to be opened.
fn of_paths(library: &Library) -> Option<Fault> {
    let of_device = if library.arch.is_64_bit() { "/system/lib64/" } else { "/system/lib/" };
    let is_path = |name: &&String| name.strip_prefix(of_device).unwrap_or(name).contains('/');
    let paths: Vec<&String> = library.loading.needed.iter().filter(is_path).collect();
    let when = if library.arch.is_64_bit() { Always } else { InAppsThatTarget(23) };
    (!paths.is_empty())
        .then(|| Fault::new(when, format!("it names {} by a path in DT_NEEDED", quoted_list(paths)), GIVE_A_SONAME))
}

fn of_public(name: &str, levels: Levels) -> Option<Fault> {
    let from = system::public_from(name)?;
    let is_lent = system::is_lent_to_old_apps(name) && levels.device < from;
    let when = if is_lent { InAppsThatTarget(PUBLIC_ONLY) } else { OnDevicesBelow(from) };
    let cause = format!("it needs `{name}`, which came with API level {from}");
    Some(Fault::new(when, cause, "raise the level, or open that with `dlopen`"))
}

fn of_missing(home: Home, name: &str) -> Fault {
    if name.contains(".so.") {
        let cause = format!("it needs `{name}`, and Android has no libraries with a version in their name");
        let hint = "it was linked against another system's libraries; link it with `crosskiln cc`";
        return Fault::new(Always, cause, hint);
    }
    let (place, hint) = match home {
        Home::Unknown => (
            "among these files",
            "if the app has that library, give it to `verify` too; apps cannot use the system's private ones",
        ),
        Home::Wheel { .. } => (
            "in the wheel",
            "put it into the wheel, as `auditwheel repair` does; if another wheel has it, give that to `verify` too",
        ),
        Home::App | Home::PartOfApp => {
            ("in the package", "put it beside this library, or name a vendor's library in `<uses-native-library>`")
        }
    };
    let when = match home {
        _ if system::is_lent_to_old_apps(name) => InAppsThatTarget(PUBLIC_ONLY),
        Home::Unknown => OnDevicesFrom(PUBLIC_ONLY),
        _ => Always,
    };
    Fault::new(when, format!("it needs `{name}`, which is neither a public system library nor {place}"), hint)
}

fn of_hosted(scope: &Scope, library: &Library, name: &str, host: &str, findings: &mut Findings) -> Option<Fault> {
    match scope.home {
        Home::Wheel { python_abis } if system::is_python(name) && name != "libpython3.so" => {
            let own = name.replace("libpython", "cp").replace(".so", "").replace('.', "");
            let (exact, loose): (Vec<_>, Vec<_>) = python_abis.iter().partition(|abi| abi.starts_with("cp3"));
            if loose.iter().any(|abi| abi.starts_with("abi3")) {
                let cause = "the wheel's tag `abi3` offers it to later versions too";
                let hint = "link it against `libpython3.so`, or tag it for one version";
                library.warn(format!("loads only with `{name}`"), cause, hint, findings);
            }
            let cause = format!("it needs `{name}`, and the wheel's tag is for {}", quoted_list(&exact));
            (!exact.is_empty() && !exact.contains(&&own))
                .then(|| Fault::new(Always, cause, "build it against the Python that the tag names"))
        }
        // Gradle packs libc++ only for an app that has C++ of its own, and Python does not bring it.
        Home::Unknown | Home::Wheel { .. } if name == SHARED_CXX => {
            let hint = "put the NDK's into the app or the wheel, or link with `-static-libstdc++`";
            library.warn(format!("needs `{name}`"), "no device has that", hint, findings);
            None
        }
        Home::PartOfApp if host == APP && name != SHARED_CXX => {
            let cause = "that is not in this package, so the app must bring it";
            let hint = "give `verify` the package that has it too, or check the finished APK";
            library.warn(format!("needs `{name}`"), cause, hint, findings);
            None
        }
        _ => None,
    }
}

/// The loader takes a library that is already loaded under the wanted SONAME, wherever it lies.
fn of_hidden(
    scope: &Scope,
    index: usize,
    name: &str,
    other: usize,
    levels: Levels,
    findings: &mut Findings,
) -> Option<Fault> {
    let (library, hidden) = (scope.libraries.get(index)?, scope.libraries.get(other)?);
    let has_soname = hidden.loading.soname.as_deref() == Some(name);
    let finds_it = |member: &usize| scope.needs(*member).iter().any(|(_, source)| *source == Source::Found(other));
    if has_soname && scope.groups_with(index).any(|(_, group)| group.iter().any(finds_it)) {
        return None;
    }
    let path = hidden.path;
    let (cause, hint, may_be_loaded_first) = match scope.home {
        Home::Unknown => (
            format!(
                "that has no SONAME, so from API level {SONAME_ONLY} on it is not known by this name once it is loaded"
            ),
            GIVE_A_SONAME,
            false,
        ),
        Home::Wheel { .. } => {
            let hint = "link it with `-Wl,--enable-new-dtags,-rpath,'$ORIGIN/FOLDER'`, for the way from its own folder to that one";
            let has_runpath = scope::search_folders(library).next().is_some();
            match (has_runpath, library.loading.has(elf::DT_RPATH)) {
                (true, _) if levels.device < RUNPATH => (
                    format!("the loader reads its RUNPATH only from API level {RUNPATH} on"),
                    "raise the level in the wheel's tag, or link that library statically",
                    false,
                ),
                (true, _) => (format!("its RUNPATH does not lead to `{path}` under that name"), hint, false),
                (false, true) => ("the loader does not read its DT_RPATH".into(), hint, false),
                (false, false) => (format!("it has no RUNPATH that leads to `{path}`"), hint, has_soname),
            }
        }
        _ if file_name(path) == name => (
            format!("the installer does not unpack `{path}`"),
            "name it `libNAME.so`, and link against it again",
            false,
        ),
        _ => (
            format!("that is only the SONAME of `{path}`, and the loader searches by file name"),
            "give that library its file's name as the SONAME, and link against it again",
            hidden.is_installed,
        ),
    };
    if may_be_loaded_first {
        library.warn(format!("loads only if `{name}` was opened first"), cause, hint, findings);
        return None;
    }
    Some(Fault::new(Always, format!("it needs `{name}`, and {cause}"), hint))
}

/// The loader looks for the library of a symbol version among the needed ones, by SONAME.
fn of_versions(scope: &Scope, index: usize, wanted: &str) -> Option<Fault> {
    let mut when = OnDevicesFrom(SYMBOL_VERSIONS);
    for (name, source) in scope.needs(index) {
        match source.index().and_then(|other| scope.libraries.get(other)).map(|other| other.loading.soname.as_deref()) {
            Some(Some(soname)) if soname == wanted => return None,
            None if name == file_name(wanted) => return None,
            Some(None) if name == wanted => when = InAppsThatTarget(SONAME_ONLY),
            _ => {}
        }
    }
    let cause = format!("it asks for symbol versions of `{wanted}`, and no library that it needs has that SONAME");
    Some(Fault::new(when, cause, GIVE_A_SONAME))
}
