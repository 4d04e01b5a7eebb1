//! The dynamic symbols and their versions.

use std::collections::BTreeSet;

use object::read::elf::{FileHeader, GnuHashTable, HashTable, SectionTable, Sym};
use object::{Endianness, StringTable, SymbolIndex, elf, pod};

use super::{Flaw, Loading};
use crate::machine::inspect::name_of;

/// A version has a number of 15 bits.
const MOST_VERSIONED_LIBRARIES: usize = 1 << 15;

pub struct Definition {
    version: Option<String>,
    /// An old version, which serves only those who ask for it.
    is_hidden: bool,
}

pub struct Reference {
    pub name: String,
    pub version: Option<String>,
}

impl Loading {
    /// Whether it defines the symbol in a version that serves the reference.
    pub fn serves(&self, wanted: &Reference) -> bool {
        self.defined.get(&wanted.name).into_iter().flatten().any(|own| match &wanted.version {
            Some(_) => own.version.is_none() || own.version == wanted.version,
            None => !own.is_hidden,
        })
    }
}

/// `relocated` are the indices of the symbols that relocations name. A loader looks up no others.
pub fn add<Elf: FileHeader<Endian = Endianness>>(
    header: &Elf,
    data: &[u8],
    strings: StringTable,
    relocated: &BTreeSet<usize>,
    loading: &mut Loading,
) -> object::Result<()> {
    let endian = header.endian()?;
    let hashed = hashed_count::<Elf>(loading, data, endian);
    loading.flaw_if(Flaw::UnreadableHashTable, hashed.is_none());
    let count = hashed.unwrap_or(0).max(relocated.last().map_or(0, |last| last + 1));
    let table =
        loading.table(data, elf::DT_SYMTAB).and_then(|table| pod::slice_from_bytes::<Elf::Sym>(table, count).ok());
    let Some((symbols, _)) = table else {
        loading.flaws.insert(Flaw::UnreadableSymbols);
        return Ok(());
    };
    let sections: SectionTable<Elf> = SectionTable::new(header.section_headers(endian, data)?, StringTable::default());
    let versions = sections.versions(endian, data).ok().flatten().unwrap_or_default();
    for (index, symbol) in symbols.iter().enumerate().filter(|(_, symbol)| !symbol.is_local()) {
        let Ok(name) = symbol.name(endian, strings).map(name_of) else {
            loading.flaws.insert(Flaw::UnreadableSymbols);
            continue;
        };
        let version_index = versions.version_index(endian, SymbolIndex(index));
        let version = versions.version(version_index.index()).ok().flatten().map(|version| name_of(version.name()));
        if !symbol.is_undefined(endian) {
            loading.exports_indirect_functions |= symbol.st_type() == elf::STT_GNU_IFUNC;
            loading.uses_unique_symbols |= symbol.st_bind() == elf::STB_GNU_UNIQUE && relocated.contains(&index);
            loading.defined.entry(name).or_default().push(Definition { version, is_hidden: version_index.is_hidden() });
        } else if !symbol.is_weak() && relocated.contains(&index) {
            loading.undefined.push(Reference { name, version });
        }
    }
    add_needed_versions(data, endian, strings, loading);
    Ok(())
}

/// Read as the loader reads them, since a stripped file may have no section headers.
fn add_needed_versions(data: &[u8], endian: Endianness, strings: StringTable, loading: &mut Loading) {
    /// Each record gives the distance to the next, or 0.
    fn chain<T: pod::Pod>(start: Option<&[u8]>, next: impl Fn(&T) -> u32) -> impl Iterator<Item = (&T, &[u8])> {
        let read = |bytes| Some((pod::from_bytes::<T>(bytes).ok()?.0, bytes));
        std::iter::successors(start.and_then(read), move |(record, bytes)| match next(record) as usize {
            distance if distance < size_of::<T>() => None,
            distance => read(bytes.get(distance..)?),
        })
    }
    let needs = chain(loading.table(data, elf::DT_VERNEED), |need: &elf::Verneed<Endianness>| need.vn_next.get(endian));
    for (need, bytes) in needs.take(MOST_VERSIONED_LIBRARIES) {
        let first = bytes.get(need.vn_aux.get(endian) as usize..);
        let versions = chain(first, |version: &elf::Vernaux<Endianness>| version.vna_next.get(endian));
        let names =
            versions.take(need.vn_cnt.get(endian).into()).flat_map(|(version, _)| version.name(endian, strings));
        loading.needed_versions.extend(names.map(name_of));
        loading.versioned_libraries.extend(need.file(endian, strings).map(name_of));
    }
}

/// How many symbols the hash table covers. `None` if there is none that a loader could search.
fn hashed_count<Elf: FileHeader<Endian = Endianness>>(
    loading: &Loading,
    data: &[u8],
    endian: Endianness,
) -> Option<usize> {
    if loading.has(elf::DT_GNU_HASH) {
        let bytes = loading.table(data, elf::DT_GNU_HASH)?;
        let (header, _) = pod::from_bytes::<elf::GnuHashHeader<Endianness>>(bytes).ok()?;
        let is_sound = header.bucket_count.get(endian) > 0 && header.bloom_count.get(endian).is_power_of_two();
        let table = GnuHashTable::<Elf>::parse(endian, bytes).ok().filter(|_| is_sound)?;
        return Some(table.symbol_table_length(endian).unwrap_or(0) as usize);
    }
    let bytes = loading.table(data, elf::DT_HASH).filter(|bytes| !bytes.starts_with(&[0; 4]))?;
    Some(HashTable::<Elf>::parse(endian, bytes).ok()?.symbol_table_length() as usize)
}
