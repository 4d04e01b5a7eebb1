//! Start-up code, vector tables and linker scripts.

use crate::support::*;

const NEWLIB: &str = "--kiln-libc=newlib";
/// The default `crt0.o`, as firmware links it.
const FIRMWARE: &str = "-T picolibc.ld -lsemihost";

/// Raises NMI, SVC, PendSV and SysTick, and then a fault whose handler ends the program.
const M_HANDLERS: &str = r#"
#include <unistd.h>
static volatile int seen;
void NMI_Handler(void) { seen += 2; }
/* An RTOS needs the exception's own link register. */
void SVC_Handler(void) { seen += (unsigned)__builtin_return_address(0) >= 0xffffffe0 ? 4 : 0; }
void PENDSV(void) { seen += 16; }
void SysTick_Handler(void) { seen += 20; }
void HardFault_Handler(void) { _exit(seen); }
int main(void) {
    *(volatile unsigned *)0xe000ed04 = 1u << 31 | 1u << 28 | 1u << 26;
    __asm__ volatile("dsb; isb; svc 0; udf 0" ::: "memory");
}
"#;

const A_HANDLERS: &str = r#"
#include <unistd.h>
static volatile int seen;
__attribute__((interrupt("SWI"))) void SVC_Handler(void) { seen += 42; }
__attribute__((target("thumb"))) void Undef_Handler(void) { _exit(seen); }
int main(void) { __asm__ volatile("svc 0; udf 0" ::: "memory", "lr"); }
"#;

#[track_caller]
fn handlers_run(flags: &str, source: &str) {
    let project = Project::new();
    project.write("a.c", source);
    for link in ["-DPENDSV=PendSV_Handler".to_owned(), format!("-DPENDSV=arm_pendsv_isr -flto {FIRMWARE}")] {
        project.kiln(&format!("cc {flags} a.c {link} -o a.elf")).ok();
        project.kiln("run --timeout 60 --allow-faults a.elf").code(42);
    }
}

#[test]
fn handlers_run_under_their_cmsis_names_and_under_picolibcs() {
    for flags in [M0, M4F, &format!("{M4F} {NEWLIB}")] {
        handlers_run(flags, M_HANDLERS);
    }
    handlers_run(A9, A_HANDLERS);
}

#[test]
#[ignore = "slow sweep"]
fn handlers_run_on_further_targets() {
    handlers_run(&format!("{M0} --kiln-libc=newlib-nano"), M_HANDLERS);
    handlers_run("--target=arm-none-eabi -mcpu=cortex-m33 -mexecute-only", M_HANDLERS);
    handlers_run(&format!("{A9} {NEWLIB}"), A_HANDLERS);
    handlers_run("--target=arm-none-eabi -mcpu=cortex-r52 -mfloat-abi=hard -mthumb", A_HANDLERS);
}

#[test]
#[ignore = "slow sweep"]
fn start_up_code_reaches_across_megabytes_of_code() {
    let project = Project::new();
    let filler = r#"__attribute__((naked, used, retain)) void filler(void) { __asm__(".space 3000000"); }"#;
    project.write("a.c", format!("{filler}\nint main(void) {{ return 42; }}\n"));
    let nano = "--kiln-libc=newlib-nano";
    for (target, libc) in [(RV32, ""), (RV32, NEWLIB), (RV64, nano), (M4F, NEWLIB), (A9, NEWLIB), (AARCH64, NEWLIB)] {
        project.kiln(&format!("cc {target} {libc} a.c -o a.elf")).ok();
        project.kiln("run --timeout 60 a.elf").code(42);
    }
}

/// `check` is an expression that needs what start-up code has to enable, and gives 42.
#[track_caller]
fn each_crt0_enables(flags: &str, declarations: &str, check: &str) {
    let project = Project::new();
    project.write("a.c", format!("#include <unistd.h>\n{declarations}\nint main(void) {{ _exit({check}); }}\n"));
    let variants: &[&str] = if flags.contains(NEWLIB) { &["semihost"] } else { &["hosted", "minimal", "semihost"] };
    for start in [String::new()].into_iter().chain(variants.iter().map(|name| format!("-nostartfiles -lcrt0-{name}"))) {
        project.kiln(&format!("cc {flags} a.c {start} {FIRMWARE} -o a.elf")).ok();
        // A toolchain gives a plain AArch64 runtime to programs for cores with SVE.
        let cpu = if flags == AARCH64 { "--cpu max" } else { "" };
        project.kiln(&format!("run --timeout 60 {cpu} a.elf")).code(42);
    }
}

const USES_FPU: &str = "volatile float half = 0.5f;";

#[test]
fn each_crt0_enables_the_units_that_the_program_uses() {
    for flags in [A9, RV64] {
        each_crt0_enables(flags, USES_FPU, "half * 84");
    }
    let sve = "int lanes(void) { long n; __asm__ volatile(\".arch_extension sve; cntb %0\" : \"=r\"(n)); return n; }";
    each_crt0_enables(AARCH64, sve, "lanes() >= 16 ? 42 : 1");
}

#[test]
#[ignore = "slow sweep"]
fn each_crt0_sets_up_what_further_flags_need() {
    let recursion = "volatile int table[2048];\n\
                     int deep(int n) { volatile int kept = 1; return n ? deep(n - 1) + kept : 0; }\n\
                     int spoilt(void) { int any = 0; for (int i = 0; i < 2048; i++) any |= table[i]; return any; }";
    let shadow = "-fsanitize=shadow-call-stack";
    for flags in
        [format!("{RV32} {shadow}"), format!("{RV32} {shadow} {NEWLIB}"), format!("{AARCH64} {shadow} -ffixed-x18")]
    {
        each_crt0_enables(&flags, recursion, "deep(10000) == 10000 && !spoilt() ? 42 : 1");
    }
    each_crt0_enables("--target=arm-none-eabi -mcpu=arm1176jzf-s -mfloat-abi=hard", USES_FPU, "half * 84");
    let vector =
        "int lanes(void) { long n; __asm__ volatile(\"vsetivli %0, 2, e8, m1, ta, ma\" : \"=r\"(n)); return n; }";
    each_crt0_enables("--target=riscv64-unknown-elf -march=rv64gcv -mcmodel=medany", vector, "lanes() * 21");
}

#[test]
fn firmware_without_thread_locals_or_a_heap_gets_neither() {
    let project = Project::new();
    project.write(
        "board.ld",
        "MEMORY { flash : ORIGIN = 0, LENGTH = 64K\n ram : ORIGIN = 0x20000000, LENGTH = 16K }\nENTRY(reset)\n\
         SECTIONS { .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } >flash\n .ARM.exidx : { *(.ARM.exidx*) } >flash\n\
         .fini_array : { __fini_array_start = .; KEEP(*(.fini_array*)) __fini_array_end = .; } >flash\n\
         .bss : { *(.bss*) } >ram }\n",
    );
    project.write(
        "a.c",
        "#include <math.h>\n#include <stdlib.h>\n#include <unistd.h>\n\
         static void bye(void) { write(1, \"bye\", 3); }\n\
         void reset(void) {\n\
             *(volatile unsigned *)0xe000ed88 |= 0xf << 20;\n\
             __asm__ volatile(\"dsb; isb\" ::: \"memory\");\n\
             volatile double one = 1;\n\
             atexit(bye);\n\
             exit(isnan(log(-one)) && isnan(sqrtf(-one)) ? 42 : 1);\n\
         }\n\
         __attribute__((section(\".vectors\"))) void *const vectors[] = {(void *)0x20004000, reset};\n",
    );
    project.build_and_run(&format!("cc {M4F} -nostartfiles -T board.ld a.c -lsemihost")).code(42).stdout("bye");
    let symbols = project.llvm("llvm-nm", "--defined-only a.elf").ok().stdout;
    assert!(!symbols.contains(" errno\n") && !symbols.contains("malloc") && !symbols.contains("sbrk"), "{symbols}");
}

/// eld puts orphans before the vector table, does not advance over `.tbss`, and ignores padding before the unwind table.
#[test]
fn scripts_suit_eld_and_leave_no_orphans() {
    let project = Project::new();
    project.write("crosskiln.toml", variant("m4f", M4F) + "[llvm]\nlinker = 'eld'\n");
    let library = project.kiln("c++ --kiln-variant=m4f -print-libgcc-file-name").ok().stdout;
    let for_eld = std::path::Path::new(library.trim()).with_file_name("picolibcpp.ld");
    let script = std::fs::read_to_string(&for_eld).unwrap();
    assert_matches(&script, "[...]. = ALIGN(4);\n\n\t\tPROVIDE(__exidx_start[...]\n\t.tbss_space (NOLOAD) : {[...]");

    // lld reads that script too, and can list the orphans.
    let board = "-nostartfiles -lcrt0-semihost -lsemihost -Wl,--orphan-handling=warn,--build-id -T";
    let cxx = format!("c++ {M4F} runtime.cpp {board}");
    for (link, output) in [
        (format!("{cxx} '{}'", for_eld.display()), CXX_OUTPUT),
        (format!("{cxx} picolibcpp.ld"), CXX_OUTPUT),
        (format!("c++ {AARCH64} runtime.cpp {board} picolibcpp.ld"), CXX_OUTPUT),
        (format!("cc {RV32} runtime.c {board} picolibc.ld"), C_OUTPUT),
        (format!("cc {M4F} {NEWLIB} runtime.c -lm {board} newlib.ld"), C_OUTPUT),
    ] {
        let warnings = project.kiln(&format!("{link} -o a.elf")).ok().stderr;
        let not_allocated = [".comment", ".symtab", ".shstrtab", ".strtab", ".attributes", ".debug_"];
        let is_orphan =
            |line: &&str| line.contains("being placed") && !not_allocated.iter().any(|name| line.contains(name));
        assert_eq!(warnings.lines().find(is_orphan), None, "{link}");
        project.kiln("run --timeout 60 a.elf").code(42).stdout(output);
    }
}
