//! compiler-rt's builtins: the helpers that compiled code calls for division, soft float and the like.

mod atomics;
mod call_frames;

use std::sync::Arc;

use super::cmake::{self, define, switch};
use super::{indexes, kernel};
use crate::base::{Result, words};
use crate::engine::{BuildSystem, Configure, Fix, Share, TARGET_FLAGS, Task, WORK};
use crate::machine::{Arch, Code, Property, arm};
use crate::runtime::Runtime;
use crate::source::Project;

pub(super) const FOLDERS: &[&str] = &["cmake", "compiler-rt", "llvm/cmake", "third-party"];
const LIBRARY: &str = "lib/libclang_rt.builtins.a";

const START_FILES: [&str; 2] = ["lib/clang_rt.crtbegin.o", "lib/clang_rt.crtend.o"];

/// With an operating system, the builtins need `c_headers`, a sysroot, and `kernel` if those lack the kernel's headers.
pub fn library(runtime: &Runtime, c_headers: Option<Arc<Task>>, kernel: Option<Arc<Task>>) -> Result<Arc<Task>> {
    let Runtime { target, options, .. } = runtime;
    let has_os = target.system.has_os();
    // On bare metal the builtins need no C library. So all C libraries share them, and they build while those configure.
    let mut flags = words([options.optimize.flag()]);
    flags.extend((!has_os).then(|| "-ffreestanding".to_owned()));
    flags.push(format!("--sysroot={WORK}/{}", if has_os { "libc" } else { "empty" }));
    flags.extend(kernel::search_flag(kernel.as_ref()));
    flags.extend(runtime.flags(&options.builtins));
    if target.code.arch == Arch::Arm {
        // compiler-rt's assembly for the classic cores needs Arm state, which Thumb code can call.
        let is_thumb_1 = !target.code.has("armv6t2") && !arm::is_m_profile(&target.code);
        flags.extend(is_thumb_1.then(|| "-marm".to_owned()));
        // compiler-rt's CMake detects hard float only for some Arm versions. Without the macro, `__muldc3` takes its
        // arguments in the wrong registers.
        let is_hard = target.code.has_hard_float_abi();
        flags.extend(is_hard.then(|| "-DCOMPILER_RT_ARMHF_TARGET".to_owned()));
        // CMake tries the C++ compiler, which would refuse `-fropi`.
        flags.extend(target.code.is_on(Property::Ropi).then(|| "-fallow-unsupported".to_owned()));
        // Cores without PACBTI misread `bxaut`. Without the macro, the assembly uses `aut` and `bx`, as clang does.
        flags.extend(target.code.has("pacbti").then(|| "-U__ARM_FEATURE_PAUTH".to_owned()));
    }

    let code = &runtime.target.code;
    let arch = if code.arch == Arch::Arm { arm::builtins_arch(code) } else { code.arch.name() };
    let mut args = common_args(runtime, "compiler-rt/lib/builtins", arch, &flags);
    args.extend([
        switch("COMPILER_RT_BAREMETAL_BUILD", !has_os),
        switch("COMPILER_RT_BUILTINS_ENABLE_PIC", has_os),
        switch("COMPILER_RT_BUILD_CRT", target.system.is_linux()),
    ]);
    // In place of libatomic. Its spin locks would hang an interrupt handler, so bare metal has functions of ours.
    args.extend(has_os.then(|| switch("COMPILER_RT_EXCLUDE_ATOMIC_BUILTIN", false)));
    args.extend(options.builtins.options.iter().cloned());
    let configure = Configure {
        files: vec![real_target()],
        renames: &[
            ("libclang_rt.builtins", LIBRARY),
            ("clang_rt.crtbegin", START_FILES[0]),
            ("clang_rt.crtend", START_FILES[1]),
        ],
        products: words([LIBRARY]),
        ..Configure::new(BuildSystem::CMake, args)
    };
    let dependencies = c_headers.map(|headers| ("libc", headers)).into_iter().collect();
    let mut fixes = fixes(&target.code);
    if !has_os {
        fixes.extend(atomics::fixes(target.code.arch, runtime.compiler.major));
    }
    let source = runtime.source(Project::Llvm, FOLDERS, fixes)?;
    let source = runtime.indexed(source, &indexes::BUILTINS, &options.builtins);
    let settings = (&options.builtins, Default::default());
    let configured = runtime.configure("builtins", settings, source, dependencies, configure)?;
    Ok(configured.compiled_with("builtins", kernel::dependency(kernel), Share::All))
}

/// CMake's arguments for any part of compiler-rt. The configuration also needs the file `real_target`.
/// compiler-rt picks its sources by `arch`, and builds nothing for a spelling that it does not know.
pub(super) fn common_args(runtime: &Runtime, folder: &str, arch: &str, flags: &[String]) -> Vec<String> {
    let mut args = cmake::cross(runtime, folder, arch, flags);
    args.extend([
        define("CMAKE_PROJECT_INCLUDE", format!("{WORK}/{}", real_target().0)),
        switch("COMPILER_RT_DEFAULT_TARGET_ONLY", true),
    ]);
    args
}

/// compiler-rt's probes put the nominal triple last, and would then answer for the wrong CPU.
pub(super) fn real_target() -> (String, String) {
    ("real-target.cmake".into(), format!("string(APPEND CMAKE_C_COMPILE_OBJECT [==[ {TARGET_FLAGS}]==])\n"))
}

fn fixes(code: &Code) -> Vec<Fix> {
    const ASSEMBLY: [&str; 1] = ["compiler-rt/lib/builtins/arm"];
    let mut fixes = if code.arch == Arch::Arm { call_frames::fixes() } else { Vec::new() };
    if code.has("armv4t") && !code.has("armv5t") {
        // On Armv4T, popping the program counter does not switch state, so a Thumb caller would go on in Arm state.
        let fix = Fix::replace("armv4t-returns", &ASSEMBLY, r"\bpop\s*\{([^}]*)\bpc\s*\}", "pop {${1}lr}; bx lr");
        fixes.push(fix.needed_with(r"\bpop\b.*\bpc\b"));
    }
    if code.arch == Arch::Arm && arm::is_m_profile(code) && !code.has("armv6t2") {
        // Thumb-1's `__addsf3` loses the leading bit when two subnormals add up to a normal number.
        let addition = r"aSignificand \+= bSignificand;\s*adds r4, r4, r5";
        let set_exponent = "$0\ncmp r2, #0\nbne 9f\nlsrs r2, r4, #(significandBits + 3)\n9:";
        fixes.push(Fix::replace("subnormal-sum", &ASSEMBLY, addition, set_exponent).needed_with("do_substraction"));
    }
    fixes
}
