//! Seeing to it that no child outlives its use.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Once, mpsc};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::base::host::system::{processes_and_parents, signal_with_parent};

static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on, a signal that ends this process first ends all that it started. A terminal signals them too, but a
/// CI system or a build tool may signal only us.
pub fn stop_children_on_interrupt() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // The thread comes first: without one the signals must keep their usual effect, and a handler cannot be undone.
        let (sender, receiver) = mpsc::channel();
        if std::thread::Builder::new().spawn(move || receiver.recv().map(end_all_at_first)).is_err() {
            return;
        }
        let heeded = Vec::from_iter([SIGHUP, SIGINT, SIGTERM].into_iter().filter(|signal| !is_ignored(*signal)));
        let Ok(signals) = Signals::new(&heeded) else { return };
        for signal in heeded {
            let _ = signal_hook::flag::register(signal, IS_INTERRUPTED.clone());
        }
        let _ = sender.send(signals);
    });
}

fn end_all_at_first(mut signals: Signals) {
    let Some(signal) = signals.forever().next() else { return };
    kill_with_descendants(std::process::id());
    // Another thread may have been starting one just then.
    std::thread::sleep(Duration::from_millis(30));
    kill_with_descendants(std::process::id());
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// Whether the process ignores the signal, as it does under `nohup`.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: the structure holds only numbers, and with no new action the call only fills it.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Once the process is ending, no thread should start more work, or report a killed child as a failure.
pub fn halt_if_interrupted() {
    while IS_INTERRUPTED.load(Ordering::SeqCst) {
        std::thread::park();
    }
}

/// Has the kernel end the child when its parent dies, however that happens.
pub fn die_with_parent(command: &mut Command) {
    signal_with_parent(command, Signal::KILL);
}

/// As `die_with_parent`, for a child that then ends its own children.
pub fn stop_with_parent(command: &mut Command) {
    signal_with_parent(command, Signal::TERM);
}

pub fn forbid_core_dump(command: &mut Command) {
    use rustix::process::{Resource, Rlimit, setrlimit};
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?)) };
}

/// Ends a process that we started, and all that it started. A process group would keep Ctrl-C from reaching them.
pub fn kill_with_descendants(root: u32) {
    let other = |id: u32| Pid::from_raw(id as i32).filter(|_| id != std::process::id());
    let signal = |id: u32, signal| other(id).map(|id| kill_process(id, signal));
    let (mut stopped, mut generation) = (Vec::new(), vec![root]);
    while !generation.is_empty() {
        // Stopped first, so that none starts another or loses its parent meanwhile.
        for id in &generation {
            signal(*id, Signal::STOP);
        }
        let all = processes_and_parents().into_iter();
        let children = all.filter(|(_, parent)| generation.contains(parent)).map(|(id, _)| id).collect();
        stopped.append(&mut generation);
        generation = children;
    }
    for id in stopped {
        signal(id, Signal::KILL);
    }
}
