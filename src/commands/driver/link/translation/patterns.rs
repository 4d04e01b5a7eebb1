//! Descriptions of input sections that GNU ld and lld read differently.

use super::edits::Edits;
use crate::machine::inspect::script::outline::{Kind, Output, Statement};

/// Parts of the names of GCC's files, and what our runtime has in their place.
#[rustfmt::skip]
const GCC_NAMES: [(&str, &str); 9] = [
    ("libgcc", "libclang_rt.builtins"), ("libc_nano", "libc"), ("libg_nano", "libc"), ("libg.a", "libc.a"),
    ("libstdc++_nano", "libc++"), ("libsupc++_nano", "libc++"), ("libstdc++", "libc++"), ("libsupc++", "libc++"),
    // newlib's members had this prefix until 4.2.
    ("lib_a-", "lib*_a-"),
];

/// To GNU ld these are no input sections, so no pattern takes them.
const OF_THE_FILE_FORMAT: [&str; 3] = [".symtab", ".strtab", ".shstrtab"];

pub fn translate(edits: &mut Edits, has_our_runtime: bool) {
    for section in &edits.script.outline.sections {
        for statement in section.statements.iter().filter(|statement| statement.kind == Kind::Input) {
            words(edits, statement, has_our_runtime);
            whole_files(edits, section, statement);
        }
    }
}

fn words(edits: &mut Edits, statement: &Statement, has_our_runtime: bool) {
    let (script, mut is_excluded) = (edits.script, false);
    for place in statement.words.clone() {
        let (word, next) = (script.word(place), script.word(place + 1));
        is_excluded = word == "EXCLUDE_FILE" || (is_excluded && word != ")");
        let names_file = is_excluded || next == "(" || next == ":";
        let mut new = word.to_owned();
        if has_our_runtime && names_file {
            new = GCC_NAMES.iter().fold(new, |name, (of_gcc, ours)| name.replace(of_gcc, ours));
        }
        match word {
            // To lld, a member's name is `archive:member`.
            ":" if next == "(" || next == ")" || !script.touches_next(place) => new += "*",
            _ if names_file && word.ends_with(".a") && next != ":" => new += ":*",
            _ if OF_THE_FILE_FORMAT.contains(&word) => new += ".none",
            _ => {}
        }
        if new != word {
            edits.replace_word(place, &new);
        }
    }
}

/// With all of a file's sections, lld would take its attributes too, and then refuse the mix.
fn whole_files(edits: &mut Edits, section: &Output, statement: &Statement) {
    let script = edits.script;
    let is_kept = script.word(statement.words.start) == "KEEP";
    let own = if is_kept { statement.words.start + 2..statement.words.end - 1 } else { statement.words.clone() };
    let words = Vec::from_iter(script.words_in(&own).iter().map(String::as_str));
    let is_bare = words.last().is_some_and(|last| *last != ")");
    let takes_all = is_bare || matches!(words[..], [.., "(", "*" | ".*", ")"]);
    let is_other_files_discard = section.name == "/DISCARD/" && words.first() != Some(&"*");
    if takes_all && !is_other_files_discard && !words.contains(&"INPUT_SECTION_FLAGS") {
        edits.before(own.start, "INPUT_SECTION_FLAGS(SHF_ALLOC)");
        if is_bare {
            edits.after(own.end - 1, "(*)");
        }
    }
}
