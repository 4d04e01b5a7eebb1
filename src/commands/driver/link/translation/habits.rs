//! What GNU ld does unasked, and lld only when told.

use std::ffi::OsString;

use super::edits::Edits;
use super::survey::Survey;
use crate::machine::inspect::Script;

/// GNU ld has no use for a segment that a loader would protect, and keeps what `__start_NAME` refers to.
pub const OPTIONS: &str = "-Wl,-z,norelro,-z,nostart-stop-gc";
/// It also puts constants into the code's segment. That needs the last pass, which ends a segment at a gap.
pub const SHARED_SEGMENT: &str = "-Wl,--no-rosegment";

/// Without `ENTRY` and `_start`, GNU ld enters at the start of `.text`. lld warns, and enters at 0.
pub fn add_entry(edits: &mut Edits, survey: &Survey) {
    let script = edits.script;
    let is_stated = survey.has_entry || script.words.iter().any(|word| word == "ENTRY");
    let has_text = || survey.with_inputs().any(|name| name == ".text");
    if let Some(layout) = script.outline.layouts.last().filter(|_| !is_stated && has_text()) {
        edits.after(layout.end - 1, "HIDDEN(__entry = ADDR(.text)); ENTRY(__entry)");
    }
}

/// lld loads the ELF headers at the start of the first section's page, where a boot loader may lie. A programmer that
/// is given the ELF file would overwrite that. Pages that start with the section leave no room for them.
pub fn against_loaded_headers(script: &Script, survey: &Survey) -> Option<OsString> {
    let wants_them = |word: &String| ["SIZEOF_HEADERS", "FILEHDR", "PAGESIZE"].iter().any(|name| word.contains(name));
    let is_wanted = script.words.iter().any(wants_them) || survey.markers.contains_key("__ehdr_start");
    let address = survey.above_headers.filter(|_| !is_wanted)?;
    Some(format!("-Wl,-z,max-page-size={}", 1 << address.trailing_zeros().min(12)).into())
}
