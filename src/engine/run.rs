//! Runs actions, as many at once as their inputs allow, and skips those whose traces still hold.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::SystemTime;

use super::survey::Surveyor;
use super::trace::Traces;
use super::{Action, Engine, Operation, Priority, Rule, Workspace, batch, launcher, shared_cell};
use crate::base::{Error, Progress, Result, parallel, process, tree};

/// Where actions run: a component's workspace, or the lasting folder of the user's own files.
pub(super) trait Site: Sync {
    fn engine(&self) -> &Engine<'_>;
    fn folder(&self) -> PathBuf;
    fn tool(&self, words: &[String]) -> Command;
    /// The launcher and the compiler that it is given, if this compile goes through one.
    fn launched(&self, command: &[String]) -> Option<(&[String], Vec<String>)>;
    /// The command of a compile, with the launcher.
    fn compiler(&self, words: &[String]) -> Command;
    fn start(&self, priority: Priority, command: &mut Command) -> Result<Output>;
    fn shell(&self, action: &Action, text: &str) -> Result<Output>;
    /// Reports what a command of the action said, and fails if it failed.
    fn judge(&self, action: &Action, outcome: &Output) -> Result<()>;
    /// Only a workspace has sources that batches can write their objects beside.
    fn workspace(&self) -> Option<&Workspace<'_>> {
        None
    }
}

/// `announce` gets the number of actions that may have to run, if there are any.
pub(super) fn all(
    site: &dyn Site,
    actions: &[Action],
    traces: Option<&Traces>,
    announce: impl FnOnce(usize) -> Progress,
) -> Result<()> {
    let outdated = traces.map_or(actions.len(), |traces| traces.outdated(actions).len());
    if outdated == 0 {
        return Ok(());
    }
    let (progress, surveyor) = (announce(outdated), Surveyor::new(site));
    let outcome = waves(actions).try_for_each(|mut wave| {
        if let Some(traces) = traces {
            traces.look_again();
            wave.retain(|action| traces.reason(action).is_some());
        }
        for action in wave.iter().filter(|action| !action.output.is_empty()) {
            let output = site.folder().join(&action.output);
            tree::create_parent(&output)?;
            if !action.is_opaque() {
                tree::remove_if_present(&output)?;
                tree::remove_if_present(&site.folder().join(action.depfile()))?;
            }
        }
        let jobs = batch::jobs(site, wave, traces.is_some())?;
        let run = |job: &batch::Job| {
            let started = SystemTime::now();
            // After one file fails the rest of a batch is lost, so only single compiles give a true message.
            let is_done = job.run_together(site, traces.is_some())?;
            for action in &job.actions {
                let is_listed = is_done || perform(site, action, traces.is_some())?;
                if let Some(traces) = traces {
                    traces.record(action, if is_listed { surveyor.reads_of(action)? } else { None }, started)?;
                }
            }
            progress.advance(job.actions.len());
            Ok(())
        };
        parallel::map(site.engine().pool.size(), &jobs, run).map(drop)
    });
    outcome.and(traces.map_or(Ok(()), Traces::save))
}

/// Sets of actions that need only those of earlier sets.
fn waves(actions: &[Action]) -> impl Iterator<Item = Vec<&Action>> {
    let mut waves: BTreeMap<usize, Vec<&Action>> = BTreeMap::new();
    let mut wave_of: HashMap<&str, usize> = HashMap::new();
    for action in actions {
        let earliest = usize::from(action.is_opaque());
        let wave = action.mentions().iter().filter_map(|path| Some(wave_of.get(path)? + 1)).fold(earliest, usize::max);
        wave_of.insert(&action.output, wave);
        waves.entry(wave).or_default().push(action);
    }
    waves.into_values()
}

/// Returns false if the tool could not list what it read.
fn perform(site: &dyn Site, action: &Action, lists_reads: bool) -> Result<bool> {
    let (output, words) = (site.folder().join(&action.output), action.words(lists_reads));
    let run = |words: &[String]| site.start(Priority::Serial, &mut site.tool(words));
    match &action.operation {
        Operation::Write(text) => tree::write(&output, text)?,
        Operation::Copy(rules) => tree::write(&output, edited(&site.folder(), action, rules)?)?,
        Operation::Script { text, .. } | Operation::Opaque(text) => site.judge(action, &site.shell(action, text)?)?,
        Operation::Archive(_) | Operation::Run(_) => site.judge(action, &run(&words)?)?,
        Operation::Compile(compile) => {
            let launcher = checked_launcher(site, &compile.command)?;
            site.judge(action, &site.start(Priority::Compile, &mut site.compiler(&words))?)?;
            if let Some(launcher) = launcher {
                launcher.check(&compile.source, &site.folder().join(action.compiled()))?;
            }
            if !compile.finish.is_empty() {
                site.judge(action, &run(&compile.finish)?)?;
            }
        }
        Operation::Link(_) => {
            let linked = run(&[words.clone(), vec![format!("-Wl,--dependency-file={}", action.depfile())]].concat())?;
            // GNU ld has the option from 2.35 on.
            let is_refused = !linked.status.success() && process::text(&linked.stderr).contains("--dependency-file");
            site.judge(action, &if is_refused { run(&words)? } else { linked })?;
            return Ok(!is_refused);
        }
    }
    Ok(true)
}

fn checked_launcher(site: &dyn Site, command: &[String]) -> Result<Option<launcher::Checked>> {
    let check = |(launcher, compiler): (&[String], Vec<String>)| {
        let cell = shared_cell(&site.engine().launchers, [launcher, &compiler].concat());
        let start = |command: &mut Command| site.engine().start(Priority::Compile, command);
        cell.get_or_init(|| launcher::Checked::new(launcher, &compiler, start)).clone()
    };
    site.launched(command).map(check).transpose()
}

fn edited(folder: &Path, action: &Action, rules: &[Rule]) -> Result<String> {
    let mut text = fs_err::read_to_string(folder.join(action.inputs.first().map_or("", String::as_str)))?;
    for rule in rules {
        #[expect(clippy::expect_used, reason = "the patterns stand in our recipes")]
        let pattern = regex::Regex::new(&rule.pattern).expect("recipes hold valid patterns");
        if let Some(what) = rule.required.as_ref().filter(|_| !pattern.is_match(&text)) {
            return Err(Error::failed(format!("cannot make `{}` from this source", action.output))
                .detail(format!("crosskiln has to edit {what} in it, and nothing matches `{pattern}`"))
                .hint("use the pinned source, or patch the file so that it matches"));
        }
        text = pattern.replace_all(&text, &rule.with).into_owned();
    }
    Ok(text)
}
