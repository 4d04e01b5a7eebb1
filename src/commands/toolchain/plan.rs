//! What `build` would do, and why.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::{Chosen, Toolchain, gpu};
use crate::base::{Result, parallel, report, shell_join, tree, words};
use crate::engine::{self, Action, CONFIGURED, Graph, RECIPE, Task, Work};
use crate::manifest::library::Planner;
use crate::manifest::{Variant, tools};
use crate::runtime::gpu::Job;
use crate::runtime::layers::Listed;
use crate::source::{Sources, View};
use crate::store::{self, Change, Inputs, Key, Store};

const MOST_REASONS: usize = 3;
const QUESTIONS_AT_ONCE: usize = 8;

/// For each variant, what went into each of its tasks when it was last built.
type History = BTreeMap<String, BTreeMap<String, Inputs>>;

#[derive(Serialize)]
pub struct Plan {
    pub fetches: Vec<String>,
    pub components: Vec<Component>,
}

/// What `build` would do about a component.
#[derive(Clone, Copy, Default, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    #[default]
    Reuse,
    Pull,
    Build,
}

impl Step {
    fn of(reasons: &[String], is_offered: impl FnOnce() -> bool) -> Self {
        match reasons {
            [] => Self::Reuse,
            _ if is_offered() => Self::Pull,
            _ => Self::Build,
        }
    }
}

#[derive(Default, Serialize)]
pub struct Component {
    pub name: String,
    /// The variants that share the component.
    pub variants: Vec<String>,
    pub action: Step,
    /// Why the store lacks the component. Empty if it has it.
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
    /// Each compiler command line without its files, and how many files it compiles.
    #[serde(skip)]
    pub compiles: Vec<(String, usize)>,
    /// Every command, also those that need not run.
    pub commands: Vec<String>,
}

/// The tasks and all that they depend on, each once, dependencies first.
pub fn distinct(tasks: &[Arc<Task>]) -> Vec<&Task> {
    distinct_below(tasks, &|_| true)
}

/// As `distinct`, without the tasks that `enters` refuses and those that only they depend on.
fn distinct_below<'a>(tasks: &'a [Arc<Task>], enters: &dyn Fn(&Task) -> bool) -> Vec<&'a Task> {
    fn visit<'a>(task: &'a Task, enters: &mut dyn FnMut(&'a Task) -> bool, found: &mut Vec<&'a Task>) {
        if enters(task) {
            task.dependencies.iter().for_each(|(_, dependency)| visit(dependency, enters, found));
            found.push(task);
        }
    }
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    tasks.iter().for_each(|task| visit(task, &mut |task| seen.insert(&task.key) && enters(task), &mut found));
    found
}

/// The parts of sources that the tasks and their dependencies read.
pub(super) fn views(tasks: &[Arc<Task>]) -> impl Iterator<Item = &View> {
    distinct(tasks).into_iter().filter_map(|task| Some(&task.source.as_ref()?.view))
}

fn history_path(Toolchain { manifest, store, .. }: &Toolchain) -> PathBuf {
    let manifest = manifest.path.as_ref().map_or(manifest.name.clone(), |path| path.display().to_string());
    store.root().join("history").join(store::digest(manifest))
}

fn history(toolchain: &Toolchain) -> History {
    serde_json::from_slice(&std::fs::read(history_path(toolchain)).unwrap_or_default()).unwrap_or_default()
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
        *counts.entry(shell_join(compile.command.iter().take(flags))).or_default() += 1;
    }
    counts.into_iter().collect()
}

pub fn of(toolchain: &Toolchain, chosen: &Chosen) -> Result<Plan> {
    let (planner, gpu_jobs) = (toolchain.planner()?, toolchain.gpu_jobs(&chosen.gpus)?);
    let sources = toolchain.sources(&chosen.cpus)?;
    let (own, variants) = match &planner {
        Some(planner) => own_components(toolchain, planner, &chosen.cpus, &sources)?,
        None => (Vec::new(), chosen.cpus.clone()),
    };
    let tasks = toolchain.tasks(&variants, &sources)?;
    let named = named_tasks(&variants, &tasks, &gpu_jobs);
    let tools = toolchain.own_tools()?;
    let unbuilt_tools = tools.as_ref().filter(|tools| !tools.is_built());

    let (mut components, mut views) = (Vec::new(), Vec::new());
    if let Some(tools) = &tools {
        let reasons = words(unbuilt_tools.map(|_| "not built yet"));
        let action = Step::of(&reasons, || toolchain.settings.offers_tools(toolchain.store, &tools.record()));
        views.extend(tools.views.iter().filter(|_| action == Step::Build));
        components.push(Component { name: tools::NAME.into(), action, reasons, ..Component::default() });
    }
    let awaits_compiler = unbuilt_tools.is_some() && toolchain.manifest.llvm.ships("clang");
    let tasks: Vec<Arc<Task>> = named.iter().map(|(_, task)| (*task).clone()).collect();
    let offered = if awaits_compiler { HashSet::new() } else { offered(toolchain, &tasks)? };
    components.extend(task_components(toolchain, &named, &offered, awaits_compiler));
    components.extend(own);
    components.extend(gpu_jobs.iter().filter_map(|wanted| {
        let Job::Classic(classic) = &wanted.job else { return None };
        Some(Component { files: classic.files.clone(), ..graph_component(toolchain, &classic.graph, &wanted.variants) })
    }));

    let is_ready = |task: &Task| offered.contains(&task.key) || engine::find(toolchain.store, task).is_some();
    let to_build = distinct_below(&tasks, &|task| awaits_compiler || !is_ready(task));
    views.extend(to_build.into_iter().filter_map(|task| Some(&task.source.as_ref()?.view)));
    // Thousands of tasks read the same few sources.
    let views = HashMap::<_, _>::from_iter(views.into_iter().map(|view| (view.source.unpacked, view)));
    let fetches = views.into_values().filter(|view| view.needs_fetching(toolchain.store)).map(View::title);
    Ok(Plan { fetches: Vec::from_iter(BTreeSet::from_iter(fetches)), components })
}

/// The keys of the tasks that only the shared store has.
fn offered<'t>(toolchain: &Toolchain, tasks: &'t [Arc<Task>]) -> Result<HashSet<&'t Key>> {
    if toolchain.settings.remote.is_none() {
        return Ok(HashSet::new());
    }
    let (engine, lacked) =
        (toolchain.engine(), distinct_below(tasks, &|task| engine::find(toolchain.store, task).is_none()));
    let answers = parallel::map(QUESTIONS_AT_ONCE, &lacked, |task| Ok(engine.is_offered(task).then_some(&task.key)))?;
    Ok(answers.into_iter().flatten().collect())
}

/// The manifest's own code for each variant, and the variants whose runtime that code needs.
fn own_components<'v>(
    toolchain: &Toolchain,
    planner: &Planner,
    variants: &[&'v Variant],
    sources: &Sources,
) -> Result<(Vec<Component>, Vec<&'v Variant>)> {
    let (mut components, mut with_runtimes) = (Vec::new(), Vec::new());
    for &variant in variants {
        // The commands are worth seeing on a machine that lacks the NDK or the vendor's sysroot.
        let runtime = || match toolchain.runtime_flags(variant, sources) {
            Ok(flags) => {
                with_runtimes.push(variant);
                Ok(flags)
            }
            Err(error) => {
                report::warning(&error.detail("so these commands lack the flags for the sysroot"));
                Ok(Default::default())
            }
        };
        let graph = planner.graph(variant, runtime)?;
        let (triple, flags) = (variant.target.triple().to_owned(), shell_join(&variant.stated.flags));
        let commands = graph.actions.iter().map(|action| action.shell_line(&graph.launcher)).collect();
        let own = Some(Own { triple, flags, compiles: distinct_compiles(&graph), commands });
        components.push(Component { own, ..graph_component(toolchain, &graph, &[variant.name()]) });
    }
    Ok((components, with_runtimes))
}

/// One component for each distinct task, with all the variants that share it.
fn task_components(
    toolchain: &Toolchain,
    named: &[(&str, &Arc<Task>)],
    offered: &HashSet<&Key>,
    awaits_compiler: bool,
) -> Vec<Component> {
    let history = history(toolchain);
    let (mut components, mut places) = (Vec::new(), HashMap::new());
    let is_component = |task: &&Task| task.is_work() && !matches!(task.work, Work::Configure(_));
    for &(variant, task) in named {
        for task in distinct(std::slice::from_ref(task)).into_iter().filter(is_component) {
            let place = *places.entry(&task.key).or_insert_with(|| {
                let reasons = match engine::find(toolchain.store, task) {
                    _ if awaits_compiler => words(["the compiler is not built yet"]),
                    Some(_) => Vec::new(),
                    None => reasons(toolchain.store, task, history.get(variant)),
                };
                let action = Step::of(&reasons, || offered.contains(&task.key));
                components.push(Component { name: task.record.name.clone(), action, reasons, ..Component::default() });
                components.len() - 1
            });
            if let Some(component) = components.get_mut(place) {
                component.variants.push(variant.to_owned());
            }
        }
    }
    components
}

fn graph_component(toolchain: &Toolchain, graph: &Graph, variants: &[&str]) -> Component {
    let outdated = graph.outdated(toolchain.store).into_iter().map(|(_, reason)| reason);
    let reasons = first_few(outdated.filter(|reason| !reason.is_empty()).collect());
    let action = Step::of(&reasons, || toolchain.engine().would_pull(graph));
    Component { name: graph.title.clone(), variants: words(variants), action, reasons, ..Component::default() }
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
        let files = view.changes_since(store, change.before?)?;
        Some(first_few(files.iter().map(|file| format!("`{file}` changed")).collect()))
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
