//! The tables with which exceptions unwind the stack.

use super::edits::Edits;
use super::survey::Survey;
use crate::machine::inspect::Script;
use crate::machine::inspect::link_map::LaidOut;
use crate::machine::inspect::script::outline::{Kind, Statement};
use crate::machine::inspect::script::unquoted;

/// What the symbols start with through which LLVM's unwinder finds `.eh_frame`.
pub const PREFIX: &str = "__eh_frame_";

/// Adds those symbols. GCC's start files register the section instead, so its scripts lack them.
pub fn mark_frames(edits: &mut Edits, survey: &Survey) {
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

/// lld takes Arm's index only in a section of its own, so one that holds more is cut before and after it.
pub fn set_index_apart(script: &Script) -> Script {
    let mut edits = Edits::new(script);
    let is_index = |word: &str| word.starts_with(".ARM.exidx") || word.starts_with(".gnu.linkonce.armexid");
    let takes = |statement: &Statement, is_wanted: &dyn Fn(&str) -> bool| {
        statement.kind == Kind::Input && script.words_in(&statement.words).iter().any(|word| is_wanted(word))
    };
    let is_other = |word: &str| word.starts_with('.') && !is_index(word);
    let has_other = |statement: &Statement| statement.kind == Kind::Data || takes(statement, &is_other);
    for section in script.outline.sections.iter().filter(|section| section.name != "/DISCARD/") {
        let mut statements = section.statements.iter();
        let Some(index) = statements.find(|one| takes(one, &|word| word.starts_with(".ARM.exidx"))) else { continue };
        if !section.statements.iter().any(has_other) {
            continue;
        }
        let next_heading =
            |name: &str| format!("}} {} {name} : {{", script.text(&(section.body.end..section.words.end)));
        for word in index.words.clone().filter(|word| is_index(script.word(*word))) {
            edits.replace_word(word, ".none");
        }
        edits.after(index.words.end - 1, &format!("{} *(.ARM.exidx*)", next_heading(".ARM.exidx")));
        let mut last = ".ARM.exidx".to_owned();
        if let Some(rest) = statements.find(|one| has_other(one)) {
            last = format!("\"{}.rest\"", section.name);
            edits.before(rest.words.start, &next_heading(&last));
        }
        let asks_size =
            |place: &usize| script.word(*place).ends_with("SIZEOF") && unquoted(script.word(place + 2)) == section.name;
        for place in (0..script.words.len()).filter(asks_size) {
            edits.replace_word(place, script.word(place).trim_end_matches("SIZEOF"));
            edits.replace_word(place + 2, &format!("ADDR({last}) + SIZEOF({last}) - ADDR({})", script.word(place + 2)));
        }
        // Only the first description takes anything.
        break;
    }
    edits.apply()
}
