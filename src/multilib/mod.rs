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

use crate::base::{Error, Result, quoted_list, report};
use crate::machine::Arch;
use crate::manifest::{CustomFlag, Manifest, Variant};
pub use clang::Clang;
use clang::{Fpus, Pick};
use derived::Derived;
use stated::Order;
use yaml::{Condition, Entry, Outcome};

const NO_LIBRARY: &str = "no-library-fits-these-flags";

/// How clang chooses among the variants of one C library.
#[derive(Default)]
pub struct Selection {
    entries: Vec<Entry>,
    custom_flags: Vec<CustomFlag>,
    /// Flags that all variants have and that clang does not select by. The C library's `.cfg` passes them.
    pub shared_flags: Vec<String>,
    /// The variants that clang cannot select, with the reason. Each gets a `.cfg` of its own.
    pub blind_spots: BTreeMap<String, String>,
}

impl Selection {
    pub fn derive(clang: &Clang, manifest: &Manifest, variants: &[&Variant]) -> Result<Self> {
        clang.check_can_select()?;
        let has_arm = !manifest.errors.is_empty() || variants.iter().any(|variant| variant.code.arch == Arch::Arm);
        let fpus = if has_arm { clang.fpus()? } else { Fpus(Vec::new()) };
        let default_choices: Vec<&str> = manifest.custom_flags.iter().map(|flag| flag.default.as_str()).collect();
        let (stated, underived): (Vec<&Variant>, Vec<&Variant>) =
            variants.iter().partition(|variant| variant.stated.select.is_some());

        let mut selection = Self { custom_flags: manifest.custom_flags.clone(), ..Self::default() };
        selection.shared_flags = if stated.is_empty() { blind::shared_flags(variants) } else { Vec::new() };
        let mut derived = blind::set_aside(clang, &fpus, &underived, &default_choices, &mut selection)?;

        // Stated entries keep the manifest's order, and come last so that they rule.
        let reader = stated::Reader { clang, fpus: &fpus, default_choices: &default_choices };
        let (mut ordered, mut fitted): (Vec<(Order, Entry)>, Vec<Derived>) = Default::default();
        for variant in stated {
            let reading = reader.read(variant.stated.select.as_deref().unwrap_or_default(), Some(variant.code.arch))?;
            if !reading.unselectable.is_empty() {
                let reason = format!("this clang does not select by {}", quoted_list(&reading.unselectable));
                selection.blind_spots.insert(variant.name().to_owned(), reason);
            } else if variant.stated.must_fit {
                fitted.push(Derived { variant, needs: reader.visible_needs(variant)?, chosen_by: reading.conditions });
            } else {
                ordered.push((Order::of(variant), Entry::dir(&variant.multilib_dir, reading.conditions)));
            }
        }
        let mut refusals = Vec::new();
        for refusal in &manifest.errors {
            let reading = reader.read(&refusal.flags, None)?;
            if reading.unselectable.is_empty() {
                refusals.push((Order::before(refusal.position), Entry::error(&refusal.message, reading.conditions)));
            } else {
                let cause = format!("this clang does not select by {}", quoted_list(&reading.unselectable));
                let warning = Error::failed(format!("leaving out the error entry \"{}\"", refusal.message));
                report::warning(&warning.detail(cause));
            }
        }
        let has_users_text =
            !(ordered.is_empty() && fitted.is_empty() && refusals.is_empty() && selection.custom_flags.is_empty());
        if fitted.is_empty() || !ordered.is_empty() {
            ordered.append(&mut refusals);
        }
        ordered.sort_by_key(|(order, _)| *order);
        fitted.sort_by_key(|one| Order::of(one.variant));
        derived.extend(fitted);

        selection.entries = derived::fallbacks(variants);
        selection.entries.extend(derived::entries(&derived, &refusals));
        selection.entries.extend(ordered.into_iter().map(|(_, entry)| entry));
        if has_users_text {
            clang.check_readable(&selection.yaml())?;
        }
        Ok(selection)
    }

    /// For a clang too old to select: each variant gets its own `.cfg`.
    pub fn none(variants: &[&Variant], reason: &str) -> Self {
        let blind_spots = variants.iter().map(|variant| (variant.name().to_owned(), reason.to_owned())).collect();
        Self { blind_spots, ..Self::default() }
    }

    pub fn has_yaml(&self) -> bool {
        !self.entries.is_empty()
    }

    pub fn yaml(&self) -> String {
        yaml::render(&self.entries, &self.custom_flags)
    }

    /// The file for a tree that holds only some variants. The others' entries become errors that say so.
    pub fn yaml_of_part(
        &self,
        clang: &Clang,
        default_targets: &[Vec<String>],
        is_present: impl Fn(&str) -> bool,
    ) -> Result<String> {
        let mut entries = self.entries.clone();
        for Entry { outcome, .. } in &mut entries {
            if let Outcome::Dir(dir) = outcome
                && !is_present(dir)
            {
                *outcome = Outcome::Error(format!("these flags select {dir}, which was not built into this toolchain"));
            }
        }
        for target in default_targets {
            self.allow_no_flags(clang, target, &mut entries)?;
        }
        Ok(yaml::render(&entries, &self.custom_flags))
    }

    /// Clang selects before it does anything else, so an error for its default target would fail `clang --version`.
    /// That command line gets a folder with nothing in it instead.
    fn allow_no_flags(&self, clang: &Clang, target: &[String], entries: &mut Vec<Entry>) -> Result<()> {
        let file = clang::Yaml::new(&yaml::render(entries, &self.custom_flags))?;
        let Some(flags) = clang.selection_flags(target)? else { return Ok(()) };
        let Pick::Refused(message) = clang.pick(&file, target)? else { return Ok(()) };
        let is_cause = |entry: &Entry| matches!(&entry.outcome, Outcome::Error(text) if text.trim() == message);
        if let Some(place) = entries.iter().rposition(is_cause) {
            entries.insert(place + 1, Entry::dir(NO_LIBRARY, flags.into_iter().map(Condition::flag).collect()));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::words;
    use crate::clang::Compiler;

    #[test]
    fn only_the_default_target_without_flags_is_spared_its_error() {
        let folder = tempfile::tempdir().unwrap();
        let store = crate::store::Store::at(folder.path());
        let clang = Clang { store: &store, compiler: &Compiler::find(&store).unwrap(), jobs: 1 };
        let selection = Selection { entries: vec![Entry::error("none fits", Vec::new())], ..Selection::default() };
        let text = selection.yaml_of_part(&clang, &[words(["--target=arm-none-eabi"])], |_| true).unwrap();
        let yaml = clang::Yaml::new(&text).unwrap();
        let pick = |cpu: &[&str]| clang.pick(&yaml, &words([&["--target=arm-none-eabi"], cpu].concat())).unwrap();
        assert_eq!(pick(&[]), Pick::Dir(NO_LIBRARY.into()));
        assert_eq!(pick(&["-mcpu=cortex-m0"]), Pick::Refused("none fits".into()));
    }

    #[test]
    fn a_file_that_clang_cannot_read_is_told_from_one_that_refuses_the_flags() {
        let folder = tempfile::tempdir().unwrap();
        let store = crate::store::Store::at(folder.path());
        let clang = Clang { store: &store, compiler: &Compiler::find(&store).unwrap(), jobs: 1 };
        let check = |message: &str| clang.check_readable(&yaml::render(&[Entry::error(message, Vec::new())], &[]));
        check("error: none fits").unwrap();
        assert_eq!(check("").unwrap_err().summary(), "clang cannot read the manifest's `multilib.yaml`");
    }
}
