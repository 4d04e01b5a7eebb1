//! Android's binary XML: a run of chunks, which name their strings by index in a pool.

use super::manifest::Attribute;
use crate::machine::inspect::{LONGEST_NAME, name_of};

const DOCUMENT: usize = 3;
const STRING_POOL: usize = 1;
const RESOURCE_IDS: usize = 0x180;
const START_ELEMENT: usize = 0x102;
const END_ELEMENT: usize = 0x103;
const CHUNK_HEADER: usize = 8;
const ATTRIBUTE_SIZE: usize = 20;
const POOL_IS_UTF8: usize = 0x100;
const NO_STRING: usize = 0xffff_ffff;

const TYPE_STRING: u8 = 3;
const TYPE_DECIMAL: u8 = 0x10;
const TYPE_HEXADECIMAL: u8 = 0x11;
const TYPE_BOOLEAN: u8 = 0x12;

/// Android knows its attributes by these numbers, so shrinkers may drop or change the names.
const ATTRIBUTE_IDS: [(usize, &str); 5] = [
    (0x0101_0003, "name"),
    (0x0101_000f, "debuggable"),
    (0x0101_020c, "minSdkVersion"),
    (0x0101_0270, "targetSdkVersion"),
    (0x0101_04ea, "extractNativeLibs"),
];

pub fn is_binary(start: &[u8]) -> bool {
    u16_at(start, 0) == Some(DOCUMENT)
}

fn u16_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

fn u32_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// Returns the root element's name, which is empty unless that element ends. `None` if the file is damaged.
pub fn walk(file: &[u8], mut visit: impl FnMut(Attribute)) -> Option<String> {
    let mut rest = file.get(u16_at(file, 2)?..u32_at(file, 4)?)?;
    let (mut pool, mut ids, mut depth, mut root) = (&[][..], &[][..], 0_usize, String::new());
    while !rest.is_empty() {
        let chunk = rest.split_off(..u32_at(rest, 4).filter(|size| *size >= CHUNK_HEADER)?)?;
        let body = chunk.get(u16_at(chunk, 2)?..)?;
        match u16_at(chunk, 0)? {
            STRING_POOL if depth == 0 => pool = chunk,
            RESOURCE_IDS if depth == 0 => ids = body,
            START_ELEMENT => {
                let element = string(pool, u32_at(body, 4)?)?;
                let (first, size, count) = (u16_at(body, 8)?, u16_at(body, 10)?, u16_at(body, 12)?);
                for index in 0..count {
                    let attribute = body.get(first + index * size.max(ATTRIBUTE_SIZE)..)?;
                    let (name, value) = (attribute_name(attribute, pool, ids), attribute_value(attribute, pool)?);
                    visit(Attribute { depth, element: &element, name: &name.unwrap_or_default(), value: &value });
                }
                if depth == 0 {
                    root = element;
                }
                depth += 1;
            }
            END_ELEMENT if depth <= 1 => return Some(root),
            END_ELEMENT => depth -= 1,
            _ => {}
        }
    }
    Some(String::new())
}

fn attribute_name(attribute: &[u8], pool: &[u8], ids: &[u8]) -> Option<String> {
    let index = u32_at(attribute, 4)?;
    let name = match u32_at(ids, index.checked_mul(4)?).filter(|id| *id != 0) {
        Some(id) => ATTRIBUTE_IDS.iter().find(|known| known.0 == id)?.1.to_owned(),
        None if u32_at(attribute, 0)? == NO_STRING => return string(pool, index),
        None => string(pool, index)?,
    };
    Some(format!("android:{name}"))
}

/// The attribute's value, spelt as in text XML.
fn attribute_value(attribute: &[u8], pool: &[u8]) -> Option<String> {
    let data = u32_at(attribute, 16)?;
    Some(match *attribute.get(15)? {
        TYPE_STRING => string(pool, data).unwrap_or_default(),
        TYPE_DECIMAL | TYPE_HEXADECIMAL => data.to_string(),
        TYPE_BOOLEAN => (data != 0).to_string(),
        _ => format!("@{data:#x}"),
    })
}

/// A length takes one unit, or two if the first has its top bit set. UTF-8 has two lengths: in characters, then in bytes.
fn string(pool: &[u8], index: usize) -> Option<String> {
    if index >= u32_at(pool, 8)? {
        return None;
    }
    let offset = u32_at(pool, index.checked_mul(4)?.checked_add(u16_at(pool, 2)?)?)?;
    let mut bytes = pool.get(u32_at(pool, 20)?..)?.get(offset..)?;
    if u32_at(pool, 16)? & POOL_IS_UTF8 != 0 {
        let mut take_length = || match usize::from(*bytes.split_off_first()?) {
            short @ ..0x80 => Some(short),
            high => Some((high & 0x7f) << 8 | usize::from(*bytes.split_off_first()?)),
        };
        let (_characters, length) = (take_length()?, take_length()?);
        return Some(name_of(bytes.get(..length)?));
    }
    let (length, start) = match u16_at(bytes, 0)? {
        short @ ..0x8000 => (short, 2),
        high => ((high & 0x7fff) << 16 | u16_at(bytes, 2)?, 4),
    };
    let units = bytes.get(start..)?.get(..length.min(LONGEST_NAME) * 2)?;
    Some(encoding_rs::UTF_16LE.decode_without_bom_handling(units).0.into_owned())
}
