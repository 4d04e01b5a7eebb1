//! What LDC needs for a cross target: a runtime that fits, and a section of `ldc2.conf`.

pub mod android;
pub mod calling;
pub mod config;
pub mod declarations;
pub mod edit;
pub mod install;
mod package;
mod platform;
pub mod runtime;
pub mod section;
mod spellings;
mod syntax;

pub use platform::{Os, Platform};
pub use spellings::Rival;
