//! Firmware as QEMU is to load it: the machine, and an ELF file with the right addresses.
//!
//! A linked program is loaded as it is. A flat image, or a program that has to move, is written to a temporary ELF
//! file, so that every kind starts in the same way.

mod architecture;
mod flat;
mod movable;

use std::ops::Range;
use std::path::Path;

use tempfile::NamedTempFile;

use super::backtrace::Symbols;
use super::qemu::Qemu;
use super::{Run, machine, needs};
use crate::base::{Error, Result, report};
use crate::machine::Code;
use crate::machine::board::{AddressMap, Machine};
use crate::machine::inspect::Program;
use crate::machine::note::Note;
use crate::store::Store;
pub use flat::Flat;
use movable::Movable;

pub struct Image<'a> {
    pub code: Code,
    pub note: Option<Note>,
    pub machine: Machine,
    /// The load address, if neither the file nor the user gave it.
    pub assumed_address: Option<u64>,
    /// A flat image has none.
    pub symbols: Option<Symbols<'a>>,
    /// The addresses that it is loaded to.
    pub memory: Vec<Range<u64>>,
    copy: Option<NamedTempFile>,
}

impl<'a> Image<'a> {
    pub fn of_program(store: &Store, program: &'a Program, run: &Run) -> Result<Self> {
        let (code, note) = (needs(program), program.note.clone());
        let qemu = Qemu::system(store, &code)?;
        qemu.check_sandbox()?;
        let machine_for = |memory: &[Range<u64>]| machine::for_program(&qemu, note.as_ref(), &code, memory, run);
        let (machine, moved) = match (Movable::read(&run.program, &code)?, run.load_address) {
            (None, None) => (machine_for(&program.memory)?, None),
            (None, Some(_)) => return Err(has_its_own_addresses(run)),
            (Some(movable), Some(address)) => {
                let moved = movable.moved_to(address)?;
                let machine = machine_for(&moved.memory)?;
                check_memory(&moved.memory, &qemu.address_map(&machine)?, &machine, run)?;
                (machine, Some(moved))
            }
            (Some(movable), None) => {
                let machine = machine_for(&program.memory)?;
                let moved = movable.moved_if_needed(&qemu.address_map(&machine)?, &machine, run)?;
                (machine, moved)
            }
        };
        let copy = moved.as_ref().map(|moved| moved.segments.write_elf(code.arch)).transpose()?;
        let memory = moved.as_ref().map_or(&program.memory, |moved| &moved.memory).clone();
        let symbols = Symbols::new(program, moved.map_or(0, |moved| moved.distance));
        Ok(Self { code, note, machine, assumed_address: None, symbols, memory, copy })
    }

    /// The ELF file to give QEMU.
    pub fn file<'r>(&'r self, run: &'r Run) -> &'r Path {
        self.copy.as_ref().map_or(&run.program, NamedTempFile::path)
    }
}

pub fn has_its_own_addresses(run: &Run) -> Error {
    Error::bad_input(format!(
        "`{}` states its own addresses, so `--load-address` cannot move it",
        run.program.display()
    ))
    .hint("leave the option out; it is for a raw image and for position-independent firmware")
}

/// QEMU loads into an address without memory, and says nothing.
fn check_memory(needed: &[Range<u64>], map: &AddressMap, machine: &Machine, run: &Run) -> Result<()> {
    let Some(gap) = needed.iter().find_map(|range| map.gaps(range).into_iter().next()) else { return Ok(()) };
    let (name, program) = (&machine.name, run.program.display());
    let error = Error::bad_input(format!("`{name}` has no memory at {:#x}, where `{program}` lies", gap.start))
        .detail(format!("it has memory at {map}"))
        .hint("name the `--machine` that it was linked for, and for a raw image its `--load-address`");
    // The map leaves out the memory that such arguments may add.
    if run.qemu_args.is_empty() {
        return Err(error);
    }
    report::warning(&error);
    Ok(())
}
