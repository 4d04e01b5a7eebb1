//! Runs QEMU until the program ends, faults or runs out of time.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::fault::Fault;
use crate::error::Result;
use crate::{host, process};

/// How long a faulted program gets to reach its handler, which flushes its output and gives the address.
const GRACE: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(3);

pub enum Outcome {
    Exited(u8),
    Faulted(Fault),
    TimedOut,
}

/// `log` is a path for the pipe that QEMU has been told to log exceptions to.
pub fn watch(command: &mut Command, log: &Path, timeout: Option<Duration>) -> Result<Outcome> {
    const END: &str = "crosskiln: end of log";
    host::make_fifo(log)?;
    // Opened for writing too, it neither waits for QEMU nor hangs if QEMU never opens it.
    let mut pipe = fs_err::OpenOptions::new().read(true).write(true).open(log)?;
    let lines = BufReader::new(pipe.try_clone()?).lines().map_while(Result::ok).take_while(|line| line != END);
    let modes = host::StreamModes::save();
    host::die_with_parent(command);
    let mut qemu = command.spawn().map_err(|error| process::cannot_start(command, &error))?;

    let (faulted, fault_seen) = mpsc::channel();
    let reader = std::thread::spawn(move || {
        let mut first: Option<Fault> = None;
        for line in lines {
            match (&mut first, Fault::starting_at(&line)) {
                (None, Some(fault)) => first = Some(fault),
                // A second fault: the handler is no use, so there is nothing to wait for.
                (Some(_), Some(_)) => drop(faulted.send(Duration::ZERO)),
                (Some(fault), None) => fault.read(&line),
                (None, None) => continue,
            }
            let _ = faulted.send(GRACE);
        }
        first
    });

    let mut deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let status = loop {
        if let Some(status) = qemu.try_wait()? {
            break Some(status);
        }
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            // Asked to end, it would print a line of its own, or stay in a read of stdin.
            qemu.kill()?;
            qemu.wait()?;
            modes.restore();
            break None;
        }
        match fault_seen.recv_timeout(POLL) {
            Ok(grace) => deadline = deadline.into_iter().chain([Instant::now() + grace]).min(),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL),
        }
    };
    writeln!(pipe, "\n{END}")?;
    Ok(match (reader.join().unwrap_or(None), status) {
        (Some(fault), _) => Outcome::Faulted(fault),
        (None, Some(status)) => Outcome::Exited(host::exit_code(status)),
        (None, None) => Outcome::TimedOut,
    })
}
