//! The report as one self-contained page.

use std::collections::BTreeSet;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{CellResult, Report, Status, library_sizes, reproduction, timed};
use crate::base::Result;

pub fn render(report: &Report, command: &[String]) -> Result<String> {
    let title = format!("Tests of {}", report.toolchain);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("support/report.css"))) }
            }
            body {
                h1 { (title) }
                p { "With clang " (report.compiler) ": " (report.total()) "." }
                (results(report))
                (details(report, command))
                (sizes(report)?)
            }
        }
    };
    Ok(timed::printable(&page.into_string()))
}

fn results(report: &Report) -> Markup {
    let class = |cell: &CellResult| match cell {
        _ if cell.has_problem() => "bad",
        CellResult::NotRun(_) => "unknown",
        _ if cell.cases().iter().any(|case| case.status == Status::Passed) => "good",
        _ => "",
    };
    html! {
        table {
            tr { th { "Variant" } @for suite in &report.suites { th { (suite) } } }
            @for row in &report.rows {
                tr {
                    th { (row.variant) small { (row.flags) } }
                    @for (suite, cell) in report.suites.iter().zip(&row.cells) {
                        td class=(class(cell)) {
                            @if has_details(cell) {
                                a href={ "#" (row.variant) "." (suite) } { (cell.summary()) }
                            } @else {
                                (cell.summary())
                            }
                        }
                    }
                }
            }
        }
    }
}

fn has_details(cell: &CellResult) -> bool {
    let is_expected = |status: &Status| matches!(status, Status::ExpectedFailure(_));
    cell.has_problem()
        || matches!(cell, CellResult::NotRun(_))
        || cell.cases().iter().any(|case| is_expected(&case.status))
}

fn details(report: &Report, command: &[String]) -> Markup {
    let mut cells: Vec<_> = report.cells().filter(|(.., cell)| has_details(cell)).collect();
    cells.sort_by_key(|(.., cell)| !cell.has_problem());
    html! {
        @if !cells.is_empty() { h2 { "Details" } }
        @for (variant, suite, cell) in cells {
            h3 id={ (variant) "." (suite) } { (variant) ": " (suite) }
            @if let CellResult::NotRun(reason) = cell { p { "Not run: " (reason) "." } }
            @if let CellResult::Broken(error) = cell { pre { (error) } }
            @for case in cell.cases() {
                @if let Status::ExpectedFailure(reason) = &case.status {
                    p { code { (case.name) } " failed as expected: " (reason) }
                } @else if case.status.is_problem() {
                    details open {
                        summary { code { (case.name) } " " (case.status.complaint()) }
                        pre { (case.output) }
                        p { "To reproduce: " code { (reproduction(command, variant, suite, &case.name)) } }
                    }
                }
            }
        }
    }
}

fn sizes(report: &Report) -> Result<Markup> {
    let sizes = report.rows.iter().map(|row| library_sizes(&row.sysroots)).collect::<Result<Vec<_>>>()?;
    let libraries: BTreeSet<&String> = sizes.iter().flat_map(|sizes| sizes.keys()).collect();
    Ok(html! {
        @if !libraries.is_empty() {
            h2 { "Library sizes" }
            p { "KiB of code and data in each library that was tested. A program links only what it uses." }
            table {
                tr { th { "Variant" } @for library in &libraries { th { (library) } } }
                @for (row, sizes) in report.rows.iter().zip(&sizes) {
                    tr {
                        th { (row.variant) }
                        @for library in &libraries {
                            td.number { (sizes.get(*library).map_or("-".into(), |size| format!("{:.1}", *size as f64 / 1024.0))) }
                        }
                    }
                }
            }
        }
    })
}
