//! Shell text with which the stand-ins of a configure's tools answer without starting the tool.
//!
//! Most probes try one flag on an empty source, and most of a probe is clang's start-up. If clang takes a set of flags
//! together without a word, it takes each. If it does not, the probes run as usual.

use std::path::Path;

use crate::base::shell_join;

/// A build system's source for trying a flag, and flags that clang usually takes, in the order in which they are tried.
const JOINT_PROBES: [(&str, &str); 4] = [
    // Meson, for picolibc.
    (
        "extern int i;\nint i;",
        "-fno-common -frounding-math -Wunsupported-floating-point-opt -Wno-unsupported-floating-point-opt \
         -fno-builtin-copysignl -Werror=vla -Warray-bounds -Werror=double-promotion -Wmissing-braces -Wno-missing-braces \
         -Wreturn-type -Wno-return-type -Wunused-command-line-argument -Wno-unused-command-line-argument \
         -Wmissing-prototypes -Wmissing-declarations -Werror=unreachable-code-fallthrough \
         -Werror=implicit-function-declaration -Wold-style-definition -Wimplicit-int -Wno-implicit-int \
         -fno-stack-protector -fno-builtin -ffunction-sections -fstack-protector-all -fstack-protector-strong \
         -fno-builtin-malloc -fno-builtin-free",
    ),
    // compiler-rt.
    (
        "int foo(int x, int y) { return x + y; }",
        "-fno-builtin -std=c11 -fvisibility=hidden -fomit-frame-pointer -ffreestanding -fno-lto -fno-profile-generate \
         -fno-profile-instr-generate -fno-profile-instr-use -Wno-c2y-extensions -Wno-pedantic -nogpulib \
         -fconvergent-functions -nostdinc++",
    ),
    // musl, for the compiler and for the linker.
    (
        "typedef int x;",
        "-std=c99 -nostdinc -ffreestanding -fexcess-precision=standard -frounding-math -fno-strict-aliasing \
         -Wa,--noexecstack -fno-stack-protector -pipe -fomit-frame-pointer -fno-unwind-tables \
         -fno-asynchronous-unwind-tables -ffunction-sections -fdata-sections -Wno-pointer-to-int-cast \
         -Werror=implicit-function-declaration -Werror=implicit-int -Werror=pointer-sign -Werror=pointer-arith \
         -Werror=int-conversion -Werror=incompatible-pointer-types -Waddress -Warray-bounds -Wchar-subscripts \
         -Wduplicate-decl-specifier -Winit-self -Wreturn-type -Wsequence-point -Wstrict-aliasing -Wunused-function \
         -Wunused-label -Wunused-variable",
    ),
    (
        "typedef int x;",
        "-Wl,--sort-section,alignment -Wl,--sort-common -Wl,--gc-sections -Wl,--hash-style=both -Wl,--no-undefined \
         -Wl,--exclude-libs=ALL -Wl,--dynamic-list=../src/dynamic.list",
    ),
];

/// `notes` is a folder for what the script learns.
pub fn for_clang(clang: &Path, notes: &Path) -> String {
    let call = |(number, (source, flags)): (usize, &(&str, &str))| {
        let note = notes.join(format!("joint-{number}"));
        format!("joint {} \"$@\"\n", shell_join([&*note.to_string_lossy(), source, flags]))
    };
    let calls = String::from_iter(JOINT_PROBES.iter().enumerate().map(call));
    format!("real={}\n{}{calls}", shell_join([clang.to_string_lossy()]), include_str!("support/joint.sh"))
}

/// For each probe, CMake asks Ninja for its version and has it tidy logs that do not exist yet.
pub fn for_ninja(version: &str) -> String {
    let tidies = "*' -t recompact' | *' -t restat build.ninja'";
    format!("case \"$*\" in --version) echo {}; exit ;; {tidies}) exit 0 ;; esac\n", shell_join([version.trim()]))
}
