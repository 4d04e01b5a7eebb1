//! What a link of firmware needs for the user's own options.

pub mod headers;
mod start;

use std::path::Path;

use super::call::Call;
use super::invocation::Invocation;
use super::supply::Supplied;
use crate::base::{Error, Result};
use crate::runtime::platform::bare_metal;
use crate::runtime::recipe::instrumentation::{firmware, sections};
use crate::runtime::recipe::startup;
use crate::runtime::sysroot::{Extent, Instrumentation};
use crate::runtime::{Libc, Linker, Printf, Runtime};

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
        call.before.extend(["-L".into(), libraries.clone().into()]);
    }
    if !invocation.links() || invocation.linker.is_relocatable || supplied.parts.c < Extent::Libraries {
        return Ok(());
    }
    add_float_conversions(call, invocation, runtime)?;
    // musl-embedded has none, nor has the export of an earlier release.
    if libraries.join(startup::ADAPTERS).is_file() && !invocation.wants_board() && !invocation.is_shared() {
        start::add(call, invocation, runtime, &libraries);
        call.link.libraries.extend(["-Wl,--no-whole-archive".into(), format!("-l:{}", startup::ADAPTERS)]);
        // It comes last, so that `-lnosys -lrtos` takes the RTOS's own `usleep`.
        let names_stubs =
            invocation.linker.libraries().any(|name| name.starts_with("nosys") || name.starts_with("gloss"));
        call.link
            .libraries
            .extend((names_stubs && libraries.join("libnoposix.a").is_file()).then(|| "-lnoposix".into()));
    }
    if supplied.parts.cxx == Extent::Libraries && invocation.has_default_libraries() {
        // Only `c++` adds it, and `cc -lstdc++` needs it too.
        call.link.libraries.extend(["-Wl,--no-whole-archive".into(), "-lm".into()]);
    }
    Ok(())
}

pub fn prepare_instrumented(call: &mut Call, supplied: &Supplied) {
    let Instrumentation { profile, ubsan, .. } = supplied.parts.instrumentation;
    if profile {
        vouch_for_counters(call);
    }
    if profile && supplied.runtime.options.linker != Linker::Lld {
        // So that a script's `INCLUDE` finds `profile.ld`.
        call.before.extend(["-L".into(), supplied.sysroot.join("lib").into()]);
    }
    if ubsan {
        // An `-lc` of the user's would give picolibc's handlers, which lack some checks and always stop the program.
        let names_libc =
            |word: &str| word.split(',').any(|part| ["-lc", "-lg", "-lc_nano", "-lg_nano"].contains(&part));
        call.insert_before_given(names_libc, format!("-l:{}", firmware::UBSAN));
    }
}

/// The script need not include `profile.ld`, since the link places the counters and the image is checked.
pub fn vouch_for_counters(call: &mut Call) {
    call.before.push(format!("-Wl,--defsym={}=1", sections::SIGN_OF_SCRIPT).into());
}

/// `-u _printf_float` is newlib-nano's way to ask for them. The other libraries have them, unless built without.
fn add_float_conversions(call: &mut Call, invocation: &Invocation, runtime: &Runtime) -> Result<()> {
    let Runtime { options, .. } = runtime;
    let lacks_floats = !matches!(options.printf, Printf::Double | Printf::Float);
    for function in ["printf", "scanf"] {
        let symbol = format!("_{function}_float");
        match options.libc {
            _ if !lacks_floats || !invocation.asks_for_symbol(&symbol) => {}
            Libc::Picolibc => call.after.push(format!("-Wl,--defsym=vf{function}=__d_vf{function}").into()),
            Libc::Newlib | Libc::NewlibNano => {
                return Err(Error::bad_input(format!(
                    "the link asks for `{symbol}`, which this {} lacks",
                    options.libc
                ))
                .detail(format!("it is built with `printf = \"{}\"`", options.printf))
                .hint(format!("leave out that setting, or `-u {symbol}`")));
            }
            _ => {}
        }
    }
    Ok(())
}
