//! The tools of `export gcc`. GNU's binutils are the reference, and in the slow tests so is GCC itself.

use super::{OUT, shell};
use crate::support::*;

const CHIP: &str = "-mcpu=cortex-m4 -mfloat-abi=hard";

struct Tools(Project, &'static str);

impl Tools {
    fn new(project: Project, triple: &'static str) -> Self {
        project.kiln(&format!("export gcc --out \"{OUT}\" -- --target={triple}")).ok().stdout(&format!("{OUT}/bin\n"));
        project.write("empty.c", "int x;\n");
        Self(project, triple)
    }

    fn arm() -> Self {
        Self::new(Project::new(), "arm-none-eabi")
    }

    /// `command` starts with the tool's name after the triple.
    fn run(&self, command: &str) -> Outcome {
        let (tool, args) = command.split_once(' ').unwrap_or((command, ""));
        self.0.exec(self.0.path(&format!("{OUT}/bin/{}-{tool}", self.1)), args)
    }

    fn gnu(&self, command: &str) -> Outcome {
        let (tool, args) = command.split_once(' ').unwrap();
        self.0.exec(format!("{}-{tool}", self.1), args)
    }

    /// An object's instructions, without their addresses and encodings.
    fn code(&self, object: &str) -> String {
        let listing = self.gnu(&format!("objdump -d --no-show-raw-insn {object}")).ok().stdout;
        Vec::from_iter(listing.lines().filter_map(|line| Some(line.split_once(":\t")?.1.replace('\t', " ")))).join("; ")
    }
}

#[test]
fn the_export_builds_nothing_and_its_tools_answer_as_gcc_does() {
    let tools = Tools::new(Project::with_empty_store().env("CROSSKILN_OFFLINE", "on"), "arm-none-eabi");
    tools.run("gcc --version").ok().stdout("arm-none-eabi-gcc ([..]) 12.2.1\n[..]LLVM 22[..]\n");
    tools.run("g++ -v").ok().stderr("Target: arm-none-eabi\n[...]gcc version 12.2.1 [..]\n");
    tools.run("ld --version").ok().stdout("GNU ld ([..]) 2.40\n[..]\n");
    tools.run("as --version").ok().stdout("GNU assembler ([..]) 2.40\n[..]\n");
    for (question, answer) in [
        ("-dumpversion", "12.2.1"),
        ("-dumpfullversion", "12.2.1"),
        ("-dumpmachine", "arm-none-eabi"),
        ("-mcpu=cortex-m0 --print-multi-directory", "."),
        ("-print-multi-lib", ".;"),
        ("-print-prog-name=objcopy", "[..]tools/bin/arm-none-eabi-objcopy"),
    ] {
        tools.run(&format!("gcc {question}")).ok().stdout(&format!("{answer}\n"));
    }
    tools.0.write("version.txt", "__GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__ __STDC_VERSION__ __ARM_ARCH\n");
    tools.run("cpp -P version.txt version.out").ok().stderr("");
    assert_eq!(tools.0.text("version.out"), "12 2 1 201710L 4\n");
    assert_eq!(tools.0.components(), [""; 0]);
}

#[test]
fn an_export_that_cannot_work_is_refused() {
    let project = Project::with_empty_store();
    for (flags, message) in [
        (
            MUSL,
            "error: `aarch64-linux-musl` is none of GCC's triples for bare metal\n  [..]\nhint: [..]`export env`[..]\n",
        ),
        ("-mcpu=cortex-m4", "error: the flags name no target\nhint: [..]\n"),
        (&format!("{M0} --kiln-printf=all"), "error: `--kiln-printf=all` has an unknown value\nhint: [..]\n"),
        (&format!("{M0} runtime.c"), "error: `runtime.c` is no option[..]\nhint: [..]\n"),
    ] {
        project.kiln(&format!("export gcc --out tools -- {flags}")).code(2).stderr(message);
    }
    assert!(!project.path("tools").exists());
    project.kiln(&format!("export gcc --out tools -- {M0}")).ok();
    project.kiln(&format!("export env --out tools -- {M0}")).code(2).stderr("error: the folder already has [...]");
}

#[test]
fn the_chip_follows_gccs_rules() {
    let tools = Tools::arm();
    let source = "#ifndef __ARM_FP\n#define __ARM_FP 0\n#endif\n__ARM_ARCH __ARM_FP __ARM_SIZEOF_MINIMAL_ENUM\n";
    tools.0.write("chip.c", source);
    for (flags, expected) in [
        ("-mcpu=cortex-m4", "7 0 1"),
        ("-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -fno-short-enums", "7 0 4"),
        ("-mcpu=cortex-m7 -mfpu=auto -mhard-float", "7 0xe 1"),
        ("-march=armv7e-m -mfloat-abi=softfp", "7 0 1"),
        ("-march=armv7e-m+fp -mfloat-abi=hard", "7 0x6 1"),
        ("-march=armv7e-m+fp.dp -mfloat-abi=hard", "7 0xe 1"),
        ("-mcpu=cortex-m33 -march=armv8-m.main+fp+dsp -mfloat-abi=softfp", "8 0x6 1"),
        ("-mcpu=cortex-m0plus.small-multiply -mabi=aapcs-linux", "6 0 4"),
    ] {
        tools.run(&format!("gcc {flags} -nostdinc -E -P chip.c")).ok().stdout(&format!("[...]{expected}\n"));
    }
    tools
        .run("gcc -march=armv7e-m -mfloat-abi=hard -c empty.c")
        .code(2)
        .stderr("error: [..]needs an FPU[..]\nhint: [..]\n");

    let tools = Tools::new(Project::new(), "riscv64-unknown-elf");
    for (flags, class, abi) in
        [("", 64, "double"), ("-march=rv32i2p0_mac -mabi=ilp32 -misa-spec=2.2 -mtune=size", 32, "soft")]
    {
        tools.run(&format!("gcc {flags} -c empty.c")).ok().says("");
        tools.gnu("readelf -h empty.o").ok().stdout(&format!("[...]ELF{class}\n[...]RVC, {abi}-float ABI[...]"));
    }
    tools.run("ld -m elf32lriscv -r empty.o -o partial.o").ok().stderr("");
}

#[test]
fn the_optimiser_adds_no_calls_and_no_copies_that_gccs_would_not() {
    let tools = Tools::arm();
    tools.0.write(
        "a.c",
        "char *strchr(const char *, int);\nint sprintf(char *, const char *, ...);\nvoid step(int);\n\
         char *find(int c) { return strchr(\"abcdefg\", c); }\n\
         int copy(char *to, const char *from) { return sprintf(to, \"%s\", from); }\n\
         void steps(void) { for (int i = 0; i < 6; i++) step(i); }\n",
    );
    for (more, calls) in [("", 1), ("-funroll-loops", 6)] {
        let assembly = tools.run(&format!("gcc {CHIP} -O2 {more} -S a.c -o -")).ok().stdout;
        assert!(!assembly.contains("memchr") && !assembly.contains("stpcpy"), "{assembly}");
        assert_eq!(assembly.matches("\tstep\n").count(), calls);
    }
}

#[test]
fn the_types_are_gccs_with_and_without_the_c_library() {
    let tools = Tools::arm();
    tools.0.write(
        "types.c",
        "#include <stdint.h>\n#include <inttypes.h>\n#include <stdio.h>\n\
         #define IS(value, type) _Static_assert(_Generic(value, type: 1, default: 0), #value)\n\
         IS((uint32_t)0, unsigned long); IS((int_least32_t)0, long); IS(UINT32_C(1), unsigned long); IS(INT32_MAX, long);\n\
         IS((int_fast8_t)0, int); IS((uint_fast16_t)0, unsigned); IS((int_fast32_t)0, int);\n\
         _Static_assert(UINT_FAST8_MAX == 0xffffffff && sizeof(enum { A }) == 1 && __NEWLIB__ >= 3, \"\");\n\
         int main(void) { printf(\"%lu %\" PRIx32 \" %\" PRIdFAST8 \"\\n\", UINT32_MAX, (uint32_t)255, (int_fast8_t)300); return 42; }\n",
    );
    tools.run(&format!("gcc {CHIP} -ffreestanding -fsyntax-only types.c")).ok().says("");
    tools.run(&format!("gcc {CHIP} -Os -Werror=format -c types.c")).ok().says("");
    tools.run(&format!("gcc {CHIP} types.o -o a.elf")).ok().says("");
    tools.0.kiln("run --timeout 60 a.elf").code(42).stdout("4294967295 ff 300\n");
    tools
        .run(&format!("gcc {CHIP} -xc -E -Wp,-v /dev/null"))
        .ok()
        .stderr("[...]search starts here:\n[...]/include\nEnd of[...]");
}

#[test]
fn each_option_is_translated_dropped_or_refused() {
    let tools = Tools::arm();
    let compile = |flags: &str| tools.run(&format!("gcc {CHIP} {flags} -c a.c"));
    tools.0.write("a.c", "float twice(float x) { return x * 2.1; }\n");
    let idle = "-mthumb-interwork -fcyclomatic-complexity -fno-move-loop-invariants --param=min-pagesize=0 --param a=1 \
                -fno-gcse -Wlogical-op -Wshadow=local -Wno-whatever -Werror -std=c++17 -mapcs -Wl,-n -Wa,-mimplicit-it=always";
    compile("-O2").ok();
    let plain = tools.0.read("a.o");
    compile(&format!("-O2 {idle}")).ok().says("");
    assert!(tools.0.read("a.o") == plain && tools.code("a.o").contains("__aeabi_dmul"));

    compile("-Og -gdwarf-2 -fsingle-precision-constant -fstack-usage -Wa,-a,-ad,-alms=a.lst").ok().says("").stdout("");
    assert_matches(&tools.0.text("a.lst"), "[...]return x * 2.1[...]vmul.f32[...]");
    assert_matches(&tools.0.text("a.su"), "a.c:1:twice\t0\tstatic\n");
    tools.0.write("b.c", "static int a, b; int f(void) { return a++ + b++; }\n");
    tools.run(&format!("gcc {CHIP} -Os -fdata-sections -c b.c")).ok();
    tools.gnu("readelf -SW b.o").ok().stdout("[...] .bss.a [...] .bss.b [...]");
    compile("-flto=4").ok().says("");
    assert!(tools.0.read("a.o").starts_with(b"BC"));

    for option in ["-funsigned-bitfields", "-fno-toplevel-reorder", "-fcall-used-r4", "-msingle-pic-base"] {
        compile(&format!("-fpic {option}"))
            .code(2)
            .stderr(&format!("error: `{option}` cannot be obeyed\n  [..]\nhint: [..]\n"));
    }
    for unknown in ["-fno-such-thing", "-mno-such-thing", "-Wsuch-thing", "-Werror=such-thing", "-Wa,--such-thing"] {
        assert_ne!(compile(unknown).stderr("[...]such-thing[...]").code, 0);
    }
}

#[test]
fn only_what_gcc_refuses_is_an_error() {
    let tools = Tools::arm();
    tools.0.write("old.c", "f(char *p) { int *q = p; int n = p; return g(q, n); }\n");
    tools.0.write("clean.c", "static inline int idle(void) { return 1; }\nint f(int x) { x = x; return x; }\n");
    tools.0.write("unused.c", "void f(void) { int unused; }\n");
    tools.0.write("old.cpp", "int f(long long x) { register int a[] = {x}; return a[0]; }\n");
    let compile = |flags: &str| tools.run(&format!("gcc {CHIP} -nostdinc -c {flags}"));
    compile("-std=gnu11 old.c old.cpp").ok().stderr("[...]warning: [...]");
    compile("-Werror old.c").code(1);
    compile("-Wall -Werror clean.c").ok();
    compile("-Wall -Werror unused.c").code(1).stderr("[...]error: unused variable[...]");
    compile("-Wall -Werror -Wno-unused-variable unused.c").ok().stderr("");
    compile("-Werror unused.c").ok().stderr("");
}

const DIVIDED_THUMB: &str = ".include \"macros.inc\"\nprologue\n.weak f\n.global f\n.func f\ncount .req r8\n\
    f: mov r0, r1; mov r1, #STEPS @ sub r0, #1\n1: step r0\nsub r1, #1\nbne 1b\nadd r0, count\nadd r0, #-2\nsub sp, #8\n\
    neg r0, r0\nmul r0, r1\nldr r2, =#0x12345\nbx lr\n.endfunc\n";
const DIVIDED_ARM: &str =
    ".title \"old\"\nldreqb r0, [r1]\nstmnefd sp!, {r4, lr}\naddcss r0, r0, #STEPS\nmsr cpsr_ctl, r0\n";

#[test]
fn assembly_for_gnu_as_gives_its_instructions() {
    let tools = Tools::arm();
    tools.0.write(
        "macros.inc",
        ".macro Step reg\nlsl \\reg, #1\n.endm\n.macro prologue\n.thumb\n.endm\n.if 0\n.syntax unified\n.endif\n",
    );
    // The padding differs, and which symbol names an address.
    let noise = regex::Regex::new(" <.*?>|; nop.*").unwrap();
    for (cpu, source) in [("cortex-m0", DIVIDED_THUMB), ("cortex-m4", DIVIDED_THUMB), ("arm7tdmi", DIVIDED_ARM)] {
        tools.0.write("a.s", source).write("b.S", "#include \"a.s\"\n");
        tools.gnu(&format!("as -mcpu={cpu} --defsym STEPS=3 a.s -o gnu.o")).ok();
        tools.run(&format!("as -mcpu={cpu} --defsym STEPS=3 a.s -o as.o")).ok().stderr("");
        tools.run("as --defsym=STEPS=3 -g a.s -o open.o").ok().stderr("");
        tools.run(&format!("gcc -mcpu={cpu} -nostdinc -Wa,--defsym,STEPS=3 -MMD -c a.s b.S")).ok().stderr("");
        let symbols = |object: &str| tools.gnu(&format!("nm -g {object}")).ok().stdout;
        for object in ["as.o", "open.o", "a.o", "b.o"] {
            let code = |object| noise.replace_all(&tools.code(object), "").into_owned();
            assert_eq!((code(object), symbols(object)), (code("gnu.o"), symbols("gnu.o")), "{cpu} {object}");
        }
        assert_eq!(tools.0.text("b.d"), "b.o: b.S a.s\n");
    }
    tools.0.write("bad.s", ".func f\n\nnonsense\n");
    tools.run("as bad.s").code(1).stderr("bad.s:3:1: error: [...]");
    tools.run("gcc -Wa,--defsym,A=1 -c bad.s").code(1).stderr("bad.s:3:1: error: [...]");
}

#[test]
fn asm_statements_may_have_the_divided_syntax() {
    let tools = Tools::arm();
    let source = "int f(int x) { __asm(\"lsl %0, %0, #SHIFT\\n.syntax unified\\nadds %0, #1\\n.syntax divided\" : \"+l\"(x)); return x; }\n";
    tools.0.write("a.c", source).write("bad.c", "void f(void) { __asm(\"nonsense\"); }\n");
    tools.run("gcc -mcpu=cortex-m0 -nostdinc -g -O2 -Wa,--defsym=SHIFT=2 -c a.c").ok().stderr("");
    assert_eq!(tools.code("a.o"), "lsls r0, r0, #2; adds r0, #1; bx lr");
    tools.run("gcc -mcpu=cortex-m0 -nostdinc -c bad.c").code(1).stderr("bad.c:1:[..]error: invalid instruction[...]");
}

const NAKED: &str = "int result; void use(char *);\n\
    __attribute__((naked)) static int add(int a, int b) { __asm(\"adds r0, r0, r1; bx lr\"); }\n\
    __attribute__((naked, noreturn)) void reset(void) {\n\
        __asm volatile(\"ldr r0, =0x20001000; mov sp, r0\" ::: \"r0\");\n\
        int sum = add(40, 2); result = sum;\n\
    }\n\
    #ifdef FRAME\n__attribute__((naked)) void big(void) { char buffer[20]; use(buffer); }\n#endif\n";

#[test]
fn a_naked_function_may_have_c_that_needs_no_frame() {
    let tools = Tools::arm();
    tools.0.write("naked.c", NAKED);
    for level in ["-O0 -g", "-Os -flto"] {
        let flags = format!("{CHIP} {level} -nostdinc -nostdlib -ereset naked.c empty.c -o a.elf");
        tools.run(&format!("gcc {flags}")).ok().stderr("");
        let code = tools.code("a.elf");
        assert_matches(
            &code,
            "ldr r0, [..]; mov sp, r0; [..]bl [..]<add>; [..]str r0, [r[..]adds r0, r0, r1; bx lr[..]",
        );
        assert!(!code.contains("push") && !code.contains("[sp"), "{code}");
        tools
            .run(&format!("gcc -DFRAME {flags}"))
            .code(1)
            .stderr("[...]needs no stack frame, and this one does\nhint: [..]\n");
    }
}

#[test]
fn an_older_clang_takes_the_same_liberties() {
    let tools = Tools::new(Project::new().env("CROSSKILN_LLVM", LLVM_19), "arm-none-eabi");
    tools.0.write("naked.c", NAKED).write("asm.c", "void f(void) { __asm(\"sub r0, #1\"); }\n");
    tools.0.write("new.c", "void end(void *);\n#if __GNUC__ >= 11\n__attribute__((__malloc__, __malloc__(end, 1)))\n#endif\nvoid *begin(void);\n");
    tools.run("gcc -mcpu=cortex-m0 -nostdinc -Os -c naked.c asm.c new.c").ok().stderr("");
    assert_eq!(tools.code("asm.o"), "subs r0, #1; bx lr");
}

#[test]
fn ld_and_objcopy_make_gnus_images() {
    let tools = Tools::arm();
    tools.0.write("a.c", "const char text[38] = \"firmware\"; void start(void) { for (;;); }\n");
    tools.0.write("a.ld", "SECTIONS { .text 0x0800fff0 : { *(.text*) *(.rodata*) } /DISCARD/ : { *(.ARM.exidx*) } }\n");
    tools.run(&format!("gcc {CHIP} -Os -c a.c")).ok();
    // As in NuttX, the project has its own C library.
    tools.run("gcc-ar --plugin none rcs libc.a a.o").ok();
    let link = "ld -nostdlib --no-warn-rwx-segments --entry=start -T a.ld -o a.elf -L . --start-group -lc --end-group";
    tools.run(link).ok().says("");
    for format in ["binary", "srec", "srec --srec-len 7 --srec-forceS3", "verilog", "verilog --verilog-data-width=4"] {
        tools.gnu(&format!("objcopy -O {format} -S a.elf image")).ok();
        let expected = tools.0.read("image");
        std::fs::remove_file(tools.0.path("image")).unwrap();
        tools.run(&format!("objcopy -v -O {format} -S a.elf image")).ok().stderr("");
        assert_eq!(String::from_utf8_lossy(&tools.0.read("image")), String::from_utf8_lossy(&expected), "{format}");
    }
    tools.run("objdump -m arm --visualize-jumps --disassemble=start a.elf").ok().stdout("[...]<start>:\n[...]");
    tools.run("size --target elf32-littlearm -B a.elf").ok().stdout("[..]text[..]\n[..]a.elf\n");
    tools.run("objcopy --reverse-bytes=4 a.elf b.elf").code(2).stderr("error: [..]cannot be obeyed\n[...]");

    // The link is checked as `cc`'s is.

    tools.0.write("other.c", "int other(void) { return 1; }\n");
    tools.run("gcc -mcpu=cortex-a9 -nostdinc -mfloat-abi=hard -c other.c").ok();
    tools.run(&format!("{link} a.o other.o")).code(1).says("error: [...]");
}

#[test]
fn cmake_and_meson_take_the_compiler_for_gcc() {
    let tools = Tools::arm();
    let project = &tools.0;
    // CMake itself cannot use a compiler whose path has a `$`.
    project.kiln(&format!("export gcc --out tools -- {M4F}")).ok();
    project.write("main.c", RETURNS_42).write("start.S", ".func f\nf: bx lr\n.endfunc\n");
    project.write(
        "toolchain.cmake",
        "set(CMAKE_SYSTEM_NAME Generic)\nset(CMAKE_C_COMPILER arm-none-eabi-gcc)\nset(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)\n",
    );
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(demo C ASM)\ninclude(CheckCCompilerFlag)\n\
         check_c_compiler_flag(-Wlogical-op KNOWN)\ncheck_c_compiler_flag(-Wsuch-thing UNKNOWN)\n\
         message(STATUS \"known=${KNOWN} unknown=${UNKNOWN} ${CMAKE_AR}\")\nadd_executable(a.elf main.c start.S)\n",
    );
    project.write("cross.ini", "[binaries]\nc = 'arm-none-eabi-gcc'\nar = 'arm-none-eabi-ar'\n[host_machine]\nsystem = 'none'\ncpu_family = 'arm'\ncpu = 'arm'\nendian = 'little'\n");
    project.write("meson.build", "project('demo', 'c')\nexecutable('a.elf', 'main.c')\n");
    let path = "PATH=$PWD/tools/bin:$PATH";
    shell(project, &format!("{path}; cmake -GNinja -B b --toolchain toolchain.cmake; ninja -C b")).ok().stdout(
        "[...]C compiler identification is GNU 12.2.1\n[..]ASM compiler identification is GNU\n\
         [...]known=1 unknown= [..]tools/bin/arm-none-eabi-ar\n[...]",
    );
    project.kiln("run --timeout 60 b/a.elf").code(42);
    shell(project, &format!("{path}; meson setup m --cross-file cross.ini; ninja -C m"))
        .ok()
        .stdout("[...](gcc 12.2.1 [...]");
    project.kiln("run --timeout 60 m/a.elf").code(42);
}

#[test]
#[ignore = "builds libc++"]
fn cxx_with_gccs_types_links_with_the_runtime() {
    let tools = Tools::arm();
    tools.run(&format!("g++ {CHIP} -Os runtime.cpp -o a.elf")).ok().says("");
    tools.0.kiln("run --timeout 60 a.elf").code(42).stdout(CXX_OUTPUT);
    tools.0.write("name.cpp", "#include <cstdint>\nvoid f(std::uint32_t, std::int_fast8_t) {}\n");
    for hosting in ["-fhosted", "-ffreestanding"] {
        tools.run(&format!("g++ {CHIP} {hosting} -c name.cpp")).ok().says("");
        tools.run("nm name.o").ok().stdout("[...] T _Z1fmi\n[...]");
    }
}

#[test]
#[ignore = "needs GCC"]
fn every_optimiser_switch_and_warning_of_gccs_is_taken_or_refused_with_a_cause() {
    for triple in ["arm-none-eabi", "riscv64-unknown-elf"] {
        let tools = Tools::new(Project::new(), triple);
        let help = ["optimizers", "warnings,c", "warnings,c++", "warnings,common"]
            .map(|kind| tools.gnu(&format!("gcc --help={kind}")).ok().stdout)
            .concat();
        let names = help.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let is_switch = |name: &&str| {
            (name.starts_with("-f") || name.starts_with("-W"))
                && !name.contains(['=', '<', '['])
                && !name.ends_with('-')
        };
        let mut switches = Vec::from_iter(names.filter(is_switch).map(str::to_owned));
        switches.extend(switches.clone().iter().filter_map(|name| Some(format!("-fno-{}", name.strip_prefix("-f")?))));
        assert!(switches.len() > 600);
        let mut unknown = Vec::new();
        for switch in switches {
            let command = format!("gcc -nostdinc -fsyntax-only {switch} empty.c");
            let ours = tools.run(&command);
            if ours.code != 0 && !ours.stderr.contains("cannot be obeyed") && !ours.stderr.contains("unsupported") {
                let gnu = tools.gnu(&command);
                unknown.extend((gnu.code == 0 && gnu.stderr.is_empty()).then_some(switch));
            }
        }
        assert_eq!(unknown, [""; 0]);
    }
}

#[test]
fn included_assembly_is_found_through_the_compilers_folders_and_translated() {
    let tools = Tools::arm();
    tools.0.write("a.s", ".thumb\n.include \"step.inc\"\n").write("inc/step.inc", "sub r0, #1\n");
    tools.run(&format!("gcc {CHIP} -Iinc -c a.s")).ok();
    assert_eq!(tools.code("a.o"), "subs r0, #1");
    tools.0.write("b.s", "#define N 4\n.word N\n");
    tools.run("cpp -P b.s").ok().stdout("[...].word 4\n[...]");
}

#[test]
fn a_budget_for_the_stack_fails_the_compile() {
    let tools = Tools::arm();
    tools.0.write("a.c", "void f(char *); void g(void) { char a[999]; f(a); }\n");
    tools.run(&format!("gcc {CHIP} -Wstack-usage=100 -c a.c")).ok();
    tools
        .run(&format!("gcc {CHIP} -Werror=stack-usage=100 -c a.c"))
        .code(1)
        .stderr("[...]error: stack frame size[...]");
}
