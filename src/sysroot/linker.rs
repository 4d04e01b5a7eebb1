//! The flags that choose a linker, and the order of libraries that it needs.

use crate::process::words;
use crate::recipe::{Linker, Runtime};
use crate::target::{Arch, Target};

pub const START_GROUP: &str = "-Wl,--start-group";
pub const END_GROUP: &str = "-Wl,--end-group";

/// Distributions' clang would link with the host's `ld` and `-lgcc`. `libc++.a` holds the unwinder.
pub fn bare_metal_flags(linker: Linker) -> Vec<String> {
    let mut flags = words([&format!("-fuse-ld={linker}"), "--rtlib=compiler-rt", "--unwindlib=none"]);
    // GNU ld would warn of each assembly file that does not say so itself.
    flags.extend((linker == Linker::Bfd).then(|| "-Wl,-z,noexecstack".into()));
    flags
}

/// Clang finds GNU ld only under the triple as the user spelt it, and else takes the host's.
pub fn path_flag(runtime: &Runtime) -> Option<String> {
    (runtime.options.linker == Linker::Bfd).then(|| format!("--ld-path={}", gnu_ld_name(runtime.target)))
}

pub fn gnu_ld_name(target: &Target) -> String {
    let name = |prefix: &str| format!("{prefix}-ld.bfd");
    match target.code.arch {
        _ if target.system.is_linux() => name(&target.code.multiarch()),
        // Distributions have one for both widths.
        Arch::Riscv32 if which::which(name(Arch::Riscv32.family())).is_err() => name(Arch::Riscv64.family()),
        arch => name(arch.family()),
    }
}

/// lld finds a symbol in any archive. The others look only further on, and on bare metal the C library and the one
/// that supplies its system calls need each other.
pub fn needs_group(linker: Linker) -> bool {
    linker != Linker::Lld
}

pub fn runtime_libraries(has_cxx: bool) -> Vec<String> {
    words(has_cxx.then_some("-lc++").into_iter().chain(["-lm", "-lc", "-lclang_rt.builtins"]))
}

/// The flags of a bare-metal link that also has these libraries.
pub fn bare_metal_link(runtime: &Runtime, libraries: &[&str], has_cxx: bool) -> Vec<String> {
    let mut flags = bare_metal_flags(runtime.options.linker);
    flags.extend(path_flag(runtime));
    match needs_group(runtime.options.linker) {
        true => {
            [flags, words([START_GROUP]), words(libraries), runtime_libraries(has_cxx), words([END_GROUP])].concat()
        }
        false => [flags, words(libraries)].concat(),
    }
}
