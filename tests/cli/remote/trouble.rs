//! A shared store that is busy, hangs or is full.

use super::*;

const COMPILE: &str = "cc --target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard -c runtime.c";

#[test]
fn pushes_and_pulls_outlast_a_server_that_fails_every_other_request() {
    let (files, mut count) = (Project::new(), 0);
    let folder = files.path("served");
    let server = Server::new(move |asked| {
        count += 1;
        match count % 4 {
            1 => Answer::Status(503),
            3 if asked.method == "GET" => Answer::Cut(2, Answer::of_folder(&folder, asked).into()),
            _ => Answer::of_folder(&folder, asked),
        }
    });
    assert_round_trip(&[("CROSSKILN_REMOTE", &server.url)]);
}

#[test]
fn commands_side_by_side_wait_once_for_a_store_that_hangs_and_a_later_one_asks_again() {
    let mut is_first = true;
    let server = Server::new(move |_| if std::mem::take(&mut is_first) { Answer::Hang } else { Answer::Status(404) });
    let project = Project::with_empty_store().env("CROSSKILN_ORIGINS", "file:///nowhere");
    let project = project.env("CROSSKILN_REMOTE", &server.url);
    let first = project.command(BINARY, COMPILE).spawn().unwrap();
    wait_until(|| !server.asked().is_empty());
    let others = [(); 5].map(|()| project.command(BINARY, COMPILE).spawn().unwrap());
    for command in others.into_iter().chain([first]) {
        let said = "warning: cannot read the shared store [..]\n  unreachable (timeout[..]\nhint: [..]network[...]";
        Outcome::from(command.wait_with_output().unwrap()).says(said);
    }
    assert_eq!(server.asked().len(), 1);
    project.kiln(COMPILE).code(1).says("error: cannot fetch [...]");
    assert!(server.asked().len() > 1);
}

#[test]
fn a_full_disk_is_blamed_on_the_machine_that_has_it() {
    let project = Project::with_remote().env("CROSSKILN_ORIGINS", "file:///nowhere");
    // The parcel fits, and what is in it does not.
    let limited = project.exec("sh", &format!("-c 'trap \"\" XFSZ; ulimit -f 64; exec {BINARY} {COMPILE}'")).code(1);
    limited.says("warning: this machine cannot keep [..]\n  [..]File too large[..]\nhint: [..]check the disk[...]");

    let pusher = Project::new().env("CROSSKILN_REMOTE", "disk");
    pusher.write("crosskiln.toml", c_only("m4f", M4F)).kiln("build").ok();
    let script = format!("mkdir disk; mount -t tmpfs -o size=16k none disk; {BINARY} build --push");
    let pushed = pusher.exec("unshare", &format!("--map-root-user --mount sh -ec '{script}'")).code(1);
    pushed.says("error: cannot push to the shared store [..]\n  its disk is full\nhint: free some space there[..]\n");
}

#[test]
fn a_push_from_a_machine_that_has_the_entries_mends_each_damaged_one() {
    let project = Project::new().env("CROSSKILN_REMOTE", "remote");
    project.write("crosskiln.toml", c_only("m4f", M4F)).kiln("build --push").ok();
    project.exec("sh", "-ec 'cp -r remote sound; truncate -s 100 remote/v1/*'").ok();
    project.kiln("build --push").ok();
    project.exec("diff", "-r remote sound").ok();
}
