//! The rules of Android's loader, by API level.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::{File, Findings, Problem};
use crate::error::{Result, quoted_list};
use crate::inspect::{Loading, Mapped};
use crate::recipe::tls_bounds;
use crate::sysroot::Ndk;
use crate::target::android::NATIVE_TLS;

const LARGEST_PAGE: u64 = 16384;
const PUBLIC_ONLY: u32 = 24;
/// The NDK has it, and no device does.
const SHARED_CXX: &str = "libc++_shared.so";
/// Every process has loaded these.
const ALWAYS_LOADED: [&str; 2] = ["libc.so", "libdl.so"];

/// The libraries that apps may use, and the level that each came with. An NDK's stubs take the place of this list.
#[rustfmt::skip]
const PUBLIC_LIBRARIES: [(&str, u32); 25] = [
    ("EGL", 9), ("GLESv1_CM", 4), ("GLESv2", 5), ("GLESv3", 18), ("OpenMAXAL", 14), ("OpenSLES", 9), ("aaudio", 26),
    ("amidi", 29), ("android", 9), ("binder_ndk", 29), ("c", 1), ("camera2ndk", 24), ("dl", 1), ("icu", 31),
    ("jnigraphics", 8), ("log", 3), ("m", 1), ("mediandk", 21), ("nativehelper", 31), ("nativewindow", 26),
    ("neuralnetworks", 27), ("stdc++", 1), ("sync", 26), ("vulkan", 24), ("z", 3),
];

/// Of D's runtime, of Python and of glibc.
static IN_NO_SYSTEM_LIBRARY: LazyLock<Regex> = LazyLock::new(|| {
    crate::fixed_regex::text("^(_D[0-9]|_d_|rt_(init|term)$|_?Py[A-Z_]|__errno_location$|__libc_start_main$)")
});

const TLS_BOUNDS_CAUSE: &str = "D's runtime for Android once emulated thread-locals between `_tlsstart` and `_tlsend`, \
    and LDC defines those only in the object that has D's `main`; the linker lets a shared library lack them";
const TLS_BOUNDS_HINT: &str = "link it through `crosskiln export ldc`, or add an empty `void main() {}` and put its object first on the link line";

struct Rule {
    from: u32,
    cause: String,
    hint: &'static str,
}

/// The rules that the file breaks, whatever the level.
fn broken_rules(loading: &Loading, is_64_bit: bool) -> Vec<Rule> {
    let paths: Vec<&String> = loading.needed.iter().filter(|name| name.contains('/')).collect();
    let is_library = !loading.is_program;
    let rules = [
        (
            is_64_bit && loading.smallest_alignment < LARGEST_PAGE,
            0,
            format!(
                "its segments are aligned to {} bytes, too little for devices with 16 KiB pages",
                loading.smallest_alignment
            ),
            "link it with `-Wl,-z,max-page-size=16384`",
        ),
        (
            !loading.is_position_independent,
            21,
            "it is not position-independent".into(),
            "compile it with `-fPIE`, and link it with `-pie`",
        ),
        (
            loading.has_text_relocations,
            23,
            "it has text relocations".into(),
            "compile all of it with `-fPIC`, and look at its assembly",
        ),
        (is_library && loading.soname.is_none(), 23, "it has no SONAME".into(), "link it with `-Wl,-soname,NAME`"),
        (
            !paths.is_empty(),
            23,
            format!("it names {} by a path in DT_NEEDED", quoted_list(&paths)),
            "give that library a SONAME, and link against it again",
        ),
        (
            !loading.has_section_headers,
            24,
            "it has no section headers".into(),
            "strip it with `llvm-strip`, which keeps them",
        ),
        (
            loading.has_writable_code,
            26,
            "it has a segment that is both writable and executable".into(),
            "link it without `-N`, and look for a section with the flags `awx`",
        ),
        (
            is_library && loading.has_initial_exec,
            0,
            "it uses initial-exec thread-locals, which a library that is opened at run time cannot".into(),
            "compile it with `-fPIC`, and without `-ftls-model` or the `tls_model` attribute",
        ),
    ];
    rules.into_iter().filter(|rule| rule.0).map(|(_, from, cause, hint)| Rule { from, cause, hint }).collect()
}

/// The libraries that a file's own can be resolved against.
struct Scope<'a> {
    level: u32,
    ndk: Option<&'a Ndk>,
    /// By the name that the loader knows them by.
    given: HashMap<&'a str, &'a Loading>,
    system: HashMap<String, Loading>,
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn public_from(name: &str) -> Option<u32> {
    let stem = name.strip_prefix("lib")?.strip_suffix(".so")?;
    PUBLIC_LIBRARIES.iter().find(|(known, _)| *known == stem).map(|(_, level)| *level)
}

/// Without a `level`, each file is held to that of its own note, if it has one.
pub fn check(files: &[File], level: Option<u32>, ndk: Option<&Ndk>, findings: &mut Findings) -> Result<()> {
    let mut loaded = Vec::new();
    for file in files {
        loaded.extend(file.bytes.loading(&file.name)?.map(|loading| (file, loading)));
    }
    let mut scope = Scope { level: 0, ndk, given: HashMap::new(), system: HashMap::new() };
    for (file, loading) in &loaded {
        scope
            .given
            .extend(loading.soname.as_deref().into_iter().chain([file_name(&file.name)]).map(|name| (name, loading)));
    }
    if let Some(ndk) = ndk.filter(|_| !loaded.is_empty()) {
        scope.read_stubs(ndk)?;
    }
    for (file, loading) in &loaded {
        scope.check_tls_bounds(file, loading, findings);
        if let Some(level) = level.or(loading.android_level) {
            scope.level = level;
            scope.check_rules(file, loading, findings);
            scope.check_symbols(file, loading, findings);
        }
    }
    Ok(())
}

fn problem(file: &File, what: String, causes: Vec<String>, hint: &'static str) -> Problem {
    Problem { objects: vec![file.name.clone()], what, causes, hint: hint.into() }
}

impl Scope<'_> {
    fn read_stubs(&mut self, ndk: &Ndk) -> Result<()> {
        let stubs = fs_err::read_dir(&ndk.libraries)?.flatten().map(|item| item.path());
        let shared = stubs.chain([ndk.libraries.with_file_name(SHARED_CXX)]);
        for path in shared.filter(|path| path.is_file() && path.extension().is_some_and(|ending| ending == "so")) {
            let name = path.to_string_lossy();
            self.system
                .extend(Mapped::open(&path)?.loading(&name)?.map(|loading| (file_name(&name).to_owned(), loading)));
        }
        Ok(())
    }

    fn library(&self, name: &str) -> Option<&Loading> {
        self.given.get(name).copied().or(self.system.get(name))
    }

    fn is_public(&self, name: &str) -> bool {
        name != SHARED_CXX
            && (self.system.contains_key(name) || public_from(name).is_some_and(|from| from <= self.level))
    }

    fn refusal(&self, file: &File, causes: Vec<String>, hint: &'static str) -> Problem {
        problem(file, format!("will not load on Android at API level {}", self.level), causes, hint)
    }

    fn check_tls_bounds(&self, file: &File, loading: &Loading, findings: &mut Findings) {
        let is_given = |name: &String| self.given.values().any(|other| other.defined.contains(name));
        let lacking: Vec<_> = loading
            .undefined
            .iter()
            .filter(|name| tls_bounds::SYMBOLS.contains(&name.as_str()) && !is_given(name))
            .collect();
        if !lacking.is_empty() {
            let what = format!("will not load, since nothing defines {}", quoted_list(lacking));
            findings.problems.push(problem(file, what, vec![TLS_BOUNDS_CAUSE.into()], TLS_BOUNDS_HINT));
        }
    }

    fn check_rules(&self, file: &File, loading: &Loading, findings: &mut Findings) {
        let mut rules = broken_rules(loading, file.codes().all(|(_, code)| code.arch.is_64_bit()));
        if loading.has_thread_locals && self.level < NATIVE_TLS {
            rules.push(Rule {
                from: 0,
                cause: format!("it uses native thread-locals, which the loader has from API level {NATIVE_TLS} on"),
                hint: "raise the level; or compile C with `-femulated-tls`, and D with LDC's own release of a version before 1.38",
            });
        }
        for name in loading
            .needed
            .iter()
            .map(|name| file_name(name))
            .filter(|name| !self.given.contains_key(name) && !self.is_public(name))
        {
            let (from, cause, hint) = match public_from(name) {
                Some(from) => (
                    0,
                    format!("it needs `{name}`, which came with API level {from}"),
                    "raise the level, or open that with `dlopen`",
                ),
                None if name == SHARED_CXX => {
                    let what = format!("needs `{name}`, which no device has");
                    findings.warnings.push(problem(
                        file,
                        what,
                        Vec::new(),
                        "put the NDK's into the app, or link with `-static-libstdc++`",
                    ));
                    continue;
                }
                None if name.contains(".so.") => (
                    0,
                    format!("it needs `{name}`, and Android has no libraries with a version in their name"),
                    "it was linked against another system's libraries; link it with `crosskiln cc`",
                ),
                None => (
                    PUBLIC_ONLY,
                    format!("it needs `{name}`, which is neither a public system library nor among these files"),
                    "if the app has that library, give it to `verify` too; apps cannot use the system's private ones",
                ),
            };
            rules.push(Rule { from, cause, hint });
        }
        for Rule { from, cause, hint } in rules {
            match from <= self.level {
                true => findings.problems.push(self.refusal(file, vec![cause], hint)),
                false => findings.warnings.push(problem(
                    file,
                    format!("will not load in an app that targets API level {from} or later"),
                    vec![cause],
                    hint,
                )),
            }
        }
    }

    /// The names of all that is loaded with it.
    fn closure<'s>(&'s self, loading: &'s Loading) -> Vec<&'s str> {
        let mut names: Vec<&str> = loading.needed.iter().map(|name| file_name(name)).chain(ALWAYS_LOADED).collect();
        let mut seen: HashSet<&str> = names.iter().copied().collect();
        let mut next = 0;
        while let Some(name) = names.get(next) {
            let needed = self.library(name).into_iter().flat_map(|library| &library.needed);
            names.extend(needed.map(|name| file_name(name)).filter(|name| seen.insert(name)));
            next += 1;
        }
        names
    }

    fn check_symbols(&self, file: &File, loading: &Loading, findings: &mut Findings) {
        if !loading.has_section_headers {
            return findings.skip(file, "undefined symbols", "it has no section headers");
        }
        let closure = self.closure(loading);
        let defined_in = |libraries: Vec<&'_ Loading>| -> HashSet<String> {
            libraries.into_iter().flat_map(|library| library.defined.clone()).collect()
        };
        let in_reach = defined_in(closure.iter().filter_map(|name| self.library(name)).collect());
        let anywhere = defined_in(self.given.values().copied().chain(self.system.values()).collect());
        let is_open = |name: &&String| !in_reach.contains(*name) && !tls_bounds::SYMBOLS.contains(&name.as_str());
        let (unlinked, unknown): (Vec<&String>, Vec<&String>) =
            loading.undefined.iter().filter(is_open).partition(|name| anywhere.contains(*name));
        if !unlinked.is_empty() {
            let wanted: HashSet<&String> = unlinked.iter().copied().collect();
            let has_one = |library: &Loading| library.defined.iter().any(|name| wanted.contains(name));
            let all = self
                .given
                .iter()
                .map(|(name, library)| (*name, *library))
                .chain(self.system.iter().map(|(name, library)| (name.as_str(), library)));
            let holders: std::collections::BTreeSet<&str> =
                all.filter(|(_, library)| has_one(library)).map(|(name, _)| name).collect();
            let what = format!("loads only after {} with `RTLD_GLOBAL`", quoted_list(holders));
            let cause = format!("it takes {} from there, and is not linked against that", quoted_list(&unlinked));
            findings.warnings.push(problem(file, what, vec![cause], "add that library to its link"));
        }
        let unread: Vec<&str> = closure.into_iter().filter(|name| self.library(name).is_none()).collect();
        let is_only_system_unread = unread.iter().all(|name| self.is_public(name) || *name == SHARED_CXX);
        let is_certain =
            |name: &&String| is_only_system_unread && (self.ndk.is_some() || IN_NO_SYSTEM_LIBRARY.is_match(name));
        let (missing, doubtful): (Vec<&String>, Vec<&String>) = unknown.into_iter().partition(is_certain);
        if !missing.is_empty() {
            let cause = format!("neither the system's libraries nor these files define {}", quoted_list(missing));
            let hint = "link what defines them, and give it to `verify` too; a function of a later level needs that level in the triple";
            findings.problems.push(self.refusal(file, vec![cause], hint));
        }
        if !doubtful.is_empty() {
            let why = match is_only_system_unread {
                true => "that takes Android's flags, and an NDK in `ANDROID_NDK_HOME` or `--kiln-ndk=DIR`",
                false => "a library that it needs is not among these files",
            };
            findings.skip(file, &format!("whether anything defines {}", quoted_list(doubtful)), why);
        }
    }
}
