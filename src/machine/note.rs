//! The ELF note in which a program says what it was built for.

use super::{Code, Property, System};
use crate::store::Key;
use serde::{Deserialize, Serialize};

/// What our semihosted programs say of themselves. ELF attributes are not enough: AArch64 has none, and lld keeps
/// only the first object's on Arm.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Note {
    pub code: Code,
    pub cpu: String,
    /// Whether `code` covers the whole program. In a toolchain's variant it covers only the runtime.
    pub exact: bool,
    #[serde(default)]
    pub board: Choice,
    /// The store's key of the C library that holds a dynamic program's loader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub libc: Option<Key>,
    /// The version of glibc that the triple stated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub glibc: Option<super::glibc::Version>,
}

/// A board for the variant's programs, in place of the one that `run` would pick.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// QEMU's `-machine`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// QEMU's `-cpu`, with any properties.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<String>,
}

impl Note {
    pub const OWNER: &str = "crosskiln";
    /// The note's type, which is the version of its JSON.
    pub const FORMAT: u32 = 1;

    /// The notes in a little-endian image that has no headers to say where they are.
    pub fn all_in(image: &[u8]) -> impl Iterator<Item = Self> {
        let word = |value: u32| value.to_le_bytes();
        let mut owner = [Self::OWNER.as_bytes(), &[0]].concat();
        let owner_size = word(owner.len() as u32);
        owner.resize(owner.len().next_multiple_of(4), 0);
        let starting_at = move |offset: usize| {
            let (size, rest) = image.get(offset..)?.strip_prefix(&owner_size)?.split_first_chunk()?;
            let content = rest.strip_prefix(&word(Self::FORMAT))?.strip_prefix(&owner[..])?;
            serde_json::from_slice(content.get(..u32::from_le_bytes(*size) as usize)?).ok()
        };
        (0..image.len()).step_by(4).filter_map(starting_at)
    }

    pub fn is_for_linux(&self) -> bool {
        self.code.setting(Property::System).is_some_and(|system| system != System::BareMetal.to_string())
    }
}
