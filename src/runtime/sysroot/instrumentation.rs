//! Which of compiler-rt's runtimes for instrumented code some flags need, and how they are linked.

use std::collections::BTreeSet;
use std::sync::Arc;

use strum::IntoEnumIterator;

use crate::base::{Error, Result, host, process, quoted_list, words};
use crate::clang::{self, Compiler};
use crate::engine::{Dependencies, Task};
use crate::machine::{Arch, Target};
use crate::runtime::Runtime;
use crate::runtime::recipe::instrumentation::{self, firmware};
use crate::runtime::recipe::sanitizers::{self, Sanitizer};
use crate::store::Store;

#[rustfmt::skip]
const OPTIONS: [&str; 14] = [
    "-fsanitize", "-fno-sanitize", "-fprofile-", "-fno-profile-", "-fcs-profile-", "-fcoverage-", "--coverage", "-coverage",
    "-fxray-", "-fmemory-profile", "-noprofilelib", "-fcreate-profile", "-shared-libsan", "-shared-libasan",
];

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Instrumentation {
    pub profile: bool,
    pub ubsan: bool,
    pub minimal_ubsan: bool,
    /// Those that clang links by itself, from the sysroot's resource folder.
    pub sanitizers: Sanitizers,
    pub fuzzer: bool,
}

/// A set of sanitizers.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Sanitizers(u32);

impl Sanitizers {
    pub const NONE: Self = Self(0);
    /// Those that are built on first use.
    pub const FOR_LINUX: Self = Self::NONE
        .with(Sanitizer::Asan)
        .with(Sanitizer::Hwasan)
        .with(Sanitizer::Lsan)
        .with(Sanitizer::Msan)
        .with(Sanitizer::Tsan);

    const fn with(self, one: Sanitizer) -> Self {
        Self(self.0 | 1 << one as u32)
    }

    pub fn iter(self) -> impl Iterator<Item = Sanitizer> {
        Sanitizer::iter().filter(move |one| self.with(*one) == self)
    }
}

impl Instrumentation {
    pub const NONE: Self =
        Self { profile: false, ubsan: false, minimal_ubsan: false, sanitizers: Sanitizers::NONE, fuzzer: false };

    /// Whether a runtime looks up the C library's functions, which only a loader can do for it.
    pub fn needs_loader(self) -> bool {
        self.ubsan || self.sanitizers != Sanitizers::NONE
    }

    pub fn is_option(flag: &str) -> bool {
        OPTIONS.iter().any(|start| flag.starts_with(start))
    }

    /// What we can supply of what the flags need, and the error to give if the rest is missed.
    pub fn asked_by<'a>(
        store: &Store,
        compiler: &Compiler,
        target: &Target,
        flags: impl Iterator<Item = &'a str>,
    ) -> Result<(Self, Option<Error>)> {
        let flags = words(flags.filter(|flag| Self::is_option(flag)));
        if flags.is_empty() {
            return Ok(Default::default());
        }
        let mut names = runtime_names(store, compiler, target, &flags)?;
        let possible = target.platform().instrumentation;
        let has_sanitizers = !(target.system.has_os() && target.code.arch == Arch::Riscv32);
        let sanitizers = possible.sanitizers.iter().filter(|one| has_sanitizers && names.remove(one.as_ref()));
        let mut supplied = Self {
            sanitizers: sanitizers.fold(Sanitizers::NONE, Sanitizers::with),
            profile: possible.profile && names.remove("profile"),
            ubsan: possible.ubsan && has_sanitizers && names.remove("ubsan_standalone"),
            minimal_ubsan: possible.minimal_ubsan && names.remove("ubsan_minimal"),
            fuzzer: possible.fuzzer && has_sanitizers && names.remove("fuzzer"),
        };
        // Clang links either all the sanitizers' runtimes or none.
        if supplied.ubsan && (supplied.fuzzer || supplied.sanitizers != Sanitizers::NONE) {
            (supplied.ubsan, supplied.sanitizers) = (false, supplied.sanitizers.with(Sanitizer::Ubsan));
        }
        let lacking = (!names.is_empty()).then(|| {
            Error::failed(format!("crosskiln cannot supply the runtime that `{}` needs", flags.join(" ")))
                .detail(format!("compiler-rt's {} is not built for `{}`", quoted_list(&names), target.label()))
                .hint("Linux has static runtimes for `address`, `hwaddress`, `leak`, `memory`, `thread` and `fuzzer`; bare \
                     metal too has the profile runtime and `undefined`; and `-fsanitize-trap` works anywhere")
        });
        Ok((supplied, lacking))
    }

    pub(super) fn tasks(self, runtime: &Runtime, c_headers: &Arc<Task>) -> Result<Dependencies> {
        type Recipe = fn(&Runtime, Arc<Task>) -> Result<Arc<Task>>;
        let has_os = runtime.target.system.has_os();
        let for_firmware: Recipe = |runtime, c_headers| firmware::libraries(runtime, c_headers, None);
        let all: [(bool, &str, Recipe); 4] = [
            (has_os && self.profile, "profile runtime", instrumentation::profile),
            (has_os && self.ubsan, "UBSan", instrumentation::ubsan),
            (!has_os && (self.profile || self.ubsan), "instrumentation", for_firmware),
            (self.minimal_ubsan, "minimal UBSan", instrumentation::minimal_ubsan),
        ];
        let wanted = all.into_iter().filter(|(is_wanted, ..)| *is_wanted);
        let own = wanted.map(|(_, name, recipe)| Ok((name, recipe(runtime, c_headers.clone())?)));
        let of = |one| Ok((<&str>::from(one), sanitizers::task(runtime, c_headers.clone(), &[one])?));
        own.chain(self.sanitizers.iter().map(of)).collect()
    }

    /// Clang would name the libraries by their place in its own installation. A shared library takes UBSan from the
    /// program that loads it.
    pub fn link_flags(self, is_cxx: bool, is_shared: bool) -> Vec<String> {
        let mut flags = Vec::new();
        if self.profile {
            flags.extend(["-noprofilelib", "-Wl,-u,__llvm_profile_runtime,-lclang_rt.profile"]);
        }
        if self.ubsan || self.minimal_ubsan {
            flags.push("-fno-sanitize-link-runtime");
        }
        if self.minimal_ubsan {
            flags.push("-Wl,-lclang_rt.ubsan_minimal");
        }
        if self.ubsan && !is_shared {
            flags.push("-Wl,--push-state,--whole-archive,-lclang_rt.ubsan_standalone");
            flags.extend(is_cxx.then_some("-Wl,-lclang_rt.ubsan_standalone_cxx"));
            flags.push("-Wl,--pop-state,--export-dynamic,-lpthread,-lrt,-lm,-ldl");
        }
        words(flags)
    }

    /// On bare metal the instrumented objects themselves take what they need from the libraries.
    pub fn firmware_link_flags(self) -> Vec<String> {
        let libraries =
            [(self.profile, "profile"), (self.ubsan, "ubsan_standalone"), (self.minimal_ubsan, "ubsan_minimal")];
        let named = libraries.iter().filter(|(is_wanted, _)| *is_wanted);
        let own = named.map(|(_, name)| format!("-Wl,--no-whole-archive,-lclang_rt.{name}"));
        let mut flags = Vec::from_iter(own);
        flags.extend(self.profile.then(|| "-noprofilelib".into()));
        flags.extend((self.ubsan || self.minimal_ubsan).then(|| "-fno-sanitize-link-runtime".into()));
        flags
    }
}

/// The libraries that clang would link for a program. It links none on bare metal, so it is asked about Linux.
fn runtime_names(store: &Store, compiler: &Compiler, target: &Target, flags: &[String]) -> Result<BTreeSet<String>> {
    let triple = format!("--target={}", target.code.multiarch());
    let question = compiler.question(store, "static and shared runtimes linked for", flags)?.with("target", &triple);
    store.memo(&question, || {
        let link_program = [&triple, "-###", "-xc", host::NULL_DEVICE, "-flto", "-fvisibility=hidden"];
        let said = process::text(&process::output(compiler.command().args(link_program).args(flags))?.stderr);
        // Clang may refuse the flags for Linux and take them for the real target.
        let link = clang::jobs(&said).pop().or_else(|| said.contains("error: ").then(Vec::new));
        let link = link.ok_or_else(|| process::no_answer("clang", "it printed no command for a link"))?;
        let name = |word: &String| {
            let name = word.split_once("/libclang_rt.")?.1.split(['.', '-']).next()?;
            Some(if word.ends_with(".so") { format!("{name}.so") } else { name.to_owned() })
        };
        let is_part_of_another = |name: &str| name.ends_with("_static") || name == "fuzzer_interceptors";
        Ok(link.iter().filter_map(name).filter(|name| name != "builtins" && !is_part_of_another(name)).collect())
    })
}
