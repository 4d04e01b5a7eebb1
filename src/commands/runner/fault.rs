//! Finds CPU faults in QEMU's log of exceptions.
//!
//! The log works whatever state the program is in: a handler inside it may use the very instruction that faulted.

/// Each value is the signal that a hosted program would get. `run` exits with 128 plus that, as a shell would.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Instruction = 4,
    Breakpoint = 5,
    Alignment = 7,
    Arithmetic = 8,
    Access = 11,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    pub what: &'static str,
    pub pc: Option<u64>,
    /// The address that the instruction tried to reach.
    pub address: Option<u64>,
}

/// QEMU's names for the exceptions that are faults. Interrupts and system calls are not.
const FAULTS: [(&str, Kind, &str); 18] = [
    ("[Undefined Instruction]", Kind::Instruction, "undefined instruction"),
    ("[Prefetch Abort]", Kind::Access, "jump to an address that holds no code"),
    ("[Data Abort]", Kind::Access, "bad memory access"),
    ("[Breakpoint]", Kind::Breakpoint, "trap or breakpoint"),
    ("[v7M NOCP UsageFault]", Kind::Instruction, "floating-point instruction while that unit is off"),
    ("[v7M INVSTATE UsageFault]", Kind::Instruction, "jump to Arm state, which this core lacks"),
    ("[v8M STKOF UsageFault]", Kind::Access, "stack overflow"),
    ("[v7M UNALIGNED UsageFault]", Kind::Alignment, "unaligned access"),
    ("[v7M DIVBYZERO UsageFault]", Kind::Arithmetic, "division by zero"),
    ("desc=illegal_instruction", Kind::Instruction, "illegal instruction"),
    ("desc=breakpoint", Kind::Breakpoint, "trap or breakpoint"),
    ("desc=misaligned_", Kind::Alignment, "unaligned access"),
    ("desc=fault_fetch", Kind::Access, "jump to an address that holds no code"),
    ("desc=fault_load", Kind::Access, "bad memory access"),
    ("desc=fault_store", Kind::Access, "bad memory access"),
    ("desc=exec_page_fault", Kind::Access, "jump to an address that holds no code"),
    ("desc=load_page_fault", Kind::Access, "bad memory access"),
    ("desc=store_page_fault", Kind::Access, "bad memory access"),
];

impl Fault {
    /// The fault that this line of the log starts to tell of.
    pub fn starting_at(line: &str) -> Option<Self> {
        let (_, kind, what) = FAULTS.iter().find(|(name, ..)| line.contains(name))?;
        let address = hex_after(line, "tval:").filter(|_| matches!(kind, Kind::Access | Kind::Alignment));
        Some(Self { kind: *kind, what, pc: hex_after(line, "epc:"), address })
    }

    /// Adds what a later line says. On 32-bit Arm, none gives the instruction.
    pub fn read(&mut self, line: &str) {
        let find = |labels: &[&str]| labels.iter().find_map(|label| hex_after(line, label));
        self.pc = self.pc.or(find(&["with ELR "]));
        self.address = self.address.or(find(&["with FAR ", " DFAR ", " BFAR ", " MMFAR ", "at fault address "]));
    }
}

fn hex_after(line: &str, label: &str) -> Option<u64> {
    let digits = line.split_once(label)?.1.trim_start_matches("0x");
    u64::from_str_radix(digits.split(|c: char| !c.is_ascii_hexdigit()).next()?, 16).ok()
}
