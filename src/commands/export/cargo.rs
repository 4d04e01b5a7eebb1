//! Cargo's `config.toml`, with the variables that the `cc`, `bindgen` and `pkg-config` crates read.

use super::{Export, rust_target};
use crate::base::{Result, shell_join, words};
use crate::clang::args;
use crate::machine::inspect::linker_line::{LinkerLine, passed_to_linker};
use crate::machine::{System, Target, glibc};
use crate::runtime::Runtime;
use crate::runtime::recipe::startup;

pub const SCRIPT_NAME: &str = "cargo.ld";

/// The linker reads this only if the crate names no script, so one with its own start-up code gets nothing of it.
/// The start-up code is an object and no archive, so that it clashes with a crate's `_start` instead of giving way.
const SCRIPT: &str = "/* Written by crosskiln, for crates without a linker script of their own. */
INPUT(crt0-semihost.o)
GROUP(-lsemihost -lm -lc -lclang_rt.builtins)
INCLUDE picolibcpp.ld
";

/// The default linker script. `None` unless `cc` would link these flags for the test board too.
pub fn script(export: &Export, runtime: &Runtime) -> Option<&'static str> {
    let for_linker = Vec::from_iter(args::parse(export.flags).iter().filter_map(passed_to_linker).flatten());
    let has_own_start_up = export.flags.iter().any(|flag| ["-nostartfiles", "-nostdlib"].contains(&flag.as_str()));
    let has_board = export.target.platform().is_firmware() && startup::check_supported(runtime).is_ok();
    (has_board && !has_own_start_up && !LinkerLine::read(&for_linker).chooses_layout()).then_some(SCRIPT)
}

pub fn file(export: &Export, runtime: &Runtime, named_target: Option<&str>) -> Result<String> {
    let Target { system, code, .. } = export.target;
    let (target, name) = match named_target.map(|named| (named, named.strip_suffix(".json"))) {
        // Cargo finds a specification from the folder that it runs in, and knows the target by the file's stem.
        Some((file, Some(stem))) => {
            let path = std::path::absolute(file)?;
            (path.to_string_lossy().into_owned(), stem.rsplit('/').next().unwrap_or(stem).to_owned())
        }
        Some((name, None)) => (name.to_owned(), name.to_owned()),
        None => rust_target::nearest(code, *system).map(|name| (name.clone(), name))?,
    };
    let string = |text: &str| toml::Value::from(text).to_string();
    let list = |items: Vec<String>| toml::Value::from(items).to_string();

    let mut text = "# Written by crosskiln. Use it with `cargo --config FILE`.\n".to_owned();
    text += &format!("[build]\ntarget = {}\n\n", string(&target));
    // A list, since Cargo splits a string at its spaces.
    text += &format!("[target.{}]\nrunner = {}\n", string(&name), list(vec![export.tool("run")]));
    let rustflags = match system {
        // Firmware keeps the linker that rustc or the project chooses, such as `flip-link`.
        System::BareMetal => {
            let default_script = format!("-Clink-arg=--default-script={}/{SCRIPT_NAME}", export.folder);
            let mut flags =
                Vec::from([export.prefix(), export.own_sysroot()].map(|root| format!("-Lnative={root}/lib")));
            flags.extend(script(export, runtime).map(|_| default_script));
            flags
        }
        // rustc leaves out the default libraries, and has a musl of its own. For most architectures it asks for
        // `-no-pie` with a static musl, though its code is position-independent.
        System::Musl => words(["-Clink-self-contained=no", "-Clink-arg=-lgcc", "-Clink-arg=-pie"]),
        System::Windows => words(["-Clink-self-contained=no", "-Clink-arg=-lgcc"]),
        System::Glibc | System::Android => words(["-Clink-arg=-lgcc"]),
    };
    text.extend(system.has_os().then(|| format!("linker = {}\n", string(&export.tool("cc")))));
    text += &format!("rustflags = {}\n\n[env]\n", list(rustflags));

    let uses_gcc = export.existing.as_ref().is_some_and(|existing| existing.gcc.is_some());
    let mut bindgen = words(export.flags.iter().map(|flag| glibc::split(flag).0));
    bindgen.extend(export.target.added_flags.iter().cloned());
    bindgen.extend([format!("--sysroot={}", export.sysroot()), export.prefix_headers()]);
    if system.has_os() && !uses_gcc {
        let root = if *system == System::Android { export.sysroot() } else { export.own_sysroot() };
        bindgen.push(format!("-stdlib++-isystem{root}/{}include/c++/v1", runtime.prefix()));
    }
    let tools = [("CC", "cc"), ("CXX", "c++"), ("AR", "ar"), ("RANLIB", "ranlib"), ("PKG_CONFIG", "pkg-config")];
    let others = [
        ("CXXSTDLIB", if uses_gcc { "stdc++" } else { "c++" }.into()),
        ("BINDGEN_EXTRA_CLANG_ARGS", shell_join(bindgen)),
    ];
    for (variable, value) in tools.map(|(variable, tool)| (variable, export.tool(tool))).into_iter().chain(others) {
        text += &format!("{} = {}\n", string(&format!("{variable}_{}", name.replace(['-', '.'], "_"))), string(&value));
    }
    Ok(text)
}
