//! A link, and the checks that make its exit code 0 mean a program that can work.
//!
//! Before the link, its objects may add to the target. After it, all that the linker took is judged, and on bare metal
//! so is the image.

pub mod agreement;
mod firmware;
mod libstdcxx;
pub mod misfits;
mod objects;
mod trace;
mod translation;

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::call::{Call, Stderr};
use super::invocation::Invocation;
use crate::base::{Result, host, process};
use crate::clang::Compiler;
use crate::machine::inspect::{Content, Mapped, Object};
use crate::machine::{System, Target};
use crate::runtime::Linker;
use crate::store::Store;
pub use objects::Objects;
use trace::Pulled;

pub struct Linking<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub invocation: &'a Invocation<'a>,
    pub target: &'a Target,
    pub linker: Linker,
    pub output: PathBuf,
    /// The folders of the runtime's own files, which need no judging.
    pub runtime_folders: Vec<PathBuf>,
    /// Where the linker finds the C library's scripts.
    pub script_folder: Option<PathBuf>,
    /// Whether the C++ library is our libc++.
    pub has_our_cxx: bool,
}

/// One run of the linker.
pub struct Linked {
    pub exit_code: u8,
    pulled: Vec<Pulled>,
    stdout: Vec<u8>,
    /// Empty unless the run had `Stderr::Held`.
    pub stderr: Vec<u8>,
    pub image: firmware::Image,
}

impl Linking<'_> {
    /// The members that the linker took from the runtime's archive with this file name.
    pub fn members_of<'a>(&'a self, linked: &'a Linked, archive: &'a str) -> impl Iterator<Item = &'a str> {
        let of_archive = linked.pulled.iter().filter(move |one| one.file.ends_with(archive) && self.is_runtimes(one));
        of_archive.filter_map(|one| one.member.as_deref())
    }

    fn is_runtimes(&self, pulled: &Pulled) -> bool {
        self.is_in_runtime(&pulled.file)
    }

    fn is_in_runtime(&self, file: &Path) -> bool {
        self.runtime_folders.iter().any(|folder| file.starts_with(folder))
    }

    pub fn output(&self) -> &Path {
        &self.output
    }

    pub fn run(&self, call: &Call, stderr: Stderr) -> Result<Linked> {
        let mut call = call.clone();
        // eld's list has another form, and lld has none for Windows.
        let has_list = self.linker != Linker::Eld && self.target.system != System::Windows;
        call.before.extend(has_list.then(|| trace::OPTIONS.into()));
        let (mut pulled, mut rest) = Default::default();
        let output = call.checked_output(stderr, |output| {
            (pulled, rest) = trace::split(&output.stdout);
            call.demand.map_or(Ok(()), |demand| demand.check_taken(pulled.iter().map(|one| one.file.as_path())))
        })?;
        let stdout = if self.invocation.linker.traces { output.stdout } else { rest };
        let exit_code = host::exit_code(output.status);
        Ok(Linked { exit_code, pulled, stdout, stderr: output.stderr, image: Default::default() })
    }

    /// Passes on what the linker said, and checks what it made.
    pub fn finish(&self, call: &Call, linked: Linked, objects: &mut Objects) -> Result<u8> {
        std::io::stdout().write_all(&linked.stdout)?;
        // A closed stderr is no reason to fail a link.
        let _ = std::io::stderr().write_all(&linked.stderr);
        if process::unnatural_end(linked.exit_code).is_some() {
            return Ok(linked.exit_code);
        }
        let has_failed = linked.exit_code != 0;
        // A misfit is the likely cause of a failure too, and the linker's own words for it name no cure.
        self.check_objects(linked.pulled, objects, has_failed)?;
        if !has_failed && self.makes_firmware() {
            self.finish_image(call, linked.image)?;
        }
        Ok(linked.exit_code)
    }

    fn check_objects(&self, mut pulled: Vec<Pulled>, objects: &mut Objects, has_failed: bool) -> Result<()> {
        let read = || {
            let table = Mapped::open(self.output()).and_then(|file| file.symbols("")).ok()?.pop()?;
            (!table.is_stripped).then(|| HashSet::from_iter(table.defined))
        };
        let symbols = objects::OutputSymbols::new(&read);
        if pulled.is_empty() && !has_failed {
            pulled = objects.guess_pulled(&symbols);
        }
        // lld stops at a member for another machine before it lists that.
        let is_foreign = |object: &&Object| match &object.content {
            Content::Code(code) => code.arch != self.target.code.arch,
            other => matches!(other, Content::Foreign(_)),
        };
        if has_failed {
            pulled.extend(objects.all().filter(is_foreign).map(Pulled::of));
        }
        pulled.retain(|one| !self.is_runtimes(one));
        let judged = objects.pulled(&pulled, &symbols)?;
        misfits::check_pulled(self.store, self.compiler, &judged, self.target)?;
        if has_failed && self.has_our_cxx { libstdcxx::check(&judged) } else { Ok(()) }
    }
}

/// Sees to it that a refused link leaves nothing that a build could take for its result. A file that is also an input
/// stays, and so does one that no such link made, since `-o main.c` is a slip.
pub fn remove_output(invocation: &Invocation, output: &Path, linker_files: &[PathBuf]) {
    let identity = host::identity_at;
    let is_a_result = Mapped::open(output).is_ok_and(|file| file.is_binary() || invocation.linker.makes_flat_image);
    let mut inputs = linker_files.iter().map(PathBuf::as_path).chain(invocation.input_paths());
    if is_a_result && inputs.all(|input| identity(input) != identity(output)) {
        // The refusal is the error to report.
        let _ = std::fs::remove_file(output);
    }
}
