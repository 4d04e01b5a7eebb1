//! Whether the memory that start-up code zeroes holds all the variables that start as zero, and nothing else.

use super::{Fault, Layout, overlap, pattern, place_with_data};
use crate::machine::inspect::image::Section;

/// The usual names of the ends of that memory, in lower case and without underscores.
const STARTS: [&str; 7] = ["sbss", "bssstart", "bssbegin", "startbss", "szero", "fbss", "zerostart"];
const ENDS: [&str; 6] = ["ebss", "bssend", "bssstop", "endbss", "ezero", "zeroend"];

pub(super) fn check(layout: &Layout) -> Vec<Fault> {
    let named = |names: &'static [&str]| {
        layout.image.markers().filter(move |marker| {
            let letters = || marker.name.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase());
            names.iter().any(|name| letters().eq(name.bytes()))
        })
    };
    let Some((start, end)) = named(&STARTS).next().zip(named(&ENDS).next_back()) else { return Vec::new() };
    let (zeroed, between) =
        (start.place.start..end.place.start, format!("between `{}` and `{}`", start.name, end.name));
    let fault = |section: &Section| {
        let name = section.name;
        let is_marked = || layout.image.markers().any(|marker| marker.section == Some(section.index));
        let is_unplaced = layout.is_orphan(section) || (!layout.script.lays_out && name == ".sbss" && !is_marked());
        let starts_as_zero = !section.is_loaded() && [".bss", ".sbss"].iter().any(|start| name.starts_with(start));
        if starts_as_zero && is_unplaced && !overlap(&section.place, &zeroed) {
            return Some(Fault::new(
                format!("has the variables of `{name}` where start-up code does not zero them"),
                format!("the script does not place that section, and it does not lie {between}"),
                format!("add `{}` to the script's `.bss`", pattern(section)),
            ));
        }
        let is_wiped = overlap(&section.place, &zeroed) && section.bytes.iter().any(|byte| *byte != 0);
        (is_wiped && !section.is_code).then(|| {
            Fault::new(
                format!("has `{name}` in the memory that start-up code zeroes"),
                format!("it has initial values, and lies {between}"),
                place_with_data(section),
            )
        })
    };
    layout.image.sections.iter().filter_map(fault).collect()
}
