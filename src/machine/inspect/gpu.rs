//! Reads what is built for a GPU: bitcode, AMD's and NVIDIA's ELF files, PTX and SPIR-V.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use super::{BITCODE_MAGIC, Mapped, elf};
use crate::base::{Error, Result, fixed_regex, process};
use crate::clang::Compiler;
use crate::machine::gpu::Triple;

/// Enough for an ELF header, and for the comments that PTX starts with.
const START: u64 = 4096;
const BITCODE: &str = "bitcode";
const PTX_TARGET: &str = r"(?m)^\.version [\d.]+\s+\.target (sm_\w+)";
const EM_CUDA: u16 = 190;
const EM_AMDGPU: u16 = 224;

pub struct Module {
    pub name: String,
    pub kind: &'static str,
    pub triple: Triple,
    /// Whether the file says which system it is for.
    pub states_system: bool,
    /// The one device that its machine code is for.
    pub device: Option<String>,
    /// `None` for SPIR-V, whose symbols are not read.
    pub symbols: Option<Symbols>,
}

#[derive(Default)]
pub struct Symbols {
    pub defined: BTreeSet<String>,
    pub undefined: BTreeSet<String>,
    /// Known only for PTX.
    has_kernel: bool,
}

impl Module {
    /// `None` if the text is no PTX.
    pub fn of_ptx(name: &str, text: &str) -> Option<Self> {
        let device = Some(capture(text, PTX_TARGET)?);
        let arch = if capture(text, r"(?m)^\.address_size (64)").is_some() { "nvptx64" } else { "nvptx" };
        let (triple, symbols) = (Triple::parse(arch)?, Some(Symbols::of_ptx(text)));
        Some(Self { name: name.into(), kind: "PTX", triple, states_system: false, device, symbols })
    }

    pub fn is_bitcode(&self) -> bool {
        self.kind == BITCODE
    }

    pub fn has_kernel(&self) -> bool {
        self.symbols.as_ref().is_some_and(|symbols| symbols.has_kernel)
    }
}

/// The symbols of bitcode or of an ELF file.
pub fn symbols(compiler: &Compiler, path: &Path) -> Result<Symbols> {
    let mut command = process::clean(compiler.tool("llvm-nm")?);
    command.args(["--format=posix", "--extern-only", "--quiet"]).arg(std::path::absolute(path)?);
    Ok(Symbols::of_nm(&process::stdout(&mut command)?))
}

/// `None` for any other file. Bitcode without a triple links into anything, so it counts as for `target`.
pub fn read(compiler: &Compiler, path: &Path, target: Option<&Triple>) -> Result<Option<Module>> {
    let mut start = Vec::new();
    if !path.is_file() || fs_err::File::open(path).and_then(|file| file.take(START).read_to_end(&mut start)).is_err() {
        return Ok(None);
    }
    let name = path.display().to_string();
    let damaged = |error: Error| match error.is_no_answer() {
        true => error,
        false => Error::bad_input(format!("`{name}` is damaged, or made by a later LLVM"))
            .hint("build it again with this clang"),
    };
    let ask = |tool: &str, args: &[&str]| {
        process::stdout(process::clean(compiler.tool(tool)?).args(args).arg(std::path::absolute(path)?))
            .map_err(damaged)
    };
    let module = |kind, triple: &str, states_system, device, symbols| {
        Triple::parse(triple).map(|triple| Module { name: name.clone(), kind, triple, states_system, device, symbols })
    };
    let listed = || symbols(compiler, path).map(Some).map_err(damaged);
    let machine = start.get(18..).and_then(|rest| rest.first_chunk()).copied().map(u16::from_le_bytes);
    let (is_32_bit, os_abi) = (start.get(4) == Some(&1), start.get(7).copied());

    if start.starts_with(BITCODE_MAGIC) {
        let header = ask("llvm-dis", &["--materialize-metadata", "-o", "-"])?;
        let triple = capture(&header, "(?m)^target triple = \"(.*)\"");
        let triple = triple.or(target.map(Triple::to_string)).unwrap_or_default();
        let symbols = if Triple::parse(&triple).is_some() { listed()? } else { None };
        return Ok(module(BITCODE, &triple, true, None, symbols));
    }
    if elf::is_elf(&start) && machine == Some(EM_AMDGPU) {
        let header = ask("llvm-readobj", &["--file-headers"])?;
        let arch = if is_32_bit { "r600" } else { "amdgcn" };
        let system = [(64, "amdhsa"), (65, "amdpal"), (66, "mesa3d")].into_iter().find(|(abi, _)| Some(*abi) == os_abi);
        let device =
            capture(&header, r"EF_AMDGPU_MACH_(?:AMDGCN|R600)_(\w+)").map(|name| name.to_lowercase().replace('_', "-"));
        let triple = format!("{arch}--{}", system.map_or("", |(_, name)| name));
        return Ok(module("code object", &triple, true, device, listed()?));
    }
    if elf::is_elf(&start) && machine == Some(EM_CUDA) {
        return Ok(module("cubin", if is_32_bit { "nvptx" } else { "nvptx64" }, false, None, listed()?));
    }
    if start.starts_with(&[0x03, 0x02, 0x23, 0x07]) {
        return Ok(module("SPIR-V", if spirv_is_32_bit(&start) { "spirv" } else { "spirv64" }, false, None, None));
    }
    if capture(&process::text(&start), PTX_TARGET).is_none() {
        return Ok(None);
    }
    Ok(Module::of_ptx(&name, &process::text(Mapped::open(path)?.bytes())))
}

fn capture(text: &str, pattern: &'static str) -> Option<String> {
    Some(fixed_regex::text(pattern).captures(text)?.get(1)?.as_str().to_owned())
}

/// Looks for an `OpMemoryModel` with 32-bit addresses. That instruction comes early in a module.
fn spirv_is_32_bit(start: &[u8]) -> bool {
    start.chunks(4).zip(start.chunks(4).skip(1)).any(|words| words == (&[14, 0, 3, 0][..], &[1, 0, 0, 0][..]))
}

impl Symbols {
    fn of_nm(listing: &str) -> Self {
        let mut symbols = Self::default();
        for mut words in listing.lines().map(str::split_whitespace) {
            match (words.next(), words.next()) {
                (Some(name), Some("U")) => symbols.undefined.insert(name.into()),
                (Some(name), Some(kind)) if kind != "w" => symbols.defined.insert(name.into()),
                _ => false,
            };
        }
        symbols
    }

    fn of_ptx(text: &str) -> Self {
        let function = fixed_regex::text(r"(?m)^\.(extern|visible|weak) \.func\s+(?:\([^()]*\)\s*)?([\w$]+)");
        // An external `.shared` array is memory that the launch provides.
        let variable = fixed_regex::text(
            r"(?m)^\.(extern|visible|weak|common) \.(?:global|const)(?:\s+\.align \d+|\s+\.\S+)*\s+([\w$]+)",
        );
        let mut symbols =
            Self { has_kernel: capture(text, r"(?m)^(?:\.\w+ )?(\.entry)\s").is_some(), ..Self::default() };
        for found in function.captures_iter(text).chain(variable.captures_iter(text)) {
            if &found[1] == "extern" { &mut symbols.undefined } else { &mut symbols.defined }.insert(found[2].into());
        }
        symbols
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_ptx_and_listings_never_panic() {
        let ptx = ".version 7.0\n.target sm_60\n.address_size 64\n.extern .func (.param .b32 r) needed(\n.visible .func own()\n";
        let folder = tempfile::tempdir().unwrap();
        let (compiler, path) =
            (Compiler::find(&crate::store::Store::at(folder.path())).unwrap(), folder.path().join("a"));
        let mut needy = 0;
        crate::base::mutations::of_text_files(&[ptx, "needed U 0 0\nown T 10 4\n"], 100, |bytes| {
            fs_err::write(&path, bytes).unwrap();
            let of_ptx = read(&compiler, &path, None).unwrap().and_then(|module| module.symbols);
            needy += of_ptx.unwrap_or_else(|| Symbols::of_nm(&process::text(bytes))).undefined.len();
        });
        assert!(needy > 25);
    }
}
