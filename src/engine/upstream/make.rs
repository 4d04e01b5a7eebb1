//! Configures with a `configure` script, and asks make for its compiles.
//!
//! The engine runs those. Then make itself runs, finds the objects up to date, and does whatever else is left.

use super::configure::{action, relative};
use crate::base::{Result, process, tree, words};
use crate::engine::{Action, LLVM, Make, Plan, Priority, Workspace};

/// The plans for the headers and for the libraries.
pub fn configure(workspace: &Workspace, args: &[String], make: &Make) -> Result<(Plan, Plan)> {
    workspace.run(Priority::Serial, &mut workspace.command(&[&words(["sh"]), args].concat()))?;
    // make will run again in another workspace, so its files must not name this one.
    for makefile in ["Makefile", "config.mak"].map(|name| workspace.build_dir().join(name)) {
        if makefile.is_file() && !makefile.is_symlink() {
            tree::write(&makefile, relative(workspace, &fs_err::read_to_string(&makefile)?))?;
        }
    }
    workspace.run(Priority::Serial, workspace.command(&["make"]).args(&make.header_goals))?;

    let dry_run =
        workspace.run(Priority::Serial, workspace.command(&["make", "-n", "V=1"]).args(&make.library_goals))?;
    let dry_run = process::text(&dry_run.stdout);
    // A header that is generated for one object, as musl's `version.h` is, must be there before the compiles.
    for line in dry_run.lines() {
        let written = line.rsplit_once("> ").map(|(_, file)| file);
        if let Some(header) = written.filter(|file| file.ends_with(".h") && !file.contains(' ')) {
            tree::create_parent(&workspace.build_dir().join(header))?;
            workspace.run_script(line)?;
        }
    }
    let compile = |line: &str| {
        let line = without_source_lookup(line).replacen("../llvm", &workspace.expand(LLVM), 1);
        Some(action(workspace, &line, String::new())).filter(|action| action.as_compile().is_some())
    };
    let mut actions: Vec<Action> = dry_run.lines().filter_map(compile).collect();
    // Times mean nothing in the next workspace: a patched source is newer than what was configured from it.
    let configured = tree::files(&workspace.build_dir())?.into_iter().map(|file| file.to_string_lossy().into_owned());
    let made = actions.iter().map(|action| action.output.clone()).chain(configured);
    let objects = made.map(|file| format!("--old-file={file}"));
    let script = process::shell_join(words(["make"]).into_iter().chain(objects).chain(make.library_goals.clone()));
    actions.push(Action::opaque(script, ""));
    let headers = Plan { actions: Vec::new(), installs: make.headers.clone() };
    Ok((headers, Plan { actions, installs: make.libraries.clone() }))
}

/// Automake writes an input as `` `test -f 'a.c' || echo '../src/'`a.c ``, in case it was generated.
fn without_source_lookup(line: &str) -> String {
    let simplified = || {
        let (before, lookup) = line.split_once("`test -f '")?;
        let (folder, after) = lookup.split_once("|| echo '")?.1.split_once("'`")?;
        Some(format!("{before}{folder}{after}"))
    };
    simplified().unwrap_or_else(|| line.to_owned())
}
