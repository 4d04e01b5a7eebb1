//! A command waits only for the part of the runtime that it uses, and gives the bytes that the whole would give.

use crate::support::*;

const OWN_MALLOC: &str = "#include <stddef.h>
static _Alignas(16) char heap[200000]; static size_t used;
void *malloc(size_t size) { used += (size + 15) & ~15; return heap + used - ((size + 15) & ~15); }
void free(void *block) {}
void *aligned_alloc(size_t alignment, size_t size) { return malloc(size); }
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *realloc(void *old, size_t size) { return old ? __builtin_memmove(malloc(size), old, size) : malloc(size); }
";
const WRAPPER: &str = "long __real_strtol(const char *, char **, int);
long __wrap_strtol(const char *text, char **end, int base) { return __real_strtol(text, end, base); }
";
const BY_ALIAS: &str = "int number(const char *); int main(void) { return number(\"42\"); }\n";
/// `atoi` is taken for the strong reference, and nothing takes `lldiv`.
const WEAK: &str = "extern int lldiv(void) __attribute__((weak)), atoi(const char *) __attribute__((weak));
int strong(void);
int main(void) { return lldiv || !atoi ? 1 : strong(); }
";
const STRONG: &str = "int atoi(const char *); int strong(void) { return atoi(\"42\"); }\n";
const OWN_NEW: &str = "#include <cstdlib>
void *operator new(std::size_t size) { return std::malloc(size); }
void operator delete(void *block) noexcept { std::free(block); }
";

const C_LINKS: [&str; 9] = [
    "cc runtime.c",
    "cc runtime.c malloc.c",
    "cc runtime.c wrapper.c -Wl,--wrap=strtol",
    "cc alias.c -Wl,--defsym=number=atoi",
    "cc runtime.c -u qsort -Wl,--undefined=atan",
    "cc weak.c strong.c",
    "cc weak.c libown.a",
    "cc runtime.c -lc libown.a -Wl,--gc-sections",
    "cc runtime.c named.ld",
];
const CXX_LINKS: [&str; 2] = ["c++ runtime.cpp", "c++ -O2 runtime.cpp new.cpp malloc.o"];
/// Libraries under GCC's names, on bare metal.
const GCC_LINKS: [&str; 3] = [
    "cc -lgcc -lc_nano runtime.c --specs=rdimon.specs",
    "cc runtime.c group.ld",
    "cc runtime.cpp -lsupc++_nano -lnosys",
];

/// The components that are whole libraries.
fn whole_libraries(project: &Project) -> Vec<String> {
    let names = ["builtins", "picolibc", "newlib", "newlib-nano", "musl", "libc++", "libunwind"];
    project.components().into_iter().filter(|name| names.contains(&name.as_str())).collect()
}

fn with_programs(project: Project, flags: &str) -> Project {
    project.write("malloc.c", OWN_MALLOC).write("wrapper.c", WRAPPER).write("alias.c", BY_ALIAS);
    project.write("weak.c", WEAK).write("strong.c", STRONG).write("new.cpp", OWN_NEW);
    project.write("group.ld", "GROUP(libgcc.a libc_nano.a libm.a librdimon.a libnosys.a)\n");
    project.write("named.ld", "EXTERN(bsearch)\nlength = strnlen;\n");
    project.kiln(&format!("cc {flags} -fno-builtin -c malloc.c strong.c")).ok();
    project.llvm("llvm-ar", "rc libown.a strong.o malloc.o").ok();
    project
}

/// Returns the project whose store has compiled only what these links take.
fn assert_same_programs(flags: &str, links: &[&str]) -> Project {
    let whole = with_programs(Project::new().env("CROSSKILN_LAZY", "off"), flags);
    let lazy = with_programs(Project::with_only_sources(), flags);
    for link in links {
        let command = format!("{link} {flags} -fno-builtin -o a.elf");
        whole.kiln(&command).ok();
        lazy.kiln(&command).ok().says("");
        assert!(lazy.read("a.elf") == whole.read("a.elf"), "{command}");
        assert_eq!(whole_libraries(&lazy), [""; 0], "{command}");
        lazy.kiln("run --timeout 60 a.elf").code(42);
    }
    lazy
}

#[test]
fn a_link_compiles_what_it_takes_and_gives_the_bytes_of_whole_libraries() {
    let project = assert_same_programs(M4F, &[&C_LINKS[..], &CXX_LINKS, &GCC_LINKS].concat());
    let objects = walkdir::WalkDir::new(project.home.join("v1/work")).min_depth(2).into_iter().count();
    assert!((100..400).contains(&objects), "{objects} of about 1,300");
    project.kiln(&format!("c++ {M4F} -fno-builtin runtime.cpp -o a.elf")).ok().stderr("");

    project.write("typo.c", "int prinft(void); int main(void) { return prinft(); }\n");
    let undefined = "ld.lld: error: undefined symbol: prinft\n>>> referenced by typo.c\n[...]";
    project.kiln(&format!("cc {M4F} typo.c -o a.elf")).code(1).stderr(undefined);
    assert_eq!(whole_libraries(&project), [""; 0]);

    // The debug information names the headers by one path, whichever libraries are whole.
    let with_debug_information = format!("cc {M4F} -g runtime.c -o a.elf");
    project.kiln(&with_debug_information).ok();
    let early = project.read("a.elf");
    let library = project.kiln(&format!("cc {M4F} -print-file-name=libc.a")).ok().stdout;
    project.llvm("llvm-nm", &format!("'{}'", library.trim())).ok().stdout("[...] T lldiv\n[...]");
    assert_eq!(whole_libraries(&project), ["builtins", "picolibc"]);
    project.kiln(&with_debug_information).ok().stderr("");
    assert!(project.read("a.elf") == early);
}

#[test]
fn a_musl_program_waits_for_neither_the_kernels_headers_nor_the_shared_library() {
    let project = assert_same_programs(MUSL, &C_LINKS);
    let has_kernel_headers = || project.components().contains(&"kernel headers".into());
    assert!(!has_kernel_headers());

    project.write("asks.c", "#if __has_include(<linux/futex.h>)\nint main(void) { return 42; }\n#endif\n");
    project.build_and_run(&format!("cc {MUSL} asks.c")).code(42);
    assert!(has_kernel_headers() && whole_libraries(&project).is_empty());
}

#[test]
#[ignore = "builds each C library twice"]
fn links_on_demand_give_the_same_bytes_with_each_c_library() {
    let all = [&C_LINKS[..], &CXX_LINKS].concat();
    for libc in ["newlib", "newlib-nano"] {
        assert_same_programs(&format!("{M4F} --kiln-libc={libc}"), &[&all[..], &GCC_LINKS].concat());
    }
    for flags in [MUSL, RV32, "--target=riscv64-linux-musl"] {
        assert_same_programs(flags, &all);
    }
    assert_same_programs(GLIBC, &["cc runtime.c -lm", CXX_LINKS[0]]);
}

#[test]
fn a_link_whose_needs_cannot_be_told_gets_whole_libraries() {
    let whole = Project::new().env("CROSSKILN_LAZY", "off");
    let remote = Project::with_remote();
    for flags in ["-flto", "-Wl,--undefined-glob=strto*", "-Wl,--whole-archive -lm -Wl,--no-whole-archive", ""] {
        let command = format!("cc {M4F} runtime.c {flags} -o a.elf");
        whole.kiln(&command).ok();
        remote.kiln(&command).ok().says("");
        assert!(remote.read("a.elf") == whole.read("a.elf"), "{command}");
    }
}

#[test]
fn a_command_that_uses_none_of_the_runtime_waits_for_none() {
    let project = Project::with_empty_store().env("CROSSKILN_OFFLINE", "on");
    project.write("bare.c", "#warning once\nvoid _start(void) { for (;;); }\n").write("a.cpp", "int x;\n");
    project.write("a.S", "nop\n");
    for flags in [M4F, MUSL] {
        project
            .kiln(&format!("cc {flags} -c bare.c"))
            .ok()
            .stderr("bare.c:1:2: warning: once[...]\n1 warning generated.\n");
        project.kiln(&format!("cc {flags} -nostdlib -w bare.c -o a.elf")).ok().stderr("");
        project.kiln(&format!("c++ {flags} -c a.cpp")).ok().stderr("");
        project.kiln(&format!("cc {flags} -c a.S")).ok().stderr("");
        project.kiln_with_input(&format!("cc {flags} -E -P -xc -"), "__STDC__\n").ok().stdout("1\n");
    }
    project.write("asks.c", "#if __has_include(<stdio.h>)\n#endif\n");
    project.kiln(&format!("cc {M4F} -c asks.c")).code(1).stderr("[...]picolibc[...]");
    assert_eq!(project.components(), [""; 0]);
}

#[test]
fn flags_that_mean_the_default_share_its_runtime() {
    let project = Project::new();
    let sysroot = |flags: &str| project.kiln(&format!("cc {flags} -xc -c /dev/null -###")).ok().stderr;
    let sysroot =
        |flags: &str| sysroot(flags).split("\"-isysroot\" ").nth(1).unwrap().split(' ').next().unwrap().to_owned();
    for (target, same) in [(RV32, "-mcmodel=medlow"), (M4F, "-fno-short-wchar -mlittle-endian -fno-short-enums")] {
        assert_eq!(sysroot(target), sysroot(&format!("{target} {same}")), "{same}");
    }
    assert_ne!(sysroot(RV32), sysroot(&format!("{RV32} -mcmodel=medany")));
}

#[test]
fn under_make_no_more_compilers_run_than_it_allows() {
    let project = Project::with_only_sources();
    let noting = "#!/bin/sh\necho 1 >>\"$0.log\"\n\"$@\"\ncode=$?\necho -1 >>\"$0.log\"\nexit $code\n";
    project.write("launcher", noting).exec("chmod", "+x launcher").ok();
    let launcher = project.path("launcher").display().to_string();
    let project = project.env("CROSSKILN_LAUNCHER", &launcher).env("CROSSKILN_JOBS", "8");
    // Make 4.3 shows its jobserver only to a command that starts with `+`.
    for (start, functions) in [("+", "-u sin -u exp -u qsort"), ("", "-u sinf -u expf -u strtod")] {
        let link = format!("{start}{BINARY} cc --target=arm-none-eabi -mcpu=$@ {functions} a.c -o $@.elf");
        project.write("a.c", RETURNS_42).write("launcher.log", "");
        project.write("Makefile", format!("all: cortex-m3 cortex-m33\ncortex-%:\n\t{link}\n"));
        project.exec("make", "-j3").ok();
        let changes = Vec::from_iter(project.text("launcher.log").lines().map(|line| line.parse::<i32>().unwrap()));
        let running = (0..changes.len()).map(|end| changes[..end].iter().sum::<i32>());
        assert_eq!(running.max(), Some(3), "{start}");
    }
}
