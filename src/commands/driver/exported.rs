//! The copy of a runtime that `export` leaves beside its tools. Builds record its paths, so it must outlast the store.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, bounded, prose_list};
use crate::machine::{Code, Level, Target};
use crate::runtime::recipe::glibc;
use crate::runtime::recipe::instrumentation::firmware;
use crate::runtime::sysroot::{Existing, Extent, Instrumentation, Parts};
use crate::runtime::{Libc, Options, Printf, Runtime};
use crate::source::{Glibc, Location, View};
use crate::store;

pub const FILE_NAME: &str = "runtime.json";
pub const FOLDER: &str = "sysroot";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Description {
    format: u32,
    code: Code,
    libc: Libc,
    has_cxx: bool,
    gcc: Option<PathBuf>,
    /// The libraries of the NDK that the copy names.
    ndk: Vec<PathBuf>,
    /// The runtime's `-O` flag.
    optimize: Option<String>,
    manifest: Option<FromManifest>,
    /// Older exports lack these.
    keys: Option<Keys>,
    tls_model: Option<String>,
    /// The version of the pinned glibc that the copy holds.
    glibc: Option<String>,
}

/// The keys that change the libraries, and that neither the target nor another field shows.
#[derive(PartialEq, Serialize, Deserialize)]
struct Keys {
    debug: bool,
    threads: bool,
    locks: bool,
    printf: Printf,
}

impl Keys {
    fn of(options: &Options) -> Self {
        Self { debug: options.debug, threads: options.threads, locks: options.locks, printf: options.printf }
    }
}

fn tls_model(runtime: &Runtime) -> Option<String> {
    runtime.target.option("-ftls-model").map(str::to_owned)
}

/// What a manifest put into the runtime.
#[derive(Serialize, Deserialize)]
struct FromManifest {
    /// A digest of each source that is not just its pin.
    sources: BTreeMap<String, String>,
    options: String,
}

impl FromManifest {
    /// `None` without a manifest.
    fn of(runtime: &Runtime) -> Result<Option<Self>> {
        let mut sources = BTreeMap::new();
        for source in runtime.sources.of_manifest.values() {
            let is_pin = matches!(&source.location, Location::Pin { pin, .. } if pin.is_default_for(runtime.compiler));
            let files = (!is_pin).then(|| View::new(runtime.store, source.clone(), &[])).transpose()?;
            let mut patches = Vec::from_iter(source.edits.iter().map(|edit| &edit.patch));
            patches.dedup();
            let patches = patches.into_iter().map(|patch| store::file_digest(patch)).collect::<Result<Vec<_>, _>>()?;
            if !is_pin || !patches.is_empty() {
                sources.insert(source.name.clone(), store::digest_of(&(files.map(|view| view.identity), patches)));
            }
        }
        // A project's own flags set these, and the same libraries serve them all.
        let options = Options { linker: Default::default(), stdlib: None, sysroot: None, ..runtime.options.clone() };
        Ok((!runtime.sources.of_manifest.is_empty())
            .then(|| Self { sources, options: store::digest(format!("{options:?}")) }))
    }
}

pub fn describe(runtime: &Runtime, has_cxx: bool) -> Result<String> {
    let (code, libc) = (runtime.target.code.clone(), runtime.options.libc);
    let (gcc, ndk) = others_runtime(runtime)?;
    let (optimize, manifest) = (Some(runtime.options.optimize.flag().to_owned()), FromManifest::of(runtime)?);
    let (keys, tls_model) = (Some(Keys::of(runtime.options)), tls_model(runtime));
    let glibc = pinned_glibc(runtime)?;
    let description =
        Description { format: FORMAT, code, libc, has_cxx, gcc, ndk, optimize, manifest, keys, tls_model, glibc };
    Ok(serde_json::to_string_pretty(&description)?)
}

fn pinned_glibc(runtime: &Runtime) -> Result<Option<String>> {
    Ok(glibc::pin(runtime)?.map(Glibc::version))
}

fn others_runtime(runtime: &Runtime) -> Result<(Option<PathBuf>, Vec<PathBuf>)> {
    let parts = |existing: Existing| (existing.gcc, existing.ndk.map(|ndk| ndk.helpers).unwrap_or_default());
    Ok(Existing::of(runtime)?.map(parts).unwrap_or_default())
}

fn read(folder: &Path) -> Option<Description> {
    serde_json::from_slice(&bounded::read(&folder.join(FILE_NAME), "an export's description", 1).ok()?).ok()
}

pub fn has_cxx(folder: &Path) -> bool {
    read(folder).is_some_and(|own| own.has_cxx)
}

/// The copy, if it holds the pinned glibc that this runtime has.
pub(super) fn glibc_for(folder: &Path, wanted: &Runtime) -> Result<Option<PathBuf>> {
    let version = pinned_glibc(wanted)?;
    let is_same =
        |own: Description| (own.glibc, own.code.multiarch()) == (version.clone(), wanted.target.code.multiarch());
    Ok(read(folder).is_some_and(is_same).then(|| folder.join(FOLDER)))
}

/// The copy, if it serves this command. So the flags that a project adds cost no build unless they need one.
pub(super) fn sysroot_for(folder: &Path, wanted: &Runtime, program: &Target, parts: &Parts) -> Result<Option<PathBuf>> {
    let Some(own) = read(folder).filter(|own| own.format == FORMAT && own.libc == wanted.options.libc) else {
        return Ok(None);
    };
    let is_same_recipe = match (&own.manifest, FromManifest::of(wanted)?) {
        (Some(then), Some(now)) => check_sources(folder, then, &now).map(|()| then.options == now.options)?,
        (then, now) => then.is_none() && now.is_none(),
    } && own.optimize.as_ref().is_none_or(|flag| flag == wanted.options.optimize.flag());
    // In an older export only a manifest could set the keys, and its options have just been compared.
    let own_keys = own.keys.or_else(|| own.manifest.is_none().then(|| Keys::of(&Options::default())));
    let has_same_keys = own_keys.is_none_or(|keys| keys == Keys::of(wanted.options))
        && own.tls_model.is_none_or(|model| Some(model) == tls_model(wanted));
    // The start-up code of a board tells `run` the CPU, and so must be for just that one.
    let needs_same = program.platform().is_firmware() && parts.c == Extent::Libraries;
    let fits = if needs_same { own.code == wanted.target.code } else { own.code.fits(&program.code, Level::Serves) };
    let has_parts = (own.has_cxx || (parts.cxx == Extent::Nothing && (!parts.unwinder || program.system.has_os())))
        && has_instrumentation(folder, program, parts.instrumentation)
        && !parts.has_sanitizer_headers
        && (parts.openmp == Extent::Nothing || folder.join(FOLDER).join("usr/lib/libomp.a").is_file());
    let has_same_libraries = own.glibc == pinned_glibc(wanted)? && (own.gcc, own.ndk) == others_runtime(wanted)?;
    let serves = fits && has_parts && is_same_recipe && has_same_keys && has_same_libraries;
    Ok(serves.then(|| folder.join(FOLDER)))
}

/// The export of an earlier release has none.
fn has_instrumentation(folder: &Path, program: &Target, needed: Instrumentation) -> bool {
    let is_there = || folder.join(FOLDER).join("lib").join(firmware::UBSAN).is_file();
    needed == Instrumentation::default() || (program.platform().is_firmware() && !needed.minimal_ubsan && is_there())
}

/// Building a new runtime would not do: build systems and LDC name the copy's libraries by their paths.
fn check_sources(folder: &Path, then: &FromManifest, now: &FromManifest) -> Result<()> {
    let names = BTreeSet::from_iter(then.sources.keys().chain(now.sources.keys()));
    let changed = Vec::from_iter(names.into_iter().filter(|name| then.sources.get(*name) != now.sources.get(*name)));
    if changed.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!("the export in `{}` is out of date", folder.display()))
        .detail(format!("the manifest's source or patches of {} have changed since", prose_list(changed)))
        .hint("run the same `crosskiln export` again"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_description_is_none_or_can_be_compared() {
        let mut code = Code::new(crate::machine::Arch::Arm, false);
        code.features.extend(crate::base::words(["armv7-m", "dsp"]));
        let sound = Description {
            format: FORMAT,
            code,
            libc: Libc::Musl,
            has_cxx: true,
            gcc: None,
            ndk: vec!["a".into()],
            optimize: None,
            manifest: None,
            keys: Some(Keys::of(&Options::default())),
            tls_model: None,
            glibc: None,
        };
        let (folder, mut readable) = (tempfile::tempdir().unwrap(), 0);
        crate::base::mutations::of_text_files(&[serde_json::to_vec(&sound).unwrap()], 500, |bytes| {
            fs_err::write(folder.path().join(FILE_NAME), bytes).unwrap();
            let Some(own) = read(folder.path()) else { return };
            own.code.misfits(&sound.code, Level::Serves).iter().for_each(|misfit| assert_ne!(misfit.to_string(), ""));
            readable += 1;
        });
        assert!(readable > 50);
    }
}
