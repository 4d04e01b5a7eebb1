//! What picolibc and newlib need to build with clang and to do what the standard says.
//!
//! This file has the fixes for what picolibc inherited from newlib.

mod backtraces;
mod newlib;
mod picolibc;
mod posix;

use crate::engine::Fix;
use crate::machine::{Arch, Code, Property, UNALIGNED};
use crate::runtime::Family;
pub use picolibc::test_fixes as picolibc_tests;
pub(super) use picolibc::{exit_file, stdio_file, stdio_header};

/// The macro that keeps the headers from leaving their mark.
pub const MARKED: &str = "__CROSSKILN_MARKED";
const IS_LINKED: &str = include_str!("../support/libc/is_linked.h");
const EXACT_FMA: &str = include_str!("../support/libc/exact_fma.h");
const NO_EXIT_LIST_MEMORY: &str = include_str!("../support/libc/no_exit_list_memory.c");
const EXIT_LIST_MEMORY_DECLARATION: &str =
    "#include <stddef.h>\n__attribute__((weak)) void *__exit_list_memory(size_t size);\n";
/// Without GCC's macro, `WINT_MIN` is 0, even where clang's `wint_t` has a sign.
const SIGNED_WINT_MIN: &str = "#if !defined(__WINT_MIN__) && !defined(__WINT_UNSIGNED__)\n\
                               #define __WINT_MIN__ (-__WINT_MAX__ - 1)\n#endif\n";

pub fn picolibc(code: &Code) -> Vec<Fix> {
    [picolibc::fixes(code), posix::picolibc()].concat()
}

pub fn newlib(code: &Code, is_nano: bool) -> Vec<Fix> {
    [newlib::fixes(code, is_nano), posix::newlib()].concat()
}

/// The places of a file in `libc` or `libm`. From 1.8.11 on, picolibc has those folders at the top.
fn places(path: &str) -> Vec<String> {
    vec![format!("newlib/{path}"), path.to_owned()]
}

/// `exit_file` is where the library defines `exit`.
fn shared(code: &Code, exit_file: &[String]) -> Vec<Fix> {
    let end_of_exit = format!("\n#undef _exit\n{IS_LINKED}{}", include_str!("../support/libc/exit.c"));
    let header = |name: &str| places(&format!("libc/include/{name}"));
    let mut fixes = vec![
        Fix::wrap("c++-features", &header("sys/features.h"), include_str!("../support/libc/cxx_features.h"), "")
            .needed_with(r"\b_GNU_SOURCE\b"),
        Fix::wrap("inttypes", &header("inttypes.h"), include_str!("../support/libc/freestanding_inttypes.h"), "")
            .needed_with(r"\bPRId32\b"),
        Fix::wrap("wint-min", &header("stdint.h"), SIGNED_WINT_MIN, "").needed_with(r"\bWINT_MIN\b"),
        Fix::wrap("math-errhandling", &header("math.h"), "", include_str!("../support/libc/math_errhandling.h"))
            .needed_with(r"\b_MATH_ERRHANDLING_ERREXCEPT\b"),
        Fix::wrap("exit", exit_file, "#define _exit __end_of_exit\n", &end_of_exit).needed_with(r"\batexit\b"),
        Fix::wrap("timespec-get", &places("libc/time/time.c"), "", include_str!("../support/libc/timespec_get.c"))
            .needed_with(r"\bgettimeofday\b"),
    ];
    fixes.extend(for_the_core(code));
    fixes.extend(backtraces::fixes(code));
    fixes
}

/// Leaves the family's mark in each object that has seen a type, a constant or an inline function in which the families
/// differ. A link with the other family could otherwise succeed, and pass a `struct stat` or a `jmp_buf` of another size.
fn marks(family: Family, stdio_header: &[String]) -> Vec<Fix> {
    const HEADERS: [&str; 7] = ["ctype.h", "fcntl.h", "setjmp.h", "signal.h", "sys/stat.h", "time.h", "wchar.h"];
    let mark = format!(
        "\n#if defined(__clang__) && !defined(_LIBC) && !defined(__ASSEMBLER__) && !defined({MARKED})\n\
         #define {MARKED}\n__asm__(\".ident \\\"{}\\\"\");\n#endif\n",
        family.mark()
    );
    let headers = HEADERS.iter().map(|name| places(&format!("libc/include/{name}"))).chain([stdio_header.to_vec()]);
    headers.map(|paths| Fix::wrap("header-marks", &paths, "", &mark).needed_with(r"\bjmp_buf\b")).collect()
}

fn for_the_core(code: &Code) -> Vec<Fix> {
    let machine = |path: &str| places(&format!("libc/machine/{path}"));
    let mut fixes = Vec::new();
    if code.has("armv8") && code.setting(Property::Profile) == Some("R") {
        // Clang's assembler crashes on a file whose last `.arch` is `armv8-r`.
        let fix = Fix::wrap("armv8-r-memchr", &machine("arm/memchr.S"), "", "\n.arch armv7-r\n");
        fixes.push(fix.needed_with(r"\.arch\s+armv8-r"));
    }
    if code.arch == Arch::Arm && code.has("neon") {
        // In clang's assembler, `.arch` undoes an earlier `.fpu`.
        let pattern = r"(\.fpu\s+neon)\s+(\.arch\s+armv7-a)";
        let fix = Fix::replace("neon-memcpy", &machine("arm/memcpy-armv7a.S"), pattern, "$2\n$1");
        fixes.push(fix.needed_with(r"\.fpu\s+neon[^#]*\.arch"));
    }
    if code.arch == Arch::Aarch64 && !(code.has(UNALIGNED) && code.has("neon")) {
        // The fast string functions use unaligned access and NEON, whatever the flags. The small ones are plain C.
        let is_for_size = r"defined\s*\(\s*__OPTIMIZE_SIZE__\s*\)";
        let fix = Fix::replace("plain-string-functions", &machine("aarch64"), is_for_size, "1");
        fixes.push(fix.needed_with(r"\bmemcpy\b"));
    }
    if code.is_on(Property::ShadowCallStack) {
        // Both libraries' `longjmp` leaves the shadow stack as it is, so the next return would go astray.
        let folder = if code.arch.is_riscv() { "riscv" } else { "aarch64" };
        let functions = Fix::wrap(
            "shadow-stack-longjmp",
            &machine(&format!("{folder}/setjmp.S")),
            "#define setjmp __setjmp_registers\n#define longjmp __longjmp_registers\n",
            include_str!("../support/libc/shadow_setjmp.S"),
        );
        let buffer = Fix::wrap(
            "shadow-stack-longjmp",
            &places("libc/include/machine/setjmp.h"),
            "#define jmp_buf __registers_jmp_buf\n",
            "\n#undef jmp_buf\n/* The last word holds the shadow call stack's pointer. */\ntypedef long long jmp_buf[40];\n",
        );
        fixes.extend([functions.needed_with(r"\blongjmp\b"), buffer.needed_with(r"\bjmp_buf\b")]);
    }
    fixes
}
