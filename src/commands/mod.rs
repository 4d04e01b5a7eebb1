//! One folder for each thing that a user asks for. `prefix` and `user_files` serve several.

pub mod doctor;
pub mod driver;
pub mod export;
pub mod ldc;
pub mod package;
pub mod prefix;
pub mod runner;
pub mod suite;
pub mod toolchain;
pub mod user_files;
pub mod verify;
