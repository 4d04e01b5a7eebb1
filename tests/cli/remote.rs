//! The shared store, and shards.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use crate::support::*;

const SECRET: &str = "sesame-street";

fn c_only(name: &str, flags: &str) -> String {
    variant(name, flags) + "cxx = false\n"
}

/// Any attempt to fetch a source fails, so nothing can be compiled.
fn bare_machine() -> Project {
    Project::with_empty_store().env("CROSSKILN_ORIGINS", &format!("http://127.0.0.1:{}", free_port()))
}

fn assert_round_trip(settings: &[(&str, &str)]) {
    let set_up = |project: Project| settings.iter().fold(project, |project, (name, value)| project.env(name, value));
    let (pusher, puller) = (set_up(Project::new()), set_up(bare_machine()));
    for project in [&pusher, &puller] {
        project.write("crosskiln.toml", c_only("m4f", M4F));
    }
    assert!(!pusher.kiln("build").ok().says("").stderr.contains("pushed"));
    let pushed = pusher.kiln("build --push").ok().says("").stderr("[...]crosskiln: pushed picolibc for [...]");
    assert!(!pusher.kiln("build --push").ok().stderr.contains("pushed"));
    let pulled = puller.kiln("build").ok().says("").stderr("[...]crosskiln: pulled picolibc for [...]");
    puller.exec("diff", &format!("-r build/lib {}/lib", pusher.path("build").display())).ok();
    puller.kiln("cache verify").ok();
    assert!(!(pushed.stderr + &pulled.stderr).contains(SECRET));
    puller.exec("grep", &format!("-rl {SECRET} .")).code(1);
}

#[test]
fn entries_go_through_plain_http() {
    let files = Project::new();
    let server = Server::new(files.path("served"));
    assert_round_trip(&[(
        "CROSSKILN_REMOTE",
        &format!("{}/team/", server.url.replace("//", &format!("//ci:{SECRET}@"))),
    )]);
    assert_eq!(std::fs::read_dir(files.path("served/team/v1")).unwrap().count(), 5);
}

#[test]
fn entries_go_through_minio_and_a_wrong_key_costs_a_warning() {
    let (host, address) = (Project::new(), format!("127.0.0.1:{}", free_port()));
    std::fs::create_dir_all(host.path("data/kiln")).unwrap();
    let mut command = host.command(installed("minio/bin/minio"), &format!("server --quiet --address {address} data"));
    command.envs([("MINIO_ROOT_USER", "tester"), ("MINIO_ROOT_PASSWORD", SECRET)]).env("HOME", host.path(""));
    command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off"), ("MINIO_CI_CD", "on")]);
    let _minio = Running::start(command.stdout(Stdio::null()).stderr(Stdio::null()));
    let endpoint = format!("http://{address}");
    wait_until(|| ureq::get(format!("{endpoint}/minio/health/cluster")).call().is_ok());
    let settings = |secret| {
        [
            ("CROSSKILN_REMOTE", "s3://kiln/a team"),
            ("AWS_ENDPOINT_URL", &*endpoint),
            ("AWS_ACCESS_KEY_ID", "tester"),
            ("AWS_SECRET_ACCESS_KEY", secret),
        ]
    };
    assert_round_trip(&settings(SECRET));

    let stranger = settings("wrong").iter().fold(Project::new(), |project, (name, value)| project.env(name, value));
    stranger
        .write("crosskiln.toml", c_only("m4f", M4F))
        .kiln("build --push")
        .ok()
        .says("warning: cannot push to the shared store `s3://kiln/a team/`\n  the server answered 403\nhint: [..]\n");
}

#[test]
fn a_remote_that_is_down_or_slow_costs_one_warning_and_a_local_build() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let slow = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let stall = |mut stream: TcpStream| {
            std::io::BufRead::read_line(&mut std::io::BufReader::new(&stream), &mut String::new()).unwrap();
            stream.write_all(b"HTTP/1.1 200 X\r\nContent-Length: 9\r\n\r\nx").map(|()| stream)
        };
        Vec::from_iter(listener.incoming().flatten().map(stall))
    });
    for (port, cause) in [(free_port(), "unreachable"), (slow, "too slow")] {
        let remote = format!("http://ci:{SECRET}@127.0.0.1:{port}/kiln?token={SECRET}");
        let project = Project::with_empty_store().env("CROSSKILN_REMOTE", &remote).env("CROSSKILN_PUSH", "on");
        project.kiln(&format!("cc {M4F} -c runtime.c")).ok().says(&format!(
            "warning: cannot read the shared store `http://127.0.0.1:{port}/kiln`\n  {cause} [..]\nhint: [..]\n"
        ));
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
