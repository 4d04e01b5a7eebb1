//! Gives the files of every pinned glibc the same places: `usr/include` and `usr/lib`, without symbolic links.

use std::path::{Path, PathBuf};

use super::{Glibc, Registry};
use crate::base::{Result, fixed_regex, tree};

/// The locales alone take up to 460 MB.
pub fn is_wanted(path: &Path) -> bool {
    let has_any = |names: &[&str]| path.iter().any(|part| names.iter().any(|name| part == *name));
    has_any(&["include"]) || !has_any(&["locale", "i18n", "zoneinfo", "bin", "sbin", "libexec", "audit"])
}

pub fn arrange(pin: &Glibc, unpacked: &Path, to: &Path) -> Result<()> {
    let (root, headers, libraries, loaders_folder) = match pin.registry {
        Registry::CondaForge => {
            let root = unpacked.join(pin.multiarch.replace("-linux", "-conda-linux")).join("sysroot");
            let folder = if pin.multiarch.starts_with("riscv") { "lib64/lp64d" } else { "lib64" };
            (root, "usr/include", &["lib64", "usr/lib64"][..], folder)
        }
        Registry::Debian => {
            (unpacked.join("usr").join(pin.multiarch.replace("i386", "i686")), "include", &["lib"][..], "lib")
        }
    };
    tree::link_all(&root.join(headers), &to.join("usr/include"))?;
    for file in libraries.iter().flat_map(|folder| tree::children(&root.join(folder))) {
        if file.is_file() {
            place_library(&file, to, loaders_folder)?;
        } else if file.ends_with("gconv") {
            tree::link_all(&file, &to.join("usr").join(loaders_folder).join("gconv"))?;
        }
    }
    // qemu-user would give the loader the host's cache, which leads to the host's libraries.
    tree::write(&to.join("etc/ld.so.cache"), "")?;
    licences(pin, unpacked)
        .iter()
        .try_for_each(|(file, name)| Ok(tree::link(file, &to.join("usr/share/licenses/glibc").join(name))?))
}

/// `loaders_folder` is where the loader looks for shared libraries.
fn place_library(file: &Path, to: &Path, loaders_folder: &str) -> Result<()> {
    let name = tree::name(file);
    let for_linker = to.join("usr/lib").join(&name);
    if tree::starts_with(file, b"/* GNU ld script") {
        // A linker finds a bare name beside the script, whichever sysroot it was given.
        let script = fs_err::read_to_string(file)?;
        return Ok(tree::write(&for_linker, &*fixed_regex::text(r" /[\w/-]+/").replace_all(&script, " "))?);
    }
    // Such as `libc-2.17.so`, which is also there under the names that are asked for.
    if name.ends_with(".so") && name.contains("-2.") {
        return Ok(());
    }
    let folders = [(name.contains(".so."), loaders_folder), (name.starts_with("ld-"), "lib")];
    for (_, folder) in folders.iter().filter(|(belongs, _)| *belongs) {
        tree::link(file, &to.join(folder).join(&name))?;
    }
    Ok(tree::link(file, &for_linker)?)
}

fn licences(pin: &Glibc, unpacked: &Path) -> Vec<(PathBuf, String)> {
    let named = |path: PathBuf| (path.clone(), tree::name(&path));
    let mut found = match pin.registry {
        Registry::CondaForge => Vec::from_iter(tree::children(&unpacked.join("info/licenses")).into_iter().map(named)),
        Registry::Debian => {
            let packages = tree::children(&unpacked.join("usr/share/doc")).into_iter().map(named);
            packages.map(|(folder, name)| (folder.join("copyright"), name)).collect()
        }
    };
    found.retain(|(file, _)| file.is_file());
    found
}
