//! What code from LDC calls without D's runtime, and the C library lacks or declares otherwise.

use std::sync::Arc;

use super::{CLANG, Install, LLVM, Libc, Plan, Runtime, Step, Task, Work};
use crate::process::words;
use crate::store;

pub const LIBRARY: &str = "libbetter-c.a";
/// An object for newlib, if the D code has an `__assert` of its own.
pub const FOR_OWN_ASSERT: &str = "d_own_assert.o";
pub const ASSERT: &str = "__assert";
pub const SLICE_COPY: &str = "_d_array_slice_copy";

const FILES: [(&str, &str); 4] = [
    ("d_report.h", include_str!("support/d_report.h")),
    ("d_assert.c", include_str!("support/d_assert.c")),
    ("d_own_assert.c", include_str!("support/d_own_assert.c")),
    ("d_slice_copy.c", include_str!("support/d_slice_copy.c")),
];

/// Whether LDC's call of `__assert` goes wrong with this C library.
pub fn needs_own_assert(runtime: &Runtime) -> bool {
    !runtime.target.system.is_linux() && runtime.options.libc != Libc::Picolibc
}

pub fn task(runtime: &Runtime) -> Arc<Task> {
    let mut flags = words([runtime.options.optimize.flag(), "-Qunused-arguments"]);
    match runtime.options.libc {
        Libc::Picolibc => flags.push("-DFOR_PICOLIBC".into()),
        Libc::Newlib | Libc::NewlibNano => flags.push("-DFOR_NEWLIB".into()),
        _ => {}
    }
    let script = format!("{LLVM}/llvm-ar rcD {LIBRARY} d_assert.o d_slice_copy.o");
    let inputs = runtime.inputs().with("build options", store::digest_of(&(FILES, &flags, &script)));
    let command = [words([CLANG]), runtime.target.library_flags(), flags].concat();
    let compile = |name: &str| Step::Compile {
        command: command.clone(),
        input: format!("{name}.c"),
        output: format!("{name}.o"),
    };
    let mut steps = Vec::from(["d_assert", "d_own_assert", "d_slice_copy"].map(compile));
    steps.push(Step::Shell { script, output: LIBRARY.into() });
    let plan = Plan { steps, installs: [LIBRARY, FOR_OWN_ASSERT].map(|file| Install::new(file, file)).into() };
    let files = FILES.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
    Task::new("support for D", runtime.target.label(), inputs, None, Vec::new(), Work::Run { files, plan })
}
