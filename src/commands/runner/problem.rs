//! Puts into words why firmware had to be stopped: a fault, an interrupt without a handler, or a stack overflow.

use super::backtrace::{self, Frame};
use super::cpu::{Isa, Registers};
use super::fault::{Fault, Kind};
use super::fault_log::{Findings, UNNUMBERED};
use super::image::Image;
use super::stack_guard::{Overflow, Room};
use crate::base::{Error, host};

/// What was seen in the stopped machine.
#[derive(Default)]
pub struct Scene {
    pub frames: Vec<Frame>,
    pub overflow: Option<Overflow>,
    /// The number that the board's interrupt controller gave.
    pub pending_interrupt: Option<u64>,
}

impl Scene {
    pub fn backtrace(&self, image: &Image) -> Vec<String> {
        backtrace::lines(&self.frames, image.symbols.as_ref())
    }
}

/// With the exit code. `None` if nothing went wrong.
pub fn find(image: &Image, findings: &Findings, scene: &Scene) -> Option<(u8, Error)> {
    let (isa, trap) = (Isa::of(&image.code), findings.trap.as_ref());
    let in_trap =
        trap.filter(|_| isa != Isa::CortexM).and_then(|trap| Some(Registers::from_trap(isa, &trap.slots)?.pc));
    // Some QEMUs extend the sign of a 32-bit address.
    let in_log = findings.fault.as_ref().and_then(|fault| fault.pc).map(|pc| isa.address(pc));
    let pc = in_log.or(in_trap).or(scene.frames.first().and_then(Frame::address));
    let function = pc.and_then(|pc| image.symbols.as_ref()?.function_at(pc));
    let place = function.map(|function| format!(" in `{}`", function.name())).unwrap_or_default();

    let has_symbols = image.symbols.as_ref().is_some_and(|symbols| !symbols.functions.is_empty());
    let interrupt = match scene.frames[..] {
        // A vector table that ends too soon sends the core to whatever follows it.
        [_, Frame::Exception(Some(number @ 16..)), ..] if has_symbols && function.is_none() => {
            let cause =
                Error::failed(format!("unhandled interrupt {}", number - 16)).detail("its vector leads to no code");
            Some(cause.hint("give the program's vector table an entry for it, or leave the interrupt disabled"))
        }
        _ => (trap.and_then(|trap| trap.interrupt).filter(|_| findings.fault.is_none()))
            .map(|number| describe_interrupt(scene.pending_interrupt.unwrap_or(number), isa)),
    };
    let (exit_code, error) = match (&scene.overflow, interrupt, &findings.fault) {
        (Some(overflow), ..) => (128 + Kind::Access as u8, describe_overflow(overflow, &place)),
        (None, Some(interrupt), _) => (host::ABORTED, interrupt),
        (None, None, Some(fault)) => (128 + fault.kind as u8, describe_fault(fault, pc, &place, image)),
        (None, None, None) => {
            let what = "an exception without a handler, such as a system call";
            let error = Error::failed(format!("CPU fault{place}: {what}"));
            trap.map(|_| (128 + Kind::Instruction as u8, error.hint("give the program a handler for it")))?
        }
    };
    Some((exit_code, error.details(scene.backtrace(image))))
}

fn describe_overflow(overflow: &Overflow, place: &str) -> Error {
    let Overflow { room: Room { start, limit, top }, sp, floor } = *overflow;
    let victim = if floor > start { "heap" } else { "program's data" };
    Error::failed(format!("stack overflow{place}"))
        .detail(format!("the stack has {} bytes of its own, and has grown to {}", top - limit, top.saturating_sub(sp)))
        .detail(format!("it has reached the {victim}, which ends at {floor:#x}"))
        .hint("look for an endless recursion or a large local array, or give the program more memory")
}

fn describe_interrupt(number: u64, isa: Isa) -> Error {
    let handler = match isa {
        Isa::CortexM => format!("define `void Interrupt{number}_Handler(void)`"),
        Isa::Arm => "define `IRQ_Handler` or `FIQ_Handler`".into(),
        Isa::Aarch64 => "define `aarch64_irq_vector` or `aarch64_fiq_vector`".into(),
        Isa::Riscv { .. } => "write a handler's address to `mtvec`".into(),
    };
    let name = match (isa, number) {
        (Isa::Riscv { .. }, 3) => " 3 (software)".into(),
        (Isa::Riscv { .. }, 7) => " 7 (timer)".into(),
        (Isa::Riscv { .. }, 11) => " 11 (external)".into(),
        (_, UNNUMBERED) => String::new(),
        _ => format!(" {number}"),
    };
    Error::failed(format!("unhandled interrupt{name}")).hint(format!("{handler}, or leave the interrupt disabled"))
}

fn describe_fault(fault: &Fault, pc: Option<u64>, place: &str, image: &Image) -> Error {
    let machine = &image.machine;
    let address = fault.address.map(|address| Isa::of(&image.code).address(address));
    let error = Error::failed(format!("CPU fault{place}: {}", fault.what))
        .details(pc.map(|pc| format!("the instruction is at {pc:#x}")))
        .details(
            address.filter(|address| Some(*address) != pc).map(|address| format!("it tried to reach {address:#x}")),
        )
        .details(
            image.assumed_address.map(|at| format!("the image was loaded at {at:#x}; `--load-address` changes that")),
        );
    let model = machine.cpu.split(',').next().filter(|model| !model.is_empty()).unwrap_or(&machine.name);
    match fault.kind {
        Kind::Instruction => error.hint(format!(
            "if this is no trap, such as `__builtin_trap`, the code was compiled for more than the link's target (run on `{model}`)"
        )),
        _ => error.hint("if the program handles such faults itself, run it with `--allow-faults`"),
    }
}
