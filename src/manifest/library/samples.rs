//! Chooses the combinations of the options whose flags `check` gives to the compiler.

use std::collections::{BTreeSet, HashMap};

use super::search::Search;
use super::walk::{Cone, Point, Walk, expressions};
use crate::base::{Error, Result};
use crate::manifest::rules::expression::Expression;
use crate::manifest::rules::{Key, Rule};

const MOST_CHOICES: usize = 100_000;
/// With more rules that have flags, two that have fired among others are not also tried as a pair alone.
const MOST_RULES_IN_PAIRS: usize = 16;

/// A rule, and the conditions under which it fires: its product's and its own.
pub struct Guarded<'a> {
    pub rule: &'a Rule,
    pub conditions: Vec<&'a Expression>,
}

impl Guarded<'_> {
    /// If just one option decides whether it fires: that option, and the values at which it does.
    fn values_of_its_option(&self, walk: &Walk) -> Option<(usize, BTreeSet<usize>)> {
        let cone = walk.cone_of(self.conditions.iter().copied());
        let place = *cone.first().filter(|_| cone.len() == 1)?;
        let mut values = BTreeSet::new();
        for point in walk.choices(&cone, usize::MAX).unwrap_or_default() {
            // A condition without a value is for the search to report, if the constraints let it get there.
            let holds =
                self.conditions.iter().try_fold(true, |all, when| Ok::<_, Error>(all && walk.holds(when, &point)?));
            values.extend(holds.unwrap_or(true).then(|| point.get(place)));
        }
        Some((place, values))
    }
}

pub fn is_flags(key: Key) -> bool {
    [Key::Flags, Key::CFlags, Key::CxxFlags, Key::LinkFlags].contains(&key)
}

/// Accepted combinations among which each rule with flags meets each target, each other such rule, and each value of the
/// options in its flags.
pub fn samples<'a>(walk: &Walk<'a>, search: &Search<'a>, rules: &[&Guarded<'a>]) -> Result<BTreeSet<Point>> {
    let choices = |cone: &Cone| {
        walk.choices(cone, MOST_CHOICES).ok_or_else(|| {
            Error::failed(format!("one set of flags depends on more combinations than the limit of {MOST_CHOICES}"))
        })
    };
    let (mut points, mut waiting_of) = (BTreeSet::new(), HashMap::new());
    let mut crowds = Crowds { walk, search, rules, points: Vec::new(), of_rule: vec![BTreeSet::new(); rules.len()] };
    for choice in choices(&walk.target_cone)? {
        let Some(plain) = search.find(&choice, &walk.target_cone, &[])? else { continue };
        // Options that choose the target can give one target in several ways, and a rule may fire in only one of them.
        let waiting = waiting_of.entry(walk.target_flags(&plain)?.1).or_insert_with(|| {
            points.insert(plain.clone());
            Vec::from_iter(0..rules.len())
        });
        while let Some(left_out) = crowds.gather(plain.clone(), walk.target_cone.clone(), waiting)? {
            *waiting = left_out;
        }
    }
    let values = rules.iter().map(|rule| rule.values_of_its_option(walk)).collect::<Vec<_>>();
    let exclude_each_other = |one: usize, other: usize| match (values.get(one), values.get(other)) {
        (Some(Some((place, these))), Some(Some((same, those)))) => place == same && these.is_disjoint(those),
        _ => false,
    };
    let (start, is_large) = (Point::default(), rules.len() > MOST_RULES_IN_PAIRS);
    for (index, rule) in rules.iter().enumerate() {
        let of_files = rule.rule.per_file.iter().flat_map(|entry| &entry.flags.expressions).map(|part| &**part);
        let cone = walk.cone_of(expressions(rule.rule, is_flags).chain(of_files));
        for choice in choices(&cone)? {
            points.extend(search.find(&choice, &cone, &rule.conditions)?);
        }
        for (earlier, other) in rules.iter().enumerate().take(index) {
            if exclude_each_other(index, earlier) || (is_large && crowds.have_met(index, earlier)) {
                continue;
            }
            let both = [&rule.conditions[..], &other.conditions].concat();
            match search.find(&start, &Cone::new(), &both)? {
                Some(point) if is_large => {
                    let everyone = Vec::from_iter([index, earlier].into_iter().chain(0..rules.len()));
                    crowds.gather(point, walk.cone_of(both), &everyone)?;
                }
                point => points.extend(point),
            }
        }
    }
    points.extend(crowds.points);
    Ok(points)
}

/// Points that each fire as many rules as can hold together, so that few points cover them all.
struct Crowds<'s, 'a> {
    walk: &'s Walk<'a>,
    search: &'s Search<'a>,
    rules: &'s [&'s Guarded<'a>],
    points: Vec<Point>,
    /// For each rule, where in `points` it is known to fire.
    of_rule: Vec<BTreeSet<usize>>,
}

impl Crowds<'_, '_> {
    /// Adds a point like this accepted one in the `fixed` options. Returns the candidates that it does not fire, unless
    /// it would fire none.
    fn gather(&mut self, mut point: Point, mut fixed: Cone, candidates: &[usize]) -> Result<Option<Vec<usize>>> {
        let mut left_out = Vec::new();
        for &index in candidates {
            let Some((rule, fires_at)) = self.rules.get(index).zip(self.of_rule.get_mut(index)) else { continue };
            match self.search.extend(&point, &fixed, &rule.conditions)? {
                Some(found) => {
                    point = found;
                    fixed.extend(self.walk.cone_of(rule.conditions.iter().copied()));
                    fires_at.insert(self.points.len());
                }
                None => left_out.push(index),
            }
        }
        let fires_any = left_out.len() < candidates.len();
        self.points.extend(fires_any.then_some(point));
        Ok(fires_any.then_some(left_out))
    }

    fn have_met(&self, one: usize, other: usize) -> bool {
        self.of_rule.get(one).zip(self.of_rule.get(other)).is_some_and(|(one, other)| !one.is_disjoint(other))
    }
}
