//! Reads objects, archives and programs, and says what they need of a target.

mod attributes;
mod bitcode;
mod elf;
pub mod extents;
pub mod flow;
pub mod gpu;
pub mod image;
pub mod link_map;
mod linkage;
pub mod linker_line;
mod loading;
pub mod package;
mod pe;
mod program;
pub mod script;
mod strays;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::read::archive::ArchiveFile;
use object::{Architecture, BinaryFormat, Object as _, ObjectSection, SectionKind};

use super::{Code, Property};
use crate::base::{Error, Result, fixed_regex, process};
pub use bitcode::read as read_bitcode;
pub use linkage::LinkSymbols;
pub use loading::{Flaw, Loading, Reference, Segment};
pub use pe::Imports;
pub use program::Program;
pub use script::{Script, symbol_names};
pub use strays::{Stray, strays};

pub const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const LONGEST_NAME: usize = 4096;
const THIN_ARCHIVE_MAGIC: &[u8] = b"!<thin>\n";

/// One object: a file, or a member of an archive.
pub struct Object {
    /// `libvendor.a(dsp.o)`, for a member.
    pub name: String,
    pub file: Arc<Path>,
    /// `dsp.o`, for a member.
    pub member: Option<String>,
    pub kind: Kind,
    pub content: Content,
    /// Whether it has instructions, and not only data.
    pub has_code: bool,
    bytes: Bytes,
}

impl Object {
    /// Whether it needs one of these symbols from elsewhere. Bitcode is not read.
    pub fn refers_to(&self, symbols: &[&str]) -> bool {
        elf::refers_to(&self.bytes, symbols)
    }

    /// `None` for bitcode, and for a damaged file.
    pub fn symbols(&self) -> Option<Symbols> {
        elf::symbols(&self.name, &self.bytes).ok()
    }

    /// Whether it has code for 32-bit Arm's own state, which the M profile lacks.
    pub fn has_arm_state(&self) -> bool {
        elf::has_arm_state(&self.bytes)
    }

    /// Whether it was compiled with `-fsanitize=shadow-call-stack`, and has a function that shows it.
    pub fn uses_shadow_stack(&self) -> bool {
        let shows_it =
            |code: &Code| code.is_on(Property::ShadowCallStack) || elf::uses_shadow_stack(&self.bytes, code.arch);
        self.code().is_some_and(shows_it)
    }

    /// `None` for bitcode, which does not show it.
    pub fn is_for_windows(&self) -> Option<bool> {
        (self.kind != Kind::Bitcode).then(|| pe::is_pe_or_coff(&self.bytes))
    }

    pub fn code(&self) -> Option<&Code> {
        match &self.content {
            Content::Code(code) => Some(code),
            _ => None,
        }
    }
}

/// A part of a mapped file.
#[derive(Clone)]
struct Bytes(Arc<memmap2::Mmap>, Range<usize>);

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0.get(self.1.clone()).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Object,
    Program,
    #[strum(to_string = "shared library")]
    SharedLibrary,
    Bitcode,
}

/// The global symbols of one object.
pub struct Symbols {
    pub name: String,
    pub is_stripped: bool,
    pub defined: Vec<String>,
    /// Without the weak ones, which need nothing.
    pub undefined: Vec<String>,
}

pub enum Content {
    Code(Code),
    /// For a machine that is none of ours, with that machine's name.
    Foreign(String),
    /// Bitcode that `read_bitcode` has not read, or that names no machine.
    Bitcode,
}

/// A file's bytes, without reading more of them than is looked at.
pub struct Mapped(Bytes, Arc<Path>);

impl Mapped {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn open(path: &Path) -> Result<Self> {
        // Asked first, since opening a pipe would wait for a writer.
        if path.metadata().is_ok_and(|meta| !meta.is_file()) {
            return Err(Error::bad_input(format!("`{}` is not a file", path.display())));
        }
        let file = fs_err::File::open(path)?;
        // SAFETY: the map is read-only, and its bytes are checked like any other input. As for a linker, a file that
        // is cut short while it is being read ends the process.
        let map = unsafe { memmap2::Mmap::map(file.file()) }?;
        let whole = 0..map.len();
        Ok(Self(Bytes(Arc::new(map), whole), path.into()))
    }

    pub fn is_archive(&self) -> bool {
        self.0.starts_with(b"!<arch>\n") || self.0.starts_with(THIN_ARCHIVE_MAGIC)
    }

    pub fn is_shared_library(&self) -> bool {
        elf::is_elf(&self.0) && elf::kind(&self.0) == Kind::SharedLibrary
    }

    /// Whether a linker takes it for an object or an archive. It takes any other file for a script.
    pub fn is_binary(&self) -> bool {
        self.is_archive() || elf::is_elf(&self.0) || self.is_for_windows() || self.0.starts_with(BITCODE_MAGIC)
    }

    pub fn is_for_windows(&self) -> bool {
        pe::is_pe_or_coff(&self.0)
    }

    /// `None` unless it is a program or a DLL for Windows.
    pub fn windows_imports(&self, name: &str) -> Result<Option<Imports>> {
        pe::imports(&self.0).map_err(|error| damaged(name, error))
    }

    /// The objects in it. Other members and files, such as linker scripts, give none.
    pub fn objects(&self, name: &str) -> Result<Vec<Object>> {
        let (mut objects, file_name) = (Vec::new(), name);
        self.for_each_member(name, |name, data| {
            let (kind, content) = match data {
                _ if data.starts_with(BITCODE_MAGIC) => (Kind::Bitcode, Content::Bitcode),
                _ if elf::is_elf(data) => (elf::kind(data), elf::content(data)?),
                _ if pe::is_pe_or_coff(data) => pe::read(data)?,
                _ => return Ok(()),
            };
            let has_code = kind == Kind::Bitcode || elf::has_code(data);
            let member = name.strip_prefix(file_name).and_then(|rest| rest.strip_prefix('(')?.strip_suffix(')'));
            let (file, member) = (self.1.clone(), member.map(str::to_owned));
            objects.push(Object { name: name.to_owned(), file, member, kind, content, has_code, bytes: data.clone() });
            Ok(())
        })?;
        Ok(objects)
    }

    pub fn symbols(&self, name: &str) -> Result<Vec<Symbols>> {
        let mut tables = Vec::new();
        self.for_each_member(name, |name, data| {
            tables
                .extend((elf::is_elf(data) || pe::is_pe_or_coff(data)).then(|| elf::symbols(name, data)).transpose()?);
            Ok(())
        })?;
        Ok(tables)
    }

    /// Visits each member's name and bytes, or else the file's own bytes.
    pub fn visit_members(&self, mut visit: impl FnMut(&str, &[u8])) -> Result<()> {
        self.for_each_member("", |name, data| {
            visit(name.strip_prefix('(').and_then(|name| name.strip_suffix(')')).unwrap_or(name), data);
            Ok(())
        })
    }

    /// The bytes of memory that all its objects would take.
    pub fn loaded_size(&self, name: &str) -> Result<u64> {
        let mut total = 0_u64;
        self.for_each_member(name, |_, data| {
            total = total.saturating_add(if elf::is_elf(data) { elf::loaded_size(data)? } else { 0 });
            Ok(())
        })?;
        Ok(total)
    }

    /// Whether it needs one of these symbols from elsewhere.
    pub fn refers_to(&self, symbols: &[&str]) -> bool {
        self.any_member(|data| elf::refers_to(data, symbols))
    }

    pub fn defines(&self, symbol: &str) -> bool {
        self.any_member(|data| elf::defines(data, symbol))
    }

    /// The format and machine of its first object, which may be Mach-O or COFF too.
    pub fn format(&self) -> Option<(BinaryFormat, Architecture)> {
        self.find_in_members(|data| object::File::parse(data).ok().map(|file| (file.format(), file.architecture())))
    }

    pub fn has_thread_locals(&self) -> bool {
        let is_tls =
            |section: object::Section| matches!(section.kind(), SectionKind::Tls | SectionKind::UninitializedTls);
        self.any_member(|data| object::File::parse(data).is_ok_and(|file| file.sections().any(is_tls)))
    }

    /// The version of the LDC that compiled it. Only ELF files say.
    pub fn ldc_version(&self) -> Option<String> {
        let comment = fixed_regex::bytes(r"\x00ldc version (1\.[!-~]+)\x00");
        comment.captures(&self.0).map(|parts| process::text(&parts[1]))
    }

    fn any_member(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        self.find_in_members(|data| test(data).then_some(())).is_some()
    }

    /// The first answer that a member gives. `None` if the archive is damaged, even after that member.
    fn find_in_members<T>(&self, ask: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        let mut found = None;
        let outcome = self.for_each_member("", |_, data| {
            found = found.take().or_else(|| ask(data));
            Ok(())
        });
        outcome.ok().and(found)
    }

    /// `None` unless it is a program or a shared library.
    pub fn loading(&self, name: &str) -> Result<Option<Loading>> {
        if elf::is_elf(&self.0) { loading::read(&self.0).map_err(|error| damaged(name, error)) } else { Ok(None) }
    }

    fn for_each_member(&self, name: &str, mut visit: impl FnMut(&str, &Bytes) -> object::Result<()>) -> Result<()> {
        let data = &self.0[..];
        if !self.is_archive() {
            return visit(name, &self.0).map_err(|error| damaged(name, error));
        }
        for member in ArchiveFile::parse(data).map_err(|error| damaged(name, error))?.members() {
            let member = member.map_err(|error| damaged(name, error))?;
            let member_name = name_of(member.name());
            let name = format!("{name}({member_name})");
            let bytes = if member.is_thin() {
                let lost = |error: Error| {
                    Error::bad_input(format!("`{name}` is missing")).detail(error.summary()).hint("build it again")
                };
                Self::open(&self.1.with_file_name("").join(member_name)).map_err(lost)?.0
            } else {
                let size = member.data(data).map_err(|error| damaged(&name, error))?.len();
                let start = member.file_range().0 as usize;
                Bytes(self.0.0.clone(), start..start + size)
            };
            visit(&name, &bytes).map_err(|error| damaged(&name, error))?;
        }
        Ok(())
    }
}

fn damaged(name: &str, error: object::Error) -> Error {
    Error::bad_input(format!("`{name}` is damaged or cut short")).detail(error.to_string()).hint("build it again")
}

/// A name from a table of strings. It is cut short, since any number of entries can share one long string.
fn name_of(bytes: &[u8]) -> String {
    process::text(bytes.get(..LONGEST_NAME).unwrap_or(bytes))
}

/// A symbol's name as the source spells it.
pub fn demangle(name: &str) -> String {
    demangle_with(name, &Default::default()).unwrap_or_else(|| name.to_owned())
}

/// The name of a C++ symbol, without its parameters and its result.
pub fn demangle_name(name: &str) -> Option<String> {
    demangle_with(name, &cpp_demangle::DemangleOptions::new().no_params().no_return_type())
}

fn demangle_with(name: &str, options: &cpp_demangle::DemangleOptions) -> Option<String> {
    /// A short name can stand for an endless one, since it may refer to its own parts.
    struct Limited(String);
    impl std::fmt::Write for Limited {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0.push_str(text);
            if self.0.len() > LONGEST_NAME { Err(std::fmt::Error) } else { Ok(()) }
        }
    }
    let mut text = Limited(String::new());
    let symbol = cpp_demangle::Symbol::new(Some(name).filter(|name| name.starts_with("_Z"))?).ok()?;
    symbol.structured_demangle(&mut text, options).ok().map(|()| text.0)
}
