//! Where a machine has memory, as QEMU's monitor lists it with `info mtree -f`.

use std::fmt;
use std::ops::Range;

use super::MIB;
use crate::base::prose_list;

/// On Arm's `virt`, QEMU puts a device tree at the start of this RAM.
const RAM_WITH_DEVICE_TREE: &str = "mach-virt.ram";

#[derive(Default)]
pub struct AddressMap {
    /// RAM and flash, by rising address.
    all: Vec<Range<u64>>,
    ram: Vec<Range<u64>>,
    /// The first address of the main RAM that QEMU leaves to the program.
    pub free_ram: Option<u64>,
    pub is_m_profile: bool,
}

impl AddressMap {
    /// What the first CPU sees. `main_ram` is QEMU's name for the RAM that `-m` sizes.
    pub fn parse(listing: &str, main_ram: &str) -> Option<Self> {
        let view = listing.split("FlatView #").find(|view| view.contains("AS \"cpu-memory-0\""))?;
        let mut map = Self { is_m_profile: view.contains("root: armv7m-container"), ..Self::default() };
        for (range, kind, name) in view.lines().filter_map(region) {
            // TrustZone's protection controllers stand in front of RAM, and are listed in its place.
            let is_ram = kind == "ram" || name == "tz-mpc-upstream";
            if name == main_ram && map.free_ram.is_none() {
                map.free_ram = range.start.checked_add(if name == RAM_WITH_DEVICE_TREE { 2 * MIB } else { 0 });
            }
            map.ram.extend(is_ram.then(|| range.clone()));
            map.all.extend((is_ram || kind.starts_with("rom")).then_some(range));
        }
        Some(map)
    }

    /// Where each memory starts, the lowest first.
    pub fn starts(&self) -> impl Iterator<Item = u64> {
        self.all.iter().map(|range| range.start)
    }

    /// The parts of the range that have no memory.
    pub fn gaps(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        outside(&self.all, range)
    }

    pub fn is_ram(&self, range: &Range<u64>) -> bool {
        outside(&self.ram, range).is_empty()
    }
}

/// Reads a line such as `0000000020000000-000000002002ffff (prio 0, ram): STM32F405.sram`.
fn region(line: &str) -> Option<(Range<u64>, &str, &str)> {
    let (addresses, rest) = line.trim_start().split_once(" (prio ")?;
    let (first, last) = addresses.split_once('-')?;
    let (kind, name) = rest.split_once(", ")?.1.split_once("): ")?;
    let range = u64::from_str_radix(first, 16).ok()?..u64::from_str_radix(last, 16).ok()?.saturating_add(1);
    (!range.is_empty()).then_some((range, kind, name.split_whitespace().next()?))
}

fn outside(regions: &[Range<u64>], range: &Range<u64>) -> Vec<Range<u64>> {
    let (mut gaps, mut next) = (Vec::new(), range.start);
    for region in regions.iter().filter(|region| region.start < range.end) {
        gaps.push(next..region.start);
        next = next.max(region.end);
    }
    gaps.push(next..range.end);
    gaps.retain(|gap| !gap.is_empty());
    gaps
}

impl fmt::Display for AddressMap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut joined: Vec<Range<u64>> = Vec::new();
        for range in &self.all {
            match joined.last_mut().filter(|last| last.end == range.start) {
                Some(last) => last.end = range.end,
                None => joined.push(range.clone()),
            }
        }
        f.write_str(&prose_list(joined.iter().map(|range| format!("{:#x}-{:#x}", range.start, range.end - 1))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "FlatView #0\r\n AS \"I/O\", root: io\r\n  0000000000000000-000000000000ffff (prio 0, ram): io\r\n\
        FlatView #1\r\n AS \"cpu-memory-0\", root: system\r\n\
        \x20 0000000000001000-0000000000001fff (prio 0, romd): flash\r\n\
        \x20 0000000000002000-0000000000002fff (prio 0, i/o): uart\r\n\
        \x20 0000000000004000-0000000000007fff (prio 0, ram): main @0000000000001000\r\n";

    #[test]
    fn only_the_cpus_ram_and_flash_are_memory() {
        let map = AddressMap::parse(LISTING, "main").unwrap();
        assert_eq!(map.gaps(&(0..0x9000)), [0..0x1000, 0x2000..0x4000, 0x8000..0x9000]);
        assert_eq!(
            (map.free_ram, map.is_ram(&(0x4000..0x8000)), map.is_ram(&(0x1000..0x1004))),
            (Some(0x4000), true, false)
        );
        assert_eq!(map.to_string(), "0x1000-0x1fff and 0x4000-0x7fff");
    }

    #[test]
    fn the_gaps_of_a_damaged_listing_stay_within_the_range() {
        crate::base::mutations::of_text_files(&[LISTING], 500, |bytes| {
            let map = AddressMap::parse(&String::from_utf8_lossy(bytes), "main").unwrap_or_default();
            assert!(map.gaps(&(0x800..0x5000)).iter().all(|gap| 0x800 <= gap.start && gap.end <= 0x5000), "{map}");
        });
    }
}
