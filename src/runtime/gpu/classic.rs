//! The work that makes one library of a classic tree.

use std::path::{Path, PathBuf};

use crate::base::{Error, Result, shell_join, tree, words};
use crate::clang::{Arg, args};
use crate::engine::{Action, Graph, output_path};
use crate::machine::gpu::Triple;
use crate::runtime::layers::{self, Listed};
use crate::runtime::recipe::libclc::additions::{HSA_ARGUMENTS, no_built_ins};
use crate::runtime::recipe::libclc::fixes::{HIDDEN_ARGUMENTS, HiddenArgument};
use crate::runtime::recipe::libclc::{self, FOLDER, Options, Request, SUBNORMAL_HELPERS};

/// Declares all of OpenCL's types and built-ins.
pub const HEADER: &str = "clc/clc.h";
/// The built-ins that have one signature, and that older trees define without mangling their names.
#[rustfmt::skip]
pub const PLAIN_NAMES: [&str; 13] = [
    "get_work_dim", "get_global_size", "get_global_id", "get_global_offset", "get_local_size", "get_local_id",
    "get_num_groups", "get_group_id", "barrier", "mem_fence", "read_mem_fence", "write_mem_fence", "wait_group_events",
];

pub struct Classic {
    pub graph: Graph,
    pub files: Vec<Listed>,
}

pub fn include_folders(root: &Path, triple: &Triple) -> Vec<PathBuf> {
    let layers = triple.layers().into_iter().map(|layer| root.join(layer));
    layers.filter(|layer| layer.is_dir()).map(|layer| layer.join("include")).collect()
}

pub fn describe(request: &Request, root: &Path) -> Result<Classic> {
    let Request { compiler, library, flags, options: Options { runtime_subnormal, .. }, .. } = request;
    let (triple, name) = (&library.triple, library.file_name());
    let version = layers::list_version(&compiler.version);
    let mut files = layers::resolve(root, &triple.layers(), &version, &["cl", "ll"])?;
    let helper = |name: &str| {
        let path = format!("{name}.ll");
        let file_in = |layer: &str| root.join(layer).join("lib").join(&path);
        let layer = triple.layers().into_iter().find(|layer| file_in(layer).is_file())?;
        Some(Listed { file: file_in(&layer), path, layer, generated_by: None })
    };
    let tool = |name: &str| compiler.bin.join(name).to_string_lossy().into_owned();
    let mut graph = Graph {
        title: name.clone(),
        identity: format!("{} {name} {} {} {runtime_subnormal}", root.display(), compiler.identity, shell_join(*flags)),
        root: root.to_owned(),
        watched: layers::watched(root, &triple.layers(), &version),
        ..Graph::default()
    };

    if *runtime_subnormal {
        files.retain(|file| !SUBNORMAL_HELPERS.iter().any(|name| file.path == format!("{name}.ll")));
        for helper_name in SUBNORMAL_HELPERS {
            let helper = helper(helper_name).ok_or_else(|| {
                Error::bad_input(format!("no layer of `{}` has `lib/{helper_name}.ll`", root.display()))
                    .hint("add it, or turn `runtime_subnormal` off")
            })?;
            let module = add_module(request, root, &helper, &mut graph.actions);
            graph.installs.push((module.into(), format!("{FOLDER}/{helper_name}.bc")));
        }
    } else {
        let is_listed = |helper: &Listed| files.iter().any(|file| file.path == helper.path);
        let default = helper(SUBNORMAL_HELPERS[0]).filter(|helper| !is_listed(helper));
        files.splice(0..0, default);
    }

    let mut modules: Vec<String> =
        files.iter().map(|file| add_module(request, root, file, &mut graph.actions)).collect();
    if files.iter().any(|file| misread_argument(request, file).is_some()) {
        let (source, module) = ("mended/hsa_arguments.cl", "mended/hsa_arguments.bc");
        let command = [compile_command(request), words(["-emit-llvm"])].concat();
        graph.actions.push(Action::write(&words(HSA_ARGUMENTS.lines()), source));
        graph.actions.push(Action::compile(&command, source, module));
        modules.push(module.into());
    }
    let [linked, optimised] = ["linked", "optimised"].map(|stage| output_path(stage, name.as_ref(), ""));
    let finished = output_path("clc", name.as_ref(), "");
    // Hand-written modules often state no triple.
    let link = [words([&tool("llvm-link"), "--suppress-warnings", "-o", &linked]), modules.clone()].concat();
    let optimise = [&tool("opt"), "-O3", &format!("-mtriple={}", triple.for_clang()), "-o", &optimised, &linked];
    let mut finish = libclc::link_once_script(&compiler.bin, &optimised, &finished);
    if request.is_mended() && !triple.is_ptx() {
        finish += &format!(" && {}", no_built_ins(&compiler.bin, &finished));
    }
    graph.actions.extend([
        Action::run(link, &linked).reading(modules),
        Action::run(optimise, &optimised).reading([&linked]),
        Action::script(finish, &finished).reading([&optimised]),
    ]);
    graph.installs.push((finished.into(), format!("{FOLDER}/{name}")));
    let headers = root.join("generic/include");
    for header in files_below(&headers)? {
        graph.installs.push((headers.join(&header), format!("include/{}", header.display())));
    }
    graph.links = library.alias_names().map(|alias| (format!("{FOLDER}/{alias}"), name.clone())).collect();
    Ok(Classic { graph, files })
}

/// The files below a folder, if it exists, with those in linked folders and without hidden ones.
fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_visible = |item: &walkdir::DirEntry| !item.file_name().as_encoded_bytes().starts_with(b".");
    let walk = walkdir::WalkDir::new(folder).follow_links(true).min_depth(1).sort_by_file_name();
    let mut files = Vec::new();
    for item in walk.into_iter().filter_entry(is_visible).take_while(|_| folder.is_dir()) {
        match item {
            Ok(item) if item.file_type().is_file() => files.push(tree::below(folder, item.path()).to_owned()),
            Err(error) if error.loop_ancestor().is_none() => return Err(error.into()),
            _ => {}
        }
    }
    Ok(files)
}

/// The layer for all of AMDGCN reads hidden arguments where Mesa puts them, which is wrong for HSA.
fn misread_argument(request: &Request, listed: &Listed) -> Option<HiddenArgument> {
    let is_in_file = |argument: &HiddenArgument| listed.path == format!("workitem/{}.cl", argument.function);
    let is_mesas_for_hsa = request.is_mended() && request.library.triple.is_hsa() && listed.layer == "amdgcn";
    HIDDEN_ARGUMENTS.into_iter().find(is_in_file).filter(|_| is_mesas_for_hsa)
}

fn compile_command(request: &Request) -> Vec<String> {
    let Request { compiler, library, .. } = request;
    let triple = &library.triple;
    let mut command = words([&*compiler.clang.to_string_lossy(), &format!("--target={}", triple.for_clang())]);
    command.extend(words(["-x", "cl", "-cl-no-stdinc", "-fno-builtin", "-nogpulib", "-Qunused-arguments"]));
    command.extend(["-D__CLC_INTERNAL".into(), format!("-DCLC_{}", triple.arch.to_uppercase())]);
    command.extend(library.device.map(|device| format!("-mcpu={device}")));
    if triple.arch == "amdgcn" {
        // So that the library links into kernels of any code object version.
        command.extend(words(["-Xclang", "-mcode-object-version=none"]));
    }
    command
}

/// Adds the actions that turn one file into bitcode, and returns their output.
fn add_module(request: &Request, root: &Path, listed: &Listed, actions: &mut Vec<Action>) -> String {
    let Request { compiler, library, flags, .. } = request;
    let (triple, in_layer) = (&library.triple, Path::new(&listed.layer).join(&listed.path));
    let folder = output_path("modules", library.file_name().as_ref(), "");
    let output = |ending: &str| output_path(&folder, &in_layer, ending);
    let mut source = listed.source(&output(""), actions);
    if let Some(HiddenArgument { mesas, hsas, .. }) = misread_argument(request, listed) {
        let mended = output(".mended");
        let edit = shell_join(["sed", "-E", &format!("s/{mesas}/{hsas}/"), &source.to_string_lossy()]);
        actions.push(Action::script(format!("{edit} >{mended}"), &mended).reading([source]));
        source = mended.into();
    }

    let (mut command, module, source) = (compile_command(request), output(".bc"), source.to_string_lossy());
    let search = listed.file.parent().map(Path::to_owned).into_iter().chain(include_folders(root, triple));
    let search = search.map(|folder| format!("-I{}", folder.display()));
    if listed.path.ends_with(".cl") {
        command.extend(flags.iter().cloned().chain(words(["-emit-llvm"])).chain(search));
        actions.push(Action::compile(&command, &source, &module));
    } else {
        // Other flags could bring in OpenCL's header, which is no assembly.
        let is_for_preprocessor = |words: &Vec<String>| {
            words.first().is_some_and(|word| ["-D", "-U", "-I"].iter().any(|start| word.starts_with(start)))
        };
        command.extend(args::parse(flags).iter().map(Arg::words).filter(is_for_preprocessor).flatten());
        command.extend(words(["-E", "-P", "-w"]).into_iter().chain(search));
        let (plain, assembler) = (output(".plain"), compiler.bin.join("llvm-as"));
        let assemble = Action::run([&*assembler.to_string_lossy(), "-o", &module, &plain], &module).reading([&plain]);
        actions.extend([Action::compile(&command, &source, &plain), assemble]);
    }
    module
}
