//! Expressions that GNU ld and lld read differently.

use std::collections::{HashMap, HashSet};

use super::edits::Edits;
use crate::machine::inspect::script::outline::{Kind, Output, Words};
use crate::machine::inspect::{Script, symbol_names};

/// The length of a region that nothing overflows.
pub const ENDLESS: &str = "0x7fffffffffffffff";
/// How often one region's bounds may lead to another's.
const DEEPEST_REGION: usize = 8;
/// The most words of a region's bounds that are repeated elsewhere, so that the copy stays small.
const LONGEST_BOUNDS: usize = 24;
/// Functions whose arguments are names, and whose value is a plain number.
const OF_NAMES: [&str; 5] = ["LENGTH", "SIZEOF", "ALIGNOF", "DEFINED", "CONSTANT"];
/// What makes an expression an address.
const OF_ADDRESSES: [&str; 6] = [".", "ALIGN", "ORIGIN", "ADDR", "LOADADDR", "ABSOLUTE"];

pub fn translate(edits: &mut Edits) {
    let script = edits.script;
    respell_all(edits, |words| words.start);
    let numbers = symbols_of_numbers(script);
    for section in &script.outline.sections {
        offsets(edits, section, &numbers);
        fills(edits, section);
    }
}

/// Lets every region grow, and keeps the value of each `LENGTH`.
pub fn lift_limits(edits: &mut Edits) {
    for region in edits.script.outline.regions.iter().filter(|region| region.length.len() <= LONGEST_BOUNDS) {
        edits.replace(&region.length, ENDLESS);
    }
    respell_all(edits, |_| 0);
}

/// `met_at` tells from where on the regions are unknown to an expression.
fn respell_all(edits: &mut Edits, met_at: impl Fn(&Words) -> usize) {
    let script = edits.script;
    let of_regions = script.outline.regions.iter().flat_map(|region| [region.origin.clone(), region.length.clone()]);
    let of_sections = script.outline.sections.iter().map(|section| section.address.start..section.body.start);
    let of_statements = script.statements().filter_map(|statement| match &statement.kind {
        Kind::Assignment { value, .. } => Some(value.clone()),
        Kind::Data => Some(statement.words.clone()),
        _ => (script.word(statement.words.start) == "ASSERT").then(|| statement.words.clone()),
    });
    for words in of_regions.chain(of_sections).chain(of_statements) {
        for (word, text) in respelt(script, &words, met_at(&words), 0) {
            edits.replace_word(word, &text);
        }
    }
    // lld ends an address that starts with a bracket at that bracket's partner.
    for address in script.outline.sections.iter().map(|section| &section.address).filter(|words| words.len() > 1) {
        let is_replaced =
            respelt(script, address, met_at(address), 0).first().is_some_and(|one| one.0 == address.start);
        if is_replaced || script.word(address.start) == "(" {
            edits.before(address.start, "0 +");
        }
    }
}

/// The words that must change, in an expression that the linker meets at `at`.
fn respelt(script: &Script, words: &Words, at: usize, depth: usize) -> Vec<(usize, String)> {
    let mut changes = Vec::new();
    for place in words.clone().filter(|place| !script.word(*place).starts_with('"')) {
        let word = script.word(place);
        let (start, function) = word.split_at(word.trim_end_matches(is_of_name).len());
        let is_call = script.word(place + 1) == "(";
        // lld knows a region only after its `MEMORY`.
        let later_region = script.region(script.word(place + 2)).filter(|region| is_call && region.words.start > at);
        let bounds = later_region.filter(|_| depth < DEEPEST_REGION).and_then(|region| match function {
            "ORIGIN" => Some(&region.origin),
            "LENGTH" => Some(&region.length),
            _ => None,
        });
        let bounds = bounds.filter(|bounds| bounds.len() <= LONGEST_BOUNDS);
        let new = match bounds {
            Some(_) => with_plain_numbers(start),
            None if is_call && ["NEXT", "BLOCK"].contains(&function) => with_plain_numbers(start) + "ALIGN",
            None => with_plain_numbers(word),
        };
        changes.extend((new != word).then_some((place, new)));
        changes.extend(bounds.map(|bounds| (place + 2, respelt_text(script, bounds, at, depth + 1))));
    }
    changes
}

fn respelt_text(script: &Script, words: &Words, at: usize, depth: usize) -> String {
    let changes = HashMap::<_, _>::from_iter(respelt(script, words, at, depth));
    let text = |place| changes.get(&place).map_or(script.word(place), String::as_str);
    let spaced = words.clone().flat_map(|place| [text(place), if script.touches_next(place) { "" } else { " " }]);
    spaced.collect()
}

fn is_of_name(letter: char) -> bool {
    letter.is_alphanumeric() || "_.$".contains(letter)
}

/// lld reads `010` as ten, and refuses `0x10K` and `101b`.
fn with_plain_numbers(word: &str) -> String {
    let plain = |part: &str| {
        let text = part.trim_end_matches(|letter| !is_of_name(letter));
        let is_decimal = !text.starts_with('0') && text.trim_end_matches(['k', 'K', 'm', 'M']).parse::<u64>().is_ok();
        let is_hex = text.strip_prefix("0x").is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok());
        match number(text).filter(|_| !is_decimal && !is_hex && text != "0") {
            Some(value) => part.replacen(text, &format!("{value:#x}"), 1),
            None => part.to_owned(),
        }
    };
    word.split_inclusive(|letter| !is_of_name(letter)).map(plain).collect()
}

/// The value of a literal, as GNU ld reads it.
pub fn number(text: &str) -> Option<u64> {
    let text = text.to_lowercase();
    let scaled = [('k', 1 << 10), ('m', 1 << 20)].into_iter().find(|(letter, _)| text.ends_with(*letter));
    let digits = text.trim_end_matches(['k', 'm']);
    let suffixes = [('h', 16), ('d', 10), ('o', 8), ('b', 2)];
    let by_suffix = || suffixes.into_iter().find_map(|(letter, radix)| Some((digits.strip_suffix(letter)?, radix)));
    let (digits, radix) = match digits.strip_prefix("0x").or(digits.strip_prefix('$')) {
        Some(digits) => (digits, 16),
        None if !digits.starts_with(|digit: char| digit.is_ascii_digit()) => return None,
        None => by_suffix().unwrap_or((digits, if digits.starts_with('0') { 8 } else { 10 })),
    };
    // It stops at a digit that the base lacks, so `16B` is 1.
    let valid =
        digits.split(|digit: char| digit.is_ascii_digit() && !digit.is_digit(radix)).next().filter(|_| radix == 2);
    u64::from_str_radix(valid.unwrap_or(digits), radix).ok()?.checked_mul(scaled.map_or(1, |(_, factor)| factor))
}

/// The symbols that the script sets, outside its sections, to plain numbers.
fn symbols_of_numbers(script: &Script) -> HashSet<&str> {
    let mut numbers = HashSet::new();
    for statement in &script.outline.statements {
        let Kind::Assignment { symbol, value, .. } = &statement.kind else { continue };
        // It may stand in its own value, as in `size = DEFINED(size) ? size : 1K`.
        numbers.insert(symbol.as_str());
        if symbol == "." || !is_number(script, value, &numbers) {
            numbers.remove(symbol.as_str());
        }
    }
    numbers
}

fn is_number(script: &Script, value: &Words, numbers: &HashSet<&str>) -> bool {
    let names_in = |place: usize| symbol_names(script.word(place)).filter(|name| name.chars().all(is_of_name));
    let is_argument = |place: usize| names_in(place.saturating_sub(2)).any(|name| OF_NAMES.contains(&name));
    let is_plain = |name: &str| {
        number(name).is_some() || numbers.contains(name) || OF_NAMES.contains(&name) || ["MIN", "MAX"].contains(&name)
    };
    value.clone().all(|place| is_argument(place) || names_in(place).all(is_plain))
}

/// Within a section, `. = 0x400` is an offset to GNU ld and an address to lld. A value that is too large for an offset
/// is from a script for lld, and stays an address.
fn offsets(edits: &mut Edits, section: &Output, numbers: &HashSet<&str>) {
    let script = edits.script;
    for statement in section.statements.iter().filter(|statement| statement.assigns() == Some(".")) {
        let Kind::Assignment { value, is_plain: true, .. } = &statement.kind else { continue };
        let (start, offset) =
            (format!("ADDR({})", script.word(section.words.start)), respelt_text(script, value, value.start, 0));
        let is_address = |name: &str| OF_ADDRESSES.contains(&name);
        let limit = match () {
            _ if value.is_empty() => continue,
            _ if is_number(script, value, numbers) => format!("MAX({start}, 16M)"),
            // It may be either, as one branch of a choice or a symbol of `--defsym` may.
            _ if offset.contains('?') || !symbol_names(&offset).any(is_address) => start.clone(),
            _ => continue,
        };
        edits.before(value.start, &format!("(({offset}) < {limit} ? {start} : 0) + ("));
        edits.after(value.end - 1, ")");
    }
}

/// To GNU ld, a hexadecimal literal is a pattern of as many bytes as it has digits for. lld takes four.
fn fills(edits: &mut Edits, section: &Output) {
    let script = edits.script;
    let commands =
        section.statements.iter().filter(|one| script.word(one.words.start) == "FILL" && one.words.len() == 4);
    for place in commands.map(|command| command.words.start + 2).chain(section.fill.clone().take(1)) {
        let Some(digits) = script.word(place).strip_prefix("0x").filter(|digits| digits.len() <= 4) else { continue };
        let Ok(pattern) = u32::from_str_radix(digits, 16) else { continue };
        let repeated = pattern * if digits.len() <= 2 { 0x0101_0101 } else { 0x0001_0001 };
        if repeated != pattern {
            edits.replace_word(place, &format!("{repeated:#010x}"));
        }
    }
}
