//! Gets D's runtime for a platform: built from the source of the compiler's version, or from its prebuilt package.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;

use super::declarations::{Check, Library, Modules};
use super::{Os, Platform, package, section};
use crate::base::{Error, Result, tree};
use crate::clang::Compiler;
use crate::commands::driver::Wanted;
use crate::commands::verify;
use crate::engine::{Engine, Settings};
use crate::machine::{System, Target};
use crate::runtime::recipe::druntime;
use crate::runtime::{Ldc, sysroot};
use crate::source::release::{Archive, Package, Release};
use crate::source::{Location, Pin, Project, Source, View};
use crate::store::Store;

pub use package::RUNTIME_NAMES;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Origin {
    /// Build it from LDC's source
    Source,
    /// Take it from LDC's prebuilt package
    Prebuilt,
    /// Do without, and compile with -betterC
    None,
}

pub struct Request<'a> {
    pub origin: Option<Origin>,
    /// `package` and `source` are each a file, a folder or a URL.
    pub package: Option<&'a str>,
    pub source: Option<&'a str>,
    pub sha256: Option<&'a str>,
}

impl Request<'_> {
    pub fn origin(&self, platform: &Platform, target: Option<&Target>) -> Result<Origin> {
        let implied = self.package.map(|_| Origin::Prebuilt).or(self.source.map(|_| Origin::Source));
        if implied.zip(self.origin).is_some_and(|(implied, stated)| implied != stated) {
            return Err(
                Error::bad_input("`--runtime` contradicts `--package` or `--source`").hint("leave out `--runtime`")
            );
        }
        let is_bare_metal = target.is_some_and(|target| target.system == System::BareMetal);
        let names_folder = self.package.or(self.source).is_some_and(|named| Path::new(named).is_dir());
        if self.sha256.is_some() && (names_folder || is_bare_metal || self.origin == Some(Origin::None)) {
            return Err(Error::bad_input("there is no archive for `--sha256` to check").hint("leave it out"));
        }
        match (implied.or(self.origin), target.map(|target| target.system)) {
            (None | Some(Origin::None), Some(System::BareMetal)) => Ok(Origin::None),
            (_, Some(System::BareMetal)) => Err(Error::bad_input("D's runtime needs an operating system")
                .hint("leave out the runtime's options, to get `-betterC`")),
            (Some(Origin::Source), None) => {
                Err(Error::bad_input(format!("crosskiln cannot build D's runtime for `{}`", platform.triple))
                    .hint("use LDC's prebuilt package, with `--runtime prebuilt` or `--package FILE`"))
            }
            (Some(origin), _) => Ok(origin),
            (None, Some(_)) if platform.os == Os::Linux => Ok(Origin::Source),
            (None, _) => Ok(Origin::Prebuilt),
        }
    }
}

pub struct Supplier<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub ldc: &'a Ldc,
    pub platform: &'a Platform,
    pub request: &'a Request<'a>,
    pub settings: &'a Settings,
}

impl Supplier<'_> {
    fn release(&self) -> Release<'_> {
        let Self { store, ldc, request, settings, .. } = self;
        Release { store, version: &ldc.version, sha256: request.sha256, offline: settings.offline }
    }

    /// The folder of the libraries.
    pub fn prebuilt(&self, target: Option<&Target>) -> Result<PathBuf> {
        let release = self.release();
        let package = match self.request.package {
            Some(named) if Path::new(named).is_dir() => {
                let root = fs_err::canonicalize(named)?;
                Package { name: tree::name(&root), root }
            }
            Some(named) => release.package(&release.named(named)?)?,
            None => release.package(&release.published(&self.platform.package_file(&self.ldc.version)).map_err(
                |error| error.hint("name it with `--package FILE`, or do without with `--runtime none` and `-betterC`"),
            )?)?,
        };
        package::libraries(&package, self.ldc, self.platform, target)
    }

    /// Mends those of the modules in the import folder `installed` that disagree with the C library.
    pub fn mended_imports(&self, wanted: &Wanted, installed: &Path, library: Library) -> Result<Modules> {
        let runtime = wanted.runtime(self.store, self.compiler);
        let engine = Engine::new(self.store, self.compiler, self.settings.clone());
        Check { engine: &engine, wanted, runtime: &runtime, ldc: self.ldc, library }
            .mend(&Modules::read(installed)?, installed)
    }

    /// The folder of the libraries, and the declarations of the C library that they were compiled with.
    pub fn built(&self, wanted: &Wanted) -> Result<(PathBuf, Modules)> {
        let (runtime, ldc) = (wanted.runtime(self.store, self.compiler), self.ldc);
        if ldc.minor <= 30 && runtime.target.code.arch.is_riscv() {
            let message = format!("the runtime of LDC {} does not compile for `{}`", ldc.version, self.platform.triple);
            let hint = "use a later LDC, or do without with `--runtime none` and `-betterC`";
            return Err(Error::bad_input(message).hint(hint));
        }
        let engine = Engine::new(self.store, self.compiler, self.settings.clone());
        let view = View::new(self.store, self.source(wanted)?, &[])?;
        let source = engine.source(&view)?;
        self.check_version(&source.root)?;
        let mut modules = Modules::read_patched(&source, druntime::IMPORTS)?;
        let check = Check { engine: &engine, wanted, runtime: &runtime, ldc, library: Library::Follows };
        let Modules(mended) = check.mend(&modules, &source.root.join(druntime::IMPORTS))?;
        let switches = section::switches_with_triple(ldc, runtime.target)?;
        let task = druntime::libraries(&runtime, ldc, view, &switches, &mended, sysroot::c_headers(&runtime)?)?;
        let built = engine.build(&task)?;
        verify::own_libraries(&runtime, &task.key, &built)?;
        modules.0.extend(mended);
        Ok((built.join(runtime.prefix()).join("lib"), modules))
    }

    fn source(&self, wanted: &Wanted) -> Result<Arc<Source>> {
        let (release, pin) = (self.release(), Pin::of(Project::Ldc, self.compiler)?);
        let of_archive = |Archive { url, sha256 }| Location::Archive { url, sha256 };
        let stated_sum = release.sha256.map(str::to_ascii_lowercase);
        let is_pinned =
            pin.version == self.ldc.version && stated_sum.as_deref().is_none_or(|sum| pin.checksums().contains(&sum));
        let location = match (self.request.source, wanted.stated_source(Project::Ldc)) {
            (Some(named), _) if Path::new(named).is_dir() => Location::Folder(std::path::absolute(named)?),
            (Some(named), _) => of_archive(release.named(named)?),
            (None, Some(_)) if release.sha256.is_some() => {
                return Err(Error::bad_input("`--sha256` does not apply to the manifest's source of LDC")
                    .hint("state `sha256` under `[sources.ldc]`, or name an archive with `--source`"));
            }
            (None, Some(stated)) => return Ok(stated),
            (None, None) if is_pinned => Location::Pin { pin, only: stated_sum },
            (None, None) => of_archive(release.published(&format!("ldc-{}-src.tar.gz", self.ldc.version)).map_err(|error| {
                error.hint("name it with `--source FILE`, use `--package FILE`, or do without with `--runtime none` and `-betterC`")
            })?),
        };
        Ok(Source::new(Project::Ldc, location, Vec::new()))
    }

    fn check_version(&self, source: &Path) -> Result<()> {
        let text = std::fs::read_to_string(source.join("CMakeLists.txt")).unwrap_or_default();
        let stated = text.split_once("set(LDC_VERSION \"").and_then(|(_, rest)| rest.split('"').next());
        let version = &self.ldc.version;
        // A compiler that was built from git adds the commit.
        if stated.is_some() && stated == version.split('-').next() && source.join("runtime/phobos/std").is_dir() {
            return Ok(());
        }
        let what = match stated {
            Some(stated) if !version.starts_with(stated) => {
                format!("is that of LDC {stated}, and the compiler is LDC {version}")
            }
            _ => "is not the whole source of LDC".into(),
        };
        Err(Error::bad_input(format!("the source {what}"))
            .hint(format!("name `ldc-{version}-src.tar.gz` with `--source`")))
    }
}
