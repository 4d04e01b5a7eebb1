//! Scripts that stand for the installed tools in a tree's `bin`, where SDKs look for a toolchain's programs.
//!
//! Symbolic links would not do: clang follows them, and reads only the `.cfg` files beside its real file.

use std::collections::BTreeMap;

use crate::base::{Result, shell_join};
use crate::commands::toolchain::Toolchain;

const HEADING: &str = "#!/bin/sh\n# Written by crosskiln, for the LLVM that is installed on this machine.";

pub fn scripts(toolchain: &Toolchain) -> Result<BTreeMap<String, String>> {
    let compiler = toolchain.compiler;
    let mut scripts = BTreeMap::new();
    for (name, program) in toolchain.manifest.llvm.installed_programs(compiler)? {
        let program = shell_join([program.to_string_lossy()]);
        let mode = [("clang", "gcc"), ("clang++", "g++"), ("clang-cpp", "cpp")].into_iter().find(|mode| mode.0 == name);
        let lines = match mode {
            // The identity is there for ccache, which takes the script for the compiler.
            Some((_, mode)) => format!(
                "# {}\ncase ${{1-}} in -cc1*) exec {program} \"$@\" ;; esac\nself=$(readlink -f -- \"$0\")\n\
                 exec {program} --driver-mode={mode} --config-system-dir=\"${{self%/*}}\" \"$@\"",
                compiler.identity.replace('\n', " ")
            ),
            None => format!("exec {program} \"$@\""),
        };
        scripts.insert(format!("bin/{name}"), format!("{HEADING}\n{lines}\n"));
    }
    Ok(scripts)
}
