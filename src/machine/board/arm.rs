//! QEMU's 32-bit Arm CPUs. Each M-profile CPU comes with one board; the others run on the empty machine.

use std::collections::BTreeSet;

use super::{KIB, MIB, Machine, Memory, Qemu, Region, Request, first_taken, no_cpu_with};
use crate::base::{Error, Result, words};
use crate::machine::{Code, Property, UNALIGNED, arm};

/// The arguments of `arm::fpu_features`.
type Fpu = (usize, bool, bool);

pub(super) struct Cpu {
    pub name: &'static str,
    version: &'static str,
    fpu: Fpu,
    extras: &'static [&'static str],
}

pub(super) struct Board {
    pub cpu: Cpu,
    pub machine: &'static str,
    args: &'static [&'static str],
    memory: Memory,
    /// Start and size of all its memory.
    regions: &'static [(u64, u64)],
}

const fn cpu(name: &'static str, version: &'static str, fpu: Fpu, extras: &'static [&'static str]) -> Cpu {
    Cpu { name, version, fpu, extras }
}

const NO_FPU: Fpu = (0, false, false);
const MPS2: Memory = Memory::new((0, 4 * MIB), (0x2000_0000, 4 * MIB));

const fn mps2(cpu: Cpu, machine: &'static str, regions: &'static [(u64, u64)]) -> Board {
    Board { cpu, machine, args: &[], memory: MPS2, regions }
}

/// The least capable first.
const M_BOARDS: [Board; 6] = [
    Board {
        cpu: cpu("cortex-m0", "v6m", NO_FPU, &[]),
        machine: "microbit",
        // The real chip's 256 KiB and 16 KiB are too little for a C++ program.
        args: &["-global", "nrf51-soc.flash-size=0x400000", "-global", "nrf51-soc.sram-size=0x400000"],
        memory: MPS2,
        regions: &[(0, 4 * MIB), (0x2000_0000, 4 * MIB)],
    },
    mps2(cpu("cortex-m3", "v7m", NO_FPU, &[]), "mps2-an385", &[(0, 8 * MIB), (0x2000_0000, 32 * MIB)]),
    mps2(cpu("cortex-m4", "v7em", (4, false, false), &[]), "mps2-an386", &[(0, 8 * MIB), (0x2000_0000, 32 * MIB)]),
    mps2(
        cpu("cortex-m7", "v7em", (5, true, false), &[]),
        "mps2-an500",
        &[(0, 8 * MIB), (0x2000_0000, 8 * MIB), (0x6000_0000, 16 * MIB)],
    ),
    Board {
        cpu: cpu("cortex-m33", "v8m.main", (5, false, false), &["dsp"]),
        machine: "mps2-an505",
        args: &[],
        memory: Memory::new((0x1000_0000, 4 * MIB), (0x8000_0000, 16 * MIB)),
        regions: &[
            (0, 4 * MIB),
            (0x1000_0000, 4 * MIB),
            (0x2000_0000, 32 * KIB),
            (0x2800_0000, 4 * MIB),
            (0x3000_0000, 32 * KIB),
            (0x3800_0000, 4 * MIB),
            (0x8000_0000, 16 * MIB),
        ],
    },
    Board {
        cpu: cpu("cortex-m55", "v8.1m.main", (5, true, false), &["dsp", "fullfp16", "mve", "mve.fp"]),
        machine: "mps3-an547",
        args: &[],
        memory: Memory {
            boot: Some(Region { start: 0, size: 512 * KIB }),
            ..Memory::new((0x0100_0000, 2 * MIB), (0x6000_0000, 16 * MIB))
        },
        regions: &[
            (0, 512 * KIB),
            (0x0100_0000, 2 * MIB),
            (0x1000_0000, 512 * KIB),
            (0x2000_0000, 512 * KIB),
            (0x2100_0000, 4 * MIB),
            (0x3000_0000, 512 * KIB),
            (0x6000_0000, 2048 * MIB),
        ],
    },
];

/// The least capable first.
const OTHER_CPUS: [Cpu; 11] = [
    cpu("ti925t", "v4t", NO_FPU, &[]),
    cpu("arm926", "v5e", (2, true, false), &[]),
    cpu("arm1136-r2", "v6", (2, true, false), &[]),
    cpu("arm1176", "v6kz", (2, true, false), &[]),
    cpu("cortex-r5", "v7r", NO_FPU, &["hwdiv-arm"]),
    cpu("cortex-r5f", "v7r", (3, true, false), &["hwdiv-arm"]),
    cpu("cortex-a8", "v7", (3, true, true), &["neon"]),
    cpu("cortex-a9", "v7", (3, true, true), &["neon", "fp16"]),
    cpu("cortex-a7", "v7ve", (4, true, true), &["neon"]),
    cpu("cortex-a15", "v7ve", (4, true, true), &["neon"]),
    cpu("max", "v9.9a", (5, true, true), &["neon", "aes", "sha2", "dotprod", "fullfp16", "fp16fml", "bf16", "i8mm"]),
];

/// Whether a CPU may lack the feature: code uses it only through intrinsics, or other cores skip its instructions.
fn is_optional(feature: &str) -> bool {
    ["pacbti", "trustzone", "virtualization", "mp"].contains(&feature) || feature.starts_with("cde")
}

impl Cpu {
    fn features(&self) -> BTreeSet<String> {
        let mut features = arm::version_features(self.version);
        features.extend(arm::fpu_features(self.fpu.0, self.fpu.1, self.fpu.2));
        features.extend(words(self.extras));
        let allows_unaligned = features.contains("armv6") || features.contains("armv7-m");
        features.extend(allows_unaligned.then(|| UNALIGNED.to_owned()));
        features
    }

    /// What the code needs and the CPU lacks: the essential, and the optional.
    fn lacks(&self, code: &Code) -> (Vec<String>, Vec<String>) {
        code.features.difference(&self.features()).cloned().partition(|feature| !is_optional(feature))
    }

    fn runs(&self, code: &Code) -> bool {
        self.lacks(code).0.is_empty()
    }
}

impl Board {
    fn machine(&self) -> Machine {
        Machine { name: self.machine.into(), cpu: self.cpu.name.into(), args: words(self.args), ..Machine::default() }
    }

    fn holds(&self, request: &Request) -> bool {
        let inside =
            |start: u64, end: u64| self.regions.iter().any(|(base, size)| *base <= start && end <= base + size);
        request.memory.iter().all(|range| inside(range.start, range.end))
    }
}

pub(super) fn m_board(is_wanted: impl Fn(&Board) -> bool) -> Option<Machine> {
    M_BOARDS.iter().find(|board| is_wanted(board)).map(Board::machine)
}

pub(super) fn memory(code: &Code) -> Memory {
    if !arm::is_m_profile(code) {
        // Cores without a vector base register take their vectors from address 0.
        return Memory::new((0, 16 * MIB), (0x2000_0000, 16 * MIB));
    }
    let [.., most_capable] = &M_BOARDS;
    M_BOARDS.iter().find(|board| board.cpu.runs(code)).unwrap_or(most_capable).memory
}

/// The first of `candidates` when the program's needs are known, and otherwise the last.
fn pick<T>(request: &Request, mut candidates: impl DoubleEndedIterator<Item = T>) -> Option<T> {
    if request.exact { candidates.next() } else { candidates.next_back() }
}

pub(super) fn choose_m_board(request: &Request) -> Result<Machine> {
    let mut capable: Vec<&Board> = M_BOARDS.iter().filter(|board| board.cpu.runs(request.code)).collect();
    capable.sort_by_key(|board| request.cpu != Some(board.cpu.name));
    let Some(least) = capable.first() else {
        let [.., most_capable] = &M_BOARDS;
        return Err(no_cpu_with(&most_capable.cpu.lacks(request.code).0));
    };
    // The ELF file does not list the stack, so trust a board that has just this memory map over a more capable one.
    let is_ours = |board: &&&Board| board.memory.boot.unwrap_or(board.memory.flash).start == request.lowest();
    let ram = request.memory.iter().map(|range| range.start).max().unwrap_or(0);
    let same_ram =
        |board: &&&Board| (board.memory.ram.start..board.memory.ram.start + board.memory.ram.size).contains(&ram);
    let holding = || capable.iter().filter(|board| board.holds(request));
    let board = pick(request, holding().filter(is_ours).filter(same_ram)).or_else(|| pick(request, holding()));
    let board = board.ok_or_else(|| {
        let (lowest, flash, ram) = (request.lowest(), least.memory.flash.start, least.memory.ram.start);
        Error::failed(format!("no QEMU board with a fitting CPU has memory where the program lies, from {lowest:#x}"))
            .detail(format!("`{}` has flash at {flash:#x} and RAM at {ram:#x}", least.machine))
            .hint("link without `-T` to get that board's map, or name another board with `--machine`")
    })?;
    Ok(Machine { unemulated: board.cpu.lacks(request.code).1, ..board.machine() })
}

/// For the cores that are not of the M profile.
pub(super) fn choose_cpu(request: &Request, qemu: &dyn Qemu) -> Result<Machine> {
    let code = request.code;
    let profile = code.setting(Property::Profile).unwrap_or("A");
    let capable = || OTHER_CPUS.iter().filter(|cpu| cpu.runs(code));
    let [.., most_capable] = &OTHER_CPUS;
    // Start-up for the R profile also works on the A profile, but not the other way round.
    let cpu = (capable().find(|cpu| request.cpu == Some(cpu.name)))
        .or_else(|| pick(request, capable().filter(|cpu| arm::profile(cpu.version) == profile)))
        .or_else(|| pick(request, capable().filter(|cpu| arm::profile(cpu.version) == "A")))
        .ok_or_else(|| no_cpu_with(&most_capable.lacks(code).0))?;
    // QEMU insists that an Armv8 core has both Neon and floating point, or neither.
    let spare_neon = request.exact && cpu.extras.contains(&"neon") && !code.has("neon") && cpu.name != "max";
    let mut narrowings = Vec::new();
    if spare_neon {
        // Some releases tie the upper 16 floating-point registers to Neon.
        narrowings.extend((!code.has("d32")).then_some(",neon=off,vfp-d32=off"));
        narrowings.push(",neon=off");
    }
    let mut choices = words(narrowings.into_iter().chain([""]).map(|narrowing| format!("{}{narrowing}", cpu.name)));
    // For a QEMU that lacks the model.
    choices.extend(capable().map(|other| other.name.to_owned()));
    Ok(Machine { cpu: first_taken(qemu, &choices)?, unemulated: cpu.lacks(code).1, ..Machine::default() })
}
