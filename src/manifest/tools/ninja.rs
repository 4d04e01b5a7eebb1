//! Runs Ninja in the tools' build folder, with progress and a log.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use super::BuildFolder;
use crate::base::{Error, Progress, Result, host, process, report};

/// A log of a build of hours should show that it moves.
const STATUS_LINES: usize = 20;

/// How a run of Ninja ended.
pub struct Ran {
    pub succeeded: bool,
    /// Ninja's output, without the lines that count steps.
    pub said: String,
}

impl Ran {
    /// Whether something other than the target's own command failed.
    pub fn has_failed_before(&self, target: &str) -> bool {
        let is_own =
            |line: &str| line.starts_with("FAILED: ") && line.split_whitespace().any(|output| output.ends_with(target));
        !self.succeeded && !self.said.lines().any(is_own)
    }
}

impl BuildFolder<'_> {
    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = process::clean(program);
        process::pass_launcher_settings(&mut command);
        command.current_dir(self.build_dir());
        command
    }

    pub fn ninja(&self, targets: &[&str]) -> Command {
        let mut command = self.command(host::NINJA.program);
        command.arg(format!("-j{}", self.tools.settings.jobs)).args(targets).env("NINJA_STATUS", "[%f/%t] ");
        command
    }

    pub(super) fn make(&self, title: &str, targets: &[&str]) -> Result<()> {
        let root = self.root.display();
        report::status(format!("building {title} in `{root}`; after an interruption, the same command goes on"));
        self.run(title, &mut self.ninja(targets))
    }

    pub(super) fn run(&self, title: &str, ninja: &mut Command) -> Result<()> {
        let ran = self.attempt(title, ninja)?;
        if ran.succeeded { Ok(()) } else { Err(self.failure(title, &ran)) }
    }

    pub fn failure(&self, title: &str, ran: &Ran) -> Error {
        let from_failure = ran.said.find("FAILED: ").and_then(|start| ran.said.get(start..)).unwrap_or(&ran.said);
        let shown = from_failure.lines().take(25).map(|line| line.chars().take(2000).collect::<String>());
        Error::failed(format!("cannot build {title}"))
            .details(shown)
            .hint(format!("the whole log is `{}`", self.root.join("ninja.log").display()))
    }

    /// As `run`, but a failed build is no error.
    pub fn attempt(&self, title: &str, ninja: &mut Command) -> Result<Ran> {
        let mut log = fs_err::OpenOptions::new().create(true).append(true).open(self.root.join("ninja.log"))?;
        let (reader, writer) = std::io::pipe()?;
        host::stop_with_parent(ninja);
        let child = ninja.stdout(writer.try_clone()?).stderr(writer).spawn();
        // Drop the command's ends of the pipe, or reading it would never end.
        ninja.stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = child.map_err(|error| process::cannot_start(ninja, &error))?;
        let (mut said, mut progress) = (String::new(), None);
        for line in BufReader::new(reader).split(b'\n') {
            let line = process::text(&process::without_launcher_secrets(ninja, line?)) + "\n";
            log.write_all(line.as_bytes())?;
            let Some((done, total)) = step_of(&line) else {
                said += &line;
                continue;
            };
            progress.get_or_insert_with(|| Progress::start(title, total)).advance(1);
            if total >= 5 * STATUS_LINES && done % (total / STATUS_LINES) == 0 {
                report::status(format!("{title}: {done} of {total} steps"));
            }
        }
        Ok(Ran { succeeded: child.wait()?.success(), said })
    }
}

fn step_of(line: &str) -> Option<(usize, usize)> {
    let (done, total) = line.strip_prefix('[')?.split_once("] ")?.0.split_once('/')?;
    done.parse().ok().zip(total.parse().ok())
}
