//! Works around the faults that an old glibc's loader has when it is started as a command.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::{libraries, preload};
use crate::base::Result;
use crate::machine::Arch;
use crate::machine::inspect::{Mapped, Program};
use crate::store::{Scratch, Store};

const LIBRARY: &str = "construct-once.so";
const SOURCE: &str = include_str!("support/construct_once.c");
/// A version of glibc's symbols that is later than every loader with these faults.
const SOUND_GLIBC: &str = "2.22";

/// What a loader needs in order to start one program. It must last as long as the program runs.
#[derive(Default)]
pub struct Mend {
    /// On AArch64, the loader moves the auxiliary vector by one word for each argument that it takes for itself, and
    /// `getauxval` still reads the old place. This option makes their number even, so that the pairs stay whole.
    pub padding: Option<&'static str>,
    /// The loader takes a position-independent program for a library, and runs its constructors. The program's start-up
    /// code then runs them again. The library in this folder, once preloaded, prevents the first run.
    library: Option<Scratch>,
}

impl Mend {
    /// For a program that the loader in `root` is to start.
    pub fn of(store: &Store, program: &Program, path: &Path, root: &Path) -> Result<Self> {
        if libraries::glibc_has(root, &program.code, SOUND_GLIBC) != Some(false) {
            return Ok(Self::default());
        }
        let build = || {
            let scratch = store.plain_scratch()?;
            let target = format!("--target={}-linux-gnu", program.code.arch_name());
            preload::build(store, SOURCE, &[target], &scratch.path().join(LIBRARY))
                .map_err(|error| error.detail("this glibc's loader needs a small library to start the program"))
                .map(|()| scratch)
        };
        let is_movable = Mapped::open(path)?.loading("")?.is_some_and(|loading| loading.is_position_independent);
        let padding = (program.code.arch == Arch::Aarch64).then_some("--inhibit-cache");
        Ok(Self { padding, library: is_movable.then(build).transpose()? })
    }

    pub fn add_to_native(&self, command: &mut Command) {
        command.envs(self.preloads().map(|list| (preload::VARIABLE, list)));
    }

    /// In an option, the library does not reach QEMU itself.
    pub fn add_to_qemu(&self, command: &mut Command) {
        let setting = self.preloads().map(|list| format!("{}={}", preload::VARIABLE, list.display()));
        command.args(setting.iter().flat_map(|setting| ["-E", setting]));
    }

    fn preloads(&self) -> Option<OsString> {
        self.library.as_ref().map(|folder| preload::list(Some(folder.path().join(LIBRARY)), None))
    }
}
