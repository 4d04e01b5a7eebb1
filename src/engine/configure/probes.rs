//! Notices a probe of upstream's configure whose tool was killed or starved.
//!
//! CMake, Meson and Autoconf take any failure of a probe for the answer "no", and the library then lacks a feature. So
//! while they run, each tool is a script that notes its start and its exit code.

use std::path::Path;

use crate::engine::Workspace;
use crate::error::Result;
use crate::host;
use crate::process::{self, shell_join};
use crate::store::tree;

/// The LLVM tools that probes run, by the start of their names. Each `clang` is one too.
const WATCHED: [&str; 6] = ["ld.", "llvm-ar", "llvm-nm", "llvm-objdump", "llvm-ranlib", "llvm-readelf"];
/// Where the build systems keep what their probes said.
const LOGS: [&str; 4] =
    ["CMakeFiles/CMakeError.log", "CMakeFiles/CMakeConfigureLog.yaml", "meson-logs/meson-log.txt", "config.log"];
const NOTES: &str = "tmp/tools.log";
const STARTED: &str = "started";

/// Runs `configure` with the watched tools. It fails if one gave no answer, whatever `configure` made of that.
pub fn watch<T>(workspace: &Workspace, configure: impl FnOnce() -> Result<T>) -> Result<T> {
    let (tools, real) = (workspace.root().join("llvm"), workspace.root().join("real-llvm"));
    fs_err::rename(&tools, &real)?;
    write_tools(workspace, &real, &tools)?;
    let outcome = configure();
    fs_err::remove_dir_all(&tools)?;
    fs_err::rename(&real, &tools)?;

    let read = |path: &Path| process::text(&std::fs::read(path).unwrap_or_default());
    let logs = LOGS.map(|log| read(&workspace.build_dir().join(log)));
    let starved = || logs.iter().find_map(|log| process::starvation(log)).map(|line| ("a probe", line.to_owned()));
    match unnatural_end(&read(&workspace.root().join(NOTES))).or_else(starved) {
        Some((tool, cause)) => {
            Err(process::no_answer(tool, &cause).detail(format!("while making {}", workspace.task.record.title())))
        }
        None => outcome,
    }
}

fn write_tools(workspace: &Workspace, real: &Path, tools: &Path) -> Result<()> {
    let notes = workspace.root().join(NOTES);
    let script = |name: &str, program: &Path| {
        let [name, notes, program] =
            [name, &notes.to_string_lossy(), &program.to_string_lossy()].map(|word| shell_join([word]));
        format!(
            "#!/bin/sh\necho {STARTED} {name} >>{notes}\n{program} \"$@\"\ncode=$?\necho $code {name} >>{notes}\nexit $code\n"
        )
    };
    let write = |name: &str, program: &Path| {
        tree::write(&tools.join(name), script(name, program)).and_then(|()| host::set_mode(&tools.join(name), 0o755))
    };
    fs_err::create_dir(tools)?;
    for item in fs_err::read_dir(real)? {
        let (name, program) = item.map(|item| (item.file_name(), item.path()))?;
        let text = name.to_string_lossy();
        if is_clang(&text) || WATCHED.iter().any(|start| text.starts_with(start)) {
            write(&text, &program)?;
        } else {
            host::symlink(program, tools.join(&name))?;
        }
    }
    // CMake builds each probe with Ninja.
    if let Ok(ninja) = host::NINJA.find() {
        write(host::NINJA.program, &ninja)?;
    }
    Ok(())
}

fn is_clang(name: &str) -> bool {
    ["clang", "clang++"].contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-'))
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
