//! One suite on one variant.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::memory::Memory;
use super::results::{Case, CellResult};
use super::rig::Rig;
use super::{Harness, Session, lit, picolibc, proof, smoke};
use crate::base::{Error, Progress, Result, parallel, report, tree};
use crate::commands::user_files::{Content, Output};
use crate::engine::{self, Plan, Task, Workspace};
use crate::machine::{Property, System};
use crate::manifest::failures::ExpectedFailure;
use crate::manifest::{Suite, Variant};
use crate::runtime::sysroot::{self, Existing, Extent, Parts};
use crate::runtime::{Libc, Runtime, recipe};
use crate::store::{Inputs, Key};

/// Raised when the same libraries and tests can give another result.
pub const HARNESS_VERSION: u32 = 2;

pub struct Cell<'a> {
    variant: &'a Variant,
    suite: Suite,
    expected: Vec<&'a ExpectedFailure>,
    work: Work<'a>,
}

enum Work<'a> {
    Absent,
    NotRun(String),
    Broken(String),
    Proof(Key),
    /// The task holds the tests' source, and the libraries as `sysroot`.
    OnTarget(Arc<Task>, Box<Rig<'a>>),
}

pub struct Outcome {
    pub result: CellResult,
    /// All of the suite's tests, also those that were not asked for.
    pub names: Vec<String>,
}

impl<'a> Cell<'a> {
    pub fn new(
        session: &Session,
        variant: &'a Variant,
        suite: Suite,
        runtime: &Runtime,
        expected: &[&'a ExpectedFailure],
    ) -> Result<Self> {
        let expected = expected.iter().copied().filter(|entry| entry.applies_to(variant, suite)).collect();
        let is_complete = Existing::of(runtime)?.is_some_and(|existing| existing.is_complete());
        let is_present = match suite {
            _ if !session.request.names_suites && variant.stated.skipped_suites.contains(&suite) => false,
            Suite::Smoke => true,
            Suite::Multilib => variant.is_multilib(),
            _ if is_complete => false,
            Suite::Builtins => true,
            Suite::Libc => variant.libc() == Libc::Picolibc,
            Suite::Cxx | Suite::Cxxabi => variant.stated.cxx,
            Suite::Unwind => variant.stated.cxx && variant.target.code.is_on(Property::Exceptions),
        };
        let work = match suite {
            _ if !is_present => Ok(Work::Absent),
            Suite::Multilib => proof::key(session.toolchain, variant).map(Work::Proof),
            _ if suite != Suite::Smoke && variant.target.system == System::Windows => {
                Err(Error::failed("upstream's suites are set up only for bare metal and Linux"))
            }
            _ => match Rig::new(variant, runtime, variant.stated.cxx && !is_for_c(suite), session.eld.as_deref()) {
                Ok(rig) => Ok(Work::OnTarget(task(variant, suite, runtime)?, Box::new(rig))),
                Err(obstacle) => Err(obstacle),
            },
        };
        let work = work.unwrap_or_else(|obstacle| match obstacle.is_no_answer() {
            true => Work::Broken(obstacle.to_string()),
            false => Work::NotRun(obstacle.summary().to_owned()),
        });
        Ok(Self { variant, suite, expected, work })
    }

    pub fn sysroot(&self) -> Option<&Arc<Task>> {
        match &self.work {
            Work::OnTarget(task, _) => task.dependencies.first().map(|(_, sysroot)| sysroot),
            _ => None,
        }
    }

    pub fn key(&self) -> Key {
        let inputs = Inputs::default().with("harness", HARNESS_VERSION).with("suite", self.suite);
        match &self.work {
            Work::OnTarget(task, rig) => inputs.with("tests", &task.key).with("runner", rig.identity()).key(),
            Work::Proof(key) => inputs.with("tests", key).key(),
            Work::Absent | Work::NotRun(_) | Work::Broken(_) => inputs.key(),
        }
    }

    pub fn run(&self, session: &Session) -> Outcome {
        let without_tests = |result| Outcome { result, names: Vec::new() };
        match &self.work {
            Work::Absent => without_tests(CellResult::Absent),
            Work::NotRun(reason) => without_tests(CellResult::NotRun(reason.clone())),
            Work::Broken(error) => without_tests(CellResult::Broken(error.clone())),
            _ => self.run_tests(session).unwrap_or_else(|error| without_tests(CellResult::Broken(error.to_string()))),
        }
    }

    fn run_tests(&self, session: &Session) -> Result<Outcome> {
        let memory = Memory::open(session.toolchain.store, &self.key());
        let select = |names| session.request.select(names, &format!("{} {}", self.variant.target.label(), self.suite));
        let recall = |name: &String| memory.recall(name, &self.expected).filter(|_| !session.request.reruns);
        if let Some(names) = &memory.names
            && let Some(cases) = select(names).into_iter().map(recall).collect()
        {
            return Ok(Outcome { result: CellResult::Ran(cases), names: names.clone() });
        }

        let workspace = match &self.work {
            Work::OnTarget(task, _) => Some(session.engine.workspace(task)?),
            _ => None,
        };
        let harness = self.start(session, workspace.as_ref())?;
        let names = harness.names();
        memory.add_names(&names)?;
        let selected = select(&names);
        let to_run = selected.iter().filter(|name| recall(name).is_none()).count();
        let (suite, variant) = (self.suite, self.variant.name());
        if to_run > 0 {
            report::status(format!("running {to_run} of {suite} for {variant}"));
        }
        let progress = Progress::start(&format!("{suite} for {variant}"), to_run);
        let scratch = session.toolchain.store.plain_scratch()?;
        let cases = parallel::map(session.toolchain.settings.jobs, &selected, |name| {
            if let Some(case) = recall(name) {
                return Ok(case);
            }
            let folder = tempfile::tempdir_in(scratch.path())?;
            let (attempt, time) = session.engine.in_slot(|| {
                let start = Instant::now();
                (harness.run(name, folder.path()), start.elapsed())
            });
            let attempt = attempt?;
            memory.add_result(name, attempt.verdict)?;
            let case = Case { time: Some(time), ..Case::judge(name, attempt, &self.expected) };
            if case.status.is_problem() {
                report::status(format!("{suite} {name} for {variant} {}", case.status.complaint()));
                session.request.keep.iter().try_for_each(|kept| self.keep(folder.path(), kept, name))?;
            }
            progress.advance(1);
            Ok(case)
        })?;
        Ok(Outcome { result: CellResult::Ran(cases), names: names.clone() })
    }

    fn start<'h>(&'h self, session: &'h Session, workspace: Option<&'h Workspace>) -> Result<Box<dyn Harness + 'h>> {
        let (Work::OnTarget(_, rig), Some(workspace)) = (&self.work, workspace) else {
            return Ok(Box::new(session.proofs.of(session.toolchain, self.variant)?));
        };
        let bench = rig.set_up(workspace, session.request.timeout)?;
        Ok(match self.suite {
            Suite::Smoke => Box::new(smoke::Smoke { bench, toolchain: session.toolchain }),
            Suite::Libc => Box::new(picolibc::Tests::configure(bench)?),
            _ => Box::new(session.engine.in_slot(|| lit::Server::start(&bench, self.suite))?),
        })
    }

    fn keep(&self, folder: &Path, kept: &Path, name: &str) -> Result<()> {
        let to = kept.join(self.variant.name()).join(self.suite.to_string()).join(name);
        let files = tree::files(folder)?.into_iter().map(|file| (file.clone(), Content::File(folder.join(file))));
        Output::open_scratch(&to)?.write_set("kept", files.collect())
    }
}

fn is_for_c(suite: Suite) -> bool {
    matches!(suite, Suite::Builtins | Suite::Libc)
}

fn task(variant: &Variant, suite: Suite, runtime: &Runtime) -> Result<Arc<Task>> {
    let parts = if is_for_c(suite) { Parts { cxx: Extent::Nothing, ..variant.parts() } } else { variant.parts() };
    let sysroot = sysroot::task(runtime, parts)?;
    let (inputs, source) = match suite {
        Suite::Libc => return recipe::picolibc::tests(runtime, sysroot),
        Suite::Smoke => (smoke::inputs(), None),
        _ => (lit::inputs(), Some(lit::source(variant, runtime, suite)?)),
    };
    let builtins = sysroot.dependencies.iter().find(|(name, _)| *name == "builtins").cloned();
    let dependencies = [("sysroot", sysroot)].into_iter().chain(builtins).collect();
    let work = engine::Work::Run { files: Vec::new(), plan: Plan::default() };
    Ok(Arc::new(Task::new(&format!("{suite} tests"), runtime.target.label(), inputs, source, dependencies, work)))
}
