//! Runs a plan: first the compiles, then the other steps, as many at once as their inputs allow.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::batch;
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::parallel;
use crate::recipe::{Plan, Rule, Step};
use crate::report::Progress;
use crate::store::tree;

pub fn run(workspace: &Workspace, plan: &Plan, installed: &Path) -> Result<()> {
    let progress = Progress::start(&workspace.task.record.name, plan.steps.len());
    let mut compiles = Vec::new();
    let mut waves: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    let mut wave_of: HashMap<&str, usize> = HashMap::new();
    for step in &plan.steps {
        tree::create_parent(&workspace.build_dir().join(step.output()))?;
        match step {
            Step::Compile { command, input, output } => compiles.push(batch::Compile { command, input, output }),
            Step::Rewrite { input, rules, output } => rewrite(workspace, input, rules, output)?,
            Step::Shell { script, output } => {
                let wave = mentioned_paths(script).filter_map(|path| wave_of.get(path)).map(|wave| wave + 1).max();
                let wave = wave.unwrap_or(0);
                wave_of.insert(output, wave);
                waves.entry(wave).or_default().push(script);
            }
        }
    }
    batch::compile_all(workspace, &compiles, &progress)?;
    for wave in waves.into_values() {
        parallel::map(workspace.engine.pool.size(), &wave, |script| {
            run_script(workspace, script)?;
            progress.advance(1);
            Ok(())
        })?;
    }
    workspace.install(&plan.installs, installed)
}

/// The words of a script, as the paths in `build` that they may be.
pub fn mentioned_paths(script: &str) -> impl Iterator<Item = &str> {
    let words = script.split_whitespace().map(|word| word.trim_matches(['\'', '"']));
    words.map(|word| word.strip_prefix("@WORK@/build/").unwrap_or(word))
}

fn rewrite(workspace: &Workspace, input: &str, rules: &[Rule], output: &str) -> Result<()> {
    let mut text = fs_err::read_to_string(workspace.build_dir().join(input))?;
    for rule in rules {
        #[expect(clippy::expect_used, reason = "the patterns stand in our recipes")]
        let pattern = regex::Regex::new(&rule.pattern).expect("recipes hold valid patterns");
        if let Some(what) = rule.required.as_ref().filter(|_| !pattern.is_match(&text)) {
            return Err(Error::failed(format!("cannot make `{output}` from this source"))
                .detail(format!("crosskiln has to edit {what} in it, and nothing matches `{pattern}`"))
                .hint("use the pinned source, or patch the file so that it matches"));
        }
        text = pattern.replace_all(&text, &rule.with).into_owned();
    }
    Ok(tree::write(&workspace.build_dir().join(output), text)?)
}

fn run_script(workspace: &Workspace, script: &str) -> Result<()> {
    // libc++ starts a process for each of its 1,700 headers.
    let words = shlex::split(&workspace.expand(script)).unwrap_or_default();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cd", folder, "&&", cmake, "-E", "copy" | "copy_if_different" | "create_symlink", from, to]
            if cmake.ends_with("cmake") && !Path::new(folder).join(to).is_dir() =>
        {
            Ok(tree::link(&Path::new(folder).join(from), &Path::new(folder).join(to))?)
        }
        _ => workspace.run_script(script),
    }
}
