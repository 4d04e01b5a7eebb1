//! Follows QEMU's log of exceptions while the program runs.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::fault::Fault;
use crate::base::{Result, host, parallel, process};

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
        // Opening the FIFO for writing too means that we do not wait for QEMU, which may never open it.
        let pipe = fs_err::OpenOptions::new().read(true).write(true).open(&path)?;
        let (log, (end_by, deadlines)) = (BufReader::new(pipe.try_clone()?), mpsc::channel());
        let reader = parallel::spawn(move || {
            first_fault_in(log, |grace| {
                let _ = end_by.send(Instant::now() + grace);
            })
        })?;
        Ok(Self { pipe, reader, deadlines, deadline: None, _folder: folder })
    }

    /// Whether the program has faulted, and its handler has had its time.
    pub fn is_overdue(&mut self) -> bool {
        self.deadline = self.deadlines.try_iter().chain(self.deadline).min();
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Call this only once QEMU has ended.
    pub fn first_fault(mut self) -> Result<Option<Fault>> {
        writeln!(self.pipe, "\n{END}")?;
        Ok(self.reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

/// At each fault, `end_within` learns how much longer the program may run.
fn first_fault_in(log: impl BufRead, mut end_within: impl FnMut(Duration)) -> Option<Fault> {
    let lines = log.split(b'\n').map_while(Result::ok).map(|line| process::text(&line));
    let mut first: Option<Fault> = None;
    let mut is_past_first = false;
    for line in lines.take_while(|line| line != END) {
        let fault = Fault::starting_at(&line);
        // What follows a second fault or a lock-up says nothing of the first fault.
        is_past_first |= line.starts_with("qemu: fatal") || (first.is_some() && fault.is_some());
        match (&mut first, fault) {
            (None, Some(fault)) => {
                first = Some(fault);
                end_within(GRACE);
            }
            // A second fault: the handler is no use, so there is nothing to wait for.
            (Some(_), Some(_)) => end_within(Duration::ZERO),
            (Some(fault), None) if !is_past_first => fault.read(&line),
            _ => {}
        }
    }
    first
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_log_never_panics_or_hides_a_later_fault() {
        let logs = [
            "Taking exception 4 [Data Abort] on CPU 0\n...with CFSR.PRECISERR and BFAR 0xdfff0000\nR00=000001a6 R01=0\n",
            "Taking exception 16 [Semihosting call]\n...with FAR 0x10\n...with ELR 0x40200010\nqemu: fatal: Lockup\n",
            "riscv_cpu_do_interrupt: hart:0, async:0, cause:7, epc:0x80000010, tval:0xdfff0000, desc=fault_store\n",
        ];
        crate::base::mutations::of_text_files(&logs, 1000, |log| {
            let log = [log, b"\nTaking exception 1 [Undefined Instruction]\n"].concat();
            assert!(first_fault_in(&log[..], drop).is_some());
        });
    }
}
