//! Whether the image starts with what its script puts first.
//!
//! Where a script has no `MEMORY`, lld puts orphans of constants before the code. They then take the place of the
//! vectors, or lie at address 0, far from the rest.

use super::loading::Memories;
use super::{Fault, Layout, pattern};
use crate::machine::inspect::image::{Image, Role, Section};

pub(super) fn check(layout: &Layout) -> Vec<Fault> {
    let Some((orphans, placed)) = displacing(layout) else { return Vec::new() };
    let Some(first) = orphans.first() else { return Vec::new() };
    vec![Fault::new(
        format!("starts with `{}`, and not with `{}`", first.name, placed.name),
        format!("the script does not place that section, and the linker put it first, at {:#x}", first.load_address),
        format!("add `{} : {{ {} }}` to the script, after `{}`", first.name, pattern(first), placed.name),
    )]
}

/// The orphans that come before all the script's sections, if that does harm, and the first of those sections.
fn displacing<'a>(layout: &'a Layout) -> Option<(Vec<&'a Section<'a>>, &'a Section<'a>)> {
    let image = &layout.image;
    let placed =
        image.loaded().filter(|section| !layout.is_orphan(section)).min_by_key(|section| section.load_address)?;
    let orphans = Vec::from_iter(image.loaded().filter(|section| section.load_address < placed.load_address));
    let first = orphans.first()?;
    let is_apart = Memories::of(layout, image.text()?).is_far(first) && !first.is_writable;
    (is_apart || (starts_program(image, placed) && !starts_program(image, first))).then_some((orphans, placed))
}

/// M-profile cores read their vectors from the start of flash, and RISC-V cores start there.
fn starts_program(image: &Image, section: &Section) -> bool {
    if !image.is_m_profile {
        return image.arch.is_riscv() && section.place.start == image.entry;
    }
    let reset_vector = image.pointer_at(section.place.start.saturating_add(4));
    image.symbols.iter().any(|symbol| symbol.role == Role::Function && Some(symbol.place.start | 1) == reset_vector)
}
