//! GCC's `-W` options. A project that is clean under GCC must not fail on a warning that only clang gives.

use super::inert::GCC_WARNINGS;
use super::line::Line;
use super::{Toolset, is_listed};
use crate::base::{Error, Result, process};

/// Errors of clang's for which GCC only warns.
const ONLY_WARNINGS: &str = "implicit-function-declaration implicit-int int-conversion incompatible-pointer-types
    incompatible-function-pointer-types return-type return-mismatch c++11-narrowing register
    reserved-user-defined-literal enum-constexpr-conversion missing-template-arg-list-after-template-kw";

/// Warnings of clang's about what is sound in GCC's C.
const SILENCED: &str = "unknown-warning-option atomic-alignment deprecated-non-prototype gnu-line-marker newline-eof
    gnu-zero-variadic-macro-arguments language-extension-token";

/// The warnings that both compilers give for the same code, after the option that turns them on.
const SHARED: [(&str, &str); 5] = [
    (
        "-Werror",
        "implicit-function-declaration implicit-int int-conversion incompatible-pointer-types return-mismatch #warnings
         deprecated-declarations macro-redefined division-by-zero excess-initializers shift-count-overflow",
    ),
    ("-Wall", "unused-variable unused-label return-type switch"),
    ("-Wextra", "unused-parameter"),
    ("-Wundef", "undef"),
    ("-Wvla", "vla"),
];

/// The parts of those groups that GCC lacks.
const NOT_SHARED: &str = "unused-const-variable vla-cxx-extension";

pub fn for_clang(tools: &Toolset, line: &Line) -> Result<Vec<String>> {
    refuse_unknown(tools, &line.warnings)?;
    let each = |start: &'static str, names: &'static str| {
        names.split_ascii_whitespace().map(move |name| format!("{start}{name}"))
    };
    let mut flags = Vec::from_iter(each("-Wno-error=", ONLY_WARNINGS));
    let is_blanket = |flag: &&String| *flag == "-Werror" || *flag == "-Wno-error";
    if line.warnings.iter().rfind(is_blanket).is_some_and(|flag| flag == "-Werror") {
        for (option, names) in SHARED {
            let is_given = |option: &str| line.warnings.iter().any(|flag| flag == option);
            let is_on = |flag: &String| is_given(option) || is_given(&flag.replace("error=", ""));
            flags.extend(each("-Werror=", names).filter(is_on));
        }
        flags.extend(each("-Wno-error=", NOT_SHARED));
    }
    flags.extend(line.warnings.iter().filter(|flag| !is_blanket(flag)).filter_map(|flag| respelt(flag)));
    let is_budget = |flag: &String| flag.starts_with("-Werror=stack-usage=");
    flags.extend(line.warnings.iter().any(is_budget).then(|| "-Werror=frame-larger-than".into()));
    flags.extend(each("-Wno-", SILENCED));
    Ok(flags)
}

fn respelt(flag: &str) -> Option<String> {
    let name = flag.strip_prefix("-Werror=").or(flag.strip_prefix("-W"))?;
    if let Some(bytes) = name.strip_prefix("stack-usage=") {
        return Some(format!("-Wframe-larger-than={bytes}"));
    }
    // GCC takes a comment for the mark of a fall-through that is meant, and clang does not.
    (!name.starts_with("implicit-fallthrough")).then(|| flag.replace("error=cpp", "error=#warnings"))
}

/// Build systems probe an option by the exit code, and clang only warns of one that it does not know.
fn refuse_unknown(tools: &Toolset, warnings: &[String]) -> Result<()> {
    let name = |flag: &String| {
        let name = flag.strip_prefix("-Werror=").or(flag.strip_prefix("-W"))?;
        // GCC too accepts any `-Wno-`.
        let is_known = name.starts_with("no-") || is_listed(GCC_WARNINGS, name.split('=').next()?);
        (!is_known).then(|| name.to_owned())
    };
    let names = Vec::from_iter(warnings.iter().filter_map(name));
    if names.is_empty() {
        return Ok(());
    }
    let flags = Vec::from_iter(names.iter().map(|name| format!("-W{name}")));
    let compiler = tools.llvm()?;
    let ask = || {
        let output = process::output(compiler.command().args(&flags).args(["-fsyntax-only", "-xc", "-"]))?;
        let said = process::text(&output.stderr);
        Ok(flags.iter().find(|flag| said.contains(&format!("unknown warning option '{flag}'"))).cloned())
    };
    match tools.store.memo(&compiler.question(&tools.store, "first unknown warning", &flags)?, ask)? {
        Some(flag) => Err(Error::bad_input(format!("unrecognized command-line option `{flag}`"))
            .detail("neither GCC nor clang has such a warning")
            .hint("correct its spelling, or leave it out")),
        None => Ok(()),
    }
}
