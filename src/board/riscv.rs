//! QEMU's RISC-V CPU, with each extension switched on or off to match the program.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{MIB, Machine, Memory, Qemu, Request, no_cpu_with};
use crate::error::Result;
use crate::process::words;
use crate::target::{Arch, Code, UNALIGNED, riscv};

const VIRT_RAM: u64 = 0x8000_0000;

/// A property of QEMU's generic CPU that is on or off.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CpuProperty {
    pub name: String,
}

/// Where QEMU lacks the first, it gets the rest, which include it.
const SUPERSETS: [(&str, &[&str]); 11] = [
    ("zca", &["c"]),
    ("zcf", &["c"]),
    ("zcd", &["c"]),
    ("zaamo", &["a"]),
    ("zalrsc", &["a"]),
    ("zmmul", &["m"]),
    ("zve32x", &["zve32f", "f"]),
    ("zve64x", &["zve64f", "f"]),
    ("zve64d", &["v", "d", "f"]),
    ("zvfh", &["zfh"]),
    ("zvfhmin", &["zfh"]),
];

/// Extensions that only promise something, that are hints, or that compilers use only when the source asks.
fn is_optional(extension: &str) -> bool {
    const PREFIXES: [&str; 13] =
        ["s", "zic", "zihint", "zihpm", "za64", "za128", "zama", "zawrs", "zkt", "zvkt", "zvl", "zimop", "zcmop"];
    extension != "zicond" && PREFIXES.iter().any(|prefix| extension.starts_with(prefix))
}

/// The unprivileged extensions that code can do without. The board needs the others as they are.
fn is_switchable(property: &str) -> bool {
    const LETTERS: [&str; 6] = ["m", "a", "f", "d", "c", "v"];
    let is_needed_by_startup = ["zicsr", "zifencei"].contains(&property);
    LETTERS.contains(&property) || (property.starts_with('z') && !is_needed_by_startup && !is_optional(property))
}

pub(super) fn memory(code: &Code) -> Memory {
    // `virt` has its RAM just beyond the reach of RV64's default code model, so that gets the empty machine.
    let reaches_virt = code.arch == Arch::Riscv32 || code.is_on(riscv::ANY_ADDRESS);
    let base = if reaches_virt { VIRT_RAM } else { 0x1000_0000 };
    Memory::new((base, 16 * MIB), (base + 16 * MIB, 16 * MIB))
}

pub(super) fn choose(request: &Request, qemu: &Qemu) -> Result<Machine> {
    let code = request.code;
    // Releases differ in the letter case of the names.
    let property =
        |extension: &str| qemu.riscv_properties.iter().find(|known| known.name.eq_ignore_ascii_case(extension));

    let mut wanted: BTreeSet<&str> = BTreeSet::new();
    let mut missing = Vec::new();
    for extension in code.features.iter().map(String::as_str).filter(|name| !["i", UNALIGNED].contains(name)) {
        match SUPERSETS.iter().find(|(part, _)| *part == extension) {
            _ if property(extension).is_some() => wanted.extend([extension]),
            Some((_, superset)) => wanted.extend(*superset),
            None if is_optional(extension) => {}
            None => missing.push(extension.to_owned()),
        }
    }
    if !missing.is_empty() {
        return Err(no_cpu_with(&missing));
    }
    if wanted.contains("m") {
        wanted.remove("zmmul");
    }

    // A file without attributes gets QEMU's defaults.
    let states_extensions = request.exact || !code.features.is_empty();
    let mut cpu = vec![if code.arch == Arch::Riscv32 { "rv32" } else { "rv64" }.to_owned()];
    for known in &qemu.riscv_properties {
        let extension = known.name.to_ascii_lowercase();
        if wanted.contains(extension.as_str()) && !extension.starts_with('s') {
            cpu.push(format!("{}=true", known.name));
        } else if is_switchable(&extension) && states_extensions {
            cpu.push(format!("{}=false", known.name));
        }
    }
    if wanted.contains("v") && qemu.version < (8, 1) {
        // Or QEMU says on every run which version it assumes.
        cpu.push("vext_spec=v1.0".into());
    }
    let vector_bits = code.features.iter().filter_map(|name| name.strip_prefix("zvl")?.strip_suffix('b')?.parse().ok());
    cpu.extend(vector_bits.max().filter(|bits: &u32| *bits > 128).map(|bits| format!("vlen={bits}")));

    let (name, args) = if request.lowest() >= VIRT_RAM {
        ("virt", [request.memory_args(VIRT_RAM), words(["-bios", "none"])].concat())
    } else {
        ("none", request.memory_args(0))
    };
    let has = |extension: &str| code.has(extension) || (extension == "a" && code.has("zaamo") && code.has("zalrsc"));
    let spare = words(wanted.into_iter().filter(|extension| !has(extension)));
    Ok(Machine { name: name.into(), cpu: cpu.join(","), args, spare, ..Machine::default() })
}
