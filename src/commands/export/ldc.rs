//! D's runtime, a linker driver for LDC, and the section of `ldc2.conf` that names them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Export, folder_text, inputs, spelt_triple, write_tools};
use crate::base::{Error, Result, host, report, shell_join, tree, words};
use crate::clang::Compiler;
use crate::commands::driver::{PREFIX, Wanted, exported};
use crate::commands::ldc::config::{Config, MENDED_IMPORTS, Settings};
use crate::commands::ldc::declarations::{Library, Modules};
use crate::commands::ldc::runtime::{Origin, Request, Supplier};
use crate::commands::ldc::{Os, Platform, android, calling, section};
use crate::commands::user_files::Output;
use crate::engine;
use crate::machine::System;
use crate::runtime::Ldc;
use crate::store::{self, Store};

const FILE_NAME: &str = "ldc2.conf";
pub const LIBRARIES: &str = "druntime";
const LINKER: &str = "bin/ldc-link";
const GNU_LINKER: &str = "bin/ldc-ld.bfd";
const DEFAULT_LIBRARIES: &str = "-defaultlib=phobos2-ldc,druntime-ldc";
const SCRIPT_START: &str = "#!/bin/sh\n# Written by crosskiln, for LDC.\n";
/// Later LDCs pass on the arguments in `CC`, also to the driver that `-gcc` names.
const DROP_CC_ARGUMENTS: &str =
    "set -f\ncase ${CC-} in *' '*) for word in ${CC#* }; do [ \"${1-}\" != \"$word\" ] || shift; done ;; esac\n";

/// A target for D.
pub struct SetUp<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    ldc: &'a Ldc,
    flags: &'a [String],
    request: &'a Request<'a>,
    settings: &'a engine::Settings,
    /// `None` for a system that crosskiln builds nothing for.
    wanted: Option<Wanted>,
    pub platform: Platform,
    origin: Origin,
}

impl<'a> SetUp<'a> {
    pub fn new(
        store: &'a Store,
        compiler: &'a Compiler,
        ldc: &'a Ldc,
        flags: &'a [String],
        request: &'a Request,
        settings: &'a engine::Settings,
    ) -> Result<Self> {
        let spelt =
            spelt_triple(flags).map(|spelt| ldc.normalise(Some(&spelt)).map(|normal| (spelt, normal))).transpose()?;
        // LDC brings its own libraries for Windows.
        let is_ours = |triple: &str| System::of_triple(triple).is_some_and(|system| system != System::Windows);
        let foreign = spelt.filter(|(_, normal)| !is_ours(normal) && !normal.contains("-linux"));
        let wanted = foreign.is_none().then(|| Wanted::of(store, compiler, flags, settings)).transpose()?;
        let target = wanted.as_ref().map(|wanted| &wanted.target);
        let spelt = foreign.map(|(spelt, _)| spelt).or_else(|| spelt_triple(&wanted.as_ref()?.flags));
        let spelt = spelt.as_deref().or(target.map(|target| target.triple())).unwrap_or_default();
        let libc = wanted.as_ref().map(Wanted::libc);
        let platform = Platform::new(ldc, spelt, target.zip(libc))?;
        ldc.cpus_and_features(&platform.triple)?;
        let origin = request.origin(&platform, target)?;
        if let Some(target) = target.filter(|_| origin != Origin::None) {
            android::check(ldc, target)?.iter().for_each(report::warning);
        }
        if let Some(target) = target {
            calling::check(ldc, target)?.iter().for_each(report::warning);
        }
        Ok(Self { store, compiler, ldc, flags, request, settings, wanted, platform, origin })
    }

    /// Fills `out`, and returns the section's settings, in which `root` stands for `out`.
    pub fn write(&self, installed: &Config, out: &Path, root: &str) -> Result<Settings> {
        let Self { store, compiler, ldc, platform, settings, .. } = self;
        let runtime = self.wanted.as_ref().map(|wanted| wanted.runtime(store, compiler));
        let ours = self.wanted.as_ref().zip(runtime.as_ref());
        let export = ours.map(|(wanted, runtime)| Export::new(wanted, runtime, out)).transpose()?;
        let (libraries, mended) = self.runtime(installed)?;
        let mut output = Output::open(out, &inputs(store, runtime.as_ref()))?;
        match libraries {
            Some(folder) => self.copy_libraries(&folder, &mut output)?,
            None => output.remove_sets(|name| name == LIBRARIES)?,
        }
        let mut switches = match self.origin {
            Origin::None => words(["-betterC", "-defaultlib="]),
            _ => words([DEFAULT_LIBRARIES, "-link-defaultlib-shared=false"]),
        };
        switches.extend((!mended.0.is_empty()).then(|| format!("-I{root}/{MENDED_IMPORTS}")));
        self.write_imports(mended, &mut output)?;
        let mut scripts = BTreeMap::new();
        if let Some((export, runtime)) = export.as_ref().zip(runtime.as_ref()) {
            // D needs no C++, and the tools build that when it is asked for.
            write_tools(export, runtime, self.flags, exported::has_cxx(out), settings, &mut output)?;
            switches.extend(section::target_switches(ldc, export.target)?);
            switches.push(format!("-linker={}", self.add_drivers(export, &mut scripts)));
        } else if platform.os == Os::Windows {
            // The package has import libraries for this C runtime, and Visual Studio has those for the default one.
            switches
                .extend([format!("-linker={}", compiler.tool("lld-link")?.display()), "-mscrtlib=vcruntime140".into()]);
        } else if !platform.triple.starts_with("wasm") {
            let clang = [compiler.clang.to_string_lossy().into_owned(), "-fuse-ld=lld".into()];
            let command = shell_join(clang.iter().chain(self.flags.iter().filter(|flag| !flag.starts_with(PREFIX))));
            let unset = host::SEARCH_PATHS.join(" ");
            let script = format!("{SCRIPT_START}{DROP_CC_ARGUMENTS}unset {unset}\nexec {command} \"$@\"\n");
            scripts.insert(LINKER.into(), script);
        }
        switches.extend(scripts.contains_key(LINKER).then(|| format!("-gcc={root}/{LINKER}")));
        output.write_files("ldc", &scripts)?;
        Ok(Settings { switches, lib_dirs: vec![format!("{root}/{LIBRARIES}")], ..Settings::default() })
    }

    /// The folder of D's libraries, and the modules that programs must import in place of the installation's.
    fn runtime(&self, installed: &Config) -> Result<(Option<PathBuf>, Modules)> {
        let Self { store, compiler, ldc, request, platform, settings, .. } = self;
        let supplier = Supplier { store, compiler, ldc, platform, request, settings };
        let imports = installed.imports(ldc)?.into_iter().map(PathBuf::from).find(|folder| Modules::are_in(folder));
        let (libraries, library) = match (self.origin, &self.wanted) {
            (Origin::Source, Some(wanted)) => {
                let (libraries, modules) = supplier.built(wanted)?;
                let usual = imports.map_or(Ok(Modules::default()), |folder| Modules::read(&folder))?;
                return Ok((Some(libraries), modules.differing_from(&usual)));
            }
            (Origin::Prebuilt, wanted) => {
                (Some(supplier.prebuilt(wanted.as_ref().map(|wanted| &wanted.target))?), Library::Prebuilt)
            }
            _ => (None, Library::Follows),
        };
        let mended = match self.wanted.as_ref().zip(imports).filter(|_| platform.os == Os::Linux) {
            Some((wanted, imports)) => supplier.mended_imports(wanted, &std::path::absolute(imports)?, library)?,
            None => Modules::default(),
        };
        Ok((libraries, mended))
    }

    fn write_imports(&self, Modules(mended): Modules, output: &mut Output) -> Result<()> {
        // Mended modules stay in force when LDC is upgraded, and would then be mixed with another version's modules.
        let guard = format!(
            "\nstatic assert(__VERSION__ == {}, \"crosskiln wrote this file for LDC {}; export or add the target again\");\n",
            2000 + self.ldc.frontend.0,
            self.ldc.version
        );
        let files = mended.into_iter().map(|(file, text)| (format!("{MENDED_IMPORTS}/{file}"), text + &guard));
        output.write_files(MENDED_IMPORTS, &files.collect())
    }

    fn copy_libraries(&self, folder: &Path, output: &mut Output) -> Result<()> {
        let stamps =
            tree::files(folder)?.iter().map(|file| host::stamp(&folder.join(file))).collect::<Result<Vec<_>, _>>()?;
        // An app would have to bring shared libraries along, and a linker prefers those.
        let is_wanted = |file: &Path| self.platform.os != Os::Android || !file.to_string_lossy().contains(".so");
        let place = |file: &Path| Vec::from_iter(is_wanted(file).then(|| Path::new(LIBRARIES).join(file)));
        output.write_placed(LIBRARIES, &store::digest_of(&stamps), folder, place)
    }

    /// Adds the scripts that LDC links with, and returns the kind of linker that they run.
    fn add_drivers(&self, export: &Export, scripts: &mut BTreeMap<String, String>) -> &'static str {
        let ndk = export.existing.as_ref().and_then(|existing| existing.ndk.as_ref());
        let ndk = ndk.filter(|_| self.origin != Origin::None && android::emulates_thread_locals(self.ldc));
        let mut options = String::new();
        if let Some(ndk) = ndk {
            let linker = android::gnu_linker(ndk, export.target).unwrap_or_else(|triple| {
                let (arch, version) = (export.target.code.arch, &self.ldc.version);
                let cause = format!(
                    "the runtime of LDC {version} needs it for thread-locals, and neither the NDK nor the PATH has one"
                );
                let lack = Error::failed(format!("links will fail until there is a GNU ld for {arch}")).detail(cause);
                let package = host::install_hint(&format!("binutils-{}", triple.replace('_', "-")));
                report::warning(&lack.hint(format!("{package}; or use LDC 1.38 or later")));
                PathBuf::from(format!("{triple}-ld.bfd"))
            });
            let filter = "# Clang passes these to any linker for Android, and only lld has them.\nfor word; do\n    shift\n    \
                case $word in --no-rosegment | --use-android-relr-tags | --pack-dyn-relocs=*) ;; *) set -- \"$@\" \"$word\" ;; esac\ndone\n";
            let linker = shell_join([linker.to_string_lossy()]);
            scripts.insert(GNU_LINKER.into(), format!("{SCRIPT_START}{filter}exec {linker} \"$@\"\n"));
            options =
                format!(" --start-no-unused-arguments --ld-path=\"$root/{GNU_LINKER}\" --end-no-unused-arguments");
        }
        let command = format!("\"$root/bin/{}\"{options}", export.tool_name("cc"));
        let script = format!("{SCRIPT_START}{DROP_CC_ARGUMENTS}root=$(dirname \"$0\")/..\nexec {command} \"$@\"\n");
        scripts.insert(LINKER.into(), script);
        if ndk.is_some() { "bfd" } else { "lld" }
    }

    /// Writes a whole `ldc2.conf` into `out`, with the imports and the host's settings of `installed`.
    pub fn export(&self, installed: &Config, out: &Path) -> Result<PathBuf> {
        let host_triple = self.ldc.normalise(None)?;
        let host = installed.settings_for(self.ldc, &host_triple)?;
        let imports = installed.imports(self.ldc)?.iter().map(|folder| format!("-I{folder}")).collect();
        let cross = self.write(installed, out, &folder_text(out)?)?;
        let default = Settings { switches: words([DEFAULT_LIBRARIES]), post_switches: imports, ..Settings::default() };
        let sections = [
            format!("// Written by crosskiln. Use it with `ldc2 -conf=FILE -mtriple={}`.\n", self.platform.triple),
            section::render("default", &default),
            section::render(&format!("^{host_triple}$"), &host),
            section::render(&self.platform.spellings.section_name(&[]), &cross),
        ];
        Output::open(out, &inputs(self.store, None))?.write_file(FILE_NAME, &sections.join("\n"))?;
        Ok(out.join(FILE_NAME))
    }
}
