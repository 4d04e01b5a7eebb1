//! Intel HEX, the text form of an image that flash tools take.

use super::segments::{Segment, Segments};
use crate::base::{Error, Result};

const DATA: u8 = 0;
const END: u8 = 1;
const SEGMENT_BASE: u8 = 2;
const SEGMENT_START: u8 = 3;
const LINEAR_BASE: u8 = 4;
const LINEAR_START: u8 = 5;

/// Whether the text starts with a record, be that sound or not.
pub fn is_likely(text: &str) -> bool {
    let digits = text.trim_start().strip_prefix(':').and_then(|rest| rest.get(..10));
    digits.is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// An image to boot. Without a start address, the entry point is the lowest address.
pub fn parse(name: &str, text: &str) -> Result<Segments> {
    let (all, entry) = contents(name, text)?;
    let lowest = all.first().ok_or_else(|| damaged(format!("`{name}`"), "it holds no data".into()))?.address;
    Ok(Segments { all, entry: entry.unwrap_or(lowest) })
}

/// The data by rising address, and the start address. `name` is for messages.
pub fn contents(name: &str, text: &str) -> Result<(Vec<Segment>, Option<u64>)> {
    // DOS tools end a text with Ctrl-Z.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\x1a', "");
    let (mut pieces, mut base, mut entry, mut has_ended) = (Vec::new(), 0, None, false);
    for (number, line) in (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty()) {
        let damaged = |cause: String| damaged(format!("line {number} of `{name}`"), cause);
        let (kind, offset, bytes) = record(line).map_err(damaged)?;
        let half = |high: u8, low: u8| u64::from(u16::from_be_bytes([high, low]));
        match (kind, &bytes[..]) {
            _ if has_ended => return Err(damaged("it follows the end-of-file record".into())),
            (DATA, []) => {}
            (DATA, _) => pieces.push(Segment { address: base + u64::from(offset), bytes }),
            (END, []) => has_ended = true,
            (SEGMENT_BASE, &[a, b]) => base = half(a, b) << 4,
            (LINEAR_BASE, &[a, b]) => base = half(a, b) << 16,
            (SEGMENT_START, &[a, b, c, d]) => entry = Some((half(a, b) << 4) + half(c, d)),
            (LINEAR_START, &[a, b, c, d]) => entry = Some((half(a, b) << 16) + half(c, d)),
            _ => return Err(damaged(format!("no record has the type {kind:02X} and {} bytes", bytes.len()))),
        }
    }
    let damaged = |cause: String| damaged(format!("`{name}`"), cause);
    if !has_ended {
        return Err(damaged("it has no end-of-file record, so it may be cut short".into()));
    }
    let all = joined(pieces).map_err(|address| damaged(format!("it has two values for the bytes at {address:#x}")))?;
    Ok((all, entry))
}

fn damaged(place: String, cause: String) -> Error {
    Error::bad_input(format!("{place} is not valid Intel HEX"))
        .detail(cause)
        .hint("make the file again, as with `objcopy -O ihex`")
}

/// The type, the address and the data; or what is wrong.
fn record(line: &str) -> Result<(u8, u16, Vec<u8>), String> {
    let digits = line.strip_prefix(':').ok_or("it does not start with `:`")?;
    let bytes = hex::decode(digits).map_err(|_| "it has something other than pairs of hexadecimal digits")?;
    let [count, high, low, kind, data @ .., checksum] = &bytes[..] else { return Err("it is cut short".into()) };
    if data.len() != usize::from(*count) {
        return Err(format!("it announces {count} bytes of data, and has {}", data.len()));
    }
    match bytes.iter().copied().fold(0, u8::wrapping_add) {
        0 => Ok((*kind, u16::from_be_bytes([*high, *low]), data.to_vec())),
        sum => Err(format!("its checksum is {checksum:02X}, and its bytes give {:02X}", checksum.wrapping_sub(sum))),
    }
}

/// Joins the pieces that touch. The error is an address at which two of them disagree.
fn joined(mut pieces: Vec<Segment>) -> Result<Vec<Segment>, u64> {
    pieces.sort_by_key(|piece| piece.address);
    let mut all: Vec<Segment> = Vec::new();
    for piece in pieces {
        let Some(last) = all.last_mut().filter(|last| piece.address <= last.range().end) else {
            all.push(piece);
            continue;
        };
        let shared = last.bytes.get((piece.address - last.address) as usize..).unwrap_or_default();
        if shared.iter().zip(&piece.bytes).any(|(old, new)| old != new) {
            return Err(piece.address);
        }
        let known = shared.len();
        last.bytes.extend(piece.bytes.iter().skip(known));
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOUND: &str = ":020000040800F2\n:020002000304F5\n:03000000010203F7\n:020000021000EC\n:0100100009E6\n\
                         :0400000508000001EE\n:00000001FF\n";

    #[test]
    fn records_join_in_any_order() {
        let all = vec![
            Segment { address: 0x10010, bytes: vec![9] },
            Segment { address: 0x0800_0000, bytes: vec![1, 2, 3, 4] },
        ];
        assert_eq!(parse("a.hex", SOUND).unwrap(), Segments { all, entry: 0x0800_0001 });
        let clash = SOUND.replace(":03000000010203F7", ":03000000010204F6");
        assert!(parse("a.hex", &clash).unwrap_err().to_string().contains("two values for the bytes at 0x8000002"));
    }

    #[test]
    fn a_damaged_file_is_refused_or_has_parts_that_lie_apart() {
        crate::base::mutations::of_text_files(&[SOUND], 1000, |bytes| {
            let Ok(segments) = parse("a.hex", &String::from_utf8_lossy(bytes)) else { return };
            assert!(!segments.all.is_empty() && segments.ranges().is_sorted_by(|one, next| one.end < next.start));
        });
    }
}
