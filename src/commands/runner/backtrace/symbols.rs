//! A program's functions and other symbols, at the addresses where it runs.

use std::ops::Range;

use object::{Object, ObjectSection, ObjectSymbol, SectionFlags, SectionKind, SymbolKind, elf};

use crate::machine::inspect::{Program, demangle_name};

pub struct Symbols<'a> {
    pub file: object::File<'a>,
    /// How far the program has moved from where it was linked.
    pub distance: u64,
    /// By address, and no two overlap.
    pub functions: Vec<Function<'a>>,
}

pub struct Function<'a> {
    pub symbol: &'a str,
    pub start: u64,
    pub code: &'a [u8],
    pub is_thumb: bool,
}

impl Function<'_> {
    pub fn range(&self) -> Range<u64> {
        self.start..self.start.saturating_add(self.code.len() as u64)
    }

    /// As the source spells it, without parameters.
    pub fn name(&self) -> String {
        demangle_name(self.symbol).unwrap_or_else(|| self.symbol.to_owned())
    }
}

impl<'a> Symbols<'a> {
    pub fn new(program: &'a Program, distance: u64) -> Option<Self> {
        let file = object::File::parse(program.bytes()).ok()?;
        let mut functions = functions(&file);
        functions.iter_mut().for_each(|function| function.start = function.start.wrapping_add(distance));
        Some(Self { file, distance, functions })
    }

    pub fn function_at(&self, address: u64) -> Option<&Function<'a>> {
        let after = self.functions.partition_point(|function| function.start <= address);
        self.functions.get(after.checked_sub(1)?).filter(|function| function.range().contains(&address))
    }

    /// The address of the first of these that the program has.
    pub fn address_of(&self, names: &[&str]) -> Option<u64> {
        let symbol = names.iter().find_map(|name| self.file.symbol_by_name(name).filter(|it| !it.is_undefined()))?;
        Some(symbol.address().wrapping_add(self.distance))
    }

    /// The sections that take memory, without those that only reserve room for a heap or a stack.
    pub fn occupied(&self) -> impl Iterator<Item = Section> {
        self.file.sections().filter_map(|section| {
            let SectionFlags::Elf { sh_flags, .. } = section.flags() else { return None };
            let name = section.name().ok()?.to_lowercase();
            let is_room = ["heap", "stack"].iter().any(|word| name.contains(word));
            let start = section.address().wrapping_add(self.distance);
            let (range, is_writable) = (start..start.saturating_add(section.size()), sh_flags.contains(elf::SHF_WRITE));
            (sh_flags.contains(elf::SHF_ALLOC) && !is_room).then_some(Section { range, is_writable })
        })
    }

    /// Empty if the program lacks it, or has it compressed.
    pub fn section(&self, name: &str) -> &'a [u8] {
        let data = self.file.section_by_name(name).and_then(|section| section.compressed_data().ok());
        data.filter(|data| data.format == object::CompressionFormat::None).map_or(&[], |data| data.data)
    }
}

pub struct Section {
    pub range: Range<u64>,
    pub is_writable: bool,
}

/// Assembly may give a function no size or type. Such a one reaches to the next.
fn functions<'a>(file: &object::File<'a>) -> Vec<Function<'a>> {
    let is_arm = file.architecture() == object::Architecture::Arm;
    let candidate = |symbol: object::Symbol<'a, '_>| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let name = symbol.name().ok().filter(|name| !name.is_empty() && !name.starts_with(['$', '.']))?;
        let is_typed = symbol.kind() == SymbolKind::Text;
        let is_label = symbol.kind() == SymbolKind::Unknown && section.kind() == SectionKind::Text;
        // The lowest bit of a Thumb function's address only marks it as one.
        let start = symbol.address() & !1;
        let rest = section.data().ok()?.get(usize::try_from(start.checked_sub(section.address())?).ok()?..)?;
        let size = usize::try_from(symbol.size()).ok().filter(|size| *size > 0);
        let code = size.map_or(Some(rest), |size| rest.get(..size))?;
        let function = Function { symbol: name, start, code, is_thumb: is_arm && symbol.address() & 1 == 1 };
        // Of the names for one address, the first in this order is the best.
        let order = (start, size.is_none(), !is_typed, symbol.is_weak(), name.starts_with('_'));
        (is_typed || is_label).then_some((order, size.is_some(), function))
    };
    let mut candidates = Vec::from_iter(file.symbols().filter_map(candidate));
    candidates.sort_by_key(|(order, ..)| *order);

    let (mut functions, mut last_has_size) = (Vec::<Function>::new(), false);
    for (_, has_size, function) in candidates {
        match functions.last_mut().filter(|last| last.range().contains(&function.start)) {
            Some(last) if last.start == function.start || (last_has_size && !has_size) => continue,
            Some(last) => last.code = last.code.get(..(function.start - last.start) as usize).unwrap_or_default(),
            None => {}
        }
        last_has_size = has_size;
        functions.push(function);
    }
    functions
}
