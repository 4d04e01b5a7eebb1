//! compiler-rt's runtimes for instrumented code: profiles, and UBSan in its full and minimal forms.

pub mod firmware;
pub mod sections;

use std::sync::Arc;

use super::cmake::{define, switch};
use super::{archive, builtins};
use crate::base::{Result, words};
use crate::engine::{Action, BuildSystem, CLANG, Configure, Fix, Install, Plan, TARGET_FLAGS, Task, WORK, Work};
use crate::runtime::{Extra, Runtime};
use crate::source::Project;
use crate::store::Inputs;

#[rustfmt::skip]
const OTHER_PARTS: [&str; 8] = ["BUILTINS", "CRT", "CTX_PROFILE", "GWP_ASAN", "LIBFUZZER", "MEMPROF", "ORC", "XRAY"];

pub fn profile(runtime: &Runtime, c_headers: Arc<Task>) -> Result<Arc<Task>> {
    const LIBRARY: &str = "lib/libclang_rt.profile.a";
    with_cmake(runtime, "profile runtime", c_headers, &[("libclang_rt.profile-", LIBRARY)], &[LIBRARY])
}

pub fn ubsan(runtime: &Runtime, c_headers: Arc<Task>) -> Result<Arc<Task>> {
    const C: &str = "lib/libclang_rt.ubsan_standalone.a";
    const CXX: &str = "lib/libclang_rt.ubsan_standalone_cxx.a";
    let renames = &[("libclang_rt.ubsan_standalone-", C), ("libclang_rt.ubsan_standalone_cxx-", CXX)];
    with_cmake(runtime, "UBSan", c_headers, renames, &[C, CXX])
}

/// CMake's arguments that leave only the profile runtime and the sanitizers.
pub(super) fn common_args(runtime: &Runtime, flags: &[String]) -> Vec<String> {
    let arch = runtime.target.code.arch;
    // On 32 bits the sanitizers use `struct stat64`, which musl declares only with this.
    let flags = [flags, &words((!arch.is_64_bit()).then_some("-D_LARGEFILE64_SOURCE"))].concat();
    // Unlike the builtins, these parts know every version of Arm as `arm`.
    let mut args = builtins::common_args(runtime, "compiler-rt", arch.name(), &flags);
    args.extend(OTHER_PARTS.map(|part| switch(&format!("COMPILER_RT_BUILD_{part}"), false)));
    args.extend([switch("COMPILER_RT_INCLUDE_TESTS", false), define("LLVM_CMAKE_DIR", "")]);
    args
}

fn with_cmake(
    runtime: &Runtime,
    name: &str,
    c_headers: Arc<Task>,
    renames: &'static [(&'static str, &'static str)],
    products: &'static [&'static str],
) -> Result<Arc<Task>> {
    let mut flags = words([runtime.options.optimize.flag(), &format!("--sysroot={WORK}/libc")]);
    flags.extend(runtime.flags(&Default::default()));
    let is_sanitizer = products.iter().any(|product| product.contains("ubsan"));
    let mut args = common_args(runtime, &flags);
    args.extend([
        switch("COMPILER_RT_BUILD_PROFILE", !is_sanitizer),
        switch("COMPILER_RT_BUILD_SANITIZERS", is_sanitizer),
        // UBSan is built whichever sanitizers are chosen.
        define("COMPILER_RT_SANITIZERS_TO_BUILD", ""),
    ]);
    let configure = Configure {
        files: vec![builtins::real_target()],
        renames,
        products: words(products),
        only_products: true,
        ..Configure::new(BuildSystem::CMake, args)
    };
    let source = runtime.source(Project::Llvm, builtins::FOLDERS, Vec::new())?;
    let settings = (&Extra::default(), Inputs::default());
    Ok(runtime.configure(name, settings, source, vec![("libc", c_headers)], configure)?.compiled(name))
}

/// Compiled directly, since the runtime is one file, and upstream's CMake offers it only with an operating system.
pub fn minimal_ubsan(runtime: &Runtime, c_headers: Arc<Task>) -> Result<Arc<Task>> {
    const LIBRARY: &str = "libclang_rt.ubsan_minimal.a";
    const COMMON: &str = "compiler-rt/lib/sanitizer_common";
    let mut fixes = Vec::new();
    if !runtime.target.system.has_os() {
        let unsupported = r#"#\s*error "This operating system is not supported""#;
        let platform = Fix::replace("bare-metal-ubsan", &[format!("{COMMON}/sanitizer_platform.h")], unsupported, "");
        fixes.push(platform.needed_with(r"#\s*error.*operating system"));
        let atomics = [format!("{COMMON}/sanitizer_atomic_clang.h")];
        fixes.push(Fix::wrap("bare-metal-ubsan", &atomics, include_str!("support/plain_atomics.h"), ""));
    }
    let mut command = words([CLANG, TARGET_FLAGS, "-Os", "-fno-exceptions", "-fno-rtti", "-nostdinc++"]);
    command.extend(words(["-ffunction-sections", "-w", "--sysroot=../libc", "-I../src/compiler-rt/lib"]));
    let handlers = "../src/compiler-rt/lib/ubsan_minimal/ubsan_minimal_handlers.cpp";
    let plan = Plan {
        actions: vec![Action::compile(&command, handlers, "handlers.o"), archive(LIBRARY, &["handlers.o"])],
        installs: vec![Install::new(LIBRARY, &format!("{}lib/{LIBRARY}", runtime.prefix()))],
    };
    let source = runtime.source(Project::Llvm, &["compiler-rt"], fixes)?;
    let work = Work::Run { files: Vec::new(), plan };
    runtime.task("minimal UBSan", (Inputs::default(), &[]), Some(source), vec![("libc", c_headers)], work)
}
