//! The `ldc` commands, and the options that `export ldc` shares with them.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use super::output;
use crate::base::Result;
use crate::commands::driver;
use crate::commands::export::ldc::SetUp;
use crate::commands::ldc::config::{self, Config, Section};
use crate::commands::ldc::edit::{self};
use crate::commands::ldc::install::{self, folder_of, is_section_of};
use crate::commands::ldc::runtime::{Origin, Request};
use crate::engine::Settings;
use crate::runtime::Ldc;
use crate::source;
use crate::store::Store;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "D")]
pub struct Installation {
    /// ldc2, or its installation [default: that of DC, or of the PATH]
    #[arg(long, value_name = "PATH")]
    ldc: Option<PathBuf>,
    /// Its ldc2.conf [default: the one that it reads]
    #[arg(long, value_name = "PATH")]
    conf: Option<PathBuf>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "D")]
pub struct RuntimeArgs {
    /// Where D's runtime comes from [default: source for Linux, none for bare metal, and else prebuilt]
    #[arg(long, ignore_case = true)]
    runtime: Option<Origin>,
    /// LDC's prebuilt package for the target: an archive, a folder or a URL
    #[arg(long, value_name = "FILE", conflicts_with = "source")]
    package: Option<String>,
    /// LDC's source: an archive, a folder or a URL
    #[arg(long, value_name = "FILE")]
    source: Option<String>,
    /// The archive's checksum, in place of the release's list
    #[arg(long, value_name = "HEX", value_parser = sha256)]
    sha256: Option<String>,
}

fn sha256(text: &str) -> Result<String, &'static str> {
    source::is_sha256(text).then(|| text.to_owned()).ok_or("expected 64 hexadecimal digits")
}

#[derive(Subcommand)]
pub enum LdcCommand {
    /// Add a target to an installation of LDC
    Add {
        /// Where the target's files go [default: into the installation]
        #[arg(long, short, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Short for `-- --target=TRIPLE`
        #[arg(required_unless_present = "flags")]
        triple: Option<String>,
        /// The flags, as for `cc`
        #[arg(last = true)]
        flags: Vec<String>,
        #[command(flatten)]
        installation: Installation,
        #[command(flatten)]
        runtime: RuntimeArgs,
    },
    /// List the sections of ldc2.conf, and the targets that were added
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        installation: Installation,
    },
    /// Remove a target that was added, and its files
    Remove {
        /// As `ldc list` shows it
        triple: String,
        #[command(flatten)]
        installation: Installation,
    },
    /// Show which sections apply to a triple, and the settings that result
    Explain {
        /// As it would be given to LDC's -mtriple
        triple: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        installation: Installation,
    },
}

impl Installation {
    fn open(&self) -> Result<(Ldc, Config)> {
        let ldc = Ldc::find(self.ldc.as_deref())?;
        let config = Config::find(&ldc, self.conf.as_deref())?;
        Ok((ldc, config))
    }
}

impl RuntimeArgs {
    fn request(&self) -> Request<'_> {
        Request {
            origin: self.runtime,
            package: self.package.as_deref(),
            source: self.source.as_deref(),
            sha256: self.sha256.as_deref(),
        }
    }
}

pub fn export(
    store: &Store,
    installation: &Installation,
    runtime: &RuntimeArgs,
    flags: &[String],
    out: &Path,
    settings: &Settings,
) -> Result<PathBuf> {
    let (ldc, config) = installation.open()?;
    let compiler = driver::compiler_for(store, flags, settings)?;
    SetUp::new(store, &compiler, &ldc, flags, &runtime.request(), settings)?.export(&config, out)
}

pub fn run(store: &Store, command: LdcCommand) -> Result<()> {
    match command {
        LdcCommand::Add { out, triple, flags, installation, runtime } => {
            let target = triple.map(|triple| format!("--target={triple}"));
            install::add(
                store,
                installation.open()?,
                &runtime.request(),
                &Vec::from_iter(target.into_iter().chain(flags)),
                out,
            )
        }
        LdcCommand::List { json, installation } => list(&installation, json),
        LdcCommand::Remove { triple, installation } => install::remove(installation.open()?, &triple),
        LdcCommand::Explain { triple, json, installation } => explain(&installation, &triple, json),
    }
}

fn list(installation: &Installation, as_json: bool) -> Result<()> {
    let (ldc, config) = installation.open()?;
    let blocks = edit::blocks(&config)?;
    let block_of = |section: &Section| blocks.iter().find(|block| is_section_of(block, section));
    if as_json {
        let describe = |section: &Section| {
            let block = block_of(section);
            let folder = block.and_then(|block| Some(folder_of(&ldc, &config, block)?.display().to_string()));
            json!({"section": section.name, "file": section.file.to_string_lossy(), "line": section.line, "added": block.map(|block| &block.triple), "folder": folder})
        };
        return output::json(&config.sections.iter().map(describe).collect::<Vec<_>>());
    }
    let row = |section: &Section| {
        [block_of(section).map_or("-".into(), |block| block.triple.clone()), section.name.clone(), section.place()]
    };
    let heading = ["added target", "section", "place"].map(str::to_owned);
    output::table([heading].into_iter().chain(config.sections.iter().map(row)))
}

fn explain(installation: &Installation, spelt: &str, as_json: bool) -> Result<()> {
    let (ldc, config) = installation.open()?;
    let triple = ldc.normalise(Some(spelt))?;
    let applying = config.applying(&ldc, &triple)?;
    let applies = |section: &Section| applying.iter().any(|other| std::ptr::eq(*other, section));
    let settings = config.settings(&ldc, &applying);
    if as_json {
        let describe = |section: &Section| json!({"section": section.name, "file": section.file.to_string_lossy(), "line": section.line, "applies": applies(section)});
        let sections = Vec::from_iter(config.sections.iter().map(describe));
        return output::json(&json!({"triple": triple, "sections": sections, "settings": settings}));
    }
    output::line(format!("LDC {} reads `{spelt}` as `{triple}`", ldc.version))?;
    let row = |section: &Section| -> Result<_> {
        let normal = config::misspelt(&ldc, section)?;
        let remark = normal.map(|normal| format!("never applies: LDC spells that `{normal}`")).unwrap_or_default();
        Ok([if applies(section) { "applies" } else { "-" }.into(), section.name.clone(), section.place(), remark])
    };
    output::table(config.sections.iter().map(row).collect::<Result<Vec<_>>>()?)?;
    output::line(format!("switches = {}", json!(settings.switches)))?;
    output::line(format!("post-switches = {}", json!(settings.post_switches)))?;
    output::line(format!("lib-dirs = {}", json!(settings.lib_dirs)))?;
    output::line(format!("rpath = {}", json!(settings.rpath)))
}
