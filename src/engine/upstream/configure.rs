//! Runs upstream's configure, and turns what it wrote into a plan that works in any workspace.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{cmake, make, meson, ninja};
use crate::base::{Progress, Result, fixed_regex, report, tree};
use crate::clang::{Arg, args};
use crate::engine::{
    Action, BUILD, BuildSystem, CLANG, Configure, Install, LLVM, Operation, Plan, TREE, WORK, Workspace, plans,
};

/// What build systems keep for themselves. It is large, and full of this workspace's path.
#[rustfmt::skip]
const BOOKKEEPING: [&str; 13] = [
    ".cmake", "CMakeCache.txt", "CMakeFiles", "CMakeLists.txt", "cmake_install.cmake", "build.ninja",
    "compile_commands.json", ".ninja_log", ".ninja_deps", "meson-info", "meson-logs", "meson-private", "config.log",
];

/// The path of a tool of the host. A plan keeps only the name, since the tool may lie elsewhere when the plan runs.
static HOST_TOOL: LazyLock<Regex> = LazyLock::new(|| fixed_regex::text(r"(^|&& )/\S+/(cmake|meson|python3)[.0-9]* "));

/// Fills the entry with the headers, the generated files and the rest of the work. Returns the files of a source that
/// the user edits which only that work reads.
pub fn run(workspace: &Workspace, configure: &Configure, entry: &Path) -> Result<BTreeSet<String>> {
    let (installed, kept) = (&entry.join(TREE), &entry.join(BUILD));
    let record = &workspace.task.record;
    report::status(format!("configuring {}", record.title().replacen(" configuration", "", 1)));
    let progress = Progress::start(&record.name, 1);
    workspace.write_files(&configure.files)?;
    let (headers, libraries) = workspace.watching_probes(|| match &configure.system {
        BuildSystem::CMake => ninja_plans(workspace, configure, cmake::configure(workspace, &configure.args)?),
        BuildSystem::Meson => ninja_plans(workspace, configure, meson::configure(workspace, &configure.args)?),
        BuildSystem::Make(make) => make::configure(workspace, &configure.args, make),
    })?;
    let listing = match &configure.system {
        BuildSystem::Make(make) if !make.library_goals.is_empty() => {
            Some(make::listing(workspace, configure.prefix, make, &libraries)?)
        }
        _ => None,
    };
    plans::write(&libraries, listing.as_ref(), entry)?;
    workspace.carry_out(&headers, installed)?;
    let unread = workspace.task.has_editable_source().then(|| only_compiled(workspace, &headers, &libraries));

    fs_err::create_dir(kept)?;
    for file in tree::files_except(&workspace.build_dir(), |name| BOOKKEEPING.contains(&name))? {
        tree::link(&workspace.build_dir().join(&file), &kept.join(file))?;
    }
    progress.advance(1);
    Ok(unread.transpose()?.unwrap_or_default())
}

/// The compiled sources that neither the build system nor the plan for the headers reads.
fn only_compiled(workspace: &Workspace, headers: &Plan, libraries: &Plan) -> Result<BTreeSet<String>> {
    let scripts = headers.actions.iter().map(|action| action.shell_line(&[]));
    let read = Vec::from_iter(scripts.chain([ninja::configure_inputs(workspace)?])).concat();
    let is_installed = |file: &str| headers.installs.iter().any(|install| Path::new(file).starts_with(&install.from));
    let sources = libraries.actions.iter().filter_map(Action::as_compile).filter(|c| !is_installed(&c.source));
    let in_source = sources.filter_map(|compile| compile.source.strip_prefix("../src/"));
    let is_unread = |file: &&str| !file.contains("./") && !read.contains(file.rsplit('/').next().unwrap_or(file));
    Ok(in_source.filter(is_unread).map(str::to_owned).collect())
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
    installs.retain(|install| !configure.left_out.iter().any(|end| install.to.ends_with(end)));
    installs.iter_mut().for_each(|install| install.to.insert_str(0, configure.prefix));
    let commands = ninja::commands(workspace, &installs)?;
    let (now, later) = split(commands.into_iter().map(|(script, output)| action(workspace, &script, output)).collect());
    let compiled: HashSet<&str> = later.iter().map(|action| action.output.as_str()).collect();
    let (libraries, headers): (Vec<Install>, Vec<Install>) =
        installs.into_iter().partition(|install| compiled.contains(install.from.as_str()));
    let is_left_out = |product: &&String| {
        let place = format!("{}{product}", configure.prefix);
        product.ends_with(".a") && !libraries.iter().any(|install| install.to == place)
    };
    if let Some(library) = configure.products.iter().find(is_left_out) {
        return Err(workspace.error(format!("none of the commands for `{library}` is a compile of one file")));
    }
    Ok((Plan { actions: now, installs: headers }, Plan { actions: later, installs: libraries }))
}

/// With paths relative to `build`, no trace of the workspace is left in `__FILE__` or in debug information.
pub fn relative(workspace: &Workspace, text: &str) -> String {
    let root = workspace.root_text();
    text.replace(&format!("{root}/build/"), "").replace(&format!("{root}/build"), ".").replace(root, "..")
}

pub fn action(workspace: &Workspace, script: &str, output: String) -> Action {
    let output = relative(workspace, &output);
    // CMake follows a custom command with one that rewrites its list of headers for Ninja.
    let parts = script.rsplit_once(" && ").filter(|(_, last)| last.contains(" cmake_transform_depfile "));
    let script = parts.map_or(script, |(own, _)| own);
    let portable = script.replace(&workspace.expand(CLANG), CLANG).replace(&workspace.expand(LLVM), LLVM);
    let portable = HOST_TOOL.replace_all(&portable, "$1$2 ");
    let words = shlex::split(&relative(workspace, &portable)).unwrap_or_default();
    let typed = as_compile(&words).or_else(|| as_archive(&words));
    typed.unwrap_or_else(|| Action::opaque(portable.replace(workspace.root_text(), WORK), &output))
}

/// The action, if these words are how Meson makes an archive that holds its members.
fn as_archive(words: &[String]) -> Option<Action> {
    let [rm, _, old, _, tool, mode, output, members @ ..] = words else { return None };
    let is_plain = rm == "rm" && old == output && *tool == format!("{LLVM}/llvm-ar") && mode == "csrD";
    let archive = || Action::new(Operation::Archive(vec![tool.clone(), mode.clone()]), output).reading(members);
    (is_plain && members.iter().all(|member| member.ends_with(".o"))).then(archive)
}

/// The action, if these words are just a compile of one file.
fn as_compile(words: &[String]) -> Option<Action> {
    // CMake's custom commands start with `cd . &&`.
    let words = words.strip_prefix(&["cd", ".", "&&"].map(String::from)).unwrap_or(words);
    let (program, rest) = words.split_first().filter(|(program, _)| *program == CLANG)?;
    let mut command = vec![program.clone()];
    let (mut compiles, mut inputs, mut output) = (false, Vec::new(), None);
    for arg in args::parse(rest) {
        match arg {
            Arg::Input(input) => inputs.push(input),
            Arg::Pair(option, value) if option == "-o" => output = Some(value),
            Arg::Flag(flag) if flag == "-c" => compiles = true,
            // The engine asks for its own depfiles, and logs are not terminals.
            Arg::Pair(option, _) if option.starts_with("-M") => {}
            Arg::Flag(flag) if flag.starts_with("-M") || flag.contains("color") && flag.contains("diagnostics") => {}
            other => command.extend(other.words()),
        }
    }
    let [input] = <[String; 1]>::try_from(inputs).ok().filter(|_| compiles)?;
    Some(Action::compile(&command, &input, &output?))
}

/// Separates the actions that need no compile, such as those that generate headers, from the rest.
fn split(all: Vec<Action>) -> (Vec<Action>, Vec<Action>) {
    let mut late_outputs: HashSet<String> = HashSet::new();
    all.into_iter().partition(|action| {
        let is_late =
            action.as_compile().is_some() || action.mentions().iter().any(|path| late_outputs.contains(*path));
        late_outputs.extend(is_late.then(|| action.output.clone()));
        !is_late
    })
}
