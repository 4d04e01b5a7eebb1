//! Which LDC suits which Android. Until 1.38 its runtime emulated thread-locals, with a changed LLVM and GNU ld.

use std::path::PathBuf;

use crate::base::{Error, Result, process, tree};
use crate::machine::android::NATIVE_TLS;
use crate::machine::inspect::Mapped;
use crate::machine::{Arch, Target};
use crate::runtime::Ldc;
use crate::runtime::sysroot::Ndk;

const NATIVE_TLS_FROM: u32 = 38;

pub fn emulates_thread_locals(ldc: &Ldc) -> bool {
    ldc.minor < NATIVE_TLS_FROM
}

/// An error if this LDC's runtime cannot work at the target's API level, or else perhaps a warning.
pub fn check(ldc: &Ldc, target: &Target) -> Result<Option<Error>> {
    let Some(level) = target.api_level() else { return Ok(None) };
    let (version, arch) = (&ldc.version, target.code.arch);
    if !emulates_thread_locals(ldc) {
        let least = if arch == Arch::Aarch64 { NATIVE_TLS + 1 } else { NATIVE_TLS };
        return match level >= least {
            true => Ok(None),
            false => Err(Error::failed(format!("LDC {version} is too new for API level {level}"))
                .detail(format!("from 1.38 on, its runtime needs native thread-locals, and level {least} on {arch}"))
                .hint(format!("end the triple in {least} or more, or use LDC's own release of 1.37 or earlier"))),
        };
    }
    let folder = tempfile::tempdir()?;
    if !Mapped::open(&ldc.compile(target.triple(), "int thread_local = 1;", folder.path())?)?.has_thread_locals() {
        return Ok(None);
    }
    let cause =
        "its runtime emulates thread-locals, which takes LDC's own build of LLVM, and this compiler makes native ones";
    // Older loaders refuse native thread-locals, which `verify` foresees. With newer ones the program would go wrong.
    if level >= NATIVE_TLS {
        return Err(Error::failed(format!("this LDC {version} is too old for API level {level}"))
            .detail(cause)
            .hint("use LDC 1.38 or later, or LDC's own release of this version"));
    }
    let message = format!("with this LDC {version}, code that has a thread-local will not load at API level {level}");
    let hint = "use LDC's own release of this version, or mark each global and static variable `__gshared`";
    Ok(Some(Error::failed(message).detail(cause).hint(hint)))
}

/// NDKs before r23 have a GNU ld, and any other that links for the architecture will do. If there is none, the error
/// is the triple under which distributions ship it.
pub fn gnu_linker(ndk: &Ndk, target: &Target) -> Result<PathBuf, String> {
    let (usual, emulation) = match target.code.arch {
        Arch::Arm => ("arm-linux-gnueabihf", "armelf_linux_eabi"),
        Arch::Aarch64 => ("aarch64-linux-gnu", "aarch64linux"),
        Arch::Riscv32 | Arch::Riscv64 => ("riscv64-linux-gnu", "elf64lriscv"),
        Arch::X86_64 => ("x86_64-linux-gnu", "elf_x86_64"),
        Arch::I386 => ("x86_64-linux-gnu", "elf_i386"),
    };
    let own = ndk.toolchain.join(format!("bin/{}-ld.bfd", target.code.multiarch()));
    let named = Some(own).filter(|own| own.is_file()).or_else(|| which::which(format!("{usual}-ld.bfd")).ok());
    // Each distribution has its own prefixes, and the host's linker has none.
    let can_link = |program: &PathBuf| {
        let said = process::stdout(process::clean(program).arg("-V"));
        said.is_ok_and(|said| said.lines().any(|line| line.trim() == emulation))
    };
    named.or_else(|| gnu_linkers_on_the_path().find(can_link)).ok_or_else(|| usual.to_owned())
}

fn gnu_linkers_on_the_path() -> impl Iterator<Item = PathBuf> {
    let folders = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    let files = folders.into_iter().filter(|folder| folder.is_absolute()).flat_map(|folder| tree::children(&folder));
    files.filter(|file| tree::name(file).ends_with("ld.bfd"))
}
