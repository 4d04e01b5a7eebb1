//! The entries of variants that are selected only where they fit, and the errors that say why none fits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::needs::{self, LimitKind, Needs};
use super::protection::{self, Protection};
use super::stated::Order;
use super::yaml::{Condition, Entry};
use crate::base::prose_list;
use crate::machine::{Arch, Property, UNALIGNED};
use crate::manifest::Variant;

const SHADOW_STACK: &str = "-fsanitize=shadow-call-stack";

pub struct Derived<'a> {
    pub variant: &'a Variant,
    pub needs: Needs,
    /// The variant's `select`; or else custom flags, and `-Os` where that tells the variant from its twin.
    pub chosen_by: Vec<Condition>,
}

impl Derived<'_> {
    /// Higher is more specific. Code that serves another's programs has no more features than it and provides no less,
    /// and so ranks below it. The name only makes the order the same whatever the manifest's.
    pub fn rank(&self) -> impl Ord + use<> {
        let Variant { code, stated, .. } = self.variant;
        let versions = code.features.iter().filter(|feature| feature.starts_with("armv")).count();
        let protection = Protection::of(code) != protection::NONE;
        let specificity = (versions, code.features.len(), Reverse(code.provides.len()), !protection);
        let name = Reverse(stated.name.clone());
        (stated.priority, stated.multilib_flags.len(), specificity, self.chosen_by.len(), stated.cxx, name)
    }

    pub fn conditions(&self) -> Vec<Condition> {
        let mut conditions = self.needs.conditions();
        let further = Vec::from_iter(self.chosen_by.iter().filter(|choice| !conditions.contains(choice)).cloned());
        conditions.extend(further);
        conditions
    }

    fn entry(&self, protection: Protection) -> Entry {
        Entry::dir(&self.variant.multilib_dir, [self.conditions(), protection.conditions()].concat())
    }
}

/// The architecture and the byte order.
fn family(variant: &Variant) -> (Arch, bool) {
    (variant.code.arch, variant.code.big_endian)
}

/// `derived` is in the order of rank, with the variants that have `select` last. `refusals` go among those.
pub fn entries(derived: &[Derived], refusals: &[(Order, Entry)]) -> Vec<Entry> {
    let mut entries = near_misses(derived);
    let (with_shadow_stack, others): (Vec<_>, Vec<_>) =
        derived.iter().partition(|one| one.variant.code.is_on(Property::ShadowCallStack));
    entries.extend(sections(&others, refusals, &[]));
    // Clang shows no flag for the lack of a shadow call stack, so these too get a section, as protection does.
    for arch in BTreeSet::from_iter(with_shadow_stack.iter().map(|one| one.variant.code.arch)) {
        let section = [needs::family(arch, false), Condition::flag(SHADOW_STACK)];
        entries.push(Entry::error(format!("no library with {SHADOW_STACK} fits these flags"), section.to_vec()));
    }
    if !with_shadow_stack.is_empty() {
        entries.extend(sections(&with_shadow_stack, refusals, &[Condition::flag(SHADOW_STACK)]));
    }
    entries
}

/// The entries without branch protection, and then a section for each kind of it. All also ask for `common`.
fn sections(derived: &[&Derived], refusals: &[(Order, Entry)], common: &[Condition]) -> Vec<Entry> {
    let section = |members: &[&Derived], protection: Protection, conditions: &[Condition]| {
        let served = members.iter().filter(|one| protection.is_served_by(&one.variant.code));
        let order = |variant: &Variant| variant.stated.select.is_some().then(|| Order::of(variant));
        let mut all = Vec::from_iter(served.map(|one| (order(one.variant), one.entry(protection))));
        all.extend(refusals.iter().map(|(order, entry)| (Some(*order), entry.clone().within(conditions))));
        all.sort_by_key(|(order, _)| *order);
        all.into_iter().map(|(_, entry)| entry)
    };
    let mut entries = Vec::from_iter(section(derived, protection::NONE, &[]));
    for (arch, big_endian) in BTreeSet::from_iter(derived.iter().map(|one| family(one.variant))) {
        let members = Vec::from_iter(derived.iter().copied().filter(|one| family(one.variant) == (arch, big_endian)));
        for protection in Protection::sections(arch) {
            let conditions = protection.section_conditions(arch, big_endian);
            let message = format!("no library with {} fits these flags", protection.flag());
            entries.push(Entry::error(message, conditions.clone()));
            entries.extend(section(&members, *protection, &conditions));
        }
    }
    entries.into_iter().map(|entry| entry.within(common)).collect()
}

/// Errors for command lines that meet only some tiers of a variant's needs. The nearer the miss, the later its entry.
fn near_misses(derived: &[Derived]) -> Vec<Entry> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Tier {
        Abi,
        Features,
        Choice,
        Limit(LimitKind),
    }
    // The least specific variant speaks for all that share its conditions.
    let mut misses: BTreeMap<(Tier, Vec<Condition>), (usize, String)> = BTreeMap::new();
    for (rank, Derived { variant, needs, chosen_by }) in derived.iter().enumerate() {
        let (name, code) = (variant.name(), &variant.code);
        let mut add = |tier, conditions, how: String| {
            let message = format!("no library fits these flags: the nearest, {name}, {how}");
            misses.entry((tier, conditions)).or_insert((rank, message));
        };
        let abi = match code.setting(Property::FloatAbi) {
            Some(abi) => format!("the {abi} float ABI"),
            None => format!("-mabi={}", code.setting(Property::Abi).unwrap_or_default()),
        };
        add(Tier::Abi, needs.base.clone(), format!("is built for {abi}"));
        if !needs.features.is_empty() {
            let is_extension = |feature: &&String| !feature.starts_with("armv") && *feature != UNALIGNED;
            let extensions = prose_list(code.features.iter().filter(is_extension));
            add(Tier::Features, [&needs.base[..], &needs.abi].concat(), format!("needs all of {extensions}"));
        }
        let protection = Some(Protection::of(code)).filter(|_| !protection::NONE.is_served_by(code));
        let derived_choices =
            chosen_by.iter().map(|choice| choice.flag.clone()).chain(protection.map(Protection::flag));
        let choices = variant.stated.select.clone().unwrap_or_else(|| derived_choices.collect());
        if !choices.is_empty() {
            add(Tier::Choice, needs.conditions(), format!("needs {}", prose_list(choices)));
        }
        for limit in &needs.limits {
            let conditions = [needs.core(), vec![limit.broken_by.clone()]].concat();
            add(Tier::Limit(limit.kind), conditions, format!("is built {}", limit.how_built));
        }
    }
    let mut misses: Vec<_> = misses.into_iter().collect();
    misses.sort_by(|((a, _), (rank_a, _)), ((b, _), (rank_b, _))| (a, rank_a).cmp(&(b, rank_b)));
    misses.into_iter().map(|((_, conditions), (_, message))| Entry::error(message, conditions)).collect()
}

/// The first entries, which catch what no other does. Without them, clang would only warn and link nothing.
pub fn fallbacks(variants: &[&Variant]) -> Vec<Entry> {
    let architectures: BTreeSet<Arch> = variants.iter().map(|variant| variant.code.arch).collect();
    let known = prose_list(architectures.iter().map(|arch| arch.family()));
    let mut entries =
        vec![Entry::error(format!("no library for this target; there are libraries for {known}"), Vec::new())];
    for arch in architectures {
        for big_endian in [false, true].into_iter().filter(|big_endian| !(*big_endian && arch.is_riscv())) {
            let members = variants.iter().filter(|variant| family(variant) == (arch, big_endian));
            let message = match prose_list(members.map(|variant| variant.name())).as_str() {
                "" if big_endian => format!("no library for {arch} is big-endian (-mbig-endian)"),
                "" => format!("no library for {arch} is little-endian"),
                names => format!("no library fits this CPU and these flags; the variants for {arch} are {names}"),
            };
            entries.push(Entry::error(message, vec![needs::family(arch, big_endian)]));
        }
    }
    entries
}
