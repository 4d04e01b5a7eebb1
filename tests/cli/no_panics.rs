//! No input and no environment makes a command panic, and a limit holds for a pipe too.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use crate::support::*;

fn not_utf8(bytes: &[u8]) -> &OsStr {
    assert!(str::from_utf8(bytes).is_err());
    OsStr::from_bytes(bytes)
}

/// One use of each command. With the shared store, none builds a runtime.
fn commands() -> Vec<String> {
    let with_flags =
        ["cc a.c -o b.elf", "select --", "verify a.elf --", "export env --out env --", "export cargo --out rust --"];
    let plain = [
        "run --timeout 60 a.elf",
        "init --manifest new.toml",
        "import missing.json",
        "schema",
        "options",
        "variants",
        "fetch",
        "plan",
        "build --out tree",
        "package --out a.c/dist",
        "multilib",
        "test --suite smoke --test c --rerun",
        "ldc list",
        "completions bash",
        "--help",
    ];
    with_flags.map(|start| format!("{start} {M4F}")).into_iter().chain(plain.map(String::from)).collect()
}

fn project() -> Project {
    let project = Project::new();
    project.write("a.c", RETURNS_42).write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\n");
    project.kiln(&format!("cc {M4F} a.c -o a.elf")).ok();
    project
}

/// Runs each command after these lines of shell. It may fail, but only with one of our own exit codes.
fn never_panics(commands: &[String], shell: &str, adapt: impl Fn(&mut Command)) {
    let project = project();
    for args in commands {
        let mut command = project.command("/bin/sh", "-c");
        command.arg(format!("{shell}\nexec \"$0\" \"$@\"")).arg(BINARY).args(shlex::split(args).unwrap());
        adapt(&mut command);
        let outcome = Outcome::from(command.output().unwrap());
        let is_orderly = [0, 1, 2, 42, 125].contains(&outcome.code) && !outcome.stderr.contains("panicked at");
        assert!(is_orderly, "after `{shell}`, `{args}`: {outcome:?}");
    }
}

#[test]
fn variables_and_arguments_need_not_be_utf8() {
    never_panics(&commands(), "", |command| {
        command.env(not_utf8(b"CROSSKILN_\xff"), "a");
        for name in ["CC", "CFLAGS", "DC", "DFLAGS", "HOME", "TERM", "ANDROID_NDK_HOME", "CROSSKILN_JOBS"] {
            command.env(name, not_utf8(b"\xff"));
        }
    });
    never_panics(&commands(), "", |command| {
        command.arg(not_utf8(b"\xff.c"));
    });
}

#[test]
fn the_working_folder_may_be_gone_or_not_utf8() {
    never_panics(&commands(), "mkdir gone; cd gone; rmdir ../gone", |_| {});
    never_panics(&commands(), r"d=$(printf '\377'); mkdir -p $d; cp a.* *.toml $d; cd $d", |_| {});
}

#[test]
fn the_environment_may_be_empty() {
    never_panics(&commands(), "unset HOME PATH; export TMPDIR=/missing", |_| {});
}

#[test]
fn the_streams_may_be_closed_or_full() {
    never_panics(&commands(), "exec <&- >&- 2>/dev/full", |_| {});
    never_panics(&commands(), "exec >/dev/full", |_| {});
}

/// No thread can get a stack of that size.
const NO_THREADS: &str = "export RUST_MIN_STACK=1000000000000000";

#[test]
fn threads_may_be_refused_and_numbers_huge() {
    never_panics(&commands(), &format!("{NO_THREADS} CROSSKILN_JOBS={}", u64::MAX), |_| {});
    project().kiln("run --timeout 1.8e19 a.elf").code(42);
}

#[test]
#[ignore = "slow sweep"]
fn the_slow_commands_bear_the_same() {
    let commands = [
        "check".into(),
        "cache info".into(),
        "doctor".into(),
        format!("doctor -- {M4F}"),
        format!("export cmake --out c -- {M4F}"),
    ];
    for shell in [NO_THREADS, "unset HOME PATH", "exec >/dev/full 2>&-", "mkdir gone; cd gone; rmdir ../gone"] {
        never_panics(&commands, shell, |_| {});
    }
}

#[test]
fn names_that_are_not_utf8_reach_clang_and_the_program() {
    let project = project();
    let (object, program) = (not_utf8(b"\xff.o"), not_utf8(b"\xfe,.elf"));
    let kiln = |args: &str, more: &[&OsStr]| Outcome::from(project.command(BINARY, args).args(more).output().unwrap());
    project.write("a.c", "int main(int n, char **v) { return v[1][0] == (char)0xff ? 42 : 1; }\n");
    for flags in [M4F, MUSL] {
        kiln(&format!("cc {flags} -c a.c -o"), &[object]).ok();
        kiln(&format!("cc {flags} -o"), &[program, object]).ok();
        kiln("run --timeout 60", &[program, object]).code(42);
    }
    kiln("cc --target=arm-none-eabi -mcpu=cortex-m7 -mfloat-abi=hard -ffreestanding -nostdinc -c a.c -o", &[object])
        .ok();
    kiln(&format!("cc {M4F}"), &[object]).code(1).says("error: `[..].o` does not fit the link's target[...]");
}

#[test]
fn endless_inputs_end_at_a_limit() {
    let project = project();
    project.exec("mkfifo", "pipe").ok();
    for file in ["pipe", "/dev/zero"] {
        for command in ["run", "verify"] {
            project.kiln(&format!("{command} {file}")).code(2).stderr(&format!("error: `{file}` is not a file\n"));
        }
    }
    project.kiln(&format!("cc {M4F} @/dev/zero")).code(2).stderr("error: `/dev/zero` is larger than the 64 MiB [...]");
    project.kiln("ldc list --conf /dev/zero").code(2).stderr("error: `/dev/zero` is larger than the 1 MiB [...]");

    // Each file names the next twice.
    for level in 0..30 {
        project.write(&format!("{level}.rsp"), format!("@{0}.rsp @{0}.rsp", level + 1));
    }
    project.write("30.rsp", "").write("loop.cfg", "@loop.cfg @loop.cfg");
    for option in ["@0.rsp", "--config=./0.rsp"] {
        project
            .kiln(&format!("cc {M4F} {option}"))
            .code(2)
            .stderr("error: the command's files of options come to [...]");
    }
    project.kiln("cc --config=./loop.cfg").code(2).stderr("error: response file `[..]loop.cfg` includes itself\n[...]");
}

#[test]
fn a_link_never_takes_a_part_of_its_input_for_the_whole() {
    let project = project();
    let mut link = project.command(BINARY, &format!("cc {M4F} -xc - a.c -o b.elf"));
    let outcome = Outcome::from(link.stdin(std::fs::File::open("/dev/zero").unwrap()).output().unwrap());
    outcome.code(2).says("error: the standard input is larger than the 256 MiB [...]");
    assert!(!project.path("b.elf").exists());
}
