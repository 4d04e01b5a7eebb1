//! Addresses that keep their credentials to themselves, and transfers to and from them.

mod address;
pub mod http;
pub mod redact;
pub mod transfer;

pub use address::Address;

pub fn percent_decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}
