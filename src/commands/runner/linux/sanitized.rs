//! Lets a program's sanitizer name functions and lines, and keeps it from what qemu-user cannot do.

use std::ffi::OsString;
use std::process::Command;

use super::libraries::Libraries;
use crate::base::{Error, Result, host, report, shell_join, tree};
use crate::clang::Compiler;
use crate::commands::runner::Run;
use crate::machine::inspect::{Mapped, Program};
use crate::store::{Scratch, Store};

/// A sanitizer knows its kind of symbolizer by this name.
const SYMBOLIZER: &str = "llvm-symbolizer";
const SCRIPT: &str = include_str!("support/symbolizer.sh");

/// A symbol that each runtime exports, and the variable with its options. The earlier runtimes contain the last two.
#[rustfmt::skip]
const RUNTIMES: [(&str, &str); 6] = [
    ("__asan_init", "ASAN_OPTIONS"), ("__hwasan_init", "HWASAN_OPTIONS"), ("__msan_init", "MSAN_OPTIONS"),
    ("__tsan_init", "TSAN_OPTIONS"), ("__lsan_do_leak_check", "LSAN_OPTIONS"), ("__ubsan_handle_add_overflow", "UBSAN_OPTIONS"),
];

/// Returns the folder of the symbolizer, which must last as long as the program runs.
pub fn prepare(
    store: &Store,
    program: &Program,
    run: &Run,
    libraries: &Libraries,
    is_emulated: bool,
    command: &mut Command,
) -> Result<Option<Scratch>> {
    let Some(loading) = Mapped::open(&run.program)?.loading("").ok().flatten() else { return Ok(None) };
    let Some((_, variable)) = RUNTIMES.iter().find(|(symbol, _)| loading.defined.contains_key(*symbol)) else {
        return Ok(None);
    };
    let mut options = Vec::new();
    if is_emulated {
        // The leak check stops the threads with `ptrace`.
        match *variable {
            "LSAN_OPTIONS" => return Err(cannot_emulate("LeakSanitizer", "it needs `ptrace`")),
            "ASAN_OPTIONS" | "HWASAN_OPTIONS"
                if !std::env::var(variable).is_ok_and(|own| own.contains("detect_leaks")) =>
            {
                report::note(&format!("qemu-user cannot check for leaks; `{variable}=detect_leaks=0` hides this note"));
                options.push("detect_leaks=0".to_owned());
            }
            _ => {}
        }
    }
    let scratch = store.plain_scratch()?;
    match Compiler::find(store).and_then(|compiler| compiler.tool(SYMBOLIZER)) {
        Ok(tool) => {
            let loader = libraries.native_loader(program).filter(|_| !is_emulated);
            let values = [
                ("symbolizer", tool),
                ("program", std::path::absolute(&run.program)?),
                ("loader", loader.map(fs_err::canonicalize).transpose()?.unwrap_or_default()),
                ("root", libraries.root.clone().filter(|_| is_emulated).unwrap_or_default()),
            ];
            let values = values.map(|(name, path)| format!("{name}={}\n", shell_join([path.to_string_lossy()])));
            let script = scratch.path().join(SYMBOLIZER);
            tree::write(&script, format!("#!/bin/sh\n{}{SCRIPT}", values.concat()))?;
            host::set_mode(&script, 0o755)?;
            options.push(format!("external_symbolizer_path={}", script.display()));
        }
        Err(missing) => report::warning(&missing.detail("the sanitizer's reports will name no functions")),
    }
    // The user's options come last, and so override ours.
    let all = Vec::from_iter(options.into_iter().map(OsString::from).chain(std::env::var_os(variable)));
    command.env(variable, all.join(":".as_ref()));
    Ok(Some(scratch))
}

fn cannot_emulate(sanitizer: &str, cause: &str) -> Error {
    Error::failed(format!("{sanitizer} cannot run under qemu-user"))
        .detail(cause)
        .hint("run the program on a machine of its architecture, or build it for this machine's")
}
