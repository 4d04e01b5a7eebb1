//! Finds a platform's libraries in one of LDC's prebuilt packages, by what they hold and not by their folder's name.

use std::path::{Path, PathBuf};

use super::{Os, Platform};
use crate::base::{Error, Result, fixed_regex, prose_list};
use crate::machine::inspect::{Content, Mapped};
use crate::machine::{Level, Misfit, Target, UNALIGNED};
use crate::runtime::Ldc;
use crate::source::release::Package;

pub const RUNTIME_NAMES: [&str; 2] = ["libdruntime-ldc.a", "druntime-ldc.lib"];

pub fn libraries(package: &Package, ldc: &Ldc, platform: &Platform, target: Option<&Target>) -> Result<PathBuf> {
    let refuse = |why: String| {
        Error::bad_input(format!("`{}` {why}", package.name))
            .hint(format!("use `{}`", platform.package_file(&ldc.version)))
    };
    let name = fixed_regex::text(r"^ldc2-(1\.[0-9.]+(?:-beta[0-9]+)?)-([a-z]+)-");
    let named = name.captures(&package.name).map(|groups| groups.extract().1);
    if let Some([_, system]) = named.filter(|[_, system]| *system != platform.package_system()) {
        return Err(refuse(format!("is for {system}, and the target is `{}`", platform.triple)));
    }
    let mut held = Vec::new();
    let mut fitting = None;
    for (folder, runtime) in runtimes(&package.root)? {
        let is_for_ios = folder.file_name().is_some_and(|name| name.to_string_lossy().contains("ios"));
        let Some(format) = runtime.format() else { continue };
        held.push(format!("{:?}{} in {:?} format", format.1, if is_for_ios { " iOS" } else { "" }, format.0));
        // The Arm libraries for iOS are those of devices, and the others the simulator's.
        let is_for_simulator = is_for_ios && format.1 != object::Architecture::Aarch64;
        let wants_simulator = platform.os == Os::Ios
            && (platform.triple.ends_with("simulator") || format.1 != object::Architecture::Aarch64);
        if format == platform.format() && is_for_ios == (platform.os == Os::Ios) && is_for_simulator == wants_simulator
        {
            fitting = fitting.or(Some((folder, runtime)));
        }
    }
    let Some((folder, runtime)) = fitting else {
        let held = if held.is_empty() {
            "it has no D runtime at all".into()
        } else {
            format!("it has one for {}", prose_list(held))
        };
        return Err(refuse(format!("has no D runtime for `{}`", platform.triple)).detail(held));
    };
    let versions: Vec<String> =
        runtime.ldc_version().into_iter().chain(named.map(|[version, _]| version.to_owned())).collect();
    if let Some(other) = versions.iter().find(|version| **version != ldc.version) {
        return Err(refuse(format!("has the runtime of LDC {other}, and the compiler is LDC {}", ldc.version)));
    }
    if versions.is_empty() {
        return Err(refuse("does not say which LDC it is for".into()));
    }
    // Bionic reaches `errno` through `__errno`, and the other C libraries through `__errno_location`.
    let of_other_libc = if platform.os == Os::Android { "__errno_location" } else { "__errno" };
    if matches!(platform.os, Os::Android | Os::Linux) && runtime.refers_to(&[of_other_libc]) {
        return Err(refuse(format!("is for another C library than that of `{}`", platform.triple)));
    }
    let misfits = target.map(|target| misfits(&runtime, target)).transpose()?.unwrap_or_default();
    match misfits.is_empty() {
        true => Ok(folder),
        false => Err(Error::bad_input(format!("the runtime in `{}` does not fit the flags", package.name))
            .details(misfits.iter().map(Misfit::to_string))
            .hint("build one for these flags with `--runtime source`")),
    }
}

/// `root` may be a folder of libraries itself.
fn runtimes(root: &Path) -> Result<Vec<(PathBuf, Mapped)>> {
    let mut folders: Vec<PathBuf> =
        fs_err::read_dir(root)?.flatten().map(|item| item.path()).chain([root.to_owned()]).collect();
    folders.sort();
    let runtime_in = |folder: &Path| RUNTIME_NAMES.iter().find_map(|name| Mapped::open(&folder.join(name)).ok());
    Ok(folders.into_iter().filter_map(|folder| runtime_in(&folder).map(|runtime| (folder, runtime))).collect())
}

fn misfits(runtime: &Mapped, target: &Target) -> Result<Vec<Misfit>> {
    let of_compiled = |content: Content| match content {
        // Assembly states no ABI, and may name more than it uses.
        Content::Code(mut code) if !code.abi.is_empty() => {
            code.features.remove(UNALIGNED);
            Some(code.misfits(&target.code, Level::Links)).filter(|misfits| !misfits.is_empty())
        }
        _ => None,
    };
    let objects = runtime.objects(RUNTIME_NAMES[0])?;
    Ok(objects.into_iter().find_map(|object| of_compiled(object.content)).unwrap_or_default())
}
