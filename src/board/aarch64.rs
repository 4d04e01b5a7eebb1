//! QEMU's AArch64 CPUs, on the `virt` board.

use super::{KIB, MIB, Machine, Memory, Qemu, Request, no_cpu_with};
use crate::error::{Error, Result};
use crate::process::words;
use crate::target::{Target, UNALIGNED, property};

const VIRT_RAM: u64 = 0x4000_0000;

const ARMV8_0: [&str; 7] = [UNALIGNED, "v8a", "fp-armv8", "neon", "crc", "aes", "sha2"];
const ARMV8_2: [&str; 7] = ["v8.1a", "v8.2a", "lse", "rdm", "rcpc", "dotprod", "fullfp16"];

/// Extensions that compilers use unasked, and the QEMU release whose `max` CPU first has them.
const LATE_EXTENSIONS: [(&str, (u32, u32)); 8] = [
    ("mops", (8, 2)),
    ("cssc", (10, 2)),
    ("lse128", (10, 2)),
    ("sve2p1", (10, 1)),
    ("rcpc3", UNRELEASED),
    ("cmpbr", UNRELEASED),
    ("cpa", UNRELEASED),
    ("fprcvt", UNRELEASED),
];
const UNRELEASED: (u32, u32) = (u32::MAX, 0);

pub(super) fn memory(target: &Target) -> Memory {
    // QEMU puts a device tree at the start of RAM.
    let flash = VIRT_RAM + 2 * MIB;
    if target.option("-mcmodel") == Some("tiny") {
        // Code reaches only 1 MiB.
        return Memory::new((flash, 640 * KIB), (flash + 640 * KIB, 380 * KIB));
    }
    Memory::new((flash, 14 * MIB), (VIRT_RAM + 16 * MIB, 16 * MIB))
}

pub(super) fn choose(request: &Request, qemu: &Qemu) -> Result<Machine> {
    let code = request.code;
    if code.setting(property::PROFILE) == Some("R") {
        return Err(
            Error::failed("QEMU has no AArch64 CPU of the R profile").hint("run it on hardware, or on an Arm FVP")
        );
    }
    let too_new = LATE_EXTENSIONS.iter().filter(|(name, since)| code.has(name) && qemu.version < *since);
    let too_new = words(too_new.map(|(name, _)| name));
    if !too_new.is_empty() {
        return Err(no_cpu_with(&too_new));
    }
    let within = |sets: &[&[&str]]| request.exact && code.features.iter().all(|f| sets.concat().contains(&f.as_str()));
    let named_or_first = |alike: &[&str]| request.cpu.filter(|cpu| alike.contains(cpu)).unwrap_or(alike[0]).to_owned();
    let cpu = if within(&[&ARMV8_0]) {
        named_or_first(&["cortex-a53", "cortex-a35", "cortex-a57", "cortex-a72"])
    } else if within(&[&ARMV8_0, &ARMV8_2]) {
        named_or_first(&["cortex-a76", "neoverse-n1"])
    } else {
        let spare = |feature: &str| if request.exact && !code.has(feature) { "off" } else { "on" };
        let vectors = if spare("sme") == "on" { "on" } else { spare("sve") };
        // The architected algorithm for pointer authentication is very slow to emulate.
        format!("max,pauth-impdef=on,sve={vectors},sme={}", spare("sme"))
    };
    let (name, base) = if request.lowest() >= VIRT_RAM { ("virt", VIRT_RAM) } else { ("none", 0) };
    // The default network card needs a ROM that is packaged apart.
    let args = [request.memory_args(base), words(["-nic", "none"])].concat();
    Ok(Machine { name: name.into(), cpu, args, ..Machine::default() })
}
