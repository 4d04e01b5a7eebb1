//! `export`, with the real build systems. `scripts/check-projects.sh` builds real projects with the same files.

mod editors;
mod gcc;
mod modules;
mod prefix;

use crate::support::*;

/// It needs quoting in every format.
const OUT: &str = "Jo's $tools";

fn exported(kind: &str, flags: &str) -> Project {
    let project = Project::new();
    project.kiln(&format!("export {kind} --out \"{OUT}\" -- {flags}")).ok().stdout(&format!("{OUT}/[..]\n"));
    project.write("zero.c", "#include <stdio.h>\nint main(void) { puts(GREETING); return 0; }\n");
    project
}

fn shell(project: &Project, script: &str) -> Outcome {
    project
        .write("script.sh", script)
        .command("sh", "-e script.sh")
        .env("OUT", project.path(OUT))
        .output()
        .unwrap()
        .into()
}

#[test]
fn cmake_builds_and_tests_on_the_target_and_finds_nothing_of_the_hosts() {
    for flags in [M4F, MUSL] {
        let project = exported("cmake", flags);
        project.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.21)\nproject(demo C CXX)\nenable_testing()\n\
             add_executable(zero zero.c)\nadd_executable(cxx runtime.cpp)\nadd_test(NAME zero COMMAND zero)\n\
             find_path(OF_HOST gnu-versions.h)\nfind_library(ALSO_OF_HOST anl)\n\
             if(OF_HOST OR ALSO_OF_HOST)\nmessage(FATAL_ERROR leak)\nendif()\n",
        );
        // CMake itself cannot use a compiler whose path has a `$`.
        project.kiln(&format!("export cmake --out \"Jo's tools\" -- {flags} '-DGREETING=\"it is $5\"'")).ok();
        shell(
            &project,
            "cmake -GNinja -B b --toolchain \"$PWD/Jo's tools/toolchain.cmake\"; ninja -C b; ctest --test-dir b -V",
        )
        .ok()
        .stdout("[...]it is $5\n[...]100% tests passed[...]");
    }
}

#[test]
fn meson_builds_and_tests_on_the_target() {
    let project = exported("meson", &format!("{MUSL} '-DGREETING=\"hello\"'"));
    project.write("meson.build", "project('demo', 'c')\nlib = shared_library('l', 'runtime.c')\ntest('zero', executable('zero', 'zero.c', link_with: lib))\n");
    shell(&project, "meson setup b --cross-file \"$OUT/cross.ini\"; meson test -C b -v")
        .ok()
        .stdout("[...]hello\n[...]Ok: [..]1[...]");
}

#[test]
fn make_gets_the_tools_and_needs_no_store() {
    let project = exported("env", MUSL);
    project.write(
        "Makefile",
        "check: zero\n\t$(EMULATOR) ./zero\nzero: zero.o\nCFLAGS = -DGREETING='\"hello\"' -fstack-protector-strong\n",
    );
    project.write("pc/host.pc", "Name: host\nDescription:\nVersion: 1\n");
    let project = project.env("CROSSKILN_OFFLINE", "on").env("PKG_CONFIG_PATH", "pc");
    let script = "export CROSSKILN_HOME=$PWD/empty; pkg-config host; ! \"$OUT\"/bin/*-pkg-config host || exit 1\n\
        . \"$OUT/env.sh\"; make -s; TARGET_PKG_CONFIG_PATH=pc $PKG_CONFIG host";
    shell(&project, script).ok().stdout("hello\n").stderr("");
}

#[test]
fn ccache_hits_in_front_of_the_exported_compiler() {
    let project = exported("env", MUSL);
    let script = ". \"$OUT/env.sh\"; export CCACHE_DIR=$PWD/cache\n\
        ccache $CC -c runtime.c; rm runtime.o; ccache $CC -c runtime.c; ccache --print-stats";
    let counts = shell(&project, script).ok().stdout;
    let count =
        |name: &str| counts.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u32>().ok()).unwrap();
    assert_eq!((count("cache_miss"), count("direct_cache_hit") + count("preprocessed_cache_hit")), (1, 1));
}

#[test]
fn cargo_gets_a_target_and_bindgen_the_targets_headers() {
    let project = exported("cargo", MUSL);
    let config: toml::Table = project.text(&format!("{OUT}/config.toml")).parse().unwrap();
    assert_eq!(config["build"]["target"].as_str(), Some("aarch64-unknown-linux-musl"));
    let args = config["env"]["BINDGEN_EXTRA_CLANG_ARGS_aarch64_unknown_linux_musl"].as_str().unwrap();
    project
        .llvm("clang", &format!("{args} -M runtime.c"))
        .ok()
        .stdout("[...]tools/sysroot/usr/include/bits/alltypes.h[...]");
}

const BOARD_SCRIPT: &str =
    "MEMORY { rom (rx) : ORIGIN = 0, LENGTH = 512K  ram (rw) : ORIGIN = 0x20000000, LENGTH = 64K }
SECTIONS { .text : { *(.text*) *(.rodata*) } >rom  .data : { *(.data*) } >ram AT>rom  .bss : { *(.bss*) } >ram }
ASSERT(DEFINED(Reset_Handler), \"no start-up code\")\n";

/// Exports for firmware with its own script, which stands for `SCRIPT` in the flags.
fn for_firmware(kind: &str, flags: &str) -> Project {
    let project = Project::new();
    let flags =
        flags.replace("SCRIPT", &format!("'{}'", project.write("board.ld", BOARD_SCRIPT).path("board.ld").display()));
    project.kiln(&format!("export {kind} --no-cxx --out x -- {flags}")).ok();
    project
}

#[test]
fn cmakes_probes_find_what_exists_and_nothing_else() {
    for (flags, link_flags, has_libc) in [
        (format!("{M4F} -nostartfiles -T SCRIPT -Wl,--gc-sections"), "", "1"),
        (format!("{M4F} -nostdlib -Xlinker -T -Xlinker SCRIPT"), "", ""),
        (M4F.to_owned(), "-nostdlib -flto -Wl,--gc-sections,--script=$PWD/board.ld -lc", "1"),
        (format!("{MUSL} -nostartfiles -Wl,--gc-sections -Wl,--unresolved-symbols=ignore-all"), "", "1"),
    ] {
        let project = for_firmware("cmake", &flags);
        project.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.21)\nproject(probe C)\n\
             include(CheckFunctionExists)\ninclude(CheckLibraryExists)\n\
             check_function_exists(strtol REAL)\ncheck_function_exists(made_up FUNCTION)\n\
             check_library_exists(made_up strtol \"\" LIBRARY)\n\
             file(WRITE ${CMAKE_BINARY_DIR}/found \"real=${REAL} function=${FUNCTION} library=${LIBRARY}\")\n",
        );
        shell(&project, &format!("LDFLAGS=\"{link_flags}\" cmake -GNinja -B b --toolchain $PWD/x/toolchain.cmake"))
            .ok();
        assert_eq!(project.text("b/found"), format!("real={has_libc} function= library="), "{flags}");
    }
}

#[test]
fn mesons_and_autoconfs_probes_do_too_and_the_firmware_keeps_its_script() {
    let flags = format!("{M4F} -nostartfiles -TSCRIPT -Wl,--gc-sections");
    let project = for_firmware("meson", &flags);
    project.write(
        "meson.build",
        "project('probe', 'c')\ncc = meson.get_compiler('c')\n\
         message(cc.has_function('strtol'), cc.has_function('made_up'), cc.find_library('made_up', required: false).found())\n",
    );
    shell(&project, "meson setup b --cross-file x/cross.ini").ok().stdout("[...]Message: true false false\n[...]");

    // As `AC_CHECK_FUNC` does it.
    let probe = |function: &str| {
        project.write("conftest.c", format!("char {function}(void);\nint main(void) {{ return {function}(); }}\n"));
        project.exec(project.path("x/bin/arm-none-eabi-cc"), "-w -o conftest conftest.c")
    };
    probe("strtol").code(1).says("[...]no start-up code[...]");
    project.write("confdefs.h", "");
    probe("strtol").ok().says("");
    probe("made_up").code(1).says("[...]undefined symbol: made_up[...]");
}

#[test]
fn cargo_gets_no_target_with_instructions_that_the_chip_lacks() {
    let project = Project::new();
    let no_atomics = "--target=riscv32-unknown-elf -march=rv32imfc -mabi=ilp32f";
    project.kiln(&format!("export cargo --out x -- {no_atomics}")).code(2).stderr(
        "error: rustc has no target that fits these flags\n  \
         the nearest, `riscv32imafc-unknown-none-elf`, uses `zaamo` and `zalrsc`, which the chip lacks\nhint: [..]--rust-target[..]\n",
    );
    assert!(!project.path("x").exists());

    project.kiln(&format!("export cargo --no-cxx --rust-target specs/chip.json --out x -- {RV32}")).ok();
    let config: toml::Table = project.text("x/config.toml").parse().unwrap();
    assert_eq!(config["build"]["target"].as_str(), project.path("specs/chip.json").to_str());
    assert!(config["target"]["chip"].get("runner").is_some() && config["env"].get("CC_chip").is_some());
}

#[test]
fn an_option_that_a_command_cannot_obey_is_refused() {
    let project = Project::new();
    project.write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\n");
    for option in ["--cflags=-DX", "--native", "-DX=1", "--libc newlib", "--variant m4f", "--rust-target x", "--conf x"]
    {
        let name = option.split([' ', '=', 'X']).next().unwrap();
        let outcome = project.kiln(&format!("export cmake --out out {option} -- {M4F}"));
        outcome.code(2).says(&format!("error: `export cmake` cannot obey `{name}`\nhint: [..]\n"));
    }
    project.kiln("export ninja --out out --no-cxx").code(2).says("error: [..] cannot obey `--no-cxx`\n[...]");
    project.kiln("build --cflags=-DX").code(2).says("error: these options are for a manifest's own libraries[...]");
    for option in ["--libdir lib", "--runtime-subnormal"] {
        project.kiln(&format!("build {option}")).code(2).says("error: `[..]` is for GPU libraries[...]");
    }
    project.kiln("plan --push").code(2).says("error: this command builds nothing to push\n[...]");
    assert!(!project.path("out").exists() && !project.path("build").exists());

    let project = project.env("CROSSKILN_REMOTE", "remote");
    project.write("crosskiln.toml", "[[program]]\nname = 'p'\nsources = ['a.c']\n").write("a.c", RETURNS_42);
    project
        .kiln("build --native --cflags=-mtune=native --push")
        .code(1)
        .says("error: there was nothing to push\n[...]");
}

#[test]
fn build_files_follow_a_patch_and_the_source_below_it() {
    let project = Project::with_empty_store();
    let patch = |value: u8| format!("--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-#define A 0\n+#define A {value}\n");
    let source = |more: u8| format!("#define A 0\nint main(void) {{ return A + {more}; }}\n");
    let manifest =
        "[sources.library]\npath = 'lib'\npatches = ['patches']\n[[program]]\nname = 'p'\nsources = ['a.c']\n";
    project.write("crosskiln.toml", manifest).write("lib/a.c", source(0)).write("patches/1.patch", patch(1));
    project.kiln("export ninja --native --out out").ok();
    // Ninja goes by times, which may be coarse.
    let run = || shell(&project, "ninja -C out; touch -d '1 second' later; exec $(find out -type f -name p)");
    run().code(1);
    for (file, text, code) in [("patches/1.patch", patch(40), 40), ("lib/a.c", source(2), 42)] {
        wait_until(|| project.path("later").metadata().unwrap().modified().unwrap().elapsed().is_ok());
        project.write(file, text);
        run().code(code);
    }
}

#[test]
fn an_export_stops_once_its_manifest_has_another_patch() {
    let project = Project::new();
    let manifest = variant("m4f", M4F) + "cxx = false\n";
    project.write("ours.toml", &manifest).kiln("export env --out out -m ours.toml -j1 -- --kiln-variant=m4f").ok();
    let library = || project.exec(project.path("out/bin/arm-none-eabi-cc"), "-print-file-name=libc.a");
    library().ok().stdout("[..]/out/sysroot/lib/libc.a\n");

    project.write("new.patch", "--- /dev/null\n+++ b/newlib/libc/include/new.h\n@@ -0,0 +1 @@\n+int new;\n");
    project.write("ours.toml", format!("{manifest}[sources.picolibc]\npatches = ['new.patch']\n"));
    library().code(1).says("error: the export in `[..]/out` is out of date\n  [..] of picolibc [..]\nhint: [..]\n");
    project.write("ours.toml", manifest);
    library().ok();
}
