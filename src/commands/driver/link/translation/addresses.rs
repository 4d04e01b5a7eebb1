//! Part of the third pass: sections that state their address, which lld ties to a region where GNU ld does not.

use std::collections::{HashMap, HashSet};

use super::edits::Edits;
use super::expressions::{self, ENDLESS};
use super::regions::is_unallocated;
use crate::machine::inspect::link_map::LaidOut;
use crate::machine::inspect::script::outline::Output;
use crate::machine::inspect::{Script, symbol_names};

/// A region for the sections that are to count in no other.
pub const ANYWHERE: &str = "__anywhere";

pub fn translate(edits: &mut Edits, results: &[(&Output, Option<&LaidOut>)]) {
    let script = edits.script;
    let out_of_order = out_of_order(script, results);
    let mut free = Vec::new();
    for (place, (section, result)) in results.iter().enumerate().filter(|(_, one)| !one.0.address.is_empty()) {
        if !script.outline.has_memory
            || !result.is_some_and(|one| one.takes_memory || is_unallocated(script, section, one))
        {
            continue;
        }
        // lld would count it in the first region with its attributes, wherever that is.
        let is_free = section.region.is_empty() || out_of_order.contains(&place);
        free.extend(is_free.then_some(*section));
        // In an address, `.` is to lld the next free place of the region.
        if uses_dot(script, section) && (is_free || follows_move_of_dot(script, section)) {
            let symbol = format!("__address_{place}");
            edits.before(
                section.words.start,
                &format!("HIDDEN({symbol} = ABSOLUTE({}));", script.text(&section.address)),
            );
            edits.replace(&section.address, &symbol);
        }
    }
    set_free(edits, free);
}

/// The script for a survey after a failed link. lld writes no image if a section has no region or overflows one.
pub fn without_limits(script: &Script) -> Script {
    let mut edits = Edits::new(script);
    expressions::lift_limits(&mut edits);
    let is_free =
        |section: &&Output| script.outline.has_memory && section.region.is_empty() && !section.address.is_empty();
    set_free(&mut edits, script.outline.sections.iter().filter(is_free).collect());
    // Nor does it if a segment would run backwards. A load address starts a new one, but later sections would inherit it.
    let before_any_copy = script.outline.sections.iter().take_while(|section| section.load_address.is_empty());
    let may_jump = |section: &&Output| !section.address.is_empty() || follows_move_of_dot(script, section);
    for section in before_any_copy.filter(|section| section.load_region.is_empty()).filter(may_jump) {
        edits.replace(&section.load_address, &format!("AT(ADDR({}))", script.word(section.words.start)));
    }
    edits.apply()
}

fn set_free(edits: &mut Edits, sections: Vec<&Output>) {
    let script = edits.script;
    if let Some(layout) =
        script.outline.layouts.first().filter(|_| !sections.is_empty() && script.region(ANYWHERE).is_none())
    {
        edits.before(layout.start, &format!("MEMORY {{ {ANYWHERE} : ORIGIN = 0, LENGTH = {ENDLESS} }}"));
    }
    sections.iter().for_each(|section| edits.replace(&section.region, &format!(">{ANYWHERE}")));
}

fn uses_dot(script: &Script, section: &Output) -> bool {
    let mut names = script.words_in(&section.address).iter().flat_map(|word| symbol_names(word));
    names.any(|name| name == "." || name == "ALIGN")
}

fn follows_move_of_dot(script: &Script, section: &Output) -> bool {
    script.statements_before(section).iter().any(|statement| statement.assigns() == Some("."))
}

/// The places of the sections whose address lies beyond that of a later one in their region. GNU ld goes back in the
/// region for the later one, and lld does not. A section that the next one follows on from must stay in the region.
fn out_of_order(script: &Script, results: &[(&Output, Option<&LaidOut>)]) -> HashSet<usize> {
    // For each region: the lowest address that a later section states, if the very next states one.
    let (mut lowest_later, mut places) = (HashMap::new(), HashSet::new());
    for (place, (section, result)) in results.iter().enumerate().rev() {
        let Some((region, result)) = script.region_in(&section.region).zip(result.filter(|one| one.takes_memory))
        else {
            continue;
        };
        if section.address.is_empty() {
            lowest_later.remove(&region.name);
            continue;
        }
        let lowest = lowest_later.entry(&region.name).or_insert(result.address);
        places.extend((result.address > *lowest).then_some(place));
        *lowest = result.address.min(*lowest);
    }
    places
}
