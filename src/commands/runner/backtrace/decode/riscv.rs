//! RISC-V.

use super::{Bits, Effect, Flow, Meaning, add, does, only, push};
use crate::commands::runner::cpu::Register;

const ZERO: Register = 0;
const RA: Register = 1;
const SP: Register = 2;
const S0: Register = 8;

pub fn decode(bits: Bits, address: u64) -> Meaning {
    let relative = |fields: &[(u32, u32)]| address.wrapping_add_signed(2 * bits.signed(fields));
    let (to, from, other) = (bits.register(7, 5), bits.register(15, 5), bits.register(20, 5));
    let constant = bits.signed(&[(20, 12)]);
    match (bits.field(0, 7), bits.field(12, 3)) {
        (0x13, 0) if from == ZERO => does(Effect::Set { to, number: constant }),
        (0x13 | 0x1b, 0) => add(to, from, constant),
        (0x37, _) => does(Effect::Set { to, number: bits.signed(&[(12, 20)]) << 12 }),
        (0x33, 0) if bits.is(0xbe00_0000, 0) => {
            does(Effect::AddRegister { to, from, other, sign: if bits.has(30) { -1 } else { 1 } })
        }
        (0x13 | 0x33, _) if to == SP => does(Effect::Change { to }),
        (0x23, 2 | 3) => does(Effect::Store { register: other, base: from, offset: bits.signed(&[(25, 7), (7, 5)]) }),
        (0x63, _) => only(Flow::Branch(relative(&[(31, 1), (7, 1), (25, 6), (8, 4)]))),
        (0x6f, _) if to == ZERO => only(Flow::Jump(relative(&[(31, 1), (12, 8), (20, 1), (21, 10)]))),
        (0x67, _) if to == ZERO => only(Flow::End),
        (0x67 | 0x6f, _) if to == RA => only(Flow::Call),
        // `-msave-restore` calls a function that builds the frame.
        (0x67 | 0x6f, _) => (vec![Effect::Change { to: SP }], Flow::Call),
        _ if bits.0 == 0x3020_0073 => only(Flow::ExceptionReturn),
        _ => only(Flow::Next),
    }
}

/// The compressed instructions. With `has_push`, Zcmp's take the place of some for floating point.
pub fn decode_short(bits: Bits, address: u64, is_64_bit: bool, has_push: bool) -> Meaning {
    let relative = |fields: &[(u32, u32)]| address.wrapping_add_signed(2 * bits.signed(fields));
    let (to, other, constant) = (bits.register(7, 5), bits.register(2, 5), bits.signed(&[(12, 1), (2, 5)]));
    let store = |offset| does(Effect::Store { register: other, base: SP, offset });
    match (bits.field(0, 2), bits.field(13, 3)) {
        _ if bits.0 == 0 => only(Flow::End),
        (0, 0) => add(S0 + bits.register(2, 3), SP, 4 * bits.joined(&[(7, 4), (11, 2), (5, 1), (6, 1)])),
        (1, 1) if !is_64_bit => only(Flow::Call),
        (1, 0 | 1) => add(to, to, constant),
        (1, 2) => does(Effect::Set { to, number: constant }),
        (1, 3) if to == SP => add(SP, SP, 16 * bits.signed(&[(12, 1), (3, 2), (5, 1), (2, 1), (6, 1)])),
        (1, 3) => does(Effect::Set { to, number: constant << 12 }),
        (1, 5) => only(Flow::Jump(relative(&[(12, 1), (8, 1), (9, 2), (6, 1), (7, 1), (2, 1), (11, 1), (3, 3)]))),
        (1, 6 | 7) => only(Flow::Branch(relative(&[(12, 1), (5, 2), (2, 1), (10, 2), (3, 2)]))),
        (2, 4) if other == ZERO => only(if bits.has(12) && to != ZERO { Flow::Call } else { Flow::End }),
        (2, 4) if bits.has(12) => does(Effect::AddRegister { to, from: to, other, sign: 1 }),
        (2, 4) => add(to, other, 0),
        (2, 5) if has_push && bits.is(0x1900, 0x1800) => push_or_pop(bits, if is_64_bit { 8 } else { 4 }),
        (2, 6) => store(4 * bits.joined(&[(7, 2), (9, 4)])),
        (2, 7) if is_64_bit => store(8 * bits.joined(&[(7, 3), (10, 3)])),
        _ => only(Flow::Next),
    }
}

fn push_or_pop(bits: Bits, word: i64) -> Meaning {
    let count = match bits.field(4, 4) {
        15 => 13,
        list => (list - 3).max(0),
    };
    let size = (count * word + 15) / 16 * 16 + 16 * bits.field(2, 2);
    match bits.field(9, 2) {
        0 => push(SP, size, [RA, S0].into_iter().take(count as usize), size - count * word, word),
        1 => add(SP, SP, size),
        _ => only(Flow::End),
    }
}
