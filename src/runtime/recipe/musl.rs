//! musl, and its fork musl-embedded, through their own `configure`.

use std::sync::Arc;

use super::{indexes, musl_embedded};
use crate::base::{Result, process, words};
use crate::engine::{BuildSystem, CLANG, Configure, Install, Make, Task, WORK};
use crate::runtime::{Libc, Runtime};
use crate::source::Project;

/// The task that configures musl and installs its headers. `compiled` gives its libraries, which on Linux need the dependency `builtins`.
pub fn configured(runtime: &Runtime) -> Result<Arc<Task>> {
    let Runtime { target, options, .. } = runtime;
    let (prefix, has_os) = (runtime.prefix(), target.system.has_os());
    let is_fork = options.libc == Libc::MuslEmbedded;
    let (own_args, macros) = if is_fork { musl_embedded::settings(runtime)? } else { Default::default() };
    let compiler = words([CLANG, &format!("--sysroot={WORK}/empty")]);
    let mut flags = [compiler, macros, runtime.flags(&options.c_library)].concat();
    flags.extend(has_os.then(|| "-fuse-ld=lld".to_owned()));
    let builtins = format!("LIBCC=../builtins/{prefix}lib/libclang_rt.builtins.a");
    let mut args = vec![
        "../src/configure".to_owned(),
        format!("--target={}", target.code.arch.family()),
        format!("--prefix=/{}", prefix.trim_end_matches('/')),
        if has_os { builtins } else { "--disable-shared".into() },
        "--disable-wrapper".to_owned(),
        format!("CC={}", process::shell_join(flags)),
        format!("CFLAGS={}", options.optimize.flag()),
        "AR=llvm-ar".to_owned(),
        "RANLIB=llvm-ranlib".to_owned(),
    ];
    args.extend(own_args.into_iter().chain(options.c_library.options.iter().cloned()));
    let install =
        |from: &str, folder: &str| Install::new(&format!("{from}/{prefix}{folder}"), &format!("{prefix}{folder}"));
    let mut libraries = vec![install("libraries", "lib")];
    if has_os && !options.disables_shared_musl() {
        libraries.push(Install::new("lib/libc.so", &target.code.musl_loader()));
    }
    let make = Make {
        // musl's own script starts six processes for each header.
        header_goals: words(["install-headers", "DESTDIR=headers", "INSTALL=install"]),
        headers: vec![install("headers", "include")],
        library_goals: words(["install-libs", "DESTDIR=libraries"]),
        libraries,
        start_files: Some("obj/crt/"),
    };
    let project = if is_fork { Project::MuslEmbedded } else { Project::Musl };
    let source = runtime.indexed(runtime.source(project, &[], Vec::new())?, &indexes::MUSL, &options.c_library);
    let configure = Configure::new(BuildSystem::Make(make), args);
    runtime.configure(&options.libc.to_string(), options.libc_settings(), source, Vec::new(), configure)
}
