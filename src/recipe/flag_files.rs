//! Carries any flag unchanged through upstream's build systems.
//!
//! CMake, Meson, autoconf and make each read quotes, blanks, `$`, `;` and backslashes in their own way, and Meson's
//! machine files cannot spell some texts at all. So a flag with such a character travels as clang's `@FILE`.

use std::sync::Arc;

use super::{Task, WORK, Work};
use crate::compiler::args::{self, Arg};
use crate::process::shell_join;
use crate::store::{self, Inputs};

const FOLDER: &str = "flags";
/// Whoever reads a compile's command would take a lone `@FILE` for a second input. So it stands as the value of `-U`,
/// and the file starts with this name, which nothing defines.
const UNUSED_MACRO: &str = "__crosskiln_flag_file";

/// An `@` could be taken for the start of a placeholder, ours or upstream's.
fn is_special(word: &String) -> bool {
    shell_join([word]) != *word || word.contains('@')
}

/// The name and the text of the file for an option with its value, if it needs one.
fn file_for(arg: &Arg) -> Option<(String, String)> {
    let quote = |word: &String| format!(" \"{}\"", word.replace('\\', r"\\").replace('"', r#"\""#));
    let text = format!("{UNUSED_MACRO}{}\n", arg.words().iter().map(quote).collect::<String>());
    arg.words().iter().any(is_special).then(|| (store::digest(&text), text))
}

/// Words that stand for the flags, and that need no quoting anywhere.
pub fn plain_words(flags: &[String]) -> Vec<String> {
    if !flags.iter().any(is_special) {
        return flags.to_vec();
    }
    let words = |arg: &Arg| match file_for(arg) {
        Some((name, _)) => vec!["-U".into(), format!("@{WORK}/{FOLDER}/{name}")],
        None => arg.words(),
    };
    args::parse(flags).iter().flat_map(words).collect()
}

/// The dependency with the files that `texts` name, if they name any. They hold the `plain_words` of some of `lists`.
pub fn dependency(lists: &[&[String]], texts: &[&String]) -> Option<(&'static str, Arc<Task>)> {
    let all = lists.iter().flat_map(|flags| args::parse(flags)).filter_map(|arg| file_for(&arg));
    let mut files = Vec::from_iter(all.filter(|(name, _)| texts.iter().any(|text| text.contains(name))));
    files.sort();
    files.dedup();
    if files.is_empty() {
        return None;
    }
    let inputs = Inputs::default().with("flag files", store::digest_of(&files));
    Some((FOLDER, Task::new("flag files", String::new(), inputs, None, Vec::new(), Work::Merge { files })))
}
