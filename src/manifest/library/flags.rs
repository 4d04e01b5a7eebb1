//! A product's own flags, and the rule that they may not undo the variant's.

use crate::base::{Error, Result, shell_join, words};
use crate::clang::{Arg, Compiler, args};
use crate::machine::last_triple;
use crate::machine::{Arch, Flags, Level, Target};
use crate::manifest::rules::{Key, Scope, Settings};
use crate::store::Store;

/// The starts of the options that choose the machine. Of those with a value, only the last counts.
const MACHINE: [&str; 10] =
    ["--target=", "-march=", "-mcpu=", "-mfpu=", "-mfloat-abi=", "-mabi=", "-m32", "-m64", "-mthumb", "-marm"];

const WHOLE_BUILD: &str =
    "put it in a variant's `flags` or a rule's `target`, which reach the runtime and each language";

fn machine_flags(flags: &[String]) -> Vec<String> {
    let is_machine = |flag: &&str| MACHINE.iter().any(|start| flag.starts_with(start));
    words(args::parse(flags).iter().filter_map(Arg::flag).filter(is_machine))
}

pub fn for_language(settings: &Settings, is_cxx: bool) -> Vec<String> {
    [settings.all(Key::Flags), settings.all(if is_cxx { Key::CxxFlags } else { Key::CFlags })].concat()
}

/// Finds the rules' `target` flags that contradict each other.
pub fn check_target(of_rules: &[String], all: &[String], target: &Target) -> Result<()> {
    let stated = machine_flags(of_rules);
    for start in MACHINE.iter().filter(|start| start.ends_with('=')) {
        let mut values = stated.iter().filter(|flag| flag.starts_with(start));
        let Some(first) = values.next() else { continue };
        if let Some(other) = values.find(|other| *other != first) {
            let message = format!("the rules give both `{first}` and `{other}`, and the last would win in silence");
            return Err(Error::bad_input(message).hint("make their conditions exclude each other"));
        }
    }
    let all = machine_flags(all);
    let spelt = last_triple(&all);
    if let Some(arch) = spelt.and_then(Arch::of_triple).filter(|arch| *arch != target.code.arch && arch.is_x86()) {
        let message = format!("the triple is for {arch}, and `{}` compiles for {}", shell_join(&all), target.code.arch);
        return Err(Error::bad_input(message).hint("let the triple alone say how wide the target is"));
    }
    Ok(())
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
            let message = format!("`{flag}` in `{name}` would reach only part of the build");
            return Err(Error::bad_input(message).hint(WHOLE_BUILD));
        }
    }
    let check = |flags: &[String], key: &str| {
        let own = machine_flags(flags);
        if own.is_empty() {
            return Ok(());
        }
        let program = Target::resolve(store, compiler, &Flags::of_words(&[variant_flags, &own].concat()))?;
        let misfits = target.code.misfits(&program.code, Level::Links);
        if misfits.is_empty() {
            return Ok(());
        }
        let message = format!("`{}` in `{key}` undoes the variant's target, `{}`", shell_join(&own), target.label());
        let causes = misfits.iter().map(|misfit| misfit.between("the variant", "the result"));
        Err(Error::bad_input(message).details(causes).hint(WHOLE_BUILD))
    };
    check(settings.all(Key::Flags), "flags")?;
    for entry in &settings.per_file {
        check(&[settings.all(Key::Flags), &scope.expand(&entry.flags)?].concat(), "per_file")?;
    }
    Ok(())
}
