//! The architectures. Each has a file that says what clang's features and options mean for it.

pub mod aarch64;
pub mod arm;
pub mod riscv;
pub(super) mod x86;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Arch {
    #[strum(to_string = "32-bit Arm")]
    Arm,
    #[strum(to_string = "AArch64")]
    Aarch64,
    #[strum(to_string = "RV32")]
    Riscv32,
    #[strum(to_string = "RV64")]
    Riscv64,
    #[serde(rename = "x86-64")]
    #[strum(to_string = "x86-64")]
    X86_64,
    #[serde(rename = "I386")]
    #[strum(to_string = "i386")]
    I386,
}

impl Arch {
    /// The triple that names the architecture's folder in a toolchain.
    pub fn family(self) -> &'static str {
        match self {
            Self::Arm => "arm-none-eabi",
            Self::Aarch64 => "aarch64-none-elf",
            Self::Riscv32 => "riscv32-unknown-elf",
            Self::Riscv64 => "riscv64-unknown-elf",
            Self::X86_64 => "x86_64-unknown-elf",
            Self::I386 => "i386-unknown-elf",
        }
    }

    /// The name with which a triple starts.
    pub fn name(self) -> &'static str {
        self.family().split('-').next().unwrap_or_default()
    }

    /// The name that the NDK and CMake use.
    pub fn gnu_name(self) -> &'static str {
        if self == Self::I386 { "i686" } else { self.name() }
    }

    pub fn is_64_bit(self) -> bool {
        matches!(self, Self::Aarch64 | Self::Riscv64 | Self::X86_64)
    }

    pub fn of_triple(triple: &str) -> Option<Self> {
        match triple.split('-').next()? {
            "aarch64" | "aarch64_be" | "arm64" => Some(Self::Aarch64),
            "riscv32" => Some(Self::Riscv32),
            "riscv64" => Some(Self::Riscv64),
            "x86_64" | "amd64" => Some(Self::X86_64),
            "i386" | "i486" | "i586" | "i686" => Some(Self::I386),
            name if name.starts_with("arm64") => None,
            name => (name.starts_with("arm") || name.starts_with("thumb")).then_some(Self::Arm),
        }
    }

    pub fn is_x86(self) -> bool {
        matches!(self, Self::X86_64 | Self::I386)
    }

    pub fn is_riscv(self) -> bool {
        matches!(self, Self::Riscv32 | Self::Riscv64)
    }
}
