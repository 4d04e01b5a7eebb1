//! `_tlsstart` and `_tlsend`, between which old D runtimes for Android keep their emulated thread-locals.
//!
//! LDC defines them beside D's `main`, so a library without one lacks them.

use std::sync::Arc;

use crate::base::{Result, words};
use crate::engine::{Action, CLANG, Install, LLVM, Plan, TARGET_FLAGS, Task};
use crate::runtime::Runtime;

pub const SYMBOLS: [&str; 2] = ["_tlsstart", "_tlsend"];
pub const OBJECT: &str = "tls_bounds.o";
/// GNU ld's script puts `.tcommon` after all of `.tdata` and `.tbss`.
const SOURCE: &str = "__attribute__((section(\".start\"), aligned(16))) int _tlsstart = 0;\n\
                      __attribute__((section(\".tcommon\"))) int _tlsend = 0;\n";

pub fn task(runtime: &Runtime) -> Result<Arc<Task>> {
    // The assembler would mark any `.tdata` as native thread-locals, so the section gets that name afterwards.
    let rename = [&format!("{LLVM}/llvm-objcopy"), "--rename-section", ".start=.tdata", "compiled.o", OBJECT];
    let compile = Action::compile(&words([CLANG, TARGET_FLAGS]), "bounds.c", "compiled.o");
    let actions = vec![compile, Action::run(rename, OBJECT)];
    let plan = Plan { actions, installs: vec![Install::new(OBJECT, OBJECT)] };
    runtime.own_task("thread-local bounds", Vec::new(), vec![("bounds.c".into(), SOURCE.into())], plan)
}
