//! The libraries that a device has, and those that Python brings.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::file_name;
use crate::base::{Result, fixed_regex};
use crate::machine::inspect::{Loading, Mapped};

/// The NDK has this library, and no device does.
pub const SHARED_CXX: &str = "libc++_shared.so";

/// The libraries that apps may use, and the level that each came with. An NDK's stubs add to this list.
#[rustfmt::skip]
const PUBLIC_LIBRARIES: [(&str, u32); 25] = [
    ("EGL", 9), ("GLESv1_CM", 4), ("GLESv2", 5), ("GLESv3", 18), ("OpenMAXAL", 14), ("OpenSLES", 9), ("aaudio", 26),
    ("amidi", 29), ("android", 9), ("binder_ndk", 29), ("c", 1), ("camera2ndk", 24), ("dl", 1), ("icu", 31),
    ("jnigraphics", 8), ("log", 3), ("m", 1), ("mediandk", 21), ("nativehelper", 31), ("nativewindow", 26),
    ("neuralnetworks", 27), ("stdc++", 1), ("sync", 26), ("vulkan", 24), ("z", 3),
];

/// Private libraries that the loader still lends to apps that target a level below 24.
const LENT_LIBRARIES: [&str; 9] =
    ["android_runtime", "binder", "cutils", "gui", "media", "nativehelper", "stagefright", "ui", "utils"];
/// Lent like `LENT_LIBRARIES`, but apps often bring libraries of these names themselves.
const LENT_COMMON_LIBRARIES: [&str; 4] = ["crypto", "expat", "sqlite", "ssl"];

/// The versions that bionic gives its symbols, by the level that they came with. Later ones are named by the number.
#[rustfmt::skip]
const LIBC_VERSIONS: [(&str, u32); 10] =
    [("N", 24), ("O", 26), ("OMR1", 27), ("P", 28), ("Q", 29), ("R", 30), ("S", 31), ("T", 33), ("U", 34), ("V", 35)];

static PYTHON: LazyLock<Regex> = LazyLock::new(|| fixed_regex::text(r"^libpython3(\.[0-9]+[a-z]*)?\.so$"));
static BESIDE_PYTHON: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex::text(r"^lib(crypto|ssl|sqlite3)_(python|chaquopy)\.so$"));

fn stem(name: &str) -> &str {
    name.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".so")).unwrap_or_default()
}

pub fn public_from(name: &str) -> Option<u32> {
    PUBLIC_LIBRARIES.iter().find(|(known, _)| *known == stem(name)).map(|(_, level)| *level)
}

pub fn is_lent_to_old_apps(name: &str) -> bool {
    is_only_the_systems(name) || LENT_COMMON_LIBRARIES.contains(&stem(name))
}

pub fn is_only_the_systems(name: &str) -> bool {
    LENT_LIBRARIES.contains(&stem(name))
}

pub fn level_of_version(version: &str) -> Option<u32> {
    let name = version.strip_prefix("LIBC_")?;
    LIBC_VERSIONS.iter().find(|known| known.0 == name).map(|known| known.1).or_else(|| name.parse().ok())
}

pub fn is_python(name: &str) -> bool {
    PYTHON.is_match(name)
}

pub fn comes_with_python(name: &str) -> bool {
    is_python(name) || BESIDE_PYTHON.is_match(name)
}

/// An NDK's shared libraries for one ABI and level, by name.
pub struct Stubs(pub(super) HashMap<String, Loading>);

impl Stubs {
    /// `folder` is the NDK's library folder for one ABI and API level.
    pub fn read(folder: &Path) -> Result<Self> {
        let paths =
            fs_err::read_dir(folder)?.flatten().map(|item| item.path()).chain([folder.with_file_name(SHARED_CXX)]);
        let mut stubs = HashMap::new();
        for path in paths.filter(|path| path.is_file() && path.extension().is_some_and(|ending| ending == "so")) {
            let name = path.to_string_lossy();
            stubs.extend(Mapped::open(&path)?.loading(&name)?.map(|loading| (file_name(&name).to_owned(), loading)));
        }
        Ok(Self(stubs))
    }
}
