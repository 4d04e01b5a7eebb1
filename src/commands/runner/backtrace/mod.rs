//! The calls that led to where a program stands, with their functions and lines.

mod decode;
mod frame_info;
mod layout;
mod lines;
mod symbols;
mod walk;

use super::cpu::Registers;
pub use layout::allocations;
use lines::Lines;
pub use symbols::Symbols;
pub use walk::{Frame, Walk};

/// As many as fit into the largest stack of our boards.
pub const MOST_FRAMES: usize = 1 << 21;
/// Of a long backtrace, the start and the end are shown.
const FIRST_SHOWN: usize = 24;
const LAST_SHOWN: usize = 8;

/// Whether the CPU is outside the program's code, or at an instruction that jumps to itself.
pub fn is_dead_end(symbols: &Symbols, registers: &Registers) -> bool {
    let instruction = symbols.function_at(registers.pc).and_then(|it| decode::at(registers.isa, it, registers.pc));
    instruction.is_none_or(|instruction| instruction.flow == decode::Flow::Jump(registers.pc))
}

/// The lines of a report. There are none for a program without symbols.
pub fn lines(frames: &[Frame], symbols: Option<&Symbols>) -> Vec<String> {
    let Some(symbols) = symbols.filter(|symbols| !symbols.functions.is_empty() && !frames.is_empty()) else {
        return Vec::new();
    };
    let is_repeat = |one: &Frame, other: &Frame| one.address().is_some() && one.address() == other.address();
    let runs = Vec::from_iter(frames.chunk_by(is_repeat));
    let left_out = FIRST_SHOWN..runs.len().saturating_sub(LAST_SHOWN);
    let (source, mut lines) = (Lines::new(symbols), Vec::new());
    for (index, run) in runs.iter().enumerate() {
        if left_out.len() > 1 && left_out.contains(&index) {
            let count = || runs.iter().take(left_out.end).skip(left_out.start).map(|run| run.len()).sum::<usize>();
            lines.extend((index == left_out.start).then(|| format!("... {} more calls", count())));
            continue;
        }
        match run.first() {
            Some(Frame::Code { address, .. }) => lines.extend(calls(*address, run.len(), symbols, &source)),
            Some(Frame::Exception(number)) => lines.push(format!("<{}>", exception_name(*number))),
            None => {}
        }
    }
    ["backtrace:".to_owned()].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}

fn calls(address: u64, times: usize, symbols: &Symbols, source: &Lines) -> Vec<String> {
    let function = symbols.function_at(address).map_or_else(|| "??".into(), |function| function.name());
    let line = |call: lines::Call| {
        let place = call.place.map(|place| format!(" at {place}")).unwrap_or_default();
        match call.inlined {
            Some(name) => format!("{address:#010x} {name}{place} (inlined)"),
            None if times > 1 => format!("{address:#010x} {function}{place} ({times} times)"),
            None => format!("{address:#010x} {function}{place}"),
        }
    };
    source.calls_at(address.wrapping_sub(symbols.distance)).into_iter().map(line).collect()
}

fn exception_name(number: Option<u64>) -> String {
    let name = match number {
        Some(2) => "NMI",
        Some(3) => "HardFault",
        Some(4) => "MemManage",
        Some(5) => "BusFault",
        Some(6) => "UsageFault",
        Some(7) => "SecureFault",
        Some(11) => "SVC",
        Some(12) => "DebugMon",
        Some(14) => "PendSV",
        Some(15) => "SysTick",
        Some(number @ 16..) => return format!("interrupt {}", number - 16),
        _ => "exception",
    };
    name.into()
}

impl Frame {
    pub fn address(&self) -> Option<u64> {
        if let Self::Code { address, .. } = self { Some(*address) } else { None }
    }

    pub fn sp(&self) -> Option<u64> {
        if let Self::Code { sp, .. } = self { Some(*sp) } else { None }
    }
}
