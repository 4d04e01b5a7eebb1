//! D agrees with the C library: in its declarations, and in how a failed check is reported.

use crate::ldc::{ARMV7, NEW, OLD};
use crate::stand_ins::ldc_package;
use crate::support::*;

const TIME_64: &str = "-D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64";
/// Each as a version of `checks.d`, its message and its line.
const CHECKS: [(&str, &str, u32); 5] = [
    ("Assert", "bad count", 11),
    ("Unreachable", "not here", 12),
    ("Index", "array index out of bounds", 13),
    ("Slice", "array slice out of bounds", 14),
    // LDC itself passes no line for this one.
    ("Switch", "0", 0),
];
const CALLS_ASSERT_OF_NEWLIB: &str = "#include <assert.h>\nvoid fail_in_c(void) { __assert(\"c.c\", 7, \"of C\"); }\n";

fn triple_of(flags: &str) -> &str {
    flags.trim_start_matches("--target=").split(' ').next().unwrap()
}

fn runs_system_calls(flags: &str) {
    // musl's search for the end of a 32-bit stack takes seconds under QEMU 10, and many minutes under 7.2.
    let path = format!("{}:{}", installed("qemu-10/usr/bin").display(), std::env::var("PATH").unwrap());
    let project = Project::new().env("PATH", &path);
    project.write("a.d", include_str!("../programs/system.d")).write("c.c", include_str!("../programs/system.c"));
    project.kiln(&format!("export ldc --out x -- {flags}")).ok().says("");
    project.kiln(&format!("cc {flags} -c c.c")).ok();

    let is_native = flags.contains("i686") && cfg!(target_arch = "x86_64");
    let linkage = if is_native { "-static" } else { "" };
    project.exec(OLD, &format!("-conf=x/ldc2.conf -mtriple={} {linkage} a.d c.o", triple_of(flags))).ok().says("");
    if is_native { project.exec("./a", "") } else { project.kiln("run --timeout 300 a") }.code(42);
}

#[test]
fn the_runtime_and_the_imports_have_the_types_of_c() {
    runs_system_calls(GLIBC);
}

#[test]
#[ignore = "slow sweep"]
fn they_have_them_with_musl_and_with_64_bit_time() {
    for triple in ["i686-linux-musl", "x86_64-linux-musl", "aarch64-linux-musl", "armv7-linux-musleabihf"] {
        runs_system_calls(&format!("--target={triple}"));
    }
    runs_system_calls(ARMV7);
    runs_system_calls(&format!("{ARMV7} {TIME_64}"));
}

/// Unmended, `tmpfile` does not link with musl, and the other two are wrong with every C library.
#[test]
fn the_imports_are_mended_without_a_runtime_too() {
    let project = Project::new();
    project.write(
        "a.d",
        "import core.stdc.wchar_, core.sys.linux.sys.inotify, core.sys.posix.stdio;\n\
         extern(C) int main() { return fgetwc(tmpfile()) == WEOF ? 41 + IN_ACCESS : 1; }\n",
    );
    for ldc in [OLD, NEW] {
        project.kiln(&format!("export ldc --ldc {ldc} --runtime none --out x -- {MUSL}")).ok().says("");
        project.exec(ldc, "-conf=x/ldc2.conf -mtriple=aarch64-linux-musl a.d").ok().says("");
        project.kiln("run a").code(42);
    }
    project
        .exec(OLD, "-conf=/etc/ldc2.conf -mtriple=aarch64-linux-musl -Ix/druntime-imports -o- a.d")
        .code(1)
        .stderr("[...]crosskiln wrote this file for LDC 1.42.0; export or add the target again[...]");
}

#[test]
fn a_prebuilt_runtime_with_other_types_than_the_sysroots_is_refused() {
    let project = Project::new();
    ldc_package(&project, OLD, "ldc2-1.30.0-linux-aarch64", &[("lib", "aarch64-linux-gnu")]);
    project
        .exec("sh", "-ec 'mkdir sdk; cp -r /usr/aarch64-linux-gnu/include sdk; ln -s /usr/aarch64-linux-gnu/lib sdk'")
        .ok();
    let header = "sdk/include/bits/types/struct_tm.h";
    project.write(header, project.text(header).replace("int tm_sec;", "long tm_era; int tm_sec;"));
    project
        .kiln(&format!("export ldc --package ldc2-1.30.0-linux-aarch64 --out x -- {GLIBC} --kiln-sysroot=sdk"))
        .code(1)
        .says(
            "error: D's declarations disagree with the C library of `aarch64-linux-gnu`\n  \
         `tm` has 56 bytes aligned to 8 in D, and 64 aligned to 8 in C\n    \
         `tm_sec` has 4 bytes at offset 0 in D, and 4 at 8 in C\n[...]hint: [..]`--runtime source`\n",
        );
    assert!(!project.path("x/ldc2.conf").exists());
}

#[test]
#[ignore = "slow sweep"]
fn a_long_double_that_is_not_ds_real_is_refused() {
    Project::new()
        .kiln("export ldc --runtime none --out x -- --target=x86_64-linux-gnu -mlong-double-128")
        .code(1)
        .says("error: [..]\n  `real` has 64 bits of precision in D, and `long double` has 113 in C\nhint: [..]\n");
}

/// Returns what `checks.d` says when the check of that version fails.
fn failing(project: &Project, ldc: &str, flags: &str, version: &str, more: &str) -> String {
    let triple = triple_of(flags);
    project.exec(ldc, &format!("-conf=x/ldc2.conf -mtriple={triple} -d-version={version} checks.d {more} -of=a")).ok();
    said_by_failure(project)
}

fn said_by_failure(project: &Project) -> String {
    let outcome = project.kiln("run --timeout 60 a");
    assert!(![0, 42].contains(&outcome.code));
    outcome.stdout + &outcome.stderr
}

fn reports_checks(ldc: &str, flags: &str, checks: &[(&str, &str, u32)]) -> Project {
    let project = Project::new();
    project.write("checks.d", include_str!("../programs/checks.d"));
    project.kiln(&format!("export ldc --ldc {ldc} --runtime none --out x -- {flags}")).ok();
    project.exec(ldc, &format!("-conf=x/ldc2.conf -mtriple={} checks.d -of=a", triple_of(flags))).ok();
    project.kiln("run --timeout 60 a").code(42);
    for (version, message, line) in checks {
        let report = match () {
            _ if flags.contains("linux-musl") => format!("Assertion failed: {message} (checks.d: [..]: {line})"),
            _ if flags.contains("linux-gnu") => format!("checks.d:{line}: [..]Assertion `{message}' failed."),
            _ => format!("assertion \"{message}\" failed: file \"checks.d\", line {line}"),
        };
        assert_matches(&failing(&project, ldc, flags, version, ""), &format!("[...]{report}[...]"));
    }
    project
}

#[test]
fn a_failed_check_names_its_message_file_and_line() {
    reports_checks(OLD, &format!("{M4F} --kiln-libc=newlib-nano"), &CHECKS);
    reports_checks(NEW, &format!("{M4F} --kiln-libc=newlib"), &CHECKS[..1]);
    reports_checks(OLD, MUSL, &CHECKS[..1]);
    let project = reports_checks(OLD, RV64, &CHECKS[..1]);
    assert_matches(&failing(&project, OLD, RV64, "Copy", ""), "[...]the slices of a copy differ in length[...]");
}

#[test]
#[ignore = "slow sweep"]
fn it_does_so_with_each_ldc_c_library_and_architecture() {
    let on_bare_metal = ["picolibc", "newlib", "newlib-nano"]
        .into_iter()
        .flat_map(|libc| [M4F, AARCH64, RV32].map(|flags| format!("{flags} --kiln-libc={libc}")));
    for flags in on_bare_metal.chain([RV64, GLIBC, MUSL, ARMV7].map(str::to_owned)) {
        for ldc in [OLD, NEW] {
            reports_checks(ldc, &flags, &CHECKS);
        }
    }
}

#[test]
fn c_code_keeps_newlibs_order_of_arguments() {
    let flags = format!("{M4F} --kiln-libc=newlib-nano");
    let project = reports_checks(OLD, &flags, &[]);
    let (of_c, of_d) =
        ("[...]\"of C\" failed: file \"c.c\", line 7[...]", "[...]\"bad count\" failed: file \"checks.d\"[...]");
    project.write("c.c", CALLS_ASSERT_OF_NEWLIB).kiln(&format!("cc {flags} -c c.c")).ok();
    assert_matches(&failing(&project, OLD, &flags, "InC", "c.o"), of_c);
    assert_matches(&failing(&project, OLD, &flags, "Assert", "c.o"), of_d);

    // Also where `cc` links, and compiles the C in the same command.
    for (version, report) in [("InC", of_c), ("Assert", of_d)] {
        let compile = format!("-conf=x/ldc2.conf -mtriple=arm-none-eabi -d-version={version} checks.d");
        project.exec(OLD, &format!("{compile} -lib -of=libd.a")).ok();
        project.kiln(&format!("cc {flags} c.c -L. -ld -o a")).ok();
        assert_matches(&said_by_failure(&project), report);
    }
    project.llvm("llvm-ar", "r libd.a c.o").ok();
    project
        .kiln(&format!("cc {flags} libd.a -o a"))
        .code(1)
        .says("error: `libd.a` and the D code both call `__assert`[...]");

    project.write(
        "own.d",
        "extern(C) void exit(int);\nextern(C) void __assert(char*, char*, int line) { exit(31 + line); }\n",
    );
    project.exec(OLD, "-conf=x/ldc2.conf -mtriple=arm-none-eabi -d-version=Assert -c checks.d").ok();
    project.exec(OLD, "-conf=x/ldc2.conf -mtriple=arm-none-eabi own.d checks.o -of=a").ok();
    project.kiln("run a").code(42);
}

#[test]
fn an_ldc_that_calls_c_wrongly_on_risc_v_is_named() {
    let export =
        |ldc: &str, flags: &str| Project::new().kiln(&format!("export ldc --ldc {ldc} --out x -- {flags}")).ok();
    export(NEW, RV32)
        .says("warning: on RV32, LDC 1.42.0 gets some calls between D and C wrong\n  a struct [..]\nhint: [..]\n");
    export(NEW, RV64).says("warning: on RV64, [..]\n  an `int` or `uint` [..]\nhint: [..]\n");
}
