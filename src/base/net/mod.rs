//! Addresses that keep their credentials to themselves, and transfers to and from them.

mod address;
pub mod fault;
pub mod gauge;
pub mod http;
mod pace;
mod proxy;
pub mod redact;
pub mod retry;
pub mod transfer;

pub use address::Address;

pub fn percent_decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The value of the first of these variables that has one.
pub fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty()))
}

/// The text of the first element of this name, in whichever namespace.
pub fn xml_field(xml: &str, name: &str) -> Option<String> {
    let mut reader = quick_xml::Reader::from_str(xml);
    loop {
        match reader.read_event().ok()? {
            quick_xml::events::Event::Start(tag) if tag.local_name().as_ref() == name.as_bytes() => {
                let span = reader.read_to_end(tag.name()).ok()?;
                let text = xml.get(usize::try_from(span.start).ok()?..usize::try_from(span.end).ok()?)?;
                return Some(quick_xml::escape::unescape(text.trim()).ok()?.into_owned());
            }
            quick_xml::events::Event::Eof => return None,
            _ => {}
        }
    }
}
