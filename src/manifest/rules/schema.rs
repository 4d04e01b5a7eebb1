//! The manifest's keys for options, rules, libraries and programs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::manifest::schema::At;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum OptionType {
    Bool,
    Enum,
    List,
    Path,
    String,
}

/// What `-D` sets.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OptionTable {
    /// The kind of value that it takes.
    pub r#type: OptionType,
    /// What an enum can be, or a list can hold. A list without them takes any words.
    #[serde(default)]
    pub values: Vec<String>,
    /// Default: false, an enum's first value, or empty.
    pub default: Option<At<serde_json::Value>>,
    /// What `crosskiln options` says of it.
    #[serde(default)]
    pub help: String,
}

/// Sets options, whatever the user said.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Force {
    /// The condition under which they are set.
    pub when: At<String>,
    /// Their names and values.
    pub set: BTreeMap<String, At<serde_json::Value>>,
}

/// A combination to refuse, or to warn of.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Constraint {
    /// The condition under which it is broken.
    pub when: At<String>,
    /// The message with which it is refused.
    pub error: Option<String>,
    /// In place of `error`.
    pub warning: Option<String>,
}

/// Files that hold a C string, for `#include`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Embed {
    /// Text files, by path or glob. Each is included as its path with `suffix`.
    #[serde(default)]
    pub files: Vec<At<String>>,
    /// Default: `.inc`.
    pub suffix: Option<String>,
    /// The folder that those paths are relative to. Default: the root.
    pub base: Option<String>,
    /// Replace each `#include "FILE"` with that file, from the includer's folder or from these.
    pub inline: Option<Vec<String>>,
    /// A text in place of files, which is included as `name`.
    pub text: Option<At<String>>,
    /// The name by which `text` is included.
    pub name: Option<String>,
}

/// Sources with flags of their own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PerFile {
    /// Paths and globs. They join the `sources`.
    pub sources: Vec<At<String>>,
    /// They come after all other flags, and may add features for code that is chosen at run time.
    pub flags: Option<At<String>>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    #[serde(default)]
    pub defines: Vec<At<String>>,
}

/// A value as it is written.
pub enum Written<'a> {
    /// Split as a shell would.
    Flags(&'a At<String>),
    Words(&'a [At<String>]),
    Switch(&'a At<bool>),
}

macro_rules! keys {
    ($($(#[doc = $doc:literal])* $key:ident, $field:ident: $kind:ident;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Key { $($key),* }

        /// Settings that hold when a condition does. Lists add up, and of single values the last wins.
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[schemars(rename = "Rule")]
        pub struct Table {
            /// Of a library or a program.
            pub name: Option<At<String>>,
            /// Default: always.
            pub when: Option<At<String>>,
            /// Of a library or a program: further settings, each with its condition.
            #[serde(default)]
            pub rule: Vec<At<Table>>,
            /// Text to compile in as C strings.
            #[serde(default)]
            pub embed: Vec<At<Embed>>,
            /// Sources with flags of their own.
            #[serde(default)]
            pub per_file: Vec<PerFile>,
            $($(#[doc = $doc])* pub $field: Option<keys!(@type $kind)>,)*
        }

        impl Table {
            pub fn entries(&self) -> Vec<(Key, &'static str, Written<'_>)> {
                let entries = [$(self.$field.as_ref().map(|value| (Key::$key, stringify!($field), keys!(@written $kind value)))),*];
                entries.into_iter().flatten().collect()
            }
        }
    };
    (@type list) => { Vec<At<String>> };
    (@type switch) => { At<bool> };
    (@type $other:ident) => { At<String> };
    (@written flags $value:ident) => { Written::Flags($value) };
    (@written list $value:ident) => { Written::Words($value) };
    (@written word $value:ident) => { Written::Words(std::slice::from_ref($value)) };
    (@written switch $value:ident) => { Written::Switch($value) };
}

keys! {
    /// Flags for every variant, and so for its runtime and for each language.
    Target, target: flags;
    /// In place of each variant's `sysroot`.
    Sysroot, sysroot: word;
    /// The folder that paths are relative to. Default: `[sources.library]`, or else the manifest's folder.
    Root, root: word;
    /// Build for this machine, with its own compiler.
    Native, native: switch;
    /// Use an existing toolchain, such as `aarch64-linux-gnu-`.
    ToolchainPrefix, toolchain_prefix: word;
    /// Default: `toolchain_prefix`.
    CompilerPrefix, compiler_prefix: word;
    /// The name of an existing toolchain's C compiler, after the prefix. Default: `gcc`, or natively `cc`.
    Cc, cc: word;
    /// Default: `g++`, or natively `c++`.
    Cxx, cxx: word;
    /// A command that goes before the compiler, such as `ccache`.
    Launcher, launcher: flags;
    /// Only write the embedded files.
    EmbedOnly, embed_only: switch;
    /// A folder that also gets `lib`, `include` and `bin`.
    InstallDir, install_dir: word;

    /// Paths and globs.
    Sources, sources: list;
    /// Globs of sources to leave out.
    Exclude, exclude: list;
    /// Folders with a `lib/SOURCES` and an `include`, the highest first.
    Layers, layers: list;
    /// For programs: globs. Each file makes a program of its name, with the `sources`.
    Each, each: list;
    /// Include folders, also for what links it.
    Include, include: list;
    /// Macros, as `NAME` or `NAME=VALUE`.
    Defines, defines: list;
    /// Defines that also go to what links it, and into its `.pc` file.
    PublicDefines, public_defines: list;
    /// For each compile, and the link.
    Flags, flags: flags;
    /// For C.
    CFlags, cflags: flags;
    /// For C++.
    CxxFlags, cxxflags: flags;
    /// For the link.
    LinkFlags, link_flags: flags;
    /// Start-up code may use the features that flags add. Default: only where a program's own flags add them.
    FeaturesAtStartUp, features_at_start_up: switch;
    /// Libraries declared above, or the system's.
    Link, link: list;
    /// In place of the test board's.
    LinkerScript, linker_script: word;
    /// Default: true.
    Static, r#static: switch;
    /// For a library: also make a shared one, where the target has them. For a program: link the shared ones.
    Shared, shared: switch;
    /// What links the static library gets all of it.
    WholeArchive, whole_archive: switch;
    /// Such as `1.2.3`.
    Version, version: word;
    /// The version in the SONAME. Default: the first number of `version`.
    SoVersion, soversion: word;
    /// For the `.pc` file.
    Description, description: word;
    /// Paths and globs of headers to install.
    Headers, headers: list;
    /// Whether it is installed with the toolchain. Default: true.
    Install, install: switch;
}

impl Key {
    /// Whether it is about the whole build, and so is needed before there is a target or a compiler.
    pub fn is_early(self) -> bool {
        self < Self::Sources
    }
}
