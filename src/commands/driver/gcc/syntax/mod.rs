//! Rewrites what GNU as takes and clang's assembler refuses or reads in another way. Every line keeps its number.

mod arm;
mod statements;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::assembler::{self, Assembler};
use super::is_listed;
use crate::machine::Arch;
use statements::Statement;

/// Directives that shape the listing, or that give debug information in the stabs format.
const IDLE_DIRECTIVES: &str =
    ".func .endfunc .list .nolist .title .sbttl .psize .eject .stabs .stabn .stabd .loc_mark_labels";

/// More than any project has, so that files which include each other end.
const MOST_INCLUDED: usize = 1000;

/// The assembler's state before a file's first line.
pub struct Start<'a> {
    pub arch: Arch,
    pub is_thumb: bool,
    pub assembler: &'a Assembler,
}

pub struct Translated {
    pub text: Vec<u8>,
    /// The files of its `.include` and `.incbin` directives.
    pub included: Vec<String>,
    /// Whether it has no instruction for the Arm state.
    pub is_all_thumb: bool,
}

/// The line after which messages and debug information name this file.
pub fn marker(path: &str) -> String {
    let name = if path == "-" { "<stdin>" } else { path };
    format!("# 1 \"{}\"\n", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

pub fn of_file(bytes: &[u8], start: &Start) -> Translated {
    let text = as_text(bytes);
    let survey = Survey::of(&text, start);
    // A macro may be used under another `.syntax` than it is defined under, so only an explicit `.syntax divided`
    // counts in a file that has the unified syntax anywhere.
    let mut state = State::new(start, !survey.has_unified_syntax, survey.macros);
    state.arm.has_both_states = survey.has_arm_state;
    let mut text = statements::rewrite(&text, start.arch, |statement| state.rewrite(statement));
    let definitions = start.assembler.definitions();
    if !definitions.is_empty() {
        text = format!(
            "{}\n{definitions}\n{text}",
            text.lines().next().filter(|line| line.starts_with("# ")).unwrap_or_default()
        );
    }
    Translated { text: as_bytes(&text), included: survey.included, is_all_thumb: !state.arm.has_arm_code }
}

/// For the compiler's own output, in which only the text of `asm` statements is GNU's.
pub fn of_compiled(bytes: &[u8], start: &Start, is_divided: bool) -> Vec<u8> {
    let (mut text, mut inline) = (String::new(), None::<String>);
    let mut state = State::new(start, false, HashMap::new());
    let mut rewrite = |part: &str, is_divided| {
        (state.arm.is_divided, state.arm.is_inline) = (is_divided, true);
        statements::rewrite(part, start.arch, |statement| state.rewrite(statement))
    };
    for line in as_text(bytes).split_inclusive('\n') {
        match (line.trim(), &mut inline) {
            ("@APP" | "@ Start of file scope inline assembly", _) => inline = Some(String::new()),
            ("@NO_APP" | "@ End of file scope inline assembly", _) => {
                text += &rewrite(&inline.take().unwrap_or_default(), is_divided)
            }
            (_, Some(inline)) => *inline += line,
            (_, None) => text += &rewrite(line, false),
        }
    }
    as_bytes(&text)
}

/// A character for each byte, since comments and strings come in any encoding.
fn as_text(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn as_bytes(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

/// What a file and those that it includes have anywhere.
#[derive(Default)]
struct Survey {
    has_unified_syntax: bool,
    has_arm_state: bool,
    /// Each macro's name, by its lower case.
    macros: HashMap<String, String>,
    included: Vec<String>,
}

impl Survey {
    fn of(text: &str, start: &Start) -> Self {
        let (mut survey, mut texts) =
            (Self { has_arm_state: !start.is_thumb, ..Self::default() }, vec![text.to_owned()]);
        while let Some(text) = texts.pop() {
            statements::rewrite(&text, start.arch, |Statement { name, operands, .. }| {
                match (name.as_str(), *operands) {
                    (".syntax", mode) => survey.has_unified_syntax |= mode.eq_ignore_ascii_case("unified"),
                    (".arm", _) | (".code", "32") => survey.has_arm_state = true,
                    (".macro", _) => {
                        let name = operands.split([' ', '\t', ',']).next().unwrap_or_default();
                        survey.macros.insert(name.to_ascii_lowercase(), name.into());
                    }
                    (".include" | ".incbin", _) => {
                        let path = survey.add_file(operands, start.assembler).filter(|_| name == ".include");
                        texts.extend(
                            path.and_then(|path| assembler::read_source(&path).ok()).map(|bytes| as_text(&bytes)),
                        );
                    }
                    _ => {}
                }
                None
            });
        }
        survey
    }

    /// Returns the file's path, if it is a new one.
    fn add_file(&mut self, operands: &str, assembler: &Assembler) -> Option<String> {
        let name = String::from_utf8(as_bytes(operands.split('"').nth(1)?)).ok()?;
        let folders = std::iter::once("").chain(assembler.folders.iter().map(String::as_str));
        let path =
            folders.map(|folder| Path::new(folder).join(&name)).find(|path| path.is_file())?.to_str()?.to_owned();
        (!self.included.contains(&path) && self.included.len() < MOST_INCLUDED)
            .then(|| self.included.push(path.clone()))?;
        Some(path)
    }
}

struct State {
    is_arm: bool,
    arm: arm::State,
    macros: HashMap<String, String>,
    weak: HashSet<String>,
}

impl State {
    fn new(start: &Start, is_divided: bool, macros: HashMap<String, String>) -> Self {
        let arm = arm::State::new(start.is_thumb, is_divided);
        Self { is_arm: start.arch == Arch::Arm, arm, macros, weak: HashSet::new() }
    }

    /// `None` leaves the statement as it is.
    fn rewrite(&mut self, statement: &Statement) -> Option<String> {
        let Statement { name, spelt, operands } = statement;
        let symbols = || operands.split(',').map(str::trim);
        if let Some(defined) = self.macros.get(name) {
            // GNU as ignores the case of a macro's name.
            return (defined != spelt).then(|| format!("{defined} {operands}"));
        }
        match name.as_str() {
            ".weak" => self.weak.extend(symbols().map(str::to_owned)),
            // In GNU as a weak symbol stays weak.
            ".global" | ".globl" if symbols().any(|symbol| self.weak.contains(symbol)) => {
                let directive =
                    |symbol| format!("{} {symbol}", if self.weak.contains(symbol) { ".weak" } else { ".global" });
                return Some(Vec::from_iter(symbols().map(directive)).join("; "));
            }
            ".align" | ".balign" | ".p2align" if operands.ends_with(',') => {
                return Some(format!("{name} {}", operands.trim_end_matches([',', ' ', '\t'])));
            }
            _ if name.starts_with('.') && is_listed(IDLE_DIRECTIVES, name) => return Some(String::new()),
            _ if self.is_arm => return self.arm.rewrite(statement),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(text: &str) -> String {
        let start = Start { arch: Arch::Arm, is_thumb: true, assembler: &Assembler::default() };
        String::from_utf8(of_file(text.as_bytes(), &start).text).unwrap()
    }

    #[test]
    fn strings_comments_and_the_unified_syntax_stay() {
        for text in [
            ".ascii \"a; sub r0, #1\\\"; .func\" @ ; .func\n/* .func\n sub r0, #1 */ // ; .list é\n# 3 \"a;.list\"\n",
            ".macro dec\nsub r0, #1\n.endm\n.syntax unified\nsub r0, #1\nldrbeq r0, [r1]\nldrhs r0, [r1]\n",
        ] {
            assert_eq!(translated(text), text);
        }
    }

    #[test]
    fn labels_and_comments_keep_their_places() {
        assert_eq!(translated("a: 1: SUB r0, #';' /* x */; .func a @ b\n"), "a: 1: subs r0, #';' /* x */;  @ b\n");
    }

    #[test]
    fn damaged_assembly_keeps_its_lines() {
        let text = ".weak a\n.global a, b\nc .req r8\n.macro M x\nadd \\x, #1 /* a\nb */\n.endm\nm r0; ldreqb r0, =#'a\n.ascii \"\\\"\"\n";
        crate::base::mutations::of_text(&[text], 1000, |text| {
            assert_eq!(translated(text).matches('\n').count(), text.matches('\n').count());
        });
    }
}
