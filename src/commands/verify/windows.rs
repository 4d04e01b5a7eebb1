//! Whether Windows can load a program or a DLL: each DLL that it needs must be the system's, or ship with it.

use std::collections::HashMap;

use super::{File, Findings};
use crate::base::{Result, quoted_list, tree};

const SYSTEM_DLLS: &str = include_str!("windows_dlls.txt");
/// The start of the names under which a program imports the C library.
const UCRT: &str = "api-ms-win-crt-";

/// The starts of the names of other compilers' runtimes.
const RUNTIMES: [&str; 9] =
    ["libgcc", "libstdc++", "libwinpthread", "libc++", "libunwind", "libssp", "vcruntime", "msvcp", "msvcr"];

/// `name` is in lower case.
fn is_systems(name: &str) -> bool {
    let mut listed = SYSTEM_DLLS.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    // The loader maps these names of API sets to its own DLLs.
    ["api-ms-", "ext-ms-"].iter().any(|start| name.starts_with(start))
        || listed.any(|listed| listed == name.strip_suffix(".dll").unwrap_or(name))
}

pub fn check(files: &[File], findings: &mut Findings) -> Result<()> {
    let mut loaded = Vec::new();
    for file in files {
        loaded.extend(file.bytes.windows_imports(&file.name)?.map(|imports| (file, imports)));
    }
    let given = HashMap::<String, _>::from_iter(loaded.iter().map(|one| (tree::name(&one.0.path).to_lowercase(), one)));
    for (file, imports) in &loaded {
        for (dll, names) in &imports.needed {
            let lower = dll.to_lowercase();
            if let Some((supplier, own)) = given.get(&lower) {
                let lacking = Vec::from_iter(names.difference(&own.offered).map(|name| super::inspect::demangle(name)));
                if !lacking.is_empty() {
                    let (what, cause) = (format!("needs what `{}` lacks", supplier.name), quoted_list(lacking));
                    findings.refuse(&file.name, what, format!("it imports {cause}"), "link it again with that DLL");
                }
            } else if is_systems(&lower) {
                findings.leave_to("Windows", if lower.starts_with(UCRT) { "api-ms-win-crt-*.dll" } else { &lower });
            } else {
                let hint = match RUNTIMES.iter().any(|start| lower.starts_with(start)) {
                    true => "ship it and name it here too, or build with `crosskiln cc`, whose runtime needs no DLL",
                    false => "ship it beside the program, and name it here too",
                };
                let cause = "it is neither one of the system's DLLs nor among these files";
                findings.refuse(&file.name, format!("needs `{dll}`, which Windows will not have"), cause, hint);
            }
        }
    }
    Ok(())
}
