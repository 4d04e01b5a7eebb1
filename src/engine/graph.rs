//! The actions on the user's own files. They run in a folder of the store that lasts, and only those that must.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde::{Deserialize, Serialize};

use super::run::{self, Site};
use super::shared_objects::SharedObjects;
use super::trace::{Setting, Traces};
use super::{Action, Engine, Priority, launcher};
use crate::base::{Error, Progress, Result, host, process, report, tree};
use crate::store::{Inputs, Store};

/// A file that is in the folder while a build runs there.
const RUNNING: &str = "running";
const LINES_SHOWN: usize = 40;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Graph {
    /// What the graph makes, for messages.
    pub title: String,
    /// Graphs with the same identity share a folder.
    pub identity: String,
    /// What the outputs depend on besides the actions, such as the compiler's code.
    pub tools: String,
    /// What names the compiler on any machine. Without it, the objects are not shared.
    pub compiler_anywhere: Option<String>,
    /// The command that each compile goes through, if any.
    pub launcher: Vec<String>,
    /// The folder of the sources.
    pub root: PathBuf,
    /// The runtime's folder. The compiles keep its path out of their objects.
    pub sysroot: Option<String>,
    /// Links that the commands need in their folder, each with the folder that it leads to.
    pub aliases: Vec<(String, String)>,
    /// Each action comes after those that make its inputs.
    pub actions: Vec<Action>,
    /// A file, and its place in the installed tree.
    pub installs: Vec<(PathBuf, String)>,
    /// A place in the installed tree, and the neighbour that it links to.
    pub links: Vec<(String, String)>,
    /// The files and folders that the actions were worked out from.
    pub watched: Vec<PathBuf>,
}

/// The files that a graph installs. No other build changes them until this value is dropped.
pub struct Made {
    pub files: Vec<(PathBuf, String)>,
    _lock: std::fs::File,
}

struct Folder<'a> {
    engine: &'a Engine<'a>,
    graph: &'a Graph,
    path: PathBuf,
}

impl Graph {
    /// Where the graph's commands run.
    pub fn folder(&self, store: &Store) -> PathBuf {
        store.work_folder(&Inputs::default().with("traced graph", &self.identity).key())
    }

    /// The actions that would run, each with the reason.
    pub fn outdated(&self, store: &Store) -> Vec<(&Action, String)> {
        self.traces(store).outdated(&self.actions)
    }

    fn traces(&self, store: &Store) -> Traces {
        let setting = Setting {
            folder: self.folder(store),
            kept_in: self.folder(store),
            tools: format!("{} {:?} {:?}", self.tools, self.launcher, self.aliases),
            movable: self.sysroot.clone(),
            aliases: self.aliases.iter().filter(|(_, to)| Path::new(to) == self.root).map(|a| a.0.clone()).collect(),
            store: store.root().to_owned(),
        };
        Traces::open(setting, &self.actions)
    }
}

impl Engine<'_> {
    fn shared_objects<'g>(&'g self, graph: &'g Graph) -> Option<SharedObjects<'g>> {
        SharedObjects::of(self.settings.visit(self.store)?, graph)
    }

    /// Whether `make` would pull objects that were compiled from the same sources.
    pub fn would_pull(&self, graph: &Graph) -> bool {
        self.shared_objects(graph).is_some_and(|shared| shared.are_offered(&graph.traces(self.store)))
    }

    pub fn make(&self, graph: &Graph) -> Result<Made> {
        let path = graph.folder(self.store);
        let lock = self.store.lock_work(&path, &graph.title)?;
        if path.join(RUNNING).exists() {
            // The compilers of a killed build may still write into the old folder.
            self.store.renew(&path)?;
        }
        for (name, target) in &graph.aliases {
            tree::create_parent(&path.join(name))?;
            tree::remove_if_present(&path.join(name))?;
            host::symlink(target, path.join(name))?;
        }
        let traces = graph.traces(self.store);
        traces.leftovers(&graph.actions).iter().try_for_each(|file| tree::remove_if_present(&path.join(file)))?;
        let shared = self.shared_objects(graph);
        shared.iter().try_for_each(|shared| shared.pull(&traces))?;
        fs_err::write(path.join(RUNNING), "")?;
        let announce = |steps| {
            report::status(format!("building {} ({steps} of {} steps)", graph.title, graph.actions.len()));
            Progress::start(&graph.title, steps)
        };
        let site = Folder { engine: self, graph, path: path.clone() };
        let outcome = run::all(&site, &graph.actions, Some(&traces), announce);
        fs_err::remove_file(path.join(RUNNING))?;
        outcome?;
        shared.iter().filter(|_| self.settings.pushes).try_for_each(|shared| shared.push(&traces))?;
        Ok(Made { files: graph.installs.iter().map(|(from, to)| (path.join(from), to.clone())).collect(), _lock: lock })
    }
}

impl Folder<'_> {
    /// Puts the action's shell line in a file, since a script can be longer than one argument may be.
    fn write_script(&self, action: &Action) -> Result<String> {
        let script = self.path.join(format!("{}.sh", action.output));
        tree::write(&script, action.shell_line(&self.graph.launcher))?;
        Ok(script.display().to_string())
    }
}

impl Site for Folder<'_> {
    fn engine(&self) -> &Engine<'_> {
        self.engine
    }

    fn folder(&self) -> PathBuf {
        self.path.clone()
    }

    fn tool(&self, words: &[String]) -> Command {
        let mut command = process::clean(words.first().map_or("", String::as_str));
        command.args(words.iter().skip(1)).current_dir(&self.path);
        command
    }

    fn launched(&self, command: &[String]) -> Option<(&[String], Vec<String>)> {
        (!self.graph.launcher.is_empty()).then(|| (&self.graph.launcher[..], launcher::compiler_of(command)))
    }

    fn compiler(&self, words: &[String]) -> Command {
        let mut command = self.tool(&[&self.graph.launcher, words].concat());
        process::pass_launcher_settings(&mut command);
        command
    }

    fn start(&self, priority: Priority, command: &mut Command) -> Result<Output> {
        self.engine.start(priority, command)
    }

    fn shell(&self, action: &Action, _: &str) -> Result<Output> {
        self.start(Priority::Serial, &mut self.tool(&["sh".into(), self.write_script(action)?]))
    }

    fn judge(&self, action: &Action, outcome: &Output) -> Result<()> {
        let said = process::text(&outcome.stdout) + &process::text(&outcome.stderr);
        if !outcome.status.success() {
            return Err(Error::failed(format!("cannot build {}", self.graph.title))
                .detail(said.lines().take(LINES_SHOWN).collect::<Vec<_>>().join("\n"))
                .hint(format!("the command that failed is in `{}`", self.write_script(action)?)));
        }
        if !said.trim().is_empty() {
            report::line(said.trim_end());
        }
        Ok(())
    }
}
