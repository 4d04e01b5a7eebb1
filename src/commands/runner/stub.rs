//! A client of QEMU's gdb stub, through which `run` stops the CPU and reads its registers and memory.

use std::io::{ErrorKind, Read};
use std::process::Command;
use std::time::{Duration, Instant};

use super::cpu::{Isa, Registers};
use crate::base::Result;
use crate::base::host::Channel;

/// QEMU answers at once. This only keeps a broken one from hanging `run`.
const PATIENCE: Duration = Duration::from_secs(120);
/// A program that is halted from outside may be in a read of stdin, or wait for an interrupt.
const PATIENCE_AT_END: Duration = Duration::from_secs(2);
const INTERRUPT: &str = "\x03";

/// What stops the CPU, with the protocol's number for it.
#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    Execute = 0,
    Write = 2,
}

/// A method gives `None` if QEMU refuses, has ended or does not answer.
pub struct Stub {
    stream: Channel,
    unread: Vec<u8>,
    pub isa: Isa,
    is_running: bool,
    patience: Duration,
    /// After a missed answer, the next could belong to the wrong question.
    is_lost: bool,
}

impl Stub {
    pub fn attach(command: &mut Command, isa: Isa) -> Result<Self> {
        let (stream, address) = Channel::to_child(command)?;
        command.args(["-chardev", &format!("socket,id=crosskiln-stub,{address}"), "-gdb", "chardev:crosskiln-stub"]);
        let (unread, is_running, is_lost) = Default::default();
        Ok(Self { stream, unread, isa, is_running, patience: PATIENCE, is_lost })
    }

    fn send(&mut self, packet: &str) -> Option<()> {
        self.stream.leave_other_end();
        // No packet is acknowledged: a stray byte would stop the CPU, and QEMU takes the next packet for that.
        let sum = packet.bytes().fold(0, u8::wrapping_add);
        (!self.is_lost).then(|| self.stream.send(&format!("${packet}#{sum:02x}")).ok())?
    }

    fn receive(&mut self, patience: Duration) -> Option<String> {
        let deadline = Instant::now() + patience;
        loop {
            if let Some(packet) = take_packet(&mut self.unread) {
                return Some(packet);
            }
            self.stream.await_input(deadline.checked_duration_since(Instant::now())?);
            let mut buffer = [0; 8192];
            match self.stream.read(&mut buffer) {
                Ok(length @ 1..) => self.unread.extend(buffer.iter().take(length)),
                Err(error) if [ErrorKind::WouldBlock, ErrorKind::Interrupted].contains(&error.kind()) => {}
                _ => {
                    self.is_lost = true;
                    return None;
                }
            }
        }
    }

    fn answer(&mut self) -> Option<String> {
        let answer = self.receive(self.patience);
        self.is_lost |= answer.is_none();
        answer
    }

    fn ask(&mut self, packet: &str) -> Option<String> {
        self.send(packet)?;
        self.answer()
    }

    fn order(&mut self, packet: &str) -> Option<()> {
        (self.ask(packet)? == "OK").then_some(())
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    pub fn resume(&mut self) {
        self.is_running = self.send("c").is_some();
    }

    /// Waits for the CPU to stop at a trigger, and says at which kind.
    pub fn next_stop(&mut self, patience: Duration) -> Option<Trigger> {
        let stop = self.receive(patience).filter(|packet| packet.starts_with('T'))?;
        self.is_running = false;
        stop.starts_with("T05").then(|| if stop.contains("watch:") { Trigger::Write } else { Trigger::Execute })
    }

    /// For a last look.
    pub fn halt(&mut self) -> Option<()> {
        self.patience = PATIENCE_AT_END;
        if self.is_running && !self.is_lost {
            self.stream.send(INTERRUPT).ok()?;
            self.is_running = !self.answer()?.starts_with('T');
        }
        (!self.is_running && !self.is_lost).then_some(())
    }

    /// Runs one instruction, without interrupts.
    pub fn step(&mut self) -> Option<()> {
        self.ask("s")?.starts_with('T').then_some(())
    }

    pub fn set(&mut self, trigger: Trigger, address: u64, length: u64, is_on: bool) -> Option<()> {
        self.order(&format!("{}{},{address:x},{length:x}", if is_on { 'Z' } else { 'z' }, trigger as u8))
    }

    pub fn registers(&mut self) -> Option<Registers> {
        Registers::from_stub(self.isa, &hex::decode(self.ask("g")?).ok()?)
    }

    /// At most 2 KiB.
    pub fn read(&mut self, address: u64, length: u64) -> Option<Vec<u8>> {
        self.read_each(&[address], length).pop()?
    }

    /// Asks for all before it waits for the first, which makes a deep stack much quicker to read.
    pub fn read_each(&mut self, addresses: &[u64], length: u64) -> Vec<Option<Vec<u8>>> {
        let asked = addresses.iter().map_while(|address| self.send(&format!("m{address:x},{length:x}"))).count();
        let answers = (0..asked).map_while(|_| self.answer());
        answers.map(|digits| hex::decode(digits).ok().filter(|bytes| bytes.len() as u64 == length)).collect()
    }

    pub fn word(&mut self, address: u64) -> Option<u64> {
        Some(super::cpu::little_endian(&self.read(address, self.isa.word())?))
    }

    /// Where the last exception came from: the process stack of a Cortex-M, and otherwise the instruction's address.
    ///
    /// Not every QEMU's stub has these registers, so the CPU runs an instruction that reads one. That spoils the program.
    pub fn exception_origin(&mut self) -> Option<u64> {
        let (instruction, result): (u32, _) = match self.isa {
            Isa::CortexM => (0x8009_f3ef, 0),       // mrs r0, psp
            Isa::Aarch64 => (0xd538_4020, 0),       // mrs x0, elr_el1
            Isa::Riscv { .. } => (0x3410_2573, 10), // csrr a0, mepc
            Isa::Arm => return None,
        };
        let at = self.registers()?.pc;
        self.order(&format!("M{at:x},4:{}", hex::encode(instruction.to_le_bytes())))?;
        self.step()?;
        self.registers().filter(|after| after.pc == at.wrapping_add(4)).map(|after| after.get(result))
    }
}

/// Removes the first whole packet, `$TEXT#SUM`, and all before it.
fn take_packet(unread: &mut Vec<u8>) -> Option<String> {
    let find = |byte, from: usize| Some(from + memchr::memchr(byte, unread.get(from..)?)?);
    let start = find(b'$', 0)? + 1;
    let end = find(b'#', start)?;
    unread.get(end + 2)?;
    let packet = String::from_utf8_lossy(unread.get(start..end)?).into_owned();
    unread.drain(..=end + 2);
    Some(packet)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_packets_never_panic_or_hide_a_later_one() {
        crate::base::mutations::of_text_files(&["+$T05thread:01;watch:20000000;#a1+$OK#9a"], 500, |damaged| {
            let mut unread = [damaged, b"#00 $last#b4"].concat();
            assert_eq!(std::iter::from_fn(|| take_packet(&mut unread)).last().unwrap(), "last");
        });
    }
}
