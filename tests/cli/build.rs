//! `build` and `plan`, and the tree that stock clang then uses.

mod sdks;

use std::os::unix::fs::MetadataExt;

use crate::support::*;

const M4F_DIR: &str = "lib/clang-runtimes/arm-none-eabi/m4f";

/// Uses only runtimes that other tests build too.
fn m4f(extra: &str) -> Project {
    let project = Project::new();
    project.write("crosskiln.toml", variant("m4f", M4F) + extra);
    project
}

#[test]
fn a_moved_tree_works_with_stock_clang_alone() {
    let project = m4f(&format!(
        "exceptions = [true, false]\n{}{}libc = 'newlib'\ncxx = false\n",
        variant("rv", RV32),
        variant("new", M4F)
    ));
    project.kiln("build --out tree").ok();
    std::fs::rename(project.path("tree"), project.path("my tree")).unwrap();

    let config = "'my tree/bin/picolibc.cfg'";
    for flags in [M4F, RV32] {
        project.run_from_tree(config, "clang", &format!("{flags} runtime.c")).code(42).stdout(C_OUTPUT);
        project
            .run_from_tree(config, "clang++", &format!("{flags} -std=c++17 runtime.cpp"))
            .code(42)
            .stdout(CXX_OUTPUT);
    }
    project.run_from_tree(config, "clang++", &format!("{M4F} -fno-exceptions runtime.cpp")).code(42);
    // A later core than the library's gets a board that has its instructions.
    project.run_from_tree(config, "clang", &format!("{M4F} -mcpu=cortex-m7 runtime.c")).code(42).stdout(C_OUTPUT);
    project
        .run_from_tree("'my tree/bin/newlib.cfg'", "clang", &format!("{M4F} runtime.c -lm"))
        .code(42)
        .stdout(C_OUTPUT);
    project.llvm("llvm-nm", "a.elf").ok().stdout("[...] _impure_ptr\n[...]");

    let inputs = project.llvm("clang++", &format!("--config={config} {RV32} -M runtime.cpp")).ok().stdout;
    assert!(!inputs.contains(project.home.to_str().unwrap()));
    // Each variant also works alone.
    project
        .llvm("clang", &format!("{RV32} '--sysroot=my tree/lib/clang-runtimes/riscv32-unknown-elf/rv' -c runtime.c"))
        .ok()
        .stderr("");
}

#[test]
fn equal_work_is_done_once_and_equal_files_are_linked() {
    let project = m4f("exceptions = [true, false]\n");
    project.kiln("build").ok();
    project.kiln("plan").ok().stdout(
        "reuse  picolibc         m4f and m4f_noexceptions\nreuse  start-up code    m4f and m4f_noexceptions\n\
         reuse  builtins         m4f and m4f_noexceptions\nreuse  libc++           m4f\n\
         reuse  instrumentation  m4f and m4f_noexceptions\nreuse  libc++           m4f_noexceptions\n\
         0 to build, 6 up to date\n",
    );
    project.kiln("build --offline").ok().stderr("crosskiln: 2 variants of toolchain ready in `build`\n");

    let inode = |path: &str| project.path(path).metadata().unwrap().ino();
    let libc = format!("build/{M4F_DIR}/lib/libc.a");
    assert_eq!(inode(&libc), inode(&libc.replace("m4f", "m4f_noexceptions")));
    assert!(project.path(&libc).metadata().unwrap().permissions().readonly());
    let script = format!("build/{M4F_DIR}/lib/picolibc.ld");
    assert_ne!(inode(&script), inode(&script.replace("m4f", "m4f_noexceptions")));
    assert_ne!(inode(&libc), project.library_folder(M4F).join("libc.a").metadata().unwrap().ino());
    assert_matches(
        &project.text("crosskiln.lock"),
        "[...][sources.picolibc]\nrequest = \"release 1.8.10\"\nsha256 = \"d1fc2a20[..]\"\n",
    );
}

#[test]
fn plan_gives_the_reason_for_each_rebuild() {
    let project = m4f("");
    project.kiln("build").ok();
    let plan_after = |change: &str| project.write("crosskiln.toml", variant("m4f", M4F) + change).kiln("plan").ok();
    plan_after("printf = 'integer'\n").stdout(
        "build  picolibc         m4f  printf changed from `double` to `integer`\n\
         build  start-up code    m4f  the C library changed\nreuse  builtins         m4f\n\
         build  libc++           m4f  the C library changed\nbuild  instrumentation  m4f  the C library changed\n\
         4 to build, 1 up to date\n",
    );
    plan_after("memory.stack = '8K'\n").stdout(
        "[...]build  start-up code    m4f  memory map changed from `0x80000` to `0x2000`\n[...]1 to build[..]\n",
    );
    plan_after("cflags.builtins = '-DX'\n")
        .stdout("[...]build  builtins         m4f  extra flags gained `-DX`\n[...]2 to build[..]\n");

    project.write("new.patch", "--- /dev/null\n+++ b/libcxx/include/new.txt\n@@ -0,0 +1 @@\n+new\n");
    plan_after("[sources.llvm]\npatches = ['new.patch']\n").stdout(
        "[...]build  libc++           m4f  patch of libcxx/include/new.txt was added\n[..]\n1 to build, 4 up to date\n",
    );

    project.write("crosskiln.toml", variant("m4f", &format!("{M4F} -mfpu=fpv5-sp-d16")));
    project
        .kiln("plan")
        .ok()
        .stdout("build  picolibc         m4f  features gained `fp-armv8d16sp`\n[...]5 to build, 0 up to date\n");
}

#[test]
fn the_output_folder_keeps_what_is_not_ours() {
    let project = m4f(&format!("cxx = false\n{}cxx = false\n", variant("rv", RV32)));
    project.write("out/notes.txt", "mine").write(&format!("out/{M4F_DIR}/lib/libmine.a"), "mine");
    project.kiln("build --out out --variant rv").ok();
    let missing = project.llvm("clang", &format!("--config=out/bin/picolibc.cfg {M4F} -c runtime.c")).code(1);
    missing.stderr("[...]these flags select arm-none-eabi/m4f, which was not built into this toolchain\n");
    project.kiln("build --out out --variant 'm*'").ok();
    project.run_from_tree("out/bin/picolibc.cfg", "clang", &format!("{RV32} runtime.c")).code(42);

    // An emptied file is written again, and a variant that the manifest has lost is removed.
    let script = "out/lib/clang-runtimes/riscv32-unknown-elf/rv/lib/picolibc.ld";
    let original = project.read(script);
    project
        .write(script, "")
        .write("crosskiln.toml", variant("rv", RV32) + "cxx = false\n")
        .kiln("build --out out")
        .ok();
    assert_eq!(project.read(script), original);
    assert!(!project.path(&format!("out/{M4F_DIR}/include")).exists());
    assert_eq!(project.text("out/notes.txt") + &project.text(&format!("out/{M4F_DIR}/lib/libmine.a")), "minemine");

    project
        .write("other/bin/picolibc.cfg", "mine")
        .kiln("build --out other")
        .code(1)
        .says("error: `other/bin/picolibc.cfg` is in the way[...]");
    assert_eq!(project.text("other/bin/picolibc.cfg"), "mine");
}

#[test]
fn a_failed_step_is_shown_and_keep_going_builds_the_rest() {
    let broken = variant("broken", RV32) + "cxx = false\ncflags.builtins = '-Ddi_int=@'\n";
    let project = m4f(&format!("cxx = false\n{broken}"));
    let failure = "error: cannot build builtins for riscv32[..]\n  this command failed (exit status: 1):\n  \
                   $ [..]clang [..] -c -o [..] ../src/compiler-rt/[..].c\n  [..]: error: [...]hint: the whole log is `[..].log`\n";
    let outcome = project.kiln("build").code(1).says(failure);
    assert!(std::path::Path::new(outcome.stderr.rsplit('`').nth(1).unwrap()).exists());
    assert!(!project.path("build/lib").exists());

    project
        .kiln("build --keep-going")
        .code(1)
        .says(&format!("{failure}error: some variants were not built\n  `broken`: [..]\n"));
    project.run_from_tree("build/bin/picolibc.cfg", "clang", &format!("{M4F} runtime.c")).code(42);
}

#[test]
fn a_variant_has_its_own_board_and_a_blind_spot_its_own_config() {
    let moved = "cxx = false\nboard.machine = 'mps2-an500'\nmemory.ram = { start = 0x60000000, size = '1M' }\n";
    let project = m4f(&format!("cxx = false\n{}{moved}", variant("moved", M4F)));
    project.kiln("build").ok();
    project.run_from_tree("build/bin/moved.cfg", "clang", "runtime.c").code(42).stdout(C_OUTPUT);
    project.llvm("llvm-nm", "a.elf").ok().stdout("[...]60100000 [..] __stack\n[...]");
    project.kiln("run -v a.elf").code(42).stderr("crosskiln: [..] -machine mps2-an500 [..]\n");

    project.build_and_run("cc --kiln-variant=moved runtime.c").code(42).stdout(C_OUTPUT);
    project.llvm("llvm-nm", "a.elf").ok().stdout("[...]60100000 [..] __stack\n[...]");
    let unfit = project.kiln("cc --kiln-variant=moved -fPIC runtime.c").code(1);
    unfit.stderr("error: the variant `moved` does not fit these flags\n  it is built without position-independent code\nhint: [..]\n");
}

#[test]
#[ignore = "slow sweep"]
fn options_reach_the_c_library() {
    let project =
        m4f("cxx = false\nthreads = false\nprintf = 'integer'\ndebug = true\noptions.libc = ['-Dio-percent-b=true']\n");
    project.write("a.c", "#include <stdio.h>\nint main(void) { printf(\"%b %f\\n\", 5, 1.0); return 42; }\n");
    project.build_and_run("cc --kiln-variant=m4f -w a.c").code(42).stdout("101 *float*\n");
    project.kiln("build").ok();
    let (libc, header) = (
        project.read(&format!("build/{M4F_DIR}/lib/libc.a")),
        project.text(&format!("build/{M4F_DIR}/include/picolibc.h")),
    );
    let libc = String::from_utf8_lossy(&libc);
    assert!(libc.contains(".debug_info") && !libc.contains("crosskiln-work") && !libc.contains("/usr/lib/llvm"));
    assert_matches(&header, "[...]#define __SINGLE_THREAD[...]#undef __THREAD_LOCAL_STORAGE\n[...]");
}

#[test]
fn a_tree_reaches_thread_locals_without_a_got() {
    let project = m4f("cxx = false\n");
    project.kiln("build").ok();
    project.run_from_tree("build/bin/picolibc.cfg", "clang", &format!("{M4F} runtime.c")).code(42).stdout(C_OUTPUT);
    assert!(!project.llvm("llvm-readelf", "-S a.elf").ok().stdout.contains(".got"));
    let assembly =
        project.llvm("clang", &format!("--config=build/bin/picolibc.cfg {M4F} -S runtime.c -o -")).ok().stdout;
    assert!(assembly.contains("initialised(TPOFF)") && !assembly.contains("GOTTPOFF"), "{assembly}");
}

#[test]
fn a_tree_refuses_flags_that_clang_does_not_select_by() {
    let project = m4f(&format!(
        "cxx = false\n{}cxx = false\n{}libc = 'newlib'\ncxx = false\n",
        variant("rv", RV32),
        variant("new", M4F)
    ));
    project.write("a.c", "#include <string.h>\n").kiln("build").ok();
    for (libc, target, name, flag) in [
        ("picolibc", M4F, "m4f", "-fshort-enums"),
        ("picolibc", M4F, "m4f", "-fshort-wchar"),
        ("picolibc", RV32, "rv", "-fshort-enums"),
        ("picolibc", RV32, "rv", "-fsanitize=shadow-call-stack"),
        ("newlib", M4F, "new", "-fshort-enums"),
    ] {
        let compile = |flag| project.llvm("clang", &format!("--config=build/bin/{libc}.cfg {target} {flag} -c a.c"));
        compile("-std=c89 -pedantic -Wall -Werror").ok().stderr("");
        compile(flag).code(1).stderr(&format!("[...]the variant `{name}` is built without `{flag}`[...]"));
    }
}

#[test]
#[ignore = "slow sweep"]
fn position_independent_programs_run_from_a_tree() {
    let project = Project::new();
    let targets = [M4F, AARCH64, RV32].map(|flags| format!("{flags} -fPIC"));
    let variants =
        targets.iter().enumerate().map(|(index, flags)| variant(&format!("v{index}"), flags) + "cxx = false\n");
    project.write("crosskiln.toml", String::from_iter(variants)).kiln("build").ok();
    for flags in targets {
        project
            .run_from_tree("build/bin/picolibc.cfg", "clang", &format!("{flags} runtime.c"))
            .code(42)
            .stdout(C_OUTPUT);
    }
}

const PLUGIN: &str = r#"
#include <sstream>
#include <system_error>
struct Own {};
extern "C" const void *category() { return &std::generic_category(); }
extern "C" int parse() { int value = 0; std::istringstream("40") >> value; return value; }
extern "C" void fail(bool own) { if (own) throw Own(); throw std::runtime_error("thrown"); }
"#;
const LOADS_PLUGIN: &str = r#"
#include <cstdio>
#include <dlfcn.h>
#include <sstream>
#include <system_error>
struct Own {};
int main() {
    void *plugin = dlopen("./libplugin.so", RTLD_NOW);
    if (!plugin) return 1;
    for (bool own : {false, true})
        try { ((void (*)(bool))dlsym(plugin, "fail"))(own); }
        catch (const std::runtime_error &error) { std::puts(error.what()); }
        catch (Own) { std::puts("own"); }
    bool same = ((const void *(*)())dlsym(plugin, "category"))() == &std::generic_category();
    std::printf("same %d, uncaught %d\n", same, std::uncaught_exceptions());
    int two = 0;
    std::istringstream("2") >> two;
    return ((int (*)())dlsym(plugin, "parse"))() + two;
}
"#;

#[test]
fn a_musl_trees_plugins_share_the_programs_c_and_cxx_runtimes() {
    let project = Project::new();
    project.write("plugin.cpp", PLUGIN).write("main.cpp", LOADS_PLUGIN);
    project.write("crosskiln.toml", variant("a64", MUSL)).kiln("build --out 'a, tree'").ok();
    let link =
        |config: &str, args: &str| project.llvm("clang++", &format!("'--config=a, tree/bin/{config}.cfg' {args}"));
    let run = || project.kiln("run --timeout 60 --sysroot 'a, tree/sysroots/a64' a.out");
    link("a64.dynamic", "-c -fPIC plugin.cpp main.cpp").ok().stderr("");

    for args in ["-shared plugin.o -o libplugin.so", "main.o"] {
        link("a64", args).code(1).stderr("[...]--config=TOOLCHAIN/bin/a64.dynamic.cfg[...]");
        assert!(!project.path(if args == "main.o" { "a.out" } else { "libplugin.so" }).exists());
        link("a64.dynamic", args).ok().stderr("");
    }
    run().code(42).stdout("thrown\nown\nsame 1, uncaught 0\n");

    link("a64.dynamic", "-static main.o").code(1).stderr("[...]this .cfg is for dynamic links[...]");
    for args in ["", "-static-pie"] {
        link("a64", &format!("{args} main.o -Wl,--defsym=__allow_dlopen=1")).ok().stderr("");
        run().code(1).stderr("");
    }
}
