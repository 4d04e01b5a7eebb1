//! `ld`, called directly. It links through `cc`, so that GNU's scripts and options work, and the image is checked.

use super::{Toolset, answers};
use crate::base::{Result, words};
use crate::commands::driver::{self, Manner, PREFIX};
use crate::machine::Arch;
use crate::machine::inspect::linker_line::LinkerLine;

pub fn run(tools: &Toolset) -> Result<u8> {
    let given = tools.words()?;
    let line = LinkerLine::read(&given);
    let has = |options: &[&str]| given.iter().any(|word| options.contains(&word.as_str()));
    if has(&["--version", "-version"]) || (has(&["-v", "-V"]) && !line.has_inputs()) {
        return answers::binutils_version(tools, "ld");
    }
    // No option names the chip, so the objects choose it.
    let emulates =
        |bits: &str| given.iter().any(|word| word.trim_start_matches("-m").starts_with(&format!("elf{bits}lriscv")));
    let arch = match tools.arch {
        arch if arch.is_riscv() && emulates("32") => Arch::Riscv32,
        arch if arch.is_riscv() && emulates("64") => Arch::Riscv64,
        arch => arch,
    };
    let mut all =
        words([&format!("--target={}", arch.family()), "--kiln-libc=newlib", "-Qunused-arguments", "-nostdlib"]);
    all.extend(tools.preset.iter().filter(|flag| flag.starts_with(PREFIX)).cloned());
    all.extend(has(&["-EB"]).then(|| "-mbig-endian".into()));
    let mut rest = given.iter();
    while let Some(word) = rest.next() {
        // As clang's own options, the folders come before the runtime's: a project may have its own `libc.a`.
        match word.strip_prefix("-L").or(word.strip_prefix("--library-path").map(|rest| rest.trim_start_matches('='))) {
            Some("") => all.extend(rest.next().map(|folder| format!("-L{folder}"))),
            Some(folder) => all.push(format!("-L{folder}")),
            None if word.starts_with(PREFIX) => all.push(word.clone()),
            None => all.extend(["-Xlinker".into(), word.clone()]),
        }
    }
    // Clang names the output last, whatever the linker was told.
    all.extend(["-o".into(), line.output.unwrap_or("a.out".into())]);
    let link_defaults = words((arch == Arch::Arm).then_some("-mfloat-abi=soft"));
    driver::run_in(Manner { link_defaults, ..Manner::default() }, false, tools.with_original_bytes(all))
}
