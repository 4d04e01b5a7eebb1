//! Patterns for `Mappings`. They are POSIX extended regular expressions that must match a whole flag.

pub const PIC_FLAGS: [&str; 4] = ["-fpic", "-fPIC", "-fpie", "-fPIE"];

pub fn any_of(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("({})", words.into_iter().map(|word| literal(word.as_ref())).collect::<Vec<_>>().join("|"))
}

pub fn literal(text: &str) -> String {
    text.chars().flat_map(|c| r".+*?()[]{}|^$\".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Any word without `separator` that does not start with `prefix`. Selection has no negation, and this stands in for it.
pub fn not_starting_with(prefix: &str, separator: char) -> String {
    let departs_at =
        |(index, c): (usize, char)| format!("{}([^{c}{separator}][^{separator}]*)?", prefix.split_at(index).0);
    format!("({})", prefix.char_indices().map(departs_at).collect::<Vec<_>>().join("|"))
}

/// Arm's or AArch64's `-march`, with `+extension`.
pub fn has_extension(extension: &str) -> String {
    format!(r"-march=.*\+{}(\+.*)?", literal(extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_complement_of_a_prefix_matches_all_other_words() {
        let pattern = regex::Regex::new(&format!("^{}$", not_starting_with("mve", '+'))).unwrap();
        for (word, matches) in
            [("mve", false), ("mve.fp", false), ("nomve", true), ("mv", true), ("mvx", true), ("a+b", false)]
        {
            assert_eq!(pattern.is_match(word), matches, "{word}");
        }
    }
}
