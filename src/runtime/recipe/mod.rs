//! One recipe for each component. A recipe describes work as tasks, and runs none.
//!
//! Upstream's own build system decides what to compile, so any revision and any patch works. Each component is two
//! tasks: configuring, which is all that its headers need, and compiling.

/// Files of `support`, under their own names.
macro_rules! support {
    ($folder:literal: $($name:literal),*) => {
        vec![$((
            $name.to_owned(),
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/runtime/recipe/support/", $folder, "/", $name)).to_owned(),
        )),*]
    };
}

pub mod better_c;
pub mod builtins;
mod cmake;
pub mod druntime;
pub(super) mod flag_files;
pub mod fuzzer;
pub mod gcc_names;
pub mod glibc;
mod indexes;
pub mod instrumentation;
pub mod kernel;
mod libc_fixes;
pub mod libclc;
pub mod libcxx;
mod libcxx_files;
mod libcxx_fixes;
mod libcxx_windows;
pub mod linux_start;
pub mod mingw;
pub mod musl;
mod musl_embedded;
pub mod newlib;
pub mod openmp;
pub mod picolibc;
pub mod sanitizers;
mod scripts;
pub mod startup;
mod system_calls;
pub mod threads;
pub mod tls_bounds;

use crate::engine::{Action, LLVM, Operation};

fn archive(output: &str, members: &[&str]) -> Action {
    Action::new(Operation::Archive(vec![format!("{LLVM}/llvm-ar"), "rcsD".into()]), output).reading(members)
}

/// One object of several.
fn joined(output: &str, objects: &[&str]) -> Action {
    Action::run([&format!("{LLVM}/ld.lld"), "-r", "-o", output].iter().chain(objects), output)
}
