//! A C library as a toolchain names it. Each name has its own folder of variants, `multilib.yaml` and `.cfg`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

use super::Libc;
use crate::base::quoted_list;
use crate::machine::System;
use crate::source::{self, EDITION_PATTERN, Edition, Project};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LibcName {
    pub kind: Libc,
    /// For a further picolibc, which has a source of its own.
    pub edition: Option<Edition>,
}

impl LibcName {
    fn of_edition(name: &str) -> Option<Self> {
        Edition::named(name).map(|edition| Self { kind: Libc::Picolibc, edition: Some(edition) })
    }

    pub fn is_for_bare_metal(self) -> bool {
        Libc::choices(System::BareMetal, false).contains(&self.kind)
    }

    /// The source of `project` that this library's variants are built from.
    pub fn source(self, project: Project) -> source::Name {
        source::Name { project, edition: self.edition.filter(|_| self.kind.project() == Some(project)) }
    }

    /// The sources of the library and of the kernel headers that it needs.
    pub fn sources(self, system: System) -> impl Iterator<Item = source::Name> {
        self.kind.projects(system).into_iter().map(move |project| self.source(project))
    }
}

impl From<Libc> for LibcName {
    fn from(kind: Libc) -> Self {
        Self { kind, edition: None }
    }
}

impl fmt::Display for LibcName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.edition {
            Some(edition) => edition.fmt(f),
            None => self.kind.fmt(f),
        }
    }
}

impl FromStr for LibcName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = || quoted_list(Libc::value_variants());
        let name = Self::of_edition(name).or_else(|| Libc::from_str(name, true).ok().map(Self::from));
        name.ok_or_else(|| format!("the C libraries are {}, and `picolibc-NAME` for a further picolibc", known()))
    }
}

impl<'de> Deserialize<'de> for LibcName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::of_edition(&name).map_or_else(|| Libc::deserialize(name.into_deserializer()).map(Self::from), Ok)
    }
}

impl JsonSchema for LibcName {
    fn schema_name() -> Cow<'static, str> {
        "LibcName".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let edition =
            schemars::json_schema!({ "type": "string", "pattern": EDITION_PATTERN, "title": "picolibc-NAME" });
        schemars::json_schema!({ "anyOf": [generator.subschema_for::<Libc>(), edition] })
    }
}
