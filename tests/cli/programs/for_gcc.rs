//! Programs that were written for GCC: its specs files, its libraries' names and its start-up code.

use crate::support::*;

const NANO: &str = "--specs=nano.specs";
/// These scripts have no thread-locals, so picolibc must have none.
const PICOLIBC: &str = "--kiln-threads=false";
const FLOATS: &str = "-u _printf_float -u _scanf_float";

/// With `reset.ld`, for the M4F's own reset code, and `loaded.ld`, for a loader that fills RAM at `ram`.
pub fn vendors_project(ram: u64) -> Project {
    let project = Project::new();
    let sections = include_str!("../../programs/gcc/board.ld");
    let flash = "FLASH (rx) : ORIGIN = 0, LENGTH = 1M\nRAM (rwx) : ORIGIN = 0x20000000, LENGTH = 256K";
    project.write("reset.ld", format!("ENTRY(Reset_Handler)\nMEMORY {{ {flash} }}\n{sections}"));
    let in_ram = sections.replace(" AT>FLASH", "").replace(">FLASH", ">RAM");
    project.write("loaded.ld", format!("MEMORY {{ RAM (rwx) : ORIGIN = {ram:#x}, LENGTH = 1M }}\n{in_ram}"));
    project.write("reset.c", include_str!("../../programs/gcc/reset.c"));
    project.write("system.c", include_str!("../../programs/gcc/system.c"));
    project.write("main.c", include_str!("../../programs/gcc/main.c"));
    project.write("heap.c", include_str!("../../programs/gcc/heap.c"));
    project
}

#[test]
fn a_specs_file_chooses_the_c_library_and_an_unknown_one_fails() {
    let project = Project::new();
    project
        .write("a.c", "#include <stdio.h>\n#ifdef _NANO_FORMATTED_IO\nnano\n#endif\n")
        .write("options", "-specs\nnano.specs");
    for spelling in [NANO, "-specs=nano.specs", "--specs /lib/nano.specs", "--kiln-libc=newlib @options"] {
        project
            .kiln(&format!("cc {M4F} -Werror {spelling} --specs=nosys.specs -E -P a.c"))
            .ok()
            .stdout("[...]\nnano\n");
    }
    for mode in ["-c", "-E", "-fsyntax-only", ""] {
        let refusal = "error: cannot give the effect of the specs file `own.specs`\n[...]`nano.specs`[...]";
        project.kiln(&format!("cc {M4F} -specs=own.specs {mode} runtime.c")).code(2).stdout("").says(refusal);
    }
    project.kiln(&format!("cc {MUSL} --specs=nosys.specs -c runtime.c")).code(2).says("[...]are for bare metal\n[...]");
    project.write("a.cfg", NANO).kiln(&format!("cc {M4F} --config=./a.cfg -c a.c")).code(2).says("[..]no effect[...]");
}

#[test]
fn objects_for_another_c_library_are_refused() {
    let project = Project::new();
    project.write("plain.c", "#include <stdint.h>\n#include <string.h>\nint main(void) { return 42; }\n");
    project.kiln(&format!("cc {M4F} -c runtime.c plain.c")).ok();
    project.kiln(&format!("cc {M4F} -flto -c runtime.c -o bitcode.o")).ok();
    project.llvm("llvm-ar", "rc libown.a runtime.o").ok();
    for (input, name) in [("runtime.o", "runtime.o"), ("bitcode.o", "bitcode.o"), ("libown.a", "libown.a(runtime.o)")] {
        project.kiln(&format!("cc {M4F} --kiln-libc=newlib-nano {input}")).code(1).says(&format!(
            "error: `{name}` was compiled for picolibc, and the link has newlib-nano\n[..]\n\
             hint: give all the compiles `--specs=nano.specs` or `--kiln-libc=newlib-nano`[..]\n"
        ));
    }
    project.build_and_run(&format!("cc {M4F} {NANO} plain.o")).code(42);
    project.kiln(&format!("cc {M4F} {NANO} -c runtime.c")).ok();
    project.kiln(&format!("cc {M4F} runtime.o")).code(1).says("error: `runtime.o` was compiled for newlib, and[...]");
}

#[test]
fn nano_specs_in_the_link_alone_keeps_the_library_of_the_objects() {
    let project = vendors_project(0);
    project.kiln(&format!("cc {M4F} -Os -c reset.c system.c main.c")).ok();
    let link =
        format!("cc {M4F} {NANO} -T reset.ld reset.o system.o main.o -lc -lm -lnosys {FLOATS} -Wl,--gc-sections");
    let with_picolibc = project.build_and_run(&link).code(42).stdout;
    project.kiln(&format!("cc {M4F} {NANO} -Os -c reset.c system.c main.c")).ok();
    project.build_and_run(&link).code(42).stdout(&with_picolibc);
    project.kiln(&format!("cc {M4F} -c runtime.c -Dmain=other")).ok();
    project.kiln(&format!("{link} runtime.o")).code(1).says("error: `runtime.o` was compiled for picolibc[...]");
}

#[test]
fn picolibcs_specs_take_its_options() {
    let project = Project::new();
    project.write("a.c", "#include <stdio.h>\nint main(void) { printf(\"%d %.1f\\n\", 1, 2.5); return 42; }\n");
    let link = format!("cc {M4F} --specs=picolibc.specs --oslib=semihost --crt0=semihost a.c");
    project.build_and_run(&format!("{link} -Wl,--defsym=__ram=0x20001000")).code(42).stdout("1 2.5\n");
    project.llvm("llvm-nm", "a.elf").ok().stdout("[...]20001000 [..] __data_start\n[...]");
    for choice in ["-DPICOLIBC_INTEGER_PRINTF_SCANF", "--printf=i"] {
        project.build_and_run(&format!("{link} {choice}")).code(42).stdout("1 *float*\n");
    }
}

#[test]
fn reset_code_can_call_the_constructors_or_leave_that_to_the_toolchain() {
    let project = vendors_project(0);
    for libc in [NANO, PICOLIBC] {
        let link = format!("cc {M4F} {libc} --specs=nosys.specs {FLOATS} -T reset.ld reset.c main.c system.c");
        for start in ["_start", "_mainCRTStartup"] {
            let outcome = project.build_and_run(&format!("{link} -DTO_START={start}"));
            outcome.code(42).stdout("steps 123, read 2.5, heap from end\nafter");
        }
        project.build_and_run(&format!("{link} -nostartfiles")).code(42).stdout("steps 3, read 2.5, heap from end\n");
        let without = project.read("a.elf");
        project.kiln(&format!("{link} -o a.elf")).ok();
        assert!(project.read("a.elf") == without, "unused start-up code changes the image with {libc}");
    }
}

#[test]
fn asking_for_float_conversions_works_with_picolibc_too() {
    let project = vendors_project(0);
    project.write("asks.c", "__asm__(\".global _printf_float, _scanf_float\");\n");
    let link = format!("cc {M4F} {PICOLIBC} --specs=nosys.specs -T reset.ld reset.c main.c system.c");
    for request in ["asks.c".to_owned(), format!("{FLOATS} -fuse-ld=bfd"), format!("{FLOATS} --kiln-printf=integer")] {
        project.build_and_run(&format!("{link} {request}")).code(42).stdout("steps 3, read 2.5, heap from end\n");
    }
}

#[track_caller]
fn a_loaded_program_starts(flags: &str, ram: u64, libc: &str) {
    let project = vendors_project(ram);
    let link = format!("cc {flags} {libc} {FLOATS} -T loaded.ld main.c");
    let outcome = project.build_and_run(&format!("{link} --specs=nosys.specs system.c"));
    outcome.code(42).stdout("steps 123, read 2.5, heap from end\nafter");
    // The host gives a stack too.
    project.write("loaded.ld", project.text("loaded.ld").replace("__stack = _estack;", ""));
    let outcome = project.build_and_run(&format!("{link} --specs=rdimon.specs -DREADS_NOTHING"));
    outcome.code(42).stdout("steps 123, read 0.0, heap from end\nafter");
}

#[test]
fn a_program_without_reset_code_starts_as_with_gcc() {
    a_loaded_program_starts(RV32, 0x8000_0000, PICOLIBC);
}

#[test]
#[ignore = "slow sweep"]
fn programs_without_reset_code_start_on_further_targets() {
    for libc in [PICOLIBC, NANO, "--kiln-libc=newlib"] {
        a_loaded_program_starts(RV32, 0x8000_0000, libc);
        a_loaded_program_starts("--target=riscv64-unknown-elf -march=rv64imac -mcmodel=medany", 0x8000_0000, libc);
        a_loaded_program_starts("--target=arm-none-eabi -mcpu=arm926ej-s", 0x1_0000, libc);
    }
    let plain = "--target=aarch64-none-elf -march=armv8-a+nofp -mabi=aapcs-soft -mstrict-align";
    a_loaded_program_starts(plain, 0x4020_0000, PICOLIBC);
}

#[test]
fn rdimon_gives_streams_and_arguments_even_beside_nosys() {
    let project = vendors_project(0);
    project.write(
        "a.c",
        "#include <stdio.h>\nvoid initialise_monitor_handles(void);\n\
         int main(int count, char **words) { initialise_monitor_handles(); puts(words[count - 1]); return 42; }\n",
    );
    for libc in [NANO, PICOLIBC] {
        for layout in ["-T reset.ld reset.c -DTO_START=_start", "-T picolibc.ld", ""] {
            project.kiln(&format!("cc {M4F} {libc} --specs=rdimon.specs {layout} a.c -lc -lnosys -o a.elf")).ok();
            project.kiln("run --timeout 60 a.elf last").code(42).stdout("last\n");
        }
    }
}

#[test]
fn the_programs_own_system_calls_win_wherever_the_libraries_stand() {
    let project = vendors_project(0);
    project.write("group.ld", format!("GROUP(libgcc.a libc.a libm.a libnosys.a)\n{}", project.text("reset.ld")));
    for libc in [NANO, PICOLIBC] {
        project.kiln(&format!("cc {M4F} {libc} -c reset.c main.c system.c heap.c")).ok();
        project.llvm("llvm-ar", "rc libown.a system.o heap.o").ok();
        for inputs in [
            "-T reset.ld reset.o main.o libown.a -lc_nano -lg_nano -lm -lgloss -lgcc",
            "-T reset.ld -Wl,--start-group,-lc,-lnosys,--end-group reset.o main.o system.o heap.o",
            "-T reset.ld -nostdlib -lgcc -lnosys -lc_nano reset.o main.o -L. -lown",
            "-T group.ld -nostdlib reset.o main.o system.o heap.o",
        ] {
            let outcome = project.build_and_run(&format!("cc {M4F} {libc} {FLOATS} {inputs}"));
            outcome.code(42).stdout("steps 3, read 2.5, heap own\n");
        }
    }
}

#[test]
fn gccs_cxx_libraries_link_from_cc_too() {
    let project = Project::new();
    project.kiln(&format!("c++ {M4F} -c runtime.cpp")).ok();
    project.write("libraries.ld", "GROUP(libstdc++_nano.a libgcc.a)");
    let without_defaults = "c++ -nostdlib -T picolibcpp.ld -lcrt0-semihost -lsemihost -lsupc++_nano -lgcc -lc";
    for link in ["cc -lstdc++ -lsupc++", "c++ -lstdc++_nano -lgcc", "cc libraries.ld", without_defaults] {
        project.build_and_run(&format!("{link} {M4F} runtime.o")).code(42).stdout(CXX_OUTPUT);
    }
    for (name, member) in [("gcc", "udivmoddi4"), ("c_nano", "strlen"), ("supc++", "cxa_exception")] {
        let archive = project.kiln(&format!("cc {M4F} -print-file-name=lib{name}.a")).ok().stdout;
        project.llvm("llvm-ar", &format!("t '{}'", archive.trim())).ok().stdout(&format!("[...]{member}[...]"));
    }
}

#[test]
fn stock_clang_finds_gccs_libraries_in_a_tree() {
    let project = vendors_project(0);
    project.write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\nthreads = false\n").kiln("build").ok();
    let inputs = "-nostartfiles -T reset.ld -DTO_START=_start reset.c main.c system.c heap.c";
    let link = format!("--config=build/bin/picolibc.cfg {M4F} {inputs} -lcrt0-gcc -lc_nano -lnosys -lgcc -o a.elf");
    project.llvm("clang", &link).ok().stderr("");
    project.kiln("run --timeout 60 a.elf").code(42).stdout("steps 123, read 2.5, heap own\nafter");
}
