//! The check that `build` makes of its own libraries.

use std::path::Path;
use std::sync::Arc;

use super::{File, Findings};
use crate::base::{Error, Result, tree};
use crate::engine::{Engine, Settings, Task};
use crate::machine::inspect::{Mapped, Object};
use crate::machine::verdict;
use crate::runtime::Runtime;
use crate::runtime::recipe::glibc;
use crate::store::{Inputs, Key};

/// Raise this when the check becomes stricter, so that remembered passes no longer count.
const VERSION: u32 = 2;
const MOST_PROBLEMS: usize = 5;

/// A pass is remembered under `key`, the store's key of `sysroot`.
pub fn libraries(runtime: &Runtime, key: &Key, sysroot: &Path) -> Result<()> {
    let Runtime { store, compiler, target, .. } = runtime;
    store.memo(&Inputs::default().with("verified", key).with("check", VERSION), || {
        let mut findings = Findings::default();
        // glibc has code for several CPUs, and picks among it when it is loaded.
        let unpack = |task: Arc<Task>| Engine::new(store, compiler, Settings::from_env()?).build(&task);
        let prebuilt = glibc::task(runtime)?.map(unpack).transpose()?;
        for name in tree::files(sysroot)? {
            // Some archives are linker scripts.
            let is_library = name.extension().is_some_and(|ending| ending == "a" || ending == "o")
                && !prebuilt.as_ref().is_some_and(|root| root.join(&name).exists());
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
