//! The options that choose a manifest and its variants, which several commands share.

use super::toolchain::needs_gpu;
use crate::base::{Error, Result};
use crate::commands::toolchain::Toolchain;
use crate::engine::Settings;
use crate::manifest::rules::Key;
use crate::manifest::tools::{self, IfMissing};
use crate::manifest::{self, Manifest, Preset};
use crate::runtime::LibcName;
use crate::store::Store;
use clap::Args;
use std::num::NonZero;
use std::path::{Path, PathBuf};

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
