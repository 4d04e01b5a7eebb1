//! The files of a link's scripts, and their words in the order in which the linker reads them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::base::{bounded, tree};

/// The most `INCLUDE`s that are followed, so that a loop ends.
const MOST_INCLUDES: usize = 1000;
/// The size limit for all the scripts of a link together. Scripts beyond it are left to the linker.
const MOST_MIB: u64 = 16;
pub(super) const PUNCTUATION: &str = "{}();,:>=";

/// One reading of a file. A file that is included twice has two.
#[derive(Clone, PartialEq)]
pub struct File {
    /// As the linker spells it once it has found the file.
    pub path: PathBuf,
    pub text: String,
    pub has_byte_order_mark: bool,
    /// Whether the command line names it, and no `INCLUDE`.
    pub is_named: bool,
    /// For each of its `INCLUDE`s, the place of that file among all. `None` if it could not be read.
    pub includes: Vec<Option<usize>>,
}

/// Where a word stands.
#[derive(Clone)]
pub struct Place {
    pub file: usize,
    pub bytes: Range<usize>,
}

#[derive(Default)]
pub(super) struct Reader {
    pub files: Vec<File>,
    pub is_partial: bool,
    folders: Vec<PathBuf>,
    attempts: usize,
    bytes_read: u64,
}

impl Reader {
    pub fn new(folders: &[PathBuf]) -> Self {
        Self { folders: folders.to_vec(), ..Self::default() }
    }

    /// Reads a file and all that it includes.
    pub fn read(&mut self, name: &str, is_named: bool) -> Option<usize> {
        let Some((path, text)) = self.find(name) else {
            self.is_partial = true;
            return None;
        };
        let has_byte_order_mark = [&b"\xef\xbb\xbf"[..], b"\xff\xfe"].iter().any(|mark| tree::starts_with(&path, mark));
        let place = self.files.len();
        self.files.push(File { path, text: text.clone(), has_byte_order_mark, is_named, includes: Vec::new() });
        let mut words = words(&text).map(|(word, _)| word);
        while let Some(word) = words.next() {
            match word {
                "INCLUDE" => {
                    let included = self.read(unquoted(words.next().unwrap_or_default()), false);
                    self.files.get_mut(place)?.includes.push(included);
                }
                "SEARCH_DIR" => self.folders.extend(words.nth(1).map(|folder| unquoted(folder).into())),
                _ => {}
            }
        }
        Some(place)
    }

    fn find(&mut self, name: &str) -> Option<(PathBuf, String)> {
        self.attempts += 1;
        if self.attempts > MOST_INCLUDES || self.bytes_read >= MOST_MIB << 20 {
            return None;
        }
        let places = [Path::new("")].into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        // A pipe is left for the linker to read.
        let path = places.map(|folder| folder.join(name)).find(|path| path.is_file())?;
        let text = bounded::read_lossy(&path, "a linker script", MOST_MIB).ok();
        self.bytes_read += text.as_ref().map_or(MOST_MIB << 20, |text| text.len() as u64);
        Some((path, text?))
    }
}

impl File {
    /// The name after each `INCLUDE`, with the place of the file that it stands for.
    pub fn included_names(&self) -> impl Iterator<Item = (Range<usize>, Option<usize>)> {
        let mut words = words(&self.text);
        let names = std::iter::from_fn(move || words.find(|(word, _)| *word == "INCLUDE").and(words.next()));
        names.map(|(_, bytes)| bytes).zip(self.includes.iter().copied())
    }
}

/// Adds a file's words, with those of the files that it includes in their place.
pub(super) fn add_words(files: &[File], file: usize, all: &mut Vec<String>, places: &mut Vec<Place>) {
    let Some(File { text, includes, .. }) = files.get(file) else { return };
    let (mut own, mut includes) = (words(text), includes.iter());
    while let Some((word, bytes)) = own.next() {
        if word == "INCLUDE" {
            own.next();
            includes.next().into_iter().flatten().for_each(|included| add_words(files, *included, all, places));
        } else {
            all.push(word.into());
            places.push(Place { file, bytes });
        }
    }
}

pub fn unquoted(word: &str) -> &str {
    word.trim_matches('"')
}

/// A word ends only at white space and punctuation, so it may be a whole expression such as `end+4`.
fn words(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    // The length of the opening, and of all up to and with the next `end`.
    let up_to = |text: &str, opening: usize, end: &str| {
        text.get(opening..).and_then(|rest| rest.find(end)).map_or(text.len(), |place| opening + place + end.len())
    };
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start();
            let first = rest.chars().next()?;
            let length = match first {
                '/' if rest.starts_with("/*") => up_to(rest, 2, "*/"),
                '#' => up_to(rest, 1, "\n"),
                '"' => up_to(rest, 1, "\""),
                _ if PUNCTUATION.contains(first) => 1,
                _ => word_length(rest),
            };
            let (start, word);
            (start, (word, rest)) = (text.len() - rest.len(), rest.split_at(length));
            if first != '#' && !word.starts_with("/*") {
                return Some((word, start..start + length));
            }
        }
    })
}

/// `4K/*flash*/` and `RAM/* data */` end at the comment. `build/*.o` is one pattern.
fn word_length(text: &str) -> usize {
    let is_number = text.starts_with(|letter: char| letter.is_ascii_digit());
    let starts_comment = |place: usize| {
        let inside = text.get(place..).and_then(|rest| rest.strip_prefix("/*"));
        inside.is_some_and(|inside| is_number || inside.starts_with(char::is_whitespace))
    };
    let ends = |(place, letter): &(usize, char)| {
        letter.is_whitespace() || PUNCTUATION.contains(*letter) || starts_comment(*place)
    };
    text.char_indices().find(ends).map_or(text.len(), |(place, _)| place)
}
