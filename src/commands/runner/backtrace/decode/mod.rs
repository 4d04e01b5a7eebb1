//! Decodes the few instructions that build a stack frame, and those that change the flow of control.

mod aarch64;
mod arm;
mod riscv;
mod thumb;

use super::symbols::Function;
use crate::commands::runner::cpu::{Isa, Register, little_endian};

#[derive(Clone, Copy)]
pub enum Effect {
    Add {
        to: Register,
        from: Register,
        amount: i64,
    },
    /// `sign` is 1, or -1 to subtract.
    AddRegister {
        to: Register,
        from: Register,
        other: Register,
        sign: i64,
    },
    Set {
        to: Register,
        number: i64,
    },
    /// In a way that is not followed.
    Change {
        to: Register,
    },
    Store {
        register: Register,
        base: Register,
        offset: i64,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Next,
    Call,
    Jump(u64),
    /// Either there, or to the next instruction.
    Branch(u64),
    ExceptionReturn,
    /// A return, a trap, or a jump to an address in a register.
    End,
}

pub struct Instruction {
    pub length: u64,
    pub effects: Vec<Effect>,
    pub flow: Flow,
}

/// An instruction without its length.
type Meaning = (Vec<Effect>, Flow);

pub fn at(isa: Isa, function: &Function, address: u64) -> Option<Instruction> {
    let whole = |(effects, flow): Meaning, length| Instruction { length, effects, flow };
    match isa {
        Isa::Arm if !function.is_thumb => Some(whole(arm::decode(read(function, address, 4)?, address), 4)),
        Isa::Arm | Isa::CortexM => thumb::decode(function, address),
        Isa::Aarch64 => Some(whole(aarch64::decode(read(function, address, 4)?, address), 4)),
        Isa::Riscv { is_64_bit, has_push } => Some(match read(function, address, 2)? {
            half if half.field(0, 2) != 3 => whole(riscv::decode_short(half, address, is_64_bit, has_push), 2),
            _ => whole(riscv::decode(read(function, address, 4)?, address), 4),
        }),
    }
}

/// The address of the call that returns to `address`, if the instruction before that is one.
pub fn call_before(isa: Isa, function: &Function, address: u64) -> Option<u64> {
    // Armv4T sets the link register itself, and then jumps.
    let is_old_call =
        isa == Isa::Arm && read(function, address.wrapping_sub(8), 4).is_some_and(|it| it.0 == 0xe1a0_e00f);
    [4, 2].into_iter().find_map(|length| {
        let start = address.checked_sub(length)?;
        let instruction = at(isa, function, start)?;
        (instruction.length == length && (instruction.flow == Flow::Call || is_old_call)).then_some(start)
    })
}

fn read(function: &Function, address: u64, length: usize) -> Option<Bits> {
    let offset = usize::try_from(address.checked_sub(function.start)?).ok()?;
    Some(Bits(little_endian(function.code.get(offset..)?.get(..length)?) as u32))
}

#[derive(Clone, Copy)]
struct Bits(u32);

impl Bits {
    fn is(self, mask: u32, value: u32) -> bool {
        self.0 & mask == value
    }

    fn has(self, bit: u32) -> bool {
        self.field(bit, 1) == 1
    }

    fn field(self, lowest: u32, width: u32) -> i64 {
        i64::from(self.0 >> lowest) & ((1 << width) - 1)
    }

    fn register(self, lowest: u32, width: u32) -> Register {
        self.field(lowest, width) as Register
    }

    /// Joins fields, each given by its lowest bit and its width. The first is the most significant.
    fn joined(self, fields: &[(u32, u32)]) -> i64 {
        fields.iter().fold(0, |number, (lowest, width)| number << width | self.field(*lowest, *width))
    }

    /// As `joined`, in two's complement.
    fn signed(self, fields: &[(u32, u32)]) -> i64 {
        let spare = 64 - fields.iter().map(|(_, width)| width).sum::<u32>();
        self.joined(fields) << spare >> spare
    }
}

fn only(flow: Flow) -> Meaning {
    (Vec::new(), flow)
}

fn does(effect: Effect) -> Meaning {
    (vec![effect], Flow::Next)
}

fn add(to: Register, from: Register, amount: i64) -> Meaning {
    does(Effect::Add { to, from, amount })
}

/// Lowers the stack pointer by `size`, and stores the registers from `offset` upwards.
fn push(sp: Register, size: i64, registers: impl IntoIterator<Item = Register>, offset: i64, word: i64) -> Meaning {
    let stores = registers.into_iter().zip(0..);
    let stores = stores.map(|(register, index)| Effect::Store { register, base: sp, offset: offset + index * word });
    ([Effect::Add { to: sp, from: sp, amount: -size }].into_iter().chain(stores).collect(), Flow::Next)
}
