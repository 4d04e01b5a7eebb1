//! A triple as LDC sees it, which may be for a system that crosskiln builds nothing for.

use object::{Architecture, BinaryFormat};

use crate::compiler::ldc::Ldc;
use crate::error::Result;
use crate::target::{Arch, Target};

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
    /// The name of a section for each spelling of it.
    pub pattern: String,
}

impl Platform {
    /// Flags such as `-m32` may have made `target` another than the spelt triple.
    pub fn new(ldc: &Ldc, spelt: &str, target: Option<&Target>) -> Result<Self> {
        let mut spellings: Vec<&str> = target.map(Target::triple).into_iter().collect();
        if target.is_none_or(|target| Arch::of_triple(spelt) == Some(target.code.arch)) {
            spellings.insert(0, spelt);
        }
        let triples = spellings.into_iter().map(|triple| ldc.normalise(Some(triple))).collect::<Result<Vec<_>>>()?;
        let either = |part: fn(&str) -> String| {
            let mut choices: Vec<String> = triples.iter().map(|triple| part(triple)).collect();
            choices.dedup();
            match choices.as_slice() {
                [only] if !only.contains('|') => only.clone(),
                _ => format!("({})", choices.join("|")),
            }
        };
        let pattern = format!("^{}-.*-{}$", either(arch_pattern), either(system_pattern));
        let triple = triples.into_iter().next().unwrap_or_default();
        let systems = [
            ("-android", Os::Android),
            ("-linux", Os::Linux),
            ("-windows", Os::Windows),
            ("-macos", Os::Mac),
            ("-darwin", Os::Mac),
            ("-ios", Os::Ios),
        ];
        let os = systems.into_iter().find(|(name, _)| triple.contains(name)).map_or(Os::Other, |(_, os)| os);
        Ok(Self { arch: Arch::of_triple(&triple), triple, os, pattern })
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

fn arch_pattern(triple: &str) -> String {
    match (Arch::of_triple(triple), triple.split('-').next().unwrap_or_default()) {
        (_, "aarch64" | "arm64") => "aarch64|arm64".into(),
        (_, "armv7" | "armv7a" | "armv7l" | "thumbv7" | "thumbv7a") => "armv7[al]?|thumbv7a?".into(),
        (Some(Arch::X86_64), _) => "x86_64|amd64".into(),
        (Some(Arch::I386), _) => "i[3-6]86".into(),
        (_, name) => name.replace('.', "[.]"),
    }
}

fn system_pattern(triple: &str) -> String {
    let system = triple.splitn(3, '-').nth(2).unwrap_or_default();
    let version = crate::fixed_regex::text("[0-9][0-9.]*");
    match version.replace(system, "").as_ref() {
        // Another level needs other libraries. LDC itself needs none.
        "linux-android" => version.replace(system, "($0)?").into_owned(),
        "macos" | "macosx" | "darwin" => "(macosx?|darwin)[0-9.]*".into(),
        "ios-simulator" => "ios[0-9.]*-simulator".into(),
        plain if system.starts_with("linux") || plain.ends_with("elf") || plain.contains("eabi") => system.into(),
        plain => format!("{plain}[0-9.]*"),
    }
}
