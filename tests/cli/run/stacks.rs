//! A stack that runs into the heap or the data is stopped, and every other stack is left alone.

use super::with_each_qemu;
use crate::support::*;

const STACK: &str = include_str!("../../programs/debugging/stack.c");

#[track_caller]
fn is_guarded(project: &Project, flags: &str) {
    project.write("a.c", STACK).kiln(&format!("cc {flags} a.c -o a.elf")).ok();
    for way in ["small full", "medium full", "large", "large full", "huge", "array", "heap-last"] {
        let outcome = project.kiln(&format!("run --timeout 60 a.elf {way}")).code(139);
        outcome.stderr("error: stack overflow in `[..]`\n  the stack has [...]  backtrace:\n[...] main\nhint: [..]\n");
    }
    for way in ["within full", "beyond", "task-in-heap", "task-in-data", "own-heap"] {
        project.kiln(&format!("run --timeout 60 a.elf {way}")).code(42).stderr("");
    }
}

#[test]
fn only_a_stack_that_reaches_other_memory_is_an_overflow() {
    for flags in [M4F, AARCH64, RV32] {
        is_guarded(&Project::new(), &format!("{flags} -O1"));
    }
}

#[test]
#[ignore = "slow sweep"]
fn stacks_are_guarded_on_further_targets_and_with_each_qemu() {
    for project in with_each_qemu() {
        for flags in [M0, M4F, A9, AARCH64, RV32, RV64, &format!("{M4F} --kiln-libc=newlib")] {
            for level in ["-O0", "-Os"] {
                is_guarded(&project, &format!("{flags} {level}"));
            }
        }
    }
}

#[test]
fn an_overflow_is_found_without_symbols_unless_the_check_is_off() {
    let project = Project::new();
    project.write("a.c", STACK).kiln(&format!("cc {M4F} -O1 -s a.c -o a.elf")).ok();
    for way in ["small", "medium", "medium full"] {
        project.kiln(&format!("run --timeout 60 a.elf {way}")).code(139).stderr("error: stack overflow\n[...]");
    }
    project.kiln("run --timeout 60 a.elf beyond").code(42);

    let overwrites_heap = "#include <stdlib.h>\n\
        int down(int n) { volatile char frame[1000]; frame[n % 1000] = 1; return n ? down(n - 1) + frame[0] : 0; }\n\
        int main(void) { void *volatile heap = malloc(3400000); down(1000); return 42; }\n";
    let outcome = project.write("a.c", overwrites_heap).build_and_run(&format!("cc {M4F} a.c")).code(139);
    outcome.stderr(
        "error: stack overflow in `down`\n  the stack has 524288 bytes of its own, and has grown to [..]\n  \
         it has reached the heap, which ends at 0x2033[..]\n  backtrace:\n[...] down ([..] times)\n[..] main\nhint: [..]\n",
    );
    project.kiln("run --timeout 60 --no-stack-check a.elf").code(42);
}
