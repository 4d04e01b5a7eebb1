//! The choices about a runtime that do not follow from its target.

use std::path::PathBuf;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::platform::Platform;
use super::recipe::sanitizers::Sanitizer;
use super::{LibcName, Linker};
use crate::base::{Error, Result, quoted_list};
use crate::machine::System;
use crate::machine::board::Memory;
use crate::machine::note::Choice;
use crate::source::{Edition, Project};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    ValueEnum,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Libc {
    #[default]
    Picolibc,
    Newlib,
    /// newlib, configured for small memories.
    NewlibNano,
    /// Qualcomm's fork of musl. The manifest must name its source.
    MuslEmbedded,
    /// For Linux.
    Musl,
    /// For Linux: a pinned glibc, or whatever else an existing sysroot holds.
    Glibc,
    /// For Android: the C library in the NDK.
    Bionic,
    /// For Windows: mingw-w64, over the system's UCRT.
    Mingw,
}

/// C libraries whose headers agree, so that an object that was compiled for one links with the others.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Family {
    Picolibc,
    Newlib,
}

impl Family {
    /// The text that the family's headers leave in an object's `.comment` section.
    pub fn mark(self) -> String {
        format!("headers of {self}")
    }
}

impl Libc {
    /// Whether the library comes built, in a pinned package or an existing sysroot.
    pub fn is_prebuilt(self) -> bool {
        matches!(self, Self::Glibc | Self::Bionic)
    }

    /// The sources of the library and of the kernel headers that it needs.
    pub fn projects(self, system: System) -> Vec<Project> {
        let headers = (system == System::Musl && !self.is_prebuilt()).then_some(Project::Linux);
        self.project().into_iter().chain(headers).collect()
    }

    pub fn project(self) -> Option<Project> {
        match self {
            Self::Picolibc => Some(Project::Picolibc),
            Self::Newlib | Self::NewlibNano => Some(Project::Newlib),
            Self::MuslEmbedded => Some(Project::MuslEmbedded),
            Self::Musl => Some(Project::Musl),
            Self::Mingw => Some(Project::MingwW64),
            Self::Glibc | Self::Bionic => None,
        }
    }

    /// The first of `choices`.
    pub fn usual(system: System, has_sysroot: bool) -> Self {
        Self::choices(system, has_sysroot).first().copied().unwrap_or_default()
    }

    /// The C libraries that a target can have, the default first.
    pub fn choices(system: System, has_sysroot: bool) -> &'static [Self] {
        if has_sysroot { Platform::of(system).libcs_in_sysroot } else { Platform::of(system).libcs }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema, ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum Optimize {
    #[default]
    Size,
    Speed,
}

impl Optimize {
    pub fn flag(self) -> &'static str {
        match self {
            Self::Size => "-Os",
            Self::Speed => "-O2",
        }
    }
}

/// What `printf` and `scanf` can convert. Each takes less room than the one before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema, ValueEnum, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Printf {
    #[default]
    Double,
    Float,
    LongLong,
    Integer,
    Minimal,
}

/// For one component's own build.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extra {
    /// Arguments of its CMake, Meson or configure, after ours.
    pub options: Vec<String>,
    pub cflags: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    pub libc: Libc,
    /// With picolibc, which of a toolchain's further ones.
    pub edition: Option<Edition>,
    /// An existing sysroot for Linux, or the NDK.
    pub sysroot: Option<PathBuf>,
    /// The value of `-stdlib`.
    pub stdlib: Option<String>,
    pub optimize: Optimize,
    pub debug: bool,
    /// Whether the C library keeps state such as `errno` for each thread.
    pub threads: bool,
    /// Whether the C library calls lock functions that an RTOS can supply.
    pub locks: bool,
    pub printf: Printf,
    /// For each component that upstream's build system configures.
    pub cflags: Vec<String>,
    pub builtins: Extra,
    pub c_library: Extra,
    pub cxx_library: Extra,
    pub for_sanitizers: Extra,
    /// In place of the map of the board that `run` would pick.
    pub memory: Option<Memory>,
    pub board: Choice,
    /// The linker of programs. The libraries are the same for each linker.
    pub linker: Linker,
    /// Whether the toolchain has eld, which a link may then choose.
    pub has_eld: bool,
    /// For Linux: the runtimes that a toolchain's clang finds by itself.
    pub sanitizers: Vec<Sanitizer>,
    /// For Linux: whether a toolchain has libomp.
    pub openmp: bool,
    /// Whether programs have just the runtime's target, and not any that it can serve.
    pub is_exact: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            libc: Libc::default(),
            edition: None,
            sysroot: None,
            stdlib: None,
            optimize: Optimize::default(),
            debug: false,
            threads: true,
            locks: true,
            printf: Printf::default(),
            cflags: Vec::new(),
            builtins: Extra::default(),
            c_library: Extra::default(),
            cxx_library: Extra::default(),
            for_sanitizers: Extra::default(),
            memory: None,
            board: Choice::default(),
            linker: Linker::default(),
            has_eld: false,
            sanitizers: Vec::new(),
            openmp: false,
            is_exact: true,
        }
    }
}

impl Options {
    pub fn libc_name(&self) -> LibcName {
        LibcName { kind: self.libc, edition: self.edition.filter(|_| self.libc == Libc::Picolibc) }
    }

    /// Whether the user's options for musl's `configure` leave out `libc.so`, which is also the loader.
    pub fn disables_shared_musl(&self) -> bool {
        self.c_library
            .options
            .iter()
            .any(|option| ["--disable-shared", "--enable-shared=no"].contains(&option.as_str()))
    }

    pub fn set_libc(&mut self, name: LibcName) {
        (self.libc, self.edition) = (name.kind, name.edition);
    }

    /// The linker that scripts are written for. lld also takes those for eld, and eld would misread lld's.
    pub fn script_linker(&self) -> Linker {
        if self.has_eld && self.linker == Linker::Lld { Linker::Eld } else { self.linker }
    }

    /// Makes the C library one that suits the system. If it `is_named`, another is an error.
    pub fn suit(&mut self, system: System, is_named: bool) -> Result<()> {
        let choices = Libc::choices(system, self.sysroot.is_some());
        if choices.is_empty() {
            return Err(Error::bad_input("an existing sysroot is for Linux targets")
                .hint("for another runtime of your own, give `cc` clang's `--sysroot`"));
        }
        if !choices.contains(&self.libc) {
            if is_named {
                let hint =
                    format!("choose from {}, or change the triple, as in `aarch64-linux-musl`", quoted_list(choices));
                return Err(Error::bad_input(format!("{} is no C library for {system}", self.libc)).hint(hint));
            }
            self.libc = Libc::usual(system, self.sysroot.is_some());
        }
        Ok(())
    }
}
