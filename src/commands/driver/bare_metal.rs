//! What a link of firmware needs for the user's own options.

use std::path::Path;

use super::call::Call;
use super::invocation::Invocation;
use super::supply::Supplied;
use crate::base::Result;
use crate::runtime::platform::bare_metal;
use crate::runtime::recipe::startup;
use crate::runtime::{Linker, Runtime};

pub fn choose_linker(call: &mut Call, invocation: &Invocation, runtime: &Runtime) {
    call.link = bare_metal::plain_link(runtime.options.linker, Some(runtime.target));
    if runtime.options.linker == Linker::Lld && invocation.linker.only_places_sections() {
        // lld would load the ELF headers at a base address of its own, and refuse a section below that.
        call.before.push("-Wl,--image-base=0,--nmagic".into());
    }
}

pub fn complete(call: &mut Call, invocation: &Invocation, supplied: &Supplied) -> Result<()> {
    let Supplied { runtime, sysroot, .. } = supplied;
    supplied.add_to(call, invocation, Default::default())?;
    if invocation.wants_board() && invocation.has_any(&["-mcmse"]) {
        // lld wants an address for the secure gateways, and the script has none. They get the last 4 KiB of flash.
        let flash = startup::memory(runtime).flash;
        let address = flash.start.saturating_add(flash.size).saturating_sub(4096);
        call.before.push(format!("-Wl,--section-start=.gnu.sgstubs={address:#x}").into());
    }
    // GNU ld looks for a script only in the folders that come before it, and clang puts the sysroot's after.
    let libraries = sysroot.join("lib");
    let is_ours = |script: &str| !Path::new(script).exists() && libraries.join(script).is_file();
    if invocation.links() && runtime.options.linker != Linker::Lld && invocation.linker.named_scripts().any(is_ours) {
        call.before.extend(["-L".into(), libraries.into()]);
    }
    Ok(())
}
