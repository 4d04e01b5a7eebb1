//! Runs the real binary with the real clang, sources and QEMU. A missing tool fails a test; none is skipped.
//!
//! Tests share one store, so a runtime is built once. Those marked `ignore` are the slow sweeps of `./x test --full`.

mod added_features;
mod android;
mod build;
mod c_library;
mod cache;
mod compute_library;
mod credentials;
mod doctor;
mod driver;
mod engine;
mod export;
mod faults;
mod gpu;
mod gpu_built_ins;
mod image_check;
mod killed_tools;
mod launchers;
mod layers;
mod ldc;
mod ldc_c_library;
mod ldc_triples;
mod library;
mod link_check;
mod linux;
mod manifest;
mod named_inputs;
mod no_panics;
mod own_sources;
mod package;
mod patches;
mod programs;
mod remote;
mod rules;
mod run;
mod selection;
mod sources;
mod stand_ins;
mod start_up;
mod suites;
mod support;
mod tools;
mod user_files;
mod vendor;
mod verify;
