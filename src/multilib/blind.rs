//! Blind spots: variants that differ in ways that clang does not select by.

use std::collections::{BTreeMap, HashMap};

use regex::Regex;

use super::Selection;
use super::clang::{Clang, Fpus};
use super::derived::Derived;
use super::needs::Needs;
use super::protection::Protection;
use super::yaml::Condition;
use crate::base::{Result, parallel, quoted_list};
use crate::machine::{Arch, Code, Property, UNALIGNED};
use crate::manifest::Variant;
use crate::runtime::{Optimize, Options};

/// What a program must have in order to use this code, and clang does not show.
fn hidden_needs(code: &Code) -> Vec<&'static str> {
    let differs = |property, usual| code.setting(property).is_some_and(|value| value != usual);
    let needs = [
        (differs(Property::EnumSize, "4"), "-fshort-enums"),
        (differs(Property::WcharSize, "4"), "-fshort-wchar"),
        (code.is_on(Property::ShadowCallStack), "-fsanitize=shadow-call-stack"),
        (code.arch.is_riscv() && code.has(UNALIGNED), "-mno-strict-align"),
        (!code.arch.is_riscv() && differs(Property::Abi, "aapcs"), "-mabi"),
    ];
    needs.into_iter().filter(|need| need.0).map(|need| need.1).collect()
}

/// A toolchain whose every variant has short enums is a toolchain with short enums.
pub fn shared_flags(variants: &[&Variant]) -> Vec<String> {
    let is_shared = |flag: &&str| !variants.is_empty() && variants.iter().all(|v| hidden_needs(&v.code).contains(flag));
    ["-fshort-enums", "-fshort-wchar"].into_iter().filter(is_shared).map(str::to_owned).collect()
}

/// The variants that clang can select, in the order of rank. The others become the selection's blind spots.
pub fn set_aside<'a>(
    clang: &Clang,
    fpus: &Fpus,
    variants: &[&'a Variant],
    default_choices: &[&str],
    selection: &mut Selection,
) -> Result<Vec<Derived<'a>>> {
    let shown = parallel::map(clang.jobs, variants, |variant| clang.selection_flags(&variant.program_flags()))?;
    let mut matcher = Matcher::default();
    let mut twins: BTreeMap<(Vec<Condition>, String), Vec<Derived>> = BTreeMap::new();
    for (variant, shown) in variants.iter().zip(shown) {
        let needs = Needs::of(&variant.code, fpus);
        let choices = variant.stated.multilib_flags.iter();
        let chosen_by = choices.clone().map(|value| Condition::flag(format!("-fmultilib-flag={value}"))).collect();

        let mut hidden: Vec<String> = hidden_needs(&variant.code).into_iter().map(str::to_owned).collect();
        hidden.retain(|flag| !selection.shared_flags.contains(flag));
        let ignored_choices =
            choices.filter(|value| variant.code.arch.is_riscv() && !default_choices.contains(&value.as_str()));
        hidden.extend(ignored_choices.map(|value| format!("-fmultilib-flag={value}")));
        // A condition that the variant's own flags do not meet is met by no command line.
        let shown = shown.unwrap_or_default();
        hidden.extend(needs.core().into_iter().filter(|condition| !matcher.is_met(condition, &shown)).map(|c| c.flag));

        if hidden.is_empty() {
            let derived = Derived { variant, needs, chosen_by };
            twins.entry((derived.conditions(), Protection::of(&variant.code).flag())).or_default().push(derived);
        } else {
            let reason = format!("clang does not select by {}", quoted_list(hidden));
            selection.blind_spots.insert(variant.name().to_owned(), reason);
        }
    }

    let mut selectable: Vec<Derived> = twins.into_values().flat_map(|twins| part_twins(twins, selection)).collect();
    selectable.sort_by_cached_key(Derived::rank);
    Ok(selectable)
}

/// Of variants that look the same to clang, selects the plainest. On Arm and AArch64, `-Os` can choose a second.
fn part_twins<'a>(mut twins: Vec<Derived<'a>>, selection: &mut Selection) -> Vec<Derived<'a>> {
    twins.sort_by_cached_key(|twin| {
        let Variant { stated, code, target, .. } = twin.variant;
        let (options, usual) = (&stated.options, Options::default());
        let unusual = [
            !options.threads,
            !options.locks,
            options.printf != usual.printf,
            options.debug,
            target.option("-ftls-model").is_some_and(|model| model != "local-exec"),
        ];
        let oddness = (
            !stated.cxx,
            unusual,
            code.provides.len(),
            stated.flags.len(),
            options.memory.is_some(),
            options.optimize != usual.optimize,
        );
        (-i64::from(stated.priority), oddness, stated.name.clone())
    });
    let goal = |twin: &Derived| twin.variant.stated.options.optimize;
    let Some(plainest) = twins.first().map(|twin| twin.variant) else { return Vec::new() };
    let differs_only_in_goal = |twin: &Derived| {
        let Variant { stated, code, .. } = twin.variant;
        let same_goal = Options { optimize: plainest.stated.options.optimize, ..stated.options.clone() };
        goal(twin) != plainest.stated.options.optimize && same_goal == plainest.stated.options && *code == plainest.code
    };
    let selects_by_goal = matches!(plainest.code.arch, Arch::Arm | Arch::Aarch64);
    let second = twins.iter().position(differs_only_in_goal).filter(|_| selects_by_goal);

    let mut selected = Vec::new();
    for (index, mut twin) in twins.into_iter().enumerate() {
        if index != 0 && Some(index) != second {
            let (stated, other) = (&twin.variant.stated, &plainest.stated);
            // A plain copy is no blind spot: it stays, and `check` finds it unreachable.
            if (&stated.flags, &stated.options, stated.cxx) != (&other.flags, &other.options, other.cxx) {
                let reason = format!("clang cannot tell it from `{}`", plainest.name());
                selection.blind_spots.insert(stated.name.clone(), reason);
                continue;
            }
        }
        if second.is_some() && goal(&twin) == Optimize::Size {
            twin.chosen_by.push(Condition::new("-Os", ["-Oz".to_owned()]));
        }
        selected.push(twin);
    }
    selected
}

/// Applies mappings as clang does.
#[derive(Default)]
pub struct Matcher(HashMap<String, Option<Regex>>);

impl Matcher {
    pub fn is_met(&mut self, condition: &Condition, shown: &[String]) -> bool {
        shown.contains(&condition.flag)
            || condition.implied_by.iter().any(|pattern| {
                // One that is too large to compile spells out a flag far longer than any that clang shows.
                let compile = || Regex::new(&format!("^({pattern})$")).ok();
                let regex = self.0.entry(pattern.clone()).or_insert_with(compile);
                regex.as_ref().is_some_and(|regex| shown.iter().any(|flag| regex.is_match(flag)))
            })
    }
}
