//! What `build` would do, and why.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::{Chosen, Toolchain, gpu};
use crate::base::{Result, tree};
use crate::engine::{self, Action, CONFIGURED, Graph, RECIPE, Task, Work};
use crate::manifest::{Variant, tools};
use crate::runtime::gpu::Job;
use crate::runtime::layers::Listed;
use crate::store::{self, Change, Inputs, Key, Store};

const MOST_REASONS: usize = 3;

/// For each variant, what went into each of its tasks when it was last built.
type History = BTreeMap<String, BTreeMap<String, Inputs>>;

#[derive(Serialize)]
pub struct Plan {
    pub fetches: Vec<String>,
    pub components: Vec<Component>,
}

#[derive(Serialize)]
pub struct Component {
    pub name: String,
    /// All that share it.
    pub variants: Vec<String>,
    /// Why it has to be built. None if the store has it.
    pub reasons: Vec<String>,
    /// For a library of a classic tree.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Listed>,
    /// For the manifest's own libraries and programs.
    #[serde(flatten)]
    pub own: Option<Own>,
}

#[derive(Serialize)]
pub struct Own {
    pub triple: String,
    pub flags: String,
    /// Each compiler command line without its files, and how many it is for.
    #[serde(skip)]
    pub compiles: Vec<(String, usize)>,
    /// All of them, also those that need not run.
    pub commands: Vec<String>,
}

/// The tasks and all that they depend on, each once, dependencies first.
pub fn distinct(tasks: &[Arc<Task>]) -> Vec<&Task> {
    fn visit<'a>(task: &'a Task, seen: &mut HashSet<&'a Key>, found: &mut Vec<&'a Task>) {
        if seen.insert(&task.key) {
            task.dependencies.iter().for_each(|(_, dependency)| visit(dependency, seen, found));
            found.push(task);
        }
    }
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    tasks.iter().for_each(|task| visit(task, &mut seen, &mut found));
    found
}

fn history_path(toolchain: &Toolchain) -> PathBuf {
    let manifest =
        toolchain.manifest.path.as_ref().map_or(toolchain.manifest.name.clone(), |path| path.display().to_string());
    toolchain.store.root().join("history").join(store::digest(manifest))
}

fn history(toolchain: &Toolchain) -> History {
    std::fs::read(history_path(toolchain))
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default()
}

/// Each variant's name, with each of its tasks.
pub fn named_tasks<'a>(
    variants: &[&'a Variant],
    tasks: &'a [Arc<Task>],
    gpu_jobs: &'a [gpu::Wanted],
) -> Vec<(&'a str, &'a Arc<Task>)> {
    let for_gpus =
        gpu_jobs.iter().flat_map(|wanted| wanted.variants.iter().filter_map(|name| Some((*name, wanted.job.task()?))));
    variants.iter().map(|variant| variant.name()).zip(tasks).chain(for_gpus).collect()
}

pub fn remember(toolchain: &Toolchain, tasks: &[(&str, &Arc<Task>)]) -> Result<()> {
    let before = history(toolchain);
    let mut history = before.clone();
    for &(variant, task) in tasks {
        let built = distinct(std::slice::from_ref(task))
            .into_iter()
            .filter(|task| task.is_work() && engine::find(toolchain.store, task).is_some());
        let entry = history.entry(variant.to_owned()).or_default();
        entry.extend(built.map(|task| (task.record.name.clone(), task.record.inputs.clone())));
    }
    if history != before {
        tree::write_atomically(&history_path(toolchain), &serde_json::to_vec(&history)?)?;
    }
    Ok(())
}

fn distinct_compiles(graph: &Graph) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::new();
    for compile in graph.actions.iter().filter_map(Action::as_compile) {
        let flags = compile.command.iter().rposition(|word| !word.starts_with("-I")).map_or(0, |last| last + 1);
        *counts.entry(crate::base::shell_join(compile.command.iter().take(flags))).or_default() += 1;
    }
    counts.into_iter().collect()
}

pub fn of(toolchain: &Toolchain, chosen: &Chosen) -> Result<Plan> {
    let (planner, gpu_jobs) = (toolchain.planner()?, toolchain.gpu_jobs(&chosen.gpus)?);
    let sources = toolchain.sources(&chosen.cpus)?;
    let (mut variants, mut own) = (chosen.cpus.clone(), Vec::new());
    if let Some(planner) = &planner {
        variants.clear();
        for variant in &chosen.cpus {
            // The commands are worth seeing on a machine that lacks the NDK or the vendor's sysroot.
            let runtime = || match toolchain.runtime_flags(variant, &sources) {
                Ok(flags) => {
                    variants.push(variant);
                    Ok(flags)
                }
                Err(error) => {
                    crate::base::report::warning(&error.detail("so these commands lack the flags for the sysroot"));
                    Ok(Default::default())
                }
            };
            let graph = planner.graph(variant, runtime)?;
            let (triple, flags) = (variant.target.triple().to_owned(), crate::base::shell_join(&variant.stated.flags));
            let compiles = distinct_compiles(&graph);
            let commands = graph.actions.iter().map(|action| action.shell_line(&graph.launcher)).collect();
            let (reasons, variants) = (graph_reasons(toolchain, &graph), vec![variant.name().to_owned()]);
            own.push(Component {
                name: graph.title,
                variants,
                reasons,
                files: Vec::new(),
                own: Some(Own { triple, flags, compiles, commands }),
            });
        }
    }
    let tasks = toolchain.tasks(&variants, &sources)?;
    let history = history(toolchain);
    let mut plan = Plan { fetches: Vec::new(), components: Vec::new() };
    let tools = toolchain.own_tools()?;
    let awaits_compiler =
        tools.as_ref().is_some_and(|tools| !tools.is_built()) && toolchain.manifest.llvm.ships("clang");
    plan.components.extend(tools.iter().map(|tools| Component {
        name: tools::NAME.into(),
        variants: Vec::new(),
        reasons: Vec::from_iter((!tools.is_built()).then(|| "not built yet".into())),
        files: Vec::new(),
        own: None,
    }));
    let mut places: HashMap<&Key, usize> = HashMap::new();
    let named = named_tasks(&variants, &tasks, &gpu_jobs);
    for &(variant, task) in &named {
        let is_component = |task: &&Task| task.is_work() && !matches!(task.work, Work::Configure(_));
        for task in distinct(std::slice::from_ref(task)).into_iter().filter(is_component) {
            let place = *places.entry(&task.key).or_insert_with(|| {
                let is_built = engine::find(toolchain.store, task).is_some();
                let reasons = match is_built {
                    _ if awaits_compiler => vec!["the compiler is not built yet".into()],
                    true => Vec::new(),
                    false => reasons(toolchain.store, task, history.get(variant)),
                };
                plan.components.push(Component {
                    name: task.record.name.clone(),
                    variants: Vec::new(),
                    reasons,
                    files: Vec::new(),
                    own: None,
                });
                plan.components.len() - 1
            });
            if let Some(component) = plan.components.get_mut(place) {
                component.variants.push(variant.to_owned());
            }
        }
    }
    plan.components.extend(own);
    for wanted in &gpu_jobs {
        if let Job::Classic(classic) = &wanted.job {
            let (name, reasons) = (classic.graph.title.clone(), graph_reasons(toolchain, &classic.graph));
            plan.components.push(Component {
                name,
                variants: crate::base::words(&wanted.variants),
                reasons,
                files: classic.files.clone(),
                own: None,
            });
        }
    }
    let tasks: Vec<Arc<Task>> = named.iter().map(|(_, task)| (*task).clone()).collect();
    let views = distinct(&tasks).into_iter().filter_map(|task| task.source.as_ref()).map(|source| &source.view);
    let fetches: BTreeSet<String> = views
        .chain(tools.iter().filter(|tools| !tools.is_built()).flat_map(|tools| &tools.views))
        .filter(|view| view.needs_fetching(toolchain.store))
        .map(|view| view.title())
        .collect();
    plan.fetches = fetches.into_iter().collect();
    Ok(plan)
}

fn graph_reasons(toolchain: &Toolchain, graph: &Graph) -> Vec<String> {
    let outdated = graph.outdated(toolchain.store);
    first_few(BTreeSet::from_iter(outdated.into_iter().map(|(_, reason)| reason).filter(|reason| !reason.is_empty())))
}

fn first_few(reasons: BTreeSet<String>) -> Vec<String> {
    let more = (reasons.len() > MOST_REASONS).then(|| format!("and {} more", reasons.len() - MOST_REASONS));
    reasons.into_iter().take(MOST_REASONS).chain(more).collect()
}

fn reasons(store: &Store, task: &Task, last_built: Option<&BTreeMap<String, Inputs>>) -> Vec<String> {
    // A compile's own inputs are only its configuration's key.
    let task =
        task.dependencies.iter().find(|(name, _)| *name == CONFIGURED).map_or(task, |(_, configured)| configured);
    let Some(before) = last_built.and_then(|tasks| tasks.get(&task.record.name)) else {
        return vec!["not built yet".into()];
    };
    let mut changes = task.record.inputs.changes_from(before);
    // The recipe's digest covers the other inputs too, so it is a reason only when none of them is.
    let is_summary = |change: &Change| change.name == RECIPE;
    if !changes.iter().all(is_summary) {
        changes.retain(|change| !is_summary(change));
    }
    let edited_files = |change: &Change| {
        let view = &task.source.as_ref().filter(|_| change.name == "source")?.view;
        Some(first_few(
            view.changes_since(store, change.before?)?.iter().map(|file| format!("`{file}` changed")).collect(),
        ))
    };
    let describe = |change: &Change| match change.name.strip_prefix("needs ") {
        Some("flags") => Vec::new(),
        Some(_) => vec!["the C library changed".to_owned()],
        None if is_summary(change) => vec!["the recipe or its options changed".to_owned()],
        None => edited_files(change).unwrap_or_else(|| vec![change.to_string()]),
    };
    let mut reasons: Vec<String> = changes.iter().flat_map(describe).collect();
    reasons.dedup();
    if reasons.is_empty() { vec!["it is no longer in the store".into()] } else { reasons }
}
