//! What a link really took, from the list that the linker prints for `--trace`.

use std::path::{Path, PathBuf};

use crate::base::{host, process};
use crate::machine::inspect::Object;

/// Twice, because with one `-t` GNU ld lists archives and not their members.
pub const OPTIONS: &str = "-Wl,-t,-t";

/// Two paths, and the brackets around one.
const LONGEST_LINE: usize = 2 * 4096 + 2;

pub struct Pulled {
    pub file: PathBuf,
    pub member: Option<String>,
}

impl Pulled {
    pub fn of(object: &Object) -> Self {
        Self { file: object.file.to_path_buf(), member: object.member.clone() }
    }
}

/// The list, and the rest of what the linker printed.
pub fn split(stdout: &[u8]) -> (Vec<Pulled>, Vec<u8>) {
    let (mut pulled, mut rest) = (Vec::new(), Vec::new());
    let mut lines = stdout.split_inclusive(|byte| *byte == b'\n');
    for bytes in lines.by_ref() {
        let line = bytes.strip_suffix(b"\n").unwrap_or(bytes);
        // mold starts each line with this prefix.
        let line = line.strip_prefix(b"trace: ").unwrap_or(line);
        match parse(line) {
            Some(one) => pulled.push(one),
            // The object of a source that the same command compiled is gone by now.
            None if line.ends_with(b".o") => {}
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
fn parse(line: &[u8]) -> Option<Pulled> {
    fn cuts(text: Option<&[u8]>, bracket: u8) -> impl Iterator<Item = (&[u8], &[u8])> {
        let text = text.filter(|text| text.len() <= LONGEST_LINE).unwrap_or_default();
        (0..text.len()).filter_map(move |place| {
            let (before, after) = text.split_at_checked(place)?;
            Some((before, after.strip_prefix(&[bracket])?))
        })
    }
    let of_archives = cuts(line.strip_suffix(b")"), b'(').chain(cuts(line.strip_prefix(b"("), b')'));
    let mut readings = of_archives.map(|(file, member)| (file, Some(member))).chain([(line, None)]);
    let (file, member) = readings.find(|(file, _)| Path::new(&host::os_string(file)).is_file())?;
    Some(Pulled { file: host::os_string(file).into(), member: member.map(process::text) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_list_names_only_files() {
        let list = "Cargo.toml\ntrace: Cargo.toml(a(1).o)\n(Cargo.lock)b.o\n/tmp/gone.o\n\nCargo.toml in a map\n";
        assert_eq!(split(list.as_bytes()).0.len(), 3);
        crate::base::mutations::of_text_files(&[list], 500, |list| {
            assert!(split(list).0.iter().all(|one| one.file.is_file()))
        });
    }
}
