//! One folder for each thing that a user asks for. `user_files` writes the results of several.

pub mod doctor;
pub mod driver;
pub mod export;
pub mod ldc;
pub mod package;
pub mod runner;
pub mod suite;
pub mod toolchain;
pub mod user_files;
pub mod verify;
