//! `export gcc`: tools with the names, options and defaults of a GCC for bare metal. `driver::gcc` does their work.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Request, TOOLS, folder_text, inputs, tools};
use crate::base::{Error, Result, shell_join, words};
use crate::clang::{Arg, Compiler, args};
use crate::commands::driver::gcc;
use crate::commands::user_files::Output;
use crate::store::Store;

/// Returns the folder of the tools. No runtime is built, since each command line names its own chip.
pub fn write(store: &Store, compiler: &Compiler, request: &Request) -> Result<PathBuf> {
    let (mut triple, mut preset) = (None, Vec::new());
    for arg in args::parse(request.flags) {
        match (&arg, arg.flag().and_then(|flag| flag.strip_prefix("--target="))) {
            (_, Some(named)) => triple = Some(named.to_owned()),
            (Arg::Input(word), _) => {
                let error =
                    Error::bad_input(format!("`{word}` is no option, and every command of the tools would get it"));
                return Err(error.hint("give files to your build"));
            }
            _ if arg.flag().is_some_and(|flag| flag.starts_with("--kiln-variant=")) => {
                let error = Error::bad_input(
                    "the tools of `export gcc` take the chip from each command line, not from a variant",
                );
                return Err(
                    error.hint("leave out `--kiln-variant`; `-m FILE` still gives a manifest's sources and defaults")
                );
            }
            _ => preset
                .extend(arg.words().iter().map(|word| tools::with_absolute_path(word)).collect::<Result<Vec<_>>>()?),
        }
    }
    let no_target = || Error::bad_input("the flags name no target").hint("add one, such as `--target=arm-none-eabi`");
    let triple = triple.ok_or_else(no_target)?;
    gcc::check_preset(&triple, &preset)?;

    let bin = format!("{}/bin", folder_text(request.out)?);
    let crosskiln = std::env::current_exe()?.to_string_lossy().into_owned();
    let llvm = shell_join([compiler.bin.to_string_lossy()]);
    let script = |tool: &str| {
        let command = shell_join([words([&crosskiln, gcc::COMMAND, tool, &triple, &bin]), preset.clone()].concat());
        // ccache tells compilers apart by their files.
        let identity = format!("crosskiln {} with {}", env!("CARGO_PKG_VERSION"), compiler.identity);
        format!(
            "#!/bin/sh\n# Written by `crosskiln export`: {identity}.\nCROSSKILN_LLVM={llvm} exec {command} -- \"$@\"\n"
        )
    };
    let files =
        BTreeMap::from_iter(gcc::tool_names(compiler).map(|tool| (format!("bin/{triple}-{tool}"), script(tool))));
    let mut output = Output::open(request.out, &inputs(store, None))?;
    check_unshared(&output, TOOLS, &triple)?;
    output.write_files(&set_name(&triple), &files)?;
    Ok(request.out.join("bin"))
}

/// Each triple has a set of files of its own, so that several can share a folder.
pub fn set_name(triple: &str) -> String {
    format!("gcc for {triple}")
}

/// The other kinds of export have a `TRIPLE-gcc` too, with other defaults.
pub fn check_unshared(output: &Output, other_set: &str, triple: &str) -> Result<()> {
    let compiler = format!("bin/{triple}-gcc");
    if !output.lists_file(other_set, Path::new(&compiler)) {
        return Ok(());
    }
    Err(Error::bad_input(format!("the folder already has `{compiler}` from another kind of export"))
        .detail("`export gcc` and the other kinds give their tools the same names, but other defaults")
        .hint("give `--out` another folder"))
}
