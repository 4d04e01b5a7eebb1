//! `doctor`: finds what is missing from this machine, and what in the environment would spoil a cross build.

mod environment;
mod files;
mod ldc;
mod programs;

use std::path::Path;

use super::driver::Wanted;
use super::runner;
use crate::base::{Error, Result, host, process};
use crate::clang::{BUILD_TOOLS, Compiler};
use crate::engine::Settings;
use crate::machine::board;
use crate::runtime::platform::Runs;
use crate::runtime::recipe::glibc;
use crate::runtime::sysroot::Existing;
use crate::source::{Pin, Project};
use crate::store::Store;

const OLDEST_VERSIONS: [(host::Tool, (u32, u32)); 4] =
    [(host::CMAKE, (3, 21)), (host::MESON, (0, 61)), (host::NINJA, (1, 10)), (host::PYTHON, (3, 8))];

/// One thing that was looked at.
pub struct Finding {
    pub subject: String,
    pub outcome: Result<String>,
    /// Whether builds work without it.
    pub is_optional: bool,
}

/// With `flags`, looks only at what that target needs, and then QEMU is not optional.
pub fn examine(store: &Store, flags: &[String]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add =
        |subject: &str, outcome, is_optional| findings.push(Finding { subject: subject.into(), outcome, is_optional });
    let mut emulators = vec![host::QEMU_ARM, host::QEMU_AARCH64, host::QEMU_RISCV32, host::QEMU_RISCV64];
    let mut of_environment = Vec::new();

    match Compiler::find(store) {
        Err(error) => add("clang", Err(error), false),
        Ok(compiler) => {
            add("clang", Ok(format!("{} ({})", compiler.version, compiler.clang.display())), false);
            for tool in BUILD_TOOLS {
                add(tool, compiler.tool(tool).map(|path| path.display().to_string()), false);
            }
            add("LLVM source", llvm_source(store, &compiler), false);
            if !flags.is_empty() {
                emulators.clear();
                let describe = |wanted: Wanted| {
                    let code = &wanted.target.code;
                    wanted.target.check_buildable()?;
                    emulators.extend(match wanted.target.platform().runs {
                        Runs::OnBoard => Some(board::emulator(code.arch)),
                        Runs::AsProcess => (!runner::linux::is_native(code)).then(|| board::user_emulator(code)),
                        Runs::UnderWine => Some(host::WINE),
                        Runs::OnDevice => None,
                    });
                    let runtime = wanted.runtime(store, &compiler);
                    let existing = Existing::of(&runtime);
                    let if_found = existing.as_ref().ok().and_then(Option::as_ref);
                    of_environment = environment::examine(store, &compiler, &wanted, if_found)?;
                    let sysroot = existing?.map(|existing| format!(", with the sysroot `{}`", existing.root.display()));
                    let pinned = glibc::pin(&runtime)?.map(|pin| format!(", with glibc {}", pin.version()));
                    let sysroot = sysroot.or(pinned);
                    Ok(format!("{}, {}{}", wanted.target.triple(), wanted.target.cpu(), sysroot.unwrap_or_default()))
                };
                let wanted = Settings::from_env().and_then(|settings| Wanted::of(store, &compiler, flags, &settings));
                add("target", wanted.and_then(describe), false);
            }
        }
    }
    for (tool, oldest) in OLDEST_VERSIONS {
        add(tool.program, tool.find().and_then(|path| version(&path, oldest)), false);
    }
    for emulator in emulators {
        let examine = |path: std::path::PathBuf| {
            let version = version(&path, (7, 0))?;
            emulator.program.starts_with("qemu-system").then(|| runner::check_sandbox(&path)).transpose()?;
            Ok(version)
        };
        add(emulator.program, emulator.find().and_then(examine), flags.is_empty());
    }
    add("store", store.plain_scratch().map(|_| store.root().display().to_string()), false);
    findings.extend(if flags.is_empty() { ldc::examine(None) } else { of_environment });
    findings
}

fn llvm_source(store: &Store, compiler: &Compiler) -> Result<String> {
    let pin = Pin::of(Project::Llvm, compiler)?;
    Ok(match pin.or_substitute(store, Settings::from_env()?.offline)? {
        used if used == pin => format!("pinned at {}", pin.version),
        used => format!("{}, since no origin offers {}", used.version, pin.version),
    })
}

fn version(program: &Path, oldest: (u32, u32)) -> Result<String> {
    let banner = process::stdout(process::clean(program).arg("--version"))?;
    let mut words = banner.split_whitespace().map(|word| word.trim_start_matches("wine-"));
    let version = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit())).unwrap_or("0");
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < oldest {
        return Err(Error::failed(format!("`{}` is version {version}", program.display()))
            .hint(format!("install {}.{} or later", oldest.0, oldest.1)));
    }
    Ok(format!("{version} ({})", program.display()))
}
