//! The fixes of newlib and newlib-nano alone.

use super::{EXACT_FMA, EXIT_LIST_MEMORY_DECLARATION, IS_LINKED, NO_EXIT_LIST_MEMORY};
use crate::engine::Fix;
use crate::machine::{Arch, Code};
use crate::runtime::Family;

macro_rules! support {
    ($name:literal) => {
        include_str!(concat!("../support/newlib/", $name))
    };
}

pub fn fixes(code: &Code, is_nano: bool) -> Vec<Fix> {
    let shared = super::shared(code, &file("libc/stdlib/exit.c"));
    let nano = if is_nano { [nano_printf(), nano_scanf(), nano_wide_streams()].concat() } else { Vec::new() };
    let long_double = if code.arch == Arch::Arm { Vec::new() } else { long_double() };
    let marks = super::marks(Family::Newlib, &file("libc/include/stdio.h"));
    [shared, standard(), maths(), long_double, nano, for_the_core(code), marks].concat()
}

fn file(path: &str) -> [String; 1] {
    [format!("newlib/{path}")]
}

fn standard() -> Vec<Fix> {
    // The list of exit handlers grows only with MALLOC_PROVIDED, and then calls `malloc` and `free` unchecked.
    let grows = format!("{EXIT_LIST_MEMORY_DECLARATION}#define MALLOC_PROVIDED\n#define malloc __exit_list_memory\n");
    let never_frees = "#include <stdlib.h>\n#define MALLOC_PROVIDED\n#define free(block) (void)(block)\n";
    let only_appends = "if ((fp->_flags & (__SAPP | __SRW)) == __SAPP)";
    let hex_prefix = r"c == L?'0' && \(\*s == L?'x' \|\| \*s == L?'X'\)";
    let before_digit = "$0 && ((unsigned)s[1] - '0' < 10 || ((unsigned)s[1] | 0x20) - 'a' < 6)";
    // Start-up code would otherwise need `atexit`, and so 500 bytes, to have the destructors run. Those may add handlers.
    let then_destructors = "$0\nextern void __run_destructors(void) __attribute__((weak));\n\
                            if (IS_LINKED(__run_destructors)) { __run_destructors(); $0 }";
    vec![
        Fix::replace("destructors", &file("libc/stdlib/exit.c"), r"__call_exitprocs \(code, NULL\);", then_destructors),
        Fix::wrap("destructors", &file("libc/stdlib/exit.c"), IS_LINKED, ""),
        Fix::wrap("exit-handlers", &file("libc/stdlib/__atexit.c"), &grows, NO_EXIT_LIST_MEMORY),
        Fix::wrap("exit-handlers", &file("libc/stdlib/__call_atexit.c"), never_frees, ""),
        Fix::wrap("stdatomic", &file("libc/include/stdatomic.h"), "#include <stdint.h>\n", ""),
        Fix::wrap("timespec-get", &file("libc/include/time.h"), "", support!("timespec_get.h")),
        // As with glibc, "a+" reads from the start of the file.
        Fix::replace("append-and-read", &file("libc/stdio/fopen.c"), r"if \(fp->_flags & __SAPP\)", only_appends),
        // In "0x" without a digit after it, the number is the zero.
        Fix::replace("hex-prefix", &file("libc/stdlib"), hex_prefix, before_digit),
        Fix::add("uchar", "newlib/libc/include", "uchar.h", support!("uchar.h")),
        Fix::wrap("uchar", &file("libc/stdlib/mbrlen.c"), "", support!("uchar.c")),
    ]
}

fn maths() -> Vec<Fix> {
    // The low word would lose its upper bits.
    let widen = |name: &str| {
        let shift = r"\(lsw << \(exponent_less_1023 - 52\)\)";
        let wide_shift = "((long long) lsw << (exponent_less_1023 - 52))";
        Fix::replace("lround", &file(&format!("libm/common/{name}")), shift, wide_shift).needed_with(r"\(lsw <<")
    };
    let mut fixes = vec![
        widen("s_lround.c"),
        widen("s_llround.c"),
        // `scalbnf` would round to zero what lies just below the smallest subnormal.
        Fix::replace("scalbnf", &file("libm/common/sf_scalbn.c"), r"k < FLT_SMALLEST_EXP", "k <= -25")
            .needed_with("FLT_SMALLEST_EXP"),
    ];
    // Without a fused instruction, `fma` and `fmaf` multiply and then add, and so round twice.
    for (name, float, digits, unfused) in [
        ("s_fma.c", "double", 53, r"\(x \* y\) \+ z"),
        ("sf_fma.c", "float", 24, r"\(float\) \(\(\(double\) x \* .*\)"),
    ] {
        let path = file(&format!("libm/common/{name}"));
        let exact = format!("#define FLOAT_T {float}\n#define FLOAT_MANT_DIG {digits}\n{EXACT_FMA}");
        fixes.push(Fix::replace("fma", &path, &format!("return {unfused};"), "return exact_fma(x, y, z);"));
        fixes.push(Fix::wrap("fma", &path, &exact, ""));
    }
    fixes
}

/// For AArch64 and RISC-V, where `long double` has 128 bits.
fn long_double() -> Vec<Fix> {
    const NAME: &str = "long-double";
    let complex = |name: &str| file(&format!("libm/complex/{name}l.c"));
    let gcc_test = r"#if __GNUC_PREREQ \(4, 4\)(\s*#define fpclassify)";
    let nano_malloc = file("libc/stdlib/nano-mallocr.c");
    let mut fixes = vec![
        // `math.h` takes clang for an old GCC, and then classifies each number as a `double`.
        Fix::replace(NAME, &file("libc/include/math.h"), gcc_test, "#if 1$1"),
        Fix::intercept(NAME, &file("libc/stdlib/strtorx.c"), "_strtorx_l", support!("quad_strtold.c")),
        Fix::intercept(NAME, &file("libm/common/sqrtl.c"), "sqrtl", support!("quad_sqrtl.c")),
        // `malloc` must align for a `long double`.
        Fix::wrap(NAME, &file("libc/stdlib/_mallocr.c"), "#define MALLOC_ALIGNMENT 16\n", ""),
        Fix::replace(NAME, &nano_malloc, r"#define MALLOC_ALIGN \(8U\)", "#define MALLOC_ALIGN (16U)"),
        Fix::replace(NAME, &complex("carg"), r"carg \(z\)", "atan2l(cimagl(z), creall(z))"),
    ];
    // These complex functions suit any `long double`, but are switched off from before newlib had its real functions.
    #[rustfmt::skip]
    let switched_off = [
        "carg", "catan", "ccos", "ccosh", "cephes_subr", "cexp", "clog", "cpow", "cproj", "csin", "csinh", "csqrt", "ctan",
        "ctanh",
    ];
    let switch_on =
        |name| Fix::replace(NAME, &complex(name), "#ifdef _LDBL_EQ_DBL", "#if 1").needed_with("_LDBL_EQ_DBL");
    fixes.extend(switched_off.map(switch_on));
    fixes
}

/// newlib-nano leaves out the wide streams, which libc++ needs. They cost a program nothing unless it calls them.
fn nano_wide_streams() -> Vec<Fix> {
    const NAME: &str = "nano-wide-streams";
    let makefile = file("Makefile.in");
    let first_object = r"(?m)^(@\S+)@NEWLIB_NANO_FORMATTED_IO_FALSE@(am__objects_\d+ =) libc/stdio/libc_a-asniprintf.*";
    let engines = "$1$2 libc/stdio/libc_a-vfwprintf.o libc/stdio/libc_a-svfwprintf.o libc/stdio/libc_a-vfwscanf.o \
                   libc/stdio/libc_a-svfwscanf.o libc/stdio/libc_a-sfputws_r.o libc/stdio/libc_a-ssputws_r.o \\";
    let wide_object =
        r"(?m)^(@ELIX_LEVEL_1_FALSE@@ELIX_LEVEL_2_FALSE@\S+)@NEWLIB_NANO_FORMATTED_IO_FALSE@(\tlibc/stdio/libc_a-\w*w)";
    // Without multibyte support, the conversions from Japanese encodings are not built.
    let no_conversion =
        "#include \"local.h\"\n#ifndef _MB_CAPABLE\n#define _jp2uc_l(c, l) (c)\n#define _uc2jp_l(c, l) (c)\n#endif";
    vec![
        // `printf` would link `fputwc` and the locale, to serve wide streams, on which it is undefined.
        Fix::replace(NAME, &file("libc/stdio/nano-vfprintf.c"), "defined _WIDE_ORIENT", "0"),
        Fix::replace(NAME, &makefile, first_object, engines),
        Fix::replace(NAME, &makefile, wide_object, "$1$2"),
        // The other lines of that list of objects would become comments, and so cut the list short.
        Fix::replace(NAME, &makefile, r"(?m)^\S+NANO_FORMATTED_IO_FALSE@\tlibc/stdio/libc_a-(di|vasni)printf.*\n", ""),
        Fix::replace("towctrans", &file("libc/ctype/towctrans_l.c"), r#"#include "local\.h""#, no_conversion),
    ]
}

/// newlib-nano's `printf` is C89's. It would print any later conversion as text, and take the wrong arguments after it.
fn nano_printf() -> Vec<Fix> {
    let source = |name: &str| file(&format!("libc/stdio/nano-vfprintf{name}"));
    let replace = |name: &str, pattern, with| Fix::replace("nano-printf", &source(name), pattern, with);
    vec![
        Fix::wrap("nano-printf", &source("_local.h"), "", support!("nano_printf_lengths.h")),
        replace(".c", r#"flag_chars = "hlL";[^}]*\}"#, "fmt = read_length(fmt, &prt_data.flags);"),
        replace(".c", r#""efgEFG", prt_data.code, 6"#, r#""aefgAEFG", prt_data.code, 8"#),
        replace("_i.c", r"\(long\) _uquad < 0", "(long long) _uquad < 0"),
        replace("_i.c", r"_uquad % base\];\s*_uquad /= base;", "take_digit(&_uquad, base)];"),
        // `%#o` would print zero as "00".
        replace("_i.c", r"pdata->prec <= pdata->size", "(cp == pdata->buf + BUF || *cp != '0')"),
        replace(
            "_i.c",
            "case 'n':",
            "$0 if (pdata->flags & QUADINT) *va_arg(*ap, long long *) = pdata->ret;\n\
             else if (pdata->flags & CHARINT) *va_arg(*ap, signed char *) = pdata->ret;\nelse",
        ),
        replace(
            "_i.c",
            "case 's':",
            "$0 if (pdata->flags & LONGINT) return print_wide_string(data, pdata, fp, pfunc, va_arg(*ap, wchar_t *));",
        ),
        replace("_float.c", "#ifdef FLOATING_POINT", concat!("$0\n", support!("nano_hex_float.c"))),
        replace(
            "_float.c",
            r"if \(pdata->prec == -1\)",
            "if (code == 'a' || code == 'A') return print_hex_float(data, pdata, fp, pfunc);\n\
             if (code == 'F') code = 'f';\n$0",
        ),
    ]
}

/// newlib-nano's `scanf` is C89's too, and would store a value of the wrong size.
fn nano_scanf() -> Vec<Fix> {
    let source = |name: &str| file(&format!("libc/stdio/nano-vfscanf{name}"));
    let replace = |name: &str, pattern, with| Fix::replace("nano-scanf", &source(name), pattern, with);
    vec![
        Fix::wrap("nano-scanf", &source("_local.h"), "", support!("nano_scanf_lengths.h")),
        replace(".c", r#"p = "hlL";[^}]*\}"#, "fmt = read_length(fmt, &scan_data.flags);"),
        replace(".c", r"case 'e': case 'E':", "case 'a': case 'A': $0"),
        replace(
            ".c",
            r"if \(scan_data.flags & SHORT\)",
            "if (scan_data.flags & LONGDBL) *va_arg(ap_copy, long long *) = scan_data.nread;\n\
             else if (scan_data.flags & CHAR) *va_arg(ap_copy, char *) = scan_data.nread;\nelse $0",
        ),
        replace("_i.c", r"\*p\+\+ = \*fp->_p;(\s*fp->_r--, )", "p = store_character(p, pdata->flags, *fp->_p);$1"),
        replace("_i.c", r"(!= CT_CHAR\)\s*)\*p = 0;", "${1}store_character(p, pdata->flags, 0);"),
        replace("_float.c", r#"#include "nano-vfscanf_local.h""#, concat!("$0\n", support!("nano_scan_hex_float.c"))),
        // After one leading zero, an "x" starts a hexadecimal number.
        replace(
            "_float.c",
            r"case '\+':",
            "case 'x': case 'X':\nif (zeroes != 1 || (pdata->flags & (NDIGITS | DPTOK)) != (NDIGITS | DPTOK) || exp_start) break;\n\
             p = take_hex_float(rptr, pdata, fp, p); goto convert;\n$0",
        ),
        replace("_float.c", r"if \(\(pdata->flags & SUPPRESS\) == 0\)", "convert: $0"),
        replace("_i.c", r"ul = \(\*ccfn\)", "ul = pdata->flags & LONGDBL ? 0 : (*ccfn)"),
        replace(
            "_i.c",
            r"if \(pdata->flags & POINTER\)",
            "if (pdata->flags & LONGDBL) *va_arg(*ap, long long *) = parse_long_long(pdata->buf, pdata->base);\n\
             else if (pdata->flags & CHAR) *va_arg(*ap, char *) = ul;\nelse $0",
        ),
    ]
}

fn for_the_core(code: &Code) -> Vec<Fix> {
    let mut fixes = Vec::new();
    if code.arch == Arch::Arm {
        // `setjmp.S` takes clang for an old GCC, and then uses directives that clang's assembler lacks.
        let fix = Fix::replace("setjmp", &file("libc/machine/arm/setjmp.S"), "#if __GNUC__ && __GNUC__ < 12", "#if 0");
        fixes.push(fix.needed_with(r"__GNUC__\s*<\s*12"));
    }
    if code.arch == Arch::Aarch64 && !code.has("fp-armv8") {
        // newlib takes every AArch64 core to have floating point.
        const NAME: &str = "aarch64-without-fp";
        let math_config = file("libm/common/math_config.h");
        fixes.extend([
            Fix::replace(NAME, &file("configure.host"), "libm_machine_dir=aarch64", ""),
            Fix::replace(NAME, &file("libc/machine/aarch64/setjmp.S"), r"(?m)^\s*FPR_LAYOUT$", ""),
            Fix::replace(NAME, &math_config, r#""\+w""#, r#""+r""#),
            Fix::wrap(NAME, &math_config, "#define HAVE_FAST_FMA 0\n", ""),
            Fix::wrap(NAME, &file("libc/machine/aarch64/machine/fenv-fp.h"), "#if 0\n", "\n#endif\n"),
        ]);
    }
    fixes
}
