//! Sorts compiles into batches that share a process, and runs them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::frontend::{Frontend, object_beside};
use super::pool::Priority;
use super::precompiled::{self, Precompiled};
use super::workspace::Workspace;
use crate::error::Result;
use crate::recipe::CLANG;
use crate::report::Progress;
use crate::{parallel, process};

/// Asking the driver for the frontend's arguments costs as much as one compile.
const FEWEST_FILES: usize = 3;
/// Small enough to share out evenly and to bound memory, and large enough that start-up no longer counts.
const MOST_C_FILES: usize = 64;
const MOST_CXX_FILES: usize = 4;
const MOST_OPENCL_FILES: usize = 24;
/// For C and C++. Clang 19 makes other code of musl's `res_msend.c` for AArch64 when it is not first in its process.
const OLDEST_CLANG: u32 = 22;

pub struct Compile<'a> {
    pub command: &'a [String],
    pub input: &'a str,
    pub output: &'a str,
}

struct Job<'a> {
    /// For a batch.
    frontend: Option<Frontend>,
    precompiled: Option<Arc<Precompiled<'a>>>,
    compiles: Vec<&'a Compile<'a>>,
    bytes: u64,
}

pub fn compile_all(workspace: &Workspace, compiles: &[Compile], progress: &Progress) -> Result<()> {
    let mut jobs = jobs(workspace, compiles)?;
    let launcher = super::find_launcher(&workspace.engine.settings.launcher)?;
    // The longest first, so that none is left running alone at the end. While a header is precompiled, those that do
    // without it keep the other cores busy.
    jobs.sort_by_key(|job| {
        (!job.compiles.is_empty(), job.precompiled.is_some(), Reverse((job.compiles.len(), job.bytes)))
    });
    parallel::map(workspace.engine.pool.size(), &jobs, |job| {
        let more = job.precompiled.as_ref().map_or(Ok(Vec::new()), |header| header.arguments(workspace))?;
        let is_done =
            job.frontend.as_ref().map_or(Ok(false), |frontend| frontend.run(workspace, &more, &job.compiles))?;
        // After one file fails the rest of a batch is lost, so only single compiles give a true message.
        for compile in job.compiles.iter().filter(|_| !is_done) {
            workspace.run(Priority::Compile, &mut launched(workspace, &launcher, single(workspace, compile)))?;
        }
        progress.advance(job.compiles.len());
        Ok(())
    })?;
    Ok(())
}

fn single(workspace: &Workspace, compile: &Compile) -> Command {
    let mut command = workspace.command(compile.command);
    // Debug information names clang's own headers, wherever they are installed.
    command.arg(format!("-fdebug-prefix-map={}=clang", workspace.engine.compiler.resource_dir));
    command.args(["-c", compile.input, "-o", compile.output]);
    command
}

fn launched(workspace: &Workspace, launcher: &[String], compile: Command) -> Command {
    if launcher.is_empty() || compile.get_program() != &*workspace.expand(CLANG) {
        return compile;
    }
    let mut command = workspace.command(launcher);
    // Another machine has no workspace, and a server that the launcher starts outlives it.
    command.arg(&workspace.engine.compiler.clang).args(compile.get_args()).env_remove("TMPDIR");
    process::pass_launcher_settings(&mut command);
    command
}

fn jobs<'a>(workspace: &Workspace, compiles: &'a [Compile]) -> Result<Vec<Job<'a>>> {
    let mut claims: HashMap<PathBuf, usize> = HashMap::new();
    for compile in compiles {
        *claims.entry(object_beside(compile)).or_default() += 1;
    }
    let mut groups: BTreeMap<(&[String], &str, bool), Vec<&Compile>> = BTreeMap::new();
    let mut singles = Vec::new();
    for compile in compiles {
        let language =
            compile.input.rsplit('.').next().filter(|end| ["c", "cpp", "cc", "cxx", "S", "cl"].contains(end));
        let is_in_mirror = compile.input.strip_prefix("../src/").is_some_and(|path| !path.contains(".."));
        let settings = &workspace.engine.settings;
        let can_batch = settings.batches
            && settings.launcher.is_empty()
            && is_in_mirror
            && claims.get(&object_beside(compile)) == Some(&1);
        let stays_the_same = |end: &&str| ["S", "cl"].contains(end) || workspace.engine.compiler.major >= OLDEST_CLANG;
        match language.filter(|_| can_batch).filter(stays_the_same) {
            Some(language) => groups
                .entry((compile.command, language, precompiled::suits(workspace, compile)))
                .or_default()
                .push(compile),
            None => singles.push(compile),
        }
    }

    let size =
        |compile: &Compile| std::fs::metadata(workspace.build_dir().join(compile.input)).map_or(0, |meta| meta.len());
    let job = |frontend, precompiled, compiles: Vec<&'a Compile>| Job {
        frontend,
        precompiled,
        bytes: compiles.iter().map(|c| size(c)).sum(),
        compiles,
    };
    let mut jobs = Vec::new();
    for ((command, language, suits_header), mut group) in groups {
        let frontend = match group.first().filter(|_| group.len() >= FEWEST_FILES) {
            Some(first) => {
                let listing = workspace.attempt(Priority::Serial, single(workspace, first).arg("-###"))?;
                Frontend::parse(&listing.stderr, first.input).filter(|_| listing.status.success())
            }
            None => None,
        };
        let Some(frontend) = frontend else {
            singles.extend(group);
            continue;
        };
        for file in group.iter().filter_map(|compile| compile.input.strip_prefix("../src/")) {
            workspace.mirror.open_folder_of(Path::new(file))?;
        }
        let is_worth_it = suits_header && group.len() >= precompiled::FEWEST_FILES;
        let header = Precompiled::new(workspace, command).filter(|_| is_worth_it).map(Arc::new);
        jobs.extend(header.clone().map(|header| job(None, Some(header), Vec::new())));
        let most = match language {
            "c" | "S" => MOST_C_FILES,
            "cl" => MOST_OPENCL_FILES,
            _ => MOST_CXX_FILES,
        };
        let count = group.len().div_ceil(most).max(workspace.engine.pool.size().min(group.len() / FEWEST_FILES));
        // Dealt out like cards, so that each batch gets its share of the large files.
        group.sort_by_cached_key(|compile| Reverse(size(compile)));
        let hands = (0..count).map(|hand| group.iter().copied().skip(hand).step_by(count).collect());
        jobs.extend(hands.map(|hand| job(Some(frontend.clone()), header.clone(), hand)));
    }
    jobs.extend(singles.into_iter().map(|compile| job(None, None, vec![compile])));
    Ok(jobs)
}
