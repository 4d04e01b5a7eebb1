//! QEMU's boards: which one runs some code, and the memory map that a program needs for it.

mod aarch64;
mod address_map;
mod arm;
mod riscv;

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;

use super::note::Note;
use super::{Arch, Code, Target, describe_features};
use crate::base::host::{self, Tool};
use crate::base::{Error, Result, words};
pub use address_map::AddressMap;
pub use riscv::named_cpu;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Region {
    pub start: u64,
    pub size: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Memory {
    /// Where the CPU looks for its vectors, if that is too small for the program.
    pub boot: Option<Region>,
    pub flash: Region,
    pub ram: Region,
    pub stack_size: u64,
}

impl Memory {
    /// The map of the board that `run` picks for the target.
    pub fn of(target: &Target) -> Self {
        match target.code.arch {
            Arch::Aarch64 if target.option("-mcmodel") == Some("tiny") => aarch64::TINY_MEMORY,
            _ => Self::usual(&target.code),
        }
    }

    /// As `of`, as far as the code alone tells.
    pub fn usual(code: &Code) -> Self {
        match code.arch {
            Arch::Arm => arm::memory(code),
            Arch::Aarch64 => aarch64::MEMORY,
            Arch::Riscv32 | Arch::Riscv64 => riscv::memory(code),
            Arch::X86_64 | Arch::I386 => Self::new((0, 0), (0, 0)),
        }
    }

    const fn new(flash: (u64, u64), ram: (u64, u64)) -> Self {
        Self {
            boot: None,
            flash: Region { start: flash.0, size: flash.1 },
            ram: Region { start: ram.0, size: ram.1 },
            stack_size: ram.1 / 8,
        }
    }
}

/// What a program asks of a board.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub code: &'a Code,
    /// Whether `code` is known to cover the whole program. If not, the most capable CPU is the safe choice.
    pub exact: bool,
    /// Clang's name for its CPU, which is the one to use if QEMU has it.
    pub cpu: Option<&'a str>,
    /// The addresses that it occupies.
    pub memory: &'a [Range<u64>],
}

impl Request<'_> {
    fn lowest(&self) -> u64 {
        self.memory.iter().map(|range| range.start).min().unwrap_or(0)
    }

    /// `-m` for a machine whose memory starts at `base`. The stack lies above what the ELF file lists.
    fn memory_args(&self, base: u64) -> Vec<String> {
        let highest = self.memory.iter().map(|range| range.end).max().unwrap_or(base);
        let size = highest.saturating_sub(base).div_ceil(MIB) + 128;
        vec!["-m".into(), format!("{}M", size.next_multiple_of(2))]
    }
}

#[derive(Default)]
pub struct Machine {
    pub name: String,
    /// QEMU's `-cpu`, with properties. Empty for the board's own.
    pub cpu: String,
    pub args: Vec<String>,
    /// Extensions that the CPU lacks, but that compilers use only when the source asks for them.
    pub unemulated: Vec<String>,
    /// Extensions that the program lacks, and that QEMU has only together with some that it needs.
    pub spare: Vec<String>,
}

/// The questions that the QEMU in use answers. What its CPUs take changes with each release.
pub trait Qemu {
    /// What QEMU says against this `-cpu`. `None` if it has no complaint.
    fn objection(&self, cpu: &str) -> Result<Option<Objection>>;

    /// The properties of a type of CPU that are on or off.
    fn cpu_switches(&self, model: &str) -> Result<Vec<String>>;

    /// Runs instructions that end in a semihosting exit, and gives QEMU's dumps of the registers after each branch.
    /// `None` from qemu-user.
    fn register_dump(&self, cpu: &str, instructions: &[u32]) -> Result<Option<String>>;
}

pub struct Objection {
    pub text: String,
    /// False if QEMU only warns, and starts anyway.
    pub is_refusal: bool,
}

/// The first of these values of `-cpu` that QEMU takes without a word, or else the first that it only warns of.
fn first_taken(qemu: &dyn Qemu, cpus: &[String]) -> Result<String> {
    let (mut warned_of, mut refusal) = (None, String::new());
    for cpu in cpus {
        match qemu.objection(cpu)? {
            None => return Ok(cpu.clone()),
            Some(objection) if objection.is_refusal => refusal = objection.text,
            Some(_) => warned_of = warned_of.or(Some(cpu)),
        }
    }
    warned_of.cloned().ok_or_else(|| refused(&refusal))
}

fn refused(reason: &str) -> Error {
    Error::failed("this QEMU refuses the CPU that the program needs")
        .detail(reason)
        .hint("use another QEMU, or name a CPU with `--cpu`")
}

pub fn emulator(arch: Arch) -> Tool {
    match arch {
        Arch::Arm => host::QEMU_ARM,
        Arch::Aarch64 => host::QEMU_AARCH64,
        Arch::Riscv32 => host::QEMU_RISCV32,
        Arch::Riscv64 => host::QEMU_RISCV64,
        Arch::X86_64 | Arch::I386 => user_emulator(&Code::new(arch, false)),
    }
}

/// The QEMU that runs a Linux program.
pub fn user_emulator(code: &Code) -> Tool {
    let program = match (code.arch, code.big_endian) {
        (Arch::Arm, false) => "qemu-arm",
        (Arch::Arm, true) => "qemu-armeb",
        (Arch::Aarch64, false) => "qemu-aarch64",
        (Arch::Aarch64, true) => "qemu-aarch64_be",
        (Arch::Riscv32, _) => "qemu-riscv32",
        (Arch::Riscv64, _) => "qemu-riscv64",
        (Arch::X86_64, _) => "qemu-x86_64",
        (Arch::I386, _) => "qemu-i386",
    };
    Tool { program, package: "qemu-user" }
}

/// The machine that runs the program with the fewest extensions to spare.
pub fn choose(request: &Request, qemu: &dyn Qemu) -> Result<Machine> {
    let board = named_machine(generic_machine(request)?, request);
    let on_board = |cpu: Machine| Machine { name: board.name, args: board.args, ..cpu };
    match request.code.arch {
        Arch::Arm if crate::machine::arm::is_m_profile(request.code) => arm::choose_m_board(request),
        Arch::Arm => arm::choose_cpu(request, qemu).map(on_board),
        Arch::Aarch64 => aarch64::choose_cpu(request, qemu).map(on_board),
        _ => riscv::choose_cpu(request, qemu).map(on_board),
    }
}

/// Of the two machines that take any CPU, the one with memory where the program lies.
pub fn generic_machine(request: &Request) -> Result<&'static str> {
    match request.code.arch {
        _ if request.code.big_endian => {
            Err(Error::failed("QEMU has no board that runs big-endian bare-metal programs")
                .hint("run it on hardware, or on an Arm FVP"))
        }
        Arch::X86_64 | Arch::I386 => Err(Error::failed("there is no board for x86")),
        Arch::Arm => Ok("none"),
        arch => Ok(if request.lowest() >= virt_ram(arch) { "virt" } else { "none" }),
    }
}

fn virt_ram(arch: Arch) -> u64 {
    if arch.is_riscv() { riscv::VIRT_RAM } else { aarch64::VIRT_RAM }
}

/// A value of `-machine` without its options, and for `virt` without its version.
pub fn machine_kind(name: &str) -> &str {
    let kind = name.split(',').next().unwrap_or_default().trim_start_matches("type=");
    if kind.starts_with("virt-") { "virt" } else { kind }
}

/// Whether QEMU is to get the program with `-kernel`, and not with its loader, which just jumps to the entry point.
pub fn boots_as_kernel(code: &Code, machine_kind: &str, memory: &[Range<u64>]) -> bool {
    // On `virt`, the loader leaves the device tree at the start of RAM. `-kernel` moves it to address 0 if the
    // program has parts both below and above that start, or begins there.
    let covers_device_tree =
        memory.iter().any(|part| part.start < aarch64::VIRT_RAM + MIB && part.end > aarch64::VIRT_RAM);
    let is_on_one_side = memory.iter().map(|part| part.start >= aarch64::VIRT_RAM).collect::<BTreeSet<_>>().len() < 2;
    match (code.arch, machine_kind) {
        // Only `-kernel` resets such a core through its vector table.
        _ if super::arm::is_m_profile(code) => true,
        (Arch::Arm, "virt") => covers_device_tree,
        (Arch::Aarch64, "virt") => covers_device_tree || is_on_one_side,
        (Arch::Aarch64, kind) => kind != "none",
        _ => false,
    }
}

pub fn takes_any_cpu(name: &str) -> bool {
    ["virt", "none"].contains(&machine_kind(name))
}

/// The named machine, with the arguments that it needs to start the program. Its CPU is named only if it has just one.
pub fn named_machine(name: &str, request: &Request) -> Machine {
    let (kind, arch) = (machine_kind(name), request.code.arch);
    let mut machine = arm::m_board(|board| board.machine == kind).unwrap_or_default();
    if takes_any_cpu(name) {
        machine.args.extend(request.memory_args(if kind == "virt" { virt_ram(arch) } else { 0 }));
    }
    machine.args.extend(match kind {
        "none" => Vec::new(),
        // Without this, QEMU's own firmware takes the program's place.
        _ if arch.is_riscv() => words(["-bios", "none"]),
        // The default network card needs a ROM that is packaged apart.
        "virt" => words(["-nic", "none"]),
        _ => Vec::new(),
    });
    Machine { name: name.into(), ..machine }
}

/// Where a raw image goes if the user does not say. `machine` is the one that the user named.
pub fn usual_load_address(code: &Code, note: Option<&Note>, machine: Option<&str>) -> Option<u64> {
    let machine = machine.or(note.and_then(|note| note.board.machine.as_deref())).map(machine_kind);
    match machine {
        // The boot ROMs of these jump to the start of RAM.
        Some("virt" | "spike" | "sifive_u") if code.arch.is_riscv() => Some(riscv::VIRT_RAM),
        None | Some("virt" | "none") => note.map(|_| Memory::usual(code).flash.start),
        Some(_) => None,
    }
}

/// The machine to use with a CPU that the user named, if that CPU has only one.
pub fn fixed_machine(cpu: &str) -> Option<Machine> {
    arm::m_board(|board| cpu.split(',').next() == Some(board.cpu.name))
}

fn no_cpu_with(features: &[String]) -> Error {
    Error::failed(format!("this QEMU has no CPU with {}", describe_features(features)))
        .hint("use a newer QEMU, build without that, or name a CPU with `--cpu` to try anyway")
}
