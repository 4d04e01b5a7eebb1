//! The small libraries that `run` has a loader preload.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::base::{Result, process, tree};
use crate::clang::Compiler;
use crate::store::Store;

pub const VARIABLE: &str = "LD_PRELOAD";
/// The library of `run --host`, which the commands below that inherit.
pub const SHIM: &str = "crosskiln-shim.so";

/// The variable's value: the user's libraries, with one of ours before or after them.
pub fn list(first: Option<PathBuf>, last: Option<PathBuf>) -> OsString {
    let all = std::env::var_os(VARIABLE).unwrap_or_default();
    let is_users = |library: &Path| !library.ends_with(SHIM) && library != Path::new("");
    let of_user = std::env::split_paths(&all).filter(|library| is_users(library));
    Vec::from_iter(first.into_iter().chain(of_user).chain(last).map(OsString::from)).join(":".as_ref())
}

pub fn build(store: &Store, source: &str, flags: &[String], library: &Path) -> Result<()> {
    let file = library.with_extension("c");
    tree::write(&file, source)?;
    let mut clang = Compiler::find(store)?.command();
    clang.args(flags).args(["-O1", "-ffreestanding", "-fPIC", "-shared", "-nostdlib", "-fuse-ld=lld"]);
    process::stdout(clang.arg(file).arg("-o").arg(library)).map(drop)
}
