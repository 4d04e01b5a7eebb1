//! Where a linker script must put a profile's sections.
//!
//! As orphans they would lie in RAM where start-up code neither copies nor zeroes. So they go into `.data`, between
//! the symbols that the linker would give to sections of their own.

pub const COUNTERS: &str = "__llvm_prf_cnts";
/// The records of the functions. They are marked as writable, and are never written.
pub const RECORDS: &str = "__llvm_prf_data";
/// The names of the functions. `llvm-cov` needs this one to stay a section of its own.
pub const NAMES: &str = "__llvm_prf_names";
/// The sections that change as the program runs, the most strictly aligned first.
pub const VARIABLES: [&str; 4] = ["__llvm_prf_vnds", COUNTERS, "__llvm_prf_bits", "__llvm_prf_vals"];

/// The file that a script of the user's includes in its `.data`.
pub const SCRIPT: &str = "profile.ld";
/// The profile runtime needs this symbol, so that a link with a script that lacks that file fails, and says why.
pub const SIGN_OF_SCRIPT: &str = "__data_section_must_INCLUDE_profile_ld";

/// Shows that an image has counters, once they have joined another section.
pub const SIGN_OF_COUNTERS: &str = "__crosskiln_counters";

/// The start of the names of the usual sections that one of a profile's can lie among.
pub fn kin(section: &str) -> Option<&'static str> {
    (section == RECORDS).then_some(".rodata").or(VARIABLES.contains(&section).then_some(".data."))
}

/// The statements with which one section joins its kin.
pub fn joined(section: &str) -> String {
    let sign = if section == COUNTERS { format!("{SIGN_OF_COUNTERS} = .;") } else { String::new() };
    format!("{ALIGN} {sign} {} {ALIGN}", placement(section))
}

const ALIGN: &str = ". = ALIGN(8);";

/// The statements for one section, at a place that is aligned to 8 bytes.
fn placement(section: &str) -> String {
    format!("PROVIDE(__start_{section} = .); *({section}) PROVIDE(__stop_{section} = .);")
}

/// The statements for the records and the variables, in `.data`. They add no byte to firmware without a profile.
pub fn all_placements() -> String {
    let lines = [RECORDS].into_iter().chain(VARIABLES).map(placement);
    lines.chain([format!("PROVIDE({SIGN_OF_SCRIPT} = .);")]).map(|line| format!("\t\t{line}\n")).collect()
}

pub fn script() -> String {
    format!("/* Written by crosskiln. `INCLUDE` it in `.data`. */\n\t\t{ALIGN}\n{}\t\t{ALIGN}\n", all_placements())
}
