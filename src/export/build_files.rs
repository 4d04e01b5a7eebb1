//! Stand-alone build files for a manifest's own libraries, programs and classic trees.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{makefile, ninja};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::gpu::Job;
use crate::library::RuntimeFlags;
use crate::process::shell_join;
use crate::recipe::graph::Graph;
use crate::store::{self, tree};
use crate::sysroot;
use crate::toolchain::output::Output;
use crate::toolchain::{Chosen, Toolchain, library};

const INSTALL_SCRIPT: &str = "install.sh";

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
    let mut output = Output::open(out)?;
    let root = std::path::absolute(out)?;
    let mut all = Graph { watched: toolchain.manifest.path.iter().cloned().collect(), ..Graph::default() };
    let mut join = |graph: Graph, prefix: &Path| {
        let place = |to: String| prefix.join(to).to_string_lossy().into_owned();
        all.actions.extend(graph.actions);
        all.installs.extend(graph.installs.into_iter().map(|(from, to)| (from, place(to))));
        all.links.extend(graph.links.into_iter().map(|(link, to)| (place(link), to)));
        all.watched.extend(graph.watched);
    };
    let engine = Engine::new(toolchain.store, toolchain.compiler, toolchain.settings.clone());
    let sources = toolchain.sources(&chosen.cpus)?;
    for (planner, variant) in
        planner.iter().flat_map(|planner| chosen.cpus.iter().map(move |variant| (planner, variant)))
    {
        let (runtime, folder) = (toolchain.runtime(variant, &sources), format!("runtimes/{}", variant.name()));
        let mut graph = planner.graph(variant, || RuntimeFlags::of(&runtime, variant, &root.join(&folder)))?;
        if planner.needs_runtime() {
            // A copy, so that the files go on working without the store.
            let task = sysroot::task(&runtime, variant.parts())?;
            output.write_folder(&folder, &task.key.to_string(), &engine.build(&task)?)?;
            // Its headers are found by their times, and its libraries by this file's.
            let mark = format!("{folder}.key");
            output.write_files(&store::digest(&mark), &BTreeMap::from([(mark.clone(), task.key.to_string())]))?;
            graph
                .actions
                .iter_mut()
                .filter(|action| action.compile.is_none())
                .for_each(|action| action.inputs.push((&mark).into()));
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
    let mut places = BTreeSet::new();
    all.installs.retain(|(_, to)| places.insert(to.clone()));
    all.watched = all.watched.into_iter().collect::<BTreeSet<_>>().into_iter().collect();

    let here = std::env::current_dir()?;
    let kept =
        std::env::vars().filter(|(name, _)| name.starts_with("CROSSKILN_") || ["CC", "CXX"].contains(&name.as_str()));
    let environment = ["env".to_owned()].into_iter().chain(kept.map(|(name, value)| format!("{name}={value}")));
    let regenerate = format!(
        "cd {} && {}",
        shell_join([here.to_string_lossy()]),
        shell_join(environment.chain(command.iter().cloned()))
    );
    let script = install_script(&all, &root);
    let build = Build { graph: all, install: format!("sh {INSTALL_SCRIPT}"), regenerate };
    let (name, text) =
        if is_ninja { ("build.ninja", ninja::file(&build)?) } else { ("Makefile", makefile::file(&build)?) };
    let mut files = BTreeMap::from([(name.to_owned(), text)]);
    files.extend(if is_ninja { Vec::new() } else { makefile::command_marks(&build) });
    output.write_files(INSTALL_SCRIPT, &BTreeMap::from([(INSTALL_SCRIPT.into(), script)]))?;
    output.write_files(name, &files)?;
    // Even when it is the same, or it would stay older than the manifest.
    tree::write_atomically(&out.join(name), files[name].as_bytes())?;
    Ok(out.join(name))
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
