//! `VERSION.txt`, for people, and the CycloneDX SBOM. Neither holds a time.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Needs;
use super::origins::Origin;
use crate::base::Result;
use crate::commands::toolchain::Toolchain;
use crate::store;

const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each place as both papers write it, after a label that says whether it is certain.
fn places(origin: &Origin) -> impl Iterator<Item = (&'static str, String)> {
    let label = if origin.is_uncertain { "possible origin" } else { "origin" };
    origin.places.iter().map(move |(place, sha256)| match sha256 {
        Some(sum) => (label, format!("{place} (SHA-256 {sum})")),
        None => (label, place.clone()),
    })
}

pub fn version(toolchain: &Toolchain, origins: &[Origin], needs: Option<&Needs>) -> String {
    let made = format!("Made by crosskiln {OWN_VERSION} with {}.", toolchain.compiler.identity);
    let mut lines = vec![toolchain.manifest.name.clone(), made];
    for origin in origins {
        lines.extend([String::new(), origin.name.clone(), format!("  revision: {}", origin.revision)]);
        lines.extend(places(origin).map(|(label, place)| format!("  {label}: {place}")));
        lines.extend(origin.patches.iter().map(|(name, identity)| format!("  patch: {name} ({identity})")));
    }
    lines.extend(needs.into_iter().flat_map(|needs| [vec![String::new()], needs.lines()].concat()));
    lines.join("\n") + "\n"
}

fn component(origin: &Origin) -> Value {
    let property = |name: &str, value: &str| json!({"name": format!("crosskiln:{name}"), "value": value});
    let reference = |(url, sha256): &(String, Option<String>)| {
        let hashes = Vec::from_iter(sha256.iter().map(|sum| json!({"alg": "SHA-256", "content": sum})));
        json!({"type": if sha256.is_some() { "distribution" } else { "vcs" }, "url": url.replace(' ', "%20"), "hashes": hashes})
    };
    let patch =
        |(name, identity)| json!({"type": "unofficial", "diff": {"text": {"content": format!("{name} ({identity})")}}});
    let files = Vec::from_iter(origin.licence_files.keys().map(|path| path.to_string_lossy()));
    let licences = match origin.licence {
        Some(expression) => json!([{"expression": expression}]),
        None => files.iter().map(|file| json!({"license": {"name": format!("See {file}")}})).collect(),
    };
    let mut component = json!({
        "type": "library",
        "bom-ref": format!("{}@{}", origin.name, origin.revision),
        "name": origin.name,
        "version": origin.revision,
        "licenses": licences,
        "externalReferences": Vec::from_iter(origin.places.iter().filter(|(place, _)| place.contains("://") && !origin.is_uncertain).map(reference)),
        "properties": Vec::from_iter(places(origin).map(|(label, place)| property(&label.replace(' ', "-"), &place))),
    });
    for (key, identifier) in [("purl", &origin.identifiers.purl), ("cpe", &origin.identifiers.cpe)] {
        identifier.iter().for_each(|identifier| set(&mut component, key, json!(identifier)));
    }
    let sums = BTreeSet::from_iter(origin.places.iter().filter_map(|(_, sha256)| sha256.as_ref()));
    if let (false, [sum]) = (origin.is_uncertain, Vec::from_iter(sums).as_slice()) {
        set(&mut component, "hashes", json!([{"alg": "SHA-256", "content": sum}]));
    }
    if !origin.patches.is_empty() {
        set(&mut component, "pedigree", json!({"patches": Vec::from_iter(origin.patches.iter().cloned().map(patch))}));
    }
    component
}

fn set(object: &mut Value, key: &str, value: Value) {
    if let Value::Object(fields) = object {
        fields.insert(key.into(), value);
    }
}

pub fn sbom(toolchain: &Toolchain, name: &str, origins: &[Origin]) -> Result<String> {
    let components = Vec::from_iter(origins.iter().map(component));
    let mut product = json!({"type": "application", "bom-ref": name, "name": toolchain.manifest.product});
    if let Some(version) = &toolchain.manifest.version {
        set(&mut product, "version", json!(version));
    }
    let makers = json!([
        {"type": "application", "name": "crosskiln", "version": OWN_VERSION},
        {"type": "application", "name": "clang", "version": toolchain.compiler.version},
    ]);
    let mut sbom = json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": product, "tools": {"components": makers}},
        "dependencies": [{"ref": name, "dependsOn": Vec::from_iter(components.iter().filter_map(|part| part.get("bom-ref")))}],
        "components": components,
    });
    // A UUID of version 5's shape, which is made from a name.
    let digest = store::digest_of(&sbom);
    let [a, b, c, d, e] = [0..8, 8..12, 13..16, 17..20, 20..32].map(|digits| digest.get(digits).unwrap_or_default());
    set(&mut sbom, "serialNumber", json!(format!("urn:uuid:{a}-{b}-5{c}-8{d}-{e}")));
    Ok(serde_json::to_string_pretty(&sbom)? + "\n")
}
