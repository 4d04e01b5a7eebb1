//! Joins components into a tree that clang takes as `--sysroot`.

use std::sync::Arc;

use crate::error::Result;
use crate::recipe::{Libc, Runtime, Task, Work, builtins, libcxx, musl, newlib, picolibc, startup};
use crate::store::Inputs;

/// Without it, clang's built-in list of RISC-V multilibs sends it to subfolders that do not exist.
const ONE_VARIANT: &str = "MultilibVersion: 1.0\nVariants:\n- Dir: .\n  Flags: []\n";

/// Distributions' clang would link with the host's `ld` and `-lgcc`. `libc++.a` holds the unwinder.
pub const LINK_FLAGS: [&str; 3] = ["-fuse-ld=lld", "--rtlib=compiler-rt", "--unwindlib=none"];

/// How much of a language's runtime is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Nothing,
    Headers,
    Libraries,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Parts {
    pub c: Extent,
    pub cxx: Extent,
    /// The C++ libraries include it.
    pub unwinder: bool,
}

pub fn task(runtime: &Runtime, parts: Parts) -> Result<Arc<Task>> {
    let mut layers = Vec::new();
    if parts.c >= Extent::Headers || parts.cxx >= Extent::Headers {
        let libc = match runtime.options.libc {
            Libc::Picolibc => picolibc::configured(runtime)?,
            Libc::Newlib | Libc::NewlibNano => newlib::configured(runtime)?,
            Libc::MuslEmbedded => musl::configured(runtime)?,
        };
        layers.push(("C headers", libc.clone()));
        let c_headers = merge(runtime, layers.clone());

        if parts.c == Extent::Libraries {
            runtime.target.check_buildable()?;
            let libraries = libc.compiled(&runtime.options.libc.to_string());
            layers.push(("C library", libraries.clone()));
            layers.extend(startup::task(runtime, c_headers.clone(), libraries).map(|task| ("start-up code", task)));
            layers.push(("builtins", builtins::library(runtime)?));
        }
        if parts.unwinder && parts.cxx < Extent::Libraries {
            layers.push(("unwinder", libcxx::unwinder(runtime, c_headers.clone())?));
        }
        if parts.cxx >= Extent::Headers {
            let cxx = libcxx::configured(runtime, c_headers)?;
            layers.push(("C++ headers", cxx.clone()));
            layers.extend((parts.cxx == Extent::Libraries).then(|| ("C++ library", cxx.compiled("libc++"))));
        }
    }
    Ok(merge(runtime, layers))
}

fn merge(runtime: &Runtime, layers: Vec<(&'static str, Arc<Task>)>) -> Arc<Task> {
    let work = Work::Merge { files: vec![("multilib.yaml".into(), ONE_VARIANT.into())] };
    Task::new("sysroot", runtime.target.label(), Inputs::default().with("selection", ONE_VARIANT), None, layers, work)
}
