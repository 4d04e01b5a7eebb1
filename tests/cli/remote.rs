//! The shared store, and shards.

mod own_objects;
mod s3;
mod trouble;

use std::path::Path;
use std::time::Duration;

use crate::support::*;

const SECRET: &str = "sesame-street";

fn c_only(name: &str, flags: &str) -> String {
    variant(name, flags) + "cxx = false\n"
}

/// Makes an entry's list of files true again, so that it passes for one that an earlier release wrote.
pub fn relist(entry: &Path) {
    let _ = std::fs::remove_file(entry.join("stamps.json"));
    let describe = |item: walkdir::DirEntry| {
        let name = item.path().strip_prefix(entry).unwrap().to_str().unwrap().to_owned();
        let description = match std::fs::read_link(item.path()) {
            Ok(target) => serde_json::json!({"link": target}),
            Err(_) if item.path().is_dir() => "folder".into(),
            Err(_) => {
                let mode = std::os::unix::fs::MetadataExt::mode(&item.path().metadata().unwrap());
                let digest = blake3::hash(&std::fs::read(item.path()).unwrap()).to_hex();
                serde_json::json!({(if mode & 0o100 == 0 { "file" } else { "program" }): digest[..32]})
            }
        };
        (name, description)
    };
    let items = walkdir::WalkDir::new(entry).min_depth(1).into_iter().map(|item| describe(item.unwrap()));
    let items = items.filter(|(name, _)| !["entry.json", "contents.json", "folders.json"].contains(&name.as_str()));
    std::fs::write(entry.join("contents.json"), serde_json::Value::from_iter(items).to_string()).unwrap();
}

/// Any attempt to fetch a source fails, so nothing can be compiled.
fn bare_machine() -> Project {
    Project::with_empty_store().env("CROSSKILN_ORIGINS", &format!("http://127.0.0.1:{}", free_port()))
}

fn assert_round_trip(settings: &[(&str, &str)]) {
    let (pusher, puller) = (Project::new().envs(settings), bare_machine().envs(settings));
    for project in [&pusher, &puller] {
        project.write("crosskiln.toml", c_only("m4f", M4F));
    }
    assert!(!pusher.kiln("build").ok().says("").stderr.contains("pushed"));
    puller.kiln("plan").ok().stdout("fetch [...]\n4 to build, 0 up to date\n");
    let pushed = pusher.kiln("build --push").ok().says("").stderr("[...]crosskiln: pushed picolibc for [...]");
    assert!(!pusher.kiln("build --push").ok().stderr.contains("pushed"));
    puller.kiln("plan").ok().stdout("pull  [..] in the shared store\n[...]\n0 to build, 4 to pull, 0 up to date\n");
    assert!(puller.components().is_empty());
    let pulled = puller.kiln("build").ok().says("").stderr("[...]crosskiln: pulled picolibc for [...]");
    puller.exec("diff", &format!("-r build/lib {}/lib", pusher.path("build").display())).ok();
    puller.kiln("cache verify").ok();
    assert!(!(pushed.stderr + &pulled.stderr).contains(SECRET));
    puller.exec("grep", &format!("-rl {SECRET} .")).code(1);
}

#[test]
fn entries_go_through_plain_http() {
    let files = Project::new();
    let server = Server::of_folder(files.path("served"));
    assert_round_trip(&[(
        "CROSSKILN_REMOTE",
        &format!("{}/team/", server.url.replace("//", &format!("//ci:{SECRET}@"))),
    )]);
    assert_eq!(std::fs::read_dir(files.path("served/team/v1")).unwrap().count(), 6);
}

#[test]
fn a_remote_that_is_down_or_slow_costs_one_warning_and_a_local_build() {
    let slow = Server::new(|_| Answer::Pause(1, Duration::from_secs(60), Answer::Body(vec![0; 9]).into()));
    for (host, cause) in [(format!("127.0.0.1:{}", free_port()), "unreachable"), (slow.host, "too slow")] {
        let remote = format!("http://ci:{SECRET}@{host}/kiln?token={SECRET}");
        let project = Project::with_empty_store().env("CROSSKILN_REMOTE", &remote);
        project
            .kiln(&format!("cc {M4F} -c runtime.c"))
            .ok()
            .says(&format!("warning: cannot read the shared store `http://{host}/kiln`\n  {cause} [..]\nhint: [..]\n"));
    }
}

#[test]
fn a_damaged_entry_is_built_again_and_a_push_mends_it() {
    let project = Project::with_remote().env("CROSSKILN_PUSH", "on");
    let compile = format!("cc {M4F} -c runtime.c");
    project.kiln(&compile).ok();
    let entry = &project.stored("components", "tree/include/stdio.h")[0];
    let key = entry.ancestors().nth(3).unwrap().file_name().unwrap().display();
    let parcel = format!("remote/v1/{key}.tar.zst");
    let without_sources = bare_machine().env("CROSSKILN_REMOTE", &project.path("remote").display().to_string());
    for (spoil, cause) in [
        (format!("truncate -s 2000 {parcel}"), "[..]"),
        (format!("cp $(ls remote/v1/* | grep -v {key} | head -1) {parcel}"), "it is not the entry that was asked for"),
        (
            format!("tar xf good; chmod -R u+w entry; echo >>entry/tree/include/stdio.h; tar cf {parcel} entry"),
            "`tree/include/stdio.h` has changed",
        ),
    ] {
        project.exec("sh", &format!("-ec 'test -e good || cp {parcel} good; {spoil}'")).ok();
        let warning = format!("warning: the shared store's picolibc configuration [..] is damaged\n  {cause}\n[...]");
        without_sources.kiln(&compile).code(1).says(&warning);
    }
    project.kiln("cache gc --max-size 0").ok();
    project.kiln(&compile).ok().stderr("warning: [...]configuring picolibc[...]pushed picolibc[...]");
    without_sources.kiln(&compile).ok().says("");
}

#[test]
fn a_bad_remote_is_refused_without_being_repeated() {
    for remote in
        ["ftp://ci:SECRET@127.0.0.1/", "http://ci:x/SECRET@127.0.0.1/", "http://127.0.0.1:1/SECRET@127.0.0.1/"]
    {
        let outcome = Project::new().env("CROSSKILN_REMOTE", remote).kiln("plan --preset starter").code(2);
        assert!(!outcome.stderr("error: `CROSSKILN_REMOTE` [..]\nhint: name a folder[..]\n").stderr.contains("SECRET"));
    }
    Project::new().kiln("build --preset starter --push").code(2).stderr("error: there is no shared store [...]");
}

#[test]
fn shards_have_no_component_in_common_and_a_last_build_compiles_nothing() {
    let last = bare_machine();
    let manifest = c_only("m4f", M4F) + "libc = ['picolibc', 'newlib']\n" + &c_only("m0", M0) + &c_only("rv32", RV32);
    let mut pushed = Vec::new();
    for shard in 1..=4 {
        // Each pushes to a folder of its own, which then shows all that it needed.
        let machine = Project::new().env("CROSSKILN_REMOTE", "remote");
        machine.write("crosskiln.toml", &manifest).kiln(&format!("build --shard {shard}/4 --push")).ok().says("");
        let parcels = Vec::from_iter(std::fs::read_dir(machine.path("remote/v1")).into_iter().flatten().flatten());
        assert_eq!(parcels.is_empty(), shard == 4);
        for parcel in parcels {
            assert!(!pushed.contains(&parcel.file_name()));
            pushed.push(parcel.file_name());
            last.write(&format!("remote/v1/{}", parcel.file_name().display()), std::fs::read(parcel.path()).unwrap());
        }
    }
    let last = last.env("CROSSKILN_REMOTE", "remote");
    last.write("crosskiln.toml", &manifest).kiln("build --offline").ok().stderr("[...]4 variants of [..]\n");
    last.run_from_tree("build/bin/picolibc.cfg", "clang", &format!("{RV32} runtime.c")).code(42).stdout(C_OUTPUT);
}

#[test]
fn a_push_that_stored_nothing_fails() {
    let project = Project::new();
    project.write("crosskiln.toml", c_only("m4f", M4F)).write("a file", "");
    let on_put = |put: fn() -> Answer, get: fn() -> Answer| {
        format!("http://{}", Server::new(move |asked| if asked.method == "PUT" { put() } else { get() }).host)
    };
    let (login_page, nothing) = (|| Answer::Body(b"<html>Log in</html>".into()), || Answer::Status(404));
    let push = |remote: &str, args: &str| {
        let mut command = project.command(BINARY, args);
        Outcome::from(command.env("CROSSKILN_REMOTE", remote).env("CROSSKILN_PUSH", "on").output().unwrap())
    };
    for (remote, cause) in [
        (on_put(|| Answer::Status(403), nothing), "the server answered 403"),
        (on_put(|| Answer::Redirect("/login".into()), nothing), "the server redirected the upload (302)"),
        (on_put(login_page, login_page), "it accepted [..], but does not give it back"),
        (on_put(|| Answer::Status(201), nothing), "it accepted [..], but does not give it back"),
        (format!("http://127.0.0.1:{}", free_port()), "unreachable [..]"),
        ("a file/below".into(), "[..]Not a directory[..]"),
    ] {
        let outcome = push(&remote, "build").code(1);
        let outcome = outcome.says(&format!("error: cannot push to the shared store [..]\n  {cause}\nhint: [..]\n"));
        assert!(!outcome.stderr.contains("pushed"));
    }
    assert!(project.path("build/bin/picolibc.cfg").exists());
    push(&format!("http://127.0.0.1:{}", free_port()), "build --shard 2/2").code(1).says("error: cannot push [...]");
    push(&on_put(nothing, nothing), "build --offline").code(1).says("error: [..]the network is off\nhint: [..]\n");
    push("", "build").code(2).says("error: there is no shared store to push to\nhint: [..]\n");
}

/// A machine with the sources, and with the components of `M4F` from a shared store that lacks the compiled builtins.
fn lacking_builtins() -> Project {
    let first = Project::with_remote();
    first.write("crosskiln.toml", c_only("m4f", M4F)).kiln("build").ok();
    let project = Project::with_only_sources().env("CROSSKILN_REMOTE", "remote");
    project.write("crosskiln.toml", c_only("m4f", M4F));
    project.exec("cp", &format!("-r {} .", first.path("remote").display())).ok();
    // The instrumentation has a copy of them.
    let mut all = first.stored("components", "tree/lib/libclang_rt.builtins.a").into_iter();
    let builtins = all.find(|library| !library.with_file_name("libclang_rt.profile.a").exists()).unwrap();
    let key = builtins.ancestors().nth(3).unwrap().file_name().unwrap().display();
    std::fs::remove_file(project.path(&format!("remote/v1/{key}.tar.zst"))).unwrap();
    project
}

#[test]
fn commands_are_not_shared_so_a_pulled_configuration_runs_again_for_them() {
    let project = lacking_builtins();
    let names = project.exec("sh", "-c 'for parcel in remote/v1/*; do tar tf $parcel; done'").ok().stdout;
    assert!(names.contains("entry/tree/include/stdio.h") && !names.contains("plan.json") && !names.contains("/build/"));

    // The launcher ends the test at the first compile.
    let project = project.env("CROSSKILN_LAUNCHER", "false");
    project
        .kiln("build")
        .code(1)
        .stderr("[...]crosskiln: configuring builtins[...]error: cannot build builtins for [...]");
}

#[test]
fn a_parcel_of_an_earlier_release_gives_its_headers_and_not_its_commands() {
    let (project, own) = (Project::with_remote().env("CROSSKILN_ORIGINS", "file:///nowhere"), Project::new());
    let script = "for parcel in remote/v1/*; do key=$(basename $parcel .tar.zst); \
                  tar cf $parcel -C \"$0\" --transform s/^$key/entry/ $key; done; cat remote/v1/* | tar ti";
    let components = own.home.join("v1/components");
    project.exec("sh", &format!("-ec '{script}' {}", components.display())).ok().stdout("[...]entry/plan.json\n[...]");
    project.write("crosskiln.toml", c_only("m4f", M4F)).kiln("build").ok().says("");
    assert!(project.stored("components", "plan.json").is_empty() && project.stored("components", "build").is_empty());
}

#[test]
#[ignore = "slow sweep"]
fn a_component_is_compiled_here_after_its_headers_were_pulled() {
    let project = lacking_builtins();
    project.kiln("build").ok().stderr("[...]configuring builtins[...]compiling builtins[...]");
    assert_same_libraries(&project, &Project::new(), &format!("cc {M4F} -print-libgcc-file-name"));
}
