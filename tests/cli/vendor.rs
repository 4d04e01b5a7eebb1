//! The variant lists of real toolchains. These tests read `../shared/multilib`, and are skipped without it except
//! under CI.

mod checkout;
mod eld;
mod linux;
mod musl_embedded;
pub mod stand_ins;

use std::path::{Path, PathBuf};

use crate::support::*;

fn vendor_set(name: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/multilib").join(name);
    assert!(folder.exists() || std::env::var_os("CI").is_none(), "{} is missing", folder.display());
    if !folder.exists() {
        eprintln!("skipped: {} is missing", folder.display());
    }
    Some(folder).filter(|folder| folder.exists())
}

fn list(set: &Path) -> String {
    format!("-m '{}'", set.join("multilib.json").display())
}

#[test]
fn clang_satisfies_every_row_of_the_vendors_tables() {
    for (name, table) in [("cpullvm", "selection.tsv"), ("atfe", "selection.tsv"), ("atfe", "covered.tsv")] {
        let Some(set) = vendor_set(name) else { return };
        let project = Project::new();
        project.write_yaml(&list(&set));
        let rows = std::fs::read_to_string(set.join(table)).unwrap();
        assert!(rows.lines().count() > 50);
        for row in rows.lines().skip(1) {
            match row.split_once('\t') {
                Some((flags, expected)) => {
                    assert_eq!(project.pick(flags).as_deref().unwrap_or("NONE"), expected, "{flags}")
                }
                None => assert_eq!(project.pick(row).err(), None, "{row}"),
            }
        }
    }
}

#[test]
fn only_a_variant_with_an_extension_that_this_clang_lacks_is_left_out() {
    let Some(set) = vendor_set("cpullvm") else { return };
    let project = Project::new();
    let outcome = project.kiln(&format!("variants {}", list(&set))).ok();
    assert_eq!(outcome.stderr.matches("which this clang cannot build\n").count(), 7);
    assert_eq!(outcome.stderr.matches(" lacks the extension `").count(), 7);
    assert_eq!(outcome.stdout.lines().count(), 50 - 7);
    outcome.stdout("aarch64a_tlsie [..]\naarch64a_aligned_tlsie [...]\nriscv32imac_ilp32 [...]");
    let has_own_config = |one: &&serde_json::Value| one["config"] != "bin/picolibc.cfg";
    assert_eq!(project.variants(&list(&set)).iter().filter(has_own_config).count(), 10);

    with_one_variant(&project, r#""COMPILE_FLAGS": "-mcpu=cortex-m44""#);
    project
        .kiln("variants -m multilib.json")
        .code(2)
        .stderr("error: the variant `m0` cannot be built\n[...]cortex-m44[...]");
}

#[test]
fn cpullvms_list_selects_no_variant_that_would_misfit() {
    let Some(set) = vendor_set("cpullvm") else { return };
    let project = Project::new();
    project.write_yaml(&list(&set));
    for (flags, cause) in [
        (
            "--target=aarch64-none-elf -mbranch-protection=standard",
            "no library with -mbranch-protection=pac-ret+bti [..]",
        ),
        ("--target=aarch64-none-elf -mcpu=cortex-r82", "no library fits this CPU [..]"),
        ("--target=arm-none-eabi -mcpu=cortex-m3 -frwpi", "[..] is built without -frwpi"),
        ("--target=arm-none-eabi -mcpu=cortex-m55 -mfloat-abi=hard", "[..] does not suit Armv8-M"),
    ] {
        assert_matches(&project.pick(flags).unwrap_err(), cause);
    }
}

#[test]
#[ignore = "asks two clangs about thousands of command lines"]
fn cpullvms_list_passes_check() {
    let Some(set) = vendor_set("cpullvm") else { return };
    let clang_23 = installed("llvm-23/bin");
    for (llvm, count) in [(LLVM, 43), (clang_23.to_str().unwrap(), 50)] {
        let checked = Project::new().env("CROSSKILN_LLVM", llvm).kiln(&format!("check {}", list(&set))).ok();
        checked.stdout(&format!("picolibc: {count} variants, [...]the selection is sound\n"));
    }
}

#[test]
fn an_imported_list_is_the_same_toolchain() {
    for name in ["cpullvm", "atfe"] {
        let Some(set) = vendor_set(name) else { return };
        let project = Project::new();
        let imported = project.kiln(&format!("import '{}'", set.join("multilib.json").display())).ok();
        let models = if name == "atfe" { "note: not carried over: `FVP_MODEL` and `FVP_CONFIG`, [..]\n" } else { "" };
        assert_matches(&imported.stderr, &format!("{models}note: not carried over: `QEMU_CPU` of [..]\n"));
        project.write("crosskiln.toml", imported.stdout);
        for command in ["multilib", "variants --json"] {
            assert_eq!(
                project.kiln(command).ok().stdout,
                project.kiln(&format!("{command} {}", list(&set))).ok().stdout
            );
        }
    }
}

#[test]
#[ignore = "builds three more runtimes"]
fn vendor_variants_build_from_their_json_and_run() {
    for (name, variant, flags) in [
        ("cpullvm", "armv7a_soft_neon", "--target=arm-none-eabi -march=armv7a -mfloat-abi=softfp -mfpu=neon -fPIC"),
        ("atfe", "aarch64a_strictalign", "--target=aarch64-none-elf -mno-unaligned-access -fno-exceptions -fno-rtti"),
        ("cpullvm", "riscv32imac_ilp32_nopic", RV32),
    ] {
        let Some(set) = vendor_set(name) else { return };
        let project = Project::new();
        project.kiln(&format!("build {} --variant {variant} --out tree", list(&set))).ok();
        project
            .run_from_tree("tree/bin/picolibc.cfg", "clang", &format!("{flags} runtime.c"))
            .code(42)
            .stdout(C_OUTPUT);
    }
}

/// `arguments` join the variant's common ones.
fn with_one_variant(project: &Project, arguments: &str) {
    let entry = r#"{"variant": "m0", "json": "m0.json", "flags": "--target=thumbv6m-unknown-none-eabi"}"#;
    project.write("multilib.json", format!("\u{feff}{{\"libs\": [\r\n{entry}]}}"));
    let own = r#""picolibc": {"ENABLE_RTTI": "off"}"#;
    project.write(
        "variants/m0.json",
        format!(r#"{{"args": {{"common": {{"TARGET_ARCH": "armv6m", {arguments}}}, {own}}}}}"#),
    );
}

#[test]
fn each_key_is_obeyed_or_refused_by_name() {
    let project = Project::new();
    with_one_variant(
        &project,
        r#""LIBRARY_BUILD_TYPE": "releasewithdebuginfo", "QEMU_MACHINE": "microbit", "QEMU_CPU": "cortex-m0",
           "QEMU_PARAMS": "-d guest_errors", "ENABLE_LIBCXX_TESTS": false, "STACK_SIZE": 2048"#,
    );
    project.kiln("import multilib.json").ok().stderr("").stdout(
        "[...]rtti = false\noptimize = \"speed\"\ndebug = true\nboard.machine = \"microbit\"\nboard.cpu = \"cortex-m0\"\n\
         board.args = \"-d guest_errors\"\nmemory.stack = \"2048\"\nskip_suites = [\"unwind\", \"cxxabi\", \"cxx\"]\n",
    );
    for (arguments, message) in [
        (r#""NEW": "1""#, "error: `variants/m0.json` has the unknown key `NEW`\nhint: [..]\n"),
        (r#""VARIANT": "a"}, "picolib": {"#, "error: [..] has arguments for `picolib`, which is no C library\n[..]\n"),
        (r#""LIBRARY_BUILD_TYPE": "fastest""#, "error: `LIBRARY_BUILD_TYPE` is `fastest`\n[...]"),
        (r#""TEST_EXECUTOR": "probe""#, "error: `TEST_EXECUTOR` is `probe`\n[...]"),
        (",", "error: variants/m0.json:1:47: key must be a string\nhint: [..]\n"),
    ] {
        with_one_variant(&project, arguments);
        project.kiln("variants -m multilib.json").code(2).stderr(message);
    }
    project.write("multilib.json", project.text("multilib.json").replace("\"json\"", "\"colour\": 1, \"json\""));
    project.kiln("import multilib.json").code(2).stderr("error: multilib.json:2:[..]: unknown key `colour`[...]");
}

#[test]
fn a_skipped_suite_runs_only_when_it_is_named_and_a_refused_cpu_runs_none() {
    let project = Project::new();
    let skips = "cxx = false\nskip_suites = ['multilib', 'builtins', 'libc']\n";
    project.write("crosskiln.toml", variant("m4f", M4F) + skips);
    project.kiln("test").ok().stdout("[...]\n2 passed[..]\n");
    project.kiln("test --suite builtins --test absvdi2_test.c").ok().stdout("[...]\n1 passed[..]\n");
    project.write("crosskiln.toml", variant("rv", RV32) + "board.cpu = 'rv32,xnew=true'\n");
    project.kiln("test --suite smoke").code(1).stdout("rv: not run: this QEMU refuses its `board.cpu`: [..]xnew[...]");
}

#[test]
fn a_list_gives_variants_for_each_c_library_that_is_asked_for() {
    let project = Project::new();
    project.write("multilib.json", r#"{"libs": [{"variant": "m4", "json": "m4.json", "flags": "-mfpu=none"}]}"#);
    project.write("variants/m4.json", r#"{"args": {"common": {"TARGET_ARCH": "armv7m"}}}"#);
    project.write("crosskiln.toml", project.kiln("import multilib.json --libc picolibc,newlib").ok().stdout);
    for args in ["", "-m multilib.json --libc picolibc,newlib"] {
        project.kiln(&format!("variants {args}")).ok().stdout("m4         picolibc [..]\nm4_newlib  newlib [..]\n");
    }
    project.kiln("import multilib.json --libc musl-embedded").code(2).stderr("[..] and no variant gets it\n[...]");
}
