//! Follows QEMU's log of exceptions while the program runs.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::fault::Fault;
use crate::error::Result;
use crate::host;

/// How long a faulted program gets to reach its handler, which flushes its output and gives the address.
const GRACE: Duration = Duration::from_millis(500);
const END: &str = "crosskiln: end of log";

pub struct FaultLog {
    pipe: fs_err::File,
    reader: JoinHandle<Option<Fault>>,
    deadlines: Receiver<Instant>,
    deadline: Option<Instant>,
    _folder: tempfile::TempDir,
}

impl FaultLog {
    /// `handler` is the address of a function whose first argument is the address of the faulting instruction.
    pub fn attach(command: &mut Command, handler: Option<u64>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("exceptions");
        host::make_fifo(&path)?;
        command.arg("-D").arg(&path);
        match handler {
            Some(handler) => command.args(["-d", "int,cpu", "-dfilter", &format!("{handler:#x}+1")]),
            None => command.args(["-d", "int"]),
        };
        // Opened for writing too, it neither waits for QEMU nor hangs if QEMU never opens it.
        let pipe = fs_err::OpenOptions::new().read(true).write(true).open(&path)?;
        let lines = BufReader::new(pipe.try_clone()?).lines().map_while(Result::ok).take_while(|line| line != END);
        let (end_by, deadlines) = mpsc::channel();
        let reader = std::thread::spawn(move || {
            let mut first: Option<Fault> = None;
            let mut is_past_first = false;
            for line in lines {
                let fault = Fault::starting_at(&line);
                // What follows a second fault or a lock-up says nothing of the first fault.
                is_past_first |= line.starts_with("qemu: fatal") || (first.is_some() && fault.is_some());
                match (&mut first, fault) {
                    (None, Some(fault)) => {
                        first = Some(fault);
                        let _ = end_by.send(Instant::now() + GRACE);
                    }
                    // A second fault: the handler is no use, so there is nothing to wait for.
                    (Some(_), Some(_)) => drop(end_by.send(Instant::now())),
                    (Some(fault), None) if !is_past_first => fault.read(&line),
                    _ => {}
                }
            }
            first
        });
        Ok(Self { pipe, reader, deadlines, deadline: None, _folder: folder })
    }

    /// Whether the program has faulted, and its handler has had its time.
    pub fn is_overdue(&mut self) -> bool {
        self.deadline = self.deadlines.try_iter().chain(self.deadline).min();
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// For when QEMU has ended.
    pub fn first_fault(mut self) -> Result<Option<Fault>> {
        writeln!(self.pipe, "\n{END}")?;
        Ok(self.reader.join().unwrap_or(None))
    }
}
