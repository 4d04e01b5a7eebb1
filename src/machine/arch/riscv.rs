//! RISC-V.

use std::collections::BTreeSet;

use crate::base::words;
use crate::machine::probe::{Module, Probe};
use crate::machine::{Arch, Code, Property, note_alignment};

/// Features that name no extension.
const NOT_EXTENSIONS: [&str; 8] =
    ["32bit", "64bit", "relax", "save-restore", "unaligned-", "experimental", "forced-atomics", "no-"];

/// Extensions that only stand for a set of others. Compilers differ in which side they list, so we keep the parts.
#[rustfmt::skip]
const SHORTHANDS: [(&str, &[&str]); 8] = [
    ("a", &["zaamo", "zalrsc"]), ("b", &["zba", "zbb", "zbs"]), ("c", &["zca"]),
    ("zce", &["zca", "zcb", "zcmp", "zcmt"]), ("zk", &[]), ("zkn", &[]), ("zks", &[]), ("xqci", &[]),
];

/// The extensions in a canonical ISA string such as `rv32i2p1_m2p0_zba1p0`.
pub fn isa_extensions(isa: &str) -> Vec<&str> {
    let without_version = |part| {
        let major = str::trim_end_matches(part, |c: char| c.is_ascii_digit()).strip_suffix('p');
        let name = major.map(|major| major.trim_end_matches(|c: char| c.is_ascii_digit()));
        name.filter(|name| Some(*name) != major).unwrap_or(part)
    };
    isa.get(4..).unwrap_or_default().split('_').map(without_version).filter(|name| !name.is_empty()).collect()
}

/// One spelling for each set of extensions.
pub fn features<'a>(arch: Arch, extensions: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
    let mut features: BTreeSet<String> = words(extensions).into_iter().collect();
    let implied = [
        (features.contains("c") && features.contains("f") && arch == Arch::Riscv32, "zcf"),
        (features.contains("c") && features.contains("d"), "zcd"),
        (features.contains("m"), "zmmul"),
        (!features.contains("e"), "i"),
    ];
    features.extend(implied.into_iter().filter(|implied| implied.0).map(|implied| implied.1.to_owned()));
    for (shorthand, parts) in SHORTHANDS {
        if features.remove(shorthand) {
            features.extend(words(parts));
        }
    }
    // `c` is not just a shorthand: it promises the compressed loads and stores of each float extension present.
    let has = |name: &str| features.contains(name);
    if has("zca") && (has("zcf") || !has("f") || arch == Arch::Riscv64) && (has("zcd") || !has("d")) {
        features.insert("c".into());
    }
    // E is I less some registers, so it needs nothing.
    features.remove("e");
    features
}

/// The `-march` value that has just the code's extensions.
pub fn march_name(code: &Code) -> String {
    let has_atomics = code.has("zaamo") && code.has("zalrsc");
    let letters = "imafdqcvh".chars().filter(|letter| code.has(&letter.to_string()) || (*letter == 'a' && has_atomics));
    // Older clangs know the parts of `a` only as experiments.
    let is_named = |name: &&String| {
        name.starts_with(['z', 's', 'x']) && !(has_atomics && matches!(name.as_str(), "zaamo" | "zalrsc"))
    };
    let named: String = code.features.iter().filter(is_named).map(|name| format!("_{name}")).collect();
    let (bits, embedded) = (if code.arch == Arch::Riscv32 { 32 } else { 64 }, if code.has("i") { "" } else { "e" });
    format!("rv{bits}{embedded}{}{named}", String::from_iter(letters))
}

pub fn code(arch: Arch, module: &Module) -> Code {
    let mut code = Code::new(arch, false);
    let (reserved, others): (Vec<&str>, Vec<&str>) = (module.features.iter())
        .map(|feature| feature.strip_prefix("experimental-").unwrap_or(feature))
        .partition(|feature| feature.starts_with("reserve-"));
    let is_extension = |feature: &&str| !NOT_EXTENSIONS.iter().any(|prefix| feature.starts_with(prefix));
    code.features = features(arch, others.into_iter().filter(is_extension));
    code.provides.extend(reserved.into_iter().map(Property::restriction));
    note_alignment(&mut code, module.features.contains("unaligned-scalar-mem"));
    if let Some(abi) = &module.abi {
        code.set_abi(Property::Abi, abi);
    }
    // A library without atomic instructions guards its shared state in ways that those do not respect.
    code.provide_if(Property::Atomics, code.has("zaamo") || code.has("zalrsc"));
    code
}

pub fn add_options(code: &mut Code, probe: &Probe) {
    let model = probe.value("-mcmodel").unwrap_or("small");
    let reaches_all = model != "small" || code.is_on(Property::Pic);
    code.provide_if(Property::AnyAddress, code.arch == Arch::Riscv64 && reaches_all);
    code.provide_if(Property::LargeModel, model == "large");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_come_off_names_that_hold_digits() {
        assert_eq!(
            isa_extensions("rv32i2p1_zvl128b1p0_zve32x1p0_zcmp1p0_zcmp"),
            ["i", "zvl128b", "zve32x", "zcmp", "zcmp"]
        );
    }

    #[test]
    fn c_includes_the_compressed_loads_of_each_float_extension() {
        let of = |extensions: &str| features(Arch::Riscv32, extensions.split(' '));
        assert_eq!(of("i f c"), of("i f zca zcf"));
        assert_ne!(of("i f c"), of("i f zca"));
    }
}
