//! Sorts a wave of actions into jobs. Compiles with the same flags share a process.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::frontend::{Frontend, object_beside};
use super::precompiled::{self, Precompiled};
use super::run::Site;
use super::{Action, Compile, Priority};
use crate::base::Result;

/// Asking the driver for the frontend's arguments costs as much as one compile.
const FEWEST_FILES: usize = 3;
/// Small enough to share out evenly and to bound memory, and large enough that start-up no longer counts.
const MOST_C_FILES: usize = 64;
const MOST_CXX_FILES: usize = 4;
const MOST_OPENCL_FILES: usize = 24;
/// After each file of a batch, clang lists the headers of all the earlier ones again.
const MOST_TRACED_FILES: usize = 24;
/// The oldest clang that gets batches of C and C++. The files of a batch share their constants, and the last file's code
/// outlives its compile. Clang 19 lists each constant's uses, and its SLP vectoriser acts on their number, so an earlier
/// file changes the code of musl's `res_msend.c`. Clang 22 keeps no such lists for numbers.
const OLDEST_CLANG: u32 = 22;

pub struct Job<'a> {
    pub actions: Vec<&'a Action>,
    /// `None` unless the job is a batch.
    frontend: Option<Frontend>,
    precompiled: Option<Arc<Precompiled>>,
}

type CommandAndLanguage = (Vec<String>, String);

/// What one wave has prepared for its batches. Later waves of the workspace use it too.
#[derive(Default)]
pub(super) struct Prepared {
    frontends: Mutex<HashMap<CommandAndLanguage, Option<Frontend>>>,
    headers: Mutex<HashMap<Vec<String>, Arc<Precompiled>>>,
}

/// A compile that can be part of a batch.
pub type Member<'a> = (&'a Action, &'a Compile);

impl Job<'_> {
    /// Whether the job is a batch, and all its files compiled. With `lists_reads`, each file gets its depfile.
    pub(super) fn run_together(&self, site: &dyn Site, lists_reads: bool) -> Result<bool> {
        let Some(workspace) = site.workspace() else { return Ok(false) };
        let more = self.precompiled.as_ref().map_or(Ok(Vec::new()), |header| header.arguments(workspace))?;
        let members = Vec::from_iter(self.actions.iter().filter_map(|action| Some((*action, action.as_compile()?))));
        self.frontend.as_ref().map_or(Ok(false), |frontend| frontend.run(workspace, &more, &members, lists_reads))
    }
}

pub(super) fn jobs<'a>(site: &dyn Site, wave: Vec<&'a Action>, lists_reads: bool) -> Result<Vec<Job<'a>>> {
    let (engine, folder) = (site.engine(), site.folder());
    let size =
        |action: &Action| action.inputs.first().and_then(|file| folder.join(file).metadata().ok()).map(|m| m.len());
    let single = |action| Job { actions: vec![action], frontend: None, precompiled: None };
    let mut claims: HashMap<PathBuf, usize> = HashMap::new();
    for compile in wave.iter().filter_map(|action| action.as_compile()) {
        *claims.entry(object_beside(compile)).or_default() += 1;
    }
    let workspace = site.workspace().filter(|_| engine.settings.batches && engine.settings.launcher.is_empty());
    let group_of = |action: &'a Action| {
        let (workspace, compile) = (workspace?, action.as_compile()?);
        let language = compile.source.rsplit('.').next().filter(|ending| match *ending {
            "c" | "cpp" | "cc" | "cxx" => engine.compiler.major >= OLDEST_CLANG,
            // A batch lists its reads on standard output, which for assembly carries the preprocessed text.
            "S" => !lists_reads,
            other => other == "cl",
        })?;
        let is_in_mirror = compile.source.strip_prefix("../src/").is_some_and(|path| !path.contains(".."));
        let can_batch = is_in_mirror && claims.get(&object_beside(compile)) == Some(&1);
        can_batch.then(|| (&compile.command[..], language, precompiled::suits(workspace, compile)))
    };
    let mut groups = BTreeMap::<_, Vec<&Action>>::new();
    wave.into_iter().for_each(|action| groups.entry(group_of(action)).or_default().push(action));

    let mut jobs = Vec::new();
    for (kind, mut group) in groups {
        let (Some(workspace), Some((command, language, suits_header))) = (workspace, kind) else {
            jobs.extend(group.into_iter().map(single));
            continue;
        };
        let mut frontends = workspace.prepared.frontends.lock().unwrap_or_else(PoisonError::into_inner);
        let frontend = match frontends.entry((command.to_vec(), language.to_owned())) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(unknown) if group.len() >= FEWEST_FILES => unknown.insert(frontend_of(site, &group)?).clone(),
            Entry::Vacant(_) => None,
        };
        let Some(frontend) = frontend else {
            jobs.extend(group.into_iter().map(single));
            continue;
        };
        for file in group.iter().filter_map(|action| action.as_compile()?.source.strip_prefix("../src/")) {
            workspace.mirror.open_folder_of(Path::new(file))?;
        }
        let mut headers = workspace.prepared.headers.lock().unwrap_or_else(PoisonError::into_inner);
        let is_worth_it = suits_header && group.len() >= precompiled::FEWEST_FILES && !headers.contains_key(command);
        if let Some(header) = Precompiled::new(workspace, command).filter(|_| is_worth_it).map(Arc::new) {
            headers.insert(command.to_vec(), header.clone());
            jobs.push(Job { actions: Vec::new(), frontend: None, precompiled: Some(header) });
        }
        let header = headers.get(command).filter(|_| suits_header).cloned();
        let most = match language {
            "c" if lists_reads => MOST_TRACED_FILES,
            "c" | "S" => MOST_C_FILES,
            "cl" => MOST_OPENCL_FILES,
            // One file of C++ can take as long as ten others, so few files are shared out one by one.
            _ if group.len() <= MOST_CXX_FILES * MOST_CXX_FILES * engine.pool.size() => 1,
            _ => MOST_CXX_FILES,
        };
        let count = group.len().div_ceil(most).max(engine.pool.size().min(group.len() / FEWEST_FILES));
        // Dealt out like cards, so that each batch gets its share of the large files.
        group.sort_by_cached_key(|action| Reverse(size(action)));
        let hands = (0..count).map(|hand| group.iter().copied().skip(hand).step_by(count).collect());
        let batch = |actions| Job { actions, frontend: Some(frontend.clone()), precompiled: header.clone() };
        jobs.extend(hands.map(batch));
    }
    // The longest first, so that none is left running alone at the end. While a header is precompiled, the jobs that do
    // without it keep the other cores busy.
    jobs.sort_by_cached_key(|job| {
        let bytes: u64 = job.actions.iter().filter_map(|action| size(action)).sum();
        (!job.actions.is_empty(), job.precompiled.is_some(), Reverse((job.actions.len(), bytes)))
    });
    Ok(jobs)
}

/// Asks the driver how it would compile the first file of the group.
fn frontend_of(site: &dyn Site, group: &[&Action]) -> Result<Option<Frontend>> {
    let Some((first, Some(compile))) = group.first().map(|first| (first, first.as_compile())) else { return Ok(None) };
    let listing = site.start(Priority::Serial, site.compiler(&first.words(false)).arg("-###"))?;
    Ok(Frontend::parse(&listing.stderr, &compile.source).filter(|_| listing.status.success()))
}
