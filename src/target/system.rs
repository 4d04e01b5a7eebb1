//! The operating system of a target, and the names that go with Linux.

use std::fmt;

use super::fit::{Arch, Code, property};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum System {
    BareMetal,
    Musl,
    /// Or any other C library of Linux that comes in a sysroot.
    Glibc,
    Android,
}

impl System {
    /// Of a triple as clang's frontend gets it.
    pub fn of_triple(triple: &str) -> Option<Self> {
        let mut parts = triple.split('-').skip(2);
        match (parts.next(), parts.next().unwrap_or_default()) {
            (None | Some("none" | "unknown"), _) => Some(Self::BareMetal),
            // The ABIs with 32-bit pointers on a 64-bit CPU.
            (Some("linux"), environment) if environment.ends_with("x32") || environment.ends_with("ilp32") => None,
            (Some("linux"), environment) if environment.starts_with("android") => Some(Self::Android),
            (Some("linux"), environment) if environment.starts_with("musl") => Some(Self::Musl),
            (Some("linux"), _) => Some(Self::Glibc),
            _ => None,
        }
    }

    /// Android is a Linux too.
    pub fn is_linux(self) -> bool {
        self != Self::BareMetal
    }
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BareMetal => "bare metal",
            Self::Musl => "Linux with musl",
            Self::Glibc => "Linux with glibc",
            Self::Android => "Android",
        })
    }
}

impl Code {
    pub fn has_hard_float_abi(&self) -> bool {
        self.setting(property::FLOAT_ABI) == Some("hard")
    }

    /// The architecture with its byte order, as QEMU and triples name it.
    pub fn arch_name(&self) -> String {
        let order = match (self.big_endian, self.arch) {
            (false, _) => "",
            (true, Arch::Arm) => "eb",
            (true, _) => "_be",
        };
        format!("{}{order}", self.arch.name())
    }

    /// Debian's or the NDK's name for the folders of its libraries.
    pub fn multiarch(&self) -> String {
        if self.setting(property::SYSTEM) == Some(&System::Android.to_string()) {
            return super::android::multiarch(self.arch);
        }
        let environment = match self.arch {
            Arch::Arm if self.has_hard_float_abi() => "gnueabihf",
            Arch::Arm => "gnueabi",
            _ => "gnu",
        };
        format!("{}-linux-{environment}", self.arch_name())
    }

    /// Where musl puts its loader. Clang does not know the names for RISC-V's softer ABIs, or for `arm64`.
    pub fn musl_loader(&self) -> String {
        let floats = match self.setting(property::ABI) {
            _ if self.arch == Arch::Arm && self.has_hard_float_abi() => "hf",
            Some("ilp32" | "lp64") => "-sf",
            Some("ilp32f" | "lp64f") => "-sp",
            _ => "",
        };
        format!("lib/ld-musl-{}{floats}.so.1", self.arch_name())
    }
}
