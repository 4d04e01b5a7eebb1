//! AArch64.

use super::{Bits, Effect, Flow, Meaning, add, does, only};
use crate::commands::runner::cpu::Register;

const SP: Register = 31;

pub fn decode(bits: Bits, address: u64) -> Meaning {
    let relative = |lowest, width| address.wrapping_add_signed(4 * bits.signed(&[(lowest, width)]));
    let (to, from) = (bits.register(0, 5), bits.register(5, 5));
    let sign = if bits.has(30) { -1 } else { 1 };
    match () {
        () if bits.is(0xfc00_0000, 0x1400_0000) => only(Flow::Jump(relative(0, 26))),
        () if bits.is(0xfc00_0000, 0x9400_0000) => only(Flow::Call),
        () if bits.is(0xff00_0000, 0x5400_0000) || bits.is(0x7e00_0000, 0x3400_0000) => {
            only(Flow::Branch(relative(5, 19)))
        }
        () if bits.is(0x7e00_0000, 0x3600_0000) => only(Flow::Branch(relative(5, 14))),
        () if bits.is(0xfe00_0000, 0xd600_0000) => only(match bits.field(21, 3) {
            1 => Flow::Call,
            4 => Flow::ExceptionReturn,
            _ => Flow::End,
        }),
        // `brk`.
        () if bits.is(0xffe0_0000, 0xd420_0000) => only(Flow::End),
        () if bits.is(0xbf80_0000, 0x9100_0000) => {
            add(to, from, sign * (bits.field(10, 12) << (12 * bits.field(22, 1))))
        }
        // The sum of two registers, `and`, and SVE's `addvl`.
        () if bits.is(0xbfe0_001f, 0x8b20_001f) || bits.is(0xff80_001f, 0x9200_001f) => does(Effect::Change { to }),
        () if bits.is(0xffa0_f81f, 0x0420_501f) => does(Effect::Change { to }),
        () if from == SP => stack_access(bits),
        () => only(Flow::Next),
    }
}

/// A load or a store, which may also move the stack pointer.
fn stack_access(bits: Bits) -> Meaning {
    const AFTER: i64 = 1;
    const BEFORE: i64 = 3;
    let first = bits.register(0, 5);
    let (moves, offset, stored) = match () {
        () if bits.is(0x3a00_0000, 0x2800_0000) => {
            let size = 4 << if bits.has(26) { bits.field(30, 2) } else { bits.field(31, 1) };
            let stored = if bits.is(0xc440_0000, 0x8000_0000) { vec![first, bits.register(10, 5)] } else { Vec::new() };
            (bits.field(23, 2), size * bits.signed(&[(15, 7)]), stored)
        }
        () if bits.is(0x3b20_0000, 0x3800_0000) => {
            let stored = Vec::from_iter(bits.is(0xffc0_0000, 0xf800_0000).then_some(first));
            (bits.field(10, 2), bits.signed(&[(12, 9)]), stored)
        }
        () if bits.is(0xffc0_0000, 0xf900_0000) => (0, 8 * bits.field(10, 12), vec![first]),
        () => return only(Flow::Next),
    };
    let start = if moves == AFTER { 0 } else { offset };
    let stores = stored.into_iter().zip(0..);
    let stores = stores.map(|(register, index)| Effect::Store { register, base: SP, offset: start + 8 * index });
    let step = [AFTER, BEFORE].contains(&moves).then_some(Effect::Add { to: SP, from: SP, amount: offset });
    (stores.chain(step).collect(), Flow::Next)
}
