//! `build.ninja`.

use std::collections::BTreeMap;
use std::path::Path;

use super::build_files::Build;
use super::steps;
use crate::base::{Error, Result};

pub const NAME: &str = "build.ninja";
const RULES: &str = "# Written by crosskiln. `PREFIX=DIR DESTDIR=DIR ninja install` installs.
ninja_required_version = 1.10

rule run
  command = $script
  description = $out
rule listing
  command = $script
  description = $out
  depfile = $list
  deps = gcc
  restat = 1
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

pub fn files(build: &Build) -> Result<BTreeMap<String, String>> {
    let (script, watched) = (|text: &str| format!("  script = {}\n", text.replace('$', "$$")), paths(&build.watched)?);
    let mut text = format!("{RULES}\nbuild {NAME}: regenerate{watched}\n{}", script(&build.regenerate));
    // So that a watched file that is removed regenerates, and is no error.
    text += &format!("build{watched}: phony\n\n");
    for step in build.steps.iter().chain([&steps::listing(steps::SEARCHED, &build.searched)]) {
        let rule = if step.has_depfile { "listing" } else { "run" };
        let order = if step.after.is_empty() { "" } else { " ||" };
        let (output, inputs, after) = (paths([&step.output])?, paths(&step.inputs)?, paths(&step.after)?);
        text += &format!("build{output}: {rule}{inputs}{order}{after}\n");
        text.extend(step.has_depfile.then(|| format!("  list = {}.d\n", step.output.replace('$', "$$"))));
        text += &script(&step.command);
    }
    let (all, install) = (paths(build.steps.iter().map(|step| &step.output))?, script(&build.install));
    text +=
        &format!("\nbuild all: phony{all}\nbuild always: phony\nbuild install: run all always\n{install}default all\n");
    Ok([(NAME.into(), text)].into())
}
