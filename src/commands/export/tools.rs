//! The single-word tools: shell scripts named `<triple>-cc`, `<triple>-ar` and so on.

use std::collections::BTreeMap;
use std::path::Path;

use super::Export;
use super::editors::Editors;
use crate::base::{Result, host, shell_join, words};
use crate::clang::{Arg, args};
use crate::commands::driver::PREFIX;
use crate::runtime::recipe::startup;
use crate::runtime::{Runtime, sysroot};

/// Each tool's name here and in LLVM. A tool that this LLVM lacks is left out.
#[rustfmt::skip]
const BINARY_TOOLS: [(&str, &str); 10] = [
    ("ar", "llvm-ar"), ("ranlib", "llvm-ranlib"), ("nm", "llvm-nm"), ("objcopy", "llvm-objcopy"), ("objdump", "llvm-objdump"),
    ("readelf", "llvm-readelf"), ("size", "llvm-size"), ("strings", "llvm-strings"), ("strip", "llvm-strip"), ("ld", "ld.lld"),
];

/// The part of each compiler that changes the arguments of a build system's probes. It reads `has_board`.
const PROBE: &str = include_str!("support/probe.sh");

/// The part that removes the flags which are only there for editors.
const EDITORS: &str = include_str!("support/editors.sh");

/// The tool that tells a build system which modules a source needs, and its script, which reads `scanner`.
pub const SCANNER: &str = "clang-scan-deps";
const SCAN: &str = include_str!("support/scan.sh");

/// `key` is the runtime's. It is written into the compiler scripts, so that ccache notices a new runtime.
pub fn files(export: &Export, runtime: &Runtime, flags: &[String], key: &str) -> Result<BTreeMap<String, String>> {
    let compiler = runtime.compiler;
    let crosskiln = std::env::current_exe()?.to_string_lossy().into_owned();
    let mut files = BTreeMap::new();
    let mut add = |tool: &str, lines: &str| {
        let script = format!("#!/bin/sh\n# Written by `crosskiln export`.\n{lines}\n");
        files.insert(format!("bin/{}", export.tool_name(tool)), script);
    };

    // Link flags among the preset ones must not make a compile warn.
    let mut preset = vec![format!("{PREFIX}export={}", export.folder), "--start-no-unused-arguments".into()];
    // The user's build may run without the variable that named the NDK.
    if let Some(existing) = export.existing.as_ref().filter(|existing| existing.ndk.is_some()) {
        preset.push(format!("{PREFIX}ndk={}", existing.root.display()));
    }
    preset.extend(flags.iter().map(|flag| with_absolute_path(flag)).collect::<Result<Vec<_>>>()?);
    preset.push("--end-no-unused-arguments".into());
    if flags.iter().any(|flag| flag.starts_with("--kiln-variant=")) {
        preset.insert(0, with_absolute_path(&format!("--kiln-manifest={}", crate::manifest::FILE_NAME))?);
    }
    let llvm = shell_join([compiler.bin.to_string_lossy()]);
    let has_board = if lends_board_to_probes(runtime, flags) { "yes" } else { "''" };
    let start =
        format!("# Runtime {key}.\n\n{EDITORS}\nset -- {} \"$@\"\nhas_board={has_board}\n", shell_join(&preset));
    for (names, mode) in [(["cc", "gcc"], "cc"), (["c++", "g++"], "c++")] {
        let command = shell_join([&crosskiln, mode]);
        for name in names {
            add(name, &format!("{start}\n{PROBE}\nCROSSKILN_LLVM={llvm} exec {command} \"$@\""));
        }
    }
    for (name, tool) in BINARY_TOOLS.into_iter().filter_map(|(name, tool)| Some((name, compiler.tool(tool).ok()?))) {
        add(name, &format!("exec {} \"$@\"", shell_join([tool.to_string_lossy()])));
    }

    if let Ok(scanner) = compiler.tool(SCANNER) {
        add(SCANNER, &format!("scanner={}\n{}", shell_join([scanner.to_string_lossy()]), SCAN.trim_end()));
    }

    let mut run = words([&crosskiln, "run"]);
    run.extend(export.target.system.has_os().then(|| format!("--sysroot={}", export.sysroot())));
    let if_script = "# A test may be a script.\n[ \"$(head -c 2 \"$1\" 2>/dev/null)\" != '#!' ] || exec \"$@\"";
    add("run", &format!("{if_script}\nexec {} \"$@\"", shell_join(run)));
    add("pkg-config", &pkg_config(export));
    // A real clang in the same folder would read these too.
    if !Path::new(&export.folder).join("bin/clang").exists() {
        let config = Editors::new(export, runtime)?.config();
        files.extend(["bin/clang.cfg", "bin/clang++.cfg"].map(|path| (path.into(), config.clone())));
    }
    Ok(files)
}

/// Whether probes can link with our start-up code and script. Flags that bring code may bring start-up code.
fn lends_board_to_probes(runtime: &Runtime, flags: &[String]) -> bool {
    let is_code =
        |arg: &Arg| matches!(arg, Arg::Input(path) if ![".ld", ".lds", ".a"].iter().any(|end| path.ends_with(end)));
    runtime.target.platform().is_firmware()
        && startup::check_supported(runtime).is_ok()
        && !args::parse(flags).iter().any(is_code)
}

pub fn with_absolute_path(flag: &str) -> Result<String> {
    Ok(match flag.split_once('=') {
        Some((option @ ("--kiln-manifest" | "--kiln-sysroot" | "--kiln-ndk"), path)) => {
            format!("{option}={}", std::path::absolute(path)?.display())
        }
        _ => flag.to_owned(),
    })
}

/// This `pkg-config` sees the sysroot's packages, and those in `TARGET_PKG_CONFIG_PATH`.
fn pkg_config(export: &Export) -> String {
    let mut folders = vec![format!("{}/usr/lib/pkgconfig", export.own_sysroot())];
    let mut root = String::new();
    if let Some(existing) = &export.existing {
        let libraries = sysroot::library_folders(&existing.root, &export.target.code).into_iter();
        let own = libraries.chain([existing.root.join("usr/share")]).map(|folder| folder.join("pkgconfig"));
        let own = own.filter(|folder| existing.holds(folder) || !host::is_system_folder(folder));
        folders.extend(own.map(|folder| folder.to_string_lossy().into_owned()));
        if !existing.has_host_paths() {
            root = export.sysroot().trim_end_matches('/').to_owned();
        }
    }
    format!(
        "export PKG_CONFIG_PATH=\"${{TARGET_PKG_CONFIG_PATH-}}\" PKG_CONFIG_LIBDIR={} PKG_CONFIG_SYSROOT_DIR={}\n\
         [ -n \"$PKG_CONFIG_SYSROOT_DIR\" ] || unset PKG_CONFIG_SYSROOT_DIR\nexec pkg-config \"$@\"",
        shell_join([folders.join(":")]),
        shell_join([root])
    )
}
