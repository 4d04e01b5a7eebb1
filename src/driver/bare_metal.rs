//! The flags with which clang uses a bare-metal runtime.

use std::ffi::OsString;
use std::path::Path;

use super::call::Call;
use super::invocation::Invocation;
use crate::recipe::{Runtime, startup};
use crate::sysroot::{Extent, Parts, linker};

pub fn complete(call: &mut Call, invocation: &Invocation, runtime: &Runtime, parts: &Parts, sysroot: &Path) {
    call.before.extend(["--sysroot".into(), sysroot.into(), "-stdlib=libc++".into()]);
    if invocation.wants_board() {
        call.add_board(sysroot, &startup::memory(runtime), invocation.has_any(&["-mcmse"]));
    }
    if !invocation.links() || !linker::needs_group(runtime.options.linker) {
        return;
    }
    // GNU ld looks for a script only in the folders that come before it, and clang puts the sysroot's after.
    let libraries = sysroot.join("lib");
    let is_ours = |script: &str| !Path::new(script).exists() && libraries.join(script).is_file();
    if invocation.linker.named_scripts().any(is_ours) {
        call.before.extend(["-L".into(), libraries.into()]);
    }
    if invocation.has_default_libraries() {
        call.before.push(linker::START_GROUP.into());
        let libraries = linker::runtime_libraries(parts.cxx == Extent::Libraries);
        call.after.extend(libraries.into_iter().chain([linker::END_GROUP.into()]).map(OsString::from));
    }
}
