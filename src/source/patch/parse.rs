//! Reads unified diffs, git's and plain ones in any mix, with mail and remarks around them.
//!
//! Text between the diffs is passed over, but never a line that stands for a change.

use std::iter::Peekable;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Edit;
use super::header::{GitHeader, Header, Operation, Side};
use super::hunk::Hunk;
use crate::base::{Error, Result, bounded, fixed_regex};

const WRONG_COUNTS: &str = "a hunk does not have the lines that its `@@` line counts";
const CUT_SHORT: &str = "it is cut short";

/// Lines that stand for a change which is no hunk of a unified diff, and what to say of each.
const LOST_CHANGES: [(&str, &str); 7] = [
    (r"(?-u)^(GIT binary patch|(Binary files|Files) .+ and .+ differ)$", "it changes a binary file"),
    (
        r"(?-u)^Only in .+: .",
        "`Only in` stands for a file that it neither adds nor deletes; `diff -N` writes those out",
    ),
    (
        r"(?-u)^(Symbolic links .+ differ|File .+ is a .+ while file .+ is a .+)$",
        "it changes something that is no file",
    ),
    (r"(?-u)^\*\*\* \d+(,\d+)? \*\*\*\*", "this is a context diff, and not a unified one"),
    (r"(?-u)^\d+(,\d+)?[acd]\d+(,\d+)?$", "this is not a unified diff"),
    (r"(?-u)^(@@@ -|diff --(cc|combined) )", "this is the combined diff of a merge"),
    (
        r"(?-u)^[ \t>]*@+ *-\d+(,\d+)? +\+\d|^@@ ",
        "this hunk follows no `---` and `+++` lines, or its `@@` line is damaged",
    ),
];

/// What the text outside the hunks is, at a line.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    /// A commit's message, which may quote anything.
    Message,
    /// Other text that belongs to no file.
    Prose,
    /// What directly follows a hunk, and so would be more of it if its counts were too low.
    AfterHunk,
    /// A remark after a hunk. More hunks of that file may follow.
    Remark,
}

/// A file's part of the patch, as far as it has been read.
struct Section {
    line_number: usize,
    git: Option<GitHeader>,
    sides: Option<(Side, Side)>,
    hunks: Vec<Hunk>,
    /// Whether an editor or a checkout gave every line CRLF. A patch of a CRLF file has that only within its hunks.
    has_crlf: bool,
}

struct Parser<'a, Lines: Iterator<Item = &'a [u8]>> {
    patch: &'a Path,
    lines: Peekable<Lines>,
    /// The number of the last line that was taken, or of the line that an error is about.
    line_number: usize,
    context: Context,
    section: Option<Section>,
    /// Whether a line such as `diff -ru a b` still waits for its hunks.
    is_diff_announced: bool,
    edits: Vec<Edit>,
    /// The first of `edits` that belongs to the present commit.
    commit_start: usize,
}

pub fn edits(patch: &Path, text: &[u8]) -> Result<Vec<Edit>> {
    let mut parser = Parser {
        patch,
        lines: text.split_inclusive(|byte| *byte == b'\n').peekable(),
        line_number: 0,
        context: Context::Prose,
        section: None,
        is_diff_announced: false,
        edits: Vec::new(),
        commit_start: 0,
    };
    let unusable = |place: String, cause: String| {
        Error::bad_input(format!("cannot use the patch `{}{place}`", patch.display())).detail(cause).hint(
            "make it with `git diff`, `git format-patch` or `diff -ruN`, with paths such as `a/file` and `b/file`",
        )
    };
    parser.read_all().map_err(|cause| unusable(format!(":{}", parser.line_number), cause))?;
    if parser.edits.is_empty() { Err(unusable(String::new(), "it holds no changes".into())) } else { Ok(parser.edits) }
}

fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

impl<'a, Lines: Iterator<Item = &'a [u8]>> Parser<'a, Lines> {
    fn next_line(&mut self) -> Option<&'a [u8]> {
        self.next_line_if(b"")
    }

    fn next_line_if(&mut self, start: &[u8]) -> Option<&'a [u8]> {
        self.lines.next_if(|line| line.starts_with(start)).inspect(|_| self.line_number += 1)
    }

    fn read_all(&mut self) -> Result<(), String> {
        while let Some(line) = self.next_line() {
            // Not only at the start, since patches get joined with `cat`.
            let line = without_line_end(bounded::without_bom(line));
            if let Some(names) = line.strip_prefix(b"diff --git ") {
                self.read_git_header(names)?;
            } else if let Some(old) = line.strip_prefix(b"--- ")
                && let Some(new) = self.next_line_if(b"+++ ")
            {
                self.read_sides(old, new)?;
            } else if line.starts_with(b"@@ ") && self.section.as_ref().is_some_and(|file| file.sides.is_some()) {
                self.read_hunk(line)?;
            } else {
                self.pass_over(line)?;
            }
        }
        self.finish_section()?;
        if self.is_diff_announced { Err(CUT_SHORT.into()) } else { Ok(()) }
    }

    fn read_git_header(&mut self, names: &[u8]) -> Result<(), String> {
        self.finish_section()?;
        let (line_number, mut git) = (self.line_number, GitHeader::new(names));
        while let Some(line) = self.lines.peek()
            && git.take(without_line_end(line))?
        {
            self.next_line();
        }
        self.section = Some(Section { line_number, git: Some(git), sides: None, hunks: Vec::new(), has_crlf: false });
        self.context = Context::AfterHunk;
        Ok(())
    }

    fn read_sides(&mut self, old: &[u8], new_line: &[u8]) -> Result<(), String> {
        let new = without_line_end(new_line).strip_prefix(b"+++ ").unwrap_or_default();
        let (old, new) = (Side::read(old), Side::read(new));
        let continues = |section: &mut Section| {
            section.sides.is_none() && section.git.as_ref().is_some_and(|git| git.owns(&old, &new))
        };
        let git = self.section.take_if(continues).and_then(|section| section.git);
        self.finish_section()?;
        let has_crlf = new_line.ends_with(b"\r\n");
        self.section =
            Some(Section { line_number: self.line_number, git, sides: Some((old, new)), hunks: Vec::new(), has_crlf });
        (self.context, self.is_diff_announced) = (Context::AfterHunk, false);
        Ok(())
    }

    fn read_hunk(&mut self, first_line: &[u8]) -> Result<(), String> {
        let [stated_line, mut old_left, mut new_left] = counts(first_line).ok_or("this `@@` line is damaged")?;
        let has_crlf = self.section.as_ref().is_some_and(|section| section.has_crlf);
        let (mut hunk, mut has_change) = (Hunk { stated_line, ..Hunk::default() }, false);
        while old_left > 0 || new_left > 0 {
            let line = self.next_line().ok_or(CUT_SHORT)?;
            let text = if has_crlf { without_line_end(line) } else { line.strip_suffix(b"\n").unwrap_or(line) };
            let (is_old, is_new, text) = match text {
                [b' ', rest @ ..] => (true, true, rest),
                [b'-', rest @ ..] => (true, false, rest),
                // Unlike the others, an added line is not compared with the source, so nothing else would notice.
                [b'+', ..] if !line.ends_with(b"\n") => {
                    return Err(format!("{CUT_SHORT}, or lacks its last line feed"));
                }
                [b'+', rest @ ..] => (false, true, rest),
                // Editors and mail programs drop the blank that marks a line of context.
                [] | [b'\r'] | [b'\t', ..] => (true, true, text),
                _ => return Err(WRONG_COUNTS.into()),
            };
            // `\ No newline at end of file`, in any language.
            let line_end: &[u8] = if self.next_line_if(b"\\").is_some() { b"" } else { b"\n" };
            for (is_on_side, left, side) in
                [(is_old, &mut old_left, &mut hunk.old), (is_new, &mut new_left, &mut hunk.new)]
            {
                if is_on_side {
                    *left = left.checked_sub(1).ok_or(WRONG_COUNTS)?;
                    side.push([text, line_end].concat());
                }
            }
            match (is_old && is_new, has_change) {
                (true, false) => hunk.leading += 1,
                (true, true) => hunk.trailing += 1,
                (false, _) => (hunk.trailing, has_change) = (0, true),
            }
        }
        if !has_change {
            return Err("a hunk changes nothing".into());
        }
        if let Some(section) = &mut self.section {
            section.hunks.push(hunk);
        }
        self.context = Context::AfterHunk;
        Ok(())
    }

    /// A line that is part of no header and no hunk.
    fn pass_over(&mut self, line: &[u8]) -> Result<(), String> {
        static COMMIT: LazyLock<Regex> = LazyLock::new(|| fixed_regex::bytes(r"(?-u)^(From|commit) [0-9a-f]{40}"));
        /// A mail's signature, or the first line of a description.
        static PROSE: LazyLock<Regex> =
            LazyLock::new(|| fixed_regex::bytes(r"(?-u)^(-- ?$|(From|Subject|Description): )"));
        /// An item of a list, or a rule.
        static DECORATION: LazyLock<Regex> = LazyLock::new(|| fixed_regex::bytes(r"(?-u)^(- \w|-{3,}$)"));

        if self.context == Context::Message && !line.starts_with(b"@@ -") {
            if line == b"---" {
                self.context = Context::Prose;
            }
            return Ok(());
        }
        if let Some(cause) = lost_change(line) {
            return Err(cause.into());
        }
        if COMMIT.is_match(line) || PROSE.is_match(line) {
            self.finish_section()?;
            self.context = if COMMIT.is_match(line) { Context::Message } else { Context::Prose };
            self.commit_start = self.edits.len();
            return Ok(());
        }
        self.is_diff_announced |= self.context != Context::Prose && line.starts_with(b"diff -");
        match (self.context, line.first()) {
            (Context::Remark, Some(b'-')) if DECORATION.is_match(line) => {}
            (Context::AfterHunk | Context::Remark, Some(b'+' | b'-')) => {
                return Err("this line adds or removes one, and is part of no hunk; look at the `@@` counts".into());
            }
            (Context::AfterHunk, Some(first)) if !b" \t".contains(first) => self.context = Context::Remark,
            _ => {}
        }
        Ok(())
    }

    fn finish_section(&mut self) -> Result<(), String> {
        let Some(Section { line_number, git, sides, hunks, .. }) = self.section.take() else { return Ok(()) };
        let needs_hunks = sides.is_some() || !git.as_ref().is_some_and(GitHeader::stands_alone);
        let header = match (git, sides.as_ref().map(|(old, new)| (old, new))) {
            _ if needs_hunks && hunks.is_empty() => Err("this file has no hunks".into()),
            (None, Some((old, new))) => Header::plain(old, new, &hunks),
            (git, sides) => git.unwrap_or_default().finish(sides),
        };
        let header = header.inspect_err(|_| self.line_number = line_number)?;
        // git copies from the file as it was before the commit, whatever else the commit does to it.
        let is_copy = matches!(header.operation, Operation::CopyFrom(_));
        let place = if is_copy { self.commit_start } else { self.edits.len() };
        self.edits.insert(place, Edit::new(self.patch, header, hunks));
        Ok(())
    }
}

/// The first old line, and the numbers of old and new lines.
fn counts(line: &[u8]) -> Option<[usize; 3]> {
    let range = |text: &[u8]| {
        let text = str::from_utf8(text).ok()?;
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        start.parse::<usize>().ok().zip(count.parse::<usize>().ok())
    };
    let mut words = line.split(|byte| *byte == b' ').skip(1);
    let (start, old) = range(words.next()?.strip_prefix(b"-")?)?;
    let (_, new) = range(words.next()?.strip_prefix(b"+")?)?;
    words.next()?.starts_with(b"@@").then_some([start, old, new])
}

fn lost_change(line: &[u8]) -> Option<&'static str> {
    static PATTERNS: LazyLock<Vec<Regex>> =
        LazyLock::new(|| LOST_CHANGES.iter().map(|(pattern, _)| fixed_regex::bytes(pattern)).collect());
    PATTERNS.iter().zip(LOST_CHANGES).find(|(pattern, _)| pattern.is_match(line)).map(|(_, (_, cause))| cause)
}
