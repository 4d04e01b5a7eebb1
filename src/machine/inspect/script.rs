//! What a linker script says of memory and of further inputs. Expressions are the linker's affair, and are not read.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Mapped;
use crate::base::bounded;

/// The most `INCLUDE`s that are followed, so that a loop ends.
const MOST_INCLUDES: usize = 1000;
/// The size limit for all the scripts of a link together. Scripts beyond it are left to the linker.
const MOST_MIB: u64 = 16;
/// The most tokens in a region's heading, from its name to the `=` of its origin.
const LONGEST_HEADING: usize = 32;
const PUNCTUATION: &str = "{}();,:>=";

/// All the scripts of a link, as one.
#[derive(Default)]
pub struct Script {
    /// Whether it has `SECTIONS` or `MEMORY`.
    pub lays_out: bool,
    /// Whether it only adds to the linker's own layout, with `INSERT`.
    inserts: bool,
    /// Whether a file could not be read, so that the rest says too little.
    pub is_partial: bool,
    /// The words of `INPUT`, `GROUP` and `STARTUP`: files, and `-lNAME`.
    pub inputs: Vec<String>,
    /// All its words, among which are the symbols that it names.
    pub words: Vec<String>,
    /// Each output section, with the name of the region that it runs in.
    sections: HashMap<String, Option<String>>,
    /// The symbols that `SECTIONS` sets between its sections.
    between_sections: HashSet<String>,
    /// The attributes of each region, such as `rx`.
    regions: HashMap<String, String>,
    aliases: HashMap<String, String>,
    includes: usize,
    bytes_read: u64,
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
    [text].into_iter().chain(names).filter(|name| !name.is_empty())
}

impl Script {
    /// Whether a linker takes this input for a script.
    pub fn is_one(input: &Path) -> bool {
        Mapped::open(input).is_ok_and(|file| !file.is_binary())
    }

    /// As the linker does, it looks for each file in the working directory and then in `folders`.
    pub fn read<'a>(names: impl IntoIterator<Item = &'a str>, folders: &[PathBuf]) -> Self {
        let (mut script, mut folders) = (Self::default(), folders.to_vec());
        for name in names {
            let mut tokens = Vec::new();
            script.read_tokens(name, &mut folders, &mut tokens);
            script.add(&tokens);
            script.words.append(&mut tokens);
        }
        script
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
        let name = self.sections.get(section)?.as_ref()?;
        let (name, attributes) = self.regions.get_key_value(self.aliases.get(name).unwrap_or(name))?;
        let (granted, denied) = attributes.split_once('!').unwrap_or((attributes, ""));
        let is_writable = !attributes.is_empty();
        Some(Region { name, is_writable: is_writable.then(|| granted.contains('w') || denied.contains('r')) })
    }

    /// Adds a file's tokens to `all`, with those of the files that it includes in their place.
    fn read_tokens(&mut self, name: &str, folders: &mut Vec<PathBuf>, all: &mut Vec<String>) {
        let Some(text) = self.text_of(name, folders) else {
            self.is_partial = true;
            return;
        };
        let mut own = tokens(&text);
        while let Some(token) = own.next() {
            match (token, all.as_slice()) {
                ("INCLUDE", _) => self.read_tokens(own.next().unwrap_or_default(), folders, all),
                (folder, [.., command, _]) if command == "SEARCH_DIR" => {
                    folders.push(folder.into());
                    all.push(folder.into());
                }
                _ => all.push(token.into()),
            }
        }
    }

    fn text_of(&mut self, name: &str, folders: &[PathBuf]) -> Option<String> {
        self.includes += 1;
        if self.includes > MOST_INCLUDES || self.bytes_read >= MOST_MIB << 20 {
            return None;
        }
        let places = [Path::new("")].into_iter().chain(folders.iter().map(PathBuf::as_path));
        // A pipe is left for the linker to read.
        let path = places.map(|folder| folder.join(name)).find(|path| path.is_file())?;
        let text = bounded::read_lossy(&path, "a linker script", MOST_MIB).ok();
        self.bytes_read += text.as_ref().map_or(MOST_MIB << 20, |text| text.len() as u64);
        text
    }

    fn add(&mut self, tokens: &[String]) {
        let mut rest = tokens;
        while let Some((command, after)) = rest.split_first() {
            let (inside, after) = group(after).unwrap_or((&[], after));
            match (command.as_str(), inside) {
                ("SECTIONS", _) => self.add_sections(inside),
                ("MEMORY", _) => self.add_regions(inside),
                ("INSERT", _) => self.inserts = true,
                ("REGION_ALIAS", [alias, _, region]) => drop(self.aliases.insert(alias.clone(), region.clone())),
                ("INPUT" | "GROUP" | "STARTUP", _) => {
                    let is_input = |word: &&String| *word != "AS_NEEDED" && !PUNCTUATION.contains(word.as_str());
                    self.inputs.extend(inside.iter().filter(is_input).cloned());
                }
                _ => {}
            }
            self.lays_out |= command == "SECTIONS" || command == "MEMORY";
            rest = after;
        }
    }

    fn add_regions(&mut self, tokens: &[String]) {
        let mut rest = tokens;
        while let Some((name, after)) = rest.split_first() {
            rest = after;
            let after = after.get(..LONGEST_HEADING).unwrap_or(after);
            let (attributes, after) = group(after).unwrap_or((&[], after));
            if matches!(after, [colon, _, equals, ..] if colon == ":" && equals == "=") && name != ")" {
                self.regions.insert(name.clone(), attributes.concat().to_lowercase());
            }
        }
    }

    /// A section's name is among the words before its braces. The others, such as `ALIGN`, name no section of an image.
    fn add_sections(&mut self, tokens: &[String]) {
        let (mut rest, mut heading) = (tokens, Vec::new());
        while let Some((token, after)) = rest.split_first() {
            let Some((inside, after)) = group(rest) else {
                self.between_sections.extend(after.first().filter(|next| *next == "=").map(|_| token.clone()));
                if token == ";" {
                    heading.clear()
                } else {
                    heading.push(token)
                }
                rest = after;
                continue;
            };
            if token == "{" {
                let region = after.get(1).filter(|_| after.first().is_some_and(|next| next == ">"));
                self.sections.extend(heading.drain(..).map(|name| (name.clone(), region.cloned())));
                // The sections of an `OVERLAY`.
                let nested = inside.iter().zip(inside.iter().skip(1)).filter(|(_, next)| *next == "{");
                self.sections.extend(nested.map(|(name, _)| (name.clone(), region.cloned())));
            } else if let [symbol, equals, ..] = inside {
                // As in `PROVIDE(symbol = .)`.
                self.between_sections.extend((equals == "=").then(|| symbol.clone()));
            }
            rest = after;
        }
    }
}

/// If the tokens start with a bracket: what it holds, and what follows its partner.
fn group(tokens: &[String]) -> Option<(&[String], &[String])> {
    let (open, rest) = tokens.split_first()?;
    let close = [("(", ")"), ("{", "}")].into_iter().find(|pair| pair.0 == open)?.1;
    let mut depth = 1;
    let end = rest.iter().position(|token| {
        depth += i64::from(token == open) - i64::from(token == close);
        depth == 0
    });
    let (inside, from_partner) = rest.split_at(end.unwrap_or(rest.len()));
    Some((inside, from_partner.get(1..).unwrap_or_default()))
}

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    // The length of the opening, and of all up to and with the next `end`.
    let up_to = |text: &str, opening: usize, end: &str| {
        text.get(opening..).and_then(|rest| rest.find(end)).map_or(text.len(), |place| opening + place + end.len())
    };
    std::iter::from_fn(move || {
        loop {
            text = text.trim_start();
            let first = text.chars().next()?;
            let length = match first {
                '/' if text.starts_with("/*") => up_to(text, 2, "*/"),
                '#' => up_to(text, 1, "\n"),
                '"' => up_to(text, 1, "\""),
                _ if PUNCTUATION.contains(first) => 1,
                _ => text.find(|c: char| c.is_whitespace() || PUNCTUATION.contains(c)).unwrap_or(text.len()),
            };
            let token;
            (token, text) = text.split_at(length);
            if first != '#' && !token.starts_with("/*") {
                return Some(token.trim_matches('"'));
            }
        }
    })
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
