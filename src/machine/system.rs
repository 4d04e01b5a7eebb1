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
    /// With mingw-w64's ABI.
    Windows,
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
            (Some("windows"), environment) if environment.starts_with("gnu") => Some(Self::Windows),
            _ => None,
        }
    }

    /// By a triple as the user spelt it, where clang has not been asked yet.
    pub fn spelt_in(triple: &str) -> Self {
        match triple.split_once("-linux") {
            Some((_, environment)) if environment.contains("musl") => Self::Musl,
            Some((_, environment)) if environment.contains("android") => Self::Android,
            Some(_) => Self::Glibc,
            None if triple.contains("-windows") || triple.contains("-mingw") => Self::Windows,
            None => Self::BareMetal,
        }
    }

    /// Whether programs have threads, files and clocks, and a loader that places them.
    pub fn has_os(self) -> bool {
        self != Self::BareMetal
    }

    /// Whether its kernel is Linux, as Android's is too.
    pub fn is_linux(self) -> bool {
        matches!(self, Self::Musl | Self::Glibc | Self::Android)
    }

    /// Whether there is a runtime for it on this architecture.
    pub fn has(self, arch: Arch, triple: &str) -> bool {
        match self {
            Self::BareMetal => !arch.is_x86(),
            Self::Windows => arch == Arch::X86_64 || (arch == Arch::Aarch64 && !triple.starts_with("aarch64_be")),
            Self::Musl | Self::Glibc | Self::Android => true,
        }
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
