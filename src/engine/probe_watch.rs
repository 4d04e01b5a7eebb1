//! Notices a probe of upstream's configure whose tool was killed or starved.
//!
//! CMake, Meson and Autoconf take any failure of a probe for the answer "no", and the result then lacks a feature. So
//! their tools run through scripts that note each start and each exit code.

use std::path::{Path, PathBuf};

use crate::base::{Result, host, process, shell_join, tree};

/// Where the build systems keep what their probes said.
const LOGS: [&str; 4] =
    ["CMakeFiles/CMakeError.log", "CMakeFiles/CMakeConfigureLog.yaml", "meson-logs/meson-log.txt", "config.log"];
const STARTED: &str = "started";

pub struct ProbeWatch {
    notes: PathBuf,
    logs: [PathBuf; 4],
}

impl ProbeWatch {
    /// The scripts write to the file `notes`. What an earlier configure left there or in its logs is removed.
    pub fn start(notes: PathBuf, build_folder: &Path) -> Result<Self> {
        let logs = LOGS.map(|log| build_folder.join(log));
        logs.iter().chain([&notes]).try_for_each(|file| tree::remove_if_present(file))?;
        Ok(Self { notes, logs })
    }

    /// Writes a script that stands in for `program`. With `None`, the script is a launcher: it runs its arguments.
    /// The shell text `shortcut` comes first, and may answer in the program's place.
    pub fn write_script(&self, script: &Path, name: &str, program: Option<&Path>, shortcut: &str) -> Result<()> {
        let (name, notes) = (shell_join([name]), shell_join([self.notes.to_string_lossy()]));
        let program = shell_join(program.map(Path::to_string_lossy));
        let lines = format!(
            "#!/bin/sh\n{shortcut}echo {STARTED} {name} >>{notes}\n{program} \"$@\"\ncode=$?\necho $code {name} >>{notes}\nexit $code\n"
        );
        tree::write(script, lines)?;
        Ok(host::set_mode(script, 0o755)?)
    }

    /// Fails if a tool gave no answer, whatever the build system made of that.
    pub fn finish(self, title: &str) -> Result<()> {
        let read = |path: &PathBuf| process::text(&std::fs::read(path).unwrap_or_default());
        let (notes, logs) = (read(&self.notes), self.logs.each_ref().map(read));
        let starved = || logs.iter().find_map(|log| process::starvation(log)).map(|line| ("a probe", line.to_owned()));
        match unnatural_end(&notes).or_else(starved) {
            Some((tool, cause)) => Err(process::no_answer(tool, &cause).detail(format!("while making {title}"))),
            None => Ok(()),
        }
    }
}

/// A tool that did not end by itself, and what happened to it.
fn unnatural_end(notes: &str) -> Option<(&str, String)> {
    let mut running = Vec::new();
    for (event, tool) in notes.lines().filter_map(|line| line.split_once(' ')) {
        if event == STARTED {
            running.push(tool);
        } else if let Some(cause) = event.parse().ok().and_then(process::unnatural_end) {
            return Some((tool, cause));
        } else if let Some(place) = running.iter().position(|other| *other == tool) {
            running.swap_remove(place);
        }
    }
    running.first().map(|tool| (*tool, "it was killed".into()))
}
