//! The one job pool. Every process that a build starts holds a slot while it runs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::error::Result;

/// A free slot goes to the highest that waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Compile,
    /// Serial work that other work waits for: configuring, archiving.
    Serial,
}

pub struct Pool {
    size: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    tickets: u64,
    waiting: BinaryHeap<(Priority, Reverse<u64>)>,
}

struct Slot<'a>(&'a Pool);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.state().running -= 1;
        self.0.changed.notify_all();
    }
}

impl Pool {
    pub fn new(size: usize) -> Self {
        Self { size, state: Mutex::default(), changed: Condvar::new() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a slot, and holds it during `job`.
    pub fn run<T>(&self, priority: Priority, job: impl FnOnce() -> T) -> T {
        let mut state = self.state();
        state.tickets += 1;
        let turn = (priority, Reverse(state.tickets));
        state.waiting.push(turn);
        let must_wait = |state: &mut State| state.running == self.size || state.waiting.peek() != Some(&turn);
        let mut state = self.changed.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        state.waiting.pop();
        state.running += 1;
        drop(state);
        self.changed.notify_all();

        let _slot = Slot(self);
        job()
    }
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
        let helpers: Vec<_> = (1..threads.min(items.len())).map(|_| scope.spawn(work)).collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_more_jobs_run_than_there_are_slots() {
        let pool = Pool::new(3);
        let running = AtomicUsize::new(0);
        let job = || {
            let now = running.fetch_add(1, Ordering::SeqCst) + 1;
            std::thread::sleep(std::time::Duration::from_millis(1));
            running.fetch_sub(1, Ordering::SeqCst);
            Ok(now)
        };
        let seen = map(16, &[(); 100], |()| pool.run(Priority::Compile, job)).unwrap();
        assert_eq!(seen.len(), 100);
        assert!(seen.iter().all(|now| *now <= 3), "{seen:?}");
    }
}
