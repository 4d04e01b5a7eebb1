//! Whether thread-locals, such as picolibc's `errno`, have memory, and whether anything points the thread pointer at it.

use std::ops::Range;

use super::loading::Memories;
use super::{Fault, Layout, family, overlap};
use crate::base::quoted_list;
use crate::machine::Arch;
use crate::machine::inspect::demangle;
use crate::machine::inspect::image::{Role, Section, Symbol};

/// picolibc's function that sets the thread pointer, and the variable that holds it on cores without the register.
const SETTER: &str = "_set_tls";
const POINTER: &str = "__tls";
/// That variable in our start-up code for newlib, which sets it without the function.
const NEWLIBS_POINTER: &str = "thread_pointer";
/// What Arm code calls to read the thread pointer.
const GETTER: &str = "__aeabi_read_tp";
const HEAP_STARTS: [&str; 3] = ["end", "_end", "__heap_start"];

const SET_UP: &str = "have start-up code call `_init_tls(__tls_base); _set_tls(__tls_base);`, from picolibc's <picotls.h>,\n  \
                      once it has copied `.data` and zeroed `.bss`";
const ROOM: &str = ".tbss_space (NOLOAD) : { . = ADDR(.tbss) + SIZEOF(.tbss); } >RAM";

pub(super) fn check(layout: &Layout) -> Vec<Fault> {
    let image = &layout.image;
    let sections: Vec<&Section> = image.sections.iter().filter(|section| section.is_thread_local).collect();
    let (Some(first), Some(last)) = (sections.first(), sections.last()) else { return Vec::new() };
    let variables = image.symbols.iter().filter(|symbol| symbol.role == Role::ThreadLocal && !symbol.place.is_empty());
    let names = Vec::from_iter(variables.map(|symbol| demangle(symbol.name)));
    let held = if names.is_empty() { String::new() } else { format!(", which holds {}", quoted_list(&names)) };
    let way_round = match names[..] == ["errno"] {
        true => "\n  (with `threads = false` in its variant, picolibc needs none of this)",
        false => {
            "\n  (with newlib, which lacks those two, start-up code must fill the block and set the thread pointer)"
        }
    };
    let blocks = thread_blocks(layout, sections.iter().map(|section| section.alignment).max().unwrap_or(1));

    if let Some(orphan) = sections.iter().find(|section| layout.is_orphan(section)) {
        let set_up = if blocks.is_empty() { format!("\n  and {SET_UP}") } else { String::new() };
        return vec![Fault::new(
            "has thread-locals that its linker script does not place",
            format!("the script has no `{}`{held}", family(orphan)),
            format!("{}{set_up}{way_round}", placement(image.arch)),
        )];
    }
    if blocks.is_empty() && !image.symbols.is_empty() {
        return vec![Fault::new(
            "has thread-locals that nothing sets up",
            format!("no code points the thread pointer at `{}`{held}", family(first)),
            format!("{SET_UP}. The script must define:\n{}{way_round}", symbols(image.arch)),
        )];
    }
    // An RTOS gives each thread a copy, and then the sections are only a template that needs no memory of its own.
    let template = first.place.start..last.place.end;
    let is_template = |block: &u64| template.start.checked_sub(*block).is_some_and(|padding| padding < 64);
    let Some(start) = blocks.into_iter().flatten().find(is_template) else { return Vec::new() };
    let size = template.end.saturating_sub(template.start);
    Vec::from_iter(lacks_memory(layout, first, start..start.saturating_add(size)))
}

/// Whether the firmware has thread-locals, and was not written to have any.
pub(super) fn are_unattended(layout: &Layout) -> bool {
    let image = &layout.image;
    let mut sections = image.sections.iter().filter(|section| section.is_thread_local).peekable();
    let is_there = sections.peek().is_some() && !image.symbols.is_empty();
    // An RTOS that only saves and restores the thread pointer looks like one that sets it.
    let is_unplaced = sections.any(|section| layout.is_orphan(section)) && image.symbol(SETTER).is_none();
    is_there && (is_unplaced || thread_blocks(layout, 1).is_empty())
}

/// Whether the thread pointer may change while the program runs, as it does where each task has its own thread-locals.
pub(super) fn may_be_switched(layout: &Layout) -> bool {
    let image = &layout.image;
    let setter = image.symbol(SETTER).map(|setter| setter.place.start);
    if setter.is_some_and(|start| image.holders_of(start | u64::from(image.is_m_profile)).next().is_some()) {
        return true;
    }
    if image.symbol(NEWLIBS_POINTER).is_some() {
        return layout.flow().calls.iter().any(|(to, _)| Some(*to) == setter);
    }
    let mut blocks = thread_blocks(layout, 1);
    blocks.dedup();
    blocks.len() > 1 || blocks.contains(&None)
}

/// For each place that sets the thread pointer: where the thread-locals then start, if the code shows it.
fn thread_blocks(layout: &Layout, alignment: u64) -> Vec<Option<u64>> {
    let (image, flow) = (&layout.image, layout.flow());
    let place_of = |name| image.symbol(name).map(|symbol| symbol.place.clone());
    let (setter, getter) = (place_of(SETTER), place_of(GETTER));
    let is_within = |function: &Option<Range<u64>>, at: u64| function.as_ref().is_some_and(|place| place.contains(&at));

    // On Arm and AArch64 two words come between the thread pointer and the variables.
    let header = if image.arch.is_riscv() { 0 } else { alignment.max(2 * image.pointer_size() as u64) };
    // The unwinder only puts back the registers that it found.
    let is_in_unwinder = |at: u64| {
        let mut before =
            image.symbols.iter().filter(|symbol| symbol.role == Role::Function && symbol.place.start <= at);
        before.next_back().is_some_and(|function| function.name.contains("libunwind"))
    };
    let writes = flow.thread_pointer_writes.iter();
    let writes =
        writes.filter(|write| !is_within(&setter, write.at) && write.value != Some(0) && !is_in_unwinder(write.at));
    let mut blocks = Vec::from_iter(writes.map(|write| write.value.map(|pointer| pointer.wrapping_add(header))));

    if let Some(start) = setter.as_ref().map(|setter| setter.start) {
        let calls = flow.calls.iter().filter(|(to, call)| *to == start && !is_within(&setter, call.at));
        blocks.extend(calls.map(|(_, call)| call.value));
        // The setter may be called through a pointer.
        let is_pointed_to = || layout.refers_to(start | u64::from(image.is_m_profile)) || layout.refers_to(start | 1);
        blocks.extend((blocks.is_empty() && is_pointed_to()).then_some(None));
    }
    if let Some(getter) = getter {
        let uses_of = |pointer: Range<u64>| flow.constants.iter().filter(move |used| used.value == Some(pointer.start));
        let pointer_uses = Vec::from_iter(place_of(POINTER).into_iter().flat_map(uses_of).map(|used| used.at));
        let is_in_getter = |at: &u64| (getter.start..getter.end.max(getter.start.saturating_add(16))).contains(at);
        // A getter that reads neither the register nor picolibc's variable is the program's own, and knows the answer.
        let is_own = !pointer_uses.iter().chain(&flow.thread_pointer_reads).any(is_in_getter);
        // Start-up code that zeroes `.bss` has the variable's address too, if that comes first.
        let is_at_marker =
            place_of(POINTER).is_some_and(|own| image.markers().any(|marker| marker.place.start == own.start));
        let is_set_directly =
            !is_at_marker && pointer_uses.iter().any(|at| !is_in_getter(at) && !is_within(&setter, *at));
        blocks.extend((is_own || is_set_directly).then_some(None));
    }
    blocks
}

/// `block` is where the thread-locals are while the program runs.
fn lacks_memory(layout: &Layout, first: &Section, block: Range<u64>) -> Option<Fault> {
    let image = &layout.image;
    if Memories::of(layout, image.text()?).is_in_flash(first) {
        return Some(Fault::new(
            "has its thread-locals in flash",
            format!("the thread pointer points at `{}`, at {:#x}", first.name, block.start),
            placement(image.arch),
        ));
    }
    let is_covered = |symbol: &&Symbol| match symbol.role {
        Role::Variable => overlap(&symbol.place, &block),
        Role::Marker => HEAP_STARTS.contains(&symbol.name) && block.contains(&symbol.place.start),
        _ => false,
    };
    let covered = image.symbols.iter().find(is_covered)?;
    let (name, address) = (demangle(covered.name), covered.place.start);
    Some(Fault::new(
        "has thread-locals on top of other variables",
        format!("a linker gives `.tbss` no room of its own, so `{name}` is at {address:#x} too"),
        format!("put `{ROOM}` after the script's `.tbss`"),
    ))
}

/// What a script needs for one thread.
fn placement(arch: Arch) -> String {
    format!(
        "put this between the script's `.data` and `.bss`, with its names for the regions:\n    \
         .tdata : {{ *(.tdata .tdata.*) }} >RAM AT>FLASH\n    \
         .tbss (NOLOAD) : {{ *(.tbss .tbss.*) }} >RAM\n    {ROOM}\n{}",
        symbols(arch)
    )
}

/// The symbols that picolibc's `_init_tls` and `_set_tls` read.
fn symbols(arch: Arch) -> String {
    let header = match arch {
        Arch::Arm => "\n    __arm32_tls_tcb_offset = MAX(8, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)));",
        Arch::Aarch64 => "\n    __arm64_tls_tcb_offset = MAX(16, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)));",
        _ => "",
    };
    format!(
        "    __tls_base = SIZEOF(.tdata) ? ADDR(.tdata) : ADDR(.tbss);\n    \
         __tdata_source = LOADADDR(.tdata); __tdata_size = SIZEOF(.tdata);\n    \
         __tbss_offset = ADDR(.tbss) - __tls_base; __tbss_size = SIZEOF(.tbss);{header}"
    )
}
