//! Stray instructions of 32-bit Arm. Each object is disassembled whole, and its answer remembered.

use std::collections::HashSet;

use object::elf::SectionHeader32;
use object::read::elf::{ElfFile32, ElfSymbol32, FileHeader, SectionHeader};
use object::{Endianness, Object as _, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::{Disassembler, Stray};
use crate::base::{Result, words};
use crate::machine::inspect::Object;
use crate::machine::inspect::elf::ATTRIBUTES_SECTION;
use crate::machine::{Code, arm};
use crate::store;

pub fn strays(disassembler: &Disassembler, objects: &[&Object]) -> Result<Vec<Vec<Stray>>> {
    let code = &disassembler.target.code;
    let question = |object: &&Object| disassembler.question(store::digest(&object.bytes[..]));
    disassembler.store.memo_each(objects, question, |objects| {
        let folder = tempfile::tempdir()?;
        let names: Vec<String> = (0..objects.len()).map(|number| number.to_string()).collect();
        for (name, object) in names.iter().zip(objects) {
            fs_err::write(folder.path().join(name), only_code(&object.bytes))?;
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

/// A copy of the object in which two kinds of section are blanked out: the attributes, whose features the disassembler
/// would add, and executable sections that hold only data, which clang's assembler does not mark as such.
fn only_code(data: &[u8]) -> Vec<u8> {
    let mut copy = data.to_vec();
    let Ok(file) = ElfFile32::<Endianness>::parse(data) else { return copy };
    let endian = file.endian();
    let starts_code = |symbol: &ElfSymbol32| {
        symbol.kind() == SymbolKind::Text
            || symbol.name().is_ok_and(|name| name.starts_with("$a") || name.starts_with("$t"))
    };
    let with_code: HashSet<_> =
        file.symbols().filter(starts_code).filter_map(|symbol| symbol.section_index()).collect();
    for section in file.sections() {
        let is_data = section.kind() == SectionKind::Text && !with_code.contains(&section.index());
        let header =
            file.elf_header().e_shoff(endian) as usize + section.index().0 * size_of::<SectionHeader32<Endianness>>();
        // `sh_type` and `sh_flags`.
        if let Some(fields) = copy.get_mut(header + 4..header + 12)
            && (is_data || section.elf_section_header().sh_type(endian).0 == ATTRIBUTES_SECTION)
        {
            fields.fill(0);
        }
    }
    copy
}

/// Every Arm core has these multiplications, but LLVM decodes them only from Armv6 on.
fn is_classic_multiply(stray: &Stray, code: &Code) -> bool {
    const CONDITIONS: [&str; 15] =
        ["", "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];
    let endings = ["mul", "mla", "umull", "smull", "umlal", "smlal"].map(|name| stray.mnemonic().strip_prefix(name));
    let is_ending = |ending: &str| CONDITIONS.contains(&ending.strip_prefix('s').unwrap_or(ending));
    code.has("armv4") && !code.has("armv6") && endings.into_iter().flatten().any(is_ending)
}
