//! Configures with a `configure` script, and asks make for its compiles.
//!
//! The engine runs those. Then make itself runs, finds the objects up to date, and does whatever else is left.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::configure::{action, relative};
use crate::base::{Result, process, tree, words};
use crate::engine::{Action, Install, LLVM, Make, Operation, Plan, Priority, Workspace};

const DRY_RUN: &str = "tmp/dry-run";
const ARCHIVER: &str = "llvm-ar ";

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
    let headers = Plan { actions: Vec::new(), installs: make.headers.clone() };
    match make.library_goals.is_empty() {
        true => Ok((headers, Plan::default())),
        false => Ok((headers, plan(workspace, &make.library_goals, &make.libraries)?)),
    }
}

/// The plan for some goals of the workspace's Makefile.
pub fn plan(workspace: &Workspace, goals: &[String], installs: &[Install]) -> Result<Plan> {
    // Times mean nothing in another workspace: a patched source is newer than what was configured from it.
    let is_old = |file: &str| format!("--old-file={file}");
    let own_files = ["Makefile", "config.status", "config.h", "stamp-h1"].map(is_old);
    let dry_run =
        workspace.run(Priority::Serial, workspace.command(&["make", "-n", "V=1"]).args(own_files).args(goals))?;
    let dry_run = process::text(&dry_run.stdout);
    fs_err::write(workspace.root().join(DRY_RUN), &dry_run)?;
    // A header that is generated for one object, as musl's `version.h` is, must be there before the compiles.
    for line in dry_run.lines() {
        let written = line.rsplit_once("> ").map(|(_, file)| file);
        if let Some(header) = written.filter(|file| file.ends_with(".h") && !file.contains(' ')) {
            tree::create_parent(&workspace.build_dir().join(header))?;
            workspace.run_script(line)?;
        }
    }
    let compile = |line: &str| {
        let line = without_source_lookup(&workspace.build_dir(), line).replacen("../llvm", &workspace.expand(LLVM), 1);
        Some(action(workspace, &line, String::new())).filter(|action| action.as_compile().is_some())
    };
    let mut actions: Vec<Action> = dry_run.lines().filter_map(compile).collect();
    let configured = tree::files(&workspace.build_dir())?.into_iter().map(|file| is_old(&file.to_string_lossy()));
    let made = actions.iter().map(|action| is_old(&action.output)).chain(configured);
    let script = process::shell_join(words(["make"]).into_iter().chain(made).chain(goals.to_vec()));
    actions.push(Action::opaque(script, ""));
    Ok(Plan { actions, installs: installs.to_vec() })
}

/// Actions and installs for the archives and start files that make would build from the compiles in `libraries`.
pub fn listing(workspace: &Workspace, prefix: &str, make: &Make, libraries: &Plan) -> Result<Plan> {
    // A rule may work out its members in the shell, so it is run, with `echo` for an archiver.
    let dry_run = fs_err::read_to_string(workspace.root().join(DRY_RUN))?.replace("\\\n", " ");
    let rules = dry_run.lines().filter(|line| line.contains(ARCHIVER) && !line.contains("llvm-ar x "));
    let script = String::from_iter(rules.map(|line| format!("({})\n", line.replace(ARCHIVER, "echo "))));
    fs_err::write(workspace.root().join("tmp/archives.sh"), script)?;
    let said = workspace.attempt(Priority::Serial, &mut workspace.command(&["sh", "../tmp/archives.sh"]))?;
    let said = process::text(&said.stdout);
    let archives = said.lines().filter_map(|line| {
        let mut words = line.split_whitespace().skip(1);
        Some((words.next().filter(|archive| archive.ends_with(".a"))?, Vec::from_iter(words)))
    });
    let archives = Vec::from_iter(archives);

    let name = |path: &str| tree::name(path.as_ref());
    let compiled = HashSet::<&str>::from_iter(libraries.actions.iter().map(|action| action.output.as_str()));
    let listed = archives.iter().flat_map(|(_, members)| members).filter(|member| compiled.contains(*member));
    let by_name = HashMap::<String, &str>::from_iter(listed.map(|member| (name(member), *member)));
    let beside_archives = |file: &str| Install::new(file, &format!("{prefix}lib/{}", name(file)));
    let mut listing = Plan::default();
    for (archive, members) in &archives {
        // newlib takes some members out of `libm.a` and puts them into `libc.a`.
        let original = |member: &&str| match by_name.get(&name(member)) {
            Some(original) if !compiled.contains(member) => original.to_string(),
            _ => member.to_string(),
        };
        let archiver = Operation::Archive(vec![format!("{LLVM}/llvm-ar"), "qcsD".into()]);
        listing.actions.push(Action::new(archiver, archive).reading(members.iter().map(original)));
        let named = Vec::from_iter(make.libraries.iter().filter(|install| install.from == *archive).cloned());
        listing.installs.extend(if named.is_empty() { vec![beside_archives(archive)] } else { named });
    }
    let outputs = libraries.actions.iter().map(|action| action.output.as_str());
    let start_files = outputs.filter(|output| make.start_files.is_some_and(|folder| output.starts_with(folder)));
    listing.installs.extend(start_files.map(beside_archives));
    Ok(listing)
}

/// Automake writes an input as `` `test -f 'a.c' || echo '../src/'`a.c ``, in case it was generated.
fn without_source_lookup(build: &Path, line: &str) -> String {
    let simplified = || {
        let (before, lookup) = line.split_once("`test -f '")?;
        let (folder, after) = lookup.split_once("|| echo '")?.1.split_once("'`")?;
        let is_generated = build.join(lookup.split_once('\'')?.0).is_file();
        Some(format!("{before}{}{after}", if is_generated { "" } else { folder }))
    };
    simplified().unwrap_or_else(|| line.to_owned())
}
