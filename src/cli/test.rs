//! The `test` command.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::manifest_args::{ManifestArgs, VariantArgs};
use super::output;
use crate::base::{Error, Result, report, tree, words};
use crate::commands::suite::{self, CellResult, Report, Request, html, junit, reproduction};
use crate::manifest::Suite;
use crate::manifest::failures::TestPattern;
use crate::manifest::tools::IfMissing;
use crate::store::Store;

const USUAL_TIMEOUT: &str = "300";

#[derive(Args)]
pub struct TestArgs {
    #[command(flatten)]
    manifest: ManifestArgs,
    #[command(flatten)]
    variants: VariantArgs,
    /// Only this suite; may be repeated: smoke, multilib, builtins, libc, unwind, cxxabi, cxx, and for tools that are
    /// built from source, llvm and each project's name [default: all]
    #[arg(long = "suite", value_name = "NAME", value_delimiter = ',')]
    suites: Vec<String>,
    /// Only the tests with this name, in this folder, or that match this glob; may be repeated
    #[arg(long = "test", value_name = "PATTERN")]
    tests: Vec<String>,
    /// Only this many tests of each suite, drawn by the seed
    #[arg(long, value_name = "N")]
    sample: Option<NonZero<usize>>,
    #[arg(long, requires = "sample", default_value = "0")]
    seed: u64,
    /// Only the Kth of N parts of the tests
    #[arg(long, value_name = "K/N", default_value = "1/1", value_parser = shard)]
    shard: (usize, usize),
    /// The time that each test may take
    #[arg(long, value_name = "SECONDS", default_value = USUAL_TIMEOUT, value_parser = super::run::seconds)]
    timeout: Duration,
    /// Also run the tests whose results are remembered
    #[arg(long)]
    rerun: bool,
    /// Fail if a variant cannot be run
    #[arg(long)]
    strict: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a page with the results and the libraries' sizes
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Copy the programs of failed tests here
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(k, n)| k.trim().parse::<usize>().ok().zip(n.trim().parse().ok()));
    numbers.filter(|(k, n)| (1..=*n).contains(k)).map(|(k, n)| (k - 1, n)).ok_or("expected K/N, with K from 1 to N")
}

pub fn run(store: &Store, args: &TestArgs) -> Result<u8> {
    let (manifest, _) = args.manifest.load()?;
    let known = manifest.llvm.all_suites();
    if let Some(unknown) = args.suites.iter().find(|name| !known.iter().any(|known| known.eq_ignore_ascii_case(name))) {
        return Err(Error::bad_input(format!("there is no suite `{unknown}`")).hint(manifest.llvm.suite_hint(unknown)));
    }
    let is_named = |suite: &str| args.suites.iter().any(|name| name.eq_ignore_ascii_case(suite));
    let is_wanted = |suite: &Suite| args.suites.is_empty() || is_named(&suite.to_string());
    // Whoever picks variants is not asking for hours of the compiler's tests.
    let is_for_all = args.suites.is_empty() && args.variants.patterns.is_empty();
    let request = Request {
        suites: Suite::value_variants().iter().copied().filter(is_wanted).collect(),
        names_suites: !args.suites.is_empty(),
        tool_suites: words(manifest.llvm.suites().into_iter().filter(|suite| is_for_all || is_named(suite))),
        tests: args.tests.iter().map(|text| TestPattern::new(text)).collect::<Result<_>>()?,
        sample: args.sample.map(|count| (count.get(), args.seed)),
        shard: args.shard,
        timeout: args.timeout,
        has_own_timeout: args.timeout.as_secs_f64().to_string() != USUAL_TIMEOUT,
        reruns: args.rerun,
        keep: args.keep.clone(),
    };
    check_options(args, &request)?;
    // Empty the reports now, so that a bad path fails before hours of tests, and no old report passes for this run's.
    for file in args.junit.iter().chain(&args.html) {
        let emptied = tree::create_parent(file).and_then(|()| fs_err::write(file, ""));
        emptied.map_err(|error| Error::bad_input(error.to_string()))?;
    }
    // The tools' suites build what they need themselves.
    let if_missing = if request.suites.is_empty() { IfMissing::UseInstalled } else { IfMissing::Build };
    args.manifest.with_tools(store, if_missing, |toolchain| {
        let chosen = toolchain.matching(&args.variants.patterns)?;
        if !chosen.gpus.is_empty() && !request.suites.is_empty() {
            let untested =
                Error::failed("GPU variants have no test suites").hint("`build` and `verify` check their libraries");
            if chosen.cpus.is_empty() || args.strict {
                return Err(untested);
            }
            report::warning(&untested);
        }
        let results = suite::run(toolchain, &chosen.cpus, &request)?;
        let command = [words(["crosskiln", "test"]), args.manifest.words()].concat();
        print(&results, &command)?;
        if let Some(file) = &args.junit {
            fs_err::write(file, junit::render(&results, &command, args.strict)?)?;
        }
        if let Some(file) = &args.html {
            fs_err::write(file, html::render(&results, &command)?)?;
        }
        if args.strict && results.cells().any(|(.., cell)| matches!(cell, CellResult::NotRun(_))) {
            let message = "some variants were not run";
            return Err(Error::failed(message).hint("give them a `board.runner`, or leave out `--strict`"));
        }
        let has_problem = results.cells().any(|(.., cell)| cell.has_problem());
        // A shard gets its tests by chance, so it does not fail if they are all for other targets.
        let is_share_with_tests = args.shard.1 > 1 && results.cases().next().is_some();
        if has_problem || results.has_run_a_test() || is_share_with_tests {
            Ok(has_problem.into())
        } else {
            Err(nothing_ran(&results, args))
        }
    })
}

/// Refuses the options that would have no effect.
fn check_options(args: &TestArgs, request: &Request) -> Result<()> {
    let for_variants = [("--variant", !args.variants.patterns.is_empty()), ("--keep", args.keep.is_some())];
    if let Some((option, _)) = for_variants.iter().find(|(_, is_given)| *is_given && request.suites.is_empty()) {
        return Err(Error::bad_input(format!("`{option}` is for the variants' suites, and these are the tools'"))
            .hint("leave it out"));
    }
    if args.junit.is_some() && args.junit == args.html {
        return Err(Error::bad_input("`--junit` and `--html` name the same file").hint("give each its own"));
    }
    let manifest = args.manifest.path().canonicalize().ok();
    if args.junit.iter().chain(&args.html).any(|report| report.exists() && report.canonicalize().ok() == manifest) {
        return Err(Error::bad_input("the report would overwrite the manifest").hint("give it a file of its own"));
    }
    Ok(())
}

fn nothing_ran(results: &Report, args: &TestArgs) -> Error {
    let error = Error::failed("no test ran, so nothing is known of the libraries");
    if results.cells().any(|(.., cell)| matches!(cell, CellResult::NotRun(_))) {
        error.hint("give the variants a `board.runner`, or install the QEMU that they need")
    } else if results.cases().next().is_some() {
        error.detail("each of these tests says that it does not apply").hint("ask for more tests")
    } else if args.shard.1 > 1 && !results.cells().all(|(.., cell)| cell.is_absent()) {
        error.detail("this shard of the tests is empty").hint("use fewer shards")
    } else {
        error.detail("these variants have none of these suites").hint("look at `--suite` and `--variant`")
    }
}

fn print(results: &Report, command: &[String]) -> Result<()> {
    for (variant, suite, case) in results.cases() {
        let title = format!("`{}` of {suite} for {variant}", case.name);
        if case.status.is_problem() {
            let problem = Error::failed(format!("{title} {}", case.status.complaint())).detail(&case.output);
            output::line(problem.render("FAIL"))?;
            output::line(format!("to reproduce: {}\n", reproduction(command, variant, suite, &case.name)))?;
        } else if let Some(reason) = &case.outdated_reason {
            report::note(format!("{title} passed, though it is known to fail elsewhere: {reason}"));
        }
    }
    // A variant's suites share most reasons.
    let mut remarks: Vec<String> = Vec::new();
    for (variant, _, cell) in results.cells() {
        let remark = match cell {
            CellResult::NotRun(reason) => format!("{variant}: not run: {reason}"),
            CellResult::Broken(error) => format!("{variant}: {error}"),
            _ => continue,
        };
        if !remarks.contains(&remark) {
            output::line(&remark)?;
            remarks.push(remark);
        }
    }
    let mut table = vec![[words(["variant"]), results.suites.clone()].concat()];
    for row in &results.rows {
        table.push([row.variant.clone()].into_iter().chain(row.cells.iter().map(CellResult::summary)).collect());
    }
    output::table(table)?;
    output::line(results.total())
}
