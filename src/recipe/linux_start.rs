//! The builtins and start files of a Linux target, under the names of GCC's.
//!
//! Clang looks for compiler-rt only in its own installation, and for GCC's files in the sysroot. So under these names a
//! stock clang finds them, and so does a build that asks for `-lgcc_s` or `-latomic` itself.

use std::sync::Arc;

use super::{CLANG, Install, LLVM, Plan, Runtime, Step, Task, Work, startup};
use crate::process::words;
use crate::store;

const STAND_INS: [(&str, &str); 4] = [
    ("libgcc.a", "INPUT(-lclang_rt.builtins)\n"),
    ("libatomic.a", "INPUT(-lclang_rt.builtins)\n"),
    ("libgcc_eh.a", "INPUT(-lunwind)\n"),
    ("libgcc_s.a", "INPUT(-lunwind)\n"),
];

/// `libc` is the C library, if it is ours.
pub fn task(runtime: &Runtime, builtins: &Arc<Task>, libc: Option<&Task>) -> Arc<Task> {
    let mut files: Vec<(String, String)> = STAND_INS.map(|(name, text)| (name.into(), text.into())).into();
    files.push(("note.c".into(), startup::note_source(runtime, libc)));

    let script = format!(
        "cp ../builtins/usr/lib/clang_rt.crtend.o crtend.o \
         && {LLVM}/ld.lld -r -o crtbegin.o ../builtins/usr/lib/clang_rt.crtbegin.o note.o"
    );
    let link = Step::Shell { script, output: "crtbegin.o".into() };
    let inputs = runtime.inputs().with("start-up code", store::digest_of(&(&files, &link)));
    let command = [words([CLANG]), runtime.target.library_flags()].concat();
    let steps = vec![Step::Compile { command, input: "note.c".into(), output: "note.o".into() }, link];

    let start_files = ["crtbegin", "crtbeginS", "crtbeginT", "crtend", "crtendS"];
    let start_files = start_files.map(|name| (format!("{}.o", name.trim_end_matches(['S', 'T'])), format!("{name}.o")));
    let copies = start_files.into_iter().chain(STAND_INS.map(|(name, _)| (name.into(), name.into())));
    let installs = copies.map(|(from, to)| Install::new(&from, &format!("usr/lib/{to}"))).collect();

    Task::new(
        "start files",
        runtime.target.label(),
        inputs,
        None,
        vec![("builtins", builtins.clone())],
        Work::Run { files, plan: Plan { steps, installs } },
    )
}
