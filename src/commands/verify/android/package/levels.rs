//! The API levels that a package's code is held to.

use super::{Member, Unpacked};
use crate::base::{Error, Result};
use crate::commands::verify::Findings;
use crate::commands::verify::android::Levels;
use crate::machine::Target;
use crate::machine::android::Abi;
use crate::machine::inspect::package::{Metadata, Stated};

/// The level of the `target` takes the place of the package's oldest.
pub fn of(
    package: &Unpacked,
    abi: Abi,
    members: &[Member],
    target: Option<&Target>,
    findings: &mut Findings,
) -> Result<Levels> {
    let (name, manifest) = (&package.name, package.manifest());
    let asked = target.and_then(Target::api_level);
    let stated = match (&package.metadata, manifest) {
        (Metadata::Wheel(tags), _) => {
            tags.android().filter(|tag| Abi::of_wheel_tag(tag.0) == Some(abi)).map(|tag| tag.1).min()
        }
        (_, Some(manifest)) => match manifest.min_level {
            Stated::Value(level) => Some(level),
            // Android takes a missing level for 1. A split has the level of the base APK.
            Stated::Absent if manifest.split.is_none() => Some(1),
            Stated::Absent | Stated::Indirectly => None,
        },
        (_, None) if asked.is_none() => {
            let fact = format!("`{name}` has no `AndroidManifest.xml`, which would give its API level");
            return Err(Error::bad_input(fact)
                .hint("build it again, or name a target, as in `-- --target=aarch64-linux-android24`"));
        }
        (_, None) => None,
    };
    if let (Some(asked), Some(stated)) = (asked, stated)
        && asked < stated
    {
        let what = format!("cannot be installed at API level {asked}");
        let hint = "name that level in the target, or build the package for the lower one";
        findings.refuse(name, what, format!("it asks for level {stated} or later"), hint);
    }
    let device = match asked.max(stated) {
        Some(level) => level,
        None => {
            let why = "the manifest gives no number, so the libraries' own notes count; name a target to set it";
            findings.skip(name, &format!("the oldest API level for `{abi}`"), why);
            noted_level(members)?.unwrap_or(0)
        }
    };
    let device = device.max(abi.first_level);
    let target = match (&package.metadata, manifest.map(|manifest| manifest.target_level)) {
        (Metadata::Apk(_), Some(Stated::Value(level))) => level,
        (Metadata::Apk(_), Some(Stated::Absent)) => stated.unwrap_or(device),
        (Metadata::Apk(_), Some(Stated::Indirectly)) => {
            let why = "the manifest gives no number for the level that the app targets, so they are only warnings";
            findings.skip(name, &format!("the rules of levels after {device} for `{abi}`"), why);
            device
        }
        // The app that takes in an AAR sets the level, and is not likely to target a lower one.
        (_, Some(Stated::Value(level))) => level.max(device),
        _ => device,
    };
    Ok(Levels { device, target })
}

/// The highest level that one of the files was built for.
fn noted_level(members: &[Member]) -> Result<Option<u32>> {
    let mut highest = None;
    for Member { file, .. } in members {
        highest = highest.max(file.bytes.loading(&file.name)?.and_then(|loading| loading.android_level));
    }
    Ok(highest)
}
