//! What code from LDC calls without D's runtime, and the C library lacks or declares otherwise.

use std::sync::Arc;

use super::archive;
use crate::base::{Result, words};
use crate::engine::{Action, CLANG, Install, Plan, TARGET_FLAGS, Task};
use crate::runtime::{Libc, Runtime};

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
    !runtime.target.system.has_os() && runtime.options.libc != Libc::Picolibc
}

pub fn task(runtime: &Runtime) -> Result<Arc<Task>> {
    let mut command = words([CLANG, TARGET_FLAGS, runtime.options.optimize.flag(), "-Qunused-arguments"]);
    match runtime.options.libc {
        Libc::Picolibc => command.push("-DFOR_PICOLIBC".into()),
        Libc::Newlib | Libc::NewlibNano => command.push("-DFOR_NEWLIB".into()),
        _ => {}
    }
    let compile = |name: &str| Action::compile(&command, &format!("{name}.c"), &format!("{name}.o"));
    let mut actions = Vec::from(["d_assert", "d_own_assert", "d_slice_copy"].map(compile));
    actions.push(archive(LIBRARY, &["d_assert.o", "d_slice_copy.o"]));
    let plan = Plan { actions, installs: [LIBRARY, FOR_OWN_ASSERT].map(|file| Install::new(file, file)).into() };
    runtime.own_task("support for D", Vec::new(), FILES.map(|(name, text)| (name.into(), text.into())).into(), plan)
}
