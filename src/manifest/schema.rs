//! The keys of `crosskiln.toml`. The JSON schema is generated from these types, with their comments.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::{self, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use super::rules::schema as rules;
use crate::runtime::recipe::sanitizers::Sanitizer;
use crate::runtime::{LibcName, Optimize, Printf};
use crate::source;

/// The format that this release reads.
pub const FORMAT: u32 = 1;

/// A crosskiln manifest.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "crosskiln.toml")]
pub struct File {
    /// The version of this file's format, which is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<u32>,
    /// Its name, version and C libraries.
    pub toolchain: Toolchain,
    /// Settings for every variant that does not state its own. Its `flags` go before each variant's.
    pub defaults: Option<At<Settings>>,
    /// The targets to build runtimes for.
    pub variant: Vec<At<Settings>>,
    /// Settings for GPU libraries.
    pub gpu: Gpu,
    /// The compiler, the linker and the other tools.
    pub llvm: super::llvm::Table,
    /// Sources other than the pinned releases, and patches.
    pub sources: BTreeMap<source::Name, At<Source>>,
    /// What `-D` can set, by name.
    pub option: BTreeMap<String, At<rules::OptionTable>>,
    /// Options that follow from others.
    pub force: Vec<rules::Force>,
    /// Names for expressions. Each may use those above it.
    pub variables: BTreeMap<String, At<String>>,
    /// Names for JSON files of the library's source.
    pub data: BTreeMap<String, At<String>>,
    /// Combinations of options to refuse, or to warn of.
    pub constraint: Vec<At<rules::Constraint>>,
    /// Settings for the whole build, or for each library and program.
    pub rule: Vec<At<rules::Table>>,
    /// Your own libraries, built for each variant.
    pub library: Vec<At<rules::Table>>,
    /// Your own programs, built for each variant.
    pub program: Vec<At<rules::Table>>,
    /// Choices that users make with `-fmultilib-flag=VALUE`.
    pub multilib_flag: Vec<MultilibFlag>,
    /// Command lines that clang is to refuse.
    pub error: Vec<ErrorEntry>,
    /// Selections that `check` enforces.
    pub expect: Vec<At<Expectation>>,
    /// Tests that are known to fail.
    pub expected_failure: Vec<At<ExpectedFailure>>,
}

#[derive(Deserialize, JsonSchema, Default)]
#[serde(deny_unknown_fields)]
pub struct Toolchain {
    /// For messages, and the name of a package.
    pub name: Option<String>,
    /// It joins the name.
    pub version: Option<String>,
    /// The C libraries of variants that name none. The first is the toolchain's main one.
    pub libc: Option<At<Axis<LibcName>>>,
}

/// Settings for the libraries of GPU variants.
#[derive(Deserialize, JsonSchema, Default)]
#[serde(deny_unknown_fields, default)]
pub struct Gpu {
    /// Leave the handling of subnormal numbers to one of two helper modules, which are shipped. Default: false.
    pub runtime_subnormal: bool,
    /// Fix libclc's faults, and add the built-ins that it lacks. Without, the libraries are upstream's bytes. Default: true.
    pub fixes: Option<bool>,
}

/// A list is an axis: there is a variant for each value, and each value but the default adds a suffix to the name.
#[derive(Deserialize, JsonSchema, Default)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Variant")]
pub struct Settings {
    /// Also the name of its folder.
    pub name: Option<At<String>>,
    /// The clang flags that its libraries are built with, `--target` among them.
    pub flags: Option<At<String>>,
    /// Default: each of the toolchain's that suits the triple.
    pub libc: Option<At<Axis<LibcName>>>,
    /// For Linux: an existing sysroot, relative to the manifest, in place of a C library that is built. For
    /// Android: the NDK, in place of the one that the environment names.
    pub sysroot: Option<String>,
    /// For Linux: its folder in the toolchain, in place of `sysroots/NAME`, with `include` and `lib` at the top.
    pub dir: Option<At<String>>,
    /// For Linux: the runtimes of compiler-rt that it ships. Each comes with `profile`, and each other with `ubsan`
    /// and `lsan`.
    pub sanitizers: Option<At<Vec<Sanitizer>>>,
    /// For Linux: whether it ships libomp. Default: false.
    pub openmp: Option<At<bool>>,
    /// Whether it has the C++ libraries. Default: true.
    pub cxx: Option<At<Axis<bool>>>,
    /// Default: true, unless `flags` has `-fno-exceptions`.
    pub exceptions: Option<At<Axis<bool>>>,
    /// Default: true, unless `flags` has `-fno-rtti`.
    pub rtti: Option<At<Axis<bool>>>,
    /// Whether the C library keeps `errno` and its other state for each thread. Default: true.
    pub threads: Option<At<Axis<bool>>>,
    /// Whether the C library calls an RTOS's locks, and libc++ has threads. Default: true; off without `threads`.
    pub locks: Option<At<Axis<bool>>>,
    /// How the libraries reach thread-local variables.
    pub tls_model: Option<At<Axis<TlsModel>>>,
    /// Default: `double`.
    pub printf: Option<At<Axis<Printf>>>,
    /// Default: `size`, unless `flags` has `-O2` or `-O3`.
    pub optimize: Option<At<Axis<Optimize>>>,
    /// Whether the libraries have debug information. Default: false.
    pub debug: Option<At<Axis<bool>>>,
    /// Further arguments for a component's own CMake, Meson or configure, after those of `[defaults]`.
    #[serde(default)]
    pub options: PerComponent<Vec<String>>,
    /// Further compiler flags for one component, after those of `[defaults]`.
    #[serde(default)]
    pub cflags: PerComponent<Option<At<String>>>,
    /// Where its programs run.
    pub board: Option<Board>,
    /// The memory map in its linker scripts. What is left out stays as on the board that `run` picks.
    pub memory: Option<Memory>,
    /// Selection flags, as clang normalises them, in place of the derived ones.
    pub select: Option<At<String>>,
    /// The values of `[[multilib_flag]]` entries that it is for.
    pub multilib_flags: Option<Vec<At<String>>>,
    /// Among variants that fit, a higher priority wins over a more specific variant. Default: 0.
    pub priority: Option<i32>,
    /// With `select`: select it only where it also fits, exceptions and RTTI aside. Default: false.
    pub must_fit: Option<bool>,
    /// If this clang cannot build it, leave it out with a warning. With "extensions", only if clang lacks an extension
    /// of its architecture. Default: false.
    pub optional: Option<Optional>,
    /// The suites that `test` runs for it only when `--suite` names them.
    pub skip_suites: Option<Vec<Suite>>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false or \"extensions\"")]
pub enum Optional {
    Switch(bool),
    For(Lack),
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Lack {
    Extensions,
}

/// Where the variant's programs run, in place of the board that `run` would pick.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Board {
    /// QEMU's `-machine`.
    pub machine: Option<String>,
    /// QEMU's `-cpu`, with any properties.
    pub cpu: Option<String>,
    /// Further arguments for QEMU, in `test`.
    pub args: Option<At<String>>,
    /// A command that `test` runs in place of QEMU. `{program}` and `{args}` stand for the program and its arguments.
    pub runner: Option<At<String>>,
}

#[derive(Deserialize, JsonSchema, Default)]
#[serde(deny_unknown_fields, default)]
pub struct PerComponent<T: Default> {
    /// For compiler-rt's builtins.
    pub builtins: T,
    /// For the C library.
    pub libc: T,
    /// libc++, libc++abi and libunwind.
    pub cxx: T,
    /// For the runtimes that `sanitizers` names.
    pub sanitizers: T,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum TlsModel {
    LocalExec,
    InitialExec,
    LocalDynamic,
    GlobalDynamic,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    /// Where the vectors go, if not at the start of `flash`.
    pub boot: Option<Region>,
    /// For code and constants.
    pub flash: Option<Region>,
    /// For data, the heap and the stack.
    pub ram: Option<Region>,
    /// The stack's size.
    pub stack: Option<Number>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// Its address.
    pub start: Number,
    /// In bytes, or such as "512K".
    pub size: Number,
}

/// One of `version`, `url` with `sha256`, `git` with `rev`, and `path`; or none, to patch the default release.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// One of the releases that crosskiln pins, such as picolibc's "1.8.12".
    pub version: Option<At<String>>,
    /// A `.tar`, `.tar.gz`, `.tar.bz2`, `.tar.xz`, `.tar.zst` or `.7z` archive with one top folder.
    pub url: Option<String>,
    /// The checksum of the archive that `url` or `debian` names.
    pub sha256: Option<At<String>>,
    /// An archive of a Debian source package, with its `sha256`.
    pub debian: Option<At<DebianArchive>>,
    /// A repository's URL or path.
    pub git: Option<String>,
    /// A branch, a tag or a commit. `crosskiln.lock` records which commit it was.
    pub rev: Option<At<String>>,
    /// Also fetch the repository's submodules, and theirs.
    #[serde(default)]
    pub submodules: bool,
    /// A folder, relative to the manifest.
    pub path: Option<At<String>>,
    /// Patch files, and folders of `*.patch` and `*.diff` files, applied in order.
    #[serde(default)]
    pub patches: Vec<At<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebianArchive {
    /// Such as `bookworm`.
    pub suite: String,
    /// The source package.
    pub package: String,
    /// The archive's name.
    pub file: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MultilibFlag {
    /// What is being chosen.
    pub name: At<String>,
    /// Each is unique among all flags.
    pub values: Vec<At<String>>,
    /// The value that holds when a command line names none.
    pub default: At<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ErrorEntry {
    /// Selection flags, as for a variant's `select`.
    pub flags: At<String>,
    /// What clang says.
    pub message: At<String>,
    /// The variant that it follows in `multilib.yaml`, where later entries win, or "none". Default: the last.
    pub after: Option<At<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// A clang command line.
    pub flags: At<String>,
    /// The variant that it must get, or `none`.
    pub variant: At<String>,
}

/// It holds where all of its conditions do.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedFailure {
    /// Default: any.
    pub suite: Option<At<String>>,
    /// A test's name, a folder of tests, or a glob.
    pub test: At<String>,
    /// A glob of variants' names. Default: all.
    pub variant: Option<At<String>>,
    /// Features that the variant has, or with a leading `!` lacks, as `variants --json` lists them.
    #[serde(default)]
    pub features: Vec<String>,
    /// Why they fail.
    pub reason: At<String>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Suite {
    /// A quick program in each language, and whether the libraries fit
    Smoke,
    /// The proof of the selection
    Multilib,
    /// compiler-rt's
    Builtins,
    /// picolibc's
    Libc,
    /// libunwind's
    Unwind,
    /// libc++abi's
    Cxxabi,
    /// libc++'s
    Cxx,
}

// A value, and where the file has it. A doc comment would become the schema's description of each such value.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct At<T>(#[schemars(with = "T")] toml::Spanned<T>);

impl<T> At<T> {
    pub fn span(&self) -> std::ops::Range<usize> {
        self.0.span()
    }
}

impl<T> std::ops::Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get_ref()
    }
}

impl<T: fmt::Display> fmt::Display for At<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.get_ref().fmt(f)
    }
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
pub enum Axis<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> Axis<T> {
    pub fn values(&self) -> &[T] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

/// By hand, since serde's untagged enums drop the message that says what is wrong with a value.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Axis<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = Axis<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("one value, or a list of values")
            }
            fn visit_bool<E: de::Error>(self, value: bool) -> Result<Axis<T>, E> {
                T::deserialize(value.into_deserializer()).map(Axis::One)
            }
            fn visit_str<E: de::Error>(self, value: &str) -> Result<Axis<T>, E> {
                T::deserialize(value.to_ascii_lowercase().into_deserializer()).map(Axis::One)
            }
            fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Axis<T>, A::Error> {
                let mut values = Vec::new();
                while let Some(item) = items.next_element()? {
                    let Axis::One(value) = item else { return Err(de::Error::custom("a list cannot hold a list")) };
                    values.push(value);
                }
                Ok(Axis::Many(values))
            }
        }
        deserializer.deserialize_any(Visitor(PhantomData))
    }
}

/// An integer, or text such as `"0x20000000"`, `"512K"` or `"4M"`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "NumberText")]
pub struct Number(pub u64);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or text such as \"512K\"")]
enum NumberText {
    Number(u64),
    Text(String),
}

impl TryFrom<NumberText> for Number {
    type Error = String;

    fn try_from(number: NumberText) -> Result<Self, String> {
        let text = match number {
            NumberText::Number(number) => return Ok(Self(number)),
            NumberText::Text(text) => text,
        };
        let lower = text.trim().to_ascii_lowercase();
        let units = [("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30), ("", 1)];
        let parse = |(suffix, unit): (&str, u64)| {
            let digits = lower.strip_suffix(suffix)?;
            let number = digits.strip_prefix("0x").map_or(digits.parse(), |hex| u64::from_str_radix(hex, 16));
            number.ok()?.checked_mul(unit)
        };
        let number = units.into_iter().find_map(parse);
        number.map(Self).ok_or(format!("`{text}` is not a number such as 0x1000, 512K or 4M"))
    }
}
