//! The variant lists of real toolchains. These tests read `../shared/multilib`, and are skipped without it except
//! under CI.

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
fn what_this_clang_cannot_build_or_select_is_left_out_with_a_warning() {
    let Some(set) = vendor_set("cpullvm") else { return };
    let outcome = Project::new().kiln(&format!("variants {}", list(&set))).ok();
    assert_eq!(outcome.stderr.matches("which this clang cannot build").count(), 7);
    assert_eq!(outcome.stderr.matches("this clang does not select by").count(), 10);
    assert_eq!(outcome.stdout.lines().count(), 50 - 7 - 10);
    outcome.stdout("aarch64a_tlsie [..]\naarch64a_aligned_tlsie [...]\nriscv32imac_ilp32 [...]");
}

#[test]
fn an_imported_list_is_the_same_toolchain() {
    for name in ["cpullvm", "atfe"] {
        let Some(set) = vendor_set(name) else { return };
        let project = Project::new();
        let imported = project.kiln(&format!("import '{}'", set.join("multilib.json").display())).ok().stderr("");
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

#[test]
fn unknown_keys_get_a_warning_and_bad_json_a_place() {
    let project = Project::new();
    let entry =
        r#"{"variant": "m0", "json": "m0.json", "flags": "--target=thumbv6m-unknown-none-eabi", "colour": "red"}"#;
    project.write("multilib.json", format!("\u{feff}{{\"libs\": [\r\n{entry}]}}"));
    project.write(
        "variants/m0.json",
        r#"{"args": {"common": {"TARGET_ARCH": "armv6m", "NEW": "1"}, "picolibc": {"ENABLE_RTTI": "off"}}}"#,
    );
    project
        .kiln("variants -m multilib.json")
        .ok()
        .stdout("m0  picolibc  --target=armv6m-none-eabi -fno-rtti\n")
        .stderr(
            "warning: ignoring the unknown key `NEW`, first seen in `variants/m0.json`\n\
         warning: ignoring the unknown key `colour`, first seen in `multilib.json`\n",
        );
    project.write("variants/m0.json", "{\"args\":\n {,}}");
    project
        .kiln("variants -m multilib.json")
        .code(2)
        .stderr("error: variants/m0.json:2:3: key must be a string\nhint: [..]\n");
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
