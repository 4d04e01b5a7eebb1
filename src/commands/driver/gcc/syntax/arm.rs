//! Arm's divided syntax, which is GNU as's default, in the unified syntax, which is the only one that clang has.

use std::collections::HashSet;

use super::statements::Statement;
use crate::commands::driver::gcc::chip::names_m_profile;
use crate::commands::driver::gcc::is_listed;

const CONDITIONS: &str = "eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le al";

/// The instructions whose suffixes follow the condition in the divided syntax, and those suffixes.
const SUFFIXED: [(&str, &str); 4] = [
    ("add adc sub sbc rsb rsc and orr eor bic mov mvn mul mla umull umlal smull smlal lsl lsr asr ror", "s"),
    ("ldr str", "b h sb sh d t bt"),
    ("ldm stm", "ia ib da db fd fa ed ea"),
    ("swp", "b"),
];

/// In divided Thumb these set the flags without an `s`. Clang would choose Thumb-2's forms, which leave them alone.
const SETS_FLAGS: &str = "add adc sub sbc and orr eor bic mov mvn mul neg lsl lsr asr ror";

const HIGH_REGISTERS: &str = "r8 r9 r10 r11 r12 r13 r14 r15 v5 v6 v7 v8 sb sl fp ip sp lr pc";

const OLD_NAMES: [(&str, &str); 5] =
    [("cpy", "mov"), ("fmrx", "vmrs"), ("fmxr", "vmsr"), ("ldsb", "ldrsb"), ("ldsh", "ldrsh")];

/// The old names of the fields of a status register.
const OLD_FIELDS: [(&str, &str); 3] = [("_all", "_fc"), ("_ctl", "_c"), ("_flg", "_f")];

#[derive(Default)]
pub struct State {
    pub is_divided: bool,
    /// Whether the file may switch between Arm and Thumb, so that a macro's text does not tell which it is for.
    pub has_both_states: bool,
    /// Whether the text is that of `asm` statements, around which the compiler may keep the flags.
    pub is_inline: bool,
    pub has_arm_code: bool,
    is_thumb: bool,
    macro_depth: usize,
    /// The names that `.req` has given to high registers.
    high_names: HashSet<String>,
}

impl State {
    pub fn new(is_thumb: bool, is_divided: bool) -> Self {
        Self { is_thumb, is_divided, ..Self::default() }
    }

    pub fn rewrite(&mut self, statement: &Statement) -> Option<String> {
        let Statement { name, operands, .. } = statement;
        match (name.as_str(), *operands) {
            (".syntax", mode) => {
                self.is_divided = mode.eq_ignore_ascii_case("divided");
                return self.is_divided.then(String::new);
            }
            (".thumb" | ".thumb_func", _) | (".code", "16") => self.is_thumb = true,
            (".arm", _) | (".code", "32") => self.is_thumb = false,
            (".cpu" | ".arch", chip) => self.is_thumb |= names_m_profile(chip),
            (".force_thumb", _) => {
                self.is_thumb = true;
                return Some(".thumb".into());
            }
            (".macro", _) => self.macro_depth += 1,
            (".endm", _) => self.macro_depth = self.macro_depth.saturating_sub(1),
            _ if name.starts_with('.') || name.contains('=') || operands.starts_with('=') => {}
            _ => match operands.strip_prefix(".req") {
                Some(register) => self.high_names.extend(self.is_high(register).then(|| name.clone())),
                None => return self.instruction(name, operands),
            },
        }
        None
    }

    fn is_high(&self, operand: &str) -> bool {
        let name = operand.trim().to_ascii_lowercase();
        is_listed(HIGH_REGISTERS, &name) || self.high_names.contains(&name)
    }

    fn instruction(&mut self, name: &str, operands: &str) -> Option<String> {
        self.has_arm_code |= !self.is_thumb && self.macro_depth == 0;
        let is_surely_thumb = self.is_thumb && !(self.macro_depth > 0 && self.has_both_states);
        if self.is_divided && is_surely_thumb && is_listed(SETS_FLAGS, name) {
            return self.setting_flags(name, operands);
        }
        let renamed = OLD_NAMES.iter().find_map(|(old, new)| {
            let condition = name.strip_prefix(old).filter(|rest| rest.is_empty() || is_listed(CONDITIONS, rest))?;
            Some(format!("{new}{condition}"))
        });
        let (new_name, new_operands) =
            (renamed.or_else(|| with_condition_last(name)), respelt_operands(name, operands));
        (new_name.is_some() || new_operands.is_some())
            .then(|| format!("{} {}", new_name.as_deref().unwrap_or(name), new_operands.as_deref().unwrap_or(operands)))
    }

    fn setting_flags(&self, name: &str, operands: &str) -> Option<String> {
        let parts = Vec::from_iter(operands.split(',').map(str::trim));
        match (name, parts.as_slice()) {
            _ if parts.iter().any(|part| self.is_high(part)) => None,
            // Thumb had no move between low registers before Armv6.
            ("mov", [_, from]) if from.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                (!self.is_inline).then(|| format!("adds {operands}, #0"))
            }
            ("add" | "sub", [registers @ .., last]) if last.starts_with("#-") => {
                let other = if name == "add" { "subs" } else { "adds" };
                Some(format!("{other} {}, #-({})", registers.join(", "), last.trim_start_matches('#')))
            }
            _ => Some(format!("{name}s {operands}")),
        }
    }
}

/// `ldrbeq` for `ldreqb`.
fn with_condition_last(name: &str) -> Option<String> {
    SUFFIXED.iter().find_map(|(bases, suffixes)| {
        bases.split(' ').find_map(|base| {
            let (condition, suffix) = name.strip_prefix(base)?.split_at_checked(2)?;
            (is_listed(CONDITIONS, condition) && is_listed(suffixes, suffix))
                .then(|| format!("{base}{suffix}{condition}"))
        })
    })
}

fn respelt_operands(name: &str, operands: &str) -> Option<String> {
    let (first, second) = operands.split_once(',')?;
    let old_field = |register: &str| {
        let register = register.trim().to_ascii_lowercase();
        let split = |(old, new): &(&str, &'static str)| Some((register.strip_suffix(old)?.to_owned(), *new));
        OLD_FIELDS.iter().find_map(split).filter(|(register, _)| register == "cpsr" || register == "spsr")
    };
    match name.get(..3)? {
        "ldr" => Some(format!("{first}, ={}", second.trim_start().strip_prefix('=')?.trim_start().strip_prefix('#')?)),
        "msr" => old_field(first).map(|(register, field)| format!("{register}{field},{second}")),
        "mrs" => old_field(second).map(|(register, _)| format!("{first}, {register}")),
        _ => None,
    }
}
