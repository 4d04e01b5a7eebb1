//! QEMU's AArch64 CPUs, on the `virt` board.

use super::{KIB, MIB, Machine, Memory, Qemu, Request, first_taken, no_cpu_with};
use crate::base::{Error, Result, words};
use crate::machine::{Code, Property, UNALIGNED};

pub(super) const VIRT_RAM: u64 = 0x4000_0000;

const ARMV8_0: [&str; 7] = [UNALIGNED, "v8a", "fp-armv8", "neon", "crc", "aes", "sha2"];
const ARMV8_2: [&str; 7] = ["v8.1a", "v8.2a", "lse", "rdm", "rcpc", "dotprod", "fullfp16"];

/// The registers in which a CPU lists its extensions, each by the `CRm` and `op2` of its encoding.
type IdRegister = (u32, u32);
const ISAR0: IdRegister = (6, 0);
const ISAR1: IdRegister = (6, 1);
const ISAR2: IdRegister = (6, 2);
const ISAR3: IdRegister = (6, 3);
const ZFR0: IdRegister = (4, 4);

/// Extensions that compilers use unasked and that not every QEMU has. With each: its register, the lowest bit of its
/// four-bit field, and the least value that means that the CPU has it.
const LATE_EXTENSIONS: [(&str, IdRegister, u32, u64); 9] = [
    ("lse128", ISAR0, 20, 3),
    ("rcpc3", ISAR1, 20, 3),
    ("mops", ISAR2, 16, 1),
    ("cssc", ISAR2, 52, 1),
    ("cmpbr", ISAR2, 52, 2),
    ("cpa", ISAR3, 0, 1),
    ("fprcvt", ISAR3, 28, 1),
    ("sve2p1", ZFR0, 0, 2),
    ("sve2p2", ZFR0, 0, 3),
];

/// QEMU puts a device tree at the start of RAM.
const FLASH: u64 = VIRT_RAM + 2 * MIB;
pub(super) const MEMORY: Memory = Memory::new((FLASH, 14 * MIB), (VIRT_RAM + 16 * MIB, 16 * MIB));
/// Code of the tiny model reaches only 1 MiB.
pub(super) const TINY_MEMORY: Memory = Memory::new((FLASH, 640 * KIB), (FLASH + 640 * KIB, 380 * KIB));

pub(super) fn choose_cpu(request: &Request, qemu: &dyn Qemu) -> Result<Machine> {
    let code = request.code;
    if code.setting(Property::Profile) == Some("R") {
        return Err(
            Error::failed("QEMU has no AArch64 CPU of the R profile").hint("run it on hardware, or on an Arm FVP")
        );
    }
    let lacking = late_extensions_lacking(code, qemu)?;
    if !lacking.is_empty() {
        return Err(no_cpu_with(&lacking));
    }
    let within = |sets: &[&[&str]]| request.exact && code.features.iter().all(|f| sets.concat().contains(&f.as_str()));
    let alike: &[&str] = if within(&[&ARMV8_0]) {
        &["cortex-a53", "cortex-a35", "cortex-a57", "cortex-a72"]
    } else if within(&[&ARMV8_0, &ARMV8_2]) {
        &["cortex-a76", "neoverse-n1"]
    } else {
        &[]
    };
    let mut choices = words(request.cpu.filter(|cpu| alike.contains(cpu)).iter().chain(alike.first()));
    let spare = |feature: &str| if request.exact && !code.has(feature) { "off" } else { "on" };
    let vectors = if spare("sme") == "on" { "on" } else { spare("sve") };
    // The architected algorithm for pointer authentication is very slow to emulate.
    choices.extend([format!("max,pauth-impdef=on,sve={vectors},sme={}", spare("sme")), "max".into()]);
    Ok(Machine { cpu: first_taken(qemu, &choices)?, ..Machine::default() })
}

/// The extensions that the code may use and QEMU's most capable CPU lacks.
fn late_extensions_lacking(code: &Code, qemu: &dyn Qemu) -> Result<Vec<String>> {
    let mut lacking = Vec::new();
    for (name, register, shift, least) in LATE_EXTENSIONS.into_iter().filter(|(name, ..)| code.has(name)) {
        if read_id_register(register, qemu)?.is_some_and(|value| (value >> shift) & 0xf < least) {
            lacking.push(name.to_owned());
        }
    }
    Ok(lacking)
}

fn read_id_register((crm, op2): IdRegister, qemu: &dyn Qemu) -> Result<Option<u64>> {
    let instructions = [
        0xd538_0002 | (crm << 8) | (op2 << 5), // mrs x2, REGISTER
        0x1400_0001,                           // b .+4
        0xd280_0300,                           // mov x0, #0x18, the semihosting exit
        0xd45e_0000,                           // hlt #0xf000
    ];
    let dump = qemu.register_dump("max", &instructions)?;
    Ok(dump.and_then(|dump| u64::from_str_radix(dump.rsplit_once("X02=")?.1.get(..16)?, 16).ok()))
}
