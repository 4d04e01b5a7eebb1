//! Which addresses a program's code computes, what it calls, and where it sets the thread pointer.
//!
//! Whether start-up code copies `.data` or sets up thread-locals shows only in its instructions. A disassembler would
//! take longer than the link, so this decodes just the few instructions that build an address, and follows constants
//! through registers in a straight line. One file for each architecture decodes them.

mod aarch64;
mod arm;
mod riscv;

use super::image::{Image, Role, Section};
use crate::machine::Arch;

#[derive(Default)]
pub struct Flow {
    /// Each constant that an instruction leaves in a register.
    pub constants: Vec<Use>,
    /// Calls and jumps, each with its destination.
    pub calls: Vec<(u64, Use)>,
    pub thread_pointer_writes: Vec<Use>,
    /// Where 32-bit Arm code reads the thread pointer's register.
    pub thread_pointer_reads: Vec<u64>,
}

/// An instruction, and the value that it works with if that is known. For a call, it is the first argument.
#[derive(Clone, Copy)]
pub struct Use {
    pub at: u64,
    pub value: Option<u64>,
}

type Register = usize;

/// What one instruction does, as far as that matters here.
enum Step {
    Set(Register, u64),
    /// Replaces 16 bits of the register, from this bit up.
    Insert(Register, u64, u32),
    /// The first register becomes the second plus a number.
    Add(Register, Register, u64),
    ShiftLeft(Register, Register, u32),
    /// The register gets the pointer at this address.
    Load(Register, u64),
    /// The register gets a value that is not followed.
    Compute(Register),
    Call(u64),
    /// To a register's value plus a number.
    CallThrough(Register, u64),
    WriteThreadPointer(Register),
    ReadThreadPointer(Register),
    Other,
}

impl Flow {
    pub fn of(image: &Image) -> Self {
        let global_pointer = image.symbol("__global_pointer$").map(|symbol| symbol.place.start);
        let mut machine = Machine { image, global_pointer, registers: [None; 32], flow: Self::default() };
        for section in image.loaded().filter(|section| section.is_code) {
            machine.run_section(section);
        }
        machine.flow
    }
}

struct Machine<'a> {
    image: &'a Image<'a>,
    global_pointer: Option<u64>,
    registers: [Option<u64>; 32],
    flow: Flow,
}

impl Machine<'_> {
    /// Scripts put constants into the section of the code, so symbols say which of its bytes are instructions.
    fn run_section(&mut self, section: &Section) {
        let image = self.image;
        let mut symbols = image.symbols_of(section).filter(|one| section.place.contains(&one.place.start)).peekable();
        let mut is_thumb = image.is_m_profile || image.entry & 1 == 1;
        let (mut address, mut code_end) = (section.place.start, section.place.end);
        while address < section.place.end {
            while let Some(symbol) = symbols.next_if(|symbol| symbol.place.start <= address) {
                match (symbol.role, symbol.name.get(..2)) {
                    (Role::Variable, _) | (Role::Mapping, Some("$d")) => code_end = address,
                    (Role::Mapping, mapping) => {
                        is_thumb = mapping == Some("$t");
                        code_end = if code_end > address { code_end } else { section.place.end };
                    }
                    (Role::Function, _) => {
                        self.registers = [None; 32];
                        code_end = if symbol.place.is_empty() { section.place.end } else { symbol.place.end };
                    }
                    _ => {}
                }
            }
            let next_symbol = symbols.peek().map_or(section.place.end, |symbol| symbol.place.start);
            let bytes = section.bytes.get((address - section.place.start) as usize..).unwrap_or_default();
            let decoded = match image.arch {
                _ if address >= code_end => None,
                Arch::Arm => arm::decode(bytes, address, is_thumb, image.has_big_endian_code),
                Arch::Aarch64 => aarch64::decode(bytes, address),
                Arch::Riscv32 | Arch::Riscv64 => riscv::decode(bytes, address, image.arch.is_64_bit()),
                Arch::X86_64 | Arch::I386 => None,
            };
            let Some((length, step)) = decoded else {
                address = next_symbol;
                continue;
            };
            self.take(step, address);
            address = address.saturating_add(length).min(next_symbol);
        }
    }

    fn get(&self, register: Register) -> Option<u64> {
        let value = *self.registers.get(register)?;
        match register {
            riscv::ZERO if self.image.arch.is_riscv() => Some(0),
            riscv::GLOBAL_POINTER if self.image.arch.is_riscv() => value.or(self.global_pointer),
            _ => value,
        }
    }

    /// Records a call, after which the register of its first argument is unknown.
    fn call(&mut self, destination: Option<u64>, at: u64) {
        let first_argument = if self.image.arch.is_riscv() { riscv::FIRST_ARGUMENT } else { 0 };
        let value = self.registers.get_mut(first_argument).and_then(Option::take);
        self.flow.calls.extend(destination.map(|destination| (destination & !1, Use { at, value })));
    }

    fn take(&mut self, step: Step, at: u64) {
        let is_riscv = self.image.arch.is_riscv();
        let mask = if self.image.arch.is_64_bit() { u64::MAX } else { u32::MAX.into() };
        let plus = |register, number| self.get(register).map(|value| value.wrapping_add(number));
        let (register, value) = match step {
            Step::Set(register, value) => (register, Some(value)),
            Step::Insert(register, bits, from) => {
                (register, self.get(register).map(|value| value & !(0xffff << from) | bits << from))
            }
            Step::Add(register, source, number) => (register, plus(source, number)),
            Step::ShiftLeft(register, source, by) => (register, self.get(source).map(|value| value << by)),
            Step::Load(register, address) => (register, self.image.pointer_at(address & mask)),
            Step::Compute(register) => (register, None),
            Step::Call(destination) => return self.call(Some(destination & mask), at),
            Step::CallThrough(base, offset) => {
                let destination = plus(base, offset).map(|sum| sum & mask);
                return self.call(destination, at);
            }
            Step::WriteThreadPointer(source) => {
                return self.flow.thread_pointer_writes.push(Use { at, value: self.get(source) });
            }
            Step::ReadThreadPointer(register) => {
                self.flow.thread_pointer_reads.push(at);
                (register, None)
            }
            Step::Other => return,
        };
        let value = value.map(|value| value & mask);
        if is_riscv && register == riscv::THREAD_POINTER {
            // An address takes two instructions, of which the first is only a part.
            if matches!(step, Step::Add(_, riscv::THREAD_POINTER, _)) {
                self.flow.thread_pointer_writes.pop();
            }
            self.flow.thread_pointer_writes.push(Use { at, value });
        }
        if let Some(known) = self.registers.get_mut(register) {
            *known = value;
        }
        self.flow.constants.extend(value.map(|_| Use { at, value }));
    }
}

/// `count` bits of an instruction, from bit `from` up.
fn bits(instruction: u32, from: u32, count: u32) -> u64 {
    u64::from(instruction) >> from & ((1 << count) - 1)
}

fn register(instruction: u32, from: u32, count: u32) -> Register {
    bits(instruction, from, count) as Register
}

/// A number of `width` bits, extended by its sign.
fn signed(number: u64, width: u32) -> u64 {
    ((number << (64 - width)) as i64 >> (64 - width)) as u64
}
