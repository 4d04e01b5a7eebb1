//! The version of glibc that may end a triple, as in `aarch64-linux-gnu.2.17`. Clang refuses such a triple.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub const fn of_minor(minor: u32) -> Self {
        Self { major: 2, minor, patch: 0 }
    }

    /// Such as `2.17` or `2.2.5`.
    pub fn parse(text: &str) -> Option<Self> {
        let number = |part: &str| part.parse().ok().filter(|_| part.bytes().all(|byte| byte.is_ascii_digit()));
        match text.split('.').map(number).collect::<Option<Vec<u32>>>()?[..] {
            [major, minor] => Some(Self { major, minor, patch: 0 }),
            [major, minor, patch] => Some(Self { major, minor, patch }),
            _ => None,
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        if self.patch == 0 { Ok(()) } else { write!(f, ".{}", self.patch) }
    }
}

/// The flag as clang takes it, and the version that it had. Any other flag stays as it is.
pub fn split(flag: &str) -> (&str, Option<Version>) {
    let with_version = || {
        let environment = flag.find("-linux-gnu").filter(|_| flag.starts_with("--target="))?;
        let (plain, version) = flag.split_at_checked(environment + flag.get(environment..)?.find('.')?)?;
        Some((plain, Some(Version::parse(version.get(1..)?)?)))
    };
    with_version().unwrap_or((flag, None))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_version_of_a_gnu_triple_is_split_off() {
        let versioned = split("--target=armv8.1a-linux-gnueabihf.2.36");
        assert_eq!(versioned, ("--target=armv8.1a-linux-gnueabihf", Some(Version::of_minor(36))));
        for flag in ["--target=x86_64-linux-gnu.2", "--target=x86_64-linux-musl.1.2", "-I/x86_64-linux-gnu.2.17"] {
            assert_eq!(split(flag), (flag, None));
        }
    }
}
