//! `export`: files and single-word tools with which other build systems use a target.
//!
//! The folder gets `bin`, a copy of the runtime in `sysroot`, and one file for the build system. The tools call
//! `crosskiln cc`, so flags that the copy cannot serve still get a runtime that fits.

mod cargo;
mod cmake;
mod env;
mod meson;
mod tools;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::compiler::Compiler;
use crate::driver::{Wanted, exported};
use crate::engine::{Engine, Settings};
use crate::error::{Error, Result};
use crate::recipe::Runtime;
use crate::store::Store;
use crate::sysroot::{self, Existing, Extent, Parts};
use crate::target::Target;
use crate::toolchain::output::Output;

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
}

pub struct Request<'a> {
    pub kind: Kind,
    pub out: &'a Path,
    /// As for `cc`.
    pub flags: &'a [String],
    pub has_cxx: bool,
    pub rust_target: Option<&'a str>,
}

/// What the files are written from. Paths are absolute.
struct Export<'a> {
    folder: String,
    /// As the flags spell it. It starts each tool's name.
    triple: String,
    target: &'a Target,
    /// Clang's, without crosskiln's own.
    flags: &'a [String],
    existing: Option<Existing>,
}

impl Export<'_> {
    fn tool_name(&self, tool: &str) -> String {
        format!("{}-{tool}", self.triple)
    }

    fn tool(&self, tool: &str) -> String {
        format!("{}/bin/{}", self.folder, self.tool_name(tool))
    }

    fn own_sysroot(&self) -> String {
        format!("{}/{}", self.folder, exported::FOLDER)
    }

    /// The one with the C library.
    fn sysroot(&self) -> String {
        self.existing.as_ref().map_or(self.own_sysroot(), |existing| existing.root.to_string_lossy().into_owned())
    }
}

/// Returns the build system's file.
pub fn write(store: &Store, compiler: &Compiler, request: &Request) -> Result<PathBuf> {
    let wanted = Wanted::of(store, compiler, request.flags)?;
    let runtime = wanted.runtime(store, compiler);
    let folder = std::path::absolute(request.out)?;
    let folder = folder.to_str().filter(|text| !text.contains(['\n', '\r', ':', ';'])).ok_or_else(|| {
        Error::bad_input(format!("build systems cannot name the folder `{}`", folder.display()))
            .hint("choose a path in UTF-8 without `:`, `;` or a line break")
    })?;
    let spelt = crate::target::Flags::of_words(&wanted.flags)
        .code
        .iter()
        .rev()
        .find_map(|flag| Some(flag.strip_prefix("--target=")?.to_owned()));
    let is_plain = |triple: &String| triple.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let export = Export {
        folder: folder.trim_end_matches('/').to_owned(),
        triple: spelt.filter(is_plain).unwrap_or_else(|| wanted.target.triple().to_owned()),
        target: &wanted.target,
        flags: &wanted.flags,
        existing: Existing::of(&runtime)?,
    };
    let (name, text) = match request.kind {
        Kind::Cmake => ("toolchain.cmake", cmake::file(&export)),
        Kind::Meson => ("cross.ini", meson::file(&export)?),
        Kind::Cargo => ("config.toml", cargo::file(&export, request.rust_target)),
        Kind::Env => ("env.sh", env::file(&export)),
    };

    let mut output = Output::open(request.out)?;
    let has_cxx = request.has_cxx && wanted.has_cxx;
    let key = copy_runtime(&runtime, has_cxx, &mut output)?;
    let mut files = tools::files(&export, compiler, request.flags, &key)?;
    files.insert(exported::FILE_NAME.into(), exported::describe(&runtime, has_cxx)?);
    output.write_files("tools", &files)?;
    output.write_files(name, &BTreeMap::from([(name.to_owned(), text)]))?;
    Ok(request.out.join(name))
}

/// Returns its key.
fn copy_runtime(runtime: &Runtime, has_cxx: bool, output: &mut Output) -> Result<String> {
    let cxx = if has_cxx { Extent::Libraries } else { Extent::Nothing };
    let task = sysroot::task(runtime, Parts { c: Extent::Libraries, cxx, ..Parts::default() })?;
    let built = Engine::new(runtime.store, runtime.compiler, Settings::from_env()?).build(&task)?;
    output.write_folder(exported::FOLDER, &task.key.to_string(), &built)?;
    Ok(task.key.to_string())
}
