//! `Makefile`, for GNU make.

use std::path::Path;

use super::build_files::Build;
use crate::error::{Error, Result};
use crate::recipe::graph::Action;

const START: &str = "# Written by crosskiln. `make install PREFIX=DIR DESTDIR=DIR` installs.
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.PHONY: all install clean
export PREFIX DESTDIR
";

fn paths(all: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<String> {
    let one = |path: &Path| {
        let text = path.to_string_lossy();
        if text.contains(['\n', '\r', '\t', '\\', '|', ';', '=', '%', ':', '*', '?', '[']) || text.ends_with(')') {
            return Err(Error::bad_input(format!("make cannot name `{text}`")).hint("rename it, or use `export ninja`"));
        }
        Ok(format!(" {}", text.replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")))
    };
    all.into_iter().map(|path| one(path.as_ref())).collect()
}

fn mark(action: &Action) -> String {
    format!("{}.command", action.output)
}

/// make does not notice a changed command, so each output also depends on a file that changes with it. The files also
/// give the outputs their folders.
pub fn command_marks(build: &Build) -> Vec<(String, String)> {
    build.graph.actions.iter().map(|action| (mark(action), format!("{}\n{}\n", action.output, action.script))).collect()
}

pub fn file(build: &Build) -> Result<String> {
    let recipe = |script: &str| format!("\t{}\n", script.replace('$', "$$"));
    let graph = &build.graph;
    let (all, watched) = (paths(graph.actions.iter().map(|action| &action.output))?, paths(&graph.watched)?);
    let mut text = format!("{START}\nall:{all}\ninstall: all\n{}clean:\n\trm -f{all}\n", recipe(&build.install));
    // Once only, or a file from the future would keep make starting again.
    text += &format!(
        "ifndef MAKE_RESTARTS\nMakefile:{watched}\n{}{}:\nendif\n\n",
        recipe(&build.regenerate),
        watched.trim_start()
    );
    for action in &graph.actions {
        text +=
            &format!("{}:{}{}", paths([&action.output])?.trim_start(), paths(&action.inputs)?, paths([mark(action)])?);
        if let Some(compile) = action.compile.as_ref().filter(|compile| !compile.after.is_empty()) {
            text += &format!(" |{}", paths(&compile.after)?);
        }
        text += &format!("\n{}", recipe(&action.script));
    }
    let lists = graph.actions.iter().filter(|action| action.compile.is_some()).map(Action::depfile);
    Ok(text + &format!("\n-include{}\n", paths(lists)?))
}
