//! The `libc` suite. Meson says which tests picolibc has and how each is built; the shipped libraries take the place
//! of those that it would build.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use super::Harness;
use super::results::{Attempt, Verdict};
use super::rig::Bench;
use crate::base::{Result, process, tree};
use crate::commands::runner;
use crate::engine::upstream::{meson, ninja};
use crate::engine::{Priority, Work};

/// The exit code with which a test says that it does not apply.
const SKIPPED: u8 = 77;
/// What the tests expect as `argv[0]`.
const PROGRAM: &str = "program-name";

#[derive(Deserialize)]
struct Listed {
    name: String,
    suite: Vec<String>,
    cmd: Vec<String>,
}

#[derive(Deserialize)]
struct Logged {
    result: String,
    command: Vec<String>,
}

struct Test {
    /// Relative to the build folder.
    program: String,
    args: Vec<String>,
    should_fail: bool,
}

pub struct Tests<'a> {
    bench: Bench<'a>,
    tests: BTreeMap<String, Test>,
    /// Ninja's commands, by their output.
    commands: HashMap<String, Vec<String>>,
}

impl<'a> Tests<'a> {
    pub fn configure(bench: Bench<'a>) -> Result<Self> {
        let workspace = bench.workspace;
        let Work::Configure(configure) = &workspace.task.work else {
            return Err(workspace.error("its recipe configures nothing"));
        };
        workspace.write_files(&configure.files)?;
        workspace.watching_probes(|| meson::configure(workspace, &configure.args))?;
        let build = workspace.build_dir();
        let mut listed: Vec<Listed> =
            serde_json::from_slice(&fs_err::read(build.join("meson-info/intro-tests.json"))?)?;
        listed.retain(|test| test.cmd.first().is_some_and(|program| Path::new(program).starts_with(&build)));

        // Only Meson's log says which tests should fail. The cross file runs each as `true`, so those pass unexpectedly.
        listed.iter().filter_map(|test| test.cmd.first()).try_for_each(|program| tree::write(program.as_ref(), ""))?;
        let mut dry_run = workspace.command(&["meson", "test", "--no-rebuild", "--num-processes=1"]);
        if workspace.attempt(Priority::Serial, &mut dry_run)?.status.code().is_none() {
            return Err(process::no_answer("meson", "it was killed"));
        }
        let log = fs_err::read_to_string(build.join("meson-logs/testlog.json"))?;
        let logged = log.lines().map(serde_json::from_str).collect::<Result<Vec<Logged>, _>>()?;

        let describe = |test: Listed| {
            let suite = test.suite.first().and_then(|suite| suite.split_once(':')).map_or("test", |(_, suite)| suite);
            let should_fail =
                logged.iter().any(|run| run.result == "UNEXPECTEDPASS" && run.command.ends_with(&test.cmd));
            let (program, args) = test.cmd.split_first()?;
            let program = Path::new(program).strip_prefix(&build).ok()?.to_string_lossy().into_owned();
            Some((format!("{suite}/{}", test.name), Test { program, args: args.to_vec(), should_fail }))
        };
        let tests = listed.into_iter().filter_map(describe).collect();
        let split = |edge: ninja::Edge| Some((edge.output, shlex::split(&edge.command)?));
        let commands = ninja::edges(workspace)?.into_iter().filter_map(split).collect();
        Ok(Self { bench, tests, commands })
    }

    /// The shipped file that stands for this input of a link.
    fn shipped(&self, word: &str) -> Option<String> {
        // Start-up code is named by the object that it is made of: `picocrt/crt0-semihost.o.p/crt0.c.o`.
        let product = word.split_once(".o.p/").map_or(word.to_owned(), |(product, _)| format!("{product}.o"));
        let file = self.bench.sysroot().join("lib").join(Path::new(&product).file_name()?);
        file.is_file().then(|| file.to_string_lossy().into_owned())
    }

    /// Meson's command, with `output` as its output.
    fn command(&self, words: &[String], output: &Path) -> Result<Command> {
        let (program, args) =
            words.split_first().ok_or_else(|| self.bench.workspace.error("Ninja has an empty command"))?;
        let mut command = self.bench.workspace.command(&[program]);
        // The shipped headers come first, so that they are the ones tested.
        command.arg("-I").arg(self.bench.sysroot().join("include")).args(args).arg("-o").arg(output);
        Ok(command)
    }
}

impl Harness for Tests<'_> {
    fn names(&self) -> Vec<String> {
        self.tests.keys().cloned().collect()
    }

    fn run(&self, name: &str, folder: &Path) -> Result<Attempt> {
        let workspace = self.bench.workspace;
        let test = self.tests.get(name).ok_or_else(|| workspace.error(format!("there is no test `{name}`")))?;
        let link = self.commands.get(&test.program).cloned();
        let mut link = link.ok_or_else(|| workspace.error(format!("Ninja has no command for `{}`", test.program)))?;
        let mut builds = Vec::new();
        for (index, word) in link.iter_mut().enumerate().filter(|(_, word)| **word != test.program) {
            if let Some(shipped) = self.shipped(word) {
                *word = shipped;
            } else if let Some(compile) = self.commands.get(word).filter(|_| word.ends_with(".o")) {
                let object = folder.join(format!("{index}.o"));
                let mut command = self.command(compile, &object)?;
                command.args(["-MF", "/dev/null"]);
                builds.push(command);
                *word = object.to_string_lossy().into_owned();
            }
        }
        // Start-up code may be several objects, which ship as one.
        link.dedup();
        link.extend(self.shipped("libclang_rt.builtins.a").into_iter().chain(["-Wl,--gc-sections".into()]));
        link.extend(self.bench.eld_flags());
        builds.push(self.command(&link, &folder.join(PROGRAM))?);
        let mut run = self.bench.run_command(folder, PROGRAM);
        run.args(&test.args);
        self.bench.attempt(builds, run, |code| match code {
            SKIPPED => Verdict::Skipped,
            _ if runner::was_stopped(code) => Verdict::Failed,
            _ if (code != 0) == test.should_fail => Verdict::Passed,
            _ => Verdict::Failed,
        })
    }
}
