//! The builtins and start files of a Linux target, under the names of GCC's.
//!
//! Clang looks for compiler-rt only in its own installation, and for GCC's files in the sysroot. So under these names a
//! stock clang finds them, and so does a build that asks for `-lgcc_s` or `-latomic` itself.

use std::sync::Arc;

use super::{joined, startup};
use crate::base::{Result, words};
use crate::engine::{Action, CLANG, Install, Plan, TARGET_FLAGS, Task};
use crate::machine::System;
use crate::runtime::Runtime;

const STAND_INS: [(&str, &str); 3] = [
    ("libatomic.a", "INPUT(-lclang_rt.builtins)\n"),
    ("libgcc_eh.a", "INPUT(-lunwind AS_NEEDED(-lpthread -ldl))\n"),
    ("libgcc_s.a", "INPUT(-lunwind AS_NEEDED(-lpthread -ldl) -lclang_rt.builtins)\n"),
];

/// Before 2.34, glibc keeps in libraries of their own some functions that libc++, libunwind and libomp call. GNU ld
/// needs those named after their users, which is where clang puts `-lgcc`.
fn libgcc(system: System) -> (&'static str, &'static str) {
    match system {
        System::Glibc => ("libgcc.a", "INPUT(-lclang_rt.builtins AS_NEEDED(-lpthread -lrt -ldl))\n"),
        _ => ("libgcc.a", "INPUT(-lclang_rt.builtins)\n"),
    }
}

/// `libc` is the C library, if it is ours.
pub fn task(runtime: &Runtime, builtins: &Arc<Task>, libc: Option<&Task>) -> Result<Arc<Task>> {
    let stand_ins = || [libgcc(runtime.target.system)].into_iter().chain(STAND_INS);
    let mut files: Vec<(String, String)> = stand_ins().map(|(name, text)| (name.into(), text.into())).collect();
    files.push(("note.c".into(), startup::note_source(runtime, libc)));

    let actions = vec![
        Action::compile(&words([CLANG, TARGET_FLAGS]), "note.c", "note.o"),
        joined("crtbegin.o", &["../builtins/usr/lib/clang_rt.crtbegin.o", "note.o"]),
    ];
    let begins = ["crtbegin.o", "crtbeginS.o", "crtbeginT.o"].map(|name| ("crtbegin.o", name));
    let ends = ["crtend.o", "crtendS.o"].map(|name| ("../builtins/usr/lib/clang_rt.crtend.o", name));
    let copies = begins.into_iter().chain(ends).chain(stand_ins().map(|(name, _)| (name, name)));
    let installs = copies.map(|(from, to)| Install::new(from, &format!("usr/lib/{to}"))).collect();
    runtime.own_task("start files", vec![("builtins", builtins.clone())], files, Plan { actions, installs })
}
