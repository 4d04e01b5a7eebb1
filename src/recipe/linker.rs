//! The linkers that programs can be linked with.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Linker {
    #[default]
    Lld,
    /// Qualcomm's linker.
    Eld,
    /// GNU ld.
    #[serde(alias = "gnu", alias = "ld")]
    #[value(alias = "gnu", alias = "ld")]
    Bfd,
}
super::display_as_spelt!(Linker);
