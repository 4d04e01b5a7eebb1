//! Joins components into a tree that clang takes as `--sysroot`.

mod existing;
mod instrumentation;
mod ndk;

use std::sync::Arc;

use super::Runtime;
use super::platform::CLibrary;
use super::recipe::libcxx;
use crate::base::Result;
use crate::engine::{Dependencies, Task};
pub use existing::{Existing, installed_roots, library_folders};
pub use instrumentation::Instrumentation;
pub use ndk::Ndk;

/// A `multilib.yaml`. Without one, clang's built-in list of RISC-V multilibs sends it to subfolders that do not exist.
const ONE_VARIANT: &str = "MultilibVersion: 1.0\nVariants:\n- Dir: .\n  Flags: []\n";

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
    pub instrumentation: Instrumentation,
}

pub fn task(runtime: &Runtime, parts: Parts) -> Result<Arc<Task>> {
    if parts.c == Extent::Nothing && parts.cxx == Extent::Nothing {
        return Ok(merge(runtime, Vec::new()));
    }
    let wants_libraries = parts.c == Extent::Libraries;
    wants_libraries.then(|| runtime.target.check_buildable()).transpose()?;
    let CLibrary { headers, mut layers, is_complete } =
        (runtime.target.platform().c_library)(runtime, wants_libraries)?;
    if parts.unwinder && parts.cxx < Extent::Libraries && !is_complete {
        layers.push(("unwinder", libcxx::unwinder(runtime, headers.clone())?));
    }
    if parts.cxx >= Extent::Headers && !is_complete {
        let cxx = libcxx::configured(runtime, headers.clone())?;
        layers.push(("C++ headers", cxx.clone()));
        if parts.cxx == Extent::Libraries {
            let (main, experimental) = libcxx::libraries(runtime, &cxx);
            layers.push(("C++ library", main));
            layers.extend(experimental.filter(|_| !parts.skips_experimental).map(|task| ("experimental C++", task)));
        }
    }
    layers.extend(parts.instrumentation.tasks(runtime, &headers)?);
    Ok(merge(runtime, layers))
}

/// The sysroot of just the C library's headers, for other components to be compiled against.
pub fn c_headers(runtime: &Runtime) -> Result<Arc<Task>> {
    Ok((runtime.target.platform().c_library)(runtime, false)?.headers)
}

pub(super) fn merge(runtime: &Runtime, layers: Dependencies) -> Arc<Task> {
    let selection = runtime.target.platform().is_multilib.then(|| ("multilib.yaml".into(), ONE_VARIANT.into()));
    Task::merge("sysroot", runtime.target.label(), layers, Vec::from_iter(selection))
}
