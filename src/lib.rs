//! Builds the target half of an LLVM cross toolchain.
//!
//! The interface is the command line, and [`main`] is its one entry point. `docs/architecture.md` maps the stages to
//! the modules.

// No input may cause a panic. An exception takes `#[expect(…, reason = "the invariant")]`.
#![cfg_attr(
    not(test),
    deny(
        clippy::unwrap_used,
        clippy::expect_used,
        clippy::indexing_slicing,
        clippy::string_slice,
        clippy::panic,
        clippy::unreachable,
        clippy::print_stdout,
        clippy::print_stderr,
        clippy::allow_attributes_without_reason
    )
)]

mod board;
mod bounded;
mod cli;
mod compiler;
mod doctor;
mod driver;
mod engine;
mod error;
mod export;
mod fixed_regex;
mod gpu;
mod host;
mod inspect;
mod layers;
mod ldc;
mod library;
mod manifest;
mod multilib;
#[cfg(test)]
mod mutations;
mod package;
mod parallel;
mod probe_watch;
mod process;
mod recipe;
mod remote;
mod report;
mod runner;
mod source;
mod store;
mod suite;
mod sysroot;
mod target;
mod toolchain;
mod tools;
mod user_files;
mod verify;

pub use cli::main;
