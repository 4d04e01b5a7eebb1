//! Expected failures: the manifest's, and those that are known of the pinned sources.

use std::sync::Arc;

use super::document::Document;
use super::schema::{self, At, Suite};
use super::{Glob, Variant};
use crate::base::Result;

/// A test's name, a folder of tests, or a glob.
pub struct TestPattern {
    pub text: String,
    glob: Option<Glob>,
}

impl TestPattern {
    /// Some tests have brackets in their names, so text that is no glob is no error.
    pub fn new(text: &str) -> Result<Self> {
        let name = text.trim().trim_start_matches("./");
        let glob = Glob::is_well_formed(name).then(|| Glob::of_names(name)).transpose()?;
        Ok(Self { text: name.to_owned(), glob })
    }

    pub fn matches(&self, test: &str) -> bool {
        let rest = test.strip_prefix(self.text.trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(test))
    }
}

pub struct ExpectedFailure {
    suite: Option<String>,
    pub test: TestPattern,
    variant: Option<Glob>,
    features: Vec<String>,
    pub reason: String,
    pub is_built_in: bool,
}

impl ExpectedFailure {
    pub fn applies_to_tools(&self, suite: &str) -> bool {
        self.suite.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(suite))
            && self.variant.is_none()
            && self.features.is_empty()
            && !self.is_built_in
    }

    pub fn applies_to(&self, variant: &Variant, suite: Suite) -> bool {
        let features = variant.features();
        let holds = |feature: &String| match feature.strip_prefix('!') {
            Some(lacking) => !features.contains(lacking),
            None => features.contains(feature),
        };
        self.suite.as_ref().is_none_or(|own| *own == suite.to_string())
            && self.variant.as_ref().is_none_or(|glob| glob.is_match(variant.name()))
            && self.features.iter().all(holds)
    }
}

/// The known failures of the pinned sources. They name target features, not variants, and so hold for any manifest.
pub fn built_in() -> Result<Vec<ExpectedFailure>> {
    let text = include_str!("presets/expected_failures.toml").to_owned();
    let document = Arc::new(Document { name: "the built-in expected failures".into(), text, is_generated: true });
    let entries = read(&document, &document.parse::<schema::File>()?.expected_failure)?;
    Ok(entries.into_iter().map(|entry| ExpectedFailure { is_built_in: true, ..entry }).collect())
}

pub fn read(document: &Arc<Document>, entries: &[At<schema::ExpectedFailure>]) -> Result<Vec<ExpectedFailure>> {
    let glob = |pattern: &At<String>| Glob::of_names(pattern).map_err(|error| document.error(pattern, error.summary()));
    let read_one = |entry: &At<schema::ExpectedFailure>| {
        if entry.reason.trim().is_empty() {
            return Err(document.error(&entry.reason, "the reason is empty").hint("say why the test fails"));
        }
        Ok(ExpectedFailure {
            suite: entry.suite.as_ref().map(|suite| suite.to_ascii_lowercase()),
            test: TestPattern::new(&entry.test).map_err(|error| document.error(&entry.test, error.summary()))?,
            variant: entry.variant.as_ref().map(glob).transpose()?,
            features: entry.features.iter().map(|feature| feature.trim().to_ascii_lowercase()).collect(),
            reason: entry.reason.to_string(),
            is_built_in: false,
        })
    };
    entries.iter().map(read_one).collect()
}
