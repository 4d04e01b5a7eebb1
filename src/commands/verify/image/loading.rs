//! Whether each section is in the right memory: no bytes to load at a RAM address, and no variables in flash.

use std::ops::Range;

use super::copying::TABLE_MARKS;
use super::{Fault, Layout, pattern, place_with_data};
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
}

impl<'a> Memories<'a> {
    pub fn of(layout: &'a Layout, text: &'a Section) -> Self {
        let has_flash = layout.image.loaded().any(|section| section.is_copied() && section.is_writable);
        Self { layout, text, home: stretch_around(&layout.image, text), has_flash }
    }

    pub fn is_far(&self, section: &Section) -> bool {
        !self.home.contains(&section.place.start)
    }

    /// Whether the section runs in a RAM that the code is not loaded to.
    pub fn is_in_other_ram(&self, section: &Section) -> bool {
        let region_of = |section: &Section| self.layout.script.region_of(section.name);
        let is_surely_ram = |other: &&Section| (other.is_copied() && other.is_writable) || other.name == ".bss";
        let mut surely_ram = self.layout.image.sections.iter().filter(is_surely_ram);
        match region_of(section).zip(region_of(self.text)) {
            Some((own, of_code)) if own == of_code || own.is_writable == Some(false) => false,
            Some((own, _)) if surely_ram.clone().any(|other| region_of(other) == Some(own)) => {
                self.has_flash || self.is_far(section)
            }
            // Option bytes and external flash are far from the code too, but hold constants.
            Some(_) => section.is_writable && self.is_far(section),
            None => {
                let follows = |other: &Section| {
                    (other.place.start..other.place.end.saturating_add(APART)).contains(&section.place.start)
                };
                let adjoins_copy = |other: &Section| {
                    other.is_copied() && other.place.end.abs_diff(section.place.start) <= section.alignment
                };
                surely_ram.clone().any(adjoins_copy)
                    || (self.is_far(section) && (section.is_writable || surely_ram.any(follows)))
            }
        }
    }

    /// Whether the section runs where the code is, and that is known not to be RAM.
    pub fn is_in_flash(&self, section: &Section) -> bool {
        let is_read_only = |section: &Section| self.layout.script.region_of(section.name)?.is_writable.map(|is| !is);
        let has_ram_elsewhere = || self.layout.image.loaded().any(|other| other.is_copied() && self.is_far(other));
        let region_of = |section: &Section| self.layout.script.region_of(section.name);
        let is_with_code = region_of(section).is_none_or(|own| Some(own) == region_of(self.text))
            && !section.is_copied()
            && !self.is_far(section)
            && !self.is_in_other_ram(section);
        let code_is_in_flash = is_read_only(self.text).unwrap_or(!self.text.is_copied()) && has_ram_elsewhere();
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
    let has_variables = layout.image.symbols.iter().any(|s| s.section == Some(section.index) && s.role != Role::Marker);
    let only_reserves = !has_variables && section.bytes.iter().all(|byte| *byte == 0);
    let code_is_in_ram = layout.script.region_of(text.name).is_some_and(|region| region.is_writable == Some(true));
    let no_load = format!("write `{name} (NOLOAD) :` in the script");
    let copy_it =
        format!("load it to flash with `AT>` and copy it at start-up, or, if it needs no initial value, {no_load}");
    let hint = match () {
        _ if layout.is_orphan(section) && memories.has_flash => place_with_data(section),
        _ if only_reserves => format!("it only reserves memory, so {no_load}"),
        _ if !memories.has_flash && (code_is_in_ram || is_for_loader(memories)) => return None,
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
