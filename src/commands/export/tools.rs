//! The single-word tools: shell scripts named `<triple>-cc`, `<triple>-ar` and so on.

use std::collections::BTreeMap;
use std::path::Path;

use super::editors::Editors;
use super::{Export, languages, pkg_config};
use crate::base::{Result, shell_join, words};
use crate::clang::{Arg, args};
use crate::commands::driver::{PREFIX, resources};
use crate::commands::{prefix, runner};
use crate::machine::{System, Target};
use crate::runtime::Runtime;
use crate::runtime::recipe::{glibc, startup};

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

/// The part of the emulator that lets a test be a script.
const IF_SCRIPT: &str = r#"if [ "$(head -c 2 -- "$1" 2>/dev/null)" = '#!' ]; then
    script=$1
    shift
    set -- --host "$script" -- "$@"
fi"#;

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

    if export.target.system == System::Windows {
        for (name, command) in for_windows(export, runtime, &crosskiln)? {
            add(name, &format!("exec {} \"$@\"", shell_join(command)));
        }
    }
    if let Ok(scanner) = compiler.tool(SCANNER) {
        add(SCANNER, &format!("scanner={}\n{}", shell_join([scanner.to_string_lossy()]), SCAN.trim_end()));
    }

    let command = shell_join(run_command(export, runtime, &crosskiln)?);
    add("run", &format!("{IF_SCRIPT}\nCROSSKILN_LLVM={llvm} exec {command} \"$@\""));
    add("pkg-config", &pkg_config::script(export, &crosskiln));
    // `go run` and `go test` look for this name.
    if let Some(arch) = languages::go_arch(export.target) {
        let script = format!("#!/bin/sh\nexec {} \"$@\"\n", shell_join([export.tool("run")]));
        files.insert(format!("bin/go_linux_{arch}_exec"), script);
    }
    // A real clang in the same folder would read these too.
    if !Path::new(&export.folder).join("bin/clang").exists() {
        let config = Editors::new(export, runtime)?.config();
        files.extend(["bin/clang.cfg", "bin/clang++.cfg"].map(|path| (path.into(), config.clone())));
    }
    Ok(files)
}

fn for_windows(export: &Export, runtime: &Runtime, crosskiln: &str) -> Result<[(&'static str, Vec<String>); 3]> {
    let tool = |name| runtime.compiler.tool(name).map(|path| path.to_string_lossy().into_owned());
    let (machine, emulation) =
        if export.target.code.arch.is_x86() { ("i386:x86-64", "i386pep") } else { ("arm64", "arm64pe") };
    let mut windres = words([crosskiln, resources::COMMAND, &tool("llvm-windres")?]);
    windres.extend(resources::target_options(export.target.triple(), export.own_sysroot().as_ref()));
    windres.push(resources::for_preprocessor(&export.prefix_headers()));
    // Without `-m`, lld is the linker for ELF, and libtool would conclude that it makes no DLLs.
    let linker = words([&tool("ld.lld")?, "-m", emulation]);
    Ok([("windres", windres), ("dlltool", words([&tool("llvm-dlltool")?, "-m", machine])), ("ld", linker)])
}

fn run_command(export: &Export, runtime: &Runtime, crosskiln: &str) -> Result<Vec<String>> {
    let mut command = words([crosskiln, "run"]);
    let Target { system, code, glibc: version, .. } = export.target;
    if *system == System::Windows {
        command.extend([prefix::DLLS, "lib"].map(|name| format!("--library-path={}/{name}", export.prefix())));
    } else if system.has_os() {
        // `run` gives such a program the host's glibc, with which it can use the host's other libraries too.
        let is_for_host = glibc::pin(runtime)?.is_some() && version.is_none() && runner::linux::is_native(code);
        command.extend((!is_for_host).then(|| format!("--sysroot={}", export.sysroot())));
        command.extend(prefix::LIBRARIES.map(|name| format!("--library-path={}/{name}", export.prefix())));
    }
    Ok(command)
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
