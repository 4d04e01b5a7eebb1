//! The one compatibility rule: can code built for A serve B, and if not, why?
//!
//! Each test is a subset or an equality, so the rule is reflexive and transitive.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Arch, arm};
use crate::base::{prose_list, quoted_list};

/// The feature of loading and storing at any address.
pub const UNALIGNED: &str = "unaligned-access";

/// Keys of `Code::abi` and `Code::setup`, and members of `Code::provides`. Programs' notes and exports hold the texts.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(into = "String", from = "String")]
pub enum Property {
    #[strum(to_string = "ABI")]
    Abi,
    /// Start-up code for Armv7-M clears the loop size in FPSCR, after which Armv8.1-M's loops fault.
    #[strum(to_string = "Armv8-M's floating-point start-up")]
    V8mStartUp,
    #[strum(to_string = "RTTI")]
    Rtti,
    /// RV64's default code model reaches only the lowest and highest 2 GiB.
    #[strum(to_string = "`-mcmodel=medany`")]
    AnyAddress,
    #[strum(to_string = "`-fropi`")]
    Ropi,
    #[strum(to_string = "`-frwpi`")]
    Rwpi,
    /// A feature or an option that restricts code, such as a reserved register. The name is in backticks.
    #[strum(default)]
    Restriction(String),
    #[strum(to_string = "`wchar_t` size")]
    WcharSize,
    #[strum(to_string = "atomic instructions")]
    Atomics,
    #[strum(to_string = "branch protection")]
    BranchProtection,
    #[strum(to_string = "branch protection by BTI")]
    Bti,
    #[strum(to_string = "branch protection by return addresses signed with the B key")]
    PacBKey,
    #[strum(to_string = "branch protection by signed return addresses")]
    Pac,
    #[strum(to_string = "exceptions")]
    Exceptions,
    #[strum(to_string = "float ABI")]
    FloatAbi,
    #[strum(to_string = "floating-point registers")]
    FpRegisters,
    #[strum(to_string = "position-independent code")]
    Pic,
    #[strum(to_string = "profile")]
    Profile,
    #[strum(to_string = "shadow call stack")]
    ShadowCallStack,
    #[strum(to_string = "smallest enum size")]
    EnumSize,
    #[strum(to_string = "system")]
    System,
    #[strum(to_string = "the large code model")]
    LargeModel,
    /// Only objects state their use of r9. A target's follows from `Rwpi` and the reserved registers.
    #[strum(to_string = "use of r9")]
    R9,
}

impl Property {
    pub fn restriction(name: &str) -> Self {
        Self::Restriction(format!("`{name}`"))
    }
}

impl From<Property> for String {
    fn from(property: Property) -> Self {
        property.to_string()
    }
}

impl From<String> for Property {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

/// What some code needs of a CPU and of the code around it. A property that a file does not state is left out, and
/// then fits anything.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    pub arch: Arch,
    pub big_endian: bool,
    /// The instructions that the code may use, with all that they imply.
    pub features: BTreeSet<String>,
    /// What caller and callee must agree on.
    pub abi: BTreeMap<Property, String>,
    /// What a program and its start-up code must agree on.
    pub setup: BTreeMap<Property, String>,
    /// What the code upholds, and so expects its runtime to uphold.
    pub provides: BTreeSet<Property>,
}

/// Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The code executes on the program's CPU.
    #[cfg_attr(not(test), expect(dead_code, reason = "the base that the other levels add to"))]
    Executes,
    /// The code links with the program.
    Links,
    /// The code can be the program's runtime.
    Serves,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Misfit {
    /// The code is for another of our architectures.
    Arch { own: Arch, wanted: Arch },
    /// The code is for a machine that is none of ours.
    Foreign { own: String, wanted: Arch },
    /// Only one of the two is for Windows: the code, if this is true.
    Format(bool),
    /// The byte orders differ.
    ByteOrder { own_is_big: bool },
    /// The code uses these features, which the target lacks.
    Features(Vec<String>),
    /// A setting that both must share differs.
    Differs { property: Property, own: String, wanted: String },
    /// The program expects these of its runtime, and the code does not provide them.
    Lacks(Vec<Property>),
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

    pub fn setting(&self, property: Property) -> Option<&str> {
        self.abi.get(&property).or(self.setup.get(&property)).map(String::as_str)
    }

    pub fn is_on(&self, property: Property) -> bool {
        self.provides.contains(&property) || self.setting(property) == Some("on")
    }

    /// Whether it has `Property::Bti`, or `Property::Pac` with either key.
    pub fn has_protection(&self, kind: Property) -> bool {
        let on_m_profile = self.setting(Property::BranchProtection).unwrap_or_default();
        match kind {
            Property::Bti => self.is_on(kind) || on_m_profile.contains("bti"),
            _ => self.is_on(kind) || self.is_on(Property::PacBKey) || on_m_profile.contains("pac-ret"),
        }
    }

    pub(crate) fn set_abi(&mut self, property: Property, value: impl ToString) {
        self.abi.insert(property, value.to_string());
    }

    pub(super) fn switch(&mut self, property: Property, on: bool) {
        self.setup.insert(property, if on { "on" } else { "off" }.into());
    }

    pub(crate) fn provide_if(&mut self, property: Property, condition: bool) {
        self.provides.extend(condition.then_some(property));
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
            let lacking: Vec<Property> = program.provides.difference(&self.provides).cloned().collect();
            misfits.extend((!lacking.is_empty()).then_some(Misfit::Lacks(lacking)));
        }
        misfits
    }

    pub fn fits(&self, program: &Self, level: Level) -> bool {
        self.misfits(program, level).is_empty()
    }
}

fn disagreements(own: &BTreeMap<Property, String>, wanted: &BTreeMap<Property, String>) -> Vec<Misfit> {
    let differing = |(property, own): (&Property, &String)| {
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

impl Misfit {
    /// In words, with these names for the code that does not fit and for what it is held against.
    pub fn between(&self, it: &str, other: &str) -> String {
        let order = |is_big: bool| if is_big { "big" } else { "little" };
        match self {
            Self::Arch { own, wanted } => format!("{it} is for {own}, and {other} is {wanted}"),
            Self::Foreign { own, wanted } => format!("{it} is for {own}, and {other} is {wanted}"),
            Self::Format(true) => format!("{it} is for Windows, and {other} is not"),
            Self::Format(false) => format!("{it} is an ELF file, and {other} is for Windows"),
            Self::ByteOrder { own_is_big } => {
                format!("{it} is {}-endian, and {other} is {}-endian", order(*own_is_big), order(!own_is_big))
            }
            Self::Features(extra) => format!("{it} uses {}, which {other} lacks", describe_features(extra)),
            Self::Differs { property, own, wanted } => {
                format!("{it}{} {property} is {own}, and {other}'s is {wanted}", if it == "it" { "s" } else { "'s" })
            }
            Self::Lacks(lacking) => format!("{it} is built without {}", prose_list(lacking)),
        }
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.between("it", "the target"))
    }
}
