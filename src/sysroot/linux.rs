//! The flags with which clang uses a Linux runtime.

use super::Existing;
use super::position::STATIC_PIE;
use crate::error::Result;
use crate::process::words;
use crate::recipe::Runtime;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Linkage {
    /// The command does not say. musl's programs are then static and position-independent, and others are as clang makes them.
    Default,
    /// The command has `-static`, `-static-pie` or `-r`.
    Static,
    Dynamic,
}

impl Linkage {
    /// For a program that asks for none. UBSan's runtime needs the loader.
    pub fn usual(instrumentation: &super::Instrumentation) -> Self {
        if instrumentation.ubsan { Self::Dynamic } else { Self::Default }
    }
}

/// Whether links must name our libunwind. A complete sysroot brings its own.
pub fn needs_unwinder(runtime: &Runtime) -> Result<bool> {
    Ok(Existing::of(runtime)?.is_none_or(|existing| !existing.is_complete()))
}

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

/// `root` holds what we built.
pub fn flags(runtime: &Runtime, root: &str, linkage: Linkage) -> Result<Vec<String>> {
    let mut flags = vec![format!("-fuse-ld={}", runtime.options.linker)];
    flags.extend(super::linker::path_flag(runtime));
    let existing = Existing::of(runtime)?;
    if let Some(ndk) = existing.as_ref().and_then(|existing| existing.ndk.as_ref()) {
        return Ok([flags, ndk.flags(root, runtime.target.code.arch)].concat());
    }
    let sysroot = existing.as_ref().map_or(root.into(), |existing| existing.root.to_string_lossy());
    flags.splice(0..0, [format!("--sysroot={sysroot}")]);
    flags.push("--rtlib=libgcc".into());
    match existing.as_ref().and_then(|existing| existing.gcc.as_ref()) {
        Some(gcc) => flags.extend([
            format!("--gcc-install-dir={}", gcc.display()),
            "-stdlib=libstdc++".into(),
            "--unwindlib=libgcc".into(),
        ]),
        // Clang would look for libc++'s headers in its own installation first.
        None => flags.extend(words([
            "--unwindlib=none",
            "-stdlib=libc++",
            &format!("-stdlib++-isystem{root}/usr/include/c++/v1"),
        ])),
    }

    match (existing, linkage) {
        (Some(existing), _) => {
            flags.extend([format!("-B{root}/usr/lib"), format!("-L{root}/usr/lib")]);
            flags.extend(existing.has_host_paths().then(|| "-Wl,--sysroot=/".to_owned()));
        }
        (None, Linkage::Default) => flags.extend(words(["-static", STATIC_PIE])),
        (None, Linkage::Dynamic) => flags.push(format!("-Wl,--dynamic-linker=/{}", runtime.target.code.musl_loader())),
        (None, Linkage::Static) => {}
    }
    Ok(flags)
}
