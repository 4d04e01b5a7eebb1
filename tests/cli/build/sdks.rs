//! What SDKs and Cargo ask of a toolchain. `scripts/check-projects.sh` builds pico-sdk and real crates.

use crate::support::*;

const BOARD: &str = "-nostartfiles -lcrt0-semihost -lsemihost -T picolibc.ld";
/// The flags with which Zephyr builds for a Cortex-M4F.
const ZEPHYR: &str = "--target=armv7m-none-eabi -mcpu=cortex-m4 -mthumb -mabi=aapcs -mfpu=fpv4-sp-d16 -mfloat-abi=hard";
const ENUM_SIZE: &str = "#include <stdio.h>\nenum e { E };\nint main(void) { return 40 + sizeof(enum e); }\n";

fn tool(project: &Project, path: &str, args: &str) -> Outcome {
    project.exec(project.path(path), args)
}

/// With the tree `short`, of the preset `zephyr`.
fn with_zephyrs_tree() -> Project {
    let project = Project::new();
    project.kiln("init --preset zephyr -m z.toml").ok();
    project.write("z.toml", project.text("z.toml").replace("[defaults]", "[defaults]\ncxx = false"));
    project.write("a.c", ENUM_SIZE).kiln("build -m z.toml --variant armv7em_hard_fpv4_sp --out short").ok();
    project
}

#[test]
fn a_tree_for_zephyr_has_its_tools_and_short_enums() {
    let project = with_zephyrs_tree();
    project.exec("mv", "short \"Jo's tree\"").ok();
    let run = |name: &str, args: &str| tool(&project, &format!("Jo's tree/bin/{name}"), args).ok().stderr("");
    for name in ["clang", "clang++", "ld.lld", "llvm-ar", "llvm-nm", "llvm-objcopy", "llvm-objdump", "llvm-readelf"] {
        run(name, "--version");
    }
    let variant = "/Jo's tree/bin/../lib/clang-runtimes/arm-none-eabi/armv7em_hard_fpv4_sp";
    run("clang", &format!("{ZEPHYR} -fshort-enums --print-libgcc-file-name"))
        .stdout(&format!("[..]{variant}/lib/libclang_rt.builtins.a\n"));
    assert!(project.path(&variant[1..]).join("include/picolibc.h").is_file());
    // Zephyr preprocesses its device tree and its linker script with no target.
    project.write("a.dts", "#define A 1\nA\n");
    run("clang", "-x assembler-with-cpp -nostdinc -undef -E -P a.dts").stdout("[...]1\n");
    for options in ["-fshort-enums", "", "-flto"] {
        run("clang", &format!("{ZEPHYR} {options} {BOARD} a.c -o a.elf"));
        project.kiln("run --timeout 60 a.elf").code(41);
    }
}

#[test]
fn a_library_with_the_other_size_of_enums_is_never_linked() {
    let project = with_zephyrs_tree();
    project.write("crosskiln.toml", format!("[llvm]\nwrappers = true\n{}cxx = false\n", variant("m4f", M4F)));
    project.kiln("build --out long").ok();
    for (tree, variant, other, wrong_flag, objects) in [
        ("short", "armv7em_hard_fpv4_sp", "long", "-fno-short-enums", "without"),
        ("long", "m4f", "short", "-fshort-enums", "with"),
    ] {
        let clang = |tree: &str, args: &str| tool(&project, &format!("{tree}/bin/clang"), &format!("{M4F} {args}"));
        let refusal = format!("[...]the variant `{variant}` is built with[..] `-fshort-enums`[...]");
        clang(tree, &format!("{wrong_flag} -c a.c")).code(1).stderr(&refusal);
        let sysroot = format!("--sysroot={tree}/lib/clang-runtimes/arm-none-eabi/{variant}");
        project.llvm("clang", &format!("{M4F} {sysroot} {wrong_flag} -c a.c")).code(1).stderr(&refusal);

        for options in ["", "-flto", "-flto=thin"] {
            clang(other, &format!("{options} -c a.c")).ok();
            let refusal = format!("[...]an object is compiled {objects} -fshort-enums, and these libraries[...]");
            clang(tree, &format!("a.o {BOARD}")).code(1).stderr(&refusal);
            clang(other, &format!("a.o {BOARD}")).ok().stderr("");
        }
    }
}

#[test]
fn the_check_of_a_link_changes_nothing_else() {
    let project = Project::new();
    project.write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\n").kiln("build").ok();
    let with_tree = |args: &str| project.llvm("clang", &format!("--config=build/bin/picolibc.cfg {M4F} {args}")).ok();
    project.write("a.h", "#include <stdio.h>\n");
    with_tree("-x c-header a.h -o a.pch").stderr("");

    // lld keeps an orphan after the first assignment to `.`, so no other may come before the user's.
    project.write("a.c", "const int orphan = 1;\nint data = 2;\nvoid _start(void) {}\n");
    project.write("a.ld", "SECTIONS { . = 0x8000; .data : { *(.data) } }");
    for script in ["", "-T a.ld"] {
        with_tree(&format!("-nostdlib a.c {script} -s -o ours.elf"));
        project.llvm("clang", &format!("{M4F} -fuse-ld=lld -nostdlib a.c {script} -s -o plain.elf")).ok();
        assert!(project.read("ours.elf") == project.read("plain.elf"), "{script}");
    }
}

#[test]
fn the_pico_preset_has_the_sdks_folders_and_mends_its_header() {
    let project = Project::new();
    let folders = Vec::from_iter(project.variants("--preset pico").iter().map(|variant| variant["dir"].clone()));
    assert_eq!(folders, ["arm-none-eabi/armv6m_soft_nofp", "arm-none-eabi/armv8m.main_soft_nofp"]);

    project.kiln("init --preset pico").ok();
    let preset = project.text("crosskiln.toml");
    project.write("crosskiln.toml", preset.split("[[variant]]").next().unwrap().to_owned() + &variant("m4f", M4F));
    project.kiln("build").ok();
    project.write("sdk/hardware/sync.h", "#define remove_volatile_cast_no_barrier(t, x) ({ (t)(x); ; })\n");
    project.write(
        "a.c",
        "#include \"hardware/sync.h\"\n#include <arm_acle.h>\nvolatile int code = 42;\n\
         int main(void) { __sev(); __wfe(); return *remove_volatile_cast_no_barrier(int *, &code); }\n",
    );
    for (clang, language) in [("clang", "c"), ("clang++", "c++")] {
        let args = format!("{M4F} -Wall -Wextra -Wcast-qual -pedantic -I sdk -x {language} a.c {BOARD} -o a.elf");
        tool(&project, &format!("build/bin/{clang}"), &args).ok().stderr("");
        project.kiln("run --timeout 60 a.elf").code(42);
    }

    // No vendor's script names this section. In pico-sdk's it would push the vector table from its place.
    let library = "build/lib/clang-runtimes/arm-none-eabi/m4f/lib/libc++.a";
    assert!(!project.llvm("llvm-readelf", &format!("-S {library}")).ok().stdout.contains("__lcxx_override"));

    project.write("crosskiln.toml", variant("m4f", M4F)).kiln("build").ok();
    assert!(!project.path("build/bin/clang").exists() && !project.path("build/lib/crosskiln/include").exists());
    project.write("crosskiln.toml", variant("m4f", M4F) + "[llvm.headers]\n'../a.h' = ''\n");
    project.kiln("build").code(2).stderr("error: `../a.h` cannot name a header\n[...]");
}

/// rustc hands lld a crate's objects and these flags, and nothing else.
#[test]
fn cargos_flags_start_only_a_crate_that_has_no_script() {
    for flags in [M4F, RV32] {
        let project = Project::new();
        let export = |options: &str| {
            project.kiln(&format!("export cargo --no-cxx --out 'a b' -- {flags} {options}")).ok();
            let config: toml::Table = project.text("a b/config.toml").parse().unwrap();
            let target = &config["target"][config["build"]["target"].as_str().unwrap()];
            let for_lld =
                |flag: &toml::Value| flag.as_str().unwrap().replace("-Clink-arg=", "").replace("-Lnative=", "-L");
            shlex::try_join(
                Vec::from_iter(target["rustflags"].as_array().unwrap().iter().map(for_lld)).iter().map(String::as_str),
            )
            .unwrap()
        };
        let link = |args: &str| project.llvm("ld.lld", &format!("--gc-sections a.o {args} -o a.elf"));
        let ours = export("");
        project.kiln(&format!("cc {flags} -c runtime.c -o a.o")).ok();
        link(&ours).ok().stderr("");
        project.kiln("run --timeout 60 a.elf").code(42).stdout(C_OUTPUT);

        project.write("a.c", "void _start(void) {}\n").llvm("clang", &format!("{flags} -c a.c")).ok();
        project.write("link.x", "SECTIONS { .text 0x1000 : { *(.text*) } }");
        let image = |args: &str| (link(args).ok(), project.read("a.elf")).1;
        assert!(image(&format!("{ours} -Tlink.x")) == image("-Tlink.x"));
        link(&ours).code(1).stderr("[..]duplicate symbol: _start\n[...]");
        assert!(image(&export("-nostartfiles")) == image(""));
    }
}

#[test]
fn cmake_gets_the_size_tool() {
    let project = Project::new();
    project.kiln(&format!("export cmake --no-cxx --out x -- {M4F}")).ok();
    project
        .write("a.cmake", "include(x/toolchain.cmake)\nexecute_process(COMMAND ${CMAKE_SIZE} x/sysroot/lib/crt0.o)\n");
    project.exec("cmake", "-P a.cmake").ok().stdout("[..]text[..]data[..]bss[...]crt0.o\n");
}
