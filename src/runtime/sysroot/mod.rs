//! Joins components into a tree that clang takes as `--sysroot`.

mod existing;
mod instrumentation;
mod ndk;

use std::sync::Arc;

use super::Runtime;
use super::platform::CLibrary;
use super::recipe::instrumentation::{firmware, sections};
use super::recipe::sanitizers::Sanitizer;
use super::recipe::{fuzzer, gcc_names, kernel, libcxx, mingw, openmp, sanitizers};
use crate::base::Result;
use crate::engine::{Dependencies, Task};
use crate::machine::System;
use crate::source::Project;
pub use existing::{Existing, installed_roots, library_folders, wants_gcc};
pub use instrumentation::{Instrumentation, Sanitizers};
pub use ndk::Ndk;

/// A `multilib.yaml`. Without one, clang's built-in list of RISC-V multilibs sends it to subfolders that do not exist.
const ONE_VARIANT: &str = "MultilibVersion: 1.0\nVariants:\n- Dir: .\n  Flags: []\n";

/// Lists the sources of `import std`. It comes with libc++'s headers, and lies beside its libraries.
pub const MODULE_MANIFEST: &str = "libc++.modules.json";

const KERNEL: &str = "kernel headers";

/// How much of a language's runtime is wanted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    #[default]
    Nothing,
    Headers,
    Libraries,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Parts {
    pub c: Extent,
    pub cxx: Extent,
    /// Whether C needs the unwinder. The C++ libraries include one anyway.
    pub unwinder: bool,
    /// Whether libc++experimental may be left out.
    pub skips_experimental: bool,
    /// Whether the kernel's headers are left out, since the command gets them apart.
    pub skips_kernel_headers: bool,
    pub instrumentation: Instrumentation,
    /// Whether a compile gets the headers of the sanitizers and of libFuzzer.
    pub has_sanitizer_headers: bool,
    pub openmp: Extent,
    /// For a copy that must serve any link of stock clang's: firmware's builtins also hold the profile runtime and
    /// UBSan, Linux has the variant's sanitizers and libomp, and Windows has all import libraries.
    pub serves_any_link: bool,
}

pub fn task(runtime: &Runtime, parts: Parts) -> Result<Arc<Task>> {
    if parts.c == Extent::Nothing && parts.cxx == Extent::Nothing {
        return Ok(merge(runtime, Vec::new()));
    }
    let wants_libraries = parts.c == Extent::Libraries;
    wants_libraries.then(|| runtime.target.check_buildable()).transpose()?;
    let mut c = (runtime.target.platform().c_library)(runtime, wants_libraries)?;
    let mut layers = std::mem::take(&mut c.layers);
    layers.extend(c.kernel_headers.clone().filter(|_| !parts.skips_kernel_headers).map(|task| (KERNEL, task)));
    if parts.serves_any_link && runtime.target.system == System::Windows {
        layers.insert(0, ("import libraries", mingw::everything(&mingw::configured(runtime)?)));
    }
    if parts.unwinder && parts.cxx < Extent::Libraries && !c.is_complete {
        layers.push(("unwinder", libcxx::unwinder(runtime, &c)?));
    }
    if parts.cxx >= Extent::Headers && !c.is_complete {
        let sanitizer = parts.instrumentation.sanitizers.iter().find_map(Sanitizer::flag_for_libcxx);
        let cxx = libcxx::configured(runtime, &c, sanitizer)?;
        layers.push(("C++ headers", cxx.clone()));
        if parts.cxx == Extent::Libraries {
            let (main, experimental) = libcxx::libraries(runtime, &cxx, &c);
            layers.extend(gcc_names::of_libcxx(runtime, &main)?.map(|names| ("GCC's C++ names", names)));
            layers.push(("C++ library", main));
            layers.extend(experimental.filter(|_| !parts.skips_experimental).map(|task| ("experimental C++", task)));
        }
    }
    layers.extend(written_in_cxx(runtime, parts, &c)?);
    if parts.has_sanitizer_headers {
        layers.push(("sanitizers' headers", sanitizers::headers(runtime)?));
    }
    if wants_libraries && runtime.target.platform().is_firmware() {
        let script = (format!("lib/{}", sections::SCRIPT), sections::script());
        layers.push(("profile's script", Task::merge("profile's script", String::new(), Vec::new(), vec![script])));
        let builtins = layers.iter().find(|(name, _)| *name == "builtins").map(|(_, task)| task.clone());
        if parts.serves_any_link {
            layers.push(("instrumentation", firmware::libraries(runtime, c.headers.clone(), builtins)?));
        }
    }
    if parts.serves_any_link && !runtime.options.sanitizers.is_empty() {
        let wanted = &runtime.options.sanitizers;
        layers.push(("sanitizers", sanitizers::task(runtime, with_kernel_headers(runtime, &c), wanted)?));
    }
    if parts.instrumentation != Instrumentation::default() {
        layers.extend(parts.instrumentation.tasks(runtime, &with_kernel_headers(runtime, &c))?);
    }
    Ok(merge(runtime, layers))
}

/// libomp and libFuzzer, which are compiled against libc++ whichever C++ library the program has.
fn written_in_cxx(runtime: &Runtime, parts: Parts, c: &CLibrary) -> Result<Dependencies> {
    let openmp = if parts.serves_any_link && runtime.options.openmp { Extent::Libraries } else { parts.openmp };
    let mut layers = Vec::new();
    if openmp == Extent::Nothing && !parts.instrumentation.fuzzer {
        return Ok(layers);
    }
    let cxx = libcxx::configured(runtime, c, None)?;
    // The headers of an existing sysroot can be no layer of another.
    let headers = vec![("libc", with_kernel_headers(runtime, c)), ("libcxx", cxx.clone())];
    if openmp > Extent::Nothing {
        let [library, header] = openmp::layers(runtime, headers.clone())?;
        layers.push(header);
        if openmp == Extent::Libraries {
            layers.extend([library, ("GCC's OpenMP name", gcc_names::of_libomp(runtime))]);
        }
    }
    if parts.instrumentation.fuzzer {
        layers.push(("libFuzzer", fuzzer::task(runtime, headers, libcxx::libraries(runtime, &cxx, c).0)?));
    }
    Ok(layers)
}

/// The sysroot of just the C library's and the kernel's headers, for other components to be compiled against.
pub fn c_headers(runtime: &Runtime) -> Result<Arc<Task>> {
    Ok(with_kernel_headers(runtime, &(runtime.target.platform().c_library)(runtime, false)?))
}

fn with_kernel_headers(runtime: &Runtime, c: &CLibrary) -> Arc<Task> {
    match c.kernel_headers.clone() {
        Some(kernel) => merge(runtime, vec![("C headers", c.headers.clone()), (KERNEL, kernel)]),
        None => c.headers.clone(),
    }
}

/// The task that `Parts::skips_kernel_headers` leaves out, if the runtime has one.
pub fn kernel_headers(runtime: &Runtime) -> Result<Option<Arc<Task>>> {
    let is_ours = runtime.options.libc.projects(runtime.target.system).contains(&Project::Linux);
    is_ours.then(|| kernel::headers(runtime)).transpose()
}

pub(super) fn merge(runtime: &Runtime, layers: Dependencies) -> Arc<Task> {
    let selection = runtime.target.platform().is_multilib.then(|| ("multilib.yaml".into(), ONE_VARIANT.into()));
    Task::merge("sysroot", runtime.target.label(), layers, Vec::from_iter(selection))
}
