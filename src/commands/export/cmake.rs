//! `toolchain.cmake`.

use super::Export;
use super::editors::Editors;
use super::tools::SCANNER;
use crate::base::{Result, shell_join};
use crate::machine::{Arch, System};
use crate::runtime::Runtime;

/// The part that has CTest read `CTEST_FILE` in each folder.
const FOR_TESTS: &str = include_str!("support/tests.cmake");
const CTEST_FILE: (&str, &str) = ("ctest.cmake", include_str!("support/ctest.cmake"));

#[rustfmt::skip]
const TOOLS: [(&str, &str); 18] = [
    ("CMAKE_C_COMPILER", "cc"), ("CMAKE_CXX_COMPILER", "c++"), ("CMAKE_ASM_COMPILER", "cc"),
    ("CMAKE_AR", "ar"), ("CMAKE_C_COMPILER_AR", "ar"), ("CMAKE_CXX_COMPILER_AR", "ar"),
    ("CMAKE_RANLIB", "ranlib"), ("CMAKE_C_COMPILER_RANLIB", "ranlib"), ("CMAKE_CXX_COMPILER_RANLIB", "ranlib"),
    ("CMAKE_LINKER", "ld"), ("CMAKE_NM", "nm"), ("CMAKE_OBJCOPY", "objcopy"), ("CMAKE_OBJDUMP", "objdump"),
    ("CMAKE_READELF", "readelf"), ("CMAKE_SIZE", "size"), ("CMAKE_STRIP", "strip"),
    ("CMAKE_CROSSCOMPILING_EMULATOR", "run"), ("PKG_CONFIG_EXECUTABLE", "pkg-config"),
];
const FOR_WINDOWS: [(&str, &str); 2] = [("CMAKE_RC_COMPILER", "windres"), ("CMAKE_DLLTOOL", "dlltool")];

pub fn file(export: &Export, runtime: &Runtime) -> Result<String> {
    let (code, system) = (&export.target.code, export.target.system);
    let processor = match (code.arch, system) {
        (Arch::I386, _) => "i686".to_owned(),
        // As Windows names them.
        (Arch::X86_64, System::Windows) => "AMD64".into(),
        (_, System::Windows) => "ARM64".into(),
        _ => code.arch_name(),
    };
    let mut lines = vec![
        "# Written by crosskiln. Use it with `cmake --toolchain FILE`.".to_owned(),
        format!("set(CMAKE_SYSTEM_NAME {})", export.target.platform().cmake_name),
        format!("set(CMAKE_SYSTEM_PROCESSOR {processor})"),
    ];
    if let Some(level) = export.target.api_level() {
        // With version 1, CMake leaves the NDK to the toolchain file.
        lines.push("set(CMAKE_SYSTEM_VERSION 1)".into());
        lines.push(format!("set(ANDROID TRUE)\nset(ANDROID_PLATFORM_LEVEL {level})"));
        // The NDK's folder of libraries for the API level.
        let folder = export.existing.as_ref().and_then(|existing| existing.libraries.file_name()).unwrap_or_default();
        lines.push(format!(
            "list(APPEND CMAKE_SYSTEM_LIBRARY_PATH /usr/lib/{}/{})",
            code.multiarch(),
            folder.display()
        ));
    }
    let set = |(variable, tool)| {
        format!("set({variable} \"${{CMAKE_CURRENT_LIST_DIR}}/bin/{}\" CACHE FILEPATH \"\")", export.tool_name(tool))
    };
    lines.extend(TOOLS.map(set));
    lines.extend(FOR_WINDOWS.into_iter().filter(|_| system == System::Windows).map(set));
    // Not `CMAKE_SYSROOT`: `cc` takes `--sysroot` to mean that it is to add nothing.
    let prefix = quote(&export.prefix());
    lines.push(format!("list(APPEND CMAKE_FIND_ROOT_PATH {prefix} {})", quote(&export.sysroot())));
    lines.push(format!("list(APPEND CMAKE_PREFIX_PATH {prefix})"));
    lines.push(format!("set(CMAKE_INSTALL_PREFIX {prefix} CACHE PATH \"Where `cmake --install` puts files\")"));
    lines.push(FOR_TESTS.trim_end().into());
    lines.extend(system.is_linux().then(|| format!("set(CMAKE_LIBRARY_ARCHITECTURE {})", code.multiarch())));
    let modes = [("PROGRAM", "NEVER"), ("LIBRARY", "ONLY"), ("INCLUDE", "ONLY"), ("PACKAGE", "ONLY")];
    lines.extend(modes.map(|(kind, mode)| format!("set(CMAKE_FIND_ROOT_PATH_MODE_{kind} {mode})")));
    lines.push(match runtime.compiler.tool(SCANNER) {
        Ok(_) => set(("CMAKE_CXX_COMPILER_CLANG_SCAN_DEPS", SCANNER)),
        // CMake would stop at each source in C++20, whether or not it uses modules.
        Err(_) => "set(CMAKE_CXX_SCAN_FOR_MODULES OFF CACHE BOOL \"\")".into(),
    });
    // In the rule, since a project may replace `CMAKE_C_FLAGS`. No quoting gets these letters through it.
    let for_editors = Some(shell_join(Editors::new(export, runtime)?.for_command_line()));
    if let Some(flags) = for_editors.filter(|flags| !flags.contains(['$', ';', '\n'])) {
        lines.push("# For the readers of `compile_commands.json`. The compilers ignore these flags.".into());
        lines.extend(["C", "CXX"].map(|language| {
            let rule =
                format!("<CMAKE_{language}_COMPILER> {flags} <DEFINES> <INCLUDES> <FLAGS> -o <OBJECT> -c <SOURCE>");
            format!("set(CMAKE_{language}_COMPILE_OBJECT {})", quote(&rule))
        }));
    }
    Ok(lines.join("\n") + "\n")
}

pub fn file_for_ctest(export: &Export) -> (&'static str, String) {
    let (name, rest) = CTEST_FILE;
    let runner = format!("set(crosskiln_runner \"${{CMAKE_CURRENT_LIST_DIR}}/bin/{}\")", export.tool_name("run"));
    (name, format!("# Written by crosskiln.\n{runner}\n{rest}"))
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"))
}
