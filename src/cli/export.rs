//! The `export` command.

use std::path::PathBuf;

use clap::Args;

use super::toolchain::{ManifestArgs, VariantArgs};
use super::{ldc, output};

use crate::error::{Error, Result};
use crate::export::{self, Kind, Request};
use crate::store::Store;

#[derive(Args)]
pub struct ExportArgs {
    #[arg(ignore_case = true)]
    kind: Kind,
    /// Where the files go. Several kinds for one target can share a folder.
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Leave the C++ libraries to be built when they are first needed
    #[arg(long)]
    no_cxx: bool,
    /// For cargo: rustc's target [default: the nearest]
    #[arg(long, value_name = "NAME")]
    rust_target: Option<String>,
    /// The flags, as for `cc`
    #[arg(last = true, id = "cc_flags", value_name = "FLAGS")]
    flags: Vec<String>,
    #[command(flatten)]
    installation: ldc::Installation,
    #[command(flatten)]
    runtime: ldc::RuntimeArgs,
    #[command(flatten)]
    variants: VariantArgs,
    #[command(flatten)]
    manifest: ManifestArgs,
}

/// `words` is the command line after the program's name.
pub fn run(store: &Store, args: &ExportArgs, words: &[std::ffi::OsString]) -> Result<u8> {
    let ExportArgs { kind, out, no_cxx, rust_target, flags, installation, runtime, variants, manifest } = args;
    if matches!(kind, Kind::Ninja | Kind::Make) {
        if !flags.is_empty() {
            return Err(Error::bad_input("build files come from a manifest, and take no flags after `--`")
                .hint("name it with `-m`"));
        }
        let program = std::env::current_exe()?.into_os_string();
        let command = crate::process::words([&program].into_iter().chain(words).map(|word| word.to_string_lossy()));
        return manifest.with_tools(store, crate::tools::IfMissing::Build, |toolchain| {
            let file = export::build_files::write(
                toolchain,
                &toolchain.matching(&variants.patterns)?,
                *kind == Kind::Ninja,
                out,
                &command,
            )?;
            output::line(file.to_string_lossy()).map(|()| 0)
        });
    }
    if flags.is_empty() || !manifest.words().is_empty() || !variants.patterns.is_empty() {
        return Err(Error::bad_input("this kind of export takes its target from the flags after `--`")
            .hint("add them, such as `-- --target=arm-none-eabi -mcpu=cortex-m4` or `-- --kiln-variant=NAME`"));
    }
    let request = Request { out, flags, has_cxx: !no_cxx, rust_target: rust_target.as_deref() };
    let file = match kind {
        Kind::Ldc => ldc::export(store, installation, runtime, flags, out)?,
        _ if *installation != Default::default() || *runtime != Default::default() => {
            return Err(Error::bad_input("the options for D go only with `export ldc`").hint("leave them out"));
        }
        _ => export::write(store, &crate::driver::compiler_for(store, flags)?, *kind, &request)?,
    };
    output::line(file.to_string_lossy())?;
    Ok(0)
}
