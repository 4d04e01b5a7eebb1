//! Images without an ELF file's headers: raw bytes, which have no address either, and Intel HEX.

use std::ops::Range;

use super::{Image, architecture, check_memory, has_its_own_addresses};
use crate::base::{Error, Result};
use crate::commands::runner::qemu::Qemu;
use crate::commands::runner::{Run, machine};
use crate::machine::board::{self, AddressMap, Memory};
use crate::machine::inspect::Mapped;
use crate::machine::intel_hex;
use crate::machine::note::Note;
use crate::machine::segments::{Segment, Segments};
use crate::machine::{Code, arm};
use crate::store::Store;

const HEX_ENDINGS: [&str; 3] = ["hex", "ihex", "ihx"];
const RAW_ENDINGS: [&str; 2] = ["bin", "img"];

pub enum Flat {
    Raw(Vec<u8>),
    Hex(Segments),
}

fn ends_in(run: &Run, endings: &[&str]) -> bool {
    endings.iter().any(|known| run.program.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(known)))
}

impl Flat {
    /// Whether the user means a raw image, though its first bytes may be those of a file for Windows. A COFF object
    /// starts with just a number, which can be a stack pointer, and a kernel for UEFI has a PE header.
    pub fn is_meant(run: &Run, bytes: &[u8]) -> bool {
        let is_placed = run.load_address.is_some() && !ends_in(run, &["exe"]);
        is_placed || (ends_in(run, &RAW_ENDINGS) && (run.machine.is_some() || !bytes.starts_with(b"MZ")))
    }

    /// `None` for an ELF file, and for one that nothing marks as an image: any bytes could be a raw one.
    pub fn read(run: &Run) -> Result<Option<Self>> {
        let file = Mapped::open(&run.program).map_err(|error| Error::bad_input(error.summary()))?;
        let (name, bytes) = (run.program.display().to_string(), file.bytes());
        let text = |bytes| encoding_rs::UTF_8.decode(bytes).0;
        if bytes.starts_with(&object::elf::ELFMAG) {
            Ok(None)
        } else if ends_in(run, &HEX_ENDINGS) || intel_hex::is_likely(&text(bytes.get(..256).unwrap_or(bytes))) {
            intel_hex::parse(&name, &text(bytes)).map(|segments| Some(Self::Hex(segments)))
        } else if !ends_in(run, &RAW_ENDINGS) && run.load_address.is_none() {
            Ok(None)
        } else if bytes.is_empty() {
            Err(Error::bad_input(format!("`{name}` is empty")).hint("check that the linker script keeps the code"))
        } else {
            Ok(Some(Self::Raw(bytes.to_vec())))
        }
    }

    /// The bytes of each part, the lowest first.
    fn parts(&self) -> Vec<&[u8]> {
        match self {
            Self::Raw(bytes) => vec![bytes],
            Self::Hex(segments) => segments.all.iter().map(|segment| &segment.bytes[..]).collect(),
        }
    }

    /// A Cortex-M's first stack pointer and the address of its reset handler.
    fn vectors(&self) -> Option<(u64, u64)> {
        let (stack, rest) = self.parts().first()?.split_first_chunk()?;
        let (stack, reset) = (u32::from_le_bytes(*stack), u32::from_le_bytes(*rest.first_chunk()?));
        // The lowest bit marks Thumb code, which is all that such a core runs.
        (reset & 1 == 1).then(|| (stack.into(), u64::from(reset) - 1))
    }

    pub fn into_image(self, store: &Store, run: &Run) -> Result<Image<'static>> {
        if matches!(self, Self::Hex(_)) && run.load_address.is_some() {
            return Err(has_its_own_addresses(run));
        }
        let is_this_images = |note: &Note| !note.is_for_linux() && run.arch.is_none_or(|arch| arch == note.code.arch);
        let note = self.parts().into_iter().flat_map(Note::all_in).find(is_this_images);
        let code = match &note {
            Some(note) => note.code.clone(),
            None => architecture::code_of_options(store, run)?,
        };
        let qemu = Qemu::system(store, &code)?;
        qemu.check_sandbox()?;
        let is_m_profile = arm::is_m_profile(&code);
        let vectors = is_m_profile.then(|| self.vectors().ok_or_else(|| no_vectors(run))).transpose()?;

        let usual_address = board::usual_load_address(&code, note.as_ref(), run.machine.as_deref());
        let address = run.load_address.or(usual_address.filter(|_| !is_m_profile));
        let memory = match (vectors, &self) {
            (Some((stack, reset)), _) => vec![reset..reset + 1, stack.saturating_sub(1)..stack],
            (None, Self::Hex(segments)) => with_usual_ram(segments.ranges(), &code),
            (None, Self::Raw(bytes)) => {
                let range = address.map(|start| start..start.saturating_add(bytes.len() as u64));
                with_usual_ram(Vec::from_iter(range), &code)
            }
        };
        let machine = machine::for_program(&qemu, note.as_ref(), &code, &memory, run)?;
        let map = qemu.address_map(&machine)?;

        let (segments, assumed_address) = match self {
            Self::Hex(segments) => (segments, None),
            Self::Raw(bytes) => {
                let reset = vectors.map(|(_, reset)| reset);
                let holds_reset =
                    |start: &u64| reset.is_some_and(|reset| reset.wrapping_sub(*start) < bytes.len() as u64);
                let address = address.or(map.starts().find(holds_reset)).ok_or_else(|| {
                    Error::bad_input(format!("`{}` does not say where it is to be loaded", run.program.display()))
                        .details(
                            reset.map(|reset| format!("no memory starts just below its reset handler, {reset:#x}")),
                        )
                        .detail(format!("`{}` has memory at {map}", machine.name))
                        .hint("give the address that it was linked for with `--load-address`, or check `--machine`")
                })?;
                (without_padding(address, &bytes, &map), run.load_address.is_none().then_some(address))
            }
        };
        let copy = Some(segments.write_elf(code.arch)?);
        let memory = segments.ranges();
        check_memory(&memory, &map, &machine, run)?;
        Ok(Image { code, note, machine, assumed_address, symbols: None, memory, copy })
    }
}

fn no_vectors(run: &Run) -> Error {
    Error::bad_input(format!("`{}` does not start with a Cortex-M's vector table", run.program.display()))
        .detail("its second word is not the address of Thumb code")
        .hint("check `--machine`, and that the linker script keeps the vectors and puts them first")
}

/// An image does not list its RAM. One that starts where our memory map does gets that map's.
fn with_usual_ram(mut memory: Vec<Range<u64>>, code: &Code) -> Vec<Range<u64>> {
    let Memory { flash, ram, .. } = Memory::usual(code);
    if memory.first().is_some_and(|first| first.start == flash.start) {
        memory.push(ram.start..ram.start + ram.size);
    }
    memory
}

/// A raw image fills the space between two memories with 0x00 or 0xff.
fn without_padding(address: u64, bytes: &[u8], map: &AddressMap) -> Segments {
    let whole = address..address.saturating_add(bytes.len() as u64);
    let part = |range: &Range<u64>| bytes.get((range.start - address) as usize..(range.end - address) as usize);
    let is_fill = |gap: &Range<u64>| part(gap).is_some_and(|part| part.iter().all(|byte| matches!(byte, 0 | 0xff)));
    let (mut all, mut start) = (Vec::new(), address);
    let padding = map.gaps(&whole).into_iter().filter(|gap| gap.start != address && is_fill(gap));
    for gap in padding.chain(std::iter::once(whole.end..whole.end)) {
        let bytes = part(&(start..gap.start)).unwrap_or_default().to_vec();
        all.extend((!bytes.is_empty()).then_some(Segment { address: start, bytes }));
        start = gap.end;
    }
    Segments { all, entry: address }
}
