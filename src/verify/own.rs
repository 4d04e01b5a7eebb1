//! The check that `build` makes of its own libraries.
//!
//! Upstream's assembly names a fixed architecture whatever it uses, so on Arm an
//! attribute is only a reason to look at the instructions.

use std::collections::HashSet;
use std::path::Path;

use super::{File, Findings};
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::inspect::{self, Content, Mapped};
use crate::store::{Inputs, Key, Store, tree};
use crate::target::{Arch, Level, Misfit, Target};

/// Raised when the check finds more.
const VERSION: u32 = 1;
const MOST_PROBLEMS: usize = 5;

/// `key` is that of `sysroot`, by which a pass is remembered.
pub fn libraries(store: &Store, compiler: &Compiler, target: &Target, key: &Key, sysroot: &Path) -> Result<()> {
    store.memo(&Inputs::default().with("verified", key).with("check", VERSION), || {
        let mut findings = Findings::default();
        for name in tree::files(sysroot)? {
            // Some archives are linker scripts.
            let is_library = name.extension().is_some_and(|ending| ending == "a" || ending == "o");
            if is_library && !Mapped::open(&sysroot.join(&name))?.objects("")?.is_empty() {
                let file = File::read_as(compiler, sysroot.join(&name), name.display().to_string())?;
                check(compiler, &file, target, &mut findings)?;
            }
        }
        if findings.problems.is_empty() {
            return Ok(());
        }
        let problems = findings.problems.iter().take(MOST_PROBLEMS).flat_map(|problem| {
            [problem.headline()].into_iter().chain(problem.causes.iter().map(|cause| format!("  {cause}")))
        });
        Err(Error::failed(format!("the libraries do not fit `{}`", target.label()))
            .details(problems)
            .hint("look at the variant's `cflags`, `options` and patches; `build --no-verify` leaves this check out"))
    })
}

fn check(compiler: &Compiler, file: &File, target: &Target, findings: &mut Findings) -> Result<()> {
    let arch = target.code.arch;
    let mut in_doubt = HashSet::new();
    let mut found = Vec::new();
    for object in &file.objects {
        let mut misfits = match &object.content {
            Content::Code(code) => code.misfits(&target.code, Level::Links),
            Content::Foreign(machine) => {
                found.push((object.name.clone(), vec![format!("it is for {machine}")]));
                continue;
            }
            Content::Bitcode => continue,
        };
        let is_assembly = object.name.to_lowercase().contains(".s.o")
            || matches!(&object.content, Content::Code(code) if code.abi.is_empty());
        if arch == Arch::Arm && is_assembly {
            in_doubt.extend((!misfits.is_empty()).then_some(object.name.as_str()));
            misfits.retain(|misfit| !matches!(misfit, Misfit::Features(_)));
        }
        found.push((object.name.clone(), misfits.iter().map(Misfit::to_string).collect()));
    }
    let problems_before = findings.problems.len();
    findings.add("does not fit", "", found);
    if (arch == Arch::Aarch64 || !in_doubt.is_empty()) && findings.problems.len() == problems_before {
        let sure = file.objects.iter().filter(|object| arch == Arch::Arm && !in_doubt.contains(object.name.as_str()));
        let skipped: Vec<&str> = sure
            .filter_map(|object| object.name.strip_prefix(&file.name)?.strip_prefix('(')?.strip_suffix(')'))
            .collect();
        findings.add_strays(file, inspect::strays(compiler, &file.path, target, &skipped)?);
    }
    Ok(())
}
