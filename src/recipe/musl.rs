//! musl-embedded, through its own `configure`. It brings no start-up code or linker script for a board.

use std::sync::Arc;

use super::{BuildSystem, CLANG, Configure, Install, Make, Runtime, Task, WORK};
use crate::error::Result;
use crate::process::{self, words};
use crate::source::Project;

/// Its headers. `compiled` gives its libraries.
pub fn configured(runtime: &Runtime) -> Result<Arc<Task>> {
    let Runtime { target, options, .. } = runtime;
    let flags = [words([CLANG, &format!("--sysroot={WORK}/empty")]), runtime.flags(&options.c_library)].concat();
    let mut args = vec![
        "../src/configure".to_owned(),
        format!("--target={}", target.code.arch.family()),
        "--prefix=/".to_owned(),
        "--disable-shared".to_owned(),
        "--disable-wrapper".to_owned(),
        format!("CC={}", process::shell_join(flags)),
        format!("CFLAGS={}", options.optimize.flag()),
        "AR=llvm-ar".to_owned(),
        "RANLIB=llvm-ranlib".to_owned(),
    ];
    args.extend(options.c_library.options.iter().cloned());

    let make = Make {
        header_goals: words(["install-headers", "DESTDIR=headers"]),
        headers: vec![Install::new("headers/include", "include")],
        library_goals: words(["install-libs", "DESTDIR=libraries"]),
        libraries: vec![Install::new("libraries/lib", "lib")],
    };
    let configure = Configure { system: BuildSystem::Make(make), files: Vec::new(), args, renames: &[], products: &[] };
    let source = runtime.source(Project::MuslEmbedded, &[], Vec::new())?;
    Ok(runtime.configure("musl-embedded", options.libc_settings(), source, Vec::new(), configure))
}
