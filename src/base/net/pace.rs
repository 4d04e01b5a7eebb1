//! Counts a transfer's bytes, and gives up on one that stalls.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::Instant;

use super::fault::{CHECK_NETWORK, Fault, Outlook};
use super::gauge::{Gauge, TICK};
use super::retry::Patience;
use crate::base::{Error, parallel};

#[derive(Default)]
struct Counts {
    moved: AtomicU64,
    /// Where in the whole file this attempt began.
    start: AtomicU64,
    total: AtomicU64,
}

pub struct Meter(Weak<Counts>);

struct Metered<'a, R>(R, &'a Meter);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.0.upgrade().ok_or(io::ErrorKind::TimedOut)?.moved.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

impl Meter {
    /// A reader of the bytes from `start` on, out of `total`. It fails once the transfer has been given up.
    pub fn on(&self, reader: impl Read, start: u64, total: u64) -> impl Read {
        if let Some(counts) = self.0.upgrade() {
            counts.start.store(start, Relaxed);
            counts.total.store(total, Relaxed);
        }
        Metered(reader, self)
    }
}

/// Runs the transfer on a thread of its own, since a read from a stalled server or mount cannot be interrupted.
pub fn hold<T: Send + 'static>(
    &Patience { least_bytes, period, .. }: &Patience,
    gauge: &mut Gauge,
    transfer: impl FnOnce(&Meter) -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let (counts, (sender, receiver)) = (Arc::<Counts>::default(), mpsc::channel());
    let meter = Meter(Arc::downgrade(&counts));
    parallel::spawn(move || drop(sender.send(transfer(&meter))))?;
    let (mut since, mut moved_before) = (Instant::now(), 0);
    loop {
        let has_ended = match receiver.recv_timeout(TICK) {
            Ok(outcome) => return outcome,
            Err(cause) => cause == RecvTimeoutError::Disconnected,
        };
        let moved = counts.moved.load(Relaxed);
        gauge.show(counts.start.load(Relaxed) + moved, counts.total.load(Relaxed));
        if moved - moved_before >= least_bytes {
            (since, moved_before) = (Instant::now(), moved);
        } else if has_ended || since.elapsed() >= period {
            let fact = format!("too slow (under {} kB in {} s)", least_bytes / 1000, period.as_secs());
            return Err(Fault::new(Error::failed(fact).hint(CHECK_NETWORK), Outlook::Silent));
        }
    }
}
