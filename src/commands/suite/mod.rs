//! `test`: runs upstream's suites against the libraries that `build` ships.
//!
//! The work is a cell for each variant and suite. Each suite's file gives the cell's task, whose key holds all that
//! goes into its tests, and a `Harness` that lists and runs them.

mod cell;
pub mod html;
pub mod junit;
mod lit;
mod memory;
mod picolibc;
mod proof;
mod results;
mod rig;
mod smoke;
mod timed;
mod tools;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::toolchain::Toolchain;
use crate::base::{Error, Result, parallel, tree};
use crate::engine::{self, Engine, Settings};
use crate::machine::inspect::Mapped;
use crate::manifest::failures::{self, TestPattern};
use crate::manifest::{Suite, Variant, llvm, suggestion};
use crate::store;
use cell::Cell;
pub use results::{CellResult, Report, Row, Status, reproduction};

/// Each running cell holds a workspace and perhaps lit. A few are enough to keep the pool full.
const MOST_CELLS_AT_ONCE: usize = 8;

pub struct Request {
    pub suites: Vec<Suite>,
    /// Whether the user named the suites, so that a variant's `skip_suites` does not hold.
    pub names_suites: bool,
    /// The suites of the tools that are built from source.
    pub tool_suites: Vec<String>,
    pub tests: Vec<TestPattern>,
    /// How many tests to draw from each suite, and the seed.
    pub sample: Option<(usize, u64)>,
    /// Which share, from 0, and of how many.
    pub shard: (usize, usize),
    pub timeout: Duration,
    /// Whether the user chose the timeout.
    pub has_own_timeout: bool,
    pub reruns: bool,
    /// Where failed tests' programs are copied to.
    pub keep: Option<PathBuf>,
}

/// One suite, ready to run on one variant.
trait Harness: Sync {
    fn names(&self) -> Vec<String>;

    /// `folder` is empty, and for the test's files.
    fn run(&self, name: &str, folder: &std::path::Path) -> Result<results::Attempt>;
}

/// What all cells share.
struct Session<'a> {
    toolchain: &'a Toolchain<'a>,
    engine: Engine<'a>,
    request: &'a Request,
    proofs: proof::Proofs,
    /// The toolchain's own eld, which links the variants' tests.
    eld: Option<PathBuf>,
}

pub fn run(toolchain: &Toolchain, variants: &[&Variant], request: &Request) -> Result<Report> {
    let sources = toolchain.sources(variants)?;
    let settings = Settings { keeps_going: true, ..toolchain.settings.clone() };
    let engine = Engine::new(toolchain.store, toolchain.compiler, settings);
    let needs_eld = toolchain.manifest.defaults.options.has_eld && !request.suites.is_empty();
    let tools = toolchain.own_tools()?.filter(|_| needs_eld).map(|tools| tools.shipped()).transpose()?;
    let eld = tools.map(|folder| folder.join("bin").join(llvm::ELD));
    let session = Session { toolchain, engine, request, proofs: proof::Proofs::new(toolchain), eld };
    let built_in = failures::built_in()?;
    let expected: Vec<_> = toolchain.manifest.expected_failures.iter().chain(&built_in).collect();

    let mut cells = Vec::new();
    for suite in &request.suites {
        for variant in variants {
            cells.push(Cell::new(&session, variant, *suite, &toolchain.runtime(variant, &sources), &expected)?);
        }
    }
    let sysroots: Vec<_> = cells.iter().filter_map(Cell::sysroot).cloned().collect();
    sysroots.iter().try_for_each(|task| session.engine.prepare(task))?;
    toolchain.open(&session.engine, &sysroots, Vec::new())?;

    // Variants that differ only in exceptions have equal cells, and the second then finds the first's results.
    let turns: HashMap<_, Mutex<()>> = cells.iter().map(|cell| (cell.key(), Mutex::default())).collect();
    let mut outcomes = parallel::map(toolchain.settings.jobs.min(MOST_CELLS_AT_ONCE), &cells, |cell| {
        let _turn = turns.get(&cell.key()).map(|turn| turn.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(cell.run(&session))
    })?;
    for own in toolchain.own_tools()?.iter() {
        for name in &request.tool_suites {
            let expected = expected.iter().copied().filter(|entry| entry.applies_to_tools(name)).collect();
            let (store, jobs) = (toolchain.store, toolchain.settings.jobs);
            outcomes.push(tools::ToolSuite { name, store, tools: own, jobs, request, expected }.run());
        }
    }
    request.check_patterns(&outcomes)?;
    let of_tools = outcomes.split_off(cells.len());

    let mut rows: Vec<Row> = variants.iter().map(|variant| Row::new(variant)).collect();
    let mut finished = cells.iter().zip(outcomes);
    for _ in &request.suites {
        for (row, (cell, outcome)) in rows.iter_mut().zip(&mut finished) {
            row.cells.push(outcome.result);
            row.sysroots.extend(cell.sysroot().and_then(|task| engine::find(toolchain.store, task)));
        }
    }
    let absent = |count| std::iter::repeat_with(|| CellResult::Absent).take(count);
    rows.retain(|_| !request.suites.is_empty());
    if !of_tools.is_empty() {
        rows.iter_mut().for_each(|row| row.cells.extend(absent(of_tools.len())));
        let results = of_tools.into_iter().map(|outcome| outcome.result);
        rows.push(Row::of_tools(absent(request.suites.len()).chain(results).collect()));
    }
    Ok(Report {
        toolchain: toolchain.manifest.name.clone(),
        compiler: toolchain.compiler.version.clone(),
        suites: request.suites.iter().map(Suite::to_string).chain(request.tool_suites.clone()).collect(),
        rows,
    })
}

impl Request {
    /// The tests that are asked for. `salt` spreads small suites over the shards, and is the same on every machine.
    fn select<'n>(&self, names: &'n [String], salt: &str) -> Vec<&'n String> {
        let is_wanted = |name: &&String| self.tests.is_empty() || self.tests.iter().any(|test| test.matches(name));
        let mut names: Vec<&String> = names.iter().filter(is_wanted).collect();
        if let Some((count, seed)) = self.sample {
            names.sort_by_cached_key(|name| store::digest(format!("{seed} {name}")));
            names.truncate(count);
        }
        names.sort();
        let (share, shares) = self.shard;
        let offset: usize = store::digest(salt).bytes().map(usize::from).sum();
        let is_ours = |(index, _): &(usize, _)| (index + offset) % shares == share;
        names.into_iter().enumerate().filter(is_ours).map(|(_, name)| name).collect()
    }

    /// A misspelt name must not look like a pass.
    fn check_patterns(&self, outcomes: &[cell::Outcome]) -> Result<()> {
        let names = || outcomes.iter().flat_map(|outcome| &outcome.names).map(String::as_str);
        // If a suite broke or none could run, its names are unknown, and that is the better thing to report.
        let is_known = !outcomes.iter().any(|outcome| matches!(outcome.result, CellResult::Broken(_)))
            && (names().next().is_some() || outcomes.iter().all(|outcome| outcome.result.is_absent()));
        match self.tests.iter().find(|pattern| !names().any(|name| pattern.matches(name))) {
            Some(TestPattern { text, .. }) if is_known => {
                let holding = names().find(|name| name.contains(text.as_str()));
                Err(Error::bad_input(format!("no test matches `{text}`"))
                    .hint(holding.map_or_else(|| suggestion(text, names()), |name| format!("did you mean `{name}`?"))))
            }
            _ => Ok(()),
        }
    }
}

/// The bytes that each library of these sysroots would take in memory, if all of it were linked.
fn library_sizes(sysroots: &[PathBuf]) -> Result<BTreeMap<String, u64>> {
    const LIBRARIES: [&str; 5] = ["libclang_rt.builtins.a", "libc.a", "libunwind.a", "libc++abi.a", "libc++.a"];
    let mut sizes = BTreeMap::new();
    for sysroot in sysroots {
        for file in tree::files_except(sysroot, |name| name == "include")? {
            let name = tree::name(&file);
            if LIBRARIES.contains(&name.as_str()) && !sizes.contains_key(&name) {
                sizes.insert(name.clone(), Mapped::open(&sysroot.join(&file))?.loaded_size(&name)?);
            }
        }
    }
    Ok(sizes)
}
