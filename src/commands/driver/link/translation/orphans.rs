//! The second pass: puts the sections that the script does not mention where GNU ld would.

use super::edits::Edits;
use super::regions::{is_uninitialised, load_regions};
use super::survey::Survey;
use crate::machine::inspect::Script;
use crate::machine::inspect::link_map::LaidOut;
use crate::machine::inspect::script::outline::{Kind, Output, Statement};
use crate::runtime::recipe::instrumentation::sections as profile;

/// The start of an orphan's name, and the inputs that it can join, best first.
#[rustfmt::skip]
const KIN: [(&str, &[&str]); 9] = [
    (".text.", &[".text"]), ("__lcxx_override", &[".text"]),
    (".rodata", &[".rodata", ".text"]), (".srodata", &[".srodata", ".rodata", ".text"]),
    (".gcc_except_table", &[".gcc_except_table", ".rodata", ".text"]),
    (".data.", &[".data"]), (".sdata", &[".sdata", ".data"]),
    (".bss.", &[".bss"]), (".sbss", &[".sbss", ".bss"]),
];

/// Sections that are writable only so that a loader could relocate them.
const CONSTANT: [&str; 5] = [".got", ".data.rel.ro", ".init_array", ".fini_array", ".preinit_array"];

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Code,
    Constants,
    Variables,
    Zeros,
}

impl Class {
    fn of(section: &LaidOut) -> Self {
        // An empty `.got` makes lld mark a section of code as writable.
        let has_variables = || section.inputs.iter().any(|input| input.name.starts_with(".data"));
        match section {
            LaidOut { has_bytes: false, .. } => Self::Zeros,
            LaidOut { is_code: true, is_writable, .. } if !(*is_writable && has_variables()) => Self::Code,
            LaidOut { is_writable: true, .. } => Self::Variables,
            _ => Self::Constants,
        }
    }

    /// The section that its orphans follow, and if the script has none the classes whose last section they follow.
    fn home(self) -> (&'static str, &'static [Self]) {
        match self {
            Self::Code => (".text", &[Self::Code, Self::Constants]),
            Self::Constants => (".rodata", &[Self::Constants, Self::Code]),
            Self::Variables => (".data", &[Self::Variables]),
            Self::Zeros => (".bss", &[Self::Zeros, Self::Variables]),
        }
    }
}

/// If it `joins`, an orphan goes among its kin where there are any. That is for a script which is complete for GCC's
/// code and libraries, and misses the further sections of clang's. `fixed` have their addresses from options.
pub fn translate(edits: &mut Edits, survey: &Survey, fixed: &[String], joins: bool) {
    let script = edits.script;
    let (sections, load_regions) = (survey.of_script(script), load_regions(script));
    let is_free =
        |orphan: &&LaidOut| !orphan.is_thread_local && !fixed.contains(&orphan.name) && !orphan.name.contains('"');
    let mut orphans = Vec::from_iter(survey.orphans(script).filter(is_free));
    // GNU ld keeps the order of the objects, which have their code first.
    orphans.sort_by_key(|orphan| !orphan.is_code);
    for orphan in orphans {
        let inputs = inputs(orphan);
        if orphan.name == ".ARM.exidx" && !survey.markers.contains_key("__exidx_start") {
            // No unwinder reads it. GCC makes none for C, so its scripts need not expect one.
            sections
                .first()
                .into_iter()
                .for_each(|(first, _)| edits.before(first.words.start, "/DISCARD/ : { *(.ARM.exidx*) }"));
            continue;
        }
        // As sections of their own, a profile's would be missed by the copy of `.data`.
        if let Some(kin) = profile::kin(&orphan.name).and_then(|family| kin(script, family)) {
            edits.after(kin.words.end - 1, &profile::joined(&orphan.name));
            continue;
        }
        let is_constant = joins && CONSTANT.iter().any(|start| orphan.name.starts_with(start));
        if let Some(kin) = kin(script, &orphan.name).filter(|_| joins && !is_constant) {
            edits.after(kin.words.end - 1, &inputs);
            continue;
        }
        let class = match () {
            _ if is_constant => Class::Constants,
            _ if orphan.is_all_zero && is_uninitialised(&orphan.name) => Class::Zeros,
            _ => Class::of(orphan),
        };
        let Some((place, (leader, _))) = leader(&sections, class).and_then(|place| Some((place, sections.get(place)?)))
        else {
            continue;
        };
        if orphan.name == profile::NAMES && load_regions.get(place).copied().flatten().is_none() {
            place_names(edits, &sections, leader, joins);
            continue;
        }
        let load_region = load_regions.get(place).copied().flatten().filter(|_| class != Class::Zeros);
        let load_region = load_region.map(|name| format!("AT>{name}")).unwrap_or_default();
        let (kind, region) = (if class == Class::Zeros { "(NOLOAD)" } else { "" }, script.text(&leader.region));
        edits.behind(leader, &format!("{} {kind} : {{ {inputs} }} {region} {load_region}", quoted(&orphan.name)));
    }
}

/// Keeps the names of a profile's functions from coming between `.data` and a symbol that marks where it is loaded. They
/// go before the symbols that follow their leader, or else after all that is loaded along with it.
fn place_names(edits: &mut Edits, sections: &[(&Output, Option<&LaidOut>)], leader: &Output, goes_last: bool) {
    let (script, name) = (edits.script, profile::NAMES);
    let body = format!("{{ *({name}) }} {}", script.text(&leader.region));
    let loaded =
        || sections.iter().filter_map(|(section, result)| Some((*section, result.filter(|one| one.has_bytes)?)));
    let is_copied = |result: &LaidOut| result.load_address != result.address;
    let is_in_flash = |(section, result): &(&Output, &LaidOut)| {
        result.takes_memory && (is_copied(result) || script.text(&section.region) == script.text(&leader.region))
    };
    let last = loaded().filter(is_in_flash).max_by_key(|(_, result)| result.load_address.wrapping_add(result.size));
    match (last, script.outline.layouts.last()) {
        (Some((last, _)), Some(layout)) if goes_last && loaded().any(|(_, result)| is_copied(result)) => {
            let end = format!("LOADADDR({0}) + SIZEOF({0})", quoted(&last.name));
            edits.before(layout.end - 1, &format!("{name} {end} : AT({end}) {body}"));
        }
        _ => edits.after(leader.words.end - 1, &format!("{name} : {body}")),
    }
}

fn quoted(name: &str) -> String {
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._$".contains(letter));
    if is_plain { name.into() } else { format!("\"{name}\"") }
}

fn inputs(orphan: &LaidOut) -> String {
    let is_common = orphan.inputs.iter().any(|input| input.name == "COMMON");
    // The linker gathers all tables of these kinds, whatever their names end in.
    let is_gathered = [".ARM.exidx", ".ARM.extab", ".gcc_except_table"].contains(&orphan.name.as_str());
    format!(
        "*({}{}{})",
        quoted(&orphan.name),
        if is_gathered { "*" } else { "" },
        if is_common { " COMMON" } else { "" }
    )
}

/// The place of the section that an orphan follows.
fn leader(sections: &[(&Output, Option<&LaidOut>)], class: Class) -> Option<usize> {
    let (name, classes) = class.home();
    let is_of = |class: Class, result: &LaidOut| {
        let is_table = result.name.starts_with(".note") || result.inputs.iter().any(|input| input.name == ".ARM.exidx");
        let is_plain = result.takes_memory && !result.is_thread_local && !is_table;
        is_plain && result.inputs.iter().any(|input| input.size > 0) && Class::of(result) == class
    };
    let last_of = |class: &Class| sections.iter().rposition(|(_, result)| result.is_some_and(|one| is_of(*class, one)));
    sections
        .iter()
        .position(|(section, _)| section.name == name)
        .or_else(|| classes.iter().find_map(last_of))
        .or_else(|| sections.iter().position(|(_, result)| result.is_some_and(|one| is_of(Class::of(one), one))))
}

/// The last description that takes sections of the orphan's kind from any file.
fn kin<'a>(script: &'a Script, orphan: &str) -> Option<&'a Statement> {
    let (_, families) = KIN.iter().find(|(start, _)| orphan.starts_with(start))?;
    let kept = script.outline.sections.iter().filter(|section| section.name != "/DISCARD/");
    let descriptions = kept.flat_map(|section| &section.statements).filter(|statement| statement.kind == Kind::Input);
    let takes = |statement: &Statement, family: &str| {
        let words = script.words_in(&statement.words);
        words.iter().any(|word| word == "*") && words.iter().any(|word| word.trim_end_matches(['*', '.']) == family)
    };
    families.iter().find_map(|family| descriptions.clone().rfind(|statement| takes(statement, family)))
}
