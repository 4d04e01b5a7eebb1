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
        let hint = "link it with `-shared`; a file of debug information is no library";
        return vec![Fault::new(Always, "it has no dynamic segment", hint)];
    }
    // The kernel maps a program, and reads neither its sections nor its notes.
    let mut faults: Vec<Fault> = loading.flaws.iter().map(|flaw| of_flaw(*flaw)).collect();
    faults.retain(|fault| !loading.is_program || matches!(fault.when, Always));
    if !loading.is_position_independent {
        let hint = "compile it with `-fPIE`, and link it with `-pie`";
        faults.push(Fault::new(OnDevicesFrom(21), "it is not position-independent", hint));
    }
    let wanted = if library.arch.is_64_bit() { "64" } else { "" };
    let is_androids = |path: &str| {
        let kind = file_name(path).strip_prefix("linker").and_then(|rest| rest.strip_suffix(wanted));
        kind.is_some_and(|kind| ["", "_asan", "_hwasan"].contains(&kind))
    };
    if let Some(loader) = loading.interpreter.as_deref().filter(|path| loading.is_program && !is_androids(path)) {
        let cause = format!("it asks for the loader `{loader}`, which Android lacks");
        faults.push(Fault::new(Always, cause, "it was linked for another system; link it with `crosskiln cc`"));
    }
    if loading.has(elf::DT_GNU_HASH) && !loading.has(elf::DT_HASH) {
        let cause = format!("it has only a GNU hash table, which the loader reads from API level {GNU_HASH} on");
        let hint = "link it with `-Wl,--hash-style=both`, or raise the level";
        faults.push(Fault::new(OnDevicesBelow(GNU_HASH), cause, hint));
    }
    if !loading.is_program && loading.loads.iter().any(|load| load.is_writable() && load.is_executable()) {
        let hint = "link it without `-N`, and look for a section with the flags `awx`";
        faults.push(Fault::new(InAppsThatTarget(26), "it has a segment that is both writable and executable", hint));
    }
    if loading.uses_unique_symbols {
        let cause = "it uses symbols with the binding `STB_GNU_UNIQUE`, which the loader does not look at";
        faults.push(Fault::new(Always, cause, "compile it with clang, or with GCC's `-fno-gnu-unique`"));
    }
    faults
}

fn of_flaw(flaw: Flaw) -> Fault {
    const STRIP: &str = "strip it with `llvm-strip`, which keeps the section headers";
    const CUT_SHORT: &str = "it was cut short; copy or link it again";
    const LOAD_HEADERS: &str = "link it without `-n`, `-N` or a script that leaves them out";
    let (when, cause, hint) = match flaw {
        Flaw::UnknownVersion => (Always, "its ELF header has an unknown version", LINK_AGAIN),
        Flaw::SegmentPastEnd => (Always, "a segment reaches past the end of the file", CUT_SHORT),
        Flaw::ProgramHeadersNotLoaded => (Always, "its program headers are in no loaded segment", LOAD_HEADERS),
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
