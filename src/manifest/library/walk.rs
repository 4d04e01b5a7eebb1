//! The combinations of the options, and what conditions and targets come to in each.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use minijinja::Value;

use super::Planner;
use crate::base::{Error, Result, shell_join};
use crate::machine::{Flags, Target};
use crate::manifest::rules::expression::Expression;
use crate::manifest::rules::options::{Declared, Values, spelt};
use crate::manifest::rules::schema::OptionType;
use crate::manifest::rules::{self, Key, Rule, Rules, Scope};
use crate::manifest::{Stated, or_rejection};

/// Beyond this many, the remembered truths are forgotten.
const MOST_TRUTHS: usize = 100_000;

/// Which of its values each option has, by the option's place. The variant's place comes after theirs. It holds only
/// those that are not at their first value, which is the default.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point(BTreeMap<usize, usize>);

impl Point {
    pub fn get(&self, place: usize) -> usize {
        self.0.get(&place).copied().unwrap_or(0)
    }

    pub fn set(&mut self, place: usize, value: usize) {
        self.0.remove(&place);
        self.0.extend((value != 0).then_some((place, value)));
    }

    fn with(&self, place: usize, value: usize) -> Self {
        let mut point = self.clone();
        point.set(place, value);
        point
    }

    /// How far it is from the defaults. Of two with as many changes, the one that keeps the earlier options is nearer.
    pub fn distance(&self) -> impl Ord + use<> {
        (self.0.len(), Vec::from_iter(self.0.iter().map(|(place, value)| (std::cmp::Reverse(*place), *value))))
    }
}

/// Options, by their place in a point.
pub type Cone = BTreeSet<usize>;

pub struct Walk<'a> {
    pub planner: &'a Planner<'a>,
    pub rules: &'a Rules,
    domains: Vec<Vec<Value>>,
    /// The options that the target depends on, and the variant.
    pub target_cone: Cone,
    cones: RefCell<HashMap<*const Expression, Rc<Cone>>>,
    truths: RefCell<HashMap<(*const Expression, Vec<usize>), bool>>,
    targets: RefCell<HashMap<Vec<String>, Result<Target>>>,
}

pub fn expressions<'r>(rule: &'r Rule, is_wanted: impl Fn(Key) -> bool + 'r) -> impl Iterator<Item = &'r Expression> {
    let texts = rule.texts.iter().filter(move |(key, _)| is_wanted(*key));
    texts.flat_map(|(_, text)| &text.expressions).map(|expression| &**expression)
}

/// A path, a string or an open list stands for all values by those that the conditions name, and one more.
fn domain(option: &Declared, mentions: &[&Expression]) -> Vec<Value> {
    let is_tested = !mentions.is_empty();
    let quoted = mentions.iter().flat_map(|condition| condition.text.split(['\'', '"']).skip(1).step_by(2));
    let mut named: Vec<String> = quoted.map(str::to_owned).collect();
    named.extend(is_tested.then(|| "other".into()));
    let others: Vec<Value> = match option.kind {
        OptionType::Bool => vec![false.into(), true.into()],
        OptionType::Enum => option.choices.iter().map(Value::from).collect(),
        OptionType::List => {
            let all = if option.choices.is_empty() { named.clone() } else { option.choices.clone() };
            named.retain(|word| all.contains(word));
            named.sort();
            named.dedup();
            // Each choice among the first few items that are named.
            let few = Vec::from_iter(named.iter().take(6));
            let subsets = (0..1usize << few.len()).map(|bits| {
                few.iter().enumerate().filter(|(index, _)| bits >> index & 1 == 1).map(|(_, word)| *word).collect()
            });
            subsets.chain(all.iter().map(|word| vec![word.clone()].into())).chain([all.clone().into()]).collect()
        }
        OptionType::Path | OptionType::String => {
            named.iter().map(Value::from).chain(is_tested.then(|| "".into())).collect()
        }
    };
    let mut values = vec![option.default.clone()];
    for value in others {
        values.extend((!values.contains(&value)).then_some(value));
    }
    values
}

impl<'a> Walk<'a> {
    pub fn new(planner: &'a Planner<'a>, conditions: &[&Expression]) -> Self {
        let rules = &planner.manifest.rules;
        let mut mentions: HashMap<&String, Vec<&Expression>> = HashMap::new();
        for condition in conditions.iter().copied().chain(rules.variables()) {
            condition.roots.iter().for_each(|name| mentions.entry(name).or_default().push(condition));
        }
        let domain_of = |option: &Declared| domain(option, mentions.get(&option.name).map_or(&[], Vec::as_slice));
        let mut domains: Vec<Vec<Value>> = rules.options.iter().map(domain_of).collect();
        domains.push(planner.manifest.variants.iter().map(|variant| (&variant.name).into()).collect());
        let mut walk = Self {
            planner,
            rules,
            target_cone: [domains.len() - 1].into(),
            domains,
            cones: RefCell::default(),
            truths: RefCell::default(),
            targets: RefCell::default(),
        };
        let for_target = rules.common.iter().filter(|rule| rule.gives_target());
        let deciding = for_target
            .flat_map(|rule| rule.when.as_deref().into_iter().chain(expressions(rule, |key| key == Key::Target)));
        let cone = walk.cone_of(deciding);
        walk.target_cone.extend(cone);
        walk
    }

    pub fn cone_of<'e>(&self, expressions: impl IntoIterator<Item = &'e Expression>) -> Cone {
        let mut names: Vec<&String> = expressions.into_iter().flat_map(|expression| &expression.roots).collect();
        let mut cone = Cone::new();
        while let Some(name) = names.pop() {
            match self.rules.place_of(name) {
                Some(place) if cone.insert(place) => {
                    let forces = self.rules.forces.iter().filter(|force| force.set.contains_key(name));
                    names.extend(forces.flat_map(|force| &force.when.roots));
                }
                None if [rules::TARGET, rules::VARIANT].contains(&name.as_str()) => cone.extend(&self.target_cone),
                _ => {}
            }
        }
        cone
    }

    pub fn cone(&self, expression: &Expression) -> Rc<Cone> {
        self.cones.borrow_mut().entry(expression).or_insert_with(|| self.cone_of([expression]).into()).clone()
    }

    /// Each choice of values for the cone's options, unless there are more than `most`.
    pub fn choices(&self, cone: &Cone, most: usize) -> Option<Vec<Point>> {
        cone.iter().try_fold(vec![Point::default()], |points, &place| {
            let values = self.values(place);
            (points.len() * values.len() <= most)
                .then(|| points.iter().flat_map(|point| values.clone().map(|value| point.with(place, value))).collect())
        })
    }

    pub fn values(&self, place: usize) -> std::ops::Range<usize> {
        0..self.domains.get(place).map_or(0, Vec::len)
    }

    #[expect(clippy::indexing_slicing, reason = "a planner's manifest has variants, and they are this place's values")]
    pub fn variant(&self, point: &Point) -> &'a Stated {
        &self.planner.manifest.variants[point.get(self.rules.options.len())]
    }

    fn options(&self, point: &Point) -> Values {
        let chosen = |(&place, &value): (&usize, &usize)| {
            Some((self.rules.options.get(place)?.name.clone(), self.domains.get(place)?.get(value)?.clone()))
        };
        point.0.iter().filter_map(chosen).collect()
    }

    /// The command-line arguments that choose `point`.
    pub fn describe(&self, point: &Point) -> String {
        let define = |(name, value): (String, Value)| ["-D".into(), format!("{name}={}", spelt(&value))];
        let mut words: Vec<String> = self.options(point).into_iter().flat_map(define).collect();
        if self.planner.manifest.variants.len() > 1 {
            words.push(format!("--variant={}", self.variant(point).name));
        }
        if words.is_empty() { "the defaults".into() } else { format!("`{}`", shell_join(words)) }
    }

    /// The rules' `target` flags, and all the variant's.
    pub fn target_flags(&self, point: &Point) -> Result<(Vec<String>, Vec<String>)> {
        let scope = self.rules.scope(&self.options(point))?;
        let of_rules = scope.settings(&self.rules.common, |key| key == Key::Target)?.all(Key::Target).to_vec();
        let all = [&self.variant(point).own_flags[..], &of_rules].concat();
        Ok((of_rules, all))
    }

    /// The inner error is a rejection of the flags.
    pub fn target(&self, flags: &[String]) -> Result<Result<Target>> {
        let resolve = || {
            let parsed = Flags::of_words(flags);
            if !parsed.names_a_target() {
                return Err(Error::bad_input("no rule gives a `--target`"));
            }
            Target::resolve(self.planner.store, self.planner.compiler, &parsed)
        };
        or_rejection(self.targets.borrow_mut().entry(flags.to_vec()).or_insert_with(resolve).clone())
    }

    /// If `is_late`, the scope has the facts of the point's target, or is `None` if its flags give no target.
    pub fn scope(&self, point: &Point, is_late: bool) -> Result<Option<Scope<'a>>> {
        let mut scope = self.rules.scope(&self.options(point))?;
        if is_late {
            let (flags, variant) = (self.target_flags(point)?.1, self.variant(point));
            let Ok(target) = self.target(&flags)? else { return Ok(None) };
            self.planner.add_facts(&mut scope, variant, flags, &target);
        }
        Ok(Some(scope))
    }

    pub fn holds(&self, condition: &Expression, point: &Point) -> Result<bool> {
        let cone = self.cone(condition);
        let key = (std::ptr::from_ref(condition), cone.iter().map(|place| point.get(*place)).collect());
        if let Some(truth) = self.truths.borrow().get(&key) {
            return Ok(*truth);
        }
        let own_part =
            Point(cone.iter().map(|place| (*place, point.get(*place))).filter(|(_, value)| *value != 0).collect());
        let scope = self.scope(&own_part, self.rules.is_late(condition))?;
        let truth = scope
            .map_or(Ok(false), |scope| scope.holds(condition))
            .map_err(|error| error.detail(format!("with {}", self.describe(&own_part))))?;
        let mut truths = self.truths.borrow_mut();
        if truths.len() >= MOST_TRUTHS {
            truths.clear();
        }
        truths.insert(key, truth);
        Ok(truth)
    }
}

pub fn depends_on_tools(condition: &Expression) -> bool {
    condition.roots.contains(rules::COMPILER) || condition.roots.contains(rules::HAS_LIBRARY)
}
