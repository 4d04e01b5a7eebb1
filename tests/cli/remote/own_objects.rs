//! The objects of the user's own libraries go through the shared store too.

use super::*;

/// Another machine, with its own checkout and store. Its launcher lists what is compiled there.
fn machine(remote: &Project, flags: &str) -> Project {
    let project = bare_machine().env("CROSSKILN_REMOTE", &remote.path("remote").display().to_string());
    let library =
        format!("[[library]]\nname = 'l'\nsources = ['src/*.c']\ninclude = ['first', 'second']\nflags = '{flags}'\n");
    project.write("crosskiln.toml", c_only("m4f", M4F) + "debug = false\n" + &library);
    project.write("second/b.h", "#define B 1\n").write("first/empty.h", "");
    project.write("src/a.c", "#include <stdio.h>\nconst char *a = __FILE__;\n");
    project
        .write("src/b.c", "#include <b.h>\nint b = B;\n")
        .write("src/c.c", "#ifdef AT\nconst char at[] = AT;\n#endif\n");
    let log = project.path("compiled");
    project.write(
        "launcher",
        format!("#!/bin/sh\nfor last; do :; done\necho \"$last\" >>'{}'\nexec \"$@\"\n", log.display()),
    );
    project.exec("chmod", "+x launcher").ok();
    project
}

/// The sources that a build compiles. Its library must be that of a build without the shared store.
fn compiled(project: &Project, options: &str) -> String {
    project.write("compiled", "").kiln(&format!("build --launcher ./launcher {options}")).ok().says("");
    let mut names =
        Vec::from_iter(project.text("compiled").lines().filter_map(|line| Some(line.split_once("src/")?.1.to_owned())));
    std::fs::remove_dir_all(project.home.join("v1/work")).unwrap();
    project.exec("env", &format!("CROSSKILN_REMOTE= {BINARY} build --out alone")).ok();
    project.exec("diff", "-r build/lib alone/lib").ok();
    std::fs::remove_dir_all(project.home.join("v1/work")).unwrap();
    names.sort();
    names.join(" ")
}

#[test]
fn another_checkout_compiles_only_what_differs_there() {
    let remote = Project::with_remote();
    assert_eq!(compiled(&machine(&remote, "-g"), "--push"), "a.c b.c c.c");
    let other = machine(&remote, "-g");
    other.kiln("plan").ok().stdout("[...]\npull  toolchain for m4f [...]");
    assert_eq!(compiled(&other, ""), "");
    assert!(!other.kiln("build --push").ok().stderr.contains("pushed"));
    assert_eq!(compiled(machine(&remote, "-g").write("second/b.h", "#define B 2\n"), ""), "b.c");
    assert_eq!(compiled(machine(&remote, "-g").write("first/b.h", "#define B 3\n"), ""), "b.c");
    assert_eq!(compiled(machine(&remote, "-g").write("src/c.c", "int c;").write("src/d.c", "int d;"), ""), "c.c d.c");
    assert_eq!(compiled(&machine(&remote, "-g -O1"), ""), "a.c b.c c.c");
}

#[test]
fn an_object_that_holds_a_path_serves_only_that_path() {
    let remote = Project::with_remote();
    for flags in ["-flto", "-g -frecord-command-line"] {
        compiled(&machine(&remote, flags), "--push");
        assert_eq!(compiled(&machine(&remote, flags), ""), "a.c b.c c.c", "{flags}");
    }
    let first = machine(&remote, "-flto=thin");
    compiled(&first, "--push");
    assert_eq!(compiled(&first, ""), "");
}

#[test]
fn damaged_objects_are_compiled_here_and_a_push_mends_them() {
    let remote = Project::with_remote();
    compiled(&machine(&remote, "-g"), "--push");
    let spoil =
        "for parcel in remote/v1/*.zst; do if tar tf $parcel | grep -q traces; then truncate -s 99 $parcel; fi; done";
    remote.exec("sh", &format!("-ec '{spoil}'")).ok();
    machine(&remote, "-g")
        .kiln("build --push")
        .ok()
        .says("warning: the shared store's objects for [..] is damaged\n[...]");
    assert_eq!(compiled(&machine(&remote, "-g"), ""), "");
}
