//! Walks up the stack of a stopped CPU, through calls and exceptions.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::layout::{Layout, Survey};
use super::{Symbols, decode, frame_info};
use crate::commands::runner::cpu::{Isa, Registers, little_endian};
use crate::commands::runner::stub::Stub;

const BLOCK: u64 = 2048;
const MOST_BLOCKS_AHEAD: usize = 32;
/// A Cortex-M returns from an exception by a jump to one of these. At reset, its link register holds the next.
const EXCEPTION_RETURNS: Range<u64> = 0xffff_ff00..0xffff_fffe;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Frame {
    /// `address` is that of the call, or of the instruction where the CPU was stopped.
    Code { address: u64, sp: u64 },
    /// What comes before handles an exception, and what follows was interrupted. Only a Cortex-M gives the number.
    Exception(Option<u64>),
}

/// What is known of one instruction.
#[derive(Default)]
struct Place {
    /// The compiler's first. It does not describe every epilogue, or all assembly.
    layouts: Vec<Layout>,
    is_in_handler: bool,
    is_in_main: bool,
}

pub struct Walk<'a> {
    stub: &'a mut Stub,
    symbols: Option<&'a Symbols<'a>>,
    next: Option<Registers>,
    /// Whether `next` is a place where the CPU was stopped, and not a call.
    is_stopped: bool,
    /// An exception to tell of before `next`.
    exception: Option<Frame>,
    /// Whether the CPU still knows where its last exception came from, and may be spoilt to ask it.
    may_ask_origin: bool,
    /// Whether a frame so far had a size that only the run decided, or had switched to another stack.
    pub has_met_dynamic_frame: bool,
    memory: HashMap<u64, Option<Vec<u8>>>,
    places: HashMap<u64, Rc<Place>>,
}

impl<'a> Walk<'a> {
    pub fn new(stub: &'a mut Stub, symbols: Option<&'a Symbols<'a>>, start: Registers, may_ask_origin: bool) -> Self {
        let (memory, places, exception, has_met_dynamic_frame) = Default::default();
        let (next, is_stopped) = (Some(start), true);
        Self { stub, symbols, next, is_stopped, exception, may_ask_origin, has_met_dynamic_frame, memory, places }
    }

    fn word(&mut self, address: u64) -> Option<u64> {
        let (address, length) = (self.stub.isa.address(address), self.stub.isa.word() as usize);
        let start = address - address % BLOCK;
        if !self.memory.contains_key(&start) {
            // A walk that has needed every block so far is likely to need as many again.
            let behind = (1..).map(|index| start.wrapping_sub(index * BLOCK)).take(MOST_BLOCKS_AHEAD);
            let count = behind.take_while(|block| self.memory.contains_key(block)).count().max(1);
            let ahead = Vec::from_iter((0..count as u64).map_while(|index| start.checked_add(index * BLOCK)));
            self.memory.extend(ahead.iter().copied().zip(self.stub.read_each(&ahead, BLOCK)));
        }
        let block = self.memory.get(&start)?.as_ref()?;
        Some(little_endian(block.get((address - start) as usize..)?.get(..length)?))
    }

    fn place(&mut self, address: u64) -> Rc<Place> {
        let isa = self.stub.isa;
        let look_up = || {
            let Some((symbols, function)) = self.symbols.and_then(|all| Some((all, all.function_at(address)?))) else {
                // A wild jump leaves the registers as the call did.
                let layout = Layout { base: isa.stack_pointer(), size: 0, saved: Vec::new(), link: isa.link() };
                return Place { layouts: vec![layout], ..Place::default() };
            };
            let survey = Survey::of(isa, function);
            let layouts = frame_info::layout(symbols, address).into_iter().chain(survey.layout_at(address)).collect();
            Place { layouts, is_in_handler: survey.is_handler, is_in_main: function.symbol == "main" }
        };
        self.places.entry(address).or_insert_with(|| Rc::new(look_up())).clone()
    }

    /// The registers as they were when the function was entered, with the return address as `pc`.
    fn leave(&mut self, registers: &Registers, layout: &Layout) -> Option<Registers> {
        let (isa, mut before) = (registers.isa, registers.clone());
        let sp = isa.address(registers.get(layout.base).wrapping_add_signed(layout.size));
        for (register, offset) in &layout.saved {
            before.set(*register, self.word(sp.wrapping_add_signed(*offset))?);
        }
        before.set(isa.stack_pointer(), sp);
        before.pc = before.get(layout.link) & !1;
        Some(before)
    }

    /// The address of the call that this return address belongs to.
    fn call_before(&self, address: u64) -> Option<u64> {
        // AArch64 may have signed it, in the bits that its addresses do not use.
        let widths: &[u32] = if self.stub.isa == Isa::Aarch64 { &[64, 48, 39, 32] } else { &[64] };
        widths.iter().map(|width| address & (u64::MAX >> (64 - width))).find_map(|address| {
            decode::call_before(self.stub.isa, self.symbols?.function_at(address.checked_sub(1)?)?, address)
        })
    }

    fn caller(&mut self, registers: &Registers) -> Option<Registers> {
        let (place, was_stopped) = (self.place(registers.pc), std::mem::take(&mut self.is_stopped));
        if place.is_in_main {
            return None;
        }
        // A call overwrites the link register, and on Arm a function that never returns may not have saved it.
        let can_return = |layout: &&Layout| {
            let is_link_kept = was_stopped || layout.link != registers.isa.link();
            is_link_kept || place.is_in_handler || layout.saved.iter().any(|(saved, _)| *saved == layout.link)
        };
        place.layouts.iter().filter(can_return).find_map(|layout| {
            let mut caller = self.leave(registers, layout)?;
            self.has_met_dynamic_frame |= layout.base != registers.isa.stack_pointer();
            if place.is_in_handler {
                (self.exception, self.is_stopped) = (Some(Frame::Exception(None)), true);
                caller.pc = self.origin()?;
                return Some(caller);
            }
            // A function that calls another has a frame, and so the walk ends.
            let has_risen = caller.sp() > registers.sp() || (was_stopped && caller.sp() == registers.sp());
            if !is_exception_return(&caller) {
                caller.pc = self.call_before(caller.pc)?;
            }
            has_risen.then_some(caller)
        })
    }

    fn origin(&mut self) -> Option<u64> {
        std::mem::take(&mut self.may_ask_origin).then(|| self.stub.exception_origin())?
    }

    /// Takes the frame that a Cortex-M has pushed, as the return from the exception would.
    fn unstack(&mut self, mut registers: Registers) -> Option<Registers> {
        let has = |bit: u32| registers.pc >> bit & 1 == 1;
        let (is_on_process_stack, has_floats, has_all_integers) = (has(2), !has(4), !has(5));
        let sp = if is_on_process_stack { registers.psp.or_else(|| self.origin())? } else { registers.sp() };
        let sp = sp.wrapping_add(if has_all_integers { 40 } else { 0 });
        let mut slot = |index: u64| self.word(sp.wrapping_add(4 * index));
        let (link, pc, status) = (slot(5)?, slot(6)?, slot(7)?);
        // The status says whether a word was skipped to align the frame.
        let size = if has_floats { 104 } else { 32 } + 4 * (status >> 9 & 1);
        registers.set(Isa::CortexM.link(), link);
        registers.set(Isa::CortexM.stack_pointer(), sp.wrapping_add(size));
        (registers.pc, registers.exception, self.is_stopped) = (pc & !1, status & Registers::EXCEPTION, true);
        Some(registers).filter(|registers| !is_exception_return(registers))
    }
}

fn is_exception_return(registers: &Registers) -> bool {
    registers.isa == Isa::CortexM && EXCEPTION_RETURNS.contains(&registers.pc)
}

impl Iterator for Walk<'_> {
    type Item = Frame;

    fn next(&mut self) -> Option<Frame> {
        if let Some(exception) = self.exception.take() {
            return Some(exception);
        }
        let registers = self.next.take()?;
        if is_exception_return(&registers) {
            let number = registers.exception;
            self.next = self.unstack(registers);
            return Some(Frame::Exception(Some(number)));
        }
        self.next = self.caller(&registers);
        Some(Frame::Code { address: registers.pc, sp: registers.sp() })
    }
}
