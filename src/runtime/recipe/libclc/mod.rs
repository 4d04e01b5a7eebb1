//! One of libclc's libraries, through libclc's CMake.

pub mod additions;
pub mod fixes;
mod results;

use std::sync::Arc;

use super::cmake::{define, switch};
use super::flag_files;
use crate::base::{Result, shell_join, words};
use crate::clang::Compiler;
use crate::clang::reads::Named;
use crate::engine::{Action, BuildSystem, CLANG, Configure, Fix, Install, Plan, Source, Task, WORK, Work};
use crate::machine::gpu::Library;
use crate::source::View;
use crate::store::{Inputs, Store};

pub const FOLDER: &str = "share/clc";
/// The modules that say whether subnormal numbers are flushed. The first is the default.
pub const SUBNORMAL_HELPERS: [&str; 2] = ["subnormal_use_default", "subnormal_disable"];

const LINK_ONCE_SED: &str = include_str!("../support/link_once.sed");

/// A manifest's `[gpu]`.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub runtime_subnormal: bool,
    pub fixes: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { runtime_subnormal: false, fixes: true }
    }
}

pub struct Request<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub library: &'a Library,
    pub flags: &'a [String],
    pub options: Options,
    /// Whether kernels will be linked with NVIDIA's libdevice or AMD's device libraries too.
    pub has_vendor_library: bool,
}

impl Request<'_> {
    /// Only libraries for NVPTX and AMDGCN have fixes and additions.
    pub fn is_mended(&self) -> bool {
        self.options.fixes && (self.library.triple.is_ptx() || self.library.triple.arch == "amdgcn")
    }
}

/// Where each version keeps a layer's file of OpenCL's functions.
fn places(folder: &str, layer: &str, file: &str) -> [String; 2] {
    [format!("{folder}opencl/lib/{layer}/{file}"), format!("{folder}{layer}/lib/{file}")]
}

/// The command that makes `output` of `input`, with each external definition `linkonce_odr`. All but `bin` are shell words.
pub fn link_once_script(bin: &std::path::Path, input: &str, output: &str) -> String {
    let tool = |name: &str| shell_join([bin.join(name).to_string_lossy()]);
    let edits = shell_join(LINK_ONCE_SED.lines().filter(|line| !line.starts_with('#')).flat_map(|line| ["-e", line]));
    format!(
        "{} {input} -o {input}.ll && sed -E {edits} {input}.ll >{input}.once.ll && {} {input}.once.ll -o {output}",
        tool("llvm-dis"),
        tool("llvm-as")
    )
}

/// The library, and the headers where this version has them. `folder` is libclc's within the view.
pub fn task(request: &Request, view: &View, folder: &str) -> Result<Arc<Task>> {
    let Request { compiler, library, flags, options: Options { runtime_subnormal, .. }, .. } = request;
    // libclc 19 states a code object version, and so would link only into kernels of that version.
    let is_for_any_version = request.is_mended() && !library.triple.is_ptx() && compiler.major < 22;
    let any_version = is_for_any_version.then(|| words(["-Xclang", "-mcode-object-version=none"]));
    let flags = &[&any_version.unwrap_or_default(), *flags].concat();
    let mut version = compiler.version.split('.').chain(["0"]);
    let mut args = vec![
        format!("-S{WORK}/src/{folder}"),
        define("LIBCLC_TARGETS_TO_BUILD", &library.triple),
        define("LLVM_DIR", format!("{WORK}/cmake")),
        define("LLVM_PACKAGE_VERSION", &compiler.version),
        define("LLVM_VERSION_MAJOR", version.next().unwrap_or_default()),
        define("LLVM_VERSION_MINOR", version.next().unwrap_or_default()),
        define("LLVM_TOOL_clang", CLANG),
        define("CMAKE_INSTALL_PREFIX", "/runtime"),
        define("CROSSKILN_FLAGS", flag_files::plain_words(flags).join(";")),
    ];
    // No C is compiled, so CMake need not try the compiler.
    for language in ["C", "CXX"] {
        args.push(define(&format!("CMAKE_{language}_COMPILER"), CLANG));
        args.extend(["ID_RUN", "FORCED"].map(|name| switch(&format!("CMAKE_{language}_COMPILER_{name}"), true)));
    }

    let (lists, module) = (format!("{folder}CMakeLists.txt"), format!("{folder}cmake/modules/AddLibclc.cmake"));
    let prepare_command = r"(COMMAND \$\{prepare_builtins_exe\}) -o";
    let mut fixes = vec![
        Fix::replace("prepare-script", &[&lists], prepare_command, "$1 prepare.sh")
            .needed_with(r"prepare_builtins_exe\}\s+-o"),
    ];
    if !flags.is_empty() {
        fixes.push(Fix::replace("extra-flags", &[module], r"\n\s*-emit-llvm\n", "$0 $${CROSSKILN_FLAGS}\n"));
    }
    if *runtime_subnormal {
        // Upstream's own option writes the helpers to `/` in 22, and leaves the conversions out in 19.
        let default = r"list\(\s*APPEND \w+ \S*subnormal_use_default\.ll\s*\)";
        fixes.push(Fix::replace("subnormals", &[&lists], default, "").needed_with("subnormal_use_default"));
    }
    if request.is_mended() {
        fixes.extend(fixes::for_library(&library.triple, folder, request.has_vendor_library));
    }
    // An `lli` that is linked statically lacks the functions that `link_once.c` calls, so `sed` is the fallback.
    let prepare = format!(
        "clang -O1 -c -emit-llvm link_once.c && lli link_once.bc \"$2\" \"$1\" || {{ {}; }}\n",
        link_once_script("".as_ref(), "\"$2\"", "\"$1\"")
    );
    let product = format!("{FOLDER}/{}", library.file_name());
    let files = [
        ("cmake/LLVMConfig.cmake", include_str!("../support/libclc_llvm.cmake")),
        ("cmake/AddLLVM.cmake", ""),
        ("build/link_once.c", include_str!("../support/link_once.c")),
        ("build/prepare.sh", &prepare),
    ];
    let configure = Configure {
        files: files.map(|(name, text)| (name.to_owned(), text.to_owned())).into(),
        products: vec![product.clone()],
        only_products: true,
        by_products: &["include/"],
        ..Configure::new(BuildSystem::CMake, args)
    };
    let named = Named::by(request.store, None, flags)?;
    let inputs = (named.add_to(Inputs::default()))
        .with("compiler", &compiler.identity)
        .with("library", library.file_name())
        .with("extra flags", shell_join(flags))
        .with("subnormals", if *runtime_subnormal { "at-run-time" } else { "linked-in" });
    let (name, source) = (library.file_name(), Some(Source::new(view.clone(), fixes)));
    let (dependencies, work) = (Vec::from_iter(flag_files::dependency(&[flags])), Work::Configure(configure));
    let task = Task::new(&format!("{name} configuration"), String::new(), inputs, source, dependencies, work);
    let configured = Arc::new(Task { named, ..task });
    let upstream = configured.compiled(&name);
    let built = if request.is_mended() { additions::completed(compiler, library, upstream) } else { upstream };
    let mut parts = vec![("headers", configured), ("library", built)];
    parts.extend(runtime_subnormal.then(|| ("helpers", helpers(compiler, view))));
    Ok(Task::merge("libclc", name, parts, Vec::new()))
}

fn helpers(compiler: &Compiler, view: &View) -> Arc<Task> {
    let mut plan = Plan::default();
    for name in SUBNORMAL_HELPERS {
        let output = format!("{name}.bc");
        let script = format!("llvm-as -o {output} <\"$(find -L ../src -name {name}.ll | sed 1q)\"");
        plan.installs.push(Install::new(&output, &format!("{FOLDER}/{output}")));
        plan.actions.push(Action::opaque(script, &output));
    }
    let inputs = Inputs::default().with("compiler", &compiler.identity);
    let work = Work::Run { files: Vec::new(), plan };
    let source = Some(Source::new(view.clone(), Vec::new()));
    Arc::new(Task::new("subnormal helpers", String::new(), inputs, source, Vec::new(), work))
}
