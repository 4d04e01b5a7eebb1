//! The Thumb state of 32-bit Arm.

use super::arm::{PC, SP, floating_point, pop_list, push_list};
use super::{Bits, Effect, Flow, Function, Instruction, Meaning, add, does, only, push, read};

pub fn decode(function: &Function, address: u64) -> Option<Instruction> {
    let first = read(function, address, 2)?;
    let ((effects, flow), length) = match first.field(11, 5) {
        0x1d.. => (long(Bits(first.0 << 16 | read(function, address.wrapping_add(2), 2)?.0), address), 4),
        _ => (short(first, function, address), 2),
    };
    Some(Instruction { length, effects, flow })
}

/// Where the instructions that an `it` makes conditional end.
fn after_block(it: Bits, function: &Function, address: u64) -> u64 {
    (it.0.trailing_zeros()..4).fold(address.wrapping_add(2), |at, _| {
        at.wrapping_add(if read(function, at, 2).is_some_and(|half| half.field(11, 5) >= 0x1d) { 4 } else { 2 })
    })
}

fn short(bits: Bits, function: &Function, address: u64) -> Meaning {
    let relative = |halves: i64| address.wrapping_add_signed(4 + 2 * halves);
    let (low, words) = (bits.register(8, 3), 4 * bits.field(0, 8));
    let (to, other) = (bits.joined(&[(7, 1), (0, 3)]) as u8, bits.register(3, 4));
    match bits.0 {
        0x4400..0x4500 | 0x4600..0x4700 if to == PC => only(Flow::End),
        0x4400..0x4500 => does(Effect::AddRegister { to, from: to, other, sign: 1 }),
        0x4600..0x4700 => add(to, other, 0),
        0x4700..0x4780 | 0xde00..0xdf00 => only(Flow::End),
        0x4780..0x4800 => only(Flow::Call),
        0x4800..0x5000 => match read(function, (relative(0) & !3).wrapping_add_signed(words), 4) {
            Some(literal) => does(Effect::Set { to: low, number: literal.signed(&[(0, 32)]) }),
            None => only(Flow::Next),
        },
        0x9000..0x9800 => does(Effect::Store { register: low, base: SP, offset: words }),
        0xa800..0xb000 => add(low, SP, words),
        0xb000..0xb080 => add(SP, SP, 4 * bits.field(0, 7)),
        0xb080..0xb100 => add(SP, SP, -4 * bits.field(0, 7)),
        0xb400..0xb600 => push_list(bits.field(0, 8) | bits.field(8, 1) << 14),
        0xbc00..0xbe00 => pop_list(bits.field(0, 8) | bits.field(8, 1) << 15),
        0xbf00..0xc000 if bits.field(0, 4) != 0 => only(Flow::Branch(after_block(bits, function, address))),
        0xd000..0xde00 => only(Flow::Branch(relative(bits.signed(&[(0, 8)])))),
        0xe000..0xe800 => only(Flow::Jump(relative(bits.signed(&[(0, 11)])))),
        // `cbz` and `cbnz`.
        _ if bits.is(0xf500, 0xb100) => only(Flow::Branch(relative(bits.joined(&[(9, 1), (3, 5)])))),
        _ => only(Flow::Next),
    }
}

/// The first halfword is in the upper bits.
fn long(bits: Bits, address: u64) -> Meaning {
    let (to, from, data, other) =
        (bits.register(8, 4), bits.register(16, 4), bits.register(12, 4), bits.register(0, 4));
    let plain = bits.joined(&[(26, 1), (12, 3), (0, 8)]);
    let half = bits.field(16, 4) << 12 | plain;
    match () {
        () if bits.is(0xf800_8000, 0xf000_8000) => only(control(bits, address)),
        () if bits.is(0xffff_0000, 0xe92d_0000) => push_list(bits.field(0, 16)),
        () if bits.is(0xffff_0000, 0xe8bd_0000) => pop_list(bits.field(0, 16)),
        // `ldr pc`, `tbb` and `tbh`, and `bxaut`.
        () if bits.is(0xff70_f000, 0xf850_f000) || bits.is(0xfff0_ffe0, 0xe8d0_f000) => only(Flow::End),
        () if bits.is(0xfff0_0ff0, 0xfb50_0f10) => only(Flow::End),
        () if bits.is(0xffff_0f00, 0xf84d_0d00) => push(SP, bits.field(0, 8), [data], 0, 4),
        () if bits.is(0xffff_0f00, 0xf85d_0b00) => add(SP, SP, bits.field(0, 8)),
        () if bits.is(0xffff_0000, 0xe96d_0000) => push(SP, 4 * bits.field(0, 8), [data, to], 0, 4),
        () if bits.is(0xffff_0000, 0xe8fd_0000) => add(SP, SP, 4 * bits.field(0, 8)),
        () if bits.is(0xfbe0_8000, 0xf100_0000) => add(to, from, expanded(plain)),
        () if bits.is(0xfbe0_8000, 0xf1a0_0000) => add(to, from, -expanded(plain)),
        () if bits.is(0xfbf0_8000, 0xf200_0000) => add(to, from, plain),
        () if bits.is(0xfbf0_8000, 0xf2a0_0000) => add(to, from, -plain),
        // `movw`, and the `movt` that follows it.
        () if bits.is(0xfbf0_8000, 0xf240_0000) => does(Effect::Set { to, number: half }),
        () if bits.is(0xfbf0_8000, 0xf2c0_0000) => add(to, to, Bits((half as u32) << 16).signed(&[(0, 32)])),
        () if bits.is(0xffe0_f0f0, 0xeb00_0000) => does(Effect::AddRegister { to, from, other, sign: 1 }),
        () if bits.is(0xffe0_f0f0, 0xeba0_0000) => does(Effect::AddRegister { to, from, other, sign: -1 }),
        () if bits.is(0xf000_0000, 0xe000_0000) => floating_point(bits),
        () => only(Flow::Next),
    }
}

fn control(bits: Bits, address: u64) -> Flow {
    let relative = |halves: i64| address.wrapping_add_signed(4 + 2 * halves);
    match () {
        () if bits.has(14) => Flow::Call,
        () if bits.has(12) => {
            // Two bits of a forward jump are stored inverted.
            let bits = if bits.has(26) { bits } else { Bits(bits.0 ^ 0x2800) };
            Flow::Jump(relative(bits.signed(&[(26, 1), (13, 1), (11, 1), (16, 10), (0, 11)])))
        }
        () if bits.field(23, 3) != 7 => {
            Flow::Branch(relative(bits.signed(&[(26, 1), (11, 1), (13, 1), (16, 6), (0, 11)])))
        }
        () if bits.is(0xffff_0000, 0xf3de_0000) => Flow::ExceptionReturn,
        () => Flow::Next,
    }
}

/// The number that the twelve bits of an arithmetic instruction stand for.
fn expanded(bits: i64) -> i64 {
    let byte = bits & 0xff;
    match bits >> 8 {
        0 => byte,
        1 => byte * 0x0001_0001,
        2 => byte * 0x0100_0100,
        3 => byte * 0x0101_0101,
        _ => (byte as u32 | 0x80).rotate_right((bits >> 7) as u32).into(),
    }
}
