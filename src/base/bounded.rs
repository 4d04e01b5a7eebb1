//! Reads what the user names, up to a limit. A pipe or a device has no size to ask for, so the bytes are counted.

use std::io::Read;
use std::path::Path;

use super::{Error, Result};

/// `what` names the kind of file, as in "a manifest".
pub fn read(path: &Path, what: &str, most_mib: u64) -> Result<Vec<u8>> {
    let unreadable = |error: std::io::Error| Error::bad_input(error.to_string());
    let (mut bytes, most) = (Vec::new(), most_mib << 20);
    fs_err::File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > most {
        let fact = format!("`{}` is larger than the {most_mib} MiB that {what} may be", path.display());
        return Err(Error::bad_input(fact).hint("check that it is the file that you mean"));
    }
    Ok(bytes)
}

/// UTF-8, or what a byte-order mark says. Bytes that are neither become U+FFFD.
pub fn read_lossy(path: &Path, what: &str, most_mib: u64) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read(path, what, most_mib)?).0.into_owned())
}

/// Drops a byte-order mark without decoding, for files whose bytes must stay as they are.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.get(encoding_rs::Encoding::for_bom(bytes).map_or(0, |(_, length)| length)..).unwrap_or(bytes)
}

/// As `read_lossy`, but malformed bytes are an error.
pub fn read_text(path: &Path, what: &str, most_mib: u64) -> Result<String> {
    let bytes = read(path, what, most_mib)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(Error::bad_input(format!("`{}` is not UTF-8 text", path.display())).hint("save it as UTF-8"));
    }
    Ok(text.into_owned())
}
