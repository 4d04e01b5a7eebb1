//! The driver's own options, which start with `--kiln-`, and the runtime that they ask for.

use std::path::PathBuf;

use clap::ValueEnum;

use crate::compiler::Compiler;
use crate::error::{Error, Result, quoted_list};
use crate::manifest::{self, Manifest, Variant};
use crate::recipe::{Libc, Optimize, Options};
use crate::source::Sources;
use crate::store::Store;
use crate::sysroot::{Extent, Parts};
use crate::target::{Level, Misfit, Target};

pub const PREFIX: &str = "--kiln-";
const KNOWN: [&str; 4] = ["--kiln-libc=NAME", "--kiln-opt=size|speed", "--kiln-manifest=FILE", "--kiln-variant=NAME"];

#[derive(Debug, Default)]
pub struct KilnOptions {
    libc: Option<Libc>,
    optimize: Option<Optimize>,
    manifest: Option<PathBuf>,
    variant: Option<String>,
}

/// How to build the runtime: by default, by a manifest's sources and defaults, or as one of its variants.
pub struct Recipe {
    manifest: Option<Manifest>,
    pub variant: Option<Variant>,
    options: Options,
}

impl KilnOptions {
    pub fn parse<'a>(flags: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut options = Self::default();
        for flag in flags.filter(|flag| flag.starts_with(PREFIX)) {
            match flag[PREFIX.len()..].split_once('=') {
                Some(("libc", name)) => options.libc = Some(choice(flag, name)?),
                Some(("opt", goal)) => options.optimize = Some(choice(flag, goal)?),
                Some(("manifest", path)) => options.manifest = Some(path.into()),
                Some(("variant", name)) => options.variant = Some(name.into()),
                _ => {
                    return Err(Error::bad_input(format!("unknown option `{flag}`"))
                        .hint(format!("crosskiln's own options are {}", quoted_list(KNOWN))));
                }
            }
        }
        Ok(options)
    }

    pub fn recipe(self, store: &Store, compiler: &Compiler) -> Result<Recipe> {
        let path = self.manifest.or(self.variant.is_some().then(|| manifest::FILE_NAME.into()));
        let manifest = path.map(|path| Manifest::from_file(&path, &[])).transpose()?;
        let variant = match (&manifest, &self.variant) {
            (Some(manifest), Some(name)) => Some(manifest.resolve_one(store, compiler, manifest.variant(name)?)?),
            _ => None,
        };
        let stated =
            variant.as_ref().map(|variant| &variant.stated).or(manifest.as_ref().map(|manifest| &manifest.defaults));
        let mut options = stated.map(|stated| stated.options.clone()).unwrap_or_default();
        options.libc = self.libc.unwrap_or(options.libc);
        options.optimize = self.optimize.unwrap_or(options.optimize);
        Ok(Recipe { manifest, variant, options })
    }
}

impl Recipe {
    /// The target and options of the runtime for a program. A variant's runtime is the very one that `build` makes.
    pub fn runtime_for<'a>(&'a self, program: &'a Target, parts: &Parts) -> Result<(&'a Target, Options)> {
        let Some(variant) = &self.variant else {
            return Ok((program, Options { is_exact: true, ..self.options.clone() }));
        };
        let name = variant.name();
        let misfits = variant.code.misfits(&program.code, Level::Serves);
        if !misfits.is_empty() {
            return Err(Error::failed(format!("the variant `{name}` cannot serve these flags"))
                .details(misfits.iter().map(Misfit::to_string))
                .hint("leave out `--kiln-variant` to get a runtime for just these flags"));
        }
        if parts.cxx != Extent::Nothing && !variant.stated.cxx {
            return Err(
                Error::bad_input(format!("the variant `{name}` has no C++ libraries")).hint("set `cxx = true` for it")
            );
        }
        Ok((&variant.target, self.options.clone()))
    }

    pub fn sources(&self, store: &Store, compiler: &Compiler, offline: bool) -> Result<Sources> {
        let projects = [self.options.libc.project()].into();
        self.manifest
            .as_ref()
            .map_or(Ok(Sources::default()), |manifest| manifest.sources(store, compiler, projects, offline))
    }
}

fn choice<T: ValueEnum + std::fmt::Display>(flag: &str, value: &str) -> Result<T> {
    T::from_str(value, true).map_err(|_| {
        Error::bad_input(format!("`{flag}` has an unknown value"))
            .hint(format!("the values are {}", quoted_list(T::value_variants())))
    })
}
