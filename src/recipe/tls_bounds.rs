//! `_tlsstart` and `_tlsend`, between which old D runtimes for Android keep their emulated thread-locals.
//!
//! LDC defines them beside D's `main`, so a library without one lacks them.

use std::sync::Arc;

use super::{CLANG, Install, LLVM, Plan, Runtime, Step, Task, Work};
use crate::process::words;
use crate::store;

pub const SYMBOLS: [&str; 2] = ["_tlsstart", "_tlsend"];
pub const OBJECT: &str = "tls_bounds.o";
/// GNU ld's script puts `.tcommon` after all of `.tdata` and `.tbss`.
const SOURCE: &str = "__attribute__((section(\".start\"), aligned(16))) int _tlsstart = 0;\n\
                      __attribute__((section(\".tcommon\"))) int _tlsend = 0;\n";

pub fn task(runtime: &Runtime) -> Arc<Task> {
    // The assembler would mark any `.tdata` as native thread-locals.
    let script = format!("{LLVM}/llvm-objcopy --rename-section .start=.tdata compiled.o {OBJECT}");
    let inputs = runtime.inputs().with("build options", store::digest_of(&(SOURCE, &script)));
    let command = [words([CLANG]), runtime.target.library_flags()].concat();
    let steps = vec![
        Step::Compile { command, input: "bounds.c".into(), output: "compiled.o".into() },
        Step::Shell { script, output: OBJECT.into() },
    ];
    let plan = Plan { steps, installs: vec![Install::new(OBJECT, OBJECT)] };
    let work = Work::Run { files: vec![("bounds.c".into(), SOURCE.into())], plan };
    Task::new("thread-local bounds", runtime.target.label(), inputs, None, Vec::new(), work)
}
