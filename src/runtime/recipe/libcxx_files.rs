//! libc++'s files: `<fstream>` and `<filesystem>`.

use super::cmake::switch;
use crate::engine::Fix;
use crate::runtime::Runtime;

pub(super) fn args(runtime: &Runtime) -> Vec<String> {
    vec![switch("LIBCXX_ENABLE_FILESYSTEM", runtime.target.system.has_os())]
}

pub(super) fn fixes(_runtime: &Runtime) -> Vec<Fix> {
    Vec::new()
}
