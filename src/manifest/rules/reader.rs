//! Reads a manifest's options, conditions, rules and products.

use super::super::document::Document;
use super::super::is_plain_word;
use super::super::schema::{At, File};
use super::expression::{Expression, Names, Text};
use super::options::{Declared, Values};
use super::schema::Key;
use super::schema::{OptionType, Table, Written};
use super::{Constraint, Embed, Embedded, FACTS, Force, Overrides, PerFile, Product, Rule, Rules, options};
use crate::base::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

/// Working out a variable recurses through those that it uses, and `check` through the options.
const MOST_NAMES: usize = 1000;

struct Reader<'a> {
    document: &'a Arc<Document>,
    names: Names,
    product_names: BTreeSet<(bool, String)>,
    rules: Rules,
}

impl Rules {
    pub(in crate::manifest) fn read(
        document: &Arc<Document>,
        file: &File,
        folder: &Path,
        overrides: &Overrides,
    ) -> Result<Self> {
        let names = FACTS.iter().map(|name| (name.to_string(), BTreeSet::from([name.to_string()]))).collect();
        let mut reader = Reader {
            document,
            names,
            product_names: BTreeSet::new(),
            rules: Self { folder: folder.to_owned(), ..Self::default() },
        };
        reader.read_names(file)?;
        reader.read_conditions(file)?;
        for table in &file.rule {
            let rule = reader.rule(table, true, false)?;
            reader.rules.common.push(rule);
        }
        let libraries = file.library.iter().map(|table| (table, true));
        for (table, is_library) in libraries.chain(file.program.iter().map(|table| (table, false))) {
            let product = reader.product(table, is_library)?;
            reader.rules.library_names.extend(is_library.then(|| product.name.clone()));
            reader.rules.products.push(product);
        }
        let mut rules = reader.rules;
        rules.chosen = options::given(&rules.options, &overrides.options)?;
        rules.command_line.texts =
            overrides.settings.iter().map(|(key, words)| (*key, Text::literal(words.clone()))).collect();
        if rules.products.is_empty() && overrides.settings.iter().any(|(key, _)| *key != Key::Launcher) {
            let message = "these options are for a manifest's own libraries and programs, and it has none";
            return Err(Error::bad_input(message).hint("leave them out, or add a `[[library]]`"));
        }
        Ok(rules)
    }
}

impl Reader<'_> {
    fn declare<T>(&mut self, name: &str, value: &At<T>, roots: BTreeSet<String>) -> Result<()> {
        if self.names.len() >= MOST_NAMES {
            let message = format!("there are more options and variables than the limit of {MOST_NAMES}");
            return Err(self.document.error(value, message).hint("put tables of values into a `[data]` file"));
        }
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name || self.names.insert(name.to_owned(), roots).is_some() {
            let why = if is_name { "is taken" } else { "cannot stand in a condition" };
            let message = format!("the name `{name}` {why}");
            return Err(self.document.error(value, message).hint("choose another, of letters, digits and `_`"));
        }
        Ok(())
    }

    fn expression(&self, text: &At<String>) -> Result<Arc<Expression>> {
        Expression::parse(text, &self.document.place(text.span()), &self.names)
    }

    fn only_of_options(&self, expression: &Expression, what: &str) -> Result<()> {
        if self.rules.is_late(expression) {
            let hint = "it is needed before there is a target, a compiler or a source";
            return Err(expression.place.error(format!("{what} can depend only on options")).hint(hint));
        }
        Ok(())
    }

    fn value(&self, option: &Declared, value: &At<serde_json::Value>) -> Result<minijinja::Value> {
        option
            .read(value, &self.rules.folder)
            .map_err(|error| self.document.error(value, "this value is not valid").detail(error.render("cause")))
    }

    fn read_names(&mut self, file: &File) -> Result<()> {
        for (name, table) in in_file_order(&file.option) {
            self.declare(name, table, BTreeSet::from([name.clone()]))?;
            let (kind, choices) = (table.r#type, table.values.clone());
            if (kind == OptionType::Enum) == choices.is_empty() && kind != OptionType::List {
                let message = "an enum needs `values`, and only an enum or a list can have them";
                return Err(self.document.error(table, message));
            }
            let mut option =
                Declared { name: name.clone(), kind, choices, default: false.into(), help: table.help.clone() };
            option.default = match (&table.default, kind, table.values.first()) {
                (Some(value), ..) => self.value(&option, value)?,
                (None, OptionType::Bool, _) => false.into(),
                (None, OptionType::Enum, Some(first)) => first.into(),
                (None, ..) => option.parse("", &self.rules.folder)?,
            };
            self.rules.places.insert(name.clone(), self.rules.options.len());
            self.rules.options.push(option);
        }
        for (name, path) in &file.data {
            self.declare(name, path, BTreeSet::from([name.clone()]))?;
            self.rules.data.insert(name.clone(), path.to_string());
        }
        for (name, text) in in_file_order(&file.variables) {
            let expression = self.expression(text)?;
            self.declare(name, text, expression.roots.clone())?;
            self.rules.variables.insert(name.clone(), expression);
        }
        Ok(())
    }

    fn read_conditions(&mut self, file: &File) -> Result<()> {
        for force in &file.force {
            let when = self.expression(&force.when)?;
            self.only_of_options(&when, "a force")?;
            let mut set = Values::new();
            for (name, value) in &force.set {
                let option = options::find(&self.rules.options, name)
                    .map_err(|error| self.document.error(value, "this cannot be set").detail(error.render("cause")))?;
                set.insert(option.name.clone(), self.value(option, value)?);
            }
            self.rules.forces.push(Force { when, set });
        }
        for constraint in &file.constraint {
            let ((Some(message), None) | (None, Some(message))) = (&constraint.error, &constraint.warning) else {
                let message = "a constraint needs one message";
                return Err(self.document.error(constraint, message).hint("give it `error` or `warning`"));
            };
            let (when, is_error) = (self.expression(&constraint.when)?, constraint.error.is_some());
            self.rules.constraints.push(Constraint { when, message: message.clone(), is_error });
        }
        Ok(())
    }

    fn product(&mut self, table: &At<Table>, is_library: bool) -> Result<Product> {
        let name = table.name.as_ref().ok_or_else(|| {
            self.document.error(table, "this has no `name`").hint("add one, such as `name = \"dsp\"`")
        })?;
        let is_taken = !self.product_names.insert((is_library, name.to_ascii_lowercase()));
        if is_taken || !is_plain_word(name) {
            let why = if is_taken { "is taken" } else { "cannot name a file" };
            let hint = "choose another, of letters, digits, `_`, `-`, `.` and `+`";
            return Err(self.document.error(name, format!("`{name}` {why}")).hint(hint));
        }
        let rules = table.rule.iter().map(|rule| self.rule(rule, false, false)).collect::<Result<_>>()?;
        let own = self.rule(table, false, true)?;
        Ok(Product { name: name.to_string(), is_library, own, rules, place: self.document.place(name.span()) })
    }

    fn text(&self, items: &[At<String>], is_split: bool) -> Result<Text> {
        let mut text = Text::default();
        items.iter().try_for_each(|item| text.add(item, is_split, &self.document.place(item.span()), &self.names))?;
        Ok(text)
    }

    fn rule(&self, table: &At<Table>, is_common: bool, is_product: bool) -> Result<Rule> {
        if !is_product && (table.name.is_some() || !table.rule.is_empty()) {
            let message = "a rule has no `name` and no rules of its own";
            return Err(self.document.error(table, message).hint("those are for a `[[library]]` or a `[[program]]`"));
        }
        let mut rule =
            Rule { when: table.when.as_ref().map(|when| self.expression(when)).transpose()?, ..Rule::default() };
        for (key, name, written) in table.entries() {
            let text = match written {
                Written::Flags(flags) => self.text(std::slice::from_ref(flags), true)?,
                Written::Words(words) => self.text(words, false)?,
                Written::Switch(on) => Text::literal(vec![(**on).to_string()]),
            };
            if key.is_early() && !is_common {
                let message = format!("`{name}` is about the whole build");
                return Err(self.document.error(table, message).hint("move it into a `[[rule]]`"));
            }
            for expression in text.expressions.iter().chain(&rule.when).filter(|_| key.is_early()) {
                self.only_of_options(expression, &format!("`{name}`"))?;
            }
            rule.texts.push((key, text));
        }
        for entry in &table.per_file {
            rule.per_file.push(PerFile {
                sources: self.text(&entry.sources, false)?,
                flags: self.text(entry.flags.as_slice(), true)?,
                defines: self.text(&entry.defines, false)?,
            });
        }
        for embed in &table.embed {
            let content = match (&embed.files[..], &embed.text, &embed.name) {
                ([_, ..], None, None) => Embedded::Files {
                    globs: self.text(&embed.files, false)?,
                    suffix: embed.suffix.clone().unwrap_or(".inc".into()),
                    base: embed.base.clone().unwrap_or_default(),
                    inline: embed.inline.clone(),
                },
                ([], Some(text), Some(name)) => {
                    Embedded::Text { text: self.text(std::slice::from_ref(text), false)?, name: name.clone() }
                }
                _ => {
                    let message = "this is incomplete or ambiguous";
                    return Err(self.document.error(embed, message).hint("state `files`, or `text` and `name`"));
                }
            };
            rule.embeds.push(Embed { content, place: self.document.place(embed.span()) });
        }
        Ok(rule)
    }
}

fn in_file_order<T>(table: &BTreeMap<String, At<T>>) -> Vec<(&String, &At<T>)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(_, value)| value.span().start);
    entries
}
