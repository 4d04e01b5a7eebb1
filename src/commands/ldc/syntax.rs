//! The syntax of `ldc2.conf`. It works on bytes, since LDC takes any in a comment.

use crate::base::{bounded, process};

/// The limit on nested groups. LDC itself looks only two deep.
const DEEPEST: usize = 32;

#[derive(Debug, PartialEq)]
pub struct Setting {
    pub name: String,
    pub line: usize,
    /// Whether it is written with `~=`.
    pub appends: bool,
    pub value: Value,
}

#[derive(Debug, PartialEq)]
pub enum Value {
    Text(String),
    List(Vec<String>),
    Group(Vec<Setting>),
}

#[derive(Debug, PartialEq)]
pub struct Mistake {
    pub line: usize,
    pub what: String,
}

struct Parser<'a> {
    rest: &'a [u8],
    line: usize,
    can_append: bool,
}

pub fn parse(bytes: &[u8], can_append: bool) -> Result<Vec<Setting>, Mistake> {
    let mut parser = Parser { rest: bounded::without_bom(bytes), line: 1, can_append };
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(parser.mistake("it is UTF-16, and LDC reads only UTF-8"));
    }
    let mut settings = Vec::new();
    while parser.peek().is_some() {
        settings.push(parser.setting(0)?);
    }
    Ok(settings)
}

impl<'a> Parser<'a> {
    fn mistake(&self, what: impl Into<String>) -> Mistake {
        Mistake { line: self.line, what: what.into() }
    }

    fn expected(&mut self, what: &str) -> Mistake {
        let found = match self.peek() {
            Some(b'#' | b'/') => "a comment that does not start with `//`".into(),
            Some(_) => {
                let start = process::text(self.rest.get(..20).unwrap_or(self.rest));
                format!("`{}`", start.split_whitespace().next().unwrap_or_default())
            }
            None => "the end of the file".into(),
        };
        self.mistake(format!("expected {what}, and found {found}"))
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let (taken, rest) =
            self.rest.split_at(self.rest.iter().position(|byte| !test(*byte)).unwrap_or(self.rest.len()));
        self.line += taken.iter().filter(|byte| **byte == b'\n').count();
        self.rest = rest;
        taken
    }

    fn skip_space(&mut self) {
        self.take_while(|byte| byte.is_ascii_whitespace() || byte == 0x0b);
    }

    /// The next byte that is no space or comment.
    fn peek(&mut self) -> Option<u8> {
        self.skip_space();
        while self.rest.starts_with(b"//") {
            self.take_while(|byte| byte != b'\n');
            self.skip_space();
        }
        self.rest.first().copied()
    }

    fn eat_here(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token.as_bytes()).inspect(|rest| self.rest = rest).is_some()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek();
        self.eat_here(token)
    }

    fn setting(&mut self, depth: usize) -> Result<Setting, Mistake> {
        let is_bare = self.peek().is_some_and(|byte| byte.is_ascii_alphabetic());
        let line = self.line;
        let name = match is_bare {
            true => process::text(self.take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))),
            false => self.string(if depth == 0 { "a section's name" } else { "a setting's name or `}`" })?,
        };
        let appends = self.eat("~=");
        if appends && !self.can_append {
            return Err(self.mistake("`~=` needs LDC 1.41 or later"));
        }
        if !(appends || self.eat(":") || self.eat("=")) {
            return Err(self.expected("`:` or `=`"));
        }
        let value = self.value(depth)?;
        if appends && !matches!(value, Value::List(_)) {
            return Err(self.mistake("`~=` takes a list"));
        }
        let _ = self.eat(";") || self.eat(",");
        Ok(Setting { name, line, appends, value })
    }

    fn value(&mut self, depth: usize) -> Result<Value, Mistake> {
        if self.eat("{") {
            if depth == DEEPEST {
                return Err(self.mistake(format!("groups are nested more than {DEEPEST} deep")));
            }
            let mut settings = Vec::new();
            while !self.eat("}") {
                settings.push(self.setting(depth + 1)?);
            }
            return Ok(Value::Group(settings));
        }
        if !self.eat("[") {
            return self.string("a value").map(Value::Text);
        }
        let mut items = Vec::new();
        while !self.eat("]") {
            items.push(self.string("a string or `]`")?);
            if !self.eat(",") && self.peek() != Some(b']') {
                return Err(self.expected("`,` or `]`"));
            }
        }
        Ok(Value::List(items))
    }

    /// Strings with only space between them are one.
    fn string(&mut self, expected: &str) -> Result<String, Mistake> {
        let quote = match self.peek() {
            Some(b'"') => "\"",
            Some(b'`') => "`",
            _ => return Err(self.expected(expected)),
        };
        let mut text = Vec::new();
        while self.eat_here(quote) {
            let ends: &[u8] = if quote == "`" { b"`" } else { b"\"\\\r\n" };
            text.extend(self.take_while(|byte| !ends.contains(&byte)));
            while self.eat_here("\\") {
                let escapes = [("\\", b'\\'), ("\"", b'"'), ("r", b'\r'), ("n", b'\n'), ("t", b'\t')];
                let (_, byte) = escapes
                    .into_iter()
                    .find(|(escape, _)| self.eat_here(escape))
                    .ok_or_else(|| self.mistake("a string has an unknown escape; write a backslash as `\\\\`"))?;
                text.push(byte);
                text.extend(self.take_while(|byte| !ends.contains(&byte)));
            }
            if !self.eat_here(quote) {
                return Err(self.mistake("a string is not closed"));
            }
            self.skip_space();
        }
        Ok(process::text(&text))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::mutations::config(256))]

        #[test]
        fn any_quoted_text_reads_back(text in "[a-z\"\\\\`/é \r\n\t]{0,12}") {
            let settings = parse(format!("a = {}", crate::runtime::ldc::quote(&text)).as_bytes(), false).unwrap();
            prop_assert_eq!(&settings[0].value, &Value::Text(text));
        }

        #[test]
        fn a_mistake_is_on_a_line_of_the_file(text in "(a:\\{|b~?=\\[|\"c\"|[\\]},;\"`/\\\\\n]){0,14}") {
            if let Err(mistake) = parse(text.as_bytes(), true) {
                prop_assert!((1..=text.split('\n').count()).contains(&mistake.line));
            }
        }
    }

    #[test]
    fn damaged_files_are_mistakes_and_never_panics() {
        let original =
            "// a\ndefault: { switches = [ \"-a\\t\" \"b\", `c`, ]; };\n\"^arm\": { dirs ~= [], rpath = \"\" }\n";
        let mut mistakes = 0;
        crate::base::mutations::of_text(&[original], 2000, |text| {
            if let Err(mistake) = parse(text.as_bytes(), true) {
                assert!((1..=text.split('\n').count()).contains(&mistake.line));
                mistakes += 1;
            }
        });
        assert!(mistakes > 500 && parse(original.as_bytes(), true).is_ok());
    }
}
