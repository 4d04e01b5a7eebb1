//! Android. All of its runtime is in the user's NDK, so nothing is built.

use super::{CLibrary, Platform, Runs, glibc, linux};
use crate::base::Result;
use crate::engine::{EMPTY_ARCHIVE, Task};
use crate::machine::android;
use crate::runtime::sysroot::{Existing, Instrumentation, Ndk};
use crate::runtime::{Libc, Link, Runtime, Wish};

pub const PLATFORM: Platform = Platform {
    name: "android",
    cmake_name: "Android",
    meson_name: "android",
    libcs: &[Libc::Bionic],
    libcs_in_sysroot: &[Libc::Bionic],
    runs: Runs::OnDevice,
    instrumentation: Instrumentation::NONE,
    c_library,
    link,
    ..glibc::PLATFORM
};

fn c_library(runtime: &Runtime, _: bool) -> Result<CLibrary> {
    let existing = Existing::find(runtime)?;
    // Clang would look for the NDK's builtins and unwinder in its own installation, so `libgcc.a` leads to them.
    let helpers = existing.ndk.iter().flat_map(|ndk| &ndk.helpers);
    let quoted: String = helpers.map(|helper| format!(" \"{}\"", helper.display())).collect();
    let script = if quoted.is_empty() { EMPTY_ARCHIVE.into() } else { format!("GROUP({quoted} )\n") };
    let layer = Task::merge("NDK's helpers", String::new(), Vec::new(), vec![("usr/lib/libgcc.a".into(), script)]);
    let layers = vec![("helpers", layer)];
    Ok(CLibrary { headers: existing.task(runtime)?, kernel_headers: None, layers, is_complete: true })
}

fn link(runtime: &Runtime, root: &str, wish: &Wish) -> Result<Link> {
    let ndk = Ndk::find(runtime.options.sysroot.as_deref(), runtime.target)?;
    let sysroot = ndk.sysroot.to_string_lossy();
    let mut link = linux::link(runtime, &sysroot, &sysroot, wish)?;
    link.options.push(format!("-B{}", ndk.libraries.display()));
    if runtime.target.code.arch.is_64_bit() {
        // For devices with 16 KiB pages. Only later clangs set the first; older linkers end RELRO by the second.
        let size = android::largest_page(runtime.target.code.arch);
        link.options.extend(["max", "common"].map(|kind| format!("-Wl,-z,{kind}-page-size={size}")));
    }
    link.folders.push(format!("-L{root}/usr/lib"));
    link.folders.extend(ndk.library_folders().iter().map(|folder| format!("-L{}", folder.display())));
    Ok(link)
}
