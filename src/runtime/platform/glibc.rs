//! Linux with a C library that comes built: a pinned glibc, or that of a vendor's SDK.

use super::{CLibrary, Platform, Runs, linux};
use crate::base::Result;
use crate::machine::Code;
use crate::runtime::recipe::{builtins, glibc, linux_start};
use crate::runtime::sysroot::{Existing, Instrumentation, Sanitizers};
use crate::runtime::{Libc, Link, Runtime, Wish};

pub const PLATFORM: Platform = Platform {
    name: "linux",
    cmake_name: "Linux",
    meson_name: "linux",
    gnu_triple: Code::multiarch,
    libcs: &[Libc::Glibc],
    libcs_in_sysroot: &[Libc::Glibc],
    prefix: "usr/",
    has_shared_libraries: true,
    is_multilib: false,
    runs: Runs::AsProcess,
    instrumentation: Instrumentation {
        profile: true,
        ubsan: true,
        minimal_ubsan: true,
        sanitizers: Sanitizers::FOR_LINUX,
        fuzzer: true,
    },
    c_library,
    link,
};

fn c_library(runtime: &Runtime, wants_libraries: bool) -> Result<CLibrary> {
    let pinned = glibc::task(runtime)?;
    let (headers, is_complete) = match &pinned {
        Some(pinned) => (pinned.clone(), false),
        None => Existing::find(runtime).and_then(|existing| Ok((existing.task(runtime)?, existing.is_complete())))?,
    };
    let mut layers = Vec::from_iter(pinned.clone().map(|pinned| ("C library", pinned)));
    if wants_libraries && !is_complete {
        let builtins = builtins::library(runtime, Some(headers.clone()), None)?;
        layers.extend([
            ("start files", linux_start::task(runtime, &builtins, pinned.as_deref())?),
            ("builtins", builtins),
        ]);
    }
    Ok(CLibrary { headers, kernel_headers: None, layers, is_complete })
}

fn link(runtime: &Runtime, root: &str, wish: &Wish) -> Result<Link> {
    let Some(existing) = Existing::of(runtime)? else { return linux::link(runtime, root, root, wish) };
    let mut link = linux::link(runtime, &existing.root.to_string_lossy(), root, wish)?;
    link.options.push(format!("-B{root}/usr/lib"));
    link.options.extend(existing.has_host_paths().then(|| "-Wl,--sysroot=/".into()));
    link.folders.push(format!("-L{root}/usr/lib"));
    Ok(link)
}
