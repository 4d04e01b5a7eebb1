//! The derived `multilib.yaml`, as stock clang reads it, and `select` and `check`.

use crate::support::*;

/// A project whose `multilib.yaml` has been written.
fn derived(variants: &[(&str, &str)]) -> Project {
    let project = Project::new();
    project.write("crosskiln.toml", variants.iter().map(|(name, flags)| variant(name, flags)).collect::<String>());
    project.write_yaml("");
    project
}

#[test]
fn the_most_specific_variant_wins_in_either_order() {
    let single = ("single", "--target=armv7r-none-eabihf -mfpu=vfpv3xd");
    let double = ("double", "--target=armv7r-none-eabihf -mfpu=vfpv3-d16");
    for project in [derived(&[single, double]), derived(&[double, single])] {
        assert_eq!(project.pick(double.1).unwrap(), "double");
        assert_eq!(project.pick(single.1).unwrap(), "single");
        assert_eq!(project.pick("--target=arm-none-eabi -mcpu=cortex-r52 -mfloat-abi=hard").unwrap(), "double");
    }
}

#[test]
fn any_spelling_selects_the_same_variant() {
    let neon = "--target=arm-none-eabi -march=armv7a -mfloat-abi=softfp -mfpu=neon";
    let project = derived(&[("neon", &format!("{neon} -mthumb")), ("a64", AARCH64), ("rv", RV32)]);
    for (flags, expected) in [
        (neon, "neon"),
        (&format!("{neon} -mthumb"), "neon"),
        ("--target=thumbv8a-none-eabi -mfloat-abi=softfp", "neon"),
        ("--target=arm64-none-elf -mcpu=apple-m1", "a64"),
        ("--target=aarch64-elf -march=armv9.4-a+nosve", "a64"),
        ("--target=riscv32-none-elf -march=rv32i2p1_m_a_zca_zbb", "rv"),
        ("--target=riscv64-unknown-elf -march=rv32imaf_zca_zcf -mabi=ilp32", "rv"),
    ] {
        assert_eq!(project.pick(flags).as_deref(), Ok(expected), "{flags}");
    }
}

#[test]
fn where_none_fits_clang_names_what_is_missing() {
    let project = derived(&[
        ("m4f", M4F),
        ("m3", "--target=armv7m-none-eabi"),
        ("a64", AARCH64),
        ("rv", "--target=riscv32-unknown-elf -march=rv32imc"),
    ]);
    for (flags, named) in [
        (format!("{M4F} -mno-unaligned-access"), "m4f, is built without -mno-unaligned-access"),
        (format!("{M4F} -frwpi"), "m4f, is built without -frwpi"),
        (format!("{M4F} -fPIC"), "m4f, is built without -fPIC"),
        (format!("{M4F} -mbranch-protection=standard"), "no library with -mbranch-protection=pac-ret+bti"),
        (format!("{AARCH64} -mbranch-protection=standard"), "no library with -mbranch-protection=pac-ret+bti"),
        (format!("{AARCH64} -mbig-endian"), "is big-endian"),
        (format!("{M4F} -mfloat-abi=softfp"), "m3, is built without the floating-point registers"),
        (M0.into(), "no library fits this CPU"),
        (RV32.into(), "rv, is built without atomic instructions"),
        ("--target=riscv32-unknown-elf -march=rv32i".into(), "rv, needs all of c, i, m"),
        (RV64.into(), "no library for this target"),
    ] {
        assert_matches(&project.pick(&flags).unwrap_err(), &format!("[..]{named}[..]"));
    }
}

#[test]
fn select_says_why_each_near_miss_lost() {
    let project = derived(&[("m0", M0), ("m3", "--target=armv7m-none-eabi"), ("m4f", M4F), ("rv", RV32)]);
    project.kiln("select -- --target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=soft").ok().stdout(
        "m3\n  not m0: it fits, but `m3` is more specific\n  \
         not m4f: it uses `fp16`, `vfp2`, `vfp3` and `vfp4`, which the target lacks; its float ABI is hard, and the target's is soft\n",
    );
    let refused = project.kiln(&format!("select -- {RV32} -fPIC")).code(1);
    refused
        .stdout("none\n  not rv: it is built without position-independent code\n")
        .stderr("error: no library fits [..]\n");
}

#[test]
fn custom_flags_size_and_error_entries_choose_among_equals() {
    let project = Project::new();
    let manifest = [
        "[[multilib_flag]]\nname = 'threading'\nvalues = ['threads', 'no-threads']\ndefault = 'threads'\n".into(),
        variant("m4", M4F) + "optimize = ['size', 'speed']\n",
        variant("alone", M4F) + "threads = false\nmultilib_flags = ['no-threads']\n",
        "[[error]]\nflags = '-mfpu=fpv5-d16'\nmessage = \"it's \\\"not\\\" here: #1\"\n".into(),
    ];
    project.write("crosskiln.toml", manifest.concat()).write_yaml("");
    assert_eq!(project.pick(&format!("{M4F} -O2")).unwrap(), "m4_speed");
    assert_eq!(project.pick(&format!("{M4F} -Oz")).unwrap(), "m4");
    assert_eq!(project.pick(&format!("{M4F} -fmultilib-flag=no-threads")).unwrap(), "alone");
    assert_eq!(project.pick(&format!("{M4F} -mcpu=cortex-m7")).unwrap_err(), "it's \"not\" here: #1");
}

/// RISC-V has few CPUs, so its proof is quick.
fn check(extra: &str) -> Outcome {
    Project::new().write("crosskiln.toml", variant("rv", RV32) + extra).kiln("check")
}

#[test]
fn check_prints_coverage_and_blind_spots() {
    let guarded = variant("guarded", &format!("{RV32} -fsanitize=shadow-call-stack"))
        + &variant("r5", &format!("{RV32} -ffixed-x5"));
    check(&guarded).ok().stdout(
        "picolibc: 3 variants, tried with each CPU of clang 22[..]\n\
         target [..] command lines  served  no library  wrong\n\
         riscv32-unknown-elf  (defaults)   17 [..] 0\n\
         riscv32-unknown-elf  -mabi=ilp32  17 [..] 0\n\
         blind spot: `guarded`: clang does not select by `-fsanitize=shadow-call-stack`; use `--config=bin/guarded.cfg`\n\
         blind spot: `r5`: clang cannot tell it from `rv`; use `--config=bin/r5.cfg`\n\
         the selection is sound\n",
    );
}

#[test]
fn check_names_an_unreachable_variant() {
    let misspelt = variant("zba", &RV32.replace("imac", "imac_zba"))
        + "select = '--target=riscv32-unknown-unknown-elf -mabi=ipl32'\n";
    check(&misspelt)
        .code(1)
        .stderr("error: `zba` is unreachable: no command line selects it\n  it asks for `-mabi=ipl32`, [...]");
    check(&variant("twin", RV32))
        .code(1)
        .stderr("error: `twin` is unreachable[..]\n  its own flags select `rv`\n[...]");
}

#[test]
fn check_names_selection_flags_that_contradict_build_flags() {
    let select = "select = '--target=riscv32-unknown-unknown-elf -march=rv32imac -mabi=ilp32 -fPIC'\n";
    check(&(variant("pic", RV32) + select)).code(1).stderr(
        "error: the selection flags of `pic` contradict its build flags\n  it is selected by [..]\n  \
         it is built without position-independent code\n[...]error: `pic` is selected for programs that it does not fit\n[...]",
    );
}

#[test]
fn check_names_a_variant_that_fits_and_is_not_selected() {
    let narrow = variant("base", "--target=riscv32-unknown-elf -march=rv32i")
        + "select = '--target=riscv32-unknown-unknown-elf -march=rv32imc -mabi=ilp32 -fno-pic'\n";
    check(&narrow).code(1).stderr("[...]error: nothing is selected where `base` fits\n[...]");
}

#[test]
fn check_enforces_expectations() {
    let row = |flags: &str, variant: &str| format!("[[expect]]\nflags = '{flags}'\nvariant = '{variant}'\n");
    check(&(row(RV32, "rv") + &row(RV64, "none"))).ok();
    check(&row(RV32, "none"))
        .code(1)
        .stderr("error: these flags should get no library, and get `rv`\n --> crosskiln.toml:5:9\n[...]");
}

#[test]
fn an_older_clang_is_told_what_deriving_takes() {
    let project = Project::new().env("CROSSKILN_LLVM", "llvm-config-19");
    project.kiln("multilib --preset starter").code(1).stderr(
        "error: clang 19.[..] cannot choose among a toolchain's variants\n  [..]`-fPIC`[..]\nhint: [..]22 or later\n",
    );
}

#[test]
#[ignore = "asks clang about every CPU that it lists"]
fn the_embedded_preset_covers_nearly_every_cpu_and_misfits_none() {
    let report = Project::new().kiln("check --preset embedded").ok().stdout;
    let rows = report.lines().filter_map(|line| line.split_once("(defaults)"));
    let rows: Vec<Vec<usize>> =
        rows.map(|(_, counts)| counts.split_whitespace().map(|n| n.parse().unwrap()).collect()).collect();
    let total = |column: usize| rows.iter().map(|row| row[column]).sum::<usize>();
    assert_eq!((total(0), total(1), total(3)), (389, 375, 0));
}

#[test]
#[ignore = "slow sweep"]
fn the_starter_preset_is_sound() {
    Project::new().kiln("check --preset starter").ok();
}

#[test]
fn clang_reads_the_yaml_whatever_text_went_in_or_the_manifest_is_refused() {
    let project = Project::new();
    let with_error = |flags: &str, message: &str| {
        let entry = format!("[[error]]\nflags = \"{flags}\"\nmessage = \"{message}\"\n");
        project.write("crosskiln.toml", variant("m4f", M4F) + &entry);
    };
    with_error("-fropi", r#"it's \"é\" \\ #: \u007f\u0085\ufeff\uffff\n- end"#);
    project.write_yaml("");
    assert_eq!(project.pick(M4F).unwrap(), "m4f");
    assert_matches(&project.pick(&format!("{M4F} -fropi")).unwrap_err(), "it's \"é\" \\ #: [...]- end");

    with_error("-fropi", " ");
    project.kiln("multilib").code(2).stderr("error: the message is empty\n[...]");
}

#[test]
fn check_remembers_clangs_answers_and_concludes_nothing_where_it_gave_none() {
    let project = Project::with_empty_store();
    let project = {
        let folder = project.path("llvm").display().to_string();
        project.env("CROSSKILN_LLVM", &folder)
    };
    project.exec("cp", &format!("-rs {LLVM} llvm")).ok();
    std::fs::remove_file(project.path("llvm/clang")).unwrap();
    let fault = project.path("fault").display().to_string();
    project.write("llvm/clang", format!("#!/bin/sh\n. '{fault}'\nexec {LLVM}/clang \"$@\"\n"));
    project.exec("chmod", "+x llvm/clang").ok();
    project.write("crosskiln.toml", variant("rv", RV32) + "optional = true\n" + &variant("other", RV64));
    for (question, ending) in [
        ("-march=rv32imac", "kill -KILL $$"),
        ("--print-supported-cpus", "exit 1"),
        ("-mcpu=sifive-e31", "exit 127"),
        ("-print-multi-directory", "exit 1"),
    ] {
        project.write("fault", format!("case \"$*\" in *{question}*) {ending} ;; esac\n"));
        project.kiln("check").code(1).stdout("").says("error: `[..]clang` gave no answer: [...]");
    }
    let report = project.write("fault", "").kiln("check").ok().stdout;
    project.write("fault", "kill -KILL $$\n").kiln("check").ok().stdout(&report);
}

#[test]
fn expectations_hold_for_linux_variants_too() {
    let project = Project::new();
    let expecting = |flags: &str| format!("{}[[expect]]\nflags = '{flags}'\nvariant = 'a64'\n", variant("a64", MUSL));
    project.write("crosskiln.toml", expecting(MUSL));
    project.kiln("check").ok().stdout("[...]there is no selection to prove\n");
    project.write("crosskiln.toml", expecting("--target=riscv64-linux-musl"));
    project.kiln("check").code(1).stderr("error: these flags should get `a64`, and get none\n[...]");
}
