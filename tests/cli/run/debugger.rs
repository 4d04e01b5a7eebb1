//! `run --gdb`, with the real gdb.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use super::with_each_qemu;
use crate::support::*;

const PROGRAM: &str = r#"#include <assert.h>
#include <stdlib.h>
volatile long long large = 84, two = 2;
int parse(const char *text) { return strtol(text, 0, 10) + large / two; }
int main(int argc, char **argv) {
    assert(argc < 3);
    if (argc == 2) *(volatile int *)0xdfff0000 = 1;
    return parse("0");
}
"#;

/// A `run` that waits for a debugger.
struct Waiting {
    run: Running,
    stderr: BufReader<std::process::ChildStderr>,
    /// As it was printed.
    command: String,
}

impl Waiting {
    #[track_caller]
    fn start(project: &Project, args: &str) -> Self {
        let mut run = Running::start(&mut project.command(BINARY, &format!("run {args}")));
        let mut stderr = BufReader::new(run.0.stderr.take().unwrap());
        let command = (&mut stderr).lines().map_while(Result::ok).find(|line| line.contains("target remote")).unwrap();
        Self { run, stderr, command }
    }

    /// Runs the printed command. Gives what gdb printed, and how `run` ended.
    fn attach(mut self, project: &Project, commands: &str) -> (Outcome, Outcome) {
        project.write("commands", commands.replace("; ", "\n"));
        let gdb = project.exec("timeout", &format!("120 {} -nx -batch -x commands", self.command)).ok();
        let stderr = std::io::read_to_string(self.stderr).unwrap();
        (gdb, Outcome { code: self.run.0.wait().unwrap().code().unwrap(), stdout: String::new(), stderr })
    }
}

#[track_caller]
fn debug(project: &Project, args: &str, commands: &str) -> (Outcome, Outcome) {
    Waiting::start(project, args).attach(project, commands)
}

fn link(project: &Project, flags: &str) {
    project.write("a.c", PROGRAM).kiln(&format!("cc {flags} -g a.c -o a.elf")).ok();
}

const OUT_OF_STRTOL: &str =
    "[...]#0 [..]strto[...]\n#[..] in parse ([..]) at a.c:4\n#[..] in main ([..]) at a.c:8\n[...]";

#[test]
fn gdb_stops_at_a_breakpoint_and_leads_out_of_the_c_library() {
    for project in with_each_qemu() {
        for (flags, place) in [(M4F, "--gdb=0"), (RV32, "--gdb=./socket"), (AARCH64, "--gdb"), (MUSL, "--gdb=0")] {
            link(&project, flags);
            let (gdb, run) =
                debug(&project, &format!("{place} a.elf"), "break strtol; continue; stepi 6; bt; continue");
            gdb.stdout(OUT_OF_STRTOL).stdout("[...]exited with code 052]\n");
            run.code(42).stderr("");
            assert!(!project.path("socket").exists());
        }
    }
}

#[test]
fn gdb_leads_out_of_assembly_and_of_abort_and_stops_in_the_start_up_code() {
    let project = Project::new();
    link(&project, M4F);
    let (gdb, _) = debug(&project, "--gdb=0 a.elf", "break __udivmoddi4; continue; set backtrace past-main; bt");
    let gdb = gdb.stdout("[...] in __aeabi_ldivmod ()\n#3 [..] in parse [..]\n#4 [..] in main [...]");
    gdb.stdout("[...] in __crosskiln_reset ()\n[Inferior 1 [..] detached]\n").stderr("");
    let (gdb, run) = debug(&project, "--gdb=0 a.elf two arguments", "break _exit; continue; bt");
    gdb.stdout("[...] in abort ()\n#3 [..] in __assert_func ()\n#4 [..] in main ([..]) at a.c:6\n[...]");
    run.code(134);
}

#[test]
fn a_fault_goes_to_the_debugger_and_then_ends_the_run() {
    let project = Project::new();
    for flags in [M4F, AARCH64, RV32] {
        project.write("a.c", PROGRAM.replace("0xdfff0000", "(long)0xdfff0000dfff0000"));
        project.kiln(&format!("cc {flags} -g a.c -o a.elf")).ok();
        let (gdb, run) = debug(&project, "--gdb=0 a.elf fault", "continue; bt");
        gdb.stdout("[...] in main ([..]) at a.c:7\n[...]");
        run.code(139).stderr("note: stopped for the debugger: CPU fault[...]error: CPU fault[...]");
    }
    debug(&project, "--gdb=0 a.elf fault", "detach").1.code(139).stderr("[...]error: CPU fault in `main`[...]");
}

#[test]
fn the_wait_is_on_loopback_only_and_does_not_count_as_time() {
    let project = Project::new();
    for flags in [M4F, MUSL] {
        link(&project, flags);
        let port = free_port();
        let waiting = Waiting::start(&project, &format!("--timeout 2 --gdb={port} a.elf"));
        assert_matches(&waiting.command, &format!("  gdb-multiarch [..]/a.elf [..]'target remote 127.0.0.1:{port}'"));
        // A socket on every interface would leave no address of this port free.
        TcpListener::bind((Ipv4Addr::new(127, 0, 0, 2), port)).unwrap();
        let second = project.kiln(&format!("run --gdb={port} a.elf")).code(2);
        second.stderr(&format!("error: cannot wait for a debugger at port {port}: it is in use\nhint: [..]\n"));
        drop(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap());
        waiting.attach(&project, "break parse; continue; shell sleep 2.5; continue").1.code(42);
    }
}

#[test]
fn a_place_that_cannot_take_a_debugger_is_refused() {
    let project = Project::new();
    link(&project, M4F);
    for place in ["a.c", "no/folder/socket", "65536", "0.0.0.0:1234", ""] {
        project.kiln(&format!("run --gdb={place} a.elf")).code(2).stderr("error: [...]");
    }
    assert_eq!(project.text("a.c"), PROGRAM);
}

#[track_caller]
fn plain_gdb_lists(project: &Project, function: &str, line: &str) {
    let listed =
        project.exec("gdb-multiarch", &format!("-nx -batch -ex 'set listsize 40' -ex 'list {function}' a.elf"));
    listed.ok().stdout(&format!("[...]{line}[...]"));
}

#[test]
fn with_debug_information_gdb_finds_the_source_as_it_was_compiled() {
    let project = Project::new();
    link(&project, &format!("{M4F} --kiln-debug=true"));
    // This line comes from one of our fixes.
    plain_gdb_lists(&project, "abort", "__builtin_frame_address(0)");
    plain_gdb_lists(&project, "__udivmoddi4", "__udivmoddi4(du_int a, du_int b");
    plain_gdb_lists(&project, "__crosskiln_main", "int __crosskiln_main(void)");
    let (gdb, _) = debug(&project, "--gdb=0 a.elf", "break strtol; continue; bt; info source");
    gdb.stdout(OUT_OF_STRTOL).stdout("[...]\nLocated in /[...]");
}

#[test]
#[ignore = "slow: builds three more runtimes"]
fn gdb_finds_the_source_of_the_other_libraries() {
    let project = Project::new();
    for flags in [MUSL, &format!("{M4F} --kiln-libc=newlib")] {
        link(&project, &format!("{flags} --kiln-debug=true"));
        plain_gdb_lists(&project, "strtol", "strtol");
    }
    project.kiln(&format!("c++ {M4F} --kiln-debug=true runtime.cpp -o a.elf")).ok();
    plain_gdb_lists(&project, "__cxa_throw", "__cxa_throw(void *thrown_object");
    plain_gdb_lists(&project, "std::__1::ios_base::good", "ios_base::good() const");
}
