//! Changes to a script's words. None adds or removes a line, so the linker's messages keep the user's line numbers.

use std::ops::Range;

use crate::machine::inspect::Script;
use crate::machine::inspect::script::Place;
use crate::machine::inspect::script::outline::{Output, Words};

pub struct Edits<'a> {
    pub script: &'a Script,
    /// Each has its file, the bytes that it replaces, and their new text.
    changes: Vec<(usize, Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(script: &'a Script) -> Self {
        Self { script, changes: Vec::new() }
    }

    fn change(&mut self, word: usize, part: impl Fn(&Range<usize>) -> Range<usize>, text: String) {
        self.changes.extend(self.script.places.get(word).map(|Place { file, bytes }| (*file, part(bytes), text)));
    }

    pub fn before(&mut self, word: usize, text: &str) {
        self.change(word, |bytes| bytes.start..bytes.start, format!(" {text} "));
    }

    pub fn after(&mut self, word: usize, text: &str) {
        self.change(word, |bytes| bytes.end..bytes.end, format!(" {text} "));
    }

    /// Adds no spaces, since the word may be part of a pattern.
    pub fn replace_word(&mut self, word: usize, text: &str) {
        self.change(word, Range::clone, text.into());
    }

    /// If there are no such words, the text goes where they would be.
    pub fn replace(&mut self, words: &Words, text: &str) {
        self.after(words.start.saturating_sub(1), text);
        self.remove(words);
    }

    pub fn remove(&mut self, words: &Words) {
        words.clone().for_each(|word| self.replace_word(word, " "));
    }

    /// Puts statements behind a section where GNU ld puts orphans: after the symbols that follow it, and before an
    /// assignment to `.`, which prepares for the next section.
    pub fn behind(&mut self, section: &Output, text: &str) {
        let (outline, end) = (&self.script.outline, section.words.end);
        let next_section = outline.sections.get(outline.sections.partition_point(|other| other.words.start < end));
        let closing_brace = outline.layouts.iter().find(|layout| layout.end > end).map(|layout| layout.end - 1);
        let next = next_section.map(|next| next.words.start).into_iter().chain(closing_brace).min().unwrap_or(end);
        let first = outline.statements.partition_point(|statement| statement.words.start < end);
        let mut between = outline.statements.iter().skip(first).take_while(|statement| statement.words.start < next);
        self.before(between.find(|one| one.assigns() == Some(".")).map_or(next, |one| one.words.start), text);
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The changed script. Of two changes to one word, the first counts.
    pub fn apply(mut self) -> Script {
        self.changes.sort_by_key(|(file, bytes, _)| (*file, bytes.start, bytes.end));
        let mut files = self.script.files.clone();
        for changes in self.changes.chunk_by(|one, next| one.0 == next.0) {
            let Some(file) = changes.first().and_then(|change| files.get_mut(change.0)) else { continue };
            let (mut text, mut copied) = (String::new(), 0);
            for (_, bytes, new) in changes {
                let Some(unchanged) = file.text.get(copied..bytes.start) else { continue };
                text.extend([unchanged, new]);
                copied = bytes.end;
            }
            file.text = text + file.text.get(copied..).unwrap_or_default();
        }
        Script::of(files)
    }
}
