//! The backtraces in the reports of faults and time-outs.

use super::with_each_qemu;
use crate::support::*;

const CALLS: &str = include_str!("../../programs/debugging/calls.c");

/// The lines of a report for these frames.
pub fn backtrace(frames: &[&str]) -> String {
    let line =
        |frame: &&str| if frame.starts_with('<') { format!("    {frame}\n") } else { format!("    0x[..] {frame}\n") };
    format!("  backtrace:\n{}", String::from_iter(frames.iter().map(line)))
}

#[track_caller]
fn leads_through_the_c_library(project: &Project, flags: &str) {
    project.write("calls.c", CALLS);
    let fault =
        |frames| format!("error: CPU fault in `compare`: bad memory access\n[...]{}hint: [..]\n", backtrace(frames));
    let plain = ["compare", "qsort", "with_array", "with_large_frame", "with_large_frame (3 times)", "main"];
    for level in ["-O0", "-O2"] {
        project
            .build_and_run(&format!("cc {flags} {level} -w calls.c"))
            .code(139)
            .stdout("before")
            .stderr(&fault(&plain));
    }
    let timed_out = format!("error: the program was still running after 1 s\n{}", backtrace(&plain));
    project.kiln("run --timeout 1 a.elf loop").code(124).stderr(&timed_out);

    project.build_and_run(&format!("cc {flags} -Os -g -w calls.c")).code(139).stderr(&fault(&[
        "poke at calls.c:13 (inlined)",
        "compare at calls.c:20",
        "qsort",
        "with_array at calls.c:28",
        "with_large_frame at calls.c:36",
        "with_large_frame at calls.c:36 (3 times)",
        "main at calls.c:43",
    ]));
}

#[test]
fn a_fault_and_a_time_out_show_the_calls_with_and_without_debug_information() {
    for flags in [M4F, AARCH64, RV32] {
        leads_through_the_c_library(&Project::new(), flags);
    }
}

#[test]
#[ignore = "slow sweep"]
fn the_calls_show_on_further_targets_and_with_each_qemu() {
    for project in with_each_qemu() {
        for flags in [M0, M4F, A9, &format!("{A9} -mthumb"), AARCH64, RV32, RV64, &format!("{M4F} --kiln-libc=newlib")]
        {
            leads_through_the_c_library(&project, flags);
        }
    }
}

#[test]
fn the_calls_show_where_no_handler_of_ours_takes_the_fault() {
    let project = Project::new();
    project.write("calls.c", CALLS.replace("printf(\"before\");", ""));
    for flags in [M4F, AARCH64, RV32] {
        let outcome = project.build_and_run(&format!("cc {flags} -O1 -w calls.c -T picolibc.ld -lsemihost")).code(139);
        outcome.stderr("error: CPU fault in `compare`[...] qsort\n[...] main\nhint: [..]\n");
    }
}

#[test]
fn a_call_through_a_wild_pointer_names_the_caller() {
    let project = Project::new();
    project.write(
        "a.c",
        "void (*volatile wild)(void) = (void *)0xdfff0001;\nvoid call(void) { wild(); }\nint main(void) { call(); }\n",
    );
    for flags in [M4F, RV32] {
        let expected = format!("error: CPU fault: jump to [...]{}hint: [..]\n", backtrace(&["??", "call", "main"]));
        project.build_and_run(&format!("cc {flags} a.c")).code(139).stderr(&expected);
    }
}

#[test]
fn damaged_debug_information_still_gives_the_report() {
    let project = Project::new();
    project.write("calls.c", CALLS).kiln(&format!("cc {M4F} -O1 -g -w calls.c -o a.elf")).ok();
    let whole = project.read("a.elf");
    let sections = ["frame", "info", "line", "abbrev", "addr", "str_offsets"];
    for (seed, name) in sections.iter().cycle().take(12).enumerate() {
        project.write("a.elf", &whole).llvm("llvm-objcopy", &format!("--dump-section .debug_{name}=part a.elf")).ok();
        let mut part = project.read("part");
        part.iter_mut().skip(12 + seed).step_by(23).for_each(|byte| *byte = byte.wrapping_mul(7) ^ 0x85);
        project.write("part", part).llvm("llvm-objcopy", &format!("--update-section .debug_{name}=part a.elf")).ok();
        project.kiln("run --timeout 60 a.elf").code(139).stderr("error: CPU fault in `compare`[...] compare[...]");
    }
}
