//! Reads objects, archives and programs, and says what they need of a target.

mod attributes;
mod elf;
mod program;

use std::path::Path;

use object::read::archive::ArchiveFile;

use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::process;
use crate::target::{self, Code, Module};
pub use attributes::states_feature;
pub use program::Program;

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// One object: a file, or a member of an archive.
pub struct Object {
    /// `libvendor.a(dsp.o)`, for a member.
    pub name: String,
    pub content: Content,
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
            let content = match data {
                _ if data.starts_with(BITCODE_MAGIC) => Content::Bitcode,
                _ if elf::is_elf(data) => elf::content(data)?,
                _ => return Ok(()),
            };
            objects.push(Object { name: name.to_owned(), content });
            Ok(())
        })?;
        Ok(objects)
    }

    /// Whether it needs one of these symbols from elsewhere.
    pub fn refers_to(&self, symbols: &[&str]) -> bool {
        elf::refers_to(&self.0, symbols)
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
