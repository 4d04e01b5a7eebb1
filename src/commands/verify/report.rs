//! Reads the files that `verify` is given, and runs the checks that suit them.

use crate::base::{Error, Result};
use crate::commands::driver::{self, Wanted};
use crate::commands::verify::package::{Context, Unpacked, Verdict};
use crate::commands::verify::{self, File, Findings};
use crate::engine::Settings;
use crate::machine::inspect::gpu::Module;
use crate::machine::inspect::package::Package;
use crate::machine::inspect::{self};
use crate::store::Store;
use std::path::PathBuf;

/// What was given, and what was found in it.
pub struct Report {
    pub files: Vec<File>,
    pub modules: Vec<Module>,
    pub packages: Vec<Unpacked>,
    /// The verdicts on each of `packages`, in the same order.
    pub verdicts: Vec<Vec<Verdict>>,
    pub findings: Findings,
}

pub fn examine(store: &Store, paths: Vec<PathBuf>, flags: &[String]) -> Result<Report> {
    let settings = Settings::from_env()?;
    let compiler = driver::compiler_for(store, flags, &settings)?;
    let gpu = driver::gpu_of(store, &compiler, flags)?;
    let (packages, paths): (Vec<PathBuf>, Vec<PathBuf>) = paths.into_iter().partition(|path| Package::is_one(path));
    if let (Some(package), Some(_)) = (packages.first(), &gpu) {
        return Err(Error::bad_input(format!("`{}` is a package, and the target is a GPU", package.display()))
            .hint("unpack it, and name the kernels"));
    }
    let (mut files, mut modules) = (Vec::new(), Vec::new());
    for path in paths {
        match inspect::gpu::read(&compiler, &path, gpu.as_ref().map(|gpu| &gpu.triple))? {
            Some(module) => modules.push(module),
            None => files.push(File::read(store, &compiler, path)?),
        }
    }
    let wanted =
        (gpu.is_none() && !flags.is_empty()).then(|| Wanted::of(store, &compiler, flags, &settings)).transpose()?;
    let runtime = wanted.as_ref().map(|wanted| wanted.runtime(store, &compiler));
    let mut findings = if let Some((wanted, runtime)) = wanted.as_ref().zip(runtime.as_ref()) {
        let mut findings = verify::against_target(runtime, &files, &wanted.target, &wanted.script(), &wanted.allowed)?;
        verify::gpu::refuse(&modules, &wanted.target, &mut findings);
        findings
    } else if gpu.is_some() || !modules.is_empty() {
        let (findings, supplied) = verify::gpu::check(&modules, &files, gpu.as_ref());
        Findings { supplied_elsewhere: supplied, ..findings }
    } else {
        verify::against_each_other(&files)?
    };

    let target = wanted.as_ref().map(|wanted| &wanted.target);
    let packages: Vec<Unpacked> =
        packages.iter().map(|path| Unpacked::open(store, &compiler, path, target)).collect::<Result<_>>()?;
    let runtime = runtime.as_ref().zip(wanted.as_ref().map(|wanted| &wanted.allowed));
    let context = Context { runtime, files: &files, packages: &packages };
    let verdicts = packages.iter().map(|package| package.check(&context, &mut findings)).collect::<Result<_>>()?;
    Ok(Report { files, modules, packages, verdicts, findings })
}
