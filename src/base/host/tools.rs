//! The programs that crosskiln runs, and where it looks for them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::LazyLock;

use super::install_hint;
use crate::base::{Error, Result};

/// The wheel and the conda package install this file, to say that their `bin` folder has the tools that they depend on.
const PACKAGE_MARK: &str = "share/crosskiln/packaged";

/// A program that crosskiln runs, and the Debian package that has it.
#[derive(Clone, Copy)]
pub struct Tool {
    pub program: &'static str,
    pub package: &'static str,
}

pub const CMAKE: Tool = Tool { program: "cmake", package: "cmake" };
pub const GIT: Tool = Tool { program: "git", package: "git" };
pub const MAKE: Tool = Tool { program: "make", package: "make" };
pub const MESON: Tool = Tool { program: "meson", package: "meson" };
pub const NINJA: Tool = Tool { program: "ninja", package: "ninja-build" };
pub const PKG_CONFIG: Tool = Tool { program: "pkg-config", package: "pkg-config" };
pub const PYTHON: Tool = Tool { program: "python3", package: "python3" };
pub const QEMU_ARM: Tool = Tool { program: "qemu-system-arm", package: "qemu-system-arm" };
pub const QEMU_AARCH64: Tool = Tool { program: "qemu-system-aarch64", package: "qemu-system-arm" };
pub const QEMU_RISCV32: Tool = Tool { program: "qemu-system-riscv32", package: "qemu-system-misc" };
pub const QEMU_RISCV64: Tool = Tool { program: "qemu-system-riscv64", package: "qemu-system-misc" };
pub const WINE: Tool = Tool { program: "wine", package: "wine" };

impl Tool {
    pub fn find(self) -> Result<PathBuf> {
        find_program(self.program).ok_or_else(|| {
            Error::failed(format!("`{}` is not on the PATH", self.program)).hint(install_hint(self.package))
        })
    }
}

/// The PATH, after the `bin` folder of crosskiln's own package. So a package works whether or not its environment is active.
pub fn search_path() -> &'static OsStr {
    static PATH: LazyLock<OsString> = LazyLock::new(|| {
        let path = std::env::var_os("PATH");
        let folders = packaged_tools().into_iter().chain(path.iter().flat_map(std::env::split_paths));
        std::env::join_paths(folders).ok().or(path).unwrap_or_default()
    });
    &PATH
}

fn packaged_tools() -> Option<PathBuf> {
    let bin = std::env::current_exe().ok()?.parent()?.to_owned();
    bin.parent()?.join(PACKAGE_MARK).exists().then_some(bin)
}

pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which_in_global(name, Some(search_path())).ok()?.next()
}
