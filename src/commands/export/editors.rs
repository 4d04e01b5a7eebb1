//! Flags for clangd and clang-tidy, which read a compile's command line and never run the compiler's script.

use super::Export;
use crate::base::{Result, words};
use crate::clang::{Arg, args};
use crate::machine::inspect::linker_line::passed_to_linker;
use crate::machine::{Flags, glibc};
use crate::runtime::{Runtime, Wish};

pub struct Editors {
    /// The sysroot first, and then the C++ library.
    headers: Vec<String>,
    /// The export's own, as far as a compile reads them.
    flags: Vec<Arg>,
}

impl Editors {
    pub fn new(export: &Export, runtime: &Runtime) -> Result<Self> {
        let mut flags = args::parse(&args::expand_response_files(export.flags)?);
        flags.retain(|arg| {
            let is_specs = arg.flag().is_some_and(|flag| flag.trim_start_matches('-').starts_with("specs="));
            !matches!(arg, Arg::Input(_)) && passed_to_linker(arg).is_none() && !is_specs
        });
        for arg in &mut flags {
            if let Arg::Flag(flag) = arg {
                flag.truncate(glibc::split(flag).0.len());
            }
        }
        let whole_triple = export.target.added_flags.iter().filter(|flag| flag.starts_with("--target="));
        flags.extend(whole_triple.cloned().map(Arg::Flag));
        flags.push(Arg::Flag(export.prefix_headers()));
        Ok(Self { headers: runtime.link(&export.own_sysroot(), &Wish::default())?.compile, flags })
    }

    /// What a build system puts on each command line: the headers and the target. `support/editors.sh` takes them off.
    pub fn for_command_line(&self) -> Vec<String> {
        let own_sysroot = words(self.flags.iter().filter_map(Arg::flag).filter(|flag| flag.starts_with("--sysroot=")));
        let (start, end) = (words(["--start-no-unused-arguments"]), words(["--end-no-unused-arguments"]));
        [start, self.headers.clone(), own_sysroot, Flags::of(&self.flags).for_program(), end].concat()
    }

    /// The text of `clang.cfg`, which clang's tools read by themselves in the folder of a command's compiler.
    pub fn config(&self) -> String {
        let flags = args::expand_config_files(self.flags.clone()).unwrap_or_default();
        let own = flags.iter().filter(|arg| !arg.flag().is_some_and(|flag| flag.starts_with("--config=")));
        let lines = self.headers.iter().cloned().chain(own.flat_map(Arg::words)).map(|word| args::config_line(&word));
        format!("# Written by `crosskiln export`, for clangd and clang-tidy.\n{}", String::from_iter(lines))
    }
}
