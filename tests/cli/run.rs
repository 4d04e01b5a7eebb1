//! `run` passes on arguments, streams, files and the exit code, and reports faults.

mod backtraces;
mod debugger;
mod images;
mod interrupts;
mod stacks;

use std::io::{BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// A project for the system's QEMU, and one for QEMU 10, which is unpacked only on Debian 12.
fn with_each_qemu() -> Vec<Project> {
    let later = installed("qemu-10/usr/bin");
    if !later.join("qemu-system-arm").exists() {
        assert!(std::env::var_os("CI").is_none(), "`./x test` unpacks QEMU 10");
        return vec![Project::new()];
    }
    vec![Project::new(), Project::new().env("PATH", &format!("{}:{}", later.display(), std::env::var("PATH").unwrap()))]
}

/// Assembly that ends the program with code 42.
const A64_EXIT: &str = "adr x1, 9f; mov x0, #0x18; hlt #0xf000; .balign 8; 9: .quad 0x20026, 42";
const ARM_EXIT: &str = "adr r1, 9f; mov r0, #0x20; svc #0x123456; 9: .word 0x20026, 42";
const THUMB_EXIT: &str = "adr r1, 9f; movs r0, #0x20; bkpt #0xab; .balign 4; 9: .word 0x20026, 42";
const RISCV_EXIT: &str = "lla a1, 9f; li a0, 0x20; .balign 16; .option push; .option norvc
    slli zero, zero, 31; ebreak; srai zero, zero, 7; .option pop; 9: .dc.a 0x20026, 42";

/// Links `a.elf` at an address, with stock clang and no runtime. An M-profile core also gets a vector table.
fn assemble(project: &Project, flags: &str, address: u64, code: &str) {
    let vectors = if flags.contains("cortex-m") { ".word 0x20001000, _start; .thumb_func" } else { "" };
    project.write("a.s", format!(".globl _start\n{vectors}\n_start:\n{code}\n"));
    project.write("a.ld", format!("SECTIONS {{ . = {address:#x}; .text : {{ *(.text*) }} }}"));
    project.llvm("clang", &format!("{flags} -nostdlib -fuse-ld=lld -T a.ld a.s -o a.elf")).ok();
}

/// Adds the note with which `cc` says that a program uses just these features.
fn with_note(code: &str, arch: &str, system: &str, features: &str) -> String {
    let features = Vec::from_iter(features.split(' '));
    let code_of_note = serde_json::json!({
        "arch": arch, "big_endian": false, "features": features, "abi": {}, "setup": {"system": system}, "provides": [],
    });
    let note = serde_json::json!({"code": code_of_note, "cpu": "generic", "exact": true}).to_string();
    format!(
        "{code}\n.section .crosskiln.note, \"\", %note; .4byte 10, {}, 1; .asciz \"crosskiln\"; .balign 4; .ascii {note:?}; .balign 4",
        note.len()
    )
}

const ECHO: &str = r#"
#include <stdio.h>
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);
    fputs("to stderr\n", stderr);
    FILE *in = fopen("in.txt", "r"), *out = fopen("out.txt", "w");
    for (int c; (c = getc(in)) != EOF;) putc(c, out);
    fclose(out);
    for (int c; (c = getchar()) != EOF;) putchar(c);
    return 200;
}
"#;

#[test]
fn arguments_streams_files_and_exit_code_pass_through() {
    for project in with_each_qemu() {
        project.write("echo.c", ECHO).write("in.txt", "a file\n");
        let long = "x".repeat(3000);
        for flags in [M0, A9, AARCH64, RV32] {
            project.kiln(&format!("cc {flags} echo.c -o 'an,echo.elf'")).ok();
            let outcome =
                project.kiln_with_input(&format!("run 'an,echo.elf' 'a b' '' c,d --timeout é {long}"), "one\ntwo");
            outcome.code(200).stdout(&format!("[a b][][c,d][--timeout][é][{long}]one\ntwo")).stderr("to stderr\n");
            assert_eq!(project.text("out.txt"), "a file\n");
            std::fs::remove_file(project.path("out.txt")).unwrap();
        }
    }
}

#[test]
fn a_fault_ends_the_run_and_names_the_function() {
    for project in with_each_qemu() {
        project.write(
            "fault.c",
            "#include <stdio.h>\nvoid poke(long at) { *(volatile int *)at = 1; }\n\
         int main(void) { printf(\"before\"); poke((long)0xdfff0000dfff0000); puts(\"after\"); }\n",
        );
        for flags in [M0, M4F, AARCH64, RV32, RV64] {
            project.build_and_run(&format!("cc {flags} -w fault.c")).code(139).stdout("before").stderr(
            "error: CPU fault in `poke`: bad memory access\n  the instruction is at 0x[..]\n  it tried to reach 0x[..]dfff0000\n  backtrace:\n    0x[..] poke\n    0x[..] main\nhint: [..]\n",
        );
        }
        project.write("fault.c", "void undefined(void) { __asm__(\"udf #0\"); }\nint main(void) { undefined(); }\n");
        for flags in [M4F, A9] {
            project
                .build_and_run(&format!("cc {flags} fault.c"))
                .code(132)
                .stderr("error: CPU fault in `undefined`: undefined instruction\n[...]");
        }
    }
}

#[test]
fn the_cpu_has_no_extensions_to_spare() {
    for project in with_each_qemu() {
        for (flags, instruction) in [
            (M0, ".inst.w 0xfb90f0f0 @ sdiv"),
            (RV32, ".4byte 0x20a52533 # sh1add"),
            (AARCH64, ".inst 0xb82003ff // stadd"),
        ] {
            project.write(
                "a.c",
                format!(
                    "void stray(void) {{ __asm__(\"{instruction}\"); }}\nint main(void) {{ stray(); return 42; }}\n"
                ),
            );
            project.build_and_run(&format!("cc {flags} a.c")).code(132).stderr("error: CPU fault in `stray`: [...]");
        }
        project.kiln("run --cpu max a.elf").code(42);
    }
}

#[test]
fn a_fault_in_the_fault_handler_still_ends_the_run() {
    let project = Project::new();
    project.kiln(&format!("cc {RV32} runtime.c -o a.elf")).ok();
    project.kiln("run --timeout 60 --cpu rv32,c=false a.elf").code(132).stdout("").stderr("error: CPU fault [...]");
}

#[test]
fn a_program_can_keep_its_faults() {
    let project = Project::new();
    project.write(
        "a.c",
        "#include <unistd.h>\nvoid arm_hardfault_isr(void) { _exit(42); }\nint main(void) { __asm__(\"udf #0\"); }\n",
    );
    project.build_and_run(&format!("cc {M4F} a.c")).code(132);
    project.kiln("run --allow-faults a.elf").code(42).stderr("");
}

#[test]
fn a_hung_program_times_out() {
    let project = Project::new();
    project.write("a.c", "int main(void) { for (;;); }\n").kiln(&format!("cc {M4F} a.c")).ok();
    project
        .kiln("run --timeout 0.5 a.out")
        .code(124)
        .stderr("error: the program was still running after 0.5 s\n  backtrace:\n    0x[..] main\n");
}

#[test]
fn programs_run_stripped_and_without_our_note() {
    for project in with_each_qemu() {
        for flags in [M4F, A9, AARCH64, RV64] {
            project.kiln(&format!("cc {flags} runtime.c -s -o a.elf")).ok();
            project.kiln("run --timeout 60 a.elf").code(42).stdout(C_OUTPUT);
            project.llvm("llvm-objcopy", "--remove-section .crosskiln.note a.elf").ok();
            project.kiln("run --timeout 60 a.elf").code(42).stdout(C_OUTPUT);
        }
    }
}

#[test]
fn a_core_that_qemu_has_runs_without_a_note() {
    for project in with_each_qemu() {
        project.write("a.c", RETURNS_42);
        for (flags, cpu) in
            [(M0, "cortex-m0"), (M4F, "cortex-m4"), (A9, "cortex-a9"), (RV32, "rv32,[..]"), (RV64, "rv64,[..]")]
        {
            project.kiln(&format!("cc {flags} a.c")).ok();
            project.kiln("run -v a.out").code(42).stderr(&format!("crosskiln: [..] -cpu {cpu} [..]\n"));
        }
    }
}

#[test]
fn the_user_can_name_the_board() {
    let project = Project::new();
    project.kiln(&format!("cc {M0} runtime.c -o a.elf")).ok();
    for choice in ["--machine mps2-an500", "--cpu cortex-m7"] {
        project
            .kiln(&format!("run -v {choice} a.elf"))
            .code(42)
            .stderr("crosskiln: [..] -machine mps2-an500 -cpu cortex-m7 [..]\n");
    }
}

#[test]
fn files_that_are_not_programs_are_refused() {
    let project = Project::new();
    project.llvm("clang", &format!("{M4F} -x c /dev/null -c -o a.o")).ok();
    project.write("cut.elf", &project.read("a.o")[..70]);
    for (file, message) in [
        ("missing.elf", "error: [..]missing.elf[..]\n"),
        ("runtime.c", "error: `runtime.c` is not an ELF file\nhint: [..]\n"),
        ("a.o", "error: `a.o` is not a linked program\nhint: [..]\n"),
        ("cut.elf", "error: `cut.elf` is damaged or cut short\n[...]"),
    ] {
        project.kiln(&format!("run {file}")).code(2).stderr(message);
    }
}

#[test]
fn every_board_runs_without_a_word() {
    for project in with_each_qemu() {
        for (flags, address, exit, options) in [
            (M0, 0, THUMB_EXIT, "--machine microbit"),
            (M0, 0, THUMB_EXIT, "--machine mps2-an385"),
            (M0, 0, THUMB_EXIT, "--machine mps2-an386"),
            (M0, 0, THUMB_EXIT, "--machine mps2-an500"),
            (M0, 0x1000_0000, THUMB_EXIT, "--machine mps2-an505"),
            (M0, 0, THUMB_EXIT, "--machine mps3-an547"),
            (M0, 0x0800_0000, THUMB_EXIT, "--machine netduinoplus2"),
            (A9, 0, ARM_EXIT, ""),
            (A9, 0x4020_0000, ARM_EXIT, "--machine virt"),
            (AARCH64, 0x4020_0000, A64_EXIT, ""),
            (AARCH64, 0x4020_0000, A64_EXIT, "--machine none"),
            (AARCH64, 0x4020_0000, A64_EXIT, "--machine virt,gic-version=3"),
            (RV32, 0x8000_0000, RISCV_EXIT, "--machine none"),
            (RV64, 0x8000_0000, RISCV_EXIT, "--machine spike"),
            (RV64, 0x1000_0000, RISCV_EXIT, ""),
        ] {
            assemble(&project, flags, address, exit);
            let machine = options.strip_prefix("--machine ").unwrap_or("[..]");
            let outcome = project.kiln(&format!("run -v --timeout 60 {options} a.elf"));
            outcome.code(42).stdout("").stderr(&format!("crosskiln: [..] -machine {machine} [..]\n"));
        }
    }
}

#[test]
fn each_qemu_narrows_its_cpus_in_its_own_way() {
    const AMOADD: &str = "lla a0, 9f; .4byte 0x0005202f";
    const NEON: &str = ".fpu neon; vadd.i32 d0, d0, d0";
    const ENABLE_FPU: &str = "mov r0, #0xf00000; mcr p15, 0, r0, c1, c0, 2; isb; mov r0, #0x40000000; vmsr fpexc, r0";
    const VFP3: &str = "armv7 vfp2 vfp3 fp64";
    for project in with_each_qemu() {
        let run = || project.kiln("run --timeout 60 a.elf");
        for (isa, first, code) in [
            ("rv32i", "", 42),
            ("rv32e -mabi=ilp32e", "", 42),
            ("rv32imc", AMOADD, 132),
            ("rv32imac", AMOADD, 42),
            ("rv32imafc_zfh_zbb", "", 42),
            ("rv64gcv_zvl256b", "csrr a0, mhartid", 42),
        ] {
            let flags = format!("--target=riscv{}-unknown-elf -march={isa}", &isa[2..4]);
            assemble(&project, &flags, 0x8000_0000, &format!("{first}\n{RISCV_EXIT}"));
            run().code(code).stderr(if code == 42 { "" } else { "error: CPU fault[..]illegal instruction\n[...]" });
        }
        for (features, first, code) in [
            (VFP3.to_owned(), "vadd.f64 d0, d0, d0", 42),
            (VFP3.to_owned(), NEON, 132),
            (format!("{VFP3} d32"), "vadd.f64 d31, d31, d31", 42),
            (format!("{VFP3} d32 neon"), NEON, 42),
        ] {
            let firmware = format!("{ENABLE_FPU}\n{first}\n{ARM_EXIT}");
            assemble(&project, A9, 0, &with_note(&firmware, "arm", "bare metal", &features));
            run().code(code).stderr(if code == 42 { "" } else { "error: CPU fault[...]" });
            let linux = format!("{first}\nmov r0, #42; mov r7, #1; svc #0");
            assemble(&project, A9, 0x10000, &with_note(&linux, "arm", "Linux", &features));
            run().code(code).stderr(if code == 42 { "" } else { "[..]Illegal instruction[..]\n" });
        }
        for (first, code) in [("", 42), (".4byte 0x0001202f # amoadd", 132)] {
            let linux = with_note(&format!("{first}\nli a0, 42; li a7, 93; ecall"), "riscv64", "Linux", "i m zmmul");
            assemble(&project, "--target=riscv64-unknown-elf -march=rv64im", 0x10000, &linux);
            let outcome = run().code(code);
            assert!(code != 42 || outcome.stderr.is_empty(), "{outcome:?}");
        }
    }
}

#[test]
fn what_a_qemu_has_is_asked_again_when_it_is_replaced() {
    let project = Project::new();
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let project = project.env("PATH", &path);
    project.write("bin/qemu-system-aarch64", "#!/bin/sh\nexec \"$0.real\" \"$@\"\n");
    project.exec("chmod", "+x bin/qemu-system-aarch64").ok();
    let set_memory = ".arch armv8.8-a; mov x0, #0x41000000; mov x1, #8; setp [x0]!, x1!, xzr";
    let code = with_note(&format!("{set_memory}\n{A64_EXIT}"), "aarch64", "bare metal", "v8a mops");
    assemble(&project, AARCH64, 0x4020_0000, &code);
    let run_with = |folder: std::path::PathBuf| {
        project
            .exec("ln", &format!("-sf '{}/qemu-system-aarch64' bin/qemu-system-aarch64.real", folder.display()))
            .ok();
        project.kiln("run --timeout 60 a.elf")
    };
    run_with("/usr/bin".into()).code(1).stderr("error: this QEMU has no CPU with `mops`\nhint: [..]\n");
    run_with(installed("qemu-10/usr/bin")).code(42).stderr("");
}

#[test]
fn the_file_and_no_symbol_tells_firmware_from_a_linux_program() {
    let project = Project::new();
    let link_for_a_kernel = |flags: &str, code: &str| {
        project.write("a.s", format!(".globl _start\n_start:\n{code}\n"));
        project.llvm("clang", &format!("{flags} -nostdlib -static -fuse-ld=lld a.s -o a.elf")).ok();
    };
    let firmware = format!(".globl __libc_start_main; __libc_start_main: mrs x2, CurrentEL\n{A64_EXIT}; svc #0");
    assemble(&project, AARCH64, 0x4040_0000, &firmware);
    project.kiln("run --timeout 60 a.elf").code(42).stderr("");
    link_for_a_kernel(&format!("{AARCH64} -s"), &firmware);
    project.kiln("run --timeout 60 a.elf").code(42).stderr("");

    for (flags, exit) in [
        (MUSL, "mov x0, #42; mov x8, #93; svc #0"),
        ("--target=armv7-linux-musleabi", "mov r0, #42; mov r7, #1; svc #0"),
        ("--target=riscv64-linux-musl", "li a0, 42; li a7, 93; ecall"),
    ] {
        link_for_a_kernel(flags, exit);
        project.kiln("run --timeout 60 a.elf").code(42).stderr("");
    }
    project.kiln("run -v --timeout 0.1 --machine none a.elf").stderr("crosskiln: [..] -machine none [...]");

    project.kiln(&format!("cc {MUSL} runtime.c -lm -o a.elf")).ok();
    project.kiln("run --machine virt a.elf").code(2).stderr("error: a Linux program runs without a machine\n[...]");
    project.llvm("llvm-objcopy", "--remove-section .crosskiln.note --strip-sections a.elf").ok();
    project.kiln("run --timeout 60 a.elf").code(42).stdout(C_OUTPUT);
}

#[test]
fn a_program_that_did_not_finish_never_exits_with_0() {
    const RESET: &str = "ldr r0, =0xe000ed0c; ldr r1, =0x05fa0004; str r1, [r0]; b .";
    for project in with_each_qemu() {
        let ends = |options: &str, code, cause: &str| {
            let outcome = project.kiln(&format!("run --timeout 60 {options} a.elf"));
            outcome.code(code).stderr(&format!("[...]error: the program did not finish\n  {cause}\n[...]"));
        };
        assemble(&project, AARCH64, 0x4020_0000, "ldr w0, =0x84000008; hvc #0; b .");
        ends("", 125, "it turned the board off");
        ends("--qemu-arg=--version", 125, "QEMU ended before it started the program");
        assemble(&project, M0, 0, RESET);
        ends("", 125, "it reset the board 100 times");
        ends("--qemu-arg=-no-reboot", 125, "it reset the board");
        assemble(&project, M0, 0, "cpsid i; ldr r0, =0xdfff0000; mov sp, r0; udf #0");
        ends("--allow-faults", 134, "QEMU aborted, as it does when a core locks up");
        let locked_up = project.kiln("run --timeout 60 a.elf").code(132);
        locked_up.stderr("[...]error: CPU fault: undefined instruction\nhint: [..]\n");

        assemble(&project, M0, 0, "adr r1, 1f; movs r0, #4; bkpt #0xab; 2: wfi; b 2b; .balign 4; 1: .asciz \"up\\n\"");
        for (signal, code) in [(Signal::TERM, 125), (Signal::INT, 125), (Signal::HUP, 125), (Signal::KILL, 137)] {
            let args = "run --timeout 60 --qemu-arg=-pidfile --qemu-arg=pid a.elf";
            let mut run = project.command(BINARY, args).spawn().unwrap();
            run.stdout.as_mut().unwrap().read_exact(&mut [0; 3]).unwrap();
            kill_process(Pid::from_raw(project.text("pid").trim().parse().unwrap()).unwrap(), signal).unwrap();
            Outcome::from(run.wait_with_output().unwrap()).code(code).stderr("[...]did not finish\n  QEMU was [..]\n");
        }
    }
}

#[test]
fn a_program_may_reset_the_board_or_exit_through_its_test_device() {
    let reset_once = "ldr r0, =0x20000000; ldr r1, [r0]; cmp r1, #0; bne 1f; str r0, [r0]
        ldr r0, =0xe000ed0c; ldr r1, =0x05fa0004; str r1, [r0]; b .; 1:";
    for project in with_each_qemu() {
        assemble(&project, M0, 0, &format!("{reset_once} {THUMB_EXIT}"));
        project.kiln("run --timeout 60 --machine mps2-an385 a.elf").code(42).stderr("");
        for (value, code) in [(0x5555, 0), ((42 << 16) | 0x3333, 42)] {
            assemble(&project, RV32, 0x8000_0000, &format!("li a0, 0x100000; li a1, {value}; sw a1, 0(a0); j ."));
            project.kiln("run --timeout 60 a.elf").code(code).stderr("");
        }
    }
}

#[test]
fn the_run_ends_when_its_reader_has_gone() {
    let project = Project::new();
    project.write("a.c", "#include <stdio.h>\nint main(void) { for (;;) puts(\"tick\"); }\n");
    for (flags, options) in [(M4F, ""), (MUSL, ""), (MUSL, "--runner 'sh -c \"echo tick; sleep 100\"'")] {
        project.kiln(&format!("cc {flags} a.c")).ok();
        let mut run = project.command(BINARY, &format!("run --timeout 60 {options} a.out")).spawn().unwrap();
        assert_eq!(BufReader::new(run.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "tick");
        Outcome::from(run.wait_with_output().unwrap()).code(141).stderr("");
    }
}

#[test]
fn the_console_reaches_a_file_and_a_socket() {
    let project = Project::new();
    project.write(
        "a.c",
        "#include <stdio.h>\nvoid sys_semihost_write0(const char *);\n\
         int main(void) { sys_semihost_write0(\"console\\n\"); puts(\"stdout\"); return 42; }\n",
    );
    project.kiln(&format!("cc {M4F} a.c")).ok();
    let run_into = |stdout: Stdio| {
        Outcome::from(project.command(BINARY, "run --timeout 60 a.out").stdout(stdout).output().unwrap()).code(42);
    };
    run_into(std::fs::File::create(project.path("out")).unwrap().into());
    assert_eq!(project.text("out"), "console\nstdout\n");

    let (ours, theirs) = UnixStream::pair().unwrap();
    run_into(OwnedFd::from(theirs).into());
    let text = std::io::read_to_string(ours).unwrap();
    assert!(["console\nstdout\n", "stdout\nconsole\n"].contains(&text.as_str()), "{text}");
}

#[test]
fn firmware_cannot_start_a_command_on_the_host() {
    // Semihosting's `SYS_SYSTEM`, with the address and the length of a command.
    const BLOCK: &str = ".balign 8; 1: .dc.a 2f, 9; 2: .asciz \"touch ran\"";
    let riscv = "lla a1, 1f; li a0, 0x12; .balign 16; .option push; .option norvc
        slli zero, zero, 31; ebreak; srai zero, zero, 7; .option pop";
    for project in with_each_qemu() {
        for (flags, address, call, exit) in [
            (M0, 0, "adr r1, 1f; movs r0, #0x12; bkpt #0xab", THUMB_EXIT),
            (A9, 0, "adr r1, 1f; mov r0, #0x12; svc #0x123456", ARM_EXIT),
            (AARCH64, 0x4020_0000, "adr x1, 1f; mov x0, #0x12; hlt #0xf000", A64_EXIT),
            (RV32, 0x8000_0000, riscv, RISCV_EXIT),
            (RV64, 0x8000_0000, riscv, RISCV_EXIT),
        ] {
            assemble(&project, flags, address, &format!("{call}\n{exit}\n{BLOCK}"));
            let outcome = project.kiln("run --timeout 60 --qemu-arg=-sandbox --qemu-arg=off a.elf");
            assert!(!project.path("ran").exists(), "{flags}");
            // Later QEMUs make the call fail, and let the program go on.
            if outcome.code != 42 {
                outcome
                    .code(159)
                    .stderr("error: the program did not finish\n  QEMU's sandbox ended it[..]\nhint: [..]\n");
            }
        }
    }
}

/// A project in which `qemu-system-arm` runs these lines of shell first, and `a.elf` exits with 42.
fn with_qemu_wrapper(lines: &str) -> Project {
    let project = Project::with_empty_store();
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let real = which::which("qemu-system-arm").unwrap();
    project.write("bin/qemu-system-arm", format!("#!/bin/sh\n{lines}\nexec '{}' \"$@\"\n", real.display()));
    project.exec("chmod", "+x bin/qemu-system-arm").ok();
    assemble(&project, M0, 0, THUMB_EXIT);
    project.env("PATH", &path)
}

#[test]
fn a_qemu_without_a_sandbox_runs_nothing() {
    let refuse = "case $* in *-sandbox*) [ -e allowed ] || { echo 'support is not enabled' >&2; exit 1; } esac";
    let project = with_qemu_wrapper(refuse);
    project.kiln("run a.elf").code(1).stderr(
        "error: `[..]` cannot keep firmware from starting commands on this machine\n  it refuses [..]\n  support is not enabled\nhint: [..]\n",
    );
    project.write("allowed", "").kiln("run a.elf").code(42);
}

#[test]
fn qemu_gets_none_of_our_credentials() {
    let project = with_qemu_wrapper("env >> seen").env("CROSSKILN_REMOTE_TOKEN", "hush").env("ANY_NAME", "hush");
    project.kiln("run a.elf").code(42);
    assert!(project.text("seen").contains("PATH=") && !project.text("seen").contains("hush"));
}

#[test]
fn a_starved_qemu_is_asked_again() {
    let starve = "case $* in *-audio*) [ -e fed ] || { echo 'qemu: memory: Cannot allocate memory' >&2; exit 1; } esac";
    let project = with_qemu_wrapper(&format!("{starve}\necho \"$*\" >> asked"));
    project.kiln("run a.elf").code(1).stderr("error: `[..]` failed when it was asked [...]");
    project.write("fed", "").kiln("run a.elf").code(42);
    assert!(project.text("asked").contains("-audio"));
}

#[test]
fn a_runner_gets_the_arguments_once_or_the_run_is_refused() {
    let project = Project::new();
    for (runner, said) in [("echo", "p a b\n"), ("echo {args}", "a b p\n"), ("echo {args} {program}", "a b p\n")] {
        project.kiln(&format!("run --runner '{runner}' p a b")).ok().stdout(said);
    }
    project.kiln("run --runner 'echo {program}' p a b").says("error: the runner has no place for [..]\nhint: [..]\n");
}
