//! `Makefile`, for GNU make.

use std::collections::BTreeMap;
use std::path::Path;

use super::build_files::Build;
use super::steps;
use crate::base::process::for_make;
use crate::base::{Error, Result};

pub const NAME: &str = "Makefile";
/// Touched by each listing. The list itself can stay older than a folder, and make would then list again every time.
const LISTED: &str = "searched.stamp";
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
        Ok(format!(" {}", for_make(&text)))
    };
    all.into_iter().map(|path| one(path.as_ref())).collect()
}

pub fn files(build: &Build) -> Result<BTreeMap<String, String>> {
    let recipe = |script: &str| format!("\t{}\n", script.replace('$', "$$"));
    let (all, watched) = (paths(build.steps.iter().map(|step| &step.output))?, paths(&build.watched)?);
    let mut text = format!("{START}\nall:{all}\ninstall: all\n{}clean:\n\trm -f{all}\n", recipe(&build.install));
    // Once only, or a file from the future would keep make starting again.
    let regenerate = recipe(&build.regenerate);
    text += &format!("ifndef MAKE_RESTARTS\n{NAME}:{watched}\n{regenerate}{}:\nendif\n\n", watched.trim_start());
    text += &format!("{}: {LISTED} ;\n", steps::SEARCHED);
    let (mut files, mut depfiles) = (BTreeMap::new(), Vec::new());
    for step in build.steps.iter().chain([&steps::listing(LISTED, &build.searched)]) {
        // make does not notice a changed command, so each output also depends on a file that changes with it. These
        // files also give the outputs their folders.
        let (mark, order) = (format!("{}.command", step.output), if step.after.is_empty() { "" } else { " |" });
        let prerequisites = paths(step.inputs.iter().chain([&mark]))? + order + &paths(&step.after)?;
        text += &format!("{}:{prerequisites}\n{}", paths([&step.output])?.trim_start(), recipe(&step.command));
        files.insert(mark, format!("{}\n{}\n", step.output, step.command));
        depfiles.extend(step.has_depfile.then(|| format!("{}.d", step.output)));
    }
    files.insert(NAME.into(), text + &format!("\n-include{}\n", paths(depfiles)?));
    Ok(files)
}
