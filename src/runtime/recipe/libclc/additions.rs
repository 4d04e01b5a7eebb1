//! The built-ins that clang declares and libclc lacks, and what tells a kernel for HSA its code object version.

use std::sync::Arc;

use super::{FOLDER, link_once_script};
use crate::base::{shell_join, words};
use crate::clang::Compiler;
use crate::engine::{Action, CLANG, Dependencies, Install, Plan, Task, Work};
use crate::machine::gpu::{Library, Triple};
use crate::store::Inputs;

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../support/opencl/", $name)))),*] };
}

type Files = &'static [(&'static str, &'static str)];

const HEADERS: Files = files!("common.h", "vectors.h");
const FOR_ALL: Files = files!("work_items.cl", "memory.cl", "atomics.cl", "integers.cl", "maths.cl");
const FOR_PTX: Files = files!("ptx.cl", "ptx_printf.c");
const FOR_AMD: Files = files!("amd_groups.cl", "amd_scratch.c", "amd_media.cl");
const FOR_HSA: Files = files!("hsa_groups.cl", "hsa_arguments.cl");
const HSA_VERSION: Files = files!("hsa_version.cl");

pub const HSA_ARGUMENTS: &str = include_str!("../support/opencl/hsa_arguments.cl");
/// What `code_object_version` installs.
pub const VERSION_MODULE: &str = "version.bc";

/// The library of `upstream`, with ours wherever it has no function of that name.
pub fn completed(compiler: &Compiler, library: &Library, upstream: Arc<Task>) -> Arc<Task> {
    let triple = &library.triple;
    let own = if triple.is_ptx() { FOR_PTX } else { FOR_AMD };
    let sources = [FOR_ALL, own, if triple.is_hsa() { FOR_HSA } else { &[] }].concat();
    let mut plan = Plan::default();
    plan.actions.extend(sources.iter().map(|(name, _)| compile(triple, name, &[])));
    let modules = shell_join(plan.actions.iter().map(|action| &action.output));
    let script =
        format!("llvm-link {modules} -o linked.bc && {}", link_once_script("".as_ref(), "linked.bc", "additions.bc"));
    plan.actions.push(Action::opaque(script, "additions.bc"));
    plan.installs.push(Install::new("additions.bc", "additions.bc"));
    let additions = run("built-ins beyond libclc", triple, compiler, &[HEADERS, &sources].concat(), plan, Vec::new());

    // `--override` also keeps the `linkonce_odr` functions that nothing calls, which a plain input would lose.
    let product = format!("{FOLDER}/{}", library.file_name());
    let mut script = format!(
        "llvm-link --suppress-warnings empty.ll --override=../additions/additions.bc --override=../upstream/{product} \
         -o complete.bc"
    );
    if !triple.is_ptx() {
        script += &format!(" && {}", no_built_ins("".as_ref(), "complete.bc"));
    }
    let installs = vec![Install::new("complete.bc", &product)];
    let plan = Plan { actions: vec![Action::opaque(script, "complete.bc")], installs };
    let parts = vec![("additions", additions), ("upstream", upstream)];
    run("complete libclc", triple, compiler, &[("empty.ll", "")], plan, parts)
}

/// The command that marks a library's functions as `nobuiltin`. Otherwise LLVM for AMDGCN turns `pow` into a call of
/// `powr`, after it has built the constant arguments of the kernel's own calls into that.
pub fn no_built_ins(bin: &std::path::Path, library: &str) -> String {
    let opt = bin.join("opt").to_string_lossy().into_owned();
    shell_join([&opt, "-passes=forceattrs", "-force-attribute=nobuiltin", library, "-o", library])
}

/// The module that goes whole into each kernel for HSA, before the library.
pub fn code_object_version(compiler: &Compiler, triple: &Triple, is_version_4: bool) -> Arc<Task> {
    let define = if is_version_4 { "-DVERSION=4" } else { "-DVERSION=5" };
    let actions = HSA_VERSION.iter().map(|(name, _)| compile(triple, name, &[define])).collect();
    let mut plan = Plan { actions, installs: vec![Install::new(VERSION_MODULE, VERSION_MODULE)] };
    // The module's OpenCL version must not become the kernel's.
    let script = link_once_script("".as_ref(), "hsa_version.cl.bc", VERSION_MODULE);
    plan.actions.push(Action::opaque(script, VERSION_MODULE));
    run("code object version", triple, compiler, HSA_VERSION, plan, Vec::new())
}

fn compile(triple: &Triple, source: &str, more: &[&str]) -> Action {
    let output = format!("{source}.bc");
    let mut command = words([CLANG, &format!("--target={}", triple.for_clang()), "-nogpulib", "-O2", "-emit-llvm"]);
    // With clang's usual declarations, to define one overload of a name hides the others.
    let for_opencl = ["-cl-std=CL2.0", "-cl-no-stdinc", "-include", "opencl-c.h"];
    command.extend(if source.ends_with(".cl") { words(for_opencl) } else { words(["-ffreestanding"]) });
    if !triple.is_ptx() {
        command.extend(words(["-Xclang", "-mcode-object-version=none"]));
    }
    Action::compile(&[command, words(more)].concat(), source, &output)
}

fn run(
    name: &str,
    triple: &Triple,
    compiler: &Compiler,
    files: &[(&str, &str)],
    plan: Plan,
    dependencies: Dependencies,
) -> Arc<Task> {
    let files: Vec<(String, String)> = files.iter().map(|(name, text)| ((*name).into(), (*text).into())).collect();
    let inputs = Inputs::default().with("compiler", &compiler.identity);
    Arc::new(Task::new(name, triple.to_string(), inputs, None, dependencies, Work::Run { files, plan }))
}
