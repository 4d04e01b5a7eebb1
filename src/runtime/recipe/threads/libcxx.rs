//! libc++'s threads, through its interface for an external thread library.

use super::are_from_rtos;
use crate::engine::Fix;
use crate::runtime::Runtime;
use crate::runtime::recipe::cmake::switch;

const NAME: &str = "rtos-threads";

#[rustfmt::skip]
const SWITCHES: [&str; 5] = [
    "LIBCXX_ENABLE_THREADS", "LIBCXXABI_ENABLE_THREADS", "LIBCXX_HAS_EXTERNAL_THREAD_API",
    "LIBCXXABI_HAS_EXTERNAL_THREAD_API", "LIBCXX_ENABLE_MONOTONIC_CLOCK",
];

macro_rules! support {
    ($name:literal) => {
        include_str!(concat!("../support/threads/", $name))
    };
}

/// Adds our sources to a library's folder, and to the list in its CMake file.
macro_rules! sources {
    ($folder:literal, $list:literal: $($name:literal),*) => {
        vec![
            $(Fix::add(NAME, $folder, $name, support!($name)),)*
            Fix::replace(NAME, &[concat!($folder, "/CMakeLists.txt")], concat!(r"set\(", $list, r"\b"), concat!("$0", $(" ", $name),*)),
        ]
    };
}

/// They override the switches that are off without an operating system.
pub fn args(runtime: &Runtime) -> Vec<String> {
    SWITCHES.iter().filter(|_| are_from_rtos(runtime)).map(|name| switch(name, true)).collect()
}

pub fn fixes(runtime: &Runtime) -> Vec<Fix> {
    if !are_from_rtos(runtime) {
        return Vec::new();
    }
    // Each file is an archive member, so a program gets only what it uses, and an RTOS replaces the defaults.
    let added = [
        sources!("libcxxabi/src", "LIBCXXABI_SOURCES": "rtos_once.cpp", "rtos_task_end.cpp", "rtos_default_task.cpp"),
        sources!("libcxx/src", "LIBCXX_SOURCES": "rtos_mutex.cpp", "rtos_waiting.cpp", "rtos_thread.cpp",
            "rtos_steady_clock.cpp", "rtos_default_clock.cpp", "rtos_default_scheduler.cpp"),
        vec![Fix::add(NAME, "libcxx/src", "rtos_locks.h", support!("rtos_locks.h"))],
    ];
    [added.concat(), in_place_of_upstreams(), adapted()].concat()
}

/// Upstream's would bring condition variables or thread-locals into programs that have no use for them.
fn in_place_of_upstreams() -> Vec<Fix> {
    let supersede = |(file, text)| Fix::wrap(NAME, &[file], "#if 0\n", &format!("\n#endif\n{text}"));
    let files = [
        ("libcxxabi/src/cxa_guard.cpp", support!("guard.cpp")),
        ("libcxxabi/src/cxa_exception_storage.cpp", support!("exception_storage.cpp")),
        ("libcxx/src/call_once.cpp", support!("call_once.cpp")),
    ];
    files.map(supersede).into()
}

fn adapted() -> Vec<Fix> {
    let replace = |file: &str, pattern, with| Fix::replace(NAME, &[file], pattern, with);
    let (reserve, clocks) = ("libcxxabi/src/fallback_malloc.cpp", "libcxx/src/chrono.cpp");
    vec![
        // The reserve for exceptions is used when the heap is full, so its lock must need no memory.
        replace(reserve, r#"#include "abort_message\.h""#, "$0\n#include \"rtos_locks.h\""),
        replace(reserve, r"__libcpp_mutex_lock\b", "__brief_lock::__take"),
        replace(reserve, r"__libcpp_mutex_unlock\b", "__brief_lock::__give"),
        replace(clocks, r"(?m)^.*\bsteady_clock::now\(\) noexcept \{.*\}$", ""),
        replace(clocks, r#"#\s*error "Monotonic clock not implemented.*"#, "").needed_with("Monotonic clock not"),
        replace(
            "libcxx/include/__condition_variable/condition_variable.h",
            r"\bpthread_cond_clockwait\(([^;]*), CLOCK_MONOTONIC,",
            "std::__libcpp_condvar_steadywait($1,",
        ),
        // Each facet's function would have its own copy of an atomic count.
        replace("libcxx/src/locale.cpp", r"(?m)^locale::~locale\(\)", "[[gnu::noinline]] $0").needed_with("~locale"),
        // Firmware has no `sysconf`, and our atomics serve one core.
        replace("libcxx/src/thread.cpp", r"unsigned thread::hardware_concurrency\(\) noexcept \{", "$0 return 1;"),
    ]
}

/// Without an index of frames, libunwind would fill a cache that it has no lock for.
pub fn of_unwinder(runtime: &Runtime) -> Option<Fix> {
    let test = r"if \(!foundInCache && \(fdeSectionOffsetHint == 0\)\)";
    let fix = Fix::replace("no-frame-cache", &["libunwind/src/UnwindCursor.hpp"], test, "if (false && foundInCache)");
    are_from_rtos(runtime).then(|| fix.needed_with(r"\bfoundInCache\b"))
}
