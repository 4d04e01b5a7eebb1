//! Finds the statements in assembly, among its labels, strings and comments.

use crate::machine::Arch;

pub struct Statement<'a> {
    /// The instruction, directive or macro, in lower case.
    pub name: String,
    pub spelt: &'a str,
    pub operands: &'a str,
}

/// The text, with each statement replaced for which `change` gives another.
pub fn rewrite(text: &str, arch: Arch, mut change: impl FnMut(&Statement) -> Option<String>) -> String {
    let (mut result, mut rest) = (String::with_capacity(text.len()), text);
    while !rest.is_empty() {
        let (before, from_start) = rest.split_at(length_of_lead(rest));
        let (whole, from_end) = from_start.split_at(length_of_statement(from_start, arch));
        let (code, space) = whole.split_at(whole.trim_ascii_end().len());
        let (spelt, operands) = code.split_once([' ', '\t']).unwrap_or((code, ""));
        let statement = Statement { name: spelt.to_ascii_lowercase(), spelt, operands: operands.trim_ascii() };
        let changed = if code.is_empty() { None } else { change(&statement) };
        // What ends the statement is a separator, or a comment that runs to the line's end.
        let length =
            if from_end.starts_with(';') { 1 } else { from_end.find('\n').map_or(from_end.len(), |place| place + 1) };
        let end;
        (end, rest) = from_end.split_at(if from_end.starts_with("/*") { 0 } else { length });
        result.extend([before, changed.as_deref().unwrap_or(code), space, end]);
    }
    result
}

/// The length of the spaces, block comments and labels at the start.
fn length_of_lead(text: &str) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r']);
        let after_name = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.$\\()".contains(c));
        rest = match (rest.strip_prefix("/*"), after_name.strip_prefix(':')) {
            (Some(comment), _) => comment.split_once("*/").map_or("", |(_, after)| after),
            (None, Some(after_label)) => after_label,
            (None, None) => return text.len() - rest.len(),
        };
    }
}

/// A block comment that has more of the statement after it counts as part of it.
fn length_of_statement(text: &str, arch: Arch) -> usize {
    let (mut chars, mut is_in_string) = (text.char_indices().peekable(), false);
    while let Some((place, c)) = chars.next() {
        let rest = text.get(place..).unwrap_or_default();
        match c {
            '\n' => return place,
            '"' => is_in_string = !is_in_string,
            '\\' if is_in_string => _ = chars.next_if(|(_, next)| *next != '\n'),
            _ if is_in_string => {}
            '\'' => {
                chars.next_if(|(_, next)| *next == '\\');
                chars.next_if(|(_, next)| *next != '\n');
                chars.next_if(|(_, next)| *next == '\'');
            }
            ';' => return place,
            '@' if arch == Arch::Arm => return place,
            '#' if place == 0 || arch.is_riscv() => return place,
            '/' if rest.starts_with("//") => return place,
            '/' if rest.starts_with("/*") => {
                let (comment, after) = rest.get(2..).and_then(|rest| rest.split_once("*/")).unwrap_or(("\n", ""));
                let next = after.trim_start_matches([' ', '\t', '\r']);
                if comment.contains('\n') || next.is_empty() || next.starts_with(['\n', ';', '@', '/']) {
                    return place;
                }
                while chars.next_if(|(next, _)| *next < text.len() - after.len()).is_some() {}
            }
            _ => {}
        }
    }
    text.len()
}
