//! `build.ninja`.

use std::path::Path;

use super::build_files::Build;
use crate::error::{Error, Result};

const RULES: &str = "# Written by crosskiln. `PREFIX=DIR DESTDIR=DIR ninja install` installs.
ninja_required_version = 1.5

rule run
  command = $script
  description = $out
rule compile
  command = $script
  description = $out
  depfile = $list
  deps = gcc
rule regenerate
  command = $script
  generator = 1
";

fn paths(all: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<String> {
    let one = |path: &Path| {
        let text = path.to_string_lossy();
        if text.contains(['\n', '\r', '|']) {
            return Err(Error::bad_input(format!("Ninja cannot name `{text}`")).hint("rename it"));
        }
        Ok(format!(" {}", text.replace('$', "$$").replace(' ', "$ ").replace(':', "$:")))
    };
    all.into_iter().map(|path| one(path.as_ref())).collect()
}

pub fn file(build: &Build) -> Result<String> {
    let script = |text: &str| format!("  script = {}\n", text.replace('$', "$$"));
    let graph = &build.graph;
    let mut text =
        format!("{RULES}\nbuild build.ninja: regenerate{}\n{}", paths(&graph.watched)?, script(&build.regenerate));
    // So that one that is removed regenerates, and is no error.
    text += &format!("build{}: phony\n\n", paths(&graph.watched)?);
    for action in &graph.actions {
        let (output, inputs) = (paths([&action.output])?, paths(&action.inputs)?);
        text += &match &action.compile {
            Some(compile) if compile.after.is_empty() => format!("build{output}: compile{inputs}\n"),
            Some(compile) => format!("build{output}: compile{inputs} ||{}\n", paths(&compile.after)?),
            None => format!("build{output}: run{inputs}\n"),
        };
        text.extend(action.compile.iter().map(|_| format!("  list = {}\n", action.depfile().replace('$', "$$"))));
        text += &script(&action.script);
    }
    let all = paths(graph.actions.iter().map(|action| &action.output))?;
    Ok(text
        + &format!(
            "\nbuild all: phony{all}\nbuild always: phony\nbuild install: run all always\n{}default all\n",
            script(&build.install)
        ))
}
