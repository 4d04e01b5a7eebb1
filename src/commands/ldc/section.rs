//! Writes sections of `ldc2.conf`, in the syntax that every LDC takes.

use super::config::Settings;
use crate::base::Result;
use crate::machine::{Arch, Property, Target};
use crate::runtime::Ldc;
use crate::runtime::ldc::quote;

const KNOWS_RISCV_ABIS_FROM: u32 = 32;

/// An empty `post-switches` is left out, so that the imports of an earlier section hold.
pub fn render(name: &str, settings: &Settings) -> String {
    let list = |key: &str, items: &[String]| {
        let lines: String = items.iter().map(|item| format!("        {},\n", quote(item))).collect();
        if items.is_empty() { format!("    {key} = [];\n") } else { format!("    {key} = [\n{lines}    ];\n") }
    };
    let imports =
        if settings.post_switches.is_empty() { String::new() } else { list("post-switches", &settings.post_switches) };
    let (switches, folders) = (list("switches", &settings.switches), list("lib-dirs", &settings.lib_dirs));
    format!("{}:\n{{\n{switches}{imports}{folders}    rpath = {};\n}};\n", quote(name), quote(&settings.rpath))
}

/// Clang's triple, with `armeb` for `thumbeb`, since LDC defines the version `ARM` only for the former.
pub fn triple_of(target: &Target) -> String {
    target.triple().replacen("thumbeb", "armeb", 1)
}

/// For calls of LDC that read no `ldc2.conf`.
pub fn switches_with_triple(ldc: &Ldc, target: &Target) -> Result<Vec<String>> {
    Ok([vec![format!("-mtriple={}", triple_of(target))], target_switches(ldc, target)?].concat())
}

/// What makes LDC compile for just this target, as far as its own LLVM knows the names.
pub fn target_switches(ldc: &Ldc, target: &Target) -> Result<Vec<String>> {
    let known = ldc.cpus_and_features(target.triple())?;
    let mut switches = Vec::new();
    switches.extend(Some(target.cpu()).filter(|cpu| known.contains(*cpu)).map(|cpu| format!("-mcpu={cpu}")));
    // In clang's order: an architecture turns on its usual FPU, which may then be turned off.
    let features =
        target.backend_features().map(|name| ('+', name)).chain(target.disabled_features().map(|name| ('-', name)));
    let features: Vec<String> =
        features.filter(|(_, name)| known.contains(*name)).map(|(sign, name)| format!("{sign}{name}")).collect();
    switches.extend((!features.is_empty()).then(|| format!("-mattr={}", features.join(","))));
    let code = &target.code;
    if code.arch == Arch::Arm {
        let softer = if code.is_on(Property::FpRegisters) { "softfp" } else { "soft" };
        switches.push(format!("-float-abi={}", if code.has_hard_float_abi() { "hard" } else { softer }));
    }
    if let Some(abi) = code.setting(Property::Abi).filter(|_| code.arch.is_riscv()) {
        // LDC drops an `-mabi` that it does not know, and LLVM then takes the soft-float ABI.
        let is_known = ldc.minor >= KNOWS_RISCV_ABIS_FROM && !abi.ends_with('e');
        switches.push(format!("-{}={abi}", if is_known { "mabi" } else { "target-abi" }));
    }
    if !target.system.has_os() {
        switches.extend(addressing(target));
    }
    Ok(switches)
}

/// How code on bare metal reaches its data. An older LDC takes most of these only once, so defaults are left out.
fn addressing(target: &Target) -> impl Iterator<Item = String> {
    let same_options = [
        ("-mrelocation-model", "-relocation-model", "static"),
        ("-mcmodel", "-code-model", "small"),
        ("-ftls-model", "-fthread-model", "global-dynamic"),
    ];
    same_options.into_iter().filter_map(|(of_clang, of_ldc, usual)| {
        let value = target.option(of_clang).filter(|value| ![usual, "default"].contains(value))?;
        Some(format!("{of_ldc}={value}"))
    })
}
