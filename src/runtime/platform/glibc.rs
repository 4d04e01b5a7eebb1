//! Linux with a C library that exists already: Debian's cross packages, or a vendor's SDK.

use super::{CLibrary, Platform, Runs, linux};
use crate::base::Result;
use crate::machine::Code;
use crate::runtime::recipe::{builtins, linux_start};
use crate::runtime::sysroot::{Existing, Instrumentation};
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
    instrumentation: Instrumentation { profile: true, ubsan: true, minimal_ubsan: true },
    c_library,
    link,
};

fn c_library(runtime: &Runtime, wants_libraries: bool) -> Result<CLibrary> {
    let existing = Existing::find(runtime)?;
    let (headers, mut layers, is_complete) = (existing.task(runtime)?, Vec::new(), existing.is_complete());
    if wants_libraries && !is_complete {
        let builtins = builtins::library(runtime, Some(headers.clone()), None)?;
        layers.extend([("start files", linux_start::task(runtime, &builtins, None)?), ("builtins", builtins)]);
    }
    Ok(CLibrary { headers, kernel_headers: None, layers, is_complete })
}

fn link(runtime: &Runtime, root: &str, wish: &Wish) -> Result<Link> {
    let existing = Existing::find(runtime)?;
    let mut link = linux::link(runtime, &existing.root.to_string_lossy(), root, wish)?;
    link.options.push(format!("-B{root}/usr/lib"));
    link.options.extend(existing.has_host_paths().then(|| "-Wl,--sysroot=/".into()));
    link.folders.push(format!("-L{root}/usr/lib"));
    Ok(link)
}
