//! The commands that read a manifest.

use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::output;
use crate::base::{Error, Result, prose_list, report, shell_join};
use crate::commands::toolchain::gpu::GpuVariant;
use crate::commands::toolchain::{Chosen, Destination, Toolchain, plan};
use crate::engine::Settings;
use crate::machine::gpu::Library;
use crate::manifest::rules::Key;
use crate::manifest::tools::{self, IfMissing};
use crate::manifest::{self, Manifest, Preset};
use crate::runtime::LibcName;
use crate::runtime::layers::Listed;
use crate::runtime::recipe::libclc;
use crate::store::Store;

#[derive(Args)]
pub struct ManifestArgs {
    /// A crosskiln.toml, or a multilib.json of CPULLVM or of Arm's toolchain [default: crosskiln.toml]
    #[arg(long = "manifest", short = 'm', id = "manifest", value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// A built-in manifest, in place of a file
    #[arg(long, conflicts_with = "manifest", ignore_case = true)]
    preset: Option<Preset>,
    /// The C libraries, in place of the toolchain's, as a manifest's `libc` names them; the first is the main one
    #[arg(long, value_delimiter = ',')]
    pub libc: Vec<LibcName>,
    /// The most processes to run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Never use the network
    #[arg(long)]
    offline: bool,
    /// Add what is built to the shared store at $CROSSKILN_REMOTE
    #[arg(long)]
    push: bool,
    /// Leave GPU libraries' handling of subnormal numbers to helper modules
    #[arg(long)]
    runtime_subnormal: bool,
    /// A shard may be empty.
    #[arg(skip)]
    pub may_push_nothing: bool,
    #[command(flatten)]
    library: super::library::LibraryArgs,
}

#[derive(Args)]
pub struct VariantArgs {
    /// Only the variants whose name matches; may be repeated
    #[arg(long = "variant", value_name = "GLOB")]
    pub patterns: Vec<String>,
}

impl ManifestArgs {
    /// The arguments that name the same manifest again.
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::from_iter(self.preset.map(|preset| format!("--preset={preset}")));
        words.extend(self.file.iter().map(|file| format!("--manifest={}", file.display())));
        words.extend(self.libc.iter().map(|libc| format!("--libc={libc}")));
        words.extend(self.library.options.iter().map(|option| format!("-D{option}")));
        words
    }

    pub fn path(&self) -> &Path {
        self.file.as_deref().unwrap_or(manifest::FILE_NAME.as_ref())
    }

    pub fn load(&self) -> Result<(Manifest, Settings)> {
        let overrides = self.library.overrides()?;
        let mut manifest = match self.preset {
            Some(preset) => Manifest::from_preset(preset, &self.libc, &overrides)?,
            None => Manifest::from_file(self.path(), &self.libc, &overrides)?,
        };
        if self.runtime_subnormal && manifest.gpu_variants.is_empty() {
            return Err(needs_gpu("--runtime-subnormal"));
        }
        manifest.gpu.runtime_subnormal |= self.runtime_subnormal;
        Ok((manifest, self.settings()?))
    }

    /// As `load`, for a command that builds nothing.
    pub fn load_to_read(&self) -> Result<(Manifest, Settings)> {
        self.refuse_push()?;
        self.load()
    }

    fn refuse_push(&self) -> Result<()> {
        match self.push {
            true => Err(Error::bad_input("this command builds nothing to push").hint("use `crosskiln build --push`")),
            false => Ok(()),
        }
    }

    /// The environment's settings, overridden by the options.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::from_env()?;
        settings.jobs = self.jobs.map_or(settings.jobs, NonZero::get);
        settings.offline |= self.offline;
        settings.pushes |= self.push;
        if self.push && settings.remote.is_none() {
            return Err(Error::bad_input("there is no shared store to push to").hint("set `CROSSKILN_REMOTE`"));
        }
        let launchers = self.library.overrides()?.settings.into_iter().filter(|(key, _)| *key == Key::Launcher);
        let launcher = Vec::from_iter(launchers.flat_map(|(_, words)| words));
        if !launcher.is_empty() {
            settings.launcher = launcher;
        }
        Ok(settings)
    }

    /// For a command that builds nothing.
    pub fn with_toolchain(&self, store: &Store, command: impl FnOnce(&Toolchain) -> Result<()>) -> Result<()> {
        self.refuse_push()?;
        self.with_tools(store, IfMissing::UseInstalled, |toolchain| command(toolchain))
    }

    pub fn with_tools<T>(
        &self,
        store: &Store,
        if_missing: IfMissing,
        command: impl FnOnce(&mut Toolchain) -> Result<T>,
    ) -> Result<T> {
        let (manifest, settings) = self.load()?;
        let settings = Settings { checks_pushes_last: true, ..settings };
        let compiler = tools::compiler(store, &manifest, &settings, if_missing)?;
        let outcome = command(&mut Toolchain::new(store, &compiler, settings.clone(), manifest)?)?;
        if if_missing == IfMissing::Build {
            settings.check_pushes(store)?;
        }
        if self.push && !self.may_push_nothing && !settings.remote.is_some_and(|remote| remote.holds_any()) {
            return Err(Error::failed("there was nothing to push")
                .detail("only runtimes, tools, and objects that would be the same on another machine are shared")
                .hint("leave out `--push`"));
        }
        Ok(outcome)
    }
}

fn needs_gpu(option: &str) -> Error {
    Error::bad_input(format!("`{option}` is for GPU libraries, and the manifest has no GPU variant"))
        .hint("leave it out")
}

pub fn init(preset: Preset, path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(Error::bad_input(format!("`{}` exists already", path.display()))
            .hint("remove it, or name another file with `-m`"));
    }
    fs_err::File::create_new(path)?.write_all(preset.text().as_bytes())?;
    let path = path.display();
    report::status(format!("wrote `{path}`; edit it, and then run `crosskiln check` and `crosskiln build`"));
    Ok(())
}

pub fn import(path: &Path, libcs: &[LibcName]) -> Result<()> {
    let imported = manifest::vendor::import(path, libcs)?;
    imported.note_omissions();
    output::text(&imported.text())?;
    imported.flaw.map_or(Ok(()), |flaw| Err(flaw.detail("the manifest is printed all the same, for you to mend")))
}

pub fn variants(toolchain: &Toolchain, wanted: &VariantArgs, as_json: bool) -> Result<()> {
    let Chosen { cpus: variants, gpus } = toolchain.matching(&wanted.patterns)?;
    let flags = |variant: &manifest::Variant| shell_join(&variant.stated.flags);
    if as_json {
        let describe = |variant: &&manifest::Variant| {
            json!({
                "name": variant.name(),
                "dir": variant.dir(),
                "path": toolchain.path_of(variant),
                "config": toolchain.config_of(variant),
                "flags": flags(variant),
                "libc": variant.libc_name().to_string(),
                "cxx": variant.stated.cxx,
                "features": variant.features(),
            })
        };
        let describe_gpu = |variant: &&GpuVariant| {
            json!({
                "name": variant.stated.name,
                "dir": libclc::FOLDER,
                "path": libclc::FOLDER,
                "flags": shell_join(&variant.stated.flags),
                "libraries": variant.libraries.iter().map(Library::file_name).collect::<Vec<_>>(),
                "aliases": variant.libraries.iter().flat_map(Library::alias_names).collect::<Vec<_>>(),
            })
        };
        return output::json(&variants.iter().map(describe).chain(gpus.iter().map(describe_gpu)).collect::<Vec<_>>());
    }
    let rows = variants.iter().map(|v| [v.name().to_owned(), v.libc_name().to_string(), flags(v)]);
    let gpu_rows = gpus.iter().map(|v| [v.stated.name.clone(), "libclc".into(), shell_join(&v.stated.flags)]);
    output::table(rows.chain(gpu_rows))
}

pub fn fetch(toolchain: &Toolchain, wanted: &VariantArgs) -> Result<()> {
    toolchain.fetch(&toolchain.matching(&wanted.patterns)?)?;
    report::status("the store has all the sources");
    Ok(())
}

pub fn plan(toolchain: &Toolchain, wanted: &VariantArgs, as_json: bool) -> Result<()> {
    toolchain.try_patches()?;
    let plan = plan::of(toolchain, &toolchain.matching(&wanted.patterns)?)?;
    if as_json {
        return output::json(&plan);
    }
    let fetches = plan.fetches.iter().map(|source| ["fetch".into(), source.clone(), String::new(), String::new()]);
    let row = |component: &plan::Component| {
        let plan::Component { action, name, variants, reasons, .. } = component;
        let reasons = if *action == plan::Step::Pull { "in the shared store".into() } else { reasons.join("; ") };
        [action.to_string(), name.clone(), prose_list(variants), reasons]
    };
    output::table(fetches.chain(plan.components.iter().map(row)))?;
    for component in plan.components.iter().filter(|component| !component.files.is_empty()) {
        output::line(format!("\n{} has:", component.name))?;
        let row = |file: &Listed| {
            let script = file.generated_by.as_ref().and_then(|script| script.file_name());
            let origin = script.map(|name| format!("generated by {}", name.display())).unwrap_or_default();
            [format!("  {}", file.path), file.layer.clone(), origin]
        };
        output::table(component.files.iter().map(row))?;
    }
    for (component, own) in plan.components.iter().filter_map(|component| Some((component, component.own.as_ref()?))) {
        output::line(format!("\n{}: {}, with {}", component.name, own.triple, own.flags))?;
        for (command, files) in &own.compiles {
            output::line(format!("  {files} by {command}"))?;
        }
    }
    let [to_build, to_pull, to_reuse] = [plan::Step::Build, plan::Step::Pull, plan::Step::Reuse]
        .map(|step| plan.components.iter().filter(|component| component.action == step).count());
    let pulls = if to_pull > 0 { format!("{to_pull} to pull, ") } else { String::new() };
    output::line(format!("{to_build} to build, {pulls}{to_reuse} up to date"))
}

pub fn build(
    toolchain: &Toolchain,
    wanted: &VariantArgs,
    shard: Option<(usize, usize)>,
    destination: &Destination,
) -> Result<()> {
    if let Some(option) = destination.gpu_option().filter(|_| toolchain.gpu_variants.is_empty()) {
        return Err(needs_gpu(option));
    }
    toolchain.warn_of_left_out_gpus(&wanted.patterns);
    let mut chosen = toolchain.matching(&wanted.patterns)?;
    if let Some(shard) = shard {
        chosen = toolchain.shard(chosen, shard)?;
    }
    let built = toolchain.build(&chosen, destination)?;
    let mut reported: Vec<String> = Vec::new();
    for text in built.failures.iter().map(|(_, error)| error.to_string()) {
        // Variants that share a component share its failure.
        if !reported.contains(&text) {
            report::line(&text);
            reported.push(text);
        }
    }
    let plural = if built.variants == 1 { "" } else { "s" };
    let (name, root) = (&toolchain.manifest.name, destination.root()?);
    report::status(format!("{} variant{plural} of {name} ready in `{}`", built.variants, root.display()));
    if built.failures.is_empty() {
        return Ok(());
    }
    Err(Error::failed("some variants were not built")
        .details(built.failures.iter().map(|(name, error)| format!("`{name}`: {}", error.summary()))))
}
