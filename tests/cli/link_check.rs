//! A link whose flags disagree with its objects says so.

use crate::support::*;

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

#[test]
fn leaving_the_cpu_off_the_link_is_an_error() {
    for compile_flags in [M4F, &format!("{M4F} -flto")] {
        link(compile_flags, "--target=arm-none-eabi").code(1).stderr(
            "error: `main.o` does not fit the link's target, `arm-none-eabi`\n  \
             it uses [..]`armv7-m`[..], which the target lacks\n  \
             its float ABI is hard, and the target's is soft\n\
             hint: give the link the same target flags as the compiles, such as `-mcpu`, `-march` and `-mfloat-abi`\n",
        );
    }
    link(M0, "--target=arm-none-eabi").code(1).stderr("error: `main.o` does not fit [...]`armv6-m`[...]");
    link(M0, "").code(2).stderr("error: the command names no target\n  `main.o` is for 32-bit Arm\nhint: [..]\n");
}

#[test]
fn a_runtime_with_more_extensions_than_the_objects_is_a_warning() {
    link("--target=riscv32-unknown-elf -march=rv32ic", RV32).ok().says(
        "warning: the link's target, [..], is not that of its objects\n  \
         the runtime will use `m`, `zaamo`, `zalrsc` and `zmmul`, which no object was compiled for\nhint: [..]\n",
    );
}

#[test]
fn lesser_disagreements_are_warnings() {
    let m7 = "--target=arm-none-eabi -mcpu=cortex-m7 -mfloat-abi=hard";
    link(m7, M4F).ok().says("warning: `main.o` does not fit [...]double-precision instructions[...]");
    link(&format!("{M4F} -fshort-enums"), M4F)
        .ok()
        .says("warning: [...]its smallest enum size is 1, and the target's is 4\n[...]");
    link(&format!("{AARCH64} -mbranch-protection=bti"), AARCH64)
        .ok()
        .says("warning: [...]the objects have branch protection by BTI[...]");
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
