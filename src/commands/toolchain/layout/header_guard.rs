//! Stops a compile or a link whose flags do not suit its variant in a way that clang does not select by.
//!
//! The header that all of the C library's headers include gets one more line, which includes the variant's checks. They
//! also leave the size of enums in the object, as a symbol, since lld does not compare the attribute that holds it.

use crate::machine::{Code, Property};
use crate::runtime::Libc;

/// The header with a variant's checks, in that variant's `include`.
pub const CHECKS: &str = "crosskiln-variant.h";

const ENUM_SIZES: [&str; 2] = ["1", "4"];

/// The header that all others include, relative to a variant's folder.
pub fn common_header(libc: Libc) -> &'static str {
    match libc {
        Libc::Picolibc => "include/picolibc.h",
        Libc::Newlib | Libc::NewlibNano => "include/newlib.h",
        Libc::MuslEmbedded | Libc::Musl | Libc::Glibc | Libc::Bionic => "include/features.h",
        Libc::Mingw => "include/_mingw.h",
    }
}

pub fn with_checks(common_header: &str) -> String {
    format!("{common_header}\n/* Added by crosskiln. */\n#include \"{CHECKS}\"\n")
}

fn enum_symbol(size: &str) -> String {
    format!("__crosskiln_enum_size_{size}")
}

pub fn checks(variant: &str, code: &Code) -> String {
    let message = |flag: &str, variant_has_it: bool| {
        let (has, edit) = if variant_has_it { ("with", "add it") } else { ("without", "leave it out") };
        format!("\"the variant `{variant}` is built {has} `{flag}`; {edit}, or use the .cfg of a variant that agrees\"")
    };
    let error_if = |condition: String, message: String| format!("#if {condition}\n#error {message}\n#endif\n");
    let mut text =
        "/* Written by crosskiln. */\n#pragma once\n#if defined(__clang__) && !defined(__ASSEMBLER__)\n".to_owned();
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
        let symbol = enum_symbol(size);
        text += &format!("#if __has_extension(gnu_asm)\n__asm__(\".weak {symbol}\\n.set {symbol}, 1\");\n#endif\n");
    }
    if let Some(size) = code.setting(Property::WcharSize) {
        text += &error_if(format!("__SIZEOF_WCHAR_T__ != {size}"), message("-fshort-wchar", size == "2"));
    }
    if !code.is_on(Property::ShadowCallStack) {
        text += &error_if("__has_feature(shadow_call_stack)".into(), message("-fsanitize=shadow-call-stack", false));
    }
    text + "#endif\n"
}

/// A linker script that refuses objects with the other size of enums, and its path in the tree. `None` unless the
/// libraries all have one size.
pub fn link_check<'a>(libraries: impl IntoIterator<Item = &'a Code>) -> Option<(String, String)> {
    let mut sizes = libraries.into_iter().filter_map(|code| code.setting(Property::EnumSize));
    let size = sizes.next().filter(|first| sizes.all(|size| size == *first))?;
    let other = enum_symbol(ENUM_SIZES.into_iter().find(|other| *other != size)?);
    let (objects, ours) = if size == "1" { ("without", "with") } else { ("with", "without") };
    let message = format!(
        "an object is compiled {objects} -fshort-enums, and these libraries {ours}; compile and link with the same \
         .cfg. llvm-nm lists {other} for that object."
    );
    // lld takes a bare `ASSERT` for the first assignment to `.`, and would place orphans before the user's own first.
    let script =
        format!("/* Written by crosskiln. */\n__crosskiln_enums_agree = ASSERT(!DEFINED({other}), \"{message}\");\n");
    Some((format!("lib/crosskiln/enum-size-{size}.ld"), script))
}
