//! A manifest's text, for messages that point into it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::schema::At;
use crate::base::net::redact::masked;
use crate::base::{Error, Result, bounded, quoted_list};

#[derive(Debug)]
pub struct Document {
    pub name: String,
    pub text: String,
    /// Made from a vendor's JSON, so its lines are not the user's.
    pub is_generated: bool,
}

#[derive(Debug, Clone)]
pub struct Place {
    document: Arc<Document>,
    span: Range<usize>,
}

/// Turns CRLF into LF, since TOML would keep the CR inside a `"""` string.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(bounded::read_text(path, "a manifest or a list", 8)?.replace("\r\n", "\n"))
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { name: path.display().to_string(), text: read_text(path)?, is_generated: false })
    }

    pub fn place(self: &Arc<Self>, span: Range<usize>) -> Place {
        Place { document: self.clone(), span }
    }

    pub fn error<T>(self: &Arc<Self>, value: &At<T>, message: impl AsRef<str>) -> Error {
        self.place(value.span()).error(message)
    }

    pub fn words(self: &Arc<Self>, value: &At<String>) -> Result<Vec<String>> {
        super::split_flags(value).ok_or_else(|| self.error(value, "a quote in these flags is not closed"))
    }

    pub fn parse<T: serde::de::DeserializeOwned>(self: &Arc<Self>) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let place = self.place(error.span().unwrap_or(0..0));
            // serde says "unknown field `a`, expected one of `b`, `c`".
            let names: Vec<&str> = error.message().split('`').skip(1).step_by(2).collect();
            let kinds = [("unknown field", "key"), ("unknown variant", "value")];
            match (kinds.iter().find(|(start, _)| error.message().starts_with(start)), names.split_first()) {
                (Some((_, kind)), Some((name, known))) => {
                    place.error(format!("unknown {kind} `{name}`")).hint(suggestion(name, known.iter().copied()))
                }
                _ => place.error(error.message()),
            }
        })
    }
}

impl Place {
    pub fn error(&self, message: impl AsRef<str>) -> Error {
        let Document { name, text, is_generated } = &*self.document;
        let message = masked(message.as_ref());
        let Some((before, after)) = text.split_at_checked(self.span.start).filter(|_| !*is_generated) else {
            return Error::bad_input(message).detail(format!("in `{name}`"));
        };
        // A table's span runs over all its lines.
        let line_end = before.len() + after.find(['\r', '\n']).unwrap_or(after.len());
        let span = self.span.start..self.span.end.min(line_end);
        let text = masked(text);
        let snippet = Snippet::source(&text).path(name).annotation(AnnotationKind::Primary.span(span));
        let rendered = Renderer::plain().render(&[Level::ERROR.primary_title(&message).element(snippet)]);
        Error::bad_input(rendered.trim_start_matches("error: "))
    }
}

/// The nearest of the known names, or else all of them.
pub fn suggestion<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    let likeness = |other: &&str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    match known.clone().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(&nearest) > 0.8 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("the choices are {}", quoted_list(known)),
        None => "there are none to choose from".into(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn document(saved: &str) -> Arc<Document> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs_err::write(file.path(), saved).unwrap();
        Arc::new(Document { name: "a.toml".into(), text: read_text(file.path()).unwrap(), is_generated: false })
    }

    #[test]
    fn a_carriage_return_is_no_part_of_a_flag() {
        let document = document("lines = '''\r\n-a\r\n-b\r\n'''\r\nstray = \"-a\\r-b\\r\\n-c\\r\"\r\n");
        let values: BTreeMap<String, At<String>> = document.parse().unwrap();
        assert_eq!(*values["lines"], "-a\n-b\n");
        assert_eq!(document.words(&values["stray"]).unwrap(), ["-a", "-b", "-c"]);
    }
}
