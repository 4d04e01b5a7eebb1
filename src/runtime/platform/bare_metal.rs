//! Firmware: a C library without an operating system, and start-up code for the test board.

use super::{CLibrary, Platform, Runs};
use crate::base::{Result, words};
use crate::machine::Target;
use crate::runtime::recipe::{builtins, gcc_names, musl, newlib, picolibc, startup, threads};
use crate::runtime::sysroot::{self, Instrumentation};
use crate::runtime::{Libc, Link, Linker, Runtime, Wish};

pub const PLATFORM: Platform = Platform {
    name: "bare-metal",
    cmake_name: "Generic",
    meson_name: "none",
    gnu_triple: |code| code.arch.family().into(),
    libcs: &[Libc::Picolibc, Libc::Newlib, Libc::NewlibNano, Libc::MuslEmbedded],
    libcs_in_sysroot: &[],
    prefix: "",
    has_shared_libraries: false,
    is_multilib: true,
    runs: Runs::OnBoard,
    instrumentation: Instrumentation { profile: true, ubsan: true, minimal_ubsan: true, ..Instrumentation::NONE },
    c_library,
    link,
};

fn c_library(runtime: &Runtime, wants_libraries: bool) -> Result<CLibrary> {
    let configured = match runtime.options.libc {
        Libc::Picolibc => picolibc::configured(runtime)?,
        Libc::Newlib | Libc::NewlibNano => newlib::configured(runtime)?,
        _ => musl::configured(runtime)?,
    };
    let mut layers = vec![("C headers", configured.clone())];
    layers.extend(threads::headers(runtime));
    let headers = sysroot::merge(runtime, layers.clone());
    if wants_libraries {
        let libraries = configured.compiled(&runtime.options.libc.to_string());
        layers.push(("C library", libraries.clone()));
        layers.push(("start-up code", startup::task(runtime, headers.clone(), libraries)?));
        layers.push(("builtins", builtins::library(runtime, None, None)?));
        layers.push(("GCC's names", gcc_names::layer(runtime)));
    }
    Ok(CLibrary { headers, kernel_headers: None, layers, is_complete: false })
}

/// Link options for any runtime, also the user's own. Distributions' clang would use the host's `ld` and `-lgcc`.
pub fn plain_link(linker: Linker, target: Option<&Target>) -> Link {
    let options = [linker.options(target), words(["--rtlib=compiler-rt", "--unwindlib=none"])].concat();
    Link { options, ..Link::default() }
}

pub fn compile_flags(root: &str) -> Vec<String> {
    words([&format!("--sysroot={root}"), "-stdlib=libc++"])
}

/// `libc++.a` holds the unwinder.
pub fn default_libraries(has_cxx: bool) -> Vec<String> {
    words(has_cxx.then_some("-lc++").into_iter().chain(["-lm", "-lc", "-lclang_rt.builtins"]))
}

fn link(runtime: &Runtime, root: &str, wish: &Wish) -> Result<Link> {
    let linker = runtime.options.linker;
    let mut link = Link { compile: compile_flags(root), ..plain_link(linker, Some(runtime.target)) };
    link.libraries = wish.instrumentation.firmware_link_flags();
    link.libraries.extend(wish.unwinds.then(|| "-Wl,-lunwind".into()));
    if wish.has_board {
        link.start_file = Some(format!("{root}/lib/crt0-semihost.o"));
        link.libraries.extend(words(["-Wl,--no-whole-archive", "-lsemihost", "-lm"]));
        // The script for C++ keeps unwind tables, which C may have too.
        link.script = Some(format!("{root}/lib/picolibcpp.ld"));
    }
    if linker.needs_group() && !wish.omits_libraries {
        // The C library and the one that supplies its system calls need each other.
        link.group = default_libraries(wish.has_cxx);
    }
    Ok(link)
}
