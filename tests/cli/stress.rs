//! Kills at random moments, and many commands at once: no wrong byte, no hang and no process left.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::*;

const HANG: Duration = Duration::from_secs(900);
const OWN_CODE: &str = "cxx = false\n[[library]]\nname = 'l'\nsources = ['l/*.c']\n\
                        [[program]]\nname = 'p'\nsources = ['runtime.c']\nlink = ['l']\n";

fn with_manifest(project: Project) -> Project {
    project.write("crosskiln.toml", variant("m4f", M4F) + OWN_CODE);
    (0..6).for_each(|n| _ = project.write(&format!("l/{n}.c"), format!("int f{n}(int x) {{ return x * {n}; }}\n")));
    project
}

/// The digest of each file at or below the path.
fn digests(path: &Path) -> BTreeMap<PathBuf, blake3::Hash> {
    let files = walkdir::WalkDir::new(path).into_iter().flatten().filter(|item| item.file_type().is_file());
    let digest =
        |file: &Path| (file.strip_prefix(path).unwrap().to_owned(), blake3::hash(&std::fs::read(file).unwrap()));
    files.map(|file| digest(file.path())).collect()
}

fn remove(path: PathBuf) {
    let _ = std::fs::remove_dir_all(&path).or_else(|_| std::fs::remove_file(&path));
}

/// Its messages go to a file, which processes that outlive it cannot keep open for us.
fn start(project: &Project, args: &str, log: &str) -> Running {
    // A shell that starts the tests in the background has them ignore the interrupt.
    let mut command = project.command("env", &format!("--default-signal=INT {BINARY} {args}"));
    Running::start(command.stdout(Stdio::null()).stderr(std::fs::File::create(project.path(log)).unwrap()))
}

/// Whether the command ended by itself within the time. If so, it must have succeeded.
#[track_caller]
fn succeeds_within(project: &Project, running: &mut Running, time: Duration, log: &str) -> bool {
    let deadline = Instant::now() + time;
    loop {
        if let Some(status) = running.0.try_wait().unwrap() {
            assert!(status.success(), "{status}\n{}", project.text(log));
            return true;
        }
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::sleep(Duration::from_micros(500));
    }
}

/// One kind of work, which `reset` makes necessary again. `check` must then leave the right bytes at `result`.
struct Trial<'a> {
    project: &'a Project,
    doomed: &'a str,
    check: &'a str,
    result: &'a str,
    reset: &'a dyn Fn(),
}

impl Trial<'_> {
    fn finish(&self, args: &str) -> Duration {
        let (started, mut running) = (Instant::now(), start(self.project, args, "log"));
        assert!(succeeds_within(self.project, &mut running, HANG, "log"), "it hangs\n{}", self.project.text("log"));
        assert_eq!(live_members(running.0.id()), 0);
        started.elapsed()
    }

    /// Kills come in rounds of up to four, and the next command starts while the last one's children may still run.
    fn run(&self, kills: usize) {
        let reference = with_manifest(Project::new());
        reference.kiln(self.check).ok();
        let expected = digests(&reference.path(self.result));
        assert!(!expected.is_empty());
        (self.reset)();
        let (usual_time, mut dice, mut killed) =
            (self.finish(self.doomed), noise(100_000).into_iter().map(u32::from), 0);
        while killed < kills {
            (self.reset)();
            let (mut roll, mut victims) = (|| dice.next().unwrap(), Vec::new());
            for _ in 0..(1 + roll() as usize % 4).min(kills - killed) {
                let mut running = start(self.project, self.doomed, "log");
                if succeeds_within(self.project, &mut running, usual_time * (roll() << 8 | roll()) / 0x10000, "log") {
                    break;
                }
                let id = Pid::from_child(&running.0);
                let _ = match roll() % 5 {
                    0 | 1 => kill_process(id, Signal::KILL),
                    2 => kill_process_group(id, Signal::KILL),
                    3 => kill_process(id, Signal::TERM),
                    _ => kill_process_group(id, Signal::INT),
                };
                wait_until(|| running.0.try_wait().unwrap().is_some());
                killed += usize::from(!running.0.wait().unwrap().success());
                victims.push(running);
            }
            self.finish(self.check);
            wait_until(|| victims.iter().all(|victim| live_members(victim.0.id()) == 0));
            assert_eq!(digests(&self.project.path(self.result)), expected, "after {killed} kills");
        }
        self.project.kiln("cache verify").ok();
    }
}

#[test]
#[ignore = "kills 250 commands"]
fn lazy_links_bear_kills() {
    let (project, link) = (Project::with_only_sources(), format!("cc {M4F} runtime.c -o a.elf"));
    project.kiln(&link).ok();
    let reset = || [project.home.join("v1/work"), project.path("a.elf")].into_iter().for_each(remove);
    Trial { project: &project, doomed: &link, check: &link, result: "a.elf", reset: &reset }.run(250);
}

#[test]
#[ignore = "kills 250 commands"]
fn builds_bear_kills() {
    let project = with_manifest(Project::with_only_sources());
    let trial = |reset: &dyn Fn(), kills| {
        Trial { project: &project, doomed: "build", check: "build", result: "build/lib", reset }.run(kills);
    };
    let remove_from_store =
        |folders: &[&str]| folders.iter().for_each(|name| remove(project.home.join("v1").join(name)));
    trial(&|| remove_from_store(&["answers", "components", "sysroots", "work"]), 30);
    let own_code_and_tree = || {
        remove_from_store(&["sysroots", "work"]);
        remove(project.path("build"));
    };
    trial(&own_code_and_tree, 220);
}

#[test]
#[ignore = "kills 500 commands"]
fn pulls_and_gc_bear_kills() {
    let files = Project::new();
    let server = Server::of_folder(files.path("served"));
    with_manifest(Project::new()).env("CROSSKILN_REMOTE", &server.url).kiln("build --push").ok();
    let project = with_manifest(Project::with_empty_store()).env("CROSSKILN_REMOTE", &server.url);
    let project = project.env("CROSSKILN_ORIGINS", "file:///nowhere");
    let empty = || {
        ["components", "sysroots", "work"].iter().for_each(|name| remove(project.home.join("v1").join(name)));
        remove(project.path("build"));
    };
    let pulls = Trial { project: &project, doomed: "build", check: "build", result: "build/lib", reset: &empty };
    pulls.run(250);
    Trial { doomed: "cache gc --max-size 0", reset: &|| remove(project.path("build")), ..pulls }.run(250);
}

#[test]
#[ignore = "builds two runtimes on an empty store"]
fn a_hundred_commands_at_once_on_an_empty_store_give_the_bytes_of_one_after_another() {
    let command = |number: usize| match number % 10 {
        0 => (format!("build --out {number}.out"), format!("{number}.out/lib")),
        1 => (format!("c++ {M4F} runtime.cpp -o {number}.elf"), format!("{number}.elf")),
        2 | 3 => (format!("cc {MUSL} runtime.c -o {number}.elf"), format!("{number}.elf")),
        4 | 5 => (format!("cc {M4F} -c runtime.c -o {number}.o"), format!("{number}.o")),
        6 => ("cache gc --max-age 1d".into(), "runtime.c".into()),
        _ => (format!("cc {M4F} runtime.c -o {number}.elf"), format!("{number}.elf")),
    };
    let [crowded, calm] = [Project::with_empty_store(), Project::new()].map(with_manifest);
    let all = Vec::from_iter((0..100).map(|number| start(&crowded, &command(number).0, &format!("{number}.log"))));
    (0..10).for_each(|number| drop(calm.kiln(&command(number).0).ok()));
    for (number, mut running) in all.into_iter().enumerate() {
        let log = format!("{number}.log");
        assert!(succeeds_within(&crowded, &mut running, HANG, &log), "it hangs\n{}", crowded.text(&log));
        assert_eq!(live_members(running.0.id()), 0);
        let expected = digests(&calm.path(&command(number % 10).1));
        assert!(!expected.is_empty() && digests(&crowded.path(&command(number).1)) == expected, "{number}");
    }
    let said = String::from_iter((0..100).map(|number| crowded.text(&format!("{number}.log"))));
    assert_eq!(["fetching llvm", "configuring picolibc"].map(|work| said.matches(work).count()), [1, 1], "{said}");
    crowded.kiln("cache verify").ok();
}
