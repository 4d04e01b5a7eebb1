//! libomp, OpenMP's runtime, for Linux.

use std::sync::Arc;

use super::cmake::{self, define, switch};
use crate::base::{Result, words};
use crate::engine::{BuildSystem, Configure, Dependencies, Source, Task, WORK};
use crate::runtime::{Extra, Runtime};
use crate::source::{OPENMP, Project, View};
use crate::store::Inputs;

const HEADER: &str = "include/omp.h";
const LIBRARY: &str = "lib/libomp.a";

/// Its library and its header. `headers` are those of `libc`, with the kernel's, and of `libcxx`.
pub fn layers(runtime: &Runtime, headers: Dependencies) -> Result<[(&'static str, Arc<Task>); 2]> {
    let mut flags = words([runtime.options.optimize.flag(), "-DNDEBUG", &format!("--sysroot={WORK}/libc")]);
    flags.push(format!("-stdlib++-isystem{WORK}/libcxx/{}include/c++/v1", runtime.prefix()));
    flags.extend(runtime.flags(&Extra::default()));
    let mut args = cmake::cross(runtime, "runtimes", runtime.target.code.arch.name(), &flags);
    args.extend([
        define("LLVM_ENABLE_RUNTIMES", "openmp"),
        // Otherwise `omp.h` goes into the folder of a clang that is built beside it.
        define("LIBOMP_HEADERS_INSTALL_PATH", "include"),
    ]);
    let off = [
        "LLVM_INCLUDE_TESTS",
        "LIBOMP_ENABLE_SHARED",
        "LIBOMP_ENABLE_ASSERTIONS",
        "LIBOMP_USE_VERSION_SYMBOLS",
        "LIBOMP_OMPT_SUPPORT",
        "LIBOMP_OMPD_SUPPORT",
        "OPENMP_ENABLE_OMPT_TOOLS",
    ];
    args.extend(off.map(|name| switch(name, false)));
    let configure = Configure {
        renames: &[("omp.h", HEADER)],
        products: words([HEADER, LIBRARY]),
        only_products: true,
        ..Configure::new(BuildSystem::CMake, args)
    };
    let llvm = runtime.sources.get(runtime.store, Project::Llvm, runtime.compiler)?;
    let source = Source::new(View::new(runtime.store, llvm.part(OPENMP), &[])?, Vec::new());
    let settings = (&Extra::default(), Inputs::default());
    let configured = runtime.configure("libomp", settings, source, headers, configure)?;
    Ok([("OpenMP", configured.compiled("libomp")), ("OpenMP's header", configured)])
}
