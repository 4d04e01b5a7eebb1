//! Generates `docs/reference/commands.md` from the commands and the manifest's schema, and fails if it was out of date.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};
use serde_json::Value;

fn cell(text: &str) -> String {
    text.replace('\n', " ").replace('|', r"\|")
}

fn row(arg: &Arg) -> String {
    let mut meaning = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let list = |values: Vec<String>| values.join("`, `");
    if arg.get_action().takes_values() {
        let choices = list(arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect());
        let default = list(arg.get_default_values().iter().map(|value| value.display().to_string()).collect());
        for (label, values) in [("one of", choices), ("default:", default)].iter().filter(|pair| !pair.1.is_empty()) {
            meaning += &format!(" [{label} `{values}`]");
        }
    }
    let short = arg.get_short().map(|letter| format!("-{letter}, ")).filter(|_| arg.get_long().is_some());
    format!("| `{}{arg}` | {} |\n", short.unwrap_or_default(), cell(meaning.trim()))
}

fn rows(command: &Command) -> Vec<String> {
    command.get_arguments().filter(|arg| !arg.is_hide_set() && arg.get_id() != "help").map(row).collect()
}

fn table(page: &mut String, heading: &str, rows: &[String]) {
    if !rows.is_empty() {
        write!(page, "\n{heading}\n|{}\n{}", "---|".repeat(heading.matches('|').count() - 1), rows.concat()).unwrap();
    }
}

fn commands(page: &mut String, parent: &Command, common: &[String]) {
    for command in parent.get_subcommands().filter(|command| command.get_name() != "help") {
        if command.has_subcommands() {
            commands(page, command, common);
            continue;
        }
        write!(page, "\n### {}\n\n{}.", command.get_bin_name().unwrap(), command.get_about().unwrap()).unwrap();
        let mut own = rows(command);
        if common.iter().all(|row| own.contains(row)) {
            own.retain(|row| !common.contains(row));
            *page += " It takes the [common options](#common-options).";
        }
        *page += "\n";
        table(page, "| Argument | Meaning |", &own);
    }
}

/// The values that a key takes. Tables are links to their own sections.
fn kind(schema: &Value, definitions: &Value) -> String {
    let join = |kinds: Vec<String>| {
        Vec::from_iter(kinds.into_iter().filter(|kind| !["", "null"].contains(&kind.as_str()))).join(" or ")
    };
    if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
        return match definitions[name].get("properties") {
            Some(_) => format!("[{name}](#{})", name.to_lowercase()),
            None => kind(&definitions[name], definitions),
        };
    }
    if let Some(choices) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return join(choices.iter().map(|choice| kind(choice, definitions)).collect());
    }
    if let Some(values) = schema["enum"].as_array().cloned().or(schema.get("const").map(|value| vec![value.clone()])) {
        return join(values.iter().filter_map(Value::as_str).map(|value| format!("`{value}`")).collect());
    }
    if let Some(title) = schema["title"].as_str() {
        return format!("`{title}`");
    }
    let named = |name: &Value| match name.as_str() {
        Some("array") => format!("list of {}", kind(&schema["items"], definitions)),
        Some("object") if schema["additionalProperties"].is_object() => {
            format!("table of {}", kind(&schema["additionalProperties"], definitions))
        }
        Some("object") => "table".into(),
        other => other.unwrap_or("any").to_owned(),
    };
    join(schema["type"].as_array().map_or(vec![named(&schema["type"])], |names| names.iter().map(named).collect()))
}

fn keys(page: &mut String, name: &str, schema: &Value, definitions: &Value) {
    let Some(properties) = schema["properties"].as_object() else { return };
    let meaning = |schema: &Value| cell(schema["description"].as_str().unwrap_or_default());
    *page += format!("\n### {name}\n\n{}", meaning(schema)).trim_end();
    *page += "\n";
    let row = |(key, schema)| format!("| `{key}` | {} | {} |\n", kind(schema, definitions), meaning(schema));
    table(page, "| Key | Value | Meaning |", &Vec::from_iter(properties.iter().map(row)));
}

#[test]
fn the_reference_is_current() {
    let mut cli = super::Cli::command();
    cli.build();
    let mut page =
        "# Reference\n\nGenerated from the code by `cargo test --lib reference`.\n\n## Commands\n".to_owned();
    let common = rows(cli.find_subcommand("check").unwrap());
    commands(&mut page, &cli, &common);
    page += "\n### Common options\n";
    table(&mut page, "| Argument | Meaning |", &common);

    page += "\n## Manifest\n";
    let schema = serde_json::to_value(crate::manifest::json_schema()).unwrap();
    keys(&mut page, "Top level", &schema, &schema["$defs"]);
    for (name, definition) in schema["$defs"].as_object().unwrap() {
        keys(&mut page, name, definition, &schema["$defs"]);
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/commands.md");
    if std::fs::read_to_string(path).ok().as_ref() != Some(&page) {
        std::fs::write(path, page).unwrap();
        panic!("`docs/reference/commands.md` was out of date, and has been written again");
    }
}
