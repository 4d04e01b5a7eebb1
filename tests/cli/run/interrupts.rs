//! Interrupts with and without a handler.

use super::backtraces::backtrace;
use super::with_each_qemu;
use crate::support::*;

const INTERRUPTS: &str = include_str!("../../programs/debugging/interrupts.c");

#[track_caller]
fn is_named_or_handled(project: &Project, flags: &str, (name, handler): (&str, &str)) {
    project.write("a.c", INTERRUPTS);
    let report = format!("error: unhandled interrupt {name}\n{}hint: [..]\n", backtrace(&["raise_it", "task", "main"]));
    project.build_and_run(&format!("cc {flags} -O1 a.c")).code(134).stderr(&report);
    project.build_and_run(&format!("cc {flags} -O1 a.c -DHANDLER={handler}")).code(42).stderr("");
}

const LINE_21: (&str, &str) = ("21", "Interrupt21_Handler");

#[test]
fn an_interrupt_is_reported_with_its_number_unless_it_has_a_handler() {
    for project in with_each_qemu() {
        is_named_or_handled(&project, M4F, LINE_21);
        is_named_or_handled(&project, RV32, ("3 (software)", "on_trap"));
        is_named_or_handled(&project, AARCH64, ("40", "aarch64_irq_vector"));
    }
}

#[test]
#[ignore = "slow sweep"]
fn interrupts_are_reported_on_further_targets() {
    let project = Project::new();
    for flags in
        [M0, &format!("{M4F} --kiln-libc=newlib"), &format!("{M4F} -flto"), "--target=arm-none-eabi -mcpu=cortex-m55"]
    {
        is_named_or_handled(&project, flags, LINE_21);
    }
    is_named_or_handled(&project, &format!("{AARCH64} --kiln-libc=newlib"), ("40", "aarch64_irq_vector"));
}

#[test]
fn an_interrupt_is_reported_without_symbols_without_its_vector_and_without_our_log() {
    let project = Project::new();
    project.write("a.c", INTERRUPTS);
    project.build_and_run(&format!("cc {M4F} a.c -s")).code(134).stderr("error: unhandled interrupt 21\nhint: [..]\n");
    project.kiln("run --timeout 60 --allow-faults a.elf").code(1).stderr("unhandled interrupt 21 at 0x0000[..]\n");
    // The table of plain firmware ends after the core's exceptions.
    let plain = project.build_and_run(&format!("cc {M4F} a.c -T picolibc.ld -lsemihost"));
    plain.code(134).stderr("error: unhandled interrupt 21\n[...] raise_it\n[...]");
}

#[test]
fn a_backtrace_leads_from_a_handler_into_what_it_interrupted() {
    for project in with_each_qemu() {
        project.write("a.c", INTERRUPTS);
        let cortex_m = ["serve", "Interrupt21_Handler", "<interrupt 21>", "raise_it", "task", "main"];
        for (flags, frames) in [
            (M4F, &cortex_m[..]),
            (&format!("{M4F} -DTASK"), &cortex_m[..5]),
            (RV32, &["serve", "Interrupt21_Handler", "<exception>", "raise_it", "task", "main"]),
        ] {
            project.kiln(&format!("cc {flags} -O1 a.c -DHANDLER=Interrupt21_Handler -o a.elf")).ok();
            project.kiln("run --timeout 1 a.elf loop").code(124).stderr(&format!("error: [..]\n{}", backtrace(frames)));
        }
        let in_task = project.build_and_run(&format!("cc {M4F} -O1 a.c -DTASK")).code(134);
        in_task.stderr(&format!("error: unhandled interrupt 21\n{}hint: [..]\n", backtrace(&["raise_it", "task"])));
    }
}
