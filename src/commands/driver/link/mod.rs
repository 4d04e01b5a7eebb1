//! A link, and the checks that make its exit code 0 mean a program that can work.
//!
//! Before the link, its objects may add to the target. After it, all that the linker took is judged, and on bare metal
//! so is the image.

pub mod agreement;
pub mod misfits;
mod objects;
mod trace;
mod translation;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::call::{Call, Stderr};
use super::invocation::Invocation;
use crate::base::{Error, Result, host, process, tree};
use crate::clang::Compiler;
use crate::commands::verify::image::Finding;
use crate::commands::verify::{self, Problem};
use crate::machine::Target;
use crate::machine::inspect::{Content, Mapped, Object};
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
    /// The folders of the runtime's own files, which need no judging.
    pub runtime_folders: Vec<PathBuf>,
    /// Where the linker finds the C library's scripts.
    pub script_folder: Option<PathBuf>,
}

/// One run of the linker.
pub struct Linked {
    pub exit_code: u8,
    pulled: Vec<Pulled>,
    stdout: Vec<u8>,
    /// Empty unless the run had `Stderr::Held`.
    pub stderr: Vec<u8>,
    /// What the image check has found, if it has run.
    pub finding: Option<Finding>,
    /// Whether the output is an ELF file in place of the flat image that was asked for.
    is_to_be_flat: bool,
    /// The translated scripts that the call names.
    copies: Option<translation::Copies>,
}

impl Linking<'_> {
    /// The members that the linker took from the runtime's archive with this file name.
    pub fn members_of<'a>(&'a self, linked: &'a Linked, archive: &'a str) -> impl Iterator<Item = &'a str> {
        let of_archive = linked.pulled.iter().filter(move |one| one.file.ends_with(archive) && self.is_runtimes(one));
        of_archive.filter_map(|one| one.member.as_deref())
    }

    fn is_runtimes(&self, pulled: &Pulled) -> bool {
        self.runtime_folders.iter().any(|folder| pulled.file.starts_with(folder))
    }

    pub fn output(&self) -> &Path {
        self.invocation.linked_output(self.target.platform().has_shared_libraries)
    }

    pub fn run(&self, call: &Call, stderr: Stderr) -> Result<Linked> {
        let mut call = call.clone();
        // eld's list has another form.
        call.before.extend((self.linker != Linker::Eld).then(|| trace::OPTIONS.into()));
        let (mut pulled, mut rest) = Default::default();
        let output = call.checked_output(stderr, |output| {
            (pulled, rest) = trace::split(&output.stdout);
            call.demand.map_or(Ok(()), |demand| demand.check_taken(pulled.iter().map(|one| one.file.as_path())))
        })?;
        let stdout = if self.invocation.linker.traces { output.stdout } else { rest };
        let exit_code = host::exit_code(output.status);
        Ok(Linked {
            exit_code,
            pulled,
            stdout,
            stderr: output.stderr,
            finding: None,
            is_to_be_flat: false,
            copies: None,
        })
    }

    fn makes_firmware(&self) -> bool {
        self.target.platform().is_firmware() && !self.invocation.linker.is_relocatable && !self.invocation.is_shared()
    }

    /// As `run`, for a link that may have the user's own layout. Returns the call that made the output.
    pub fn run_with_layout<'c>(&self, call: &Call<'c>, stderr: Stderr) -> Result<(Call<'c>, Linked)> {
        if !self.makes_firmware() {
            return Ok((call.clone(), self.run(call, stderr)?));
        }
        // In its own flat image, lld ignores load addresses.
        let is_flat = self.uses_lld() && self.invocation.linker.makes_flat_image;
        let mut call = call.clone();
        call.after.extend(is_flat.then(|| "-Wl,--oformat=elf".into()));
        let (call, mut linked) = match self.invocation.wants_board() {
            true => (call.clone(), self.run(&call, stderr)?),
            false => self.run_with_users_layout(&call)?,
        };
        linked.is_to_be_flat |= is_flat;
        Ok((call, linked))
    }

    fn run_with_users_layout<'c>(&self, call: &Call<'c>) -> Result<(Call<'c>, Linked)> {
        let script = self.invocation.linker.script(self.script_folder.clone());
        let is_ours = |word: usize| {
            let file = script.places.get(word).and_then(|place| script.files.get(place.file));
            file.is_some_and(|file| self.runtime_folders.iter().any(|folder| file.path.starts_with(folder)))
        };
        let layouts = &script.outline.layouts;
        if self.uses_lld() && !layouts.is_empty() && !layouts.iter().any(|layout| is_ours(layout.start)) {
            return translation::link(self, call, &script);
        }
        let mut linked = self.run(call, Stderr::Held)?;
        if let Some(image) = (linked.exit_code == 0).then(|| self.read_image(call)).transpose()?.flatten() {
            linked.finding = Some(verify::image::judge(&image, &script)?);
        }
        Ok((call.clone(), linked))
    }

    /// `--ld-path` may name any linker.
    fn uses_lld(&self) -> bool {
        let named = self
            .invocation
            .flags()
            .rev()
            .find_map(|flag| flag.strip_prefix("--ld-path=").or(flag.strip_prefix("-fuse-ld=")));
        self.linker == Linker::Lld && named.is_none_or(|name| tree::name(Path::new(name)).contains("lld"))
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
        if !has_failed && self.makes_firmware() && linked.finding != Some(Finding::Sound) {
            self.check_image(call)?;
        }
        if !has_failed && linked.is_to_be_flat && self.output().is_file() {
            let mut objcopy = process::clean(self.compiler.tool("llvm-objcopy")?);
            process::stdout(objcopy.arg("--output-target=binary").arg(std::path::absolute(self.output())?))?;
        }
        if let Some((copies, file)) = linked.copies.zip(self.invocation.linker.dependency_file.as_ref()) {
            copies.restore_dependencies(file)?;
        }
        Ok(linked.exit_code)
    }

    fn check_objects(&self, mut pulled: Vec<Pulled>, objects: &mut Objects, has_failed: bool) -> Result<()> {
        let in_output = LazyCell::new(|| -> HashSet<String> {
            let tables = Mapped::open(self.output()).and_then(|file| file.symbols(""));
            tables.into_iter().flatten().flat_map(|table| table.defined).collect()
        });
        let is_in_output = |name: &str| in_output.contains(name);
        if pulled.is_empty() && !has_failed {
            pulled = objects.guess_pulled(is_in_output);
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
        let judged = objects.pulled(&pulled, is_in_output)?;
        misfits::check_pulled(self.store, self.compiler, &judged, self.target)
    }

    fn check_image(&self, call: &Call) -> Result<()> {
        let script = self.invocation.linker.script(self.script_folder.clone());
        let first_problem =
            |image: &Object| Ok::<_, Error>(verify::image::check(image, &script)?.first().map(Problem::to_error));
        let Some(image) = self.read_image(call)? else { return Ok(()) };
        let Some(problem) = first_problem(&image)? else { return Ok(()) };

        let mut mended = call.clone();
        let lacking = verify::image::lacking_conversions(&image)?;
        mended.after.extend(lacking.iter().map(|symbol| format!("-Wl,-u,{symbol}").into()));
        if mended.after == call.after || !mended.attempt()?.status.success() {
            return Err(problem);
        }
        self.read_image(&mended)?.map_or(Ok(None), |image| first_problem(&image))?.map_or(Ok(()), Err)
    }

    /// The checks need an ELF file with symbols, so any other output is linked once more.
    fn read_image(&self, call: &Call) -> Result<Option<Object>> {
        let read = |path: &Path| Ok(Mapped::open(path)?.objects(&self.output().display().to_string())?.pop());
        if !self.invocation.linker.hides_symbols && self.output().is_file() {
            return read(self.output());
        }
        let folder = tempfile::tempdir()?;
        let image = folder.path().join("image");
        let output = call.with_given(self.invocation.words_keeping_symbols(&image)).attempt()?;
        if !output.status.success() {
            return Err(Error::failed("the image cannot be checked, since it does not link with its symbols")
                .detail(process::tail(&process::text(&output.stderr), 15)));
        }
        read(&image)
    }
}

/// Sees to it that a refused link leaves nothing that a build could take for its result. A file that is also an input
/// stays, and so does one that no such link made, since `-o main.c` is a slip.
pub fn remove_output(invocation: &Invocation, output: &Path, linker_files: &[PathBuf]) {
    let identity = |path: &Path| std::fs::metadata(path).ok().map(|meta| host::file_identity(&meta));
    let is_a_result = Mapped::open(output).is_ok_and(|file| file.is_binary() || invocation.linker.makes_flat_image);
    if is_a_result && linker_files.iter().all(|input| identity(input) != identity(output)) {
        // The refusal is the error to report.
        let _ = std::fs::remove_file(output);
    }
}
