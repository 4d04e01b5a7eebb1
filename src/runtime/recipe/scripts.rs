//! Turns the C library's linker script, which is for lld, into the one that we ship for the chosen linker.
//!
//! The rules go by the script's sections. They do not rely on upstream's lines for other linkers, whose form changes.

use super::instrumentation::sections;
use super::startup;
use crate::engine::Rule;
use crate::machine::{Arch, Property};
use crate::runtime::{Libc, Linker, Runtime};

/// picolibc's names for the numbers in its scripts.
pub(super) const MEMORY_NAMES: [&str; 7] =
    ["boot_flash_addr", "boot_flash_size", "flash_addr", "flash_size", "ram_addr", "ram_size", "stack_size"];

const START_OF_SECTIONS: &str = r"(?m)^SECTIONS\s*\{";

/// Left as orphans, these would go where each linker likes: eld puts them before the vector table.
const FLASH_SECTIONS: &str = "\t.crosskiln.note : { KEEP(*(.crosskiln.note)) } >flash AT>flash\n\
                              \t.note.gnu.build-id : { *(.note.gnu.build-id) } >flash AT>flash\n\
                              \t.note.gnu.property : { *(.note.gnu.property) } >flash AT>flash\n\
                              \t__lcxx_override : { *(__lcxx_override) } >flash AT>flash\n";

pub(super) fn rules(runtime: &Runtime) -> Vec<Rule> {
    let is_picolibc = runtime.options.libc == Libc::Picolibc;
    let (linker, mut rules) = (runtime.options.script_linker(), placeholders(runtime));
    rules.push(Rule::required("`.rodata`", r"(?m)^[ \t]*\.rodata\s*:", &format!("{FLASH_SECTIONS}$0")));
    let with_profile = format!("$0\n{}", sections::all_placements());
    rules.push(Rule::required("`.data`", r"(?m)^[ \t]*\.data\s*:[^{]*\{", &with_profile));
    if is_picolibc {
        // As an orphan, `.noinit` would lie in the heap.
        rules.push(Rule::required("`.preserve`", r"KEEP\s*\(\*\(\.preserve\)\)[^}]*", "$0\t*(.noinit .noinit.*)\n\t"));
    }
    if runtime.target.code.is_on(Property::ShadowCallStack) {
        // The shadow stack grows up towards the ordinary stack, and so needs no memory or size of its own.
        rules.push(discard("*(.bss.__shadow_stack)"));
        rules.push(Rule::optional(r"\z", "__shadow_stack = __heap_end;\n"));
    }
    if linker != Linker::Lld {
        // Upstream's lines for other linkers, which are comments, would get in the way of the rules below.
        rules.push(Rule::optional(r"(?s)/\* For ld\.bfd:.*?\*/|(?m-s)^[ \t]*#.*\n", ""));
    }
    if linker != Linker::Lld || !is_picolibc {
        // Only lld may advance over `.tbss`, which is also the first thread's storage.
        let segment = if is_picolibc { "ram" } else { "bss" };
        let space =
            format!("\t.tbss_space (NOLOAD) : {{ . += SIZEOF(.tbss) + ALIGNOF(.tbss); }} >ram AT>ram :{segment}");
        rules.push(Rule::required("`.bss`", r"(?m)^[ \t]*\.bss \(NOLOAD\)", &format!("{space}\n$0")));
    }
    match linker {
        Linker::Lld => {}
        // eld starts the unwind table at the start of the section, whatever padding the script puts before it.
        Linker::Eld => rules.push(Rule::optional(r"ALIGN\(\d+\)(;\s*PROVIDE\s*\(\s*__exidx_start)", "ALIGN(4)$1")),
        Linker::Bfd => rules.extend(for_gnu_ld(is_picolibc)),
    }
    rules
}

/// The value of each of `MEMORY_NAMES`, in hexadecimal.
pub(super) fn memory_numbers(runtime: &Runtime) -> [String; 7] {
    let memory = startup::memory(runtime);
    let (boot, flash, ram) = (memory.boot.unwrap_or(memory.flash), memory.flash, memory.ram);
    [boot.start, boot.size, flash.start, flash.size, ram.start, ram.size, memory.stack_size].map(|n| format!("{n:#x}"))
}

fn placeholders(runtime: &Runtime) -> Vec<Rule> {
    let fill = |name: &str, value: &str| Rule::optional(&format!("%{name}%"), value);
    let numbers = MEMORY_NAMES.iter().zip(memory_numbers(runtime));
    let mut rules = Vec::from_iter(numbers.map(|(name, value)| fill(name, &value)));
    rules.push(fill("boot_region", if startup::memory(runtime).boot.is_some() { "boot_flash" } else { "flash" }));
    rules.push(fill("pointer_pair", if runtime.target.code.arch == Arch::Aarch64 { "16" } else { "8" }));
    rules
}

fn for_gnu_ld(is_picolibc: bool) -> Vec<Rule> {
    // GNU ld takes only a constant as a section's alignment.
    let tdata_alignment = |with: &str| Rule::required("`.tdata`", r"(?m)^([ \t]*\.tdata\s*:)\s*ALIGN\([^{]*\{", with);
    if !is_picolibc {
        // The unwind table of newlib's setjmp names a routine of the unwinder, which C programs lack. Only lld lets
        // that pass.
        return vec![tdata_alignment("$1 {"), discard("*libc_a-setjmp.o(.ARM.exidx*)")];
    }
    vec![
        // One copy fills `.data` and `.tdata`, so they need the same padding in flash as in RAM.
        tdata_alignment("$1 ALIGN_WITH_INPUT {"),
        Rule::required("`.data`", r"(?m)^([ \t]*\.data\s*:)\s*\{", "$1 ALIGN_WITH_INPUT {"),
        Rule::optional(r"(\.tls_space \(NOLOAD\)\s*:)\s*ALIGN\([^{]*\{", "$1 {"),
        // The initial values of the thread-locals need a segment of their own.
        Rule::required("the `tls` segment", r"\btls PT_TLS;", "tls_init PT_TLS;\n\t$0"),
        Rule::required("the segment of `.tdata`", r"(?m)^([ \t]*\.tdata\s*:[^}]*\}[^:\n]*):tls\b", "$1:tls_init"),
    ]
}

fn discard(sections: &str) -> Rule {
    Rule::required("`SECTIONS`", START_OF_SECTIONS, &format!("$0\n\t/DISCARD/ : {{ {sections} }}"))
}
