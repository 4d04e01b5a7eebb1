//! Threads, and work on a list that is spread over them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{Builder, JoinHandle};

use super::{Error, Result};

/// As `std::thread::spawn`, which panics if the system has no thread to give.
pub fn spawn<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Result<JoinHandle<T>> {
    Builder::new().spawn(job).map_err(|error| {
        Error::no_answer(format!("cannot start a thread: {error}"))
            .hint("raise the limits on processes and memory that `ulimit -a` shows")
    })
}

/// Maps `items` on up to `threads` threads, starting them in order. After a failure no more are started.
pub fn map<T: Sync, U: Send>(threads: usize, items: &[T], job: impl Fn(&T) -> Result<U> + Sync) -> Result<Vec<U>> {
    let next = AtomicUsize::new(0);
    let has_failed = AtomicBool::new(false);
    let work = || {
        let mut done = Vec::new();
        while !has_failed.load(Ordering::Relaxed) {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let result = job(item);
            has_failed.fetch_or(result.is_err(), Ordering::Relaxed);
            done.push((index, result));
        }
        done
    };
    let mut results = std::thread::scope(|scope| {
        // If the system gives fewer threads, those do all the work.
        let helpers: Vec<_> =
            (1..threads.min(items.len())).map_while(|_| Builder::new().spawn_scoped(scope, work).ok()).collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
