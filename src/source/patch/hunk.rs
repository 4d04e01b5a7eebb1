//! A hunk, and where in a file it belongs. Its context must match exactly, though it may have moved.

use std::ops::Range;

use crate::store;

/// Each line has its line feed, unless it is a last line without one.
#[derive(Debug, Default)]
pub struct Hunk {
    /// The first old line, counted from 1. Without old lines, the one that the new ones follow.
    pub stated_line: usize,
    pub old: Vec<Vec<u8>>,
    pub new: Vec<Vec<u8>>,
    /// The number of context lines before the first change.
    pub leading: usize,
    /// The number of context lines after the last change.
    pub trailing: usize,
}

impl Hunk {
    pub fn digest(&self) -> String {
        let [old, new] = [&self.old, &self.new].map(|lines| store::digest(lines.concat()));
        store::digest_of(&(self.stated_line, old, new, self.leading, self.trailing))
    }

    fn stated_index(&self) -> usize {
        self.stated_line.saturating_sub(usize::from(!self.old.is_empty()))
    }

    /// The lines that it replaces, if its old lines start at `start`.
    fn replaced(&self, start: usize) -> Range<usize> {
        start + self.leading..start + self.old.len() - self.trailing
    }

    fn replacement(&self) -> impl Iterator<Item = &[u8]> {
        self.new.iter().take(self.new.len() - self.trailing).skip(self.leading).map(Vec::as_slice)
    }

    /// The nearest start to `expected` at which `fits` holds. As for GNU patch, less context on one side means that
    /// the file begins or ends there, so that place comes first.
    fn find(&self, length: usize, expected: usize, fits: impl Fn(usize) -> bool) -> Option<usize> {
        let last = length.checked_sub(self.old.len())?;
        if self.old.is_empty() {
            return Some(expected).filter(|start| *start <= last);
        }
        let at_start = (self.leading < self.trailing && self.stated_line <= 1).then_some(0);
        let at_end = (self.trailing < self.leading).then_some(last);
        let expected = expected.min(last);
        let around = (0..=last).flat_map(|distance| [Some(expected + distance), expected.checked_sub(distance)]);
        at_start.into_iter().chain(at_end).chain(around.flatten()).find(|start| fits(*start))
    }

    /// Whether the file has its new lines, although its old ones were found at `start`. Those may recur elsewhere,
    /// and where the context is all on one side they are still there after the hunk was applied.
    fn is_present(&self, lines: &[&[u8]], start: usize, expected: usize) -> bool {
        let is_at = |start: usize| !self.new.is_empty() && holds(lines, start, &self.new);
        let added = self.new.len().saturating_sub(self.old.len());
        (start != expected && is_at(expected) && !holds(lines, expected, &self.old))
            || (added > 0 && self.trailing == 0 && is_at(start))
            || (added > 0 && self.leading == 0 && !self.old.is_empty() && start.checked_sub(added).is_some_and(is_at))
    }
}

fn holds(lines: &[&[u8]], start: usize, wanted: &[Vec<u8>]) -> bool {
    lines.get(start..start.saturating_add(wanted.len())).is_some_and(|found| found == wanted)
}

/// The file with every hunk applied, or the cause.
pub fn apply(hunks: &[Hunk], contents: &[u8]) -> Result<Vec<u8>, String> {
    let lines: Vec<&[u8]> = contents.split_inclusive(|byte| *byte == b'\n').collect();
    let mut placed: Vec<(Range<usize>, &Hunk)> = Vec::new();
    let (mut offset, mut all_are_present) = (0, !hunks.is_empty());
    for (number, hunk) in (1..).zip(hunks) {
        let is_free = |start: usize| {
            let own = hunk.replaced(start);
            let overlaps = |other: &Range<usize>| *other == own || (other.start < own.end && own.start < other.end);
            !placed.iter().any(|(other, _)| overlaps(other))
        };
        let expected = hunk.stated_index().saturating_add_signed(offset);
        let found = hunk.find(lines.len(), expected, |start| holds(&lines, start, &hunk.old) && is_free(start));
        let start = found.filter(|start| is_free(*start)).ok_or_else(|| {
            format!("hunk {number}, at line {}, does not match{}", hunk.stated_line, likely_cause(hunk, &lines))
        })?;
        all_are_present &= hunk.is_present(&lines, start, expected);
        offset = start.wrapping_sub(hunk.stated_index()).cast_signed();
        placed.push((hunk.replaced(start), hunk));
    }
    if all_are_present {
        return Err("it has the change already".into());
    }
    placed.sort_by_key(|(replaced, _)| (replaced.start, replaced.end));

    let (mut patched, mut next): (Vec<&[u8]>, usize) = (Vec::new(), 0);
    for (replaced, hunk) in placed {
        patched.extend(lines.iter().take(replaced.start).skip(next).copied().chain(hunk.replacement()));
        next = replaced.end;
    }
    patched.extend(lines.iter().skip(next));
    if patched.iter().rev().skip(1).any(|line| !line.ends_with(b"\n")) {
        return Err("the file and the patch disagree on which line is its last, without a line feed".into());
    }
    Ok(patched.concat())
}

/// A clause to end the message with, or nothing.
fn likely_cause(hunk: &Hunk, lines: &[&[u8]]) -> &'static str {
    let occurs = |wanted: &[Vec<u8>], is_same: fn(&[u8], &[u8]) -> bool| {
        let matches = |found: &[&[u8]]| found.iter().zip(wanted).all(|(a, b)| is_same(a, b));
        !wanted.is_empty() && lines.windows(wanted.len()).any(matches)
    };
    if occurs(&hunk.old, |a, b| a == b) {
        " any lines that the other hunks leave alone"
    } else if occurs(&hunk.old, |a, b| a.trim_ascii_end() == b.trim_ascii_end()) {
        ", since its lines end differently: in CRLF, in blanks or in no line feed"
    } else if occurs(&hunk.new, |a, b| a == b) {
        ", but its result does: the patch is applied already, or reversed"
    } else {
        ""
    }
}
