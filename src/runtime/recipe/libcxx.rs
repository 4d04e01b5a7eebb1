//! libc++, with libc++abi and libunwind.

use std::sync::Arc;

use super::cmake::{self, define, switch};
use super::{indexes, kernel, libc_fixes, libcxx_files, libcxx_fixes, libcxx_windows, sanitizers, threads};
use crate::base::{Error, Result, words};
use crate::engine::{BuildSystem, CommonHeaders, Configure, Fix, Share, Task, WORK};
use crate::machine::{Arch, Property, System};
use crate::runtime::platform::CLibrary;
use crate::runtime::{Extra, Libc, Runtime};
use crate::source::Project;
use crate::store::Inputs;

const FOLDERS: &[&str] = &["cmake", "libc", "libcxx", "libcxxabi", "libunwind", "llvm/cmake", "runtimes"];
const SANITIZED_FOLDERS: &[&str] =
    &["cmake", sanitizers::HEADERS, "libc", "libcxx", "libcxxabi", "libunwind", "llvm/cmake", "runtimes"];
const PROBES: &str = "probes.cmake";
/// libunwind calls this function without telling MemorySanitizer that its arguments have values.
const UNCHECKED: (&str, &str) = ("unchecked.txt", "[memory]\nfun:__gxx_personality*\n");

/// Half of libc++'s compile time goes into parsing these again and again.
#[rustfmt::skip]
const COMMON_HEADERS: CommonHeaders = CommonHeaders {
    folder: "libcxx/src",
    headers: &[
        "algorithm", "charconv", "chrono", "filesystem", "functional", "istream", "locale", "memory", "ostream",
        "stdexcept", "string", "system_error", "vector",
    ],
    macro_prefix: "_LIBCPP",
};

const ON: [&str; 6] = [
    "LIBCXXABI_USE_COMPILER_RT",
    "LIBCXX_USE_COMPILER_RT",
    "LIBUNWIND_USE_COMPILER_RT",
    "LIBCXXABI_USE_LLVM_UNWINDER",
    // Clang 22 may link only `-lc++`, so `libc++.a` holds all three libraries.
    "LIBCXX_ENABLE_STATIC_ABI_LIBRARY",
    "LIBCXXABI_ENABLE_STATIC_UNWINDER",
];

#[rustfmt::skip]
const OFF: [&str; 12] = [
    "LLVM_INCLUDE_TESTS", "LLVM_INCLUDE_DOCS", "LIBCXX_INCLUDE_TESTS", "LIBCXX_INCLUDE_BENCHMARKS",
    "LIBCXX_ENABLE_SHARED", "LIBCXXABI_ENABLE_SHARED", "LIBUNWIND_ENABLE_SHARED",
    "LIBCXXABI_ENABLE_ASSERTIONS", "LIBUNWIND_ENABLE_ASSERTIONS",
    // Probes are not linked, so each search for a library would succeed.
    "LIBCXXABI_HAS_CXA_THREAD_ATEXIT_IMPL", "LIBCXX_HAS_ATOMIC_LIB", "LIBUNWIND_HAVE_ELF_AUX_INFO",
];

/// Switches that are on only with an operating system.
#[rustfmt::skip]
const WITH_OS: [&str; 12] = [
    "LIBCXX_ENABLE_THREADS", "LIBCXXABI_ENABLE_THREADS", "LIBUNWIND_ENABLE_THREADS",
    "LIBCXX_ENABLE_MONOTONIC_CLOCK", "LIBCXX_ENABLE_TIME_ZONE_DATABASE",
    "LIBCXXABI_HAS_DL_LIB", "LIBCXXABI_HAS_PTHREAD_LIB", "LIBCXX_HAS_PTHREAD_LIB", "LIBCXX_HAS_RT_LIB",
    "LIBUNWIND_HAS_DL_LIB", "LIBUNWIND_HAS_PTHREAD_LIB", "LIBUNWIND_HAVE_GETAUXVAL",
];

/// The task that configures libc++ and installs its headers. `sanitizer` is a flag that instruments the libraries.
pub fn configured(runtime: &Runtime, c: &CLibrary, sanitizer: Option<&str>) -> Result<Arc<Task>> {
    let Runtime { target, options, .. } = runtime;
    if target.code.is_on(Property::Ropi) {
        return Err(Error::bad_input("clang does not allow `-fropi` with C++").hint("build without `-fropi`, or use C"));
    }
    let exceptions = target.code.is_on(Property::Exceptions);
    // Matching a thrown type takes RTTI.
    let rtti = exceptions || target.code.is_on(Property::Rtti);
    let libc = match options.libc {
        Libc::Picolibc => "picolibc",
        Libc::Newlib | Libc::NewlibNano => "newlib",
        Libc::MuslEmbedded | Libc::Musl | Libc::Glibc | Libc::Bionic | Libc::Mingw => "system",
    };
    let mut args = common_args(runtime, c);
    args.extend([
        define("LLVM_ENABLE_RUNTIMES", "libcxx;libcxxabi;libunwind"),
        define("RUNTIMES_USE_LIBC", libc),
        switch("LIBCXX_HAS_MUSL_LIBC", options.libc == Libc::MuslEmbedded || target.system == System::Musl),
        switch("LIBCXX_ENABLE_EXCEPTIONS", exceptions),
        switch("LIBCXXABI_ENABLE_EXCEPTIONS", exceptions),
        switch("LIBCXX_ENABLE_RTTI", rtti),
        // Naming an uncaught exception's type would put the demangler, some 50 KiB, into every image.
        switch("LIBCXXABI_NON_DEMANGLING_TERMINATE", !target.system.has_os()),
    ]);
    // On bare metal the usual handler prints nothing either.
    args.extend((!target.system.has_os()).then(|| switch("LIBCXXABI_SILENT_TERMINATE", true)));
    // As in CPULLVM: that library's locales need a thread pointer, which many cores lack.
    args.extend(is_bare_musl(runtime).then(|| switch("LIBCXX_ENABLE_LOCALIZATION", false)));
    args.extend([libcxx_files::args(runtime), threads::libcxx::args(runtime)].concat());
    // Not libunwind, which the sanitizers call in order to report.
    let instrument = |(library, flag)| {
        let ignored = format!("-fsanitize-ignorelist={WORK}/src/libcxxabi/{}", UNCHECKED.0);
        let flags = format!("{flag};{ignored};-idirafter{WORK}/src/{}", sanitizers::HEADERS);
        define(&format!("{library}_ADDITIONAL_COMPILE_FLAGS"), flags)
    };
    args.extend(sanitizer.into_iter().flat_map(|flag| [("LIBCXX", flag), ("LIBCXXABI", flag)]).map(instrument));
    args.extend(options.cxx_library.options.iter().cloned());

    let products = words(["lib/libc++.a", "lib/libc++abi.a", "lib/libunwind.a", "include/c++/v1/vector"]);
    let configure = configuration(args, products);
    let settings = Inputs::default().with("exceptions", exceptions).with("RTTI", rtti);
    let mut fixes =
        [libcxx_fixes::all(runtime), libcxx_files::fixes(runtime), threads::libcxx::fixes(runtime)].concat();
    fixes.extend(libcxx_windows::fixes(runtime));
    fixes.extend(sanitizer.map(|_| Fix::add("sanitized-libcxx", "libcxxabi", UNCHECKED.0, UNCHECKED.1)));
    let source = runtime.source(Project::Llvm, if sanitizer.is_some() { SANITIZED_FOLDERS } else { FOLDERS }, fixes)?;
    let mut source = runtime.indexed(source, &indexes::LIBCXX, &options.cxx_library);
    // Only for these sources and options do the tests show that the objects stay the same.
    let is_as_tested = source.view.is_unpatched_pin() && options.cxx_library.options.is_empty();
    source.common_headers = (is_as_tested && sanitizer.is_none()).then_some(&COMMON_HEADERS);
    source.index = source.index.filter(|_| sanitizer.is_none());
    runtime.configure("libc++", (&options.cxx_library, settings), source, vec![("libc", c.headers.clone())], configure)
}

/// The libraries. On Linux, libc++experimental holds the time zones and takes a quarter of the time, so it stands apart.
pub fn libraries(runtime: &Runtime, configured: &Arc<Task>, c: &CLibrary) -> (Arc<Task>, Option<Arc<Task>>) {
    if !runtime.target.system.is_linux() {
        return (configured.compiled("libc++"), None);
    }
    let compiled = |name, share| configured.compiled_with(name, kernel::dependency(c.kernel_headers.clone()), share);
    let experimental = compiled("libc++experimental", Share::With("experimental"));
    (compiled("libc++", Share::Without("experimental")), Some(experimental))
}

/// libunwind alone, for C that is compiled with unwind tables.
pub fn unwinder(runtime: &Runtime, c: &CLibrary) -> Result<Arc<Task>> {
    let args = [common_args(runtime, c), vec![define("LLVM_ENABLE_RUNTIMES", "libunwind")]].concat();
    let configure = configuration(args, words(["lib/libunwind.a"]));
    let source = runtime.source(Project::Llvm, FOLDERS, libcxx_fixes::of_unwinder(runtime))?;
    let extra = Extra { options: Vec::new(), ..runtime.options.cxx_library.clone() };
    let (source, c_headers) = (runtime.indexed(source, &indexes::LIBUNWIND, &extra), vec![("libc", c.headers.clone())]);
    let configured = runtime.configure("libunwind", (&extra, Inputs::default()), source, c_headers, configure)?;
    Ok(configured.compiled_with("libunwind", kernel::dependency(c.kernel_headers.clone()), Share::All))
}

pub(super) fn is_bare_musl(runtime: &Runtime) -> bool {
    runtime.options.libc == Libc::MuslEmbedded && !runtime.target.system.has_os()
}

fn configuration(args: Vec<String>, products: Vec<String>) -> Configure {
    let files = vec![(PROBES.into(), include_str!("support/runtimes_probes.cmake").into())];
    Configure { files, products, ..Configure::new(BuildSystem::CMake, args) }
}

fn common_args(runtime: &Runtime, c: &CLibrary) -> Vec<String> {
    let mut flags = words([runtime.options.optimize.flag(), "-DNDEBUG", &format!("--sysroot={WORK}/libc")]);
    // With the precompiled header, files that include none of the C library's marked headers would get the mark too.
    flags.extend((!runtime.target.system.has_os()).then(|| format!("-D{}", libc_fixes::MARKED)));
    // Clang defines it by itself only for Linux, and musl declares little without it.
    flags.extend(is_bare_musl(runtime).then(|| "-D_GNU_SOURCE".to_owned()));
    flags.extend(kernel::search_flag(c.kernel_headers.as_ref()));
    flags.extend(runtime.flags(&runtime.options.cxx_library));
    // With exceptions, forced frame information would add to `.eh_frame`, which is loaded, and which debuggers read too.
    let has_eh_frame = runtime.target.code.is_on(Property::Exceptions) && runtime.target.code.arch != Arch::Arm;
    flags.extend(has_eh_frame.then(|| "-fno-force-dwarf-frame".to_owned()));
    let mut args = cmake::cross(runtime, "runtimes", runtime.target.code.arch.name(), &flags);
    let has_os = runtime.target.system.has_os();
    args.extend(["LIBCXXABI_BAREMETAL", "LIBUNWIND_IS_BAREMETAL"].map(|name| switch(name, !has_os)));
    args.push(define("CMAKE_PROJECT_INCLUDE", format!("{WORK}/{PROBES}")));
    args.extend(WITH_OS.map(|name| switch(name, has_os)));
    args.extend(libcxx_windows::args(runtime));
    args.extend(ON.map(|name| switch(name, true)));
    args.extend(OFF.map(|name| switch(name, false)));
    // Without shared libraries, CMake makes these static too, and the names would collide.
    let unused_name = |library| define(&format!("{library}_SHARED_OUTPUT_NAME"), format!("unused-{library}"));
    args.extend(["LIBCXX", "LIBCXXABI", "LIBUNWIND"].map(unused_name));
    args
}
