//! The options of GNU ld that lld refuses.

use std::ffi::OsString;

use super::arguments;
use crate::base::{Error, Result, words};
use crate::clang::{Arg, args};
use crate::machine::inspect::linker_line::{self, passed_to_linker};

/// Options without their dashes that steer GNU ld's own warnings, reports and use of memory, or that ask for what lld
/// does anyway.
#[rustfmt::skip]
const INERT: &[&str] = &[
    "warn-rwx-segments", "no-warn-rwx-segments", "no-error-rwx-segments", "warn-execstack", "no-warn-execstack",
    "warn-execstack-objects", "no-error-execstack", "warn-section-align", "warn-constructors", "warn-multiple-gp",
    "warn-alternate-em", "warn-textrel", "no-warn-search-mismatch", "no-wchar-size-warning", "no-enum-size-warning",
    "enable-non-contiguous-regions-warnings", "print-map-discarded", "no-print-map-discarded", "print-map-locals",
    "no-print-map-locals", "map-whole-files", "no-map-whole-files", "reduce-memory-overheads", "traditional-format",
    "strip-discarded", "no-strip-discarded", "accept-unknown-input-arch", "no-accept-unknown-input-arch",
    "ctf-variables", "no-ctf-variables", "use-blx", "nostartfiles", "nodefaultlibs", "flto", "Qy",
    "disable-linker-version",
];

/// The same, for options with a value.
const INERT_WITH_VALUE: [&str; 7] =
    ["hash-size", "max-cache-size", "stub-group-size", "ctf-share-types", "flto-partition", "architecture", "A"];

const ERRATUM: &str = "lld has no workaround for this erratum";

/// Options whose effect lld cannot give, with the cause.
#[rustfmt::skip]
const REFUSED: [(&str, &str); 6] = [
    ("fix-stm32l4xx-629360", ERRATUM), ("vfp11-denorm-fix", ERRATUM),
    ("fix-v4bx", "lld leaves each `bx` as it is"), ("fix-v4bx-interworking", "lld leaves each `bx` as it is"),
    ("gc-keep-exported", "lld does not keep a section for having a global symbol"),
    ("error-rwx-segments", "lld does not look for segments that are both writable and executable"),
];

/// Changes both the words for clang and the arguments that were read from them.
pub fn respell(given: &mut Vec<OsString>, read: &mut Vec<Arg>) -> Result<()> {
    let Some(respelt) = for_lld(read)? else { return Ok(()) };
    *read = respelt;
    let words = Vec::from_iter(given.iter().map(|word| word.to_string_lossy().into_owned()));
    if let Some(respelt) = for_lld(&args::parse(&args::expand_response_files(&words)?))? {
        *given =
            arguments::with_original_bytes(respelt.iter().flat_map(Arg::words).map(OsString::from).collect(), given);
    }
    Ok(())
}

/// The same arguments for lld. `None` if they need no change.
fn for_lld(args: &[Arg]) -> Result<Option<Vec<Arg>>> {
    let is_passed = |arg: &Arg| match arg {
        Arg::Flag(flag) => flag.starts_with("-Wl,"),
        Arg::Pair(option, _) => option == "-Xlinker",
        Arg::Input(_) => false,
    };
    let (mut translated, mut has_changed) = (Vec::new(), false);
    // An option and its value may come in two arguments.
    for run in args.chunk_by(|one, next| is_passed(one) && is_passed(next)) {
        let passed =
            linker_line::expand(run.iter().filter(|arg| is_passed(arg)).filter_map(passed_to_linker).flatten());
        let changed = translate(&passed)?;
        if changed == passed {
            translated.extend_from_slice(run);
        } else {
            has_changed = true;
            translated.extend(changed.into_iter().map(|word| Arg::Pair("-Xlinker".into(), word)));
        }
    }
    Ok(has_changed.then_some(translated))
}

fn translate(passed: &[String]) -> Result<Vec<String>> {
    let (mut translated, mut rest) = (Vec::new(), passed.iter());
    while let Some(word) = rest.next() {
        let option = word.strip_prefix("--").or(word.strip_prefix('-')).unwrap_or_default();
        let (name, joined) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        let mut value = || {
            let missing =
                || Error::bad_input(format!("the linker's option `{word}` has no value")).hint("put one after it");
            joined.or_else(|| rest.next().map(String::as_str)).ok_or_else(missing)
        };
        if let Some((_, cause)) =
            REFUSED.iter().find(|(refused, _)| *refused == name).filter(|_| joined != Some("none"))
        {
            return Err(Error::bad_input(format!("the linker cannot obey `{word}`"))
                .detail(*cause)
                .hint("leave it out if the program can do without, or link with GNU ld by `-fuse-ld=bfd`"));
        }
        translated.extend(match name {
            "Ur" => words(["-r"]),
            "thumb-entry" => vec![format!("--entry={}", value()?)],
            // The assignment fails if the symbol is not defined, and gives no address a second name.
            "require-defined" => {
                let symbol = value()?;
                vec![
                    format!("--undefined={symbol}"),
                    format!("--defsym=\"__required_{symbol}\"=ABSOLUTE(\"{symbol}\")&0"),
                ]
            }
            "sort-common" | "demangle" | "verbose" if joined.is_some() => vec![format!("--{name}")],
            "fix-stm32l4xx-629360" | "vfp11-denorm-fix" => Vec::new(),
            _ if INERT.contains(&name) => Vec::new(),
            _ if INERT_WITH_VALUE.contains(&name) => value().map(|_| Vec::new())?,
            _ => vec![word.clone()],
        });
    }
    Ok(translated)
}
