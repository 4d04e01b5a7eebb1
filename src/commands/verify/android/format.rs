//! What the loader demands of a file's headers and hash tables.

use object::elf;

use super::When::{Always, InAppsThatTarget, OnDevicesBelow, OnDevicesFrom};
use super::{Fault, Library, file_name};
use crate::machine::inspect::Flaw;

const GNU_HASH: u32 = 23;
const LINK_AGAIN: &str = "link it again, and look at any tool that changes it afterwards";

pub fn faults(library: &Library) -> Vec<Fault> {
    let loading = &library.loading;
    if loading.dynamic.is_empty() {
        return vec![Fault::new(
            Always,
            "it has no dynamic segment",
            "link it with `-shared`; a file of debug information is no library",
        )];
    }
    // The kernel maps a program, and reads neither its sections nor its notes.
    let mut faults: Vec<Fault> = loading.flaws.iter().map(|flaw| of_flaw(*flaw)).collect();
    faults.retain(|fault| !loading.is_program || matches!(fault.when, Always));
    let mut add =
        |is_broken: bool, when, cause: &str, hint| faults.extend(is_broken.then(|| Fault::new(when, cause, hint)));
    add(
        !loading.is_position_independent,
        OnDevicesFrom(21),
        "it is not position-independent",
        "compile it with `-fPIE`, and link it with `-pie`",
    );
    let loader = loading.interpreter.as_deref().filter(|_| loading.is_program);
    let wanted = if library.arch.is_64_bit() { "64" } else { "" };
    let is_androids = |path: &str| {
        let kind = file_name(path).strip_prefix("linker").and_then(|rest| rest.strip_suffix(wanted));
        kind.is_some_and(|kind| ["", "_asan", "_hwasan"].contains(&kind))
    };
    add(
        loader.is_some_and(|path| !is_androids(path)),
        Always,
        &format!("it asks for the loader `{}`, which Android lacks", loader.unwrap_or_default()),
        "it was linked for another system; link it with `crosskiln cc`",
    );
    add(
        loading.has(elf::DT_GNU_HASH) && !loading.has(elf::DT_HASH),
        OnDevicesBelow(GNU_HASH),
        &format!("it has only a GNU hash table, which the loader reads from API level {GNU_HASH} on"),
        "link it with `-Wl,--hash-style=both`, or raise the level",
    );
    add(
        !loading.is_program && loading.loads.iter().any(|load| load.is_writable() && load.is_executable()),
        InAppsThatTarget(26),
        "it has a segment that is both writable and executable",
        "link it without `-N`, and look for a section with the flags `awx`",
    );
    add(
        loading.uses_unique_symbols,
        Always,
        "it uses symbols with the binding `STB_GNU_UNIQUE`, which the loader does not look at",
        "compile it with clang, or with GCC's `-fno-gnu-unique`",
    );
    faults
}

fn of_flaw(flaw: Flaw) -> Fault {
    const STRIP: &str = "strip it with `llvm-strip`, which keeps the section headers";
    let (when, cause, hint) = match flaw {
        Flaw::UnknownVersion => (Always, "its ELF header has an unknown version", LINK_AGAIN),
        Flaw::SegmentPastEnd => {
            (Always, "a segment reaches past the end of the file", "it was cut short; copy or link it again")
        }
        Flaw::ProgramHeadersNotLoaded => (
            Always,
            "its program headers are in no loaded segment",
            "link it without `-n`, `-N` or a script that leaves them out",
        ),
        Flaw::UnreadableHashTable => (Always, "it has no usable hash table of its symbols", LINK_AGAIN),
        Flaw::UnreadableSymbols => (Always, "its dynamic symbols or their names are missing or damaged", LINK_AGAIN),
        Flaw::UnreadableRelocations => (Always, "a table of its relocations is damaged", LINK_AGAIN),
        Flaw::NoSectionHeaders => (OnDevicesFrom(24), "it has no section headers", STRIP),
        Flaw::NoDynamicSection => (OnDevicesFrom(24), "its section headers lack `.dynamic` or its strings", STRIP),
        Flaw::NoSectionNames => (InAppsThatTarget(26), "its ELF header names no table of section names", STRIP),
        Flaw::DynamicSectionElsewhere => {
            (InAppsThatTarget(26), "its `.dynamic` section is not its dynamic segment", LINK_AGAIN)
        }
        Flaw::NotePastEnd => (InAppsThatTarget(37), "a segment of notes is not wholly in the file", LINK_AGAIN),
    };
    Fault::new(when, cause, hint)
}
