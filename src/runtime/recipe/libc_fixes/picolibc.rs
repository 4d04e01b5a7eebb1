//! The fixes of picolibc alone.

use super::{EXACT_FMA, EXIT_LIST_MEMORY_DECLARATION, IS_LINKED, NO_EXIT_LIST_MEMORY, places};
use crate::base::words;
use crate::engine::Fix;
use crate::machine::{Arch, Code, Property, arm};
use crate::runtime::Family;

macro_rules! support {
    ($name:literal) => {
        include_str!(concat!("../support/picolibc/", $name))
    };
}

/// Upstream's switches for what the standard requires.
const STANDARD_OPTIONS: [&str; 4] = ["printf-percent-n", "io-wchar", "minimal-io-long-long", "want-math-errno"];

pub fn fixes(code: &Code) -> Vec<Fix> {
    let shared = super::shared(code, &exit_file("exit.c"));
    let for_programs = [any_linker_script(), exit_handlers(), as_newlib(), with_or_without_threads()].concat();
    let stdio = [files(), float_digits(), wide_streams()].concat();
    let marks = super::marks(Family::Picolibc, &stdio_header());
    [
        shared,
        options(),
        for_programs,
        stdio,
        maths(code),
        for_the_core(code),
        marks,
        vec![super::backtraces::of_picolibc(), wide_characters_in_cxx()],
    ]
    .concat()
}

/// In C++, `wchar_t` is a type of its own, so `wcstoimax` would take no wide string.
fn wide_characters_in_cxx() -> Fix {
    let typedef = "typedef __WCHAR_TYPE__ _wchar_t;";
    let by_language = "#ifdef __cplusplus\ntypedef wchar_t _wchar_t;\n#else\n$0\n#endif";
    Fix::replace("wcstoimax", &places("libc/include/inttypes.h"), typedef, by_language).needed_with(typedef)
}

/// Some of upstream's tests expect what the fixes change. Their other checks are worth keeping.
pub fn test_fixes() -> Vec<Fix> {
    let replace =
        |paths: &[&str], pattern: &'static str, with| Fix::replace("tests", paths, pattern, with).needed_with(pattern);
    let snprintf = ["test/libc-testsuite/snprintf.c"];
    vec![
        // These tests expect Ryu's shortest digits and then zeros, and now get the exact digits.
        replace(&snprintf, r#""1\.1000000000000000""#, r#""1.1000000000000001""#),
        replace(&snprintf, r#""1\.10000000000000000""#, r#""1.10000000000000009""#),
        replace(&snprintf, "3.141592653589793000", "3.141592653589793116"),
        replace(&snprintf, "340282366920938500000000000000000000000", "340282366920938463463374607431768200000"),
        replace(&["test"], "14142135623730950{18}", "1414213562373095053224405813183213"),
        // This test doubles the digits of 2^-1021 until they make one. Those are rounded down, so they make 0.999...
        replace(&snprintf, r"TEST\(i, b\[1\], '1',", "TEST(i, b[32], '9',"),
        // The standard lets a function raise exceptions that `math_errhandling` does not promise.
        replace(&["test"], r"(exceptions not supported[^;]*;)\s*record_exception_error\(\);", "$1"),
    ]
}

/// Until 1.8.10 these files have a prefix, since newlib's lie beside them.
pub fn exit_file(name: &str) -> Vec<String> {
    [places(&format!("libc/stdlib/pico-{name}")), places(&format!("libc/stdlib/{name}"))].concat()
}

/// Until 1.8.10 `stdio` is newlib's, and is not built.
pub fn stdio_file(name: &str) -> Vec<String> {
    [places(&format!("libc/tinystdio/{name}")), vec![format!("libc/stdio/{name}")]].concat()
}

pub fn stdio_header() -> Vec<String> {
    [stdio_file("stdio.h"), vec!["libc/include/stdio.h".into()]].concat()
}

fn machine_file(code: &Code, name: &str) -> Vec<String> {
    let path = format!("machine/{}/{name}", machine_folder(code));
    [places(&format!("libc/picolib/{path}")), vec![format!("libc/{path}")]].concat()
}

fn machine_folder(code: &Code) -> &'static str {
    match code.arch {
        Arch::Arm => "arm",
        Arch::Aarch64 => "aarch64",
        _ => "riscv",
    }
}

/// Changes the defaults, since Meson refuses a `-D` that a revision lacks. The user's own `-D` still wins.
fn options() -> Vec<Fix> {
    let switch_on = |option: &'static str| {
        let default = format!(r"(option\('{option}',[^)]*?value\s*:\s*)(false|true)");
        Fix::replace(option, &["meson_options.txt", "meson.options"], &default, "${1}true").needed_with(option)
    };
    STANDARD_OPTIONS.map(switch_on).into()
}

/// picolibc finds constructors and exit handlers through names that only its own linker script has. With another
/// script, it would skip them in silence.
fn any_linker_script() -> Vec<Fix> {
    const NAME: &str = "any-linker-script";
    let (init, fini) = (places("libc/misc/init.c"), places("libc/misc/fini.c"));
    let usual_arrays = "$0\nif (fn == fn_end) {\n\
        for (fn = __preinit_array_start; fn != __preinit_array_end; fn++) (*fn)();\n\
        fn = __init_array_start;\nfn_end = __init_array_end;\n}";
    // With the option `initfini`, 1.8.10 takes the wrong array's end.
    let wrong_end = r"(= __init_array_start;\s*fn_end = __)preinit";
    let in_own_section = r#"static[^;{}]*"\.fini_array_onexit"[^;]*;"#;
    let as_function = "void __run_exit_handlers(void) { __call_exitprocs(); }";
    let declaration = format!("{IS_LINKED}__attribute__((weak)) void __run_exit_handlers(void);\n");
    let call = "if (IS_LINKED(__run_exit_handlers)) __run_exit_handlers();\n$0";
    vec![
        Fix::replace(NAME, &init, r"fn_end = __bothinit_array_end;", usual_arrays).needed_with("__bothinit_array_end"),
        Fix::replace(NAME, &init, wrong_end, "${1}init").needed_with(wrong_end),
        Fix::replace(NAME, &exit_file("exitprocs.c"), in_own_section, as_function).needed_with("fini_array_onexit"),
        Fix::wrap(NAME, &fini, &declaration, "").needed_with("fini_array_onexit"),
        Fix::replace(NAME, &fini, r"fn = __fini_array_end;", call).needed_with("fn = __fini_array_end"),
    ]
}

/// What programs that were written for newlib take for granted.
fn as_newlib() -> Vec<Fix> {
    const FOLDERS: [&str; 3] = ["newlib/libc/picolib", "libos/fallback", "libc/misc"];
    let in_folders = |name: &str| FOLDERS.map(|folder| format!("{folder}/{name}"));
    let own_sbrk = [in_folders("picosbrk.c"), in_folders("sbrk.c")].concat();
    let sbrk = [
        Fix::wrap("sbrk", &own_sbrk, "#define sbrk _sbrk\n", ""),
        Fix { paths: words(FOLDERS), ..Fix::add("sbrk", "", "sbrk_to_program.c", support!("sbrk_to_program.c")) },
        Fix::replace("sbrk", &in_folders("meson.build"), r"'(pico)?sbrk\.c',", "$0 'sbrk_to_program.c',"),
    ];
    let attributes = Fix::wrap("printflike", &places("libc/include/sys/cdefs.h"), "", support!("format_attributes.h"));
    let sbrk = sbrk.map(|fix| fix.needed_with(r"sbrk\.c'"));
    sbrk.into_iter().chain([attributes.needed_with(r"\b__picolibc_format\b")]).collect()
}

/// Lets one object link with the library whether or not that has thread-locals.
fn with_or_without_threads() -> Vec<Fix> {
    let outside = "#if !defined(_LIBC) && !defined(__PICOLIBC_ERRNO_FUNCTION)\nint *__errno(void);\n\
                   #define errno (*__errno())\n#elif defined(__PICOLIBC_ERRNO_FUNCTION)";
    let errno = [
        Fix::replace("errno-function", &places("libc/include"), "#ifdef __PICOLIBC_ERRNO_FUNCTION", outside),
        Fix::wrap("errno-function", &places("libc/errno/errno.c"), "", support!("errno_function.c")),
    ];
    // On RISC-V, a `FILE` would have a wider first field only with threads.
    let only_if_atomic = r"#ifdef __ATOMIC_UNGETC(\s*#if defined\(__riscv\))";
    let layout = Fix::replace("file-layout", &stdio_header(), only_if_atomic, "#if 1$1");
    let errno = errno.map(|fix| fix.needed_with(r"\b__PICOLIBC_ERRNO_FUNCTION\b"));
    errno.into_iter().chain([layout.needed_with(r"\b__PICOLIBC_UNGETC_SIZE\b")]).collect()
}

fn exit_handlers() -> Vec<Fix> {
    let file = exit_file("exitprocs.c");
    let growing = [EXIT_LIST_MEMORY_DECLARATION, support!("exit_list.c"), NO_EXIT_LIST_MEMORY].concat();
    // 1.8.10 declares `quick_exit`, and builds it only with newlib's `exit`.
    let sources = places("libc/stdlib/meson.build");
    vec![
        Fix::intercept("exit-handlers", &file, "_on_exit", &growing).needed_with(r"\b_on_exit\b"),
        Fix::replace("quick-exit", &sources, "'pico-exit.c',", "$0 'quick_exit.c',").needed_with(r"pico-exit\.c"),
    ]
}

fn float_digits() -> Vec<Fix> {
    const NAME: &str = "exact-digits";
    let engine = stdio_file("dtoa_ryu.c");
    // As many digits as the buffer has for a 128-bit `long double`.
    let more_digits =
        "#if defined(FOR_PRINTF) && defined(__IO_FLOAT_EXACT)\n#define DTOA_MAX_DIG 34\n#else\n$0\n#endif";
    // From 1.8.12 on, the function takes the number's bits.
    let renamed = "typedef $1 dtoa_number;\n__attribute__((unused)) static int ryu_engine($1";
    let fixes = [
        Fix::replace(NAME, &engine, r"\bint\s+__dtoa_engine\((\w+)", renamed),
        Fix::wrap(NAME, &engine, "", support!("exact_dtoa.c")),
        Fix::replace(NAME, &stdio_file("dtoa.h"), r"#define DTOA_MAX_DIG\s+17", more_digits),
        Fix::wrap(NAME, &stdio_file("vfprintf.c"), "#define FOR_PRINTF\n", ""),
    ];
    fixes.map(|fix| fix.needed_with(r"\b__dtoa_engine\b")).into()
}

fn files() -> Vec<Fix> {
    let intercept =
        |name, file: &str, function, wrapper: &str| Fix::intercept(name, &stdio_file(file), function, wrapper);
    let replace = |name, file: &str, pattern, with| Fix::replace(name, &stdio_file(file), pattern, with);
    let before_seek = r"(xf->seek\) \{)(\s*if \(\(xf->seek\))";
    let failed_put = r"stream->put\(\*cp\+\+, stream\) < 0";
    vec![
        intercept("flush-all", "fflush.c", "fflush", &[IS_LINKED, support!("fflush.c")].concat())
            .needed_with(r"\bfflush\b"),
        intercept("flush-all", "fdopen.c", "fdopen", support!("fdopen.c")).needed_with(r"\bfdopen\b"),
        intercept("freopen", "freopen.c", "freopen", support!("freopen.c")).needed_with(r"\bfreopen\b"),
        intercept("exclusive-mode", "sflags.c", "__stdio_flags", support!("exclusive_mode.c"))
            .needed_with(r"\b__stdio_flags\b"),
        intercept("setvbuf", "setvbuf.c", "setvbuf", support!("setvbuf.c")).needed_with(r"\bsetvbuf\b"),
        // A character that `ungetc` pushed back counts for SEEK_CUR. Later revisions have a line before this one.
        replace("seek-after-ungetc", "fseek.c", before_seek, "$1 offset -= whence == SEEK_CUR && stream->unget;$2")
            .needed_with(r"xf->seek\)\s*\{\s*if\s*\(\(xf->seek"),
        // A seek that fails would drop what is buffered, and so move the position.
        replace("failed-seek", "bufio.c", r"if \(ret >= 0\)\s*(bf->pos = ret;)", "if (ret < 0) break; $1")
            .needed_with(r"if\s*\(ret >= 0\)\s*bf->pos\s*="),
        // `ferror` must tell of a transfer in the wrong direction, and of a failed `fwrite`.
        replace("error-indicator", "", r"\(stream->flags & __S(RD|WR)\) == 0", "($0 && (stream->flags |= __SERR))")
            .needed_with(r"stream->flags & __SWR"),
        replace("error-indicator", "fwrite.c", failed_put, "$0 && (stream->flags |= __SERR)")
            .needed_with(r"put\(\*cp\+\+"),
    ]
}

fn wide_streams() -> Vec<Fix> {
    const EACH_BYTE: &str = r"for \(i = 0; i < sizeof\(wchar_t\); i\+\+\)";
    let (put, get) = (stdio_file("fputwc.c"), stdio_file("fgetwc.c"));
    let (get_line, print) = (stdio_file("fgetws.c"), stdio_file("vswprintf.c"));
    let to_file = "if (is_file(stream)) __funlock_return(stream, put_multibyte(c, stream));\n$0";
    let from_file = "if (stream->get != __file_wstr_get) return get_multibyte(stream);\n$0";
    // The functions go after the file's own header, which selects the library's features.
    let first_include = r"\A((?s).*?#include [^\n]*\n)";
    vec![
        Fix::replace("wide-files", &put, first_include, concat!("$1", support!("put_multibyte.h")))
            .needed_with(r"\bputwc\b"),
        Fix::replace("wide-files", &put, EACH_BYTE, to_file).needed_with(r"put\(u\.c\["),
        Fix::replace("wide-files", &get, first_include, concat!("$1", support!("get_multibyte.h")))
            .needed_with(r"\bgetwc\b"),
        Fix::replace("wide-files", &get, EACH_BYTE, from_file).needed_with(r"u\.c\[i\] ="),
        // `fgetws` would drop a last line that has no newline.
        Fix::replace("fgetws", &get_line, r"(== WEOF\))\s*return NULL;", "$1 { if (cp == str) return NULL; break; }")
            .needed_with(r"== WEOF\)\s*return NULL"),
        // `swprintf` would write the terminator where the whole text ends, also beyond the buffer.
        Fix::replace("swprintf", &print, r"s\[i\] = 0;", "s[(size_t)i < len ? (size_t)i : len - 1] = 0;")
            .needed_with(r"if \(i >= 0\)\s*s\[i\]"),
        Fix::intercept("swprintf", &print, "vswprintf", support!("vswprintf.c")).needed_with(r"\bvswprintf\b"),
    ]
}

fn maths(code: &Code) -> Vec<Fix> {
    // picolibc's `fma` splits a `double` one bit short, and so rounds twice. `long double` keeps upstream's code.
    let own_fma = format!(
        "#if FLOAT_MANT_DIG <= 53\n{EXACT_FMA}\
         FLOAT_T FMA(FLOAT_T x, FLOAT_T y, FLOAT_T z) {{ return exact_fma(x, y, z); }}\n#else\n"
    );
    // With `want-math-errno`, firmware that has no thread-locals would get one for calling `sqrtf`.
    let through_function = |path: &str| {
        Fix::replace("math-errno", &places(path), r"\berrno = (E[A-Z]+|e);", "__set_errno_if_usable($1);")
            .needed_with(r"\berrno = EDOM")
    };
    let wrap = |paths: &[String], after: &str| Fix::wrap("math-errno", paths, "", after);
    let set_tls = machine_file(code, if code.arch == Arch::Arm { "set_tls.c" } else { "tls.c" });
    let errno_header = [places("libc/include/sys/errno.h"), places("libc/include/errno.h")].concat();
    vec![
        Fix::wrap("fma", &places("libm/common/fma_inc.h"), &own_fma, "\n#endif\n").needed_with(r"\bfmaf\b"),
        through_function("libm"),
        through_function(&format!("libc/machine/{}/machine/math.h", machine_folder(code))),
        wrap(&errno_header, support!("usable_errno.h")).needed_with(r"\bEDOM\b"),
        wrap(&places("libm/common/math_err_with_errno.c"), &[IS_LINKED, support!("usable_errno.c")].concat())
            .needed_with(r"\bEDOM\b"),
        wrap(&set_tls, support!("store_errno.c")).needed_with(r"\b_set_tls\b"),
    ]
}

fn for_the_core(code: &Code) -> Vec<Fix> {
    let mut fixes = Vec::new();
    let has_thread_register = code.has("armv6k") || arm::is_m_profile(code) || !code.has("armv6");
    if code.arch == Arch::Arm && !has_thread_register {
        // picolibc would keep the thread pointer in a register that came only with Armv6K.
        let fix =
            Fix::wrap("armv6-thread-pointer", &machine_file(code, "arm_tls.h"), "#undef __ARM_FEATURE_COPROC\n", "");
        fixes.push(fix.needed_with(r"\bARM_TLS_CP15\b"));
    }
    // On AArch64 the linker turns calls of `__tls_get_addr` into plain accesses.
    if code.is_on(Property::Pic) && code.arch != Arch::Aarch64 {
        let fix = Fix::wrap("tls-get-addr", &machine_file(code, "tls.c"), "", support!("tls_get_addr.c"));
        fixes.push(fix.needed_with(r"\b_set_tls\b"));
    }
    if code.arch == Arch::Riscv64 {
        let file = [places("libc/picolib/inittls.c"), places("libc/misc/inittls.c")].concat();
        let declaration = r"extern char\s+__tbss_offset\[\];";
        let fix = Fix::replace("tls-sizes", &file, declaration, concat!("$0\n", support!("tls_sizes.h")));
        fixes.push(fix.needed_with(r"extern char\s+__tbss_offset"));
        // Code beyond 2 GiB cannot reach a script's small number, but a pointer in memory can hold it.
        let number = r"return \(size_t\) ?\(uintptr_t\) ?(__tls_size|__tls_align);";
        let from_memory = "static char *const volatile __number = $1; return (size_t) __number;";
        fixes.push(
            Fix::replace("tls-sizes", &places("libc/include/picotls.h"), number, from_memory).needed_with(number),
        );
    }
    if code.has("armv8-m.main") {
        let table = machine_file(code, "interrupt.c");
        let declaration = "__attribute__((weak)) void arm_securefault_isr(void);\n";
        let entry = Fix::replace("secure-fault", &table, r"\[1\] = _start,", "$0 [7] = arm_securefault_isr,");
        let both = [Fix::wrap("secure-fault", &table, declaration, ""), entry];
        fixes.extend(both.map(|fix| fix.needed_with(r"\b__interrupt_vector\b")));
    }
    if code.arch == Arch::Aarch64 {
        // The reset code enables floating point only. Cores without SVE and SME ignore their bits.
        let enable = "orr $1, $1, #0x30000; orr $1, $1, #0x3000000; $0";
        let fix = Fix::replace("sve", &["picocrt/machine/aarch64/crt0.S"], r"msr\s+BOOT_EL\(CPACR\),\s*(x\d+)", enable);
        fixes.push(fix.needed_with("(?i)cpacr"));
    }
    fixes
}
