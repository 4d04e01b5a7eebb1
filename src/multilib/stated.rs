//! Selection flags that a manifest or a vendor's list states. They rule, even where the compatibility rule disagrees,
//! unless the variant has `must_fit`.
//!
//! Each names the least that a command line must have, so each gets the mappings from all that includes it. Some are
//! pseudo flags, which clang never prints: `-march=armvX+nofp` is any `-march` with `+nofp`.

use std::collections::BTreeSet;

use super::blind::Matcher;
use super::clang::{Clang, Fpus};
use super::needs::Needs;
use super::pattern::{PIC_FLAGS, any_of, has_extension, literal};
use super::yaml::Condition;
use super::{aarch64, riscv};
use crate::base::{Result, words};
use crate::machine::last_triple;
use crate::machine::{self, Arch, arm};
use crate::manifest::Variant;

/// The place of a stated entry: by priority, and then as in the manifest. A later entry wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    priority: i32,
    position: usize,
    is_variant: bool,
}

impl Order {
    pub fn of(variant: &Variant) -> Self {
        Self { priority: variant.stated.priority, position: variant.position, is_variant: true }
    }

    /// For an error entry that comes before the variant at `position`.
    pub fn before(position: usize) -> Self {
        Self { priority: 0, position, is_variant: false }
    }
}

#[derive(Default)]
pub struct Reading {
    pub conditions: Vec<Condition>,
    /// Flags that clang accepts but does not select by.
    pub unselectable: Vec<String>,
}

pub struct Reader<'a> {
    pub clang: &'a Clang<'a>,
    pub fpus: &'a Fpus,
    pub default_choices: &'a [&'a str],
}

impl Reader<'_> {
    /// `arch` is for flags that name no triple.
    pub fn read(&self, flags: &[String], arch: Option<Arch>) -> Result<Reading> {
        let arch = last_triple(flags).and_then(Arch::of_triple).or(arch).unwrap_or(Arch::Arm);
        let mut reading = Reading::default();
        for flag in flags {
            let conditions = &mut reading.conditions;
            match flag.split_once('=').unwrap_or((flag, "")) {
                ("--target", triple) => conditions.push(Condition::new(flag, later_triples(triple))),
                ("-march", _) if arch.is_riscv() => conditions.extend(self.riscv_extensions(flag, arch, flags)?),
                ("-march", value) => conditions.extend(march(value, arch)),
                ("-mfpu", name) => {
                    // A program with any unit must not get a library without one.
                    let features = self.fpus.features(name).filter(|features| !features.is_empty());
                    let units = features.map(|features| format!("-mfpu={}", any_of(self.fpus.with_all(features))));
                    conditions.push(Condition::new(flag, units));
                }
                ("-mbranch-protection", value) => conditions.push(Condition::new(flag, [same_protection(value)])),
                _ if PIC_FLAGS.contains(&flag.as_str()) => conditions.push(Condition::new(flag, [any_of(PIC_FLAGS)])),
                ("-mabi" | "-mfloat-abi", _) => conditions.push(Condition::flag(flag)),
                ("-fmultilib-flag", value) if self.default_choices.contains(&value) => {
                    conditions.push(Condition::flag(flag))
                }
                _ => self.read_other(flag, arch, &mut reading)?,
            }
        }
        Ok(reading)
    }

    /// What the compatibility rule asks of a command line, less what clang does not show even for the variant's own.
    pub fn visible_needs(&self, variant: &Variant) -> Result<Needs> {
        let shown = self.clang.selection_flags(&variant.program_flags())?.unwrap_or_default();
        let (mut needs, mut matcher) = (Needs::of(&variant.code, self.fpus), Matcher::default());
        for tier in [&mut needs.base, &mut needs.abi, &mut needs.features] {
            tier.retain(|condition| matcher.is_met(condition, &shown));
        }
        Ok(needs)
    }

    fn read_other(&self, flag: &str, arch: Arch, reading: &mut Reading) -> Result<()> {
        let target = format!("--target={}", if arch == Arch::Arm { "thumbv7m-none-eabi" } else { arch.family() });
        let (plain, with) = (words([&target]), words([&target, flag]));
        let (shown_plain, shown_with) = (self.clang.selection_flags(&plain)?, self.clang.selection_flags(&with)?);
        // A flag that clang rejects, or shows in another spelling, stays: `check` then finds the variant unreachable.
        let is_hidden =
            shown_with.is_some_and(|shown| !shown.iter().any(|own| own == flag) && Some(shown) == shown_plain);
        if !is_hidden {
            reading.conditions.push(Condition::flag(flag));
        } else if flag.starts_with("-fmultilib-flag=")
            || self.clang.accepted_code(&with)? != self.clang.accepted_code(&plain)?
        {
            reading.unselectable.push(flag.to_owned());
        }
        // Otherwise it only states the default, as `-fcf-protection=none` does, and counts as met.
        Ok(())
    }

    fn riscv_extensions(&self, flag: &str, arch: Arch, all: &[String]) -> Result<Vec<Condition>> {
        let mut line = words([&format!("--target={}", arch.family()), "-menable-experimental-extensions", flag]);
        line.extend(all.iter().filter(|flag| flag.starts_with("-mabi=")).cloned());
        let shown = self.clang.selection_flags(&line)?.unwrap_or_default();
        Ok(match shown.iter().find_map(|flag| flag.strip_prefix("-march=")) {
            Some(isa) => machine::riscv::isa_extensions(isa).into_iter().map(riscv::extension).collect(),
            None => vec![Condition::flag(flag)],
        })
    }
}

/// Whether the Arm version `later` has the profile of `version`, and all its features.
fn includes(later: &str, version: &str) -> bool {
    arm::profile(later) == arm::profile(version)
        && arm::version_features(later).is_superset(&arm::version_features(version))
}

/// The triples that a library for this one also serves. None, if clang never prints it.
fn later_triples(triple: &str) -> Option<String> {
    let parts: Vec<&str> = triple.split('-').collect();
    let [name, "unknown", system, environment] = parts[..] else { return None };
    match Arch::of_triple(triple)? {
        Arch::Arm => {
            let version = arm::version(name);
            let all = arm::all_versions();
            let order = if name.contains("eb") { "eb" } else { "" };
            let versions = any_of(all.iter().filter(|later| includes(later, version)));
            (system == "none" && all.iter().any(|known| known == version))
                .then(|| format!("--target=(arm|thumb){order}{versions}-[^-]*-[^-]*-{}", literal(environment)))
        }
        _ => (environment == "elf").then(|| format!("--target={}-.*", literal(name))),
    }
}

/// A condition for the version, unless that is `armvX`, and one for each extension.
fn march(value: &str, arch: Arch) -> Vec<Condition> {
    let mut parts = value.split('+');
    let name = parts.next().unwrap_or_default();
    let version = arm::version(&name.replace('-', "")).to_owned();
    let later = match arch {
        Arch::Arm if !arm::all_versions().contains(&version) => None,
        Arch::Arm => super::arm::triples(|later| includes(later, &version)),
        _ if machine::aarch64::later_versions(&version).is_some() => Some(aarch64::or_later(&version) + r"(\+.*)?"),
        _ => Some(format!(r"-march={}(\+.*)?", literal(name))),
    };
    let of_version = (version != "vX").then(|| Condition::new(format!("-march={name}"), later));
    let of_extension = |extension| Condition::new(format!("-march=armvX+{extension}"), [has_extension(extension)]);
    of_version.into_iter().chain(parts.map(of_extension)).collect()
}

/// The same parts in any order. `standard` is `pac-ret+bti`.
fn same_protection(value: &str) -> String {
    fn orders(parts: &[&str]) -> Vec<String> {
        let starting_with = |first: &&str| {
            let rest: Vec<&str> = parts.iter().copied().filter(|part| part != first).collect();
            let prefixed = orders(&rest).into_iter().map(|order| format!("{first}+{order}"));
            prefixed.chain(rest.is_empty().then(|| (*first).to_owned())).collect::<Vec<_>>()
        };
        parts.iter().flat_map(starting_with).collect()
    }
    const MOST_PARTS: usize = 5;
    let parts: BTreeSet<&str> = if value == "standard" { "pac-ret+bti" } else { value }.split('+').collect();
    let standard = (parts == ["bti", "pac-ret"].into()).then(|| "standard".to_owned());
    let spellings = if parts.len() > MOST_PARTS { words([value]) } else { orders(&Vec::from_iter(parts)) };
    format!("-mbranch-protection={}", any_of(spellings.into_iter().chain(standard)))
}

/// The least command line that shows these selection flags.
pub fn witness(flags: &[String], arch: Arch) -> Vec<String> {
    let values = || flags.iter().filter_map(|flag| flag.strip_prefix("-march=")).map(|value| value.split('+'));
    let mut line: Vec<String> =
        flags.iter().filter(|flag| arch.is_riscv() || !flag.starts_with("-march=")).cloned().collect();
    if last_triple(flags).is_none() {
        line.insert(0, format!("--target={}", arch.family()));
    }
    if arch.is_riscv() {
        line.push("-menable-experimental-extensions".into());
    } else if values().next().is_some() {
        let named = values().filter_map(|mut parts| parts.next()).rfind(|name| *name != "armvX");
        let implied = last_triple(flags).filter(|_| arch == Arch::Arm).map_or("v8-a", arm::version);
        let version = named.map_or(implied, |name| name.find('v').and_then(|start| name.get(start..)).unwrap_or(name));
        let extensions: String =
            values().flat_map(|parts| parts.skip(1)).map(|extension| format!("+{extension}")).collect();
        line.push(format!("-march=arm{version}{extensions}"));
    }
    let uses_registers =
        flags.iter().any(|flag| flag.starts_with("-mfpu=") && flag != "-mfpu=none" || flag.contains("+mve"));
    if uses_registers && last_triple(flags).is_some_and(|triple| triple.ends_with("eabi")) {
        // The triple implies the soft float ABI, under which clang shows no floating-point unit.
        line.insert(0, "-mfloat-abi=softfp".into());
    }
    line
}
