//! picolibc: the C library, its start-up code, its semihosting library and its linker scripts.

use std::sync::Arc;

use super::{indexes, libc_fixes, scripts, startup, threads};
use crate::base::{Result, words};
use crate::engine::{BuildSystem, CLANG, Configure, Dependencies, LLVM, Task, WORK};
use crate::runtime::{Optimize, Runtime};
use crate::source::Project;

/// The task that configures picolibc and installs its headers. `compiled` gives its libraries.
pub fn configured(runtime: &Runtime) -> Result<Arc<Task>> {
    configure(runtime, Vec::new())
}

/// The same configuration with its tests, which are to be linked with `sysroot`'s libraries.
pub fn tests(runtime: &Runtime, sysroot: Arc<Task>) -> Result<Arc<Task>> {
    configure(runtime, vec![("sysroot", sysroot)])
}

fn configure(runtime: &Runtime, tested: Dependencies) -> Result<Arc<Task>> {
    let has_tests = !tested.is_empty();
    let Runtime { target, options, .. } = runtime;
    let has_tls = options.threads && target.has_thread_locals();
    let mut args = words([
        format!("--cross-file={WORK}/cross.ini").as_str(),
        "--prefix=/runtime",
        "--libdir=lib",
        "-Ddebug=false",
        if options.optimize == Optimize::Size { "-Doptimization=s" } else { "-Doptimization=2" },
        "-Dmultilib=false",
        "-Dspecsdir=none",
        "-Dio-long-long=true",
        "-Dio-long-double=true",
        &format!("-Dformat-default={}", options.printf),
        &format!("-Dthread-local-storage={has_tls}"),
        &format!("-Dtls-model={}", target.option("-ftls-model").unwrap_or("local-exec")),
        &format!("-Dsingle-thread={}", !options.locks),
        &format!("-Datomic-ungetc={}", options.threads),
    ]);
    args.extend(words(["-Dtests=true", "-Dtests-cdefs=false"]).into_iter().filter(|_| has_tests));
    args.extend(options.c_library.options.iter().cloned());

    let configure = Configure {
        files: vec![("cross.ini".into(), cross_file(runtime, has_tests))],
        products: words(["lib/libc.a", "lib/picolibc.ld", "include/stdio.h"]),
        ..Configure::new(BuildSystem::Meson, args)
    };
    let mut fixes = [libc_fixes::picolibc(&target.code), threads::libc::picolibc(runtime)].concat();
    if has_tests {
        fixes.extend(libc_fixes::picolibc_tests());
    }
    let source =
        runtime.indexed(runtime.source(Project::Picolibc, &[], fixes)?, &indexes::PICOLIBC, &options.c_library);
    runtime.configure("picolibc", options.libc_settings(), source, tested, configure)
}

fn cross_file(runtime: &Runtime, has_tests: bool) -> String {
    let code = &runtime.target.code;
    let mut command = words([CLANG, "-nostdlib", &format!("--sysroot={WORK}/empty")]);
    command.extend(runtime.flags(&runtime.options.c_library));
    // A machine file has no escapes. `flag_files` keeps out of it whatever would need one.
    let command = format!("'{}'", command.join("', '"));
    let family = code.arch.name();
    let endian = if code.big_endian { "big" } else { "little" };
    let has_boot_flash = startup::memory(runtime).boot.is_some();
    // The scripts get a placeholder for each number, so that variants with other memory maps share the library.
    let memory: String = scripts::MEMORY_NAMES.iter().map(|name| format!("default_{name} = '%{name}%'\n")).collect();
    let for_tests =
        if has_tests { format!("cpp = [{command}]\ncpp_ld = 'lld'\nexe_wrapper = ['true']\n") } else { String::new() };
    // `-fuse-ld` among the compiler's flags would make each probe fail, as an unused argument.
    format!(
        "[binaries]\nc = [{command}]\nc_ld = 'lld'\nar = '{LLVM}/llvm-ar'\nnm = '{LLVM}/llvm-nm'\n{for_tests}\n\
         [host_machine]\nsystem = 'none'\ncpu_family = '{family}'\ncpu = '{family}'\nendian = '{endian}'\n\n\
         [properties]\nskip_sanity_check = true\nlibgcc = '-nostdlib'\nseparate_boot_flash = {has_boot_flash}\n{memory}"
    )
}
