//! Symbols that nothing will supply.
//!
//! An object's other undefined symbols may be the program's own or its linker script's, so only the names that a
//! compiler or a library's headers would have put there are looked for in the runtime.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::{File, Findings};
use crate::base::{Result, fixed_regex, host, quoted_list, tree};
use crate::engine::{Engine, Settings};
use crate::machine::Target;
use crate::machine::inspect::{Mapped, Symbols};
use crate::runtime::Runtime;
use crate::runtime::sysroot::{self, Existing, Extent, Parts};

static OF_C_RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex::text(concat!(
        // Compilers' helpers.
        "^(__(gnu|aeabi|aarch64|riscv|sync|atomic|emutls)_.*|__[a-z]+([qhsdtxb][ifc]){1,2}[0-9]?",
        // What other C libraries' headers refer to.
        "|_(global_)?impure_ptr|_ctype_|__(errno|getreent)|__(errno|ctype|locale|isoc[0-9]+)_.*|__assert_fail)$",
    ))
});
static OF_CXX_RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex::text(
        "^(_Unwind_|__gxx_|__gnu_unwind_|__aeabi_unwind_|__cxa_|_Z(T[VIST])?N?K?(St|S[absiod]|9__gnu_cxx|10__cxxabiv1))",
    )
});

/// Checks the undefined symbols of the `needy` files. Any of the `files` may define them.
pub fn check(
    runtime: &Runtime,
    files: &[File],
    needy: &[&File],
    target: &Target,
    findings: &mut Findings,
) -> Result<()> {
    let tables = files.iter().map(|file| file.bytes.symbols(&file.name)).collect::<Result<Vec<_>>>()?;
    let mut supplied: HashSet<String> = tables.iter().flatten().flat_map(|symbols| symbols.defined.clone()).collect();
    let for_target = needy.iter().flat_map(|file| file.codes()).filter(|(_, code)| code.arch == target.code.arch);
    let for_target: HashSet<&str> = for_target.map(|(object, _)| object.name.as_str()).collect();
    let is_for_target = |symbols: &&Symbols| for_target.contains(symbols.name.as_str());
    let missing = |symbols: &Symbols, supplied: &HashSet<String>| -> Vec<String> {
        let is_runtimes = |name: &str| OF_C_RUNTIME.is_match(name) || OF_CXX_RUNTIME.is_match(name);
        let is_missing =
            |name: &&String| !supplied.contains(name.split('@').next().unwrap_or(name)) && is_runtimes(name);
        symbols.undefined.iter().filter(is_missing).cloned().collect()
    };

    let ours = tables.iter().flatten().filter(is_for_target);
    let wanted: Vec<String> = ours.flat_map(|symbols| missing(symbols, &supplied)).collect();
    if !wanted.is_empty() && host::IS_WINDOWS {
        needy.iter().for_each(|file| findings.skip(&file.name, "the helpers that it calls", "that takes a build"));
        return Ok(());
    }
    if !wanted.is_empty() {
        supplied.extend(runtime_symbols(runtime, wanted.iter().any(|name| OF_CXX_RUNTIME.is_match(name)))?);
    }
    for table in &tables {
        let found = table.iter().filter(is_for_target).map(|symbols| {
            let names = missing(symbols, &supplied);
            let cause = format!("neither the runtime nor these files define {}", quoted_list(&names));
            (symbols.name.clone(), (!names.is_empty()).then_some(cause).into_iter().collect())
        });
        let hint = "it was built for another compiler's runtime or another C library; build it with `crosskiln cc`, or define these";
        findings.add("needs symbols that nothing will supply", hint, found);
    }
    Ok(())
}

/// The symbols defined by the runtime that `cc` would link. That runtime is built if need be.
fn runtime_symbols(runtime: &Runtime, has_cxx: bool) -> Result<Vec<String>> {
    let cxx = if has_cxx { Extent::Libraries } else { Extent::Nothing };
    let task = sysroot::task(runtime, Parts { c: Extent::Libraries, cxx, ..Parts::default() })?;
    let folder = Engine::new(runtime.store, runtime.compiler, Settings::from_env()?).build(&task)?;
    let mut libraries: Vec<PathBuf> =
        tree::files_except(&folder, |name| name == "include")?.iter().map(|file| folder.join(file)).collect();
    let existing = Existing::of(runtime)?;
    if let Some(ndk) = existing.as_ref().and_then(|existing| existing.ndk.as_ref()) {
        let names = ["libc.so", "libm.so", "libdl.so", "libc++_shared.so"];
        let shared = ndk.library_folders().into_iter().flat_map(|folder| names.map(|name| folder.join(name)));
        libraries.extend(shared.filter(|file| file.is_file()).chain(ndk.helpers.clone()));
    } else if let Some(existing) = existing {
        let folders = sysroot::library_folders(&existing.root, &runtime.target.code).into_iter().chain(existing.gcc);
        let names = ["libc.a", "libc.so.6", "libc.so", "libm.so.6", "libgcc.a", "libgcc_s.so.1", "libstdc++.so"];
        libraries.extend(folders.flat_map(|folder| names.map(|name| folder.join(name))).filter(|file| file.is_file()));
    }
    let mut defined = Vec::new();
    for library in libraries {
        let table = Mapped::open(&library)?.symbols(&library.to_string_lossy())?;
        defined.extend(table.into_iter().flat_map(|symbols| symbols.defined));
    }
    Ok(defined)
}
