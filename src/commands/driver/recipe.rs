//! How the runtime of one command line is built.

use crate::base::{Error, Result};
use crate::clang::Compiler;
use crate::machine::gpu::Gpu;
use crate::machine::{Level, Misfit, Target};
use crate::manifest::{Manifest, Stated, Variant};
use crate::runtime::recipe::{glibc, libclc};
use crate::runtime::sysroot::{Extent, Parts};
use crate::runtime::{LibcName, Linker, Options};
use crate::source::{Project, Sources};
use crate::store::Store;

/// How to build the runtime: by default, by a manifest's sources and defaults, or as one of its variants.
pub struct Recipe {
    pub(super) manifest: Option<Manifest>,
    pub(super) gpu_variant: Option<Stated>,
    pub variant: Option<Variant>,
    pub(super) options: Options,
    pub(super) is_libc_named: bool,
    /// What `--kiln-cxx` says.
    pub(super) cxx: Option<bool>,
    /// The flags that keys such as `--kiln-rtti` stand for. They go after the user's.
    pub key_flags: Vec<String>,
}

impl Recipe {
    pub fn linker(&self) -> Linker {
        self.options.linker
    }

    pub(super) fn has_cxx(&self) -> bool {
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
