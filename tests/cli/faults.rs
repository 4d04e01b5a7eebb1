//! Signals, a full disk, input past the limits, and a user who is not root.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;

use std::time::Duration;

use rustix::process::{Pid, Signal};

use crate::support::*;

/// Kills the command soon after each of these lines, at moments from a fixed seed.
fn kill_after_each(project: &Project, args: &str, lines: &[(&str, u64)]) {
    let mut seed = 1u64;
    for (line, most_milliseconds) in lines {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let mut doomed = Running::start(&mut project.command(BINARY, args));
        // An earlier run may have got past that line.
        let said = std::io::BufRead::lines(std::io::BufReader::new(doomed.0.stderr.as_mut().unwrap()));
        if said.map_while(Result::ok).any(|said| said.contains(line)) {
            std::thread::sleep(Duration::from_micros((seed >> 33) % (most_milliseconds * 1000)));
        }
        drop(doomed);
        project.kiln("cache verify").ok();
    }
}

#[test]
fn kills_while_fetching_unpacking_configuring_and_publishing_leave_a_sound_store() {
    let project = Project::with_empty_store();
    let lines = [("fetching", 300), ("unpacking", 50), ("unpacking", 500), ("configuring", 200), ("configuring", 2000)];
    kill_after_each(&project, &format!("cc {M4F} -c runtime.c"), &lines);
    project.kiln(&format!("cc {M4F} -c runtime.c")).ok();
    let shared = Project::new();
    shared.kiln(&format!("cc {M4F} -c runtime.c")).ok();
    assert!(project.read("runtime.o") == shared.read("runtime.o"));

    // An entry is published just after this line.
    let project = Project::with_remote();
    kill_after_each(
        &project,
        &format!("cc {M4F} runtime.c"),
        &[("pulled", 2), ("pulled", 10), ("pulled", 10), ("pulled", 40)],
    );
    assert_same_libraries(&project, &shared, &format!("cc {M4F} -print-libgcc-file-name"));
}

#[test]
#[ignore = "starts a cold C++ build a dozen times"]
fn a_cold_build_that_is_killed_again_and_again_gives_the_same_bytes() {
    let (project, query) = (Project::with_empty_store(), format!("c++ {M4F} -print-file-name=libc++.a"));
    let lines = [("fetching llvm", 2000), ("unpacking llvm", 9000), ("configuring", 5000), ("compiling", 9000)];
    kill_after_each(&project, &query, &lines.repeat(3));
    assert_same_libraries(&project, &Project::new(), &query);
}

#[test]
fn an_interrupt_ends_every_child_even_if_only_crosskiln_gets_it() {
    for signal in [Signal::INT, Signal::TERM] {
        let project = Project::with_empty_store();
        project.write("bin/meson", "#!/bin/sh\ntrap '' INT TERM\nsleep 1000 & touch \"$0.started\"; wait\n");
        project.exec("chmod", "+x bin/meson").ok();
        // A shell that starts the tests in the background has them ignore the interrupt.
        let mut command = project.command("env", &format!("--default-signal=INT {BINARY} cc {M4F} -c runtime.c"));
        command.env("PATH", format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap()));
        let mut build = Running::start(&mut command);
        wait_until(|| project.path("bin/meson.started").exists());
        rustix::process::kill_process(Pid::from_child(&build.0), signal).unwrap();
        assert_eq!(build.0.wait().unwrap().signal(), Some(signal.as_raw()));
        wait_until(|| live_members(build.0.id()) == 0);
        assert!(!std::io::read_to_string(build.0.stderr.take().unwrap()).unwrap().contains("error"));
    }
}

#[test]
fn a_full_disk_gives_a_clear_error_and_a_sound_store() {
    let project = Project::new();
    // Mounting takes a namespace's root, whom APT would try to exchange for a user that the namespace lacks.
    let script = format!(
        "kiln() {{ unshare --map-user=1 --map-group=1 {BINARY} \"$@\"; }}
         resize() {{ mount --options-mode ignore -o remount,size=$1m disk; }}
         mkdir disk; mount -t tmpfs -o size=1m none disk; export CROSSKILN_HOME=$PWD/disk
         for size in 1 12; do
             resize $size; ! kiln cc {M4F} -c runtime.c || exit 9; kiln cache verify
         done
         resize 300; kiln cc {M4F} -c runtime.c; rm -r disk/v1/components disk/v1/sysroots
         cat /dev/zero >disk/filler 2>/dev/null || truncate -s -1M disk/filler
         ! kiln cc {M4F} -c runtime.c || exit 9; kiln cache verify
         kiln cache gc --max-size 0; rm disk/filler; kiln cc {M4F} -c runtime.c"
    );
    let outcome = project.write("full.sh", script).exec("unshare", "--map-root-user --mount sh -e full.sh").ok();
    outcome.says(&"error: [...]hint: free some space[..]\n".repeat(3));
}

fn with_source(project: &Project, archive: &[u8], more: &str) {
    project.write("source.tar.zst", archive);
    let sum = project.exec("sha256sum", "source.tar.zst").ok().stdout;
    let source = format!("[sources.picolibc]\nurl = 'source.tar.zst'\nsha256 = '{}'\n{more}", &sum[..64]);
    project.write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\n" + &source);
}

fn header(kind: tar::EntryType, path: &str, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_path(path).unwrap();
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    header
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let project = Project::with_empty_store();
    let capped = |args: &str| project.exec("sh", &format!("-c 'ulimit -d 400000; {BINARY} {args}'"));
    std::fs::File::create(project.path("crosskiln.toml")).unwrap().set_len(20 << 30).unwrap();
    capped("variants").code(2).stderr("error: [..]8 MiB[...]");
    let axes = "cxx = [true, false]\nexceptions = [true, false]\nrtti = [true, false]\ndebug = [true, false]\n";
    project.write("crosskiln.toml", String::from_iter((0..9000).map(|n| variant(&format!("v{n}"), M0) + axes)));
    capped("variants").code(2).stderr("error: [..]10[..]000[...]");

    for (kind, size, message) in [
        (tar::EntryType::Regular, 9 << 30, "the archive holds more than 8 GiB"),
        (tar::EntryType::GNULongName, 1 << 30, "a header of more than 1 MiB"),
    ] {
        let mut archive = zstd::Encoder::new(Vec::new(), 1).unwrap();
        archive.write_all(header(kind, "top/file", size).as_bytes()).unwrap();
        (0..1024).for_each(|_| archive.write_all(&[b'a'; 1 << 20]).unwrap());
        with_source(&project, &archive.finish().unwrap(), "");
        let refused = capped("cc --kiln-variant=m4f -c runtime.c").says(&format!("error: [..]{message}[...]"));
        assert_ne!(refused.code, 0);
    }
}

#[test]
fn a_patch_cannot_reach_outside_through_a_link_of_the_source() {
    let project = Project::with_empty_store();
    let mut archive = tar::Builder::new(Vec::new());
    project.write("outside/file", "old\n");
    archive.append_link(&mut header(tar::EntryType::Symlink, "x", 0), "top/door", project.path("outside")).unwrap();
    with_source(&project, &archive.into_inner().unwrap(), "patches = ['a.patch']");
    project.write("a.patch", "--- a/door/file\n+++ b/door/file\n@@ -1 +1 @@\n-old\n+new\n");
    project
        .kiln("cc --kiln-variant=m4f -c runtime.c")
        .code(2)
        .says("warning: leaving out `door`\n[...]error: the patch [..] does not apply\n[...]");
    assert_eq!(project.text("outside/file"), "old\n");
}

#[test]
fn a_user_who_is_not_root_works_in_paths_with_spaces_and_other_letters() {
    let project = Project::with_remote();
    let open = tempfile::tempdir().unwrap();
    let folder = open.path().join("mein größtes Projekt");
    std::fs::create_dir(&folder).unwrap();
    project.write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\n");
    project.exec("cp", &format!("-r {BINARY} remote runtime.c crosskiln.toml '{}'", folder.display())).ok();
    project.exec("chmod", &format!("-R a+rwX {}", open.path().display())).ok();
    let as_nobody =
        if rustix::process::geteuid().is_root() { "setpriv --reuid=65534 --regid=65534 --clear-groups" } else { "" };
    let kiln = |remote: &str, args: &str| {
        let mut command = project.command("env", &format!("{as_nobody} ./crosskiln {args}"));
        command.current_dir(&folder).env("CROSSKILN_REMOTE", remote).env("HOME", &folder);
        Outcome::from(command.env("CROSSKILN_HOME", folder.join("倉 庫")).output().unwrap())
    };
    kiln("", &format!("cc {M4F} -c runtime.c")).ok().stderr("[...]fetching picolibc[...]configuring picolibc[...]");
    kiln("remote", "build --out 'der Baum ü'").ok().says("");
    kiln("", &format!("cc {M4F} runtime.o -o ä.elf")).ok();
    kiln("", "run ä.elf").code(42).stdout(C_OUTPUT);
    kiln("", "cache verify").ok();
    kiln("", "cache gc --max-size 0").ok().stdout("[...]leaving 0 B\n");
    assert!(folder.join("der Baum ü/bin/picolibc.cfg").exists());
}
