//! Atomics link on any core, and hold against interrupts.

use super::project;
use crate::support::*;

const RV32I: &str = "--target=riscv32-unknown-elf -march=rv32i -mabi=ilp32";

#[track_caller]
fn computes(flags: &str) {
    println!("{flags}");
    project().build_and_run(&format!("cc {flags} -O1 -w atomics.c -latomic")).stdout("").code(42);
}

/// With `-icount`, QEMU takes an interrupt between any two instructions. The program's plain counter shows that it did.
#[track_caller]
fn wins_the_race(flags: &str, board: &str) -> Project {
    println!("{flags}");
    let project = project();
    project.kiln(&format!("cc {flags} -O1 -w atomic_race.c -o a.elf")).ok();
    let run = format!("run --timeout 60 {board} --qemu-arg=-icount --qemu-arg=shift=3 a.elf");
    project.kiln(&run).stdout("right, whole, still masked, raced\n").code(42);
    project
}

#[track_caller]
fn stops_without_privilege(project: &Project, board: &str, note: &str) {
    let outcome = project.kiln(&format!("run --timeout 60 {board} a.elf unprivileged"));
    outcome.code(132).stderr(&format!("{note}error: CPU fault in `__atomic_needs_privileged_mode`[...]"));
}

#[test]
fn each_operation_is_right_for_each_size() {
    [M0, M4F, RV32, AARCH64].into_iter().for_each(computes);
}

#[test]
fn an_interrupt_splits_no_operation_and_unprivileged_code_stops() {
    wins_the_race(M0, "");
    [M4F, RV32, AARCH64].into_iter().for_each(|flags| stops_without_privilege(&wins_the_race(flags, ""), "", ""));
}

const TWO_OPERATIONS: &str =
    "_Atomic long long count = 5;\nint main(void) { int before = count++; return before + count; }\n";

#[test]
fn the_programs_own_functions_win_one_by_one() {
    let own =
        "__attribute__((weak)) long long __atomic_fetch_add_8(void *object, long long more, int order) { return 37; }";
    let project = compiled(&[("own.o", M4F, own)]);
    project.write("a.c", TWO_OPERATIONS).llvm("llvm-ar", "rc libown.a own.o").ok();
    project.build_and_run(&format!("cc {M4F} -w a.c")).code(11);
    for inputs in ["a.c own.o", "a.c libown.a", "libown.a a.c", "-latomic -lgcc a.c -L. -lown"] {
        project.build_and_run(&format!("cc {M4F} -w {inputs}")).code(42);
    }
}

#[test]
fn the_programs_own_lock_replaces_masking() {
    let lock = "static int depth;\nextern _Atomic long long count;\n\
                unsigned __crosskiln_atomic_lock(_Bool is_one_store) { return ++depth; }\n\
                void __crosskiln_atomic_unlock(unsigned state) { if (state == 1) *(long long *)&count += 31; }\n";
    let project = Project::new();
    project.write("a.c", TWO_OPERATIONS).write("lock.c", lock);
    project.build_and_run(&format!("cc {M4F} -w a.c lock.c")).code(42);
}

#[test]
fn atomics_need_no_c_library() {
    let project = Project::new();
    project.write(
        "a.c",
        "struct big { char bytes[20]; };\nvoid _start(struct big *a, struct big *b, _Atomic long long *n) {\n\
                          __atomic_exchange(a, b, b, 5); ++*n; }\n",
    );
    project.kiln(&format!("cc {M4F} -w -nostdlib a.c -lgcc -o a.elf")).ok();
    project.llvm("llvm-nm", "a.elf").stdout("[...] __atomic_exchange\n[...] __atomic_fetch_add_8\n[...]");
}

#[test]
#[ignore = "slow sweep"]
fn atomics_work_on_further_cores() {
    let arm = [
        "-march=armv4t",
        "-march=armv5te -mthumb",
        "-march=armv6k -mthumb",
        "-march=armv6t2 -mthumb",
        "-mcpu=cortex-m23",
        "-mcpu=cortex-r5",
    ];
    arm.into_iter().for_each(|flags| computes(&format!("--target=arm-none-eabi {flags}")));
    [RV32I, RV64, A9, "--target=riscv32-unknown-elf -march=rv32ec -mabi=ilp32e"].into_iter().for_each(computes);
    // These make clang call the `__sync` functions.
    for (flags, feature) in [(M0, "atomics-32"), (RV32I, "forced-atomics")] {
        let project = project();
        project.kiln(&format!("cc {flags} -Xclang -target-feature -Xclang +{feature} -O1 -w -c atomics.c")).ok();
        project.llvm("llvm-nm", "-u atomics.o").stdout("[...]__sync_val_compare_and_swap_1\n[...]");
        project.build_and_run(&format!("cc {flags} atomics.o")).stdout("").code(42);
    }
    computes(&format!("{M0} --kiln-libc=newlib-nano"));

    for flags in [RV32I, &format!("{RV64} -mcmodel=medany")] {
        stops_without_privilege(&wins_the_race(flags, ""), "", "");
    }
    let m23 = wins_the_race("--target=arm-none-eabi -mcpu=cortex-m23", "");
    stops_without_privilege(&m23, "", "note: QEMU has no `cortex-m23` that fits, [..]\n");
    let in_virts_ram =
        "--target=arm-none-eabi -mcpu=cortex-a15 -Wl,--defsym=__flash=0x40200000,--defsym=__ram=0x41000000";
    stops_without_privilege(&wins_the_race(in_virts_ram, "--machine virt"), "--machine virt", "");
}
