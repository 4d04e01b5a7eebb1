//! Whether newlib-nano's `printf` and `scanf` can convert the floats that the program's formats ask for.
//!
//! Both functions refer to those conversions weakly, and print nothing for `%f` unless the link asks for them.

use super::{Fault, Layout};
use crate::machine::inspect::image::{Image, Role};

pub(super) fn check(layout: &Layout) -> Vec<Fault> {
    let fault = |(symbol, format): (&str, String)| {
        let function = symbol.trim_start_matches('_').trim_end_matches("_float");
        Fault::new(
            format!("has the format `{format}`, which its `{function}` cannot convert"),
            "newlib-nano has floating-point conversions only in a program that asks for them",
            format!("link with `-u {symbol}`"),
        )
    };
    lacking(&layout.image).into_iter().map(fault).collect()
}

/// The symbol of each conversion that the image lacks, with a format that needs it.
pub(super) fn lacking(image: &Image) -> Vec<(&'static str, String)> {
    let needed = |symbol: &'static str| {
        // `scanf` takes no precision, and a format for it has no line end.
        let may_be_for_it =
            |text: &str, format: &str| symbol == "_printf_float" || !(format.contains('.') || text.contains('\n'));
        let mut texts = image.undefined.contains(&symbol).then(|| strings(image)).into_iter().flatten();
        let format = texts.find_map(|text| float_format(text).filter(|format| may_be_for_it(text, format)))?;
        Some((symbol, format.into()))
    };
    ["_printf_float", "_scanf_float"].into_iter().filter_map(needed).collect()
}

/// The C strings with a `%` that lie outside functions.
fn strings<'a>(image: &'a Image) -> impl Iterator<Item = &'a str> {
    let functions = Vec::from_iter(image.symbols.iter().filter(|symbol| symbol.role == Role::Function));
    let is_code = move |address: u64| {
        let (before, _) = functions.split_at(functions.partition_point(|function| function.place.start <= address));
        before.last().is_some_and(|function| function.place.contains(&address))
    };
    let runs = image.loaded().flat_map(|section| {
        let mut end = section.place.start;
        section.bytes.split_inclusive(|byte| *byte == 0).map(move |run| {
            end = end.wrapping_add(run.len() as u64);
            (end, run)
        })
    });
    let candidates = runs.filter(move |(end, run)| run.contains(&b'%') && !is_code(end.wrapping_sub(2)));
    let texts = candidates.filter_map(|(_, run)| Some(run.strip_suffix(&[0])?.utf8_chunks().last()?.valid()));
    // A table of numbers may come right before a string, and may look like a short one itself.
    texts.filter_map(|text| text.rsplit(|c: char| c.is_control() && !"\n\r\t\x1b".contains(c)).next())
}

/// `%a`, `%e` and `%F` count only with a precision or a length, since `strftime` has them too.
fn float_format(text: &str) -> Option<&str> {
    let mut rest = text;
    loop {
        let format = rest.trim_start_matches(|c| c != '%');
        let after = format.strip_prefix('%')?.trim_start_matches(|c: char| c.is_ascii_digit() || "+-#*.lL".contains(c));
        let letter = after.chars().next()?;
        rest = after.strip_prefix(letter)?;
        let conversion = format.get(..format.len() - rest.len())?;
        if "fg".contains(letter) || ("aAeEFG".contains(letter) && conversion.contains(['.', 'l', 'L'])) {
            return Some(conversion);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::float_format;

    #[test]
    fn only_conversions_of_floats_count() {
        assert_eq!(float_format("%d%% of %-8.2f V"), Some("%-8.2f"));
        assert_eq!(float_format("%s %le"), Some("%le"));
        assert_eq!(float_format("100% full, 5%%free, %a %b %e %ld %é %"), None);
    }

    #[test]
    fn what_is_found_in_any_text_is_a_conversion() {
        crate::base::mutations::of_text(&["%d%% of %-8.2f V, %le"], 500, |text| {
            assert!(float_format(text).is_none_or(|format| format.starts_with('%') && text.contains(format)));
        });
    }
}
