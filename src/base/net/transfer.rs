//! Moves bytes over a connection that may be down or may stall.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::base::archive::MOST_BYTES;
use crate::base::{Error, Result, parallel};

/// The least that a transfer must move in each period.
pub struct Pace {
    pub bytes: u64,
    pub period: Duration,
}

/// Counts a transfer's bytes, and ends one that has been given up.
pub struct Meter(Weak<AtomicU64>);

pub struct Metered<R>(R, Meter);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        let moved = self.1.0.upgrade().ok_or(io::ErrorKind::TimedOut)?;
        match moved.fetch_add(length as u64, Ordering::Relaxed) {
            ..=MOST_BYTES => Ok(length),
            _ => Err(io::Error::other(format!("it is larger than {} GiB", MOST_BYTES >> 30))),
        }
    }
}

impl Meter {
    pub fn on<R: Read>(self, reader: R) -> Metered<R> {
        Metered(reader, self)
    }

    pub fn save(self, reader: impl Read, file: &Path) -> Result<()> {
        io::copy(&mut self.on(reader), &mut fs_err::File::create(file)?)?;
        Ok(())
    }
}

impl Pace {
    /// Runs the transfer on a thread of its own, since a read from a stalled server or mount cannot be interrupted.
    pub fn hold<T: Send + 'static>(&self, transfer: impl FnOnce(Meter) -> Result<T> + Send + 'static) -> Result<T> {
        let (moved, (sender, receiver)) = (Arc::new(AtomicU64::new(0)), mpsc::channel());
        let meter = Meter(Arc::downgrade(&moved));
        parallel::spawn(move || drop(sender.send(transfer(meter))))?;
        loop {
            let before = moved.load(Ordering::Relaxed);
            match receiver.recv_timeout(self.period) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) if moved.load(Ordering::Relaxed) - before >= self.bytes => {}
                Err(_) => {
                    let (kilobytes, seconds) = (self.bytes / 1000, self.period.as_secs());
                    return Err(Error::failed(format!("too slow (under {kilobytes} kB in {seconds} s)")));
                }
            }
        }
    }
}
