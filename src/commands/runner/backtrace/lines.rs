//! Finds the source of an instruction in the debug information, with the functions that were inlined there.
//!
//! The linker leaves the information of unused functions at address 0, where a board's flash may be. So ranges that
//! start there are passed over.

use gimli::{AttributeValue, EndianSlice, LittleEndian, UnitRef};

use super::Symbols;
use crate::base::process;
use crate::machine::inspect::demangle_name;

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

pub struct Call {
    /// `None` for the function that holds the instruction, which the symbols name.
    pub inlined: Option<String>,
    /// `file:line`.
    pub place: Option<String>,
}

pub struct Lines<'a> {
    dwarf: gimli::Dwarf<Reader<'a>>,
    units: Vec<gimli::Unit<Reader<'a>>>,
}

impl<'a> Lines<'a> {
    pub fn new(symbols: &Symbols<'a>) -> Self {
        let section = |id: gimli::SectionId| Ok::<_, ()>(Reader::new(symbols.section(id.name()), LittleEndian));
        let dwarf = gimli::Dwarf::load(section).unwrap_or_default();
        let mut headers = dwarf.units();
        let units = std::iter::from_fn(|| headers.next().ok()?).filter_map(|header| dwarf.unit(header).ok()).collect();
        Self { dwarf, units }
    }

    /// The innermost function first. `address` is as it was linked.
    pub fn calls_at(&self, address: u64) -> Vec<Call> {
        let units = self.units.iter().map(|unit| unit.unit_ref(&self.dwarf));
        let Some((unit, mut place)) = units.filter_map(|unit| Some((unit, line_at(unit, address)?))).next() else {
            return vec![Call { inlined: None, place: None }];
        };
        let mut calls = Vec::new();
        for entry in inlined_at(unit, address).iter().rev() {
            let number = |name| match entry.attr_value(name)? {
                AttributeValue::FileIndex(index) => Some(index),
                value => value.udata_value(),
            };
            let caller = number(gimli::DW_AT_call_file).zip(number(gimli::DW_AT_call_line));
            let caller = caller.and_then(|(file, line)| place_of(unit, file, line));
            let inlined = Some(self.name(unit, entry, 0).unwrap_or_else(|| "??".into()));
            calls.push(Call { inlined, place: std::mem::replace(&mut place, caller) });
        }
        calls.push(Call { inlined: None, place });
        calls
    }

    /// An inlined call refers to the function's definition, and that may refer to its declaration.
    fn name(&self, unit: UnitRef<Reader<'a>>, entry: &Entry<'a>, references: usize) -> Option<String> {
        let text = |name| Some(process::text(unit.attr_string(entry.attr_value(name)?).ok()?.slice()));
        let own =
            text(gimli::DW_AT_linkage_name).and_then(|name| demangle_name(&name)).or_else(|| text(gimli::DW_AT_name));
        if own.is_some() || references == 3 {
            return own;
        }
        let (unit, offset) =
            match entry.attr_value(gimli::DW_AT_abstract_origin).or(entry.attr_value(gimli::DW_AT_specification))? {
                AttributeValue::UnitRef(offset) => (unit, offset),
                AttributeValue::DebugInfoRef(offset) => (self.units.iter())
                    .find_map(|unit| Some((unit.unit_ref(&self.dwarf), offset.to_unit_offset(&unit.header)?)))?,
                _ => return None,
            };
        self.name(unit, &unit.entry(offset).ok()?, references + 1)
    }
}

fn holds(mut ranges: gimli::RangeIter<Reader>, address: u64) -> bool {
    std::iter::from_fn(|| ranges.next().ok()?)
        .any(|range| range.begin > 1 && (range.begin..range.end).contains(&address))
}

/// The outer `None` is for a unit that does not have the address.
fn line_at(unit: UnitRef<Reader>, address: u64) -> Option<Option<String>> {
    holds(unit.unit_ranges().ok()?, address).then_some(())?;
    let (program, sequences) = unit.line_program.clone()?.sequences().ok()?;
    let sequence = sequences.iter().find(|it| it.start > 1 && (it.start..it.end).contains(&address))?;
    let (mut rows, mut found) = (program.resume_from(sequence), None);
    while let Some((_, row)) = rows.next_row().ok()?.filter(|(_, row)| row.address() <= address) {
        found = row.line().map(|line| (row.file_index(), line.get()));
    }
    Some(found.and_then(|(file, line)| place_of(unit, file, line)))
}

/// The calls that were inlined at the address, the outermost first.
fn inlined_at<'a>(unit: UnitRef<Reader<'a>>, address: u64) -> Vec<Entry<'a>> {
    let (mut entries, mut found, mut function_depth) = (unit.entries(), Vec::new(), None);
    while let Ok(Some(entry)) = entries.next_dfs() {
        let is_there = || unit.die_ranges(entry).is_ok_and(|ranges| holds(ranges, address));
        match function_depth {
            None if entry.tag() == gimli::DW_TAG_subprogram && is_there() => function_depth = Some(entry.depth()),
            Some(depth) if entry.depth() <= depth => break,
            Some(_) if entry.tag() == gimli::DW_TAG_inlined_subroutine && is_there() => found.push(entry.clone()),
            _ => {}
        }
    }
    found
}

/// The file is named as the compiler was given it.
fn place_of(unit: UnitRef<Reader>, file: u64, line: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(file)?;
    let text = |value| Some(process::text(unit.attr_string(value).ok()?.slice()));
    let folder = file.directory(header).filter(|_| file.directory_index() != 0).and_then(text).unwrap_or_default();
    let path = std::path::Path::new(&folder).join(text(file.path_name())?);
    Some(format!("{}:{line}", path.display()))
}
