//! Folders of the host that a cross build names by mistake, such as `-I/usr/include`.

use std::path::Path;

use super::call::Call;
use crate::base::{Error, host, report};
use crate::clang::{Arg, args};
use crate::runtime::sysroot::Existing;

pub fn is_hosts(folder: &Path, existing: Option<&Existing>) -> bool {
    host::is_system_folder(folder) && !existing.is_some_and(|existing| existing.holds(folder))
}

/// Has host folders searched after the target's, so that the host's C library hides none of the target's files.
/// Returns whether an `-L` names one, in which case the runtime's folders must go before it.
pub fn search_last(call: &mut Call, args: &[Arg], existing: Option<&Existing>) -> bool {
    let mut has_libraries = false;
    for (option, folder) in args::search_folders(args).filter(|(_, folder)| is_hosts(Path::new(folder), existing)) {
        let mistake = Error::failed(format!("`{option}{folder}` names a folder of the host, in a cross build"));
        report::warning(&mistake.hint("remove it; `crosskiln doctor -- FLAGS` finds where such paths come from"));
        has_libraries |= option == "-L";
        if option != "-L" {
            call.demote_include_folder(folder);
        }
    }
    has_libraries
}
