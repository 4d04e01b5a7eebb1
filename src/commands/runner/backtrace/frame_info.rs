//! Reads a frame's layout from the compiler's frame information, in `.debug_frame` or `.eh_frame`.

use gimli::{BaseAddresses, CfaRule, CieOrFde, EndianSlice, LittleEndian, RegisterRule, UnwindSection};
use object::{Object, ObjectSection};

use super::Symbols;
use super::layout::Layout;

pub fn layout(symbols: &Symbols, address: u64) -> Option<Layout> {
    let start = symbols.function_at(address)?.start.wrapping_sub(symbols.distance);
    let address = address.wrapping_sub(symbols.distance);
    let address_size = if symbols.file.is_64() { 8 } else { 4 };
    let vendor = match symbols.file.architecture() {
        object::Architecture::Aarch64 => gimli::Vendor::AArch64,
        _ => gimli::Vendor::Default,
    };
    let mut for_debuggers = gimli::DebugFrame::new(symbols.section(".debug_frame"), LittleEndian);
    for_debuggers.set_address_size(address_size);
    for_debuggers.set_vendor(vendor);
    look_up(&for_debuggers, &BaseAddresses::default(), start, address).or_else(|| {
        let mut for_exceptions = gimli::EhFrame::new(symbols.section(".eh_frame"), LittleEndian);
        for_exceptions.set_address_size(address_size);
        for_exceptions.set_vendor(vendor);
        let bases = BaseAddresses::default().set_eh_frame(symbols.file.section_by_name(".eh_frame")?.address());
        look_up(&for_exceptions, &bases, start, address)
    })
}

/// The entry must start with the function: the linker leaves those of unused functions at 0, where flash may be.
fn look_up<'a, S>(section: &S, bases: &BaseAddresses, function_start: u64, address: u64) -> Option<Layout>
where
    S: UnwindSection<EndianSlice<'a, LittleEndian>>,
{
    let mut entries = section.entries(bases);
    let entry = std::iter::from_fn(|| entries.next().ok()?).find_map(|entry| {
        let CieOrFde::Fde(partial) = entry else { return None };
        let entry = partial.parse(S::cie_from_offset).ok()?;
        (entry.initial_address() & !1 == function_start && entry.contains(address)).then_some(entry)
    })?;
    let mut context = gimli::UnwindContext::new();
    let row = entry.unwind_info_for_address(section, bases, &mut context, address).ok()?;
    let CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
    let saved = row.registers().filter_map(|(register, rule)| match rule {
        RegisterRule::Offset(offset) => Some((register.0.try_into().ok()?, *offset)),
        _ => None,
    });
    let link = entry.cie().return_address_register();
    let link = match row.register(link) {
        Some(RegisterRule::Register(other)) => other,
        _ => link,
    };
    let (base, link) = (register.0.try_into().ok()?, link.0.try_into().ok()?);
    Some(Layout { base, size: *offset, saved: saved.collect(), link })
}
