//! What any program needs: errors, progress, files, processes, the network and the host.

pub mod archive;
pub mod bounded;
pub mod error;
pub mod fixed_regex;
pub mod host;
#[cfg(test)]
pub mod mutations;
pub mod net;
pub mod parallel;
pub mod process;
pub mod report;
pub mod tree;

pub use error::{Error, Result, prose_list, quoted_list};
pub use process::{shell_join, words};
pub use report::Progress;
