//! Where things go in the tree. It follows Arm's and Qualcomm's toolchains, so that SDKs written for those work.

pub mod header_guard;
mod linkage_guard;
pub mod linux;
mod static_pie;
pub mod wrappers;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::Toolchain;
use crate::base::{Result, process, words};
use crate::clang::args;
use crate::machine::{Arch, USUAL_TLS_MODEL};
use crate::manifest::Variant;
use crate::manifest::llvm::Llvm;
use crate::runtime::Linker;
use crate::runtime::platform::bare_metal;
use crate::runtime::sysroot::MODULE_MANIFEST;

const RUNTIMES: &str = "lib/clang-runtimes";

/// The folder of the manifest's `[llvm.headers]`.
const OWN_HEADERS: &str = "lib/crosskiln/include";

/// A linker script that names the libraries that a variant has.
const LIBRARIES: &str = "libraries.ld";

pub fn variant_path(variant: &Variant) -> String {
    if variant.is_multilib() { format!("{RUNTIMES}/{}", variant.dir()) } else { variant.dir() }
}

/// The folder of the tree that has the variant's `lib` and `include`.
pub fn prefix(variant: &Variant) -> PathBuf {
    let below = if variant.stated.dir.is_some() { "" } else { variant.target.platform().prefix };
    Path::new(&variant_path(variant)).join(below.trim_end_matches('/'))
}

/// The name of the set that holds the variant's common header with its checks.
pub fn guard_list(variant: &Variant) -> String {
    format!("{}/{}", variant_path(variant), header_guard::common_header(variant.libc()))
}

pub fn config_path(toolchain: &Toolchain, variant: &Variant) -> String {
    let selection = toolchain.selections.get(&variant.libc_name());
    let is_blind_spot =
        !variant.is_multilib() || selection.is_some_and(|own| own.blind_spots.contains_key(variant.name()));
    format!("bin/{}.cfg", if is_blind_spot { variant.name().to_owned() } else { variant.libc_name().to_string() })
}

/// Each C library's `multilib.yaml` and `.cfg`, and the `.cfg` of each variant that clang cannot select.
pub fn selection_files(
    toolchain: &Toolchain,
    is_present: impl Fn(&Variant) -> bool,
) -> Result<BTreeMap<String, String>> {
    let mut files = BTreeMap::new();
    let default_targets = default_targets(&toolchain.manifest.llvm);
    for (libc, selection) in &toolchain.selections {
        let present: Vec<&Variant> =
            toolchain.variants_of(*libc).into_iter().filter(|variant| is_present(variant)).collect();
        if selection.has_yaml() && !present.is_empty() {
            let folder = format!("{RUNTIMES}/{}", toolchain.manifest.libc_dir(*libc));
            let dirs: HashSet<&str> = present.iter().map(|variant| variant.multilib_dir.as_str()).collect();
            let yaml = selection.yaml_of_part(&toolchain.clang(), &default_targets, |dir| dirs.contains(dir))?;
            files.insert(format!("{folder}multilib.yaml"), yaml);
            let mut selectable = toolchain.variants_of(*libc);
            selectable.retain(|variant| !selection.blind_spots.contains_key(variant.name()));
            let (path, sysroot) = (format!("bin/{libc}.cfg"), folder.trim_end_matches('/'));
            files.extend(config(toolchain, path, sysroot, &selectable, &selection.shared_flags));
        }
        for variant in &present {
            let path = format!("{}/include/{}", variant_path(variant), header_guard::CHECKS);
            files.insert(path, header_guard::checks(variant.name(), &variant.code));
        }
        for variant in present.iter().filter(|variant| variant.stated.options.script_linker().needs_group()) {
            let script = format!("INPUT({})\n", bare_metal::default_libraries(variant.stated.cxx).join(" "));
            files.insert(format!("{}/lib/{LIBRARIES}", variant_path(variant)), script);
        }
        for variant in present.iter().filter(|variant| selection.blind_spots.contains_key(variant.name())) {
            let (path, sysroot) = (config_path(toolchain, variant), variant_path(variant));
            files.extend(config(toolchain, path, &sysroot, &[variant], &variant.program_flags()));
        }
    }
    Ok(files)
}

/// The flags with which the clang in use selects as the toolchain's own does without any.
fn default_targets(llvm: &Llvm) -> Vec<Vec<String>> {
    let Some(triple) = llvm.any_build().and_then(|build| build.default_triple.as_deref()) else { return Vec::new() };
    let mut targets = vec![vec![format!("--target={triple}")]];
    // The installed clang answers for another host's, and Debian's has other defaults for Arm than upstream's.
    if llvm.build.is_none() && Arch::of_triple(triple) == Some(Arch::Arm) && triple.ends_with("eabi") {
        let oldest = triple.starts_with("arm-").then_some("-march=armv4t");
        targets.push(words([&format!("--target={triple}"), "-mfloat-abi=softfp"].into_iter().chain(oldest)));
    }
    targets
}

/// A module manifest for a command that selects no variant, as CMake's question does. It names the first variant's
/// sources, which are the same in all. `read` gives a file of the tree.
pub fn module_manifests(toolchain: &Toolchain, read: impl Fn(&str) -> Option<String>) -> Vec<(String, String)> {
    let of_variant = |variant: &Variant| {
        let own = read(&format!("{}/lib/{MODULE_MANIFEST}", variant_path(variant)))?;
        let path = format!("{RUNTIMES}/{}lib/{MODULE_MANIFEST}", variant.libc_dir);
        Some((path, own.replace("\"../", &format!("\"../{}/", variant.multilib_dir))))
    };
    let selected = toolchain.selections.iter().filter(|(_, selection)| selection.has_yaml());
    selected.filter_map(|(libc, _)| toolchain.variants_of(*libc).into_iter().find_map(of_variant)).collect()
}

/// The files that a clang in the tree's `bin` reads by itself: one for each Linux triple, and one for all else.
pub fn default_configs(toolchain: &Toolchain, exists: impl Fn(&str) -> bool) -> Result<BTreeMap<String, String>> {
    let mut files = BTreeMap::new();
    let mut add = |start: &str, config: Option<&str>| {
        let included = config.map(|config| format!("@{}\n", config.trim_start_matches("bin/"))).unwrap_or_default();
        let text = format!("# Clang reads this file by itself.\n{included}");
        for mode in ["clang", "clang++", "clang-cpp"] {
            files.entry(format!("bin/{start}{mode}.cfg")).or_insert_with(|| text.clone());
        }
    };
    let libcs = [toolchain.manifest.main_libc].into_iter().chain(toolchain.selections.keys().copied());
    libcs
        .map(|libc| format!("bin/{libc}.cfg"))
        .filter(|config| exists(config))
        .for_each(|config| add("", Some(&config)));
    for variant in toolchain.variants.iter().filter(|variant| !variant.is_multilib()) {
        let config = config_path(toolchain, variant);
        if exists(&config) {
            let (compiler, flags) = (toolchain.compiler, variant.program_flags());
            let question = compiler.question(toolchain.store, "triple of", &flags)?;
            let ask = || process::stdout(compiler.command().args(&flags).arg("-print-target-triple"));
            // With CPULLVM's layout a command line names its own sysroot. The file only keeps the bare-metal one out.
            let config = variant.stated.dir.is_none().then_some(config.as_str());
            add(&format!("{}-", toolchain.store.memo(&question, ask)?.trim()), config);
        }
    }
    Ok(files)
}

/// A bare-metal `.cfg` that gives one of the `variants`, and the files that it names.
fn config(
    toolchain: &Toolchain,
    path: String,
    sysroot: &str,
    variants: &[&Variant],
    flags: &[String],
) -> Vec<(String, String)> {
    let options = &toolchain.manifest.defaults.options;
    let (mut link, linker) = (bare_metal::plain_link(options.linker, None), options.script_linker());
    link.compile = bare_metal::compile_flags(&format!("<CFGDIR>/../{sysroot}"));
    // The usual TLS model suits `-fPIC` too, since firmware is one image.
    link.compile.extend(words([USUAL_TLS_MODEL]));
    let headers = &toolchain.manifest.llvm.headers;
    link.compile.extend((!headers.is_empty()).then(|| format!("-I<CFGDIR>/../{OWN_HEADERS}")));
    link.group.extend(linker.needs_group().then(|| format!("-l:{LIBRARIES}")));
    let link_check = header_guard::link_check(variants.iter().map(|variant| &variant.code));
    // An input makes clang link when it is only to precompile a header. But GNU ld's `-T` would drop the usual layout.
    let option = if linker == Linker::Lld { "-T" } else { "$-Wl," };
    let to_check = words(link_check.iter().map(|(script, _)| format!("{option}<CFGDIR>/../{script}")));
    let text = render(toolchain, &[&link.for_config(), &to_check, flags].concat());
    let headers = headers.iter().map(|(name, text)| (format!("{OWN_HEADERS}/{name}"), text.clone()));
    [(path, text)].into_iter().chain(link_check).chain(headers).collect()
}

fn render(toolchain: &Toolchain, flags: &[String]) -> String {
    let name = toolchain.manifest.name.replace(['\n', '\r'], " ");
    let heading = format!("# {name}, written by crosskiln. Use it with `clang --config=FILE`.\n");
    [heading].into_iter().chain(flags.iter().map(|flag| args::config_line(flag))).collect()
}
