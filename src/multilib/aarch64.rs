//! Selection on AArch64: `-march` holds the version and the extensions.

use super::needs::Needs;
use super::pattern::{any_of, has_extension, not_starting_with};
use super::yaml::Condition;
use crate::machine::{Code, Property, UNALIGNED, aarch64};

/// Features that `-march` spells otherwise.
#[rustfmt::skip]
const SPELLINGS: [(&str, &str); 7] = [
    ("fp-armv8", "fp"), ("neon", "simd"), ("fullfp16", "fp16"), ("complxnum", "fcma"), ("jsconv", "jscvt"),
    ("mte", "memtag"), ("rand", "rng"),
];

/// Features that come with a version. For a named CPU, clang then does not always list them.
#[rustfmt::skip]
const MANDATORY: [(&str, &str); 18] = [
    ("crc", "v8.1a"), ("lse", "v8.1a"), ("rdm", "v8.1a"), ("rcpc", "v8.3a"), ("pauth", "v8.3a"), ("complxnum", "v8.3a"),
    ("jsconv", "v8.3a"), ("dotprod", "v8.4a"), ("flagm", "v8.4a"), ("rcpc-immo", "v8.4a"), ("altnzcv", "v8.5a"),
    ("fptoint", "v8.5a"), ("bf16", "v8.6a"), ("i8mm", "v8.6a"), ("wfxt", "v8.7a"), ("hbc", "v8.8a"), ("mops", "v8.8a"),
    ("cssc", "v8.9a"),
];

/// The start of `-march` for `version`, such as `v8.2a`, and for each A-profile version that includes it.
pub fn or_later(version: &str) -> String {
    let includes = |later: &String| {
        version == "v8a" || aarch64::later_versions(later).is_some_and(|all| all.iter().any(|v| v == version))
    };
    let all = ["v8a".to_owned()].into_iter().chain(aarch64::later_versions("v9.9a").unwrap_or_default());
    format!("-march=arm{}-a", any_of(all.filter(includes).map(|later| later.trim_end_matches('a').to_owned())))
}

pub fn needs(code: &Code) -> Needs {
    let is_version = |feature: &&String| aarch64::later_versions(feature).is_some();
    let count = |version: &&String| aarch64::later_versions(version).map_or(0, |all| all.len());
    let base = match code.features.iter().filter(is_version).max_by_key(count) {
        Some(version) if code.setting(Property::Profile) != Some("R") => {
            Condition::new(format!("version:aarch64-{version}-or-later"), [or_later(version) + r"(\+.*)?"])
        }
        _ => Condition::new("version:aarch64-v8r", [r"-march=armv8-r(\+.*)?".to_owned()]),
    };
    let abi = match code.has("fp-armv8") {
        true => feature("fp-armv8"),
        false => Condition::new("lacks:fp", [has_extension("nofp")]),
    };
    let extensions =
        code.features.iter().filter(|name| !is_version(name) && ![UNALIGNED, "fp-armv8"].contains(&name.as_str()));
    let features = extensions.map(|name| feature(name)).collect();
    Needs { base: vec![base], abi: vec![abi], features, limits: Vec::new() }
}

fn feature(name: &str) -> Condition {
    let spelling = SPELLINGS.iter().find(|(feature, _)| *feature == name).map_or(name, |(_, spelling)| spelling);
    let unless_removed =
        |version| format!(r"{}(\+{})*", or_later(version), not_starting_with(&format!("no{spelling}"), '+'));
    let by_version = MANDATORY.iter().find(|(feature, _)| *feature == name).map(|(_, version)| unless_removed(version));
    Condition::new(format!("has:aarch64-{spelling}"), [has_extension(spelling)].into_iter().chain(by_version))
}
