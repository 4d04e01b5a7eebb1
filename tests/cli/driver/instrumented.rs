//! Profiles and UBSan on bare metal, read by LLVM's own tools.

use crate::support::*;

const COVERAGE: &str = "-fprofile-instr-generate -fcoverage-mapping";
const OWN_FIRMWARE: &str = "-nostartfiles -T board.ld reset.c system.c";

/// `main.c` returns what `counted.c` counts. The firmware is a vendor's, for a Cortex-M4.
fn counted() -> Project {
    let project = Project::new();
    let memory = "MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 512K  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 64K }";
    project
        .write("counted.c", include_str!("../../programs/instrumented/counted.c"))
        .write("main.c", "int count(void);\nint main(void) { return count(); }\n")
        .write("buffer.c", include_str!("../../programs/instrumented/buffer.c"))
        .write("undefined.c", include_str!("../../programs/instrumented/undefined.c"))
        .write("board.ld", format!("{memory}\nENTRY(Reset_Handler)\n{}", include_str!("../../programs/gcc/board.ld")))
        .write("reset.c", include_str!("../../programs/gcc/reset.c"))
        .write("system.c", include_str!("../../programs/gcc/system.c"));
    project
}

/// Removes the profile, so that the next check needs a new one.
#[track_caller]
fn assert_counts(project: &Project, profile: &str) -> Outcome {
    project.llvm("llvm-profdata", &format!("merge {profile} -o a.profdata")).ok().stderr("");
    std::fs::remove_file(project.path(profile)).unwrap();
    let shown = project.llvm("llvm-cov", "show a.elf -instr-profile=a.profdata -show-mcdc counted.c").ok();
    shown.stdout(
        "[...] 7|    return first &&[...] 0|    return 0;[...] 7|        sum +=[..]\n[..] 1|    return sum;[...]",
    )
}

#[track_caller]
fn assert_printed_counts(project: &Project, outcome: Outcome) {
    let text = outcome.code(42).stderr("").stdout;
    let byte = |place| u8::from_str_radix(&text[place..place + 2], 16).unwrap();
    project.write("printed.profraw", Vec::from_iter((0..text.len()).step_by(2).map(byte)));
    assert_counts(project, "printed.profraw");
    assert!(!project.path("default.profraw").exists());
}

fn writes_its_profile_at_exit(flags: &str) {
    let project = counted();
    project.kiln(&format!("cc {flags} {COVERAGE} -fcoverage-mcdc -O2 -ffunction-sections -c counted.c")).ok();
    project.llvm("llvm-ar", "rc libcounted.a counted.o").ok();
    // The link has none of the flags.
    project.build_and_run(&format!("cc {flags} main.c libcounted.a -Wl,--gc-sections")).code(42).stderr("");
    assert_counts(&project, "default.profraw").stdout("[...]MC/DC Coverage for Decision: 100.00%[...]");
}

#[test]
fn a_profile_is_written_at_exit_whatever_flags_the_link_has() {
    for flags in [M4F, RV32, MUSL] {
        writes_its_profile_at_exit(flags);
    }
}

#[test]
#[ignore = "slow sweep"]
fn each_core_and_c_library_has_profiles_and_reports() {
    let with = |flags: &str, libc: &str| format!("{flags} --kiln-libc={libc}");
    for flags in [M0.into(), A9.into(), AARCH64.into(), RV64.into(), with(M4F, "newlib"), with(RV32, "newlib-nano")] {
        writes_its_profile_at_exit(&flags);
        profiles_values_and_writes_for_gcov(&flags);
        reports_and_goes_on(&flags);
    }
}

#[test]
#[ignore = "builds runtimes with more clangs"]
fn each_clang_writes_the_format_that_its_own_tools_read() {
    let others = [18, 20, 21].map(|major| installed(&format!("llvm-{major}/bin")).display().to_string());
    for llvm in others.iter().map(String::as_str).chain([LLVM_19]) {
        let project = counted().env("CROSSKILN_LLVM", llvm);
        project.build_and_run(&format!("cc {M4F} {COVERAGE} main.c counted.c")).code(42);
        let shown = project.exec(format!("{llvm}/llvm-profdata"), "show --function=both default.profraw");
        shown.ok().stdout("[...]Function count: 7\n[...]");
    }
}

#[test]
fn the_profile_has_the_name_that_is_asked_for_and_counts_destructors() {
    let project = counted();
    project.write("main.cpp", "extern \"C\" int count();\nstruct Last { ~Last() { count(); } } last;\nint main() {}\n");
    let named = |name: &str| format!("c++ {M4F} -fprofile-instr-generate={name} -fcoverage-mapping");
    project.build_and_run(&format!("{} main.cpp -xc counted.c", named("run-%p.raw"))).ok();
    project.kiln("run a.elf").ok();
    assert_counts(&project, "run-0.raw");
    assert_counts(&project, "run-1.raw");
    project
        .build_and_run(&format!("{} main.cpp -xc counted.c", named("missing/a.raw")))
        .stderr("error: cannot write the profile `missing/a.raw`\n  [..]\n");
    let project = project.env("LLVM_PROFILE_FILE", "new/named.raw");
    project.kiln("run a.elf").ok().stderr("");
    assert_counts(&project, "new/named.raw");
}

#[test]
fn a_profile_that_is_written_twice_counts_nothing_twice() {
    let project = counted();
    let main = "int count(void), __llvm_profile_write_file(void);\nvoid __llvm_profile_reset_counters(void);\n\
        int main(void) { count(); __llvm_profile_write_file(); RESET; return 42; }\n";
    for reset in ["", "__llvm_profile_reset_counters()"] {
        project
            .write("main.c", main)
            .build_and_run(&format!("cc {M4F} {COVERAGE} -DRESET={reset} main.c counted.c"))
            .code(42);
        assert_counts(&project, "default.profraw");
    }
}

fn profiles_values_and_writes_for_gcov(flags: &str) {
    let project = counted();
    project.build_and_run(&format!("cc {flags} -fprofile-generate main.c counted.c")).code(42);
    let show = format!("-c '{LLVM}/llvm-profdata show --all-functions --ic-targets default_*_0.profraw'");
    project.exec("sh", &show).ok().stdout("[...]both, [..] 7 ] (100.00%)[...]");

    let lines = |runs: u32| {
        project.kiln(&format!("cc {flags} --coverage -c counted.c")).ok();
        project.build_and_run(&format!("cc {flags} main.c counted.o")).code(42).stderr("");
        let expected = format!("[...]Runs:{runs}\n[...] {}:[..]return first &&[...]#####:[..]return 0;[...]", 7 * runs);
        project.llvm("llvm-cov", "gcov -t counted.gcda").ok().stdout(&expected);
    };
    lines(1);
    lines(2);
    // The file of another build is replaced.
    project.write("counted.c", project.text("counted.c") + "int more(int a) { return a ? never_called() : 2; }\n");
    lines(1);
}

#[test]
fn values_are_profiled_and_gcovs_files_add_up() {
    profiles_values_and_writes_for_gcov(M4F);
}

#[test]
fn firmware_with_its_own_script_fills_a_buffer_or_is_refused() {
    let project = counted();
    for more in ["", "-Os -flto -Wl,--gc-sections", "-nostdlib -lc -lgcc"] {
        let command = format!("cc {M4F} {COVERAGE} {OWN_FIRMWARE} buffer.c counted.c {more}");
        assert_printed_counts(&project, project.build_and_run(&command));
    }
    // Its reset code ends the program without `exit`.
    let link = |flags: &str| project.kiln(&format!("cc {M4F} {flags} {OWN_FIRMWARE} main.c counted.c -o a.elf"));
    link(COVERAGE).code(1).says("error: `a.elf` never writes its profile\n  [..]\nhint: [..]\n");
    link("--coverage").code(1).says("error: `a.elf` never writes its `.gcda` files\n  [..]\nhint: [..]\n");
    link(&format!("{COVERAGE} -u __llvm_profile_write_file")).ok();
    project.write("reset.c", project.text("reset.c").replace("    __libc_init_array();\n", ""));
    link("--coverage -u __gcov_dump").code(1).says("error: `a.elf` runs no constructors[...]");
}

#[test]
fn a_profile_does_not_come_between_the_variables_and_the_symbol_that_they_are_copied_from() {
    let project = counted();
    let script = include_str!("../../programs/gnu_scripts/copied_from_symbol.ld");
    let check = "int count(void), __llvm_profile_dump(void);\nint check(void) { int sum = count(); return sum + __llvm_profile_dump(); }\n";
    let script = script.replace("%flash%", "0x80000000").replace("%ram%", "0x81000000");
    let in_section = script.replace("} > flash\n  _sidata = ABSOLUTE(.);", "_sidata = .; } > flash");
    let stated = in_section.replace("ALIGN(4) {", "AT(_sidata) {").replace("(.); } > sram AT > flash", "(.); } > sram");
    project.write("firmware.c", include_str!("../../programs/firmware.c")).write("check.c", check);
    for script in [script, in_section, stated] {
        let command = format!("cc {RV32} {COVERAGE} -nostartfiles -T board.ld firmware.c check.c counted.c");
        project.write("board.ld", script).build_and_run(&command).code(42);
        assert_counts(&project, "default.profraw");
    }
}

fn include_in_data(project: &Project) {
    project.write("board.ld", project.text("board.ld").replace("_edata = .;", "INCLUDE profile.ld\n_edata = .;"));
}

#[test]
fn gnu_ld_needs_a_line_in_the_script_and_says_so() {
    let project = counted();
    let command = format!("cc {M4F} {COVERAGE} -fuse-ld=bfd {OWN_FIRMWARE} buffer.c counted.c");
    project.kiln(&command).code(1).says("error: [..]`__llvm_prf_cnts`[...]hint: write `INCLUDE profile.ld` in[..]\n");
    include_in_data(&project);
    assert_printed_counts(&project, project.build_and_run(&command));
}

#[test]
fn stock_clang_gets_both_runtimes_from_a_tree() {
    let (project, config) = (counted(), "build/bin/picolibc.cfg");
    project.write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\n").kiln("build").ok();
    project.run_from_tree(config, "clang", &format!("{M4F} {COVERAGE} main.c counted.c")).code(42);
    assert_counts(&project, "default.profraw");
    project.run_from_tree(config, "clang", &format!("{M4F} -fsanitize=undefined undefined.c")).stderr(REPORTS);

    let own = format!("--config={config} {M4F} {COVERAGE} {OWN_FIRMWARE} buffer.c counted.c -o a.elf");
    project.llvm("clang", &own).code(1).stderr("[...]undefined symbol: __data_section_must_INCLUDE_profile_ld[...]");
    include_in_data(&project);
    project.llvm("clang", &own).ok();
    assert_printed_counts(&project, project.kiln("run a.elf"));
}

#[test]
fn a_runtime_of_the_users_must_read_the_counters() {
    let project = counted();
    let own = format!("cc {M4F} {COVERAGE} --sysroot=. -nostdlib -T board.ld -Wl,-e,count counted.c");
    project
        .kiln(&own)
        .code(1)
        .says("error: `a.out` has the counters of a profile, and no runtime that reads them\n[...]");
}

const REPORTS: &str = "undefined.c:20:21: runtime error: signed integer overflow: 2147483647 + 1 does not fit 'int'
undefined.c:21:[..]: signed integer overflow: -9223372036854775808 - 1 does not fit 'long long'
undefined.c:22:[..]: signed integer overflow: 2147483647 * 40 does not fit 'int'
undefined.c:23:[..]: signed integer overflow: the negation of -2147483648 does not fit 'int'
undefined.c:24:[..]: shift exponent 40 is too large for 'int'
undefined.c:25:[..]: shift exponent -1 is negative
undefined.c:26:[..]: left shift of negative value -1
undefined.c:27:[..]: index 4 out of bounds for type 'int[4]'
undefined.c:28:[..]: conversion of a 'double' that is outside the range of 'int'
undefined.c:29:[..]: load of value 7, which is not a valid 'bool'
undefined.c:30:[..]: passing zero to `__builtin_clz`, [..]
undefined.c:31:[..]: misaligned address 0x[..]; 'char *' was assumed to have an alignment of 8
undefined.c:15:[..]: null pointer returned by [..]
undefined.c:32:[..]: null pointer passed as argument 1, [..]
undefined.c:33:[..]: offset of 40 applied to a null pointer
undefined.c:34:[..]: call of the function at 0x[..] type 'void (*)(char *)'
undefined.c:35:[..]: member access within misaligned address 0x[..]; 'struct pair' needs an alignment of 4
undefined.c:36:[..]: division by zero
";

fn reports_and_goes_on(flags: &str) {
    let project = counted();
    project.kiln(&format!("cc {flags} -fsanitize=undefined -c undefined.c")).ok();
    // picolibc has handlers of its own, which must not take the place of ours.
    project.build_and_run(&format!("cc {flags} undefined.o -lc")).code(42).stderr(REPORTS);
    let stops = format!("cc {flags} -fsanitize=undefined -fno-sanitize-recover=all undefined.c");
    project.build_and_run(&stops).code(1).stderr(REPORTS.split_inclusive('\n').next().unwrap());
}

#[test]
fn ubsan_reports_each_place_once_and_stops_only_if_told_to() {
    reports_and_goes_on(M4F);
    reports_and_goes_on(RV32);
}

#[test]
fn ubsan_knows_an_objects_classes_and_prints_where_the_program_says() {
    let project = Project::new();
    project.write("classes.cpp", include_str!("../../programs/instrumented/classes.cpp"));
    let write = "#include <stdio.h>\nvoid __ubsan_write(const char *text, size_t length) { fwrite(text, 1, length, stdout); }\n";
    project
        .write("write.c", write)
        .build_and_run(&format!("c++ {M4F} -fsanitize=undefined,vptr classes.cpp -xc write.c"))
        .code(42)
        .stdout(
            "classes.cpp:15:[..]: runtime error: downcast of address 0x[..], which holds no object of type 'Other'\n",
        );
}
