//! What lld made of each output section: its map file, joined with the section headers of the image.

use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, elf};

use super::elf::{Elf32, Elf64, is_64_bit};
use super::{Object, damaged};
use crate::base::Result;

/// How far the map indents an input section.
const INPUT_INDENT: &str = "        ";

/// An output section, also one that is empty or takes no memory.
pub struct LaidOut {
    pub name: String,
    pub address: u64,
    pub load_address: u64,
    pub size: u64,
    pub alignment: u64,
    pub takes_memory: bool,
    /// Whether the file has room for its bytes.
    pub has_bytes: bool,
    pub is_all_zero: bool,
    pub is_writable: bool,
    pub is_code: bool,
    pub is_thread_local: bool,
    pub inputs: Vec<Input>,
}

pub struct Input {
    pub name: String,
    pub size: u64,
}

/// The sections in the order of the image, which is the script's.
pub fn read(map: &str, image: &Object) -> Result<Vec<LaidOut>> {
    let data = &image.bytes;
    let sections = if is_64_bit(data) { headers::<Elf64>(data) } else { headers::<Elf32>(data) };
    let mut sections = sections.map_err(|error| damaged(&image.name, error))?;
    let mut seen = 0;
    for (load_address, size, text) in map.lines().filter_map(row) {
        if let Some(section) = sections.get_mut(seen).filter(|section| section.name == text) {
            section.load_address = load_address;
            seen += 1;
        } else if let Some(input) = text.strip_prefix(INPUT_INDENT).filter(|input| !input.starts_with(' '))
            && let Some((_, name)) = input.strip_suffix(')').and_then(|input| input.rsplit_once(":("))
            && let Some(section) = seen.checked_sub(1).and_then(|last| sections.get_mut(last))
        {
            // The pieces of `.eh_frame` have their offsets.
            section.inputs.push(Input { name: name.split("+0x").next().unwrap_or(name).into(), size });
        }
    }
    sections.truncate(seen);
    Ok(sections)
}

/// The load address, the size, and what follows the four numbers with its indentation.
fn row(line: &str) -> Option<(u64, u64, &str)> {
    let mut rest = line;
    let mut number = || {
        let digits;
        (digits, rest) = rest.trim_start().split_once(' ')?;
        u64::from_str_radix(digits, 16).ok()
    };
    let [_, load_address, size, _] = [number()?, number()?, number()?, number()?];
    Some((load_address, size, rest))
}

fn headers<Elf: FileHeader<Endian = Endianness>>(data: &[u8]) -> object::Result<Vec<LaidOut>> {
    let header = Elf::parse(data)?;
    let endian = header.endian()?;
    let table = header.sections(endian, data)?;
    let of_header = |section: &Elf::SectionHeader| {
        let (flags, kind) = (section.sh_flags(endian).0, section.sh_type(endian));
        let takes_memory = flags & elf::SHF_ALLOC.0 != 0;
        Ok(LaidOut {
            name: String::from_utf8_lossy(table.section_name(endian, section)?).into_owned(),
            address: section.sh_addr(endian).into(),
            load_address: 0,
            size: section.sh_size(endian).into(),
            alignment: section.sh_addralign(endian).into().max(1),
            takes_memory,
            has_bytes: kind != elf::SHT_NOBITS,
            is_all_zero: section.data(endian, data)?.iter().all(|byte| *byte == 0),
            is_writable: flags & elf::SHF_WRITE.0 != 0,
            is_code: flags & elf::SHF_EXECINSTR.0 != 0,
            is_thread_local: flags & elf::SHF_TLS.0 != 0,
            inputs: Vec::new(),
        })
    };
    table.iter().skip(1).map(of_header).collect()
}
