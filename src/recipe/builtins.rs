//! compiler-rt's builtins: the helpers that compiled code calls for division, soft float and the like.

use std::sync::Arc;

use super::cmake::{self, define, switch};
use super::{BuildSystem, Configure, Fix, Runtime, TARGET_FLAGS, Task, WORK};
use crate::error::Result;
use crate::process::words;
use crate::source::Project;
use crate::target::{Arch, Code, arm, property};

const FOLDERS: &[&str] = &["cmake", "compiler-rt", "llvm/cmake", "third-party"];
const LIBRARY: &str = "lib/libclang_rt.builtins.a";

pub fn library(runtime: &Runtime) -> Result<Arc<Task>> {
    let Runtime { target, options, .. } = runtime;
    // compiler-rt picks its sources by the triple's first word, and knows few spellings of it.
    let nominal_triple = match target.code.arch {
        Arch::Arm => format!("{}-none-eabi", arm::builtins_arch(&target.code)),
        other => other.family().to_owned(),
    };
    // Freestanding, it needs no C library: all of those share it, and it builds while they configure.
    let mut flags = words([options.optimize.flag(), "-ffreestanding", &format!("--sysroot={WORK}/empty")]);
    flags.extend(runtime.flags(&options.builtins));
    if target.code.arch == Arch::Arm {
        // Its assembly for the classic cores needs Arm state, which Thumb code can call.
        let is_thumb_1 = !target.code.has("armv6t2") && !arm::is_m_profile(&target.code);
        flags.extend(is_thumb_1.then(|| "-marm".to_owned()));
        // It finds this out only for some versions, and otherwise takes `__muldc3`'s arguments in the wrong registers.
        let is_hard = target.code.setting(property::FLOAT_ABI) == Some("hard");
        flags.extend(is_hard.then(|| "-DCOMPILER_RT_ARMHF_TARGET".to_owned()));
        // CMake tries the C++ compiler, which would refuse.
        flags.extend(target.code.is_on(property::ROPI).then(|| "-fallow-unsupported".to_owned()));
        // Then it returns with `aut` and `bx`, as compiled code does. Cores without PACBTI misread `bxaut`.
        flags.extend(target.code.has("pacbti").then(|| "-U__ARM_FEATURE_PAUTH".to_owned()));
    }

    let mut args = cmake::bare_metal("compiler-rt/lib/builtins", &nominal_triple, &flags);
    args.extend([
        define("CMAKE_PROJECT_INCLUDE", format!("{WORK}/real-target.cmake")),
        switch("COMPILER_RT_BAREMETAL_BUILD", true),
        switch("COMPILER_RT_DEFAULT_TARGET_ONLY", true),
        switch("COMPILER_RT_BUILTINS_ENABLE_PIC", false),
        switch("COMPILER_RT_BUILD_CRT", false),
    ]);
    args.extend(options.builtins.options.iter().cloned());
    // Its probes put the nominal triple last, and would then answer for the wrong CPU.
    let real_target = format!("string(APPEND CMAKE_C_COMPILE_OBJECT [==[ {TARGET_FLAGS}]==])\n");

    let configure = Configure {
        system: BuildSystem::CMake,
        files: vec![("real-target.cmake".into(), real_target)],
        args,
        renames: &[("libclang_rt.builtins", LIBRARY)],
        products: &[LIBRARY],
    };
    let source = runtime.source(Project::Llvm, FOLDERS, fixes(&target.code))?;
    Ok(runtime
        .configure("builtins", options.builtins.settings(options), source, Vec::new(), configure)
        .compiled("builtins"))
}

fn fixes(code: &Code) -> Vec<Fix> {
    // On Armv4T, popping the program counter does not switch state, so a Thumb caller would go on in Arm state.
    let interworking_returns = Fix::Replace {
        path: "compiler-rt/lib/builtins/arm",
        pattern: r"\bpop\s*\{([^}]*)\bpc\s*\}",
        with: "pop {${1}lr}; bx lr",
    };
    (code.has("armv4t") && !code.has("armv5t")).then_some(interworking_returns).into_iter().collect()
}
