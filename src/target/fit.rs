//! The one compatibility rule: can code built for A serve B, and if not, why?
//!
//! Each test is a subset or an equality, so the rule is reflexive and transitive.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::arm;
use crate::error::{prose_list, quoted_list};

/// The feature of loading and storing at any address.
pub const UNALIGNED: &str = "unaligned-access";

/// Keys of `Code::abi` and `Code::setup`, and members of `Code::provides`. They read as parts of messages.
pub mod property {
    pub const FLOAT_ABI: &str = "float ABI";
    pub const ABI: &str = "ABI";
    pub const ENUM_SIZE: &str = "smallest enum size";
    pub const WCHAR_SIZE: &str = "`wchar_t` size";

    pub const SYSTEM: &str = "system";
    pub const PROFILE: &str = "profile";
    pub const SHADOW_CALL_STACK: &str = "shadow call stack";
    pub const ROPI: &str = "`-fropi`";
    pub const RWPI: &str = "`-frwpi`";
    /// Only objects state it. For a target it follows from `RWPI` and the reserved registers.
    pub const R9: &str = "use of r9";
    pub const BRANCH_PROTECTION: &str = "branch protection";

    pub const EXCEPTIONS: &str = "exceptions";
    pub const RTTI: &str = "RTTI";
    pub const PIC: &str = "position-independent code";
    pub const BTI: &str = "branch protection by BTI";
    pub const PAC: &str = "branch protection by signed return addresses";
    pub const PAC_B_KEY: &str = "branch protection by return addresses signed with the B key";
    pub const FP_REGISTERS: &str = "floating-point registers";
    pub const ATOMICS: &str = "atomic instructions";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arch {
    Arm,
    Aarch64,
    Riscv32,
    Riscv64,
    #[serde(rename = "x86-64")]
    X86_64,
    #[serde(rename = "I386")]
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

    /// As a triple starts.
    pub fn name(self) -> &'static str {
        self.family().split('-').next().unwrap_or_default()
    }

    /// As the NDK and CMake have it.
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

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Arm => "32-bit Arm",
            Self::Aarch64 => "AArch64",
            Self::Riscv32 => "RV32",
            Self::Riscv64 => "RV64",
            Self::X86_64 => "x86-64",
            Self::I386 => "i386",
        })
    }
}

/// What some code needs of a CPU and of the code around it. A property that a file does not state is left out, and
/// then fits anything.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    pub arch: Arch,
    pub big_endian: bool,
    /// The instructions that it may use, with all that they imply.
    pub features: BTreeSet<String>,
    /// What caller and callee must agree on.
    pub abi: BTreeMap<String, String>,
    /// What a program and its start-up code must agree on.
    pub setup: BTreeMap<String, String>,
    /// What it upholds, and so expects its runtime to uphold.
    pub provides: BTreeSet<String>,
}

/// Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// It executes on the program's CPU.
    #[cfg_attr(not(test), expect(dead_code, reason = "the base that the other levels add to"))]
    Executes,
    /// It links with the program.
    Links,
    /// It can be the program's runtime.
    Serves,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Misfit {
    Arch {
        own: Arch,
        wanted: Arch,
    },
    /// For a machine that is none of ours.
    Foreign {
        own: String,
        wanted: Arch,
    },
    ByteOrder {
        own_is_big: bool,
    },
    Features(Vec<String>),
    Differs {
        property: String,
        own: String,
        wanted: String,
    },
    Lacks(Vec<String>),
}

impl Code {
    pub fn new(arch: Arch, big_endian: bool) -> Self {
        let (features, abi, setup, provides) = Default::default();
        Self { arch, big_endian, features, abi, setup, provides }
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(feature)
    }

    fn can_execute(&self, feature: &str) -> bool {
        self.has(feature) || (feature == arm::THUMB_2 && (self.has("armv7") || self.has("armv7-m")))
    }

    pub fn setting(&self, property: &str) -> Option<&str> {
        self.abi.get(property).or(self.setup.get(property)).map(String::as_str)
    }

    pub fn is_on(&self, property: &str) -> bool {
        self.setting(property) == Some("on") || self.provides.contains(property)
    }

    /// Whether it has `property::BTI`, or `property::PAC` with either key.
    pub fn has_protection(&self, kind: &str) -> bool {
        let on_m_profile = self.setting(property::BRANCH_PROTECTION).unwrap_or_default();
        match kind {
            property::BTI => self.is_on(kind) || on_m_profile.contains("bti"),
            _ => self.is_on(kind) || self.is_on(property::PAC_B_KEY) || on_m_profile.contains("pac-ret"),
        }
    }

    pub(crate) fn set_abi(&mut self, property: &str, value: impl ToString) {
        self.abi.insert(property.into(), value.to_string());
    }

    pub(super) fn switch(&mut self, property: &str, on: bool) {
        self.setup.insert(property.into(), if on { "on" } else { "off" }.into());
    }

    pub(crate) fn provide_if(&mut self, property: &str, condition: bool) {
        self.provides.extend(condition.then(|| property.to_owned()));
    }

    /// Why this code does not fit `program` at `level`. Empty if it does.
    pub fn misfits(&self, program: &Self, level: Level) -> Vec<Misfit> {
        if self.arch != program.arch {
            return vec![Misfit::Arch { own: self.arch, wanted: program.arch }];
        }
        let mut misfits = Vec::new();
        if self.big_endian != program.big_endian {
            misfits.push(Misfit::ByteOrder { own_is_big: self.big_endian });
        }
        let extra: Vec<String> =
            self.features.iter().filter(|feature| !program.can_execute(feature)).cloned().collect();
        misfits.extend((!extra.is_empty()).then_some(Misfit::Features(extra)));
        if level >= Level::Links {
            misfits.extend(disagreements(&self.abi, &program.abi));
        }
        if level >= Level::Serves {
            misfits.extend(disagreements(&self.setup, &program.setup));
            let lacking: Vec<String> = program.provides.difference(&self.provides).cloned().collect();
            misfits.extend((!lacking.is_empty()).then_some(Misfit::Lacks(lacking)));
        }
        misfits
    }

    pub fn fits(&self, program: &Self, level: Level) -> bool {
        self.misfits(program, level).is_empty()
    }
}

fn disagreements(own: &BTreeMap<String, String>, wanted: &BTreeMap<String, String>) -> Vec<Misfit> {
    let differing = |(property, own): (&String, &String)| {
        let wanted = wanted.get(property).filter(|wanted| *wanted != own)?;
        Some(Misfit::Differs { property: property.clone(), own: own.clone(), wanted: wanted.clone() })
    };
    own.iter().filter_map(differing).collect()
}

/// A feature's name, or plain words where the name says little.
pub fn describe_features(features: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    prose_list(features.into_iter().map(|feature| match feature.as_ref() {
        UNALIGNED => "unaligned accesses".to_owned(),
        "fp64" => "double-precision instructions".to_owned(),
        arm::THUMB_2 => "Armv7's Thumb instructions".to_owned(),
        "d32" => "32 floating-point registers".to_owned(),
        name => quoted_list([name]),
    }))
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = |is_big: bool| if is_big { "big" } else { "little" };
        match self {
            Self::Arch { own, wanted } => write!(f, "it is for {own}, and the target is {wanted}"),
            Self::Foreign { own, wanted } => write!(f, "it is for {own}, and the target is {wanted}"),
            Self::ByteOrder { own_is_big } => {
                write!(f, "it is {}-endian, and the target is {}-endian", order(*own_is_big), order(!own_is_big))
            }
            Self::Features(extra) => write!(f, "it uses {}, which the target lacks", describe_features(extra)),
            Self::Differs { property, own, wanted } => {
                write!(f, "its {property} is {own}, and the target's is {wanted}")
            }
            Self::Lacks(lacking) => write!(f, "it is built without {}", prose_list(lacking)),
        }
    }
}
