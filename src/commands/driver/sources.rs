//! Points a linked program's debug information at the runtime's source, so that any debugger finds that.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use object::{Object, ObjectSection};

use super::Request;
use super::supply::Supplied;
use crate::base::{Error, Result, report};
use crate::machine::inspect::Mapped;
use crate::runtime::{sources, sysroot};

/// In these sections a text may end early. Elsewhere other data follows it, and so it must keep its length.
const STRING_TABLES: [&str; 2] = [".debug_str", ".debug_line_str"];

impl Request<'_> {
    /// The program is right without this, so a failure is only a warning.
    pub(super) fn point_at_source(&self, program: &Path, supplied: &Supplied) {
        if let Err(cause) = self.try_to_point(program, supplied) {
            report::warning(&Error::failed("a debugger will not find the runtime's source").detail(cause.summary()));
        }
    }

    fn try_to_point(&self, program: &Path, supplied: &Supplied) -> Result<()> {
        let placeholder = sources::placeholder();
        let places =
            if program.is_file() { places_of(&placeholder, Mapped::open(program)?.bytes()) } else { Vec::new() };
        if places.is_empty() {
            return Ok(());
        }
        let sysroot = sysroot::task(&supplied.runtime, supplied.parts)?;
        let folder = self.engine().build(&sources::task(&supplied.runtime, &sysroot))?.join(sources::BUILD);
        let path = folder.as_os_str().as_encoded_bytes();
        // The linker may have made another text of the placeholder's last part, so that stays.
        let spare = placeholder.len().checked_sub(path.len()).filter(|spare| *spare > sources::BUILD.len() + 1);
        let spare = spare.ok_or_else(|| Error::failed(format!("the path `{}` is too long", folder.display())))?;
        let mut file = fs_err::OpenOptions::new().write(true).open(program)?;
        for (offset, may_end_early) in places {
            file.seek(SeekFrom::Start(offset))?;
            file.write_all(&if may_end_early { [path, b"\0"].concat() } else { [&b"/".repeat(spare), path].concat() })?;
        }
        Ok(())
    }
}

/// Where the text is in the debug information: each offset in the file, and whether that is in a string table.
fn places_of(text: &str, elf: &[u8]) -> Vec<(u64, bool)> {
    let (mut places, whole) = (Vec::new(), format!("{text}\0"));
    let Ok(file) = object::File::parse(elf) else { return places };
    for section in file.sections() {
        let name = section.name().ok().filter(|name| name.starts_with(".debug_"));
        if let (Some(name), Some((start, _)), Ok(data)) = (name, section.file_range(), section.data()) {
            let offsets = memchr::memmem::find_iter(data, &whole);
            places.extend(offsets.map(|offset| (start + offset as u64, STRING_TABLES.contains(&name))));
        }
    }
    places
}
