//! Rewrites what GNU as takes and clang's assembler refuses or reads in another way. Every line keeps its number.

mod arm;
mod statements;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::assembler::{self, Assembler};
use super::is_listed;
use crate::base::Result;
use crate::machine::Arch;
use statements::Statement;

/// Directives that shape the listing, or that give debug information in the stabs format.
const IDLE_DIRECTIVES: &str =
    ".func .endfunc .list .nolist .title .sbttl .psize .eject .stabs .stabn .stabd .loc_mark_labels";

/// More than any project has, so that files which each include the next twice do not take for ever.
const MOST_INCLUDED: usize = 1000;

/// The assembler's state before a file's first line.
pub struct Start<'a> {
    pub arch: Arch,
    pub is_thumb: bool,
    pub assembler: &'a Assembler,
    /// The compiler's `-I` folders, which the assembler searches before its own.
    pub folders: Vec<&'a str>,
}

pub struct Translated {
    /// The files of its `.include` and `.incbin` directives.
    pub included: Vec<String>,
    /// Whether it has no instruction for the Arm state.
    pub is_all_thumb: bool,
}

/// The line after which messages and debug information name this file.
pub fn marker(path: &str) -> String {
    format!("# 1 {}\n", quoted(if path == "-" { "<stdin>" } else { path }))
}

fn quoted(path: &str) -> String {
    format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// `bytes` start with a `marker`. Changed copies of included files go beside `copy`, the file for the result.
pub fn of_file(bytes: &[u8], start: &Start, copy: &Path) -> Result<Translated> {
    let mut state = State::new(start, copy);
    let (first, text) = (state.first_line(), as_text(bytes));
    // The first marker names the file in debug information, and the second sets the line's number back.
    let text = format!("{}\n{first}\n{}", text.lines().next().unwrap_or_default(), state.rewrite_all(&text));
    state.write(&text)?;
    Ok(Translated { included: state.included, is_all_thumb: !state.arm.has_arm_code })
}

/// For the compiler's own output, in which only the text of `asm` statements is GNU's.
pub fn of_compiled(file: &Path, start: &Start, is_divided: bool) -> Result<()> {
    let mut state = State::new(start, file);
    state.arm.is_inline = true;
    let (mut text, mut inline) = (state.first_line() + "\n", None::<String>);
    for line in as_text(&fs_err::read(file)?).split_inclusive('\n') {
        match (line.trim(), &mut inline) {
            ("@APP" | "@ Start of file scope inline assembly", _) => {
                inline = Some(format!(".syntax {}\n", if is_divided { "divided" } else { "unified" }));
            }
            ("@NO_APP" | "@ End of file scope inline assembly", _) => {
                text += &state.rewrite_all(&(inline.take().unwrap_or_default() + ".syntax unified\n"));
            }
            (_, Some(inline)) => *inline += line,
            (_, None) => text += &state.rewrite_all(line),
        }
    }
    state.write(&text)
}

/// A character for each byte, since comments and strings come in any encoding.
fn as_text(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn as_bytes(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

struct State<'a> {
    start: &'a Start<'a>,
    copy: &'a Path,
    arm: arm::State,
    /// Each macro's name, by its lower case.
    macros: HashMap<String, String>,
    weak: HashSet<String>,
    included: Vec<String>,
    /// The included files that are being read.
    open: Vec<String>,
    /// The changed copies of included files, with their paths.
    copies: Vec<(String, String)>,
}

impl<'a> State<'a> {
    fn new(start: &'a Start, copy: &'a Path) -> Self {
        let (macros, weak, included, open, copies) = Default::default();
        Self { start, copy, arm: arm::State::new(start.is_thumb), macros, weak, included, open, copies }
    }

    fn first_line(&self) -> String {
        let of_arm = if self.start.arch == Arch::Arm { self.arm.first_line() } else { String::new() };
        of_arm + &self.start.assembler.definitions()
    }

    fn write(&self, text: &str) -> Result<()> {
        self.copies.iter().try_for_each(|(path, text)| fs_err::write(path, as_bytes(text)))?;
        Ok(fs_err::write(self.copy, as_bytes(text))?)
    }

    fn rewrite_all(&mut self, text: &str) -> String {
        statements::rewrite(text, self.start.arch, |statement| self.rewrite(statement))
    }

    /// The path of the file that an `.include` or `.incbin` names. One that is missing is clang's to report.
    fn find(&mut self, operands: &str) -> Option<String> {
        let name = String::from_utf8(as_bytes(operands.split('"').nth(1)?)).ok()?;
        let folders = std::iter::once("")
            .chain(self.start.folders.iter().copied())
            .chain(self.start.assembler.folders.iter().map(String::as_str));
        let path = folders.map(|folder| Path::new(folder).join(&name)).find(|path| path.is_file())?;
        self.included.push(path.to_str()?.to_owned());
        self.included.last().cloned()
    }

    fn include(&mut self, operands: &str) -> Option<String> {
        let is_sound = self.included.len() < MOST_INCLUDED;
        let path = self.find(operands).filter(|path| is_sound && !self.open.contains(path))?;
        let text = as_text(&assembler::read_source(&path).ok()?);
        self.open.push(path.clone());
        let changed = self.rewrite_all(&text);
        self.open.pop();
        let copy = format!("{}.{}", self.copy.display(), self.copies.len());
        (changed != text).then(|| {
            self.copies.push((copy.clone(), as_text(marker(&path).as_bytes()) + &changed));
            as_text(format!(".include {}", quoted(&copy)).as_bytes())
        })
    }

    /// `None` leaves the statement as it is.
    fn rewrite(&mut self, statement: &Statement) -> Option<String> {
        let Statement { name, spelt, operands } = statement;
        let symbols = || operands.split(',').map(str::trim);
        if let Some(defined) = self.macros.get(name) {
            // GNU as ignores the case of a macro's name.
            return (defined != spelt).then(|| format!("{defined} {operands}"));
        }
        if name == ".macro" {
            let defined = operands.split([' ', '\t', ',']).next().unwrap_or_default();
            self.macros.insert(defined.to_ascii_lowercase(), defined.into());
        }
        match name.as_str() {
            ".include" => return self.include(operands),
            ".incbin" => drop(self.find(operands)),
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
            _ if self.start.arch == Arch::Arm => return self.arm.rewrite(statement),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(text: &str) -> String {
        let start = Start { arch: Arch::Arm, is_thumb: true, assembler: &Assembler::default(), folders: Vec::new() };
        let rewritten = State::new(&start, "unwritten".as_ref()).rewrite_all(&as_text(text.as_bytes()));
        String::from_utf8(as_bytes(&rewritten)).unwrap()
    }

    #[test]
    fn strings_comments_and_the_unified_syntax_stay() {
        let text =
            ".ascii \"a; sub r0, #1\\\"; .func\" @ ; .func\n/* .func\n sub r0, #1 */ // ; .list é\n# 3 \"a;.list\"\n";
        assert_eq!(translated(text), text);
        let text = "\n.macro dec\nsub r0, #1\n.endm\nsub r0, #1\nldrbeq r0, [r1]\nldrhs r0, [r1]\n";
        assert!(translated(&format!(".syntax unified{text}")).ends_with(text));
    }

    #[test]
    fn labels_and_comments_keep_their_places() {
        assert_eq!(
            translated("a: 1: LDREQB r0, [r1, #';'] /* x */; .func a @ b\n"),
            "a: 1: ldrbeq r0, [r1, #';'] /* x */;  @ b\n"
        );
    }

    #[test]
    fn damaged_assembly_keeps_its_lines() {
        let text = ".weak a\n.global a, b\nc .req r8\n.macro M x\nadd \\x, #1 /* a\nb */\n.endm\nm r0; ldreqb r0, =#'a\n.ascii \"\\\"\"\n";
        crate::base::mutations::of_text(&[text], 1000, |text| {
            assert_eq!(translated(text).matches('\n').count(), text.matches('\n').count());
        });
    }
}
