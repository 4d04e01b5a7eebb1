//! The copy of a runtime that `export` leaves beside its tools. Builds record its paths, so it must outlast the store.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::bounded;
use crate::error::Result;
use crate::recipe::{Libc, Runtime};
use crate::sysroot::{Existing, Extent, Instrumentation, Parts};
use crate::target::{Code, Level, Target};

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
    #[serde(default)]
    ndk: Vec<PathBuf>,
}

pub fn describe(runtime: &Runtime, has_cxx: bool) -> Result<String> {
    let (code, libc) = (runtime.target.code.clone(), runtime.options.libc);
    let (gcc, ndk) = others_runtime(runtime)?;
    Ok(serde_json::to_string_pretty(&Description { format: FORMAT, code, libc, has_cxx, gcc, ndk })?)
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

/// The copy, if it serves this command. So the flags that a project adds cost no build unless they need one.
pub(super) fn sysroot_for(folder: &Path, wanted: &Runtime, program: &Target, parts: &Parts) -> Option<PathBuf> {
    let own = read(folder)?;
    // The start-up code of a board tells `run` the CPU, and so must be for just that one.
    let needs_same = !program.system.is_linux() && parts.c == Extent::Libraries;
    let fits = if needs_same { own.code == wanted.target.code } else { own.code.fits(&program.code, Level::Serves) };
    let has_parts = (own.has_cxx || (parts.cxx == Extent::Nothing && (!parts.unwinder || program.system.is_linux())))
        && parts.instrumentation == Instrumentation::default();
    let is_same_library = own.libc == wanted.options.libc && (own.gcc, own.ndk) == others_runtime(wanted).ok()?;
    (own.format == FORMAT && fits && has_parts && is_same_library).then(|| folder.join(FOLDER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_description_is_none_or_can_be_compared() {
        let mut code = Code::new(crate::target::Arch::Arm, false);
        code.features.extend(crate::process::words(["armv7-m", "dsp"]));
        let sound =
            Description { format: FORMAT, code, libc: Libc::Musl, has_cxx: true, gcc: None, ndk: vec!["a".into()] };
        let (folder, mut readable) = (tempfile::tempdir().unwrap(), 0);
        crate::mutations::of_text_files(&[serde_json::to_vec(&sound).unwrap()], 500, |bytes| {
            fs_err::write(folder.path().join(FILE_NAME), bytes).unwrap();
            let Some(own) = read(folder.path()) else { return };
            own.code.misfits(&sound.code, Level::Serves).iter().for_each(|misfit| assert_ne!(misfit.to_string(), ""));
            readable += 1;
        });
        assert!(readable > 50);
    }
}
