//! Whether a static musl program is position-independent. It is, unless something in its link rules that out.
//!
//! No loader relocates such a program: musl's `rcrt1.o` does so before `main`.

use crate::clang::{Arg, args};
use crate::machine::inspect::linker_line::{self, LinkerLine};
use crate::runtime::Link;

pub const STATIC_PIE: &str = "-static-pie";

const CODE_MODELS: [&str; 8] = ["-fpic", "-fPIC", "-fpie", "-fPIE", "-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE"];
const OWN_START_UP: [&str; 3] = ["-nostartfiles", "-nostdlib", "--no-standard-libraries"];

pub fn rules_out_pie(args: &[Arg], linker: &LinkerLine) -> bool {
    let flags = || args.iter().filter_map(Arg::flag);
    let last_of = |choices: &[&str]| flags().rfind(|flag| choices.contains(flag));
    last_of(&["-pie", "-no-pie"]) == Some("-no-pie")
        || last_of(&CODE_MODELS).is_some_and(|flag| flag.starts_with("-fno-"))
        || last_of(&OWN_START_UP).is_some()
        || linker.needs_fixed_addresses()
}

impl Link {
    /// For a link that also has the user's `own` flags. Clang has no later flag that undoes `-static-pie`.
    pub fn suited_to(mut self, own: &[String]) -> Self {
        let args = args::parse(own);
        let passed = linker_line::expand(args.iter().filter_map(linker_line::passed_to_linker).flatten());
        if rules_out_pie(&args, &LinkerLine::read(&passed)) {
            self.options.retain(|flag| flag != STATIC_PIE);
        }
        self
    }
}
