//! A link takes the runtime that suits its objects, and refuses code that does not fit.

use crate::support::*;

const M7: &str = "--target=arm-none-eabi -mcpu=cortex-m7 -mfloat-abi=hard";
const HALF: &str = "double half(double x) { return x / 2; }\n";
/// Clang puts its virtual table into a second module of the bitcode.
const TWO_MODULES: &str = "struct A { virtual double f(double x) { return x / 2; } } a;\nextern \"C\" double half(double x) { return a.f(x); }\n";
const CALLS_HALF: &str = "double half(double);\nvolatile double x = 84;\nint main(void) { return half(x); }\n";

fn link(compile_flags: &str, link_flags: &str) -> Outcome {
    let project = Project::new();
    project.write("main.c", RETURNS_42);
    project.llvm("clang", &format!("{compile_flags} -c main.c")).ok();
    project.kiln(&format!("cc {link_flags} main.o"))
}

#[test]
fn agreeing_flags_get_no_message() {
    for flags in [M0, M4F, A9, AARCH64, RV32, RV64, "--target=arm-none-eabi -mcpu=cortex-m85 -mfloat-abi=hard"] {
        link(flags, flags).ok().says("");
        link(&format!("{flags} -flto"), flags).ok().says("");
    }
}

#[track_caller]
fn refuses(project: &Project, args: &str, message: &str) {
    project.write("a.elf", project.read("main.o"));
    project.kiln(&format!("cc {args} -o a.elf")).code(1).says(message);
    assert!(!project.path("a.elf").exists());
}

#[test]
fn a_link_that_leaves_out_what_its_objects_agree_on_gets_their_runtime() {
    let m4 = "--target=arm-none-eabi -mcpu=cortex-m4";
    for (compile_flags, link_flags) in [
        (M4F, "--target=arm-none-eabi"),
        (M4F, m4),
        (&format!("{M4F} -flto"), "--target=arm-none-eabi"),
        (M0, "--target=arm-none-eabi"),
    ] {
        let project = compiled(&[("main.o", compile_flags, RETURNS_42)]);
        project.build_and_run(&format!("cc {link_flags} main.o")).code(42);
        project.kiln(&format!("verify a.elf -- {compile_flags}")).ok();
    }
    link(M0, "").code(2).stderr("error: the command names no target\n  `main.o` is for 32-bit Arm\nhint: [..]\n");
}

#[test]
fn type_sizes_that_only_the_compiles_have_choose_the_runtime() {
    let flags = format!("{M4F} -fshort-enums -fshort-wchar");
    let source = "__SIZE_TYPE__ wcslen(const __WCHAR_TYPE__ *);\nint main(void) { return 14 * wcslen(L\"abc\"); }\n";
    let project = compiled(&[("main.o", &format!("{flags} -fno-builtin"), source)]);
    project.llvm("llvm-ar", "rc libmain.a main.o").ok();
    for inputs in ["main.o", "libmain.a"] {
        project.build_and_run(&format!("cc {M4F} {inputs}")).code(42);
    }
}

#[test]
fn each_kind_of_flag_is_taken_from_the_objects() {
    let rv32 = "--target=riscv32-unknown-elf";
    for (link_flags, more, taken) in [
        (M7, "-mfpu=fpv5-sp-d16", "-mfpu=fpv5-sp-d16"),
        (M4F, "-mno-unaligned-access", "-mstrict-align"),
        (M4F, "-ffixed-r9", "-ffixed-r9"),
        (M4F, "-frwpi", "-frwpi"),
        (AARCH64, "-mbranch-protection=bti", "-mbranch-protection=bti"),
        (rv32, "-march=rv32ic", "-march=rv32ic_zca"),
        (rv32, "-march=rv32imafc -mabi=ilp32f", "-march=rv32imafc_[..]"),
    ] {
        // The refusal of a further file names the target, and costs no build.
        let project = compiled(&[
            ("main.o", &format!("{link_flags} {more}"), RETURNS_42),
            ("x86.o", "--target=x86_64-linux-gnu", "int x;"),
        ]);
        let outcome = project.kiln(&format!("cc {link_flags} main.o x86.o")).code(1);
        outcome.says(&format!(
            "error: `x86.o` does not fit the link's target, `{} {taken}`\n[...]",
            &link_flags["--target=".len()..]
        ));
    }
}

#[test]
fn one_object_with_a_shadow_call_stack_gets_the_link_one() {
    let calls = "int other(void);\nint main(void) { return other() + 1; }\n";
    for (flags, more) in [(RV32, ""), (RV64, ""), (RV32, "-flto"), (AARCH64, "-ffixed-x18")] {
        let project = compiled(&[
            ("main.o", &format!("{flags} -fsanitize=shadow-call-stack {more}"), calls),
            ("x86.o", "--target=x86_64-linux-gnu", "int x;"),
        ]);
        let outcome = project.kiln(&format!("cc {flags} main.o x86.o")).code(1);
        outcome.says("error: `x86.o` does not fit the link's target, `[..] -fsanitize=shadow-call-stack[...]");
    }
}

#[test]
fn flags_that_the_link_states_stand() {
    let project = compiled(&[("main.o", M7, RETURNS_42)]);
    refuses(
        &project,
        &format!("{M4F} main.o"),
        "error: `main.o` does not fit the link's target, `arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard`\n  \
         it uses `fp-armv8` and double-precision instructions, which the target lacks\n\
         hint: give the link the same target flags as the compiles, such as `-mcpu`, `-march` and `-mfloat-abi`;\n  \
         if the program checks the CPU before it runs that code, add `--kiln-allow-misfit=main.o`\n",
    );
    link(M4F, &format!("{M4F} -mfloat-abi=softfp"))
        .code(1)
        .says("[...]its float ABI is hard, and the target's is soft\n[...]");
    link("--target=riscv32-unknown-elf -march=rv32ic", RV32).ok().says("");
}

#[test]
fn a_misfit_is_an_error_however_it_is_linked_in() {
    let lto = |flags| format!("{flags} -flto");
    let project = compiled(&[
        ("main.o", M4F, CALLS_HALF),
        ("main-lto.o", &lto(M4F), CALLS_HALF),
        ("half.o", M7, HALF),
        ("half-lto.o", &lto(M7), HALF),
        ("half-thin.o", &format!("{M7} -x c++ -flto=thin -fvisibility=hidden -fwhole-program-vtables"), TWO_MODULES),
    ]);
    project
        .write("main.c", CALLS_HALF)
        .write("group.txt", "GROUP(-lplain)")
        .write("linker.rsp", "-L . --library plain");
    for archive in ["rc libplain.a half.o", "rcT thin.a half.o", "rc bitcode.a half-lto.o"] {
        project.llvm("llvm-ar", archive).ok();
    }
    for (inputs, culprit) in [
        ("main.o libplain.a", "libplain.a(half.o)"),
        ("main.c -L. -lplain", "./libplain.a(half.o)"),
        ("main.o -Wl,@linker.rsp", "./libplain.a(half.o)"),
        ("main.o -L. group.txt", "./libplain.a(half.o)"),
        ("main.o libplain.a -fuse-ld=bfd", "libplain.a(half.o)"),
        ("main.o thin.a", "thin.a(half.o)"),
        ("main.o thin.a -fuse-ld=bfd", "half.o"),
        ("main-lto.o half-lto.o", "half-lto.o"),
        ("main.o half-thin.o", "half-thin.o"),
        ("main.o bitcode.a", "bitcode.a(half-lto.o)"),
        ("-r main.o libplain.a", "libplain.a(half.o)"),
    ] {
        refuses(
            &project,
            &format!("{M4F} {inputs}"),
            &format!("error: `{culprit}` does not fit [..]\n  it uses [..]double-precision[...]"),
        );
    }
    for name in ["libplain.a", "half.o", "'libplain.a(half.o)'"] {
        project.kiln(&format!("cc {M4F} main.o -L. -lplain --kiln-allow-misfit={name}")).ok().says("").stdout("");
    }
    refuses(
        &project,
        &format!("{M4F} main.o libplain.a --kiln-allow-misfit=thin.a"),
        "error: `libplain.a(half.o)` [...]",
    );
}

#[test]
fn what_the_link_does_not_run_is_no_fault() {
    let both_sizes = "asm(\".eabi_attribute Tag_ABI_enum_size, 3; .eabi_attribute Tag_ABI_PCS_wchar_t, 0\");\n\
                      double half(double x) { return x / 2; }\n";
    let project = compiled(&[
        ("main.o", M4F, CALLS_HALF),
        ("half.o", &format!("{M4F} -fshort-enums -fshort-wchar"), both_sizes),
        ("unused.o", M7, "double third(double x) { return x / 3; }\n"),
        ("unused-lto.o", &format!("{M7} -flto"), "double fourth(double x) { return x / 4; }\n"),
        ("table.o", M7, "const int table[] = {1, 2};\n"),
    ]);
    // An archive may have two members of one name.
    project.write("other/half.o", project.read("unused.o"));
    project.llvm("llvm-ar", "qc lib.a other/half.o half.o unused.o unused-lto.o").ok();
    project.kiln(&format!("cc {M4F} main.o table.o lib.a -o a.elf")).ok().says("");
    project.kiln("run a.elf").code(42);
}

#[test]
fn sizes_of_types_and_the_use_of_r9_must_agree_and_the_flag_is_named() {
    for (flag, cause, cure) in [
        ("-fshort-enums", "its smallest enum size is 1, and the target's is 4", "-fno-short-enums"),
        ("-fshort-wchar", "its `wchar_t` size is 2, and the target's is 4", "-fno-short-wchar"),
        ("-frwpi", "its use of r9 is as the static base, and the target's is as an ordinary register", "-fno-rwpi"),
    ] {
        let project = compiled(&[("main.o", M4F, CALLS_HALF), ("half.o", &format!("{M4F} {flag}"), HALF)]);
        project.llvm("llvm-ar", "rc lib.a half.o").ok();
        let message =
            format!("error: `[..]half.o[..]\n  {cause}\nhint: compile it with `{cure}`, or give `{flag}` [..]\n");
        refuses(&project, &format!("{M4F} main.o half.o"), &message);
        refuses(&project, &format!("{M4F} main.o lib.a"), &message);
        project.kiln(&format!("verify half.o -- {M4F}")).code(1).says(&format!("[...]{cause}\n[...]"));
    }
    let project = compiled(&[("main.o", M4F, CALLS_HALF), ("half.o", &format!("{M4F} -ffixed-r9"), HALF)]);
    project.build_and_run(&format!("cc {M4F} main.o half.o")).code(42);
    refuses(
        &project,
        &format!("{M4F} -ffixed-r9 main.o half.o"),
        "error: `main.o` [...]compile it with `-ffixed-r9`[...]",
    );
}

#[test]
fn instructions_decide_where_attributes_say_little() {
    let project = compiled(&[("main.o", M0, "int six(void);\nint main(void) { return 7 * six(); }\n")]);
    let assemble = |directives: &str, body: &str| {
        project.write(
            "six.s",
            format!(".syntax unified\n{directives}\n.thumb\n.globl six\n.thumb_func\nsix: {body}; bx lr\n"),
        );
        project.llvm("clang", "--target=arm-none-eabi -mno-default-build-attributes -c six.s").ok();
    };
    assemble(".cpu cortex-m7", "movs r0, #6");
    project.build_and_run(&format!("cc {M0} main.o six.o")).code(42);
    // As pico-sdk has its second boot stage: bytes that would be `stc`, in an executable section.
    assemble("", "movs r0, #6; .pushsection .boot2, \"ax\"; .byte 0x08, 0xed, 0x00, 0xe0; .popsection");
    project.kiln(&format!("cc {M0} main.o six.o")).ok();
    assemble(".arch armv7-m", "movw r0, #6; .arch armv6-m");
    refuses(
        &project,
        &format!("{M0} main.o six.o"),
        "error: `six.o` does not fit [...]`six` has `movw r0, #0x6`\n[...]",
    );

    // As GCC marks code for `-march=armv7`.
    let no_profile = "asm(\".eabi_attribute Tag_CPU_arch_profile, 0\");\nint six(void) { return 6; }\n";
    project.write("six.c", no_profile).llvm("clang", "--target=thumbv7m-none-eabi -mno-unaligned-access -c six.c").ok();
    refuses(
        &project,
        &format!("{M0} main.o six.o"),
        "error: `six.o` [..]\n  it uses Armv7's Thumb instructions, which the target lacks\n[...]",
    );
    project.kiln("verify six.o -- --target=arm-none-eabi -mcpu=cortex-m3").ok();
}

#[test]
fn aarch64_objects_are_judged_by_their_instructions() {
    let count = "int count(_Atomic int *n) { return ++*n; }\n";
    let calls = "int count(_Atomic int *);\nint main(void) { _Atomic int n = 41; return count(&n); }\n";
    for flags in [AARCH64, MUSL] {
        let project = compiled(&[("main.o", flags, calls), ("count.o", &format!("{flags} -march=armv8.1-a"), count)]);
        project.llvm("llvm-ar", "rc lib.a count.o").ok();
        refuses(
            &project,
            &format!("{flags} main.o lib.a"),
            "error: `lib.a(count.o)` does not fit [...]`count` has `ldaddal [...]",
        );
        project.kiln(&format!("cc {flags} main.o lib.a --kiln-allow-misfit=lib.a")).ok();
    }
    let asks_first = "unsigned long getauxval(unsigned long);\nint count(_Atomic int *);\n\
                      int main(void) { _Atomic int n = 41; return getauxval(16) & 256 ? count(&n) : 42; }\n";
    let project = compiled(&[("main.o", MUSL, asks_first), ("count.o", &format!("{MUSL} -march=armv8.1-a"), count)]);
    project.build_and_run(&format!("cc {MUSL} main.o count.o")).code(42);
}

#[test]
fn what_the_linker_prints_comes_through() {
    let project = compiled(&[("main.o", M4F, RETURNS_42)]);
    project.kiln(&format!("cc {M4F} main.o -Wl,--print-memory-usage")).ok().stdout("Memory region [...] flash: [...]");
    project.kiln(&format!("cc {M4F} main.o -Wl,--trace")).ok().stdout("[...]\nmain.o\n[...]libc.a([...]");
}

#[test]
fn objects_for_other_machines_are_named() {
    link(RV32, M4F)
        .code(1)
        .stderr("error: `main.o` does not fit [..]\n  it is for RV32, and the target is 32-bit Arm\n[...]");
    link("--target=x86_64-linux-gnu", M4F)
        .code(1)
        .stderr("error: `main.o` does not fit [..]\n  it is for x86-64, and the target is 32-bit Arm\n[...]");
}

#[test]
fn throwing_code_cannot_link_without_exceptions() {
    let project = Project::new();
    project.write("a.cpp", "int main() { throw 1; }\n");
    project.llvm("clang", &format!("{M4F} -c a.cpp")).ok();
    let outcome = project.kiln(&format!("c++ {M4F} -fno-exceptions a.o"));
    outcome.code(1).stderr("error: `a.o` uses exceptions, and the link has `-fno-exceptions`\nhint: [..]\n");
}

#[test]
fn a_member_is_judged_though_another_has_its_name_and_a_function_of_it_is_dropped() {
    let m7 = "--target=arm-none-eabi -mcpu=cortex-m7 -mfloat-abi=hard -ffunction-sections";
    let project = compiled(&[
        ("plain.o", M4F, "int one(void) { return 1; }\n"),
        ("wide.o", m7, "double scale(double x) { return x * 3; }\nint unused(void) { return 0; }\n"),
    ]);
    project.write("a/util.o", project.read("plain.o")).write("b/util.o", project.read("wide.o"));
    project.llvm("llvm-ar", "qc libv.a a/util.o b/util.o").ok();
    project.write("main.c", "int one(void); double scale(double); int main(void) { return scale(one()); }\n");
    project.kiln(&format!("cc {M4F} main.c libv.a -Wl,--gc-sections")).code(1).says("error: `libv.a(util.o)` [...]");
}

#[test]
fn the_further_link_of_a_stripped_image_leaves_the_depfile_alone() {
    let project = Project::new();
    project.kiln(&format!("cc {M4F} -s -MD -MF a.d runtime.c -o a.elf")).ok();
    assert!(project.text("a.d").starts_with("a.elf: "));
}

#[test]
fn a_flat_link_that_is_refused_keeps_a_source_that_was_named_as_its_output() {
    let project = compiled(&[("wide.o", "--target=arm-none-eabi -mcpu=cortex-m7 -mfloat-abi=hard", "int a;")]);
    project.kiln(&format!("cc {M4F} -mfloat-abi=soft runtime.c wide.o -Wl,--oformat=binary -o runtime.c")).code(1);
    assert!(project.text("runtime.c").contains("main"));
}
