//! The Arm state of 32-bit Arm.

use super::{Bits, Effect, Flow, Meaning, add, does, only, push};
use crate::commands::runner::cpu::Register;

pub const SP: Register = 13;
pub const PC: Register = 15;
const ALWAYS: i64 = 14;

pub fn decode(bits: Bits, address: u64) -> Meaning {
    match (bits.field(28, 4), unconditional(bits, address)) {
        (ALWAYS, meaning) => meaning,
        (15, _) if bits.is(0x0e00_0000, 0x0a00_0000) => only(Flow::Call),
        (15, _) if bits.is(0x0e50_0000, 0x0810_0000) => only(Flow::ExceptionReturn),
        (..ALWAYS, (_, Flow::Jump(target))) => only(Flow::Branch(target)),
        (..ALWAYS, (_, Flow::Call)) => only(Flow::Call),
        _ => only(Flow::Next),
    }
}

fn unconditional(bits: Bits, address: u64) -> Meaning {
    let (to, from, other) = (bits.register(12, 4), bits.register(16, 4), bits.register(0, 4));
    let constant = i64::from((bits.0 & 0xff).rotate_right(2 * bits.field(8, 4) as u32));
    let is_arithmetic = bits.is(0x0c00_0000, 0) && !bits.is(0x0180_0000, 0x0100_0000) && !bits.is(0x0200_0090, 0x90);
    match () {
        () if bits.is(0x0f00_0000, 0x0b00_0000) || bits.is(0x0fff_fff0, 0x012f_ff30) => only(Flow::Call),
        () if bits.is(0x0f00_0000, 0x0a00_0000) => {
            only(Flow::Jump(address.wrapping_add_signed(8 + 4 * bits.signed(&[(0, 24)]))))
        }
        () if is_arithmetic && to == PC && bits.has(20) => only(Flow::ExceptionReturn),
        () if is_arithmetic && to == PC => only(Flow::End),
        // `bx`, `udf`, and `ldr pc`.
        () if bits.is(0x0fff_fff0, 0x012f_ff10) || bits.is(0x0ff0_00f0, 0x07f0_00f0) => only(Flow::End),
        () if bits.is(0x0c50_f000, 0x0410_f000) && !bits.is(0x0200_0010, 0x0200_0010) => only(Flow::End),
        () if bits.is(0x0fff_0000, 0x092d_0000) => push_list(bits.field(0, 16)),
        () if bits.is(0x0fff_0000, 0x08bd_0000) => pop_list(bits.field(0, 16)),
        () if bits.is(0x0fff_0000, 0x052d_0000) => push(SP, bits.field(0, 12), [to], 0, 4),
        () if bits.is(0x0fff_0000, 0x049d_0000) => add(SP, SP, bits.field(0, 12)),
        () if bits.is(0x0fe0_0000, 0x0280_0000) => add(to, from, constant),
        () if bits.is(0x0fe0_0000, 0x0240_0000) => add(to, from, -constant),
        () if bits.is(0x0fef_0ff0, 0x01a0_0000) => add(to, other, 0),
        () if is_arithmetic && to == SP => does(Effect::Change { to }),
        // `bfc sp`, which aligns a frame.
        () if bits.is(0x0fe0_f07f, 0x07c0_d01f) => does(Effect::Change { to }),
        () => floating_point(bits),
    }
}

/// `vpush` and `vpop`, which are the same in Thumb state.
pub fn floating_point(bits: Bits) -> Meaning {
    match bits.0 & 0x0fbf_0e00 {
        0x0d2d_0a00 => add(SP, SP, -4 * bits.field(0, 8)),
        0x0cbd_0a00 => add(SP, SP, 4 * bits.field(0, 8)),
        _ => only(Flow::Next),
    }
}

/// `list` has a bit for each register.
pub fn push_list(list: i64) -> Meaning {
    push(SP, 4 * i64::from(list.count_ones()), (0..16).filter(|register| list >> register & 1 == 1), 0, 4)
}

pub fn pop_list(list: i64) -> Meaning {
    if list >> PC & 1 == 1 { only(Flow::End) } else { add(SP, SP, 4 * i64::from(list.count_ones())) }
}
