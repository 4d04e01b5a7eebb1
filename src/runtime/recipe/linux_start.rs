//! The builtins and start files of a Linux target, under the names of GCC's.
//!
//! Clang looks for compiler-rt only in its own installation, and for GCC's files in the sysroot. So under these names a
//! stock clang finds them, and so does a build that asks for `-lgcc_s` or `-latomic` itself.

use std::sync::Arc;

use super::{joined, startup};
use crate::base::{Result, words};
use crate::engine::{Action, CLANG, Install, Plan, TARGET_FLAGS, Task};
use crate::runtime::Runtime;

const STAND_INS: [(&str, &str); 4] = [
    ("libgcc.a", "INPUT(-lclang_rt.builtins)\n"),
    ("libatomic.a", "INPUT(-lclang_rt.builtins)\n"),
    ("libgcc_eh.a", "INPUT(-lunwind AS_NEEDED(-lpthread -ldl))\n"),
    ("libgcc_s.a", "INPUT(-lunwind AS_NEEDED(-lpthread -ldl) -lclang_rt.builtins)\n"),
];

/// `libc` is the C library, if it is ours.
pub fn task(runtime: &Runtime, builtins: &Arc<Task>, libc: Option<&Task>) -> Result<Arc<Task>> {
    let mut files: Vec<(String, String)> = STAND_INS.map(|(name, text)| (name.into(), text.into())).into();
    files.push(("note.c".into(), startup::note_source(runtime, libc)));

    let actions = vec![
        Action::compile(&words([CLANG, TARGET_FLAGS]), "note.c", "note.o"),
        joined("crtbegin.o", &["../builtins/usr/lib/clang_rt.crtbegin.o", "note.o"]),
    ];
    let begins = ["crtbegin.o", "crtbeginS.o", "crtbeginT.o"].map(|name| ("crtbegin.o", name));
    let ends = ["crtend.o", "crtendS.o"].map(|name| ("../builtins/usr/lib/clang_rt.crtend.o", name));
    let copies = begins.into_iter().chain(ends).chain(STAND_INS.map(|(name, _)| (name, name)));
    let installs = copies.map(|(from, to)| Install::new(from, &format!("usr/lib/{to}"))).collect();
    runtime.own_task("start files", vec![("builtins", builtins.clone())], files, Plan { actions, installs })
}
