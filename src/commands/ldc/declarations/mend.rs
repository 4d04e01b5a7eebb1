//! Rewrites declarations of D as C has them.
//!
//! A wrong type or constant is renamed where it stands, and declared anew at the end of its module. That needs no
//! parser of D, and keeps the numbers of all lines.

use std::collections::{BTreeMap, BTreeSet};

use super::Modules;
use super::compare::{Disagreement, InC, Layout, PRECISION_OF_REAL, PlacedField};
use super::of_d::{Place, Shape, What};
use crate::base::fixed_regex;

/// The changes to one module.
#[derive(Default)]
struct Changes {
    /// Text to insert, by offset.
    insertions: BTreeMap<usize, String>,
    declarations: BTreeSet<String>,
}

/// Mends the disagreements that can be mended. `round` makes the new names differ from those of an earlier call.
pub fn apply(modules: &mut Modules, disagreements: &[Disagreement], round: usize) {
    let prefix = format!("__replaced{round}_");
    let mut all: BTreeMap<String, Changes> = BTreeMap::new();
    for disagreement in disagreements {
        let declaration = disagreement.declaration;
        let file = declaration.place.as_ref().map_or(&declaration.file, |place| &place.file);
        if let Some(text) = modules.0.get(file) {
            mend(disagreement, text, &prefix, all.entry(file.clone()).or_default());
        }
    }
    for (file, changes) in all {
        let Some(text) = modules.0.get_mut(&file) else { continue };
        changes.insertions.iter().rev().for_each(|(offset, inserted)| text.insert_str(*offset, inserted));
        text.extend(changes.declarations.iter().map(|declaration| format!("\npublic {declaration}\n")));
    }
}

fn mend(disagreement: &Disagreement, text: &str, prefix: &str, changes: &mut Changes) -> Option<()> {
    let Disagreement { declaration, in_c } = disagreement;
    let (name, place) = (&declaration.name, declaration.place.as_ref());
    let (renamed, new) = match (&declaration.what, in_c) {
        (_, InC::Symbol(symbol)) => {
            let start = start_of_function(text, place?)?;
            match stated_symbol(text, start) {
                Some(offset) => changes.insertions.insert(offset, format!("true ? \"{symbol}\" : ")),
                None => changes.insertions.insert(start, format!("pragma(mangle, \"{symbol}\") ")),
            };
            return Some(());
        }
        // The type `real` is the compiler's own.
        _ if name == PRECISION_OF_REAL => return None,
        (What::Constant { shape, size, .. }, InC::Constant(value)) => {
            let fits = matches!((size, value.unsigned_abs()), (1, ..=0x7f) | (2, ..=0x7fff) | (4, ..=0xffff_ffff));
            let kind = scalar(*shape, if fits { *size } else { 8 })?;
            let offset = place.filter(|place| place.name == *name).and_then(|place| offset_of_name(text, place));
            let offsets = offset.map_or_else(|| aliases(text, name), |offset| vec![offset]);
            (offsets, format!("enum {name} = cast({kind}) {value}L;"))
        }
        (What::Type(in_d), InC::Type(layout)) if in_d.shape == Shape::Record => {
            let place = place?;
            let offset = offset_of_name(text, place)?;
            // Two names of D may stand for one struct.
            if changes.insertions.contains_key(&offset) {
                return None;
            }
            let checks = size_assertions(text, &place.name).map(|offset| (offset, "true || ".to_owned()));
            changes.insertions.extend(checks);
            (vec![offset], record(&place.name, &format!("{prefix}{}", place.name), layout))
        }
        (_, InC::Type(layout)) if layout.is_record => (aliases(text, name), record(name, "", layout)),
        (What::Type(in_d), InC::Type(layout)) if in_d.size != layout.size => {
            (aliases(text, name), format!("alias {name} = {};", scalar(in_d.shape, layout.size)?))
        }
        _ => return None,
    };
    changes.declarations.extend((!renamed.is_empty()).then_some(new));
    changes.insertions.extend(renamed.into_iter().map(|offset| (offset, prefix.to_owned())));
    Some(())
}

fn scalar(shape: Shape, size: i64) -> Option<&'static str> {
    let names = match shape {
        Shape::Signed => ["byte", "short", "int", "long"],
        Shape::Unsigned => ["ubyte", "ushort", "uint", "ulong"],
        Shape::Character => ["char", "wchar", "dchar", "ulong"],
        Shape::Float if size > 8 => return Some("real"),
        Shape::Float => return Some(if size == 8 { "double" } else { "float" }),
        _ => return None,
    };
    [1, 2, 4, 8].into_iter().zip(names).find(|(known, _)| *known == size).map(|(_, name)| name)
}

/// A struct with C's layout, whose fields take their types from the struct `old`.
fn record(name: &str, old: &str, layout: &Layout) -> String {
    let is_kept = |field: &&PlacedField| !field.is_reserved() || field.size == field.in_d.size;
    let mut fields = Vec::from_iter(layout.fields.iter().filter(is_kept));
    fields.sort_by_key(|field| field.offset);
    // Fields that overlap make a union. Each group has its start and its end.
    let mut groups: Vec<(i64, i64, Vec<&PlacedField>)> = Vec::new();
    for field in fields {
        match groups.last_mut().filter(|(_, end, _)| field.offset < *end) {
            Some((_, end, members)) => {
                *end = (field.offset + field.size).max(*end);
                members.push(field);
            }
            None => groups.push((field.offset, field.offset + field.size, vec![field])),
        }
    }
    // No number converts to an enum, so a struct literal cannot put a field's value into a gap.
    let gap =
        |label: &str, size: i64| if size > 0 { format!("__Gap[{size}] __before_{label}; ") } else { String::new() };
    let (mut body, mut filled) = (String::from("    private enum __Gap : ubyte { empty }\n"), 0);
    for (start, end, members) in groups {
        body += &format!("    {}", gap(&start.to_string(), start - filled));
        body += &match members[..] {
            [only] if matches!(only.in_d.shape, Shape::Text | Shape::Character) => {
                format!("{} = 0;\n", field(only, old))
            }
            [only] => format!("{};\n", field(only, old)),
            _ => {
                let member = |own: &&PlacedField| {
                    format!("struct {{ {}{}; }} ", gap(&own.in_d.name, own.offset - start), field(own, old))
                };
                format!("union {{ {}}}\n", String::from_iter(members.iter().map(member)))
            }
        };
        filled = end;
    }
    body.extend((layout.size > filled).then(|| format!("    ubyte[{}] __rest;\n", layout.size - filled)));
    format!("align({}) struct {name}\n{{\n{body}}}", layout.alignment)
}

fn field(field: &PlacedField, old: &str) -> String {
    let PlacedField { in_d, size, .. } = field;
    let name = &in_d.name;
    let is_unchanged = *size == in_d.size && in_d.offset.is_some();
    match (scalar(in_d.shape, *size), in_d.shape) {
        (Some(kind), _) if !is_unchanged => format!("{kind} {name}"),
        (_, Shape::Text | Shape::Array) if !is_unchanged => {
            let element = format!("typeof({old}.{name}.ptr[0])");
            format!("{element}[{size} / {element}.sizeof] {name}")
        }
        _ => format!("typeof({old}.{name}) {name}"),
    }
}

fn start_of_line(text: &str, place: &Place) -> usize {
    text.split_inclusive('\n').take(place.line.saturating_sub(1)).map(str::len).sum()
}

/// LDC's place is that of the name, or of a keyword before it.
fn offset_of_name(text: &str, place: &Place) -> Option<usize> {
    let start = start_of_line(text, place) + place.column.saturating_sub(1);
    let words = fixed_regex::text("[A-Za-z0-9_]+");
    let name = words.find_iter(text.get(start..)?).take(8).find(|word| word.as_str() == place.name)?;
    Some(start + name.start())
}

fn start_of_function(text: &str, place: &Place) -> Option<usize> {
    let (line, name) = (start_of_line(text, place), offset_of_name(text, place)?);
    let before = text.get(line..name)?;
    Some(line + before.rfind([';', '{', '}', ':']).map_or(before.len() - before.trim_start().len(), |end| end + 1))
}

/// The offset of the symbol's name, if the function that starts at `start` has a `pragma(mangle)` already.
fn stated_symbol(text: &str, start: usize) -> Option<usize> {
    let statement = text.get(..start)?.rfind([';', '{', '}']).unwrap_or(0);
    let end = start + text.get(start..)?.find(';')?;
    let pragma = "pragma(mangle,";
    Some(statement + text.get(statement..end)?.find(pragma)? + pragma.len())
}

/// The offsets of `name` where it is declared as an alias, for any target.
fn aliases(text: &str, name: &str) -> Vec<usize> {
    let alias = fixed_regex::text(r"\balias[ \t]+(?:([A-Za-z0-9_]+)[ \t]*=|[^;=\n]*?([A-Za-z0-9_]+)[ \t]*;)");
    let names = alias.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    names.filter(|found| found.as_str() == name).map(|found| found.start()).collect()
}

/// The offsets of the conditions that assert the struct's old size.
fn size_assertions<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let assertion = fixed_regex::text(r"static assert\s*\(\s*([A-Za-z0-9_]+)\.sizeof");
    let names = Vec::from_iter(assertion.captures_iter(text).filter_map(|found| found.get(1)));
    names.into_iter().filter(move |found| found.as_str() == name).map(|found| found.start())
}
