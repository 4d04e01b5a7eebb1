//! Stand-alone build files for a manifest's own libraries, programs and classic trees.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::steps::{self, Step};
use super::{makefile, ninja};
use crate::base::net::Address;
use crate::base::{Error, Result, host, shell_join, words};
use crate::commands::toolchain::{Chosen, Toolchain, layout};
use crate::commands::user_files::{Content, Output};
use crate::engine::{Engine, Graph};
use crate::manifest::library::RuntimeFlags;
use crate::runtime::gpu::Job;
use crate::runtime::sysroot;
use crate::source::{Project, View};
use crate::store;

const INSTALL_SCRIPT: &str = "install.sh";
const RUNTIMES: &str = "runtimes";
const SOURCES: &str = "sources";
/// The variables that a build file sets to run crosskiln again. Those that can hold a credential are not among them.
const KEPT_VARIABLES: [&str; 7] =
    ["CC", "CXX", "CROSSKILN_BATCH", "CROSSKILN_HOME", "CROSSKILN_JOBS", "CROSSKILN_LLVM", "CROSSKILN_OFFLINE"];

/// What a build file is written from.
pub struct Build {
    pub steps: Vec<Step>,
    /// The folders for `steps::listing`.
    pub searched: Vec<String>,
    /// A change to one of these writes the file again.
    pub watched: BTreeSet<PathBuf>,
    pub install: String,
    /// The command that writes the file again.
    pub regenerate: String,
}

/// Writes the build file and returns its path. `command` is the user's, which the file runs to write itself again.
pub fn write(
    toolchain: &Toolchain,
    chosen: &Chosen,
    is_ninja: bool,
    out: &Path,
    command: &[String],
) -> Result<PathBuf> {
    let (planner, gpu_jobs) = (toolchain.planner()?, toolchain.gpu_jobs(&chosen.gpus)?);
    let (root, sources) = (std::path::absolute(out)?, toolchain.sources(&chosen.cpus)?);
    // The folders of the store that the export gets copies of, so that it goes on working without the store.
    let (mut runtimes, mut copied_sources) = (Vec::new(), BTreeMap::new());
    let (mut graphs, mut steps) = (Vec::new(), Vec::new());
    let mut add = |graph: Graph, name: &str, prefix: &Path, runtime_mark: Option<&str>| {
        let is_in_store = toolchain.store.root().canonicalize().is_ok_and(|store| graph.root.starts_with(store))
            || graph.root.starts_with(toolchain.store.root());
        let copy = format!("{SOURCES}/{name}");
        copied_sources.extend(is_in_store.then(|| (copy.clone(), graph.root.clone())));
        let mut graph = if is_in_store { with_root(&graph, &copy)? } else { graph };
        let places = graph.installs.iter_mut().map(|(_, to)| to).chain(graph.links.iter_mut().map(|(link, _)| link));
        places.for_each(|place| *place = prefix.join(&place).to_string_lossy().into_owned());
        steps.extend(steps::of(&graph, runtime_mark));
        graphs.push(graph);
        Ok::<_, Error>(())
    };
    if let Some(planner) = &planner {
        for variant in &chosen.cpus {
            let (runtime, folder) = (toolchain.runtime(variant, &sources), format!("{RUNTIMES}/{}", variant.name()));
            let graph = planner.graph(variant, || RuntimeFlags::of(&runtime, variant, &root.join(&folder)))?;
            let mark = planner.needs_runtime().then(|| format!("{folder}.key"));
            add(graph, "library", &layout::prefix(variant), mark.as_deref())?;
            if let Some(mark) = mark {
                runtimes.push((folder, mark, sysroot::task(&runtime, variant.parts())?));
            }
        }
    }
    for wanted in gpu_jobs {
        if let Job::Classic(classic) = wanted.job {
            add(classic.graph, "libclc", Path::new(""), None)?;
        }
    }
    check(&steps)?;
    let all_sources = toolchain.all_sources(chosen, &sources, planner.as_ref())?;
    let mut watched = BTreeSet::from_iter(toolchain.manifest.path.iter().cloned());
    watched.extend(graphs.iter().flat_map(|graph| &graph.watched).filter(|path| path.is_absolute()).cloned());
    // A change to one of these outdates the copy of a runtime or of a patched library.
    for source in all_sources.iter().filter(|source| source.project != Project::Library || !source.edits.is_empty()) {
        let files = View::new(toolchain.store, source.clone(), &[])?.own_files();
        watched.extend(files.iter().filter(|file| file.exists()).filter_map(|file| std::path::absolute(file).ok()));
    }

    let inputs = toolchain.inputs(chosen, &all_sources, &Vec::from_iter(&graphs));
    let mut output = Output::open(out, &inputs.except(&root.join(RUNTIMES)))?;
    let engine = Engine::new(toolchain.store, toolchain.compiler, toolchain.settings.clone());
    for (folder, mark, task) in runtimes {
        output.write_folder(&folder, &task.key.to_string(), &engine.build(&task)?)?;
        output.write_files(&store::digest(&mark), &BTreeMap::from([(mark, task.key.to_string())]))?;
    }
    for (folder, source) in &copied_sources {
        output.write_folder(folder, &store::digest(source.as_os_str().as_encoded_bytes()), source)?;
    }
    let aliases = graphs.iter().flat_map(|graph| &graph.aliases);
    output.write_set("aliases", aliases.map(|(alias, to)| (alias.into(), Content::Link(to.clone()))).collect())?;
    let scripts = [(INSTALL_SCRIPT.into(), install_script(&graphs, &root)), (steps::SCRIPT.into(), steps::script())];
    output.write_files(INSTALL_SCRIPT, &scripts.into())?;

    toolchain.write_compile_commands(&Vec::from_iter(&graphs), Some(&root), &mut output)?;

    let (searched, install) = (steps::searched_folders(&graphs, &root), format!("sh {INSTALL_SCRIPT}"));
    let build = Build { steps, searched, watched, install, regenerate: regenerate(command)? };
    let (name, files) =
        if is_ninja { (ninja::NAME, ninja::files(&build)?) } else { (makefile::NAME, makefile::files(&build)?) };
    output.write_files(name, &files)?;
    // An unchanged build file is touched too, or it would stay older than the manifest.
    host::touch(&out.join(name));
    Ok(out.join(name))
}

/// The same work on a copy of the sources. `root` needs no quoting.
fn with_root(graph: &Graph, root: &str) -> Result<Graph> {
    let old = graph.root.to_string_lossy();
    let mut text = serde_json::to_string(&Graph { aliases: Vec::new(), ..graph.clone() })?;
    let (own, others): (Vec<_>, Vec<_>) = graph.aliases.iter().cloned().partition(|(_, to)| *to == old);
    for spelling in [&*old, &old.replace('\'', r"'\''")].into_iter().chain(own.iter().map(|(alias, _)| alias.as_str()))
    {
        text = text.replace(serde_json::to_string(spelling)?.trim_matches('"'), root);
    }
    Ok(Graph { aliases: others, ..serde_json::from_str(&text)? })
}

fn check(steps: &[Step]) -> Result<()> {
    if steps.is_empty() {
        return Err(Error::bad_input("the manifest has no library, program or classic tree of its own")
            .hint("add a `[[library]]`; upstream's runtimes are built by `crosskiln build`"));
    }
    steps.iter().find(|step| step.command.contains(['\n', '\r'])).map_or(Ok(()), |Step { output, .. }| {
        Err(Error::bad_input(format!("the command for `{output}` has a line break, which a build file cannot hold")))
    })
}

/// The command that writes the file again. It sets our variables, since the build may start from another shell.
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

fn install_script(graphs: &[Graph], root: &Path) -> String {
    let installs =
        BTreeMap::from_iter(graphs.iter().flat_map(|graph| &graph.installs).rev().map(|(from, to)| (to, from)));
    let links = Vec::from_iter(graphs.iter().flat_map(|graph| &graph.links));
    let quoted = |text: &str| shell_join([text]);
    let default = quoted(&root.join("install").to_string_lossy());
    let mut lines = vec![format!(
        "#!/bin/sh\n# Written by crosskiln.\nset -e\n[ -n \"${{PREFIX-}}\" ] || PREFIX={default}\nto=${{DESTDIR-}}$PREFIX"
    )];
    let places = installs.keys().copied().chain(links.iter().map(|(link, _)| link));
    let folders: BTreeSet<&Path> = places.filter_map(|place| Path::new(place).parent()).collect();
    lines.extend(folders.iter().map(|folder| format!("mkdir -p \"$to\"/{}", quoted(&folder.to_string_lossy()))));
    for (to, from) in &installs {
        let is_program =
            from.is_relative() && !from.starts_with(SOURCES) && (to.contains("/bin/") || to.contains(".so"));
        let mode = if is_program { 755 } else { 644 };
        lines.push(format!("install -m {mode} {} \"$to\"/{}", quoted(&from.to_string_lossy()), quoted(to)));
    }
    lines.extend(links.iter().map(|(link, to)| format!("ln -sf {} \"$to\"/{}", quoted(to), quoted(link))));
    lines.join("\n") + "\n"
}
