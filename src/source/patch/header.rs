//! The lines before a file's hunks, which say what file is meant and what becomes of it.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::Serialize;

use super::hunk::Hunk;
use crate::base::archive::is_contained;
use crate::base::{fixed_regex, process};

const NO_FILE: &[u8] = b"/dev/null";

#[derive(Debug, Clone, Serialize)]
pub struct Header {
    pub path: PathBuf,
    pub operation: Operation,
    /// `None` unless the patch changes the file's mode.
    pub new_mode: Option<Mode>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Operation {
    Create,
    Modify,
    Delete,
    RenameFrom(PathBuf),
    CopyFrom(PathBuf),
}

#[derive(Debug, Clone, Copy, Serialize)]
pub enum Mode {
    Plain,
    Executable,
}

/// What follows `--- ` or `+++ `.
pub struct Side {
    name: Vec<u8>,
    /// `diff -N` dates a file that does not exist to the start of 1970, in local time.
    has_no_date: bool,
}

impl Side {
    pub fn read(text: &[u8]) -> Self {
        static DATE: LazyLock<Regex> = LazyLock::new(|| {
            fixed_regex::bytes(r"(?-u)\t.*$| +\d{4}-\d\d-\d\d \d\d:.*$| +\w{3} \w{3} [ \d]\d \d\d:.*$")
        });
        static EPOCH: LazyLock<Regex> =
            LazyLock::new(|| fixed_regex::bytes(r"1970-01-01 |1969-12-31 |Jan +0?1 .* 1970|Dec 31 .* 1969"));
        let date = DATE.find(text).map_or(&[][..], |date| date.as_bytes());
        let name = text.strip_suffix(date).unwrap_or(text).trim_ascii();
        Self { name: unquoted(name), has_no_date: EPOCH.is_match(date) }
    }

    fn is_absent(&self) -> bool {
        self.name == NO_FILE
    }
}

impl Header {
    /// The header of a diff that is not git's.
    pub fn plain(old: &Side, new: &Side, hunks: &[Hunk]) -> Result<Self, String> {
        let starts_empty = matches!(hunks, [only] if only.stated_line == 0 && only.old.is_empty());
        let ends_empty = new.has_no_date && matches!(hunks, [only] if only.new.is_empty());
        let (side, operation) = match (old.is_absent(), new.is_absent()) {
            (_, true) => (old, Operation::Delete),
            (false, _) if ends_empty => (new, Operation::Delete),
            (false, _) if !starts_empty => (new, Operation::Modify),
            _ => (new, Operation::Create),
        };
        Ok(Self { path: below_top_folder(&side.name)?, operation, new_mode: None })
    }
}

/// `diff --git` and the lines that belong to it.
#[derive(Default)]
pub struct GitHeader {
    names: Vec<u8>,
    operation: Option<Operation>,
    /// The new path of a rename or a copy.
    destination: Option<PathBuf>,
    new_mode: Option<Mode>,
}

impl GitHeader {
    /// `names` is the rest of the first line.
    pub fn new(names: &[u8]) -> Self {
        Self { names: names.trim_ascii().to_owned(), ..Self::default() }
    }

    /// Whether the line is one of the header's.
    pub fn take(&mut self, line: &[u8]) -> Result<bool, String> {
        static FIELD: LazyLock<Regex> = LazyLock::new(|| {
            fixed_regex::bytes(
                r"(?-u)^((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:(?:dis)?similarity )?index) (.*)",
            )
        });
        let Some((_, [field, value])) = FIELD.captures(line).map(|found| found.extract()) else { return Ok(false) };
        let path = || checked_path(&unquoted(value));
        if field.ends_with(b"mode") || field == b"index" {
            match value.trim_ascii().rsplit(|byte| *byte == b' ').next() {
                Some(b"120000") => return Err("it changes a symbolic link".into()),
                Some(b"160000") => return Err("it changes a submodule".into()),
                _ => {}
            }
        }
        match field {
            b"new mode" if value.trim_ascii().ends_with(b"755") => self.new_mode = Some(Mode::Executable),
            b"new mode" => self.new_mode = Some(Mode::Plain),
            b"new file mode" => self.operation = Some(Operation::Create),
            b"deleted file mode" => self.operation = Some(Operation::Delete),
            b"rename from" => self.operation = Some(Operation::RenameFrom(path()?)),
            b"copy from" => self.operation = Some(Operation::CopyFrom(path()?)),
            b"rename to" | b"copy to" => self.destination = Some(path()?),
            _ => {}
        }
        Ok(true)
    }

    /// Whether it is a change even without hunks.
    pub fn stands_alone(&self) -> bool {
        self.operation.is_some() || self.new_mode.is_some()
    }

    /// Whether these are its own `---` and `+++` lines, and not those of a plain diff that follows it.
    pub fn owns(&self, old: &Side, new: &Side) -> bool {
        let named = below_top_folder(if new.is_absent() { &old.name } else { &new.name });
        !self.stands_alone() || self.path().is_ok_and(|own| Ok(own) == named)
    }

    /// The two names of the first line. They may hold blanks, and are the same but for their top folders.
    fn sides(&self) -> Option<(Vec<u8>, Vec<u8>)> {
        const MOST_BLANKS: usize = 100;
        let blanks = self.names.iter().enumerate().filter(|(_, byte)| **byte == b' ').take(MOST_BLANKS);
        let pairs = blanks.filter_map(|(index, _)| self.names.split_at_checked(index));
        let mut pairs = pairs.map(|(old, new)| (unquoted(old), unquoted(new.trim_ascii_start())));
        pairs.find(|(old, new)| below_top_folder(old) == below_top_folder(new))
    }

    fn path(&self) -> Result<PathBuf, String> {
        match (&self.destination, self.sides()) {
            (Some(destination), _) => Ok(destination.clone()),
            (None, Some((_, new))) => below_top_folder(&new),
            (None, None) => Err("the two names after `diff --git` are not of one file".into()),
        }
    }

    pub fn finish(self, sides: Option<(&Side, &Side)>) -> Result<Header, String> {
        let (path, operation) = match (&self.operation, sides) {
            (Some(operation), _) => (self.path()?, operation.clone()),
            (None, Some((old, new))) => Header::plain(old, new, &[]).map(|plain| (plain.path, plain.operation))?,
            (None, None) => (self.path()?, Operation::Modify),
        };
        if matches!(operation, Operation::RenameFrom(_) | Operation::CopyFrom(_)) != self.destination.is_some() {
            return Err("a rename or a copy names only one of its files".into());
        }
        // Any other edit at the wrong depth finds no file, but this one would succeed in the wrong folder.
        if operation == Operation::Create && self.sides().is_some_and(|(old, new)| old == new && new.contains(&b'/')) {
            return Err("its paths lack `a/` and `b/`, as with `git diff --no-prefix`".into());
        }
        Ok(Header { path, operation, new_mode: self.new_mode })
    }
}

/// git and GNU diff write an unusual name as a C string.
fn unquoted(name: &[u8]) -> Vec<u8> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| fixed_regex::bytes(r"(?-u)\\([0-3][0-7]{2}|.)"));
    let Some(inner) = name.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")) else { return name.into() };
    let unescaped = |found: &Captures| match found.extract() {
        (_, [digits @ [_, _, _]]) => vec![digits.iter().fold(0, |byte, digit| byte * 8 + (digit - b'0'))],
        (_, [b"t"]) => vec![b'\t'],
        (_, [b"n"]) => vec![b'\n'],
        (_, [b"r"]) => vec![b'\r'],
        (_, [other]) => other.to_vec(),
    };
    ESCAPE.replace_all(inner, unescaped).into_owned()
}

/// Without `a/`, `b/` or whatever stands in their place.
fn below_top_folder(name: &[u8]) -> Result<PathBuf, String> {
    if name == NO_FILE {
        return Err("it names no file".into());
    }
    let below = name.splitn(2, |byte| *byte == b'/').last().unwrap_or(name);
    checked_path(&Vec::from_iter(below.iter().copied().skip_while(|byte| *byte == b'/')))
}

/// In one spelling, since paths are compared with each other and with a view's folders.
fn checked_path(name: &[u8]) -> Result<PathBuf, String> {
    let path = Path::new(str::from_utf8(name).map_err(|_| format!("`{}` is not UTF-8", process::text(name)))?);
    if !is_contained(path) {
        return Err(format!("`{}` is outside the source tree", path.display()));
    }
    let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    if path.as_os_str().is_empty() || name.contains(&0) { Err("it names no file".into()) } else { Ok(path) }
}
