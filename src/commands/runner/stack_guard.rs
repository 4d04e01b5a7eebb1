//! Stops a program whose stack runs into its heap or its data, with no code in the program and no use of its MPU.
//!
//! The stack grows down and the heap up, with free memory between them. QEMU watches a band in the middle of that for
//! writes, which costs nothing while none comes. At a write, the band moves to the middle of what is then free. So the
//! stack may use what the heap does not, and even a program that fills all memory is stopped only some dozen times.

use std::ops::Range;

use super::backtrace::{self, Frame, MOST_FRAMES, Symbols, Walk};
use super::cpu::{Isa, Registers};
use super::image::Image;
use super::stub::{Stub, Trigger};
use crate::machine::board::Memory;

/// The names for the stack's top in our scripts, and in those of CMSIS and of ST.
const TOP: [&str; 3] = ["__stack", "__StackTop", "_estack"];
const LIMIT: [&str; 2] = ["__heap_end", "__StackLimit"];
/// Where the `sbrk` of picolibc and that of newlib keep the heap's end.
const BREAK: [&str; 2] = ["__brk", "_sbrk.top"];

/// A stack pointer this near the band has come from above it, frame by frame.
const EDGE: u64 = 4096;
/// Less free memory than this is watched whole.
const NARROW: u64 = 1024;
const NARROWEST: u64 = 256;
/// A frame of this size may step over the narrowest band.
const LARGE_FRAME: u64 = 192;
/// A function with a large frame is watched for this many calls, since each one stops the CPU.
const MOST_CALLS: u32 = 64;

/// The part of RAM that the heap and the main stack share.
#[derive(Debug, Clone, Copy)]
pub struct Room {
    /// Where the program's data ends.
    pub start: u64,
    /// The heap stays below this, so the memory above is the stack's own.
    pub limit: u64,
    pub top: u64,
}

impl Room {
    fn of(image: &Image, symbols: &Symbols) -> Option<Self> {
        let usual = Memory::usual(&image.code);
        let (top, limit) = match symbols.address_of(&TOP) {
            Some(top) => {
                let by_size = || top.checked_sub(symbols.address_of(&["_Min_Stack_Size"])?);
                (top, symbols.address_of(&LIMIT).or_else(by_size)?)
            }
            // A stripped program is taken to have the usual map, if its data starts where that has it.
            None => {
                let is_usual = symbols.occupied().any(|section| section.range.start == usual.ram.start);
                let top = usual.ram.start + usual.ram.size;
                (is_usual && image.note.is_some()).then_some((top, top - usual.stack_size))?
            }
        };
        let below = symbols.occupied().filter(|section| section.is_writable && section.range.start < top);
        let start = below.map(|section| section.range.end).max()?;
        (start <= limit && limit < top).then_some(Self { start, limit, top })
    }
}

pub struct Overflow {
    pub room: Room,
    pub sp: u64,
    /// Where the heap ends, or the data if the heap is empty.
    pub floor: u64,
}

/// An instruction that makes a frame with which the stack could step over the band.
struct Leap {
    address: u64,
    size: u64,
    calls: u32,
}

pub struct StackGuard<'a> {
    symbols: &'a Symbols<'a>,
    room: Room,
    break_address: Option<u64>,
    /// How far the program seems to use free memory by other means than the C library's heap.
    used_otherwise: u64,
    /// The main stack's pointer, when it was last seen.
    ceiling: u64,
    band: Range<u64>,
    leaps: Vec<Leap>,
}

impl<'a> StackGuard<'a> {
    /// `None` if the program does not show where its stack is.
    pub fn new(image: &'a Image<'a>) -> Option<Self> {
        let symbols = image.symbols.as_ref()?;
        let (room, isa) = (Room::of(image, symbols)?, Isa::of(&image.code));
        let frames = symbols.functions.iter().flat_map(|function| backtrace::allocations(isa, function));
        let large = frames.filter(|(_, size)| *size >= LARGE_FRAME);
        let leaps = large.map(|(address, size)| Leap { address, size, calls: 0 }).collect();
        let (break_address, used_otherwise, ceiling) = (symbols.address_of(&BREAK), room.start, room.top);
        let mut guard = Self { symbols, room, break_address, used_otherwise, ceiling, band: 0..0, leaps };
        guard.move_band(room.start);
        Some(guard)
    }

    /// A breakpoint slows the code around it, so a frame gets one only while it is wider than the band.
    pub fn switch(&self, stub: &mut Stub, is_on: bool) {
        let width = self.band.end.saturating_sub(self.band.start);
        if width > 0 {
            stub.set(Trigger::Write, self.band.start, width, is_on);
        }
        for leap in self.leaps.iter().filter(|leap| leap.size >= width && leap.calls < MOST_CALLS) {
            stub.set(Trigger::Execute, leap.address, 2, is_on);
        }
    }

    /// Judges why the CPU has stopped. Unless that is an overflow, it can then go on.
    pub fn check(&mut self, stub: &mut Stub, trigger: Trigger) -> Option<Overflow> {
        self.switch(stub, false);
        let before = stub.registers()?;
        // The CPU stops before the instruction, which may itself move the stack pointer.
        stub.step()?;
        let after = stub.registers()?;
        self.leaps.iter_mut().filter(|leap| leap.address == before.pc).for_each(|leap| leap.calls += 1);

        let heap_end = self.heap_end(stub);
        let has_heap_grown = heap_end > self.band.start;
        let (sp, floor) = (after.sp(), self.floor(heap_end));
        let is_main = self.is_on_main_stack(stub, &before, floor, has_heap_grown);
        if is_main && sp < floor + self.least_free(sp) {
            return Some(Overflow { room: self.room, sp, floor });
        }
        if is_main && sp < self.band.end {
            self.used_otherwise = self.used_otherwise.min(self.room.limit);
        } else if trigger == Trigger::Write && !has_heap_grown {
            self.used_otherwise = self.band.start + (self.band.end - self.band.start).div_ceil(4);
        }
        if is_main && (sp < self.band.end || has_heap_grown) {
            self.ceiling = sp.min(self.room.top);
        }
        self.move_band(heap_end);
        self.switch(stub, true);
        None
    }

    /// Whether a fault came of a stack that has leapt over the band, as a variable-length array can.
    pub fn explain(&self, stub: &mut Stub, sp: u64, frames: &[Frame]) -> Option<Overflow> {
        let floor = self.floor(self.heap_end(stub));
        let data = self.symbols.occupied().filter(|section| section.is_writable && !section.range.is_empty());
        let has_left_ram = sp != 0 && data.map(|section| section.range.start).min().is_some_and(|start| sp < start);
        let comes_from_main = frames.iter().map_while(Frame::sp).any(|caller| self.is_stacks_own(caller));
        (sp < floor && (has_left_ram || comes_from_main)).then_some(Overflow { room: self.room, sp, floor })
    }

    fn heap_end(&self, stub: &mut Stub) -> u64 {
        // Until the start-up code has copied the data, the variable may hold anything.
        let stated = self.break_address.and_then(|address| stub.word(address));
        stated.filter(|end| (self.room.start..=self.room.limit).contains(end)).unwrap_or(self.room.start)
    }

    /// What the stack must stay above.
    fn floor(&self, heap_end: u64) -> u64 {
        heap_end.max(self.used_otherwise.min(self.room.limit))
    }

    /// The stack is stopped this far from the heap, while its frames cannot yet miss the band.
    fn least_free(&self, sp: u64) -> u64 {
        let Room { start, limit, top } = self.room;
        let usual = ((top - start) / 256).max(NARROWEST);
        if sp < limit { usual } else { usual.min((top - limit) / 4) }
    }

    fn is_stacks_own(&self, sp: u64) -> bool {
        (self.room.limit..=self.room.top).contains(&sp)
    }

    /// As against the stack of a task or a coroutine, which may lie in the heap or the data.
    fn is_on_main_stack(&self, stub: &mut Stub, registers: &Registers, floor: u64, has_heap_grown: bool) -> bool {
        let sp = registers.sp();
        let is_at_band = (self.band.end.saturating_sub(EDGE)..=self.room.top).contains(&sp);
        let is_outside_heap = sp >= floor || (!has_heap_grown && self.ceiling < self.room.limit);
        if self.is_stacks_own(sp) || (is_at_band && is_outside_heap) {
            return true;
        }
        let mut walk = Walk::new(stub, Some(self.symbols), registers.clone(), false);
        let has_main_caller = walk.by_ref().take(MOST_FRAMES).map_while(|it| it.sp()).any(|sp| self.is_stacks_own(sp));
        // A switch to a stack that was just allocated looks like a variable-length array that reaches there.
        has_main_caller && !(has_heap_grown && walk.has_met_dynamic_frame)
    }

    fn move_band(&mut self, heap_end: u64) {
        let Room { limit, top, .. } = self.room;
        if self.ceiling <= self.floor(heap_end) {
            self.ceiling = top;
        }
        // As after the program has filled its unused stack with a pattern.
        if self.used_otherwise >= self.ceiling {
            self.used_otherwise = limit;
        }
        let free = heap_end.max(self.used_otherwise)..self.ceiling;
        let margin = Some(free.end.saturating_sub(free.start)).filter(|size| *size >= NARROW).unwrap_or(0) / 4;
        // Without the heap's end, its first write must be seen.
        let start = if self.break_address.is_some() { free.start + margin } else { free.start };
        // The heap can grow over memory without writing it, but not over the stack's own.
        let end = (free.end - margin).max(if free.end > limit + NARROW { limit.midpoint(free.end) } else { 0 });
        self.band = start..end;
    }
}
