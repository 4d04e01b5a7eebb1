//! Works out a frame's layout from the function's instructions, for code without frame information.

use std::collections::{HashMap, VecDeque};

use super::decode::{self, Effect, Flow};
use super::symbols::Function;
use crate::commands::runner::cpu::{Isa, Register};

/// How far into a function its stack frame is complete, in instructions.
const PROLOGUE: usize = 32;

/// Where a function keeps its caller's registers, at one of its instructions.
#[derive(Debug, Clone, PartialEq)]
pub struct Layout {
    /// The caller's stack pointer is `size` above this register.
    pub base: Register,
    pub size: i64,
    /// Each with its offset from the caller's stack pointer.
    pub saved: Vec<(Register, i64)>,
    /// Holds the return address, once the saved registers are restored.
    pub link: Register,
}

/// What the instructions up to some point have done. Offsets are from the caller's stack pointer.
#[derive(Clone)]
struct State {
    isa: Isa,
    sp: Option<i64>,
    frame_pointer: Option<(Register, i64)>,
    saved: Vec<(Register, i64)>,
    /// The last number that was put in a register, since the size of a large frame comes from one.
    number: Option<(Register, i64)>,
}

impl State {
    fn new(isa: Isa) -> Self {
        Self { isa, sp: Some(0), frame_pointer: None, saved: Vec::new(), number: None }
    }

    fn offset_in(&self, register: Register) -> Option<i64> {
        match self.frame_pointer {
            _ if register == self.isa.stack_pointer() => self.sp,
            Some((pointer, offset)) if pointer == register => Some(offset),
            _ => None,
        }
    }

    fn is_saved(&self, register: Register) -> bool {
        self.saved.iter().any(|(saved, _)| *saved == register)
    }

    fn carry_out(&mut self, effects: &[Effect]) {
        let (isa, last) = (self.isa, self.number);
        let number_in = |register| last.filter(|(holder, _)| *holder == register).map(|(_, number)| number);
        // An instruction that is not understood may change any register.
        self.number = last.filter(|_| !effects.is_empty());
        for effect in effects {
            match *effect {
                Effect::Add { to, from, amount } => self.add(to, from, Some(amount), number_in(from)),
                Effect::AddRegister { to, from, other, sign } => {
                    self.add(to, from, number_in(other).map(|number| number.wrapping_mul(sign)), None);
                }
                Effect::Set { to, number } => self.number = Some((to, number)),
                Effect::Change { to } => self.add(to, to, None, None),
                Effect::Store { register, base, offset } => {
                    let matters = register == isa.link() || isa.frame_pointers().contains(&register);
                    let slot = self.offset_in(base).filter(|_| matters && !self.is_saved(register));
                    self.saved.extend(slot.map(|slot| (register, slot.wrapping_add(offset))));
                }
            }
        }
    }

    /// `number` is what `from` holds, if that is known.
    fn add(&mut self, to: Register, from: Register, amount: Option<i64>, number: Option<i64>) {
        let sum = |start: Option<i64>| Some(start?.wrapping_add(amount?));
        let offset = sum(self.offset_in(from));
        if to == self.isa.stack_pointer() {
            self.sp = offset;
        } else if self.frame_pointer.is_none() && self.isa.frame_pointers().contains(&to) && self.is_saved(to) {
            self.frame_pointer = offset.map(|offset| (to, offset));
        }
        self.number = sum(number).map(|number| (to, number)).or(self.number.filter(|(holder, _)| *holder != to));
    }

    fn layout(&self) -> Option<Layout> {
        let (base, offset) = self.sp.map(|sp| (self.isa.stack_pointer(), sp)).or(self.frame_pointer)?;
        // A register whose slot has left the stack has been restored.
        let saved = self.saved.iter().filter(|(_, slot)| self.sp.is_none_or(|sp| *slot >= sp)).copied().collect();
        Some(Layout { base, size: offset.wrapping_neg(), saved, link: self.isa.link() })
    }
}

/// The state before each instruction that the function's branches reach.
pub struct Survey {
    states: HashMap<u64, State>,
    /// Whether it ends by returning from an exception, and not to a caller.
    pub is_handler: bool,
}

impl Survey {
    pub fn of(isa: Isa, function: &Function) -> Self {
        let mut survey = Self { states: HashMap::new(), is_handler: false };
        let mut ahead = VecDeque::from([(function.start, State::new(isa))]);
        while let Some((address, mut state)) = ahead.pop_front() {
            let instruction = decode::at(isa, function, address).filter(|_| !survey.states.contains_key(&address));
            let Some(instruction) = instruction else { continue };
            survey.states.insert(address, state.clone());
            state.carry_out(&instruction.effects);
            let next = address.wrapping_add(instruction.length);
            match instruction.flow {
                Flow::Next => ahead.push_front((next, state)),
                // What follows a call that never returns belongs to another path, so the other paths go first.
                Flow::Call => ahead.push_back((next, state)),
                Flow::Jump(target) => ahead.push_front((target, state)),
                Flow::Branch(target) => [target, next].into_iter().for_each(|to| ahead.push_front((to, state.clone()))),
                Flow::ExceptionReturn => survey.is_handler = true,
                Flow::End => {}
            }
        }
        survey
    }

    /// Code that only a jump table or an exception reaches is taken to have the whole frame.
    pub fn layout_at(&self, address: u64) -> Option<Layout> {
        let depth =
            |(at, state): &(&u64, &State)| (state.saved.len(), state.sp.map_or(i64::MAX, i64::wrapping_neg), **at);
        self.states.get(&address).or_else(|| Some(self.states.iter().max_by_key(depth)?.1))?.layout()
    }
}

/// The instructions at the function's start that lower the stack pointer, each with the frame's size after it.
pub fn allocations(isa: Isa, function: &Function) -> Vec<(u64, u64)> {
    let (mut state, mut address, mut found) = (State::new(isa), function.start, Vec::new());
    for _ in 0..PROLOGUE {
        let Some(instruction) = decode::at(isa, function, address) else { break };
        let before = state.sp;
        state.carry_out(&instruction.effects);
        found.extend(state.sp.filter(|sp| Some(*sp) < before && *sp < 0).map(|sp| (address, sp.unsigned_abs())));
        if instruction.flow == Flow::Call && state.is_saved(isa.link()) {
            break;
        }
        address = address.wrapping_add(instruction.length);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_code_never_panics() {
        let thumb = b"\x80\xb5\x00\xaf\xad\xf5\x7a\x7d\x01\x4e\xb5\x44\x08\xbf\x80\xbd\xff\xf7\xfe\xff\x80\xbd\x00\xf0";
        let aarch64 = b"\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\xff\x07\x40\xd1\x00\x00\x00\x94\xc0\x03\x5f\xd6";
        let riscv = b"\x41\x11\x06\xc6\x05\x65\x33\x01\xa1\x40\x52\xb8\x82\x80";
        crate::base::mutations::of_binaries(&[&thumb[..], aarch64, riscv], 2000, |code| {
            let riscv = [false, true].map(|is_64_bit| Isa::Riscv { is_64_bit, has_push: true });
            for isa in [Isa::CortexM, Isa::Arm, Isa::Aarch64].into_iter().chain(riscv) {
                let function = Function { symbol: "f", start: 0, code, is_thumb: false };
                Survey::of(isa, &function).layout_at(4);
                assert!(allocations(isa, &function).iter().all(|(at, _)| function.range().contains(at)));
            }
        });
    }
}
