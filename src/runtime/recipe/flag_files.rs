//! Carries any flag unchanged through upstream's build systems.
//!
//! CMake, Meson, autoconf and make each read quotes, blanks, `$`, `;` and backslashes in their own way, and Meson's
//! machine files cannot spell some texts at all. So a flag with such a character travels as clang's `@FILE`.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::shell_join;
use crate::clang::{Arg, args};
use crate::engine::{Task, WORK};
use crate::store;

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

/// The dependency with the files that the `plain_words` of these lists name, if they name any.
pub fn dependency(lists: &[&[String]]) -> Option<(&'static str, Arc<Task>)> {
    let files = BTreeMap::from_iter(lists.iter().flat_map(|flags| args::parse(flags)).filter_map(|arg| file_for(&arg)));
    (!files.is_empty()).then(|| (FOLDER, Task::merge("flag files", String::new(), Vec::new(), Vec::from_iter(files))))
}
