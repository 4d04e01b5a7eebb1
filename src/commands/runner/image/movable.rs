//! Position-independent boot firmware, which is linked at 0 and runs wherever it is loaded.
//!
//! Its relocations are left alone, as a boot ROM leaves them. Such firmware applies them itself, and may find out how
//! far it has moved from a word that still has its old value.

use std::ops::Range;
use std::path::Path;

use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, elf};

use super::check_memory;
use crate::base::{Error, Result, report};
use crate::commands::runner::Run;
use crate::machine::board::{AddressMap, Machine};
use crate::machine::inspect::Mapped;
use crate::machine::segments::{Segment, Segments};
use crate::machine::{Code, arm};

pub struct Movable {
    parts: Vec<Part>,
    entry: u64,
    /// A move keeps the alignment of all that the program holds only if it is by a multiple of this.
    alignment: u64,
}

struct Part {
    /// With the zeroed data that follows the bytes.
    range: Range<u64>,
    bytes: Vec<u8>,
    is_writable: bool,
}

pub struct Moved {
    pub segments: Segments,
    pub memory: Vec<Range<u64>>,
    pub distance: u64,
}

impl Movable {
    /// `None` for a program with fixed addresses. A Cortex-M's vector table always has those.
    pub fn read(path: &Path, code: &Code) -> Result<Option<Self>> {
        if arm::is_m_profile(code) {
            return Ok(None);
        }
        let file = Mapped::open(path)?;
        let parse = match object::FileKind::parse(file.bytes()) {
            Ok(object::FileKind::Elf64) => Self::parse::<elf::FileHeader64<Endianness>>,
            _ => Self::parse::<elf::FileHeader32<Endianness>>,
        };
        parse(file.bytes()).ok_or_else(|| {
            Error::bad_input(format!("`{}` is damaged or cut short", path.display())).hint("link it again")
        })
    }

    /// The outer `None` is for a damaged file.
    fn parse<Elf: FileHeader<Endian = Endianness>>(data: &[u8]) -> Option<Option<Self>> {
        let header = Elf::parse(data).ok()?;
        let endian = header.endian().ok()?;
        if header.e_type(endian) != elf::ET_DYN {
            return Some(None);
        }
        let mut movable = Self { parts: Vec::new(), entry: header.e_entry(endian).into(), alignment: 1 };
        for segment in header.program_headers(endian, data).ok()? {
            let (start, size): (u64, u64) = (segment.p_paddr(endian).into(), segment.p_memsz(endian).into());
            if segment.p_type(endian) == elf::PT_LOAD && size != 0 {
                // Start-up code that copies its data from flash is linked for one memory map.
                if start != segment.p_vaddr(endian).into() {
                    return Some(None);
                }
                let bytes = segment.data(endian, data).ok()?.to_vec();
                let is_writable = segment.p_flags(endian).contains(elf::PF_W);
                movable.parts.push(Part { range: start..start.checked_add(size)?, bytes, is_writable });
                movable.alignment = movable.alignment.max(segment.p_align(endian).into());
            }
        }
        movable.parts.sort_by_key(|part| part.range.start);
        Some(Some(movable))
    }

    fn lowest(&self) -> u64 {
        self.parts.first().map_or(0, |part| part.range.start)
    }

    /// `address` is where its lowest byte goes.
    pub fn moved_to(&self, address: u64) -> Result<Moved> {
        let distance = address.wrapping_sub(self.lowest());
        if !distance.is_multiple_of(self.alignment) {
            let (alignment, lowest) = (self.alignment, self.lowest());
            return Err(Error::bad_input(format!("the program cannot be loaded at {address:#x}"))
                .detail(format!("it is linked at {lowest:#x}, and its segments are aligned to {alignment:#x}"))
                .hint("choose a `--load-address` that moves it by a multiple of that"));
        }
        let moved = |old: u64| address.saturating_add(old.saturating_sub(self.lowest()));
        let filled = self.parts.iter().filter(|part| !part.bytes.is_empty());
        let all = filled.map(|part| Segment { address: moved(part.range.start), bytes: part.bytes.clone() }).collect();
        let memory = self.parts.iter().map(|part| moved(part.range.start)..moved(part.range.end)).collect();
        Ok(Moved { segments: Segments { all, entry: moved(self.entry) }, memory, distance })
    }

    /// `None` if it can run where it was linked.
    pub fn moved_if_needed(&self, map: &AddressMap, machine: &Machine, run: &Run) -> Result<Option<Moved>> {
        let can_stay =
            |part: &Part| if part.is_writable { map.is_ram(&part.range) } else { map.gaps(&part.range).is_empty() };
        if self.parts.iter().all(can_stay) {
            return Ok(None);
        }
        let (program, lowest) = (run.program.display(), self.lowest());
        let ram = map.free_ram.and_then(|ram| ram.checked_next_multiple_of(self.alignment)).ok_or_else(|| {
            Error::bad_input(format!("`{program}` cannot run where it is linked, at {lowest:#x}"))
                .detail(format!("`{}` has memory at {map}", machine.name))
                .hint("choose an address in its RAM with `--load-address`")
        })?;
        let address = ram.saturating_add(lowest % self.alignment);
        let moved = self.moved_to(address)?;
        check_memory(&moved.memory, map, machine, run)?;
        report::note(format!(
            "`{program}` is position-independent, and is loaded at {address:#x} instead of {lowest:#x}"
        ));
        Ok(Some(moved))
    }
}
