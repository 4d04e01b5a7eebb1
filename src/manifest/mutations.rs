//! No damage to a manifest, an expression or a vendor's list may cause a panic.

use super::*;
use crate::base::{mutations, tree};

const RUNTIMES: &str = r#"format = 1
toolchain = { name = "acme", libc = ["picolibc", "newlib"] }
defaults = { optimize = "speed", cflags.libc = "-DA='b c'" }
llvm = { from_source = true, targets = ["ARM"], link_memory = "4G", cmake = { A = [ "b" ] } }
multilib_flag = [{ name = "threading", values = ["threads", "no-threads"], default = "threads" }]
error = [{ flags = "-march=armvX+mve", message = "no MVE", after = "m4f" }]
expect = [{ flags = "--target=arm-none-eabi", variant = "m4f" }]
expected_failure = [{ test = "a/{b,c}*", variant = "m[0-9]*", features = ["!fp64"], reason = "r" }]
[[variant]]
name = "m4f"
flags = "--target=arm-none-eabi -mcpu=cortex-m4"
exceptions = [true, false]
memory = { ram = { start = 0x20000000, size = "512K" }, stack = "0x800" }
board.runner = "./run {program}"
"#;

const OPTIONS: &str = r#"
option.taps = { type = "enum", values = ["16", "64"] }
option.parts = { type = "list", values = ["a", "b"], default = "all" }
option.debug = { type = "bool" }
"#;

const RULES: &str = r#"
variables.wide = "taps == '64' and not debug"
force = [{ when = "not debug", set = { taps = "64" } }]
constraint = [{ when = "wide and 'c' in parts", error = "no" }]
rule = [{ target = "--target=arm-none-eabi -DT={{ taps }}" }]
library = [{ name = "dsp", sources = ["{{ parts }}/*.c"], embed = [{ text = "{{ taps }}", name = "t" }] }]
"#;

/// Also works out every condition and text that needs no target.
fn read_and_evaluate(text: &str) -> Result<()> {
    let rules = Manifest::from_text(text)?.rules;
    let scope = rules.scope(&rules.chosen)?;
    scope.broken(false)?;
    rules.products.iter().try_for_each(|product| scope.settings(rules.of(product), |_| true).map(drop))
}

fn with_flags(flags: &str) -> String {
    format!("{OPTIONS}[[program]]\nname = 'p'\nflags = {}\n", toml::Value::from(flags))
}

#[track_caller]
fn assert_read_or_refused<T>(outcome: Result<T>) {
    if let Err(error) = outcome {
        assert_eq!(error.exit_code(), 2, "{error}");
    }
}

#[test]
fn a_damaged_manifest_is_read_or_refused() {
    let originals = [RUNTIMES.to_owned(), format!("{OPTIONS}{RULES}")];
    originals.iter().for_each(|text| read_and_evaluate(text).unwrap());
    on_a_stack_like_mains(move || {
        mutations::of_text(&originals, 1500, |text| assert_read_or_refused(read_and_evaluate(text)));
    });
}

#[test]
fn a_damaged_expression_is_worked_out_or_refused() {
    let originals = [
        "-DA={{ (taps | int * 2 + 1) // 3 if not debug else parts[0][1:] }} '-I{{ parts }} x'",
        "{{ closure({'a': {'k': ['b']}, 'b': {} }, parts, 'k') + pick({'a': ['x']}, parts) }}",
        "{{ version('1.20.3') < version(taps) or parts | join('-' * 2) | upper ~ [1, 2] * 2 }}",
    ];
    originals.iter().for_each(|flags| read_and_evaluate(&with_flags(flags)).unwrap());
    on_a_stack_like_mains(move || {
        mutations::of_text(&originals, 1500, |flags| assert_read_or_refused(read_and_evaluate(&with_flags(flags))));
    });
}

#[test]
fn endless_values_and_nesting_are_refused() {
    on_a_stack_like_mains(refuse_endless_values);
}

/// Unoptimised, MiniJinja's parser needs more than a test's thread has to reach its own limit.
fn on_a_stack_like_mains(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(8 << 20).spawn(test).unwrap().join().unwrap();
}

fn refuse_endless_values() {
    let chain = |count: usize, step: &str| {
        let variable = |number: usize| format!("v{} = \"{}\"\n", number + 1, step.replace('v', &format!("v{number}")));
        let variables: String = (0..count).map(variable).collect();
        format!("[variables]\nv0 = \"'a'\"\n{variables}[[constraint]]\nwhen = 'v{count}'\nerror = 'no'\n")
    };
    read_and_evaluate(&chain(990, "v")).unwrap();
    for text in [
        chain(20_000, "v"),
        chain(100, "v ~ v"),
        chain(900, "[v]"),
        with_flags(&format!("{{{{ {}1{} }}}}", "(".repeat(900), ")".repeat(900))),
        with_flags("{{ 'a' * 2 ** 62 }}"),
        with_flags("{{ pick([['a'] * 999999] * 99999, []) }}"),
        format!("a = {}{}", "[".repeat(100_000), "]".repeat(100_000)),
        format!("{} = 1", "a.".repeat(100_000) + "a"),
    ] {
        assert_eq!(read_and_evaluate(&text).unwrap_err().exit_code(), 2);
    }
}

#[test]
fn a_damaged_vendor_list_is_imported_or_refused() {
    let list = r#"{"libs": [
        {"variant": "m4", "json": "m4.json", "flags": "-mfpu=none -fmultilib-flag=no-threads", "libraries_supported": "picolibc"},
        {"flags": "-march=armvX+mve", "error": "no \"MVE\"\n"}]}"#;
    let variant = r#"{"args": {"common": {"TARGET_ARCH": "armv7m", "COMPILE_FLAGS": "-mcpu=cortex-m4", "ENABLE_RTTI": "OFF",
        "RAM_ADDRESS": "0x20000000", "RAM_SIZE": "4M", "EXTRA_MUSL-EMBEDDED_CONFIG_FLAGS": "--a;--b"}}}"#;
    let folder = tempfile::tempdir().unwrap();
    let import = |list: &[u8], variant: &[u8]| {
        tree::write(&folder.path().join("multilib.json"), list).unwrap();
        tree::write(&folder.path().join("variants/m4.json"), variant).unwrap();
        let printed = vendor::import(&folder.path().join("multilib.json"), &[])?.text();
        Manifest::from_text(&printed).unwrap_or_else(|error| panic!("{error}"));
        Ok(())
    };
    import(list.as_bytes(), variant.as_bytes()).unwrap();
    mutations::of_text_files(&[list], 500, |list| assert_read_or_refused(import(list, variant.as_bytes())));
    mutations::of_text_files(&[variant], 500, |variant| assert_read_or_refused(import(list.as_bytes(), variant)));
}

#[test]
fn a_damaged_checkout_is_imported_or_refused() {
    let files = [
        ("versions.json", r#"{"repos": {"eld": {"url": "file:///eld", "tagType": "branch", "tag": "main"}}}"#),
        (
            "CMakeLists.txt",
            "set(LLVM_TARGETS_TO_BUILD ARM\n RISCV CACHE STRING \"\")\nset(CLANG_VENDOR \"A b\" CACHE STRING \"\")",
        ),
        (
            "scripts/build_linux_runtimes.sh",
            "VARIANTS=(\n \"a53\" # one\n)\nVARIANT_BUILD_FLAGS[\"a53\"]=\"--target=aarch64-linux-gnu \\\n -mcpu=cortex-a53\"\n\
             ARCH_MUSL_CFLAGS[\"aarch64\"]=\"-O2\"\nSAN_TO_BUILD=\"asan;msan\"\n",
        ),
        (
            "embedded-runtimes/test-support/xfails.py",
            r#"x = [XFail(name="a", testnames=['b.test'], result=NewResult.XFAILED, project="picolibc", variants=["m4"],
                description=("c (d), " "e"))]"#,
        ),
    ];
    let folder = tempfile::tempdir().unwrap();
    let write = |file: &str, text: &[u8]| tree::write(&folder.path().join(file), text).unwrap();
    write(
        "embedded-multilib/json/multilib.json",
        br#"{"libs": [{"variant": "m4", "json": "m4.json", "flags": "-mfpu=none"}]}"#,
    );
    write(
        "embedded-multilib/json/variants/m4.json",
        br#"{"args": {"common": {"TARGET_ARCH": "armv7m", "COMPILE_FLAGS": "-mcpu=cortex-m4"}}}"#,
    );
    files.iter().for_each(|(file, text)| write(file, text.as_bytes()));
    assert!(vendor::import(folder.path(), &[]).unwrap().flaw.is_none());
    for (file, text) in files {
        mutations::of_text_files(&[text], 200, |damaged| {
            write(file, damaged);
            assert_read_or_refused(vendor::import(folder.path(), &[]));
        });
        write(file, text.as_bytes());
    }
}
