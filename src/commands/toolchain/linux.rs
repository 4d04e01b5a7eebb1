//! Which Linux variant some flags should use. Clang selects only among those for bare metal.

use crate::base::Result;
use crate::commands::toolchain::Toolchain;
use crate::machine::glibc::Version;
use crate::machine::{Flags, Level, Misfit, Target};
use crate::manifest::{Variant, or_rejection};
use crate::runtime::recipe::glibc;
use std::cmp::Reverse;

/// The target of these flags, if they are for Linux.
pub fn linux_target(toolchain: &Toolchain, flags: &[String]) -> Result<Option<Target>> {
    let flags = Flags::of_words(flags);
    let target = or_rejection(Target::resolve(toolchain.store, toolchain.compiler, &flags))?.ok();
    Ok(target.filter(|target| !target.platform().is_multilib && flags.names_a_target()))
}

pub fn linux_candidates<'a>(toolchain: &'a Toolchain, target: &Target) -> impl Iterator<Item = &'a Variant> {
    toolchain.variants.iter().filter(|variant| {
        !variant.is_multilib()
            && variant.code.arch == target.code.arch
            && variant.target.api_level() <= target.api_level()
            && (target.glibc.is_none() || pinned_glibc(variant).is_some_and(|own| Some(own) <= target.glibc))
    })
}

pub fn pinned_glibc(variant: &Variant) -> Option<Version> {
    glibc::version_for(&variant.target, &variant.stated.options)
}

pub fn linux_misfits(variant: &Variant, target: &Target) -> Vec<Misfit> {
    variant.code.misfits(&target.clone().under(&variant.target).code, Level::Serves)
}

/// Clang does not select among Linux variants, so only our own ranking says which `.cfg` to use.
pub fn best_for_linux<'a>(toolchain: &'a Toolchain, target: &Target) -> Option<&'a Variant> {
    let fitting = linux_candidates(toolchain, target).filter(|variant| linux_misfits(variant, target).is_empty());
    fitting.max_by_key(|v| {
        // Without a version, it is the oldest glibc that is sure to do.
        let (newest, oldest) = (target.glibc.and(pinned_glibc(v)), Reverse(pinned_glibc(v)));
        (v.stated.priority, v.target.api_level(), newest, oldest, v.code.features.len(), Reverse(v.code.provides.len()))
    })
}
