//! Runs upstream's build systems, and reads the commands that they would run.

mod cmake;
pub mod configure;
pub mod make;
pub mod meson;
pub mod ninja;
