//! `run` boots raw images, Intel HEX and position-independent firmware.

use super::*;

/// Converts `a.elf` into `a.bin` and `a.hex`.
fn flatten(project: &Project) {
    project.llvm("llvm-objcopy", "-O binary a.elf a.bin").ok();
    project.llvm("llvm-objcopy", "-O ihex a.elf a.hex").ok();
}

#[test]
fn images_of_our_own_programs_need_no_options() {
    let project = Project::new();
    project.write("a.c", "#include <stdio.h>\nint main(int argc, char **argv) { puts(argv[1]); return 40 + argc; }\n");
    for flags in [M4F, A9, AARCH64, RV32] {
        project.kiln(&format!("cc {flags} a.c -o a.elf")).ok();
        flatten(&project);
        for file in ["a.bin", "a.hex"] {
            project.kiln(&format!("run --timeout 60 {file} 'a b'")).code(42).stdout("a b\n").stderr("");
        }
    }
}

#[test]
fn other_images_boot_on_the_machine_that_is_named() {
    // Each jumps to an absolute address first, and so works only where it was linked.
    let thumb = format!("ldr r0, =1f + 1; bx r0; 1: {THUMB_EXIT}");
    let (arm, a64) = (format!("ldr pc, =1f; 1: {ARM_EXIT}"), format!("ldr x0, =1f; br x0; 1: {A64_EXIT}"));
    let riscv = format!(".option norvc; li a0, 1; slli a0, a0, 31; jr 12(a0); {RISCV_EXIT}");
    for project in with_each_qemu() {
        for (flags, address, code, options, for_raw) in [
            (M0, 0, &thumb, "--machine mps2-an385", ""),
            (M0, 0, &thumb, "--cpu cortex-m4", ""),
            (M0, 0x1000_0000, &thumb, "--machine mps2-an505", ""),
            (M0, 0x0800_0000, &thumb, "--machine netduinoplus2", ""),
            (A9, 0x4030_0000, &arm, "--machine virt --cpu cortex-a15", "--load-address 0x40300000"),
            (A9, 0x10_0000, &arm, "--machine xilinx-zynq-a9", "--load-address 0X10_0000"),
            (AARCH64, 0x4008_0000, &a64, "--machine virt --arch AArch64", "--load-address 0x40080000"),
            (RV32, 0x8000_0000, &riscv, "--machine virt --cpu rv32", ""),
            (RV64, 0x8000_0000, &riscv, "--machine spike --arch riscv64", ""),
        ] {
            assemble(&project, flags, address, code);
            flatten(&project);
            project.kiln(&format!("run --timeout 60 {options} a.hex")).code(42).stderr("");
            project.kiln(&format!("run --timeout 60 {options} {for_raw} a.bin")).code(42).stderr("");
        }
    }
}

#[test]
fn a_stack_pointer_that_looks_like_a_coff_header_is_still_a_raw_images() {
    let project = Project::new();
    assemble(&project, M0, 0, THUMB_EXIT);
    flatten(&project);
    for machine in [0x8664u16, 0xaa64, 0x014c, 0x01c4] {
        let image = [&machine.to_le_bytes()[..], &[0, 0x20], &project.read("a.bin")[4..], &[0; 64]].concat();
        project.write("b.bin", &image).write("b", &image);
        for file in ["b.bin", "--load-address 0 b"] {
            project.kiln(&format!("run --timeout 60 --machine mps2-an385 {file}")).code(42).stderr("");
        }
    }
}

#[test]
fn the_device_tree_of_virt_keeps_out_of_the_programs_way() {
    let boards = [(A9, ARM_EXIT, "--machine virt --cpu cortex-a15"), (AARCH64, A64_EXIT, "--machine virt")];
    for project in with_each_qemu() {
        for (flags, exit, options) in boards {
            for (code, data) in [(0x4000_0000, 0x4040_0000), (0, 0x4040_0000), (0x4020_0000, 0x4040_0000)] {
                project.write("a.s", format!(".globl _start\n_start: {exit}\n.section .far, \"aw\"; .word 1"));
                project
                    .write("a.ld", format!("SECTIONS {{ .text {code} : {{ *(.text) }} .far {data} : {{ *(.far) }} }}"));
                project.llvm("clang", &format!("{flags} -nostdlib -fuse-ld=lld -T a.ld a.s -o a.elf")).ok();
                project.kiln(&format!("run --timeout 60 {options} a.elf")).code(42).stderr("");
            }
        }
    }
}

#[test]
fn a_named_cpu_without_zcd_runs_zcmp() {
    // QEMU 7.2 has neither.
    for project in with_each_qemu().into_iter().skip(1) {
        for isa in ["rv32imac_zcmp", "rv32imafd_zca_zcmp"] {
            let code = format!(
                "lla sp, 1f; cm.push {{ra}}, -16; lla a0, 1f - 16; beq a0, sp, 2f; unimp; .skip 64; 1: 2: {RISCV_EXIT}"
            );
            assemble(&project, &format!("--target=riscv32-none-elf -march={isa}"), 0x8000_0000, &code);
            project.kiln("run --timeout 60 --machine virt --cpu rv32,zcd=false,zcmp=true a.elf").code(42);
        }
    }
}

#[test]
fn a_raw_image_may_span_two_memories() {
    let project = Project::new();
    project.write("a.s", format!(".section .vectors, \"a\"; .word 0x20001000, 1f + 1; .text; 1: {THUMB_EXIT}"));
    project.write("a.ld", "SECTIONS { .vectors 0 : { *(.vectors) } .text 0x1000000 : { *(.text) } }");
    project.llvm("clang", &format!("{M0} -nostdlib -fuse-ld=lld -T a.ld a.s -o a.elf")).ok();
    flatten(&project);
    project.kiln("run --timeout 60 --machine mps3-an547 a.bin").code(42).stderr("");
}

#[test]
fn intel_hex_is_read_as_editors_save_it_and_refused_if_damaged() {
    let project = Project::new();
    assemble(&project, M0, 0, THUMB_EXIT);
    flatten(&project);
    let sound = project.text("a.hex").replace('\r', "");
    let run = |name: &str, text: &[u8]| project.write(name, text).kiln(&format!("run --machine microbit {name}"));
    let utf16 = Vec::from_iter(format!("\u{feff}{sound}").encode_utf16().flat_map(u16::to_le_bytes));
    run("A.HEX", format!("\u{feff}\r\n{}\x1a", sound.replace('\n', " \r\n\r\n")).as_bytes()).code(42);
    run("no-ending", sound.to_lowercase().trim_end().as_bytes()).code(42);
    run("a.hex", &utf16).code(42);

    for (text, place, cause) in [
        (sound.replacen("00100020", "00100021", 1), "line 1 of ", "its checksum is [..], and its bytes give [..]"),
        (sound.replacen("00100020", "001000", 1), "line 1 of ", "it announces 16 bytes of data, and has 15"),
        (sound.replace(":00000001FF\n", ""), "", "it has no end-of-file record, so it may be cut short"),
        (sound.repeat(2), "line [..] of ", "it follows the end-of-file record"),
        (format!("\nS00600004844521B\n{sound}"), "line 2 of ", "it does not start with `:`"),
        (":00000001FF".into(), "", "it holds no data"),
    ] {
        let message = format!("error: {place}`a.hex` is not valid Intel HEX\n  {cause}\nhint: [..]\n");
        run("a.hex", text.as_bytes()).code(2).stderr(&message);
    }
}

#[test]
fn what_an_image_does_not_say_is_asked_for() {
    let project = Project::new();
    assemble(&project, M0, 0x0900_0000, THUMB_EXIT);
    flatten(&project);
    project.write("zeros.bin", [0; 64]).write("empty.bin", "");
    for (args, message) in [
        ("a.bin", "`a.bin` does not say which CPU it is for\nhint: [..]`--machine mps2-an386`[..]"),
        ("--arch arm a.hex", "`a.hex` does not say which CPU it is for\n[..]\nhint: add `--machine` or `--cpu`"),
        ("--machine virt a.hex", "`a.hex` does not say which CPU it is for\n[..]\nhint: [..]`--arch riscv64`"),
        ("--machine made-up a.hex", "no QEMU for Arm or RISC-V has the machine `made-up`\nhint: [..]"),
        ("--machine netduinoplus2 a.hex", "`netduinoplus2` has no memory at 0x9000000, where `a.hex` lies\n[...]"),
        (
            "--machine netduinoplus2 a.bin",
            "`a.bin` does not say where [...] 0x8000000-0x80fffff [...]--load-address[..]",
        ),
        ("--machine virt --arch aarch64 a.bin", "`a.bin` does not say where it is to be loaded\n[...]"),
        ("--machine microbit --load-address 0x10000000 a.bin", "`microbit` has no memory at 0x10000000[...]"),
        ("--machine microbit --load-address 0x100000000 a.bin", "the address [..] is beyond the reach [...]"),
        ("--machine microbit zeros.bin", "`zeros.bin` does not start with a Cortex-M's vector table\n[...]"),
        ("--machine microbit empty.bin", "`empty.bin` is empty\nhint: [..]"),
        ("--load-address 0 a.hex", "`a.hex` states its own addresses[...]"),
        ("--load-address 0 a.elf", "`a.elf` states its own addresses[...]"),
        ("--load-address 08000000 a.bin", "[..]expected a hexadecimal address[...]"),
        ("--arch riscv32 a.elf", "`a.elf` is for 32-bit Arm, not for RV32\nhint: [..]"),
    ] {
        project.kiln(&format!("run --timeout 60 {args}")).code(2).stderr(&format!("error: {message}\n"));
    }
    let outcome = project.kiln("run --timeout 60 --machine virt --arch riscv32 zeros.bin");
    outcome.code(132).stderr("error: CPU fault[...]\n  the image was loaded at 0x80000000; [...]");
}

#[test]
fn position_independent_firmware_is_moved_into_ram() {
    let link = |project: &Project, flags: &str, code: &str| {
        let data = ".data; .balign 8; 8: .dc.a 0x20026, 0";
        project.write(
            "a.s",
            format!(".globl _start; .type _start, %function; _start: {code}; .size _start, . - _start; {data}"),
        );
        project.write("a.ld", "SECTIONS { . = 0; .text : { *(.text) } }");
        project
            .llvm("clang", &format!("{flags} -nostdlib -fuse-ld=lld -Wl,-pie,--no-dynamic-linker -T a.ld a.s -o a.elf"))
            .ok();
    };
    // Each writes its exit code to its own data, which works only in RAM.
    let a64 = "adr x1, 8f; mov x2, #42; str x2, [x1, #8]; mov x0, #0x18; hlt #0xf000";
    let riscv = "lla a1, 8f; li a2, 42; sw a2, 8(a1); li a0, 0x20; .balign 16; .option norvc
        slli zero, zero, 31; ebreak; srai zero, zero, 7";
    for project in with_each_qemu() {
        let run = |options: &str| project.kiln(&format!("run --timeout 60 {options} a.elf"));
        for (flags, code, ram, elsewhere) in
            [(AARCH64, a64, "0x40200000", "0x50000000"), (RV64, riscv, "0x80000000", "0x90000000")]
        {
            link(&project, flags, code);
            run("--machine virt").code(42).stderr(&format!("note: `a.elf` [..] is loaded at {ram} instead of 0x0\n"));
            run(&format!("--machine virt --load-address {elsewhere}")).code(42).stderr("");
            run("--machine none").code(42).stderr("");
        }
        run("--machine virt --load-address 0x80000002").code(2).stderr("error: the program cannot be loaded at [...]");
        link(&project, RV64, "nop; unimp");
        run("--machine virt")
            .code(132)
            .stderr("[...]CPU fault in `_start`[..]\n  the instruction is at 0x800000[..]\n[...]");
    }
}
