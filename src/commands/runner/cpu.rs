//! The registers of a stopped CPU, and the roles that each instruction set gives them.

use crate::machine::{Arch, Code, arm};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Isa {
    CortexM,
    /// The other 32-bit Arm cores.
    Arm,
    Aarch64,
    Riscv {
        is_64_bit: bool,
        has_push: bool,
    },
}

/// A register's number in DWARF.
pub type Register = u8;

impl Isa {
    pub fn of(code: &Code) -> Self {
        match code.arch {
            _ if arm::is_m_profile(code) => Self::CortexM,
            Arch::Arm => Self::Arm,
            Arch::Aarch64 => Self::Aarch64,
            arch => Self::Riscv { is_64_bit: arch.is_64_bit(), has_push: code.has("zcmp") },
        }
    }

    /// In bytes.
    pub fn word(self) -> u64 {
        if matches!(self, Self::Aarch64 | Self::Riscv { is_64_bit: true, .. }) { 8 } else { 4 }
    }

    /// Cuts a number to the width of an address.
    pub fn address(self, number: u64) -> u64 {
        number & (u64::MAX >> (64 - 8 * self.word()))
    }

    pub fn stack_pointer(self) -> Register {
        match self {
            Self::CortexM | Self::Arm => 13,
            Self::Aarch64 => 31,
            Self::Riscv { .. } => 2,
        }
    }

    /// The register in which a call leaves the return address.
    pub fn link(self) -> Register {
        match self {
            Self::CortexM | Self::Arm => 14,
            Self::Aarch64 => 30,
            Self::Riscv { .. } => 1,
        }
    }

    pub fn frame_pointers(self) -> &'static [Register] {
        match self {
            Self::CortexM | Self::Arm => &[7, 11],
            Self::Aarch64 => &[29],
            Self::Riscv { .. } => &[8],
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Registers {
    pub isa: Isa,
    general: [u64; 32],
    pub pc: u64,
    /// On a Cortex-M, the number of the exception that is being handled, or 0.
    pub exception: u64,
    /// A Cortex-M's process stack pointer, if it is known.
    pub psp: Option<u64>,
}

impl Registers {
    /// The bits of a Cortex-M's status register that hold the exception's number.
    pub const EXCEPTION: u64 = 0x1ff;

    fn new(isa: Isa, words: &[u64], pc: u64) -> Self {
        let general = std::array::from_fn(|number| words.get(number).copied().unwrap_or(0));
        Self { isa, general, pc: pc & !1, exception: 0, psp: None }
    }

    /// From the stub's list: the general registers, the program counter, and on Arm at last the status register.
    pub fn from_stub(isa: Isa, bytes: &[u8]) -> Option<Self> {
        let words = Vec::from_iter(bytes.chunks_exact(isa.word() as usize).map(little_endian));
        let pc = *words.get(if matches!(isa, Isa::CortexM | Isa::Arm) { 15 } else { 32 })?;
        let exception = if isa == Isa::CortexM { words.last()? & Self::EXCEPTION } else { 0 };
        Some(Self { exception, ..Self::new(isa, &words, pc) })
    }

    /// From the slots of `support/start/trap.h`. A Cortex-M is then about to return from the exception.
    pub fn from_trap(isa: Isa, slots: &[u64]) -> Option<Self> {
        Some(match isa {
            Isa::CortexM => Self { psp: Some(*slots.get(16)?), ..Self::new(isa, slots, *slots.get(14)?) },
            _ => Self::new(isa, slots, *slots.get(32)?),
        })
    }

    pub fn get(&self, register: Register) -> u64 {
        self.general.get(usize::from(register)).copied().unwrap_or(0)
    }

    pub fn set(&mut self, register: Register, value: u64) {
        if let Some(place) = self.general.get_mut(usize::from(register)) {
            *place = value;
        }
    }

    pub fn at(self, pc: u64) -> Self {
        Self { pc, ..self }
    }

    pub fn sp(&self) -> u64 {
        self.get(self.isa.stack_pointer())
    }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}
