//! newlib, and newlib-nano, which is the same source configured for small memories.

use std::sync::Arc;

use super::{indexes, libc_fixes, threads};
use crate::base::{Result, process, words};
use crate::engine::{BuildSystem, CLANG, Configure, Install, Make, Task, WORK};
use crate::machine::Arch;
use crate::runtime::{Libc, Optimize, Printf, Runtime};
use crate::source::Project;

/// Without multibyte support, `%ls` prints one character.
const FULL: [&str; 1] = ["--enable-newlib-mb"];
#[rustfmt::skip]
const NANO: [&str; 7] = [
    "--enable-newlib-nano-malloc", "--enable-newlib-nano-formatted-io", "--enable-newlib-reent-small",
    "--enable-lite-exit", "--disable-newlib-fvwrite-in-streamio", "--disable-newlib-fseek-optimization",
    "--disable-newlib-unbuf-stream-opt",
];

/// The task that configures newlib and installs its headers. `compiled` gives its libraries.
pub fn configured(runtime: &Runtime) -> Result<Arc<Task>> {
    let Runtime { target, options, .. } = runtime;
    let is_nano = options.libc == Libc::NewlibNano;
    let switch = |name: &str, on: bool| format!("--{}-{name}", if on { "enable" } else { "disable" });
    let mut flags = words([options.optimize.flag()]);
    // newlib's top-level build, which is skipped here, would add these folders.
    flags.extend(["build/targ-include", "src/newlib/libc/include"].map(|folder| format!("-isystem{WORK}/{folder}")));
    // Without floating point, clang would contract the body of `fma` into a call of `fma`.
    let lacks_floats = target.code.arch == Arch::Aarch64 && !target.code.has("fp-armv8");
    flags.extend(lacks_floats.then(|| "-ffp-contract=off".to_owned()));
    flags.extend(runtime.flags(&options.c_library));

    let mut args = vec![
        "../src/newlib/configure".to_owned(),
        format!("--host={}", target.code.arch.family()),
        // Some of newlib's configure tests leave out `CFLAGS`.
        format!("CC={CLANG} -nostdlib --sysroot={WORK}/empty {}", process::shell_join(flags)),
        "CFLAGS=".to_owned(),
        "AR=llvm-ar".to_owned(),
        "RANLIB=llvm-ranlib".to_owned(),
        "READELF=llvm-readelf".to_owned(),
        switch("multilib", false),
        switch("dependency-tracking", false),
        switch("newlib-supplied-syscalls", false),
        // For more than 32 exit handlers. On RISC-V it is off by default.
        switch("newlib-atexit-dynamic-alloc", true),
        switch("newlib-io-long-long", true),
        switch("newlib-io-long-double", true),
        switch("newlib-io-c99-formats", true),
        // In newlib-nano this would make each program that calls `exit` need `_fini` and `.init_array`.
        switch("newlib-register-fini", !is_nano),
        switch("target-optspace", options.optimize == Optimize::Size),
        switch("newlib-multithread", options.threads),
        switch("newlib-retargetable-locking", options.threads && options.locks),
        switch("newlib-io-float", matches!(options.printf, Printf::Double | Printf::Float)),
    ];
    args.extend(words(if is_nano { &NANO[..] } else { &FULL }));
    args.extend(options.c_library.options.iter().cloned());

    let make = Make {
        header_goals: words(["stmp-targ-include"]),
        headers: vec![Install::new("../src/newlib/libc/include", "include"), Install::new("targ-include", "include")],
        library_goals: words(["libc.a", "libm.a"]),
        libraries: [("libc.a", "lib/libc.a"), ("libc.a", "lib/libg.a"), ("libm.a", "lib/libm.a")]
            .map(|(from, to)| Install::new(from, to))
            .into(),
        start_files: None,
    };
    let configure = Configure::new(BuildSystem::Make(make), args);
    let fixes = [libc_fixes::newlib(&target.code, is_nano), threads::libc::newlib(runtime)].concat();
    let source = runtime.source(Project::Newlib, &[], fixes)?;
    let source = runtime.indexed(source, &indexes::NEWLIB, &options.c_library);
    runtime.configure(&options.libc.to_string(), options.libc_settings(), source, Vec::new(), configure)
}
