//! Which sources of a library may define which symbols. An index may name too many sources, but never too few.

use std::collections::HashMap;

use crate::source::{Location, View};

/// What is known of a library whose members can be compiled as links need them.
pub struct Index {
    /// The releases that `text` was made from.
    pub releases: &'static [&'static str],
    /// The file names of the archives.
    pub archives: &'static [&'static str],
    /// A line for each source: its path, and the `key` of each symbol, with a space before each.
    pub text: &'static str,
    /// Whether members hold copies of the same inline functions. Which do depends on the optimiser, so `text` lacks those.
    pub has_inline_code: bool,
    /// Whether the build also makes a shared library, which takes all members.
    pub has_shared_library: bool,
}

impl Index {
    pub fn covers(&self, view: &View) -> bool {
        let is_release =
            matches!(view.source.location, Location::Pin { pin, .. } if self.releases.contains(&pin.version));
        is_release && view.is_unpatched_pin()
    }

    /// Each source's keys, with spaces between them.
    pub fn sources(&self) -> HashMap<&'static str, &'static str> {
        let lines = self.text.lines().filter(|line| !line.starts_with('#'));
        lines.map(|line| line.split_once(' ').unwrap_or((line, ""))).collect()
    }

    /// A compile's source as `text` names it.
    pub fn source_name(source: &str) -> &str {
        source.trim_start_matches("../src/")
    }

    /// The part of a symbol's name that is the same for all targets. In C++, parameters and the arguments of templates
    /// spell out types such as `size_t` and `mbstate_t`.
    pub fn key(symbol: &str) -> String {
        if !symbol.starts_with("_Z") {
            return symbol.to_owned();
        }
        let (mut key, mut depth) = (String::new(), 0_usize);
        let name = crate::machine::inspect::demangle_name(symbol).unwrap_or_else(|| "_Z".into());
        // An operator's name may hold angle brackets that do not pair.
        let (name, operator) = name.split_once("operator").map_or((&*name, ""), |(scope, _)| (scope, "operator"));
        for letter in name.replace("std::__1::", "").chars() {
            match letter {
                '<' | '(' => depth += 1,
                '>' | ')' => depth = depth.saturating_sub(1),
                // Thunks have offsets in their names, which depend on the size of a pointer.
                _ if depth > 0 || letter.is_whitespace() || letter.is_ascii_digit() => {}
                _ => key.push(letter),
            }
        }
        key + operator
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_the_same_for_all_targets() {
        let append = "_ZNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE6appendEPKc";
        assert_eq!(Index::key(&format!("{append}j")), "basic_string::append");
        assert_eq!(Index::key(&format!("{append}m")), "basic_string::append");
        assert_eq!(Index::key("_Znwj"), Index::key("_Znwm"));
        let thunk = |offset| format!("_ZTv0_n{offset}_NSt3__113basic_ostreamIcNS_11char_traitsIcEEED1Ev");
        assert_eq!(Index::key(&thunk(12)), Index::key(&thunk(24)));
        assert_eq!(Index::key("__adddf3"), "__adddf3");
    }

    #[test]
    fn a_damaged_name_never_panics() {
        let names = ["_ZNSt3__1lsB8ne220108INS_11char_traitsIcEEEERNS_13basic_ostreamIcT_EES6_PKc", "_ZTVSt9exception"];
        crate::base::mutations::of_text(&names, 1000, |name| drop(Index::key(name)));
    }
}
