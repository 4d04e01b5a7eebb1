//! What a runtime adds to a command line of clang's. `cc`, the trees' `.cfg` files, the suites and the manifest's own
//! programs all get theirs from a `Link`.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::Deserialize;

use super::sysroot::Instrumentation;
use crate::base::words;
use crate::machine::{Arch, Target};

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema, ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Linker {
    #[default]
    Lld,
    /// Qualcomm's linker.
    Eld,
    /// GNU ld.
    #[serde(alias = "gnu", alias = "ld")]
    #[value(alias = "gnu", alias = "ld")]
    Bfd,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Linkage {
    /// The command does not say. musl's programs are then static and position-independent, and others are as clang makes them.
    #[default]
    Default,
    /// The command has `-static`, `-static-pie` or `-r`.
    Static,
    Dynamic,
}

/// What is to be linked.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wish {
    pub linkage: Linkage,
    pub is_shared: bool,
    pub has_cxx: bool,
    /// Whether to name our libunwind, unless the sysroot brings its own.
    pub unwinds: bool,
    /// Whether firmware gets our start-up code, semihosting and the test board's memory map.
    pub has_board: bool,
    /// As with `-nostdlib`.
    pub omits_libraries: bool,
    pub instrumentation: Instrumentation,
}

#[derive(Debug, Clone, Default)]
pub struct Link {
    /// The sysroot and the C++ library, which compiles need too.
    pub compile: Vec<String>,
    /// The linker, the compiler's own libraries, and the kind of program.
    pub options: Vec<String>,
    /// In place of clang's start-up files.
    pub start_file: Option<String>,
    /// `-L` options. They follow the user's, which are searched first.
    pub folders: Vec<String>,
    pub libraries: Vec<String>,
    /// Libraries that are searched again and again, together with all of the user's.
    pub group: Vec<String>,
    pub script: Option<String>,
}

impl Linker {
    /// `target` is `None` where one line serves several.
    pub fn options(self, target: Option<&Target>) -> Vec<String> {
        let mut options = vec![format!("-fuse-ld={self}")];
        if self == Self::Bfd {
            // GNU ld would warn of each assembly file that does not mark its stack as not executable.
            options.push("-Wl,-z,noexecstack".into());
            // Clang finds GNU ld only under the triple as the user spelt it, and else takes the host's.
            options.extend(target.map(|target| format!("--ld-path={}", gnu_ld_name(target))));
        }
        options
    }

    /// lld finds a symbol in any archive. The others look only further on, though libraries may need each other.
    pub fn needs_group(self) -> bool {
        self != Self::Lld
    }
}

pub fn gnu_ld_name(target: &Target) -> String {
    let name = format!("{}-ld.bfd", (target.platform().gnu_triple)(&target.code));
    // Distributions ship one RISC-V linker, under the 64-bit name, for both widths.
    let is_missing = name.starts_with(Arch::Riscv32.family()) && which::which(&name).is_err();
    if is_missing { format!("{}-ld.bfd", Arch::Riscv64.family()) } else { name }
}

impl Linkage {
    /// The linkage of a program that asks for none.
    pub fn usual(instrumentation: &Instrumentation) -> Self {
        if instrumentation.needs_loader() { Self::Dynamic } else { Self::Default }
    }
}

impl Link {
    /// The words before the user's own, which can so override them.
    pub fn before(&self) -> Vec<String> {
        let start = self.start_file.iter().flat_map(|file| ["-nostartfiles", file]);
        let group = (!self.group.is_empty()).then_some("-Wl,--start-group");
        [self.compile.clone(), self.options.clone(), words(start.chain(group))].concat()
    }

    /// The words after the user's own.
    pub fn after(&self) -> Vec<String> {
        let script = self.script.iter().flat_map(|script| ["-T", script]);
        [self.folders.clone(), self.libraries.clone(), words(script), self.end_of_group()].concat()
    }

    /// All words for a `.cfg`. Clang puts those that start with `$` after the command line's own.
    pub fn for_config(&self) -> Vec<String> {
        let end = words(self.end_of_group().iter().map(|word| format!("${word}")));
        [self.before(), Self { group: Vec::new(), ..self.clone() }.after(), end].concat()
    }

    fn end_of_group(&self) -> Vec<String> {
        words(self.group.iter().map(String::as_str).chain(self.group.first().map(|_| "-Wl,--end-group")))
    }
}
