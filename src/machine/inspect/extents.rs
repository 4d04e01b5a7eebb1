//! Ranges of addresses, searched quickly, since `-ffunction-sections` can give an image tens of thousands of sections.

use std::ops::Range;

/// By their starts. Each end is the highest so far.
pub struct Extents(Vec<Range<u64>>);

impl FromIterator<Range<u64>> for Extents {
    fn from_iter<Ranges: IntoIterator<Item = Range<u64>>>(ranges: Ranges) -> Self {
        let mut ranges = Vec::from_iter(ranges);
        ranges.sort_by_key(|range| range.start);
        let mut highest = 0;
        for range in &mut ranges {
            highest = range.end.max(highest);
            range.end = highest;
        }
        Self(ranges)
    }
}

impl Extents {
    /// Whether one of them starts before this range ends, and ends after it starts.
    pub fn overlap(&self, range: Range<u64>) -> bool {
        let (earlier, _) = self.0.split_at(self.0.partition_point(|own| own.start < range.end));
        earlier.last().is_some_and(|own| own.end > range.start)
    }

    pub fn contain(&self, address: u64) -> bool {
        self.overlap(address..address.saturating_add(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_what_a_scan_finds() {
        let ranges = Vec::from_iter((0..5).flat_map(|start| (start..5).map(move |end| start..end)));
        let pairs = ranges.iter().flat_map(|one| ranges.iter().map(move |other| [one.clone(), other.clone()]));
        for pair in pairs {
            let extents = Extents::from_iter(pair.clone());
            for range in &ranges {
                let is_met = pair.iter().any(|own| own.start < range.end && range.start < own.end);
                assert_eq!(extents.overlap(range.clone()), is_met, "{range:?} in {pair:?}");
            }
        }
    }
}
