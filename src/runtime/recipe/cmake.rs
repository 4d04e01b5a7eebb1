//! What the CMake builds of LLVM's runtimes have in common.

use crate::base::process;
use crate::engine::{CLANG, LLVM, WORK};
use crate::machine::{Arch, System, Target};
use crate::runtime::Runtime;

const LANGUAGES: [&str; 3] = ["C", "CXX", "ASM"];

pub fn define(name: &str, value: impl std::fmt::Display) -> String {
    format!("-D{name}={value}")
}

pub fn switch(name: &str, on: bool) -> String {
    define(name, if on { "ON" } else { "OFF" })
}

/// A build of `folder`, which CMake is told is for `arch`. The flags hold the real target.
pub fn cross(runtime: &Runtime, folder: &str, arch: &str, flags: &[String]) -> Vec<String> {
    let Target { code, system, .. } = runtime.target;
    let triple = match system {
        System::BareMetal => code.arch.family().replacen(code.arch.name(), arch, 1),
        System::Windows => format!("{arch}-w64-windows-gnu"),
        _ => format!("{arch}-unknown-linux-gnu{}", if code.arch == Arch::Arm { "eabi" } else { "" }),
    };
    let mut args = vec![
        format!("-S{WORK}/src/{folder}"),
        define("CMAKE_SYSTEM_NAME", if system.is_linux() { "Linux" } else { runtime.target.platform().cmake_name }),
        // The flags say how to optimise.
        define("CMAKE_BUILD_TYPE", "None"),
        define("CMAKE_TRY_COMPILE_TARGET_TYPE", "STATIC_LIBRARY"),
        define("CMAKE_INSTALL_PREFIX", "/runtime"),
        define("CMAKE_AR", format!("{LLVM}/llvm-ar")),
        define("CMAKE_RANLIB", format!("{LLVM}/llvm-ranlib")),
        define("CMAKE_NM", format!("{LLVM}/llvm-nm")),
        // Otherwise CMake finds the host's LLVM packages, of whatever version.
        switch("CMAKE_DISABLE_FIND_PACKAGE_LLVM", true),
        switch("CMAKE_DISABLE_FIND_PACKAGE_Clang", true),
    ];
    args.extend((*system == System::Windows).then(|| define("CMAKE_RC_COMPILER", format!("{LLVM}/llvm-windres"))));
    for language in LANGUAGES {
        args.push(define(&format!("CMAKE_{language}_COMPILER"), CLANG));
        args.push(define(&format!("CMAKE_{language}_COMPILER_TARGET"), &triple));
        args.push(define(&format!("CMAKE_{language}_FLAGS"), process::shell_join(flags)));
    }
    args
}
