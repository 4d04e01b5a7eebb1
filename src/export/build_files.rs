//! Stand-alone build files for a manifest's own libraries, programs and classic trees.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{makefile, ninja};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::gpu::Job;
use crate::library::RuntimeFlags;
use crate::process::{shell_join, words};
use crate::recipe::graph::Graph;
use crate::source::{Address, Location, Project, Source};
use crate::store::{self, tree};
use crate::toolchain::{Chosen, Toolchain, library};
use crate::user_files::Output;
use crate::{host, sysroot};

const INSTALL_SCRIPT: &str = "install.sh";
const RUNTIMES: &str = "runtimes";
/// The variables that a build file sets to run crosskiln again. Those that can hold a credential are not among them.
const KEPT_VARIABLES: [&str; 7] =
    ["CC", "CXX", "CROSSKILN_BATCH", "CROSSKILN_HOME", "CROSSKILN_JOBS", "CROSSKILN_LLVM", "CROSSKILN_OFFLINE"];

/// What a build file is written from.
pub struct Build {
    /// All variants' work, with installs relative to the tree.
    pub graph: Graph,
    pub install: String,
    /// The command that writes the file again.
    pub regenerate: String,
}

/// `command` is the one that asked for it. Returns the file.
pub fn write(
    toolchain: &Toolchain,
    chosen: &Chosen,
    is_ninja: bool,
    out: &Path,
    command: &[String],
) -> Result<PathBuf> {
    let (planner, gpu_jobs) = (toolchain.planner()?, toolchain.gpu_jobs(&chosen.gpus)?);
    let root = std::path::absolute(out)?;
    let mut all = Graph { watched: toolchain.manifest.path.iter().cloned().collect(), ..Graph::default() };
    let mut join = |graph: Graph, prefix: &Path| {
        let place = |to: String| prefix.join(to).to_string_lossy().into_owned();
        all.actions.extend(graph.actions);
        all.installs.extend(graph.installs.into_iter().map(|(from, to)| (from, place(to))));
        all.links.extend(graph.links.into_iter().map(|(link, to)| (place(link), to)));
        all.watched.extend(graph.watched);
    };
    let (sources, mut runtimes) = (toolchain.sources(&chosen.cpus)?, Vec::new());
    for (planner, variant) in
        planner.iter().flat_map(|planner| chosen.cpus.iter().map(move |variant| (planner, variant)))
    {
        let (runtime, folder) = (toolchain.runtime(variant, &sources), format!("{RUNTIMES}/{}", variant.name()));
        let mut graph = planner.graph(variant, || RuntimeFlags::of(&runtime, variant, &root.join(&folder)))?;
        if planner.needs_runtime() {
            // Its headers are found by their times, and its libraries by this file's.
            let mark = format!("{folder}.key");
            graph
                .actions
                .iter_mut()
                .filter(|action| action.compile.is_none())
                .for_each(|action| action.inputs.push((&mark).into()));
            runtimes.push((folder, mark, sysroot::task(&runtime, variant.parts())?));
        }
        join(graph, &library::prefix(variant));
    }
    for wanted in gpu_jobs {
        if let Job::Classic(classic) = wanted.job {
            join(classic.graph, Path::new(""));
        }
    }
    if all.actions.is_empty() {
        return Err(Error::bad_input("the manifest has no library, program or classic tree of its own")
            .hint("add a `[[library]]`; upstream's runtimes are built by `crosskiln build`"));
    }
    if let Some(action) = all.actions.iter().find(|action| action.script.contains(['\n', '\r'])) {
        return Err(Error::bad_input(format!(
            "the command for `{}` has a line break, which a build file cannot hold",
            action.output
        )));
    }
    let all_sources = toolchain.all_sources(chosen, &sources, planner.as_ref())?;
    for source in &all_sources {
        all.watched.extend(files_of(source)?);
    }
    let mut places = BTreeSet::new();
    all.installs.retain(|(_, to)| places.insert(to.clone()));
    all.watched = all.watched.into_iter().collect::<BTreeSet<_>>().into_iter().collect();

    let mut output = Output::open(out, &toolchain.inputs(chosen, &all_sources, &[&all]).except(&root.join(RUNTIMES)))?;
    let engine = Engine::new(toolchain.store, toolchain.compiler, toolchain.settings.clone());
    // Copies, so that the files go on working without the store.
    for (folder, mark, task) in runtimes {
        output.write_folder(&folder, &task.key.to_string(), &engine.build(&task)?)?;
        output.write_files(&store::digest(&mark), &BTreeMap::from([(mark, task.key.to_string())]))?;
    }
    let script = install_script(&all, &root);
    let build = Build { graph: all, install: format!("sh {INSTALL_SCRIPT}"), regenerate: regenerate(command)? };
    let (name, text) =
        if is_ninja { ("build.ninja", ninja::file(&build)?) } else { ("Makefile", makefile::file(&build)?) };
    let mut files = BTreeMap::from([(name.to_owned(), text)]);
    files.extend(if is_ninja { Vec::new() } else { makefile::command_marks(&build) });
    output.write_files(INSTALL_SCRIPT, &BTreeMap::from([(INSTALL_SCRIPT.into(), script)]))?;
    output.write_files(name, &files)?;
    // Even when it is the same, or it would stay older than the manifest.
    host::touch(&out.join(name));
    Ok(out.join(name))
}

/// The user's files behind a source. A change to one outdates the copies of the runtimes, or a patched library.
fn files_of(source: &Source) -> Result<Vec<PathBuf>> {
    let mut files = Vec::from_iter(source.edits.iter().map(|edit| edit.patch.clone()));
    if let Location::Folder(root) = &source.location {
        let is_used_in_place = source.project == Project::Library && source.edits.is_empty();
        let folders = if source.unpacked.1.is_empty() { &[""] } else { source.unpacked.1 };
        for folder in
            folders.iter().map(|folder| root.join(folder)).filter(|folder| folder.is_dir() && !is_used_in_place)
        {
            let walk = WalkDir::new(folder).into_iter().filter_entry(|item| {
                let is_hidden = item.file_name().as_encoded_bytes().starts_with(b".");
                item.depth() == 0 || !(is_hidden || tree::is_output(item.path()))
            });
            files.extend(walk.map(|item| item.map(DirEntry::into_path)).collect::<Result<Vec<_>, _>>()?);
        }
    }
    // A new patch changes only its folder.
    files.extend(source.edits.iter().filter_map(|edit| edit.patch.parent()).map(Path::to_owned));
    files.into_iter().filter(|file| file.exists()).map(|file| Ok(std::path::absolute(file)?)).collect()
}

/// With our own variables, since the build may be started from another shell.
fn regenerate(command: &[String]) -> Result<String> {
    let mut words = words(["env"]);
    words.extend(KEPT_VARIABLES.iter().filter_map(|name| Some(format!("{name}={}", std::env::var(name).ok()?))));
    let is_public = |origins: &String| !origins.split(',').any(|origin| Address::new(origin.trim()).has_credentials());
    let origins = std::env::var("CROSSKILN_ORIGINS").ok().filter(is_public);
    words.extend(origins.map(|origins| format!("CROSSKILN_ORIGINS={origins}")));
    let here = std::env::current_dir()?;
    let line = format!("cd {} && {}", shell_join([here.to_string_lossy()]), shell_join(words.iter().chain(command)));
    if line.contains(['\n', '\r', char::REPLACEMENT_CHARACTER]) {
        return Err(Error::bad_input("a build file cannot hold the command that writes it again")
            .detail(line.escape_debug().to_string())
            .hint("keep line breaks, and text that is not UTF-8, out of the options and of the folders' names"));
    }
    Ok(line)
}

fn install_script(graph: &Graph, root: &Path) -> String {
    let quoted = |text: &str| shell_join([text]);
    let default = quoted(&root.join("install").to_string_lossy());
    let mut lines = vec![format!(
        "#!/bin/sh\n# Written by crosskiln.\nset -e\n[ -n \"${{PREFIX-}}\" ] || PREFIX={default}\nto=${{DESTDIR-}}$PREFIX"
    )];
    let places = graph.installs.iter().map(|(_, to)| to).chain(graph.links.iter().map(|(link, _)| link));
    let folders: BTreeSet<&Path> = places.filter_map(|place| Path::new(place).parent()).collect();
    lines.extend(folders.iter().map(|folder| format!("mkdir -p \"$to\"/{}", quoted(&folder.to_string_lossy()))));
    for (from, to) in &graph.installs {
        let is_program = from.is_relative() && (to.contains("/bin/") || to.contains(".so"));
        lines.push(format!(
            "install -m {} {} \"$to\"/{}",
            if is_program { 755 } else { 644 },
            quoted(&from.to_string_lossy()),
            quoted(to)
        ));
    }
    lines.extend(graph.links.iter().map(|(link, to)| format!("ln -sf {} \"$to\"/{}", quoted(to), quoted(link))));
    lines.join("\n") + "\n"
}
