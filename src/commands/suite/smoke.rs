//! The `smoke` suite: a quick program in each language, and whether the libraries fit the variant.

use std::path::Path;

use super::Harness;
use super::results::{Attempt, Verdict};
use super::rig::Bench;
use crate::base::{Result, words};
use crate::commands::toolchain::Toolchain;
use crate::commands::verify;
use crate::engine::CLANG;
use crate::store::{self, Inputs};

const C: &str = include_str!("support/smoke.c");
const CXX: &str = include_str!("support/smoke.cpp");
/// An exit code of 0 is not enough, since a runner can give that without running anything.
const LAST_WORDS: &str = "smoke: all is well";

pub fn inputs() -> Inputs {
    Inputs::default().with("programs", store::digest_of(&[C, CXX]))
}

pub struct Smoke<'a> {
    pub bench: Bench<'a>,
    pub toolchain: &'a Toolchain<'a>,
}

impl Harness for Smoke<'_> {
    fn names(&self) -> Vec<String> {
        words(["c", "fit"].into_iter().chain(self.bench.variant.stated.cxx.then_some("c++")))
    }

    fn run(&self, name: &str, folder: &Path) -> Result<Attempt> {
        let Self { bench, toolchain } = self;
        let (file, source, mode) = match name {
            "c" => ("smoke.c", C, "gcc"),
            "c++" => ("smoke.cpp", CXX, "g++"),
            _ => {
                let key = &bench.dependency("sysroot")?.key;
                let sysroot = fs_err::canonicalize(bench.sysroot())?;
                let sources = toolchain.sources(&[bench.variant])?;
                return match verify::own_libraries(&toolchain.runtime(bench.variant, &sources), key, &sysroot) {
                    Ok(()) => Ok(Attempt { verdict: Verdict::Passed, output: String::new() }),
                    Err(error) if error.is_no_answer() => Err(error),
                    Err(error) => Ok(Attempt { verdict: Verdict::Failed, output: error.to_string() }),
                };
            }
        };
        fs_err::write(folder.join(file), source)?;
        let mut build = bench.workspace.command(&[CLANG, &format!("--driver-mode={mode}")]);
        build.args(["-O1", "-stdlib=libc++", "-Qunused-arguments"]);
        build.args(bench.variant.program_flags()).args(bench.target_flags()).args([file, "-o", "smoke"]);
        build.args(bench.link_flags()).current_dir(folder);
        let judge = |code| if code == 0 { Verdict::Passed } else { Verdict::Failed };
        let mut attempt = bench.attempt(vec![build], bench.run_command(folder, "./smoke"), judge)?;
        if attempt.verdict == Verdict::Passed && !attempt.output.contains(LAST_WORDS) {
            attempt.verdict = Verdict::Failed;
            attempt.output += ", without the program's last line";
        }
        Ok(attempt)
    }
}
