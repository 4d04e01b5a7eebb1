//! Typed options, and the values that the manifest and `-D` give them.

use std::collections::BTreeMap;
use std::path::Path;

use minijinja::Value;
use minijinja::value::ValueKind;

use super::expression::items_of;
use super::schema::OptionType;
use crate::base::{Error, Result, quoted_list};

pub type Values = BTreeMap<String, Value>;

pub struct Declared {
    pub name: String,
    pub kind: OptionType,
    pub choices: Vec<String>,
    pub default: Value,
    pub help: String,
}

impl Declared {
    /// From text as it is typed. A path is made absolute from `folder`.
    pub fn parse(&self, text: &str, folder: &Path) -> Result<Value> {
        let unknown = |word: &str, choices: String| {
            Error::bad_input(format!("the option `{}` cannot be `{word}`", self.name))
                .hint(format!("the values are {choices}"))
        };
        let choice = |word: &str| {
            let exact = self.choices.iter().find(|choice| *choice == word);
            let found = exact.or(self.choices.iter().find(|choice| choice.eq_ignore_ascii_case(word)));
            let found = found.cloned().or(self.choices.is_empty().then(|| word.to_owned()));
            found.ok_or_else(|| unknown(word, quoted_list(&self.choices)))
        };
        let word = text.trim().to_ascii_lowercase();
        Ok(match self.kind {
            OptionType::Bool if ["true", "on", "yes", "1"].contains(&word.as_str()) => true.into(),
            OptionType::Bool if ["false", "off", "no", "0"].contains(&word.as_str()) => false.into(),
            OptionType::Bool => return Err(unknown(text, "`true` and `false`".into())),
            OptionType::Enum => choice(text.trim())?.into(),
            OptionType::List if word == "all" && !self.choices.is_empty() => self.choices.clone().into(),
            OptionType::List if word == "none" && !self.choices.contains(&word) => Vec::<String>::new().into(),
            OptionType::List => {
                let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
                let mut items = items.map(choice).collect::<Result<Vec<_>>>()?;
                if !self.choices.is_empty() {
                    // Use the declared order, so that typing the items in another causes no rebuild.
                    items = self.choices.iter().filter(|choice| items.contains(choice)).cloned().collect();
                }
                items.into()
            }
            OptionType::Path if !text.is_empty() => std::path::absolute(folder.join(text))?.to_string_lossy().into(),
            OptionType::Path | OptionType::String => text.into(),
        })
    }

    /// From a value in the manifest.
    pub fn read(&self, value: &serde_json::Value, folder: &Path) -> Result<Value> {
        let text = |value: &serde_json::Value| value.as_str().map_or(value.to_string(), str::to_owned);
        match value {
            serde_json::Value::Array(items) if self.kind == OptionType::List => {
                self.parse(&items.iter().map(text).collect::<Vec<_>>().join(","), folder)
            }
            serde_json::Value::Array(_) | serde_json::Value::Object(_) => {
                Err(Error::bad_input(format!("the option `{}` takes one value", self.name)))
            }
            _ => self.parse(&text(value), folder),
        }
    }
}

/// As it would be typed after `-D NAME=`.
pub fn spelt(value: &Value) -> String {
    match value.kind() {
        ValueKind::Seq => items_of(value).map(|item| item.to_string()).collect::<Vec<_>>().join(","),
        ValueKind::Bool => value.is_true().to_string(),
        _ => value.to_string(),
    }
}

pub fn find<'a>(options: &'a [Declared], name: &str) -> Result<&'a Declared> {
    let exact = options.iter().find(|option| option.name == name);
    exact.or(options.iter().find(|option| option.name.eq_ignore_ascii_case(&name.replace('-', "_")))).ok_or_else(|| {
        let hint = match options.is_empty() {
            true => "it has none; `[option.NAME]` declares one".to_owned(),
            false => format!("the options are {}", quoted_list(options.iter().map(|option| &option.name))),
        };
        Error::bad_input(format!("the manifest has no option `{name}`")).hint(hint)
    })
}

/// Each of `settings` is `NAME=VALUE`, or a switch's name alone.
pub fn given(options: &[Declared], settings: &[String]) -> Result<Values> {
    let mut values = Values::new();
    for setting in settings {
        let (name, text) = setting.split_once('=').map_or((setting.as_str(), None), |(name, text)| (name, Some(text)));
        let option = find(options, name.trim())?;
        let text = text.or((option.kind == OptionType::Bool).then_some("true")).ok_or_else(|| {
            Error::bad_input(format!("the option `{name}` needs a value")).hint(format!("write `-D {name}=VALUE`"))
        })?;
        values.insert(option.name.clone(), option.parse(text, Path::new(""))?);
    }
    Ok(values)
}
