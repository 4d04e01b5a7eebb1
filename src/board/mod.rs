//! QEMU's boards: which one runs some code, and the memory map that a program needs for it.

mod aarch64;
mod arm;
mod riscv;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::host::{self, Tool};
use crate::store::Key;
use crate::target::{Arch, Code, System, Target, describe_features, property};
pub use riscv::CpuProperty;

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
            Arch::Arm => arm::memory(&target.code),
            Arch::Aarch64 => aarch64::memory(target),
            Arch::Riscv32 | Arch::Riscv64 => riscv::memory(&target.code),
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

/// What our semihosted programs say of themselves. ELF attributes are not enough: AArch64 has none, and lld keeps
/// only the first object's on Arm.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Note {
    pub code: Code,
    pub cpu: String,
    /// Whether `code` covers the whole program. In a toolchain's variant it covers only the runtime.
    pub exact: bool,
    #[serde(default)]
    pub board: Choice,
    /// The store's key of the C library that holds a dynamic program's loader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub libc: Option<Key>,
}

/// A board for the variant's programs, in place of the one that `run` would pick.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// QEMU's `-machine`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// QEMU's `-cpu`, with any properties.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<String>,
}

impl Note {
    pub const OWNER: &str = "crosskiln";
    /// The note's type, which is the version of its JSON.
    pub const FORMAT: u32 = 1;

    pub fn is_for_linux(&self) -> bool {
        self.code.setting(property::SYSTEM).is_some_and(|system| system != System::BareMetal.to_string())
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

/// What the installed QEMU can do.
pub struct Qemu {
    pub version: (u32, u32),
    /// RISC-V's extensions are properties of the CPU, and change with each release.
    pub riscv_properties: Vec<CpuProperty>,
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
pub fn choose(request: &Request, qemu: &Qemu) -> Result<Machine> {
    if request.code.big_endian {
        return Err(Error::failed("QEMU has no board that runs big-endian bare-metal programs")
            .hint("run it on hardware, or on an Arm FVP"));
    }
    match request.code.arch {
        Arch::Arm => arm::choose(request),
        Arch::Aarch64 => aarch64::choose(request, qemu),
        Arch::Riscv32 | Arch::Riscv64 => riscv::choose(request, qemu),
        Arch::X86_64 | Arch::I386 => Err(Error::failed("there is no board for x86")),
    }
}

/// The CPU to use with a machine that the user named, if that machine has only one.
pub fn fixed_cpu(machine: &str) -> Option<Machine> {
    arm::m_board(|board| board.machine == machine)
}

/// The machine to use with a CPU that the user named, if that CPU has only one.
pub fn fixed_machine(cpu: &str) -> Option<Machine> {
    arm::m_board(|board| cpu.split(',').next() == Some(board.cpu.name))
}

fn no_cpu_with(features: &[String]) -> Error {
    Error::failed(format!("this QEMU has no CPU with {}", describe_features(features)))
        .hint("use a newer QEMU, build without that, or name a CPU with `--cpu` to try anyway")
}
