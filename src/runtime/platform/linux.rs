//! What musl, glibc and Android have in common.

use crate::base::{Result, words};
use crate::machine::System;
use crate::runtime::recipe::sanitizers::RESOURCES;
use crate::runtime::sysroot::{Existing, Sanitizers};
use crate::runtime::{Link, Linkage, Runtime, Wish};

/// The C++ runtime's symbols, and the descriptions of all types, which libc++ compares by their addresses.
#[rustfmt::skip]
const CXX_RUNTIME: [&str; 19] = [
    "_ZSt*", "_ZNSt*", "_ZNKSt*", "_ZZNSt*", "_ZZNKSt*", "_ZGVNSt*", "_ZGVZNSt*", "_ZT[IS]*", "_ZT?St*", "_ZT?NSt*",
    "_ZN10__cxxabiv1*", "_ZTVN10__cxxabiv1*", "_Zn[wa]*", "_Zd[la]*", "__cxa_*", "__gxx_personality_*", "__dynamic_cast",
    "_Unwind_*", "__aeabi_unwind_cpp_pr*",
];

/// libc++ is linked statically. With this flag a program exports its copy, which the libraries that it loads then use
/// in place of theirs.
pub fn share_cxx_runtime() -> String {
    format!("-Wl{}", CXX_RUNTIME.map(|pattern| format!(",--export-dynamic-symbol={pattern}")).concat())
}

/// The C library lies in `sysroot`, and libc++'s headers in `cxx_root`.
pub(super) fn link(runtime: &Runtime, sysroot: &str, cxx_root: &str, wish: &Wish) -> Result<Link> {
    let existing = Existing::of(runtime)?;
    let mut link = Link {
        compile: vec![format!("--sysroot={sysroot}")],
        // Our builtins lie under GCC's names, since clang looks for compiler-rt only in its own installation.
        options: [runtime.options.linker.options(Some(runtime.target)), words(["--rtlib=libgcc"])].concat(),
        libraries: wish.instrumentation.link_flags(wish.has_cxx, wish.is_shared),
        ..Link::default()
    };
    if let Some(gcc) = existing.as_ref().and_then(|existing| existing.gcc.as_ref()) {
        link.compile.extend([format!("--gcc-install-dir={}", gcc.display()), "-stdlib=libstdc++".into()]);
        link.options.push("--unwindlib=libgcc".into());
    } else {
        // Clang would look for libc++'s headers in its own installation first.
        link.compile.extend(["-stdlib=libc++".into(), format!("-stdlib++-isystem{cxx_root}/usr/include/c++/v1")]);
        link.options.push("--unwindlib=none".into());
    }
    if wish.instrumentation.sanitizers != Sanitizers::NONE {
        link.compile.push(format!("-resource-dir={cxx_root}/usr/{RESOURCES}"));
    }
    if !existing.is_some_and(|existing| existing.is_complete()) {
        link.libraries.extend(wish.unwinds.then(|| "-Wl,-lunwind".into()));
        let is_static_glibc = runtime.target.system == System::Glibc && wish.linkage == Linkage::Static;
        if is_static_glibc && runtime.options.linker.needs_group() && !wish.omits_libraries {
            // `libc.a` calls the unwinder, which calls an old glibc's `libpthread.a`. That must be linked before `libc.a`.
            link.options.push("-Wl,-u,_Unwind_Backtrace".into());
        }
    }
    Ok(link)
}
