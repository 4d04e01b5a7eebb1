//! Works out conditions and settings for one choice of the options.

use std::cell::RefCell;
use std::collections::BTreeMap;

use minijinja::Value;

use super::expression::{Expression, Text};
use super::options::{Values, spelt};
use super::{Constraint, Embed, Key, PerFile, Rule, Rules};
use crate::base::{Error, Result, report};

#[derive(Clone)]
pub struct Scope<'a> {
    pub rules: &'a Rules,
    /// The facts, and the options that were chosen or forced.
    given: Values,
    /// Each variable, once it has been worked out.
    variables: RefCell<Values>,
}

/// What the rules that hold come to.
#[derive(Default)]
pub struct Settings<'a> {
    words: BTreeMap<Key, Vec<String>>,
    pub embeds: Vec<&'a Embed>,
    pub per_file: Vec<&'a PerFile>,
}

impl Settings<'_> {
    pub fn all(&self, key: Key) -> &[String] {
        self.words.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn last(&self, key: Key) -> Option<&str> {
        self.all(key).last().map(String::as_str)
    }

    pub fn switch(&self, key: Key) -> Option<bool> {
        self.last(key).map(|word| word == "true")
    }

    pub fn is_on(&self, key: Key) -> bool {
        self.switch(key) == Some(true)
    }
}

impl Rules {
    /// Says which of the user's choices were overruled, and enforces the constraints that need only the options.
    pub fn enforce(&self) -> Result<()> {
        let scope = self.scope(&self.chosen)?;
        for (name, chosen) in &self.chosen {
            let value = scope.value(name)?;
            if value != *chosen {
                report::note(format!("other options force `{name}={}`", spelt(&value)));
            }
        }
        scope.enforce(false)
    }

    fn default_of(&self, option: &str) -> Option<&Value> {
        Some(&self.options.get(self.place_of(option)?)?.default)
    }

    /// The options are as `chosen`, or else at their defaults, unless they are forced.
    pub fn scope(&self, chosen: &Values) -> Result<Scope<'_>> {
        let mut scope = Scope { rules: self, given: chosen.clone(), variables: RefCell::default() };
        // One force may set off another, in any order.
        let mut fired = None;
        for _ in 0..=self.forces.len() {
            let before = scope.given.clone();
            for force in &self.forces {
                let differs = |(name, value): (&String, &Value)| scope.value(name).ok().as_ref() != Some(value);
                if scope.holds(&force.when)? && force.set.iter().any(differs) {
                    force.set.iter().for_each(|(name, value)| scope.set(name, value.clone()));
                    scope.variables.take();
                    fired = Some(force);
                }
            }
            if scope.given.iter().all(|(name, value)| before.get(name).or(self.default_of(name)) == Some(value)) {
                return Ok(scope);
            }
        }
        const ENDLESS: &str = "the forces undo each other";
        let error = fired.map_or(Error::bad_input(ENDLESS), |force| force.when.place.error(ENDLESS));
        Err(error.hint("make their conditions exclude each other"))
    }
}

impl<'a> Scope<'a> {
    pub fn set(&mut self, name: &str, value: Value) {
        self.given.insert(name.into(), value);
    }

    pub fn value(&self, name: &str) -> Result<Value> {
        let known = self.given.get(name).or_else(|| self.rules.default_of(name)).cloned();
        if let Some(value) = known.or_else(|| self.variables.borrow().get(name).cloned()) {
            return Ok(value);
        }
        let Some(variable) = self.rules.variables.get(name) else { return Ok(Value::UNDEFINED) };
        let value = self.evaluate(variable)?;
        self.variables.borrow_mut().insert(name.into(), value.clone());
        Ok(value)
    }

    fn evaluate(&self, expression: &Expression) -> Result<Value> {
        let values = expression.names.iter().map(|name| Ok((name.clone(), self.value(name)?)));
        expression.evaluate(values.collect::<Result<_>>()?)
    }

    pub fn holds(&self, condition: &Expression) -> Result<bool> {
        Ok(self.evaluate(condition)?.is_true())
    }

    pub fn applies(&self, rule: &Rule) -> Result<bool> {
        rule.when.as_ref().map_or(Ok(true), |when| self.holds(when))
    }

    pub fn expand(&self, text: &Text) -> Result<Vec<String>> {
        text.expand(|expression| self.evaluate(expression))
    }

    /// Only for the keys that are wanted, since the others may need what is not known yet.
    pub fn settings(
        &self,
        rules: impl IntoIterator<Item = &'a Rule>,
        is_wanted: impl Fn(Key) -> bool,
    ) -> Result<Settings<'a>> {
        let mut settings = Settings::default();
        for rule in rules {
            let texts = || rule.texts.iter().filter(|(key, _)| is_wanted(*key));
            let has_embeds = !rule.embeds.is_empty() && is_wanted(Key::Sources);
            let has_per_file = !rule.per_file.is_empty() && is_wanted(Key::Flags);
            if (has_embeds || has_per_file || texts().next().is_some()) && self.applies(rule)? {
                for (key, text) in texts() {
                    settings.words.entry(*key).or_default().extend(self.expand(text)?);
                }
                settings.embeds.extend(&rule.embeds);
                settings.per_file.extend(&rule.per_file);
            }
        }
        Ok(settings)
    }

    /// The settings of the whole build.
    pub fn early_settings(&self) -> Result<Settings<'a>> {
        self.settings(self.rules.common.iter().chain([&self.rules.command_line]), Key::is_early)
    }

    /// The constraints that are broken, of those that need a target or of the rest. Each comes with the values involved.
    pub fn broken(&self, needs_target: bool) -> Result<Vec<(&'a Constraint, Error)>> {
        let mut broken = Vec::new();
        for constraint in &self.rules.constraints {
            if self.rules.is_late(&constraint.when) == needs_target && self.holds(&constraint.when)? {
                let involved = Vec::from_iter(constraint.when.roots.iter().filter_map(|name| self.describe(name)));
                let problem = Error::bad_input(&constraint.message).detail(format!("with {}", involved.join(", ")));
                broken.push((constraint, problem));
            }
        }
        Ok(broken)
    }

    fn describe(&self, name: &str) -> Option<String> {
        let value = self.value(name).ok()?;
        match name {
            super::TARGET => Some(format!("the target `{}`", value.get_attr("triple").ok()?)),
            super::COMPILER | super::HAS_LIBRARY => {
                let compiler = self.value(super::COMPILER).ok()?;
                let version = spelt(&compiler.get_attr("version").ok()?).replace(',', ".");
                Some(format!("{} {version}", compiler.get_attr("kind").ok()?))
            }
            _ if self.rules.data.contains_key(name) => None,
            _ => Some(format!("`{name}={}`", spelt(&value))),
        }
    }

    /// Warns of the warnings, and fails with all the errors.
    pub fn enforce(&self, needs_target: bool) -> Result<()> {
        let mut errors = Vec::new();
        for (constraint, problem) in self.broken(needs_target)? {
            if constraint.is_error { errors.push(problem) } else { report::warning(&problem) }
        }
        let last = errors.pop();
        errors.iter().for_each(|error| report::line(&error.to_string()));
        last.map_or(Ok(()), |error| Err(error.hint("change one with `-D NAME=VALUE`; `crosskiln options` lists them")))
    }
}
