//! Linux with musl, which we build unless the user names a sysroot.

use super::position::STATIC_PIE;
use super::{CLibrary, Platform, glibc, linux};
use crate::base::{Result, words};
use crate::engine::Share;
use crate::runtime::recipe::{builtins, kernel, linux_start, musl};
use crate::runtime::{Libc, Link, Linkage, Runtime, Wish, sysroot};

pub const PLATFORM: Platform =
    Platform { libcs: &[Libc::Musl, Libc::MuslEmbedded], c_library, link, ..glibc::PLATFORM };

fn c_library(runtime: &Runtime, wants_libraries: bool) -> Result<CLibrary> {
    if runtime.options.libc.is_prebuilt() {
        return (glibc::PLATFORM.c_library)(runtime, wants_libraries);
    }
    let configured = musl::configured(runtime)?;
    let mut layers = vec![("C headers", configured.clone())];
    let (headers, kernel_headers) = (sysroot::merge(runtime, layers.clone()), Some(kernel::headers(runtime)?));
    if wants_libraries {
        // Only RISC-V's builtins include one of the kernel's headers.
        let kernel = kernel_headers.clone().filter(|_| runtime.target.code.arch.is_riscv());
        let builtins = builtins::library(runtime, Some(headers.clone()), kernel)?;
        let name = runtime.options.libc.to_string();
        let libraries = configured.compiled_with(&name, Some(("builtins", builtins.clone())), Share::All);
        let start_files = linux_start::task(runtime, &builtins, Some(&libraries))?;
        layers.extend([("C library", libraries), ("start files", start_files), ("builtins", builtins)]);
    }
    Ok(CLibrary { headers, kernel_headers, layers, is_complete: false })
}

fn link(runtime: &Runtime, root: &str, wish: &Wish) -> Result<Link> {
    if runtime.options.libc.is_prebuilt() {
        return (glibc::PLATFORM.link)(runtime, root, wish);
    }
    let mut link = linux::link(runtime, root, root, wish)?;
    link.options.extend(match wish.linkage {
        Linkage::Default => words(["-static", STATIC_PIE]),
        Linkage::Dynamic => vec![format!("-Wl,--dynamic-linker=/{}", runtime.target.code.musl_loader())],
        Linkage::Static => Vec::new(),
    });
    Ok(link)
}
