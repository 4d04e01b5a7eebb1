//! What the loader can read, map and resolve. The libraries come from stock clang, with no NDK.

use crate::support::*;

pub const ARM64: &str = "aarch64-linux-android";
pub const ARM: &str = "armv7a-linux-androideabi";
pub const X86_64: &str = "x86_64-linux-android";

const SOURCES: [(&str, &str); 9] = [
    ("a.c", "static int a, b; int *table[] = {&a, &b}; int first(void) { return *table[0]; }"),
    ("user.c", "int first(void); int use(void) { return first(); }"),
    (
        "ifunc.c",
        "static int one(void) { return 1; } static void *pick(void) { void *volatile it = one; return it; }\n\
                 int f(void) __attribute__((ifunc(\"pick\"), visibility(\"hidden\"))); int g(void) { return f(); }",
    ),
    ("tls.c", "_Thread_local int own; int get(void) { return own; }"),
    ("copy.c", "extern int *table[]; int _start(void) { return *table[0]; }"),
    ("python.c", "void *PyModuleDef_Init(void *p) { return p; }"),
    ("ext.c", "void *PyModuleDef_Init(void *); void *PyInit_ext(void) { return PyModuleDef_Init(0); }"),
    ("text.S", ".text\n.globl f\nf: nop\n.long f\n"),
    ("wx.S", ".section .both, \"awx\"\nnop\n"),
];

pub fn with_sources() -> Project {
    let project = Project::new();
    for (name, text) in SOURCES {
        project.write(name, text);
    }
    project
}

/// Links a library that level 21 loads, unless `args` spoil it.
pub fn link(project: &Project, triple: &str, output: &str, args: &str) {
    std::fs::create_dir_all(project.path(output).parent().unwrap()).unwrap();
    let usual = "-O1 -fPIC -shared -nostdlib -fuse-ld=lld -fno-unwind-tables -L. -Wl,-z,max-page-size=16384";
    project.llvm("clang", &format!("--target={triple}21 {usual} {args} -o {output}")).ok();
}

fn verify(project: &Project, files: &str, triple: &str, level: u32) -> Outcome {
    project.kiln(&format!("verify {files} -- --target={triple}{level}"))
}

#[test]
fn relocation_and_hash_formats_are_held_to_the_level() {
    let project = with_sources();
    let tls = "tls.c -fno-emulated-tls";
    for (triple, args, refused_at, loads_at, cause) in [
        (ARM64, "a.c -Wl,--hash-style=gnu", 22, Some(23), "only a GNU hash table"),
        (ARM64, "a.c -Wl,--pack-dyn-relocs=android", 22, Some(23), "packed relocations"),
        (ARM, "a.c -Wl,--pack-dyn-relocs=android", 22, Some(23), "packed relocations"),
        (ARM64, "a.c -Wl,--pack-dyn-relocs=relr,--use-android-relr-tags", 27, Some(28), "under Android's tags"),
        (ARM64, "a.c -Wl,--pack-dyn-relocs=relr", 29, Some(30), "under the standard tags"),
        (ARM64, "a.c -Wl,-z,rel", 30, None, "reads only RELA"),
        (ARM, "a.c -Wl,-z,rela", 30, None, "reads only REL"),
        (ARM64, "ifunc.c", 21, Some(22), "indirect functions"),
        (ARM, "ifunc.c", 22, Some(23), "indirect functions"),
        (ARM, "text.S -Wl,-z,notext", 23, Some(22), "text relocations"),
        (X86_64, &format!("{tls} -mtls-dialect=gnu2"), 30, None, "TLSDESC"),
        (ARM64, &format!("{tls} -ftls-model=initial-exec -Wl,--pack-dyn-relocs=android"), 30, None, "initial-exec"),
    ] {
        link(&project, triple, "liba.so", args);
        verify(&project, "liba.so", triple, refused_at)
            .code(1)
            .stderr(&format!("error: [..]\n  it [..]{cause}[..]\nhint: [..]\n"));
        if let Some(level) = loads_at {
            verify(&project, "liba.so", triple, level).ok();
        }
    }
}

#[test]
fn a_program_needs_androids_loader_and_no_copy_relocations() {
    let project = with_sources();
    link(&project, ARM64, "liba.so", "a.c -Wl,-soname,liba.so");
    let program = |args: &str| {
        project
            .llvm("clang", &format!("--target={ARM64}29 -nostdlib -fuse-ld=lld copy.c liba.so {args} -o program"))
            .ok();
        verify(&project, "program liba.so", ARM64, 29)
    };
    program("").ok().says("");
    program("-fno-pic -no-pie").code(1).stderr("[...]not position-independent[...]COPY relocations[...]");
    program("-Wl,--dynamic-linker=/lib/ld.so").code(1).stderr("[...]asks for the loader `/lib/ld.so`[...]");
    program("tls.c").code(1).stderr("[...]aligned to 4 bytes, and a program's must be to 64[...]");
}

/// As tools do that claim to mend a library for 16 KiB pages.
fn state_alignment_of_16_kib(project: &Project, name: &str) {
    let mut bytes = project.read(name);
    let count = usize::from(bytes[56]);
    for header in bytes[64..].chunks_mut(56).take(count).filter(|header| header[..4] == [1, 0, 0, 0]) {
        header[48..].copy_from_slice(&16384_u64.to_le_bytes());
    }
    project.write(name, bytes);
}

#[test]
fn each_way_in_which_16_kib_pages_break_a_library_is_refused() {
    let project = with_sources();
    for (args, cause) in [
        ("-Wl,-z,max-page-size=4096", "which is another place in a page"),
        (
            "-Wl,-z,max-page-size=4096,-z,separate-loadable-segments",
            "share a page, and the first loses its permissions",
        ),
    ] {
        link(&project, ARM64, "liba.so", &format!("a.c {args}"));
        state_alignment_of_16_kib(&project, "liba.so");
        verify(&project, "liba.so", ARM64, 24).code(1).stderr(&format!("[...]{cause}[...]"));
    }
    // RELRO ends at a multiple of 4 KiB. That is a fault only if data follows in the same 16 KiB.
    link(&project, ARM64, "liba.so", "a.c -Wl,-z,common-page-size=4096");
    verify(&project, "liba.so", ARM64, 24).ok().says("");
    let script = "PHDRS { text PT_LOAD FILEHDR PHDRS; data PT_LOAD; dynamic PT_DYNAMIC; relro 0x6474e552; }\n\
                  SECTIONS { . = SIZEOF_HEADERS; .dynsym : {} :text .text : {} . = ALIGN(16384);\n\
                  .dynamic : {} :data :dynamic :relro .got : {} :data :relro . = ALIGN(GAP); .data : {} :data }";
    for (gap, code, said) in
        [("4096", 1, "[...]its RELRO range shares a page with the writable data at 0x5000[...]"), ("16384", 0, "")]
    {
        project.write("a.ld", script.replace("GAP", gap));
        link(&project, ARM64, "liba.so", "a.c -T a.ld");
        verify(&project, "liba.so", ARM64, 24).code(code).says(said);
    }
    link(&project, ARM, "liba.so", "a.c -Wl,-z,max-page-size=4096");
    verify(&project, "liba.so", ARM, 24).ok().says("");
}

#[test]
fn sonames_and_symbol_versions_count_where_the_loader_uses_them() {
    let project = with_sources();
    link(&project, ARM64, "liba.so", "a.c");
    link(&project, ARM64, "user.so", "user.c -la");
    verify(&project, "liba.so", ARM64, 30).ok().says("");
    verify(&project, "user.so liba.so", ARM64, 22).ok();
    verify(&project, "user.so liba.so", ARM64, 23).code(1).stderr("[...]needs `liba.so`, and that has no SONAME[...]");

    let versioned = |name: &str, version: &str| {
        project.write("a.map", format!("{version} {{ *; }};"));
        link(&project, ARM64, name, &format!("a.c -Wl,-soname,{name},--version-script=a.map"));
    };
    versioned("liba.so", "V2");
    link(&project, ARM64, "user.so", "user.c -la");
    verify(&project, "user.so liba.so", ARM64, 24).ok().says("");
    versioned("liba.so", "V1");
    verify(&project, "user.so liba.so", ARM64, 24).code(1).stderr("[...]define `first@V2`[...]");
    link(&project, ARM64, "liba.so", "a.c -Wl,-soname,libother.so");
    verify(&project, "user.so liba.so", ARM64, 24).code(1).stderr("[...]asks for symbol versions of `liba.so`[...]");

    versioned("libc.so", "LIBC_P");
    link(&project, ARM64, "user.so", "user.c -lc");
    verify(&project, "user.so", ARM64, 28).ok().says("");
    verify(&project, "user.so", ARM64, 27).code(1).stderr("[...]`first`, which came with API level 28[...]");
}

#[test]
fn python_is_left_to_the_app_but_an_extension_must_be_linked_against_it() {
    let project = with_sources();
    link(&project, ARM64, "libpython3.13.so", "python.c -Wl,-soname,libpython3.13.so");
    link(&project, ARM64, "ext.so", "ext.c -lpython3.13");
    link(&project, ARM64, "loose.so", "ext.c");
    verify(&project, "ext.so libpython3.13.so", ARM64, 24).ok().says("");
    verify(&project, "ext.so", ARM64, 24)
        .ok()
        .says("")
        .stdout("left to the app's Python: `libpython3.13.so` and `PyModuleDef_Init`\n[...]");
    verify(&project, "loose.so", ARM64, 24).code(1).stderr("[...]must be linked against Python[...]");
    verify(&project, "loose.so libpython3.13.so", ARM64, 24).code(1).stderr("[...]is not linked against that[...]");
}
