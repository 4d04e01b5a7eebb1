//! Joins components into a tree that clang takes as `--sysroot`.

mod existing;
mod instrumentation;
pub mod linker;
pub mod linux;
mod ndk;
pub mod position;

use std::sync::Arc;

use crate::error::Result;
use crate::recipe::{
    Libc, Runtime, Share, Task, Work, builtins, kernel, libcxx, linux_start, musl, newlib, picolibc, startup,
};
use crate::store::Inputs;
pub use existing::{Existing, installed_roots, library_folders};
pub use instrumentation::Instrumentation;
pub use ndk::Ndk;

/// Without it, clang's built-in list of RISC-V multilibs sends it to subfolders that do not exist.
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
    /// The C++ libraries include it.
    pub unwinder: bool,
    /// Whether libc++experimental may be left out.
    pub skips_experimental: bool,
    pub instrumentation: Instrumentation,
}

type Layers = Vec<(&'static str, Arc<Task>)>;

pub fn task(runtime: &Runtime, parts: Parts) -> Result<Arc<Task>> {
    let mut layers = Layers::new();
    if parts.c == Extent::Nothing && parts.cxx == Extent::Nothing {
        return Ok(merge(runtime, layers));
    }
    let existing = Existing::of(runtime)?;
    if let Some(ndk) = existing.as_ref().and_then(|existing| existing.ndk.as_ref()) {
        let script = ndk.helper_script();
        let inputs = Inputs::default().with("helpers", &script);
        let work = Work::Merge { files: vec![("usr/lib/libgcc.a".into(), script)] };
        return Ok(Task::new("sysroot", runtime.target.label(), inputs, None, layers, work));
    }
    let wants_libraries = parts.c == Extent::Libraries;
    if wants_libraries {
        runtime.target.check_buildable()?;
    }
    let has_gcc = existing.as_ref().is_some_and(|existing| existing.gcc.is_some());
    let c_headers = match existing {
        Some(existing) => {
            let headers = existing.task(runtime)?;
            if wants_libraries && !has_gcc {
                let builtins = builtins::library(runtime, Some(headers.clone()))?;
                layers.extend([("start files", linux_start::task(runtime, &builtins, None)), ("builtins", builtins)]);
            }
            headers
        }
        None => add_c_library(runtime, wants_libraries, &mut layers)?,
    };
    if parts.unwinder && parts.cxx < Extent::Libraries && !has_gcc {
        layers.push(("unwinder", libcxx::unwinder(runtime, c_headers.clone())?));
    }
    if parts.cxx >= Extent::Headers && !has_gcc {
        let cxx = libcxx::configured(runtime, c_headers.clone())?;
        layers.push(("C++ headers", cxx.clone()));
        if parts.cxx == Extent::Libraries {
            let (main, experimental) = libcxx::libraries(runtime, &cxx);
            layers.push(("C++ library", main));
            layers.extend(experimental.filter(|_| !parts.skips_experimental).map(|task| ("experimental C++", task)));
        }
    }
    layers.extend(parts.instrumentation.tasks(runtime, &c_headers)?);
    Ok(merge(runtime, layers))
}

/// The sysroot of just the C library's headers, for other components to be compiled against.
pub fn c_headers(runtime: &Runtime) -> Result<Arc<Task>> {
    Existing::of(runtime)?
        .map_or_else(|| add_c_library(runtime, false, &mut Layers::new()), |existing| existing.task(runtime))
}

/// Returns the sysroot of just its headers.
fn add_c_library(runtime: &Runtime, wants_libraries: bool, layers: &mut Layers) -> Result<Arc<Task>> {
    let (name, is_linux) = (runtime.options.libc.to_string(), runtime.target.system.is_linux());
    let libc = match runtime.options.libc {
        Libc::Picolibc => picolibc::configured(runtime)?,
        Libc::Newlib | Libc::NewlibNano => newlib::configured(runtime)?,
        Libc::MuslEmbedded | Libc::Musl | Libc::Glibc | Libc::Bionic => musl::configured(runtime)?,
    };
    layers.push(("C headers", libc.clone()));

    let own_headers = merge(runtime, layers.clone());
    if is_linux {
        layers.push(("kernel headers", kernel::headers(runtime)?));
    }
    let headers = merge(runtime, layers.clone());
    if wants_libraries {
        // Only RISC-V's have to wait for the kernel's headers.
        let builtins = builtins::library(
            runtime,
            Some(if runtime.target.code.arch.is_riscv() { headers.clone() } else { own_headers }),
        )?;
        let libraries = libc.compiled_with(&name, is_linux.then(|| ("builtins", builtins.clone())), Share::All);
        layers.push(("C library", libraries.clone()));
        if is_linux {
            layers.push(("start files", linux_start::task(runtime, &builtins, Some(&libraries))));
        } else {
            layers.extend(startup::task(runtime, headers.clone(), libraries).map(|task| ("start-up code", task)));
        }
        layers.push(("builtins", builtins));
    }
    Ok(headers)
}

fn merge(runtime: &Runtime, layers: Layers) -> Arc<Task> {
    let selection = if runtime.target.system.is_linux() { "" } else { ONE_VARIANT };
    let files = (!selection.is_empty()).then(|| ("multilib.yaml".into(), selection.into())).into_iter().collect();
    Task::new(
        "sysroot",
        runtime.target.label(),
        Inputs::default().with("selection", selection),
        None,
        layers,
        Work::Merge { files },
    )
}
