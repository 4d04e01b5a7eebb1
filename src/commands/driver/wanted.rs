//! What `cc`'s flags call for, for the commands that take those flags and run no clang.

use super::arguments;
use super::invocation::Invocation;
use super::options::{KilnOptions, PREFIX, compiler_of};
use crate::base::{Error, Result};
use crate::clang::{Arg, Compiler, args};
use crate::engine::Settings;
use crate::machine::gpu::Gpu;
use crate::machine::inspect::Script;
use crate::machine::verdict::Allowed;
use crate::machine::{Flags, Property, Target};
use crate::runtime::sysroot::Parts;
use crate::runtime::{Libc, Options, Runtime};
use crate::source::{Project, Source, Sources};
use crate::store::Store;
use std::sync::Arc;

/// The clang that `cc` runs for these flags.
pub fn compiler_for(store: &Store, words: &[String], settings: &Settings) -> Result<Compiler> {
    compiler_of(store, KilnOptions::parse(words.iter().map(String::as_str))?.manifest()?.as_ref(), settings)
}

/// The GPU that `cc`'s flags name, if they name one.
pub fn gpu_of(store: &Store, compiler: &Compiler, words: &[String]) -> Result<Option<Gpu>> {
    let recipe = KilnOptions::parse(words.iter().map(String::as_str))?.recipe(store, compiler)?;
    Ok(Gpu::of_words(&[&recipe.variant_flags(), words].concat()))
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
        let (_, as_read) = arguments::understand(&arguments::Line::read(words.iter().map(Into::into).collect())?, &[])?;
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
