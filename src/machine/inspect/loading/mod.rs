//! What a loader reads of a program or shared library. It comes from the segments, since section headers may be gone.

mod relocations;
mod symbols;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use object::elf::{self, DynamicTag};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, StringTable};

use super::elf::{Elf32, Elf64, is_64_bit};
use super::name_of;
use crate::machine::glibc::Version;
use symbols::Definition;
pub use symbols::Reference;

#[derive(Default)]
pub struct Loading {
    pub is_program: bool,
    pub is_position_independent: bool,
    pub interpreter: Option<String>,
    /// In the order in which they are mapped.
    pub loads: Vec<Segment>,
    /// What becomes read-only after relocation.
    pub relro: Vec<Segment>,
    /// The addresses of the writable sections, or without section headers those of the writable segments.
    pub writable: Vec<Range<u64>>,
    pub thread_locals: Option<Segment>,
    /// The dynamic segment's entries. A static program has none.
    pub dynamic: Vec<(DynamicTag, u64)>,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    /// The types in the REL, RELA and packed tables.
    pub relocation_types: BTreeSet<u32>,
    pub defined: HashMap<String, Vec<Definition>>,
    /// The symbols that a relocation needs from elsewhere, without the weak ones.
    pub undefined: Vec<Reference>,
    /// The SONAMEs of the libraries whose symbol versions it asks for.
    pub versioned_libraries: Vec<String>,
    /// The versions that it asks of those libraries, such as `GLIBC_2.17`. A loader insists on each.
    pub needed_versions: Vec<String>,
    pub exports_indirect_functions: bool,
    /// Whether a relocation names a symbol that has GCC's binding `STB_GNU_UNIQUE`.
    pub uses_unique_symbols: bool,
    pub runpath: Option<String>,
    /// From the note of the NDK's start files.
    pub android_level: Option<u32>,
    pub flaws: BTreeSet<Flaw>,
}

#[derive(Clone, Copy)]
pub struct Segment {
    pub offset: u64,
    pub address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub alignment: u64,
    pub permissions: u32,
}

/// A way in which a file departs from what linkers write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    UnknownVersion,
    SegmentPastEnd,
    NotePastEnd,
    ProgramHeadersNotLoaded,
    NoSectionHeaders,
    NoDynamicSection,
    DynamicSectionElsewhere,
    NoSectionNames,
    UnreadableHashTable,
    UnreadableSymbols,
    UnreadableRelocations,
}

impl Segment {
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.memory_size)
    }

    pub fn is_writable(&self) -> bool {
        self.permissions & elf::PF_W.0 != 0
    }

    pub fn is_executable(&self) -> bool {
        self.permissions & elf::PF_X.0 != 0
    }

    fn holds_file_range(&self, offset: u64, size: u64) -> bool {
        self.offset <= offset && offset.saturating_add(size) <= self.offset.saturating_add(self.file_size)
    }
}

impl Loading {
    pub fn value(&self, tag: DynamicTag) -> Option<u64> {
        self.dynamic.iter().rev().find(|entry| entry.0 == tag).map(|entry| entry.1)
    }

    pub fn has(&self, tag: DynamicTag) -> bool {
        self.value(tag).is_some()
    }

    pub fn has_text_relocations(&self) -> bool {
        self.has(elf::DT_TEXTREL) || self.has_flag(elf::DT_FLAGS, elf::DF_TEXTREL.0)
    }

    /// The oldest glibc that loads it, with the symbol or the feature that asks for that one.
    pub fn needed_glibc(&self) -> Option<(Version, String)> {
        let version_of = |name: &str| Version::parse(name.strip_prefix("GLIBC_")?);
        let newest = self.needed_versions.iter().filter_map(|name| Some((version_of(name)?, name))).max()?;
        let with_it = self.undefined.iter().filter(|reference| reference.version.as_ref() == Some(newest.1));
        let cause = with_it.map(|reference| format!("{}@{}", reference.name, newest.1)).min();
        // An older loader passes over packed relocations without a word.
        let packed = self.has(elf::DT_RELR).then(|| (Version::of_minor(36), "DT_RELR".to_owned()));
        packed.max(Some((newest.0, cause.unwrap_or(newest.1.clone()))))
    }

    /// Whether it was linked with `-z global`.
    pub fn is_global(&self) -> bool {
        self.has_flag(elf::DT_FLAGS_1, elf::DF_1_GLOBAL.0)
    }

    fn has_flag(&self, tag: DynamicTag, flag: u64) -> bool {
        self.value(tag).is_some_and(|flags| flags & flag != 0)
    }

    /// The file's bytes from the address in the entry `tag` to the end of their segment.
    fn table<'a>(&self, data: &'a [u8], tag: DynamicTag) -> Option<&'a [u8]> {
        let address = self.value(tag)?;
        self.loads.iter().find_map(|load| {
            let bytes = data.get(load.offset.try_into().ok()?..)?.get(..load.file_size.try_into().ok()?)?;
            bytes.get(address.checked_sub(load.address)?.try_into().ok()?..).filter(|rest| !rest.is_empty())
        })
    }

    fn sized_table<'a>(&self, data: &'a [u8], tag: DynamicTag, size: DynamicTag) -> Option<&'a [u8]> {
        self.table(data, tag)?.get(..self.value(size)?.try_into().ok()?)
    }

    fn flaw_if(&mut self, flaw: Flaw, is_so: bool) {
        self.flaws.extend(is_so.then_some(flaw));
    }
}

/// `None` for a file that is neither a program nor a shared library.
pub fn read(data: &[u8]) -> object::Result<Option<Loading>> {
    if is_64_bit(data) { read_as::<Elf64>(data) } else { read_as::<Elf32>(data) }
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
    has_flag::<Elf64>(data).or_else(|| has_flag::<Elf32>(data)) == Some(true)
}

fn read_as<Elf: FileHeader<Endian = Endianness>>(data: &[u8]) -> object::Result<Option<Loading>> {
    let header = Elf::parse(data)?;
    let endian = header.endian()?;
    if ![elf::ET_DYN, elf::ET_EXEC].contains(&header.e_type(endian)) {
        return Ok(None);
    }
    let mut loading = Loading { is_position_independent: header.e_type(endian) == elf::ET_DYN, ..Loading::default() };
    loading.flaw_if(Flaw::UnknownVersion, header.e_version(endian) != 1);
    let dynamic_segment = add_segments(header, data, &mut loading)?;
    // gold gives shared libraries an interpreter too, and older linkers do not set the flag.
    loading.is_program = !loading.is_position_independent
        || loading.has_flag(elf::DT_FLAGS_1, elf::DF_1_PIE.0)
        || (loading.interpreter.is_some() && loading.has(elf::DT_DEBUG));
    loading.writable = writable_ranges(header, data, &loading.loads)?;
    let Some(dynamic_segment) = dynamic_segment else { return Ok(Some(loading)) };

    let strings: StringTable =
        StringTable::new(loading.sized_table(data, elf::DT_STRTAB, elf::DT_STRSZ).unwrap_or_default());
    let string = |offset: u64| Some(name_of(strings.get(offset.try_into().ok()?).ok()?));
    loading.soname = loading.value(elf::DT_SONAME).and_then(string);
    loading.runpath = loading.value(elf::DT_RUNPATH).and_then(string);
    let needed = loading.dynamic.iter().filter(|entry| entry.0 == elf::DT_NEEDED).map(|entry| string(entry.1));
    let needed: Option<Vec<String>> = needed.collect();
    loading.flaw_if(Flaw::UnreadableSymbols, needed.is_none());
    loading.needed = needed.unwrap_or_default();

    add_section_flaws(header, data, dynamic_segment, &mut loading)?;
    let relocations = relocations::read(&loading, data, header.is_class_64(), endian);
    loading.flaw_if(Flaw::UnreadableRelocations, relocations.is_none());
    let relocations = relocations.unwrap_or_default();
    loading.relocation_types = relocations.types;
    symbols::add(header, data, strings, &relocations.symbols, &mut loading)?;
    Ok(Some(loading))
}

/// Returns the dynamic segment.
fn add_segments<Elf: FileHeader<Endian = Endianness>>(
    header: &Elf,
    data: &[u8],
    loading: &mut Loading,
) -> object::Result<Option<Segment>> {
    let endian = header.endian()?;
    let program_headers = header.program_headers(endian, data)?;
    let mut dynamic_segment = None;
    for entry in program_headers {
        let segment = Segment {
            offset: entry.p_offset(endian).into(),
            address: entry.p_vaddr(endian).into(),
            file_size: entry.p_filesz(endian).into(),
            memory_size: entry.p_memsz(endian).into(),
            alignment: entry.p_align(endian).into(),
            permissions: entry.p_flags(endian).0 & (elf::PF_R.0 | elf::PF_W.0 | elf::PF_X.0),
        };
        let is_past_end = segment.offset.saturating_add(segment.file_size) > data.len() as u64;
        match entry.p_type(endian) {
            elf::PT_LOAD => {
                loading.loads.push(segment);
                loading.flaw_if(Flaw::SegmentPastEnd, is_past_end);
            }
            elf::PT_GNU_RELRO => loading.relro.push(segment),
            elf::PT_TLS => loading.thread_locals = Some(segment),
            elf::PT_INTERP => loading.interpreter = entry.interpreter(endian, data).ok().flatten().map(name_of),
            elf::PT_DYNAMIC if dynamic_segment.is_none() => {
                dynamic_segment = Some(segment);
                let entries = entry.dynamic(endian, data)?.unwrap_or_default().iter();
                let entries = entries.map(|entry| (entry.d_tag(endian), entry.d_val(endian).into()));
                loading.dynamic = entries.take_while(|entry| entry.0 != elf::DT_NULL).collect();
            }
            elf::PT_NOTE if segment.memory_size > 0 => {
                loading.flaw_if(Flaw::NotePastEnd, is_past_end || segment.file_size != segment.memory_size);
            }
            _ => {}
        }
        // Segments that join notes of two alignments are common, and are no reason to refuse a file.
        for note in entry.notes(endian, data).into_iter().flatten().flatten().map_while(Result::ok) {
            let level = note.desc().first_chunk().filter(|_| note.name() == b"Android" && note.n_type(endian).0 == 1);
            loading.android_level = loading.android_level.or(level.copied().map(u32::from_le_bytes));
        }
    }
    // A loader finds the program headers at `PT_PHDR`, or else behind the ELF header in the first segment.
    let size = size_of_val(program_headers) as u64;
    let are_loaded = match program_headers.iter().find(|entry| entry.p_type(endian) == elf::PT_PHDR) {
        Some(entry) => {
            let address: u64 = entry.p_vaddr(endian).into();
            let end = |load: &Segment| load.address.saturating_add(load.file_size);
            loading.loads.iter().any(|load| load.address <= address && address.saturating_add(size) <= end(load))
        }
        None => {
            loading.loads.first().is_some_and(|first| first.offset == 0)
                && loading.loads.iter().any(|load| load.holds_file_range(header.e_phoff(endian).into(), size))
        }
    };
    loading.flaw_if(Flaw::ProgramHeadersNotLoaded, !are_loaded);
    Ok(dynamic_segment)
}

fn writable_ranges<Elf: FileHeader<Endian = Endianness>>(
    header: &Elf,
    data: &[u8],
    loads: &[Segment],
) -> object::Result<Vec<Range<u64>>> {
    let endian = header.endian()?;
    let sections = header.section_headers(endian, data)?;
    if sections.is_empty() {
        return Ok(loads.iter().filter(|load| load.is_writable()).map(|load| load.address..load.end()).collect());
    }
    // Each thread writes to its own copy of the thread-locals.
    let (wanted, tls) = (elf::SHF_ALLOC.0 | elf::SHF_WRITE.0, elf::SHF_TLS.0);
    let writable = sections.iter().filter(|section| section.sh_flags(endian).0 & (wanted | tls) == wanted);
    let range = |section: &Elf::SectionHeader| {
        let start: u64 = section.sh_addr(endian).into();
        start..start.saturating_add(section.sh_size(endian).into())
    };
    Ok(writable.map(range).collect())
}

fn add_section_flaws<Elf: FileHeader<Endian = Endianness>>(
    header: &Elf,
    data: &[u8],
    dynamic_segment: Segment,
    loading: &mut Loading,
) -> object::Result<()> {
    let endian = header.endian()?;
    let sections = header.section_headers(endian, data)?;
    if sections.is_empty() {
        loading.flaws.insert(Flaw::NoSectionHeaders);
        return Ok(());
    }
    let has_strings = |section: &&Elf::SectionHeader| {
        sections.get(section.sh_link(endian) as usize).is_some_and(|link| link.sh_type(endian) == elf::SHT_STRTAB)
    };
    let dynamic = sections.iter().find(|section| section.sh_type(endian) == elf::SHT_DYNAMIC).filter(has_strings);
    let range = dynamic.and_then(|section| section.file_range(endian));
    loading.flaw_if(Flaw::NoDynamicSection, dynamic.is_none());
    let is_elsewhere = range.is_some_and(|range| range != (dynamic_segment.offset, dynamic_segment.file_size));
    loading.flaw_if(Flaw::DynamicSectionElsewhere, is_elsewhere);
    loading.flaw_if(Flaw::NoSectionNames, header.e_shstrndx(endian) == elf::SHN_UNDEF);
    Ok(())
}
