//! Chooses start-up code and a heap that suit the user's linker script.

use std::collections::HashSet;
use std::path::Path;

use crate::commands::driver::arguments::SEMIHOSTED;
use crate::commands::driver::call::Call;
use crate::commands::driver::invocation::Invocation;
use crate::machine::inspect::symbol_names;
use crate::runtime::recipe::gcc_names;
use crate::runtime::{Libc, Runtime};

/// Where `.data` is copied from. Our start-up code needs it, and scripts for GCC have other names for it.
const SIGN_OF_OURS: &str = "__data_source";
const ENTRIES: [&str; 2] = ["_start", "_mainCRTStartup"];

/// `folder` has the runtime's libraries.
pub fn add(call: &mut Call, invocation: &Invocation, runtime: &Runtime, folder: &Path) {
    let script = invocation.linker.script(Some(folder.to_owned()));
    let (is_partial, lays_out) = (script.is_partial, script.replaces_layout());
    let stated_entry = script.words.windows(3).rev().find_map(|words| match words {
        [command, _, symbol] if command == "ENTRY" => Some(symbol.clone()),
        _ => None,
    });
    let words = invocation.linker.words_with_symbols(script);
    let names = HashSet::<&str>::from_iter(words.iter().flat_map(|word| symbol_names(word)));
    let file = |name: &str| folder.join(name).to_string_lossy().into_owned();
    let is_semihosted = invocation.has_any(&[SEMIHOSTED]);
    let needs_start = invocation.has_start_files() && !invocation.names_start_file();

    if is_partial || names.contains(SIGN_OF_OURS) {
        call.link.start_file = (needs_start && is_semihosted).then(|| file("crt0-semihost.o"));
        return;
    }
    if runtime.options.libc == Libc::Picolibc && !names.contains("__heap_start") && (names.contains("end") || !lays_out)
    {
        call.link.libraries.extend(["-Xlinker".into(), file(gcc_names::HEAP_SCRIPT)]);
    }
    let is_riscv = runtime.target.code.arch.is_riscv();
    if is_riscv && runtime.options.libc != Libc::Picolibc && invocation.has_default_libraries() {
        // GCC links it on RISC-V, so programs define only the system calls that they use.
        call.link.libraries.push("-lgloss".into());
    }
    if !needs_start {
        return;
    }
    let name = if is_semihosted { "rdimon" } else { "gcc" };
    let entry = invocation.entry().or(stated_entry);
    if entry.is_none_or(|symbol| ENTRIES.contains(&symbol.as_str())) {
        call.link.start_file = Some(file(&format!("{name}-crt0.o")));
    } else {
        // From an archive it comes only if reset code jumps to it. Otherwise even its references would cost bytes.
        call.before.push("-nostartfiles".into());
        call.link.libraries.insert(0, format!("-lcrt0-{name}"));
    }
    if !lays_out && !is_riscv {
        // GNU ld's own script has these.
        call.before.push("-Wl,--defsym=__bss_start__=__bss_start,--defsym=__bss_end__=_end".into());
    }
}
