//! The machines that the tools can be built for, as `hosts` and `--host` name them.

use crate::machine::{Arch, glibc};

/// That of CentOS 7, so that the tools run on any distribution.
const OLDEST_GLIBC: &str = "2.17";

/// A host's triple, in one spelling.
#[derive(Debug, Clone, PartialEq)]
pub struct Host {
    pub arch: Arch,
    /// `None` for Windows.
    glibc: Option<String>,
}

impl std::str::FromStr for Host {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let flag = format!("--target={}", text.trim().to_lowercase());
        let (plain, version) = glibc::split(&flag);
        let parts = plain.trim_start_matches("--target=").split('-');
        let parts = Vec::from_iter(parts.filter(|part| !["unknown", "pc", "w64"].contains(part)));
        let (arch, system) = parts.split_first().unwrap_or((&"", &[]));
        let arch = match *arch {
            "x86_64" | "amd64" => Some(Arch::X86_64),
            "aarch64" | "arm64" => Some(Arch::Aarch64),
            _ => None,
        };
        match (arch, system, version) {
            (Some(arch), ["linux", "gnu"], _) => {
                Ok(Self { arch, glibc: Some(version.map_or(OLDEST_GLIBC.into(), |version| version.to_string())) })
            }
            (Some(arch), ["windows", "gnu"] | ["mingw32"], None) => Ok(Self { arch, glibc: None }),
            _ => Err(
                "the hosts are `x86_64-linux-gnu`, `aarch64-linux-gnu`, `x86_64-windows-gnu` and `aarch64-windows-gnu`",
            ),
        }
    }
}

impl std::fmt::Display for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.glibc {
            Some(version) => write!(f, "{}-linux-gnu.{version}", self.arch.name()),
            None => write!(f, "{}-windows-gnu", self.arch.name()),
        }
    }
}

impl Host {
    pub fn is_windows(&self) -> bool {
        self.glibc.is_none()
    }

    /// Whether the two hosts' packages would have the same name.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.arch, self.is_windows()) == (other.arch, other.is_windows())
    }
}
