//! Whether the counters of an instrumented program start at zero, and whether anything writes them out.

use super::{Fault, Layout};
use crate::machine::inspect::image::Section;
use crate::runtime::recipe::instrumentation::sections::{
    NAMES, RECORDS, SCRIPT, SIGN_OF_COUNTERS, SIGN_OF_SCRIPT, VARIABLES,
};

pub(super) fn check(layout: &Layout) -> Vec<Fault> {
    [unread(layout), unplaced(layout), displacing(layout), unwritten(layout), gcov(layout)]
        .into_iter()
        .flatten()
        .collect()
}

pub(super) fn is_profiles(section: &Section) -> bool {
    VARIABLES.contains(&section.name) || section.name == RECORDS
}

pub(super) fn cure() -> String {
    format!("write `INCLUDE {SCRIPT}` in the script's `.data`, before the symbol that marks its end")
}

/// Any runtime finds the counters by symbols of the linker's or of the script's.
fn unread(layout: &Layout) -> Option<Fault> {
    let image = &layout.image;
    let is_instrumented = image.symbol(SIGN_OF_COUNTERS).is_some() || image.sections.iter().any(is_profiles);
    let mut names = image.markers().map(|marker| marker.name).filter(|name| *name != SIGN_OF_SCRIPT);
    let may_find_them = names.any(|name| name.contains("prf") || name.contains("prof"));
    (is_instrumented && !may_find_them && !image.symbols.is_empty()).then(|| {
        Fault::new(
            "has the counters of a profile, and no runtime that reads them",
            "its code was compiled with `-fprofile-instr-generate` or `-fprofile-generate`",
            "link it with crosskiln's libraries, or with your own `libclang_rt.profile.a`",
        )
    })
}

fn unplaced(layout: &Layout) -> Option<Fault> {
    let sections = &layout.image.sections;
    let is_left_out = |section: &&Section| VARIABLES.contains(&section.name) && layout.is_orphan(section);
    let section = sections.iter().find(is_left_out).filter(|_| sections.iter().any(Section::is_copied))?;
    Some(Fault::new(
        format!("has `{}` in RAM where start-up code does not copy it", section.name),
        "the script does not place that section, which holds the counts of a profile",
        cure(),
    ))
}

/// Start-up code may copy the variables from a symbol at the end of the code, which then marks the names.
fn displacing(layout: &Layout) -> Option<Fault> {
    let (image, script) = (&layout.image, layout.script);
    let names = image.loaded().find(|section| section.name == NAMES && layout.is_orphan(section))?;
    let later = image.loaded().filter(|section| section.load_address >= names.loaded_at().end);
    let data = later.min_by_key(|section| section.load_address).filter(|section| section.is_copied())?;
    let asks_for_address = script
        .words
        .windows(3)
        .any(|words| matches!(words, [call, _, name] if call == "LOADADDR" && name == data.name));
    let is_marked = image.markers().any(|marker| {
        (names.loaded_at().end..=data.load_address).contains(&marker.place.start) && !marker.name.ends_with(NAMES)
    });
    (!asks_for_address && !is_marked).then(|| {
        Fault::new(
            format!("has `{NAMES}` where start-up code looks for the initial values of `{}`", data.name),
            "the script does not place that section, and the linker put it after the end of the code",
            format!("set the symbol that the values are copied from to `LOADADDR({})`", data.name),
        )
    })
}

/// `exit` writes the profile through a hook in this function.
const END_OF_EXIT: &str = "__end_of_exit";

fn has_any(layout: &Layout, names: &[&str]) -> bool {
    names.iter().any(|name| layout.image.symbol(name).is_some())
}

fn unwritten(layout: &Layout) -> Option<Fault> {
    let writers = [END_OF_EXIT, "__llvm_profile_write_file", "__llvm_profile_dump", "__llvm_profile_write_buffer"];
    (has_any(layout, &["__crosskiln_has_profile"]) && !has_any(layout, &writers)).then(|| {
        Fault::new(
            "never writes its profile",
            "it is instrumented, and calls neither `exit` nor a function that writes the profile",
            "call `__llvm_profile_write_file` or `__llvm_profile_write_buffer`; if a debugger is to call the first, \
             link with `-u __llvm_profile_write_file`",
        )
    })
}

fn gcov(layout: &Layout) -> Option<Fault> {
    layout.image.symbol("__crosskiln_has_gcov")?;
    let starts_table = |name: &str| name.contains("init_array") && !name.contains("preinit") && !name.contains("end");
    let mut tables = layout.image.markers().filter(|marker| starts_table(marker.name));
    if !has_any(layout, &["__libc_init_array"]) && !tables.any(|marker| layout.refers_to(marker.place.start)) {
        return Some(Fault::new(
            "runs no constructors, and so would write no `.gcda` file",
            "each file that is compiled with `--coverage` registers its counters in a constructor",
            "call `__libc_init_array` before `main`",
        ));
    }
    (!has_any(layout, &[END_OF_EXIT, "__gcov_dump"])).then(|| {
        Fault::new(
            "never writes its `.gcda` files",
            "it is compiled with `--coverage`, and calls neither `exit` nor `__gcov_dump`",
            "call one of those; if a debugger is to do that, link with `-u __gcov_dump`",
        )
    })
}
