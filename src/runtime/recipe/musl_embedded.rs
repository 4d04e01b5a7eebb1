//! What Qualcomm's fork of musl needs beyond musl's own recipe.

use crate::base::{Error, Result, words};
use crate::machine::{Arch, arm};
use crate::runtime::{Printf, Runtime};

/// With this macro, `errno` is one variable. Otherwise it lies below the thread pointer.
pub(super) const PLAIN_ERRNO: &str = "STANDALONE_ERRNO";

/// The fork reads the thread pointer only from a coprocessor's register, which many Arm cores lack.
pub(super) fn has_plain_errno(runtime: &Runtime) -> bool {
    let code = &runtime.target.code;
    !runtime.options.threads || (code.arch == Arch::Arm && (arm::is_m_profile(code) || !code.has("armv7")))
}

/// Arguments for its `configure`, and compiler flags.
pub(super) fn settings(runtime: &Runtime) -> Result<(Vec<String>, Vec<String>)> {
    let Runtime { target, options, .. } = runtime;
    let code = &target.code;
    if !matches!(code.arch, Arch::Arm | Arch::Aarch64) {
        return Err(Error::bad_input(format!("musl-embedded is for Arm and AArch64, and not for {}", code.arch))
            .hint("give this variant another `libc`"));
    }
    let (is_arm, is_bare) = (code.arch == Arch::Arm, !target.system.has_os());
    let args = [
        // Its configure drops `AR` and `RANLIB`.
        ("CROSS_COMPILE=llvm-", true),
        // Without this it is a library for Linux, whatever the triple.
        ("--quic-arm-baremetal", is_bare),
        ("--disable-visibility", is_bare),
        ("--quic-baremetal-uselock", is_bare && options.locks),
        // Its other `memset` for Arm moves doubles.
        ("--quic-arm-nofp", is_arm && !code.has("fp64")),
        ("--quic-aarch64-nofp", !is_arm && !code.has("fp-armv8")),
        ("--quic-arm-armv6m-armv5", is_arm && is_bare && !code.has("armv6t2") && !code.has("armv7-m")),
    ];
    let macros = [
        ("__QUIC_ENABLE_FLT_FOR_PRINT", matches!(options.printf, Printf::Double | Printf::Float)),
        (PLAIN_ERRNO, is_bare && has_plain_errno(runtime)),
    ];
    let chosen = |all: &[(&str, bool)]| words(all.iter().filter(|(_, is_on)| *is_on).map(|(word, _)| word));
    Ok((chosen(&args), words(chosen(&macros).iter().map(|name| format!("-D{name}")))))
}
