//! The `export` command.

use std::path::PathBuf;

use clap::Args;

use super::output;
use crate::compiler::Compiler;
use crate::error::Result;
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
}

pub fn run(store: &Store, args: &ExportArgs) -> Result<u8> {
    let ExportArgs { kind, out, no_cxx, rust_target, flags } = args;
    let request = Request { kind: *kind, out, flags, has_cxx: !no_cxx, rust_target: rust_target.as_deref() };
    output::line(export::write(store, &Compiler::find(store)?, &request)?.to_string_lossy())?;
    Ok(0)
}
