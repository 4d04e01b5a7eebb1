//! Selection by branch protection.
//!
//! Clang shows `-mbranch-protection` only when it is given, and an entry cannot ask for a flag to be absent. So each
//! kind of protection gets a section: an error, and then the variants that have that kind. A section comes after those
//! whose flags are a part of its own, so the last that matches is the command line's own kind, and its error shuts out
//! all before it.

use super::yaml::Condition;
use super::{arm, needs};
use crate::machine::{self, Arch, Code, Property};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Protection {
    bti: bool,
    pac: bool,
    b_key: bool,
}

const fn kind(bti: bool, pac: bool, b_key: bool) -> Protection {
    Protection { bti, pac, b_key }
}

pub const NONE: Protection = kind(false, false, false);
const KINDS: [Protection; 5] = [
    kind(true, false, false),
    kind(false, true, false),
    kind(true, true, false),
    kind(false, true, true),
    kind(true, true, true),
];

impl Protection {
    /// The kinds other than none, in the order of their sections.
    pub fn sections(arch: Arch) -> &'static [Self] {
        match arch {
            Arch::Aarch64 => &KINDS,
            // The M profile has one key.
            Arch::Arm => &KINDS[..3],
            _ => &[],
        }
    }

    pub fn of(code: &Code) -> Self {
        kind(code.has_protection(Property::Bti), code.has_protection(Property::Pac), code.is_on(Property::PacBKey))
    }

    /// Whether `code` can be the runtime of a program with this protection.
    pub fn is_served_by(self, code: &Code) -> bool {
        let own = Self::of(code);
        if machine::arm::is_m_profile(code) {
            return own == self;
        }
        (own.bti || !self.bti) && (!self.pac || (own.pac && own.b_key == self.b_key))
    }

    pub fn flag(self) -> String {
        let parts = [(self.pac, "pac-ret"), (self.b_key, "b-key"), (self.bti, "bti")];
        let parts: Vec<&str> = parts.into_iter().filter(|part| part.0).map(|part| part.1).collect();
        format!("-mbranch-protection={}", if parts.is_empty() { "none".into() } else { parts.join("+") })
    }

    pub fn conditions(self) -> Vec<Condition> {
        let parts = [
            (self.bti, "bti", "standard|.*bti.*"),
            (self.pac, "pac-ret", "standard|.*pac-ret.*"),
            (self.b_key, "b-key", ".*b-key.*"),
        ];
        let condition =
            |(_, name, pattern)| Condition::new(format!("uses:{name}"), [format!("-mbranch-protection=({pattern})")]);
        parts.into_iter().filter(|part| part.0).map(condition).collect()
    }

    /// What the section's error asks for.
    pub fn section_conditions(self, arch: Arch, big_endian: bool) -> Vec<Condition> {
        let cores = [needs::family(arch, big_endian)].into_iter().chain((arch == Arch::Arm).then(arm::mainline));
        cores.chain(self.conditions()).collect()
    }
}
