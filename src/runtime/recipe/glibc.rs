//! Chooses the pinned glibc for a target. It comes built, so its task only unpacks it.

use std::sync::Arc;

use crate::base::{Error, Result, prose_list};
use crate::engine::{Task, Work};
use crate::machine::Target;
use crate::machine::glibc::Version;
use crate::runtime::{Libc, Options, Runtime};
use crate::source::Glibc;
use crate::store::Inputs;

/// For a triple without a version: that of the oldest distributions that are still kept up, such as RHEL 8.
const USUAL: Version = Version::of_minor(28);

/// `None` if the runtime has another C library, or that of a sysroot.
pub fn pin(runtime: &Runtime) -> Result<Option<&'static Glibc>> {
    pin_for(runtime.target, runtime.options)
}

fn pin_for(target: &Target, options: &Options) -> Result<Option<&'static Glibc>> {
    let is_of_this_machine = options.sysroot.is_some() || options.stdlib.as_deref() == Some("libstdc++");
    match target.glibc {
        Some(version) if options.libc != Libc::Glibc || options.sysroot.is_some() => Err(conflict(version)),
        Some(version) if is_of_this_machine => {
            Err(Error::bad_input(format!("there is no libstdc++ for glibc {version}"))
                .hint("leave out `-stdlib` to get libc++, or name a sysroot with GCC in place of the version"))
        }
        _ if options.libc != Libc::Glibc || is_of_this_machine => Ok(None),
        _ => choose(target).map(Some),
    }
}

pub fn conflict(version: Version) -> Error {
    Error::bad_input(format!("the triple asks for glibc {version}, and a sysroot or another C library is named too"))
        .hint(format!("leave out one of them: `.{version}` needs no sysroot"))
}

pub fn task(runtime: &Runtime) -> Result<Option<Arc<Task>>> {
    Ok(pin(runtime)?.map(|pin| {
        let (name, purpose) = (format!("glibc {}", pin.version()), pin.multiarch.into());
        Arc::new(Task::new(&name, purpose, Inputs::default(), None, Vec::new(), Work::Unpack(pin)))
    }))
}

/// The version of the pin that a target gets, if it gets one.
pub fn version_for(target: &Target, options: &Options) -> Option<Version> {
    pin_for(target, options).ok()?.map(|pin| Version::of_minor(pin.minor))
}

fn choose(target: &Target) -> Result<&'static Glibc> {
    let multiarch = target.code.multiarch();
    let all = || Glibc::all_for(&multiarch);
    let other_ways = "name a sysroot with `--kiln-sysroot=DIR` or a variant's `sysroot`, or use a `-linux-musl` triple";
    let oldest = all().next();
    let oldest =
        oldest.ok_or_else(|| Error::failed(format!("there is no pinned glibc for `{multiarch}`")).hint(other_ways))?;
    let newest_up_to = |limit| all().rfind(|pin| Version::of_minor(pin.minor) <= limit);
    let Some(version) = target.glibc else { return Ok(newest_up_to(USUAL).unwrap_or(oldest)) };
    newest_up_to(version).filter(|_| version.major == USUAL.major).ok_or_else(|| {
        Error::bad_input(format!("there is no glibc {version} for `{multiarch}`"))
            .detail(format!("the pinned versions are {}", prose_list(all().map(Glibc::version))))
            .hint(format!("end the triple in `.{}` or later; or {other_ways}", oldest.version()))
    })
}
