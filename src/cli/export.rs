//! The `export` command.

use std::path::PathBuf;

use clap::Args;

use super::{ldc, output};
use crate::compiler::Compiler;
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
    #[arg(last = true, required = true)]
    flags: Vec<String>,
    #[command(flatten)]
    installation: ldc::Installation,
    #[command(flatten)]
    runtime: ldc::RuntimeArgs,
}

pub fn run(store: &Store, args: &ExportArgs) -> Result<u8> {
    let ExportArgs { kind, out, no_cxx, rust_target, flags, installation, runtime } = args;
    let request = Request { out, flags, has_cxx: !no_cxx, rust_target: rust_target.as_deref() };
    let file = match kind {
        Kind::Ldc => ldc::export(store, installation, runtime, flags, out)?,
        _ if *installation != Default::default() || *runtime != Default::default() => {
            return Err(Error::bad_input("the options for D go only with `export ldc`").hint("leave them out"));
        }
        _ => export::write(store, &Compiler::find(store)?, *kind, &request)?,
    };
    output::line(file.to_string_lossy())?;
    Ok(0)
}
