//! A linked bare-metal program as it lies in memory: where each section is loaded and runs, and its symbols.

use std::collections::HashMap;
use std::ops::Range;

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Endianness, elf};

use super::elf::{Elf32, Elf64};
use super::{Kind, Object, damaged};
use crate::base::Result;
use crate::machine::{Arch, arm};

/// In `e_flags`: the instructions are little-endian though the data is not.
const ARM_BE8: u32 = 0x0080_0000;

pub struct Image<'a> {
    pub arch: Arch,
    pub big_endian: bool,
    pub has_big_endian_code: bool,
    pub is_m_profile: bool,
    pub entry: u64,
    /// Whether a segment loads the ELF file's own headers.
    pub loads_headers: bool,
    /// The sections that take memory, in the file's order.
    pub sections: Vec<Section<'a>>,
    /// The defined symbols, by address.
    pub symbols: Vec<Symbol<'a>>,
    /// The weak symbols that nothing defines.
    pub undefined: Vec<&'a str>,
    /// The places in `symbols` of the markers.
    markers: Vec<usize>,
    /// The places in `symbols` of those of each section, by the section's index.
    symbols_by_section: HashMap<usize, Vec<usize>>,
    /// The start of each loaded section and its place in `sections`, by address.
    starts: Vec<(u64, usize)>,
}

pub struct Section<'a> {
    pub index: usize,
    pub name: &'a str,
    /// Where it is while the program runs.
    pub place: Range<u64>,
    /// Where a flash programmer or a loader puts its bytes.
    pub load_address: u64,
    pub alignment: u64,
    /// Empty for one that only reserves memory.
    pub bytes: &'a [u8],
    pub is_writable: bool,
    pub is_code: bool,
    pub is_thread_local: bool,
}

pub struct Symbol<'a> {
    pub name: &'a str,
    /// Its addresses, without the bit that marks a Thumb function.
    pub place: Range<u64>,
    pub role: Role,
    /// The index of its section. `None` if it is absolute.
    pub section: Option<usize>,
    /// Whether its section only reserves memory, as `.bss` does. That section may be empty.
    pub is_in_reserve: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Function,
    Variable,
    /// The symbol's `place` is an offset into the thread's block, and no address.
    ThreadLocal,
    /// A symbol of the linker script, or a label in assembly.
    Marker,
    /// Such as `$t` or `$d`, which say what kind of instructions or data follow.
    Mapping,
}

impl Section<'_> {
    pub fn is_loaded(&self) -> bool {
        !self.bytes.is_empty()
    }

    /// Whether something must copy it from where it is loaded to where it runs.
    pub fn is_copied(&self) -> bool {
        self.is_loaded() && self.load_address != self.place.start
    }

    pub fn loaded_at(&self) -> Range<u64> {
        self.load_address..self.load_address.saturating_add(self.bytes.len() as u64)
    }

    /// Equal for sections that one copy can move together.
    pub fn displacement(&self) -> u64 {
        self.place.start.wrapping_sub(self.load_address)
    }
}

impl<'a> Image<'a> {
    /// `None` unless it is a program for one of our architectures.
    pub fn of(object: &'a Object) -> Result<Option<Self>> {
        let Some(code) = object.code().filter(|_| matches!(object.kind, Kind::Program | Kind::SharedLibrary)) else {
            return Ok(None);
        };
        let mut image = Self {
            arch: code.arch,
            big_endian: code.big_endian,
            has_big_endian_code: false,
            is_m_profile: arm::is_m_profile(code),
            entry: 0,
            loads_headers: false,
            sections: Vec::new(),
            symbols: Vec::new(),
            undefined: Vec::new(),
            markers: Vec::new(),
            symbols_by_section: HashMap::new(),
            starts: Vec::new(),
        };
        let data = &object.bytes;
        let outcome = if code.arch.is_64_bit() { image.fill::<Elf64>(data) } else { image.fill::<Elf32>(data) };
        outcome.map_err(|error| damaged(&object.name, error))?;
        image.index();
        Ok(Some(image))
    }

    fn fill<Elf: FileHeader<Endian = Endianness>>(&mut self, data: &'a [u8]) -> object::Result<()> {
        let header = Elf::parse(data)?;
        let endian = header.endian()?;
        let name_of = |bytes| std::str::from_utf8(bytes).unwrap_or("?");
        self.entry = header.e_entry(endian).into();
        self.has_big_endian_code = self.big_endian && self.arch == Arch::Arm && header.e_flags(endian).0 & ARM_BE8 == 0;
        let (segments, sections) = (header.program_headers(endian, data)?, header.sections(endian, data)?);
        let loads = segments.iter().filter(|segment| segment.p_type(endian) == elf::PT_LOAD);
        // Backwards, so that of two segments with one offset `rfind` meets the first.
        let mut loads = Vec::from_iter(loads.rev().map(|load| (load.file_range(endian), load.p_paddr(endian).into())));
        loads.sort_by_key(|((offset, _), _)| *offset);
        self.loads_headers = loads.iter().any(|(range, _)| matches!(range, (0, 1..)));
        let load_address_at = |wanted: u64| {
            let (earlier, _) = loads.split_at(loads.partition_point(|((offset, _), _)| *offset <= wanted));
            let ((offset, _), address) = earlier.iter().rfind(|((offset, size), _)| wanted - offset < *size)?;
            Some((wanted - offset).wrapping_add(*address))
        };
        for (index, section) in sections.enumerate() {
            let flags = section.sh_flags(endian).0;
            let (address, size): (u64, u64) = (section.sh_addr(endian).into(), section.sh_size(endian).into());
            if flags & elf::SHF_ALLOC.0 == 0 || size == 0 {
                continue;
            }
            let bytes = section.data(endian, data)?;
            let offset = (!bytes.is_empty()).then(|| section.sh_offset(endian).into());
            self.sections.push(Section {
                index: index.0,
                name: name_of(sections.section_name(endian, section)?),
                place: address..address.saturating_add(size),
                load_address: offset.and_then(load_address_at).unwrap_or(address),
                alignment: section.sh_addralign(endian).into(),
                bytes,
                is_writable: flags & elf::SHF_WRITE.0 != 0,
                is_code: flags & elf::SHF_EXECINSTR.0 != 0,
                is_thread_local: flags & elf::SHF_TLS.0 != 0,
            });
        }
        let table = sections.symbols(endian, data, elf::SHT_SYMTAB)?;
        for (index, symbol) in table.enumerate() {
            let name = name_of(table.symbol_name(endian, symbol)?);
            if symbol.is_undefined(endian) {
                self.undefined.push(name);
                continue;
            }
            let role = match symbol.st_type() {
                elf::STT_FUNC => Role::Function,
                elf::STT_OBJECT => Role::Variable,
                elf::STT_TLS => Role::ThreadLocal,
                elf::STT_NOTYPE if name.starts_with('$') => Role::Mapping,
                // RISC-V keeps the compiler's own labels.
                elf::STT_NOTYPE if !name.starts_with(".L") => Role::Marker,
                _ => continue,
            };
            let start = symbol.st_value(endian).into() & !u64::from(role == Role::Function && self.arch == Arch::Arm);
            let place = start..start.saturating_add(symbol.st_size(endian).into());
            let section = table.symbol_section(endian, symbol, index)?;
            let is_in_reserve = section.and_then(|index| sections.section(index).ok()).is_some_and(|section| {
                section.sh_type(endian) == elf::SHT_NOBITS && section.sh_flags(endian).0 & elf::SHF_TLS.0 == 0
            });
            self.symbols.push(Symbol { name, place, role, section: section.map(|index| index.0), is_in_reserve });
        }
        Ok(())
    }

    /// A check asks the same of each section, and so must not scan them all, or all symbols, for the answer.
    fn index(&mut self) {
        self.symbols.sort_by_key(|symbol| symbol.place.start);
        for (place, symbol) in self.symbols.iter().enumerate() {
            if symbol.role == Role::Marker && symbol.name != "__global_pointer$" {
                self.markers.push(place);
            }
            if let Some(section) = symbol.section {
                self.symbols_by_section.entry(section).or_default().push(place);
            }
        }
        // Backwards, so that of the sections of an overlay `rfind` meets the first.
        let loaded = self.sections.iter().enumerate().rev().filter(|(_, section)| section.is_loaded());
        self.starts = loaded.map(|(place, section)| (section.place.start, place)).collect();
        self.starts.sort_by_key(|(start, _)| *start);
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol<'a>> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    /// RISC-V's global pointer is left out, since it marks no place.
    pub fn markers(&self) -> impl DoubleEndedIterator<Item = &Symbol<'a>> + Clone {
        self.markers.iter().filter_map(|place| self.symbols.get(*place))
    }

    /// By address.
    pub fn symbols_of(&self, section: &Section) -> impl Iterator<Item = &Symbol<'a>> {
        self.symbols_by_section.get(&section.index).into_iter().flatten().filter_map(|place| self.symbols.get(*place))
    }

    pub fn loaded(&self) -> impl Iterator<Item = &Section<'a>> + Clone {
        self.sections.iter().filter(|section| section.is_loaded())
    }

    /// The largest section of code.
    pub fn text(&self) -> Option<&Section<'a>> {
        self.loaded().filter(|section| section.is_code).max_by_key(|section| section.bytes.len())
    }

    pub fn pointer_size(&self) -> usize {
        if self.arch.is_64_bit() { 8 } else { 4 }
    }

    /// The pointer that the program finds at this address when it starts.
    pub fn pointer_at(&self, address: u64) -> Option<u64> {
        let (earlier, _) = self.starts.split_at(self.starts.partition_point(|(start, _)| *start <= address));
        let mut earlier = earlier.iter().filter_map(|(_, place)| self.sections.get(*place));
        let section = earlier.rfind(|section| section.place.contains(&address))?;
        let bytes = section.bytes.get((address - section.place.start) as usize..)?.get(..self.pointer_size())?;
        let append = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        Some(if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) })
    }

    /// The sections in which a table or a pool of constants holds this address. Tables of 64-bit programs may have only
    /// its low half.
    pub fn holders_of(&self, address: u64) -> impl Iterator<Item = &Section<'a>> {
        let wanted = if self.big_endian { (address as u32).to_be_bytes() } else { (address as u32).to_le_bytes() };
        self.loaded().filter(move |section| {
            let misalignment = (section.place.start.wrapping_neg() % 4) as usize;
            section.bytes.get(misalignment..).unwrap_or_default().as_chunks().0.contains(&wanted)
        })
    }
}
