//! What an ELF file's header, attributes and notes say of its target.

use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SectionFlags, SectionKind, elf};

use super::{Content, Kind, Symbols, attributes};
use crate::machine::{Arch, Code, Property};

pub type Elf32 = elf::FileHeader32<Endianness>;
pub type Elf64 = elf::FileHeader64<Endianness>;

/// The type of the section of build attributes, which is the same on Arm and RISC-V.
pub const ATTRIBUTES_SECTION: u32 = 0x7000_0003;
const RISCV_FLOAT_ABI: u32 = 0x6;
const RISCV_EMBEDDED: u32 = 0x8;

pub fn is_elf(data: &[u8]) -> bool {
    data.starts_with(&elf::ELFMAG)
}

pub fn is_64_bit(data: &[u8]) -> bool {
    data.get(4) == Some(&2)
}

pub fn content(data: &[u8]) -> object::Result<Content> {
    if is_64_bit(data) { read::<Elf64>(data) } else { read::<Elf32>(data) }
}

fn read<Elf: FileHeader<Endian = Endianness>>(data: &[u8]) -> object::Result<Content> {
    let header = Elf::parse(data)?;
    let endian = header.endian()?;
    let Some(arch) = arch(header, endian) else { return Ok(Content::Foreign(machine_name(data))) };
    let mut code = Code::new(arch, header.is_big_endian());
    for section in header.section_headers(endian, data)? {
        if section.sh_type(endian).0 == ATTRIBUTES_SECTION && (arch == Arch::Arm || arch.is_riscv()) {
            attributes::apply(&mut code, &section.attributes(endian, data)?)?;
        }
        let Some(notes) = section.notes(endian, data)?.filter(|_| arch == Arch::Aarch64) else { continue };
        for note in notes {
            for gnu in note?.gnu_properties(endian).into_iter().flatten() {
                let gnu = gnu?;
                if gnu.pr_type() == elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND {
                    let bits = gnu.data_u32(endian)?;
                    code.provide_if(Property::Bti, bits & elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI != 0);
                    code.provide_if(Property::Pac, bits & elf::GNU_PROPERTY_AARCH64_FEATURE_1_PAC != 0);
                }
            }
        }
    }
    // A file made from raw data has no attributes, and its flags mean nothing.
    if arch.is_riscv() && !code.abi.is_empty() {
        let flags = header.e_flags(endian).0;
        let base = if arch == Arch::Riscv32 { "ilp32" } else { "lp64" };
        let floats = match flags & RISCV_FLOAT_ABI {
            0 => "",
            2 => "f",
            4 => "d",
            _ => "q",
        };
        code.set_abi(Property::Abi, format!("{base}{}", if flags & RISCV_EMBEDDED == 0 { floats } else { "e" }));
    }
    Ok(Content::Code(code))
}

pub fn arch<Elf: FileHeader>(header: &Elf, endian: Elf::Endian) -> Option<Arch> {
    match (header.e_machine(endian), header.is_class_64()) {
        (elf::EM_ARM, false) => Some(Arch::Arm),
        (elf::EM_AARCH64, true) => Some(Arch::Aarch64),
        (elf::EM_RISCV, false) => Some(Arch::Riscv32),
        (elf::EM_RISCV, true) => Some(Arch::Riscv64),
        (elf::EM_X86_64, true) => Some(Arch::X86_64),
        (elf::EM_386, false) => Some(Arch::I386),
        _ => None,
    }
}

fn machine_name(data: &[u8]) -> String {
    match object::File::parse(data).map(|file| file.architecture()) {
        Ok(object::Architecture::Unknown) | Err(_) => "an unknown machine".into(),
        Ok(other) => format!("{other:?}"),
    }
}

pub fn refers_to(data: &[u8], symbols: &[&str]) -> bool {
    object::File::parse(data).is_ok_and(|file| {
        let is_it = |symbol: object::Symbol| symbol.is_undefined() && symbol.name().is_ok_and(|n| symbols.contains(&n));
        file.symbols().chain(file.dynamic_symbols()).any(is_it)
    })
}

pub fn has_code(data: &[u8]) -> bool {
    let is_code = |section: object::Section| section.kind() == SectionKind::Text && section.size() > 0;
    // A program that has lost its section headers still has code.
    (is_elf(data) && kind(data) != Kind::Object)
        || object::File::parse(data).is_ok_and(|file| file.sections().any(is_code))
}

/// Looks for the instruction with which a function pushes its return address on the shadow stack.
pub fn uses_shadow_stack(data: &[u8], arch: Arch) -> bool {
    let push: u32 = match arch {
        Arch::Aarch64 => 0xf800_865e, // str x30, [x18], #8
        Arch::Riscv32 => 0xfe11_ae23, // sw ra, -4(gp)
        Arch::Riscv64 => 0xfe11_bc23, // sd ra, -8(gp)
        _ => return false,
    };
    let has_aligned_push = |code: &[u8]| code.as_chunks().0.contains(&push.to_le_bytes());
    let has_push = |code: &[u8]| has_aligned_push(code) || code.get(2..).is_some_and(has_aligned_push);
    let is_it = |section: object::Section| section.kind() == SectionKind::Text && section.data().is_ok_and(has_push);
    object::File::parse(data).is_ok_and(|file| file.sections().any(is_it))
}

/// Looks for `$a`, the mapping symbol that Arm's ABI puts at the start of code for the Arm state.
pub fn has_arm_state(data: &[u8]) -> bool {
    let is_it = |symbol: object::Symbol| symbol.name().is_ok_and(|name| name.split('.').next() == Some("$a"));
    object::File::parse(data).is_ok_and(|file| file.symbols().any(is_it))
}

pub fn has_section(data: &[u8], name: &str) -> bool {
    object::File::parse(data).is_ok_and(|file| file.section_by_name(name).is_some())
}

pub fn defines(data: &[u8], wanted: &str) -> bool {
    let is_it = |symbol: object::Symbol| symbol.is_global() && !symbol.is_undefined() && symbol.name() == Ok(wanted);
    object::File::parse(data).is_ok_and(|file| file.symbols().any(is_it))
}

pub fn kind(data: &[u8]) -> Kind {
    // `e_type` is two bytes in the file's order, and only one of them is not zero.
    match data.get(16..18) {
        Some([2, 0] | [0, 2]) => Kind::Program,
        Some([3, 0] | [0, 3]) if super::loading::is_marked_as_pie(data) => Kind::Program,
        Some([3, 0] | [0, 3]) => Kind::SharedLibrary,
        _ => Kind::Object,
    }
}

pub fn symbols(name: &str, data: &[u8]) -> object::Result<Symbols> {
    let file = object::File::parse(data)?;
    let is_stripped = file.symbols().next().is_none();
    let mut symbols = Symbols { name: name.to_owned(), is_stripped, defined: Vec::new(), undefined: Vec::new() };
    for symbol in file.symbols().chain(file.dynamic_symbols()).filter(|symbol| !symbol.is_local()) {
        let name = super::name_of(symbol.name_bytes()?);
        match (symbol.is_undefined(), symbol.is_weak()) {
            (false, _) => symbols.defined.push(name),
            (true, false) => symbols.undefined.push(name),
            (true, true) => {}
        }
    }
    symbols.undefined.sort();
    symbols.undefined.dedup();
    Ok(symbols)
}

pub fn loaded_size(data: &[u8]) -> object::Result<u64> {
    let file = object::File::parse(data)?;
    let is_loaded = |flags| matches!(flags, SectionFlags::Elf { sh_flags, .. } if sh_flags.0 & elf::SHF_ALLOC.0 != 0);
    let loaded = file.sections().filter(|section| is_loaded(section.flags()));
    Ok(loaded.map(|section| section.size()).fold(0, u64::saturating_add))
}
