//! The functions that compiled code calls for the atomic operations that a bare-metal core has no instruction for.
//!
//! Each has an archive member of its own. Otherwise a link that took one would get the others too, in place of those in
//! the program's own archives.

use crate::engine::Fix;
use crate::machine::Arch;

const NAME: &str = "atomics";
const BUILTINS: &str = "compiler-rt/lib/builtins";
const FOLDER: &str = "masked_atomics";

const ARITHMETIC: [&str; 6] = ["add", "sub", "and", "or", "xor", "nand"];
const EXTREMES: [&str; 4] = ["min", "max", "umin", "umax"];

/// The functions of `unsized.h`.
#[rustfmt::skip]
const UNSIZED: [&str; 12] = [
    "__atomic_load", "__atomic_store", "__atomic_exchange", "__atomic_compare_exchange", "__atomic_is_lock_free",
    "__sync_synchronize",
    "atomic_flag_test_and_set", "atomic_flag_test_and_set_explicit", "atomic_flag_clear", "atomic_flag_clear_explicit",
    "atomic_thread_fence", "atomic_signal_fence",
];

/// Adds the functions to compiler-rt's sources, in place of its `__sync_*` for Armv7, of which `nand` and the 64-bit
/// extremes give wrong results.
pub(super) fn fixes(arch: Arch, llvm_major: u32) -> [Fix; 2] {
    let mut files = vec![
        ("sized.h".to_owned(), include_str!("../support/atomics/sized.h").to_owned()),
        ("unsized.h".into(), include_str!("../support/atomics/unsized.h").into()),
        ("common.h".into(), include_str!("../support/atomics/common.h").into()),
        ("lock.c".into(), include_str!("../support/atomics/lock.c").into()),
    ];
    files.extend(members(arch, llvm_major).into_iter().map(|(symbol, text)| (format!("{symbol}.c"), text)));
    let files = files.into_iter().map(|(name, text)| (format!("{FOLDER}/{name}"), text)).collect();
    let listed = "$0\nfile(GLOB masked_atomics masked_atomics/*.c)\n\
                  list(FILTER $${arch}_SOURCES EXCLUDE REGEX arm/sync_)\n\
                  list(APPEND $${arch}_SOURCES $${masked_atomics})";
    let last_choice = r"filter_builtin_sources\(\$\{arch\}_SOURCES.*";
    [
        Fix::add_all(NAME, BUILTINS, files),
        Fix::replace(NAME, &[format!("{BUILTINS}/CMakeLists.txt")], last_choice, listed),
    ]
}

/// Each function's name, and its source.
fn members(arch: Arch, llvm_major: u32) -> Vec<(String, String)> {
    let is_64_bit = arch.is_64_bit();
    let unsized_member = |name: &str| (name.into(), format!("#define DEFINES_{name}\n#include \"unsized.h\"\n"));
    let mut members = Vec::from(UNSIZED.map(unsized_member));
    for size in [1, 2, 4, 8].into_iter().chain(is_64_bit.then_some(16)) {
        let mut add = |stem: &str, form: &str, operation: &str| {
            let text = format!("#define SIZE {size}\n#include \"sized.h\"\n{form}(\"{stem}_{size}\"{operation})\n");
            members.push((format!("{stem}_{size}"), text));
        };
        add("__atomic_load", "ATOMIC_LOAD", "");
        add("__atomic_store", "ATOMIC_STORE", "");
        add("__atomic_exchange", "ATOMIC_UPDATE", ", swap");
        add("__atomic_compare_exchange", "ATOMIC_COMPARE_EXCHANGE", "");
        // Later clangs make a loop around `__atomic_compare_exchange_N` for the extremes.
        for operation in ARITHMETIC.iter().chain(EXTREMES.iter().filter(|_| llvm_major < 19)) {
            add(&format!("__atomic_fetch_{operation}"), "ATOMIC_UPDATE", &format!(", {operation}"));
        }
        // Clang calls these from Armv6's Thumb code, and with the features `atomics-32` and `forced-atomics`.
        if arch != Arch::Aarch64 && size <= 8 {
            add("__sync_lock_test_and_set", "SYNC_UPDATE", ", swap");
            add("__sync_val_compare_and_swap", "SYNC_COMPARE_AND_SWAP", "");
            for operation in ARITHMETIC.iter().chain(&EXTREMES) {
                add(&format!("__sync_fetch_and_{operation}"), "SYNC_UPDATE", &format!(", {operation}"));
            }
        }
    }
    members
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::recipe::indexes;

    #[test]
    fn the_index_has_every_member() {
        let sources = indexes::BUILTINS.sources();
        for (symbol, _) in members(Arch::Riscv64, 18) {
            assert_eq!(sources.get(format!("{BUILTINS}/{FOLDER}/{symbol}.c").as_str()), Some(&symbol.as_str()));
        }
    }
}
