//! The defaults in which GCC's C and C++ differ from clang's.

use std::path::Path;

use super::GCC_VERSION;
use super::line::{Language, Line};
use crate::base::{Result, words};
use crate::commands::driver::support_files;
use crate::machine::{Arch, NO_GLOBAL_MERGE};
use crate::store::Store;

/// The flags that go before the user's.
pub fn defaults(line: &Line, arch: Arch) -> Vec<String> {
    // Clang 18 removes C++'s `for (;;);`, in which firmware waits for interrupts.
    let mut flags = words([&format!("-fgnuc-version={GCC_VERSION}"), "-fmath-errno", "-fno-finite-loops"]);
    // Clang would turn `strchr` and `sprintf` into calls of these, which a project without the C library may lack.
    flags.extend(words(["-fno-builtin-memchr", "-fno-builtin-stpcpy"]));
    let level = line.flags().rfind(|flag| flag.starts_with("-O")).unwrap_or("-O0");
    flags.extend((level != "-O0").then(|| "-fomit-frame-pointer".into()));
    // Firmware that fits its flash with GCC's `-O2` may not once its loops are unrolled.
    flags.extend((level == "-O2").then(|| "-fno-unroll-loops".into()));
    if arch == Arch::Arm {
        // A project without the C library defines `memcpy`, but not `__aeabi_memcpy`.
        flags.extend(words(["-meabi", "gnu"]));
    }
    if line.switch("data-sections") == Some(true) {
        // A script may place a variable by its section's name, which clang would merge with its neighbours'.
        flags.extend(words(["-mllvm", NO_GLOBAL_MERGE]));
    }
    flags.extend(standard(line).map(|name| format!("-std={name}")));
    if !line.has("-undef") {
        flags.extend(macros(arch).into_iter().flat_map(|(name, value)| {
            [format!("-U{}", name.split('(').next().unwrap_or_default()), format!("-D{name}={value}")]
        }));
    }
    // Sources keep `__clang__`, with which they avoid what only GCC has. But CMake must take us for GCC.
    let names = ["CMakeCCompilerId.c", "CMakeCXXCompilerId.cpp"];
    if line.sources.iter().any(|source| names.iter().any(|name| Path::new(&source.path).ends_with(name))) {
        flags.push("-U__clang__".into());
    }
    flags
}

/// GCC ignores the standard of another language than the source's, which clang refuses.
fn standard(line: &Line) -> Option<&str> {
    let stated = |is_cxx: bool| line.standards.iter().rfind(|name| name.contains("++") == is_cxx).map(String::as_str);
    let has = |language| line.sources.iter().any(|source| source.language == language);
    let unless_ansi = |name| (!line.has("-ansi")).then_some(name);
    match (has(Language::C), has(Language::Cxx)) {
        (true, false) => stated(false).or(unless_ansi("gnu17")),
        (false, true) => stated(true).or(unless_ansi("gnu++17")),
        (true, true) => line.standards.last().map(String::as_str),
        (false, false) => None,
    }
}

/// The macros from which `<stdint.h>` makes its types, and two more.
///
/// The runtime needs no build with these: the sizes of the exact types are clang's, no library takes a "fast" type,
/// and libc++ has none of them in a symbol's name. It does have `wint_t` there, which so stays clang's.
fn macros(arch: Arch) -> Vec<(String, String)> {
    let mut macros = vec![("__FLOAT_WORD_ORDER__".to_owned(), "__BYTE_ORDER__".to_owned())];
    // Headers name a deallocator there from GCC 11 on, which clang refuses or ignores.
    macros.push(("__malloc__(...)".into(), "__malloc__".into()));
    let mut define = |name: &str, base: &str, suffix: &str| {
        let (signed, unsigned) = (format!("__INT{name}"), format!("__UINT{name}"));
        macros.extend([
            (format!("{signed}_TYPE__"), base.to_owned()),
            (format!("{unsigned}_TYPE__"), base.replace("int", "unsigned int")),
            (format!("{signed}_MAX__"), format!("0x7fffffff{suffix}")),
            (format!("{unsigned}_MAX__"), format!("0xffffffffU{suffix}")),
        ]);
        let length = suffix.to_lowercase();
        let formats = [(&signed, "di"), (&unsigned, "ouxX")];
        for (name, letter) in
            formats.iter().flat_map(|(name, letters)| letters.chars().map(move |letter| (name, letter)))
        {
            macros.push((format!("{name}_FMT{letter}__"), format!("\"{length}{letter}\"")));
        }
    };
    define("_FAST8", "int", "");
    define("_FAST16", "int", "");
    if !arch.is_64_bit() {
        define("32", "long int", "L");
        define("_LEAST32", "long int", "L");
        for (name, suffix) in [("__INT32_C", "L"), ("__UINT32_C", "UL")] {
            macros
                .extend([(format!("{name}(c)"), format!("c##{suffix}")), (format!("{name}_SUFFIX__"), suffix.into())]);
        }
    }
    macros.extend([8, 16].map(|bits| (format!("__INT_FAST{bits}_WIDTH__"), "32".into())));
    macros
}

/// The flags that bring in headers of ours.
pub fn headers(store: &Store, line: &Line) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    let is_freestanding =
        line.flags().rfind(|flag| ["-ffreestanding", "-fhosted"].contains(flag)) == Some("-ffreestanding");
    if is_freestanding && !line.has("-nostdinc") {
        let folder = support_files::folder(store, &[("stdint.h", include_str!("support/stdint.h"))])?;
        flags.push(format!("-isystem{}", folder.display()));
    }
    // Clang takes `--defsym` only for a file of assembly, while GCC's `asm` statements see it too.
    let definitions = line.assembler.definitions();
    if !definitions.is_empty() && line.assembles() && !line.is_all(Language::is_assembly) {
        let text = format!("#ifndef __ASSEMBLER__\n__asm__({definitions:?});\n#endif\n");
        let folder = support_files::folder(store, &[("defsym.h", &text)])?;
        flags.extend(["-include".into(), folder.join("defsym.h").display().to_string()]);
    }
    Ok(flags)
}
