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

// Each uses only those above it. The blank lines keep rustfmt from sorting them.
mod base;

mod store;

mod clang;

mod machine;

mod source;

mod engine;

mod runtime;

mod manifest;

mod multilib;

mod commands;

mod cli;

pub use cli::main;
