//! Picks out the options of a command line that can matter to the runtime.
//!
//! A code-generation option counts unless it is known to be harmless, so one that we never heard of costs a build and
//! not a fault.

use super::glibc;
use crate::clang::{Arg, args};

/// `-f` and `-m` options that leave the runtime's fit alone, without `-f`, `-m` or `no-`. A final `*` matches any rest.
/// Some would break the libraries if passed on, as `-ffast-math` would break libm.
#[rustfmt::skip]
const HARMLESS_F: &[&str] = &[
    // Diagnostics, reports and the driver's own behaviour.
    "ansi-escape-codes", "caret-diagnostics*", "color-diagnostics", "crash-diagnostics*", "diagnostics-*", "error-limit*",
    "elide-type", "integrated-cc1", "integrated-as", "macro-backtrace-limit*", "max-errors*", "message-length*",
    "optimization-record-*", "proc-stat-report*", "save-optimization-record*", "show-*", "spell-checking*",
    "stack-usage", "stack-size-section", "syntax-only", "temp-file", "time-*", "verbose-asm", "plugin*", "pass-plugin*",
    "use-ld*", "ident", "record-*", "working-directory", "directives-only", "minimize-whitespace", "rewrite-*",
    "multilib-flag*", "random-seed*", "depfile-entry*", "discard-value-names", "verify-intermediate-code",
    // Debug information and paths.
    "debug-*", "dwarf*", "eliminate-unused-debug-*", "file-*", "macro-prefix-map*", "limit-debug-info",
    "standalone-debug", "split-dwarf*", "var-tracking*", "extend-variable-liveness*", "omit-frame-pointer",
    // The language of the user's own files.
    "asm", "access-control", "blocks", "bracket-depth*", "builtin*", "char8_t", "common", "constexpr-*", "coroutines",
    "cxx-modules", "declspec", "delayed-template-parsing", "digraphs", "dollars-in-identifiers", "elide-constructors",
    "exec-charset*", "experimental-library", "fixed-point", "freestanding", "gnu*", "hosted", "implicit-module*",
    "input-charset*", "lax-vector-conversions*", "module*", "ms-extensions", "operator-names", "pch-*", "permissive",
    "prebuilt-*", "single-precision-constant", "sized-deallocation", "aligned-*", "template-*", "threadsafe-statics",
    "trigraphs", "use-cxa-atexit", "visibility*", "writable-strings", "c++-static-destructors*", "check-new",
    "register-global-dtors-with-atexit", "assume-*", "unsafe-buffer-*",
    // Optimisation.
    "addrsig", "align-*", "data-sections", "delete-null-pointer-checks", "fat-lto-objects", "finite-loops",
    "function-sections", "inline*", "jump-tables", "keep-*", "lto*", "merge-*", "optimize-sibling-calls",
    "semantic-interposition", "slp-vectorize", "split-lto-unit", "strict-*", "thinlto-*", "thin-link-*", "tree-*",
    "trapv*", "unified-lto", "unique-*", "unroll-loops", "vectorize", "virtual-function-elimination",
    "whole-program-vtables", "wrapv*", "zero-initialized-in-bss", "force-emit-vtables", "emit-all-decls",
    // Floating-point semantics.
    "approx-func", "associative-math", "complex-arithmetic*", "cx-*", "denormal-fp-math*", "excess-precision*",
    "fast-math", "finite-math-only", "fp-*", "honor-*", "math-errno", "protect-parens", "reciprocal-math",
    "rounding-math", "signaling-*", "signed-zeros", "trapping-math", "unsafe-math-optimizations",
    // Instrumentation, which calls into the runtime and so cannot be applied to it.
    "coverage-*", "cs-profile-*", "instrument-function*", "profile-*", "sanitize-*", "test-coverage", "trap-function*",
    "xray-*", "memory-profile*", "openmp*", "unwind-tables", "asynchronous-unwind-tables",
];

#[rustfmt::skip]
const HARMLESS_M: &[&str] = &[
    "cmse", "tune*", "omit-leaf-frame-pointer", "implicit-it*", "outline", "relax-all", "global-merge", "thread-model",
    "default-build-attributes", "incremental-linker-compatible", "ulti-lib-config*", "eabi", "implicit-float",
    // The kind of a program for Windows.
    "console", "dll", "threads", "unicode", "windows",
];

/// The one option of `-mllvm` that is known to be harmless.
pub const NO_GLOBAL_MERGE: &str = "-enable-global-merge=false";

/// The sanitizers that change how functions call each other.
const CALL_SANITIZERS: [&str; 3] = ["shadow-call-stack", "kcfi", "all"];

/// The parts of a command line that make a target.
#[derive(Debug, Clone, PartialEq)]
pub struct Flags {
    /// For every library.
    pub code: Vec<String>,
    /// `exceptions` and `rtti` reach only the C++ libraries, so that the other libraries are shared.
    pub exceptions: bool,
    pub rtti: bool,
    /// The rest, which leave the fit alone.
    pub harmless: Vec<String>,
    /// The last version that a triple stated. Build systems often name the triple again, without it.
    pub glibc: Option<glibc::Version>,
}

impl Flags {
    pub fn of(args: &[Arg]) -> Self {
        let mut flags = Self { code: Vec::new(), exceptions: true, rtti: true, harmless: Vec::new(), glibc: None };
        let (mut frontend_value_follows, mut frontend_word_counted) = (false, false);
        for arg in args {
            match arg {
                Arg::Flag(flag) => match flag.as_str() {
                    "-fexceptions" | "-fcxx-exceptions" => flags.exceptions = true,
                    "-fno-exceptions" | "-fno-cxx-exceptions" => flags.exceptions = false,
                    "-frtti" => flags.rtti = true,
                    "-fno-rtti" => flags.rtti = false,
                    _ if flag.starts_with("--target=") => {
                        let (plain, version) = glibc::split(flag);
                        flags.code.push(plain.into());
                        flags.glibc = version.or(flags.glibc);
                    }
                    _ => match what_counts(flag) {
                        Some(counted) => flags.code.push(counted),
                        None => flags.harmless.push(flag.clone()),
                    },
                },
                Arg::Pair(option, value) if option == "-Xclang" => {
                    let takes_value = value.starts_with("-target-") || value == "-mllvm";
                    let is_value = frontend_value_follows || (frontend_word_counted && !value.starts_with('-'));
                    let counts = is_value || takes_value || what_counts(value).is_some();
                    if counts { &mut flags.code } else { &mut flags.harmless }.extend(arg.words());
                    (frontend_value_follows, frontend_word_counted) = (takes_value, counts && !is_value);
                }
                Arg::Pair(option, value) if option == "-mllvm" && value == NO_GLOBAL_MERGE => {
                    flags.harmless.extend(arg.words())
                }
                Arg::Pair(option, _) if option == "-G" || what_counts(option).is_some() => {
                    flags.code.extend(arg.words())
                }
                Arg::Pair(..) => flags.harmless.extend(arg.words()),
                Arg::Input(_) => {}
            }
        }
        flags
    }

    pub fn of_words(words: &[String]) -> Self {
        Self::of(&args::parse(words))
    }

    /// With further flags that all count.
    pub fn with(&self, more: &[String]) -> Self {
        Self { code: [&self.code[..], more].concat(), ..self.clone() }
    }

    /// The flag that must follow the others for clang, if a triple has a version of glibc.
    pub fn triple_for_clang(&self) -> Option<String> {
        self.glibc.and(self.code.iter().rfind(|flag| flag.starts_with("--target="))).cloned()
    }

    pub fn spelt_triple(&self) -> Option<&str> {
        last_triple(&self.code)
    }

    /// What a program needs in order to match a runtime that was built with these flags.
    pub fn for_program(self) -> Vec<String> {
        let switches = [(self.exceptions, "-fno-exceptions"), (self.rtti, "-fno-rtti")];
        self.code
            .into_iter()
            .chain(switches.iter().filter(|(is_on, _)| !is_on).map(|(_, flag)| flag.to_string()))
            .collect()
    }

    pub fn names_a_target(&self) -> bool {
        self.code.iter().any(|flag| flag.starts_with("--target=") || flag.starts_with("--config="))
    }
}

pub fn last_triple(flags: &[String]) -> Option<&str> {
    flags.iter().rev().find_map(|flag| flag.strip_prefix("--target="))
}

/// Whether the flag only says where code and thread-locals may lie.
pub(super) fn is_about_position(flag: &str) -> bool {
    let name = flag.strip_prefix("-fno-").or(flag.strip_prefix("-f")).unwrap_or_default();
    ["pic", "pie", "plt", "direct-access-external-data"].contains(&name.to_lowercase().as_str())
        || name.starts_with("tls-model=")
}

fn what_counts(flag: &str) -> Option<String> {
    if let Some((option @ ("-fsanitize" | "-fno-sanitize"), list)) = flag.split_once('=') {
        let kept: Vec<&str> = list.split(',').filter(|name| CALL_SANITIZERS.contains(name)).collect();
        return (!kept.is_empty()).then(|| format!("{option}={}", kept.join(",")));
    }
    let is_unknown = |name: &str, harmless: &[&str]| {
        let name = name.strip_prefix("no-").unwrap_or(name);
        !harmless.iter().any(|known| known.strip_suffix('*').map_or(name == *known, |start| name.starts_with(start)))
    };
    let counts = match flag.split_at_checked(2)? {
        ("-f", name) => is_unknown(name, HARMLESS_F),
        ("-m", name) => is_unknown(name, HARMLESS_M),
        ("-G", _) | ("-E", "B" | "L") => true,
        _ => flag.starts_with("--target=") || flag.starts_with("--config="),
    };
    counts.then(|| flag.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(line: &str) -> String {
        Flags::of_words(&shlex::split(line).unwrap()).code.join(" ")
    }

    #[test]
    fn harmless_options_are_dropped() {
        let line =
            "-O2 -g -Wall -DX -ffast-math -flto=thin -mtune=generic -mcmse -fno-builtin-x -o -mx a.c -MD -MF -fx";
        assert_eq!(code(line), "");
    }

    #[test]
    fn unheard_of_options_count() {
        let line = "-fnew-abi -mno-new-thing -ffixed-r9 -mllvm -x -Xclang -target-feature -Xclang -dsp";
        assert_eq!(code(line), line);
    }

    #[test]
    fn words_for_the_frontend_count_in_each_spelling_and_keep_their_values() {
        assert_eq!(code("-Xclang=-target-feature -Xclang=-neon"), "-Xclang -target-feature -Xclang -neon");
        assert_eq!(code("-Xclang -mfloat-abi -Xclang hard -Xclang a.pch"), "-Xclang -mfloat-abi -Xclang hard");
    }

    #[test]
    fn precompiled_header_plumbing_is_dropped() {
        assert_eq!(code("-Xclang -include-pch -Xclang a.pch -Xclang -fno-pch-timestamp"), "");
    }

    #[test]
    fn only_sanitizers_that_change_calls_count() {
        assert_eq!(code("-fsanitize=undefined,shadow-call-stack -fsanitize=bounds"), "-fsanitize=shadow-call-stack");
    }
}
