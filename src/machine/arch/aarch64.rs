//! AArch64.

use crate::machine::probe::{Module, Probe};
use crate::machine::{Arch, Code, Property, note_alignment};

/// Features that restrict code, which the runtime must then respect too.
const RESTRICTIONS: [&str; 6] = ["reserve-", "call-saved-", "execute-only", "harden-", "fix-", "tpidr"];

/// Features that name no instructions.
const NOT_INSTRUCTIONS: [&str; 7] = ["strict-align", "outline-atomics", "fmv", "no-", "zcm", "zcz", "crypto"];

/// Features for system software. No library uses them, and clang does not always show them when it selects a library.
#[rustfmt::skip]
const SYSTEM_FEATURES: [&str; 41] = [
    "am", "amvs", "brbe", "bti", "ccdp", "ccidx", "ccpp", "chk", "clrbhb", "dit", "ecv", "ete", "fgt", "fpac", "gcs",
    "hcx", "lor", "mec", "mpam", "nmi", "nv", "pan", "pan-rwv", "perfmon", "predres", "ras", "rasv2", "rme", "sb",
    "sel2", "spe", "spe-eef", "specres2", "specrestrict", "ssbs", "tlb-rmi", "tracev8.4", "trbe", "uaops", "vh", "xs",
];

/// For an A-profile version after Armv8.0, such as `v9.1a`: it and all after Armv8.0 that it includes.
pub fn later_versions(version: &str) -> Option<Vec<String>> {
    let number = version.strip_prefix('v')?.strip_suffix('a')?;
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    let minor: u32 = minor.parse().ok().filter(|minor| *minor < 100)?;
    let name = |major: u32, minor: u32| if minor == 0 { format!("v{major}a") } else { format!("v{major}.{minor}a") };
    match major {
        "8" => Some((1..=minor).map(|minor| name(8, minor)).collect()),
        // Armv9.0 extends Armv8.5, and they go on in step until Armv8.9.
        "9" => Some((1..=(minor + 5).min(9)).map(|m| name(8, m)).chain((0..=minor).map(|m| name(9, m))).collect()),
        _ => None,
    }
}

pub fn code(module: &Module) -> Code {
    let mut code = Code::new(Arch::Aarch64, module.triple.starts_with("aarch64_be"));
    for feature in &module.features {
        if RESTRICTIONS.iter().any(|prefix| feature.starts_with(prefix)) {
            code.provides.insert(Property::restriction(feature));
        } else if !NOT_INSTRUCTIONS.iter().any(|prefix| feature.starts_with(prefix))
            && !SYSTEM_FEATURES.contains(&feature.as_str())
        {
            code.features.insert(feature.clone());
            code.features.extend(later_versions(feature).unwrap_or_default());
        }
    }
    let is_r_profile = code.features.remove("v8r");
    code.features.insert("v8a".into());
    code.setup.insert(Property::Profile, if is_r_profile { "R" } else { "A" }.into());
    note_alignment(&mut code, !module.features.contains("strict-align"));
    // Without floating-point registers, clang refuses to pass a float except under the soft ABI.
    code.set_abi(Property::FloatAbi, if code.has("fp-armv8") { "hard" } else { "soft" });
    code
}

pub fn add_options(code: &mut Code, probe: &Probe) {
    code.provide_if(Property::LargeModel, probe.value("-mcmodel") == Some("large"));
    if let Some(abi) = probe.value("-target-abi") {
        code.set_abi(Property::Abi, abi.trim_end_matches("-soft"));
    }
}

/// What the libraries need beyond a program's flags. Libraries pass floats even if the program never does.
pub fn library_flags(code: &Code) -> Option<&'static str> {
    (!code.has("fp-armv8")).then_some("-mabi=aapcs-soft")
}
