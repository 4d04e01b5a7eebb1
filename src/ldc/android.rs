//! Which LDC suits which Android. Until 1.38 its runtime emulated thread-locals, with a changed LLVM and GNU ld.

use std::path::PathBuf;

use crate::compiler::ldc::Ldc;
use crate::error::{Error, Result};
use crate::inspect::Mapped;
use crate::sysroot::Ndk;
use crate::target::android::NATIVE_TLS;
use crate::target::{Arch, Target};

const NATIVE_TLS_FROM: u32 = 38;

pub fn emulates_thread_locals(ldc: &Ldc) -> bool {
    ldc.minor < NATIVE_TLS_FROM
}

/// An error if its runtime cannot work at the target's level, or else perhaps a warning.
pub fn check(ldc: &Ldc, target: &Target) -> Result<Option<Error>> {
    let Some(level) = target.api_level() else { return Ok(None) };
    let version = &ldc.version;
    if !emulates_thread_locals(ldc) {
        let least = if target.code.arch == Arch::Aarch64 { NATIVE_TLS + 1 } else { NATIVE_TLS };
        return match level >= least {
            true => Ok(None),
            false => Err(Error::failed(format!("LDC {version} is too new for API level {level}"))
                .detail(format!(
                    "from 1.38 on, its runtime needs native thread-locals, and level {least} on {}",
                    target.code.arch
                ))
                .hint(format!("end the triple in {least} or more, or use LDC's own release of 1.37 or earlier"))),
        };
    }
    let folder = tempfile::tempdir()?;
    if !Mapped::open(&ldc.compile(target.triple(), "int thread_local = 1;", folder.path())?)?.has_thread_locals() {
        return Ok(None);
    }
    let cause =
        "its runtime emulates thread-locals, which takes LDC's own build of LLVM, and this compiler makes native ones";
    // The loader refuses the one, which `verify` foresees. It would take the other, and the program would go wrong.
    match level < NATIVE_TLS {
        true => Ok(Some(
            Error::failed(format!(
                "with this LDC {version}, code that has a thread-local will not load at API level {level}"
            ))
            .detail(cause)
            .hint("use LDC's own release of this version, or mark each global and static variable `__gshared`"),
        )),
        false => Err(Error::failed(format!("this LDC {version} is too old for API level {level}"))
            .detail(cause)
            .hint("use LDC 1.38 or later, or LDC's own release of this version")),
    }
}

/// NDKs before r23 have one, and any other for the architecture will do. An error holds the name to hope for.
pub fn gnu_linker(ndk: &Ndk, target: &Target) -> Result<PathBuf, String> {
    let (usual, other) = match target.code.arch {
        Arch::Arm => ("arm-linux-gnueabihf", Some("arm-linux-gnueabi")),
        Arch::Aarch64 => ("aarch64-linux-gnu", None),
        Arch::Riscv32 | Arch::Riscv64 => ("riscv64-linux-gnu", None),
        Arch::X86_64 | Arch::I386 => ("x86_64-linux-gnu", None),
    };
    let own = ndk.toolchain.join(format!("bin/{}-ld.bfd", target.code.multiarch()));
    let installed =
        || [usual].into_iter().chain(other).find_map(|triple| which::which(format!("{triple}-ld.bfd")).ok());
    Some(own).filter(|own| own.is_file()).or_else(installed).ok_or_else(|| usual.to_owned())
}
