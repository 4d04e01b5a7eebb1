//! `test` runs upstream's suites against the shipped libraries.

use crate::support::*;

/// The memory map makes its results its own, though its libraries are those of other tests.
fn fresh_m4f(extra: &str) -> Project {
    let project = Project::new();
    let unique =
        project.path("").to_string_lossy().bytes().fold(0_u64, |sum, byte| (sum * 31 + u64::from(byte)) % 8192);
    project.write("crosskiln.toml", format!("{}memory.stack = {}\n{extra}", variant("m4f", M4F), 0x80000 + 8 * unique));
    project
}

#[test]
fn a_slice_of_each_suite_passes_and_is_remembered() {
    let project = fresh_m4f("");
    let tests = "--test 'udiv*' --test divtf3_test.c --test test/abort --test 'libc-testsuite/*name' --test test/tls \
        --test semihost/semihost-get-cmdline --test forceunwind.pass.cpp --test catch_class_01.pass.cpp --test c --test c++";
    let command = format!("test --suite smoke,builtins,libc,unwind,cxxabi {tests}");
    let table = "variant  smoke     builtins             libc               unwind    cxxabi\n\
        m4f      2 passed  6 passed, 1 skipped  4 passed, 1 xfail  1 passed  1 passed\n14 passed, 1 xfail, 1 skipped";
    project.kiln(&format!("{command} --rerun")).ok().stdout(&format!("{table}\n"));
    project.kiln(&command).ok().stdout(&format!("{table}; 16 remembered from earlier runs\n")).stderr("");
    project
        .kiln("test --suite libc --test strtod")
        .code(2)
        .stderr("error: no test matches `strtod`\nhint: did you mean `libc-testsuite/strtod`?\n");
}

#[test]
fn libcxx_tests_run_through_lit() {
    let plain = "std/containers/sequences/vector/vector.capacity/reserve.pass.cpp";
    let with_a_thread = "std/thread/thread.threads/thread.thread.class/thread.thread.member/join.pass.cpp";
    let with_a_locale = "std/localization/locales/locale/locale.cons/copy.pass.cpp";
    let tests = format!("--test {plain} --test {with_a_thread} --test {with_a_locale}");
    let outcome = fresh_m4f("").kiln(&format!("test --suite cxx --rerun {tests}"));
    outcome.ok().stdout("variant  cxx\nm4f      2 passed, 1 skipped\n2 passed, 1 skipped\n");
}

#[test]
fn a_wrong_result_in_libc_fails_and_the_test_is_named() {
    let project = Project::new();
    let file = "newlib/libc/string/strspn.c";
    project.write(
        "bug.patch",
        format!("--- a/{file}\n+++ b/{file}\n@@ -68 +68 @@\n-  return s1 - s;\n+  return s1 - s + 1;\n"),
    );
    project.write("crosskiln.toml", variant("m4f", M4F) + "[sources.picolibc]\npatches = ['bug.patch']\n");
    let again = "crosskiln test --variant=m4f --suite=libc --test=libc-testsuite/string --rerun";
    project.kiln("test --suite libc --test 'libc-testsuite/{string,qsort}'").code(1).stdout(&format!(
        "FAIL: `libc-testsuite/string` of libc for m4f failed\n[...]strspn[...]to reproduce: {again}\n\n\
         variant  libc\nm4f      1 FAILED, 1 passed\n[...]"
    ));
}

#[test]
fn a_stray_instruction_in_arm_assembly_fails_the_build() {
    let project = Project::new();
    let file = "compiler-rt/lib/builtins/arm/bswapsi2.S";
    let change = "-    rev r0, r0\n+    .cpu cortex-m33; .eabi_attribute 6, 17; lda r0, [r0]\n";
    project.write("stray.patch", format!("--- a/{file}\n+++ b/{file}\n@@ -29 +29 @@\n{change}"));
    project.write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\n[sources.llvm]\npatches = ['stray.patch']\n");
    project.kiln("build").code(1).says("error: the libraries do not fit [...]bswapsi2[...]`lda r0, [r0]`[...]");
}

#[test]
fn a_library_with_instructions_that_its_variant_lacks_fails_build_verify_and_test() {
    let project = Project::new();
    let flags = "--target=riscv32-unknown-elf -march=rv32i_zicsr -mabi=ilp32";
    project.write("crosskiln.toml", variant("rv32i", flags) + "cxx = false\ncflags.libc = '-march=rv32im_zicsr'\n");
    let cause = "it uses `m` and `zmmul`, which the target lacks";
    project
        .kiln("build")
        .code(1)
        .says(&format!("error: the libraries do not fit [...]{cause}\n[...]  in the variant `rv32i`\nhint: [..]\n"));
    assert!(!project.path("build/lib").exists());
    project.kiln("build --no-verify").ok();
    let library = "build/lib/clang-runtimes/riscv32-unknown-elf/rv32i/lib/libc.a";
    project.kiln(&format!("verify {library} -- {flags}")).code(1).says(&format!("[...]{cause}\n[...]"));
    project.kiln("test --suite smoke").code(1).stdout(
        "FAIL: `c` of smoke [...]CPU fault in `[..]`: illegal instruction\n[...]FAIL: `fit` of smoke [...]rv32i    2 FAILED\n[...]",
    );
}

#[test]
fn expected_failures_go_by_variant_and_feature_and_an_unexpected_pass_fails() {
    let entry =
        |conditions: &str| format!("[[expected_failure]]\ntest = 'c*'\nreason = 'a known fault'\n{conditions}\n");
    let run = |extra: String| fresh_m4f(&format!("cxx = false\n{extra}")).kiln("test --suite smoke --test c");
    let failing = "board.runner = 'false'\n";
    run(format!("{failing}{}", entry("variant = 'm*'\nfeatures = ['vfp4', '!fp64']")))
        .ok()
        .stdout("[...]m4f      1 xfail\n[...]");
    for other in ["variant = 'rv*'", "features = ['fp64']", "suite = 'libc'"] {
        run(format!("{failing}{}", entry(other))).code(1).stdout("[...]m4f      1 FAILED\n[...]");
    }
    run(entry("")).code(1).stdout("FAIL: `c` of smoke for m4f passed, and was expected to fail: a known fault\n[...]");
    // Exit code 0 alone is no pass.
    run("board.runner = 'true'\n".into()).code(1).stdout("[...]without the program's last line\n[...]");
}

#[test]
fn a_variant_that_qemu_cannot_run_is_never_passed() {
    let project = Project::new();
    project.write("crosskiln.toml", variant("big", &format!("{M4F} -mbig-endian")));
    let expected = "big: not run: QEMU has no board that runs big-endian bare-metal programs\n\
        variant  smoke    libc\nbig      not run  not run\nno tests ran\n";
    project.kiln("test --suite smoke,libc").code(1).stdout(expected).says("error: no test ran, [...]");
    project.kiln("test --suite smoke,libc --strict --junit a.xml").code(1).stdout(expected);
    assert_matches(&project.text("a.xml"), "[...]<failure message=\"not run: QEMU has no board[...]");
}

#[test]
fn a_hung_test_is_killed_with_its_emulator() {
    // `-S` keeps the CPU from starting, and the name finds the process.
    let project = Project::new();
    let name = project.path("").file_name().unwrap().to_string_lossy().replace('.', "hung");
    project.write("crosskiln.toml", variant("m4f", M4F) + &format!("board.args = '-S -name {name}'\n"));
    let outcome = project.kiln("test --suite smoke,builtins --test c --test udivsi3_test.c --timeout 8").code(1);
    assert_eq!(outcome.stdout.matches("timed out after 8 s").count(), 2, "{}", outcome.stdout);
    let command_lines =
        std::fs::read_dir("/proc").unwrap().flatten().map(|item| std::fs::read(item.path().join("cmdline")));
    assert!(!command_lines.flatten().any(|line| String::from_utf8_lossy(&line).contains(&name)));
}

#[test]
fn reports_keep_a_tests_output_as_text() {
    let project = fresh_m4f("cxx = false\nboard.runner = './my\\ runner --image={program}'\n");
    project.write("my runner", "#!/bin/sh\nprintf '<script>]]>&\\033[31m\\377 %s\\n' \"$1\"\nexit 3\n");
    project.exec("chmod", "+x 'my runner'").ok();
    project.kiln("test --suite smoke --junit out/a.xml --html out/a.html --keep kept").code(1);
    let text = "&lt;script&gt;]]&gt;&amp;\u{fffd}[31m\u{fffd} --image=./smoke\nexit code 3";
    assert_matches(
        &project.text("out/a.xml"),
        &format!("[...]tests=\"2\"[..]failures=\"1\"[...]{text}\nto reproduce: [...]"),
    );
    assert_matches(
        &project.text("out/a.html"),
        &format!("[...]1 FAILED, 1 passed[...]{text}</pre>[...]<th>libc.a</th>[...]"),
    );
    project.kiln("run kept/m4f/smoke/c/smoke").ok().stdout("smoke: all is well\n");
}

#[test]
fn shards_share_out_each_test_once() {
    let project = fresh_m4f("");
    let names = |shard: &str| {
        project.kiln(&format!("test --suite builtins --sample 7 --seed 3 --shard {shard} --junit a.xml")).ok();
        let xml = project.text("a.xml");
        xml.split("<testcase name=\"")
            .skip(1)
            .map(|case| case.split('"').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let (all, mut parts) = (names("1/1"), [names("1/3"), names("2/3"), names("3/3")].concat());
    parts.sort();
    assert_eq!((all.len(), parts), (7, all));
    project.kiln("test --shard 4/3").code(2).stderr("[..]expected K/N, with K from 1 to N\n[...]");
}

#[test]
fn the_multilib_suite_names_the_variant_that_no_flags_select() {
    let project = Project::new();
    let misspelt = variant("typo", RV64) + "select = '--target=riscv64-unknown-unknown-elf -mabi=lp64x'\n";
    project.write("crosskiln.toml", variant("rv", RV32) + &misspelt);
    project
        .kiln("test --suite multilib")
        .code(1)
        .stdout("[...]`typo` is unreachable[...]rv       1 passed\ntypo     1 FAILED\n[...]");
}

#[test]
#[ignore = "slow sweep"]
fn whole_suites_pass_on_the_starter_preset() {
    Project::new().kiln("test --preset starter --strict --suite smoke,multilib,builtins,libc,unwind,cxxabi").ok();
}

#[test]
#[ignore = "slow sweep"]
fn those_of_exceptions_pass_with_the_other_c_libraries() {
    let project = Project::new();
    let variants = [(M4F, "newlib"), (RV32, "newlib-nano"), (MUSL, "musl"), ("--target=x86_64-linux-musl", "musl")];
    let table =
        |(number, (flags, libc))| format!("[[variant]]\nname = 'v{number}'\nflags = '{flags}'\nlibc = '{libc}'\n");
    project.write("crosskiln.toml", variants.into_iter().enumerate().map(table).collect::<String>());
    project.kiln("test --strict --suite unwind,cxxabi").ok();
}

#[test]
#[ignore = "slow sweep"]
fn libcxxs_tests_of_permissions_modules_and_racing_threads_pass_on_linux() {
    let project = Project::new();
    project.write("crosskiln.toml", format!("[[variant]]\nname = 'linux-arm'\nflags = '{MUSL}'\n"));
    let tests =
        "--test */fs.op.remove/remove.pass.cpp --test std/modules/std.pass.cpp --test */several_threads.pass.cpp";
    project.kiln(&format!("test --suite cxx {tests}")).ok().stdout("[...]\n3 passed[...]");
}

/// compiler-rt finds the hard float ABI by itself only from Armv7 on.
#[test]
#[ignore = "slow sweep"]
fn helpers_take_floats_in_the_right_registers_on_old_cores() {
    let project = Project::new();
    project.write(
        "crosskiln.toml",
        variant("v6", "--target=arm-none-eabi -mcpu=arm1176jzf-s -mfloat-abi=hard") + "cxx = false\n",
    );
    project.kiln("test --suite smoke --strict").ok();
}

#[test]
fn a_run_in_which_no_test_ran_fails() {
    let project = fresh_m4f("cxx = false\n");
    for (args, cause) in [
        ("--suite cxx", "these variants have none of these suites"),
        ("--suite builtins --test divtf3_test.c", "each of these tests says that it does not apply"),
    ] {
        project.kiln(&format!("test {args}")).code(1).says(&format!("error: no test ran, [..]\n  {cause}\n[...]"));
    }
    let share = |number: u32| project.kiln(&format!("test --suite smoke --test c --shard {number}/2")).code;
    assert_eq!(share(1) + share(2), 1);

    let project = fresh_m4f("cxx = false\nboard.runner = 'no-such-runner'\n");
    project
        .kiln("test --suite multilib,smoke")
        .code(1)
        .stdout("m4f: error: the runner [..]\n[...]BROKEN  1 passed\n[..]\n");
}

#[test]
fn a_runner_that_was_killed_or_could_not_start_is_no_expected_failure() {
    let expected = "[[expected_failure]]\ntest = '*'\nreason = 'a known fault'\n";
    for script in ["#!/bin/sh\nkill -KILL $$\n", "#!/no/such/shell\n", "#!/bin/sh\nno-such-emulator\n"] {
        let project = fresh_m4f(&format!("cxx = false\nboard.runner = './runner'\n{expected}"));
        project.write("runner", script).exec("chmod", "+x runner").ok();
        let outcome = project.kiln("test --suite smoke,builtins --test c --test udivsi3_test.c");
        outcome.code(1).stdout("[...]m4f      1 FAILED  1 FAILED\n2 FAILED\n");
    }
}

#[test]
fn a_runner_under_lit_gets_the_environment_which_reaches_no_file_and_no_command_line() {
    let project = fresh_m4f("cxx = false\nboard.runner = './runner'\n").env("LICENCE", "it's a\nsecret-of-ours");
    let runner = "#!/bin/sh\nprintf %s \"$LICENCE\" >\"$SEEN\"\n\
        grep -ls 'secret-of-[o]urs' /proc/*/cmdline \"$CROSSKILN_HOME\"/v1/tmp/*/run >>\"$SEEN\"\nexit 0\n";
    project.write("runner", runner).exec("chmod", "+x runner").ok();
    let seen = project.path("seen").display().to_string();
    let project = project.env("SEEN", &seen);
    project.kiln("test --suite builtins --test udivsi3_test.c --rerun").ok();
    assert_eq!(project.text("seen"), "it's a\nsecret-of-ours");
}

#[test]
fn junit_xml_is_well_formed_whatever_text_went_in() {
    let project = fresh_m4f("cxx = false\nboard.runner = './runner'\n[toolchain]\nname = \"a\\u0001\\uffff<\"\n");
    project.write("runner", "#!/bin/sh\nprintf '\\0\\357\\277\\276\\355\\240\\200'\nexit 3\n");
    project.exec("chmod", "+x runner").ok();
    project.kiln("test --suite smoke --test c --junit a.xml").code(1);
    project.exec("python3", "-c 'import xml.dom.minidom as x; x.parse(\"a.xml\")'").ok();
}
