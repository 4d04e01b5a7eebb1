//! What a manifest declares of the user's own libraries: options, constraints, rules and products.

pub mod expression;
pub mod options;
mod reader;
pub mod schema;
mod scope;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::Place;
use expression::{Expression, Text};
use options::{Declared, Values};
pub use schema::Key;
pub use scope::{Scope, Settings};

pub const TARGET: &str = "target";
pub const COMPILER: &str = "compiler";
pub const VARIANT: &str = "variant";
pub const HAS_LIBRARY: &str = "has_library";
/// The names that have a value only once a variant's target is known.
const FACTS: [&str; 4] = [TARGET, COMPILER, VARIANT, HAS_LIBRARY];
#[derive(Default)]
pub struct Rules {
    /// In the manifest's order.
    pub options: Vec<Declared>,
    /// Where each option's name stands in `options`.
    places: BTreeMap<String, usize>,
    /// What `-D` gave.
    pub chosen: Values,
    pub forces: Vec<Force>,
    variables: BTreeMap<String, Arc<Expression>>,
    /// JSON files, relative to the root.
    pub data: BTreeMap<String, String>,
    pub constraints: Vec<Constraint>,
    pub common: Vec<Rule>,
    /// The command line's settings, as a rule that comes after all others.
    pub command_line: Rule,
    pub products: Vec<Product>,
    pub library_names: BTreeSet<String>,
    /// The manifest's folder.
    pub folder: PathBuf,
}

pub struct Force {
    pub when: Arc<Expression>,
    pub set: Values,
}

pub struct Constraint {
    pub when: Arc<Expression>,
    pub message: String,
    pub is_error: bool,
}

#[derive(Default)]
pub struct Rule {
    pub when: Option<Arc<Expression>>,
    pub texts: Vec<(Key, Text)>,
    pub embeds: Vec<Embed>,
    pub per_file: Vec<PerFile>,
}

impl Rule {
    pub fn gives_target(&self) -> bool {
        self.texts.iter().any(|(key, _)| *key == Key::Target)
    }
}

pub struct PerFile {
    pub sources: Text,
    pub flags: Text,
    pub defines: Text,
}

pub struct Embed {
    pub content: Embedded,
    pub place: Place,
}

pub enum Embedded {
    Files { globs: Text, suffix: String, base: String, inline: Option<Vec<String>> },
    Text { text: Text, name: String },
}

/// A library or a program.
pub struct Product {
    pub name: String,
    pub is_library: bool,
    /// The settings in the product's own table. Its condition decides whether the product is built.
    pub own: Rule,
    pub rules: Vec<Rule>,
    pub place: Place,
}

/// What the command line says.
#[derive(Default)]
pub struct Overrides {
    /// Each is `NAME=VALUE`.
    pub options: Vec<String>,
    pub settings: Vec<(Key, Vec<String>)>,
}

impl Rules {
    /// Whether the expression needs more than the options: a target, a compiler or a data file.
    pub fn is_late(&self, expression: &Expression) -> bool {
        expression.roots.iter().any(|name| FACTS.contains(&name.as_str()) || self.data.contains_key(name))
    }

    pub fn gives_target(&self) -> bool {
        self.common.iter().any(Rule::gives_target)
    }

    pub fn place_of(&self, option: &str) -> Option<usize> {
        self.places.get(option).copied()
    }

    pub fn variable(&self, name: &str) -> Option<&Expression> {
        self.variables.get(name).map(|variable| &**variable)
    }

    /// A piece of an expression's text as an expression of its own, if it is one.
    pub fn part_of(&self, whole: &Expression, text: &str) -> Option<Arc<Expression>> {
        let roots = |name: &String| self.variables.get(name).map_or([name.clone()].into(), |of| of.roots.clone());
        let names =
            text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter_map(|word| whole.names.get(word));
        Expression::parse(text, &whole.place, &names.map(|name| (name.clone(), roots(name))).collect()).ok()
    }

    pub fn variables(&self) -> impl Iterator<Item = &Expression> {
        self.variables.values().map(|variable| &**variable)
    }

    /// All rules that bear on a product, in order.
    pub fn of<'a>(&'a self, product: &'a Product) -> impl Iterator<Item = &'a Rule> {
        self.common.iter().chain([&product.own]).chain(&product.rules).chain([&self.command_line])
    }
}
