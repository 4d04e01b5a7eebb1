//! The tools that `export gcc` writes: GCC's and binutils' command lines, served by `cc` and LLVM's tools.

mod answers;
mod assembler;
mod binutils;
mod chip;
mod compiler;
mod dialect;
mod inert;
mod line;
mod linker;
mod naked;
mod objects;
mod records;
mod switches;
mod syntax;
mod warnings;

use std::ffi::OsString;
use std::path::PathBuf;

use super::options::KilnOptions;
use crate::base::{Error, Result, quoted_list};
use crate::clang::{Compiler, args};
use crate::machine::Arch;
use crate::store::Store;

/// The word after `crosskiln` in the exported scripts.
pub const COMMAND: &str = "gnu-tool";

/// The releases whose options and defaults the tools have.
const GCC_VERSION: &str = "12.2.1";
const BINUTILS_VERSION: &str = "2.40";

/// The tools that do not stand for one of LLVM's. An `ld.bfd` would hide the real one from `-fuse-ld=bfd`.
const OWN_TOOLS: [&str; 7] = ["gcc", "cc", "g++", "c++", "cpp", "as", "ld"];

/// The names of the tools, after the triple. One that this LLVM lacks is left out.
pub fn tool_names(compiler: &Compiler) -> impl Iterator<Item = &'static str> {
    let of_llvm = binutils::TOOLS.iter().filter(|tool| compiler.tool(tool.llvm_name).is_ok());
    OWN_TOOLS.into_iter().chain(of_llvm.map(|tool| tool.name))
}

/// The architecture of a triple that GCC has for bare metal.
fn arch_of(triple: &str) -> Result<Arch> {
    let (name, rest) = triple.split_once('-').unwrap_or_default();
    let is_elf = ["elf", "none-elf", "unknown-elf"].contains(&rest);
    match name {
        "arm" if rest == "none-eabi" => Ok(Arch::Arm),
        "aarch64" if is_elf => Ok(Arch::Aarch64),
        "riscv" | "riscv32" if is_elf => Ok(Arch::Riscv32),
        "riscv64" if is_elf => Ok(Arch::Riscv64),
        _ => {
            let usual =
                ["arm-none-eabi", "aarch64-none-elf", "riscv32-unknown-elf", "riscv64-unknown-elf", "riscv-none-elf"];
            let error = Error::bad_input(format!("`{triple}` is none of GCC's triples for bare metal"));
            let hint = match triple.contains("-linux") {
                true => "for Linux and Android, `export env` writes `TRIPLE-gcc` and its kin",
                false => "name one of those; your build's `-mcpu` and `-mfloat-abi` choose the chip",
            };
            Err(error.detail(format!("`export gcc` has the tools for {}", quoted_list(usual))).hint(hint))
        }
    }
}

/// Refuses an export whose every command would fail.
pub fn check_preset(triple: &str, preset: &[String]) -> Result<()> {
    let arch = arch_of(triple)?;
    KilnOptions::parse(preset.iter().map(String::as_str))?;
    line::Line::read(arch, false, preset)?.chip.for_clang(triple, arch, false).map(drop)
}

/// One export's tools.
struct Toolset {
    store: Store,
    /// As the tools' names spell it.
    triple: String,
    arch: Arch,
    /// The folder that holds the tools.
    bin: PathBuf,
    /// The flags that the export was given besides the triple.
    preset: Vec<String>,
    /// The tool's arguments as it got them, which need not be UTF-8.
    typed: Vec<OsString>,
}

impl Toolset {
    fn llvm(&self) -> Result<Compiler> {
        Compiler::find(&self.store)
    }

    /// The tool's arguments, with the words of its response files.
    fn words(&self) -> Result<Vec<String>> {
        args::expand_response_files(&Vec::from_iter(self.typed.iter().map(|word| word.to_string_lossy().into_owned())))
    }

    fn with_original_bytes(&self, words: impl IntoIterator<Item = String>) -> Vec<OsString> {
        super::arguments::with_original_bytes(words.into_iter().map(OsString::from).collect(), &self.typed)
    }
}

/// `words` are the tool's name, the triple, the tools' folder, the export's flags, `--`, and the tool's arguments.
pub fn run(words: &[OsString]) -> Result<u8> {
    let mut halves = words.splitn(2, |word| word == "--");
    let own = Vec::from_iter(halves.next().unwrap_or_default().iter().map(|word| word.to_string_lossy().into_owned()));
    let ([name, triple, bin, preset @ ..], Some(typed)) = (own.as_slice(), halves.next()) else {
        return Err(not_from_export());
    };
    let (store, arch) = (Store::from_env()?, arch_of(triple)?);
    let tools = Toolset {
        store,
        arch,
        triple: triple.clone(),
        bin: bin.into(),
        preset: preset.to_vec(),
        typed: typed.to_vec(),
    };
    match name.as_str() {
        "gcc" | "cc" | "g++" | "c++" | "cpp" => compiler::run(&tools, name),
        "as" => assembler::run(&tools),
        "ld" => linker::run(&tools),
        _ => binutils::TOOLS.iter().find(|tool| tool.name == name).ok_or_else(not_from_export)?.run(&tools),
    }
}

fn not_from_export() -> Error {
    Error::bad_input(format!("`{COMMAND}` is only for the tools that `export gcc` writes"))
        .hint("run `crosskiln export gcc --out DIR -- --target=TRIPLE`, and use the tools in `DIR/bin`")
}

/// The error for an option whose effect LLVM cannot give.
fn refusal(option: &str, cause: &str, next_step: &str) -> Error {
    Error::bad_input(format!("`{option}` cannot be obeyed")).detail(cause).hint(next_step)
}

/// Whether a list of names has this one. In the list, a final `*` matches any rest.
fn is_listed(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|known| known.strip_suffix('*').map_or(known == name, |start| name.starts_with(start)))
}
