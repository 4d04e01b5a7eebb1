//! Whether start-up code copies the variables' initial values from where they are, and copies them all.
//!
//! Start-up code copies from an address in flash to the addresses between two symbols of the script. So the evidence
//! is those symbols, and which addresses the code refers to.

use super::{Fault, GOT_IN_FLASH, Layout, place_with_data, profile};
use crate::machine::inspect::image::{Section, Symbol};

/// The most padding that a script puts between a section and the symbol that marks its end.
const PADDING: u64 = 64;

/// Parts of the names of symbols that mark tables, and so never the source of a copy.
pub(super) const TABLE_MARKS: [&str; 5] = ["exidx", "extab", "eh_frame", "_array_", "_table_"];

/// Parts of the names of symbols that mark memory without initial values.
const RESERVE_MARKS: [&str; 5] = ["bss", "zero", "heap", "stack", "noinit"];

pub(super) fn check(layout: &Layout) -> Vec<Fault> {
    let mut copied: Vec<&Section> = layout.image.loaded().filter(|section| section.is_copied()).collect();
    copied.sort_by_key(|section| section.load_address);
    // Where the code is displaced too, a loader or an MMU may do it all.
    let is_displaced_whole = layout.image.text().is_some_and(Section::is_copied);
    let is_one_copy =
        |before: &&Section, section: &&Section| follows(before, section) && !has_own_copy(layout, section);
    let check_copy = |copy: &[&Section]| {
        let first = *copy.first()?;
        if is_displaced_whole && !is_source_known(layout, first) {
            return None;
        }
        let left_out =
            || copy.iter().zip(copy.iter().skip(1)).find_map(|(before, next)| left_out(layout, copy, before, next));
        let forgotten = || forgotten(layout, copy, &copied);
        wrong_source(layout, first).or_else(|| source_is_in_copy(layout, copy)).or_else(forgotten).or_else(left_out)
    };
    copied.chunk_by(is_one_copy).filter_map(check_copy).collect()
}

fn follows(before: &Section, section: &Section) -> bool {
    section.place.start.checked_sub(before.place.end).is_some_and(|gap| gap <= section.alignment.max(PADDING))
}

/// Whether the script tells the section's load address, and the code uses it.
fn is_source_known(layout: &Layout, section: &Section) -> bool {
    let source = section.load_address;
    let is_computed =
        || layout.flow().constants.iter().any(|used| used.value.is_some_and(|v| section.loaded_at().contains(&v)));
    layout.image.holders_of(source).next().is_some()
        || (layout.image.markers().any(|marker| marker.place.start == source) && is_computed())
}

/// A script may make its symbols absolute, and they then belong to no section.
fn may_belong_to(marker: &Symbol, section: &Section) -> bool {
    marker.section.is_none_or(|index| index == section.index)
}

fn marks_reserve(marker: &Symbol) -> bool {
    let has_mark = || RESERVE_MARKS.iter().any(|part| marker.name.to_lowercase().contains(part));
    marker.is_in_reserve || (marker.section.is_none() && (marker.name.trim_matches('_') == "end" || has_mark()))
}

fn has_own_copy(layout: &Layout, section: &Section) -> bool {
    let marks_start = |marker: &Symbol| marker.place.start == section.place.start && may_belong_to(marker, section);
    !layout.is_orphan(section) && layout.image.markers().any(marks_start) && is_source_known(layout, section)
}

/// GNU ld loads a section right after the one before it. lld aligns it first, and puts orphans between the two.
fn wrong_source(layout: &Layout, data: &Section) -> Option<Fault> {
    let image = &layout.image;
    if !data.is_writable || data.is_thread_local || is_source_known(layout, data) {
        return None;
    }
    let earlier = || image.loaded().filter(|other| other.loaded_at().end <= data.load_address);
    let padding = earlier().map(|other| other.loaded_at().end).max()?..data.load_address;
    let has_copy_loop =
        image.markers().any(|m| m.place.start == data.place.start) && layout.refers_to(data.place.start);
    let is_used_as_source = |marker: &&Symbol| {
        let is_an_end = earlier()
            .any(|other| marker.place.start.checked_sub(other.loaded_at().end).is_some_and(|gap| gap < PADDING));
        has_copy_loop && marker.place.start < data.load_address && is_an_end && layout.refers_to(marker.place.start)
    };
    // Where the code does not show its source, the script still shows which symbol is meant for it.
    let is_between_sections = |marker: &Symbol| layout.script.sets_between_sections(marker.name);
    let has_right_symbol =
        layout.script.lays_out && image.markers().any(|marker| marker.place.start == data.load_address);
    let is_meant_as_source = |marker: &&Symbol| {
        has_copy_loop && padding.contains(&marker.place.start) && (is_between_sections(marker) || !has_right_symbol)
    };
    let is_of_other_copy = |marker: &Symbol| {
        let holds_marker = |other: &Section| (other.load_address..=other.loaded_at().end).contains(&marker.place.start);
        earlier().any(|other| other.is_copied() && holds_marker(other))
    };
    let is_of_table = |marker: &Symbol| TABLE_MARKS.iter().any(|part| marker.name.contains(part));
    let candidates = image.markers().filter(|marker| !is_of_table(marker) && !is_of_other_copy(marker));
    let likelihood = |marker: &&Symbol| (marker.place.start, is_between_sections(marker));
    let used = candidates.clone().filter(is_used_as_source).max_by_key(likelihood);
    let marker = used.or_else(|| candidates.filter(is_meant_as_source).max_by_key(likelihood))?;
    let (name, symbol) = (data.name, marker.name);
    Some(Fault::new(
        format!("does not have the initial values of `{name}` where its script says"),
        format!("they are loaded at {:#x}, and `{symbol}` is {:#x}", data.load_address, marker.place.start),
        format!("write `{symbol} = LOADADDR({name});` in the script, so that start-up code copies from there"),
    ))
}

/// Position-independent start-up code reads its addresses from the GOT, which so cannot wait for the copy.
fn source_is_in_copy(layout: &Layout, copy: &[&Section]) -> Option<Fault> {
    let (image, first) = (&layout.image, *copy.first()?);
    let holder = image.holders_of(first.load_address).next()?;
    let is_only_there =
        image.holders_of(first.load_address).all(|holder| copy.iter().any(|section| section.index == holder.index));
    let slots = holder.place.clone().step_by(image.pointer_size());
    let mut slots = slots.filter(|slot| image.pointer_at(*slot) == Some(first.load_address));
    let is_in_got = |slot: u64| !image.symbols.iter().any(|symbol| symbol.place.contains(&slot));
    let is_computed = || layout.flow().constants.iter().any(|used| used.value == Some(first.load_address));
    let is_marked = || image.markers().any(|marker| marker.place.start == first.load_address);
    let (name, holder) = (first.name, holder.name);
    (is_only_there && slots.any(is_in_got) && is_marked() && !is_computed()).then(|| {
        let cause =
            format!("the address from which `{name}` is copied stands only in `{holder}`, which is part of that copy");
        Fault::new("has its GOT in RAM, where start-up code reads it before it is filled", cause, GOT_IN_FLASH)
    })
}

/// Start-up code that copies `.data` may know nothing of the variables in a second RAM.
fn forgotten(layout: &Layout, copy: &[&Section], all: &[&Section]) -> Option<Fault> {
    let section = *copy.first()?;
    let has_values = section.is_writable && !section.is_thread_local && section.bytes.iter().any(|byte| *byte != 0);
    // A loop may go on reading where that of the section before it stopped, but must know where to end.
    let is_known = |section: &&Section| is_source_known(layout, section) || layout.refers_to(section.place.end);
    let is_data_copied = || all.iter().any(|other| other.is_writable && is_source_known(layout, other));
    (has_values && !copy.iter().any(is_known) && is_data_copied()).then(|| {
        Fault::new(
            format!("has `{}` in RAM where start-up code does not copy it", section.name),
            format!("its initial values are loaded at {:#x}, and no code refers to that address", section.load_address),
            format!("have start-up code copy it from `LOADADDR({0})`, or mark it `{0} (NOLOAD)` if it needs no initial values", section.name),
        )
    })
}

/// Whether the copy fails to bring one of its later sections its bytes.
fn left_out(layout: &Layout, copy: &[&Section], before: &Section, section: &Section) -> Option<Fault> {
    let (image, first, last) = (&layout.image, *copy.first()?, *copy.last()?);
    let name = section.name;
    let ends = section.place.end..=last.place.end.saturating_add(PADDING);
    // A script gives the end of the copy as an address in RAM, as a size, or as an address in flash.
    let closes = |marker: &Symbol| {
        let value = marker.place.start;
        (ends.contains(&value) && !marks_reserve(marker))
            || (marker.section.is_none() && ends.contains(&value.wrapping_add(first.place.start)))
            || ends.contains(&value.wrapping_add(first.displacement()))
    };
    let ends_before = |marker: &&Symbol| {
        may_belong_to(marker, before) && (before.place.end..=section.place.start).contains(&marker.place.start)
    };
    let early_end = image.markers().find(ends_before);
    let is_copy_made = || is_source_known(layout, first);

    if image.markers().any(closes) {
        let is_shifted = section.displacement() != first.displacement() && early_end.is_none();
        let (first, alignment) = (first.name, section.alignment);
        return (is_shifted && is_copy_made() && !is_source_known(layout, section)).then(|| {
            Fault::new(
                format!("does not have the initial values of `{name}` where start-up code copies them from"),
                format!(
                    "it is copied along with `{first}`, and the padding between the two differs in flash and in RAM"
                ),
                format!("align `{first}` as strictly as `{name}`, with `ALIGN({alignment})` after its colon"),
            )
        });
    }
    let is_needless = section.bytes.iter().all(|byte| *byte == 0)
        && !profile::is_profiles(section)
        && image.symbols_of(section).all(|symbol| symbol.place.is_empty());
    let cause = match early_end {
        _ if layout.is_orphan(section) => {
            format!("the script does not place that section, and the linker put it after `{}`", before.name)
        }
        // A template for threads is read where it is loaded.
        _ if is_needless || (section.is_thread_local && is_source_known(layout, section)) => return None,
        Some(end) if is_copy_made() && layout.refers_to(end.place.start) => {
            format!("the copy ends at `{}`, {:#x}, and that section comes after it", end.name, end.place.start)
        }
        _ => return None,
    };
    let what = format!("has `{name}` in RAM where start-up code does not copy it");
    Some(Fault::new(what, cause, place_with_data(section)))
}
