//! A condition as `and`, `or` and `not` over smaller ones, so that it can be settled before all its options have values.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::base::fixed_regex;
use crate::manifest::rules::Rules;
use crate::manifest::rules::expression::Expression;

/// Each variable can double the one before it, so a larger one stays a single test.
const MOST_TESTS_OF_VARIABLE: usize = 2000;

pub enum Logic {
    Test(Arc<Expression>),
    Not(Rc<Logic>),
    /// `and` if one false part settles it, and `or` if one true part does.
    Joined {
        settled_by: bool,
        parts: Vec<Rc<Logic>>,
    },
}

impl Logic {
    /// From left to right.
    pub fn tests(&self) -> Vec<&Expression> {
        match self {
            Self::Test(test) => vec![test],
            Self::Not(inner) => inner.tests(),
            Self::Joined { parts, .. } => parts.iter().flat_map(|part| part.tests()).collect(),
        }
    }

    /// Its truth, if the tests that `known` answers settle it, and those tests that do.
    pub fn settled(&self, known: &impl Fn(&Expression) -> Option<bool>) -> Option<(bool, Vec<&Expression>)> {
        match self {
            Self::Test(test) => Some((known(test)?, vec![test])),
            Self::Not(inner) => inner.settled(known).map(|(truth, tests)| (!truth, tests)),
            Self::Joined { settled_by, parts } => {
                let mut of_all = Some(Vec::new());
                for part in parts {
                    match part.settled(known) {
                        Some((truth, tests)) if truth == *settled_by => return Some((truth, tests)),
                        Some((_, tests)) => of_all.iter_mut().for_each(|all| all.extend(&tests)),
                        None => of_all = None,
                    }
                }
                Some((!settled_by, of_all?))
            }
        }
    }
}

pub struct Splitter<'a> {
    rules: &'a Rules,
    /// By text, so that equal tests share their remembered truths.
    known: HashMap<String, Option<Rc<Logic>>>,
}

impl<'a> Splitter<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { rules, known: HashMap::new() }
    }

    pub fn of(&mut self, condition: &Expression) -> Option<Rc<Logic>> {
        self.of_part(condition, &condition.text)
    }

    fn of_part(&mut self, whole: &Expression, text: &str) -> Option<Rc<Logic>> {
        let text = text.trim();
        if !self.known.contains_key(text) {
            let test = || Some(Rc::new(Logic::Test(self.rules.part_of(whole, text)?)));
            let logic = test().map(|test| self.split(whole, text).unwrap_or(test));
            self.known.insert(text.into(), logic);
        }
        self.known.get(text)?.clone()
    }

    fn split(&mut self, whole: &Expression, text: &str) -> Option<Rc<Logic>> {
        let words = outer_words(text);
        // These bind more loosely than `or`.
        if words.iter().any(|(_, word)| ["if", ","].contains(word)) {
            return None;
        }
        for (joint, settled_by) in [("or", true), ("and", false)] {
            let places = Vec::from_iter(words.iter().filter(|(_, word)| *word == joint).map(|(place, _)| *place));
            if !places.is_empty() {
                let starts = [0].into_iter().chain(places.iter().map(|place| place + joint.len()));
                let parts = starts.zip(places.iter().copied().chain([text.len()]));
                let parts = parts.map(|(start, end)| self.of_part(whole, text.get(start..end)?));
                return Some(Rc::new(Logic::Joined { settled_by, parts: parts.collect::<Option<_>>()? }));
            }
        }
        match words[..] {
            [(0, "not"), ..] => Some(Rc::new(Logic::Not(self.of_part(whole, text.strip_prefix("not")?)?))),
            [(0, "(")] => self.of_part(whole, text.strip_prefix('(')?.strip_suffix(')')?),
            _ => self.of(self.rules.variable(text)?).filter(|logic| logic.tests().len() <= MOST_TESTS_OF_VARIABLE),
        }
    }
}

/// The names and marks outside all quotes and brackets, each with its place. An attribute is part of its name.
fn outer_words(text: &str) -> Vec<(usize, &str)> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex::text(r#"(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\.\s*)?\w+|\S"#));
    let mut depth = 0usize;
    let is_outer = |word: &regex::Match| {
        let was_outer = depth == 0;
        match word.as_str() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outer
    };
    WORD.find_iter(text).filter(is_outer).map(|word| (word.start(), word.as_str())).collect()
}
