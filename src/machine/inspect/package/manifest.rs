//! What `AndroidManifest.xml` says about native code. An APK has it as binary XML, and an AAR as text.

use quick_xml::NsReader;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::{Namespace, ResolveResult};

use super::binary_xml;
use crate::base::process;

const ANDROID_NAMESPACE: &[u8] = b"http://schemas.android.com/apk/res/android";

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Stated<T> {
    #[default]
    Absent,
    Value(T),
    /// A reference to a resource, a placeholder, or a preview's code name.
    Indirectly,
}

#[derive(Debug, Default, PartialEq)]
pub struct Manifest {
    pub min_level: Stated<u32>,
    pub target_level: Stated<u32>,
    pub extracts_libraries: Stated<bool>,
    pub is_debuggable: bool,
    /// Its name, if this is one of an app's several APKs and not the base.
    pub split: Option<String>,
    /// The vendor's libraries that it asks for with `<uses-native-library>`.
    pub device_libraries: Vec<String>,
}

/// One attribute. Those of Android's namespace have the prefix `android:`, whatever the file calls it.
pub(super) struct Attribute<'a> {
    /// How deep the element is nested: 0 for the root.
    pub depth: usize,
    pub element: &'a str,
    pub name: &'a str,
    pub value: &'a str,
}

impl Manifest {
    /// An error says what is wrong with the file.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mut manifest = Self::default();
        let add = |attribute: Attribute| manifest.add(&attribute);
        let root = match binary_xml::is_binary(bytes) {
            true => binary_xml::walk(bytes, add).ok_or("a part of its binary XML lies outside the file")?,
            // Text is UTF-8, unless a byte-order mark says otherwise.
            false => walk_text(&encoding_rs::UTF_8.decode(bytes).0, add).map_err(|error| error.to_string())?,
        };
        if root == "manifest" { Ok(manifest) } else { Err("it has no complete `<manifest>` element".into()) }
    }

    fn add(&mut self, &Attribute { depth, element, name, value }: &Attribute) {
        fn stated<T: std::str::FromStr>(value: &str) -> Stated<T> {
            value.trim().to_lowercase().parse().map_or(Stated::Indirectly, Stated::Value)
        }
        match (depth, element, name) {
            (0, _, "split") if !value.is_empty() => self.split = Some(value.into()),
            (1, "uses-sdk", "android:minSdkVersion") => self.min_level = stated(value),
            (1, "uses-sdk", "android:targetSdkVersion") => self.target_level = stated(value),
            (1, "application", "android:extractNativeLibs") => self.extracts_libraries = stated(value),
            (1, "application", "android:debuggable") => self.is_debuggable = stated(value) == Stated::Value(true),
            (2, "uses-native-library", "android:name") => self.device_libraries.push(value.into()),
            _ => {}
        }
    }
}

/// Returns the root element's name, which is empty unless that element ends.
fn walk_text(text: &str, mut visit: impl FnMut(Attribute)) -> quick_xml::Result<String> {
    let mut reader = NsReader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut depth = 0_usize;
    loop {
        match reader.read_event()? {
            Event::Start(element) => {
                visit_attributes(&reader, &element, depth, &mut visit)?;
                depth += 1;
            }
            Event::End(element) if depth <= 1 => return Ok(process::text(element.name().as_ref())),
            Event::End(_) => depth -= 1,
            Event::Eof => return Ok(String::new()),
            _ => {}
        }
    }
}

fn visit_attributes(
    reader: &NsReader<&[u8]>,
    element: &BytesStart,
    depth: usize,
    visit: &mut impl FnMut(Attribute),
) -> quick_xml::Result<()> {
    let element_name = process::text(element.name().as_ref());
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute?;
        let name = match reader.resolver().resolve_attribute(attribute.key) {
            (ResolveResult::Bound(Namespace(ANDROID_NAMESPACE)), name) => {
                format!("android:{}", process::text(name.as_ref()))
            }
            _ => process::text(attribute.key.as_ref()),
        };
        visit(Attribute { depth, element: &element_name, name: &name, value: &process::text(&attribute.value) });
    }
    Ok(())
}
