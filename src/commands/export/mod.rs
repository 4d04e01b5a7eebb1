//! `export`: files and single-word tools with which other build systems use a target.
//!
//! The folder gets `bin`, a copy of the runtime in `sysroot`, an empty `prefix`, and the build system's files. The
//! tools call `crosskiln cc`, so flags that the copy cannot serve still get a runtime that fits.

pub mod build_files;
mod cargo;
mod cmake;
mod editors;
mod env;
pub mod gcc;
mod languages;
pub mod ldc;
mod makefile;
mod meson;
mod ninja;
pub mod pkg_config;
mod rust_target;
mod steps;
mod tools;

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::driver::{Wanted, exported};
use super::prefix::{self, Prefix};
use super::user_files::{Inputs, Output};
use crate::base::{Error, Result};
use crate::clang::Compiler;
use crate::engine::{Engine, Settings};
use crate::machine::{Flags, Target};
use crate::runtime::Runtime;
use crate::runtime::sysroot::{self, Existing, Extent, Parts};
use crate::store::Store;

/// The set of files that holds the tools.
const TOOLS: &str = "tools";

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    /// toolchain.cmake
    Cmake,
    /// cross.ini
    Meson,
    /// config.toml
    Cargo,
    /// env.sh, for make, autotools and SCons
    Env,
    /// Tools with GCC's names, options and defaults, for firmware
    Gcc,
    /// ldc2.conf, for D
    Ldc,
    /// build.ninja, for a manifest's own libraries
    Ninja,
    /// Makefile, for the same
    Make,
}

pub struct Request<'a> {
    pub out: &'a Path,
    /// As for `cc`.
    pub flags: &'a [String],
    pub has_cxx: bool,
    pub rust_target: Option<&'a str>,
    pub settings: &'a Settings,
}

/// What the files are written from. Paths are absolute.
struct Export<'a> {
    folder: String,
    /// As the flags spell it. It starts each tool's name.
    triple: String,
    target: &'a Target,
    /// The flags for clang, without crosskiln's own.
    flags: &'a [String],
    existing: Option<Existing>,
}

impl<'a> Export<'a> {
    fn new(wanted: &'a Wanted, runtime: &Runtime, out: &Path) -> Result<Self> {
        Ok(Self {
            folder: folder_text(out)?,
            triple: spelt_triple(&wanted.flags).unwrap_or_else(|| wanted.target.triple().to_owned()),
            target: &wanted.target,
            flags: &wanted.flags,
            existing: Existing::of(runtime)?,
        })
    }

    fn tool_name(&self, tool: &str) -> String {
        format!("{}-{tool}", self.triple)
    }

    fn tool(&self, tool: &str) -> String {
        format!("{}/bin/{}", self.folder, self.tool_name(tool))
    }

    fn own_sysroot(&self) -> String {
        format!("{}/{}", self.folder, exported::FOLDER)
    }

    fn prefix(&self) -> String {
        format!("{}/{}", self.folder, prefix::FOLDER)
    }

    /// The flag, for tools that do not run our compilers.
    fn prefix_headers(&self) -> String {
        format!("-isystem{}/{}", self.prefix(), prefix::HEADERS)
    }

    /// The sysroot that has the C library.
    fn sysroot(&self) -> String {
        self.existing.as_ref().map_or(self.own_sysroot(), |existing| existing.root.to_string_lossy().into_owned())
    }
}

/// Returns the build system's file. `Kind::Gcc` is for `gcc::write`, and `Kind::Ldc` for `ldc::export`.
pub fn write(store: &Store, compiler: &Compiler, kind: Kind, request: &Request) -> Result<PathBuf> {
    let wanted = Wanted::of(store, compiler, request.flags, request.settings)?;
    let runtime = wanted.runtime(store, compiler);
    let export = Export::new(&wanted, &runtime, request.out)?;
    let (name, text) = match kind {
        Kind::Cmake => ("toolchain.cmake", cmake::file(&export, &runtime)?),
        Kind::Meson => ("cross.ini", meson::file(&export, &runtime)?),
        Kind::Cargo => ("config.toml", cargo::file(&export, &runtime, request.rust_target)?),
        _ => ("env.sh", env::file(&export)),
    };
    // The files that the first one names.
    let further = match kind {
        Kind::Cmake => vec![cmake::file_for_ctest(&export)],
        Kind::Cargo => Vec::from_iter(cargo::script(&export, &runtime).map(|text| (cargo::SCRIPT_NAME, text.into()))),
        Kind::Env => env::further_files(&export),
        _ => Vec::new(),
    };
    let mut output = Output::open(request.out, &inputs(store, Some(&runtime)))?;
    write_tools(&export, &runtime, request.flags, request.has_cxx && wanted.has_cxx, request.settings, &mut output)?;
    for (name, text) in further.iter().chain([&(name, text)]) {
        output.write_file(name, text)?;
    }
    Ok(request.out.join(name))
}

/// What the export's folder may not overlap.
fn inputs(store: &Store, runtime: Option<&Runtime>) -> Inputs {
    let mut inputs = Inputs::new(store);
    if let Some(runtime) = runtime {
        runtime.sources.of_manifest.values().for_each(|source| inputs.add_source(source));
        runtime.options.sysroot.iter().for_each(|root| inputs.add_sysroot(root));
    }
    inputs
}

/// Writes the copy of the runtime and the single-word tools. `flags` are as the user gave them.
fn write_tools(
    export: &Export,
    runtime: &Runtime,
    flags: &[String],
    has_cxx: bool,
    settings: &Settings,
    output: &mut Output,
) -> Result<()> {
    gcc::check_unshared(output, &gcc::set_name(&export.triple), &export.triple)?;
    let cxx = if has_cxx { Extent::Libraries } else { Extent::Nothing };
    let unwinder = runtime.target.system.has_os();
    let parts = Parts { c: Extent::Libraries, cxx, unwinder, serves_any_link: true, ..Parts::default() };
    let task = sysroot::task(runtime, parts)?;
    let built = Engine::new(runtime.store, runtime.compiler, settings.clone()).build(&task)?;
    let key = task.key.to_string();
    output.write_folder(exported::FOLDER, &key, &built)?;
    Prefix::of(Path::new(&export.folder)).create()?;
    let mut files = tools::files(export, runtime, flags, &key)?;
    files.insert(exported::FILE_NAME.into(), exported::describe(runtime, has_cxx)?);
    output.write_files(TOOLS, &files)
}

fn folder_text(out: &Path) -> Result<String> {
    let folder = std::path::absolute(out)?;
    let text = folder.to_str().filter(|text| !text.contains(['\n', '\r', ':', ';'])).ok_or_else(|| {
        Error::bad_input(format!("build systems cannot name the folder `{}`", folder.display()))
            .hint("choose a path in UTF-8 without `:`, `;` or a line break")
    })?;
    Ok(text.trim_end_matches('/').to_owned())
}

/// The triple that the flags end up with, if it can be part of a file's name.
fn spelt_triple(flags: &[String]) -> Option<String> {
    let spelt = Flags::of_words(flags).spelt_triple().map(str::to_owned);
    spelt.filter(|triple| triple.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)))
}
