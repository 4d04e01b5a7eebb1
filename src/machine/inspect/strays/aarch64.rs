//! Stray instructions of AArch64, whose objects never say what they were compiled for.
//!
//! Every link is looked at, so this must be quick. Each instruction is one word, and most words are plainly of Armv8.0.
//! Only the distinct others go to the disassembler, and integer code has none.

use std::collections::{BTreeMap, BTreeSet};

use object::{Object as _, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::{Disassembler, Stray};
use crate::base::{Result, words};
use crate::machine::inspect::Object;
use crate::store;

/// Masks and values of the encoding classes to which no extension adds.
const BASE_CLASSES: [(u32, u32); 21] = [
    (0x7c00_0000, 0x1400_0000), // b, bl
    (0xff00_0010, 0x5400_0000), // b.cond
    (0x7c00_0000, 0x3400_0000), // cbz, tbz
    (0xff9f_fc1f, 0xd61f_0000), // br, blr, ret
    (0xffff_ffff, 0xd503_201f), // nop
    (0x1f00_0000, 0x1000_0000), // adr, adrp
    (0x1f80_0000, 0x1100_0000), // add and subtract, immediate
    (0x1f00_0000, 0x1200_0000), // logical with an immediate, move wide
    (0x1f80_0000, 0x1300_0000), // bit fields
    (0x7f80_0000, 0x1380_0000), // extr
    (0x1f00_0000, 0x0a00_0000), // logical, shifted register
    (0x1f00_0000, 0x0b00_0000), // add and subtract, register
    (0x1fe0_0000, 0x1a40_0000), // conditional compare
    (0x1fe0_0000, 0x1a80_0000), // conditional select
    (0x7fe0_0000, 0x1b00_0000), // madd, msub
    (0xff60_0000, 0x9b20_0000), // long multiply
    (0x7fe0_f800, 0x1ac0_0800), // divide
    (0x7fe0_f000, 0x1ac0_2000), // shift by a register
    (0x3f00_0000, 0x3900_0000), // load and store, unsigned offset
    (0x3f20_0000, 0x3800_0000), // load and store, signed offset
    (0x7e00_0000, 0x2800_0000), // load and store pair
];

fn is_base(word: u32) -> bool {
    let is_register_offset_access = word & 0x3f20_0c00 == 0x3820_0800;
    is_register_offset_access || BASE_CLASSES.iter().any(|(mask, value)| word & mask == *value)
}

pub fn strays(disassembler: &Disassembler, objects: &[&Object]) -> Result<Vec<Vec<Stray>>> {
    let of_objects: Vec<_> = objects.iter().map(|object| further_words(&object.bytes)).collect();
    let distinct: BTreeSet<u32> = of_objects.iter().flatten().map(|(word, _)| *word).collect();
    let lacking = lacking(disassembler, &Vec::from_iter(distinct))?;
    let stray = |(word, function): &(u32, &str)| {
        Some(Stray { function: (*function).to_owned(), instruction: lacking.get(word)?.clone() })
    };
    Ok(of_objects.iter().map(|words| words.iter().filter_map(stray).collect()).collect())
}

/// The instructions that are not plainly of Armv8.0, each with its function.
fn further_words(data: &[u8]) -> Vec<(u32, &str)> {
    let Ok(file) = object::File::parse(data) else { return Vec::new() };
    let mut labels: BTreeMap<usize, Vec<(u64, &str, bool)>> = BTreeMap::new();
    for symbol in file.symbols() {
        if let (Some(section), Ok(name)) = (symbol.section_index(), symbol.name()) {
            labels.entry(section.0).or_default().push((symbol.address(), name, symbol.kind() == SymbolKind::Text));
        }
    }
    let mut found = Vec::new();
    for section in file.sections().filter(|section| section.kind() == SectionKind::Text) {
        let mut labels = labels.remove(&section.index().0).unwrap_or_default();
        labels.sort_by_key(|(address, ..)| *address);
        let mut labels = labels.into_iter().peekable();
        // Clang's assembler does not mark a section that holds only data.
        let (mut function, mut is_data) = ("", true);
        // Instructions are little-endian in either byte order.
        for (offset, bytes) in (0..).step_by(4).zip(section.data().unwrap_or_default().as_chunks().0) {
            while let Some((_, name, is_function)) =
                labels.next_if(|(address, ..)| *address <= section.address().wrapping_add(offset))
            {
                match name.strip_prefix('$') {
                    Some(mapping) => is_data = mapping.starts_with('d'),
                    None if name.is_empty() => {}
                    None => (function, is_data) = (name, is_data && !is_function),
                }
            }
            let word = u32::from_le_bytes(*bytes);
            found.extend((!is_data && !is_base(word)).then_some((word, function)));
        }
    }
    found
}

/// The `candidates` that are instructions of extensions that the target lacks, as the disassembler spells them.
fn lacking(disassembler: &Disassembler, candidates: &[u32]) -> Result<BTreeMap<u32, String>> {
    if candidates.is_empty() {
        return Ok(BTreeMap::new());
    }
    let program = program_of(candidates);
    disassembler.store.memo(&disassembler.question(store::digest(&program)), || {
        let folder = tempfile::tempdir()?;
        fs_err::write(folder.path().join("words"), &program)?;
        let found = disassembler.compare(folder.path(), &words(["words"]), &words(["--mattr=+all"]))?;
        let with_word =
            |found: super::Found| Some((*candidates.get(found.address as usize / 4)?, found.stray.instruction));
        Ok(found.into_iter().filter_map(with_word).collect())
    })
}

/// The least ELF file that the disassembler takes: a header, and one executable segment at address 0.
fn program_of(instructions: &[u32]) -> Vec<u8> {
    const HEADER: u64 = 64;
    const SEGMENT_HEADER: u64 = 56;
    let size = 4 * instructions.len() as u64;
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    // Values and their widths: `e_type` to `e_shstrndx`, and then `p_type` to `p_align`.
    #[rustfmt::skip]
    let fields = [
        (2, 2), (183, 2), (1, 4), (0, 8), (HEADER, 8), (0, 8), (0, 4), (HEADER, 2), (SEGMENT_HEADER, 2), (1, 2), (0, 6),
        (1, 4), (5, 4), (HEADER + SEGMENT_HEADER, 8), (0, 8), (0, 8), (size, 8), (size, 8), (4, 8),
    ];
    file.extend(fields.into_iter().flat_map(|(value, width)| value.to_le_bytes().into_iter().take(width)));
    file.extend(instructions.iter().flat_map(|word| word.to_le_bytes()));
    file
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clang::Compiler;
    use crate::machine::{Flags, Target};
    use crate::store::Store;

    #[test]
    fn the_disassembler_finds_no_extension_among_the_base_classes() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path());
        let compiler = Compiler::find(&store).unwrap();
        let flags = Flags::of_words(&words(["--target=aarch64-none-elf", "-march=armv8-a+nofp"]));
        let target = Target::resolve(&store, &compiler, &flags).unwrap();
        let disassembler = Disassembler { store: &store, compiler: &compiler, target: &target };

        let spread = (0..300_000u32).map(|number| number.wrapping_mul(0x9e37_79b1));
        let (base, others): (Vec<u32>, Vec<u32>) = spread.partition(|word| is_base(*word));
        assert!(base.len() > 50_000);
        assert_eq!(lacking(&disassembler, &base).unwrap(), BTreeMap::new());
        assert!(lacking(&disassembler, &others[..5000]).unwrap().len() > 500);
    }

    #[test]
    fn damaged_code_never_panics() {
        let folder = tempfile::tempdir().unwrap();
        let compiler = Compiler::find(&Store::at(folder.path())).unwrap();
        fs_err::write(folder.path().join("a.s"), "f: fadd d0, d0, d0; ret; .word 1").unwrap();
        let mut clang = compiler.command();
        crate::base::process::stdout(clang.current_dir(folder.path()).args(["--target=aarch64-none-elf", "-c", "a.s"]))
            .unwrap();
        let mut found = 0;
        let object = fs_err::read(folder.path().join("a.o")).unwrap();
        crate::base::mutations::of_binaries(&[object], 1000, |object| found += further_words(object).len());
        assert!(found > 100);
    }
}
