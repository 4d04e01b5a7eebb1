//! The refusal of a link whose objects do not fit its target.

use std::cell::LazyCell;

use super::objects::Objects;
use crate::base::{Error, Result, quoted_list};
use crate::clang::Compiler;
use crate::machine::inspect::{Kind, Object};
use crate::machine::verdict::{self, Verdict};
use crate::machine::{Misfit, Property, Target};
use crate::store::Store;

const SAME_FLAGS: &str =
    "give the link the same target flags as the compiles, such as `-mcpu`, `-march` and `-mfloat-abi`";
const THROWS: [&str; 2] = ["__cxa_throw", "__gxx_personality_v0"];

/// How a Linux program learns what its CPU has.
const CPU_QUERIES: [&str; 5] =
    ["getauxval", "__aarch64_cpu_features", "__riscv_hwprobe", "__riscv_feature_bits", "android_getCpuFeatures"];

/// Judges the objects outside archives by what they state, before the link costs a build of the runtime.
pub fn check_loose(objects: &Objects, target: &Target, links_cxx: bool) -> Result<()> {
    let loose = || objects.loose().filter(|object| objects.is_judged(object));
    if links_cxx
        && !target.code.is_on(Property::Exceptions)
        && let Some(thrower) = loose().find(|object| object.kind == Kind::Object && object.refers_to(&THROWS))
    {
        return Err(Error::failed(format!("`{}` uses exceptions, and the link has `-fno-exceptions`", thrower.name))
            .hint("compile it with `-fno-exceptions` too, or take that off the link"));
    }
    refuse(loose().map(|object| Verdict::by_attributes(object, target)).collect(), target)
}

/// Judges all that the linker took.
pub fn check_pulled(store: &Store, compiler: &Compiler, pulled: &[&Object], target: &Target) -> Result<()> {
    // Instructions do not show whether a check guards them. On Linux, libraries that ask the kernel about the CPU are
    // everywhere, and on other architectures their `target` attributes pass too.
    let chooses_code =
        LazyCell::new(|| target.system.has_os() && pulled.iter().any(|object| object.refers_to(&CPU_QUERIES)));
    let may_disassemble = |object: &Object| object.kind == Kind::Object && !*chooses_code;
    refuse(verdict::judge(store, compiler, pulled, target, may_disassemble)?, target)
}

fn refuse(mut verdicts: Vec<Verdict>, target: &Target) -> Result<()> {
    // A shared library's attributes add up those of all its objects, also of those that it chooses among.
    for verdict in verdicts.iter_mut().filter(|verdict| verdict.object.kind == Kind::SharedLibrary && !verdict.fits()) {
        let chooses_code = verdict.object.refers_to(&CPU_QUERIES);
        verdict.misfits.retain(|misfit| !(chooses_code && matches!(misfit, Misfit::Features(_))));
    }
    verdicts.retain(|verdict| !verdict.fits());
    let Some((first, others)) = verdicts.split_first() else { return Ok(()) };
    let strays = first.stray_causes().into_iter().map(|cause| format!("  {cause}"));
    let others = (!others.is_empty())
        .then(|| format!("nor do these: {}", quoted_list(others.iter().map(|other| &other.object.name))));
    Err(Error::failed(format!("`{}` does not fit the link's target, `{}`", first.object.name, target.label()))
        .details(first.misfit_causes())
        .details((!first.strays.is_empty()).then_some("it has instructions that the target lacks:"))
        .details(strays)
        .details(others)
        .hint(cure(first, target)))
}

fn cure(verdict: &Verdict, target: &Target) -> String {
    let is_foreign = |misfit: &Misfit| {
        matches!(misfit, Misfit::Foreign { .. } | Misfit::Format(_))
            || matches!(misfit, Misfit::Arch { own, .. } if own.is_x86())
    };
    match verdict.telling_flags(&target.code) {
        Some((own, wanted)) => {
            format!("compile it with `{wanted}`, or give `{own}` to the link and to every other compile")
        }
        None if verdict.misfits.iter().any(is_foreign) => "compile it with `crosskiln cc`".into(),
        None if verdict.misfits.iter().all(|misfit| matches!(misfit, Misfit::Features(_))) => format!(
            "{SAME_FLAGS};\n  if the program checks the CPU before it runs that code, add `--kiln-allow-misfit={}`",
            verdict.object.file.display()
        ),
        None => SAME_FLAGS.into(),
    }
}
