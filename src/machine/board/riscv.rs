//! QEMU's RISC-V CPU, with each extension switched on or off to match the program.

use std::collections::{BTreeMap, BTreeSet};

use super::{MIB, Machine, Memory, Qemu, Request, no_cpu_with, refused};
use crate::base::{Result, words};
use crate::machine::{Arch, Code, Property, UNALIGNED};

pub(super) const VIRT_RAM: u64 = 0x8000_0000;

/// Each round settles one of QEMU's objections, and real ones take two or three.
const MOST_ROUNDS: usize = 24;

/// Extensions that some QEMUs lack, each with the larger ones that include it and are switched on in its place.
#[rustfmt::skip]
const SUPERSETS: [(&str, &[&str]); 11] = [
    ("zca", &["c"]), ("zcf", &["c"]), ("zcd", &["c"]), ("zaamo", &["a"]), ("zalrsc", &["a"]), ("zmmul", &["m"]),
    ("zve32x", &["zve32f", "f"]), ("zve64x", &["zve64f", "f"]), ("zve64d", &["v", "d", "f"]), ("zvfh", &["zfh"]),
    ("zvfhmin", &["zfh"]),
];

/// Extensions that only promise something, that are hints, or that compilers use only when the source asks.
fn is_optional(extension: &str) -> bool {
    const PREFIXES: [&str; 13] =
        ["s", "zic", "zihint", "zihpm", "za64", "za128", "zama", "zawrs", "zkt", "zvkt", "zvl", "zimop", "zcmop"];
    extension != "zicond" && PREFIXES.iter().any(|prefix| extension.starts_with(prefix))
}

/// Start-up code needs these whatever the program's flags say, and QEMU has them on by default.
fn is_always_on(extension: &str) -> bool {
    ["i", "zicsr", "zifencei", UNALIGNED].contains(&extension)
}

/// The unprivileged extensions that code can do without. The board needs the others as they are.
fn is_switchable(property: &str) -> bool {
    const LETTERS: [&str; 6] = ["m", "a", "f", "d", "c", "v"];
    LETTERS.contains(&property) || (property.starts_with('z') && !is_always_on(property) && !is_optional(property))
}

pub(super) fn memory(code: &Code) -> Memory {
    // `virt` has its RAM just beyond the reach of RV64's default code model, so that gets the empty machine.
    let reaches_virt = code.arch == Arch::Riscv32 || code.is_on(Property::AnyAddress);
    let base = if reaches_virt { VIRT_RAM } else { 0x1000_0000 };
    Memory::new((base, 16 * MIB), (base + 16 * MIB, 16 * MIB))
}

pub(super) fn choose_cpu(request: &Request, qemu: &dyn Qemu) -> Result<Machine> {
    let code = request.code;
    let model = if code.arch == Arch::Riscv32 { "rv32" } else { "rv64" };
    // Releases differ in the letter case of the names. Where one has both, the lower case comes later and wins.
    let switches = qemu.cpu_switches(&format!("{model}-riscv-cpu"))?;
    let spellings: BTreeMap<String, String> = switches.into_iter().map(|name| (name.to_lowercase(), name)).collect();

    let has = |extension: &str| code.has(extension) || (extension == "a" && code.has("zaamo") && code.has("zalrsc"));
    let mut wanted: BTreeSet<&str> = has("a").then_some("a").into_iter().collect();
    let mut missing = Vec::new();
    for extension in code.features.iter().map(String::as_str).filter(|name| !is_always_on(name)) {
        match SUPERSETS.iter().find(|(part, _)| *part == extension) {
            _ if spellings.contains_key(extension) => wanted.extend([extension]),
            Some((_, superset)) => wanted.extend(*superset),
            None if is_optional(extension) => {}
            None => missing.push(extension.to_owned()),
        }
    }
    if !missing.is_empty() {
        return Err(no_cpu_with(&missing));
    }

    // A file without attributes gets QEMU's defaults.
    let states_extensions = request.exact || !code.features.is_empty();
    let mut settings = BTreeMap::new();
    for extension in spellings.keys() {
        // M includes Zmmul, and QEMU warns if it is told of both.
        let is_implied = extension == "zmmul" && wanted.contains("m");
        let is_wanted = wanted.contains(extension.as_str()) && !extension.starts_with('s');
        if !is_implied && (is_wanted || (is_switchable(extension) && states_extensions)) {
            settings.insert(extension.clone(), is_wanted);
        }
    }
    let vector_bits = code.features.iter().filter_map(|name| name.strip_prefix("zvl")?.strip_suffix('b')?.parse().ok());
    let mut values =
        Vec::from_iter(vector_bits.max().filter(|bits: &u32| *bits > 128).map(|bits| format!("vlen={bits}")));

    let mut round = 0;
    loop {
        round += 1;
        let switches = settings.iter().map(|(name, is_on)| format!("{}={is_on}", spellings.get(name).unwrap_or(name)));
        let cpu = [model.to_owned()].into_iter().chain(switches).chain(values.clone()).collect::<Vec<_>>().join(",");
        match qemu.objection(&cpu)? {
            Some(objection) if round < MOST_ROUNDS && concede(&objection.text, &mut settings, &mut values) => {}
            Some(objection) if objection.is_refusal => return Err(refused(&objection.text)),
            _ => {
                let spare = words(settings.iter().filter(|(name, is_on)| **is_on && !has(name)).map(|(name, _)| name));
                return Ok(Machine { cpu, spare, ..Machine::default() });
            }
        }
    }
}

/// A CPU that the user named, as QEMU must be told of it. Despite `zcd=false`, QEMU 10.0 decodes Zcd while C and D are
/// on, and so takes the instructions of Zcmp and Zcmt for loads and stores.
pub fn named_cpu(cpu: &str, code: &Code) -> String {
    let is_off =
        |name: &str| cpu.split(',').any(|part| ["false", "off"].iter().any(|no| part == format!("{name}={no}")));
    if (code.has("zcmp") || code.has("zcmt")) && is_off("zcd") && !is_off("c") && !is_off("d") {
        return format!("{cpu},{}=false", if code.has("d") { "zca=true,c" } else { "d" });
    }
    cpu.to_owned()
}

/// Changes the one setting that QEMU's objection points to. False if there is none that the program can do without.
fn concede(objection: &str, settings: &mut BTreeMap<String, bool>, values: &mut Vec<String>) -> bool {
    const VECTOR_VERSION: &str = "vext_spec=v1.0";
    // QEMU writes the extensions of one letter in capitals, which tells `A` from the article.
    let parts = objection.split(|c: char| !c.is_ascii_alphanumeric());
    let named = words(parts.filter(|word| *word != "a").map(str::to_lowercase));
    let switched_off = named.iter().find(|name| settings.get(*name) == Some(&false));
    let left_alone =
        named.iter().find(|name| name.starts_with('z') && !is_always_on(name) && !settings.contains_key(*name));
    let is_about_a_name = objection.contains("not found") || objection.contains("deprecated");
    match (left_alone, switched_off) {
        _ if objection.contains("vector version") && !values.iter().any(|value| value == VECTOR_VERSION) => {
            values.push(VECTOR_VERSION.into());
        }
        // qemu-user is of another release than the QEMU that listed the names.
        (_, Some(name)) if is_about_a_name => drop(settings.remove(name)),
        _ if is_about_a_name => return false,
        // A default extension needs one that the program lacks: "Zawrs extension requires A extension".
        (Some(name), _) => drop(settings.insert(name.clone(), false)),
        // QEMU has one of the program's extensions only together with another.
        (None, Some(name)) => drop(settings.insert(name.clone(), true)),
        (None, None) => return false,
    }
    true
}
