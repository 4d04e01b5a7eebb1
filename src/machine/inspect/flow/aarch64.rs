//! The instructions of AArch64 that build an address, call, or set a thread pointer.

use super::{Step, bits, register, signed};

/// `msr` for `tpidr_el0`, `tpidrro_el0`, and `tpidr_el1` to `tpidr_el3`.
const THREAD_POINTER_WRITES: [u32; 5] = [0xd51b_d040, 0xd51b_d060, 0xd518_d080, 0xd51c_d040, 0xd51e_d040];

/// The instruction's length, and what it does.
pub(super) fn decode(bytes: &[u8], at: u64) -> Option<(u64, Step)> {
    let code = u32::from_le_bytes(*bytes.first_chunk()?);
    let (result, source) = (register(code, 0, 5), register(code, 5, 5));
    let distance = signed(bits(code, 5, 19) << 2 | bits(code, 29, 2), 21);
    let immediate = bits(code, 10, 12) << (12 * bits(code, 22, 1));
    let (half, position) = (bits(code, 5, 16), 16 * bits(code, 21, 2) as u32);
    let step = match code {
        _ if code & 0x9f00_0000 == 0x1000_0000 => Step::Set(result, at.wrapping_add(distance)),
        _ if code & 0x9f00_0000 == 0x9000_0000 => Step::Set(result, (at & !0xfff).wrapping_add(distance << 12)),
        _ if code & 0xff80_0000 == 0x9100_0000 => Step::Add(result, source, immediate),
        _ if code & 0xff80_0000 == 0xd100_0000 => Step::Add(result, source, immediate.wrapping_neg()),
        _ if code & 0x7f80_0000 == 0x5280_0000 => Step::Set(result, half << position),
        _ if code & 0x7f80_0000 == 0x7280_0000 => Step::Insert(result, half, position),
        _ if code & 0xffe0_ffe0 == 0xaa00_03e0 => Step::Add(result, register(code, 16, 5), 0),
        _ if code & 0xff00_0000 == 0x5800_0000 => {
            Step::Load(result, at.wrapping_add(signed(bits(code, 5, 19) << 2, 21)))
        }
        _ if code & 0x7c00_0000 == 0x1400_0000 => Step::Call(at.wrapping_add(signed(bits(code, 0, 26) << 2, 28))),
        _ if code & 0xffff_fc1f == 0xd63f_0000 => Step::CallThrough(source, 0),
        _ if THREAD_POINTER_WRITES.contains(&(code & !0x1f)) => Step::WriteThreadPointer(result),
        // Sums of registers, and loads.
        _ if code & 0x1e00_0000 == 0x0a00_0000 || code & 0xffc0_0000 == 0xf940_0000 => Step::Compute(result),
        _ => Step::Other,
    };
    Some((4, step))
}
