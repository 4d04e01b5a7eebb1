//! Where things go in the tree. It follows Arm's and Qualcomm's toolchains, so that SDKs written for those work.

use std::collections::{BTreeMap, HashSet};

use super::Toolchain;
use crate::error::Result;
use crate::manifest::Variant;
use crate::process::words;
use crate::recipe::Runtime;
use crate::sysroot::linux::Linkage;
use crate::sysroot::{self, Instrumentation};

const RUNTIMES: &str = "lib/clang-runtimes";

/// A `.cfg` cannot add it only for `-fPIC`, as `cc` does. Without that flag it changes nothing.
const TLS_MODEL: &str = "-ftls-model=initial-exec";

pub fn variant_path(variant: &Variant) -> String {
    if variant.is_linux() { variant.dir() } else { format!("{RUNTIMES}/{}", variant.dir()) }
}

pub fn config_path(toolchain: &Toolchain, variant: &Variant) -> String {
    let is_blind_spot =
        variant.is_linux() || toolchain.selections[&variant.libc()].blind_spots.contains_key(variant.name());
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

/// A `.cfg` cannot tell a static link from another, so musl has one for each.
pub fn linux_configs(toolchain: &Toolchain, runtime: &Runtime, variant: &Variant) -> Result<Vec<(String, String)>> {
    let root = format!("<CFGDIR>/../{}", variant_path(variant));
    let text = |linkage| -> Result<String> {
        let mut flags = variant.program_flags();
        flags.extend(variant.stated.flags.iter().filter(|flag| Instrumentation::is_option(flag)).cloned());
        flags.extend(sysroot::linux::flags(runtime, &root, linkage)?);
        flags.extend(variant.instrumentation.link_flags(variant.stated.cxx, false));
        if sysroot::linux::needs_unwinder(runtime)? {
            flags.push("-Wl,-lunwind".into());
        }
        Ok(render(toolchain, &flags))
    };
    let usual = Linkage::usual(&variant.instrumentation);
    let mut files = vec![(config_path(toolchain, variant), text(usual)?)];
    if !variant.libc().is_existing() {
        files.push((format!("bin/{}.dynamic.cfg", variant.name()), text(Linkage::Dynamic)?));
    }
    Ok(files)
}

fn config(toolchain: &Toolchain, sysroot: &str, flags: &[String]) -> String {
    let sysroot = format!("--sysroot=<CFGDIR>/../{sysroot}");
    let ours = [sysroot.as_str()].into_iter().chain(sysroot::LINK_FLAGS).chain(["-stdlib=libc++", TLS_MODEL]);
    render(toolchain, &[&words(ours), flags].concat())
}

fn render(toolchain: &Toolchain, flags: &[String]) -> String {
    let escape = |flag: &String| {
        flag.chars().flat_map(|c| " \t\"'\\".contains(c).then_some('\\').into_iter().chain([c])).collect()
    };
    let heading = format!(
        "# {}, written by crosskiln. Use it with `clang --config=FILE`.",
        toolchain.manifest.name.replace(['\n', '\r'], " ")
    );
    [heading].into_iter().chain(flags.iter().map(escape)).map(|line| line + "\n").collect()
}
