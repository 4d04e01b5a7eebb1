//! Finds instructions that a target lacks, with LLVM's disassembler.
//!
//! The file is disassembled twice: as the target would read it, and with every extension on. What only the second
//! knows is a stray instruction. What neither knows is data or a deliberate trap.

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;

use crate::compiler::Compiler;
use crate::error::Result;
use crate::process::{self, words};
use crate::target::{Arch, Target, arm};

const UNKNOWN: &str = "<unknown>";
/// The functions of LLVM's runtimes and musl that use an extension only once they have found it, or for a caller that has it.
const GUARDED: &str =
    "libunwind(::|_)|^__(aarch64_(cas|swp|ld)|arm_(sme|sc|tpidr2|za|get_current_vg)|emupac|a_(barrier|cas|gettp)_)";

pub struct Stray {
    /// The archive's member, if it is in one.
    pub member: Option<String>,
    pub function: String,
    pub instruction: String,
}

/// Where an instruction is: the number of its section among all that were listed, and its address.
type Place<'a> = (usize, &'a str);

struct Line<'a> {
    place: Place<'a>,
    file: &'a str,
    function: &'a str,
    instruction: &'a str,
}

/// For Arm and AArch64. RISC-V's attributes already say all. `skipped` are members of an archive.
pub fn strays(compiler: &Compiler, path: &Path, target: &Target, skipped: &[&str]) -> Result<Vec<Stray>> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("input");
    // The disassembler would add the features that the attributes name.
    let mut strip = process::clean(compiler.tool("llvm-objcopy")?);
    process::stdout(strip.arg("--remove-section=.ARM.attributes").arg(std::path::absolute(path)?).arg(&copy))?;
    if !skipped.is_empty() {
        process::stdout(process::clean(compiler.tool("llvm-ar")?).args(["dS", "--"]).arg(&copy).args(skipped))?;
    }
    let disassemble = |options: Vec<String>| -> Result<String> {
        let mut command = process::clean(compiler.tool("llvm-objdump")?);
        process::stdout(command.args(["-d", "-C", "--no-show-raw-insn"]).args(options).arg(&copy))
    };

    let features: Vec<String> = target.backend_features().map(|feature| format!("+{feature}")).collect();
    let narrow = disassemble(vec![format!("--triple={}", target.triple()), format!("--mattr={}", features.join(","))])?;
    if !narrow.contains(UNKNOWN) {
        return Ok(Vec::new());
    }
    let order = if target.code.big_endian { "eb" } else { "" };
    let wide = disassemble(match target.code.arch {
        Arch::Arm if arm::is_m_profile(&target.code) => {
            words([format!("--triple=thumb{order}v8.1m.main-none-eabi").as_str(), "--mcpu=cortex-m85"])
        }
        Arch::Arm => {
            words([format!("--triple=arm{order}v9a-none-eabi").as_str(), "--mcpu=cortex-a710", "--mattr=+crypto"])
        }
        _ => words(["--mattr=+all"]),
    })?;
    let known: HashMap<Place, &str> = lines(&wide).map(|line| (line.place, line.instruction)).collect();
    let stray = |line: Line| {
        let instruction = known.get(&line.place).filter(|known| line.instruction == UNKNOWN && **known != UNKNOWN)?;
        let member =
            line.file.strip_suffix(')').and_then(|file| file.split_once("input(")).map(|(_, member)| member.to_owned());
        let instruction = instruction.split_whitespace().collect::<Vec<_>>().join(" ");
        Some(Stray { member, function: line.function.to_owned(), instruction })
    };
    // Every Arm core has these, but LLVM decodes them only from Armv6 on.
    let multiply =
        Regex::new("^(mul|mla|[us]mull|[us]mlal)s?(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)? ").expect("it is valid");
    let is_classic = target.code.has("armv4") && !target.code.has("armv6");
    let guarded = Regex::new(GUARDED).expect("it is valid");
    let is_harmless = |stray: &Stray| {
        // The builtins' SME routines reach it only once they have found SME.
        let is_sme_abort = stray.function == "do_abort" && stray.instruction.starts_with("cntd ");
        is_sme_abort || guarded.is_match(&stray.function) || (is_classic && multiply.is_match(&stray.instruction))
    };
    Ok(lines(&narrow).filter_map(stray).filter(|stray| !is_harmless(stray)).collect())
}

fn lines(listing: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut file, mut section, mut function) = ("", 0, "");
    listing.lines().filter_map(move |line| {
        if let Some((name, _)) = line.split_once(":\tfile format ") {
            file = name;
        } else if line.starts_with("Disassembly of section ") {
            section += 1;
        } else if let Some((_, name)) = line.strip_suffix(">:").and_then(|label| label.split_once(" <")) {
            function = name;
        } else if let Some((address, instruction)) = line.split_once(':') {
            return Some(Line { place: (section, address.trim()), file, function, instruction: instruction.trim() });
        }
        None
    })
}
