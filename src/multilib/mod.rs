//! Turns variants into `multilib.yaml`, and proves it against the real clang.

mod aarch64;
mod arm;
mod blind;
pub mod check;
mod clang;
mod derived;
mod needs;
mod pattern;
#[cfg(test)]
mod properties;
mod protection;
mod riscv;
mod stated;
mod yaml;

use std::collections::BTreeMap;

use crate::error::{Error, Result, quoted_list};
use crate::manifest::{CustomFlag, Manifest, Variant};
use crate::report;
use crate::target::Arch;
pub use clang::Clang;
use clang::Fpus;
use yaml::{Entry, Outcome};

/// How clang chooses among the variants of one C library.
#[derive(Default)]
pub struct Selection {
    entries: Vec<Entry>,
    custom_flags: Vec<CustomFlag>,
    /// Flags that all variants have and that clang does not select by. The C library's `.cfg` passes them.
    pub shared_flags: Vec<String>,
    /// The variants that clang cannot select, with the reason. Each gets a `.cfg` of its own.
    pub blind_spots: BTreeMap<String, String>,
    /// The optional variants that clang cannot select.
    pub left_out: Vec<String>,
}

impl Selection {
    pub fn derive(clang: &Clang, manifest: &Manifest, variants: &[&Variant]) -> Result<Self> {
        clang.check_version()?;
        let has_arm = !manifest.errors.is_empty() || variants.iter().any(|variant| variant.code.arch == Arch::Arm);
        let fpus = if has_arm { clang.fpus()? } else { Fpus(Vec::new()) };
        let default_choices: Vec<&str> = manifest.custom_flags.iter().map(|flag| flag.default.as_str()).collect();
        let (stated, underived): (Vec<&Variant>, Vec<&Variant>) =
            variants.iter().partition(|variant| variant.stated.select.is_some());

        let mut selection = Self { custom_flags: manifest.custom_flags.clone(), ..Self::default() };
        selection.shared_flags = if stated.is_empty() { blind::shared_flags(variants) } else { Vec::new() };
        let derived = blind::set_aside(clang, &fpus, &underived, &default_choices, &mut selection)?;

        // Stated entries keep the manifest's order, and come last so that they rule.
        let reader = stated::Reader { clang, fpus: &fpus, default_choices: &default_choices };
        let mut ordered: Vec<((i32, usize, bool), Entry)> = Vec::new();
        for variant in stated {
            let reading = reader.read(variant.stated.select.as_deref().unwrap_or_default(), Some(variant.code.arch))?;
            let unselectable = format!("this clang does not select by {}", quoted_list(&reading.unselectable));
            if reading.unselectable.is_empty() {
                let entry =
                    Entry { outcome: Outcome::Dir(variant.multilib_dir.clone()), conditions: reading.conditions };
                ordered.push(((variant.stated.priority, variant.position, true), entry));
            } else if variant.stated.is_optional {
                report::warning(&Error::failed(format!("leaving out `{}`: {unselectable}", variant.name())));
                selection.left_out.push(variant.name().to_owned());
            } else {
                selection.blind_spots.insert(variant.name().to_owned(), unselectable);
            }
        }
        for refusal in &manifest.errors {
            let reading = reader.read(&refusal.flags, None)?;
            if reading.unselectable.is_empty() {
                ordered.push(((0, refusal.position, false), Entry::error(&refusal.message, reading.conditions)));
            } else {
                report::warning(
                    &Error::failed(format!("leaving out the error entry \"{}\"", refusal.message))
                        .detail(format!("this clang does not select by {}", quoted_list(&reading.unselectable))),
                );
            }
        }
        ordered.sort_by_key(|(order, _)| *order);

        let kept: Vec<&Variant> =
            variants.iter().copied().filter(|v| !selection.left_out.contains(&v.stated.name)).collect();
        selection.entries = derived::fallbacks(&kept);
        selection.entries.extend(derived::entries(&derived));
        selection.entries.extend(ordered.into_iter().map(|(_, entry)| entry));
        Ok(selection)
    }

    /// For a clang too old to select: each variant gets its own `.cfg`.
    pub fn none(variants: &[&Variant], reason: &str) -> Self {
        Self {
            blind_spots: variants.iter().map(|v| (v.name().to_owned(), reason.to_owned())).collect(),
            ..Self::default()
        }
    }

    pub fn has_yaml(&self) -> bool {
        !self.entries.is_empty()
    }

    pub fn yaml(&self) -> String {
        yaml::render(&self.entries, &self.custom_flags)
    }

    /// The file for a tree that holds only some variants. The others' entries become errors that say so.
    pub fn yaml_of_part(&self, is_present: impl Fn(&str) -> bool) -> String {
        let entry = |entry: &Entry| match &entry.outcome {
            Outcome::Dir(dir) if !is_present(dir) => Entry::error(
                format!("these flags select {dir}, which was not built into this tree"),
                entry.conditions.clone(),
            ),
            _ => entry.clone(),
        };
        yaml::render(&self.entries.iter().map(entry).collect::<Vec<_>>(), &self.custom_flags)
    }
}
