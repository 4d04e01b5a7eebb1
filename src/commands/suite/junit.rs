//! The report as JUnit XML: a test suite for each variant and suite.

use std::io;
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use quick_xml::writer::ElementWriter;

use super::{CellResult, Report, Status, reproduction, timed};
use crate::base::{Result, process};

const FAILURE: &str = "failure";
const ERROR: &str = "error";
const SKIPPED: &str = "skipped";

struct TestCase<'a> {
    name: &'a str,
    time: Duration,
    /// The element that says why it did not pass, with its message and its text.
    outcome: Option<(&'static str, String, String)>,
}

pub fn render(report: &Report, command: &[String], is_strict: bool) -> Result<String> {
    let mut suites = Vec::new();
    for (variant, suite, cell) in report.cells().filter(|(.., cell)| !cell.is_absent()) {
        let of_whole_suite = match cell {
            CellResult::NotRun(reason) => {
                Some((if is_strict { FAILURE } else { SKIPPED }, format!("not run: {reason}"), String::new()))
            }
            CellResult::Broken(error) => Some((ERROR, "the suite could not start".into(), error.clone())),
            _ => None,
        };
        let mut cases = Vec::new();
        cases.extend(of_whole_suite.map(|outcome| TestCase {
            name: "(all)",
            time: Duration::ZERO,
            outcome: Some(outcome),
        }));
        for case in cell.cases() {
            let outcome = match &case.status {
                Status::Passed => None,
                Status::Skipped => Some((SKIPPED, "it does not apply to this target".into(), String::new())),
                Status::ExpectedFailure(reason) => {
                    Some((SKIPPED, format!("expected failure: {reason}"), String::new()))
                }
                problem => {
                    let again = reproduction(command, variant, suite, &case.name);
                    Some((FAILURE, problem.complaint(), format!("{}\nto reproduce: {again}", case.output)))
                }
            };
            cases.push(TestCase { name: &case.name, time: case.time.unwrap_or_default(), outcome });
        }
        suites.push((format!("{variant}.{suite}"), cases));
    }

    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 4);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all = Vec::from_iter(suites.iter().flat_map(|(_, cases)| cases));
    with_counts(xml.create_element("testsuites"), &report.toolchain, &all).write_inner_content(|xml| {
        for (class, cases) in &suites {
            with_counts(xml.create_element("testsuite"), class, &Vec::from_iter(cases))
                .write_inner_content(|xml| cases.iter().try_for_each(|case| write_case(xml, class, case)))?;
        }
        Ok(())
    })?;
    Ok(timed::printable(&process::text(&xml.into_inner())) + "\n")
}

fn with_counts<'a>(element: ElementWriter<'a, Vec<u8>>, name: &str, cases: &[&TestCase]) -> ElementWriter<'a, Vec<u8>> {
    let count = |kind| cases.iter().filter(|case| matches!(&case.outcome, Some((own, ..)) if *own == kind)).count();
    let counts =
        [("tests", cases.len()), ("skipped", count(SKIPPED)), ("errors", count(ERROR)), ("failures", count(FAILURE))];
    let named = element.with_attribute(("name", name));
    counts.iter().fold(named, |element, (name, count)| element.with_attribute((*name, count.to_string().as_str())))
}

fn write_case(xml: &mut Writer<Vec<u8>>, class: &str, case: &TestCase) -> io::Result<()> {
    let time = format!("{:.3}", case.time.as_secs_f64());
    let element =
        xml.create_element("testcase").with_attributes([("name", case.name), ("classname", class), ("time", &time)]);
    let Some((kind, message, text)) = &case.outcome else { return element.write_empty().map(drop) };
    let write_outcome = |xml: &mut Writer<Vec<u8>>| {
        let outcome = xml.create_element(*kind).with_attribute(("message", message.as_str()));
        outcome.write_text_content(BytesText::new(text)).map(drop)
    };
    element.write_inner_content(write_outcome).map(drop)
}
