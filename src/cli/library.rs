//! The options and commands for a manifest's own libraries.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::output;
use crate::base::{Error, Result, report};
use crate::clang::Compiler;
use crate::engine::Settings;
use crate::manifest::library::{self, Planner};
use crate::manifest::rules::options::{Declared, spelt};
use crate::manifest::rules::schema::OptionType;
use crate::manifest::rules::{Key, Overrides};
use crate::manifest::{Manifest, split_flags};
use crate::store::Store;

#[derive(Args)]
#[command(next_help_heading = "For the manifest's own libraries")]
pub struct LibraryArgs {
    /// Set one of the manifest's options
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub options: Vec<String>,
    /// Build for this machine, with its own compiler
    #[arg(long, conflicts_with_all = ["toolchain_prefix", "compiler_prefix"])]
    native: bool,
    /// Use an existing toolchain, such as aarch64-linux-gnu-
    #[arg(long, value_name = "PREFIX")]
    toolchain_prefix: Option<String>,
    /// The prefix of its compilers, if that is another
    #[arg(long, value_name = "PREFIX")]
    compiler_prefix: Option<String>,
    /// A command that each compile goes through, such as ccache or distcc
    #[arg(long, value_name = "COMMAND", help_heading = None)]
    launcher: Vec<String>,
    /// Further flags for each compile and link
    #[arg(long = "flags", value_name = "FLAGS", allow_hyphen_values = true)]
    further_flags: Vec<String>,
    /// Further flags for C
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cflags: Vec<String>,
    /// Further flags for C++
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cxxflags: Vec<String>,
    /// Further flags for each link
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, alias = "ldflags")]
    link_flags: Vec<String>,
    /// Only write the embedded files
    #[arg(long)]
    embed_only: bool,
}

impl LibraryArgs {
    pub fn overrides(&self) -> Result<Overrides> {
        let switches = [(Key::Native, self.native), (Key::EmbedOnly, self.embed_only)];
        let mut settings: Vec<(Key, Vec<String>)> =
            switches.iter().filter(|(_, on)| *on).map(|(key, _)| (*key, vec!["true".into()])).collect();
        let prefixes = [(Key::ToolchainPrefix, &self.toolchain_prefix), (Key::CompilerPrefix, &self.compiler_prefix)];
        for (key, prefix) in prefixes {
            let Some(prefix) = prefix else { continue };
            let folder = if prefix.contains('/') { std::env::current_dir()? } else { PathBuf::new() };
            settings.push((key, vec![folder.join(prefix).to_string_lossy().into_owned()]));
        }
        let lists = [
            (Key::Launcher, &self.launcher),
            (Key::Flags, &self.further_flags),
            (Key::CFlags, &self.cflags),
            (Key::CxxFlags, &self.cxxflags),
            (Key::LinkFlags, &self.link_flags),
        ];
        for (key, text) in lists.into_iter().flat_map(|(key, texts)| texts.iter().map(move |text| (key, text))) {
            let unclosed = || Error::bad_input(format!("a quote in `{text}` is not closed"));
            settings.push((key, split_flags(text).ok_or_else(unclosed)?));
        }
        Ok(Overrides { options: self.options.clone(), settings })
    }
}

pub fn options(manifest: &Manifest, as_json: bool) -> Result<()> {
    let rules = &manifest.rules;
    let scope = rules.scope(&rules.chosen)?;
    let mut described = Vec::new();
    for Declared { name, kind, choices, default, help } in &rules.options {
        let value = scope.value(name)?;
        if as_json {
            described.push(json!({"name": name, "type": kind.to_string(), "values": choices, "default": default, "value": value, "help": help}));
            continue;
        }
        let otherwise = if value == *default { String::new() } else { format!(", by default `{}`", spelt(default)) };
        output::line(format!("{name}={}  ({kind}{otherwise})", spelt(&value)))?;
        let lead = if *kind == OptionType::List { "`all`, `none`, or any of" } else { "one of" };
        let choices = (!choices.is_empty()).then(|| format!("{lead}: {}", choices.join(", ")));
        help.lines().map(str::to_owned).chain(choices).try_for_each(|line| output::line(format!("    {line}")))?;
    }
    if as_json {
        output::json(&described)?;
    } else if rules.options.is_empty() {
        report::note("the manifest has no options");
    }
    Ok(())
}

/// Checks the rules. This must run before the variants are resolved, which fails on a broken default.
pub fn check(store: &Store, compiler: &Compiler, manifest: &Manifest, settings: &Settings) -> Result<()> {
    let Some(planner) = Planner::new(store, compiler, manifest, settings.offline)? else { return Ok(()) };
    let found = library::check::run(planner, settings.jobs)?;
    output::line(format!(
        "{} conditions walked; clang tried {} command lines for {} targets",
        found.conditions, found.command_lines, found.targets
    ))?;
    found.problems.iter().for_each(|problem| report::line(&problem.to_string()));
    match found.problems.len() {
        0 => output::line("the rules are sound"),
        1 => Err(Error::failed("the rules have 1 problem")),
        count => Err(Error::failed(format!("the rules have {count} problems"))),
    }
}
