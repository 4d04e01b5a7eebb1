//! Refuses an object that was compiled with the headers of another C library than the link's.

use std::path::PathBuf;

use object::{Object, ObjectSection};

use crate::base::{Error, Result};
use crate::machine::inspect::BITCODE_MAGIC;
use crate::machine::inspect::Mapped;
use crate::machine::verdict::Allowed;
use crate::runtime::{Family, Libc};

pub fn check(files: &[PathBuf], libc: Libc, allowed: &Allowed) -> Result<()> {
    let (other, cure) = match libc {
        Libc::Picolibc => (Family::Newlib, "give the link the compiles' `--specs=nano.specs` or `--kiln-libc=`"),
        Libc::Newlib => (Family::Picolibc, "give the compiles `--kiln-libc=newlib` too"),
        Libc::NewlibNano => {
            (Family::Picolibc, "give all the compiles `--specs=nano.specs` or `--kiln-libc=newlib-nano`")
        }
        _ => return Ok(()),
    };
    let Some(object) = compiled_for(other, files.iter().filter(|file| !allowed.covers_file(file))) else {
        return Ok(());
    };
    Err(Error::failed(format!("`{object}` was compiled for {other}, and the link has {libc}"))
        .detail("the two differ in types such as `FILE`, `struct stat` and `jmp_buf`")
        .hint(format!("{cure}, or build with the compilers of `crosskiln export gcc`")))
}

/// The name of the first object that has seen this family's headers.
pub fn compiled_for<'a>(family: Family, files: impl IntoIterator<Item = &'a PathBuf>) -> Option<String> {
    let mark = family.mark();
    files.into_iter().find_map(|file| {
        let mut marked = None;
        let visit = |member: &str, data: &[u8]| {
            marked = marked.take().or_else(|| has_mark(data, mark.as_bytes()).then(|| member.to_owned()));
        };
        // A file that cannot be read is the linker's to report.
        let _ = Mapped::open(file).and_then(|file| file.visit_members(visit));
        let member = marked.map(|member| if member.is_empty() { member } else { format!("({member})") })?;
        Some(format!("{}{member}", file.display()))
    })
}

fn has_mark(data: &[u8], mark: &[u8]) -> bool {
    let holds = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
    if data.starts_with(BITCODE_MAGIC) {
        return in_bitcode(mark).is_ok_and(|pattern| pattern.is_match(data));
    }
    let comment = object::File::parse(data).ok().and_then(|file| file.section_by_name(".comment")?.data().ok());
    comment.is_some_and(|comment| holds(comment, mark))
}

/// Matches the text in a module's assembly, which spares a run of the disassembler for each file. Bitcode gives each
/// letter two groups of six bits, the first with its top bit set, and starts them at any bit.
fn in_bitcode(text: &[u8]) -> Result<regex::bytes::Regex, regex::Error> {
    let codes = text.iter().map(|letter| u16::from(letter & 31 | 32) | u16::from(letter >> 5) << 6);
    let bits = Vec::from_iter(codes.flat_map(|code| (0..12).map(move |bit| code >> bit & 1)));
    let from_bit = |first: usize| -> String {
        let byte = |bits: &[u16; 8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit);
        bits.get(first..)
            .unwrap_or_default()
            .as_chunks()
            .0
            .iter()
            .map(|bits| format!(r"\x{:02x}", byte(bits)))
            .collect()
    };
    regex::bytes::Regex::new(&format!("(?-u){}", Vec::from_iter((0..8).map(from_bit)).join("|")))
}
