//! The spellings of a triple, and the name of a section that matches them.
//!
//! LDC matches a section's name against LLVM's normal form of `-mtriple`. That form only puts the parts in order: it
//! keeps `arm64` and `armv7l`, and makes `arm-none-eabi` into `arm-none-unknown-eabi` or `arm-unknown-none-eabi`.

use regex::Regex;

use crate::base::fixed_regex;
use crate::machine::{Arch, System, arm};

/// Any vendor.
const VENDOR: &str = "-[^-]*";
/// Names that LLVM reads as the same version of Arm's architecture.
#[rustfmt::skip]
const ARM_SYNONYMS: [&[&str]; 9] = [
    &["v5", "v5t"], &["v5e", "v5te"], &["v6", "v6j", "v6l"], &["v6k", "v6hl"], &["v6kz", "v6z", "v6zk"], &["v6m", "v6sm"],
    &["v7", "v7a", "v7l", "v7hl"], &["v8", "v8a", "v8l"], &["v9", "v9a"],
];

/// How well a spelling describes the target.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Claim {
    /// The spelling that the user wrote.
    Named,
    /// A spelling that means just the target's architecture and ABI.
    Exact,
    /// A spelling that leaves something open, as `arm` does the version. The section's switches supply that.
    Loose,
}

struct Spelling {
    arch: String,
    /// A pattern for all that follows the architecture, and one text that it matches.
    system: String,
    example: String,
    claim: Claim,
}

/// A target that was added to the configuration before.
pub struct Rival<'a> {
    pub triple: &'a str,
    pub section_name: &'a str,
}

pub struct Spellings {
    named: String,
    all: Vec<Spelling>,
}

impl Spellings {
    /// `named` is the user's triple and `exact` is what clang makes of all the flags, both in normal form.
    /// `has_newlib_names` adds LDC's own spellings for newlib, such as `arm-none-newlibeabi`.
    pub fn new(named: &str, exact: &str, has_newlib_names: bool) -> Self {
        let ((named_arch, named_rest), (exact_arch, exact_rest)) = (split(named), split(exact));
        let (named_system, exact_system) =
            (system_pattern(named_rest, has_newlib_names), system_pattern(exact_rest, has_newlib_names));
        let mut all: Vec<Spelling> = Vec::new();
        let mut add = |arch: &str, system: &str, example: &str, claim| {
            if !all.iter().any(|known| known.arch == arch && known.system == system) {
                all.push(Spelling { arch: arch.into(), system: system.into(), example: example.into(), claim });
            }
        };
        add(named_arch, &named_system, named_rest, Claim::Named);
        for (arch, claim) in arch_names(exact_arch).into_iter().chain([(named_arch.to_owned(), Claim::Loose)]) {
            add(&arch, &exact_system, exact_rest, claim);
            // `eabi` is usual also with `-mfloat-abi=hard`, but `eabihf` never means the soft ABI.
            if !named_rest.ends_with("hf") {
                add(&arch, &named_system, named_rest, Claim::Loose);
            }
        }
        Self { named: named.into(), all }
    }

    /// A later section replaces an earlier one, so this leaves out what one of the `earlier` has a better claim to.
    pub fn section_name(&self, earlier: &[Rival]) -> String {
        let is_named_by_rival = |spelling: &Spelling| {
            let pattern = format!("^{}{}$", escape(&spelling.arch), spelling.system);
            earlier.iter().any(|rival| matches(&pattern, rival.triple))
        };
        let is_taken = |Spelling { arch, example, .. }: &Spelling| {
            earlier.iter().any(|rival| matches(rival.section_name, &format!("{arch}{example}")))
        };
        let has_twin = self.all.iter().any(|spelling| spelling.claim != Claim::Loose && is_named_by_rival(spelling));
        let mut groups: Vec<(String, Vec<String>)> = Vec::new();
        for spelling in &self.all {
            let system = match spelling.claim {
                // Our triple and the rival's differ only in what is otherwise ignored, such as the vendor.
                Claim::Named if is_named_by_rival(spelling) => escape(split(&self.named).1),
                Claim::Exact if has_twin && is_taken(spelling) => continue,
                Claim::Loose if is_taken(spelling) => continue,
                _ => spelling.system.clone(),
            };
            match groups.iter_mut().find(|(known, _)| *known == system) {
                Some((_, names)) => names.push(escape(&spelling.arch)),
                None => groups.push((system, vec![escape(&spelling.arch)])),
            }
        }
        let groups = groups.into_iter().map(|(system, names)| either(names) + &system);
        format!("^{}$", either(groups.collect()))
    }
}

/// The architecture, and the rest with its first `-`.
fn split(triple: &str) -> (&str, &str) {
    triple.split_at(triple.find('-').unwrap_or(triple.len()))
}

/// Escapes in the syntax that LLVM's regular expressions share with ours.
fn escape(text: &str) -> String {
    text.replace('.', "[.]")
}

fn either(choices: Vec<String>) -> String {
    if choices.len() == 1 { choices.concat() } else { format!("({})", choices.join("|")) }
}

fn matches(pattern: &str, triple: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(triple))
}

/// Whether an architecture's name, such as `armebv7` or `aarch64_be`, is that of a big-endian one.
pub fn is_big_endian(triple: &str) -> bool {
    let (arch, _) = split(triple);
    arch.contains("eb") || arch.ends_with("_be")
}

fn arch_names(name: &str) -> Vec<(String, Claim)> {
    let with = |claim, names: &[&str]| Vec::from_iter(names.iter().map(|name| ((*name).to_owned(), claim)));
    match Arch::of_triple(name) {
        Some(Arch::Aarch64) if !is_big_endian(name) => with(Claim::Exact, &["aarch64", "arm64"]),
        Some(Arch::X86_64) => with(Claim::Exact, &["x86_64", "amd64"]),
        Some(Arch::I386) => {
            [with(Claim::Exact, &[name]), with(Claim::Loose, &["i386", "i486", "i586", "i686"])].concat()
        }
        Some(Arch::Arm) => {
            let version = arm::version(name).trim_end_matches("eb");
            let versions =
                ARM_SYNONYMS.into_iter().find(|names| names.contains(&version)).map_or(vec![version], Vec::from);
            let order = if is_big_endian(name) { "eb" } else { "" };
            let mut names = Vec::new();
            let exact = versions.into_iter().map(|version| (version, Claim::Exact));
            for (version, claim) in exact.chain([("", Claim::Loose)]) {
                for state in ["arm", "thumb"] {
                    names.push((format!("{state}{order}{version}"), claim));
                    names.push((format!("{state}{version}{order}"), claim));
                }
            }
            names
        }
        _ => with(Claim::Exact, &[name]),
    }
}

/// `rest` is what follows the architecture in a normal form.
fn system_pattern(rest: &str, has_newlib_names: bool) -> String {
    let system = rest.splitn(3, '-').nth(2).unwrap_or_default();
    if System::of_triple(rest) == Some(System::BareMetal) {
        let newlib = |environment: &str| match has_newlib_names {
            true => format!("|{VENDOR}(-none|-unknown)?-newlib{environment}"),
            false => String::new(),
        };
        return match system.split_once('-').map_or("elf", |(_, environment)| environment) {
            "elf" => format!("(-none|-unknown|{VENDOR}-(none|unknown)(-elf)?{})?", newlib("(elf)?")),
            environment => format!("({VENDOR}-(none|unknown)-{environment}{})", newlib(environment)),
        };
    }
    let version = fixed_regex::text("[0-9][0-9.]*");
    let system = match version.replace(system, "").as_ref() {
        // Another API level needs other libraries, so only this level matches, or a triple without one.
        "linux-android" => version.replace(system, "($0)?").into_owned(),
        "linux" | "linux-gnu" => "linux(-gnu)?".into(),
        "macos" | "macosx" | "darwin" => "(macosx?|darwin)[0-9.]*".into(),
        "ios-simulator" => "ios[0-9.]*-simulator".into(),
        plain if system.starts_with("linux") || plain.ends_with("elf") || plain.contains("eabi") => system.into(),
        plain => format!("{plain}[0-9.]*"),
    };
    format!("{VENDOR}-{system}")
}
