//! The choices about a runtime that do not follow from its target.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::board::{Choice, Memory};
use crate::source::Project;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Libc {
    #[default]
    Picolibc,
    Newlib,
    /// newlib, configured for small memories.
    NewlibNano,
    /// Qualcomm's fork of musl. The manifest must name its source.
    MuslEmbedded,
}

impl Libc {
    pub fn project(self) -> Project {
        match self {
            Self::Picolibc => Project::Picolibc,
            Self::Newlib | Self::NewlibNano => Project::Newlib,
            Self::MuslEmbedded => Project::MuslEmbedded,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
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
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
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
    pub optimize: Optimize,
    pub debug: bool,
    /// Whether the C library keeps state such as `errno` for each thread.
    pub threads: bool,
    /// Whether the C library calls lock functions that an RTOS can supply.
    pub locks: bool,
    pub printf: Printf,
    /// For every component.
    pub cflags: Vec<String>,
    pub builtins: Extra,
    pub c_library: Extra,
    pub cxx_library: Extra,
    /// In place of the map of the board that `run` would pick.
    pub memory: Option<Memory>,
    pub board: Choice,
    /// Whether programs have just the runtime's target, and not any that it can serve.
    pub is_exact: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            libc: Libc::default(),
            optimize: Optimize::default(),
            debug: false,
            threads: true,
            locks: true,
            printf: Printf::default(),
            cflags: Vec::new(),
            builtins: Extra::default(),
            c_library: Extra::default(),
            cxx_library: Extra::default(),
            memory: None,
            board: Choice::default(),
            is_exact: true,
        }
    }
}

macro_rules! display_as_spelt {
    ($($choice:ty),*) => {$(
        impl std::fmt::Display for $choice {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(clap::ValueEnum::to_possible_value(self).expect("no value is skipped").get_name())
            }
        }
    )*};
}
display_as_spelt!(Libc, Optimize, Printf);
pub(crate) use display_as_spelt;
