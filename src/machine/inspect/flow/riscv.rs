//! The instructions of RISC-V that build an address or call. The thread pointer is an ordinary register.

use super::{Register, Step, bits, register, signed};

pub(super) const ZERO: Register = 0;
const STACK_POINTER: Register = 2;
pub(super) const GLOBAL_POINTER: Register = 3;
pub(super) const THREAD_POINTER: Register = 4;
pub(super) const FIRST_ARGUMENT: Register = 10;

/// The instruction's length, and what it does.
pub(super) fn decode(bytes: &[u8], at: u64, is_64_bit: bool) -> Option<(u64, Step)> {
    let half = u32::from(u16::from_le_bytes(*bytes.first_chunk()?));
    Some(if half & 3 == 3 {
        (4, full(u32::from_le_bytes(*bytes.first_chunk()?), at))
    } else {
        (2, compressed(half, at, is_64_bit))
    })
}

fn full(code: u32, at: u64) -> Step {
    let (result, source) = (register(code, 7, 5), register(code, 15, 5));
    let (lower, upper) = (signed(bits(code, 20, 12), 12), signed(bits(code, 12, 20) << 12, 32));
    match (code & 0x7f, bits(code, 12, 3)) {
        (0x37, _) => Step::Set(result, upper),
        (0x17, _) => Step::Set(result, at.wrapping_add(upper)),
        (0x13, 0) => Step::Add(result, source, lower),
        (0x6f, _) => {
            let distance =
                bits(code, 31, 1) << 20 | bits(code, 12, 8) << 12 | bits(code, 20, 1) << 11 | bits(code, 21, 10) << 1;
            Step::Call(at.wrapping_add(signed(distance, 21)))
        }
        (0x67, _) => Step::CallThrough(source, lower),
        // A trap handler puts the thread pointer back from the stack, which sets nothing up.
        (0x03, _) if result == THREAD_POINTER && source == STACK_POINTER => Step::Other,
        (0x03 | 0x13 | 0x1b | 0x33 | 0x3b, _) => Step::Compute(result),
        _ => Step::Other,
    }
}

fn compressed(code: u32, at: u64, is_64_bit: bool) -> Step {
    let (result, source) = (register(code, 7, 5), register(code, 2, 5));
    let immediate = signed(bits(code, 12, 1) << 5 | bits(code, 2, 5), 6);
    let jump = || {
        // The bit of the distance that each of the instruction's bits 2 to 12 holds.
        let places = [5, 1, 2, 3, 7, 6, 10, 8, 9, 4, 11];
        let distance = (2..).zip(places).fold(0, |distance, (from, to)| distance | bits(code, from, 1) << to);
        Step::Call(at.wrapping_add(signed(distance, 12)))
    };
    match (code & 3, code >> 13) {
        (0, 0 | 2 | 3) => Step::Compute(8 + register(code, 2, 3)),
        (1, 0) => Step::Add(result, result, immediate),
        (1, 1) if !is_64_bit => jump(),
        (1, 2) => Step::Set(result, immediate),
        (1, 3) if result != STACK_POINTER => Step::Set(result, immediate << 12),
        (1, 5) => jump(),
        (2, 2 | 3) if result != THREAD_POINTER => Step::Compute(result),
        (2, 4) if source == ZERO => Step::CallThrough(result, 0),
        (2, 4) if bits(code, 12, 1) == 0 => Step::Add(result, source, 0),
        (2, 4) => Step::Compute(result),
        _ => Step::Other,
    }
}
