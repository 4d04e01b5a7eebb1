//! Addresses that keep their credentials to themselves, and transfers to and from them.

mod address;
pub mod http;
pub mod redact;
pub mod transfer;

pub use address::Address;
