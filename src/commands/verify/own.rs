//! The check that `build` makes of its own libraries.

use std::path::Path;

use super::{File, Findings};
use crate::base::{Error, Result, tree};
use crate::clang::Compiler;
use crate::machine::inspect::{Mapped, Object};
use crate::machine::{Target, verdict};
use crate::store::{Inputs, Key, Store};

/// Raise this when the check becomes stricter, so that remembered passes no longer count.
const VERSION: u32 = 2;
const MOST_PROBLEMS: usize = 5;

/// A pass is remembered under `key`, the store's key of `sysroot`.
pub fn libraries(store: &Store, compiler: &Compiler, target: &Target, key: &Key, sysroot: &Path) -> Result<()> {
    store.memo(&Inputs::default().with("verified", key).with("check", VERSION), || {
        let mut findings = Findings::default();
        for name in tree::files(sysroot)? {
            // Some archives are linker scripts.
            let is_library = name.extension().is_some_and(|ending| ending == "a" || ending == "o");
            if is_library && !Mapped::open(&sysroot.join(&name))?.objects("")?.is_empty() {
                let file = File::read_as(store, compiler, sysroot.join(&name), name.display().to_string())?;
                let objects: Vec<&Object> = file.objects.iter().collect();
                findings.add_verdicts(&verdict::judge(store, compiler, &objects, target, |_| true)?, &target.code);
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
