//! Whether each undefined symbol resolves.
//!
//! The loader looks in the program, in libraries linked with `-z global`, and in the library that was opened and all
//! that came with it. Unlike on Linux, `RTLD_GLOBAL` adds nothing to that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::When::{Always, OnDevicesBelow};
use super::scope::{APP, Home, PYTHON, Scope, Source};
use super::system::{self, SHARED_CXX};
use super::{Fault, Levels, Library, file_name};
use crate::base::{fixed_regex, quoted_list};
use crate::commands::verify::Findings;
use crate::machine::inspect::Reference;
use crate::runtime::recipe::tls_bounds;

/// Below this level the loader looks only in the libraries that the file itself names.
const WHOLE_GROUP: u32 = 23;
/// Every system library needs these.
const UNDER_SYSTEM_LIBRARIES: [&str; 2] = ["libc.so", "libdl.so"];
const UNDER_PYTHON: [&str; 4] = ["libc.so", "libdl.so", "libm.so", "liblog.so"];

static OF_PYTHON: LazyLock<Regex> = LazyLock::new(|| fixed_regex::text("^_?Py[A-Z_]"));
static OF_CXX: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex::text("^(_Z|__gxx_|__dynamic_cast$|__cxa_[a-z_]*(exception|throw|catch|guard|virtual))")
});
/// Symbols of D's runtime, Python, glibc and the NDK's libc++.
static IN_NO_SYSTEM_LIBRARY: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex::text(
        "^(_D[0-9]|_d_|rt_(init|term)$|_?Py[A-Z_]|__errno_location$|__libc_start_main$|_Z[A-Z]*St6__ndk1)",
    )
});

const TLS_BOUNDS_CAUSE: &str = "D's runtime for Android once emulated thread-locals between `_tlsstart` and `_tlsend`, \
    and LDC defines those only in the object that has D's `main`; the linker lets a shared library lack them";
const TLS_BOUNDS_HINT: &str = "link it through `crosskiln export ldc`, or add an empty `void main() {}` and put its object first on the link line";

pub fn check_tls_bounds(scope: &Scope, library: &Library, findings: &mut Findings) {
    let is_given = |name: &str| scope.libraries.iter().any(|other| other.loading.defined.contains_key(name));
    let is_needed = |name: &str| library.loading.undefined.iter().any(|symbol| symbol.name == name);
    let lacking = Vec::from_iter(tls_bounds::SYMBOLS.into_iter().filter(|name| is_needed(name) && !is_given(name)));
    if !lacking.is_empty() {
        let what = format!("will not load, since nothing defines {}", quoted_list(lacking));
        findings.refuse(&library.file.name, what, TLS_BOUNDS_CAUSE, TLS_BOUNDS_HINT);
    }
}

/// The libraries in which the loader looks for one file's symbols.
#[derive(Default)]
struct Reach<'a> {
    given: BTreeSet<usize>,
    system: BTreeSet<&'a str>,
    has_python: bool,
    has_shared_cxx: bool,
    /// Whether a library of unknown content is among them.
    has_unknown: bool,
}

enum Outcome<'a> {
    Resolved,
    LeftTo(&'static str),
    /// The symbol came with this API level, which the device lacks.
    Later(u32),
    /// This library defines the symbol, but the loader does not look there.
    Unlinked(&'a str),
    Missing,
    /// There is no telling, for this reason.
    Unknown(&'static str),
}

impl<'a> Reach<'a> {
    fn of(scope: &'a Scope, index: usize, levels: Levels) -> Self {
        let users: BTreeSet<usize> = match levels.device >= WHOLE_GROUP {
            true => scope.groups_with(index).flat_map(|(_, group)| group).copied().collect(),
            false => BTreeSet::from([index]),
        };
        let mut reach = Self::default();
        for (name, source) in users.iter().flat_map(|user| scope.needs(*user)) {
            match source {
                Source::Found(other) | Source::Hidden(other) => drop(reach.given.insert(*other)),
                Source::System => reach.system.extend([name.as_str()].into_iter().chain(UNDER_SYSTEM_LIBRARIES)),
                Source::Host(_) if system::is_python(name) => {
                    reach.has_python = true;
                    reach.system.extend(UNDER_PYTHON);
                }
                Source::Host(_) if name == SHARED_CXX => {
                    reach.has_shared_cxx = true;
                    reach.system.extend([SHARED_CXX].into_iter().chain(UNDER_SYSTEM_LIBRARIES));
                }
                Source::Host(_) | Source::Missing => reach.has_unknown = true,
            }
        }
        let is_global =
            |other: &Library| other.loading.is_program || (other.loading.is_global() && levels.device >= WHOLE_GROUP);
        let global = scope.libraries.iter().enumerate().filter(|(_, other)| is_global(other));
        reach.given.extend(global.map(|(other, _)| other));
        reach.given.extend(users);
        reach
    }

    fn look_up(&self, scope: &'a Scope, symbol: &Reference, levels: Levels) -> Outcome<'a> {
        let name = symbol.name.as_str();
        let in_stub = |library: &str| scope.stub(library).is_some_and(|stub| stub.defined.contains_key(name));
        let in_given = |other: &usize| scope.libraries.get(*other).is_some_and(|other| other.loading.serves(symbol));
        if self.given.iter().any(in_given) || tls_bounds::SYMBOLS.contains(&name) {
            return Outcome::Resolved;
        }
        let first_level = symbol.version.as_deref().and_then(system::level_of_version);
        if let Some(from) = first_level.filter(|from| *from > levels.device) {
            return Outcome::Later(from);
        }
        if self.system.iter().any(|library| in_stub(library)) {
            return Outcome::Resolved;
        }
        if self.has_python && OF_PYTHON.is_match(name) {
            return Outcome::LeftTo(PYTHON);
        }
        if self.has_shared_cxx && scope.stub(SHARED_CXX).is_none() && OF_CXX.is_match(name) {
            return Outcome::LeftTo(APP);
        }
        if self.has_unknown {
            return Outcome::Unknown("a library that it needs is not among these files");
        }
        let holder = scope.libraries.iter().enumerate().find(|(_, other)| other.loading.defined.contains_key(name));
        let is_certain = scope.stubs.is_some()
            || IN_NO_SYSTEM_LIBRARY.is_match(name)
            || (holder.is_some() && self.system.is_empty())
            // The version names one of these libraries, and that lacks it.
            || (symbol.version.is_some() && holder.is_some_and(|(other, _)| self.given.contains(&other)));
        if !is_certain {
            let why = "that takes an NDK in `ANDROID_NDK_HOME`, and for a file in no package Android's flags";
            return Outcome::Unknown(why);
        }
        let stub_with_it = || scope.stubs?.0.keys().filter(|library| in_stub(library)).min().map(String::as_str);
        let unlinked = holder.filter(|(other, _)| !self.given.contains(other)).map(|(_, other)| file_name(other.path));
        unlinked.or_else(stub_with_it).map_or(Outcome::Missing, Outcome::Unlinked)
    }
}

pub fn faults(scope: &Scope, index: usize, levels: Levels, findings: &mut Findings) -> Vec<Fault> {
    let Some(library) = scope.libraries.get(index) else { return Vec::new() };
    let reach = Reach::of(scope, index, levels);
    let (mut missing, mut unlinked, mut holders) = (Vec::new(), Vec::new(), BTreeSet::new());
    let (mut later, mut unknown) = (BTreeMap::<_, Vec<&str>>::new(), BTreeMap::<_, Vec<&str>>::new());
    for symbol in &library.loading.undefined {
        let name = symbol.name.as_str();
        match reach.look_up(scope, symbol, levels) {
            Outcome::Resolved => {}
            Outcome::LeftTo(host) => findings.leave_to(host, name),
            Outcome::Later(level) => later.entry(level).or_default().push(name),
            Outcome::Unlinked(holder) => {
                unlinked.push(name);
                holders.insert(holder);
            }
            Outcome::Missing => {
                missing.push(symbol.version.as_ref().map_or(name.into(), |version| format!("{name}@{version}")))
            }
            Outcome::Unknown(why) => unknown.entry(why).or_default().push(name),
        }
    }

    let mut faults = Vec::new();
    for (level, names) in later {
        let cause = format!("it uses {}, which came with API level {level}", quoted_list(names));
        faults.push(Fault::new(OnDevicesBelow(level), cause, "raise the level, or build it again for this one"));
    }
    if !missing.is_empty() {
        let hint = match missing.iter().any(|name| OF_PYTHON.is_match(name)) {
            true => "on Android an extension module must be linked against Python, as with `-lpython3.13`",
            false => {
                "link what defines them, and give it to `verify` too; a function of a later level needs that level in the triple"
            }
        };
        let cause = format!("neither the system's libraries nor these files define {}", quoted_list(missing));
        faults.push(Fault::new(Always, cause, hint));
    }
    if !unlinked.is_empty() {
        let (holders, hint) = (quoted_list(holders), "add that library to its link");
        let cause = format!("it takes {} from {holders}, and is not linked against that", quoted_list(&unlinked));
        // A library that was not given may need them all. Nothing needs an extension module.
        let may_have_other_user =
            matches!(scope.home, Home::Unknown) && levels.device >= WHOLE_GROUP && !library.loading.is_program;
        if may_have_other_user && !unlinked.iter().any(|name| OF_PYTHON.is_match(name)) {
            let what = format!("loads only after {holders} came in with a library that needs it too");
            library.warn(what, cause, hint, findings);
        } else {
            faults.push(Fault::new(Always, cause, hint));
        }
    }
    for (why, names) in unknown {
        let names = quoted_list(names);
        if reach.system.is_empty() && !reach.has_unknown {
            let cause = format!("it uses {names}, and is linked against none of the system's libraries");
            let hint = "link it without `-nostdlib`, or add what defines them";
            library.warn("does not load on its own", cause, hint, findings);
        }
        findings.skip(&library.file.name, &format!("whether anything defines {names}"), why);
    }
    faults
}
