//! Reads what the user names, up to a limit. A pipe or a device has no size to ask for, so the bytes are counted.

use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};

/// `what` names the kind of file, as in "a manifest".
pub fn read(path: &Path, what: &str, most_mib: u64) -> Result<Vec<u8>> {
    let unreadable = |error: std::io::Error| Error::bad_input(error.to_string());
    let (mut bytes, most) = (Vec::new(), most_mib << 20);
    fs_err::File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > most {
        return Err(Error::bad_input(format!(
            "`{}` is larger than the {most_mib} MiB that {what} may be",
            path.display()
        ))
        .hint("check that it is the file that you mean"));
    }
    Ok(bytes)
}
