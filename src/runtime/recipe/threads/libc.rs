//! What the C libraries need to be right across tasks.

use super::{NO_LOCKS, USUAL_HEAP_LOCK};
use crate::base::words;
use crate::engine::Fix;
use crate::runtime::Runtime;
use crate::runtime::recipe::libc_fixes::{exit_file, stdio_file, stdio_header};

/// A second name for a function, which stays in an image as long as the function does.
fn mark(name: &str, function: &str) -> String {
    format!("\nstatic __typeof__({function}) {name} __attribute__((used, alias(\"{function}\")));\n")
}

/// `lock_file` has the lock functions that do nothing, and `exit_file` has `exit`.
fn shared(lock_file: &[impl AsRef<str>], exit_file: &[impl AsRef<str>]) -> Vec<Fix> {
    let stub = mark(NO_LOCKS, "__retarget_lock_acquire_recursive");
    let if_locking = format!("\n#if defined(__lock_acquire_recursive) && !defined(__SINGLE_THREAD){stub}#endif\n");
    let end_task = concat!("$0\n", include_str!("../support/threads/end_at_exit.inc"));
    vec![
        Fix::wrap("lock-marks", lock_file, "", &if_locking).needed_with(r"\b__retarget_lock_acquire_recursive\b"),
        Fix::replace("thread-local-destructors", exit_file, r"\bexit\s*\(int \w+\)\s*\{", end_task)
            .needed_with(r"\b_exit\s*\("),
    ]
}

pub fn newlib(runtime: &Runtime) -> Vec<Fix> {
    if !runtime.options.locks {
        return Vec::new();
    }
    let heap = mark(USUAL_HEAP_LOCK, "__malloc_lock");
    let mut fixes = shared(&["newlib/libc/misc/lock.c"], &["newlib/libc/stdlib/exit.c"]);
    let if_own = format!("\n#if !defined(MALLOC_PROVIDED){heap}#endif\n");
    fixes.push(Fix::wrap("lock-marks", &["newlib/libc/stdlib/mlock.c"], "", &if_own));
    fixes
}

pub fn picolibc(runtime: &Runtime) -> Vec<Fix> {
    const NAME: &str = "stdio-locking";
    let replace = |paths: &[String], pattern, with| Fix::replace(NAME, paths, pattern, with).needed_with(pattern);
    // A program's own `FILE` has room for the lock, whichever runtime it was compiled for.
    let field = r"#ifdef __STDIO_LOCKING\s*_LOCK_RECURSIVE_T\s+lock;";
    let mut fixes = vec![replace(&stdio_header(), field, "$0\n#else\nvoid *__no_lock;")];
    if !runtime.options.locks {
        return fixes;
    }
    let option = r"(option\('stdio-locking',[^)]*?value\s*:\s*)(false|true)";
    fixes.extend(shared(&beside_locks("lock.c"), &exit_file("exit.c")));
    fixes.extend(stream_locks(&stdio_file("stdio_private.h")));
    fixes.extend([
        Fix::replace(NAME, &["meson_options.txt", "meson.options"], option, "${1}true").needed_with(NAME),
        // `fclose` would forget a failure to flush, and go on to use the lock that it has freed.
        replace(
            &stdio_file("fclose.c"),
            r"(fflush\(f\);\s*)?__flockfile_close\(f\);",
            include_str!("../support/threads/close_lock.inc"),
        ),
        // `ftrylockfile` would take another lock than `funlockfile` releases.
        replace(&stdio_file("ftrylockfile.c"), r"__LIBC_LOCK\(\);", "flockfile(f);"),
    ]);
    fixes
}

/// Where revisions of picolibc have `lock.c`.
const LOCK_FOLDERS: [&str; 3] = ["newlib/libc/misc", "libos/fallback", "libc/misc"];

fn beside_locks(name: &str) -> [String; 3] {
    LOCK_FOLDERS.map(|folder| format!("{folder}/{name}"))
}

/// picolibc's code for a stream's lock is inline, and would add some 140 bytes to each program that prints.
fn stream_locks(private_header: &[String]) -> [Fix; 5] {
    const NAME: &str = "stdio-locking";
    let inline_code = r"(void __flockfile\(FILE \*f\)\s*\{[^#]*#ifdef __STDIO_LOCKING)[^#]*";
    let inline_release = r"(void __funlockfile\(FILE \*f\)\s*\{[^#]*#ifdef __STDIO_LOCKING)[^#]*";
    let real = Fix::add(NAME, "", "stream_locks.c", include_str!("../support/threads/stream_locks.c"));
    let fixes = [
        Fix::replace(NAME, private_header, inline_code, "$1\nvoid __lock_stream(FILE *);\n__lock_stream(f);\n"),
        Fix::replace(NAME, private_header, inline_release, "$1\nvoid __unlock_stream(FILE *);\n__unlock_stream(f);\n"),
        Fix { paths: words(LOCK_FOLDERS), ..real },
        Fix::replace(NAME, &beside_locks("meson.build"), r"'lock\.c',", "'stream_locks.c', $0"),
        Fix::wrap(NAME, &beside_locks("lock.c"), "", include_str!("../support/threads/no_stream_locks.c")),
    ];
    fixes.map(|fix| fix.needed_with(r"\b__STDIO_LOCKING\b|'lock\.c'"))
}
