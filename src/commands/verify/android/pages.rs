//! Whether a file's segments survive being mapped in whole pages.
//!
//! The loader maps each segment's pages over those of the segments before it, and later makes every page that the RELRO
//! range touches read-only. It checks only the stated alignment; the other faults show as crashes.

use std::ops::Range;

use super::{Fault, Library, When};
use crate::machine::android::largest_page;
use crate::machine::inspect::Segment;

const HINT_16_KIB: &str = "link it with `-Wl,-z,max-page-size=16384,-z,common-page-size=16384`";
const HINT_4_KIB: &str = "link it with `-Wl,-z,max-page-size=4096`, and without `-n` or `-N`";

pub fn faults(library: &Library) -> Vec<Fault> {
    let (page, loading) = (largest_page(library.arch), &library.loading);
    let loads: Vec<&Segment> = loading.loads.iter().filter(|load| load.memory_size > 0).collect();
    // The loader checks this only where pages are larger than 4 KiB, and takes 0 and 1 for no statement.
    let stated = loading.loads.iter().map(|load| load.alignment).filter(|bytes| *bytes > 1 && bytes.is_power_of_two());
    let too_small = stated.min().filter(|smallest| *smallest < page && library.arch.is_64_bit());
    let pages = format!("devices with {} KiB pages", page / 1024);
    // Each of these faults causes the later ones too, and one new link mends them all, so only the first is reported.
    let cause = too_small
        .map(|smallest| format!("its segments are aligned to {smallest} bytes, too little for {pages}"))
        .or_else(|| misplaced(&loads, page).map(|cause| format!("{cause}, so {pages} map the wrong bytes")))
        .or_else(|| overlaid(&loads, page).map(|cause| format!("on {pages}, {cause}")))
        .or_else(|| {
            let address = loading.relro.iter().find_map(|relro| wrongly_protected(relro, &loading.writable, page))?;
            Some(format!(
                "its RELRO range shares a page with the writable data at {address:#x}, which {pages} make read-only too"
            ))
        });
    let hint = if library.arch.is_64_bit() { HINT_16_KIB } else { HINT_4_KIB };
    Vec::from_iter(cause.map(|cause| Fault::new(When::Always, cause, hint)))
}

fn page_start(address: u64, page: u64) -> u64 {
    address - address % page
}

fn page_end(address: u64, page: u64) -> u64 {
    address.checked_next_multiple_of(page).unwrap_or(u64::MAX)
}

fn misplaced(loads: &[&Segment], page: u64) -> Option<String> {
    let load = loads.iter().find(|load| load.file_size > 0 && load.offset % page != load.address % page)?;
    Some(format!(
        "the segment at {:#x} has the file offset {:#x}, which is another place in a page",
        load.address, load.offset
    ))
}

/// Sharing a page is harmless only if the later segment maps the same bytes there, with no fewer permissions.
fn overlaid(loads: &[&Segment], page: u64) -> Option<String> {
    let harm = |earlier: &Segment, later: &Segment| {
        let start = page_start(later.address, page);
        let shares_a_page = earlier.address < page_end(later.end(), page) && start < earlier.end();
        let maps_from_the_file = later.file_size > 0 || !later.offset.is_multiple_of(page);
        let has_same_bytes = earlier.address.wrapping_sub(earlier.offset) == later.address.wrapping_sub(later.offset)
            && earlier.file_size == earlier.memory_size
            && earlier.end() <= later.address;
        let harm = match (shares_a_page && maps_from_the_file, earlier.permissions & !later.permissions) {
            (true, 1..) => "permissions",
            (true, 0) if !has_same_bytes => "contents",
            _ => return None,
        };
        Some(format!(
            "the segments at {:#x} and {:#x} share a page, and the first loses its {harm}",
            earlier.address, later.address
        ))
    };
    let mut numbered = loads.iter().enumerate();
    numbered.find_map(|(index, later)| loads.iter().take(index).find_map(|earlier| harm(earlier, later)))
}

/// The first writable byte that is outside the RELRO range and inside its pages.
fn wrongly_protected(relro: &Segment, writable: &[Range<u64>], page: u64) -> Option<u64> {
    let margins = [page_start(relro.address, page)..relro.address, relro.end()..page_end(relro.end(), page)];
    let overlaps = margins
        .iter()
        .flat_map(|margin| writable.iter().map(|data| data.start.max(margin.start)..data.end.min(margin.end)));
    overlaps.filter(|overlap| !overlap.is_empty()).map(|overlap| overlap.start).min()
}
