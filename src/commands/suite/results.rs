//! What became of each test, and the words for it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::timed;
use crate::base::{fixed_regex, process};
use crate::manifest::Variant;
use crate::manifest::failures::ExpectedFailure;

/// The row of the tools' suites. No variant can have this name.
const TOOLS: &str = "(tools)";

/// What a harness says of a test, before our expectations are applied.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Passed,
    Failed,
    /// The test itself says that it does not apply.
    Skipped,
    /// The test itself says that it fails here, and it did.
    FailedAsUpstreamExpects,
    /// The test itself says that it fails here, and it passed.
    PassedAgainstUpstream,
    /// A tool was killed or could not start, or the time ran out. It is never an expected failure.
    CutOff,
}

impl Verdict {
    pub fn of_lit(code: &str) -> Self {
        match code {
            "PASS" | "FLAKYPASS" => Self::Passed,
            "UNSUPPORTED" | "SKIPPED" => Self::Skipped,
            "XFAIL" => Self::FailedAsUpstreamExpects,
            "XPASS" => Self::PassedAgainstUpstream,
            "TIMEOUT" | "UNRESOLVED" => Self::CutOff,
            _ => Self::Failed,
        }
    }
}

pub struct Attempt {
    pub verdict: Verdict,
    pub output: String,
}

impl Attempt {
    /// `output` has the test's commands, with all that they said and how they ended. If one was cut off, the verdict
    /// counts for nothing: a test that is meant to fail would even pass.
    pub fn new(verdict: Verdict, output: &str) -> Self {
        static SIGNS: LazyLock<regex::Regex> = LazyLock::new(|| {
            fixed_regex::text(concat!(
                // Exit codes as we and lit print them. The program's own faults and aborts end in other signals.
                r"(?m)(^exit code|^Exit Code:|command failed with exit status:) (126|127|129|130|137|143|254|-1|-2|-9|-15)$",
                r"|^error: cannot run `|^error: `.*` gave no answer|QEMU was killed by signal|QEMU ended before it started",
            ))
        });
        let is_starved = verdict != Verdict::Passed && process::starvation(output).is_some();
        let verdict =
            if is_starved || SIGNS.is_match(&output.replace("\n# | ", "\n")) { Verdict::CutOff } else { verdict };
        Self { verdict, output: timed::shortened(output.as_bytes()).trim_end().to_owned() }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    /// Each with the reason why it was expected to fail.
    ExpectedFailure(String),
    UnexpectedPass(String),
}

impl Status {
    pub fn judge(verdict: Verdict, expected: Option<&ExpectedFailure>) -> Self {
        const UPSTREAM: &str = "upstream marks it so";
        match (verdict, expected) {
            (Verdict::Skipped, _) => Self::Skipped,
            (Verdict::FailedAsUpstreamExpects, _) => Self::ExpectedFailure(UPSTREAM.into()),
            (Verdict::Failed | Verdict::PassedAgainstUpstream, Some(entry)) => {
                Self::ExpectedFailure(entry.reason.clone())
            }
            (Verdict::Failed, None) | (Verdict::CutOff, _) => Self::Failed,
            (Verdict::PassedAgainstUpstream, None) => Self::UnexpectedPass(UPSTREAM.into()),
            // Another QEMU, source or option may mend what the built-in list knows of, and its user cannot edit it.
            (Verdict::Passed, Some(entry)) if !entry.is_built_in => Self::UnexpectedPass(entry.reason.clone()),
            (Verdict::Passed, _) => Self::Passed,
        }
    }

    pub fn is_problem(&self) -> bool {
        matches!(self, Self::Failed | Self::UnexpectedPass(_))
    }

    /// What to say of a problem.
    pub fn complaint(&self) -> String {
        match self {
            Self::UnexpectedPass(reason) => format!("passed, and was expected to fail: {reason}"),
            _ => "failed".into(),
        }
    }
}

pub struct Case {
    pub name: String,
    pub status: Status,
    pub output: String,
    /// `None` for a remembered result.
    pub time: Option<Duration>,
    /// The reason of a built-in expected failure that did not happen.
    pub outdated_reason: Option<String>,
}

impl Case {
    pub fn judge(name: &str, attempt: Attempt, expected: &[&ExpectedFailure]) -> Self {
        let expected = expected.iter().copied().find(|entry| entry.test.matches(name));
        let status = Status::judge(attempt.verdict, expected);
        let is_outdated = |entry: &&ExpectedFailure| entry.is_built_in && attempt.verdict == Verdict::Passed;
        Self {
            name: name.to_owned(),
            // Only problems keep their output, since there are thousands of passes.
            output: if status.is_problem() { attempt.output } else { String::new() },
            outdated_reason: expected.filter(is_outdated).map(|entry| entry.reason.clone()),
            status,
            time: None,
        }
    }
}

pub enum CellResult {
    /// The variant has no such library, or the manifest skips the suite.
    Absent,
    /// With the reason.
    NotRun(String),
    /// The libraries could not be built, or the suite could not start.
    Broken(String),
    Ran(Vec<Case>),
}

impl CellResult {
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn cases(&self) -> &[Case] {
        match self {
            Self::Ran(cases) => cases,
            _ => &[],
        }
    }

    pub fn has_problem(&self) -> bool {
        matches!(self, Self::Broken(_)) || self.cases().iter().any(|case| case.status.is_problem())
    }

    pub fn summary(&self) -> String {
        match self {
            Self::NotRun(_) => "not run".into(),
            Self::Broken(_) => "BROKEN".into(),
            _ if self.cases().is_empty() => "-".into(),
            _ => tally(self.cases().iter()),
        }
    }
}

pub fn tally<'a>(cases: impl Iterator<Item = &'a Case>) -> String {
    // In the order that they are shown in.
    let label = |case: &Case| match case.status {
        Status::Failed => (0, "FAILED"),
        Status::UnexpectedPass(_) => (1, "UNEXPECTEDLY PASSED"),
        Status::Passed => (2, "passed"),
        Status::ExpectedFailure(_) => (3, "xfail"),
        Status::Skipped => (4, "skipped"),
    };
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    cases.for_each(|case| *counts.entry(label(case)).or_default() += 1);
    Vec::from_iter(counts.iter().map(|((_, what), count)| format!("{count} {what}"))).join(", ")
}

pub struct Row {
    pub variant: String,
    pub flags: String,
    /// One for each of the report's suites.
    pub cells: Vec<CellResult>,
    pub(super) sysroots: Vec<PathBuf>,
}

impl Row {
    pub(super) fn new(variant: &Variant) -> Self {
        let flags = process::shell_join(&variant.stated.flags);
        Self { variant: variant.name().to_owned(), flags, cells: Vec::new(), sysroots: Vec::new() }
    }

    pub(super) fn of_tools(cells: Vec<CellResult>) -> Self {
        Self { variant: TOOLS.into(), flags: String::new(), cells, sysroots: Vec::new() }
    }
}

pub struct Report {
    pub toolchain: String,
    pub compiler: String,
    pub suites: Vec<String>,
    pub rows: Vec<Row>,
}

impl Report {
    /// Each cell, with its variant's name.
    pub fn cells(&self) -> impl Iterator<Item = (&str, &str, &CellResult)> {
        self.rows.iter().flat_map(|row| {
            self.suites.iter().zip(&row.cells).map(|(suite, cell)| (&*row.variant, suite.as_str(), cell))
        })
    }

    pub fn cases(&self) -> impl Iterator<Item = (&str, &str, &Case)> {
        self.cells().flat_map(|(variant, suite, cell)| cell.cases().iter().map(move |case| (variant, suite, case)))
    }

    /// Whether any test got as far as a result, now or in an earlier run.
    pub fn has_run_a_test(&self) -> bool {
        self.cases().any(|(.., case)| case.status != Status::Skipped)
    }

    pub fn total(&self) -> String {
        let remembered = self.cases().filter(|(.., case)| case.time.is_none()).count();
        match (tally(self.cases().map(|(.., case)| case)), remembered) {
            (all, _) if all.is_empty() => "no tests ran".into(),
            (all, 0) => all,
            (all, _) => format!("{all}; {remembered} remembered from earlier runs"),
        }
    }
}

/// The command that runs one test again. `command` is `crosskiln test` with the manifest's arguments.
pub fn reproduction(command: &[String], variant: &str, suite: &str, test: &str) -> String {
    let variant = (variant != TOOLS).then(|| format!("--variant={variant}"));
    let own = [format!("--suite={suite}"), format!("--test={test}"), "--rerun".into()];
    process::shell_join(command.iter().chain(&variant).chain(&own))
}
