//! Windows, with mingw-w64 over the system's own C library, the UCRT.

use super::{CLibrary, Platform, Runs};
use crate::base::{Result, words};
use crate::engine::{EMPTY_ARCHIVE, Install, Plan};
use crate::runtime::recipe::{builtins, mingw};
use crate::runtime::sysroot::Instrumentation;
use crate::runtime::{Libc, Link, Runtime, Wish};

pub const PLATFORM: Platform = Platform {
    name: "windows",
    cmake_name: "Windows",
    meson_name: "windows",
    gnu_triple: |code| format!("{}-w64-mingw32", code.arch.name()),
    libcs: &[Libc::Mingw],
    libcs_in_sysroot: &[],
    prefix: "",
    has_shared_libraries: true,
    is_multilib: false,
    runs: Runs::UnderWine,
    instrumentation: Instrumentation::NONE,
    c_library,
    link,
};

fn c_library(runtime: &Runtime, wants_libraries: bool) -> Result<CLibrary> {
    let headers = mingw::headers(runtime)?;
    let mut layers = vec![("C headers", headers.clone())];
    if wants_libraries {
        ["llvm-dlltool", "llvm-windres"].iter().try_for_each(|tool| runtime.compiler.tool(tool).map(drop))?;
        let (configured, builtins) =
            (mingw::configured(runtime)?, builtins::library(runtime, Some(headers.clone()), None)?);
        // lld reads no scripts for Windows, so GCC's names are copies. The unwinder is linked under its own name, and
        // mingwex has the functions of libssp.
        let empty = ["libgcc_eh.a", "libgcc_s.a", "libatomic.a", "libssp.a", "libssp_nonshared.a"];
        let mut installs = Vec::from(empty.map(|name| Install::new("empty.a", &format!("lib/{name}"))));
        installs.push(Install::new("../builtins/lib/libclang_rt.builtins.a", "lib/libgcc.a"));
        let (files, plan) = (vec![("empty.a".into(), EMPTY_ARCHIVE.into())], Plan { actions: Vec::new(), installs });
        layers.extend([
            ("C library", mingw::core(runtime, &configured)),
            ("list of libraries", configured),
            ("GCC's names", runtime.own_task("GCC's names", vec![("builtins", builtins.clone())], files, plan)?),
            ("builtins", builtins),
        ]);
    }
    Ok(CLibrary { headers, kernel_headers: None, layers, is_complete: false })
}

fn link(_: &Runtime, root: &str, wish: &Wish) -> Result<Link> {
    // Clang would look for libc++'s headers, and for compiler-rt, in its own installation.
    let cxx_headers = format!("-stdlib++-isystem{root}/include/c++/v1");
    let own = [(wish.unwinds, "-Wl,-lunwind"), (!wish.omits_libraries, "-Wl,-lwinpthread")];
    Ok(Link {
        compile: vec![format!("--sysroot={root}"), "-stdlib=libc++".into(), cxx_headers],
        // Without the last, the same link would give other bytes each second.
        options: words(["-fuse-ld=lld", "--rtlib=libgcc", "-Wl,--no-insert-timestamp"]),
        libraries: words(own.iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, flag)| flag)),
        ..Link::default()
    })
}
