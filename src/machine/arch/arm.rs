//! 32-bit Arm: the architecture versions, the floating-point units, and what follows from them.

use std::collections::BTreeSet;

use crate::base::words;
use crate::machine::probe::{Module, Probe};
use crate::machine::{Arch, Code, Property, note_alignment};

/// Each version as a triple spells it, the feature that names it, the version that it extends, and what it adds.
const VERSIONS: [(&str, &str, &str, &[&str]); 19] = [
    ("v4", "armv4", "", &[]),
    ("v4t", "armv4t", "v4", &[]),
    ("v5", "armv5t", "v4t", &[]),
    ("v5e", "armv5te", "v5", &["dsp"]),
    ("v6", "armv6", "v5e", &[]),
    ("v6k", "armv6k", "v6", &[]),
    ("v6kz", "armv6k", "v6", &[]),
    ("v6t2", "armv6t2", "v6", &[]),
    ("v7", "armv7", "v6t2", &["armv6k"]),
    ("v7r", "armv7", "v7", &["hwdiv"]),
    ("v7ve", "armv7", "v7", &["hwdiv", "hwdiv-arm"]),
    ("v8a", "armv8", "v7ve", &[]),
    ("v8r", "armv8", "v7ve", &["crc"]),
    ("v6m", "armv6-m", "", &[]),
    ("v7m", "armv7-m", "v6m", &["hwdiv"]),
    ("v7em", "armv7-m", "v7m", &["dsp"]),
    ("v8m.base", "armv8-m.base", "v6m", &["hwdiv"]),
    ("v8m.main", "armv8-m.main", "v7m", &["armv8-m.base"]),
    ("v8.1m.main", "armv8.1-m.main", "v8m.main", &["lob"]),
];

/// Clang's name for the least of each generation of floating-point unit, and ours.
const FPU_GENERATIONS: [(&str, &str); 4] =
    [("vfp2sp", "vfp2"), ("vfp3d16sp", "vfp3"), ("vfp4d16sp", "vfp4"), ("fp-armv8d16sp", "fp-armv8")];

/// Features that restrict code, which the runtime must then respect too.
const RESTRICTIONS: [&str; 6] = ["reserve-", "execute-only", "no-movt", "harden-", "fix-", "read-tp-"];

/// Features that name no instructions for a library, or only those that other features or the version already name.
#[rustfmt::skip]
const NOT_INSTRUCTIONS: [&str; 18] = [
    "armv", "v8", "v9", "vfp", "fp-armv8", "fpregs", "crypto", "thumb-mode", "soft-float", "strict-align", "long-calls",
    "no-", "aapcs-", "xscale", "iwmmxt", "8msecext", "ras", "sb",
];

/// The feature of an object for Armv7 with no profile: the Thumb instructions that the three profiles share.
pub const THUMB_2: &str = "thumb-2";

/// What code does with the register r9.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
pub enum R9 {
    #[strum(to_string = "as an ordinary register")]
    Ordinary,
    #[strum(to_string = "as the static base")]
    StaticBase,
    #[strum(to_string = "as the thread pointer")]
    ThreadPointer,
    #[strum(to_string = "none")]
    Reserved,
}

impl R9 {
    /// In the order of `Tag_ABI_PCS_R9_use`.
    pub const ALL: [Self; 4] = [Self::Ordinary, Self::StaticBase, Self::ThreadPointer, Self::Reserved];

    /// `None` for an object that does not say.
    pub fn of(code: &Code) -> Option<Self> {
        match (code.setting(Property::R9), code.setting(Property::Rwpi)) {
            (Some(stated), _) => Self::ALL.into_iter().find(|known| known.to_string() == stated),
            (None, Some("on")) => Some(Self::StaticBase),
            (None, Some(_)) if code.is_on(Property::restriction("reserve-r9")) => Some(Self::Reserved),
            (None, Some(_)) => Some(Self::Ordinary),
            (None, None) => None,
        }
    }
}

/// The version in a triple: `v7em` in `thumbv7em-unknown-none-eabi`.
pub fn version(triple: &str) -> &str {
    let name = triple.split('-').next().unwrap_or_default();
    name.trim_start_matches(|c| c != 'v')
}

/// Every version that a triple may name, with room for those to come.
pub fn all_versions() -> Vec<String> {
    let named = VERSIONS.iter().map(|known| known.0).chain(["v7s", "v7k"]).map(str::to_owned);
    named.chain(super::aarch64::later_versions("v9.9a").unwrap_or_default()).collect()
}

/// `A`, `R`, `M`, or `classic` for the cores before Armv7.
pub fn profile(version: &str) -> &'static str {
    match version {
        _ if version.contains('m') => "M",
        _ if version.ends_with('r') => "R",
        _ if ["v4", "v5", "v6"].iter().any(|old| version.starts_with(old)) => "classic",
        _ => "A",
    }
}

/// The features that every core of this version has.
pub fn version_features(version: &str) -> BTreeSet<String> {
    if let Some((_, name, base, added)) = VERSIONS.iter().find(|known| known.0 == version) {
        let mut features = version_features(base);
        features.extend(words(added.iter().chain([name])));
        features
    } else if let Some(later) = super::aarch64::later_versions(version) {
        let mut features = version_features("v8a");
        features.extend(later.into_iter().map(|version| format!("arm{version}")).chain(["crc".to_owned()]));
        features
    } else if version.starts_with("v7") {
        // Apple's `v7s` and `v7k`.
        version_features("v7")
    } else {
        BTreeSet::new()
    }
}

/// The features of a floating-point unit. `generation` runs from 2 for VFPv2 to 5 for FPv5 and Armv8's.
pub fn fpu_features(generation: usize, double: bool, d32: bool) -> BTreeSet<String> {
    let generations = FPU_GENERATIONS.iter().take(generation.saturating_sub(1)).map(|(_, name)| *name);
    let extras = [(generation >= 4, "fp16"), (double, "fp64"), (d32, "d32")];
    generations.chain(extras.into_iter().filter(|extra| extra.0).map(|extra| extra.1)).map(str::to_owned).collect()
}

/// The `-mfpu` value of the code's floating-point unit, if it uses one.
pub fn fpu_name(code: &Code) -> Option<&'static str> {
    if code.has("mve.fp") {
        return Some(if code.has("fp64") { "fp-armv8-fullfp16-d16" } else { "fp-armv8-fullfp16-sp-d16" });
    }
    // For each generation: with Neon, with 32 registers, with 16, and with single precision only.
    let [neon, d32, fp64, single] = match () {
        _ if code.has("fp-armv8") => ["neon-fp-armv8", "fp-armv8", "fpv5-d16", "fpv5-sp-d16"],
        _ if code.has("vfp4") => ["neon-vfpv4", "vfpv4", "vfpv4-d16", "fpv4-sp-d16"],
        _ if code.has("vfp3") && code.has("fp16") => ["neon-fp16", "vfpv3-fp16", "vfpv3-d16-fp16", "vfpv3xd-fp16"],
        _ if code.has("vfp3") => ["neon", "vfpv3", "vfpv3-d16", "vfpv3xd"],
        _ => return code.has("vfp2").then_some("vfpv2"),
    };
    let by_feature = [("neon", neon), ("d32", d32), ("fp64", fp64)];
    Some(by_feature.into_iter().find(|(feature, _)| code.has(feature)).map_or(single, |(_, name)| name))
}

/// The `-march` value that has the code's instructions, floating point aside, if the code names a version.
pub fn march_name(code: &Code) -> Option<String> {
    let extensions = |names: &[&str]| -> String {
        names.iter().filter(|name| code.has(name)).map(|name| format!("+{name}")).collect()
    };
    let is_r_profile = code.setting(Property::Profile) == Some("R");
    let older = ["armv6t2", "armv6k", "armv6", "armv5te", "armv5t", "armv4t", "armv8-m.base", "armv6-m"];
    Some(match () {
        _ if code.has("armv8.1-m.main") => format!("armv8.1-m.main{}", extensions(&["dsp", "mve", "mve.fp"])),
        _ if code.has("armv8-m.main") => format!("armv8-m.main{}", extensions(&["dsp"])),
        _ if code.has("armv7-m") => if code.has("dsp") { "armv7e-m" } else { "armv7-m" }.into(),
        _ if code.has("armv9a") => "armv9-a".into(),
        _ if code.has("armv8") => if is_r_profile { "armv8-r" } else { "armv8-a" }.into(),
        _ if code.has("armv7") && is_r_profile => "armv7-r".into(),
        _ if code.has("armv7") => if code.has("hwdiv") { "armv7ve" } else { "armv7-a" }.into(),
        _ => older.into_iter().find(|version| code.has(version))?.into(),
    })
}

pub fn is_m_profile(code: &Code) -> bool {
    code.has("armv6-m")
}

/// M-profile cores have no Arm state, and start differently from all others.
pub fn are_other_kinds_of_core(one: &Code, other: &Code) -> bool {
    [one, other].iter().all(|code| code.setting(Property::Profile).is_some())
        && is_m_profile(one) != is_m_profile(other)
}

/// The part of `Code` that follows from a version alone.
pub fn code_of_version(version: &str, big_endian: bool) -> Code {
    let mut code = Code::new(Arch::Arm, big_endian);
    code.features = version_features(version);
    code.setup.insert(Property::Profile, profile(version).into());
    code
}

pub fn code(module: &Module) -> Code {
    let name = module.triple.split('-').next().unwrap_or_default();
    let mut code = code_of_version(version(name), name.contains("eb"));
    for feature in &module.features {
        if let Some((_, name)) = FPU_GENERATIONS.iter().find(|(least, _)| least == feature) {
            code.features.insert((*name).to_owned());
        } else if RESTRICTIONS.iter().any(|prefix| feature.starts_with(prefix)) {
            code.provides.insert(Property::restriction(feature));
        } else if !NOT_INSTRUCTIONS.iter().any(|prefix| feature.starts_with(prefix)) {
            code.features.insert(feature.clone());
        }
    }
    if module.features.contains("soft-float") {
        // Clang leaves these on for some cores, though it then uses no floating-point register.
        code.features.retain(|feature| !["neon", "i8mm", "bf16"].contains(&feature.as_str()));
    }
    note_alignment(&mut code, !module.features.contains("strict-align"));
    code.set_abi(Property::FloatAbi, if module.triple.ends_with("hf") { "hard" } else { "soft" });

    // Start-up enables these registers, and `setjmp` and the unwinder save them.
    let has_registers = code.has("vfp2") || code.has("mve");
    code.provide_if(Property::FpRegisters, has_registers);
    code.provide_if(Property::V8mStartUp, has_registers && code.has("armv8-m.main"));
    code
}

pub fn add_options(code: &mut Code, probe: &Probe) {
    code.set_abi(Property::Abi, probe.value("-target-abi").unwrap_or("aapcs"));
    let model = probe.value("-mrelocation-model").unwrap_or_default();
    code.switch(Property::Ropi, model.contains("ropi"));
    code.switch(Property::Rwpi, model.contains("rwpi"));
    let signs = code.provides.remove(&Property::Pac) | code.provides.remove(&Property::PacBKey);
    let enforces = code.provides.remove(&Property::Bti);
    if is_m_profile(code) {
        // Start-up turns enforcement on, so the runtime cannot have more than the program either. Clang ignores the
        // option except on the mainline cores.
        let is_mainline = code.has("armv7-m");
        let protection = match (signs && is_mainline, enforces && is_mainline) {
            (true, true) => "pac-ret+bti",
            (true, false) => "pac-ret",
            (false, true) => "bti",
            (false, false) => "none",
        };
        code.setup.insert(Property::BranchProtection, protection.into());
    }
}

/// The name under which compiler-rt keeps the right list of sources. It builds nothing for a name that it lacks.
pub fn builtins_arch(code: &Code) -> &'static str {
    let lists = [
        ("armv7-m", "armv7m"),
        ("armv8-m.base", "armv8m.base"),
        ("armv6-m", "armv6m"),
        ("armv7", "armv7"),
        ("armv6", "armv6"),
        ("armv5te", "armv5te"),
    ];
    lists.into_iter().find(|(feature, _)| code.has(feature)).map_or("armv4t", |(_, list)| list)
}
