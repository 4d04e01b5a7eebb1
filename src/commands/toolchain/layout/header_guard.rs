//! Headers that stop a compile whose flags do not suit its variant in a way that clang does not select by.
//!
//! A `.cfg` puts a folder first on the search path. It holds a stand-in for the header that all of the C library's
//! headers include, and that stand-in includes the checks of whichever variant clang selected.

use crate::machine::{Code, Property};
use crate::runtime::Libc;

/// The header with a variant's checks, in that variant's `include`.
pub const CHECKS: &str = "crosskiln-variant.h";

/// Relative to the tree.
pub fn stand_in_folder(libc: Libc) -> String {
    format!("lib/crosskiln/{libc}")
}

/// The stand-in header's path and text.
pub fn stand_in(libc: Libc) -> (String, String) {
    let header = match libc {
        Libc::Picolibc => "picolibc.h",
        Libc::Newlib | Libc::NewlibNano => "newlib.h",
        Libc::MuslEmbedded | Libc::Musl | Libc::Glibc | Libc::Bionic => "features.h",
    };
    let text = format!(
        "/* Written by crosskiln. */\n\
         #if __has_include(<{CHECKS}>)\n#include <{CHECKS}>\n#endif\n\
         #if __has_include_next(<{header}>)\n#include_next <{header}>\n#endif\n"
    );
    (format!("{}/{header}", stand_in_folder(libc)), text)
}

pub fn checks(variant: &str, code: &Code) -> String {
    let message = |flag: &str, variant_has_it: bool| {
        let (has, edit) = if variant_has_it { ("with", "add it") } else { ("without", "leave it out") };
        format!("\"the variant `{variant}` is built {has} `{flag}`; {edit}, or use the .cfg of a variant that agrees\"")
    };
    let error_if = |condition: String, message: String| format!("#if {condition}\n#error {message}\n#endif\n");
    let mut text = "/* Written by crosskiln. */\n#pragma once\n#ifndef __ASSEMBLER__\n".to_owned();
    if let Some(size) = code.setting(Property::EnumSize) {
        let message = message("-fshort-enums", size == "1");
        // Only Arm has a macro for the size of enums.
        text += &match code.arch.is_riscv() {
            true => format!(
                "enum __crosskiln_enum {{ __crosskiln_enumerator }};\n\
                 _Static_assert(sizeof(enum __crosskiln_enum) == {size}, {message});\n"
            ),
            false => error_if(format!("__ARM_SIZEOF_MINIMAL_ENUM != {size}"), message),
        };
    }
    if let Some(size) = code.setting(Property::WcharSize) {
        text += &error_if(format!("__SIZEOF_WCHAR_T__ != {size}"), message("-fshort-wchar", size == "2"));
    }
    if !code.is_on(Property::ShadowCallStack) {
        text += &error_if("__has_feature(shadow_call_stack)".into(), message("-fsanitize=shadow-call-stack", false));
    }
    text + "#endif\n"
}
