//! The global symbols of an object or a shared library, by what they make a linker take from archives.

use std::collections::BTreeSet;

use object::{Object, ObjectSymbol};
use serde::Serialize;

use super::{BITCODE_MAGIC, Kind, elf, name_of};

#[derive(Debug, Clone, Default, Serialize)]
pub struct LinkSymbols {
    /// Empty for a shared library, since a hidden reference takes a member in spite of that library's definition.
    pub defined: BTreeSet<String>,
    /// Those of `defined` that are weak.
    pub weak: BTreeSet<String>,
    pub needed: Vec<String>,
    /// Weak references, which take no member, and the definitions of a shared library.
    pub mentioned: Vec<String>,
}

impl LinkSymbols {
    /// `None` for bitcode, to which the code generator adds calls later. Any other file that is not sound ELF has no symbols.
    pub fn of(data: &[u8]) -> Option<Self> {
        if data.starts_with(BITCODE_MAGIC) {
            return None;
        }
        let mut symbols = Self::default();
        let Ok(file) = object::File::parse(data) else { return Some(symbols) };
        let is_shared = elf::kind(data) != Kind::Object;
        let table = if is_shared { file.dynamic_symbols() } else { file.symbols() };
        for symbol in table.filter(|symbol| !symbol.is_local()) {
            let name = name_of(symbol.name_bytes().unwrap_or_default());
            match (symbol.is_undefined() || symbol.is_common(), symbol.is_weak()) {
                (true, false) => symbols.needed.push(name),
                (true, true) => symbols.mentioned.push(name),
                (false, _) if is_shared => symbols.mentioned.push(name),
                (false, is_weak) => {
                    symbols.weak.extend(is_weak.then(|| name.clone()));
                    symbols.defined.insert(name);
                }
            }
            // A member's common symbol counts as its definition.
            symbols.defined.extend(symbol.is_common().then(|| name_of(symbol.name_bytes().unwrap_or_default())));
        }
        Some(symbols)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clang::Compiler;
    use crate::store::Store;

    #[test]
    fn symbols_are_sorted_by_what_they_take_and_damage_never_panics() {
        let folder = tempfile::tempdir().unwrap();
        let text = ".globl strong; .weak soft, hoped; .comm shared, 4; strong: soft: local: .word needed, hoped";
        fs_err::write(folder.path().join("a.s"), text).unwrap();
        let mut clang = Compiler::find(&Store::at(folder.path())).unwrap().command();
        crate::base::process::stdout(clang.current_dir(folder.path()).args(["--target=arm-none-eabi", "-c", "a.s"]))
            .unwrap();
        let object = fs_err::read(folder.path().join("a.o")).unwrap();
        let symbols = LinkSymbols::of(&object).unwrap();
        assert_eq!(Vec::from_iter(&symbols.defined), ["shared", "soft", "strong"]);
        assert_eq!(Vec::from_iter(&symbols.weak), ["soft"]);
        assert_eq!((symbols.needed, symbols.mentioned), (vec!["shared".into(), "needed".into()], vec!["hoped".into()]));
        crate::base::mutations::of_binaries(&[object], 1000, |object| drop(LinkSymbols::of(object)));
    }
}
