//! Stray instructions of 32-bit Arm. Each object is disassembled whole, and its answer remembered.

use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, elf};

use super::{Disassembler, Stray};
use crate::error::Result;
use crate::inspect::Object;
use crate::inspect::elf::ATTRIBUTES_SECTION;
use crate::process::words;
use crate::store;
use crate::target::{Code, arm};

pub fn strays(disassembler: &Disassembler, objects: &[&Object]) -> Result<Vec<Vec<Stray>>> {
    let code = &disassembler.target.code;
    let question = |object: &&Object| disassembler.question(store::digest(&object.bytes[..]));
    disassembler.store.memo_each(objects, question, |objects| {
        let folder = tempfile::tempdir()?;
        let names: Vec<String> = (0..objects.len()).map(|number| number.to_string()).collect();
        for (name, object) in names.iter().zip(objects) {
            fs_err::write(folder.path().join(name), without_attributes(&object.bytes))?;
        }
        let mut strays = vec![Vec::new(); objects.len()];
        for found in disassembler.compare(folder.path(), &names, &wide_options(code))? {
            let of_object = found.file.parse().ok().and_then(|number: usize| strays.get_mut(number));
            if let Some(of_object) = of_object.filter(|_| !is_classic_multiply(&found.stray, code)) {
                of_object.push(found.stray);
            }
        }
        Ok(strays)
    })
}

fn wide_options(code: &Code) -> Vec<String> {
    let order = if code.big_endian { "eb" } else { "" };
    match arm::is_m_profile(code) {
        true => words([format!("--triple=thumb{order}v8.1m.main-none-eabi").as_str(), "--mcpu=cortex-m85"]),
        false => words([format!("--triple=arm{order}v9a-none-eabi").as_str(), "--mcpu=cortex-a710", "--mattr=+crypto"]),
    }
}

/// The disassembler would add the features that the attributes name, so their section gets the type of none.
fn without_attributes(data: &[u8]) -> Vec<u8> {
    let type_offset = || {
        let header = elf::FileHeader32::<Endianness>::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let sections = header.section_headers(endian, data).ok()?;
        let index = sections.iter().position(|section| section.sh_type(endian).0 == ATTRIBUTES_SECTION)?;
        Some(header.e_shoff(endian) as usize + index * size_of::<elf::SectionHeader32<Endianness>>() + 4)
    };
    let mut copy = data.to_vec();
    if let Some(section_type) = type_offset().and_then(|offset| copy.get_mut(offset..offset + 4)) {
        section_type.fill(0);
    }
    copy
}

/// Every Arm core has these, but LLVM decodes them only from Armv6 on.
fn is_classic_multiply(stray: &Stray, code: &Code) -> bool {
    const CONDITIONS: [&str; 15] =
        ["", "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];
    let endings = ["mul", "mla", "umull", "smull", "umlal", "smlal"].map(|name| stray.mnemonic().strip_prefix(name));
    let is_ending = |ending: &str| CONDITIONS.contains(&ending.strip_prefix('s').unwrap_or(ending));
    code.has("armv4") && !code.has("armv6") && endings.into_iter().flatten().any(is_ending)
}
