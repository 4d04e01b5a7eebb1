//! The third pass: which regions each section takes room in, and whether it has bytes there.

use std::collections::HashSet;

use super::addresses;
use super::edits::Edits;
use super::survey::Survey;
use crate::machine::inspect::Script;
use crate::machine::inspect::link_map::LaidOut;
use crate::machine::inspect::script::outline::{Kind, Output};
use crate::machine::inspect::script::unquoted;

/// Empty input sections that make the output section which takes them lie in memory: with bytes, and without.
pub const ANCHORS: [&str; 2] = [".crosskiln.bytes.", ".crosskiln.room."];
/// GCC gives the variables in sections of these names no bytes. Clang does so for only some.
const UNINITIALISED: [&str; 4] = [".noinit", ".bss", ".sbss", "COMMON"];

pub fn translate(script: &Script, survey: &Survey) -> Script {
    let needed = edits(script, survey, false);
    // An empty section may come to hold padding once others move.
    if needed.is_empty() { needed } else { edits(script, survey, true) }.apply()
}

fn edits<'a>(script: &'a Script, survey: &Survey, may_grow: bool) -> Edits<'a> {
    let mut edits = Edits::new(script);
    let (results, load_addresses_used) = (survey.of_script(script), load_addresses_used(script));
    addresses::translate(&mut edits, &results);
    for (place, ((section, result), load_region)) in results.into_iter().zip(load_regions(script)).enumerate() {
        let Some(result) = result.filter(|result| !result.is_thread_local || result.has_bytes) else { continue };
        let is_unallocated = is_unallocated(script, section, result);
        if !result.takes_memory && !is_unallocated {
            // lld would warn that it has no use for these.
            edits.remove(&(section.region.start..section.load_region.end));
            continue;
        }
        let has_data = section.statements.iter().any(|statement| statement.kind == Kind::Data);
        let has_size = result.size > 0 || (may_grow && section.statements.iter().any(|one| one.assigns() == Some(".")));
        // Start-up code may copy a section that holds only zeros.
        let is_copied = load_region.is_some() && load_addresses_used.contains(section.name.as_str());
        let is_reserve =
            !has_data && (is_unallocated || (has_size && !is_copied && is_reserve(script, section, result)));
        if is_reserve && (result.has_bytes || is_unallocated) {
            edits.replace(&section.kind, "(NOLOAD)");
        }
        // `size` would count a stack that is not writable as code.
        if is_unallocated || (is_reserve && result.size > 0 && result.inputs.is_empty() && !result.is_writable) {
            let anchor = if is_reserve { ANCHORS[1] } else { ANCHORS[0] };
            edits.after(section.body.start, &format!("KEEP(*( {anchor}{place} ))"));
        }
        let has_bytes = result.has_bytes && !is_reserve;
        match load_region {
            Some(region) if has_bytes && result.size > 0 && section.load_region.is_empty() => {
                edits.replace(&section.load_region, &format!("AT>{region}"));
            }
            // lld would set room aside there, for bytes that it does not have.
            Some(_) if !has_bytes && !is_copied => {
                edits.remove(&section.load_region);
            }
            _ => {}
        }
    }
    edits
}

/// For each section, the region that GNU ld loads it to: its own, or that of the section before it in the same memory.
pub fn load_regions(script: &Script) -> Vec<Option<&str>> {
    let mut before = (None, None);
    let of_section = |section: &Output| {
        let [region, own] = [&section.region, &section.load_region].map(|words| script.region_in(words));
        let (region, own) = (region.map(|one| one.name.as_str()), own.map(|one| one.name.as_str()));
        let inherits = section.address.is_empty() && section.load_address.is_empty() && region == before.0;
        before = (region, own.or(before.1.filter(|_| inherits)));
        before.1.filter(|_| before.1 != region)
    };
    script.outline.sections.iter().map(of_section).collect()
}

/// The sections whose `LOADADDR` the script asks for.
pub fn load_addresses_used(script: &Script) -> HashSet<&str> {
    let calls = script.words.iter().enumerate().filter(|(_, word)| word.ends_with("LOADADDR"));
    calls.map(|(place, _)| unquoted(script.word(place + 2))).collect()
}

/// Whether lld gave address 0 to a section that has one with GNU ld, such as a heap with `(COPY)`. A section with bytes
/// that are not to be loaded, such as the strings for a log reader, stays as it is.
pub fn is_unallocated(script: &Script, section: &Output, result: &LaidOut) -> bool {
    let has_place = !section.region.is_empty() || (!section.address.is_empty() && script.text(&section.address) != "0");
    let marks_place = section.statements.iter().any(|statement| statement.assigns().is_some());
    let is_typed =
        script.words_in(&section.kind).iter().any(|word| ["COPY", "INFO", "OVERLAY"].contains(&word.as_str()));
    let has_data = section.statements.iter().any(|statement| statement.kind == Kind::Data);
    let only_reserves = result.is_all_zero && !has_data && (!section.region.is_empty() || marks_place);
    // lld gives a section without inputs the flags of the one before it.
    let follows_unallocated = result.inputs.is_empty() && !is_typed && (has_data || marks_place);
    let is_for_debugger = section.name.starts_with(".debug") || script.text(&section.address) == "0";
    !result.takes_memory && !is_for_debugger && ((only_reserves && (has_place || is_typed)) || follows_unallocated)
}

fn is_reserve(script: &Script, section: &Output, result: &LaidOut) -> bool {
    let is_filled = !section.fill.is_empty() || script.words_in(&section.body).iter().any(|word| word == "FILL");
    // GNU ld gives a fill alone no bytes, but a script for lld may pad its flash so.
    let is_filled = is_filled && script.region_of(&section.name).is_none_or(|region| region.is_writable != Some(true));
    let has_no_bytes = result.inputs.iter().all(|input| is_uninitialised(&input.name));
    !is_filled && has_no_bytes && (result.inputs.is_empty() || result.is_all_zero)
}

pub fn is_uninitialised(name: &str) -> bool {
    UNINITIALISED
        .iter()
        .any(|family| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}
