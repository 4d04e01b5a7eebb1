//! The driver's own options, which start with `--kiln-`, and the runtime that they ask for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;

use super::invocation::Invocation;
use crate::base::{Error, Result, quoted_list};
use crate::clang::{Arg, Compiler, args};
use crate::engine::Settings;
use crate::machine::gpu::Gpu;
use crate::machine::inspect::Script;
use crate::machine::verdict::Allowed;
use crate::machine::{Flags, Level, Misfit, Property, Target};
use crate::manifest::tools::{self, IfMissing};
use crate::manifest::{self, Manifest, Stated, Variant};
use crate::runtime::recipe::{glibc, libclc};
use crate::runtime::sysroot::{Extent, Parts};
use crate::runtime::{Libc, LibcName, Linker, Optimize, Options, Printf, Runtime};
use crate::source::{Project, Source, Sources};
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

/// How to build the runtime: by default, by a manifest's sources and defaults, or as one of its variants.
pub struct Recipe {
    manifest: Option<Manifest>,
    gpu_variant: Option<Stated>,
    pub variant: Option<Variant>,
    options: Options,
    is_libc_named: bool,
    /// What `--kiln-cxx` says.
    cxx: Option<bool>,
    /// The flags that keys such as `--kiln-rtti` stand for. They go after the user's.
    pub key_flags: Vec<String>,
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

    fn recipe(self, store: &Store, compiler: &Compiler) -> Result<Recipe> {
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

impl Recipe {
    pub fn linker(&self) -> Linker {
        self.options.linker
    }

    fn has_cxx(&self) -> bool {
        self.cxx.unwrap_or(self.variant.as_ref().is_none_or(|variant| variant.stated.cxx))
    }

    /// The flags that go before a program's own, if a variant is named.
    pub fn variant_flags(&self) -> Vec<String> {
        let for_gpu = || self.gpu_variant.as_ref().map(|stated| stated.flags.clone());
        self.variant.as_ref().map(Variant::program_flags).or_else(for_gpu).unwrap_or_default()
    }

    pub fn for_gpu(&self, store: &Store, compiler: &Compiler, offline: bool) -> Result<(Sources, libclc::Options)> {
        let Some(manifest) = &self.manifest else { return Ok((Sources::pinned(offline), Default::default())) };
        Ok((manifest.sources(store, compiler, [Project::Libclc.into()].into(), offline)?, manifest.gpu))
    }

    pub fn gpu_library_flags(&self) -> Vec<String> {
        let gpu = self.gpu_variant.as_ref().and_then(|stated| Gpu::of_words(&stated.flags));
        gpu.map(|gpu| gpu.other_flags).unwrap_or_default()
    }

    /// A program's target, with the named variant's C library where the triple does not tell it.
    pub fn adopt(&self, target: Target) -> Target {
        self.variant.iter().fold(target, |target, variant| target.under(&variant.target))
    }

    /// The target and options of the runtime for a program. A variant's runtime is the very one that `build` makes.
    pub fn runtime_for<'a>(&'a self, program: &'a Target, parts: &Parts) -> Result<(&'a Target, Options)> {
        let mut options = self.options.clone();
        options.suit(program.system, self.is_libc_named)?;
        if parts.cxx != Extent::Nothing && self.cxx == Some(false) {
            return Err(Error::bad_input("the command needs the C++ library, which `--kiln-cxx=false` leaves out")
                .hint("remove that option, or do without the library by `-nostdinc++ -nostdlib++`"));
        }
        let Some(variant) = &self.variant else {
            return Ok((program, Options { is_exact: true, ..options }));
        };
        let name = variant.name();
        let mut misfits =
            Vec::from_iter(variant.code.misfits(&program.code, Level::Serves).iter().map(Misfit::to_string));
        if variant.target.api_level() > program.api_level() {
            misfits.push("it is for a later API level".into());
        }
        if program.glibc.is_some()
            && glibc::version_for(&variant.target, &options).is_none_or(|own| Some(own) > program.glibc)
        {
            misfits.push("it is not for so old a glibc".into());
        }
        if !misfits.is_empty() {
            return Err(Error::failed(format!("the variant `{name}` does not fit these flags"))
                .details(misfits)
                .hint("leave out `--kiln-variant` to get a runtime for just these flags"));
        }
        if parts.cxx != Extent::Nothing && !self.has_cxx() {
            let error = Error::bad_input(format!("the variant `{name}` has no C++ libraries"));
            return Err(error.hint("set `cxx = true` for it"));
        }
        Ok((&variant.target, options))
    }

    pub fn sources(
        &self,
        store: &Store,
        compiler: &Compiler,
        target: &Target,
        libc: LibcName,
        offline: bool,
    ) -> Result<Sources> {
        let Some(manifest) = &self.manifest else { return Ok(Sources::pinned(offline)) };
        let for_d = manifest.states_source(Project::Ldc).then_some(Project::Ldc.into());
        let projects = libc.sources(target.system).chain(for_d).collect();
        manifest.sources(store, compiler, projects, offline)
    }
}

pub fn compiler_of(store: &Store, manifest: Option<&Manifest>, settings: &Settings) -> Result<Compiler> {
    match manifest {
        Some(manifest) => tools::compiler(store, manifest, settings, IfMissing::Refuse),
        None => Compiler::find(store),
    }
}

/// The clang that `cc` runs for these flags.
pub fn compiler_for(store: &Store, words: &[String], settings: &Settings) -> Result<Compiler> {
    compiler_of(store, KilnOptions::parse(words.iter().map(String::as_str))?.manifest()?.as_ref(), settings)
}

/// The GPU that `cc`'s flags name, if they name one.
pub fn gpu_of(store: &Store, compiler: &Compiler, words: &[String]) -> Result<Option<Gpu>> {
    let recipe = KilnOptions::parse(words.iter().map(String::as_str))?.recipe(store, compiler)?;
    Ok(Gpu::of_words(&[&recipe.variant_flags(), words].concat()))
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

/// A target and its runtime, for the commands that take `cc`'s flags after `--`.
pub struct Wanted {
    /// The flags for clang, with the variant's if one is named.
    pub flags: Vec<String>,
    pub target: Target,
    pub has_cxx: bool,
    pub allowed: Allowed,
    args: Vec<Arg>,
    runtime_target: Target,
    options: Options,
    sources: Sources,
}

impl Wanted {
    pub fn of(store: &Store, compiler: &Compiler, words: &[String], settings: &Settings) -> Result<Self> {
        // As `cc` reads them, since a specs file may choose the C library.
        let (_, as_read) = super::arguments::read(words.iter().map(Into::into).collect())?;
        let mut kiln = KilnOptions::parse(as_read.iter().filter_map(Arg::flag))?;
        let allowed = std::mem::take(&mut kiln.allowed);
        let recipe = kiln.recipe(store, compiler)?;
        let mut flags = recipe.variant_flags();
        flags.extend(words.iter().filter(|word| !word.starts_with(PREFIX)).chain(&recipe.key_flags).cloned());
        let args = args::expand_config_files(args::parse(&args::expand_response_files(&flags)?))?;
        let parsed = Flags::of(&args);
        if !parsed.names_a_target() {
            return Err(Error::bad_input("the flags name no target").hint("add one, such as `--target=arm-none-eabi`"));
        }
        let target = recipe.adopt(Target::resolve(store, compiler, &parsed)?);
        let (runtime_target, options) = recipe.runtime_for(&target, &Parts::default())?;
        let sources = recipe.sources(store, compiler, &target, options.libc_name(), settings.offline)?;
        let has_cxx = recipe.has_cxx() && !target.code.is_on(Property::Ropi);
        Ok(Self { flags, runtime_target: runtime_target.clone(), target, has_cxx, allowed, args, options, sources })
    }

    /// The linker scripts that the flags name.
    pub fn script(&self) -> Script {
        Invocation::new(&self.args, false).linker.script(None)
    }

    pub fn libc(&self) -> Libc {
        self.options.libc
    }

    pub fn stated_source(&self, project: Project) -> Option<Arc<Source>> {
        self.sources.stated(project).cloned()
    }

    pub fn runtime<'a>(&'a self, store: &'a Store, compiler: &'a Compiler) -> Runtime<'a> {
        Runtime { store, compiler, sources: &self.sources, target: &self.runtime_target, options: &self.options }
    }
}
