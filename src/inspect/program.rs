//! A linked program: its target, where it lies in memory, and its functions.

use std::ops::Range;
use std::path::Path;

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, Object, ObjectSymbol, SymbolKind, elf};

use super::{Content, Mapped, damaged};
use crate::board::Note;
use crate::error::{Error, Result};
use crate::target::Code;

pub struct Program {
    file: Mapped,
    /// What its attributes say.
    pub code: Code,
    pub note: Option<Note>,
    pub is_for_linux: bool,
    /// The path of its loader, if it is dynamic.
    pub loader: Option<String>,
    /// The addresses that it is loaded to and runs at.
    pub memory: Vec<Range<u64>>,
}

#[derive(Default)]
struct Layout {
    is_linked: bool,
    loader: Option<String>,
    /// Only glibc and Android leave such a note.
    has_abi_tag: bool,
    /// A loader reads them; a board's linker script leaves them out.
    loads_headers: bool,
    note: Option<Note>,
    memory: Vec<Range<u64>>,
}

impl Program {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = Mapped::open(path).map_err(|error| Error::bad_input(error.summary()))?;
        let data = &file.0[..];
        let refuse = |why: &str| Error::bad_input(format!("`{name}` {why}"));
        if !super::elf::is_elf(data) {
            return Err(refuse("is not an ELF file").hint("name the program that `crosskiln cc` linked"));
        }
        let code = match super::elf::content(data).map_err(|error| damaged(&name, error))? {
            Content::Code(code) => code,
            Content::Foreign(machine) => {
                return Err(
                    refuse(&format!("is for {machine}")).hint("`run` takes programs for Arm, AArch64, RISC-V and x86")
                );
            }
            Content::Bitcode => unreachable!("it is ELF"),
        };
        let layout = if super::elf::is_64_bit(data) {
            layout::<elf::FileHeader64<Endianness>>(data)
        } else {
            layout::<elf::FileHeader32<Endianness>>(data)
        };
        let Layout { is_linked, loader, has_abi_tag, loads_headers, note, mut memory } =
            layout.map_err(|error| damaged(&name, error))?;
        if !is_linked {
            return Err(refuse("is not a linked program").hint("link it first: run `crosskiln cc` without `-c`"));
        }
        let symbols = super::elf::symbols(&name, data).map_err(|error| damaged(&name, error))?;
        let has_linux_start_up = if symbols.is_stripped {
            loads_headers
        } else {
            symbols.defined.iter().any(|name| name == "__libc_start_main")
        };
        let is_for_linux = match &note {
            Some(note) => note.is_for_linux(),
            None => code.arch.is_x86() || loader.is_some() || has_abi_tag || has_linux_start_up,
        };
        if is_for_linux && loader.is_none() && object::File::parse(data).is_ok_and(|file| file.entry() == 0) {
            return Err(refuse("is a shared library").hint("run a program that loads it"));
        }
        // No segment holds the stack, which linker scripts put at the end of RAM.
        let stack_top = object::File::parse(data).ok().and_then(|file| Some(file.symbol_by_name("__stack")?.address()));
        memory.extend(stack_top.filter(|top| *top > 0).map(|top| top - 1..top));
        Ok(Self { file, code, note, is_for_linux, loader, memory })
    }

    /// Start, size and name. The lowest bit of a Thumb function's address only marks it as one.
    fn functions(&self) -> Vec<(u64, u64, &str)> {
        let Ok(file) = object::File::parse(&self.file.0[..]) else { return Vec::new() };
        let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        functions.filter_map(|symbol| Some((symbol.address() & !1, symbol.size(), symbol.name().ok()?))).collect()
    }

    pub fn address_of(&self, function: &str) -> Option<u64> {
        self.functions().into_iter().find(|(.., name)| *name == function).map(|(start, ..)| start)
    }

    /// The name of the function that holds this address, as the source spells it.
    pub fn function_at(&self, address: u64) -> Option<String> {
        let holds =
            |(start, size, _): &(u64, u64, &str)| address.checked_sub(*start).is_some_and(|offset| offset < *size);
        let (.., name) = self.functions().into_iter().find(holds)?;
        let mangled = Some(name).filter(|name| name.starts_with("_Z"));
        let demangled = mangled.and_then(|name| cpp_demangle::Symbol::new(name).ok()?.demangle().ok());
        Some(demangled.unwrap_or_else(|| name.to_owned()))
    }
}

fn layout<Elf: FileHeader<Endian = Endianness>>(data: &[u8]) -> object::Result<Layout> {
    let header = Elf::parse(data)?;
    let endian = header.endian()?;
    let mut layout = Layout::default();
    for segment in header.program_headers(endian, data)? {
        layout.loader = layout.loader.or(segment.interpreter(endian, data)?.map(crate::process::text));
        layout.loads_headers |= segment.p_type(endian) == elf::PT_PHDR;
        if segment.p_type(endian) == elf::PT_LOAD {
            layout.is_linked = true;
            let loaded = (segment.p_paddr(endian).into(), segment.p_filesz(endian).into());
            let running = (segment.p_vaddr(endian).into(), segment.p_memsz(endian).into());
            let ranges = [loaded, running].map(|(start, size): (u64, u64)| start..start.saturating_add(size));
            layout.memory.extend(ranges.into_iter().filter(|range| !range.is_empty()));
        }
    }
    for section in header.section_headers(endian, data)? {
        for note in section.notes(endian, data)?.into_iter().flatten() {
            let note = note?;
            layout.has_abi_tag |= note.name() == b"GNU" && note.n_type(endian) == elf::NT_GNU_ABI_TAG;
            layout.has_abi_tag |= note.name() == b"Android";
            if note.name() == Note::OWNER.as_bytes() && note.n_type(endian).0 == Note::FORMAT {
                layout.note = serde_json::from_slice(note.desc()).ok();
            }
        }
    }
    Ok(layout)
}
