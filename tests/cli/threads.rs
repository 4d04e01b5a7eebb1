//! Threads on bare metal: with the suites' scheduler, with none, and the check for an RTOS that supplies no locks.

use crate::support::*;

const NEWLIB: &str = "--kiln-libc=newlib";

fn project() -> Project {
    let project = Project::new();
    project.write("scheduler.c", include_str!("../../src/commands/suite/support/scheduler.c"));
    project.write("locks.c", include_str!("../programs/threads/locks.c"));
    project.write("stress.cpp", include_str!("../programs/threads/stress.cpp"));
    project.write("alone.cpp", include_str!("../programs/threads/alone.cpp"));
    project
}

fn check_stress(flags: &str) {
    let project = project();
    project.kiln(&format!("cc {flags} -O2 -Wall -Wextra -Werror -c scheduler.c")).ok();
    project.kiln(&format!("c++ {flags} -O1 stress.cpp scheduler.o -o a.elf")).ok();
    let output = project.kiln("run --timeout 240 a.elf 1").code(42).stdout;
    let mut lines = Vec::from_iter(output.lines());
    assert_eq!(lines.pop().unwrap(), format!("{} lines", lines.len()));
    for line in lines {
        let task = &line[..6];
        assert_matches(line, &format!("{task} prints [..] in one piece, {task}"));
    }
}

#[test]
fn pre_empted_tasks_reach_the_right_totals_on_arm() {
    check_stress(M4F);
}

#[test]
fn pre_empted_tasks_reach_the_right_totals_on_risc_v() {
    check_stress(RV32);
}

#[test]
#[ignore = "slow sweep"]
fn pre_empted_tasks_reach_the_right_totals_with_each_c_library_and_on_small_cores() {
    check_stress(&format!("{M4F} {NEWLIB}"));
    check_stress(&format!("{RV32} --kiln-libc=newlib-nano"));
    check_stress(M0);
    check_stress(&format!("{RV64} -mcmodel=medany"));
}

#[test]
fn without_an_rtos_one_thread_works_and_another_does_not_start() {
    project()
        .build_and_run(&format!("c++ {M4F} alone.cpp"))
        .stdout("deadlock\nno threads\nthe thread's is destroyed\nthe static is destroyed\n")
        .stderr("cannot start a thread: no RTOS supplies the functions of <crosskiln/rtos.h>\n");
}

#[test]
fn a_wait_that_nothing_can_end_says_so() {
    let project = Project::new();
    project.write("a.cpp", "#include <future>\nint main() { std::promise<int> p; return p.get_future().get(); }\n");
    project.kiln(&format!("c++ {M4F} a.cpp -o a.elf")).ok();
    let outcome = project.kiln("run --timeout 60 a.elf");
    assert!(outcome.code != 0 && outcome.stderr.starts_with("cannot wait for another thread: no RTOS"), "{outcome:?}");
}

#[test]
fn a_stream_is_locked_until_it_is_closed() {
    let project = project();
    project.write("streams.c", include_str!("../programs/threads/streams.c"));
    project.build_and_run(&format!("cc {M4F} streams.c locks.c")).stdout("7\n7\n");
}

/// No registry has FreeRTOS, and the check goes by the scheduler's name alone.
const KERNEL: &str = "void vTaskStartScheduler(void) {}\n";
const ALLOCATES: &str = "#include <stdlib.h>\nvoid vTaskStartScheduler(void);\nint main(void) { vTaskStartScheduler(); return !malloc(1); }\n";

#[test]
fn a_link_with_an_rtos_and_no_locks_is_refused() {
    let project = project();
    project.write("kernel.c", KERNEL).write("main.c", ALLOCATES);
    for options in ["", "-s", "-Wl,--gc-sections", NEWLIB] {
        project.kiln(&format!("cc {M4F} {options} main.c kernel.c -o a.elf")).code(1).says(
            "error: `a.elf` has FreeRTOS, and none of the C library's locks\n  two tasks would corrupt the heap[..]\n\
             hint: include <crosskiln/freertos_config.h> [..]\n  if only one task uses the libraries, [..]\n",
        );
        assert!(!project.path("a.elf").exists());
        project.kiln(&format!("cc {M4F} {options} main.c kernel.c locks.c -o b.elf")).ok().says("");
    }
    project.kiln(&format!("cc {M4F} --kiln-threads=false main.c kernel.c -o a.elf")).ok().says("");
}

#[test]
fn a_link_with_an_rtos_and_one_exception_state_is_refused() {
    let project = project();
    project.write("kernel.c", KERNEL);
    project
        .write("a.cpp", "extern \"C\" void vTaskStartScheduler();\nint main() { vTaskStartScheduler(); throw 1; }\n");
    project.kiln(&format!("cc {M4F} -c locks.c kernel.c")).ok();
    let said = project.kiln(&format!("c++ {M4F} a.cpp locks.o kernel.o -o a.elf")).code(1).stderr;
    assert!(said.contains("has FreeRTOS, and one state of C++ exceptions for all its tasks"), "{said}");
}

#[test]
fn a_link_with_an_rtos_and_one_set_of_thread_locals_is_refused() {
    let project = project();
    project.write("a.c", format!("_Thread_local int count;\n{}", ALLOCATES.replace("!malloc(1)", "!malloc(count++)")));
    project.write("kernel.c", KERNEL);
    project
        .write("switching.c", "void _set_tls(void *), *block;\nvoid vTaskStartScheduler(void) { _set_tls(block); }\n");
    for flags in [M4F, RV32, &format!("{M4F} {NEWLIB}")] {
        let said = project.kiln(&format!("cc {flags} a.c locks.c kernel.c -o a.elf")).code(1).stderr;
        assert!(said.contains("has FreeRTOS, and one `count` for all its tasks"), "{said}");
        project.kiln(&format!("cc {flags} a.c locks.c switching.c -o a.elf")).ok();
    }
}

#[test]
fn gccs_tools_link_an_rtos_without_locks_and_warn() {
    let project = Project::new();
    project.write("kernel.c", KERNEL).write("main.c", ALLOCATES);
    project.kiln("export gcc --out tools -- --target=arm-none-eabi").ok();
    let line = "-mcpu=cortex-m4 -mfloat-abi=hard -fno-short-enums --specs=nosys.specs main.c kernel.c -o a.elf";
    let said = project.exec(project.path("tools/bin/arm-none-eabi-gcc"), line).ok().stderr;
    assert!(said.contains("warning: `a.elf` has FreeRTOS, and none of the C library's locks"), "{said}");
    project.kiln(&format!("verify a.elf -- {M4F}")).code(1);
}

#[test]
#[ignore = "slow: builds a runtime of its own"]
fn without_locks_libcxx_has_no_threads() {
    let project = project();
    let said = project.kiln(&format!("c++ {M4F} --kiln-locks=false -c alone.cpp")).code(1).stderr;
    assert!(said.contains("mutex"), "{said}");
    project.build_and_run(&format!("c++ {M4F} --kiln-locks=false runtime.cpp")).stdout(CXX_OUTPUT);
    let symbols = project.llvm("llvm-nm", "a.elf").ok().stdout;
    assert!(!symbols.contains("retarget_lock") && !symbols.contains("crosskiln_rtos"), "{symbols}");
}
