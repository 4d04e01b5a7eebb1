//! Searches the combinations of the options for one that the constraints accept and in which given conditions hold.
//!
//! Three things keep the search short where the combinations run to millions. It visits only the options that the
//! conditions reach, directly or through constraints. A condition is tested as soon as some of its options settle it.
//! And a dead end goes back to the last option that had a part in it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::logic::{Logic, Splitter};
use super::walk::{Cone, Point, Walk, depends_on_tools};
use crate::base::Result;
use crate::manifest::rules::expression::Expression;

const MOST_STEPS: usize = 300_000;

pub struct Search<'a> {
    walk: &'a Walk<'a>,
    splitter: RefCell<Splitter<'a>>,
    /// The conditions of the constraints, and which of them depend on each option.
    refusals: Vec<&'a Expression>,
    refusals_of: HashMap<usize, Vec<usize>>,
    /// The point nearest to the defaults that the constraints accept.
    accepted: Option<Point>,
}

#[derive(Clone)]
struct Goal<'a> {
    condition: &'a Expression,
    must_hold: bool,
    logic: Option<Rc<Logic>>,
    /// How many options have values once all of its own do.
    last_depth: usize,
}

/// One search: the options to choose, in order, and the goals to test after each number of them.
struct Descent<'a> {
    walk: &'a Walk<'a>,
    order: Vec<usize>,
    /// How many options have values once this one does.
    depths: HashMap<usize, usize>,
    due: HashMap<usize, Vec<Goal<'a>>>,
    steps: Cell<usize>,
}

impl<'a> Search<'a> {
    /// Without `is_for_here`, a constraint on the compiler or on a library refuses nothing, since another machine may
    /// have what this one lacks.
    pub fn new(walk: &'a Walk<'a>, is_for_here: bool) -> Result<Self> {
        let errors = walk.rules.constraints.iter().filter(|constraint| constraint.is_error);
        let refusals = Vec::from_iter(
            errors.map(|constraint| &*constraint.when).filter(|when| is_for_here || !depends_on_tools(when)),
        );
        let mut refusals_of: HashMap<usize, Vec<usize>> = HashMap::new();
        for (index, refusal) in refusals.iter().enumerate() {
            walk.cone(refusal).iter().for_each(|place| refusals_of.entry(*place).or_default().push(index));
        }
        let search = Self { walk, splitter: Splitter::new(walk.rules).into(), refusals, refusals_of, accepted: None };
        let accepted = search.descend(Point::default(), &Cone::new(), &[], &search.refusals)?;
        Ok(Self { accepted, ..search })
    }

    /// A point at which all of `wanted` hold, whatever the constraints say.
    pub fn find_any(&self, wanted: &[&'a Expression]) -> Result<Option<Point>> {
        self.descend(Point::default(), &Cone::new(), wanted, &[])
    }

    /// An accepted point like `start` in the `fixed` options, at which all of `wanted` hold.
    pub fn find(&self, start: &Point, fixed: &Cone, wanted: &[&'a Expression]) -> Result<Option<Point>> {
        let Some(mut point) = self.accepted.clone() else { return Ok(None) };
        let changed = Vec::from_iter(fixed.iter().copied().filter(|place| point.get(*place) != start.get(*place)));
        changed.iter().for_each(|place| point.set(*place, start.get(*place)));
        self.descend(point, fixed, wanted, &self.refusals_reached(changed, fixed, wanted))
    }

    /// As `find`, from a point that is accepted already.
    pub fn extend(&self, point: &Point, fixed: &Cone, wanted: &[&'a Expression]) -> Result<Option<Point>> {
        self.descend(point.clone(), fixed, wanted, &self.refusals_reached(Vec::new(), fixed, wanted))
    }

    /// The constraints that can be broken once the `changed` options are, or those of `wanted` that are free.
    fn refusals_reached(&self, mut changed: Vec<usize>, fixed: &Cone, wanted: &[&Expression]) -> Vec<&'a Expression> {
        let free =
            |when: &Expression| Vec::from_iter(self.walk.cone(when).iter().copied().filter(|p| !fixed.contains(p)));
        changed.extend(wanted.iter().flat_map(|when| free(when)));
        let (mut reached, mut seen) = (BTreeSet::new(), Cone::new());
        while let Some(place) = changed.pop() {
            let of_place = self.refusals_of.get(&place).filter(|_| seen.insert(place)).into_iter().flatten();
            let new = of_place.filter(|index| reached.insert(**index)).filter_map(|index| self.refusals.get(*index));
            changed.extend(Vec::from_iter(new.flat_map(|refusal| free(refusal))));
        }
        reached.into_iter().filter_map(|index| self.refusals.get(index).copied()).collect()
    }

    fn descend(
        &self,
        mut point: Point,
        fixed: &Cone,
        wanted: &[&'a Expression],
        refusals: &[&'a Expression],
    ) -> Result<Option<Point>> {
        let (order, depths, due, steps) = Default::default();
        let mut descent = Descent { walk: self.walk, order, depths, due, steps };
        let goals = wanted.iter().map(|when| (*when, true)).chain(refusals.iter().map(|when| (*when, false)));
        for (condition, must_hold) in goals {
            let logic = self.splitter.borrow_mut().of(condition);
            // In the order of the text, so that the options of one part come together.
            let tests = logic.iter().flat_map(|logic| logic.tests()).chain([condition]);
            let mut depths = BTreeSet::from([0]);
            for cone in tests.map(|test| self.walk.cone(test)) {
                depths.extend(cone.iter().filter(|place| !fixed.contains(place)).map(|place| descent.add(*place)));
            }
            let goal = Goal { condition, must_hold, logic, last_depth: depths.last().copied().unwrap_or(0) };
            depths.into_iter().for_each(|depth| descent.due.entry(depth).or_default().push(goal.clone()));
        }
        Ok(descent.from(&mut point, 0)?.is_none().then_some(point))
    }
}

impl Descent<'_> {
    /// Returns the option's depth.
    fn add(&mut self, place: usize) -> usize {
        *self.depths.entry(place).or_insert_with(|| {
            self.order.push(place);
            self.order.len()
        })
    }

    /// Chooses the options from this depth on. If no choice will do, returns the options that this depends on.
    fn from(&self, point: &mut Point, depth: usize) -> Result<Option<Cone>> {
        for goal in self.due.get(&depth).into_iter().flatten() {
            if let Some(culprits) = self.failure(goal, point, depth)? {
                return Ok(Some(culprits));
            }
        }
        let Some(&place) = self.order.get(depth) else { return Ok(None) };
        let mut culprits = Cone::new();
        for value in self.walk.values(place) {
            point.set(place, value);
            match self.from(point, depth + 1)? {
                Some(cone) if cone.contains(&place) => culprits.extend(cone),
                outcome => return Ok(outcome),
            }
        }
        culprits.remove(&place);
        Ok(Some(culprits))
    }

    /// The options that settle the goal the wrong way, if those up to this depth do.
    fn failure(&self, goal: &Goal, point: &Point, depth: usize) -> Result<Option<Cone>> {
        if self.steps.replace(self.steps.get() + 1) > MOST_STEPS {
            let message =
                format!("the search for options that settle this takes more steps than the limit of {MOST_STEPS}");
            let hint = "write it with `and`, `or` and `not`, over tests of a few options each";
            return Err(goal.condition.place.error(message).hint(hint));
        }
        if depth == goal.last_depth && self.walk.holds(goal.condition, point)? == goal.must_hold {
            return Ok(None);
        }
        // A test may fail where the whole condition would not reach it, as in `x and table[x]`.
        let known = |test: &Expression| {
            let has_values =
                self.walk.cone(test).iter().all(|place| self.depths.get(place).is_none_or(|at| *at <= depth));
            has_values.then(|| self.walk.holds(test, point).ok())?
        };
        let settled = goal.logic.as_ref().and_then(|logic| logic.settled(&known));
        let culprits = settled.filter(|(truth, _)| *truth != goal.must_hold).map(|(_, tests)| tests);
        let culprits = culprits.or_else(|| (depth == goal.last_depth).then(|| vec![goal.condition]));
        Ok(culprits.map(|tests| tests.into_iter().flat_map(|test| (*self.walk.cone(test)).clone()).collect()))
    }
}
