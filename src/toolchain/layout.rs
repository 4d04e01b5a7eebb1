//! Where things go in the tree. It follows Arm's and Qualcomm's toolchains, so that SDKs written for those work.

use std::collections::{BTreeMap, HashSet};

use super::Toolchain;
use crate::manifest::Variant;
use crate::sysroot;

const RUNTIMES: &str = "lib/clang-runtimes";

/// A `.cfg` cannot add it only for `-fPIC`, as `cc` does. Without that flag it changes nothing.
const TLS_MODEL: &str = "-ftls-model=initial-exec";

pub fn variant_path(variant: &Variant) -> String {
    format!("{RUNTIMES}/{}", variant.dir())
}

pub fn config_path(toolchain: &Toolchain, variant: &Variant) -> String {
    let is_blind_spot = toolchain.selections[&variant.libc()].blind_spots.contains_key(variant.name());
    format!("bin/{}.cfg", if is_blind_spot { variant.name().to_owned() } else { variant.libc().to_string() })
}

/// Each C library's `multilib.yaml` and `.cfg`, and the `.cfg` of each variant that clang cannot select.
pub fn selection_files(toolchain: &Toolchain, is_present: impl Fn(&Variant) -> bool) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for (libc, selection) in &toolchain.selections {
        let present: Vec<&Variant> =
            toolchain.variants_of(*libc).into_iter().filter(|variant| is_present(variant)).collect();
        if selection.has_yaml() && !present.is_empty() {
            let folder = format!("{RUNTIMES}/{}", toolchain.manifest.libc_dir(*libc));
            let dirs: HashSet<&str> = present.iter().map(|variant| variant.multilib_dir.as_str()).collect();
            files.insert(format!("{folder}multilib.yaml"), selection.yaml_of_part(|dir| dirs.contains(dir)));
            files.insert(
                format!("bin/{libc}.cfg"),
                config(toolchain, folder.trim_end_matches('/'), &selection.shared_flags),
            );
        }
        for variant in present.iter().filter(|variant| selection.blind_spots.contains_key(variant.name())) {
            files.insert(
                config_path(toolchain, variant),
                config(toolchain, &variant_path(variant), &variant.program_flags()),
            );
        }
    }
    files
}

fn config(toolchain: &Toolchain, sysroot: &str, flags: &[String]) -> String {
    let escape = |flag: &String| {
        flag.chars().flat_map(|c| " \t\"'\\".contains(c).then_some('\\').into_iter().chain([c])).collect()
    };
    let heading = format!(
        "# {}, written by crosskiln. Use it with `clang --config=FILE`.",
        toolchain.manifest.name.replace(['\n', '\r'], " ")
    );
    let ours = [heading, format!("--sysroot=<CFGDIR>/../{sysroot}")]
        .into_iter()
        .chain(sysroot::LINK_FLAGS.into_iter().chain(["-stdlib=libc++", TLS_MODEL]).map(str::to_owned));
    ours.chain(flags.iter().map(escape)).map(|line| line + "\n").collect()
}
