//! A product's own flags, and the rule that they may not undo the variant's.

use crate::base::{Error, Result, shell_join};
use crate::clang::{Arg, Compiler, args};
use crate::machine::{Arch, Flags, Level, Target};
use crate::manifest::rules::{Key, Scope, Settings};
use crate::store::Store;

/// The starts of the options that choose the machine. Of those with a value, only the last counts.
const MACHINE: [&str; 10] =
    ["--target=", "-march=", "-mcpu=", "-mfpu=", "-mfloat-abi=", "-mabi=", "-m32", "-m64", "-mthumb", "-marm"];

const WHOLE_BUILD: &str =
    "put it in a variant's `flags` or a rule's `target`, which reach the runtime and each language";

fn machine_flags(flags: &[String]) -> Vec<String> {
    let args = args::parse(flags);
    args.iter()
        .filter_map(Arg::flag)
        .filter(|flag| MACHINE.iter().any(|start| flag.starts_with(start)))
        .map(str::to_owned)
        .collect()
}

pub fn for_language(settings: &Settings, is_cxx: bool) -> Vec<String> {
    [settings.all(Key::Flags), settings.all(if is_cxx { Key::CxxFlags } else { Key::CFlags })].concat()
}

/// Finds the rules' `target` flags that contradict each other.
pub fn check_target(of_rules: &[String], all: &[String], target: &Target) -> Result<()> {
    let stated = machine_flags(of_rules);
    for start in MACHINE.iter().filter(|start| start.ends_with('=')) {
        let mut values = stated.iter().filter(|flag| flag.starts_with(start));
        if let Some((first, other)) =
            values.next().and_then(|first| Some((first, values.find(|other| *other != first)?)))
        {
            return Err(Error::bad_input(format!(
                "the rules give both `{first}` and `{other}`, and the last would win in silence"
            ))
            .hint("make their conditions exclude each other"));
        }
    }
    let all = machine_flags(all);
    let spelt = all.iter().rev().find_map(|flag| flag.strip_prefix("--target="));
    match spelt.and_then(Arch::of_triple).filter(|arch| *arch != target.code.arch && arch.is_x86()) {
        Some(arch) => Err(Error::bad_input(format!(
            "the triple is for {arch}, and `{}` compiles for {}",
            shell_join(&all),
            target.code.arch
        ))
        .hint("let the triple alone say how wide the target is")),
        None => Ok(()),
    }
}

/// A product may add to the target's features, for code that it chooses at run time, and take none away.
pub fn check_product(
    store: &Store,
    compiler: &Compiler,
    scope: &Scope,
    settings: &Settings,
    variant_flags: &[String],
    target: &Target,
) -> Result<()> {
    for (key, name) in [(Key::CFlags, "cflags"), (Key::CxxFlags, "cxxflags"), (Key::LinkFlags, "link_flags")] {
        if let Some(flag) = machine_flags(settings.all(key)).first() {
            return Err(
                Error::bad_input(format!("`{flag}` in `{name}` would reach only part of the build")).hint(WHOLE_BUILD)
            );
        }
    }
    let check = |flags: &[String], key| check_adds_only(store, compiler, flags, key, variant_flags, target);
    check(settings.all(Key::Flags), "flags")?;
    for entry in &settings.per_file {
        check(&[settings.all(Key::Flags), &scope.expand(&entry.flags)?].concat(), "per_file")?;
    }
    Ok(())
}

fn check_adds_only(
    store: &Store,
    compiler: &Compiler,
    flags: &[String],
    key: &str,
    variant_flags: &[String],
    target: &Target,
) -> Result<()> {
    let own = machine_flags(flags);
    if own.is_empty() {
        return Ok(());
    }
    let program = Target::resolve(store, compiler, &Flags::of_words(&[variant_flags, &own].concat()))?;
    let misfits = target.code.misfits(&program.code, Level::Links);
    if misfits.is_empty() {
        return Ok(());
    }
    Err(Error::bad_input(format!(
        "`{}` in `{key}` undoes the variant's target, `{}`",
        shell_join(&own),
        target.label()
    ))
    .details(misfits.iter().map(|misfit| misfit.between("the variant", "the result")))
    .hint(WHOLE_BUILD))
}
