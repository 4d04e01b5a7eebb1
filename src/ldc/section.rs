//! Writes sections of `ldc2.conf`, in the syntax that every LDC takes.

use super::config::Settings;
use crate::compiler::ldc::{Ldc, quote};
use crate::error::Result;
use crate::target::{Arch, Target, property};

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
        let softer = if code.is_on(property::FP_REGISTERS) { "softfp" } else { "soft" };
        switches.push(format!("-float-abi={}", if code.has_hard_float_abi() { "hard" } else { softer }));
    }
    switches.extend(code.setting(property::ABI).filter(|_| code.arch.is_riscv()).map(|abi| format!("-mabi={abi}")));
    Ok(switches)
}
