//! Asks Ninja for the commands of a build, without having it run them.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::configure::relative;
use crate::base::{Result, process};
use crate::engine::{Install, Workspace};

#[derive(Deserialize)]
pub struct Edge {
    pub command: String,
    pub output: String,
}

fn tool(workspace: &Workspace, args: &[&str]) -> Result<String> {
    process::stdout(workspace.command(&["ninja", "-t"]).args(args))
}

/// Every command of the build, with the contents of response files in place of their names.
pub fn edges(workspace: &Workspace) -> Result<Vec<Edge>> {
    Ok(serde_json::from_str(&tool(workspace, &["compdb", "-x"])?)?)
}

/// Text that names each file on whose change the build system would configure again. Empty if it does not use Ninja.
pub fn configure_inputs(workspace: &Workspace) -> Result<String> {
    let uses_ninja = workspace.build_dir().join("build.ninja").exists();
    if uses_ninja { tool(workspace, &["query", "build.ninja"]) } else { Ok(String::new()) }
}

/// The commands that make the installed files, each with its output, in an order that works.
pub fn commands(workspace: &Workspace, installs: &[Install]) -> Result<Vec<(String, String)>> {
    let as_written: Vec<Edge> = serde_json::from_str(&tool(workspace, &["compdb"])?)?;
    let expanded = edges(workspace)?;

    let wanted: HashSet<&str> = installs.iter().map(|install| install.from.as_str()).collect();
    let outputs = as_written.iter().map(|edge| edge.output.as_str());
    let goals: Vec<&str> = outputs.filter(|output| wanted.contains(relative(workspace, output).as_str())).collect();
    let listing = tool(workspace, &[&["commands"], &goals[..]].concat())?;

    let by_command: HashMap<&str, &Edge> = as_written.iter().map(|edge| edge.command.as_str()).zip(&expanded).collect();
    let with_output = |command: &str| match by_command.get(command) {
        Some(edge) => (edge.command.clone(), edge.output.clone()),
        // `compdb` leaves out commands without inputs.
        None => (command.to_owned(), String::new()),
    };
    Ok(listing.lines().map(with_output).collect())
}
