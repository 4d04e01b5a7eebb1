//! Makes druntime's declarations of the C library agree with the target's headers.
//!
//! druntime restates each header by hand, and nothing tells a program whose `timespec` is too short. So LDC lists every
//! type, constant and function of those modules, clang says what each is in C, and what differs is declared anew.

mod compare;
mod mend;
mod modules;
mod of_c;
mod of_d;

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::section;
use crate::base::{Error, Result, fixed_regex, report, words};
use crate::clang::{Arg, args};
use crate::commands::driver::Wanted;
use crate::engine::Engine;
use crate::machine::{Arch, System, Target};
use crate::runtime::{Ldc, Runtime, sysroot};
use crate::store::{self, Inputs};
use compare::{Disagreement, InC};
pub use modules::Modules;
use of_c::Headers;
use of_d::Reader;

/// Raised when the comparison or the mends change.
const VERSION: u32 = 1;
/// A mend of one type can move the fields of another, which the next round finds.
const MOST_ROUNDS: usize = 4;
const MOST_SHOWN: usize = 8;
/// Shows that the headers were read. Without them nothing would disagree.
const IN_ANY_C_LIBRARY: &str = "sizeof(struct stat) + sizeof(struct timespec) + sizeof(pthread_mutex_t)";

/// The types that the compiled code of druntime and Phobos shares with the C library.
#[rustfmt::skip]
const USED_BY_THE_RUNTIME: [&str; 30] = [
    "time_t", "off_t", "wchar_t", "timespec", "timeval", "tm", "stat_t", "statvfs_t", "dirent", "passwd", "rlimit", "flock",
    "sigaction_t", "sigset_t", "siginfo_t", "sched_param", "sem_t", "pthread_t", "pthread_attr_t", "pthread_cond_t",
    "pthread_mutex_t", "ucontext_t", "fenv_t", "addrinfo", "hostent", "sockaddr_in", "sockaddr_in6", "sockaddr_un", "pollfd",
    "dl_phdr_info",
];

/// The library that goes with the modules.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Library {
    /// The library will be built from the mended modules, or there is none.
    Follows,
    /// The library is built already, and so no type can change.
    Prebuilt,
}

#[derive(Serialize, Deserialize)]
struct Outcome {
    mended: Modules,
    /// The disagreements that are left in what only a user's own code would use.
    left: Vec<String>,
}

pub struct Check<'a> {
    pub engine: &'a Engine<'a>,
    pub wanted: &'a Wanted,
    pub runtime: &'a Runtime<'a>,
    pub ldc: &'a Ldc,
    pub library: Library,
}

impl Check<'_> {
    /// Mends `modules`, and returns only the ones that changed. `imports` has the rest of druntime.
    pub fn mend(&self, modules: &Modules, imports: &Path) -> Result<Modules> {
        let Self { runtime, ldc, .. } = self;
        let (headers, mut flags) = (sysroot::c_headers(runtime)?, self.c_flags());
        let switches = section::switches_with_triple(ldc, runtime.target)?;
        let question = Inputs::default()
            .with("D declarations", store::digest_of(&(VERSION, of_d::DESCRIBE, modules)))
            .with("library", format!("{:?}", self.library))
            .with("LDC", store::digest_of(&(ldc.identity()?, &switches)))
            .with("clang", store::digest_of(&(&runtime.compiler.identity, &flags)))
            .with_dependency("headers", &headers.key);
        let Outcome { mended, left } = runtime.store.memo(&question, || {
            flags.push(format!("--sysroot={}", self.engine.build(&headers)?.display()));
            report::status(format!("comparing D's declarations with the C headers of {}", runtime.target.label()));
            self.compare_and_mend(modules, &Reader { ldc, switches: &switches, imports }, &flags)
        })?;
        if !left.is_empty() {
            report::warning(&self.disagreement("some of D's declarations", &left).hint(match self.library {
                Library::Prebuilt => {
                    "D's runtime does not use them; if your code does, correct them with `--runtime source`"
                }
                Library::Follows => "D's runtime does not use them; if your code does, declare them yourself",
            }));
        }
        Ok(mended)
    }

    fn compare_and_mend(&self, original: &Modules, reader: &Reader, flags: &[String]) -> Result<Outcome> {
        let target = self.runtime.target;
        let mut modules = original.clone();
        make_stat_compile(&mut modules, target);
        let mut files = Vec::from_iter(modules.0.keys().filter(|file| compare::is_compared(file)).cloned());
        let headers = files.iter().filter_map(|file| modules::header_of(file)).collect();
        let mut c = Headers::new(self.runtime.compiler, flags, headers);
        let has_both_names = target.code.arch.is_64_bit() && target.system != System::Musl;
        let mut in_d = reader.read_what_compiles(&modules, &mut files)?;
        let mut round = 0;
        loop {
            round += 1;
            let (found, has_headers) =
                c.settle(|c| (compare::disagreements(&in_d, c, has_both_names), c.number(IN_ANY_C_LIBRARY).is_some()))?;
            if !has_headers {
                return Err(self.no_headers());
            }
            let (mendable, fixed): (Vec<_>, Vec<_>) = found
                .into_iter()
                .partition(|one| self.library == Library::Follows || !matches!(one.in_c, InC::Type(_)));
            self.refuse_if_runtime_uses(&fixed)?;
            let before = modules.clone();
            if round <= MOST_ROUNDS {
                mend::apply(&mut modules, &mendable, round);
            }
            if modules == before {
                self.refuse_if_runtime_uses(&mendable)?;
                let left = mendable.iter().chain(&fixed).map(Disagreement::to_string).collect();
                return Ok(Outcome { mended: modules.differing_from(original), left });
            }
            in_d = reader.read(&modules, &files)?;
        }
    }

    /// The target's flags, and the macros that choose among the C library's interfaces, such as `_TIME_BITS`.
    fn c_flags(&self) -> Vec<String> {
        let Runtime { target, options, .. } = self.runtime;
        let is_macro =
            |arg: &Arg| arg.words().first().is_some_and(|word| word.starts_with("-D") || word.starts_with("-U"));
        let stated = args::parse(&[&options.cflags[..], &self.wanted.flags].concat());
        let mut flags = target.library_flags();
        flags.extend(stated.into_iter().filter(is_macro).flat_map(|arg| arg.words()));
        flags.push("-D_GNU_SOURCE".into());
        // D has large files with glibc, whatever the program's C has.
        if target.system == System::Glibc && !target.code.arch.is_64_bit() {
            flags.extend(words(["-U_FILE_OFFSET_BITS", "-D_FILE_OFFSET_BITS=64"]));
        }
        flags
    }

    fn no_headers(&self) -> Error {
        Error::failed(format!("cannot check D against the C library of `{}`", self.runtime.target.label()))
            .detail("`sys/stat.h`, `time.h` or `pthread.h` is missing, or does not compile with these flags")
            .hint("name a sysroot that has the C library's headers")
    }

    fn refuse_if_runtime_uses(&self, disagreements: &[Disagreement]) -> Result<()> {
        let is_used = |one: &&Disagreement| {
            let name = one.declaration.name.as_str();
            name == compare::PRECISION_OF_REAL
                || USED_BY_THE_RUNTIME.contains(&name)
                || matches!(one.in_c, InC::Symbol(_))
        };
        let used = Vec::from_iter(disagreements.iter().filter(is_used).map(Disagreement::to_string));
        if used.is_empty() {
            return Ok(());
        }
        Err(self.disagreement("D's declarations", &used).hint(match self.library {
            Library::Prebuilt => "build a runtime that agrees with it, with `--runtime source`",
            Library::Follows => "leave out the flags that change C's types, or use a later LDC",
        }))
    }

    fn disagreement(&self, subject: &str, all: &[String]) -> Error {
        let more = (all.len() > MOST_SHOWN).then(|| format!("and {} more", all.len() - MOST_SHOWN));
        Error::failed(format!("{subject} disagree with the C library of `{}`", self.runtime.target.label()))
            .details(all.iter().take(MOST_SHOWN))
            .details(more)
    }
}

/// For musl on Arm and AArch64, older runtimes declare `__mode_t` twice, and assert the size of glibc's `stat`.
fn make_stat_compile(modules: &mut Modules, target: &Target) {
    let is_affected = target.system == System::Musl && matches!(target.code.arch, Arch::Arm | Arch::Aarch64);
    if let Some(text) = modules.0.get_mut("core/sys/posix/sys/stat.d").filter(|_| is_affected) {
        let second = fixed_regex::text(r"(CRuntime_Musl\)\s*\{\s*)alias __mode_t = uint;");
        if second.is_match(text) {
            *text = second.replace(text, "$1").replace("assert(stat_t.sizeof", "assert(true || stat_t.sizeof");
        }
    }
}
