//! Turns text files into C strings, with `awk`, so that exported build files need no crosskiln.

use std::path::{Path, PathBuf};

use super::files::Finder;
use crate::base::{Result, archive, shell_join, words};
use crate::engine::{Action, Operation};
use crate::manifest::rules::{Embed, Embedded, Scope};

/// The outputs lie in `folder`, under the names that they are included by.
pub fn actions(embed: &Embed, scope: &Scope, finder: &Finder, folder: &str) -> Result<Vec<Action>> {
    let output = |name: &Path| {
        if !archive::is_contained(name) {
            let message = format!("`{}` lies outside the folder that it is included from", name.display());
            return Err(embed.place.error(message).hint("look at `base` and `name`"));
        }
        Ok(format!("{folder}/{}", name.display()))
    };
    match &embed.content {
        Embedded::Text { text, name } => {
            let escape = |c: char| match c {
                '"' | '\\' | '?' => format!("\\{c}"),
                _ if c.is_ascii_control() => format!("\\{:03o}", c as u32),
                _ => c.to_string(),
            };
            let literal: String = scope.expand(text)?.join(" ").chars().map(escape).collect();
            Ok(vec![Action::write(&[format!("\"{literal}\"")], &output(name.as_ref())?)])
        }
        Embedded::Files { globs, suffix, base, inline } => {
            let lines = include_str!("embed.awk").lines().filter(|line| !line.starts_with('#'));
            let program = lines.map(str::trim).collect::<Vec<_>>().join(" ");
            let action = |file: &PathBuf| {
                let name = file.strip_prefix(finder.path(base)).unwrap_or(file);
                let output = output(format!("{}{suffix}", name.display()).as_ref())?;
                let mut command = words(["env", "LC_ALL=C"]);
                command.extend([format!("SOURCE={}", file.display()), format!("OUTPUT={output}")]);
                command.push(format!("INLINE={}", if inline.is_some() { "1" } else { "" }));
                let search = words(inline.iter().flatten().map(|folder| finder.path(folder).display().to_string()));
                command.extend(search.iter().zip(1..).map(|(folder, number)| format!("SEARCH{number}={folder}")));
                command.extend(["awk".into(), program.clone()]);
                let (from, to) = (shell_join([file.to_string_lossy()]), shell_join([&output]));
                let text = format!("{{ cat {from} && echo; }} | {} >{to}", shell_join(command));
                Ok(Action::new(Operation::Script { text, search: Some(search) }, &output).reading([file]))
            };
            finder.find(&scope.expand(globs)?, &Default::default())?.iter().map(action).collect()
        }
    }
}
