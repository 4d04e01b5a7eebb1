//! Works around the faults that an old glibc's loader has when it is started as a command.

use std::path::Path;
use std::process::Command;

use super::{libraries, preload};
use crate::base::Result;
use crate::machine::inspect::{Mapped, Program};
use crate::machine::{Arch, Code};
use crate::store::{Scratch, Store};

const LIBRARY: &str = "construct-once.so";
const SOURCE: &str = include_str!("support/construct_once.c");
/// A version of glibc's symbols that is later than every loader with these faults.
const SOUND_GLIBC: &str = "2.22";

fn is_old(root: &Path, code: &Code) -> bool {
    libraries::glibc_has(root, code, SOUND_GLIBC) == Some(false)
}

/// On AArch64, the loader moves the auxiliary vector by one word for each argument that it takes for itself, and
/// `getauxval` still reads the old place. This option makes their number even, so that the pairs stay whole.
pub fn padding(root: &Path, code: &Code) -> Option<&'static str> {
    (code.arch == Arch::Aarch64 && is_old(root, code)).then_some("--inhibit-cache")
}

/// The loader takes a position-independent program for a library, and runs its constructors. The program's start-up
/// code then runs them again. This preloaded library prevents the first run.
pub struct Mend(Scratch);

impl Mend {
    /// For a program that the loader in `root` is to start. It must last as long as the program runs.
    pub fn if_needed(store: &Store, program: &Program, path: &Path, root: &Path) -> Result<Option<Self>> {
        if !is_old(root, &program.code)
            || !Mapped::open(path)?.loading("")?.is_some_and(|loading| loading.is_position_independent)
        {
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
