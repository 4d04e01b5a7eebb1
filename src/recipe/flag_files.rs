//! Carries any flag unchanged through upstream's build systems.
//!
//! CMake, Meson, autoconf and make each read quotes, blanks, `$`, `;` and backslashes in their own way, and Meson's
//! machine files cannot spell some texts at all. So a flag with such a character travels as clang's `@FILE`.

use std::sync::Arc;

use super::{Task, WORK, Work};
use crate::process::shell_join;
use crate::store::{self, Inputs};

const FOLDER: &str = "flags";

/// An `@` could be taken for the start of a placeholder, ours or upstream's. A leading one is the user's own file.
fn needs_file(flag: &str) -> bool {
    shell_join([flag]) != flag || flag.trim_start_matches('@').contains('@')
}

/// A word that stands for the flag, and that needs no quoting anywhere.
pub fn word_for(flag: &str) -> String {
    if needs_file(flag) { format!("@{WORK}/{FOLDER}/{}", store::digest(flag)) } else { flag.to_owned() }
}

/// The dependency that holds the files of these flags, if any needs one.
pub fn dependency<'a>(flags: impl IntoIterator<Item = &'a String>) -> Option<(&'static str, Arc<Task>)> {
    let file = |flag: &String| {
        let escaped = flag.replace('\\', r"\\").replace('"', r#"\""#);
        (store::digest(flag), format!("\"{escaped}\"\n"))
    };
    let mut files = Vec::from_iter(flags.into_iter().filter(|flag| needs_file(flag)).map(file));
    files.sort();
    files.dedup();
    if files.is_empty() {
        return None;
    }
    let inputs = Inputs::default().with("flag files", store::digest_of(&files));
    Some((FOLDER, Task::new("flag files", String::new(), inputs, None, Vec::new(), Work::Merge { files })))
}
