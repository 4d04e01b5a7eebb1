//! Started as a command, an old glibc's loader takes a position-independent program for a library, and runs its
//! constructors. The program's start-up code then runs them again. A preloaded library prevents the first run.

use std::path::Path;
use std::process::Command;

use super::{libraries, preload};
use crate::base::Result;
use crate::machine::inspect::{Mapped, Program};
use crate::store::{Scratch, Store};

const LIBRARY: &str = "construct-once.so";
const SOURCE: &str = include_str!("support/construct_once.c");
/// A version of glibc's symbols that is later than every loader with this fault.
const SOUND_GLIBC: &str = "2.22";

pub struct Mend(Scratch);

impl Mend {
    /// For a program that the loader in `root` is to start. It must last as long as the program runs.
    pub fn if_needed(store: &Store, program: &Program, path: &Path, root: &Path) -> Result<Option<Self>> {
        let is_old = libraries::glibc_has(root, &program.code, SOUND_GLIBC) == Some(false);
        if !is_old || !Mapped::open(path)?.loading("")?.is_some_and(|loading| loading.is_position_independent) {
            return Ok(None);
        }
        let scratch = store.plain_scratch()?;
        let target = format!("--target={}-linux-gnu", program.code.arch_name());
        preload::build(store, SOURCE, &[target], &scratch.path().join(LIBRARY))
            .map_err(|error| error.detail("this glibc's loader needs a small library to start the program"))?;
        Ok(Some(Self(scratch)))
    }

    pub fn add_to_native(&self, command: &mut Command) {
        command.env(preload::VARIABLE, self.list());
    }

    /// In an option, the library does not reach QEMU itself.
    pub fn add_to_qemu(&self, command: &mut Command) {
        command.arg("-E").arg(format!("{}={}", preload::VARIABLE, self.list().display()));
    }

    fn list(&self) -> std::ffi::OsString {
        Vec::from_iter([self.0.path().join(LIBRARY).into()].into_iter().chain(preload::of_user())).join(":".as_ref())
    }
}
