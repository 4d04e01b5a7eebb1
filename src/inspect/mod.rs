//! Reads objects, archives and programs, and says what they need of a target.

mod attributes;
mod elf;
pub mod gpu;
mod instructions;
mod loading;
#[cfg(test)]
mod mutations;
mod program;

use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{Architecture, BinaryFormat, Object as _, ObjectSection, SectionKind};

use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::process;
use crate::target::{self, Code, Module};
pub use attributes::states_feature;
pub use instructions::{Stray, strays};
pub use loading::Loading;
pub use program::Program;

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// One object: a file, or a member of an archive.
pub struct Object {
    /// `libvendor.a(dsp.o)`, for a member.
    pub name: String,
    pub kind: Kind,
    pub content: Content,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Object,
    Program,
    SharedLibrary,
    Bitcode,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Object => "object",
            Self::Program => "program",
            Self::SharedLibrary => "shared library",
            Self::Bitcode => "bitcode",
        })
    }
}

/// The global symbols of one ELF object.
pub struct Symbols {
    pub name: String,
    pub is_stripped: bool,
    pub defined: Vec<String>,
    /// Without the weak ones, which need nothing.
    pub undefined: Vec<String>,
}

pub enum Content {
    Code(Code),
    /// ELF for a machine that is none of ours, with that machine's name.
    Foreign(String),
    Bitcode,
}

/// A file's bytes, without reading more of them than is looked at.
pub struct Mapped(memmap2::Mmap);

impl Mapped {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = fs_err::File::open(path)?;
        if !file.metadata()?.is_file() {
            return Err(Error::bad_input(format!("`{}` is not a file", path.display())));
        }
        // SAFETY: the map is read-only, and its bytes are checked like any other input. As for a linker, a file that
        // is cut short while it is being read ends the process.
        Ok(Self(unsafe { memmap2::Mmap::map(file.file()) }?))
    }

    pub fn is_archive(&self) -> bool {
        self.0.starts_with(b"!<arch>\n")
    }

    /// The objects in it. Other members and files, such as linker scripts, give none.
    pub fn objects(&self, name: &str) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        self.for_each_member(name, |name, data| {
            let (kind, content) = match data {
                _ if data.starts_with(BITCODE_MAGIC) => (Kind::Bitcode, Content::Bitcode),
                _ if elf::is_elf(data) => (elf::kind(data), elf::content(data)?),
                _ => return Ok(()),
            };
            objects.push(Object { name: name.to_owned(), kind, content });
            Ok(())
        })?;
        Ok(objects)
    }

    pub fn symbols(&self, name: &str) -> Result<Vec<Symbols>> {
        let mut tables = Vec::new();
        self.for_each_member(name, |name, data| {
            tables.extend(elf::is_elf(data).then(|| elf::symbols(name, data)).transpose()?);
            Ok(())
        })?;
        Ok(tables)
    }

    /// The bytes of memory that all its objects would take.
    pub fn loaded_size(&self, name: &str) -> Result<u64> {
        let mut total = 0;
        self.for_each_member(name, |_, data| {
            total += if elf::is_elf(data) { elf::loaded_size(data)? } else { 0 };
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
        let mut found = None;
        let outcome = self.for_each_member("", |_, data| {
            found = found.or_else(|| object::File::parse(data).ok().map(|file| (file.format(), file.architecture())));
            Ok(())
        });
        outcome.ok().and(found)
    }

    pub fn has_thread_locals(&self) -> bool {
        let is_tls =
            |section: object::Section| matches!(section.kind(), SectionKind::Tls | SectionKind::UninitializedTls);
        self.any_member(|data| object::File::parse(data).is_ok_and(|file| file.sections().any(is_tls)))
    }

    /// The version of the LDC that compiled it. Only ELF files say.
    pub fn ldc_version(&self) -> Option<String> {
        let comment = regex::bytes::Regex::new(r"\x00ldc version (1\.[!-~]+)\x00").expect("it is valid");
        comment.captures(&self.0).map(|parts| process::text(&parts[1]))
    }

    fn any_member(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        let mut is_found = false;
        let outcome = self.for_each_member("", |_, data| {
            is_found = is_found || test(data);
            Ok(())
        });
        outcome.is_ok() && is_found
    }

    /// `None` unless it is a dynamic program or a shared library.
    pub fn loading(&self, name: &str) -> Result<Option<Loading>> {
        if elf::is_elf(&self.0) { loading::read(&self.0).map_err(|error| damaged(name, error)) } else { Ok(None) }
    }

    fn for_each_member(&self, name: &str, mut visit: impl FnMut(&str, &[u8]) -> object::Result<()>) -> Result<()> {
        let data = &self.0[..];
        if !self.is_archive() {
            return visit(name, data).map_err(|error| damaged(name, error));
        }
        for member in ArchiveFile::parse(data).map_err(|error| damaged(name, error))?.members() {
            let member = member.map_err(|error| damaged(name, error))?;
            let name = format!("{name}({})", process::text(member.name()));
            member.data(data).and_then(|data| visit(&name, data)).map_err(|error| damaged(&name, error))?;
        }
        Ok(())
    }
}

fn damaged(name: &str, error: object::Error) -> Error {
    Error::bad_input(format!("`{name}` is damaged or cut short")).detail(error.to_string()).hint("build it again")
}

/// What a bitcode file needs. `None` if it holds no function, or is for none of our architectures.
pub fn bitcode(compiler: &Compiler, path: &Path) -> Result<Option<Code>> {
    let ir = process::stdout(process::clean(compiler.tool("llvm-dis")?).args(["-o", "-", "--"]).arg(path))?;
    Ok(Some(Module::parse(&ir)).filter(|module| !module.features.is_empty()).and_then(|m| target::code_of_module(&m)))
}
