//! Whether the tasks of an RTOS share the runtime without its locks, or without state of their own.

use super::{Fault, Layout, thread_locals};
use crate::base::prose_list;
use crate::machine::inspect::demangle;
use crate::machine::inspect::image::{Image, Role, Symbol};
use crate::runtime::recipe::threads::{DEFAULT_TASK, NO_LOCKS, USUAL_HEAP_LOCK};

const FREERTOS: &str = "FreeRTOS";

/// Each pre-emptive kernel, and names that only its scheduler has. Variables outlast link-time optimisation.
const KERNELS: [(&str, &[&str]); 10] = [
    (FREERTOS, &["vTaskStartScheduler", "vTaskSwitchContext", "xPortStartScheduler", "pxCurrentTCB", "pxCurrentTCBs"]),
    ("Zephyr", &["z_ready_thread", "z_setup_new_thread"]),
    ("ThreadX", &["_tx_thread_schedule", "_tx_thread_current_ptr"]),
    ("RTX", &["osRtxInfo", "os_tsk"]),
    ("ChibiOS", &["chSysInit", "ch_system"]),
    ("RIOT", &["sched_context_switch_request", "sched_runqueues"]),
    ("RT-Thread", &["rt_system_scheduler_start", "rt_thread_priority_table"]),
    ("µC/OS", &["OSStartHighRdy", "OSTCBCur", "OSTCBCurPtr"]),
    ("embOS", &["OS_Global"]),
    ("Mynewt", &["g_os_run_list"]),
];

/// The parts of the runtime that tasks share, each with names that show it.
const SHARED: [(&str, &[&str]); 3] = [
    ("the heap", &["__malloc_free_list", "__malloc_av_", USUAL_HEAP_LOCK]),
    ("streams", &["stdin", "stdout", "stderr", "__plain_fdopen", "__sinit"]),
    ("static initialisers", &["__cxa_guard_acquire"]),
];

const WAY_OUT: &str =
    "if only one task uses the libraries, say so with `--kiln-locks=false`, or `locks = false` in a variant";

pub(super) fn check(layout: &Layout) -> Option<Fault> {
    let image = &layout.image;
    // A runtime without locks has none of these.
    if !has_any(image, &[NO_LOCKS, DEFAULT_TASK, "__retarget_lock_acquire_recursive"]) {
        return None;
    }
    let (kernel, _) = KERNELS.iter().find(|(_, names)| has_any(image, names))?;
    let cure = |for_others: &str| match *kernel {
        FREERTOS => format!(
            "include <crosskiln/freertos_config.h> at the end of FreeRTOSConfig.h, and <crosskiln/freertos.h> in one C \
             file;\n  {WAY_OUT}"
        ),
        _ => format!("{for_others};\n  {WAY_OUT}"),
    };
    let unlocked = unlocked_parts(image);
    if !unlocked.is_empty() {
        return Some(Fault::new(
            format!("has {kernel}, and none of the C library's locks"),
            format!("two tasks would corrupt {}", prose_list(unlocked)),
            cure("define the `__retarget_lock_*` functions of <sys/lock.h> with the kernel's mutexes"),
        ));
    }
    let is_shared = |symbol: &Symbol| symbol.role != Role::ThreadLocal || !thread_locals::may_be_switched(layout);
    if has_any(image, &["__cxa_throw"]) && image.symbol(DEFAULT_TASK).is_some_and(is_shared) {
        return Some(Fault::new(
            format!("has {kernel}, and one state of C++ exceptions for all its tasks"),
            "two tasks that throw at the same time would catch each other's exceptions",
            cure("define `crosskiln_rtos_task` of <crosskiln/rtos.h>, or compile and link with `-fno-exceptions`"),
        ));
    }
    let own =
        image.symbols.iter().find(|symbol| is_programs_thread_local(symbol)).filter(|symbol| is_shared(symbol))?;
    Some(Fault::new(
        format!("has {kernel}, and one `{}` for all its tasks", demangle(own.name)),
        "that is a thread-local, and nothing changes the thread pointer",
        cure("have the scheduler call `crosskiln_context_enter` of <crosskiln/rtos.h>"),
    ))
}

/// The C library's own have reserved names.
fn is_programs_thread_local(symbol: &Symbol) -> bool {
    let is_reserved = symbol.name == "errno" || (symbol.name.starts_with('_') && !symbol.name.starts_with("_Z"));
    symbol.role == Role::ThreadLocal && !symbol.place.is_empty() && !is_reserved
}

fn has_any(image: &Image, names: &[&str]) -> bool {
    image.symbols.iter().any(|symbol| names.contains(&symbol.name))
}

fn unlocked_parts(image: &Image) -> Vec<&'static str> {
    // A program for newlib may lock the heap with its own `__malloc_lock`.
    let has_own_heap_lock = has_any(image, &["__malloc_lock"]) && !has_any(image, &[USUAL_HEAP_LOCK]);
    let parts = SHARED.iter().skip(has_own_heap_lock.into()).filter(|(_, names)| has_any(image, names));
    if has_any(image, &[NO_LOCKS]) { parts.map(|(part, _)| *part).collect() } else { Vec::new() }
}
