//! Seeded damage to sound inputs, for the tests of each reader that we wrote ourselves.
//!
//! `CROSSKILN_TEST_ROUNDS=100` makes every such test a hundred times as long.

use std::cell::RefCell;
use std::ops::Range;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

/// What readers of text trip over: characters of several bytes, unpaired quotes and brackets, and huge numbers.
const AWKWARD_CHARACTERS: &str = "é€🦀\u{a0}\0\r\n\t \\\"'`(){}[]<>,;=:-$*/#@0";
#[rustfmt::skip]
const AWKWARD_WORDS: [&str; 6] = [
    "\r\n", "4294967295", "18446744073709551615", "0xffffffffffffffff", "99999999999999999999", "-9223372036854775808",
];

#[derive(Debug, Clone)]
enum Edit {
    Overwrite(Vec<u8>),
    Insert(Vec<u8>),
    Remove {
        length: usize,
    },
    /// Repeats a piece in place, which nests brackets and lengthens lists.
    Repeat {
        length: usize,
        times: usize,
    },
    /// Inserts a piece from elsewhere in the input.
    Copy {
        from: Index,
        length: usize,
    },
    Cut,
}

impl Edit {
    fn apply(&self, place: Index, bytes: &mut Vec<u8>) {
        let piece = |start: usize, length: usize| -> Range<usize> { start..bytes.len().min(start + length) };
        let at = place.index(bytes.len() + 1);
        let (old, new) = match self {
            Self::Overwrite(new) => (piece(at, new.len()), new.clone()),
            Self::Insert(new) => (at..at, new.clone()),
            Self::Remove { length } => (piece(at, *length), Vec::new()),
            Self::Repeat { length, times } => (at..at, bytes[piece(at, *length)].repeat(*times)),
            Self::Copy { from, length } => (at..at, bytes[piece(from.index(bytes.len() + 1), *length)].to_vec()),
            Self::Cut => (at..bytes.len(), Vec::new()),
        };
        bytes.splice(old, new);
    }
}

/// The settings for a property test that runs `usual_rounds` times by default, with the same inputs every time.
pub fn config(usual_rounds: u32) -> Config {
    let factor = std::env::var("CROSSKILN_TEST_ROUNDS")
        .map_or(1, |factor| factor.parse().expect("CROSSKILN_TEST_ROUNDS is a whole number"));
    let cases = usual_rounds.saturating_mul(factor);
    Config { cases, rng_seed: RngSeed::Fixed(20_261_230), failure_persistence: None, ..Config::default() }
}

/// Hands `read` damaged copies of binary files. Nothing moves, so that most offsets in them stay true.
pub fn of_binaries(originals: &[impl AsRef<[u8]>], usual_rounds: u32, read: impl FnMut(&[u8])) {
    let extreme = (select(&[0, 0x7f, 0x80, 0xff][..]), select(&[1, 2, 4, 8][..]));
    let edit = prop_oneof![
        40 => any::<u8>().prop_map(|byte| Edit::Overwrite(vec![byte])),
        20 => extreme.prop_map(|(byte, width)| Edit::Overwrite(vec![byte; width])),
        1 => Just(Edit::Cut),
    ];
    run(originals, usual_rounds, edit, 16, read);
}

/// Hands `read` damaged copies of text files, which need not be UTF-8 any more.
pub fn of_text_files(originals: &[impl AsRef<[u8]>], usual_rounds: u32, read: impl FnMut(&[u8])) {
    let pieces = AWKWARD_CHARACTERS.chars().map(String::from).chain(AWKWARD_WORDS.map(String::from));
    let awkward = select(Vec::from_iter(pieces.map(String::into_bytes)));
    let edit = prop_oneof![
        4 => any::<u8>().prop_map(|byte| Edit::Overwrite(vec![byte])),
        4 => awkward.clone().prop_map(Edit::Overwrite),
        8 => awkward.prop_map(Edit::Insert),
        6 => (1..24_usize).prop_map(|length| Edit::Remove { length }),
        2 => (1..12_usize, select(&[1, 2, 70, 1000][..])).prop_map(|(length, times)| Edit::Repeat { length, times }),
        4 => (any::<Index>(), 1..48_usize).prop_map(|(from, length)| Edit::Copy { from, length }),
        1 => Just(Edit::Cut),
    ];
    run(originals, usual_rounds, edit, 5, read);
}

/// As `of_text_files`, for a reader that takes a string.
pub fn of_text(originals: &[impl AsRef<[u8]>], usual_rounds: u32, mut read: impl FnMut(&str)) {
    of_text_files(originals, usual_rounds, |bytes| read(&String::from_utf8_lossy(bytes)));
}

/// If `read` panics, the test fails with the least damage that still makes it do so.
fn run(
    originals: &[impl AsRef<[u8]>],
    usual_rounds: u32,
    edit: impl Strategy<Value = Edit>,
    most_edits: usize,
    read: impl FnMut(&[u8]),
) {
    let damaged = |(original, edits): &(usize, Vec<(Index, Edit)>)| {
        let mut bytes = originals[*original].as_ref().to_vec();
        edits.iter().for_each(|(place, edit)| edit.apply(*place, &mut bytes));
        bytes
    };
    let damage = (0..originals.len(), proptest::collection::vec((any::<Index>(), edit), 0..=most_edits));
    let read = RefCell::new(read);
    let outcome = TestRunner::new(config(usual_rounds)).run(&damage, |damage| {
        read.borrow_mut()(&damaged(&damage));
        Ok(())
    });
    if let Err(TestError::Fail(reason, damage)) = &outcome {
        let (_, path) = tempfile::NamedTempFile::new().unwrap().keep().unwrap();
        fs_err::write(&path, damaged(damage)).unwrap();
        panic!("{reason}\nthe input is in `{}`", path.display());
    }
    outcome.unwrap();
}
