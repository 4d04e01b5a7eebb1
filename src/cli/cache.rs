//! The `cache` commands.

use std::time::Duration;

use clap::Subcommand;
use indicatif::HumanBytes;
use serde_json::json;

use super::output;
use crate::base::{Result, report};
use crate::store::{Bounds, Store};

const DEFAULT_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Subcommand)]
pub enum CacheCommand {
    /// Say where the store is, and what takes its space
    Info {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Read every entry, and drop the damaged ones; exit with 1 if there were any
    Verify,
    /// Remove what was used longest ago; by default, all that has been unused for 30 days
    Gc {
        /// The most that the store may hold afterwards, such as 500M or 10G
        #[arg(long, value_name = "SIZE", value_parser = size)]
        max_size: Option<u64>,
        /// Remove what has been unused for this long, such as 12h or 30d
        #[arg(long, value_name = "AGE", value_parser = age)]
        max_age: Option<Duration>,
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
    },
}

fn size(text: &str) -> Result<u64, &'static str> {
    parse_size::Config::new().with_binary().parse_size(text.trim()).map_err(|_| "expected a size, such as 500M or 10G")
}

fn age(text: &str) -> Result<Duration, &'static str> {
    // To humantime, `M` is months and `m` minutes.
    let text = if text.ends_with('M') { text.to_owned() } else { text.to_lowercase() };
    humantime::parse_duration(&text).map_err(|_| "expected a number and a unit, such as 12h, 30d or 8w")
}

pub fn run(store: &Store, command: CacheCommand) -> Result<u8> {
    match command {
        CacheCommand::Info { json } => info(store, json).map(|()| 0),
        CacheCommand::Verify => verify(store),
        CacheCommand::Gc { max_size, max_age, dry_run } => {
            let age = max_age.or(max_size.is_none().then_some(DEFAULT_AGE));
            collect(store, &Bounds { bytes: max_size, age, is_dry_run: dry_run }).map(|()| 0)
        }
    }
}

fn info(store: &Store, as_json: bool) -> Result<()> {
    let mut entries = store.usage();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.bytes));
    let total: u64 = entries.iter().map(|entry| entry.bytes).sum();
    if as_json {
        return output::json(&json!({"path": store.root().to_string_lossy(), "bytes": total, "entries": entries}));
    }
    output::line(format!("{}: {}", store.root().display(), HumanBytes(total)))?;
    // Sysroots are links to components, and hold nothing of their own.
    let rows = entries.iter().filter(|entry| entry.kind != "sysroots");
    output::table(rows.map(|entry| {
        [HumanBytes(entry.bytes).to_string(), entry.kind.into(), entry.name.clone(), entry.target.clone()]
    }))
}

fn verify(store: &Store) -> Result<u8> {
    let audit = store.audit()?;
    audit.dropped.iter().try_for_each(|(title, cause)| output::line(format!("dropped {title}: {cause}")))?;
    output::line(format!("{} sound, {} damaged", audit.sound, audit.dropped.len()))?;
    if !audit.dropped.is_empty() {
        report::note("the store is sound again, and the next build makes what it lacks");
    }
    Ok((!audit.dropped.is_empty()).into())
}

fn collect(store: &Store, bounds: &Bounds) -> Result<()> {
    let collected = store.collect(bounds)?;
    let (removed, freed) = if bounds.is_dry_run { ("would remove", "would free") } else { ("removed", "freed") };
    collected.removed.iter().try_for_each(|title| output::line(format!("{removed} {title}")))?;
    output::line(format!("{freed} {}, leaving {}", HumanBytes(collected.freed), HumanBytes(collected.left)))?;
    if collected.in_use > 0 {
        report::note(format!("kept {} that running builds use", collected.in_use));
    }
    Ok(())
}
