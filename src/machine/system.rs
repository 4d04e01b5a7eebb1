//! The operating system of a target, and the names that go with Linux.

use super::{Arch, Code, Property};

#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
pub enum System {
    #[strum(to_string = "bare metal")]
    BareMetal,
    #[strum(to_string = "Linux with musl")]
    Musl,
    /// Also stands for any other Linux C library that comes in a sysroot.
    #[strum(to_string = "Linux with glibc")]
    Glibc,
    Android,
}

impl System {
    /// `triple` is in the normal form that clang's frontend gets.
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

    /// Whether programs have threads, files and clocks, and a loader that places them.
    pub fn has_os(self) -> bool {
        self != Self::BareMetal
    }
}

impl Code {
    pub fn has_hard_float_abi(&self) -> bool {
        self.setting(Property::FloatAbi) == Some("hard")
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
        if self.setting(Property::System) == Some(&System::Android.to_string()) {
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
        let floats = match self.setting(Property::Abi) {
            _ if self.arch == Arch::Arm && self.has_hard_float_abi() => "hf",
            Some("ilp32" | "lp64") => "-sf",
            Some("ilp32f" | "lp64f") => "-sp",
            _ => "",
        };
        format!("lib/ld-musl-{}{floats}.so.1", self.arch_name())
    }
}
