//! The user's Android NDK. Its headers and libraries are used, and its compiler is not.

use std::path::{Path, PathBuf};

use crate::base::{Error, Result, prose_list, tree};
use crate::machine::Target;
use crate::machine::android::{self, Abi};

pub const START_FILE: &str = "crtbegin_so.o";
/// The variables that can name an NDK. `ANDROIDNDK` is Python-for-Android's.
const VARIABLES: [&str; 6] =
    ["ANDROID_NDK_HOME", "ANDROID_NDK_ROOT", "ANDROID_NDK", "ANDROIDNDK", "NDK_HOME", "ANDROID_NDK_LATEST_HOME"];
const SDK_VARIABLES: [&str; 2] = ["ANDROID_HOME", "ANDROID_SDK_ROOT"];
const HOW_TO_NAME: &str = "set `ANDROID_NDK_HOME` to the folder of NDK r19 or later, or name it with `--kiln-ndk=DIR` or a variant's `sysroot`";

pub struct Ndk {
    /// `toolchains/llvm/prebuilt/<host>`.
    pub toolchain: PathBuf,
    pub sysroot: PathBuf,
    /// The stubs and start files of the target's API level.
    pub libraries: PathBuf,
    /// The builtins and the unwinder: LLVM's from r23 on, and before that GCC's.
    pub helpers: Vec<PathBuf>,
}

/// A folder's children, the highest version first.
fn newest_first(folder: &Path) -> Vec<PathBuf> {
    let mut children = tree::children(folder);
    children.sort_by_cached_key(|child| {
        let name = tree::name(child);
        std::cmp::Reverse((name.split('.').map(|part| part.parse::<u64>().ok()).collect::<Vec<_>>(), name))
    });
    children
}

/// The folder that the environment names, and the variable that does.
fn from_env() -> Option<(PathBuf, &'static str)> {
    let value =
        |name: &'static str| Some((PathBuf::from(std::env::var_os(name).filter(|value| !value.is_empty())?), name));
    let in_sdk = |(sdk, name): (PathBuf, &'static str)| {
        let mut installed = newest_first(&sdk.join("ndk")).into_iter().chain([sdk.join("ndk-bundle")]);
        installed.find(|ndk| ndk.is_dir()).map(|ndk| (ndk, name))
    };
    VARIABLES.into_iter().find_map(value).or_else(|| SDK_VARIABLES.into_iter().filter_map(value).find_map(in_sdk))
}

impl Ndk {
    pub fn is_named(named: Option<&Path>) -> bool {
        named.is_some() || from_env().is_some()
    }

    /// `named` is the NDK, its toolchain's folder or its sysroot.
    pub fn find(named: Option<&Path>, target: &Target) -> Result<Self> {
        let (folder, origin) = match (named, from_env()) {
            (Some(named), _) => (named.to_owned(), String::new()),
            (None, Some((folder, variable))) => (folder, format!(", from `{variable}`,")),
            (None, None) => return Err(Error::failed("Android needs an NDK, and none is named").hint(HOW_TO_NAME)),
        };
        let of_target = Path::new("usr/lib").join(target.code.multiarch());
        let sysroot = sysroot_with(&folder, &of_target).ok_or_else(|| {
            Error::bad_input(format!("`{}`{origin} is no NDK for `{}`", folder.display(), target.code.multiarch()))
                .detail(format!("it has no `toolchains/llvm/prebuilt/*/sysroot/{}`", of_target.display()))
                .hint(HOW_TO_NAME)
        })?;
        let sysroot = fs_err::canonicalize(sysroot)?;
        let toolchain = sysroot.parent().unwrap_or(&sysroot).to_owned();
        let libraries = level_folder(&sysroot.join(of_target), target.api_level().unwrap_or_default())?;
        Ok(Self { helpers: helpers(&toolchain, target), toolchain, sysroot, libraries })
    }

    /// The folder of the stubs for a level, if an NDK has them. A level older than the NDK's oldest gets the oldest.
    pub fn stubs_folder(named: Option<&Path>, abi: Abi, level: u32) -> Option<PathBuf> {
        let folder = named.map(Path::to_owned).or_else(|| Some(from_env()?.0))?;
        let of_abi = Path::new("usr/lib").join(android::multiarch(abi.arch));
        let of_abi = sysroot_with(&folder, &of_abi)?.join(of_abi);
        level_folder(&of_abi, level.max(*levels(&of_abi).last()?)).ok()
    }

    /// The folders of the libraries that are linked, with those for all levels after the level's own.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        let of_helpers = self.helpers.last().and_then(|helper| helper.parent());
        self.libraries.ancestors().take(2).chain(of_helpers).map(Path::to_owned).collect()
    }
}

fn sysroot_with(ndk: &Path, inner: &Path) -> Option<PathBuf> {
    let hosts = newest_first(&ndk.join("toolchains/llvm/prebuilt")).into_iter().chain([ndk.to_owned()]);
    hosts.map(|host| host.join("sysroot")).chain([ndk.to_owned()]).find(|sysroot| sysroot.join(inner).is_dir())
}

/// The API levels that have a folder, the highest first.
fn levels(of_target: &Path) -> Vec<u32> {
    newest_first(of_target).iter().filter_map(|folder| folder.file_name()?.to_str()?.parse().ok()).collect()
}

/// A level that added nothing has no folder, and takes that of the level before it.
fn level_folder(of_target: &Path, wanted: u32) -> Result<PathBuf> {
    let levels = levels(of_target);
    let nearest = levels.iter().find(|level| **level <= wanted).filter(|_| levels.first() >= Some(&wanted));
    nearest.map(|level| of_target.join(level.to_string())).ok_or_else(|| {
        let known = if levels.is_empty() { "none".into() } else { prose_list(levels.iter().rev()) };
        Error::bad_input(format!("this NDK has no libraries for API level {wanted}"))
            .detail(format!("the levels in `{}` are {known}", of_target.display()))
            .hint("end the triple in one of those, or name another NDK")
    })
}

fn helpers(toolchain: &Path, target: &Target) -> Vec<PathBuf> {
    let arch = target.code.arch;
    let resources = ["lib/clang", "lib64/clang"].iter().flat_map(|folder| newest_first(&toolchain.join(folder)));
    let names = [format!("libclang_rt.builtins-{}-android.a", arch.gnu_name()), format!("{}/libunwind.a", arch.name())];
    let of_llvm =
        Vec::from_iter(resources.map(|folder| names.each_ref().map(|name| folder.join("lib/linux").join(name))));
    if let Some(both) = of_llvm.iter().find(|both| both.iter().all(|file| file.is_file())) {
        return both.to_vec();
    }
    // Before r23 libc++ had its own unwinder on Arm, in the sysroot, and GCC's builtins were the default.
    let gcc = newest_first(&toolchain.join("lib/gcc").join(target.code.multiarch())).into_iter().next();
    let of_gcc = gcc.iter().flat_map(|gcc| [gcc.join("armv7-a"), gcc.clone()]);
    let libgcc = of_gcc.flat_map(|folder| ["libgcc_real.a", "libgcc.a"].map(|name| folder.join(name)));
    let builtins = of_llvm.into_iter().map(|[builtins, _]| builtins);
    Vec::from_iter(libgcc.chain(builtins).find(|file| file.is_file()))
}
