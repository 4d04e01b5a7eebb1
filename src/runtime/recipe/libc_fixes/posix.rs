//! What test frameworks expect of POSIX, beyond the system calls.

use super::{IS_LINKED, stdio_file};
use crate::engine::Fix;

pub(super) fn picolibc() -> Vec<Fix> {
    // Only a stream with a buffer has a descriptor. Programs often give the three standard streams one `FILE`.
    let file = stdio_file("fileno.c");
    let failure = r"__funlock_return\(stream, -1\);";
    let standard = "extern __attribute__((weak)) FILE *const stdin, *const stdout, *const stderr;\n\
                    if (IS_LINKED(stdout) && stream == stdout) __funlock_return(stream, 1);\n\
                    if (IS_LINKED(stderr) && stream == stderr) __funlock_return(stream, 2);\n\
                    if (IS_LINKED(stdin) && stream == stdin) __funlock_return(stream, 0);\n$0";
    let fixes = [Fix::replace("fileno", &file, failure, standard), Fix::wrap("fileno", &file, IS_LINKED, "")];
    fixes.map(|fix| fix.needed_with(failure)).into()
}

pub(super) fn newlib() -> Vec<Fix> {
    let regex_objects = "$0 libc/posix/libc_a-regcomp.o libc/posix/libc_a-regerror.o libc/posix/libc_a-regexec.o \
                         libc/posix/libc_a-regfree.o";
    let nanosleep = include_str!("../support/libc/nanosleep.h");
    let on_stack = "$0\n#define SA_ONSTACK 4\n";
    vec![
        // newlib has `<regex.h>` everywhere, and builds its functions only for some operating systems.
        Fix::replace("regex", &["newlib/Makefile.in"], r"(?m)^am_libc_a_OBJECTS =", regex_objects),
        // No locale has tables for collation.
        Fix::replace("regex", &["newlib/libc/posix/regcomp.c"], r"if \(__collate_load_error\)", "if (1)")
            .needed_with("__collate_load_error"),
        Fix::wrap("nanosleep", &["newlib/libc/include/time.h"], "", nanosleep),
        Fix::replace("signal-stack", &["newlib/libc/include/sys/signal.h"], r"#define SA_NOCLDSTOP 1 .*", on_stack)
            .needed_with(r"SA_NOCLDSTOP\s+1\b"),
    ]
}
