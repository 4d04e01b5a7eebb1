//! What is built when, and that the fast path changes no byte.

use crate::support::*;

#[rustfmt::skip]
const OF_A_C_LINK: [&str; 5] =
    ["builtins configuration", "outline of builtins", "outline of picolibc", "picolibc configuration", "start-up code"];

#[test]
fn batched_objects_are_the_same_bytes_as_singly_compiled_ones() {
    let single = Project::with_only_sources().env("CROSSKILN_BATCH", "off");
    let batched = Project::new();
    assert_same_libraries(&single, &batched, &format!("c++ {M4F} -print-file-name=libc++.a"));

    let ran = |project: &Project, component: &str, word: &str| {
        let logs = std::fs::read_dir(project.home.join("v1/logs")).unwrap().flatten();
        let mut logs = logs.filter(|log| log.file_name().to_string_lossy().starts_with(component));
        logs.any(|log| {
            std::fs::read_to_string(log.path()).unwrap().lines().any(|l| l.starts_with("$ ") && l.contains(word))
        })
    };
    for (component, word) in [("builtins", " -cc1 "), ("picolibc", " -cc1 "), ("libc++", " -include-pch ")] {
        assert!(ran(&batched, component, word) && !ran(&single, component, word), "{component}");
    }
}

#[test]
#[ignore = "slow sweep"]
fn the_joint_probe_of_flags_gives_the_commands_that_upstreams_own_probes_give() {
    let project = Project::with_only_sources();
    for (name, options) in [("joint", ""), ("upstream", "'-UCMAKE_PROJECT_INCLUDE'")] {
        let manifest = format!("[[variant]]\nname = 'v'\nflags = '{M4F}'\noptions.cxx = [{options}]\n");
        project.write(&format!("{name}.toml"), &manifest);
        project.kiln(&format!("c++ --kiln-manifest={name}.toml --kiln-variant=v -c runtime.cpp")).ok();
    }
    let read = |folder: &str, file: &str| -> Vec<String> {
        let entries = std::fs::read_dir(project.home.join(folder)).unwrap().flatten();
        let texts = entries.filter_map(|entry| {
            std::fs::read_to_string(if file.is_empty() { entry.path() } else { entry.path().join(file) }).ok()
        });
        texts.filter(|text| text.contains("libcxxabi")).collect()
    };
    let plans = read("v1/components", "plan.json");
    assert!(plans.len() == 2 && plans[0] == plans[1]);
    let mut probes: Vec<usize> =
        read("v1/logs", "").iter().map(|log| log.matches("-- Performing Test").count()).collect();
    probes.sort();
    assert!(probes[0] * 2 < probes[1], "{probes:?}");
}

#[test]
#[ignore = "builds five C++ runtimes file by file"]
fn precompiled_headers_change_no_byte_with_any_c_library_or_pinned_clang() {
    for (llvm, flags) in [
        (LLVM, MUSL.to_owned()),
        (LLVM, format!("{RV32} --kiln-libc=newlib -fno-exceptions -fno-rtti")),
        (LLVM, format!("{AARCH64} --kiln-opt=speed -mbranch-protection=standard")),
        (LLVM_19, M4F.to_owned()),
        (LLVM_19, MUSL.to_owned()),
    ] {
        let batched = Project::new().env("CROSSKILN_LLVM", llvm);
        let query = format!("c++ {flags} -print-file-name=libc++.a");
        batched.kiln(&query).ok();
        let single = Project::with_only_sources().env("CROSSKILN_LLVM", llvm).env("CROSSKILN_BATCH", "off");
        assert_same_libraries(&single, &batched, &query);
    }
}

#[test]
fn each_part_is_built_when_first_needed_and_an_interrupted_build_is_not_trusted() {
    let project = Project::with_only_sources();
    project.kiln(&format!("cc {M4F} -c runtime.c")).ok().stderr("crosskiln: configuring picolibc for [..]\n");
    assert_eq!(project.components(), ["picolibc configuration"]);

    let link = format!("cc {M4F} runtime.o -o a.elf");
    let mut doomed = Running::start(&mut project.command(BINARY, &link));
    doomed.wait_for("crosskiln: compiling what the link needs of picolibc");
    std::thread::sleep(std::time::Duration::from_millis(500));
    drop(doomed);

    // As under `make -j`, with programs that need some of the same members.
    let functions = ["atan", "qsort", "strftime", "__muldc3", "sscanf"];
    let command = |n: usize| format!("{link}{n} -u {}", functions[n % functions.len()]);
    let rivals: Vec<_> = (0..100).map(|n| project.command(BINARY, &command(n)).spawn().unwrap()).collect();
    let said: String =
        rivals.into_iter().map(|rival| Outcome::from(rival.wait_with_output().unwrap()).ok().stderr).collect();
    assert!(!said.contains("configuring"), "{said}");
    assert_eq!(project.components(), OF_A_C_LINK);
    let whole = Project::new().env("CROSSKILN_LAZY", "off");
    whole.write("runtime.o", project.read("runtime.o"));
    for n in 0..100 {
        (n < functions.len()).then(|| whole.kiln(&command(n)).ok());
        assert!(project.read(&format!("a.elf{n}")) == whole.read(&format!("a.elf{}", n % functions.len())), "{n}");
    }

    // The whole libraries start from the links' objects, and are built once.
    let query = format!("cc {M4F} -print-libgcc-file-name");
    let rivals: Vec<_> = (0..10).map(|_| project.command(BINARY, &query).spawn().unwrap()).collect();
    let said: String =
        rivals.into_iter().map(|rival| Outcome::from(rival.wait_with_output().unwrap()).ok().stderr).collect();
    let steps = Vec::from_iter(said.lines().filter(|line| line.contains("compiling picolibc")));
    assert_matches(&steps.join("\n"), "crosskiln: compiling picolibc for [..] ([..] of [..] steps)");
    assert_same_libraries(&project, &whole, &query);
    let components = project.components();

    for level in ["-O0", "-O2", "-g"] {
        project.kiln(&format!("cc {M4F} {level} runtime.c -o a.elf")).ok().stderr("");
        project.kiln("run a.elf").code(42);
    }
    assert_eq!(project.components(), components);
    project
        .kiln("cache info")
        .ok()
        .stdout("[..]: [..]iB\n[...] components  picolibc [..] arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard\n[...]");
}

#[test]
#[ignore = "builds two C++ runtimes"]
fn variants_compile_once_what_they_compile_alike() {
    let project = Project::with_only_sources();
    let query = |flags: &str| format!("c++ {M4F} {flags} -print-file-name=libc++.a");
    project.kiln(&query("")).ok();
    let fewer = "[...]crosskiln: compiling libc++ for [..] ([..] of [..] steps)\n";
    project.kiln(&query("-fno-exceptions")).ok().stderr(fewer);
    assert_same_libraries(&project, &Project::with_only_sources(), &query("-fno-exceptions"));
}
