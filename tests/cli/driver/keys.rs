//! `--kiln-KEY=VALUE`.

use crate::support::*;

const PRINTS_FLOAT: &str = "#include <stdio.h>\nint main(void) { printf(\"%d %.1f\\n\", 7, 0.5); return 42; }\n";

#[test]
fn a_key_chooses_the_runtime_and_an_exports_copy_serves_only_its_own_values() {
    let project = Project::new();
    project.write("a.c", PRINTS_FLOAT).kiln(&format!("export env --out tools -- {M4F} --kiln-cxx=false")).ok();
    let prints = |flags: &str, expected: &str, is_from_copy: bool| {
        project.exec(project.path("tools/bin/arm-none-eabi-cc"), &format!("{flags} a.c -Wl,-Map=a.map -o a.elf")).ok();
        project.kiln("run --timeout 60 a.elf").code(42).stdout(expected);
        assert_eq!(project.text("a.map").contains("tools/sysroot"), is_from_copy, "{flags}");
    };
    prints("--kiln-printf=double --kiln-debug=false --kiln-threads=true --kiln-tls_model=local-exec", "7 0.5\n", true);
    prints("--kiln-printf=integer", "7 *float*\n", false);

    // An older release wrote no keys.
    let mut description: serde_json::Value = serde_json::from_slice(&project.read("tools/runtime.json")).unwrap();
    for field in ["keys", "tls_model"] {
        description.as_object_mut().unwrap().remove(field).unwrap();
    }
    project.write("tools/runtime.json", description.to_string());
    prints("", "7 0.5\n", true);
    prints("--kiln-printf=integer", "7 *float*\n", false);
}

#[test]
fn each_key_reaches_the_runtime_or_the_command() {
    let project = Project::new();
    project.write("empty.c", "");
    // A compile names its runtime by its key, and builds nothing while it reads no header.
    let sysroot = |flags: &str| {
        project.kiln(&format!("cc {M4F} {flags} -MJ command.json -c empty.c")).ok();
        let said = project.text("command.json");
        regex::Regex::new(r"sysroots/\w+").unwrap().find(&said).unwrap().as_str().to_owned()
    };
    let keys = [
        "libc=picolibc",
        "debug=true",
        "threads=false",
        "locks=false",
        "printf=float",
        "optimize=speed",
        "tls-model=initial-exec",
    ];
    let all = std::collections::BTreeSet::from(keys.map(|key| sysroot(&format!("--kiln-{key}"))));
    assert_eq!(all.len(), keys.len());

    project.write("a.cpp", "#ifdef __cpp_exceptions\nexceptions\n#endif\n#ifdef __cpp_rtti\nrtti\n#endif\n");
    for (flags, expected) in [
        ("--kiln-exceptions=false", "rtti\n"),
        ("-fno-exceptions --kiln-exceptions=true --kiln-rtti=false", "exceptions\n"),
        ("--kiln-rtti=false -frtti", "exceptions\nrtti\n"),
    ] {
        let printed = project.kiln(&format!("c++ {M4F} {flags} -nostdinc -E -P a.cpp")).ok().stderr("").stdout;
        assert_eq!(printed.split_whitespace().collect::<Vec<_>>(), Vec::from_iter(expected.lines()), "{flags}");
    }
    project.kiln(&format!("cc {M4F} --kiln-linker=bfd -print-prog-name=ld")).ok().stdout("[..]arm-none-eabi-ld.bfd\n");
}

#[test]
fn a_bad_key_or_value_names_the_good_ones() {
    let project = Project::with_empty_store();
    for (option, message) in [
        (
            "--kiln-debug=yes",
            "error: `--kiln-debug=yes` has an unknown value\nhint: the values are `true` and `false`\n",
        ),
        ("--kiln-tls-model=static", "error: [..]\nhint: the values are `local-exec`, [..]\n"),
        (
            "--kiln-priority=1",
            "error: unknown option `--kiln-priority=1`\nhint: [..]the keys are `libc`, [..]`linker`\n",
        ),
        ("--kiln-threads=false --kiln-locks=true", "error: `--kiln-locks=true` needs threads[..]\nhint: [..]\n"),
        ("--kiln-cxx=false", "error: the command needs the C++ library[..]\nhint: [..]\n"),
    ] {
        project.kiln(&format!("c++ {M4F} {option} runtime.cpp")).code(2).stderr(message);
    }
}
