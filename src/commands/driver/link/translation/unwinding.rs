//! Part of the second pass: the symbols through which LLVM's unwinder finds `.eh_frame`. GCC's start files register
//! that section instead, so its scripts lack them.

use super::edits::Edits;
use super::survey::Survey;
use crate::machine::inspect::link_map::LaidOut;
use crate::machine::inspect::script::outline::{Kind, Statement};

/// What the names of those symbols start with.
pub const PREFIX: &str = "__eh_frame_";

pub fn translate(edits: &mut Edits, survey: &Survey) {
    let script = edits.script;
    let Some(layout) = script.outline.layouts.last() else { return };
    if !survey.undefined.iter().any(|name| name.starts_with(PREFIX)) {
        return;
    }
    let takes_frames = |statement: &&Statement| {
        let is_it = |word: &String| [".eh_frame", ".eh_frame*", ".eh_*"].contains(&word.as_str());
        statement.kind == Kind::Input && script.words_in(&statement.words).iter().any(is_it)
    };
    let holds_frames = |(_, result): &(_, Option<&_>)| {
        result.is_some_and(|result: &LaidOut| result.inputs.iter().any(|input| input.name == ".eh_frame"))
    };
    let holder = survey.of_script(script).into_iter().find(holds_frames);
    let descriptions = Vec::from_iter(holder.iter().flat_map(|(section, _)| &section.statements).filter(takes_frames));
    if let (Some(first), Some(last)) = (descriptions.first(), descriptions.last()) {
        // The symbol must not lie in the padding before the section.
        edits.before(first.words.start, &format!(". = ALIGN({}); PROVIDE({PREFIX}start = .);", survey.pointer_size));
        edits.after(last.words.end - 1, &format!("PROVIDE({PREFIX}end = .);"));
    } else if survey.orphans(script).any(|orphan| orphan.name == ".eh_frame") {
        let start = format!("PROVIDE({PREFIX}start = ADDR(.eh_frame));");
        edits.after(layout.end - 1, &format!("{start} PROVIDE({PREFIX}end = ADDR(.eh_frame) + SIZEOF(.eh_frame));"));
    } else {
        return;
    }
    // With an empty index, the unwinder searches the frames themselves.
    for end in ["start", "end"] {
        edits.after(layout.end - 1, &format!("PROVIDE({PREFIX}hdr_{end} = {PREFIX}start);"));
    }
}
