//! Writes out the choices of a glob's `{a,b}`, so that each can be looked for, and missed, by itself.

use crate::base::{Error, Result};
use crate::manifest::Glob;

const MOST_CHOICES: usize = 10_000;

pub fn expand(pattern: &str) -> Result<Vec<String>> {
    Glob::of_paths(pattern)?;
    // The innermost open group is last. Each has the forms of the text before it, and those of its finished choices.
    let mut open: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    let mut forms = vec![String::new()];
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let mut literal = String::from(character);
        match (character, open.last_mut()) {
            ('{', _) => {
                open.push((std::mem::replace(&mut forms, vec![String::new()]), Vec::new()));
                continue;
            }
            (',' | '}', Some((before, choices))) => {
                choices.append(&mut forms);
                if before.len().saturating_mul(choices.len()) > MOST_CHOICES {
                    return Err(Error::bad_input(format!("a glob has more choices than the limit of {MOST_CHOICES}"))
                        .hint("use `*` in place of some braces"));
                }
                forms = vec![String::new()];
                if character == '}' {
                    let joined = |start| choices.iter().map(move |choice| format!("{start}{choice}"));
                    forms = before.iter().flat_map(joined).collect();
                    open.pop();
                }
                continue;
            }
            ('\\', _) => literal.extend(characters.next()),
            ('[', _) => {
                // The first member of a class may be `]`.
                while !literal.ends_with(']') || ["[]", "[!]", "[^]"].contains(&literal.as_str()) {
                    let Some(member) = characters.next() else { break };
                    literal.push(member);
                }
            }
            _ => {}
        }
        forms.iter_mut().for_each(|form| form.push_str(&literal));
    }
    Ok(forms)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_multiply_and_nest() {
        assert_eq!(expand("{a,b/{c,}}.{x,y}").unwrap(), ["a.x", "a.y", "b/c.x", "b/c.y", "b/.x", "b/.y"]);
        assert_eq!(expand(r"a,\{[]{,]").unwrap(), [r"a,\{[]{,]"]);
        assert!(expand(&"{a,b}".repeat(64)).unwrap_err().summary().contains("more choices than"));
    }

    #[test]
    fn a_damaged_glob_is_refused_or_gives_sound_ones() {
        crate::base::mutations::of_text(&["src/{a,b/{c,d}}/**/[a-z]*.{c,S}", r"\{[!]x]?"], 1000, |pattern| {
            for choice in expand(pattern).unwrap_or_default().iter().take(3) {
                assert!(expand(choice).ok().is_none_or(|again| again == [choice.clone()]));
            }
        });
    }
}
