//! The suites of the tools that are built from source. Each is its project's `check-NAME` target, which runs lit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;

use super::Request;
use super::cell::{HARNESS_VERSION, Outcome};
use super::memory::Memory;
use super::results::{Attempt, Case, CellResult, Verdict};
use crate::base::{Error, Result, fixed_regex, host, process, report};
use crate::manifest::failures::ExpectedFailure;
use crate::manifest::tools::ninja::Ran;
use crate::manifest::tools::{BuildFolder, Tools};
use crate::store::{Inputs, Store};

/// The one test of a target that does not run lit.
const WHOLE: &str = "all";

#[derive(Deserialize)]
struct Results {
    tests: Vec<Tested>,
}

#[derive(Deserialize)]
struct Tested {
    name: String,
    code: String,
    #[serde(default)]
    output: String,
    elapsed: Option<f64>,
}

/// Each test's attempt and the time that it took, by name.
type Attempts = BTreeMap<String, (Attempt, Duration)>;

pub struct ToolSuite<'a> {
    pub name: &'a str,
    pub store: &'a Store,
    pub tools: &'a Tools<'a>,
    pub jobs: usize,
    pub request: &'a Request,
    pub expected: Vec<&'a ExpectedFailure>,
}

/// lit writes `Clang :: Driver/a.c`, and its unit tests have a suite of their own.
fn name_of(in_lit: &str) -> Option<String> {
    let (suite, path) = in_lit.trim().split_once(" :: ")?;
    Some(if suite.to_lowercase().contains("unit") { format!("Unit/{path}") } else { path.to_owned() })
}

/// The tests that lit lists. It splits a program of unit tests into `PROGRAM/INDEX/COUNT` by the number of cores, so
/// the program counts as one test.
fn listed(list: &str) -> Vec<String> {
    static OF_UNIT: LazyLock<regex::Regex> = LazyLock::new(|| fixed_regex::text(r"^(Unit/.*)/\d+/\d+$"));
    let names = list.lines().filter_map(name_of).map(|name| OF_UNIT.replace(&name, "$1").into_owned());
    Vec::from_iter(BTreeSet::from_iter(names))
}

/// What became of each of `names`. lit reports a program of unit tests by its cases, as `PROGRAM/GROUP/CASE`, and the
/// worst of them stands for the program.
fn attempts_of(results: Results, names: &[&String]) -> Attempts {
    let mut parts: BTreeMap<&str, Vec<Tested>> = names.iter().map(|name| (name.as_str(), Vec::new())).collect();
    for test in results.tests.into_iter().filter(|test| test.code != "EXCLUDED") {
        let Some(name) = name_of(&test.name) else { continue };
        let mut owners = std::iter::successors(Some(name.as_str()), |name| Some(name.rsplit_once('/')?.0));
        if let Some(tests) = owners.find(|owner| parts.contains_key(*owner)).and_then(|owner| parts.get_mut(owner)) {
            tests.push(test);
        }
    }
    let severity = |test: &Tested| match Verdict::of_lit(&test.code) {
        Verdict::Skipped => 0,
        Verdict::FailedAsUpstreamExpects => 1,
        Verdict::Passed => 2,
        Verdict::PassedAgainstUpstream => 3,
        Verdict::Failed => 4,
        Verdict::CutOff => 5,
    };
    let whole = |(name, tests): (&str, Vec<Tested>)| {
        let verdict = Verdict::of_lit(&tests.iter().max_by_key(|test| severity(test))?.code);
        let output = String::from_iter(tests.iter().map(|test| test.output.as_str()));
        let time = Duration::try_from_secs_f64(tests.iter().filter_map(|test| test.elapsed).sum()).unwrap_or_default();
        Some((name.to_owned(), (Attempt::new(verdict, &output), time)))
    };
    parts.into_iter().filter_map(whole).collect()
}

/// A regular expression for just these paths. lit tries it on every test, so it branches by folder.
fn pattern<'n>(paths: impl Iterator<Item = &'n str>) -> String {
    let (mut folders, mut branches) = (BTreeMap::<&str, Vec<&str>>::new(), Vec::new());
    for path in paths {
        match path.split_once('/') {
            Some((folder, rest)) => folders.entry(folder).or_default().push(rest),
            None => branches.push(regex::escape(path)),
        }
    }
    for (folder, rest) in folders {
        branches.push(format!("{}/{}", regex::escape(folder), pattern(rest.into_iter())));
    }
    format!("(?:{})", branches.join("|"))
}

impl ToolSuite<'_> {
    pub fn run(&self) -> Outcome {
        self.run_tests()
            .unwrap_or_else(|error| Outcome { result: CellResult::Broken(error.to_string()), names: Vec::new() })
    }

    fn run_tests(&self) -> Result<Outcome> {
        let key = Inputs::default().with("tools", self.tools.record().key()).with("suite", self.name);
        let memory = Memory::open(self.store, &key.with("harness", HARNESS_VERSION).key());
        let recall = |name: &String| memory.recall(name, &self.expected).filter(|_| !self.request.reruns);
        if let Some(names) = &memory.names
            && let Some(cases) = self.request.select(names, self.name).into_iter().map(recall).collect()
        {
            return Ok(Outcome { result: CellResult::Ran(cases), names: names.clone() });
        }

        let folder = self.tools.configure()?;
        report::status(format!("building what the suite `{}` needs", self.name));
        let listing = self.check(&folder, &["--show-tests".into()])?;
        let (names, mut attempts) = match listing.said.split_once("-- Available Tests --") {
            Some((_, list)) => (listed(list), BTreeMap::new()),
            None if listing.has_failed_before(&self.target()) => {
                return Err(folder.failure(&format!("the suite `{}`", self.name), &listing));
            }
            None => {
                let verdict = if listing.succeeded { Verdict::Passed } else { Verdict::Failed };
                let attempt = Attempt::new(verdict, &listing.said);
                (process::words([WHOLE]), BTreeMap::from([(WHOLE.to_owned(), (attempt, Duration::ZERO))]))
            }
        };
        memory.add_names(&names)?;
        let selected = self.request.select(&names, self.name);
        let to_run: Vec<&String> = selected.iter().copied().filter(|name| recall(name).is_none()).collect();
        if attempts.is_empty() && !to_run.is_empty() {
            report::status(format!("running {} of {}", to_run.len(), self.name));
            attempts = self.run_lit(&folder, &to_run, to_run.len() == names.len())?;
        }
        if let Some(lost) = to_run.iter().find(|name| !attempts.contains_key(**name)) {
            return Err(Error::failed(format!("lit gave no result for `{lost}`")));
        }
        attempts.retain(|name, _| selected.binary_search(&name).is_ok());
        let mut cases: Vec<Case> =
            selected.into_iter().filter(|name| !attempts.contains_key(*name)).filter_map(recall).collect();
        for (name, (attempt, time)) in attempts {
            memory.add_result(&name, attempt.verdict)?;
            cases.push(Case { time: Some(time), ..Case::judge(&name, attempt, &self.expected) });
        }
        Ok(Outcome { result: CellResult::Ran(cases), names })
    }

    fn target(&self) -> String {
        format!("check-{}", self.name.trim_end_matches("-extra"))
    }

    fn check(&self, folder: &BuildFolder, lit_options: &[String]) -> Result<Ran> {
        // The options go into a file, since a filter can be longer than a variable may be.
        let scratch = self.store.plain_scratch()?;
        let file = scratch.path().join("options");
        fs_err::write(&file, lit_options.join("\n"))?;
        folder.attempt(self.name, folder.ninja(&[&self.target()]).env("LIT_OPTS", format!("@{}", file.display())))
    }

    fn run_lit(&self, folder: &BuildFolder, names: &[&String], is_all: bool) -> Result<Attempts> {
        let scratch = self.store.plain_scratch()?;
        let file = scratch.path().join("results.json");
        let mut options = vec![format!("--output={}", file.display()), format!("--workers={}", self.jobs)];
        let paths = names.iter().map(|name| name.strip_prefix("Unit/").unwrap_or(name));
        options.extend((!is_all).then(|| format!(r"--filter= :: {}(?:/\d+/\d+)?$", pattern(paths))));
        // lit needs psutil to end a test.
        let psutil = process::output(process::clean(host::PYTHON.program).args(["-c", "import psutil"]))?;
        if psutil.status.success() {
            options.push(format!("--timeout={}", self.request.timeout.as_secs().max(1)));
        } else if self.request.has_own_timeout {
            return Err(Error::bad_input(format!("`--timeout` cannot end the tests of `{}`", self.name))
                .hint("install Python's `psutil`, which lit needs for that"));
        }
        let ran = self.check(folder, &options)?;
        let results = std::fs::read(&file).map_err(|_| folder.failure(&format!("the suite `{}`", self.name), &ran))?;
        Ok(attempts_of(serde_json::from_slice(&results)?, names))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_of_unit_tests_is_one_test_with_its_worst_case() {
        let names =
            listed("  lld :: 1/2\n  lld-Unit :: a/./A/0/2\n  lld-Unit :: a/./A/1/2\n  lld-Unit :: a/./AB/0/1\n");
        assert_eq!(names, ["1/2", "Unit/a/./A", "Unit/a/./AB"]);
        let test = |name: &str, code: &str| Tested {
            name: name.into(),
            code: code.into(),
            output: code.into(),
            elapsed: None,
        };
        let tests = vec![
            test("lld :: 1/2", "EXCLUDED"),
            test("lld-Unit :: a/./A/Typed/0/first", "FAIL"),
            test("lld-Unit :: a/./A/Group/second", "PASS"),
            test("lld-Unit :: a/./AB/Group/first", "PASS"),
            test("lld-Unit :: a/./AB/Group/second", "SKIPPED"),
        ];
        let attempts = attempts_of(Results { tests }, &Vec::from_iter(&names));
        let verdicts = Vec::from_iter(attempts.iter().map(|(name, (attempt, _))| (name.as_str(), attempt.verdict)));
        assert_eq!(verdicts, [("Unit/a/./A", Verdict::Failed), ("Unit/a/./AB", Verdict::Passed)]);
    }
}
