//! The flash that small programs take, beside GCC with newlib-nano. docs/performance.md has the figures.

use super::for_gcc::vendors_project;
use crate::support::*;

const FLAGS: &str =
    "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os -ffunction-sections -fdata-sections";
const LINK: &str = "-Wl,--gc-sections -T reset.ld --specs=nosys.specs reset.o system.o";
const NANO: &str = "--specs=nano.specs";

/// Each file, its own options, and its output.
const PROGRAMS: [(&str, &str, &str); 8] = [
    ("empty.c", "", ""),
    ("empty.c", "-DTO_START=_start", ""),
    ("integer_printf.c", "", "7 of nine\n"),
    ("float_printf.c", "-u _printf_float -lm", "0.479426\n"),
    ("strings.cpp", "", ""),
    ("strings.cpp", "-fno-exceptions", ""),
    ("throw.cpp", "", ""),
    ("iostream.cpp", "", "7 of nine\n"),
];

/// The size of the flat image. `compilers` has the commands for C and for C++.
fn flash_bytes(compilers: [&str; 2], libc: &str, (file, options, output): (&str, &str, &str)) -> usize {
    let project = vendors_project(0);
    let source = format!("{}/tests/programs/size/{file}", env!("CARGO_MANIFEST_DIR"));
    let start = if options.starts_with("-DTO_START") { options } else { "" };
    let linker = compilers[usize::from(file.ends_with(".cpp"))];
    project.exec("env", &format!("{} {FLAGS} {libc} {start} -c reset.c system.c", compilers[0])).ok();
    project.exec("env", &format!("{linker} {FLAGS} {libc} {LINK} '{source}' {options} -o a.elf")).ok();
    project.kiln("run --machine mps2-an386 --timeout 60 a.elf").code(42).stdout(output);
    project.llvm("llvm-objcopy", "-O binary a.elf a.bin").ok();
    project.read("a.bin").len()
}

#[test]
#[ignore = "needs Debian's gcc-arm-none-eabi, with newlib and libstdc++"]
fn programs_are_no_larger_than_with_gcc_and_newlib_nano() {
    let [cc, cxx] = ["cc", "c++"].map(|command| format!("'{BINARY}' {command} --target=arm-none-eabi"));
    for program @ (file, options, _) in PROGRAMS {
        // The libstdc++ of `nano.specs` cannot catch.
        let gccs_libc = if file == "throw.cpp" { "" } else { NANO };
        let gcc = flash_bytes(["arm-none-eabi-gcc", "arm-none-eabi-g++"], gccs_libc, program);
        let ours = [NANO, "--kiln-threads=false"].map(|libc| flash_bytes([&cc, &cxx], libc, program));
        println!("{file} {options}: GCC {gcc}, newlib-nano {}, picolibc {}", ours[0], ours[1]);
        assert!(ours.iter().all(|size| *size <= gcc), "{file} {options}");
    }
}

#[test]
fn the_cxx_library_says_why_it_aborts_without_printf() {
    let project = vendors_project(0);
    project.write(
        "a.cpp",
        "#include <__verbose_abort>\nint main() { std::__libcpp_verbose_abort(\"%s is %i%\\n\", \"it\", -120); }\n",
    );
    for libc in [NANO, "--kiln-threads=false"] {
        project.kiln(&format!("cc {M4F} {libc} -c reset.c system.c")).ok();
        project.build_and_run(&format!("c++ {M4F} {libc} {LINK} a.cpp")).stdout("it is -120%\n");
        assert!(!project.llvm("llvm-nm", "a.elf").ok().stdout.contains("printf"));
    }
}
