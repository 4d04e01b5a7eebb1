//! Real programs, built for each kind of target and run under QEMU.

mod for_gcc;
mod size;

use crate::support::*;

#[track_caller]
fn c_works(flags: &str) {
    Project::new().build_and_run(&format!("cc {flags} runtime.c")).code(42).stdout(C_OUTPUT);
}

#[track_caller]
fn cxx_works(flags: &str) {
    Project::new().build_and_run(&format!("c++ {flags} runtime.cpp")).code(42).stdout(CXX_OUTPUT);
}

#[test]
fn c_runs_on_cortex_m0() {
    c_works(M0);
}

#[test]
fn c_and_cxx_run_on_cortex_m4f() {
    c_works(M4F);
    cxx_works(M4F);
}

#[test]
fn c_runs_on_cortex_a9() {
    c_works(A9);
}

#[test]
fn c_and_cxx_run_on_aarch64() {
    c_works(AARCH64);
    cxx_works(AARCH64);
}

#[test]
fn c_and_cxx_run_on_rv32imac() {
    c_works(RV32);
    cxx_works(RV32);
}

#[test]
fn c_runs_on_rv64gc_in_the_default_code_model() {
    c_works(RV64);
}

#[test]
fn strict_language_standards_need_no_feature_macros() {
    cxx_works(&format!("{M4F} -std=c++14"));
    cxx_works(&format!("{M4F} -std=c++23"));
}

#[test]
fn link_time_optimisation_works() {
    c_works(&format!("{M4F} -O2 -flto"));
    c_works(&format!("{RV32} -O2 -flto=thin"));
    cxx_works(&format!("{M4F} -Os -flto"));
}

#[test]
#[ignore = "slow sweep"]
fn clang_19_gets_its_own_runtimes() {
    let project = Project::new().env("CROSSKILN_LLVM", "llvm-config-19");
    project.build_and_run(&format!("cc {RV32} runtime.c")).code(42).stdout(C_OUTPUT);
    let macros = project.kiln_with_input(&format!("c++ {RV32} -E -dM -x c++ -"), "#include <version>\n").ok();
    macros.stdout("[...]#define _LIBCPP_VERSION 190107\n[...]");
}

#[test]
fn c_runs_on_newlib() {
    c_works(&format!("{M4F} --kiln-libc=newlib"));
}

#[test]
#[ignore = "slow sweep"]
fn newlib_runs_on_each_architecture_and_with_cxx() {
    for flags in [M0, A9, AARCH64, RV32] {
        c_works(&format!("{flags} --kiln-libc=newlib"));
    }
    for flags in [
        "--target=arm-none-eabi -mcpu=cortex-m55 -mfloat-abi=hard",
        "--target=aarch64-none-elf -march=armv8-a+nofp -mabi=aapcs-soft",
    ] {
        c_works(&format!("{flags} --kiln-libc=newlib --kiln-opt=speed"));
    }
    cxx_works(&format!("{M4F} --kiln-libc=newlib"));
    c_works(&format!("{RV32} --kiln-libc=newlib-nano"));
}

#[test]
#[ignore = "builds a runtime for each float ABI"]
fn cortex_m85_links_with_each_float_abi() {
    let project = Project::new();
    for abi in ["soft", "softfp", "hard"] {
        let outcome =
            project.build_and_run(&format!("cc --target=arm-none-eabi -mcpu=cortex-m85 -mfloat-abi={abi} runtime.c"));
        outcome
            .code(42)
            .stdout(C_OUTPUT)
            .stderr("note: QEMU has no `cortex-m85` that fits, so this runs on `cortex-m55`[...]");
    }
}

#[test]
fn secure_gateways_link_and_run() {
    let project = Project::new();
    project.write("secure.c", "__attribute__((cmse_nonsecure_entry)) int entry(int x) { return x + 1; }\n");
    let flags = "--target=arm-none-eabi -mcpu=cortex-m85 -mfloat-abi=hard -mcmse";
    project.build_and_run(&format!("cc {flags} runtime.c secure.c")).code(42).stdout(C_OUTPUT);
    project.llvm("llvm-nm", "a.elf").ok().stdout("[...] T __acle_se_entry\n[...] T entry\n[...]");
}

#[test]
fn no_object_uses_extensions_that_the_flags_lack() {
    let project = Project::new();
    let flags = "--target=riscv32-unknown-elf -march=rv32ic_zba -mabi=ilp32";
    project.build_and_run(&format!("cc {flags} runtime.c")).code(42).stdout(C_OUTPUT);
    let disassembly = project.llvm("llvm-objdump", "-d --no-show-raw-insn --mattr=+m,+a a.elf").ok().stdout;
    assert!(disassembly.contains("\tsh1add\t") || disassembly.contains("\tsh2add\t"));
    let m_or_a = regex::Regex::new(r"\t(mul\w*|divu?|remu?|amo[\w.]+|lr\.w\S*|sc\.w\S*)\t").unwrap();
    assert_eq!(m_or_a.find(&disassembly).map(|found| found.as_str()), None);
}

#[test]
fn libgcc_file_name_is_an_archive_for_the_very_target() {
    let project = Project::new();
    let flags = "--target=riscv32-unknown-elf -march=rv32i_zicsr -mabi=ilp32";
    let archive = project.kiln(&format!("cc {flags} --print-libgcc-file-name")).ok().stdout;
    let description = project.llvm("llvm-readobj", &format!("-A '{}'", archive.trim())).ok().stdout;
    let values = |label: &str| -> std::collections::BTreeSet<&str> {
        description.lines().filter_map(|line| line.trim().strip_prefix(label)).collect()
    };
    assert_eq!(values("Format: "), ["elf32-littleriscv"].into());
    assert_eq!(values("Value: rv"), ["32i2p1_zicsr2p0"].into());
}

#[test]
fn only_a_program_with_exceptions_holds_the_unwinder() {
    let project = Project::new();
    let has_unwinder = || project.llvm("llvm-nm", "a.elf").ok().stdout.contains(" _Unwind_");
    project.build_and_run(&format!("c++ {M4F} -Os -fexceptions runtime.cpp")).code(42).stdout(CXX_OUTPUT);
    assert!(has_unwinder());
    let without = project.build_and_run(&format!("c++ {M4F} -Os -fno-exceptions runtime.cpp"));
    without.code(42).stdout(&CXX_OUTPUT.replace("unwound\ncaught\n", ""));
    assert!(!has_unwinder());
}

#[test]
#[ignore = "slow sweep"]
fn c_runs_with_each_kind_of_flag() {
    for flags in [
        "--target=arm-none-eabi -mcpu=arm7tdmi -mthumb",
        "--target=arm-none-eabi -mcpu=arm926ej-s",
        "--target=arm-none-eabi -mcpu=arm1136jf-s -mfloat-abi=hard",
        "--target=arm-none-eabi -mcpu=cortex-m23 -mcmse -fshort-enums -fshort-wchar",
        "--target=arm-none-eabi -mcpu=cortex-m7 -mfloat-abi=softfp -mno-unaligned-access -ffixed-r9 -funwind-tables",
        "--target=arm-none-eabi -mcpu=cortex-m85 -mfloat-abi=hard -mbranch-protection=standard",
        "--target=arm-none-eabi -mcpu=cortex-r52 -mfloat-abi=hard -mthumb",
        "--target=arm-none-eabi -mcpu=cortex-a9 -mfloat-abi=hard -fPIC -ftls-model=global-dynamic",
        "--target=riscv32-unknown-elf -march=rv32imac -fPIC -ftls-model=global-dynamic",
        "--target=arm-none-eabi -mcpu=cortex-m3 -fropi",
        "--target=aarch64-none-elf -mcpu=neoverse-v2 -mbranch-protection=standard -fsanitize=shadow-call-stack -ffixed-x18 -fPIC",
        "--target=aarch64-none-elf -mgeneral-regs-only -mabi=aapcs-soft -mstrict-align -mcmodel=large",
        "--target=aarch64-none-elf -mstrict-align --kiln-opt=speed",
        "--target=arm-none-eabi -mcpu=cortex-a53 -mfloat-abi=hard --kiln-opt=speed",
        "--target=riscv32-unknown-elf -march=rv32e",
        "--target=riscv32 -march=rv32imac -fsanitize=shadow-call-stack",
        "--target=riscv64-unknown-elf -march=rv64gcv -mcmodel=medany --kiln-opt=speed",
    ] {
        c_works(flags);
    }
}

#[test]
#[ignore = "slow sweep"]
fn execute_only_code_runs_without_thread_locals() {
    c_works("--target=arm-none-eabi -mcpu=cortex-m33 -mexecute-only -D_Thread_local=");
}

#[test]
#[ignore = "slow sweep"]
fn cxx_runs_on_further_targets() {
    for flags in [M0, A9, RV64] {
        cxx_works(flags);
    }
    let project = Project::new().env("CROSSKILN_LLVM", "llvm-config-19");
    project.build_and_run(&format!("c++ {M4F} runtime.cpp")).code(42).stdout(CXX_OUTPUT);
}

#[test]
#[ignore = "slow sweep"]
fn big_endian_programs_link() {
    let project = Project::new();
    for flags in ["--target=arm-none-eabi -mcpu=cortex-r5 -mfloat-abi=hard", AARCH64] {
        project.kiln(&format!("cc {flags} -mbig-endian runtime.c -o a.elf")).ok();
        project.llvm("llvm-readelf", "-h a.elf").ok().stdout("[...]big endian\n[...]");
        project.kiln("run a.elf").code(1).stderr("error: QEMU has no board that runs big-endian[...]");
    }
}

/// The library's `nothrow` form cannot call a `new` that may end the program, and must not take from another heap.
#[test]
fn without_exceptions_a_half_replaced_new_is_noticed() {
    let project = Project::new();
    let own = "#ifdef OWN\nvoid *operator new(std::size_t) { static long long heap[8]; return heap; }\n#endif";
    project.write(
        "a.cpp",
        format!(
            "#include <new>\n{own}\nint *volatile p = new (std::nothrow) int;\nint main() {{ return p ? 42 : 1; }}\n"
        ),
    );
    project.build_and_run(&format!("c++ {M4F} -fno-exceptions a.cpp")).code(42);
    project.build_and_run(&format!("c++ {M4F} -fno-exceptions a.cpp -DOWN")).code(134);
}
