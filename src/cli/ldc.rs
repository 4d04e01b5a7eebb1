//! The `ldc` commands, and the options that `export ldc` shares with them.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use super::output;
use crate::base::{Error, Result, quoted_list, report};
use crate::commands::driver;
use crate::commands::export::ldc::{LIBRARIES, SetUp};
use crate::commands::ldc::config::{self, Config, Section};
use crate::commands::ldc::edit::{self, Block};
use crate::commands::ldc::runtime::{Origin, Request};
use crate::commands::ldc::section;
use crate::commands::prefix::Prefix;
use crate::commands::user_files::Output;
use crate::engine::Settings;
use crate::runtime::Ldc;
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
    let is_sound = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_sound.then(|| text.to_owned()).ok_or("expected 64 hexadecimal digits")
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
            add(store, &installation, &runtime, &Vec::from_iter(target.into_iter().chain(flags)), out)
        }
        LdcCommand::List { json, installation } => list(&installation, json),
        LdcCommand::Remove { triple, installation } => remove(&installation, &triple),
        LdcCommand::Explain { triple, json, installation } => explain(&installation, &triple, json),
    }
}

fn is_section_of(block: &Block, section: &Section) -> bool {
    block.section.is_some_and(|own| std::ptr::eq(own, section))
}

/// The folder of a block's files.
fn folder_of(ldc: &Ldc, config: &Config, block: &Block) -> Option<PathBuf> {
    let folders = config.settings(ldc, &[block.section?]).lib_dirs;
    folders.iter().find_map(|folder| Path::new(folder.strip_suffix(LIBRARIES)?).canonicalize().ok())
}

fn add(
    store: &Store,
    installation: &Installation,
    runtime: &RuntimeArgs,
    flags: &[String],
    out: Option<PathBuf>,
) -> Result<()> {
    let (ldc, config) = installation.open()?;
    edit::check_writable(&config)?;
    let settings = Settings::from_env()?;
    let (compiler, request) = (driver::compiler_for(store, flags, &settings)?, runtime.request());
    let set_up = SetUp::new(store, &compiler, &ldc, flags, &request, &settings)?;
    let triple = &set_up.platform.triple;
    let blocks = edit::blocks(&config)?;
    let earlier = blocks.iter().find(|block| block.triple == *triple).and_then(|block| folder_of(&ldc, &config, block));
    let (prefix, path) = (ldc.bin().parent().unwrap_or(ldc.bin()), std::path::absolute(&config.path)?);
    let is_installed = path.starts_with(prefix) || path.starts_with("/etc");
    let usual = if is_installed { prefix.join("lib/crosskiln") } else { path.with_file_name("crosskiln") }.join(triple);
    let out = std::path::absolute(out.or(earlier).unwrap_or(usual))?;
    let from_binary = |inside: &Path| format!("%%ldcbinarypath%%/../{}", inside.display());
    let root = out.strip_prefix(prefix).map_or(out.display().to_string(), from_binary);
    let own_settings = set_up.write(&config, &out, &root)?;

    // Read again, since building took a while.
    let _lock = edit::lock(&config.path)?;
    let config = Config::read(&ldc, &config.path)?;
    let name = set_up.platform.spellings.section_name(&edit::earlier_than(&edit::blocks(&config)?, triple));
    let (file, has_changed) = edit::add(&config, triple, &section::render(&name, &own_settings))?;
    let has = if has_changed { "now has" } else { "already has" };
    report::status(format!("`{}` {has} `{triple}`; use `ldc2 -mtriple={triple}`", file.display()));
    let config = Config::read(&ldc, &config.path)?;
    let applying = config.applying(&ldc, triple)?;
    let after_own = applying.iter().rposition(|section| section.name == name).map_or(0, |own| own + 1);
    let (until_own, later) = applying.split_at(after_own);
    let (all, until_own) = (config.settings(&ldc, &applying), config.settings(&ldc, until_own));
    if !all.switches.starts_with(&until_own.switches) || all.lib_dirs.first() != until_own.lib_dirs.first() {
        let later = quoted_list(later.iter().map(|section| section.place()));
        let problem = Error::failed(format!("the later section at {later} replaces these settings"));
        report::warning(&problem.hint("remove it, or move it before crosskiln's"));
    }
    Ok(())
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

fn remove(installation: &Installation, spelt: &str) -> Result<()> {
    let (ldc, config) = installation.open()?;
    let _lock = edit::lock(&config.path)?;
    let config = Config::read(&ldc, &config.path)?;
    let (triple, mut blocks) = (ldc.normalise(Some(spelt))?, edit::blocks(&config)?);
    let is_named = blocks.iter().any(|block| block.triple == triple);
    let applying = config.applying(&ldc, &triple)?;
    let applies = |block: &Block| applying.iter().any(|section| is_section_of(block, section));
    let others: Vec<PathBuf> = blocks.iter().filter_map(|block| folder_of(&ldc, &config, block)).collect();
    blocks.retain(|block| if is_named { block.triple == triple } else { applies(block) });
    match &blocks[..] {
        [] => report::status(format!("`{}` has no added target `{triple}`", config.path.display())),
        [block] => {
            edit::remove(&config, block)?;
            let is_alone = |folder: &PathBuf| others.iter().filter(|other| *other == folder).count() == 1;
            if let Some(folder) = folder_of(&ldc, &config, block).filter(is_alone) {
                Prefix::of(&folder).remove_empty_folders();
                Output::remove_all(&folder)?;
                let _ = folder.parent().filter(|parent| parent.ends_with("crosskiln")).map(std::fs::remove_dir);
            }
            report::status(format!("removed `{}` from `{}`", block.triple, block.file.display()));
        }
        several => {
            let triples = quoted_list(several.iter().map(|block| &block.triple));
            return Err(Error::bad_input(format!("`{spelt}` stands for {triples}")).hint("name one of those"));
        }
    }
    Ok(())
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
