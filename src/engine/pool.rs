//! The one job pool. Every process that a build starts holds a slot while it runs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// A free slot goes to the waiting job with the highest priority.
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

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::base::parallel::map;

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
