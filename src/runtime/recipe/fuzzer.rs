//! libFuzzer, with a private copy of libc++.
//!
//! It is not instrumented. If it shared inline functions with the program, they would count as the program's coverage,
//! and the sanitizers would report faults in them.

use std::sync::Arc;

use super::cmake::switch;
use super::{builtins, instrumentation, sanitizers};
use crate::base::{Result, words};
use crate::engine::{Action, BuildSystem, Configure, Dependencies, Install, LLVM, Plan, Task, WORK};
use crate::runtime::{Extra, Runtime};
use crate::source::Project;
use crate::store::Inputs;

const PRODUCTS: [(&str, &str); 3] = [
    ("libclang_rt.fuzzer-", "lib/fuzzer.a"),
    ("libclang_rt.fuzzer_no_main-", "lib/fuzzer_no_main.a"),
    ("libclang_rt.fuzzer_interceptors-", "lib/fuzzer_interceptors.a"),
];

/// What programs and the sanitizers call, and the variable that instrumented code writes.
const PUBLIC: [&str; 4] = ["main", "LLVMFuzzer*", "__sanitizer_*", "__sancov_*"];

/// `headers` are those of `libc`, with the kernel's, and of `libcxx`. `libcxx` has no instrumentation.
pub fn task(runtime: &Runtime, headers: Dependencies, libcxx: Arc<Task>) -> Result<Arc<Task>> {
    let prefix = runtime.prefix();
    let keep = PUBLIC.map(|pattern| format!(" -G '{pattern}'")).concat();
    let with_own_libcxx = |name: &str| {
        let script = format!(
            "{LLVM}/ld.lld -r -o {name}.o --whole-archive ../fuzzer/{prefix}lib/{name}.a --no-whole-archive \
             ../libcxx/{prefix}lib/libc++.a && {LLVM}/llvm-objcopy -w{keep} -R .group {name}.o \
             && {LLVM}/llvm-ar rcsD {name}.a {name}.o"
        );
        Action::opaque(script, &format!("{name}.a"))
    };
    let names = ["fuzzer", "fuzzer_no_main"];
    let mut installs =
        Vec::from(names.map(|name| Install::new(&format!("{name}.a"), &sanitizers::place(runtime, name))));
    let interceptors = format!("../fuzzer/{prefix}lib/fuzzer_interceptors.a");
    installs.push(Install::new(&interceptors, &sanitizers::place(runtime, "fuzzer_interceptors")));
    let dependencies = vec![("fuzzer", configured(runtime, headers)?.compiled("libFuzzer")), ("libcxx", libcxx)];
    let plan = Plan { actions: names.map(with_own_libcxx).into(), installs };
    runtime.own_task("libFuzzer's own libc++", dependencies, Vec::new(), plan)
}

fn configured(runtime: &Runtime, headers: Dependencies) -> Result<Arc<Task>> {
    let mut flags = words(["-O2", &format!("--sysroot={WORK}/libc")]);
    flags.push(format!("-stdlib++-isystem{WORK}/libcxx/{}include/c++/v1", runtime.prefix()));
    flags.extend(runtime.flags(&Extra::default()));
    let mut args = instrumentation::common_args(runtime, &flags);
    args.push(switch("COMPILER_RT_BUILD_LIBFUZZER", true));
    // With the last, CMake would build another libc++.
    let off = ["COMPILER_RT_BUILD_PROFILE", "COMPILER_RT_BUILD_SANITIZERS", "COMPILER_RT_USE_LIBCXX"];
    args.extend(off.map(|name| switch(name, false)));
    let configure = Configure {
        files: vec![builtins::real_target()],
        renames: &PRODUCTS,
        products: words(PRODUCTS.map(|(_, path)| path)),
        only_products: true,
        ..Configure::new(BuildSystem::CMake, args)
    };
    let source = runtime.source(Project::Llvm, builtins::FOLDERS, Vec::new())?;
    runtime.configure("libFuzzer", (&Extra::default(), Inputs::default()), source, headers, configure)
}
