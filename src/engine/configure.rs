//! Runs upstream's configure, and turns what it wrote into a plan that works in any workspace.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::workspace::Workspace;
use super::{cmake, make, meson, ninja, steps};
use crate::compiler::args::{self, Arg};
use crate::error::Result;
use crate::recipe::{BuildSystem, CLANG, Configure, Install, LLVM, Plan, Step, WORK};
use crate::report::{self, Progress};
use crate::store::tree;

/// What build systems keep for themselves. It is large, and full of this workspace's path.
#[rustfmt::skip]
const BOOKKEEPING: [&str; 12] = [
    ".cmake", "CMakeCache.txt", "CMakeFiles", "cmake_install.cmake", "build.ninja", "compile_commands.json",
    ".ninja_log", ".ninja_deps", "meson-info", "meson-logs", "meson-private", "config.log",
];

/// A plan may run on another machine, which has these elsewhere.
static HOST_TOOL: LazyLock<Regex> =
    LazyLock::new(|| crate::fixed_regex::text(r"(^|&& )/\S+/(cmake|meson|python3)[.0-9]* "));

/// Installs the headers into `installed`, keeps generated files in `kept`, and returns the rest of the work.
pub fn run(workspace: &Workspace, configure: &Configure, installed: &Path, kept: &Path) -> Result<Plan> {
    let record = &workspace.task.record;
    report::status(format!("configuring {}", record.title().replacen(" configuration", "", 1)));
    let progress = Progress::start(&record.name, 1);
    workspace.write_files(&configure.files)?;
    let (headers, libraries) = workspace.watching_probes(|| match &configure.system {
        BuildSystem::CMake => ninja_plans(workspace, configure, cmake::configure(workspace, &configure.args)?),
        BuildSystem::Meson => ninja_plans(workspace, configure, meson::configure(workspace, &configure.args)?),
        BuildSystem::Make(make) => make::configure(workspace, &configure.args, make),
    })?;
    steps::run(workspace, &headers, installed)?;

    fs_err::create_dir(kept)?;
    for file in tree::files_except(&workspace.build_dir(), |name| BOOKKEEPING.contains(&name))? {
        tree::link(&workspace.build_dir().join(&file), &kept.join(file))?;
    }
    progress.advance(1);
    Ok(libraries)
}

/// The plans for the headers and for the libraries.
fn ninja_plans(workspace: &Workspace, configure: &Configure, mut installs: Vec<Install>) -> Result<(Plan, Plan)> {
    for install in &mut installs {
        install.from = relative(workspace, &install.from);
        let name = install.to.rsplit('/').next().unwrap_or_default();
        let is_it =
            |(start, to): &&(&str, &str)| name.starts_with(start) && name.rsplit('.').next() == to.rsplit('.').next();
        if let Some((_, to)) = configure.renames.iter().find(is_it) {
            install.to = (*to).to_owned();
        }
    }
    if let Some(missing) = configure.products.iter().find(|product| !installs.iter().any(|i| i.to == **product)) {
        return Err(workspace.error(format!("its build system would not make `{missing}` for this target")));
    }

    let is_kept = |to: &String| {
        configure.products.contains(to) || configure.by_products.iter().any(|start| to.starts_with(start))
    };
    installs.retain(|install| !configure.only_products || is_kept(&install.to));
    installs.iter_mut().for_each(|install| install.to.insert_str(0, configure.prefix));
    let commands = ninja::commands(workspace, &installs)?;
    let (now, later) = split(commands.into_iter().map(|(script, output)| step(workspace, &script, output)).collect());
    let compiled: HashSet<&str> = later.iter().map(Step::output).collect();
    let (libraries, headers): (Vec<Install>, Vec<Install>) =
        installs.into_iter().partition(|install| compiled.contains(install.from.as_str()));
    let is_left_out = |product: &&String| {
        let place = format!("{}{product}", configure.prefix);
        product.ends_with(".a") && !libraries.iter().any(|install| install.to == place)
    };
    if let Some(library) = configure.products.iter().find(is_left_out) {
        return Err(workspace.error(format!("none of the commands for `{library}` is a compile of one file")));
    }
    Ok((Plan { steps: now, installs: headers }, Plan { steps: later, installs: libraries }))
}

/// With paths relative to `build`, no trace of the workspace is left in `__FILE__` or in debug information.
pub fn relative(workspace: &Workspace, text: &str) -> String {
    let root = workspace.root_text();
    text.replace(&format!("{root}/build/"), "").replace(&format!("{root}/build"), ".").replace(root, "..")
}

pub fn step(workspace: &Workspace, script: &str, output: String) -> Step {
    let output = relative(workspace, &output);
    // CMake follows a custom command with one that rewrites its list of headers for Ninja.
    let script = script
        .rsplit_once(" && ")
        .filter(|(_, last)| last.contains(" cmake_transform_depfile "))
        .map_or(script, |(own, _)| own);
    let portable = script.replace(&workspace.expand(CLANG), CLANG).replace(&workspace.expand(LLVM), LLVM);
    let portable = HOST_TOOL.replace_all(&portable, "$1$2 ");
    let compile = shlex::split(&relative(workspace, &portable)).and_then(|words| compile_step(&words));
    compile.unwrap_or_else(|| Step::Shell { script: portable.replace(workspace.root_text(), WORK), output })
}

/// The step, if these words are just a compile of one file.
fn compile_step(words: &[String]) -> Option<Step> {
    // CMake's custom commands start so.
    let words = words.strip_prefix(&["cd", ".", "&&"].map(String::from)).unwrap_or(words);
    let (program, rest) = words.split_first().filter(|(program, _)| *program == CLANG)?;
    let mut command = vec![program.clone()];
    let (mut compiles, mut inputs, mut output) = (false, Vec::new(), None);
    for arg in args::parse(rest) {
        match arg {
            Arg::Input(input) => inputs.push(input),
            Arg::Pair(option, value) if option == "-o" => output = Some(value),
            Arg::Flag(flag) if flag == "-c" => compiles = true,
            // Nothing is rebuilt file by file, and logs are not terminals.
            Arg::Pair(option, _) if option.starts_with("-M") => {}
            Arg::Flag(flag) if flag.starts_with("-M") || flag.contains("color") && flag.contains("diagnostics") => {}
            other => command.extend(other.words()),
        }
    }
    let [input] = <[String; 1]>::try_from(inputs).ok().filter(|_| compiles)?;
    Some(Step::Compile { command, input, output: output? })
}

/// Parts the steps that need no compile, such as those that generate headers, from the rest.
fn split(all: Vec<Step>) -> (Vec<Step>, Vec<Step>) {
    let mut late_outputs: HashSet<String> = HashSet::new();
    all.into_iter().partition(|step| {
        let is_late = match step {
            Step::Compile { .. } | Step::Rewrite { .. } => true,
            Step::Shell { script, .. } => steps::mentioned_paths(script).any(|path| late_outputs.contains(path)),
        };
        late_outputs.extend(is_late.then(|| step.output().to_owned()));
        !is_late
    })
}
