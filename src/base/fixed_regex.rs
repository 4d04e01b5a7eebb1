//! Regular expressions that stand in our own source, and so are known to be valid.

#![allow(clippy::expect_used, reason = "a pattern is a literal, which no input can make invalid")]

pub fn text(pattern: &'static str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the pattern is valid")
}

pub fn bytes(pattern: &'static str) -> regex::bytes::Regex {
    regex::bytes::Regex::new(pattern).expect("the pattern is valid")
}
