//! What a source is called. A toolchain may have further picolibcs, each under a name of its own.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

use super::Project;

/// The pattern of an `Edition`, for the manifest's schema.
pub const EDITION_PATTERN: &str = r"^picolibc-[a-z0-9_][a-z0-9_.+-]{0,99}$";

/// The whole name of a further picolibc, such as `picolibc-v1812`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edition(&'static str);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub project: Project,
    pub edition: Option<Edition>,
}

impl Edition {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        (name.starts_with("picolibc-") && crate::base::fixed_regex::text(EDITION_PATTERN).is_match(&name))
            .then(|| Self(name.leak()))
    }
}

impl fmt::Display for Edition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl From<Project> for Name {
    fn from(project: Project) -> Self {
        Self { project, edition: None }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.edition {
            Some(edition) => edition.fmt(f),
            None => self.project.fmt(f),
        }
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        match Edition::named(&name) {
            Some(edition) => Ok(Self { project: Project::Picolibc, edition: Some(edition) }),
            None => Project::deserialize(name.into_deserializer()).map(Self::from),
        }
    }
}

impl JsonSchema for Name {
    fn schema_name() -> Cow<'static, str> {
        "SourceName".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let edition = schemars::json_schema!({ "type": "string", "pattern": EDITION_PATTERN });
        schemars::json_schema!({ "anyOf": [Project::json_schema(generator), edition] })
    }
}
