//! What a link really took, from the list that the linker prints for `--trace`.

use std::path::{Path, PathBuf};

use crate::process;

/// Given once, GNU ld lists archives and not their members.
pub const OPTIONS: &str = "-Wl,-t,-t";

pub struct Pulled {
    pub file: PathBuf,
    pub member: Option<String>,
}

/// The list, and the rest of what the linker printed.
pub fn split(stdout: &[u8]) -> (Vec<Pulled>, Vec<u8>) {
    let (mut pulled, mut rest) = (Vec::new(), Vec::new());
    let mut lines = stdout.split_inclusive(|byte| *byte == b'\n');
    for bytes in lines.by_ref() {
        let line = process::text(bytes);
        // mold starts each line so.
        let line = line.trim_end_matches('\n').trim_start_matches("trace: ");
        match parse(line) {
            Some(one) => pulled.push(one),
            // The object of a source that the same command compiled is gone by now.
            None if line.ends_with(".o") => {}
            None => rest.extend(bytes),
        }
        // A map, which names files too, comes after the list and after an empty line.
        if line.is_empty() {
            break;
        }
    }
    rest.extend(lines.flatten());
    (pulled, rest)
}

/// lld writes `archive(member)`, and GNU ld `(archive)member`. Either name may hold brackets itself.
fn parse(line: &str) -> Option<Pulled> {
    fn cuts(text: Option<&str>, bracket: char) -> impl Iterator<Item = (&str, &str)> {
        let text = text.unwrap_or_default();
        text.match_indices(bracket).map(move |(place, _)| (&text[..place], &text[place + 1..]))
    }
    let of_archives = cuts(line.strip_suffix(')'), '(').chain(cuts(line.strip_prefix('('), ')'));
    let mut readings = of_archives.map(|(file, member)| (file, Some(member))).chain([(line, None)]);
    let (file, member) = readings.find(|(file, _)| Path::new(file).is_file())?;
    Some(Pulled { file: file.into(), member: member.map(str::to_owned) })
}
