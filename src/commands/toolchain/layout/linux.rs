//! The place in the tree of a variant for an operating system, and its `.cfg` files.
//!
//! A variant with `dir` has CPULLVM's layout: `include` and `lib` at the top of its folder, and compiler-rt's libraries
//! also below clang's own folder.

use std::path::{Path, PathBuf};

use super::{config_path, linkage_guard, prefix, render, static_pie, variant_path};
use crate::base::{Result, tree, words};
use crate::commands::toolchain::Toolchain;
use crate::machine::System;
use crate::manifest::Variant;
use crate::runtime::platform::linux::share_cxx_runtime;
use crate::runtime::recipe::sanitizers::RESOURCES;
use crate::runtime::sysroot::{Existing, Instrumentation};
use crate::runtime::{Linkage, Runtime, Wish};

/// Where a file of the variant's sysroot goes in the tree.
fn place(variant: &Variant, file: &Path) -> PathBuf {
    match file.strip_prefix(variant.target.platform().prefix) {
        Ok(below) => prefix(variant).join(below),
        Err(_) => Path::new(&variant_path(variant)).join(file),
    }
}

/// As `place`, with the further copy that CPULLVM's layout has of some files.
pub fn places(toolchain: &Toolchain, variant: &Variant, file: &Path) -> Vec<PathBuf> {
    let (place, name) = (place(variant, file), tree::name(file));
    let is_of_compiler_rt = name.contains("clang_rt.") && place == prefix(variant).join("lib").join(&name);
    let dir = variant.stated.dir.as_ref().filter(|_| is_of_compiler_rt);
    let copy = dir.map(|dir| format!("lib/clang/{}/lib/{dir}/{name}", toolchain.compiler.major).into());
    [place].into_iter().chain(copy).collect()
}

/// A `.cfg` cannot tell a static link from another, so musl has one for each.
pub fn configs(toolchain: &Toolchain, runtime: &Runtime, variant: &Variant) -> Result<Vec<(String, String)>> {
    let root = format!("<CFGDIR>/../{}", variant_path(variant));
    if variant.target.system == System::Windows {
        let flags = [variant.program_flags(), runtime.link(&root, &variant.wish())?.for_config()].concat();
        return Ok(vec![(config_path(toolchain, variant), render(toolchain, &flags))]);
    }
    let in_tree = |file: &str| place(variant, file.as_ref()).to_string_lossy().into_owned();
    let (existing, is_prebuilt) = (Existing::of(runtime)?, variant.libc().is_prebuilt());
    let has_our_cxx = variant.stated.cxx && !existing.as_ref().is_some_and(Existing::is_complete);
    let text = |linkage| -> Result<String> {
        let mut link = runtime.link(&root, &Wish { linkage, ..variant.wish() })?.suited_to(&variant.stated.flags);
        static_pie::respell(&mut link.options, &root);
        if !is_prebuilt {
            link.libraries.extend(["-Xlinker".into(), format!("{root}/{}", linkage_guard::path(linkage))]);
        }
        if has_our_cxx && (is_prebuilt || linkage == Linkage::Dynamic) {
            link.libraries.push(share_cxx_runtime());
        }
        if !runtime.options.sanitizers.is_empty() {
            link.compile.push(format!("-resource-dir={root}/{}{RESOURCES}", runtime.prefix()));
        }
        let instrumented = words(variant.stated.flags.iter().filter(|flag| Instrumentation::is_option(flag)));
        let in_sysroot = format!("{root}/{}", runtime.prefix());
        let placed = format!("<CFGDIR>/../{}", prefix(variant).join("").display());
        let ours = words(link.for_config().iter().map(|word| word.replace(&in_sysroot, &placed)));
        Ok(render(toolchain, &[variant.program_flags(), instrumented, ours].concat()))
    };
    let usual = Linkage::usual(&variant.instrumentation);
    let mut files = vec![(config_path(toolchain, variant), text(usual)?)];
    if is_prebuilt {
        return Ok(files);
    }
    let has_loader = !runtime.options.disables_shared_musl();
    for linkage in [usual].into_iter().chain(has_loader.then_some(Linkage::Dynamic)) {
        files.push((in_tree(linkage_guard::path(linkage)), linkage_guard::script(linkage, variant.name(), has_loader)));
    }
    let stand_ins = static_pie::stand_ins(runtime.options.script_linker()).into_iter();
    files.extend(stand_ins.map(|(path, script)| (in_tree(&path), script)));
    if has_loader {
        files.push((format!("bin/{}.dynamic.cfg", variant.name()), text(Linkage::Dynamic)?));
    }
    Ok(files)
}
