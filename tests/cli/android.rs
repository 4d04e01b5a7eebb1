//! Android for C and C++, and its loader's rules. The NDK is a stand-in, and nothing is loaded.

mod loader;
mod packages;

use crate::stand_ins::{ABIS, TOOLCHAIN, with_ndk};
use crate::support::*;

const PRINTS: &str = "#include <stdio.h>\n_Thread_local int count;\nint main(void) { return puts(\"\") + count; }\n";
const PLAIN: &str = "int data;\nint plain(void) { return data; }\n";

fn at(level: u32) -> String {
    format!("--target=aarch64-linux-android{level}")
}

#[test]
fn c_and_cxx_link_for_each_abi_from_the_ndk_alone() {
    let mut project = with_ndk(&ABIS).env("CROSSKILN_OFFLINE", "on");
    project.home = project.path("empty");
    project.write("a.c", PRINTS).write("a.cpp", "#include <vector>\nint f() { return of_the_cxx_library(); }\n");
    for [triple, ..] in ABIS {
        let flags = format!("--target={triple}25");
        project.kiln(&format!("cc {flags} -Werror a.c -o program")).ok().says("");
        project.kiln(&format!("cc {flags} -shared -fPIC a.c -o libc_one.so")).ok().says("");
        project.kiln(&format!("c++ {flags} -shared -static-libstdc++ a.cpp -o libstatic.so")).ok().says("");
        project.kiln(&format!("verify program libc_one.so libstatic.so -- {flags}")).ok().says("");
        project.kiln(&format!("c++ {flags} -shared a.cpp -o libshared.so")).ok().says("");
        project
            .kiln(&format!("verify libshared.so -- {flags}"))
            .ok()
            .stderr("warning: `libshared.so` needs `libc++_shared.so`[...]");
    }
    project.kiln("run program").code(1).stderr("error: the program needs Android's loader[...]");
}

#[test]
fn what_cc_links_by_default_loads_at_each_level() {
    let project = with_ndk(&ABIS[1..2]);
    project
        .write("a.c", format!("{PRINTS}static int a, b; int *table[] = {{&a, &b}}; int *const fixed[] = {{&a, &b}};"));
    for level in [21, 23, 27, 28, 29, 30] {
        project.kiln(&format!("cc {} -shared -fPIC a.c -o liba.so", at(level))).ok();
        project.kiln(&format!("cc {} a.c -o program", at(level))).ok();
        project.kiln(&format!("verify liba.so program -- {}", at(level))).ok().says("");
    }
    // The stubs also serve a package, with no flags.
    project.write("b.c", "int puts(const char *), absent(void); int f(void) { return puts(\"\") + absent(); }");
    project.kiln(&format!("cc {} -shared -fPIC b.c -o b.so", at(24))).ok();
    project.exec("python3", "-m zipfile -c b-1-cp313-cp313-android_24_arm64_v8a.whl b.so").ok();
    project
        .kiln("verify b-1-cp313-cp313-android_24_arm64_v8a.whl")
        .code(1)
        .stderr("[...]these files define `absent`\n[...]");
}

#[test]
fn the_ndk_and_the_level_are_named_or_asked_for() {
    let project = with_ndk(&ABIS[1..2]).env("ANDROID_NDK_HOME", "");
    project.write("a.c", PRINTS);
    let cc = |flags: &str| project.kiln(&format!("cc {flags} a.c"));
    cc(&at(24)).code(1).stderr("error: Android needs an NDK, and none is named\nhint: set `ANDROID_NDK_HOME` [..]\n");
    cc(&format!("{} '--kiln-ndk=my ndk'", at(24))).ok();
    cc(&format!("{} '--kiln-sysroot={TOOLCHAIN}/sysroot' --target=aarch64-linux-android", at(24))).ok();
    cc(&format!("{} --kiln-ndk=.", at(24))).code(2).stderr("error: `.` is no NDK for [...]");
    cc("--target=aarch64-linux-android")
        .code(2)
        .stderr("error: `aarch64-linux-android` names no API level\nhint: [..]\n");
    for level in [19, 35] {
        cc(&format!("{} '--kiln-ndk=my ndk'", at(level)))
            .code(2)
            .stderr("error: this NDK has no libraries [..]\n  [..] are 21, 23, 24, 26, 29 and 30\n[...]");
    }
    project.write("sdk/ndk/9.0.1/empty", "").exec("ln", "-s '../../my ndk' sdk/ndk/27.2.1").ok();
    project.env("ANDROID_HOME", "sdk").kiln(&format!("cc {} a.c", at(24))).ok();
}

#[test]
fn a_variant_and_an_export_work_without_the_variable() {
    let project = with_ndk(&ABIS[..1]);
    let flags = "--target=armv7a-linux-androideabi24";
    project.write("a.c", PRINTS).write("crosskiln.toml", variant("v7", flags));
    project.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(a C CXX)\nfind_library(LOG log REQUIRED)\nadd_library(a SHARED a.c)\n");
    project.kiln("build").ok();
    project.kiln("test --suite smoke,builtins").code(1).stdout("v7: not run: Android's programs need a device[...]");
    project.kiln(&format!("export cmake --out x -- {flags}")).ok();
    let project = project.env("ANDROID_NDK_HOME", "");
    project.llvm("clang", "--config=build/bin/v7.cfg a.c -o program").ok().says("");
    project.exec("cmake", "-GNinja -B b --toolchain x/toolchain.cmake").ok();
    project.exec("ninja", "-C b").ok();
    project.kiln(&format!("verify program b/liba.so -- {flags} '--kiln-ndk=my ndk'")).ok().says("");
}

#[test]
fn each_loader_rule_has_a_library_that_breaks_it_from_its_level_on() {
    let project = with_ndk(&ABIS[1..2]);
    project.write("plain.c", PLAIN).write("tls.c", "_Thread_local int own;\nint get(void) { return own; }\n");
    project.write("text.S", ".text\n.globl f\nf: ret\n.p2align 3\n.quad f\n");
    project.write("wx.S", ".section .both, \"awx\"\nret\n");
    project.write("later.c", "int memfd_create(void);\nint f(void) { return memfd_create(); }\n");
    let link = |name: &str, args: &str| project.kiln(&format!("cc {} -shared -fPIC {args} -o {name}", at(21))).ok();
    let verify = |files: &str, level| project.kiln(&format!("verify {files} -- {}", at(level)));
    let bare = |name: &str| {
        project.llvm("clang", &format!("{} -shared -fPIC -nostdlib -fuse-ld=lld plain.c -o {name}", at(21))).ok()
    };
    link("good.so", "plain.c");
    link("pages.so", "plain.c -Wl,-z,max-page-size=4096");
    link("text.so", "text.S -Wl,-z,notext");
    bare("nameless.so");
    link("path.so", "plain.c ./nameless.so");
    project.llvm("llvm-objcopy", "--strip-sections good.so stripped.so").ok();
    link("libcutils.so", "plain.c");
    link("private.so", "plain.c -L. -lcutils");
    link("wx.so", "wx.S");
    link("native.so", "tls.c -fno-emulated-tls");
    link("emulated.so", "tls.c");
    link("initial.so", "tls.c -fno-emulated-tls -ftls-model=initial-exec");
    link("later.so", "later.c");
    for level in [21, 30] {
        verify("good.so nameless.so emulated.so private.so libcutils.so", level).ok().says("");
    }
    for (file, keeps_at, breaks_at, cause) in [
        ("pages.so", None, 21, "its segments are aligned to 4096 bytes[..]"),
        ("text.so", None, 21, "it has text relocations"),
        ("path.so", None, 21, "it names `./nameless.so` by a path in DT_NEEDED"),
        ("stripped.so", Some(23), 24, "it has no section headers"),
        (
            "private.so",
            Some(23),
            24,
            "it needs `libcutils.so`, which is neither a public system library nor among these files",
        ),
        ("wx.so", Some(24), 26, "it has a segment that is both writable and executable"),
        ("native.so", Some(29), 26, "it uses native thread-locals[..]"),
        ("initial.so", None, 29, "it uses initial-exec thread-locals[..]"),
        ("later.so", Some(30), 29, "neither the system's libraries nor these files define `memfd_create`"),
    ] {
        let refusal =
            format!("[...]error: `{file}` will not load on Android at API level {breaks_at}\n  {cause}\nhint: [..]\n");
        verify(file, breaks_at).code(1).stderr(&refusal);
        if let Some(level) = keeps_at {
            verify(file, level).ok();
        }
    }
    // Without flags, the level is that of the file's note.
    project
        .kiln("verify native.so")
        .code(1)
        .stderr("error: `native.so` will not load on Android at API level 21\n[...]");
}

#[test]
fn symbols_resolve_against_the_given_libraries_and_what_needs_an_ndk_is_listed() {
    let project = with_ndk(&ABIS[1..2]);
    project.write("plain.c", PLAIN).write("user.c", "int plain(void), puts(const char *);\ndouble cos(double);\nint f(double x) { return plain() + puts(\"\") + cos(x); }\n");
    let link = |name: &str, args: &str| {
        project.kiln(&format!("cc {} -shared -fPIC -fno-builtin {args} -o {name}", at(24))).ok()
    };
    link("libplain.so", "plain.c");
    link("linked.so", "user.c -L. -lplain -lm");
    link("loose.so", "user.c");
    project.kiln(&format!("verify linked.so libplain.so -- {}", at(24))).ok().says("");
    project
        .kiln(&format!("verify loose.so libplain.so -- {}", at(24)))
        .ok()
        .stderr("warning: `loose.so` loads only after `libm.so` and `libplain.so` [...]");
    project
        .kiln(&format!("verify loose.so -- {}", at(24)))
        .code(1)
        .stderr("[...]nor these files define `plain`\n[...]");
    let without = project.env("ANDROID_NDK_HOME", "").kiln(&format!("verify linked.so libplain.so -- {}", at(24)));
    without.ok().stdout("[...]linked.so: not checked: whether anything defines `puts` and `cos`; [..]an NDK[...]");
}
