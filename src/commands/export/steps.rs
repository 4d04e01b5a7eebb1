//! Turns actions into steps for Ninja and make. Both go by times and depfiles, so each step's depfile lists what a
//! trace would hold.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::{host, process, shell_join, words};
use crate::clang::reads;
use crate::engine::{Action, Graph, Operation};

pub const SCRIPT: &str = "steps.sh";
/// Changes when a header or a library appears in a searched folder, or goes.
pub const SEARCHED: &str = "searched.list";

pub struct Step {
    pub output: String,
    pub inputs: Vec<String>,
    pub after: Vec<String>,
    pub command: String,
    /// Whether the step writes `<output>.d`.
    pub has_depfile: bool,
}

pub fn script() -> String {
    let of_launchers = process::LAUNCHER_SETTINGS.map(|start| format!("{start}*"));
    let kept = [words(host::INHERITED), of_launchers.into()].concat().join(" | ");
    let fixed = process::FIXED.map(|(name, value)| format!("export {name}={value}\n")).concat();
    let text = include_str!("support/steps.sh").replace("KEPT_NAMES", &kept);
    text.replace("SEARCHED_ENDINGS", &reads::SEARCHED_ENDINGS.join("|")) + &fixed
}

/// `runtime_mark` is a file that changes with the runtime's libraries.
pub fn of(graph: &Graph, runtime_mark: Option<&str>) -> Vec<Step> {
    let step = |action: &Action| {
        let (line, mut inputs) = (action.shell_line(&graph.launcher), action.inputs.clone());
        let is_ours = |file: &String| graph.sysroot.as_ref().is_some_and(|sysroot| file.starts_with(sysroot));
        let named = reads::named_files(Path::new(reads::NOWHERE), &action.words(false));
        let stated = BTreeSet::from_iter(&action.inputs);
        inputs.extend(named.into_iter().filter(|file| !is_ours(file) && !stated.contains(file)));
        let command = match &action.operation {
            Operation::Compile(compile) => {
                let args = [words([&action.output, &compile.source]), action.search_folders()].concat();
                format!("{line} && list_assembled {}", shell_join(args))
            }
            Operation::Link(_) => {
                inputs.extend(runtime_mark.map(str::to_owned));
                format!("link_and_list {} {line}", shell_join([&action.output]))
            }
            _ => line,
        };
        let has_depfile = action.lists_reads() || matches!(action.operation, Operation::Link(_));
        inputs.extend(has_depfile.then(|| SEARCHED.to_owned()));
        let (output, after) = (action.output.clone(), action.after.clone());
        Step { output, inputs, after, command: format!(". ./{SCRIPT}; {command}"), has_depfile }
    };
    graph.actions.iter().map(step).collect()
}

/// The user's folders in which these graphs look for headers and libraries, without those that lie in another.
pub fn searched_folders(graphs: &[Graph], export: &Path) -> Vec<String> {
    let mut folders = BTreeSet::new();
    for graph in graphs {
        let real =
            |folder: String| graph.aliases.iter().fold(folder, |folder, (alias, to)| folder.replacen(alias, to, 1));
        for action in &graph.actions {
            let source = action.inputs.first().filter(|_| action.lists_reads());
            folders.extend(source.and_then(|source| Some(Path::new(source).parent()?.to_owned())));
            folders.extend(action.search_folders().into_iter().map(|folder| real(folder).into()));
        }
    }
    let mut kept: Vec<PathBuf> = Vec::new();
    for folder in folders.into_iter().filter(|folder| folder.is_absolute() && !folder.starts_with(export)) {
        if !kept.last().is_some_and(|outer| folder.starts_with(outer) && !folder.iter().any(|part| part == "..")) {
            kept.push(folder);
        }
    }
    words(kept.iter().map(|folder| folder.to_string_lossy()))
}

/// The step that keeps `SEARCHED` up to date. If `output` is another file, it touches that each time.
pub fn listing(output: &str, folders: &[String]) -> Step {
    let args = shell_join([&words([output]), folders].concat());
    let command = format!(". ./{SCRIPT}; list_searched {args}");
    Step { output: output.into(), inputs: Vec::new(), after: Vec::new(), command, has_depfile: true }
}
