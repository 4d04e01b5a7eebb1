//! The last pass: load addresses.
//!
//! With `AT>`, lld aligns a section's load address as strictly as its inputs. GNU ld does not, and start-up code may
//! rely on that by copying from a symbol at the end of the code. Only `AT(…)` turns the padding off, but then lld no
//! longer counts the bytes in the region. So an empty section at their end moves the region on.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::edits::Edits;
use super::expressions::number;
use super::regions::load_addresses_used;
use super::survey::Survey;
use crate::machine::inspect::Script;
use crate::machine::inspect::extents::Extents;
use crate::machine::inspect::link_map::LaidOut;
use crate::machine::inspect::script::outline::{Kind, Output, Words};

/// GNU ld starts a new segment after a gap of more than this.
const PAGE: u64 = 4096;

/// An address, as an expression for the script and as it was in the surveyed link.
struct Address {
    text: String,
    value: u64,
}

#[derive(Clone, Copy)]
struct Placed<'a> {
    section: &'a Output,
    result: &'a LaidOut,
    /// As the script spells it.
    name: &'a str,
    region: Option<&'a str>,
    /// `None` unless it is copied from another region.
    load_region: Option<&'a str>,
}

impl Placed<'_> {
    fn end(&self) -> Address {
        let Self { name, result, .. } = self;
        Address { text: format!("ADDR({name}) + SIZEOF({name})"), value: result.address.wrapping_add(result.size) }
    }

    fn load_end(&self) -> Address {
        let Self { name, result, .. } = self;
        let value = result.load_address.wrapping_add(result.size);
        Address { text: format!("LOADADDR({name}) + SIZEOF({name})"), value }
    }

    fn loaded_at(&self) -> Range<u64> {
        self.result.load_address..self.load_end().value
    }

    fn states_load(&self) -> bool {
        !self.section.load_address.is_empty() || !self.section.load_region.is_empty()
    }

    /// Whether lld would make one segment of the two, across a gap. A programmer would then overwrite what lies between.
    fn lies_apart_from(&self, before: &Self) -> bool {
        let is_alike = self.region == before.region && self.result.is_writable == before.result.is_writable;
        let gap = self.result.address.wrapping_sub(before.end().value);
        is_alike && self.result.has_bytes && self.result.size > 0 && !self.states_load() && gap > PAGE
    }

    /// The load address at which one copy moves it together with `other`.
    fn along_with(&self, other: &Self) -> Address {
        let value = other.result.load_address.wrapping_add(self.result.address.wrapping_sub(other.result.address));
        Address { text: format!("LOADADDR({0}) + (ADDR({1}) - ADDR({0}))", other.name, self.name), value }
    }
}

pub struct Loading<'a> {
    pub script: &'a Script,
    pub survey: &'a Survey,
    /// The sections that had `ALIGN_WITH_INPUT`.
    pub aligned_with_input: &'a HashSet<&'a str>,
    /// Whether a symbol just before a section, which lies in lld's padding, is taken for the source of its copy.
    pub follows_symbols: bool,
}

impl<'a> Loading<'a> {
    pub fn translate(&self) -> Script {
        let mut edits = Edits::new(self.script);
        let sections = self.sections();
        let addresses = self.load_addresses(&sections);
        let befores = [None].into_iter().chain(sections.iter().map(Some));
        let is_apart = Vec::from_iter(
            befores.zip(&sections).map(|(before, one)| before.is_some_and(|before| one.lies_apart_from(before))),
        );
        let bytes = sections.iter().filter(|one| one.result.has_bytes).map(Placed::loaded_at).collect();
        let has_segments = sections.iter().any(|one| !one.section.segments.is_empty());
        let differs = |((one, address), is_apart): ((&Placed, &Option<Address>), &bool)| {
            *is_apart
                || hides_bytes(one, &bytes)
                || address.as_ref().is_some_and(|own| own.value != one.result.load_address)
        };
        let first = sections.iter().zip(&addresses).zip(&is_apart).position(differs);
        // All that follows the first difference may move, and so needs its address stated too.
        let stated = sections.iter().zip(addresses).enumerate().skip(first.unwrap_or(sections.len()));
        for (place, (one, address)) in stated {
            if let Some(address) = address {
                edits.replace(&one.section.load_address, &format!("AT({})", address.text));
                edits.remove(&one.section.load_region);
                self.move_region_on(&mut edits, &sections, place, has_segments);
            } else if !one.states_load()
                && (!one.result.has_bytes || (is_apart.get(place) == Some(&true) && self.can_name(one)))
            {
                edits.replace(&one.section.load_address, &format!("AT(ADDR({}))", one.name));
            }
        }
        edits.apply()
    }

    /// The sections that take room. lld knows only the first of several with one name, so the others cannot be named.
    fn sections(&self) -> Vec<Placed<'a>> {
        let script = self.script;
        let placed = |(section, result): (&'a Output, Option<&'a LaidOut>)| {
            let result = result.filter(|one| one.takes_memory && (one.has_bytes || !one.is_thread_local))?;
            let name_in = |words: &Words| script.region_in(words).map(|region| region.name.as_str());
            let region = name_in(&section.region);
            let load_region = name_in(&section.load_region).filter(|name| Some(*name) != region && result.has_bytes);
            Some(Placed { section, result, name: script.word(section.words.start), region, load_region })
        };
        self.survey.of_script(script).into_iter().filter_map(placed).collect()
    }

    fn can_name(&self, one: &Placed) -> bool {
        self.script.section(&one.section.name).is_some_and(|first| first.words == one.section.words)
    }

    /// Where each section is to be loaded. `None` for one that stays with lld.
    fn load_addresses(&self, sections: &[Placed<'a>]) -> Vec<Option<Address>> {
        let used = load_addresses_used(self.script);
        // For each region: the last section with room in it, and the last whose displacement the next inherits.
        let (mut last_in, mut last_displaced) = (HashMap::new(), HashMap::new());
        let mut addresses = Vec::new();
        for one in sections {
            let nameable = |other: &&Placed| self.can_name(other) && self.can_name(one);
            addresses.push(match one.load_region {
                Some(_) => last_in.get(&one.load_region).filter(nameable).and_then(|before| {
                    let neighbour = last_in.get(&one.region).filter(nameable);
                    self.load_address(one, before, neighbour, used.contains(one.section.name.as_str()))
                }),
                None if one.states_load() => None,
                None => {
                    last_displaced.get(&one.region).filter(|_| one.result.has_bytes).map(|other| one.along_with(other))
                }
            });
            if !one.section.load_address.is_empty() && one.result.size > 0 && self.can_name(one) {
                last_displaced.insert(one.region, *one);
            }
            last_in.extend(
                [Some(one.region), one.load_region.map(Some)].into_iter().flatten().map(|region| (region, *one)),
            );
        }
        addresses
    }

    /// `before` is the last section in the load region, and `neighbour` the last in the section's own.
    fn load_address(
        &self,
        one: &Placed,
        before: &Placed,
        neighbour: Option<&Placed>,
        is_asked: bool,
    ) -> Option<Address> {
        let end = if before.load_region == one.load_region { before.load_end() } else { before.end() };
        if self.aligned_with_input.contains(one.section.name.as_str()) {
            let Some(start) = neighbour.map(Placed::end) else { return Some(end) };
            let text = format!("{} + (ADDR({}) - ({}))", end.text, one.name, start.text);
            return Some(Address { text, value: end.value.wrapping_add(one.result.address.wrapping_sub(start.value)) });
        }
        // GNU ld would drop the padding between two sections of one copy, which breaks the second.
        let gap = one.result.address.wrapping_sub(before.end().value);
        let follows_on =
            before.load_region == one.load_region && before.region == one.region && gap < one.result.alignment;
        let has_own_copy = is_asked && !one.result.is_thread_local && marks_its_end(before.section);
        if follows_on && !has_own_copy && !(gap > 0 && self.is_marked_before(one, end.value).is_some()) {
            return Some(one.along_with(before));
        }
        let padded = end.value.wrapping_add(1)..=one.result.load_address;
        let symbol =
            padded.take(256).find_map(|value| self.is_marked_before(one, value).map(|text| Address { text, value }));
        if let Some(symbol) = symbol.filter(|_| self.follows_symbols && !is_asked) {
            return Some(symbol);
        }
        let stated = match self.script.words_in(&one.section.alignment) {
            [] => 1,
            [literal] => number(literal)?.max(1),
            _ => return None,
        };
        // Start-up code copies whole words, which GCC's code happens to end on more often than clang's.
        let alignment = if is_asked { stated.max(one.result.alignment.min(self.survey.pointer_size)) } else { stated };
        let text = format!("ALIGN({}, {alignment})", end.text);
        Some(Address { text, value: end.value.checked_next_multiple_of(alignment)? })
    }

    /// A symbol of this value that the script sets between the section and the one before it.
    fn is_marked_before(&self, one: &Placed, value: u64) -> Option<String> {
        let mut symbols = self.script.statements_before(one.section).iter().filter_map(|statement| statement.assigns());
        symbols.find(|symbol| self.survey.markers.get(*symbol) == Some(&value)).map(|symbol| format!("\"{symbol}\""))
    }

    /// Adds the empty section at the end of what a section loads.
    fn move_region_on(&self, edits: &mut Edits, sections: &[Placed], place: usize, has_segments: bool) {
        let Some((one, later)) = sections.get(place..).and_then(<[_]>::split_first) else { return };
        let Some(region) = one.load_region else { return };
        let (name, end) = (&one.section.name, one.load_end().text);
        let segment = if has_segments { ":NONE" } else { "" };
        let marker = format!("\"{name}.load_end\" {end} : AT({end}) {{ . = .; }} >{region} {segment}");
        edits.behind(one.section, &format!("{marker} . = {};", one.end().text));
        // A section without segments of its own has those of the one before it.
        if let Some(next) = later.first().filter(|next| has_segments && next.section.segments.is_empty()) {
            let earlier = sections.iter().take(place + 1).rev().map(|other| &other.section.segments);
            let inherited = earlier.into_iter().find(|segments| !segments.is_empty());
            edits.replace(&next.section.segments, &inherited.map(|words| self.script.text(words)).unwrap_or_default());
        }
    }
}

fn marks_its_end(section: &Output) -> bool {
    let after_inputs = section.statements.iter().rev().take_while(|statement| statement.kind != Kind::Input);
    after_inputs.filter_map(|statement| statement.assigns()).any(|symbol| symbol != ".")
}

/// lld refuses a section without bytes whose load address, which it only inherited, is that of another's bytes.
fn hides_bytes(one: &Placed, bytes: &Extents) -> bool {
    !one.result.has_bytes && one.result.load_address != one.result.address && bytes.overlap(one.loaded_at())
}
