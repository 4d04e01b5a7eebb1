//! Conditions, and text with `{{ … }}` in it. Both are Jinja's expressions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use minijinja::value::ValueKind;
use minijinja::{Environment, UndefinedBehavior, Value};
use regex::Regex;

use crate::base::{Result, fixed_regex};
use crate::manifest::{Place, split_flags, suggestion};

const FUNCTIONS: [&str; 3] = ["version", "closure", "pick"];
const LONGEST: usize = 2000;
const MOST_STEPS: u64 = 100_000;
const MOST_WORDS: usize = 100_000;
/// In items and bytes. Each variable can double the one before it.
const MOST_VALUE_SIZE: usize = 16 << 20;
const MOST_VALUE_DEPTH: usize = 200;
/// Stands on both sides of an expression's number while flags are split.
const MARK: char = '\u{fffc}';

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(MOST_STEPS));
    environment.add_function("version", |text: &str| version(text));
    environment.add_function("closure", |table, names, key: &str| {
        of_bounded_size(table).map(|table| closure(table, names, key))
    });
    environment.add_function("pick", |data, keys: Vec<String>| of_bounded_size(data).map(|data| pick(&data, &keys)));
    environment
});

/// A list's items, or a table's keys.
pub(super) fn items_of(value: &Value) -> impl Iterator<Item = Value> {
    value.try_iter().into_iter().flatten()
}

/// Three numbers, which compare as versions do.
pub fn version(text: &str) -> Value {
    text.split('.').map(|part| part.parse::<u32>().unwrap_or(0)).chain([0; 3]).take(3).collect()
}

/// Those of `names` that `table` has, and all that they lead to through `key`.
fn closure(table: Value, mut names: Vec<String>, key: &str) -> Value {
    let mut found = BTreeSet::new();
    while let Some(name) = names.pop() {
        if let Some(entry) = table.get_attr(&name).ok().filter(|entry| !entry.is_undefined() && found.insert(name)) {
            names.extend(pick(&entry.get_attr(key).unwrap_or_default(), &[]));
        }
    }
    found.into_iter().collect()
}

/// The strings in nested tables and lists, going only through these keys.
fn pick(data: &Value, keys: &[String]) -> Vec<String> {
    match data.kind() {
        ValueKind::String => vec![data.to_string()],
        ValueKind::Seq | ValueKind::Iterable => items_of(data).flat_map(|item| pick(&item, keys)).collect(),
        ValueKind::Map => keys.iter().flat_map(|key| pick(&data.get_attr(key).unwrap_or_default(), keys)).collect(),
        _ => Vec::new(),
    }
}

/// Each name that an expression may use, and the options and facts that it depends on.
pub type Names = BTreeMap<String, BTreeSet<String>>;

pub struct Expression {
    compiled: minijinja::Expression<'static, 'static>,
    pub text: String,
    pub place: Place,
    /// The names that it uses.
    pub names: BTreeSet<String>,
    /// `names`, with each variable replaced by what it depends on.
    pub roots: BTreeSet<String>,
}

impl Expression {
    pub fn parse(text: &str, place: &Place, known: &Names) -> Result<Arc<Self>> {
        if text.len() > LONGEST {
            let message = format!("this expression is longer than the limit of {LONGEST} bytes");
            return Err(place.error(message).hint("name parts of it in `[variables]`"));
        }
        // Text would compare letter by letter, and 10 would come before 6.
        static COMPARISON: LazyLock<Regex> =
            LazyLock::new(|| fixed_regex::text(r#"(compiler\.version\s*(?:[<>=!]=|[<>])\s*)["']?(\d[\d.]*)["']?"#));
        let source = COMPARISON.replace_all(text, "${1}version('$2')").into_owned();
        let compiled = ENVIRONMENT.compile_expression_owned(source).map_err(|error| {
            let message = format!("cannot read this expression: {}", cause(&error));
            place.error(message).hint("they look like `os == 'linux' and not debug`")
        })?;
        let mut names = BTreeSet::from_iter(compiled.undeclared_variables(false));
        names.retain(|name| !FUNCTIONS.contains(&name.as_str()) || known.contains_key(name));
        if let Some(unknown) = names.iter().find(|name| !known.contains_key(*name)) {
            let message = format!("there is no option or earlier variable `{unknown}`");
            return Err(place.error(message).hint(suggestion(unknown, known.keys().map(String::as_str))));
        }
        let roots = names.iter().filter_map(|name| known.get(name)).flatten().cloned().collect();
        Ok(Arc::new(Self { compiled, text: text.trim().to_owned(), place: place.clone(), names, roots }))
    }

    pub fn evaluate(&self, values: BTreeMap<String, Value>) -> Result<Value> {
        let failure = |cause: String| self.place.error(format!("cannot work out `{}`: {cause}", self.text));
        let value = self.compiled.eval(values).and_then(of_bounded_size).map_err(|error| failure(cause(&error)))?;
        if value.is_undefined() {
            Err(failure("it has no value".into()).hint("look at the spelling, and give each `if` an `else`"))
        } else {
            Ok(value)
        }
    }
}

fn of_bounded_size(whole: Value) -> Result<Value, minijinja::Error> {
    let (mut size, mut waiting) = (0, vec![(whole.clone(), 0)]);
    while let Some((value, depth)) = waiting.pop() {
        let before = waiting.len();
        let items = items_of(&value).take(MOST_WORDS + 1);
        match value.kind() {
            ValueKind::Seq | ValueKind::Iterable => waiting.extend(items.map(|item| (item, depth + 1))),
            ValueKind::Map => waiting.extend(items.map(|key| (value.get_item(&key).unwrap_or_default(), depth + 1))),
            _ => size += value.as_str().map_or(0, str::len),
        }
        let count = waiting.len() - before;
        size += count;
        if count > MOST_WORDS || size > MOST_VALUE_SIZE || depth > MOST_VALUE_DEPTH {
            return Err(minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, "a value is too large"));
        }
    }
    Ok(whole)
}

fn cause(error: &minijinja::Error) -> String {
    error.detail().map_or(error.kind().to_string(), str::to_owned)
}

/// Words with expressions in them. A value is never split, and a list repeats its word for each item.
#[derive(Default)]
pub struct Text {
    words: Vec<String>,
    pub expressions: Vec<Arc<Expression>>,
}

impl Text {
    pub fn literal(words: Vec<String>) -> Self {
        Self { words: words.iter().map(|word| word.replace(MARK, "")).collect(), expressions: Vec::new() }
    }

    pub fn add(&mut self, text: &str, is_split: bool, place: &Place, known: &Names) -> Result<()> {
        let text = text.replace(MARK, "");
        let mut pieces = text.split("{{");
        let mut marked = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (expression, rest) = piece.split_once("}}").ok_or_else(|| place.error("a `{{` is not closed"))?;
            marked += &format!("{MARK}{}{MARK}{rest}", self.expressions.len());
            self.expressions.push(Expression::parse(expression, place, known)?);
        }
        let words = if is_split { split_flags(&marked) } else { Some(vec![marked]) };
        self.words.extend(words.ok_or_else(|| place.error("a quote in these flags is not closed"))?);
        Ok(())
    }

    /// Empty words are left out.
    pub fn expand(&self, evaluate: impl Fn(&Expression) -> Result<Value>) -> Result<Vec<String>> {
        let mut expanded = Vec::new();
        for word in &self.words {
            let mut pieces = word.split(MARK);
            let mut forms = vec![pieces.next().unwrap_or_default().to_owned()];
            // By number, since an expression in a `#` comment is in no word.
            while let Some(expression) =
                pieces.next().and_then(|number| self.expressions.get(number.parse::<usize>().ok()?))
            {
                let rest = pieces.next().unwrap_or_default();
                let value = evaluate(expression)?;
                let items: Vec<String> = match value.kind() {
                    ValueKind::Seq | ValueKind::Iterable => {
                        items_of(&value).take(MOST_WORDS + 1).map(|item| item.to_string()).collect()
                    }
                    ValueKind::Bool => vec![u8::from(value.is_true()).to_string()],
                    _ => vec![value.to_string()],
                };
                if forms.len() * items.len() > MOST_WORDS {
                    let message = format!("this makes more words than the limit of {MOST_WORDS}");
                    return Err(expression.place.error(message));
                }
                forms =
                    forms.iter().flat_map(|form| items.iter().map(move |item| format!("{form}{item}{rest}"))).collect();
            }
            expanded.extend(forms.into_iter().filter(|form| !form.is_empty()));
        }
        Ok(expanded)
    }
}
