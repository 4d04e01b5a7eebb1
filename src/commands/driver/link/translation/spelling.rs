//! The first pass, which needs no link: what GNU ld takes and lld refuses, or reads in another way.

use std::collections::HashSet;

use super::edits::Edits;
use super::{expressions, patterns, unwinding};
use crate::machine::inspect::Script;
use crate::machine::inspect::script::outline::{Kind, Output, Region, Statement};

/// Commands that change nothing in a program.
const IDLE: [&str; 4] =
    ["FORCE_COMMON_ALLOCATION", "INHIBIT_COMMON_ALLOCATION", "FORCE_GROUP_ALLOCATION", "LD_FEATURE"];

/// `with_inputs` are the sections that are known to have inputs.
pub fn translate(script: &Script, has_our_runtime: bool, with_inputs: &HashSet<&str>) -> Script {
    let mut edits = Edits::new(script);
    expressions::translate(&mut edits);
    patterns::translate(&mut edits, has_our_runtime);
    script.statements().for_each(|one| statement(&mut edits, one));
    script.outline.regions.iter().for_each(|one| region(&mut edits, one));
    script.outline.sections.iter().for_each(|one| heading(&mut edits, one, with_inputs.contains(one.name.as_str())));
    unwinding::set_index_apart(&edits.apply())
}

fn statement(edits: &mut Edits, Statement { words, kind }: &Statement) {
    let script = edits.script;
    if matches!(kind, Kind::Assignment { .. }) && script.word(words.end) == "," {
        edits.replace_word(words.end, ";");
    }
    let layout = || script.outline.layouts.iter().find(|layout| layout.contains(&words.start));
    match script.word(words.start) {
        _ if *kind != Kind::Command => {}
        // The flat image is made from the ELF file afterwards.
        "OUTPUT_FORMAT" if script.is_flat => edits.remove(words),
        "STARTUP" => edits.replace_word(words.start, "INPUT"),
        "EXTERN" => {
            words.clone().filter(|word| script.word(*word) == ",").for_each(|word| edits.replace_word(word, " "))
        }
        "ENTRY" => {
            let Some(layout) = layout() else { return };
            edits.before(layout.start, &script.text(words));
            edits.remove(words);
        }
        name if IDLE.contains(&name) => edits.remove(words),
        _ => {}
    }
}

fn region(edits: &mut Edits, region: &Region) {
    let script = edits.script;
    // lld lacks the attributes for initialised sections, and takes the rest as one word.
    let attributes = script.text(&region.attributes);
    let known = attributes.replace(['i', 'I', 'l', 'L'], "").replace(' ', "").replace("!)", ")");
    if known != attributes.replace("( ", "(").replace(" )", ")") {
        edits.replace(&region.attributes, if known == "()" { "" } else { &known });
    }
    for place in region.attributes.end..region.words.end {
        // lld's words go on over these.
        let is_joined = script.touches_next(place) || script.touches_next(place - 1);
        if [":", "="].contains(&script.word(place)) && is_joined && !region.origin.contains(&place) {
            edits.replace_word(place, &format!(" {} ", script.word(place)));
        }
    }
    if script.word(region.words.end) == "," {
        edits.replace_word(region.words.end, " ");
    }
}

fn heading(edits: &mut Edits, section: &Output, has_inputs: bool) {
    let script = edits.script;
    let kind = Vec::from_iter(script.words_in(&section.kind).iter().map(String::as_str));
    let is_untyped = matches!(kind[..], [] | ["(", ")"] | ["(", "READONLY", ")"]);
    match kind[..] {
        _ if is_untyped && !has_inputs && only_moves_on(script, section) => edits.replace(&section.kind, "(NOLOAD)"),
        _ if is_untyped => edits.remove(&section.kind),
        ["(", "DSECT", ")"] => edits.replace(&section.kind, "(COPY)"),
        ["(", "READONLY", "(", ..] => {
            edits.replace(&section.kind, &script.text(&(section.kind.start + 2..section.kind.end - 1)))
        }
        _ => {}
    }
    // The last pass gives its effect.
    for place in (section.kind.end..section.body.start).filter(|place| script.word(*place) == "ALIGN_WITH_INPUT") {
        edits.replace_word(place, " ");
    }
    if let Some(name) = script.words_in(&section.load_region).last()
        && section.region.is_empty()
        && section.address.is_empty()
    {
        edits.replace(&section.region, &format!(">{name}"));
    }
}

/// Whether the section only reserves room. GNU ld gives such a one no bytes, and lld zeros.
fn only_moves_on(script: &Script, section: &Output) -> bool {
    let mut statements = section.statements.iter();
    let is_reserve =
        |statement: &Statement| statement.assigns().is_some() || script.word(statement.words.start) == "ASSERT";
    section.fill.is_empty() && statements.clone().any(|one| one.assigns() == Some(".")) && statements.all(is_reserve)
}
