//! The instructions of 32-bit Arm that build an address, call, or touch the thread pointer's register.

use super::{Step, bits, register, signed};

const PC: usize = 15;

/// The instruction's length, and what it does.
pub(super) fn decode(bytes: &[u8], at: u64, is_thumb: bool, is_big_endian: bool) -> Option<(u64, Step)> {
    if !is_thumb {
        let word = *bytes.first_chunk()?;
        return Some((4, arm(if is_big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) }, at)));
    }
    let half = |offset: usize| {
        let half = *bytes.get(offset..)?.first_chunk()?;
        Some(u32::from(if is_big_endian { u16::from_be_bytes(half) } else { u16::from_le_bytes(half) }))
    };
    match half(0)? {
        first @ 0xe800.. => Some((4, wide_thumb(first << 16 | half(2)?, at))),
        only => Some((2, thumb(only, at))),
    }
}

fn thumb(code: u32, at: u64) -> Step {
    let pc = at.wrapping_add(4);
    let (low, middle, high) = (register(code, 0, 3), register(code, 3, 3), register(code, 8, 3));
    let (byte, any) = (bits(code, 0, 8), register(code, 7, 1) << 3 | low);
    match code >> 11 {
        0b00000 => Step::ShiftLeft(low, middle, bits(code, 6, 5) as u32),
        0b00011 if code >> 9 & 3 == 2 => Step::Add(low, middle, bits(code, 6, 3)),
        0b00011 if code >> 9 & 3 == 3 => Step::Add(low, middle, bits(code, 6, 3).wrapping_neg()),
        0b00100 => Step::Set(high, byte),
        0b00110 => Step::Add(high, high, byte),
        0b00111 => Step::Add(high, high, byte.wrapping_neg()),
        0b01000 if code & 0xff78 == 0x4478 => Step::Add(any, any, pc),
        0b01000 if code & 0xff00 == 0x4600 => Step::Add(any, register(code, 3, 4), 0),
        0b01000 if code & 0xff87 == 0x4780 => Step::CallThrough(register(code, 3, 4), 0),
        0b01001 => Step::Load(high, (pc & !3).wrapping_add(byte * 4)),
        0b10100 => Step::Set(high, (pc & !3).wrapping_add(byte * 4)),
        // Sums of registers, and loads.
        0b00011 | 0b01101 => Step::Compute(low),
        0b10011 | 0b10101 => Step::Compute(high),
        _ => Step::Other,
    }
}

fn wide_thumb(code: u32, at: u64) -> Step {
    let pc = at.wrapping_add(4);
    let half = bits(code, 16, 4) << 12 | bits(code, 26, 1) << 11 | bits(code, 12, 3) << 8 | bits(code, 0, 8);
    let branch = || {
        let sign = bits(code, 26, 1);
        let upper = sign << 2 | (1 ^ sign ^ bits(code, 13, 1)) << 1 | (1 ^ sign ^ bits(code, 11, 1));
        signed(upper << 22 | bits(code, 16, 10) << 12 | bits(code, 0, 11) << 1, 25)
    };
    match code {
        _ if code & 0xff7f_0000 == 0xf85f_0000 => literal(code, pc & !3),
        _ if code & 0xfbf0_8000 == 0xf240_0000 => Step::Set(register(code, 8, 4), half),
        _ if code & 0xfbf0_8000 == 0xf2c0_0000 => Step::Insert(register(code, 8, 4), half, 16),
        // `bl` and `b.w`, and then `blx`.
        _ if code & 0xf800_9000 == 0xf000_9000 => Step::Call(pc.wrapping_add(branch())),
        _ if code & 0xf800_d000 == 0xf000_c000 => Step::Call((pc & !3).wrapping_add(branch())),
        _ if code >> 28 == 0xe => coprocessor(code),
        _ => Step::Other,
    }
}

fn arm(code: u32, at: u64) -> Step {
    let pc = at.wrapping_add(8);
    let (result, first, last) = (register(code, 12, 4), register(code, 16, 4), register(code, 0, 4));
    let half = bits(code, 16, 4) << 12 | bits(code, 0, 12);
    let immediate = u64::from((code & 0xff).rotate_right(2 * (code >> 8 & 0xf)));
    let plus = |number: u64| {
        if first == PC { Step::Set(result, pc.wrapping_add(number)) } else { Step::Add(result, first, number) }
    };
    match code {
        _ if code & 0x0e00_0000 == 0x0a00_0000 => {
            let to_thumb = if code >> 28 == 0xf { bits(code, 24, 1) << 1 } else { 0 };
            Step::Call(pc.wrapping_add(signed(bits(code, 0, 24) << 2 | to_thumb, 26)))
        }
        _ if code & 0x0f7f_0000 == 0x051f_0000 => literal(code, pc),
        _ if code & 0x0ff0_0000 == 0x0300_0000 => Step::Set(result, half),
        _ if code & 0x0ff0_0000 == 0x0340_0000 => Step::Insert(result, half, 16),
        _ if code & 0x0fef_0000 == 0x03a0_0000 => Step::Set(result, immediate),
        _ if code & 0x0fff_0ff0 == 0x01a0_0000 => Step::Add(result, last, 0),
        _ if code & 0x0fff_0ff0 == 0x008f_0000 => Step::Add(result, last, pc),
        _ if code & 0x0fe0_0000 == 0x0280_0000 => plus(immediate),
        _ if code & 0x0fe0_0000 == 0x0240_0000 => plus(immediate.wrapping_neg()),
        _ if code & 0x0fff_fff0 == 0x012f_ff30 => Step::CallThrough(last, 0),
        _ if code & 0x0c10_0000 == 0x0410_0000 => Step::Compute(result),
        _ => coprocessor(code),
    }
}

/// `ldr` from near the program counter, which both states encode alike.
fn literal(code: u32, pc: u64) -> Step {
    let offset = if code >> 23 & 1 == 1 { bits(code, 0, 12) } else { bits(code, 0, 12).wrapping_neg() };
    Step::Load(register(code, 12, 4), pc.wrapping_add(offset))
}

/// `mcr` and `mrc` for `p15, 0, c13, c0`, where 2 to 4 are the thread pointers.
fn coprocessor(code: u32) -> Step {
    match (code & 0x0fff_0f1f, bits(code, 5, 3)) {
        (0x0e0d_0f10, 2..=4) => Step::WriteThreadPointer(register(code, 12, 4)),
        (0x0e1d_0f10, 2..=4) => Step::ReadThreadPointer(register(code, 12, 4)),
        _ => Step::Other,
    }
}
