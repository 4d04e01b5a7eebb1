//! Finds instructions that a target lacks, with LLVM's disassembler.
//!
//! Code is disassembled twice: as the target would read it, and with every extension on. What only the second knows is
//! a stray instruction. What neither knows is data or a deliberate trap.

mod aarch64;
mod arm;

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Object, elf};
use crate::base::{Result, fixed_regex, process};
use crate::clang::Compiler;
use crate::machine::{Arch, System, Target};
use crate::store::{Inputs, Store};

const UNKNOWN: &str = "<unknown>";

/// Functions of LLVM's runtimes and musl that use an extension only once they have found it, or for a caller that has it.
#[rustfmt::skip]
const GUARDED_STARTS: [&str; 12] = [
    "__aarch64_cas", "__aarch64_swp", "__aarch64_ld", "__arm_sme", "__arm_sc", "__arm_tpidr2", "__arm_za",
    "__arm_get_current_vg", "__emupac", "__a_barrier_", "__a_cas_", "__a_gettp_",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Stray {
    pub function: String,
    pub instruction: String,
}

/// The stray instructions of each object. Only Arm and AArch64 need this, since RISC-V's attributes say all.
pub fn strays(store: &Store, compiler: &Compiler, objects: &[&Object], target: &Target) -> Result<Vec<Vec<Stray>>> {
    let disassembler = Disassembler { store, compiler, target };
    let mut found = match target.code.arch {
        Arch::Arm => arm::strays(&disassembler, objects)?,
        _ => aarch64::strays(&disassembler, objects)?,
    };
    let is_m_profile = crate::machine::arm::is_m_profile(&target.code);
    for (strays, object) in found.iter_mut().zip(objects) {
        // Go's code asks for each extension before it uses it.
        if !strays.is_empty() && elf::has_section(&object.bytes, ".go.buildinfo") {
            strays.clear();
        }
        strays.retain(|stray| !stray.is_guarded(target) && (is_m_profile || !stray.is_for_system_software()));
        for stray in strays {
            stray.function = super::demangle(&stray.function);
        }
    }
    Ok(found)
}

impl Stray {
    fn mnemonic(&self) -> &str {
        self.instruction.split(' ').next().unwrap_or_default()
    }

    fn is_guarded(&self, target: &Target) -> bool {
        GUARDED_STARTS.iter().any(|start| self.function.starts_with(start))
            || self.function.contains("libunwind")
            // Scudo tags memory, and sums it in hardware, only if the kernel says that the CPU can.
            || self.function.contains("N5scudo")
            // Linux's C libraries save the floating-point registers if the kernel says that there are any.
            || (target.system.has_os() && ["setjmp", "longjmp"].contains(&self.function.trim_start_matches('_')))
            // Clang's name for one version of a `target_clones` or `target_version` function.
            || self.function.contains("._M")
            // The builtins' SME routines reach this `cntd` only once they have found SME.
            || (self.function == "do_abort" && self.mnemonic() == "cntd")
            || (target.system == System::Glibc && self.is_guarded_by_glibc())
    }

    /// glibc chooses among its versions of `memcpy` and the like at start-up, and tags its heap only if the CPU can.
    fn is_guarded_by_glibc(&self) -> bool {
        static VERSIONS: LazyLock<Regex> = LazyLock::new(|| {
            fixed_regex::text(
                "^__(mem(chr|cpy|move|set)_(a64fx|mops|neon|oryon1|sve|sve_zva64|vfp)$|libc_mtag_|libc_arm_za_)",
            )
        });
        static HEAP: LazyLock<Regex> = LazyLock::new(|| {
            fixed_regex::text(r"^(_int_|_mid_|__libc_|__)?(c?free|(c|m|re|p?v)alloc|memalign|malloc_usable_size)(\.|$)")
        });
        VERSIONS.is_match(&self.function)
            || (HEAP.is_match(&self.function) && ["ldg", "gmi", "irg"].contains(&self.mnemonic()))
    }

    /// No flag of clang's says whether a core has a monitor, a hypervisor or other cores.
    fn is_for_system_software(&self) -> bool {
        ["smc", "hvc", "eret", "pldw", "mrs", "msr"].contains(&self.mnemonic())
    }
}

struct Disassembler<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    target: &'a Target,
}

/// A stray instruction in a listing.
struct Found {
    file: String,
    address: u64,
    stray: Stray,
}

impl Disassembler<'_> {
    fn narrow_options(&self) -> Vec<String> {
        let features: Vec<String> = self.target.backend_features().map(|feature| format!("+{feature}")).collect();
        vec![format!("--triple={}", self.target.triple()), format!("--mattr={}", features.join(","))]
    }

    /// The memo's question for the strays of the code with this digest.
    fn question(&self, digest: String) -> Inputs {
        Inputs::default()
            .with("strays in", digest)
            .with("for", self.narrow_options().join(" "))
            .with("compiler", &self.compiler.identity)
    }

    /// The strays of these files of the folder. `wide_options` turn every extension on.
    fn compare(&self, folder: &Path, files: &[String], wide_options: &[String]) -> Result<Vec<Found>> {
        let disassemble = |options: &[String]| -> Result<String> {
            let mut command = process::clean(self.compiler.tool("llvm-objdump")?);
            process::stdout(command.current_dir(folder).args(["-d", "--no-show-raw-insn"]).args(options).args(files))
        };
        let narrow = disassemble(&self.narrow_options())?;
        if !narrow.contains(UNKNOWN) {
            return Ok(Vec::new());
        }
        let wide = disassemble(wide_options)?;
        let known: HashMap<Place, &str> = lines(&wide).map(|line| (line.place, line.instruction)).collect();
        let stray = |line: Line| {
            let known = known.get(&line.place).filter(|known| line.instruction == UNKNOWN && **known != UNKNOWN)?;
            let instruction = known.split_whitespace().collect::<Vec<_>>().join(" ");
            let stray = Stray { function: line.function.to_owned(), instruction };
            Some(Found { file: line.file.to_owned(), address: line.place.1, stray })
        };
        Ok(lines(&narrow).filter_map(stray).collect())
    }
}

/// Where an instruction is: the number of its section among all that were listed, and its address.
type Place = (usize, u64);

struct Line<'a> {
    place: Place,
    file: &'a str,
    function: &'a str,
    instruction: &'a str,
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
            let place = (section, u64::from_str_radix(address.trim(), 16).ok()?);
            return Some(Line { place, file, function, instruction: instruction.trim() });
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_glibcs_own_names_pass_as_guarded() {
        let passes = |function: &str, instruction: &str| {
            Stray { function: function.into(), instruction: instruction.into() }.is_guarded_by_glibc()
        };
        assert!(passes("__memcpy_sve", "cntb x6") && passes("_mid_memalign.isra.0", "ldg x0, [x0]"));
        assert!(
            !passes("__memory_pool", "cntb x6") && !passes("pool_alloc", "irg x0, x0") && !passes("free", "cntb x6")
        );
    }

    #[test]
    fn a_damaged_listing_never_panics() {
        let listing = "0:\tfile format elf32-littlearm\n\nDisassembly of section .text:\n\n00000000 <f>:\n       0:      \t<unknown>\n       4:      \tbx\tlr\n";
        let mut instructions = 0;
        crate::base::mutations::of_text(&[listing], 500, |listing| instructions += lines(listing).count());
        assert!(instructions > 500);
    }
}
