//! The report as JUnit XML: a test suite for each variant and suite.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{CellResult, Report, Status, reproduction, timed};
use crate::base::{Error, Result};

pub fn render(report: &Report, command: &[String], is_strict: bool) -> Result<String> {
    let mut xml = quick_junit::Report::new(report.toolchain.as_str());
    for (variant, suite, cell) in report.cells().filter(|(.., cell)| !cell.is_absent()) {
        let class = format!("{variant}.{suite}");
        let mut group = TestSuite::new(class.as_str());
        let mut add = |name: &str, mut status: TestCaseStatus, message: String, text: &str, time| {
            if !matches!(status, TestCaseStatus::Success { .. }) {
                status.set_message(message).set_description(text);
            }
            let mut case = TestCase::new(name, status);
            case.set_classname(class.as_str()).set_time(time);
            group.add_test_case(case);
        };
        let failure = || TestCaseStatus::non_success(NonSuccessKind::Failure);
        match cell {
            CellResult::NotRun(reason) => {
                let status = if is_strict { failure() } else { TestCaseStatus::skipped() };
                add("(all)", status, format!("not run: {reason}"), "", Default::default());
            }
            CellResult::Broken(error) => {
                let status = TestCaseStatus::non_success(NonSuccessKind::Error);
                add("(all)", status, "the suite could not start".into(), error, Default::default());
            }
            _ => {}
        }
        for case in cell.cases() {
            let (status, message) = match &case.status {
                Status::Passed => (TestCaseStatus::success(), String::new()),
                Status::Skipped => (TestCaseStatus::skipped(), "it does not apply to this target".into()),
                Status::ExpectedFailure(reason) => (TestCaseStatus::skipped(), format!("expected failure: {reason}")),
                problem => (failure(), problem.complaint()),
            };
            let again = reproduction(command, variant, suite, &case.name);
            let text = case.status.is_problem().then(|| format!("{}\nto reproduce: {again}", case.output));
            add(&case.name, status, message, &text.unwrap_or_default(), case.time.unwrap_or_default());
        }
        xml.add_test_suite(group);
    }
    let text = xml.to_string().map_err(|error| Error::failed(format!("cannot write JUnit XML: {error}")))?;
    Ok(timed::printable(&text))
}
