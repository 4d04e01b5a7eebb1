//! Linker scripts that fail the links which a musl variant's `.cfg` would get wrong. Each `.cfg` is for one kind of
//! link, and cannot see which kind the command asks for.

use crate::runtime::Linkage;

/// Within the variant's sysroot.
pub fn path(linkage: Linkage) -> &'static str {
    if linkage == Linkage::Dynamic { "usr/lib/dynamic-only.ld" } else { "usr/lib/static-only.ld" }
}

pub fn script(linkage: Linkage, variant: &str, has_loader: bool) -> String {
    let use_dynamic = match has_loader {
        true => format!("link it with `--no-default-config --config=TOOLCHAIN/bin/{variant}.dynamic.cfg`"),
        false => format!("use another variant, since `{variant}` was built without a shared C library"),
    };
    let rules = match linkage {
        // `__libc` is hidden, so only `libc.a` can define it.
        Linkage::Dynamic => vec![(
            "!DEFINED(__libc)",
            format!(
                "this .cfg is for dynamic links, and this link has the static C library; leave out `-static`, which \
                 with a packaged clang takes `--no-default-config`, or use `{variant}.cfg` alone"
            ),
        )],
        Linkage::Default | Linkage::Static => vec![
            // Only a shared library has a dynamic section and no entry point.
            (
                "!DEFINED(_DYNAMIC) || DEFINED(_start)",
                format!(
                    "this .cfg is for static programs, and would give a shared library a C library of its own; {use_dynamic}; \
                     for a program with start-up code of its own, add `-no-pie`"
                ),
            ),
            // `__dls2` is the part of musl's start-up code that runs after the program has relocated itself.
            (
                "!DEFINED(_DYNAMIC) || !DEFINED(_start) || DEFINED(__dls2) || DEFINED(__relocates_itself)",
                "this program is position-independent, and has start-up code of its own; add `-no-pie`, or \
                 `-Wl,--defsym=__relocates_itself=1` if that code applies the relocations"
                    .into(),
            ),
            ("DEFINED(_DYNAMIC) || !DEFINED(__dls2)", "give `-no-pie` to clang, and not only to the linker".into()),
            // The sanitizers look up the C library's functions through the loader.
            (
                "!DEFINED(__sanitizer_set_report_path)",
                format!("this program has a sanitizer, and those do not work in a static one; {use_dynamic}"),
            ),
            // `__dl_seterr` tells musl's `dlopen` from one of the program's own.
            (
                "!DEFINED(dlopen) || !DEFINED(__dl_seterr) || DEFINED(__allow_dlopen)",
                format!(
                    "this program calls dlopen, and a static one cannot load libraries; {use_dynamic}, or add \
                     `-Wl,--defsym=__allow_dlopen=1` if it does without them"
                ),
            ),
        ],
    };
    let assertions = rules.iter().map(|(holds, otherwise)| format!("ASSERT({holds}, \"{otherwise}\");\n"));
    format!("/* Written by crosskiln. */\n{}", String::from_iter(assertions))
}
