//! A triple as LDC sees it, which may be for a system that crosskiln builds nothing for.

use object::{Architecture, BinaryFormat};

use super::section;
use super::spellings::{self, Spellings};
use crate::base::Result;
use crate::machine::{Arch, Target};
use crate::runtime::{Ldc, Libc};

const KNOWS_NEWLIB_FROM: u32 = 33;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Os {
    Linux,
    Android,
    Windows,
    Mac,
    Ios,
    Other,
}

pub struct Platform {
    /// Normalised by LDC.
    pub triple: String,
    pub os: Os,
    pub arch: Option<Arch>,
    pub spellings: Spellings,
}

impl Platform {
    /// Flags such as `-m32` or `-mbig-endian` may have made the wanted target another than the spelt triple.
    pub fn new(ldc: &Ldc, spelt: &str, target: Option<(&Target, Libc)>) -> Result<Self> {
        let describes = |Target { code, .. }: &Target| {
            Arch::of_triple(spelt) == Some(code.arch) && spellings::is_big_endian(spelt) == code.big_endian
        };
        let exact = ldc.normalise(Some(&target.map_or(spelt.into(), |(target, _)| section::triple_of(target))))?;
        let is_spelt_right = target.is_none_or(|(target, _)| describes(target));
        let triple = if is_spelt_right { ldc.normalise(Some(spelt))? } else { exact.clone() };
        let has_newlib = matches!(target, Some((_, Libc::Newlib | Libc::NewlibNano)));
        let spellings = Spellings::new(&triple, &exact, has_newlib && ldc.minor >= KNOWS_NEWLIB_FROM);
        let systems = [
            ("-android", Os::Android),
            ("-linux", Os::Linux),
            ("-windows", Os::Windows),
            ("-macos", Os::Mac),
            ("-darwin", Os::Mac),
            ("-ios", Os::Ios),
        ];
        let os = systems.into_iter().find(|(name, _)| triple.contains(name)).map_or(Os::Other, |(_, os)| os);
        Ok(Self { arch: Arch::of_triple(&triple), triple, os, spellings })
    }

    pub fn format(&self) -> (BinaryFormat, Architecture) {
        let format = match self.os {
            Os::Windows => BinaryFormat::Coff,
            Os::Mac | Os::Ios => BinaryFormat::MachO,
            Os::Linux | Os::Android | Os::Other => BinaryFormat::Elf,
        };
        let architecture = match self.arch {
            Some(Arch::Arm) => Architecture::Arm,
            Some(Arch::Aarch64) => Architecture::Aarch64,
            Some(Arch::Riscv32) => Architecture::Riscv32,
            Some(Arch::Riscv64) => Architecture::Riscv64,
            Some(Arch::X86_64) => Architecture::X86_64,
            Some(Arch::I386) => Architecture::I386,
            None => Architecture::Unknown,
        };
        (format, architecture)
    }

    /// The system as the names of LDC's packages have it.
    pub fn package_system(&self) -> &str {
        match self.os {
            Os::Linux if self.triple.contains("-musl") => "alpine",
            Os::Linux => "linux",
            Os::Android => "android",
            Os::Windows => "windows",
            Os::Mac | Os::Ios => "osx",
            Os::Other => {
                self.triple.split('-').nth(2).unwrap_or_default().trim_end_matches(|c: char| !c.is_ascii_alphabetic())
            }
        }
    }

    /// The file of a release that would have its libraries. Some packages have those of two architectures.
    pub fn package_file(&self, version: &str) -> String {
        let arch = match (self.os, self.arch) {
            (Os::Android, Some(Arch::Arm | Arch::I386)) => "armv7a.tar.xz",
            (Os::Android, _) | (Os::Linux, Some(Arch::Aarch64)) => "aarch64.tar.xz",
            (Os::Windows, _) => "multilib.7z",
            (Os::Mac | Os::Ios, _) => "universal.tar.xz",
            (_, Some(Arch::Arm)) => "armhf.tar.xz",
            _ => "x86_64.tar.xz",
        };
        format!("ldc2-{version}-{}-{arch}", self.package_system())
    }
}
