//! The statements of a script. Each part is a range of the script's words; expressions are not taken apart.
//!
//! It never fails. What it cannot make out, the linker will report.

use std::ops::Range;

use super::text::unquoted;

pub type Words = Range<usize>;

/// The commands that put bytes into a section.
const DATA: [&str; 5] = ["BYTE", "SHORT", "LONG", "QUAD", "SQUAD"];
const DEFINES: [&str; 3] = ["PROVIDE", "PROVIDE_HIDDEN", "HIDDEN"];
const TYPES: [&str; 7] = ["NOLOAD", "COPY", "INFO", "OVERLAY", "DSECT", "READONLY", "TYPE"];
/// How many words of a statement may come before its `=`, as in `a >>= 1`.
const LONGEST_TARGET: usize = 3;

#[derive(Default)]
pub struct Outline {
    /// The statements outside `MEMORY` and outside the sections' braces.
    pub statements: Vec<Statement>,
    pub regions: Vec<Region>,
    pub sections: Vec<Output>,
    /// Each `SECTIONS`, from that word to its closing brace.
    pub layouts: Vec<Words>,
    pub has_memory: bool,
    pub has_overlay: bool,
}

pub struct Statement {
    /// Without the `;` or `,` that ends it.
    pub words: Words,
    pub kind: Kind,
}

#[derive(PartialEq)]
pub enum Kind {
    /// Of a symbol or of `.`. `value` follows the `=`, also in `. += 4`, which is not `is_plain`.
    Assignment { symbol: String, value: Words, is_plain: bool },
    /// `LONG(…)` and its kin.
    Data,
    /// A description of input sections, with any `KEEP`.
    Input,
    /// Any other, such as `ENTRY(…)`. Its first word names it.
    Command,
}

/// A line of `MEMORY`.
pub struct Region {
    pub name: String,
    pub words: Words,
    /// With their brackets. Empty if it has none.
    pub attributes: Words,
    pub origin: Words,
    pub length: Words,
}

/// An output section. A part that it lacks is an empty range at the place where that part would go.
#[derive(Default)]
pub struct Output {
    pub name: String,
    pub words: Words,
    pub address: Words,
    /// Such as `(NOLOAD)`, with the brackets. The colon follows.
    pub kind: Words,
    /// `AT(…)`.
    pub load_address: Words,
    /// What the brackets of its `ALIGN(…)` hold.
    pub alignment: Words,
    /// From the opening brace to the closing one.
    pub body: Words,
    pub statements: Vec<Statement>,
    /// `>NAME`.
    pub region: Words,
    /// `AT>NAME`.
    pub load_region: Words,
    /// Each `:NAME`.
    pub segments: Words,
    /// What follows the `=` of its fill.
    pub fill: Words,
}

impl Statement {
    pub fn assigns(&self) -> Option<&str> {
        match &self.kind {
            Kind::Assignment { symbol, .. } => Some(symbol),
            _ => None,
        }
    }
}

impl Outline {
    pub(super) fn add(&mut self, all: &[String], within: Words) {
        let mut reader = Cursor { all, at: within.start, end: within.end };
        while let Some(word) = reader.next_statement() {
            let start = reader.at;
            match word {
                "SECTIONS" if reader.word(1) == "{" => {
                    let inside = reader.skip(1).inside();
                    self.layouts.push(start..reader.at);
                    self.add_sections(inside);
                }
                "MEMORY" if reader.word(1) == "{" => {
                    let mut inside = reader.skip(1).inside();
                    self.has_memory = true;
                    self.regions.extend(std::iter::from_fn(|| inside.region()));
                }
                _ => self.statements.push(reader.assignment().unwrap_or_else(|| reader.command())),
            }
        }
    }

    fn add_sections(&mut self, mut reader: Cursor) {
        while let Some(word) = reader.next_statement() {
            if let Some(assignment) = reader.assignment() {
                self.statements.push(assignment);
            } else if ["ENTRY", "ASSERT"].contains(&word) {
                self.statements.push(reader.command());
            } else if word == "OVERLAY" {
                let overlay = reader.output();
                let mut inside = Cursor { at: overlay.body.start, ..reader }.inside();
                self.has_overlay = true;
                while inside.next_statement().is_some() {
                    self.sections.push(Output { region: overlay.region.clone(), ..inside.output() });
                }
            } else {
                self.sections.push(reader.output());
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    all: &'a [String],
    at: usize,
    end: usize,
}

impl<'a> Cursor<'a> {
    /// Empty beyond the end.
    fn word(&self, ahead: usize) -> &'a str {
        self.all.get(..self.end).and_then(|words| words.get(self.at + ahead)).map_or("", String::as_str)
    }

    fn skip(&mut self, count: usize) -> &mut Self {
        self.at = self.end.min(self.at + count);
        self
    }

    /// Moves over one word, or over a bracket and all up to its partner.
    fn step(&mut self) {
        let open = self.word(0);
        let close = [("(", ")"), ("{", "}")].into_iter().find(|pair| pair.0 == open).map(|pair| pair.1);
        let mut depth = 0;
        loop {
            depth += i64::from(close.is_some() && self.word(0) == open) - i64::from(Some(self.word(0)) == close);
            if self.skip(1).at == self.end || depth == 0 {
                return;
            }
        }
    }

    /// Moves over a bracket, and returns what it holds.
    fn inside(&mut self) -> Self {
        let start = self.at;
        self.step();
        Self { all: self.all, at: self.at.min(start + 1), end: self.at.saturating_sub(1).max(self.at.min(start + 1)) }
    }

    fn until(&mut self, is_end: impl Fn(&Self) -> bool) -> Words {
        let start = self.at;
        while self.at < self.end && !is_end(self) {
            self.step();
        }
        start..self.at
    }

    /// Moves over `count` words if `is_there`.
    fn take(&mut self, is_there: bool, count: usize) -> Words {
        self.at..self.skip(if is_there { count } else { 0 }).at
    }

    fn next_statement(&mut self) -> Option<&'a str> {
        self.until(|reader| ![";", ","].contains(&reader.word(0)));
        (self.at < self.end).then(|| self.word(0))
    }

    /// A name, and what it has in brackets.
    fn command(&mut self) -> Statement {
        let start = self.at;
        if ["(", "{"].contains(&self.skip(1).word(0)) {
            self.step();
        }
        Statement { words: start..self.at, kind: Kind::Command }
    }

    fn assignment(&mut self) -> Option<Statement> {
        let start = self.at;
        if DEFINES.contains(&self.word(0)) && self.word(1) == "(" {
            let kind = self.skip(1).inside().bare_assignment().unwrap_or(Kind::Command);
            return Some(Statement { words: start..self.at, kind });
        }
        self.bare_assignment().map(|kind| Statement { words: start..self.at, kind })
    }

    fn bare_assignment(&mut self) -> Option<Kind> {
        let is_operator = |letter: char| "+-*/&|^<>".contains(letter);
        let equals = (1..=LONGEST_TARGET).find(|ahead| !self.word(*ahead).chars().all(is_operator))?;
        (self.word(equals) == "=").then_some(())?;
        let symbol = self.word(0).trim_end_matches(is_operator);
        let is_plain = equals == 1 && symbol == self.word(0);
        let value = self.skip(equals + 1).until(|reader| [";", ","].contains(&reader.word(0)));
        Some(Kind::Assignment { symbol: unquoted(symbol).into(), value, is_plain })
    }

    fn region(&mut self) -> Option<Region> {
        let (name, start) = (unquoted(self.next_statement()?).to_owned(), self.at);
        let attributes = self.skip(1).until(|reader| reader.word(0) == ":");
        let origin = self.skip(3).until(|reader| reader.word(0) == ",");
        // Nothing but the next region's heading need end the length.
        let starts_region = |reader: &Self| {
            let mut next = *reader;
            if next.skip(1).word(0) == "(" {
                next.step();
            }
            next.word(0) == ":" && next.word(2) == "="
        };
        let length = self.skip(3).until(|reader| reader.word(0) == "," || starts_region(reader));
        Some(Region { name, words: start..self.at, attributes, origin, length })
    }

    fn output(&mut self) -> Output {
        let (mut output, start) = (Output { name: unquoted(self.word(0)).into(), ..Output::default() }, self.at);
        let starts_kind =
            |reader: &Self| reader.word(0) == "(" && (reader.word(1) == ")" || TYPES.contains(&reader.word(1)));
        let ends_heading = |reader: &Self| [":", "{"].contains(&reader.word(0));
        output.address = self.skip(1).until(|reader| ends_heading(reader) || starts_kind(reader));
        output.kind = self.until(ends_heading);
        self.take(self.word(0) == ":", 1);
        (output.load_address, output.alignment) = (self.at..self.at, self.at..self.at);
        while self.at < self.end && self.word(0) != "{" {
            match (self.word(0), self.word(1)) {
                ("AT", "(") => output.load_address = self.command().words,
                ("ALIGN", "(") => output.alignment = self.skip(1).inside().rest(),
                _ => self.step(),
            }
        }
        let opening = self.at;
        let mut inside = self.inside();
        output.body = opening..self.at;
        output.statements = Vec::from_iter(std::iter::from_fn(|| inside.in_section()));
        output.region = self.take(self.word(0) == ">", 2);
        output.load_region = self.take(self.word(0) == "AT" && self.word(1) == ">", 3);
        while !self.take(self.word(0) == ":", 2).is_empty() {}
        output.segments = output.load_region.end..self.at;
        let has_fill = !self.take(self.word(0) == "=", 1).is_empty();
        output.fill = if has_fill { self.fill() } else { self.at..self.at };
        Output { words: start..self.at, ..output }
    }

    fn fill(&mut self) -> Words {
        let start = self.at;
        self.step();
        start..self.at
    }

    fn rest(&self) -> Words {
        self.at..self.end
    }

    fn in_section(&mut self) -> Option<Statement> {
        let (word, start) = (self.next_statement()?, self.at);
        if let Some(assignment) = self.assignment() {
            return Some(assignment);
        }
        let is_command = ["FILL", "ASSERT", "CONSTRUCTORS", "CREATE_OBJECT_SYMBOLS"].contains(&word)
            || (word.starts_with("SORT") && self.word(2) == "CONSTRUCTORS");
        if is_command || DATA.contains(&word) {
            return Some(Statement { kind: if is_command { Kind::Command } else { Kind::Data }, ..self.command() });
        }
        while ["INPUT_SECTION_FLAGS", "EXCLUDE_FILE"].contains(&self.word(0)) {
            self.command();
        }
        // The file, which may be `archive:member` or `archive:`, and its sections.
        self.step();
        if self.word(0) == ":" {
            self.take(true, if self.word(1) == "(" { 1 } else { 2 });
        }
        self.until(|reader| reader.word(0) != "(");
        Some(Statement { words: start..self.at, kind: Kind::Input })
    }
}
