//! The built-in manifests.

use crate::runtime::Libc;
use clap::ValueEnum;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Preset {
    /// Six common targets
    Starter,
    /// 32-bit Arm: the M, R and A profiles and the classic cores
    Arm,
    Aarch64,
    /// RV32 and RV64
    Riscv,
    /// `arm`, `aarch64` and `riscv` together
    Embedded,
    /// Linux with musl, on Arm, AArch64, RISC-V and x86
    Linux,
    /// OpenCL's library, libclc, for AMD's and NVIDIA's GPUs, clspv and SPIR-V
    Gpu,
    /// The toolchain that pico-sdk looks for, for RP2040 and RP2350
    Pico,
    /// The toolchain that Zephyr looks for on 32-bit Arm: the cores of `arm`, with short enums
    Zephyr,
}

impl Preset {
    pub fn text(self) -> String {
        let (arm, aarch64) = (include_str!("presets/arm.toml"), include_str!("presets/aarch64.toml"));
        let riscv = include_str!("presets/riscv.toml");
        let body = match self {
            Self::Starter => include_str!("presets/starter.toml").to_owned(),
            Self::Linux => include_str!("presets/linux.toml").to_owned(),
            Self::Gpu => include_str!("presets/gpu.toml").to_owned(),
            Self::Pico => include_str!("presets/pico.toml").to_owned(),
            Self::Zephyr => [include_str!("presets/zephyr.toml"), arm].concat(),
            Self::Arm => arm.to_owned(),
            Self::Aarch64 => aarch64.to_owned(),
            Self::Riscv => riscv.to_owned(),
            Self::Embedded => [arm, aarch64, riscv].join("\n"),
        };
        let libc = match self {
            Self::Gpu => String::new(),
            Self::Linux => format!("libc = \"{}\"\n", Libc::Musl),
            _ => format!("libc = \"{}\"\n", Libc::Picolibc),
        };
        let has_defaults = matches!(self, Self::Arm | Self::Aarch64 | Self::Riscv | Self::Embedded);
        let defaults = if has_defaults { include_str!("presets/defaults.toml") } else { "" };
        format!("format = 1\n\n[toolchain]\nname = \"{self}\"\nversion = \"1.0\"\n{libc}\n{defaults}{body}")
    }
}
