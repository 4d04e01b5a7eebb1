//! Gives firmware `LLVM_PROFILE_FILE`. Semihosting has no environment, so the name goes into a copy of the image.

use std::io::Write;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::base::{Error, Result, tree};
use crate::machine::inspect::Mapped;

const VARIABLE: &str = "LLVM_PROFILE_FILE";
/// As in `support/profile/file.c`: the text that precedes the room for the name, and that room's size.
const MARK: &[u8] = b"crosskiln's LLVM_PROFILE_FILE=";
const ROOM: usize = 384;

/// `None` if the variable is not set, or the firmware writes no profile.
pub fn copy_with_name(image: &Path) -> Result<Option<NamedTempFile>> {
    let Some(name) = std::env::var(VARIABLE).ok().filter(|name| !name.is_empty()) else { return Ok(None) };
    let mut bytes = Mapped::open(image)?.bytes().to_vec();
    let Some(start) = memchr::memmem::find(&bytes, MARK).map(|place| place + MARK.len()) else { return Ok(None) };
    // Runs at the same time could otherwise choose the same number.
    let name = name.replace("%p", &std::process::id().to_string());
    let room = bytes.get_mut(start..start + name.len()).filter(|_| name.len() < ROOM).ok_or_else(|| {
        Error::bad_input(format!("`{VARIABLE}` is too long for firmware")).hint(format!("keep it below {ROOM} bytes"))
    })?;
    room.copy_from_slice(name.as_bytes());
    if !Path::new(&name).parent().is_some_and(|folder| folder.to_string_lossy().contains('%')) {
        tree::create_parent(Path::new(&name))?;
    }
    let mut copy = NamedTempFile::new()?;
    copy.write_all(&bytes)?;
    Ok(Some(copy))
}
