//! Adds a target to an installation of LDC, and removes one.

use crate::base::{Error, Result, quoted_list, report};
use crate::commands::driver;
use crate::commands::export::ldc::{LIBRARIES, SetUp};
use crate::commands::ldc::config::{Config, Section};
use crate::commands::ldc::edit::{self, Block};
use crate::commands::ldc::runtime::Request;
use crate::commands::ldc::section;
use crate::commands::prefix::Prefix;
use crate::commands::user_files::Output;
use crate::engine::Settings;
use crate::runtime::Ldc;
use crate::store::Store;
use std::path::{Path, PathBuf};

pub fn is_section_of(block: &Block, section: &Section) -> bool {
    block.section.is_some_and(|own| std::ptr::eq(own, section))
}

/// The folder of a block's files.
pub fn folder_of(ldc: &Ldc, config: &Config, block: &Block) -> Option<PathBuf> {
    let folders = config.settings(ldc, &[block.section?]).lib_dirs;
    folders.iter().find_map(|folder| Path::new(folder.strip_suffix(LIBRARIES)?).canonicalize().ok())
}

pub fn add(
    store: &Store,
    (ldc, config): (Ldc, Config),
    request: &Request,
    flags: &[String],
    out: Option<PathBuf>,
) -> Result<()> {
    edit::check_writable(&config)?;
    let settings = Settings::from_env()?;
    let compiler = driver::compiler_for(store, flags, &settings)?;
    let set_up = SetUp::new(store, &compiler, &ldc, flags, request, &settings)?;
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

pub fn remove((ldc, config): (Ldc, Config), spelt: &str) -> Result<()> {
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
