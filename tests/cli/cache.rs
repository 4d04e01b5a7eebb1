//! Damage to the store, `cache verify` and `cache gc`.

use std::process::Stdio;
use std::time::{Duration, SystemTime};

use crate::support::*;

fn link(project: &Project) -> Outcome {
    project.kiln(&format!("cc {M4F} runtime.c -o a.elf")).ok()
}

fn bytes(project: &Project) -> u64 {
    let info: serde_json::Value = serde_json::from_str(&project.kiln("cache info --json").ok().stdout).unwrap();
    info["bytes"].as_u64().unwrap()
}

#[test]
fn a_deleted_file_is_noticed_and_made_again() {
    let project = Project::with_remote();
    link(&project);
    let program = project.read("a.elf");
    for path in ["tree/lib/libc.a", "tree/include/sys/cdefs.h", "entry.json"] {
        for file in [project.stored("components", path), project.stored("sysroots", path)].concat() {
            std::fs::remove_file(file).unwrap();
        }
        link(&project).stderr("[...]crosskiln: replacing the store's damaged picolibc [..] is missing\n[...]");
        assert!(project.read("a.elf") == program);
    }
    link(&project).stderr("");
}

#[test]
fn a_file_that_is_emptied_or_cut_short_is_noticed_and_made_again() {
    let project = Project::with_remote();
    link(&project);
    let program = project.read("a.elf");
    for (path, size) in [("tree/lib/libc.a", 0), ("tree/lib/libc.a", 9000), ("tree/include/stdio.h", 0)] {
        for file in project.stored("sysroots", path) {
            project.exec("sh", &format!("-c 'chmod u+w \"$0\"; truncate -s {size} \"$0\"' '{}'", file.display())).ok();
        }
        link(&project)
            .stderr(&format!("[...]crosskiln: replacing the store's damaged [..]`{path}` has changed\n[...]"));
        assert!(project.read("a.elf") == program);
    }
    link(&project).stderr("");
}

#[test]
fn an_emptied_object_of_the_users_program_is_compiled_again() {
    let project = Project::with_empty_store();
    project.write("crosskiln.toml", "[[program]]\nname = 'p'\nsources = ['a.c']\n").write("a.c", RETURNS_42);
    project.kiln("build --native").ok();
    project
        .exec("sh", "-c 'find \"$CROSSKILN_HOME\" -name a.c.o -o -name p -type f | xargs -d\"\n\" truncate -s 0'")
        .ok();
    project.kiln("build --native --out again").ok();
    project.exec("sh", "-c 'exec $(find again -type f -name p)'").code(42);
}

#[test]
fn a_copy_that_has_lost_its_times_is_still_used() {
    let mut project = Project::with_remote();
    link(&project);
    project.exec("sh", "-c 'cp -r \"$CROSSKILN_HOME\" copy; rm -r remote'").ok();
    project.home = project.path("copy");
    link(&project).stderr("");
}

#[test]
fn verify_drops_what_has_changed_and_all_that_share_it() {
    let project = Project::with_remote();
    link(&project);
    project.kiln("cache verify").ok().stdout("[..] sound, 0 damaged\n");
    let library = &project.stored("components", "tree/lib/libc.a")[0];
    // A flipped bit changes neither the size nor the time.
    let flip = "touch -r \"$0\" time; chmod u+w \"$0\"; printf X | dd of=\"$0\" conv=notrunc; touch -r time \"$0\"";
    project.exec("sh", &format!("-c '{flip}' '{}'", library.display())).ok();
    // This sysroot is made after the damage.
    std::fs::remove_dir_all(project.home.join("v1/sysroots")).unwrap();
    project.kiln(&format!("cc {M4F} -print-libgcc-file-name")).ok();
    project.kiln("cache verify").code(1).stdout(
        "dropped picolibc for [..]: `tree/lib/libc.a` has changed\ndropped sysroot for [..]\n[..] sound, 2 damaged\n",
    );
    project.kiln("cache verify").ok();
    link(&project);
    project.kiln("run a.elf").code(42);
}

#[test]
fn gc_removes_by_age_and_by_size_the_longest_unused_first() {
    let project = Project::with_remote();
    link(&project);
    let (all, components) = (bytes(&project), project.components());
    project.kiln("cache gc").ok().stdout("freed 0 B, leaving [..]\n");
    project.kiln("cache gc --max-size 0 --dry-run").ok().stdout("[...]would remove picolibc [...]leaving 0 B\n");
    assert_eq!(bytes(&project), all);

    let age_all = || {
        for record in [project.stored("components", "entry.json"), project.stored("sysroots", "entry.json")].concat() {
            let long_ago = SystemTime::now() - Duration::from_secs(40 * 24 * 3600);
            std::fs::File::open(record).unwrap().set_modified(long_ago).unwrap();
        }
    };
    age_all();
    link(&project).stderr("");
    project.kiln("cache gc --max-age 30D").ok();
    assert_eq!(project.components(), components);

    age_all();
    project.kiln(&format!("cc {M4F} -c runtime.c")).ok();
    project.kiln(&format!("cache gc --max-size {}", all - 100_000)).ok();
    assert!(bytes(&project) <= all - 100_000);
    assert!(project.components().contains(&"picolibc configuration".to_owned()));
    project.kiln("cache gc").ok();
    assert_eq!(project.components(), ["picolibc configuration"]);

    project.kiln("cache gc --max-size 0").ok();
    assert_eq!(bytes(&project), 0);
    for bad in ["--max-size lots", "--max-age 30"] {
        project.kiln(&format!("cache gc {bad}")).code(2).stderr("error: [..]expected [..]such as[...]");
    }
}

#[test]
fn gc_keeps_what_a_running_clang_reads() {
    let project = Project::with_remote();
    // Clang waits for its input. Where no second run can follow crosskiln has become clang, and else clang is its child.
    for (args, our_field) in [("-o a.elf", 3), ("-c -o a.o", 3), ("-E -o a.i", 0)] {
        project.kiln(&format!("cc {M4F} runtime.c {args}")).ok();
        let mut command = project.command(BINARY, &format!("cc {M4F} -xc - {args}"));
        let mut waiting = command.stdin(Stdio::piped()).spawn().unwrap();
        // A process's status is its id, its name in brackets, its state, and then its parent's id.
        let is_clang = |status: String| {
            let fields: Vec<&str> = status.split(' ').collect();
            fields[1].starts_with("(clang") && fields[our_field] == waiting.id().to_string()
        };
        let statuses = || {
            std::fs::read_dir("/proc")
                .unwrap()
                .flatten()
                .flat_map(|item| std::fs::read_to_string(item.path().join("stat")))
        };
        wait_until(|| statuses().any(is_clang));
        project.kiln("cache gc --max-size 0").ok().stderr("note: kept 1 that running builds use\n");
        std::io::Write::write_all(&mut waiting.stdin.take().unwrap(), &project.read("runtime.c")).unwrap();
        Outcome::from(waiting.wait_with_output().unwrap()).ok();
    }
    project.kiln("run a.elf").code(42);
}

#[test]
fn a_build_succeeds_while_gc_runs_again_and_again() {
    let project = Project::with_empty_store();
    let mut build = project.command(BINARY, &format!("cc {M4F} -c runtime.c")).spawn().unwrap();
    while build.try_wait().unwrap().is_none() {
        project.kiln("cache gc --max-age 0").ok();
        std::thread::sleep(Duration::from_millis(50));
    }
    Outcome::from(build.wait_with_output().unwrap()).ok();
}
