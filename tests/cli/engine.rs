//! What is built when, and that the fast path changes no byte.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;

use crate::support::*;

const C_COMPONENTS: [&str; 5] =
    ["builtins", "builtins configuration", "picolibc", "picolibc configuration", "start-up code"];

/// Every file of the two runtimes' `lib` folders must be the same.
#[track_caller]
fn assert_same_libraries(ours: &Project, other: &Project, query: &str) {
    let files = |project: &Project| {
        let library = project.kiln(query).ok().stdout;
        let listing = std::fs::read_dir(std::path::Path::new(library.trim()).parent().unwrap()).unwrap();
        let read = |item: std::fs::DirEntry| (item.file_name(), std::fs::read(item.path()).unwrap());
        listing.flatten().map(read).collect::<std::collections::BTreeMap<_, _>>()
    };
    let (ours, other) = (files(ours), files(other));
    assert!(ours.len() > 10 && ours.keys().eq(other.keys()));
    for (name, bytes) in &ours {
        assert!(*bytes == other[name], "{name:?} differs");
    }
}

#[test]
fn batched_objects_are_the_same_bytes_as_singly_compiled_ones() {
    let single = Project::with_only_sources().env("CROSSKILN_BATCH", "off");
    let batched = Project::new();
    assert_same_libraries(&single, &batched, &format!("c++ {M4F} -print-file-name=libc++.a"));

    let has_batches = |project: &Project, component: &str| {
        let logs = std::fs::read_dir(project.home.join("v1/logs")).unwrap().flatten();
        let mut logs = logs.filter(|log| log.file_name().to_string_lossy().starts_with(component));
        logs.any(|log| {
            std::fs::read_to_string(log.path()).unwrap().lines().any(|l| l.starts_with("$ ") && l.contains(" -cc1 "))
        })
    };
    for component in ["builtins", "picolibc", "libc++"] {
        assert!(has_batches(&batched, component) && !has_batches(&single, component), "{component}");
    }
}

#[test]
fn each_part_is_built_when_first_needed_and_an_interrupted_build_is_not_trusted() {
    let project = Project::with_only_sources();
    project.kiln(&format!("cc {M4F} -c runtime.c")).ok().stderr("crosskiln: configuring picolibc for [..]\n");
    assert_eq!(project.components(), ["picolibc configuration"]);

    let link = format!("cc {M4F} runtime.o -o a.elf");
    let mut doomed = project.command(BINARY, &link).process_group(0).spawn().unwrap();
    let mut progress = BufReader::new(doomed.stderr.take().unwrap()).lines().map_while(Result::ok);
    assert!(progress.any(|line| line.starts_with("crosskiln: compiling picolibc")));
    std::thread::sleep(std::time::Duration::from_secs(1));
    rustix::process::kill_process_group(rustix::process::Pid::from_child(&doomed), rustix::process::Signal::KILL)
        .unwrap();
    doomed.wait().unwrap();
    assert!(!project.components().contains(&"picolibc".to_owned()));

    // As under `make -j`.
    let rivals: Vec<_> = (0..4).map(|n| project.command(BINARY, &format!("{link}{n}")).spawn().unwrap()).collect();
    let said: String =
        rivals.into_iter().map(|rival| Outcome::from(rival.wait_with_output().unwrap()).ok().stderr).collect();
    assert_eq!(said.matches("compiling picolibc").count(), 1, "{said}");
    assert_eq!(project.components(), C_COMPONENTS);
    assert_same_libraries(&project, &Project::new(), &format!("cc {M4F} -print-libgcc-file-name"));

    for level in ["-O0", "-O2", "-g"] {
        project.kiln(&format!("cc {M4F} {level} runtime.c -o a.elf")).ok().stderr("");
        project.kiln("run a.elf").code(42);
    }
    assert_eq!(project.components(), C_COMPONENTS);
    project.kiln("cache info").ok().stdout(
        "[..]: [..] MiB\n[...] components  picolibc [..] arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard\n[...]",
    );
}
