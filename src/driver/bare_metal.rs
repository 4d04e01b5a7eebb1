//! The flags with which clang uses a bare-metal runtime.

use std::ffi::OsString;
use std::path::Path;

use super::call::Call;
use super::invocation::Invocation;
use super::supply::Supplied;
use crate::recipe::{Linker, Runtime, startup};
use crate::sysroot::{Extent, linker};

pub fn choose_linker(call: &mut Call, invocation: &Invocation, runtime: &Runtime) {
    call.before.extend(linker::path_flag(runtime).map(OsString::from));
    if runtime.options.linker == Linker::Lld && invocation.linker.only_places_sections() {
        // lld would load the ELF headers at a base address of its own, and refuse a section below that.
        call.before.push("-Wl,--image-base=0,--nmagic".into());
    }
}

pub fn complete(call: &mut Call, invocation: &Invocation, supplied: &Supplied) {
    let Supplied { runtime, parts, sysroot, .. } = supplied;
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
