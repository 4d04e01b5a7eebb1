//! What the linker scripts of a link say. Expressions are the linker's affair, and are not evaluated.

pub mod outline;
mod text;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Mapped;
use outline::{Outline, Output, Statement, Words};
pub use text::{File, Place, unquoted};

/// All the scripts of a link, as one.
#[derive(Default)]
pub struct Script {
    /// Whether it has `SECTIONS` or `MEMORY`.
    pub lays_out: bool,
    /// Whether it only adds to another layout, with `INSERT`.
    pub inserts: bool,
    /// Whether it has `OUTPUT_FORMAT(binary)`.
    pub is_flat: bool,
    /// Whether a file could not be read, so that the rest says too little.
    pub is_partial: bool,
    /// The words of `INPUT`, `GROUP` and `STARTUP`: files, and `-lNAME`.
    pub inputs: Vec<String>,
    /// All its words, among which are the symbols that it names.
    pub words: Vec<String>,
    /// Where each word stands.
    pub places: Vec<Place>,
    pub files: Vec<File>,
    pub outline: Outline,
    /// The place in the outline of the first output section of each name.
    sections: HashMap<String, usize>,
    /// The symbols that `SECTIONS` sets between its sections.
    between_sections: HashSet<String>,
    /// The place in the outline of each region, also under its aliases.
    regions: HashMap<String, usize>,
}

/// A region that `MEMORY` defines.
#[derive(Clone, Copy, PartialEq)]
pub struct Region<'a> {
    pub name: &'a str,
    /// `None` if it has no attributes.
    pub is_writable: Option<bool>,
}

/// The text, in case it was quoted, and each name in it, in case it is an expression.
pub fn symbol_names(text: &str) -> impl Iterator<Item = &str> {
    let names = text.split(|letter: char| !(letter.is_alphanumeric() || "_.$".contains(letter)));
    [unquoted(text)].into_iter().chain(names).filter(|name| !name.is_empty())
}

impl Script {
    /// Whether a linker takes this input for a script.
    pub fn is_one(input: &Path) -> bool {
        Mapped::open(input).is_ok_and(|file| !file.is_binary())
    }

    /// As the linker does, it looks for each file in the working directory and then in `folders`.
    pub fn read<'a>(names: impl IntoIterator<Item = &'a str>, folders: &[PathBuf]) -> Self {
        let mut reader = text::Reader::new(folders);
        for name in names {
            reader.read(name, true);
        }
        Self { is_partial: reader.is_partial, ..Self::of(reader.files) }
    }

    pub fn of(files: Vec<File>) -> Self {
        let mut script = Self::default();
        for (place, _) in files.iter().enumerate().filter(|(_, file)| file.is_named) {
            let start = script.words.len();
            text::add_words(&files, place, &mut script.words, &mut script.places);
            script.outline.add(&script.words, start..script.words.len());
        }
        script.files = files;
        script.index();
        script
    }

    fn index(&mut self) {
        let Self { outline, words, .. } = self;
        self.lays_out = outline.has_memory || !outline.layouts.is_empty();
        self.sections.extend(outline.sections.iter().enumerate().rev().map(|(place, one)| (one.name.clone(), place)));
        self.regions.extend(outline.regions.iter().enumerate().map(|(place, one)| (one.name.clone(), place)));
        for statement in &outline.statements {
            let is_in_layout = outline.layouts.iter().any(|layout| layout.contains(&statement.words.start));
            self.between_sections.extend(statement.assigns().filter(|_| is_in_layout).map(String::from));
            let own = words.get(statement.words.clone()).unwrap_or_default().iter().map(|word| unquoted(word));
            match &Vec::from_iter(own.filter(|word| !text::PUNCTUATION.contains(word)))[..] {
                ["OUTPUT_FORMAT", "binary", ..] => self.is_flat = true,
                ["INSERT"] => self.inserts = true,
                ["REGION_ALIAS", alias, region] => {
                    self.regions.extend(self.regions.get(*region).copied().map(|place| (alias.to_string(), place)));
                }
                ["INPUT" | "GROUP" | "STARTUP", inputs @ ..] => {
                    self.inputs.extend(inputs.iter().filter(|word| **word != "AS_NEEDED").map(|word| word.to_string()));
                }
                _ => {}
            }
        }
    }

    /// Empty beyond the end.
    pub fn word(&self, place: usize) -> &str {
        self.words.get(place).map_or("", String::as_str)
    }

    pub fn words_in(&self, words: &Words) -> &[String] {
        self.words.get(words.clone()).unwrap_or_default()
    }

    /// Whether nothing stands between this word and the next.
    pub fn touches_next(&self, place: usize) -> bool {
        matches!(self.places.get(place..), Some([one, next, ..]) if one.file == next.file && one.bytes.end == next.bytes.start)
    }

    /// The words on one line, without comments.
    pub fn text(&self, words: &Words) -> String {
        let spaced = |place| [self.word(place), if self.touches_next(place) { "" } else { " " }];
        words.clone().flat_map(spaced).collect::<String>().trim_end().to_owned()
    }

    /// Those outside the sections, and then those within.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.outline.statements.iter().chain(self.outline.sections.iter().flat_map(|section| &section.statements))
    }

    /// Those between a section and the one before it.
    pub fn statements_before(&self, section: &Output) -> &[Statement] {
        let Outline { sections, statements, layouts, .. } = &self.outline;
        let start = section.words.start;
        let earlier = sections.partition_point(|other| other.words.start < start).checked_sub(1);
        let layout = layouts.iter().find(|layout| layout.contains(&start)).map_or(0, |layout| layout.start);
        let from =
            earlier.and_then(|place| sections.get(place)).map_or(layout, |earlier| earlier.words.end.max(layout));
        let [first, end] = [from, start].map(|word| statements.partition_point(|one| one.words.start < word));
        statements.get(first..end).unwrap_or_default()
    }

    pub fn section(&self, name: &str) -> Option<&Output> {
        self.outline.sections.get(*self.sections.get(name)?)
    }

    /// The region of this name or alias.
    pub fn region(&self, name: &str) -> Option<&outline::Region> {
        self.outline.regions.get(*self.regions.get(unquoted(name))?)
    }

    /// The region that a section's `>NAME` or `AT>NAME` names.
    pub fn region_in(&self, words: &Words) -> Option<&outline::Region> {
        self.region(self.words_in(words).last()?)
    }

    /// Whether it may take the place of the linker's own layout.
    pub fn replaces_layout(&self) -> bool {
        self.is_partial || (self.lays_out && !self.inserts)
    }

    /// Whether the script lays the image out and does not name this section, so that the linker chose its place.
    pub fn is_orphan(&self, section: &str) -> bool {
        !self.sections.is_empty() && !self.inserts && !self.is_partial && !self.sections.contains_key(section)
    }

    pub fn sets_between_sections(&self, symbol: &str) -> bool {
        self.between_sections.contains(symbol)
    }

    pub fn region_of(&self, section: &str) -> Option<Region<'_>> {
        let region = self.region_in(&self.section(section)?.region)?;
        let attributes = self.words_in(&region.attributes).concat().to_lowercase().replace(['(', ')'], "");
        let (granted, denied) = attributes.split_once('!').unwrap_or((&attributes, ""));
        let is_writable = (!attributes.is_empty()).then(|| granted.contains('w') || denied.contains('r'));
        Some(Region { name: &region.name, is_writable })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(text: &str) -> Script {
        let folder = tempfile::tempdir().unwrap();
        fs_err::write(folder.path().join("main.ld"), text).unwrap();
        fs_err::write(folder.path().join("memory.ld"), "MEMORY{ROM(RX):o=0,l=1K\r\nram : org = 4K, len = 1K}").unwrap();
        Script::read(["main.ld"], &[folder.path().to_owned()])
    }

    #[test]
    fn sections_are_found_with_their_regions() {
        let script = script(
            "\u{feff}INCLUDE \"memory.ld\"\r\nREGION_ALIAS(\"CODE\", ROM);\r\n# .hash : {}\nSECTIONS {\r\n\
             /* .comment : { } */ start = .; .text 0x100 (READONLY):ALIGN(4){*(.text*) *(.got)}>CODE\r\n\
             ASSERT(. < 4K, \"} .string : {\") .data : AT(a ? b : c) { *(.data) } > ram AT> ROM .bss : { *(.bss) } }",
        );
        assert!(script.region_of(".text") == Some(Region { name: "ROM", is_writable: Some(false) }));
        assert!(script.region_of(".data") == Some(Region { name: "ram", is_writable: None }));
        assert!(script.region_of(".bss").is_none() && !script.is_orphan(".bss"));
        for name in [".got", ".comment", ".hash", ".string", "start"] {
            assert!(script.is_orphan(name), "{name}");
        }
    }

    #[test]
    fn a_script_that_is_not_the_whole_layout_has_no_orphans() {
        for text in ["GROUP(a.o)", "SECTIONS { .a : {} } INSERT AFTER .text", "INCLUDE main.ld SECTIONS { .a : {"] {
            assert!(!script(text).is_orphan(".got"), "{text}");
        }
        assert_eq!(script("GROUP(a.o, AS_NEEDED(-lb))").inputs, ["a.o", "-lb"]);
    }

    #[test]
    fn damaged_scripts_never_panic() {
        let text = "SEARCH_DIR(\"lib\") INCLUDE memory.ld /* é */ REGION_ALIAS(\"CODE\", ROM); # note\n\
            MEMORY { fast (rw !x) : ORIGIN = 0, LENGTH = 1K } GROUP(a.o AS_NEEDED(-lb))\n\
            SECTIONS { PROVIDE(a = .); .text : { *(.text) } >CODE OVERLAY : { .b { *(.b) } } >fast } INSERT AFTER .c";
        let mut placed = 0;
        crate::base::mutations::of_text(&[text], 500, |text| {
            placed += usize::from(script(text).region_of(".text").is_some())
        });
        assert!(placed > 100);
    }
}
