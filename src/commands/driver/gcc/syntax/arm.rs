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

/// Symbols that follow the syntax and the instruction set. Macros and conditions can change both, so only the
/// assembler can tell which holds for an instruction.
const IS_DIVIDED: &str = ".Lcrosskiln_divided";
const IS_THUMB: &str = ".Lcrosskiln_thumb";

#[derive(Default)]
pub struct State {
    /// Whether the text is that of `asm` statements, around which the compiler may keep the flags.
    pub is_inline: bool,
    pub has_arm_code: bool,
    is_surely_unified: bool,
    has_been_thumb: bool,
    /// By the last directive, whether or not the assembler obeys that.
    seems_thumb: bool,
    /// How many macros and conditions are open.
    depth: usize,
    /// The names that `.req` has given to high registers.
    high_names: HashSet<String>,
}

impl State {
    pub fn new(is_thumb: bool) -> Self {
        Self { has_been_thumb: is_thumb, seems_thumb: is_thumb, ..Self::default() }
    }

    pub fn first_line(&self) -> String {
        format!(".set {IS_DIVIDED}, 1; .set {IS_THUMB}, {};", u8::from(self.seems_thumb))
    }

    pub fn rewrite(&mut self, statement: &Statement) -> Option<String> {
        let Statement { name, operands, .. } = statement;
        let mut switch = |directive: &str, is_thumb: bool| {
            (self.seems_thumb, self.has_been_thumb) = (is_thumb, self.has_been_thumb || is_thumb);
            Some(format!("{directive} {operands}; .set {IS_THUMB}, {}", u8::from(is_thumb)))
        };
        match (name.as_str(), *operands) {
            (".syntax", mode) if mode.eq_ignore_ascii_case("divided") => {
                self.is_surely_unified = false;
                return Some(format!(".set {IS_DIVIDED}, 1"));
            }
            (".syntax", mode) => {
                self.is_surely_unified |= self.depth == 0;
                return Some(format!(".syntax {}; .set {IS_DIVIDED}, 0", mode.to_ascii_lowercase()));
            }
            (".thumb" | ".thumb_func", _) | (".code", "16") => return switch(name, true),
            (".arm", _) | (".code", "32") => return switch(name, false),
            (".cpu" | ".arch", chip) if names_m_profile(chip) => return switch(name, true),
            (".force_thumb", _) => return switch(".thumb", true),
            _ if name == ".macro" || name.starts_with(".if") => self.depth += 1,
            (".endm" | ".endif", _) => self.depth = self.depth.saturating_sub(1),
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
        self.has_arm_code |= !self.seems_thumb && self.depth == 0;
        if !self.is_surely_unified && (self.has_been_thumb || self.depth > 0) && is_listed(SETS_FLAGS, name) {
            let divided = self.setting_flags(name, operands)?;
            return Some(format!(".if {IS_DIVIDED} & {IS_THUMB}; {divided}; .else; {name} {operands}; .endif"));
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
