//! The driver's own options, which start with `--kiln-`, and the runtime that they ask for.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::ValueEnum;

use super::recipe::Recipe;
use crate::base::{Error, Result, quoted_list};
use crate::clang::Compiler;
use crate::engine::Settings;
use crate::machine::verdict::Allowed;
use crate::manifest::tools::{self, IfMissing};
use crate::manifest::{self, Manifest};
use crate::runtime::{Libc, LibcName, Linker, Optimize, Printf};
use crate::store::Store;

pub const PREFIX: &str = "--kiln-";
#[rustfmt::skip]
const KNOWN: [&str; 5] = [
    "--kiln-manifest=FILE", "--kiln-variant=NAME", "--kiln-ndk=DIR", "--kiln-allow-misfit=FILE", "--kiln-KEY=VALUE",
];
/// The keys of a variant that have one value and bear on a single command.
#[rustfmt::skip]
const KEYS: [&str; 12] = [
    "libc", "sysroot", "cxx", "exceptions", "rtti", "threads", "locks", "tls-model", "printf", "optimize", "debug",
    "linker",
];
const TLS_MODELS: [&str; 4] = ["local-exec", "initial-exec", "local-dynamic", "global-dynamic"];

#[derive(Debug, Default)]
pub struct KilnOptions {
    libc: Option<Libc>,
    optimize: Option<Optimize>,
    printf: Option<Printf>,
    cxx: Option<bool>,
    debug: Option<bool>,
    threads: Option<bool>,
    locks: Option<bool>,
    /// The flag of clang's that a key stands for, by its topic, unless a later flag has the same topic.
    key_flags: BTreeMap<&'static str, String>,
    manifest: Option<PathBuf>,
    variant: Option<String>,
    sysroot: Option<PathBuf>,
    stdlib: Option<String>,
    linker: Option<Linker>,
    /// The folder that `export` wrote. The exported tools pass it as `--kiln-export`.
    pub export: Option<PathBuf>,
    /// The words before the compiler's in a command of `clang-scan-deps`. Its exported script passes each as `--kiln-scan`.
    pub scan: Vec<String>,
    pub allowed: Allowed,
}

impl KilnOptions {
    pub fn parse<'a>(flags: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut options = Self::default();
        for flag in flags {
            if let Some(name) = flag.trim_start_matches('-').strip_prefix("stdlib=") {
                options.stdlib = Some(name.into());
            }
            if let Some(name) = flag.strip_prefix("-fuse-ld=") {
                // A linker that we do not know is treated as lld.
                let known = [Linker::Bfd, Linker::Eld].into_iter().find(|known| known.to_string() == name);
                options.linker = Some(known.unwrap_or_default());
            }
            let Some(own) = flag.strip_prefix(PREFIX) else {
                topic_of(flag).and_then(|topic| options.key_flags.remove(topic));
                continue;
            };
            match own.split_once('=') {
                Some(("sysroot" | "ndk", path)) => options.sysroot = Some(path.into()),
                Some(("export", path)) => options.export = Some(path.into()),
                Some(("scan", word)) => options.scan.push(word.into()),
                Some(("libc", name)) => options.libc = Some(choice(flag, name)?),
                Some(("opt" | "optimize", goal)) => options.optimize = Some(choice(flag, goal)?),
                Some(("printf", kind)) => options.printf = Some(choice(flag, kind)?),
                Some(("cxx", value)) => options.cxx = Some(is_true(flag, value)?),
                Some(("debug", value)) => options.debug = Some(is_true(flag, value)?),
                Some(("threads", value)) => options.threads = Some(is_true(flag, value)?),
                Some(("locks", value)) => options.locks = Some(is_true(flag, value)?),
                // `-fexceptions` would give C unwind tables too.
                Some(("exceptions", value)) => {
                    options.stand_for(if is_true(flag, value)? { "-fcxx-exceptions" } else { "-fno-exceptions" });
                }
                Some(("rtti", value)) => options.stand_for(if is_true(flag, value)? { "-frtti" } else { "-fno-rtti" }),
                Some(("tls-model" | "tls_model", model)) => {
                    options.stand_for(&format!("-ftls-model={}", one_of(flag, model, &TLS_MODELS)?));
                }
                Some(("linker", name)) => {
                    let linker = *options.linker.insert(choice(flag, name)?);
                    options.stand_for(&format!("-fuse-ld={linker}"));
                }
                Some(("manifest", path)) => options.manifest = Some(path.into()),
                Some(("allow-misfit", file)) if !file.is_empty() => options.allowed.add(file),
                Some(("variant", name)) => options.variant = Some(name.into()),
                _ => {
                    let hint = format!(
                        "crosskiln's own options are {}; the keys are {}",
                        quoted_list(KNOWN),
                        quoted_list(KEYS)
                    );
                    return Err(Error::bad_input(format!("unknown option `{flag}`")).hint(hint));
                }
            }
        }
        Ok(options)
    }

    fn stand_for(&mut self, flag: &str) {
        self.key_flags.extend(topic_of(flag).map(|topic| (topic, flag.to_owned())));
    }

    pub fn manifest(&self) -> Result<Option<Manifest>> {
        let path = self.manifest.clone().or(self.variant.is_some().then(|| manifest::FILE_NAME.into()));
        path.map(|path| Manifest::from_file(&path, &[], &Default::default())).transpose()
    }

    pub fn recipe(self, store: &Store, compiler: &Compiler) -> Result<Recipe> {
        let manifest = self.manifest()?;
        self.recipe_with(store, compiler, manifest)
    }

    pub fn recipe_with(self, store: &Store, compiler: &Compiler, manifest: Option<Manifest>) -> Result<Recipe> {
        let named =
            manifest.as_ref().zip(self.variant.as_ref()).map(|(manifest, name)| manifest.variant(name)).transpose()?;
        let gpu_variant = named.filter(|stated| stated.is_for_gpu()).cloned();
        let variant = match (&manifest, named) {
            (Some(manifest), Some(stated)) if gpu_variant.is_none() => {
                Some(manifest.resolve_one(store, compiler, stated)?)
            }
            _ => None,
        };
        let defaults = manifest.as_ref().map(|manifest| &manifest.defaults);
        let stated = variant.as_ref().map(|variant| &variant.stated).or(defaults);
        let mut options = stated.map(|stated| stated.options.clone()).unwrap_or_default();
        options.set_libc(self.libc.map_or(options.libc_name(), LibcName::from));
        options.optimize = self.optimize.unwrap_or(options.optimize);
        options.sysroot = self.sysroot.or(options.sysroot);
        options.stdlib = self.stdlib.or(options.stdlib);
        options.linker = self.linker.unwrap_or(options.linker);
        options.printf = self.printf.unwrap_or(options.printf);
        options.debug = self.debug.unwrap_or(options.debug);
        options.threads = self.threads.unwrap_or(options.threads);
        if self.locks == Some(true) && !options.threads {
            return Err(Error::bad_input("`--kiln-locks=true` needs threads, and `threads` is false")
                .hint("add `--kiln-threads=true`, or leave the locks out"));
        }
        options.locks = self.locks.unwrap_or(options.locks) && options.threads;
        let (is_libc_named, key_flags) = (self.libc.is_some(), self.key_flags.into_values().collect());
        Ok(Recipe { manifest, variant, gpu_variant, options, is_libc_named, cxx: self.cxx, key_flags })
    }
}

pub fn compiler_of(store: &Store, manifest: Option<&Manifest>, settings: &Settings) -> Result<Compiler> {
    match manifest {
        Some(manifest) => tools::compiler(store, manifest, settings, IfMissing::Refuse),
        None => Compiler::find(store),
    }
}

fn choice<T: ValueEnum + std::fmt::Display>(flag: &str, value: &str) -> Result<T> {
    T::from_str(value, true).map_err(|_| unknown_value(flag, T::value_variants()))
}

fn one_of(flag: &str, value: &str, values: &[&'static str]) -> Result<&'static str> {
    values.iter().copied().find(|known| known.eq_ignore_ascii_case(value)).ok_or_else(|| unknown_value(flag, values))
}

fn is_true(flag: &str, value: &str) -> Result<bool> {
    Ok(one_of(flag, value, &["true", "false"])? == "true")
}

fn unknown_value(flag: &str, values: &[impl std::fmt::Display]) -> Error {
    Error::bad_input(format!("`{flag}` has an unknown value")).hint(format!("the values are {}", quoted_list(values)))
}

/// What a flag of clang's decides, if a key can decide the same.
fn topic_of(flag: &str) -> Option<&'static str> {
    let name = flag.strip_prefix("-fno-").or(flag.strip_prefix("-f"))?;
    let name = name.strip_prefix("cxx-").unwrap_or(name).split('=').next()?;
    ["exceptions", "rtti", "tls-model", "use-ld"].into_iter().find(|topic| *topic == name)
}
