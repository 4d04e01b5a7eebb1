//! What plain `cc` takes from projects that were written for GNU's tools.

use crate::support::*;

#[test]
fn a_project_may_have_its_own_barriers_and_hints() {
    let own = |storage: &str| {
        format!(
            "{storage} void __dmb(void) {{ __asm volatile(\"wfi\"); }}\n{storage} void __sev(void) {{ __asm volatile(\"wfe\"); }}\n"
        )
    };
    let (acle, calls) = ("#include <arm_acle.h>\n", "void f(void) { __dmb(); __sev(); }\n");
    let macros = "#define __dmb() __asm volatile(\"wfi\")\n#define __sev() __asm volatile(\"wfe\")\n";
    let project = Project::new();
    for (source, expected) in [
        ([&own("static inline"), calls].concat(), "wfi[...]wfe"),
        ([acle, &own("static inline"), calls].concat(), "wfi[...]wfe"),
        ([&own("static inline"), acle, calls].concat(), "wfi[...]wfe"),
        ([macros, acle, calls].concat(), "wfi[...]wfe"),
        ([&own(""), calls].concat(), "__dmb[..]:[...]wfi[...]__sev[..]:[...]wfe"),
        (format!("#if !__has_builtin(__sev)\n{}#endif\nvoid f(void) {{ __sev(); }}\n", own("static")), "\tsev"),
        ([acle, "void f(void) { __dmb(11); __sev(); }\n"].concat(), "dmb\tish\n\tsev"),
    ] {
        project.write("a.c", &source);
        for (target, language) in [(M4F, "c"), (M4F, "c++"), (AARCH64, "c")] {
            let flags = format!("{target} -ffreestanding -nostdinc++ -Werror -O1 -S -o - -x {language}");
            let code =
                project.kiln(&format!("cc {flags} a.c")).ok().says("").stdout(&format!("[...]{expected}[...]")).stdout;
            assert!(!code.contains("__own") || language == "c++", "{code}");
        }
    }
    project.write("a.c", own("") + "int broken = ;\n");
    project
        .kiln(&format!("cc {M4F} -c a.c"))
        .code(1)
        .says("a.c:3:[..]error: expected expression\n[..]\n[..]\n1 error generated.\n");
}

#[test]
fn gnu_lds_options_are_dropped_translated_or_refused() {
    let project = compiled(&[("start.o", M4F, "void _start(void) {}"), ("member.o", M4F, "void wanted(void) {}")]);
    project.llvm("llvm-ar", "rcs liba.a member.o").ok();
    project.write("options.rsp", "-Wl,--no-enum-size-warning,--hash-size -Xlinker 31");
    let link =
        |flags: &str| project.kiln(&format!("cc {M4F} -nostdlib start.o liba.a -Wl,--gc-sections {flags} -o a.elf"));
    link("").ok();
    let plain = project.read("a.elf");
    link("-Wl,--no-warn-rwx-segments,--warn-section-align,--use-blx -Xlinker -nostartfiles @options.rsp")
        .ok()
        .stderr("");
    assert!(project.read("a.elf") == plain);

    link("-Wl,--require-defined=wanted").ok().stderr("");
    project.llvm("llvm-nm", "a.elf").ok().stdout("[...] T wanted\n");
    link("-Wl,--require-defined,missing").code(1).stderr("[...]symbol not found: missing[...]");
    link("-Wl,--fix-stm32l4xx-629360").code(2).stderr("error: the linker cannot obey [..]\n  [..]\nhint: [..]\n");
    link("-Wl,--such-thing").code(1).stderr("[...]unknown argument '--such-thing'[...]");
    project.kiln(&format!("cc {M4F} -Wl,-Ur start.o member.o -o partial.o")).ok().stderr("");
    project.llvm("llvm-readelf", "-h partial.o").ok().stdout("[...]REL (Relocatable file)[...]");
}
