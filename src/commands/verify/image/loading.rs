//! Whether each section is in the right memory: no bytes to load at a RAM address, and no variables in flash.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use super::copying::TABLE_MARKS;
use super::{Fault, Layout, pattern, place_with_data};
use crate::machine::inspect::extents::Extents;
use crate::machine::inspect::image::{Image, Role, Section, Symbol};
use crate::runtime::recipe::instrumentation::sections::RECORDS;

/// Sections further apart than this are in different memories. Kernels align theirs to 2 MiB.
const APART: u64 = 4 << 20;

/// Sections that are writable only so that a loader could relocate them.
const CONSTANT_AFTER_LINKING: [&str; 9] =
    [".got", ".data.rel.ro", ".init_array", ".fini_array", ".preinit_array", ".ctors", ".dtors", ".dynamic", ".tdata"];

pub(super) fn check(layout: &Layout) -> Vec<Fault> {
    let Some(text) = layout.image.text() else { return Vec::new() };
    let memories = Memories::of(layout, text);
    let in_ram = layout.image.loaded().filter_map(|section| loaded_in_ram(&memories, section));
    let in_flash = layout.image.sections.iter().filter_map(|section| variables_in_flash(&memories, section));
    in_ram.chain(in_flash).collect()
}

/// Tells the memory that the code is loaded to from RAM.
pub(super) struct Memories<'a> {
    layout: &'a Layout<'a>,
    text: &'a Section<'a>,
    /// The addresses around the code that are loaded without a large gap.
    home: Range<u64>,
    /// Whether start-up code copies variables from the code's memory to another.
    has_flash: bool,
    /// Whether any section is copied to a place far from the code.
    has_ram_elsewhere: bool,
    /// The regions of the sections that are surely in RAM.
    ram_regions: HashSet<&'a str>,
    /// Each of those sections, and the addresses after it that are not yet `APART`.
    near_ram: Extents,
    /// The address after each of them that is copied.
    ends_of_copies: Extents,
    is_for_loader: OnceCell<bool>,
}

impl<'a> Memories<'a> {
    pub fn of(layout: &'a Layout, text: &'a Section) -> Self {
        let (image, home) = (&layout.image, stretch_around(&layout.image, text));
        let is_surely_ram = |one: &&Section| (one.is_copied() && one.is_writable) || one.name == ".bss";
        let ram = || image.sections.iter().filter(is_surely_ram);
        let ends_of_copies = ram().filter(|one| one.is_copied()).map(|one| one.place.end);
        Self {
            layout,
            text,
            has_flash: image.loaded().any(|one| one.is_copied() && one.is_writable),
            has_ram_elsewhere: image.loaded().any(|one| one.is_copied() && !home.contains(&one.place.start)),
            home,
            ram_regions: ram().filter_map(|one| Some(layout.script.region_of(one.name)?.name)).collect(),
            near_ram: ram().map(|one| one.place.start..one.place.end.saturating_add(APART)).collect(),
            ends_of_copies: ends_of_copies.map(|end| end..end.saturating_add(1)).collect(),
            is_for_loader: OnceCell::new(),
        }
    }

    pub fn is_far(&self, section: &Section) -> bool {
        !self.home.contains(&section.place.start)
    }

    /// Whether the section runs in a RAM that the code is not loaded to.
    pub fn is_in_other_ram(&self, section: &Section) -> bool {
        let region_of = |section: &Section| self.layout.script.region_of(section.name);
        match region_of(section).zip(region_of(self.text)) {
            Some((own, of_code)) if own == of_code || own.is_writable == Some(false) => false,
            Some((own, _)) if self.ram_regions.contains(own.name) => self.has_flash || self.is_far(section),
            // Option bytes and external flash are far from the code too, but hold constants.
            Some(_) => section.is_writable && self.is_far(section),
            None => {
                let (start, gap) = (section.place.start, section.alignment);
                let around = start.saturating_sub(gap)..start.saturating_add(gap).saturating_add(1);
                self.ends_of_copies.overlap(around)
                    || (self.is_far(section) && (section.is_writable || self.near_ram.contain(start)))
            }
        }
    }

    /// Whether the section runs where the code is, and that is known not to be RAM.
    pub fn is_in_flash(&self, section: &Section) -> bool {
        let is_read_only = |section: &Section| self.layout.script.region_of(section.name)?.is_writable.map(|is| !is);
        let region_of = |section: &Section| self.layout.script.region_of(section.name);
        let is_with_code = region_of(section).is_none_or(|own| Some(own) == region_of(self.text))
            && !section.is_copied()
            && !self.is_far(section)
            && !self.is_in_other_ram(section);
        let code_is_in_flash = is_read_only(self.text).unwrap_or(!self.text.is_copied()) && self.has_ram_elsewhere;
        is_read_only(section).unwrap_or(is_with_code && code_is_in_flash)
    }
}

fn stretch_around(image: &Image, text: &Section) -> Range<u64> {
    let extent = |section: &Section| if section.is_loaded() { section.loaded_at() } else { section.place.clone() };
    let mut extents: Vec<Range<u64>> = image.sections.iter().map(extent).collect();
    extents.sort_by_key(|extent| extent.start);
    extents.dedup_by(|next, stretch| {
        let joins = next.start.saturating_sub(stretch.end) <= APART;
        stretch.end = if joins { stretch.end.max(next.end) } else { stretch.end };
        joins
    });
    extents.into_iter().find(|stretch| stretch.contains(&text.load_address)).unwrap_or(text.loaded_at())
}

fn loaded_in_ram(memories: &Memories, section: &Section) -> Option<Fault> {
    let Memories { layout, text, .. } = memories;
    if section.is_copied() || !memories.is_in_other_ram(section) {
        return None;
    }
    let (name, start) = (section.name, section.place.start);
    let has_variables = layout.image.symbols_of(section).any(|symbol| symbol.role != Role::Marker);
    let only_reserves = !has_variables && section.bytes.iter().all(|byte| *byte == 0);
    let code_is_in_ram = layout.script.region_of(text.name).is_some_and(|region| region.is_writable == Some(true));
    let is_for_loader = || *memories.is_for_loader.get_or_init(|| is_for_loader(memories));
    let no_load = format!("write `{name} (NOLOAD) :` in the script");
    let copy_it =
        format!("load it to flash with `AT>` and copy it at start-up, or, if it needs no initial value, {no_load}");
    let hint = match () {
        _ if layout.is_orphan(section) && memories.has_flash => place_with_data(section),
        _ if only_reserves => format!("it only reserves memory, so {no_load}"),
        _ if !memories.has_flash && (code_is_in_ram || is_for_loader()) => return None,
        _ if memories.has_flash => copy_it,
        _ => format!("{copy_it}; if a loader puts the code into RAM too, give the code's region `(rwx)`"),
    };
    let span = section.loaded_at().end.max(text.loaded_at().end) - start.min(text.load_address);
    let cause = format!(
        "its {} bytes are loaded at {start:#x} and the code at {:#x}, so a flat image would take {} MB, and flash would not hold them",
        section.bytes.len(),
        text.load_address,
        span.div_ceil(1_000_000)
    );
    Some(Fault::new(format!("loads `{name}` at a RAM address"), cause, hint))
}

/// Whether neither the script nor the code provides for a copy from flash, as in a program for an emulator.
fn is_for_loader(Memories { layout, text, home, .. }: &Memories) -> bool {
    let (image, script) = (&layout.image, layout.script);
    let is_source = |marker: &Symbol| {
        let address = marker.place.start;
        let has_variable = || image.symbols.iter().any(|one| one.role == Role::Variable && one.place.start == address);
        (text.place.end..home.end.saturating_add(64)).contains(&address)
            && !TABLE_MARKS.iter().any(|part| marker.name.contains(part))
            && script.statements().any(|statement| statement.assigns() == Some(marker.name))
            && layout.refers_to(address)
            && !has_variable()
    };
    script.lays_out && !script.words.iter().any(|word| word.ends_with("LOADADDR")) && !image.markers().any(is_source)
}

fn variables_in_flash(memories: &Memories, section: &Section) -> Option<Fault> {
    let is_constant =
        section.name == RECORDS || CONSTANT_AFTER_LINKING.iter().any(|start| section.name.starts_with(start));
    let is_misplaced =
        section.is_writable && !is_constant && !section.is_thread_local && memories.layout.is_orphan(section);
    (is_misplaced && memories.is_in_flash(section)).then(|| {
        Fault::new(
            format!("has the variables of `{}` in flash", section.name),
            format!("the script does not place that section, and the linker put it at {:#x}", section.place.start),
            format!("add `{}` to a section of the script that is in RAM", pattern(section)),
        )
    })
}
