//! `run` passes on arguments, streams, files and the exit code, and reports faults.

use crate::support::*;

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
    let project = Project::new();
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

#[test]
fn a_fault_ends_the_run_and_names_the_function() {
    let project = Project::new();
    project.write(
        "fault.c",
        "#include <stdio.h>\nvoid poke(long at) { *(volatile int *)at = 1; }\n\
         int main(void) { printf(\"before\"); poke((long)0xdfff0000dfff0000); puts(\"after\"); }\n",
    );
    for flags in [M0, M4F, AARCH64, RV32, RV64] {
        project.build_and_run(&format!("cc {flags} -w fault.c")).code(139).stdout("before").stderr(
            "error: CPU fault in `poke`: bad memory access\n  the instruction is at 0x[..]\n  it tried to reach 0x[..]dfff0000\nhint: [..]\n",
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

#[test]
fn the_cpu_has_no_extensions_to_spare() {
    let project = Project::new();
    for (flags, instruction) in [
        (M0, ".inst.w 0xfb90f0f0 @ sdiv"),
        (RV32, ".4byte 0x20a52533 # sh1add"),
        (AARCH64, ".inst 0xb82003ff // stadd"),
    ] {
        project.write(
            "a.c",
            format!("void stray(void) {{ __asm__(\"{instruction}\"); }}\nint main(void) {{ stray(); return 42; }}\n"),
        );
        project.build_and_run(&format!("cc {flags} a.c")).code(132).stderr("error: CPU fault in `stray`: [...]");
    }
    project.kiln("run --cpu max a.elf").code(42);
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
    project.kiln("run --timeout 0.5 a.out").code(124).stderr("error: the program was still running after 0.5 s\n");
}

#[test]
fn programs_run_stripped_and_without_our_note() {
    let project = Project::new();
    for flags in [M4F, A9, AARCH64, RV64] {
        project.kiln(&format!("cc {flags} runtime.c -s -o a.elf")).ok();
        project.kiln("run --timeout 60 a.elf").code(42).stdout(C_OUTPUT);
        project.llvm("llvm-objcopy", "--remove-section .crosskiln.note a.elf").ok();
        project.kiln("run --timeout 60 a.elf").code(42).stdout(C_OUTPUT);
    }
}

#[test]
fn a_core_that_qemu_has_runs_without_a_note() {
    let project = Project::new();
    project.write("a.c", RETURNS_42);
    for (flags, cpu) in
        [(M0, "cortex-m0"), (M4F, "cortex-m4"), (A9, "cortex-a9"), (RV32, "rv32,[..]"), (RV64, "rv64,[..]")]
    {
        project.kiln(&format!("cc {flags} a.c")).ok();
        project.kiln("run -v a.out").code(42).stderr(&format!("crosskiln: [..] -cpu {cpu} [..]\n"));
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
