//! What a loader reads of a program or shared library. It comes from the segments, since section headers may be gone.

use object::read::elf::{Dyn, FileHeader, ProgramHeader, Rel, Rela, SectionHeader, Sym};
use object::{Endianness, StringTable, elf};

use super::name_of;
use crate::target::Arch;

#[derive(Default)]
pub struct Loading {
    pub is_program: bool,
    pub is_position_independent: bool,
    pub has_section_headers: bool,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub has_text_relocations: bool,
    pub has_writable_code: bool,
    pub smallest_alignment: u64,
    /// Whether it has or uses ELF's thread-locals.
    pub has_thread_locals: bool,
    pub has_initial_exec: bool,
    /// From the note of the NDK's start files.
    pub android_level: Option<u32>,
    /// The dynamic symbols, which take section headers to find. The undefined are without the weak ones.
    pub defined: Vec<String>,
    pub undefined: Vec<String>,
}

/// `None` for a file without a dynamic segment.
pub fn read(data: &[u8]) -> object::Result<Option<Loading>> {
    match super::elf::is_64_bit(data) {
        true => read_as::<elf::FileHeader64<Endianness>>(data),
        false => read_as::<elf::FileHeader32<Endianness>>(data),
    }
}

/// Only this flag tells a static position-independent program from a shared library.
pub fn is_marked_as_pie(data: &[u8]) -> bool {
    fn has_flag<Elf: FileHeader<Endian = Endianness>>(data: &[u8]) -> Option<bool> {
        let header = Elf::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let segments = header.program_headers(endian, data).ok()?;
        let dynamic = segments.iter().find_map(|segment| segment.dynamic(endian, data).ok()?)?;
        let flags: u64 = dynamic.iter().find(|entry| entry.d_tag(endian) == elf::DT_FLAGS_1)?.d_val(endian).into();
        Some(flags & elf::DF_1_PIE.0 != 0)
    }
    has_flag::<elf::FileHeader64<Endianness>>(data).or_else(|| has_flag::<elf::FileHeader32<Endianness>>(data))
        == Some(true)
}

fn read_as<Elf: FileHeader<Endian = Endianness>>(data: &[u8]) -> object::Result<Option<Loading>> {
    let header = Elf::parse(data)?;
    let endian = header.endian()?;
    let segments = header.program_headers(endian, data)?;
    let mut loading = Loading { smallest_alignment: u64::MAX, ..Loading::default() };
    loading.is_position_independent = header.e_type(endian) == elf::ET_DYN;
    let mut dynamic = None;
    for segment in segments {
        dynamic = dynamic.or(segment.dynamic(endian, data)?);
        loading.is_program |= segment.p_type(endian) == elf::PT_INTERP;
        loading.has_thread_locals |= segment.p_type(endian) == elf::PT_TLS;
        if segment.p_type(endian) == elf::PT_LOAD {
            let both = elf::PF_W.0 | elf::PF_X.0;
            loading.has_writable_code |= segment.p_flags(endian).0 & both == both;
            loading.smallest_alignment = loading.smallest_alignment.min(segment.p_align(endian).into());
        }
        // Segments that join notes of two alignments are common, and are no reason to refuse a file.
        for note in segment.notes(endian, data).into_iter().flatten().flatten().map_while(Result::ok) {
            let level = note.desc().first_chunk().filter(|_| note.name() == b"Android" && note.n_type(endian).0 == 1);
            loading.android_level = loading.android_level.or(level.copied().map(u32::from_le_bytes));
        }
    }
    let Some(dynamic) = dynamic else { return Ok(None) };
    let values =
        |tag| dynamic.iter().filter(move |entry| entry.d_tag(endian) == tag).map(|entry| entry.d_val(endian).into());
    let strings = values(elf::DT_STRTAB).next().and_then(|address: u64| {
        let holding = |segment: &Elf::ProgramHeader| {
            segment.data_range(endian, data, address, values(elf::DT_STRSZ).next()?).ok()?
        };
        segments.iter().filter(|segment| segment.p_type(endian) == elf::PT_LOAD).find_map(holding)
    });
    let strings = strings.unwrap_or_default();
    let strings: StringTable = StringTable::new(strings);
    let string = |offset: u64| Some(name_of(strings.get(offset.try_into().ok()?).ok()?));
    let has_flag = |flag: u64| values(elf::DT_FLAGS).any(|flags: u64| flags & flag != 0);
    loading.soname = values(elf::DT_SONAME).find_map(string);
    loading.needed = values(elf::DT_NEEDED).filter_map(string).collect();
    loading.has_text_relocations = has_flag(elf::DF_TEXTREL.0) || values(elf::DT_TEXTREL).next().is_some();
    loading.has_initial_exec = has_flag(elf::DF_STATIC_TLS.0);
    loading.is_program |= is_marked_as_pie(data);
    add_sections(header, data, &mut loading)?;
    Ok(Some(loading))
}

fn add_sections<Elf: FileHeader<Endian = Endianness>>(
    header: &Elf,
    data: &[u8],
    loading: &mut Loading,
) -> object::Result<()> {
    let endian = header.endian()?;
    let sections = header.sections(endian, data)?;
    loading.has_section_headers = !sections.is_empty();
    let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM)?;
    for symbol in symbols.iter().filter(|symbol| !symbol.is_local()) {
        let name = name_of(symbols.symbol_name(endian, symbol)?);
        loading.has_thread_locals |= symbol.st_type() == elf::STT_TLS;
        match (symbol.is_undefined(endian), symbol.is_weak()) {
            (false, _) => loading.defined.push(name),
            (true, false) => loading.undefined.push(name),
            (true, true) => {}
        }
    }
    // GNU ld does not set the flag for every architecture.
    let offset_from_thread_pointer = match super::elf::arch(header, endian) {
        Some(Arch::Arm) => elf::R_ARM_TLS_TPOFF32,
        Some(Arch::Aarch64) => elf::R_AARCH64_TLS_TPREL,
        _ => return Ok(()),
    };
    for section in sections.iter() {
        let plain =
            section.rel(endian, data)?.into_iter().flat_map(|(all, _)| all.iter().map(|one| one.r_type(endian)));
        let with_addend = section
            .rela(endian, data)?
            .into_iter()
            .flat_map(|(all, _)| all.iter().map(|one| one.r_type(endian, false)));
        loading.has_initial_exec |= plain.chain(with_addend).any(|kind| kind == offset_from_thread_pointer);
    }
    Ok(())
}
