//! Selection on 32-bit Arm: the version is in the triple, the unit in `-mfpu`, and other extensions in `-march`.

use std::collections::BTreeSet;

use super::clang::Fpus;
use super::needs::{Limit, LimitKind, Needs};
use super::pattern::{any_of, has_extension, not_starting_with};
use super::yaml::Condition;
use crate::machine::{Code, Property, UNALIGNED, arm};

/// Features that `-mfpu` decides. Neon is not among them, since `+nosimd` takes it away again.
const OF_THE_UNIT: [&str; 7] = ["vfp2", "vfp3", "vfp4", "fp-armv8", "fp64", "d32", "fp16"];

/// The triples, in any spelling, of the versions that `is_wanted` accepts.
pub fn triples(is_wanted: impl Fn(&str) -> bool) -> Option<String> {
    let versions: Vec<String> = arm::all_versions().into_iter().filter(|version| is_wanted(version)).collect();
    (!versions.is_empty()).then(|| format!("--target=(arm|thumb)(eb)?{}-.*", any_of(versions)))
}

/// The cores on which `-mbranch-protection` has an effect.
pub fn mainline() -> Condition {
    Condition::new("version:armv7-m", triples(|version| arm::version_features(version).contains("armv7-m")))
}

pub fn needs(code: &Code, fpus: &Fpus) -> Needs {
    let profile = code.setting(Property::Profile).unwrap_or_default();
    let instructions = code.features.iter().filter(|feature| *feature != UNALIGNED).cloned();
    let (versions, others): (BTreeSet<_>, BTreeSet<_>) = instructions.partition(|feature| feature.starts_with("armv"));
    let is_later =
        |version: &str| arm::profile(version) == profile && arm::version_features(version).is_superset(&versions);
    let later: Vec<String> = arm::all_versions().into_iter().filter(|version| is_later(version)).collect();
    let least = later.first().map_or("unknown", String::as_str);
    let base = Condition::new(format!("version:{least}-or-later"), triples(is_later));

    let (unit, extensions): (BTreeSet<String>, BTreeSet<String>) =
        others.into_iter().partition(|feature| OF_THE_UNIT.contains(&feature.as_str()));
    let comes_with_version =
        |feature: &&String| later.iter().all(|version| arm::version_features(version).contains(*feature));
    let mut features: Vec<Condition> =
        extensions.iter().filter(|f| !comes_with_version(f)).map(|f| extension(f)).collect();
    if !unit.is_empty() {
        let name = unit.iter().map(String::as_str).collect::<Vec<_>>().join("+");
        features.push(Condition::new(format!("fpu:{name}"), [format!("-mfpu={}", any_of(fpus.with_all(&unit)))]));
    }

    let abi = match code.setting(Property::FloatAbi) {
        Some("hard") => Condition::flag("-mfloat-abi=hard"),
        _ => Condition::new("float-abi:soft", ["-mfloat-abi=(soft|softfp)".to_owned()]),
    };
    Needs { base: vec![base], abi: vec![abi], features, limits: limits(code) }
}

fn extension(feature: &str) -> Condition {
    let spelling = match feature {
        "neon" => "simd",
        "fullfp16" => "fp16",
        same => same,
    };
    let by_version = triples(|version| arm::version_features(version).contains(feature));
    Condition::new(format!("has:{feature}"), [has_extension(spelling)].into_iter().chain(by_version))
}

fn limits(code: &Code) -> Vec<Limit> {
    let relocation = |property, on: &str, off: &str, with, without| {
        let (kept_by, broken_by, how_built) = if code.is_on(property) { (on, off, with) } else { (off, on, without) };
        let (kept_by, broken_by) = (vec![Condition::flag(kept_by)], Condition::flag(broken_by));
        Limit { kind: LimitKind::Relocation, kept_by, broken_by, how_built }
    };
    let mut limits = vec![
        relocation(Property::Ropi, "-fropi", "-fno-ropi", "with -fropi", "without -fropi"),
        relocation(Property::Rwpi, "-frwpi", "-fno-rwpi", "with -frwpi", "without -frwpi"),
    ];
    let is_v8m = |version: &str| arm::version_features(version).contains("armv8-m.main");
    if !code.is_on(Property::FpRegisters) {
        let no_mve = Condition::new("lacks:mve", [format!(r"-march=[^+]*(\+{})*", not_starting_with("mve", '+'))]);
        let no_mve = arm::is_m_profile(code).then_some(no_mve);
        let any_unit = format!("-mfpu={}", not_starting_with("none", ' '));
        limits.push(Limit {
            kind: LimitKind::Registers,
            kept_by: [Condition::flag("-mfpu=none")].into_iter().chain(no_mve).collect(),
            broken_by: Condition::new("uses:fp-registers", [any_unit, has_extension("mve")]),
            how_built: "without the floating-point registers, which start-up, setjmp and the unwinder must know",
        });
    } else if arm::is_m_profile(code) && !code.is_on(Property::V8mStartUp) {
        limits.push(Limit {
            kind: LimitKind::Registers,
            kept_by: vec![Condition::new("version:before-v8m.main", triples(|v| arm::profile(v) == "M" && !is_v8m(v)))],
            broken_by: Condition::new("version:v8m.main-or-later", triples(is_v8m)),
            how_built: "for Armv7-M, whose floating-point start-up does not suit Armv8-M",
        });
    }
    limits
}
