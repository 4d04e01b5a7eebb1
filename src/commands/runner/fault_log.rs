//! Follows QEMU's log of exceptions while the program runs.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::fault::Fault;
use crate::base::{Result, host, parallel, process};

/// How long a faulted program gets to reach its handler, which gives the registers and flushes its output.
const GRACE: Duration = Duration::from_millis(500);
const END: &str = "crosskiln: end of log";

/// These are as in `support/start/report.c`, which adds its own lines to the log.
const FOLDER_DESCRIPTOR: i32 = 211;
const FILE_NAME: &str = "crosskiln-exceptions";
const TRAP: &str = "crosskiln: trap ";
const FLUSHED: &str = "crosskiln: flushed";
pub const UNNUMBERED: u64 = 1023;

#[derive(Clone, Default)]
pub struct Findings {
    /// The first one.
    pub fault: Option<Fault>,
    pub trap: Option<Trap>,
    /// Whether our handler has done its work, and waits.
    pub is_complete: bool,
    /// What follows a second fault or a lock-up says nothing of the first fault.
    is_past_first: bool,
    deadline: Option<Instant>,
}

/// What our handler in the program says.
#[derive(Clone)]
pub struct Trap {
    /// `None` for a fault.
    pub interrupt: Option<u64>,
    pub slots: Vec<u64>,
}

impl Trap {
    fn parse(line: &str) -> Option<Self> {
        let mut numbers = line.strip_prefix(TRAP)?.split(' ').map(|digits| u64::from_str_radix(digits, 16).ok());
        let interrupt = numbers.next()?.filter(|number| i32::try_from(*number).is_ok());
        Some(Self { interrupt, slots: numbers.collect::<Option<_>>()? })
    }
}

impl Findings {
    fn read(&mut self, line: &str) {
        let fault = Fault::starting_at(line);
        if fault.is_some() && (self.fault.is_some() || self.trap.is_some()) {
            // The handler is no use, so there is nothing to wait for.
            (self.is_past_first, self.deadline) = (true, Some(Instant::now()));
        }
        self.is_past_first |= line.starts_with("qemu: fatal");
        self.is_complete |= line == FLUSHED;
        if self.is_past_first || self.trap.is_some() {
            return;
        }
        self.trap = Trap::parse(line);
        match &mut self.fault {
            Some(first) => first.read(line),
            None => self.fault = fault,
        }
        if self.deadline.is_none() && (self.fault.is_some() || self.trap.is_some()) {
            self.deadline = Some(Instant::now() + GRACE);
        }
    }
}

/// A log that is an ordinary file seems to end wherever its writer is.
struct Growing(fs_err::File);

impl Read for Growing {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        loop {
            match self.0.read(buffer)? {
                0 if !buffer.is_empty() => std::thread::sleep(Duration::from_millis(3)),
                length => return Ok(length),
            }
        }
    }
}

pub struct FaultLog {
    pipe: fs_err::File,
    reader: JoinHandle<()>,
    findings: Arc<Mutex<Findings>>,
    _folder: tempfile::TempDir,
}

impl FaultLog {
    pub fn attach(command: &mut Command) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(FILE_NAME);
        host::make_log(&path)?;
        host::pass_folder_to_child(command, folder.path(), FOLDER_DESCRIPTOR)?;
        command.arg("-D").arg(&path).args(["-d", "int"]);
        // Opening a FIFO for writing too means that we do not wait for QEMU, which may never open it.
        let pipe = fs_err::OpenOptions::new().read(true).append(true).open(&path)?;
        let (log, findings) = (BufReader::new(Growing(fs_err::File::open(&path)?)), Arc::<Mutex<Findings>>::default());
        let shared = findings.clone();
        let reader = parallel::spawn(move || follow(log, &shared))?;
        Ok(Self { pipe, reader, findings, _folder: folder })
    }

    /// What the log has shown so far.
    pub fn findings(&self) -> Findings {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether the program has faulted, and its handler is done or has had its time.
    pub fn is_overdue(&self) -> bool {
        let findings = self.findings();
        findings.is_complete || findings.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Call this only once QEMU has ended.
    pub fn finish(mut self) -> Result<Findings> {
        writeln!(self.pipe, "\n{END}")?;
        self.reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(self.findings.lock().unwrap_or_else(PoisonError::into_inner).clone())
    }
}

fn follow(log: impl BufRead, findings: &Mutex<Findings>) {
    let lines = log.split(b'\n').map_while(Result::ok).map(|line| process::text(&line));
    for line in lines.map(|line| line.trim_end_matches('\r').to_owned()).take_while(|line| line != END) {
        findings.lock().unwrap_or_else(PoisonError::into_inner).read(&line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_log_never_panics_or_hides_the_first_fault() {
        let logs = [
            "Taking exception 4 [Data Abort] on CPU 0\n...with CFSR.PRECISERR and BFAR 0xdfff0000\ncrosskiln: trap fffffff3 1a6\n",
            "Taking exception 16 [Semihosting call]\n...with FAR 0x10\n...with ELR 0x40200010\nqemu: fatal: Lockup\n",
            "riscv_cpu_do_interrupt: hart:0, async:0, cause:7, epc:0x80000010, tval:0xdfff0000, desc=fault_store\n",
        ];
        crate::base::mutations::of_text_files(&logs, 1000, |log| {
            let findings = Mutex::default();
            follow(&[b"Taking exception 1 [Undefined Instruction]\n", log].concat()[..], &findings);
            assert_eq!(findings.lock().unwrap().fault.as_ref().unwrap().what, "undefined instruction");
        });
    }
}
