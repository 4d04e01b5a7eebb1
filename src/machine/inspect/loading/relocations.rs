//! The types and symbols of dynamic relocations, in plain tables and in Android's packed ones.

use std::collections::BTreeSet;

use object::{Endian, Endianness, elf};

use super::Loading;

const PACKED_MAGIC: &[u8] = b"APS2";
const GROUPED_BY_INFO: u64 = 1;
const GROUPED_BY_OFFSET: u64 = 2;
const GROUPED_BY_ADDEND: u64 = 4;
const HAS_ADDEND: u64 = 8;

#[derive(Default)]
pub struct Relocations {
    pub types: BTreeSet<u32>,
    /// Indices into the dynamic symbol table.
    pub symbols: BTreeSet<usize>,
}

/// `None` if a table is damaged.
pub fn read(loading: &Loading, data: &[u8], is_64_bit: bool, endian: Endianness) -> Option<Relocations> {
    let mut found = Relocations::default();
    let mut add = |info: u64| {
        let (symbol, kind) =
            if is_64_bit { (info >> 32, info as u32) } else { (info >> 8 & 0xff_ffff, info as u32 & 0xff) };
        found.types.insert(kind);
        found.symbols.extend((symbol != 0).then_some(symbol as usize));
    };
    let is_there = |tag, size| loading.has(tag) && loading.value(size).is_some_and(|size| size > 0);
    let word = if is_64_bit { 8 } else { 4 };
    let words_for_plt = if loading.value(elf::DT_PLTREL) == Some(elf::DT_RELA.0 as u64) { 3 } else { 2 };
    for (tag, size, words) in [
        (elf::DT_REL, elf::DT_RELSZ, 2),
        (elf::DT_RELA, elf::DT_RELASZ, 3),
        (elf::DT_JMPREL, elf::DT_PLTRELSZ, words_for_plt),
    ] {
        if is_there(tag, size) {
            for entry in loading.sized_table(data, tag, size)?.chunks_exact(words * word) {
                let info = entry.get(word..)?;
                add(match is_64_bit {
                    true => endian.read_u64(*info.first_chunk()?),
                    false => endian.read_u32(*info.first_chunk()?).into(),
                });
            }
        }
    }
    for (tag, size) in [(elf::DT_ANDROID_REL, elf::DT_ANDROID_RELSZ), (elf::DT_ANDROID_RELA, elf::DT_ANDROID_RELASZ)] {
        if is_there(tag, size) {
            unpack(loading.sized_table(data, tag, size)?, &mut add)?;
        }
    }
    Some(found)
}

/// Hands `add` each `r_info`. A packed table has groups, which state once the fields that their members share.
fn unpack(table: &[u8], add: &mut impl FnMut(u64)) -> Option<()> {
    let bytes = &mut table.strip_prefix(PACKED_MAGIC)?;
    let mut left = take_number(bytes)?;
    let _first_offset = take_number(bytes)?;
    while left > 0 {
        let (size, flags) = (take_number(bytes)?, take_number(bytes)?);
        left = left.checked_sub(size)?;
        let has = |flag: u64| flags & flag != 0;
        let mut take_fields = |offset: bool, info: bool, addend: bool| {
            if offset {
                take_number(bytes)?;
            }
            if info {
                add(take_number(bytes)?);
            }
            if addend && has(HAS_ADDEND) {
                take_number(bytes)?;
            }
            Some(())
        };
        let (offset, info, addend) = (has(GROUPED_BY_OFFSET), has(GROUPED_BY_INFO), has(GROUPED_BY_ADDEND));
        take_fields(offset, info, addend)?;
        // Members that share every field take no bytes, so only this bounds the time for a group of any size.
        if !offset || !info || (!addend && has(HAS_ADDEND)) {
            (0..size).try_for_each(|_| take_fields(!offset, !info, !addend))?;
        }
    }
    Some(())
}

/// Signed LEB128.
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            let sign = if byte & 0x40 == 0 { 0 } else { u64::MAX.checked_shl(shift + 7).unwrap_or(0) };
            return Some(value | sign);
        }
    }
    None
}
