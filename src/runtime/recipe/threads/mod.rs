//! Threads on bare metal: the C library's locks, libc++'s threads, and the headers that join both to an RTOS.
//!
//! The same libraries serve a program with an RTOS and one without. Each function that an RTOS supplies has a default in
//! an archive member of its own.

pub(super) mod libc;
pub(super) mod libcxx;

use std::sync::Arc;

use crate::engine::Task;
use crate::runtime::{Libc, Runtime};

/// Beside the C library's lock function that does nothing. An image that has this name has no real locks.
pub const NO_LOCKS: &str = "__crosskiln_no_locks";
/// Beside newlib's own `__malloc_lock`, which some programs replace in place of all locks.
pub const USUAL_HEAP_LOCK: &str = "__crosskiln_usual_heap_lock";
/// libc++'s state for the running task, where no RTOS supplies it.
pub const DEFAULT_TASK: &str = "__crosskiln_default_task";

const HEADERS: [(&str, &str); 6] = [
    ("crosskiln/rtos.h", include_str!("../support/threads/rtos.h")),
    ("crosskiln/freertos.h", include_str!("../support/threads/freertos.h")),
    ("crosskiln/freertos_config.h", include_str!("../support/threads/freertos_config.h")),
    ("crosskiln/freertos/locks.h", include_str!("../support/threads/freertos_locks.h")),
    ("crosskiln/freertos/tasks.h", include_str!("../support/threads/freertos_tasks.h")),
    // libc++ includes it by this name.
    ("__external_threading", include_str!("../support/threads/external_threading.h")),
];

fn has_lock_functions(runtime: &Runtime) -> bool {
    matches!(runtime.options.libc, Libc::Picolibc | Libc::Newlib | Libc::NewlibNano)
}

/// Whether libc++ gets its threads from an RTOS. It does not if the user's own options for it say how.
pub fn are_from_rtos(runtime: &Runtime) -> bool {
    let is_stated = |option: &String| option.contains("THREAD") || option.contains("MONOTONIC_CLOCK");
    has_lock_functions(runtime) && runtime.options.locks && !runtime.options.cxx_library.options.iter().any(is_stated)
}

/// The layer of a sysroot with our headers. Without locks, they say why they cannot work.
pub fn headers(runtime: &Runtime) -> Option<(&'static str, Arc<Task>)> {
    const NAME: &str = "RTOS headers";
    let files = HEADERS.map(|(path, text)| (format!("include/{path}"), text.to_owned()));
    has_lock_functions(runtime).then(|| (NAME, Task::merge(NAME, String::new(), Vec::new(), files.into())))
}
