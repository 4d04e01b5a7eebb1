//! `verify` says whether files fit a target, or each other.

use crate::support::*;

const DOUBLES: &str = "double scale(double x) { return x * 3; }\n";
const M7: &str = "--target=arm-none-eabi -mcpu=cortex-m7 -mfloat-abi=hard";

#[test]
fn an_archives_member_is_named_with_the_cause() {
    let project = compiled(&[("plain.o", M4F, RETURNS_42), ("dsp.o", M7, DOUBLES)]);
    project.llvm("llvm-ar", "rc libvendor.a plain.o dsp.o").ok();
    project.kiln(&format!("verify plain.o -- {M4F}")).ok().stdout("fits\n");
    project.kiln(&format!("verify libvendor.a -- {M4F}")).code(1).says(
        "error: `libvendor.a(dsp.o)` does not fit this target\n  \
         it uses `fp-armv8` and double-precision instructions, which the target lacks\nhint: [..]\n",
    );
}

#[test]
fn each_kind_of_mismatch_is_found() {
    for (built, target, cause) in [
        (RV32, "--target=riscv32-unknown-elf -march=rv32iac", "it uses `m` and `zmmul`, which the target lacks"),
        (RV64, RV32, "it is for RV64, and the target is RV32"),
        (RV64, &format!("{RV64} -mabi=lp64"), "its ABI is lp64d, and the target's is lp64"),
        (
            &format!("{M4F} -flto"),
            &format!("{M4F} -mfloat-abi=softfp"),
            "its float ABI is hard, and the target's is soft",
        ),
        (&format!("{M4F} -fshort-enums"), M4F, "its smallest enum size is 1, and the target's is 4"),
        (&format!("{M4F} -fshort-wchar"), M4F, "its `wchar_t` size is 2, and the target's is 4"),
        (&format!("{M4F} -mbig-endian"), M4F, "it is big-endian, and the target is little-endian"),
        (M4F, &format!("{M4F} -mbranch-protection=bti"), "it is built without branch protection by BTI"),
        (
            &format!("{AARCH64} -mbranch-protection=bti"),
            &format!("{AARCH64} -mbranch-protection=standard"),
            "it is built without branch protection by signed return addresses",
        ),
        ("--target=x86_64-linux-gnu", M4F, "it is for x86-64, and the target is 32-bit Arm"),
    ] {
        let outcome = compiled(&[("a.o", built, RETURNS_42)]).kiln(&format!("verify a.o -- {target}"));
        outcome.code(1).stderr(&format!("error: `a.o` does not fit this target\n  {cause}\nhint: [..]\n"));
    }
}

#[test]
fn instructions_tell_where_attributes_cannot() {
    let counter = "int count(_Atomic int *n) { return ++*n; }\n";
    let lse = format!("{AARCH64} -march=armv8.1-a");
    let project = compiled(&[("lse.o", &lse, counter), ("main.o", M4F, RETURNS_42), ("dsp.o", M7, DOUBLES)]);
    project.llvm("llvm-ar", "rc lib.a lse.o").ok();
    project.kiln(&format!("verify lib.a -- {lse}")).ok().stdout("lib.a: not checked: the float ABI [..]\nfits\n");
    let older = project.kiln(&format!("verify lib.a -- {AARCH64}")).code(1);
    older.stderr(
        "error: `lib.a(lse.o)` has instructions that this target lacks\n  `count` has `ldaddal [..]`\nhint: [..]\n",
    );

    // The program keeps only the first object's attributes, which fit.
    project.llvm("ld.lld", "main.o dsp.o -e main -o a.elf").ok();
    project.kiln(&format!("verify a.elf -- {M7}")).ok();
    project
        .kiln(&format!("verify a.elf -- {M4F}"))
        .code(1)
        .stderr("error: `a.elf` has instructions [..]\n[...]  `scale` has `vmul.f64 [...]");
    project.llvm("llvm-strip", "a.elf").ok();
    project
        .kiln(&format!("verify a.elf -- {M4F}"))
        .ok()
        .stdout("a.elf: not checked: instructions; without symbols[..]\nfits\n");
}

#[test]
fn multiplying_is_no_stray_on_the_oldest_cores() {
    let arm7 = "--target=arm-none-eabi -mcpu=arm7tdmi";
    let project = compiled(&[("a.o", arm7, "long long wide(int a, int b) { return (long long)a * b; }\n")]);
    project.llvm("ld.lld", "a.o -e wide -o a.elf").ok();
    project.kiln(&format!("verify a.elf -- {arm7}")).ok();
}

/// The unwinder and the outline atomics hold instructions that they use only on cores that have them.
#[test]
fn our_own_cxx_programs_fit() {
    let project = Project::new();
    for flags in [AARCH64, MUSL] {
        project.kiln(&format!("c++ {flags} runtime.cpp -o a.elf")).ok();
        project.kiln(&format!("verify a.elf -- {flags}")).ok().says("");
    }
}

#[test]
fn our_own_programs_fit() {
    let project = Project::new();
    for flags in [M0, M4F, A9, AARCH64, RV32] {
        project.kiln(&format!("cc {flags} -c runtime.c")).ok();
        project.kiln(&format!("cc {flags} runtime.o -o a.elf")).ok();
        project.kiln(&format!("verify runtime.o a.elf -- {flags}")).ok().says("");
    }
}

/// The object is assembled by clang, with the call that GCC's code for a `switch` makes.
#[test]
fn a_helper_that_only_gcc_has_is_named() {
    let project = Project::new();
    project.write("switch.s", ".thumb\nbl __gnu_thumb1_case_shi\nbl __aeabi_uidiv\nbl the_programs_own\n");
    project.llvm("clang", &format!("{M0} -c switch.s")).ok();
    project.llvm("llvm-ar", "rc libgcc_built.a switch.o").ok();
    project.kiln("verify libgcc_built.a -- --target=arm-none-eabi -march=armv8-m.base").code(1).says(
        "error: `libgcc_built.a(switch.o)` needs symbols that nothing will supply\n  \
         neither the runtime nor these files define `__gnu_thumb1_case_shi`\nhint: [..]\n",
    );
    project.write("helper.s", ".globl __gnu_thumb1_case_shi\n__gnu_thumb1_case_shi: bx lr\n");
    project.llvm("clang", &format!("{M0} -c helper.s")).ok();
    project.kiln(&format!("verify libgcc_built.a helper.o -- {M0}")).ok();
}

#[test]
fn without_flags_files_are_described_and_compared() {
    let soft = format!("{M4F} -mfloat-abi=soft");
    let project = compiled(&[("m0.o", M0, RETURNS_42), ("soft.o", &soft, RETURNS_42), ("hard.o", M4F, RETURNS_42)]);
    project.kiln("verify m0.o soft.o").ok().stdout(
        "m0.o: object for 32-bit Arm; little-endian; `wchar_t` size 4; float ABI soft; smallest enum size 4; uses `armv6-m`\n\
         soft.o: object for [..]\nno conflicts\n",
    );
    project.kiln("verify m0.o hard.o").code(1).stderr(
        "error: `hard.o` cannot be linked with the others\n  it conflicts with `m0.o`:\n  its float ABI is hard, and that one's is soft\nhint: [..]\n",
    );
    let report: serde_json::Value =
        serde_json::from_str(&project.kiln("verify --json m0.o hard.o").code(1).stderr("").stdout).unwrap();
    let expected = serde_json::json!({
        "name": "m0.o", "kind": "object", "machine": "arm", "big_endian": false, "features": ["armv6-m"], "abi": "soft",
        "enum_size": 4, "wchar_size": 4, "bti": false, "pac": false,
    });
    assert_eq!((&report["fits"], &report["objects"][0]), (&false.into(), &expected));
    assert_eq!(report["problems"][0]["objects"], serde_json::json!(["hard.o"]));
}

#[test]
fn other_files_get_a_clear_message() {
    let project = compiled(&[("a.o", M4F, RETURNS_42), ("lto.o", &format!("{M4F} -flto"), RETURNS_42)]);
    project
        .write("cut.o", &project.read("a.o")[..100])
        .write("cut.bc", &project.read("lto.o")[..100])
        .write("empty", "");
    for (file, message) in [
        ("cut.o", "is damaged or cut short"),
        ("cut.bc", "is damaged, or made by a later LLVM"),
        ("empty", "is not an ELF, PE or COFF file, an archive or LLVM bitcode"),
        (".", "is not a file"),
    ] {
        project.kiln(&format!("verify {file}")).code(2).stderr(&format!("error: `{file}` {message}\n[...]"));
    }
}

#[test]
fn arm_extensions_that_the_version_leaves_open_are_found() {
    let divides = "int share(int a, int b) { return a / b; }\n";
    let dots = "#include <arm_neon.h>\nint32x2_t dot(int32x2_t a, int8x8_t b) { return vdot_s32(a, b, b); }\n";
    for (source, has, lacks, cause) in
        [(divides, "cortex-r5", "cortex-r4", "hwdiv-arm"), (dots, "cortex-a55", "cortex-a32", "vsdot")]
    {
        let [has, lacks] =
            [has, lacks].map(|cpu| format!("--target=arm-none-eabi -marm -mfloat-abi=softfp -mcpu={cpu}"));
        let project = compiled(&[("a.o", &format!("{has} -ffreestanding"), source)]);
        project.kiln(&format!("verify a.o -- {has}")).ok();
        project.kiln(&format!("verify a.o -- {lacks}")).code(1).stderr(&format!("[...]{cause}[...]"));
    }
}

#[test]
fn a_program_without_section_headers_still_shows_the_glibc_that_it_needs() {
    let project = Project::new();
    project.write("a.c", "#include <sys/random.h>\nint main(void) { char c; return getrandom(&c, 1, 0); }\n");
    project.kiln(&format!("cc {GLIBC} a.c -o a.elf")).ok();
    project.llvm("llvm-strip", "--strip-sections a.elf").ok();
    project.kiln(&format!("verify a.elf -- {GLIBC}.2.17")).code(1).says("error: `a.elf` needs glibc 2.25[...]");
}

#[test]
fn a_generic_gpu_target_covers_only_its_own_devices() {
    let project = Project::new();
    let generic = "--target=amdgcn-amd-amdhsa -mcpu=gfx9-generic -nogpulib -c a.c";
    project.write("a.c", "int one(void) { return 1; }\n").llvm("clang", generic).ok();
    for (device, code) in [("gfx906", 0), ("gfx908", 1), ("gfx942", 1)] {
        project.kiln(&format!("verify a.o -- --target=amdgcn-amd-amdhsa -mcpu={device}")).code(code);
    }
}
