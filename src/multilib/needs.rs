//! The compatibility rule, put in the terms that clang selects by: what a command line must show to get some code.

use super::clang::Fpus;
use super::pattern::{PIC_FLAGS, any_of};
use super::yaml::Condition;
use super::{aarch64, arm, riscv};
use crate::machine::{Arch, Code, Property, UNALIGNED};

/// In tiers, so that an error entry can say at which one a command line fell short.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Needs {
    /// Architecture, byte order, version and profile.
    pub base: Vec<Condition>,
    pub abi: Vec<Condition>,
    pub features: Vec<Condition>,
    pub limits: Vec<Limit>,
}

/// Something that the code does not offer, so that the program must do without it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Limit {
    pub kind: LimitKind,
    pub kept_by: Vec<Condition>,
    pub broken_by: Condition,
    /// Completes "it is built ...".
    pub how_built: &'static str,
}

/// When a command line breaks several limits, the error names the last, which is the least usual to ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LimitKind {
    Rtti,
    Exceptions,
    Registers,
    Alignment,
    Pic,
    Relocation,
}

impl Needs {
    pub fn of(code: &Code, fpus: &Fpus) -> Self {
        let mut needs = match code.arch {
            Arch::Arm => arm::needs(code, fpus),
            Arch::Aarch64 => aarch64::needs(code),
            Arch::Riscv32 | Arch::Riscv64 => riscv::needs(code),
            Arch::X86_64 | Arch::I386 => Needs::default(),
        };
        needs.base.insert(0, family(code.arch, code.big_endian));
        let mut add = |kind, kept_by, broken_by, how_built| {
            needs.limits.push(Limit { kind, kept_by: vec![Condition::flag(kept_by)], broken_by, how_built });
        };
        if !code.provides.contains(&Property::Rtti) {
            add(LimitKind::Rtti, "-fno-rtti", Condition::flag("-frtti"), "without RTTI (-fno-rtti)");
        }
        if !code.provides.contains(&Property::Exceptions) {
            let broken_by = Condition::flag("-fexceptions");
            add(LimitKind::Exceptions, "-fno-exceptions", broken_by, "without exceptions (-fno-exceptions)");
        }
        if !code.provides.contains(&Property::Pic) {
            add(LimitKind::Pic, "-fno-pic", Condition::new("uses:pic", [any_of(PIC_FLAGS)]), "without -fPIC");
        }
        if code.has(UNALIGNED) && !code.arch.is_riscv() {
            let broken_by = Condition::flag("-mno-unaligned-access");
            add(LimitKind::Alignment, "-munaligned-access", broken_by, "without -mno-unaligned-access");
        }
        needs
    }

    pub fn core(&self) -> Vec<Condition> {
        [&self.base[..], &self.abi, &self.features].concat()
    }

    pub fn conditions(&self) -> Vec<Condition> {
        self.core().into_iter().chain(self.limits.iter().flat_map(|limit| limit.kept_by.clone())).collect()
    }
}

/// Any spelling of the architecture's triple.
pub fn family(arch: Arch, big_endian: bool) -> Condition {
    let (name, triple) = match (arch, big_endian) {
        (Arch::Arm, false) => ("arm", "(arm|thumb)v.*"),
        (Arch::Arm, true) => ("armeb", "(arm|thumb)ebv.*"),
        (Arch::Aarch64, false) => ("aarch64", "(aarch64|arm64)-.*"),
        (Arch::Aarch64, true) => ("aarch64_be", "aarch64_be-.*"),
        (Arch::Riscv32, _) => ("riscv32", "riscv32-.*"),
        (Arch::Riscv64, _) => ("riscv64", "riscv64-.*"),
        (Arch::X86_64, _) => ("x86_64", "x86_64-.*"),
        (Arch::I386, _) => ("i386", "i[3-6]86-.*"),
    };
    Condition::new(format!("arch:{name}"), [format!("--target={triple}")])
}
