//! What Android's installer does with an APK's libraries: it unpacks them, or leaves them to be mapped from the zip.

use crate::commands::verify::android::{Levels, file_name};
use crate::commands::verify::{Findings, Problem};
use crate::machine::android::{Abi, largest_page};
use crate::machine::inspect::package::{Entry, Manifest, Stated};

/// From this level on the loader can map a library from a zip.
const IN_PLACE: u32 = 23;

/// Returns whether the loader's search can find the file by its name.
pub fn check(entry: &Entry, abi: Abi, manifest: Option<&Manifest>, levels: Levels, findings: &mut Findings) -> bool {
    let (name, page) = (file_name(&entry.path), largest_page(abi.arch));
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "+,-.=_".contains(letter);
    let is_named_as_library = name.starts_with("lib") && name.ends_with(".so");
    let is_seen = name.chars().all(is_plain) && (is_named_as_library || manifest.is_some_and(|app| app.is_debuggable));
    // A split goes by the base APK's setting.
    let extracts = match manifest.map(|manifest| (manifest.extracts_libraries, &manifest.split)) {
        Some((Stated::Value(extracts), _)) => Some(extracts),
        Some((Stated::Absent, None)) => Some(true),
        _ => None,
    };
    if !is_seen {
        let is_mapped = levels.device >= IN_PLACE && entry.stored_at.is_some_and(|at| at.is_multiple_of(page));
        if !is_mapped {
            let cause = "the installer takes only files named `lib*.so`";
            findings.warn(&entry.name, "is not installed", cause, "rename it, or leave it out");
        }
        return is_mapped;
    }
    let setting = match extracts {
        Some(true) => return true,
        Some(false) => "`android:extractNativeLibs` is false, so the installer refuses the APK",
        None => "this APK does not say that the installer unpacks it",
    };
    let (cause, hint) = match entry.stored_at {
        Some(at) if at.is_multiple_of(page) => return true,
        Some(at) => (
            format!("it starts at byte {at} of the zip, which is no multiple of the page size of {} KiB", page / 1024),
            "run `zipalign -P 16 4` before signing, or use version 8.5.1 or later of the Android Gradle plugin",
        ),
        None if extracts.is_none() => {
            let why = "the manifest does not say whether it is unpacked";
            findings.skip(&entry.name, "whether it may be compressed", why);
            return true;
        }
        None => (
            "it is compressed".into(),
            "store it uncompressed and run `zipalign -P 16 4`, or set `android:extractNativeLibs` to true",
        ),
    };
    let causes = vec![cause, setting.into()];
    findings.problems.push(Problem::new(&entry.name, "cannot be loaded from the APK", causes, hint));
    true
}
