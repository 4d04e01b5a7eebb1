//! A linked program: its target, and where it lies in memory.

use std::ops::Range;
use std::path::Path;

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, elf};

use super::elf::{Elf32, Elf64, content, is_64_bit, is_elf};
use super::{Content, Mapped, damaged};
use crate::base::{Error, Result, process};
use crate::machine::note::Note;
use crate::machine::{Arch, Code, arm};

pub struct Program {
    file: Mapped,
    /// What its attributes say.
    pub code: Code,
    pub note: Option<Note>,
    /// `None` if the file does not say.
    pub is_for_linux: Option<bool>,
    /// The path of its loader, if it is dynamic.
    pub loader: Option<String>,
    /// The addresses that it is loaded to and runs at.
    pub memory: Vec<Range<u64>>,
    loads_headers: bool,
}

#[derive(Default)]
struct Layout {
    is_linked: bool,
    loader: Option<String>,
    /// Only glibc and Android leave such a note.
    has_abi_tag: bool,
    /// A Linux program's start-up code reads its own headers; a board's linker script mostly leaves them out.
    loads_headers: bool,
    /// Whether some of it is loaded to one address and runs at another, as only start-up code from flash has it.
    is_copied: bool,
    note: Option<Note>,
    memory: Vec<Range<u64>>,
}

impl Layout {
    fn add_note(&mut self, owner: &[u8], kind: u32, content: &[u8]) {
        self.has_abi_tag |= (owner == b"GNU" && kind == elf::NT_GNU_ABI_TAG.0) || owner == b"Android";
        if owner == Note::OWNER.as_bytes() && kind == Note::FORMAT {
            self.note = serde_json::from_slice(content).ok();
        }
    }
}

impl Program {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = Mapped::open(path).map_err(|error| Error::bad_input(error.summary()))?;
        let data = &file.0[..];
        let refuse = |why: &str| Error::bad_input(format!("`{name}` {why}"));
        let content = is_elf(data).then(|| content(data)).transpose();
        let code = match content.map_err(|error| damaged(&name, error))? {
            Some(Content::Code(code)) => code,
            Some(Content::Foreign(machine)) => {
                let hint = "`run` takes programs for Arm, AArch64, RISC-V and x86";
                return Err(refuse(&format!("is for {machine}")).hint(hint));
            }
            Some(Content::Bitcode) | None => {
                return Err(refuse("is not an ELF file").hint("name the program that `crosskiln cc` linked"));
            }
        };
        let layout = if is_64_bit(data) { layout::<Elf64>(data) } else { layout::<Elf32>(data) };
        let Layout { is_linked, loader, has_abi_tag, loads_headers, is_copied, note, mut memory } =
            layout.map_err(|error| damaged(&name, error))?;
        if !is_linked {
            return Err(refuse("is not a linked program").hint("link it first: run `crosskiln cc` without `-c`"));
        }
        let is_for_linux = match &note {
            Some(note) => Some(note.is_for_linux()),
            None if code.arch.is_x86() || has_abi_tag => Some(true),
            None if arm::is_m_profile(&code) || is_copied => Some(false),
            // GNU ld names a loader in position-independent firmware too, but does not load its headers.
            None => (loader.is_some() && loads_headers).then_some(true),
        };
        // No segment holds the stack, which linker scripts put at the end of RAM.
        let stack_top = object::File::parse(data).ok().and_then(|file| Some(file.symbol_by_name("__stack")?.address()));
        memory.extend(stack_top.filter(|top| *top > 0).map(|top| top - 1..top));
        Ok(Self { file, code, note, is_for_linux, loader, memory, loads_headers })
    }

    pub fn is_shared_library(&self) -> bool {
        self.loader.is_none() && object::File::parse(&self.file.0[..]).is_ok_and(|file| file.entry() == 0)
    }

    /// For a file that does not say: whether it is laid out for a kernel to load and calls one, and has no instruction
    /// that only firmware has.
    pub fn looks_like_linux(&self) -> bool {
        let Some(file) = object::File::parse(&self.file.0[..]).ok().filter(|_| self.loads_headers) else {
            return false;
        };
        let is_code = |section: &object::Section| section.kind() == SectionKind::Text;
        let mut code: Vec<&[u8]> = file.sections().filter(is_code).filter_map(|section| section.data().ok()).collect();
        if code.is_empty() {
            code.extend(file.segments().filter_map(|segment| segment.data().ok()));
        }
        let step = if self.code.arch == Arch::Aarch64 { 4 } else { 2 };
        let words = || code.iter().flat_map(|bytes| bytes.windows(4).step_by(step));
        let has_any = |instructions: &[u32]| {
            words().any(|word| instructions.iter().any(|instruction| word == instruction.to_le_bytes()))
        };
        let has_thumb_call = || code.iter().any(|bytes| bytes.chunks(2).any(|half| half == [0x00, 0xdf]));
        match self.code.arch {
            // QEMU has no board for big-endian code.
            _ if self.is_shared_library() || self.code.big_endian => true,
            // `svc #0`, against semihosting's `hlt` and `eret`.
            Arch::Aarch64 => has_any(&[0xd400_0001]) && !has_any(&[0xd45e_0000, 0xd69f_03e0]),
            // `svc #0`, against semihosting's `svc` and `hlt`, and the two usual returns from an exception.
            Arch::Arm => {
                (has_any(&[0xef00_0000]) || has_thumb_call())
                    && !has_any(&[0xef12_3456, 0xe10f_0070, 0xe1b0_f00e, 0xe25e_f004])
            }
            // `ecall`, against the mark that follows semihosting's `ebreak`, `mret` and `sret`.
            _ => has_any(&[0x0000_0073]) && !has_any(&[0x4070_5013, 0x3020_0073, 0x1020_0073]),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        self.file.bytes()
    }
}

fn layout<Elf: FileHeader<Endian = Endianness>>(data: &[u8]) -> object::Result<Layout> {
    let header = Elf::parse(data)?;
    let endian = header.endian()?;
    let mut layout = Layout::default();
    for segment in header.program_headers(endian, data)? {
        layout.loader = layout.loader.or(segment.interpreter(endian, data)?.map(process::text));
        // A file may have lost its section headers. A script can leave gaps between notes, so errors mean nothing here.
        for note in segment.notes(endian, data).into_iter().flatten().flatten().map_while(Result::ok) {
            layout.add_note(note.name(), note.n_type(endian).0, note.desc());
        }
        if segment.p_type(endian) == elf::PT_LOAD {
            layout.is_linked = true;
            let loaded: (u64, u64) = (segment.p_paddr(endian).into(), segment.p_filesz(endian).into());
            let running: (u64, u64) = (segment.p_vaddr(endian).into(), segment.p_memsz(endian).into());
            layout.loads_headers |= segment.file_range(endian).0 == 0 && loaded.1 != 0;
            layout.is_copied |= loaded.0 != running.0 && loaded.1 != 0;
            let ranges = [loaded, running].map(|(start, size)| start..start.saturating_add(size));
            layout.memory.extend(ranges.into_iter().filter(|range| !range.is_empty()));
        }
    }
    for section in header.section_headers(endian, data)? {
        for note in section.notes(endian, data)?.into_iter().flatten() {
            let note = note?;
            layout.add_note(note.name(), note.n_type(endian).0, note.desc());
        }
    }
    Ok(layout)
}
