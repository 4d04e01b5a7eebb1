//! Code with added features, which is chosen at run time, never runs by accident.

use crate::support::*;

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../programs/features/", $name)))),*] };
}

/// The flags for two levels of features, and QEMU's CPUs for the plain code and for each level.
struct Machine {
    target: &'static str,
    wide: &'static str,
    wider: &'static str,
    cpus: [&'static str; 3],
}

const A64: Machine = Machine {
    target: MUSL,
    wide: "-march=armv8.2-a+sve",
    wider: "-march=armv8.2-a+sve2",
    cpus: ["cortex-a53", "a64fx", "max"],
};
const X86: Machine = Machine {
    target: "--target=x86_64-linux-musl",
    wide: "-mavx",
    wider: "-mavx2",
    cpus: ["qemu64", "SandyBridge", "max"],
};

impl Machine {
    fn project(&self, products: &str) -> Project {
        let project = Project::new();
        let products = products.replace("WIDER", self.wider).replace("WIDE_FLAGS", self.wide);
        project.write("crosskiln.toml", format!("{}[[rule]]\nflags = '-O3'\n{products}", variant("v", self.target)));
        let of_copies = sources!("common.h", "main.cpp", "plain.cpp", "wide.cpp", "wider.cpp");
        let of_shared = sources!("shared.h", "shared_main.cpp", "shared_plain.cpp", "shared_wide.cpp", "both.c");
        for (name, text) in of_copies.into_iter().chain(of_shared) {
            project.write(name, text);
        }
        project.write("wide.c", "#define WIDE\n#include \"both.c\"\n");
        project
    }

    /// On each CPU, with one more argument than on the one before.
    #[track_caller]
    fn assert_runs(&self, project: &Project, program: &str) {
        for (level, cpu) in self.cpus.iter().enumerate() {
            project.kiln(&format!("run --timeout 60 --cpu {cpu} {program}{}", " more".repeat(level))).code(42);
        }
    }
}

fn found(project: &Project, folder: &str, name: &str) -> String {
    let found = project.exec("find", &format!("{folder} -name {name} -not -path '*/features/*'")).ok().stdout;
    assert_eq!(found.lines().count(), 1, "{found}");
    found.trim().to_owned()
}

#[track_caller]
fn assert_has_sve(project: &Project, program: &str, function: &str) {
    let program = found(project, "build", program);
    project.llvm("llvm-objdump", &format!("--disassemble-symbols={function} {program}")).ok().stdout("[...] z0.s[...]");
}

/// The features come from a library's flags and from a rule's, and the widest code is first in each link.
const COPIES: &str = "
[[library]]
name = 'wider'
sources = ['wider.cpp']
flags = 'WIDER'
shared = true

[[library]]
name = 'wide'
sources = ['wide.cpp']
rule = [{ when = 'target.bits', flags = 'WIDE_FLAGS' }]
shared = true

[[library]]
name = 'plain'
sources = ['plain.cpp']
shared = true

[[program]]
name = 'fixed'
sources = ['main.cpp']
link = ['wider', 'wide', 'plain']
link_flags = '-Wl,-u,_Z5widerv,-u,_Z4widev'

[[program]]
name = 'dynamic'
sources = ['main.cpp']
link = ['wider', 'wide', 'plain']
shared = true
";

const SHARED: &str = "
[[library]]
name = 'both'
sources = ['shared_wide.cpp', 'wide.c', 'shared_plain.cpp', 'both.c']
per_file = [{ sources = ['*wide.c', 'shared_wide.cpp'], flags = 'WIDER' }]
whole_archive = true

[[program]]
name = 'single'
sources = ['shared_main.cpp']
link = ['both']
";

fn check_copies(machine: &Machine, options: &str) -> Project {
    let project = machine.project(COPIES);
    project.kiln(&format!("build {options}")).ok();
    for name in ["fixed", "dynamic"] {
        machine.assert_runs(&project, &found(&project, "build", name));
    }
    project
}

fn check_shared(machine: &Machine, options: &str) -> Project {
    let project = machine.project(SHARED);
    let built = project.kiln(&format!("build {options}")).ok();
    built.stderr("[...]note: `wide.c` has `c_inline` and 1 more without the added features\n[...]");
    let program = found(&project, "build", "single");
    project.kiln(&format!("run --timeout 60 --cpu {} {program}", machine.cpus[0])).code(42);
    project.kiln(&format!("run --timeout 60 --cpu {} {program} wide", machine.cpus[2])).code(42);
    project
}

#[test]
fn each_set_of_features_has_its_own_copies_and_data_stays_single() {
    let project = check_copies(&A64, "--flags -flto");
    assert_has_sve(&project, "fixed", "_Z6kernelIiET_v");
    // Someone else's link, of the installed archives and their own copies.
    let description = found(&project, "build", "wide.pc");
    let flags = project.exec("pkg-config", &format!("--cflags --libs {description}")).ok().stdout;
    let libraries = format!("-Wl,--whole-archive -lwider {flags} -Wl,--no-whole-archive");
    project.llvm("clang++", &format!("--config=build/bin/v.cfg -O2 {libraries} main.cpp plain.cpp -o theirs")).ok();
    A64.assert_runs(&project, "theirs");
}

#[test]
fn start_up_code_and_what_stays_shared_are_compiled_without_the_features() {
    assert_has_sve(&check_shared(&A64, ""), "single", "_ZL17registered_kernelv");
}

#[test]
#[ignore = "slow sweep"]
fn gcc_lends_no_copies_and_refuses_start_up_code() {
    let project = X86.project(COPIES);
    project.write("wide.cpp", project.text("wide.cpp") + "#include <iostream>\n");
    project.kiln("build --native --flags -mno-avx256-split-unaligned-load").ok();
    X86.assert_runs(&project, &found(&project, "build", "fixed"));
    project.write("wider.cpp", project.text("wider.cpp") + "int early = add_up();\n");
    project
        .kiln("build --native --flags -mno-avx256-split-unaligned-load")
        .code(1)
        .stderr("[...]`wider.cpp` is built with added features, and has code that runs at start-up[...]");
}

#[test]
fn with_gcc_a_definition_that_plain_code_would_borrow_is_refused() {
    let project = X86.project(
        "[[library]]\nname = 'pair'\nsources = ['plain.c', 'plain.cpp']\n\
         per_file = [{ sources = ['wide.c', 'wide.cpp'], flags = '-mavx2' }]\n",
    );
    let of_c = "__attribute__((noinline)) inline int half(int x) { return x / 2; }\n";
    let of_cxx = "template <class T> T twice(T x) { return 2 * x; }\nextern template int twice(int);\n\
                  inline int one() { return 1; }\ninline int (*pointer)() = one;\n";
    project
        .write("plain.c", format!("{of_c}int c_plain(int x) {{ return half(x); }}"))
        .write("wide.c", format!("{of_c}extern inline int half(int);"))
        .write("common.h", of_cxx)
        .write("plain.cpp", "#include \"common.h\"\nint plain() { return twice(pointer()); }")
        .write("wide.cpp", "#include \"common.h\"\ntemplate int twice(int);\nint wide() { return pointer(); }");
    let said = project.kiln("build --native").code(1).stderr;
    for name in ["the inline function `half`", "the inline function `int twice<int>(int)`", "`one()`"] {
        assert!(said.contains(&format!("would lend it {name}")), "{said}");
    }
}

/// A library of `wide.cpp` and `wide2.cpp` with SVE, and of `plain.cpp`, and a program that calls `plain`.
const PAIR: &str = "
[[program]]
name = 'demo'
sources = ['main.cpp']
link = ['pair']

[[library]]
name = 'pair'
sources = ['plain.cpp']
per_file = [{ sources = ['wide.cpp', 'wide2.cpp'], flags = 'WIDE_FLAGS' }]
";

#[test]
fn what_cannot_be_made_right_fails_and_names_the_function() {
    let project = A64.project(PAIR);
    project
        .write("wide2.cpp", "int elsewhere() { return 1; }")
        .write("main.cpp", "int plain();\nint main() { return plain(); }");
    let build = |wide: &str, plain: &str| project.write("wide.cpp", wide).write("plain.cpp", plain).kiln("build");
    let plain = "int plain() { return 42; }\n";
    let template = "template <class T> [[gnu::noinline]] T twice(T x) { return 2 * x; }\n";
    let width = "[[gnu::noinline]] inline int width() {\n int bytes = 16;\n\
                 #ifdef __ARM_FEATURE_SVE\n asm volatile(\"cntb %x0\" : \"=r\"(bytes));\n#endif\n return bytes; }\n";
    let pointer = format!("{width}inline int (*pointer)() = width;\n");
    let member =
        format!("{width}template <class T> struct Box {{ [[gnu::noinline]] int size() {{ return width(); }} }};\n");
    for (wide, plain, message) in [
        (
            format!("{template}int wide(int x) {{ return twice(x); }}"),
            "template <class T> T twice(T);\nint plain() { return twice(21); }".to_owned(),
            "undefined symbol: int twice<int>(int)",
        ),
        (
            format!("{template}template int twice(int);"),
            format!("{template}volatile int x = 21;\nint plain() {{ return twice<int>(x); }}"),
            "`libpair/wide.cpp` is built with features that `libpair/plain.cpp` lacks, and would lend it `int twice<int>(int)`",
        ),
        (
            format!("{member}template struct Box<int>;"),
            format!("{member}extern template struct Box<int>;\nint plain() {{ return Box<int>().size(); }}"),
            "would lend it the inline function `Box<int>::size()`",
        ),
        (
            format!("{pointer}int wide() {{ return pointer(); }}"),
            format!("{pointer}int plain() {{ return pointer(); }}"),
            "would lend it `width()`\n[..]both define `pointer`",
        ),
        (
            format!("{width}int early = width();"),
            plain.to_owned(),
            "runs at start-up or exit on any core\n[..]`width()`",
        ),
        ("int elsewhere(), early = elsewhere();".to_owned(), plain.to_owned(), "calls `elsewhere()` at start-up"),
    ] {
        build(&wide, &plain).code(1).stderr(&format!("[...]{message}[...]"));
    }
    project.write("crosskiln.toml", project.text("crosskiln.toml") + "features_at_start_up = true\n");
    build(&format!("{width}int early = width();"), plain).ok();

    // The word `inline` changes the verdict, and no byte of the object.
    let entry = "T entry() { asm(\"cntb x0\" ::: \"x0\"); return 1; }\ntemplate int entry<int>();";
    let caller = "template <class T> T entry();\nint plain() { return entry<int>(); }";
    build(&format!("template <class T> {entry}"), caller).ok();
    build(&format!("template <class T> inline {entry}"), caller)
        .code(1)
        .stderr("[...]function `int entry<int>()`[...]");
}

#[test]
#[ignore = "slow sweep"]
fn the_standard_librarys_own_templates_are_never_taken_from_featured_code() {
    let project = A64.project(
        "[[program]]\nname = 'demo'\nsources = ['wide.cpp', 'main.cpp']\n\
         per_file = [{ sources = ['wide.cpp'], flags = 'WIDE_FLAGS' }]\n",
    );
    let main = "int main(int n, char **) { std::wstring text(41 * n, 'a'); return text.append(n, 'b').size(); }";
    project
        .write("wide.cpp", "#include <string>\ntemplate class std::basic_string<wchar_t>;\n")
        .write("main.cpp", format!("#include <string>\n{main}"))
        .kiln("build")
        .ok();
    project.kiln(&format!("run --timeout 60 --cpu cortex-a53 {}", found(&project, "build", "demo"))).code(42);
    // The same files fault when nothing keeps them apart.
    let clang = |args: &str| project.llvm("clang++", &format!("--config=build/bin/v.cfg -O3 {args}")).ok();
    clang(&format!("{} -c wide.cpp", A64.wide));
    clang("wide.o main.cpp -o mixed");
    assert_ne!(project.kiln("run --timeout 60 --cpu cortex-a53 mixed").code, 42);
}

fn check_export(format: &str) {
    let project = A64.project(SHARED);
    project.kiln(&format!("export {format} --out out")).ok();
    project.exec(format, "-C out").ok();
    project.kiln("run --timeout 60 --cpu cortex-a53 out/v/bin/single").code(42);
    project.write("wide.c", "__attribute__((constructor)) void c_wide(void) { __asm__(\"cntb xzr\"); }\n");
    // A failed step leaves nothing that a second try would take.
    for _ in 0..2 {
        let failed = project.exec(format, "-C out");
        assert!(failed.code != 0 && (failed.stdout + &failed.stderr).contains("features to `c_wide`"));
    }
}

#[test]
#[ignore = "slow sweep"]
fn an_exported_ninja_file_keeps_the_code_apart_too() {
    check_export("ninja");
}

#[test]
#[ignore = "slow sweep"]
fn an_exported_makefile_keeps_the_code_apart_too() {
    check_export("make");
}

#[test]
fn per_file_flags_may_only_add_and_check_tries_them() {
    let project = A64.project(&SHARED.replace("WIDER", "-march=armv8-a+nosimd"));
    project.kiln("plan").code(2).stderr("[...]`-march=armv8-a+nosimd` in `per_file` undoes the variant's target[...]");
    let project = A64.project(&SHARED.replace("WIDER", "-mavx2"));
    project.kiln("check").code(1).stderr("[...]whose flags do not work[...]-mavx2[...]");
}

#[test]
#[ignore = "slow sweep"]
fn each_architecture_keeps_featured_code_apart() {
    let arm = Machine {
        target: "--target=armv7-linux-musleabihf -mfpu=vfpv3-d16",
        wide: "-mfpu=neon",
        wider: "-mfpu=neon-vfpv4",
        cpus: ["cortex-r5f", "cortex-a9", "cortex-a15"],
    };
    let riscv = Machine {
        target: "--target=riscv64-linux-musl -march=rv64gc -mabi=lp64d",
        wide: "-march=rv64gc_zba",
        wider: "-march=rv64gcv_zba",
        cpus: ["sifive-u54", "rv64,zba=true", "rv64,zba=true,v=true"],
    };
    for machine in [A64, X86, arm, riscv] {
        for options in ["--flags=-flto", "--flags=-flto=thin", "--flags '-O0 -g'"] {
            check_copies(&machine, options);
            check_shared(&machine, options);
        }
    }
}
