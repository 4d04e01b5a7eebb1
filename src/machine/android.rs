//! Android: the ABIs, the API level, and what a triple leaves unsaid.

use super::Arch;
use super::probe::Probe;
use crate::base::{Error, Result};

/// The first API level whose loader has ELF's thread-locals.
pub const NATIVE_TLS: u32 = 29;

/// One of Android's ABIs. Of two for the same machine, a device prefers the one that sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Abi {
    pub arch: Arch,
    is_fallback: bool,
    /// The name of the ABI's folder in an APK.
    pub name: &'static str,
    /// The first API level whose devices have this ABI.
    pub first_level: u32,
}

impl Abi {
    pub const ALL: [Self; 6] = [
        Self { arch: Arch::Arm, is_fallback: false, name: "armeabi-v7a", first_level: 4 },
        Self { arch: Arch::Arm, is_fallback: true, name: "armeabi", first_level: 3 },
        Self { arch: Arch::Aarch64, is_fallback: false, name: "arm64-v8a", first_level: 21 },
        Self { arch: Arch::I386, is_fallback: false, name: "x86", first_level: 9 },
        Self { arch: Arch::X86_64, is_fallback: false, name: "x86_64", first_level: 21 },
        Self { arch: Arch::Riscv64, is_fallback: false, name: "riscv64", first_level: 35 },
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|abi| abi.name == name)
    }

    pub fn of_wheel_tag(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|abi| abi.name.replace('-', "_") == name)
    }
}

impl std::fmt::Display for Abi {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// Devices with 16 KiB pages run no 32-bit code.
pub fn largest_page(arch: Arch) -> u64 {
    if arch.is_64_bit() { 16384 } else { 4096 }
}

/// The name of an architecture's folder in the NDK's sysroot.
pub fn multiarch(arch: Arch) -> String {
    format!("{}-linux-android{}", arch.gnu_name(), if arch == Arch::Arm { "eabi" } else { "" })
}

/// The number that ends the triple.
pub fn api_level(triple: &str) -> Option<u32> {
    triple.rsplit_once("-android")?.1.trim_start_matches("eabi").parse().ok()
}

/// What must follow `flags` for code that suits the NDK's libraries.
pub(super) fn added_flags(arch: Arch, probe: &Probe, flags: &[String]) -> Result<Vec<String>> {
    let triple = &probe.module.triple;
    let mut added = Vec::new();
    if api_level(triple).is_none() {
        let spelt = || flags.iter().rev().filter_map(|flag| flag.strip_prefix("--target="));
        // Cargo's build scripts name the target again, without the level that the exported compiler has.
        let earlier = spelt().find(|other| api_level(other).is_some() && Arch::of_triple(other) == Some(arch));
        let last = spelt().next().unwrap_or(triple);
        let earlier = earlier.ok_or_else(|| {
            Error::bad_input(format!("`{last}` names no API level"))
                .hint(format!("end it in the oldest level that must load your code, as in `--target={last}24`"))
        })?;
        added.push(format!("--target={earlier}"));
    }
    if arch == Arch::Arm && !super::arm::version_features(super::arm::version(triple)).contains("armv7") {
        return Err(Error::bad_input("Android's 32-bit Arm ABI needs Armv7")
            .hint("start the triple with `armv7a`, as in `--target=armv7a-linux-androideabi24`"));
    }
    // The ABI has floating-point registers, but not every clang assumes so.
    let names_float_abi = flags.iter().any(|flag| flag.contains("float-abi=") || flag.ends_with("-float"));
    added.extend((arch == Arch::Arm && !names_float_abi).then(|| "-mfloat-abi=softfp".to_owned()));
    Ok(added)
}
