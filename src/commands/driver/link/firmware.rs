//! A link of firmware, whose image is judged, and made again where other options cure it.

use std::path::Path;

use super::{Linked, Linking, translation};
use crate::base::{Error, Result, process, report};
use crate::commands::driver::call::{Call, Stderr};
use crate::commands::verify::image::{self, Finding};
use crate::machine::inspect::{Mapped, Object, Script};

/// What is known of a link's output, and what is left to do with it.
#[derive(Default)]
pub struct Image {
    /// `None` if the output could not be read.
    pub finding: Option<Finding>,
    /// Whether it is an ELF file in place of the flat image that was asked for.
    pub(super) is_to_be_flat: bool,
    /// The translated scripts that the call names.
    pub(super) copies: Option<translation::Copies>,
}

impl Linking<'_> {
    pub(super) fn makes_firmware(&self) -> bool {
        self.target.platform().is_firmware() && !self.invocation.linker.is_relocatable && !self.invocation.is_shared()
    }

    /// As `run`, for a link that may be of firmware. Returns the call that made the output.
    pub fn run_with_layout<'c>(&self, call: &Call<'c>, stderr: Stderr) -> Result<(Call<'c>, Linked)> {
        if !self.makes_firmware() {
            return Ok((call.clone(), self.run(call, stderr)?));
        }
        // In its own flat image, lld ignores load addresses.
        let is_flat = self.uses_lld() && self.invocation.linker.makes_flat_image;
        let (mut call, script) = (call.clone(), self.script());
        call.after.extend(is_flat.then(|| "-Wl,--oformat=elf".into()));
        let (mut made_by, mut linked) = self.run_and_judge(&call, &script)?;
        if linked.exit_code == 0 && linked.image.finding == Some(Finding::LacksConversions) {
            let lacking = self.read_image(&made_by)?.map(|image| image::lacking_conversions(&image)).transpose()?;
            call.after.extend(lacking.iter().flatten().map(|symbol| format!("-Wl,-u,{symbol}").into()));
            let problem = self.check_image(&made_by);
            (made_by, linked) = self.run_and_judge(&call, &script)?;
            // The linker's error would not say why it needs those symbols.
            if linked.exit_code != 0 {
                problem?;
            }
        }
        linked.image.is_to_be_flat |= is_flat;
        Ok((made_by, linked))
    }

    fn script(&self) -> Script {
        self.invocation.linker.script(self.script_folder.clone())
    }

    /// What the linker says is held back, since another link may follow.
    fn run_and_judge<'c>(&self, call: &Call<'c>, script: &Script) -> Result<(Call<'c>, Linked)> {
        if self.uses_lld() && script.files.iter().any(|file| !self.is_in_runtime(&file.path)) {
            return translation::link(self, call, script);
        }
        let mut linked = self.run(call, Stderr::Held)?;
        if let Some(image) = (linked.exit_code == 0).then(|| self.read_image(call)).transpose()?.flatten() {
            linked.image.finding = Some(image::judge(&image, script)?);
        }
        Ok((call.clone(), linked))
    }

    fn uses_lld(&self) -> bool {
        crate::commands::driver::is_for_lld(self.linker, self.invocation.args)
    }

    pub(super) fn finish_image(&self, call: &Call, image: Image) -> Result<()> {
        match image.finding {
            Some(Finding::Sound) => {}
            // GCC's image has no locks either, and such a project must build as it is.
            Some(Finding::LacksLocks) if call.is_for_gcc => {
                self.check_image(call).unwrap_or_else(|problem| report::warning(&problem));
            }
            _ => self.check_image(call)?,
        }
        if image.is_to_be_flat && self.output().is_file() {
            let mut objcopy = process::clean(self.compiler.tool("llvm-objcopy")?);
            process::stdout(objcopy.arg("--output-target=binary").arg(std::path::absolute(self.output())?))?;
        }
        let dependencies = image.copies.zip(self.invocation.linker.dependency_file.as_ref());
        dependencies.map_or(Ok(()), |(copies, file)| copies.restore_dependencies(file))
    }

    fn check_image(&self, call: &Call) -> Result<()> {
        let Some(image) = self.read_image(call)? else { return Ok(()) };
        image::check(&image, &self.script())?.first().map_or(Ok(()), |problem| Err(problem.to_error()))
    }

    /// The checks need an ELF file with symbols, so any other output is linked once more.
    fn read_image(&self, call: &Call) -> Result<Option<Object>> {
        let read = |path: &Path| Ok(Mapped::open(path)?.objects(&self.output().display().to_string())?.pop());
        if !self.invocation.linker.hides_symbols && self.output().is_file() {
            return read(self.output());
        }
        let folder = tempfile::tempdir()?;
        let image = folder.path().join("image");
        let output = call.keeping_symbols(&image)?.attempt()?;
        if !output.status.success() {
            return Err(Error::failed("the image cannot be checked, since it does not link with its symbols")
                .detail(process::tail(&process::text(&output.stderr), 15)));
        }
        read(&image)
    }
}
