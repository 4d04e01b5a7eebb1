//! Follows firmware while it runs, and looks into it before it is ended.

use std::process::{Child, Command};
use std::time::Duration;

use super::Run;
use super::backtrace::{self, Frame, MOST_FRAMES, Walk};
use super::cpu::{Isa, Registers};
use super::fault_log::{FaultLog, Findings};
use super::image::Image;
use super::monitor::{Monitor, State};
use super::problem::{self, Scene};
use super::qemu::ending_in;
use super::relay::{Debugger, Relay};
use super::stack_guard::StackGuard;
use super::stub::Stub;
use super::watch::{End, Observer, Status};
use crate::base::{Result, host, report};

/// A boot loader or a test may reset the board a few times. A program that does so this often is stuck.
pub const MOST_RESETS: usize = 100;
/// With one of these, the user stops and starts the machine, and may need QEMU's one stub.
const OWN_CONTROL: [&str; 6] = ["s", "S", "gdb", "monitor", "mon", "qmp"];
/// On `virt`, the register of the interrupt controller that holds the pending interrupt's number.
const PENDING_INTERRUPT: u64 = 0x0801_0018;

pub struct Session<'a> {
    image: &'a Image<'a>,
    run: &'a Run,
    pub monitor: Monitor,
    log: Option<FaultLog>,
    stub: Option<Stub>,
    guard: Option<StackGuard<'a>>,
    gdb: Option<&'a Relay>,
    has_started: bool,
    /// Whether the program was stopped at a fault for the user's debugger.
    has_shown_fault: bool,
    scene: Scene,
}

impl<'a> Session<'a> {
    pub fn attach(command: &mut Command, image: &'a Image<'a>, run: &'a Run, gdb: Option<&'a Relay>) -> Result<Self> {
        let has_option = |names: &[&str]| {
            run.qemu_args.iter().any(|arg| arg.starts_with('-') && names.contains(&arg.trim_start_matches('-')))
        };
        if let Some(relay) = gdb {
            let device = "socket,id=crosskiln-gdb,server=on,wait=off,path=";
            command.arg("-chardev").arg(ending_in(device, relay.socket.as_os_str().as_encoded_bytes()));
            command.args(["-gdb", "chardev:crosskiln-gdb"]);
        }
        let is_ours = gdb.is_none() && !has_option(&OWN_CONTROL);
        let stub = is_ours.then(|| Stub::attach(command, Isa::of(&image.code))).transpose()?;
        let monitor = Monitor::attach(command, !is_ours && gdb.is_none() && !has_option(&["S"]))?;
        let log = (!run.allows_faults).then(|| FaultLog::attach(command)).transpose()?;
        let guard = (is_ours && run.checks_stack).then(|| StackGuard::new(image)).flatten();
        let (has_started, has_shown_fault, scene) = Default::default();
        Ok(Self { image, run, monitor, log, stub, guard, gdb, has_started, has_shown_fault, scene })
    }

    /// Call this only once QEMU has ended.
    pub fn finish(self) -> Result<(Findings, Scene)> {
        Ok((self.log.map(FaultLog::finish).transpose()?.unwrap_or_default(), self.scene))
    }

    fn drive(&mut self, patience: Duration) {
        let Some(stub) = self.stub.as_mut().filter(|stub| !stub.is_lost()) else {
            // A stub is lost when QEMU is about to end.
            return std::thread::sleep(if self.stub.is_some() { patience / 8 } else { patience });
        };
        if !self.has_started {
            self.has_started = self.monitor.await_greeting(patience);
            if !self.has_started {
                return;
            }
            self.guard.iter().for_each(|guard| guard.switch(stub, true));
        } else if let Some((trigger, guard)) = stub.next_stop(patience).zip(self.guard.as_mut()) {
            self.scene.overflow = guard.check(stub, trigger);
        } else {
            return;
        }
        if self.scene.overflow.is_none() {
            stub.resume();
        }
    }

    /// As for a program on the host, a fault first goes to the debugger, and ends the program when that lets it go on.
    fn status_under_debugger(&mut self, relay: &Relay) -> Status {
        let findings = self.log.as_ref().map(FaultLog::findings).filter(|findings| findings.is_complete);
        match findings {
            Some(_) if relay.debugger() != Debugger::Attached => Status::Hopeless,
            _ if self.monitor.state != State::Running => Status::Held,
            None => Status::Running,
            Some(_) if self.has_shown_fault => Status::Hopeless,
            Some(findings) => {
                if let Some((_, problem)) = problem::find(self.image, &findings, &self.scene) {
                    report::note(format!("stopped for the debugger: {}", problem.summary()));
                }
                self.has_shown_fault = true;
                self.monitor.stop();
                Status::Held
            }
        }
    }

    fn inspect(&mut self, findings: &Findings) -> Option<()> {
        let (stub, symbols) = (self.stub.as_mut()?, self.image.symbols.as_ref());
        stub.halt()?;
        let Some(trap) = &findings.trap else { return self.inspect_without_trap(findings) };
        let registers = Registers::from_trap(Isa::of(&self.image.code), &trap.slots)?;
        let frames = Walk::new(stub, symbols, registers.clone(), false).take(MOST_FRAMES);
        // On a Cortex-M, the first is the exception that led to our handler.
        self.scene.frames = frames.skip(usize::from(registers.isa == Isa::CortexM)).collect();
        let is_on_process_stack = registers.isa == Isa::CortexM && registers.pc & 4 != 0;
        if trap.interrupt.is_some() {
            // Only a single core can be asked from outside.
            let is_plain_virt = self.image.machine.name == "virt" && self.run.qemu_args.is_empty();
            let has_controller = is_plain_virt && matches!(registers.isa, Isa::Arm | Isa::Aarch64);
            let pending = has_controller.then(|| stub.read(PENDING_INTERRUPT, 4)).flatten();
            self.scene.pending_interrupt = pending.map(|bytes| super::cpu::little_endian(&bytes) & 0x3ff);
        } else if !is_on_process_stack {
            self.scene.overflow = self.guard.as_ref()?.explain(stub, registers.sp(), &self.scene.frames);
        }
        Some(())
    }

    /// At a time-out or an overflow, or after a fault that went to a handler of the program's.
    fn inspect_without_trap(&mut self, findings: &Findings) -> Option<()> {
        let (stub, symbols) = (self.stub.as_mut()?, self.image.symbols.as_ref());
        let registers = stub.registers()?;
        let mut walk = |start, may_ask| Vec::from_iter(Walk::new(stub, symbols, start, may_ask).take(MOST_FRAMES));
        let mut frames = walk(registers.clone(), true);
        if let Some(fault) = &findings.fault {
            // The handler may have let the program go on, and then its stack says nothing of the fault.
            let pc = fault.pc.map(|pc| registers.isa.address(pc));
            let is_the_fault = |pair: &[Frame]| match pair {
                [Frame::Exception(Some(number)), _] => (3..=7).contains(number),
                [Frame::Exception(None), next] => next.address() == pc,
                _ => false,
            };
            frames = match (frames.windows(2).position(is_the_fault), pc) {
                (Some(handler), _) => frames.split_off(handler + 1),
                // A handler that only loops, or none at all, leaves the registers as they were.
                (None, Some(pc)) if backtrace::is_dead_end(symbols?, &registers) => walk(registers.at(pc), false),
                _ => Vec::new(),
            };
        }
        self.scene.frames = frames;
        Some(())
    }
}

impl Observer for Session<'_> {
    fn welcome(&mut self, qemu: &Child) -> Result<()> {
        Ok(host::forbid_processes_of(qemu)?)
    }

    fn observe(&mut self, patience: Duration) -> Status {
        self.drive(patience);
        self.monitor.catch_up();
        let has_failed = self.scene.overflow.is_some() || self.log.as_ref().is_some_and(FaultLog::is_overdue);
        match self.gdb {
            _ if self.monitor.resets >= MOST_RESETS && !self.run.allows_faults => Status::Hopeless,
            Some(relay) => self.status_under_debugger(relay),
            None if has_failed => Status::Hopeless,
            None => Status::Running,
        }
    }

    fn take_last_look(&mut self, end: &End) {
        if self.has_started && !matches!(end, End::ReaderGone) && self.monitor.resets < MOST_RESETS {
            self.inspect(&self.log.as_ref().map(FaultLog::findings).unwrap_or_default());
        }
    }
}
