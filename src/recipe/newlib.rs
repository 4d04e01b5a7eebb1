//! newlib, and newlib-nano, which is the same source configured for small memories.

use std::sync::Arc;

use super::{BuildSystem, CLANG, Configure, Fix, Install, Libc, Make, Optimize, Printf, Runtime, Task, WORK};
use crate::error::Result;
use crate::process::{self, words};
use crate::source::Project;
use crate::target::{Arch, Code, UNALIGNED, property};

const FULL: [&str; 3] =
    ["--enable-newlib-io-long-long", "--enable-newlib-io-c99-formats", "--enable-newlib-io-long-double"];
const NANO: [&str; 8] = [
    "--enable-newlib-nano-malloc",
    "--enable-newlib-nano-formatted-io",
    "--enable-newlib-reent-small",
    "--enable-lite-exit",
    "--disable-newlib-fvwrite-in-streamio",
    "--disable-newlib-fseek-optimization",
    "--disable-newlib-wide-orient",
    "--disable-newlib-unbuf-stream-opt",
];

/// Its headers. `compiled` gives its libraries.
pub fn configured(runtime: &Runtime) -> Result<Arc<Task>> {
    let Runtime { target, options, .. } = runtime;
    let is_nano = options.libc == Libc::NewlibNano;
    let switch = |name: &str, on: bool| format!("--{}-{name}", if on { "enable" } else { "disable" });
    let mut flags = words([options.optimize.flag()]);
    // The build at the top of its tree would add these.
    flags.extend(["build/targ-include", "src/newlib/libc/include"].map(|folder| format!("-isystem{WORK}/{folder}")));
    // Without floating point, clang would contract the body of `fma` into a call of `fma`.
    flags.extend(
        (target.code.arch == Arch::Aarch64 && !target.code.has("fp-armv8")).then(|| "-ffp-contract=off".to_owned()),
    );
    flags.extend(runtime.flags(&options.c_library));

    let mut args = vec![
        "../src/newlib/configure".to_owned(),
        format!("--host={}", target.code.arch.family()),
        // Some of its configure tests leave out `CFLAGS`.
        format!("CC={CLANG} -nostdlib --sysroot={WORK}/empty {}", process::shell_join(flags)),
        "CFLAGS=".to_owned(),
        "AR=llvm-ar".to_owned(),
        "RANLIB=llvm-ranlib".to_owned(),
        "READELF=llvm-readelf".to_owned(),
        switch("multilib", false),
        switch("dependency-tracking", false),
        switch("newlib-supplied-syscalls", false),
        switch("newlib-register-fini", true),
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
    };
    let configure = Configure::new(BuildSystem::Make(make), args);
    let source = runtime.source(Project::Newlib, &[], fixes(&target.code))?;
    Ok(runtime.configure(&options.libc.to_string(), options.libc_settings(), source, Vec::new(), configure))
}

fn fixes(code: &Code) -> Vec<Fix> {
    let mut fixes = shared_fixes(code);
    // It takes clang for an old GCC, and then writes directives that clang's assembler lacks.
    let old_gcc = "#if __GNUC__ && __GNUC__ < 12";
    fixes.push(Fix::Replace { path: "newlib/libc/machine/arm/setjmp.S".into(), pattern: old_gcc, with: "#if 0" });
    if code.arch == Arch::Aarch64 && !code.has("fp-armv8") {
        // It takes every AArch64 core to have floating point.
        fixes.extend([
            Fix::Replace { path: "newlib/configure.host".into(), pattern: "libm_machine_dir=aarch64", with: "" },
            Fix::Replace {
                path: "newlib/libc/machine/aarch64/setjmp.S".into(),
                pattern: r"(?m)^\s*FPR_LAYOUT$",
                with: "",
            },
            Fix::Replace { path: "newlib/libm/common/math_config.h".into(), pattern: r#""\+w""#, with: r#""+r""# },
            Fix::wrap("newlib/libm/common/math_config.h", "#define HAVE_FAST_FMA 0\n", ""),
            Fix::wrap("newlib/libc/machine/aarch64/machine/fenv-fp.h", "#if 0\n", "\n#endif\n"),
        ]);
    }
    fixes
}

/// Fixes for the files that picolibc has from newlib.
pub(super) fn shared_fixes(code: &Code) -> Vec<Fix> {
    let mut fixes = vec![Fix::wrap("newlib/libc/include/sys/features.h", include_str!("support/cxx_features.h"), "")];
    if code.has("armv8") && code.setting(property::PROFILE) == Some("R") {
        // Clang's assembler crashes on a file whose last `.arch` is `armv8-r`.
        fixes.push(Fix::wrap("newlib/libc/machine/arm/memchr.S", "", "\n.arch armv7-r\n"));
    }
    if code.arch == Arch::Arm && code.has("neon") {
        // In clang's assembler, `.arch` undoes an earlier `.fpu`.
        let pattern = r"(\.fpu\s+neon)\s+(\.arch\s+armv7-a)";
        fixes.push(Fix::Replace { path: "newlib/libc/machine/arm/memcpy-armv7a.S".into(), pattern, with: "$2\n$1" });
    }
    if code.arch == Arch::Aarch64 && !(code.has(UNALIGNED) && code.has("neon")) {
        // The fast string functions use both, whatever the flags. The small ones are plain C.
        let is_for_size = r"defined \(__OPTIMIZE_SIZE__\)";
        fixes.push(Fix::Replace { path: "newlib/libc/machine/aarch64".into(), pattern: is_for_size, with: "1" });
    }
    if code.is_on(property::SHADOW_CALL_STACK) {
        // Their `longjmp` leaves the shadow stack as it is, so the next return would go astray.
        let folder = if code.arch.is_riscv() { "riscv" } else { "aarch64" };
        fixes.push(Fix::wrap(
            &format!("newlib/libc/machine/{folder}/setjmp.S"),
            "#define setjmp __setjmp_registers\n#define longjmp __longjmp_registers\n",
            include_str!("support/shadow_setjmp.S"),
        ));
        fixes.push(Fix::wrap(
            "newlib/libc/include/machine/setjmp.h",
            "#define jmp_buf __registers_jmp_buf\n",
            "\n#undef jmp_buf\n/* The last word holds the shadow call stack's pointer. */\ntypedef long long jmp_buf[40];\n",
        ));
    }
    fixes
}
